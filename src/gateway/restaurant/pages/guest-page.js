// The parts that the guests' pages share: the card, the choice of language, and the sheet.

import { DOUBLE_TAP_MS, byId, h, openSheet, page, show } from "./dom.js";
import { PHRASES, chooseLanguage, dayIn, language, plural, say, timeIn } from "./guest-language.js";
import { sentence } from "./words.js";

/**
 * What a page shows at one moment.
 * @typedef {object} Card
 * @property {string} heading
 * @property {Child} [body]
 * @property {string} [look] The card's classes.
 * @property {Child} [below] What follows the card. An element that is given here each time is never moved.
 */

/**
 * @param {Card} card
 * @param {Door | null} door
 * @param {() => void} redraw Called when the guest has chosen another language.
 */
export function showCard({ heading, body, look = "centred", below }, door, redraw) {
  document.documentElement.lang = language;
  document.title = door?.name ? `${heading} · ${door.name}` : heading;
  show(byId("offline"), say.offline);
  show(page,
    h(`section.card.${look}`, {},
      h("p.eyebrow", { "data-key": "restaurant", hidden: !door?.name }, h("bdi", {}, door?.name)),
      h("h1", { "aria-live": "polite", tabindex: -1 }, heading),
      body),
    below,
    languagePicker(redraw));
}

/** @param {() => void} redraw */
function languagePicker(redraw) {
  const onchange = (/** @type {Event} */ event) => {
    chooseLanguage(/** @type {HTMLSelectElement} */ (event.currentTarget).value);
    redraw();
  };
  const options = Object.entries(PHRASES).map(([code, { languageName }]) => {
    return h("option", { value: code, lang: code, selected: code === language }, languageName);
  });
  return h("footer.languages", {}, h("label", { for: "language" }, say.language), h("select", { id: "language", onchange }, options));
}

/**
 * Opens a sheet that takes no tap at first, so that the second half of a double tap neither answers nor dismisses it.
 * @param {string} title
 * @param {Child[]} children
 */
export function showSheet(title, ...children) {
  show(openSheet(title), children);
  byId("sheet").querySelector("header button")?.setAttribute("aria-label", say.close);
  ignoreSecondTap();
}

/** Begins a card that has taken another's place at its top, for the eye and for the keyboard. */
export function turnPage() {
  page.querySelector("h1")?.focus({ preventScroll: true });
  scrollTo(0, 0);
  // In a frame, the site around the page may have been scrolled too.
  page.querySelector("h1")?.scrollIntoView({ block: "nearest" });
  ignoreSecondTap();
}

function ignoreSecondTap() {
  document.body.classList.add("settling");
  setTimeout(() => document.body.classList.remove("settling"), DOUBLE_TAP_MS);
}

/**
 * A place for what went wrong. It stays in the page while it is empty, so that a screen reader announces its words.
 * @param {Child} [words]
 */
export function faultLine(words) {
  return h("p.alert.fault", { role: "alert", "data-key": "fault" }, words);
}

/**
 * @param {string} href
 * @param {Child} label
 */
export function linkButton(href, label) {
  return h("a.row.wide", { href }, label);
}

/** @param {Party} party */
export function whoIs(party) {
  return [party.name && [h("bdi", {}, party.name), " · "], plural(party.size, say.guestCount)];
}

/**
 * Says when a shut door opens, if that is known.
 * @param {Door} door
 */
export function opening({ opens_at, timezone }) {
  return opens_at && h("div.opening", { "data-key": "opening" },
    h("p.note", {}, say.lineOpens),
    h("p.lead", {}, `${sentence(dayIn(opens_at, timezone))}, ${timeIn(opens_at, timezone)}`));
}

/**
 * The field for a number to text, with what the guest agrees to by giving it.
 * @param {Door} door
 * @param {Record<string, unknown>} attributes
 */
export function phoneField(door, attributes = {}) {
  const input = { name: "phone", type: "tel", maxlength: 40, autocomplete: "tel", "aria-describedby": "consent", ...attributes };
  const label = attributes.required ? say.mobile : `${say.mobile} (${say.optional})`;
  return h("div", { "data-key": "phone" },
    h("label.field", {}, label, h("input", input)),
    h("p.note", { id: "consent" }, door.consents[language]));
}
