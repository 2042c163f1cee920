// The sheet that opens over the stand, and the parts that sheets are made of.

import { byId, button, closeSheet, h, notify, openSheet, page, show } from "./dom.js";
import { redraw } from "./host-state.js";
import { settle } from "./host-taps.js";
import { explain } from "./host-words.js";

const dialog = /** @type {HTMLDialogElement} */ (byId("sheet"));
let refresh = () => {};

// The rest of a double tap must not land on what the sheet was covering. The dialog's own `close` event can come
// after that tap.
new MutationObserver(() => dialog.open || settle(page)).observe(dialog, { attributeFilter: ["open"] });

/** Returns the content of the sheet that is open, if any. */
export function currentSheet() {
  return dialog.open ? dialog.querySelector(".content") : null;
}

/** A sheet that waits for a reply stays as it was tapped. */
export function redrawSheet() {
  if (currentSheet()?.hasAttribute("aria-busy") === false) refresh();
}

/**
 * Opens a sheet that follows the restaurant, so that it offers nothing that has gone.
 * @param {string | (() => string)} title
 * @param {() => Child} content
 */
export function openLiveSheet(title, content) {
  const titleNow = typeof title === "string" ? () => title : title;
  const sheet = replaceSheet(titleNow());
  refresh = () => {
    show(byId("sheet-title"), titleNow());
    show(sheet, content());
  };
  redraw();
}

/**
 * Opens a sheet whose fields are made once, so that no update disturbs what is being typed.
 * @param {string} title
 * @param {HTMLElement} fields
 * @param {() => void} drawLiveParts
 */
export function openFormSheet(title, fields, drawLiveParts = () => {}) {
  replaceSheet(title).append(fields);
  refresh = drawLiveParts;
  fields.addEventListener("input", redraw);
  redraw();
}

/**
 * Opens a sheet that needs an answer first. The answer is dropped if the host has moved on by then.
 * @template T
 * @param {string} title
 * @param {Promise<T>} answer
 * @param {(answer: T) => void} open
 */
export async function openWhenLoaded(title, answer, open) {
  let words = "Loading…";
  openLiveSheet(title, () => h("p.empty", { role: "status" }, words));
  const sheet = currentSheet();
  try {
    const loaded = await answer;
    if (currentSheet() === sheet) open(loaded);
  } catch (fault) {
    words = explain(fault);
    redraw();
  }
}

/**
 * Asks before something that guests will hear of.
 * @param {string} title
 * @param {Child} consequence
 * @param {Child} yes The button that does it.
 * @param {string} no The label of the button that does not.
 */
export function openQuestion(title, consequence, yes, no, back = closeSheet) {
  openLiveSheet(title, () => [h("p", {}, consequence), actions(button(no, back), yes)]);
}

/** @param {string} title */
function replaceSheet(title) {
  // A fault that is still showing was about something else.
  notify("");
  const sheet = openSheet(title);
  const heading = byId("sheet-title");
  heading.tabIndex = -1;
  heading.focus();
  settle(/** @type {Element} */ (dialog.firstElementChild));
  return sheet;
}

/** @param {Child[]} buttons */
export function actions(...buttons) {
  return buttons.some(Boolean) && h("div.actions", {}, buttons);
}

/**
 * @param {string} label
 * @param {Child[]} buttons
 */
export function group(label, buttons) {
  const attributes = { role: "group", "aria-label": label, "data-key": label };
  return buttons.some(Boolean) && h("div.group", attributes, h("h3", {}, label), h("div.choices", {}, buttons));
}

/**
 * @param {number} first
 * @param {number} last
 */
export function numbers(first, last) {
  return Array.from({ length: Math.max(0, last - first + 1) }, (_, step) => first + step);
}
