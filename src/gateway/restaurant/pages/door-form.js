// The form with which a guest joins the line, and the wait that it quotes meanwhile.

import { get } from "./api.js";
import { field, h } from "./dom.js";
import { say, waitOf } from "./guest-language.js";
import { phoneField } from "./guest-page.js";
import { codeOf, explain } from "./guest-requests.js";
import { feature } from "./words.js";

const MOST_SIZES = 30;
const USUAL_SIZE = 2;

/**
 * @param {Door} door
 * @param {() => void} onChoice Called when the size or the needs change.
 */
export function joinFields(door, onChoice) {
  const most = Math.min(door.largest_party, MOST_SIZES);
  const sizes = Array.from({ length: most }, (_, less) => less + 1).map((size) => {
    return choice(String(size), { type: "radio", name: "size", value: size, checked: size === Math.min(USUAL_SIZE, most) });
  });
  const needs = door.features.map((need) => {
    return choice(h("span", { lang: door.language }, feature(need)), { type: "checkbox", name: "needs", value: need });
  });
  return [
    h("fieldset.choices.sizes", { onchange: onChoice }, h("legend", {}, say.guests), sizes),
    h("p.note", {}, say.largerParty(most)),
    needs.length > 0 && h("fieldset.choices", { onchange: onChoice }, h("legend", {}, say.needs), needs),
    field(say.name, { name: "name", maxlength: 80, required: true, autocomplete: "name" }),
    // A restaurant that only observes sends no texts, so it has no use for a number.
    door.mode !== "observe" && phoneField(door),
  ];
}

/**
 * @param {Child} label
 * @param {Record<string, unknown>} input
 */
function choice(label, input) {
  return h("label.choice", { "data-key": input.value }, h("input", input), label);
}

/** @param {FormData} fields */
export function joiningOf(fields) {
  const text = (/** @type {string} */ name) => String(fields.get(name) ?? "").trim() || null;
  return { size: Number(fields.get("size")), needs: fields.getAll("needs"), name: text("name"), phone: text("phone") };
}

/** The place and the wait that the party in the form could expect. */
export class DoorQuote {
  /** @param {string} path The door's. */
  constructor(path) {
    this.path = path;
    this.query = "";
    this.requests = 0;
    /** @type {{prospect?: Prospect, fault?: unknown}} */
    this.answer = {};
  }

  /**
   * The answer for another party is dropped at once, and a slow answer never replaces a later one.
   * @param {FormData} fields
   * @param {() => void} redraw
   */
  async refresh(fields, redraw) {
    const { size, needs } = joiningOf(fields);
    const query = String(new URLSearchParams({ size: String(size), needs: needs.join() }));
    if (query !== this.query) {
      this.query = query;
      this.answer = {};
      redraw();
    }
    const request = ++this.requests;
    const answer = await get(`${this.path}/quote?${query}`).then((prospect) => ({ prospect }), (fault) => ({ fault }));
    if (request !== this.requests) return;
    this.answer = answer;
    redraw();
  }

  /** @param {Door} door */
  words(door) {
    const { prospect, fault } = this.answer;
    if (!prospect) return ["party_too_large", "no_suitable_table"].includes(codeOf(fault) ?? "") ? explain(fault) : "";
    if (door.paused) return `${say.wouldBe(prospect.position)} ${say.callsPaused}`;
    const wait = prospect.quote && waitOf(prospect.quote);
    if (wait) return say.wouldWait(prospect.position, wait);
    // Only in `live` mode is a free table sure to be offered. In the others that is up to the host.
    return prospect.quote && door.mode === "live" ? say.freeNow : say.wouldBe(prospect.position);
  }
}
