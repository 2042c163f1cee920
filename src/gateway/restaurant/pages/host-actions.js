// Sends what a host does, and says what came of it.

import { Refusal, create, post } from "./api.js";
import { button, closeSheet, notify } from "./dom.js";
import { currentSheet } from "./host-sheet.js";
import { knownParties, redraw, state } from "./host-state.js";
import { dayAndTime, explain, partyName } from "./host-words.js";
import { sentence } from "./words.js";

/** These would happen twice if they were sent twice, so a second tap after lost replies keeps the first one's key. */
const NOT_REPEATABLE = ["join", "reserve", "swap_tables"];

const CHANGED = "This has changed in the meantime, so nothing was done.";
const SAVED = "This was saved by an earlier tap. Find the party to check or change it.";
/** The rules word their refusals for programmers. These are the ones that a host will meet. */
const REFUSALS = /** @type {Record<string, string>} */ ({
  field_mismatch: CHANGED,
  stale_signal: CHANGED,
  not_notified: CHANGED,
  not_waiting: CHANGED,
  not_seated: CHANGED,
  unknown_party: CHANGED,
  unknown_reservation: CHANGED,
  table_not_occupied: CHANGED,
  table_not_free: "Another party has that table now, so nothing was done.",
  party_already_active: "They are already in line or at a table.",
  already_reserved: SAVED,
  nothing_to_put_back: "It is too late to put them back. Add them again.",
  refund_changed: "Less of the deposit would go back by now, so nothing was done. Look at the booking again.",
  closed: "The door is closed. Open it first.",
});

/**
 * @param {HostEvent} event
 * @returns {Promise<HostOutcome>}
 */
export function send(event) {
  const request = NOT_REPEATABLE.includes(event.type) ? create : post;
  return request("/v1/events", { restaurant_id: state.id, ...event });
}

/**
 * The fields that tie an event to the party, and to the offer, that the host is looking at.
 * @param {StaffParty} party
 */
export function guards({ party_id, link_stamp, assignment_id }) {
  return { party_id, link_stamp, assignment_id };
}

/**
 * Its key is its event, so a button that comes to mean something else is a new button, and has to settle first.
 * @param {Child} label
 * @param {HostAction} action
 */
export function actionButton(label, action, classes = "") {
  return button(label, () => perform(action), classes, { "data-key": JSON.stringify(action.event) });
}

/** @param {HostAction} action */
export async function perform({ event, about, done, undo, next = closeSheet, refused = {} }) {
  const sheet = currentSheet();
  // One sheet does one thing at a time, however slow the reply and however impatient the finger.
  if (sheet?.hasAttribute("aria-busy")) return;
  sheet?.setAttribute("aria-busy", "true");
  const answer = await send(event).catch((/** @type {Error} */ fault) => fault);
  sheet?.removeAttribute("aria-busy");
  const hasMovedOn = currentSheet() !== sheet;

  if (answer instanceof Error) {
    const code = answer instanceof Refusal ? answer.problem.code : "";
    redraw();
    if (refused[code] && !hasMovedOn) return refused[code](explain(answer));
    const reason = REFUSALS[code] ?? explain(answer);
    return notify(about ? `${about}: ${reason}` : reason, true);
  }
  if (!hasMovedOn) next(answer);
  report(typeof done === "string" ? done : done(answer), undo);
  notify(answer.warning ? warningWords(answer.warning) : "", true);
}

/**
 * Says in the stand's last line what has been done.
 * @param {string} words
 * @param {() => unknown} [undo]
 */
export function report(words, undo) {
  state.lastAction = { words, undo, at: Date.now() };
  redraw();
}

/**
 * A warning quotes ids and times as a program would want them, and a host wants names and the restaurant's clock.
 * @param {string} warning
 * @param {StaffParty[]} others Those of a day that the stand is not showing.
 */
export function warningWords(warning, others = []) {
  const names = new Map([...knownParties(), ...others].map((party) => [JSON.stringify(party.party_id), partyName(party)]));
  const inWords = (/** @type {string} */ quoted) => {
    if (/^"\d{4}-\d\d-\d\dT[\d:.]+Z"$/.test(quoted)) return dayAndTime(quoted.slice(1, -1));
    return names.get(quoted) ?? (/^"[0-9a-f]{32}"$/.test(quoted) ? "a booking on another day" : quoted);
  };
  return `${sentence(warning.replace(/"(?:[^"\\]|\\.)*"/g, inWords))}.`;
}
