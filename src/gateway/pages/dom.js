// Elements are built from values, never from markup, so whatever people type stays text.

import { countdown, minutes } from "./words.js";

const SVG_TAGS = ["svg", "rect", "line", "text", "path"];
/** These are set on an element that is on the screen, and an update must leave them alone. */
const LIVE_ATTRIBUTES = ["aria-busy", "data-settling"];
/** The second half of a double tap comes within this time. */
export const DOUBLE_TAP_MS = 500;

export const page = byId("page");
/** How far the gateway's clock is ahead of this device's. */
export const clock = { skew: 0, now: () => Date.now() + clock.skew };

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @param {string} selector A tag and its classes, such as `p.note`.
 * @param {Record<string, unknown>} attributes
 * @param {Child[]} children
 */
export function h(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const space = SVG_TAGS.includes(tag) ? "http://www.w3.org/2000/svg" : "http://www.w3.org/1999/xhtml";
  const element = /** @type {HTMLElement} */ (document.createElementNS(space, tag));
  element.classList.add(...classes.filter(Boolean));
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") Object.assign(element, { [name]: value });
    else if (value !== false && value != null) set(element, name, value === true ? "" : String(value));
  }
  element.append(...nodes(children));
  return element;
}

/**
 * It takes no second press until its action is over.
 * @param {Child} label
 * @param {() => unknown} action
 * @param {string} classes
 * @param {Record<string, unknown>} attributes
 */
export function button(label, action, classes = "", attributes = {}) {
  const onclick = (/** @type {Event} */ event) => once(/** @type {Element} */ (event.currentTarget), action);
  const key = typeof label === "string" && label;
  return h(`button.${classes}`, { type: "button", onclick, "data-key": key, ...attributes }, label);
}

/**
 * @param {(fields: FormData) => unknown} action
 * @param {Child[]} children
 */
export function form(action, ...children) {
  const onsubmit = (/** @type {SubmitEvent} */ event) => {
    event.preventDefault();
    const element = /** @type {HTMLFormElement} */ (event.currentTarget);
    once(element, () => action(new FormData(element, event.submitter)));
  };
  return h("form", { onsubmit }, children);
}

/**
 * @param {string} label
 * @param {Record<string, unknown>} attributes
 */
export function field(label, attributes) {
  return h("label.field", {}, label, h("input", attributes));
}

/**
 * @param {string} label
 * @param {Record<string, unknown>} attributes
 */
export function choice(label, attributes) {
  return h("label.choice", {}, h("input", attributes), label);
}

/**
 * All pages share one HTML file, so one with styles of its own brings them.
 * @param {string} name
 */
export function loadStyles(name) {
  return new Promise((done) => {
    document.head.append(h("link", { rel: "stylesheet", href: `/assets/${name}`, onload: done, onerror: done }));
  });
}

/** @type {WeakSet<Element>} */
const busy = new WeakSet();

/**
 * @param {Element} element
 * @param {() => unknown} action
 */
async function once(element, action) {
  if (busy.has(element)) return;
  busy.add(element);
  element.setAttribute("aria-busy", "true");
  try {
    await action();
  } catch (fault) {
    notify(/** @type {Error} */ (fault).message, true);
  }
  busy.delete(element);
  element.removeAttribute("aria-busy");
}

/**
 * Keeps the elements that are there already, so that an update costs nobody their focus or a tap.
 * @param {Element} parent
 * @param {Child[]} children
 */
export function show(parent, ...children) {
  const spare = [...parent.childNodes];
  const keyOf = (/** @type {Node} */ node) => `${node.nodeName} ${node instanceof Element && node.getAttribute("data-key")}`;
  const kept = nodes(children).map((node) => {
    const place = spare.findIndex((old) => keyOf(old) === keyOf(node));
    return place < 0 ? node : update(spare.splice(place, 1)[0], node);
  });
  spare.forEach((node) => node.remove());
  kept.forEach((node, place) => parent.childNodes[place] === node || parent.insertBefore(node, parent.childNodes[place] ?? null));
}

/**
 * @param {Node} old
 * @param {Node} fresh
 */
function update(old, fresh) {
  if (!(old instanceof Element && fresh instanceof Element)) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return old;
  }
  const [target, source] = /** @type {HTMLElement[]} */ ([old, fresh]);
  for (const name of target.getAttributeNames()) {
    if (!source.hasAttribute(name) && !LIVE_ATTRIBUTES.includes(name)) target.removeAttribute(name);
  }
  for (const { name, value } of source.attributes) if (target.getAttribute(name) !== value) set(target, name, value);
  Object.assign(target, { onclick: source.onclick, onsubmit: source.onsubmit });
  show(target, ...source.childNodes);
  return target;
}

/**
 * @param {HTMLElement} element
 * @param {string} name
 * @param {string} value
 */
function set(element, name, value) {
  // The page's policy forbids the attribute, and allows the property.
  if (name === "style") element.style.cssText = value;
  else element.setAttribute(name, value);
}

/**
 * @param {Child[]} children
 * @returns {Node[]}
 */
function nodes(children) {
  return children.flatMap((child) => {
    if (Array.isArray(child)) return nodes(child);
    return child instanceof Node ? [child] : child ? [document.createTextNode(child)] : [];
  });
}

let noticeTimer = 0;

/**
 * @param {string} words
 * @param {boolean} isFault
 */
export function notify(words, isFault = false) {
  const notice = byId("notice");
  // An open dialog hides all else from screen readers.
  (document.querySelector("dialog[open]") ?? document.body).append(notice);
  notice.className = isFault ? "fault" : "";
  notice.textContent = words;
  clearTimeout(noticeTimer);
  noticeTimer = window.setTimeout(() => (notice.textContent = ""), isFault ? 12000 : 3000);
}

const dialog = /** @type {HTMLDialogElement} */ (byId("sheet"));
let sheetOpenedAt = 0;
// A tap beside a sheet closes it, unless that would lose what has been typed, or is the rest of the tap that opened it.
dialog.addEventListener("click", (event) => {
  const isMeant = performance.now() - sheetOpenedAt > DOUBLE_TAP_MS && !dialog.querySelector("form");
  if (event.target === dialog && isMeant) dialog.close();
});
dialog.onclose = () => document.body.append(byId("notice"));

/**
 * Returns the element for its content.
 * @param {string} title
 */
export function openSheet(title) {
  const [content, notice] = [h("div.content"), byId("notice")];
  const heading = h("header", {}, h("h2", { id: "sheet-title" }, title), button("✕", closeSheet, "plain", { "aria-label": "Close" }));
  document.body.append(notice);
  dialog.replaceChildren(h("div", {}, heading, content));
  if (!dialog.open) dialog.showModal();
  sheetOpenedAt = performance.now();
  return content;
}

export function closeSheet() {
  dialog.close();
}

/** @param {string} time */
export function since(time) {
  return minutes((clock.now() - Date.parse(time)) / 1000);
}

/** @param {string} time */
export function until(time) {
  return h("span.countdown", { role: "timer" }, countdown((Date.parse(time) - clock.now()) / 1000));
}

/**
 * @param {string} title
 * @param {Child[]} words
 */
export function message(title, ...words) {
  return h("section.card.centred", {}, h("h1", {}, title), words.map((line) => line && h("p", {}, line)));
}

/**
 * @param {{size: number, path: string}} qr As the gateway gives it.
 * @param {string} label
 */
export function qrCode({ size, path }, label) {
  return h("svg.qr", { viewBox: `0 0 ${size} ${size}`, role: "img", "aria-label": label, "shape-rendering": "crispEdges" },
    h("rect", { width: size, height: size, fill: "#fff" }), h("path", { d: path, fill: "#000" }));
}
