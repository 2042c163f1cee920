// The fields, tables and words that several of a manager's screens have.

import { onClock } from "./calendar.js";
import { h } from "./dom.js";
import { entry, numberEntry } from "./office-fields.js";
import { readAmount, writeAmount } from "./office-money.js";

const LONGEST_SHOW_MINUTES = 3 * 24 * 60;

/**
 * @param {string} currency
 * @param {number} [amount]
 */
export function priceEntry(currency, amount) {
  const value = amount !== undefined && writeAmount(amount, currency);
  const { label, input } = entry(`Base price in ${currency}`, { inputmode: "decimal", required: true, value });
  const typed = () => (/^(0+([.,]0*)?|free)$/i.test(input.value.trim()) ? 0 : readAmount(input.value, currency));
  input.oninput = () => {
    const result = typed();
    input.setCustomValidity(typeof result === "string" ? result.replace("To ask for none, remove this rule.", "For a free show, type 0.") : "");
  };
  return { label, input, read: () => Number(typed()) };
}

/** @param {number} [minutes] */
export function lengthEntry(minutes) {
  return numberEntry("Length in minutes", minutes, { required: true, max: LONGEST_SHOW_MINUTES });
}

/**
 * @param {string} words
 * @param {string | undefined} time
 * @param {string} timeZone
 */
export function momentEntry(words, time, timeZone, required = false) {
  return entry(words, { type: "datetime-local", min: "2000-01-01T00:00", max: "2999-12-31T23:59", value: time && onClock(time, timeZone), required });
}

/** @param {Show} show */
export function minutesOf({ starts_at, ends_at }) {
  return Math.round((Date.parse(ends_at) - Date.parse(starts_at)) / 60000);
}

/**
 * A screen may be called "2" or "Studio".
 * @param {string | undefined} id
 */
export function screenName(id) {
  return id === undefined ? "No screen" : /^\d+$/.test(id) ? `Screen ${id}` : id;
}

/** @param {string} text */
export function tidy(text) {
  return text.trim().replace(/\s+/g, " ");
}

/**
 * Makes a table that scrolls by itself where it is too large. The first cell of each row is its heading.
 * @param {string} name
 * @param {string[]} columns
 * @param {Child[][]} rows
 * @param {Child[][]} totals
 */
export function listing(name, columns, rows, totals = []) {
  const line = (/** @type {Child[]} */ [first, ...rest]) => h("tr", {}, h("th", { scope: "row" }, first), rest.map((cell) => h("td", {}, cell)));
  const table = h("table", {},
    h("thead", {}, h("tr", {}, columns.map((column) => h("th", { scope: "col" }, column)))),
    h("tbody", {}, rows.map(line)),
    totals.length > 0 && h("tfoot", {}, totals.map(line)));
  return [h("div.listing", { tabindex: 0, role: "group", "aria-label": name }, table), h("p.note.sideways", {}, "Slide the table sideways for more.")];
}

/** @param {Record<string, number>} figures By their names. */
export function counts(figures) {
  const one = (/** @type {[string, number]} */ [name, count]) => h("div", {}, h("dt", {}, name), h("dd", {}, count.toLocaleString()));
  return h("dl.counts", {}, Object.entries(figures).map(one));
}
