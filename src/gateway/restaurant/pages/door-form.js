// The form with which a guest joins the line, and the wait that it quotes meanwhile.

import { choice, field, h } from "./dom.js";
import { say, waitOf } from "./guest-language.js";
import { phoneField } from "./guest-page.js";
import { LatestAnswer, codeOf, explain } from "./guest-requests.js";
import { feature } from "./words.js";

const MOST_SIZES = 30;
export const USUAL_SIZE = 2;

/**
 * @param {Door} door
 * @param {() => void} onChoice Called when the size or the needs change.
 */
export function joinFields(door, onChoice) {
  const usual = { size: Math.min(USUAL_SIZE, door.largest_party), needs: [] };
  return [
    h("div", { onchange: onChoice, "data-key": "party" }, partyFields(door, door.largest_party, say.largerParty, usual)),
    field(say.name, { name: "name", maxlength: 80, required: true, autocomplete: "name" }),
    // A restaurant that only observes sends no texts, so it has no use for a number.
    door.mode !== "observe" && phoneField(door),
  ];
}

/**
 * The choice of a party's size and needs.
 * @param {Door} door
 * @param {number} largest
 * @param {(most: number) => string} forLarger What a larger party should do.
 * @param {{size: number, needs: string[]}} chosen
 */
export function partyFields(door, largest, forLarger, chosen) {
  const most = Math.max(Math.min(largest, MOST_SIZES), chosen.size);
  const sizes = Array.from({ length: most }, (_, less) => less + 1).map((size) => {
    return choice(String(size), { type: "radio", name: "size", value: size, checked: size === chosen.size });
  });
  const needs = door.features.map((need) => {
    const input = { type: "checkbox", name: "needs", value: need, checked: chosen.needs.includes(need), "data-key": need };
    return Object.assign(choice(feature(need), input), { lang: door.language });
  });
  return [
    h("fieldset.choices.sizes", {}, h("legend", {}, say.guests), sizes),
    h("p.note", {}, forLarger(most)),
    needs.length > 0 && h("fieldset.choices", {}, h("legend", {}, say.needs), needs),
  ];
}

/** @param {FormData} fields */
export function partyOf(fields) {
  return { size: Number(fields.get("size")), needs: fields.getAll("needs").map(String) };
}

/** @param {FormData} fields */
export function joiningOf(fields) {
  const text = (/** @type {string} */ name) => String(fields.get(name) ?? "").trim() || null;
  return { ...partyOf(fields), name: text("name"), phone: text("phone") };
}

/** The place and the wait that the party in the form could expect. */
export class DoorQuote {
  /**
   * @param {string} path The door's.
   * @param {() => void} redraw
   */
  constructor(path, redraw) {
    this.path = path;
    /** @type {LatestAnswer<Prospect>} */
    this.answer = new LatestAnswer(redraw);
  }

  /** @param {FormData} fields */
  refresh(fields) {
    const { size, needs } = partyOf(fields);
    return this.answer.ask(`${this.path}/quote`, { size: String(size), needs: needs.join() });
  }

  /** @param {Door} door */
  words(door) {
    const { value: prospect, fault } = this.answer;
    if (!prospect) return ["party_too_large", "no_suitable_table"].includes(codeOf(fault) ?? "") ? explain(fault) : "";
    if (door.paused) return `${say.wouldBe(prospect.position)} ${say.callsPaused}`;
    const wait = prospect.quote && waitOf(prospect.quote);
    if (wait) return say.wouldWait(prospect.position, wait);
    // Only in `live` mode is a free table sure to be offered. In the others that is up to the host.
    return prospect.quote && door.mode === "live" ? say.freeNow : say.wouldBe(prospect.position);
  }
}
