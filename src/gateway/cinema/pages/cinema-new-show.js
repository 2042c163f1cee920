// Schedules a show by hand, on one day or on several.

import { randomId } from "./api.js";
import { daysAfter, instantOf, isDate } from "./calendar.js";
import { lengthEntry, minutesOf, momentEntry, priceEntry, screenName, tidy } from "./cinema-parts.js";
import { compare, plannedList, schedule } from "./cinema-planned.js";
import { eventForm, getScreens } from "./cinema-requests.js";
import { choice, closeSheet, h, notify, openSheet, show } from "./dom.js";
import { dateEntry, entry, menu, numberEntry, numberIn, tick } from "./office-fields.js";
import { writeAmount } from "./office-money.js";
import { counted } from "./words.js";

const MOST_PLACES = 10000000;

/** @param {string} date */
function shortDay(date) {
  return new Date(date).toLocaleDateString([], { timeZone: "UTC", weekday: "short", day: "numeric" });
}

/**
 * @param {NamedCinema} cinema
 * @param {string} firstDay
 * @param {ProgrammeEntry[]} known The shows in view, whose films are suggested.
 * @param {(planned: PlannedShow[]) => void} onSent
 */
export async function openNewShow(cinema, firstDay, known, onSent) {
  const screens = (await getScreens(cinema)).map(({ id }) => [id, screenName(id)]);
  const title = entry("Film", { required: true, pattern: ".*\\S.*", maxlength: 200, list: "films" });
  const screen = menu("Screen", [...screens, ["", "None: unreserved places"]], screens[0]?.[0]);
  const [date, time] = [dateEntry("Date", firstDay), entry("Time", { type: "time", required: true })];
  const [length, price] = [lengthEntry(), priceEntry(cinema.currency)];
  const places = numberEntry("Unreserved places", undefined, { max: MOST_PLACES, placeholder: "Seats are reserved" });
  const opening = momentEntry("Sales open", undefined, cinema.timezone);
  const room = tick("With a waiting room", false);
  const [repeats, results] = [h("fieldset.choices"), h("div")];
  const more = /** @type {HTMLDetailsElement} */ (h("details", {},
    h("summary", {}, "Unreserved places, a later opening or a waiting room"), h("div.pair", {}, places.label, opening.label), room.label));

  const films = new Map(known.map((it) => [it.show.title, it]));
  title.input.onchange = () => {
    const same = films.get(tidy(title.input.value));
    if (!same) return;
    length.input.value ||= String(minutesOf(same.show));
    if (same.show.currency === cinema.currency) price.input.value ||= writeAmount(same.base_price, cinema.currency);
  };
  screen.select.onchange = () => {
    places.input.required = !screen.select.value;
    more.open ||= places.input.required;
  };
  const drawRepeats = () => isDate(date.input.value) && show(repeats, h("legend", {}, "Also on"),
    [1, 2, 3, 4, 5, 6].map((days) => daysAfter(date.input.value, days)).map((day) => choice(shortDay(day), { type: "checkbox", name: "day", value: day })));
  date.input.oninput = drawRepeats;
  drawRepeats();

  // The sheet's own mark keeps these ids apart from that of a show which has been moved or cancelled.
  const mark = randomId().slice(0, 4);
  const submit = async (/** @type {FormData} */ given) => {
    const film = tidy(title.input.value);
    /** @type {PlannedShow[]} */
    const planned = [date.input.value, ...given.getAll("day")].map((day) => ({
      state: "ready", words: "Not sent yet",
      show: {
        show_id: [`${day}`.replaceAll("-", ""), time.input.value.replace(":", ""), screen.select.value, mark].filter(Boolean).join("-"),
        screen_id: screen.select.value || undefined, capacity: numberIn(places),
        movie: { id: films.get(film)?.show.movie_id ?? film, title: film },
        starts_at: instantOf(`${day}T${time.input.value}`, cinema.timezone), minutes: numberIn(length), base_price: price.read(),
        sales_open_at: opening.input.value ? instantOf(opening.input.value, cinema.timezone) : undefined,
        waiting_room: room.input.checked ? { state: "on" } : undefined,
      },
    }));
    await compare(cinema, planned);
    await schedule(cinema, planned);
    onSent(planned);
    if (planned.some((row) => row.state !== "added")) return show(results, plannedList(cinema, planned));
    if (results.isConnected) closeSheet();
    notify(`Scheduled ${counted(planned.length, "show")}.`);
  };
  openSheet("Add a show").append(eventForm(cinema, submit, [
    h("div.pair", {}, title.label, screen.label), h("datalist", { id: "films" }, [...films.keys()].map((value) => h("option", { value }))),
    h("div.pair", {}, date.label, time.label), h("p.note", {}, `Times are those of ${cinema.timezone}.`), repeats,
    h("div.pair", {}, length.label, price.label), more, results,
  ], h("button.primary", {}, "Schedule")));
  title.input.focus();
}
