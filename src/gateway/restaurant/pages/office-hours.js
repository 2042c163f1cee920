// When guests may come: the hours, the closed dates, and booking online.

import { h, show } from "./dom.js";
import { dateEntry, entry, numberEntry, numberIn, rowList, showIf, tick, whenFields, whenWords } from "./office-fields.js";

export const DINNER = { from: "17:00", until: "21:30" };

/**
 * @param {OpeningHours[] | undefined} hours
 * @param {{noun: string, always: string, from: string, until: string, never: string}} words
 */
function hoursEditor(hours, words) {
  const row = (/** @type {OpeningHours} */ given) => {
    const when = whenFields(given);
    // A field for a time cannot show 24:00.
    const time = (/** @type {string} */ label, /** @type {string} */ value) =>
      entry(label, { type: "time", value: value.replace(/^24/, "00"), required: true });
    const [from, until] = [time(words.from, given.from), time(words.until, given.until)];
    const note = h("p.note.caution");
    const check = () => {
      const isOvernight = until.input.value > "05:00" && until.input.value < from.input.value;
      show(note, isOvernight && `This runs through the night, until ${until.input.value} the next day.`);
    };
    from.input.oninput = until.input.oninput = check;
    check();
    return {
      fields: [when.element, from.label, until.label, note],
      read: () => ({ ...when.read(), from: from.input.value, until: until.input.value }),
    };
  };
  const always = tick(words.always, hours === undefined);
  const list = rowList(words.noun, hours ?? [DINNER], row, { "Add hours": DINNER, "Add hours for one date": { ...DINNER, date: "" } });
  const note = h("p.note");
  const limits = h("fieldset.plain", {}, list.element, note);
  return {
    always,
    fields: [always.label, limits],
    read: () => (always.input.checked ? undefined : list.read()),
    refresh() {
      showIf(limits, !always.input.checked);
      const dated = list.read().filter((it) => "date" in it).length;
      const others = dated === list.rows().length ? " Other days have no limit." : "";
      show(note, list.rows().length === 0 ? words.never : dated > 0 && `A date has only its own hours.${others}`);
    },
  };
}

/** @param {OpeningHours[] | undefined} hours */
function hoursWords(hours) {
  return hours ? hours.map((it) => `${whenWords(it)} ${it.from}–${it.until}`).join(", ") || "never" : "any time";
}

/** @type {Topic} */
export const bookingHours = {
  title: "Hours for bookings",
  pick: ({ reservations }) => ({ reservations: { hours: reservations?.hours } }),
  describe: ({ reservations }) => hoursWords(reservations?.hours),
  edit({ reservations }, { draft }) {
    const editor = hoursEditor(reservations?.hours, {
      noun: "Booking hours", always: "Take bookings for any time of day", from: "First booking", until: "Last booking",
      never: "With no hours, no time can be booked.",
    });
    return {
      fields: editor.fields,
      read: () => ({ reservations: { hours: editor.read() } }),
      refresh() {
        editor.refresh();
        const isOpenEnded = editor.always.input.checked && draft().reservations?.online;
        editor.always.input.setCustomValidity(isOpenEnded ? "Online booking needs hours, or guests could book for the night." : "");
      },
    };
  },
};

/** @type {Topic} */
export const walkInHours = {
  title: "Hours for the line",
  pick: ({ walk_in_hours }) => ({ walk_in_hours }),
  describe: ({ walk_in_hours }) => hoursWords(walk_in_hours),
  edit({ walk_in_hours }) {
    const { fields, read, refresh } = hoursEditor(walk_in_hours, {
      noun: "Line hours", always: "Guests may join the line at any time of day", from: "From", until: "Until",
      never: "With no hours, nobody can join the line.",
    });
    return { fields, refresh, read: () => ({ walk_in_hours: read() }) };
  },
};

/** @type {Topic} */
export const closedDates = {
  title: "Closed dates",
  pick: ({ reservations }) => ({ reservations: { closed_dates: reservations?.closed_dates } }),
  describe: ({ reservations }) =>
    reservations?.closed_dates?.map(({ from, until = from }) => (until === from ? from : `${from} to ${until}`)).join(", ") || "none",
  edit({ reservations }) {
    const row = (/** @type {{from: string, until?: string}} */ given) => {
      const from = dateEntry("First day", given.from);
      const until = dateEntry("Last day, if several", given.until === given.from ? "" : given.until, false);
      from.input.oninput = () => (until.input.min = from.input.value);
      until.input.min = given.from;
      return { fields: [from.label, until.label], read: () => ({ from: from.input.value, until: until.input.value || from.input.value }) };
    };
    const list = rowList("Closed dates", reservations?.closed_dates ?? [], row, { "Add closed dates": { from: "" } });
    return {
      fields: [h("p.note", {}, "On these days nobody can book or join the line. Bookings that you have already are not cancelled."), list.element],
      read: () => ({ reservations: { closed_dates: list.read() } }),
    };
  },
};

/** @type {Topic} */
export const online = {
  title: "Online booking",
  pick: ({ reservations }) => ({ reservations: { online: reservations?.online, max_online_size: reservations?.max_online_size } }),
  describe: ({ reservations: it }) => (it?.online ? `on, for parties of ${it.max_online_size ? `up to ${it.max_online_size}` : "any size"}` : "off"),
  edit({ reservations, mode }) {
    const isOn = tick("Guests can book online", Boolean(reservations?.online));
    const largest = numberEntry("Largest party online", reservations?.max_online_size, { placeholder: "Any that fits" });
    const details = h("fieldset.plain", {},
      h("div.pair", {}, largest.label),
      h("p.note", {}, "A guest confirms their phone with a code that is texted to it."),
      mode === "observe" && h("p.alert", {}, "This restaurant only observes and sends no texts, so nobody can book online yet."));
    return {
      fields: [isOn.label, details],
      read: () => ({
        reservations: { online: isOn.input.checked, max_online_size: isOn.input.checked ? numberIn(largest) : reservations?.max_online_size },
      }),
      refresh: () => showIf(details, isOn.input.checked),
    };
  },
};
