// The fields that the set-up's topics are made of.

import { randomId } from "./api.js";
import { button, choice, field, h } from "./dom.js";
import { sentence } from "./words.js";

const WEEK = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

/** @typedef {{label: HTMLElement, input: HTMLInputElement}} Entry */

/**
 * @param {string} words
 * @param {Record<string, unknown>} attributes
 * @returns {Entry}
 */
export function entry(words, attributes) {
  const label = field(words, { autocomplete: "off", ...attributes });
  return { label, input: /** @type {HTMLInputElement} */ (label.lastElementChild) };
}

/**
 * @param {string} words
 * @param {number | undefined} value
 * @param {Record<string, unknown>} attributes
 */
export function numberEntry(words, value, attributes = {}) {
  return entry(words, { type: "number", inputmode: "numeric", min: 1, max: 9999, value, ...attributes });
}

/**
 * @param {string} words
 * @param {string | undefined} value
 */
export function dateEntry(words, value, required = true) {
  return entry(words, { type: "date", min: "2000-01-01", max: "9999-12-31", value, required });
}

/** @param {Entry} typed */
export function numberIn({ input }) {
  return input.value === "" ? undefined : Number(input.value);
}

/**
 * A value that the list lacks is added to it, so that what is stored is never changed by being shown.
 * @param {string} words
 * @param {string[][]} options Each is a value and its label.
 * @param {string} value
 */
export function menu(words, options, value = "", required = false) {
  const all = options.some(([known]) => known === value) ? options : [[value, value || "Choose…"], ...options];
  const items = all.map(([known, label]) => h("option", { value: known, selected: known === value }, label));
  const id = randomId();
  const select = /** @type {HTMLSelectElement} */ (h("select", { id, required }, items));
  return { label: h("div.field", {}, h("label", { for: id }, words), select), select };
}

/**
 * @param {string} words
 * @param {boolean} checked
 */
export function tick(words, checked) {
  const input = /** @type {HTMLInputElement} */ (h("input", { type: "checkbox", checked }));
  return { label: h("label.tick", {}, input, words), input };
}

/**
 * Asks for one date, or for days of the week, whichever a rule has.
 * @param {{days?: string[], date?: string}} rule
 */
export function whenFields({ days = WEEK, date }) {
  if (date !== undefined) {
    const { label, input } = dateEntry("Date", date);
    return { element: label, read: () => ({ date: input.value }) };
  }
  const labels = WEEK.map((day) => choice(shortDay(day), { type: "checkbox", checked: days.includes(day) }));
  const boxes = labels.map((label) => /** @type {HTMLInputElement} */ (label.firstElementChild));
  const chosen = () => WEEK.filter((_, place) => boxes[place].checked);
  const oninput = () => boxes[0].setCustomValidity(chosen().length > 0 ? "" : "Choose at least one day.");
  const element = h("fieldset.choices.days", { oninput }, h("legend", {}, "Days"), labels);
  return { element, read: () => (chosen().length === WEEK.length ? {} : { days: chosen() }) };
}

/** @param {string} day */
function shortDay(day) {
  return sentence(day.slice(0, 3));
}

/** @param {{days?: string[], date?: string}} rule */
export function whenWords({ days, date }) {
  return date ?? days?.map(shortDay).join(" ") ?? "every day";
}

/**
 * Tells the page of a change that no field has reported.
 * @param {Element} element
 */
export function announceChange(element) {
  element.dispatchEvent(new Event("input", { bubbles: true }));
}

/**
 * A list whose rows can be added and removed.
 * @template T
 * @template {{fields: Child, read: () => T}} Row
 * @param {string} noun
 * @param {T[]} values
 * @param {(value: T) => Row} makeRow
 * @param {Record<string, T>} additions What each button adds, by its label.
 */
export function rowList(noun, values, makeRow, additions) {
  const rows = /** @type {Map<HTMLElement, Row>} */ (new Map());
  const list = h("div");
  const number = () => [...rows.keys()].forEach((row, place) => row.setAttribute("aria-label", `${noun} ${place + 1}`));
  const add = (/** @type {T} */ value) => {
    const row = makeRow(value);
    const remove = (/** @type {MouseEvent} */ event) => {
      // The next row's button moves under the finger, and must not take the rest of a double tap.
      if (event.detail > 1) return;
      rows.delete(line);
      line.remove();
      number();
      adders[0].focus();
      announceChange(list);
    };
    const line = h("div.rule", { role: "group" }, row.fields, h("button.plain.remove", { type: "button", onclick: remove }, "Remove"));
    rows.set(line, row);
    list.append(line);
    number();
    return line;
  };
  const adders = Object.entries(additions).map(([label, value]) => button(label, () => {
    add(value).querySelector("input")?.focus();
    announceChange(list);
  }));
  values.forEach(add);
  return {
    element: h("div", {}, list, h("div.choices.adders", {}, adders)),
    rows: () => [...rows.values()],
    read: () => [...rows.values()].map((row) => row.read()),
  };
}

/**
 * Hides fields that do not apply. They are disabled too, so that they cannot hold up saving.
 * @param {HTMLElement} fieldset
 * @param {boolean} applies
 */
export function showIf(fieldset, applies) {
  Object.assign(fieldset, { hidden: !applies, disabled: !applies });
}
