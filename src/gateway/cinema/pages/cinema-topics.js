// A cinema's settings other than its screens: its name and place, prices, refunds and limits.

import { seatsOf } from "./cinema-hall.js";
import { tidy } from "./cinema-parts.js";
import { h, show } from "./dom.js";
import { entry, menu, numberEntry, numberIn, rowList, tick, whenFields } from "./office-fields.js";
import { CURRENCIES } from "./office-money.js";
import { counted } from "./words.js";

const WEEKEND = ["saturday", "sunday"];
const WEEK = ["monday", "tuesday", "wednesday", "thursday", "friday", ...WEEKEND];
const DAY_MINUTES = 1440;

/**
 * Shows seconds as minutes.
 * @param {string} words
 * @param {number} seconds
 * @param {Record<string, unknown>} limits
 */
function minutesEntry(words, seconds, limits) {
  const { label, input } = numberEntry(words, Number((seconds / 60).toFixed(3)), { inputmode: "decimal", step: "any", required: true, ...limits });
  return { label, input, read: () => Math.round(Number(input.value) * 60) };
}

/** @param {string} timeZone */
function timeThere(timeZone) {
  try {
    return `It is ${new Date().toLocaleString([], { timeZone, weekday: "long", hour: "numeric", minute: "2-digit" })} there now.`;
  } catch {
    // The gateway may know a zone that this browser does not.
    return "";
  }
}

/** @type {CinemaTopic} */
export const identity = {
  title: "Name and place",
  owns: ["name", "city", "timezone", "currency", "phone_region"],
  edit(stored) {
    const isNew = !stored.version;
    const name = entry("Name of the cinema", { value: stored.name, required: true, pattern: ".*\\S.*", maxlength: 80 });
    const city = entry("City", { value: stored.city, required: true, pattern: ".*\\S.*", maxlength: 80 });
    const isPlace = (/** @type {string} */ zone) => zone.includes("/") && !zone.startsWith("Etc/");
    // With the city first, typing its name finds it.
    const zones = Intl.supportedValuesOf("timeZone").filter(isPlace)
      .map((zone) => [zone, `${zone.split("/").at(-1)} (${zone.split("/")[0]})`.replaceAll("_", " ")])
      .sort((one, other) => one[1].localeCompare(other[1]));
    // A device that is set to UTC says nothing of where it is.
    const own = Intl.DateTimeFormat().resolvedOptions().timeZone ?? "";
    const zone = menu("Time zone", zones, stored.timezone ?? (isPlace(own) ? own : ""), true);
    const currencyNames = new Intl.DisplayNames(["en"], { type: "currency" });
    const currency = menu("Currency", CURRENCIES.map((code) => [code, `${code} (${currencyNames.of(code)})`]), stored.currency, true);
    const region = entry("Country of phone numbers", { value: stored.phone_region, pattern: "[A-Za-z]{2}", maxlength: 2, placeholder: "Two letters, such as GB" });
    const confirmed = tick("The time zone is right", false);
    confirmed.input.required = true;
    zone.select.oninput = () => (confirmed.input.checked = false);
    const [clockNote, regionNote] = [h("p.note", { role: "status" }), h("p.note")];
    const countries = new Intl.DisplayNames(["en"], { type: "region" });
    return {
      fields: [
        h("div.pair", {}, name.label, city.label),
        h("div.pair", {}, h("div", {}, zone.label, clockNote), currency.label, h("div", {}, region.label, regionNote)),
        isNew && confirmed.label,
      ],
      read: () => ({
        name: tidy(name.input.value), city: tidy(city.input.value), timezone: zone.select.value, currency: currency.select.value,
        phone_region: region.input.value.toUpperCase() || undefined,
      }),
      refresh({ timezone, phone_region = "" }) {
        const isMoved = !isNew && timezone !== stored.timezone;
        show(clockNote, timezone ? timeThere(timezone) : "Choose a city that keeps the cinema's time.",
          isMoved && " Shows that are scheduled keep their moments, so their times of day will change.");
        show(regionNote, /^[A-Z]{2}$/.test(phone_region) ? `A number with no + is of ${countries.of(phone_region)}.` : "Without it, a number needs its + and country code.");
      },
    };
  },
};

/** @param {PriceRule} stored */
function priceRule(stored) {
  const type = entry("Seat type", { value: stored.seat_type, placeholder: "Any" });
  const percent = numberEntry("Percent of the price", stored.percent, { min: 0, max: 10000, required: true });
  const usualDays = stored.rule === "weekend" ? WEEKEND : WEEK;
  const when = whenFields({ days: stored.rule === "seat_type" && !stored.days?.length ? WEEK : stored.days ?? usualDays });
  const note = h("p.note");
  /** @type {() => PriceRule} */
  const read = () => {
    const seat_type = type.input.value === stored.seat_type ? stored.seat_type : tidy(type.input.value).toLowerCase() || undefined;
    const { days = WEEK } = /** @type {{days?: string[]}} */ (when.read());
    // Only a weekend rule may lack a seat type, and it applies on any days that it names.
    const rule = seat_type ? stored.rule : "weekend";
    const isUsual = days.join() === (rule === "weekend" ? WEEKEND : WEEK).join();
    return { rule, percent: Number(percent.input.value), seat_type, days: isUsual ? undefined : days };
  };
  /** @param {Set<string>} types */
  const refresh = (types) => {
    const { seat_type, percent: share } = read();
    const isUnknown = seat_type !== undefined && !types.has(seat_type);
    const effect = share === 100 ? "The price stays the same." : `These seats cost ${Math.abs(share - 100)}% ${share > 100 ? "more" : "less"}.`;
    note.classList.toggle("caution", isUnknown);
    show(note, isUnknown ? `No seat has this type. There are: ${[...types].join(", ")}.` : percent.input.value && effect);
  };
  return { fields: [type.label, percent.label, when.element, note], read, refresh };
}

/** @type {CinemaTopic} */
export const prices = {
  title: "Prices",
  owns: ["pricing"],
  edit({ pricing = [] }) {
    const list = rowList("Price rule", pricing, priceRule, /** @type {Record<string, PriceRule>} */ ({
      "Add a rule for a seat type": { rule: "seat_type", percent: 150, seat_type: "premium" }, "Add a rule for some days": { rule: "weekend", percent: 120 },
    }));
    return {
      fields: [h("p.note", {}, "Each show has a base price. Every rule that applies to a seat scales it, in this order."), list.element],
      read: () => ({ pricing: list.read() }),
      refresh({ screens = [] }) {
        if (list.rows().length === 0) return;
        const types = new Set(["standard", ...screens.flatMap(({ rows }) => rows.flatMap(seatsOf)).map((seat) => seat.seat_type)]);
        list.rows().forEach((it) => it.refresh(types));
      },
    };
  },
};

/** @type {CinemaTopic} */
export const refunds = {
  title: "Refunds",
  owns: ["refunds"],
  edit({ refunds: stored = [{ seconds_before: 0, percent: 100 }] }) {
    const tier = (/** @type {RefundTier} */ given) => {
      const percent = numberEntry("Percent back", given.percent, { min: 0, max: 100, required: true });
      const until = minutesEntry("Until minutes before the start", given.seconds_before, { min: 0, max: false });
      return { fields: [percent.label, until.label], until, read: () => ({ seconds_before: until.read(), percent: Number(percent.input.value) }) };
    };
    const list = rowList("Refund step", stored, tier, { "Add a step": { seconds_before: 7200, percent: 100 } });
    const note = h("p.note", { role: "status" });
    const stepWords = (/** @type {RefundTier} */ { seconds_before: seconds, percent }) => {
      const before = seconds % 3600 === 0 ? counted(seconds / 3600, "hour") : counted(Number((seconds / 60).toFixed(1)), "minute");
      return `${percent}% back until ${seconds > 0 ? `${before} before` : "the start"}`;
    };
    return {
      fields: [list.element, note],
      read: () => ({ refunds: list.read() }),
      refresh() {
        const tiers = list.read();
        const isRepeat = (/** @type {number} */ place) => tiers.findIndex((it) => it.seconds_before === tiers[place].seconds_before) < place;
        list.rows().forEach(({ until }, place) => until.input.setCustomValidity(isRepeat(place) ? "Another step ends at this time." : ""));
        const steps = [...tiers].sort((one, other) => other.seconds_before - one.seconds_before).map(stepWords);
        show(note, `A buyer who cancels gets ${[...steps, "nothing"].join(", then ")}. A booking keeps the terms that it was made under.`);
      },
    };
  },
};

/** @type {CinemaTopic} */
export const selling = {
  title: "Selling",
  owns: ["hold_seconds", "late_sales_seconds", "max_seats", "max_tickets"],
  edit({ hold_seconds = 600, late_sales_seconds = 0, max_seats = 10, max_tickets }) {
    const hold = minutesEntry("Minutes to pay in", hold_seconds, { min: 0.01, max: false });
    const late = minutesEntry("Minutes of online sales after the start", late_sales_seconds, { min: 0, max: DAY_MINUTES });
    const seats = numberEntry("Most seats in one order", max_seats, { max: 500, required: true });
    const tickets = numberEntry("Most tickets of a show for one buyer", max_tickets, { max: false, placeholder: "No limit" });
    return {
      fields: [h("div.pair", {}, hold.label, late.label), h("div.pair", {}, seats.label, tickets.label)],
      read: () => ({ hold_seconds: hold.read(), late_sales_seconds: late.read(), max_seats: numberIn(seats), max_tickets: numberIn(tickets) }),
    };
  },
};
