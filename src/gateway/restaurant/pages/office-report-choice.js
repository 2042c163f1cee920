// Which days, restaurant and rows a report is of. The choice is in the address, so that Back, a reload and a bookmark keep it.

import { button, clock, field, form, h } from "./dom.js";
import { addDays } from "./host-words.js";
import { liveMenu, restaurantName } from "./office-report-parts.js";

/** A day of service begins at this hour. */
export const DAWN_HOUR = 5;

/** Each has its first and last day, counted from today. The longer ones leave today out, which would look like a quiet day. */
const PERIODS = /** @type {Record<string, [string, number, number]>} */ ({
  today: ["Today", 0, 0],
  yesterday: ["Yesterday", -1, -1],
  week: ["Last 7 days", -7, -1],
  month: ["Last 4 weeks", -28, -1],
});

export const GROUPINGS = { day: "Day", hour: "Hour", size: "Party size", restaurant: "Restaurant" };

/**
 * Returns the day of service that it is now. Where a chain's restaurants differ, it is the earliest, so that
 * yesterday is over at all of them.
 * @param {Office} office
 * @param {string} restaurant
 */
function today(office, restaurant) {
  const zones = new Set(office.restaurants.filter(({ id }) => !restaurant || id === restaurant).map((it) => it.timezone));
  const days = (zones.size > 0 ? [...zones] : [undefined]).map((timeZone) => {
    const [date, time] = new Date(clock.now()).toLocaleString("sv", { timeZone }).split(" ");
    return parseInt(time) < DAWN_HOUR ? addDays(date, -1) : date;
  });
  return days.sort()[0];
}

/**
 * @param {Office} office
 * @returns {ReportChoice}
 */
export function readChoice(office) {
  const query = new URLSearchParams(location.search);
  const [period, from, until, restaurant, by] = ["period", "from", "until", "of", "by"].map((name) => query.get(name) ?? "");
  const rest = { restaurant, by: Object.hasOwn(GROUPINGS, by) ? /** @type {Grouping} */ (by) : /** @type {const} */ ("") };
  if (period === "dates" && isDate(from) && isDate(until)) return { period, from, until, ...rest };
  const preset = Object.hasOwn(PERIODS, period) ? period : "week";
  const [[, first, last], now] = [PERIODS[preset], today(office, restaurant)];
  return { period: preset, from: addDays(now, first), until: addDays(now, last), ...rest };
}

/** @param {string} text */
function isDate(text) {
  return /^\d{4}-\d\d-\d\d$/.test(text) && !Number.isNaN(Date.parse(text));
}

/** @param {ReportChoice} choice */
export function writeChoice({ period, from, until, restaurant, by }) {
  const address = new URL(location.href);
  const dates = period === "dates" ? { from, until } : { from: "", until: "" };
  for (const [name, value] of Object.entries({ period, ...dates, of: restaurant, by })) {
    if (value) address.searchParams.set(name, value);
    else address.searchParams.delete(name);
  }
  if (address.href !== location.href) history.pushState(null, "", address);
}

/**
 * @param {ReportChoice} choice
 * @returns {Grouping}
 */
export function groupingOf({ by, from, until }) {
  return by || (from === until ? "hour" : "day");
}

/**
 * @param {ReportChoice} choice
 * @param {Record<string, string>} more
 */
export function queryOf({ from, until, restaurant }, more = {}) {
  return new URLSearchParams({ from, until, ...(restaurant && { restaurant }), ...more });
}

/**
 * @param {Office} office
 * @param {ReportChoice} choice
 * @param {(change: Partial<ReportChoice>) => void} choose
 */
export function controls(office, choice, choose) {
  // Days suit a week and hours a day, so those two follow the period.
  const by = choice.by === "day" || choice.by === "hour" ? "" : choice.by;
  const periods = [...Object.entries(PERIODS).map(([period, [words]]) => [period, words]), ["dates", "Other dates"]];
  const chooseDates = (/** @type {FormData} */ given) => {
    const [from, until] = [given.get("from"), given.get("until") || given.get("from")].map(String).sort();
    choose({ from, until, by });
  };
  const date = (/** @type {string} */ label, /** @type {"from" | "until"} */ name) =>
    field(label, { type: "date", name, value: choice[name], required: name === "from", min: "1970-01-01", max: "9998-12-31" });
  const ids = new Set([...office.restaurants.map(({ id }) => id), choice.restaurant].filter(Boolean));
  const restaurants = [...ids].map((id) => [id, restaurantName(office, id)]).sort((one, other) => one[1].localeCompare(other[1]));
  return [
    h("div.choices", { role: "group", "aria-label": "Period" },
      periods.map(([period, words]) => button(words, () => choose({ period, by }), "", { "aria-pressed": String(period === choice.period) }))),
    choice.period === "dates" && form(chooseDates, date("First day", "from"), date("Last day", "until"), h("button.primary", {}, "Show")),
    h("div.report-menus", {},
      (ids.size > 1 || choice.restaurant) && liveMenu("Restaurant", [["", "All restaurants"], ...restaurants], choice.restaurant, (restaurant) => choose({ restaurant })),
      liveMenu("Group by", Object.entries(GROUPINGS), groupingOf(choice), (value) => choose({ by: /** @type {Grouping} */ (value) }))),
  ];
}

/**
 * @param {string} date
 * @param {Intl.DateTimeFormatOptions} parts
 */
export function dayWords(date, parts = { weekday: "short", day: "numeric", month: "short" }) {
  return new Date(date).toLocaleDateString([], { timeZone: "UTC", ...parts });
}

/** @param {ReportChoice} choice */
export function periodWords({ from, until }) {
  if (from === until) return dayWords(from, { dateStyle: "full" });
  return [from, until].map((date) => dayWords(date, { weekday: "short", day: "numeric", month: "short", year: "numeric" })).join(" to ");
}
