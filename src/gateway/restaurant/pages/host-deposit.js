// A booking's deposit: asking for it, how it stands, and giving it back.

import { get } from "./api.js";
import { button, choice, h } from "./dom.js";
import { actionButton } from "./host-actions.js";
import { openParty } from "./host-party.js";
import { actions, openLiveSheet, openQuestion } from "./host-sheet.js";
import { mayManage } from "./host-sign-in.js";
import { findParty, state } from "./host-state.js";
import { dayAndTime, partyName } from "./host-words.js";
import { refundProgress } from "./till.js";
import { money, sentence } from "./words.js";

/** @param {StaffDeposit} deposit */
function nameOf({ terms }) {
  return terms.no_show_fee ? "no-show fee" : "deposit";
}

/**
 * What a cancellation has kept of a deposit that it refunded in part.
 * @param {StaffDeposit} deposit
 */
function partKept({ state: stage, terms, refund = 0 }) {
  return stage === "cancelled" && refund > 0 ? Math.max(0, terms.amount - refund) : 0;
}

/**
 * A guest who has been booked again may well take the part that was kept for a deposit.
 * @param {StaffParty} party
 * @param {StaffDeposit} deposit
 */
function isBackWithPartKept(party, deposit) {
  return partKept(deposit) > 0 && party.left_because !== "cancelled";
}

/**
 * @param {StaffParty} party
 * @param {StaffDeposit} deposit
 */
export function needsAttention(party, deposit) {
  return deposit.state === "due" || refundProgress(deposit.payments) === "heldUp" || isBackWithPartKept(party, deposit);
}

/**
 * @param {StaffParty} party
 * @param {StaffDeposit} deposit
 */
export function depositWords(party, deposit) {
  const words = `${sentence(nameOf(deposit))} ${money(deposit.terms.amount, deposit.terms)} ${progress(deposit)}`;
  if (!isBackWithPartKept(party, deposit)) return words;
  return `${words}. ${money(partKept(deposit), deposit.terms)} was kept for cancelling, and does not come off the bill`;
}

/**
 * What goes back to a party that leaves the line without a table, if it has paid.
 * @param {StaffParty} party
 */
export function refundIfUnseated({ deposit }) {
  return deposit?.state === "paid" && money(deposit.terms.amount, deposit.terms);
}

/**
 * Money is called refunded only once the payment provider has said so.
 * @param {StaffDeposit} deposit
 */
function progress({ state: stage, terms, expires_at, refund = 0, payments }) {
  if (stage === "due") return expires_at ? `due by ${dayAndTime(expires_at)}` : "due";
  if (stage === "paid") return terms.no_show_fee ? "paid" : "paid, comes off the bill";
  if (stage === "kept") return "kept";
  if (refund === 0) return stage === "expired" ? "not paid in time" : "not taken";
  const moved = { heldUp: "could not be refunded", onItsWay: "being refunded", sent: "refunded" }[refundProgress(payments)];
  return refund < terms.amount ? `partly kept, ${money(refund, terms)} ${moved}` : moved;
}

/** It appears in the form of a new booking, unless the restaurant turns out to ask for no deposits. */
export function depositField() {
  const row = h("div.private", { hidden: true },
    choice("Ask for a deposit", { type: "checkbox", name: "take_deposit" }),
    h("span.note", {}, "If one is due, the guest is texted a link, and loses the booking unless they pay."));
  get(`${state.path}/settings`)
    .then((/** @type {RestaurantSettings} */ settings) => Boolean(settings.reservations?.deposits?.length), () => true)
    .then((hasDeposits) => (row.hidden = !hasDeposits));
  return row;
}

/**
 * Asks who is cancelling, since that decides how much goes back.
 * @param {StaffParty} party
 * @param {StaffDeposit} deposit
 * @param {HostAction} cancel
 * @param {string} booking What is being cancelled, in words.
 */
export function cancelWithDeposit(party, deposit, cancel, booking) {
  const { terms } = deposit;
  /** @param {string} label @param {number} refund @param {Record<string, unknown>} fields */
  const way = (label, refund, fields) => {
    const [back, kept] = [money(refund, terms), money(terms.amount - refund, terms)];
    const words = refund === 0 ? `${kept} is kept` : refund < terms.amount ? `${back} goes back, and ${kept} is kept` : `${back} goes back`;
    const event = { ...cancel.event, ...fields };
    // Putting the booking back would not bring back money that has gone.
    const action = { ...cancel, event, done: `${cancel.done} ${words}.`, undo: refund === 0 ? cancel.undo : undefined };
    return actionButton([label, h("small", {}, words)], action, "danger");
  };
  openLiveSheet(`Cancel ${partyName(party)}?`, () => {
    const now = findParty(party)?.deposit;
    if (now?.state !== "paid") return [h("p.empty", {}, "This has changed in the meantime."), actions(button("Back", () => openParty(party)))];
    const refundable = now.refundable ?? 0;
    return [
      h("p", {}, booking),
      h("p", {}, `They have paid a ${nameOf(deposit)} of ${money(terms.amount, terms)}. A refund cannot be undone.`),
      actions(
        way("The guest cancels", refundable, { min_refund: refundable }),
        way("The restaurant cancels", terms.amount, { by_host: true })),
      actions(button("Keep it", () => openParty(party))),
    ];
  });
}

/**
 * Lets a manager give back a deposit or the part of it that was kept, or let the guest off one that is due.
 * @param {StaffParty} party
 */
export function refundButton(party) {
  const { deposit } = party;
  if (!deposit || !mayManage(state.holder)) return null;
  const rest = partKept(deposit);
  if (rest === 0 && !["due", "paid", "kept"].includes(deposit.state)) return null;
  const [name, amount, isDue] = [partyName(party), money(rest || deposit.terms.amount, deposit.terms), deposit.state === "due"];
  const verb = isDue ? "Waive" : "Refund";
  const ask = () => {
    const event = { type: "refund_deposit", booking_id: deposit.booking_id };
    const done = isDue ? `${name} need not pay ${amount}.` : `${amount} is on its way back to ${name}.`;
    const what = rest > 0 ? `The ${amount} that was kept` : "All of it";
    const effect = isDue ? "They need not pay it." : `${what} goes back to their card. This cannot be undone.`;
    const words = party.stage === "expected" ? `${effect} The booking stands.` : effect;
    const yes = actionButton(`${verb} ${amount}`, { event, about: name, done }, "danger");
    openQuestion(`${verb} the ${nameOf(deposit)} of ${name}?`, words, yes, "Leave it", () => openParty(party));
  };
  return button(`${verb} ${nameOf(deposit)}…`, ask);
}
