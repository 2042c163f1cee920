// Opening, pausing and closing the door, and the banners that say how it stands.

import { Refusal } from "./api.js";
import { button, closeSheet, h, notify } from "./dom.js";
import { actionButton, perform, report, send } from "./host-actions.js";
import { refundIfUnseated } from "./host-deposit.js";
import { hadSatDown, putBack } from "./host-party.js";
import { actions, currentSheet, openLiveSheet } from "./host-sheet.js";
import { seatedParties, state } from "./host-state.js";
import { clockTime, dayAndTime, partyName, serviceDate, startOf } from "./host-words.js";

const DONE = /** @type {Record<string, string>} */ ({
  open: "The door is open.",
  close: "The restaurant is closed.",
  pause_line: "The line is paused.",
  resume_line: "The line takes parties again.",
});
const MODES = /** @type {Record<string, string>} */ ({
  suggest: "You call each party: no table is offered by itself.",
  observe: "Only observing: nobody is offered a table or texted.",
});

/**
 * @param {string} type
 * @returns {HostAction}
 */
export function doorAction(type) {
  return { event: { type }, done: DONE[type] };
}

export function banners() {
  const { closed, opens_at, paused, line_paused, mode } = state.stand.restaurant;
  const banner = (/** @type {string} */ key, /** @type {Child} */ words, /** @type {Child} */ buttons = null) =>
    h(`div.banner.${key}`, { "data-key": key }, h("p", {}, words), buttons);
  const closedWords = [h("b", {}, opens_at ? `Closed until ${dayAndTime(opens_at)}.` : "Closed."), " Guests cannot join."];
  return h("div.banners", { role: "status", "data-key": "banners" },
    closed && banner("closed", closedWords, [undoCloseButton(), actionButton("Open the door", doorAction("open"))]),
    paused && banner("paused", [h("b", {}, "Offers are paused."), " Nobody is called, and no hold runs out."]),
    line_paused && banner("line-paused", [h("b", {}, "The line is paused."), " Nobody can join."],
      actionButton("Resume the line", doorAction("resume_line"))),
    MODES[mode] && banner("mode", MODES[mode]));
}

export function doorButtons() {
  const { closed, line_paused } = state.stand.restaurant;
  return [
    line_paused && actionButton("Resume the line", doorAction("resume_line")),
    !line_paused && actionButton("Pause the line", doorAction("pause_line")),
    closed && actionButton("Open the door", doorAction("open")),
    button("Close for the night…", askToClose, "danger"),
  ];
}

function askToClose() {
  openLiveSheet("Close for the night?", () => {
    const { length, waiting, notified } = state.stand.line;
    const refunds = [...notified, ...waiting].filter(refundIfUnseated).map((party) => `${partyName(party)} (${refundIfUnseated(party)})`);
    const close = { ...doorAction("close"), undo: askToUndoClose };
    const coming = state.stand.reservations.filter((party) => serviceDate(startOf(party)) <= state.stand.today);
    const names = coming.map((party) => `${partyName(party)} at ${clockTime(startOf(party))}`).join(", ");
    return [
      h("p.lead", {}, `${parties(length + notified.length)} in line · ${parties(seatedParties().length)} seated`),
      h("p", {}, "This shuts the door, ends every visit and sends away those who are still in line. Bookings stay."),
      refunds.length > 0 && h("p.alert", {}, `Paid and never seated: ${refunds.join(", ")}. Closing gives their money back, which cannot be undone.`),
      coming.length > 0 && h("p.alert", {}, `Still to come today: ${names}. Cancel or move each, so that its guest is told.`),
      actions(button("Stay open", closeSheet), actionButton("Close for the night", close, "danger")),
    ];
  });
}

/** @param {number} count */
function parties(count) {
  return count === 1 ? "1 party" : `${count} parties`;
}

/** Those who were seated come first, and then those who had booked. Their tables would otherwise be offered to the rest. */
function closedOut() {
  const ended = state.stand.line.left.filter((party) => party.left_because === "closed" && party.can_put_back).reverse();
  const rank = (/** @type {StaffParty} */ party) => (hadSatDown(party) ? 0 : party.booked ? 1 : 2);
  return ended.sort((one, other) => rank(one) - rank(other));
}

export function undoCloseButton(classes = "") {
  return closedOut().length > 0 && button("Undo the close…", askToUndoClose, classes);
}

function askToUndoClose() {
  openLiveSheet("Undo the close?", () => {
    const ended = closedOut();
    const words = `This opens the door, and gives ${parties(ended.length)} their tables and places back.`;
    return [
      h("p", {}, words),
      h("p.note", {}, ended.map(partyName).join(", ")),
      actions(button("Leave it", closeSheet), button("Open and put back", () => undoClose(ended), "primary")),
    ];
  });
}

/**
 * If the connection fails part of the way, the rest stay listed, and the host can go on from there.
 * @param {StaffParty[]} ended
 */
async function undoClose(ended) {
  if (ended.length === 0) return perform(doorAction("open"));
  const sheet = currentSheet();
  const refused = [];
  sheet?.setAttribute("aria-busy", "true");
  try {
    await send({ type: "open" });
    for (const party of ended) {
      const fault = await send(putBack(party).event).then(() => null, (/** @type {Error} */ error) => error);
      if (fault && !(fault instanceof Refusal)) throw fault;
      // Another tablet may have put this party back already.
      if (fault && fault.problem.code !== "party_already_active") refused.push(party);
    }
  } finally {
    sheet?.removeAttribute("aria-busy");
  }
  if (currentSheet() === sheet) closeSheet();
  report(`The door is open, with ${parties(ended.length - refused.length)} back.`);
  if (refused.length > 0) notify(`These could not be put back: ${refused.map(partyName).join(", ")}.`, true);
}
