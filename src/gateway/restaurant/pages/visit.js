// A guest's own page: it follows a place in line, an offer or a booking, and carries out what the guest asks.

import { get, post, token } from "./api.js";
import { button, closeSheet, form, h, loadStyles } from "./dom.js";
import { costOfCancelling } from "./guest-deposit.js";
import { dateAndTimeIn, fallBackOn, moneyIn, say } from "./guest-language.js";
import { forgetPlace, isOver, places, rememberPlace } from "./guest-memory.js";
import { faultLine, phoneField, showCard, showSheet, turnPage } from "./guest-page.js";
import { LinkRequest, codeOf, explain, explainBooking, followLink } from "./guest-requests.js";
import { Checkout } from "./till.js";
import { endedLinkCard, visitCard } from "./visit-cards.js";
import { BookingChange, canChange } from "./visit-change.js";

const path = `/v1/visits/${token()}`;
/** The token of the door at which this browser took the place, if it did. */
const door = places().find((place) => place.visit === token())?.door;
const correction = new LinkRequest(`${path}/phone`);
const checkout = new Checkout(path, () => {
  const terms = visit?.party.deposit?.terms;
  const pay = terms ? say.pay(moneyIn(terms.amount, terms)) : "";
  return { ...say.till, pay, noTill: say.refusals.no_till, tryAgain: say.tryAgain, explain: explainBooking };
});

let visit = /** @type {Visit | null} */ (null);
let hasLinkEnded = false;
/** It is there while the guest is looking for another time. */
let changing = /** @type {BookingChange | null} */ (null);
/** A new number ends the old link, often before the reply has brought the new one. That is not the end of the visit. */
let isCorrecting = false;
/** Why the last action failed. It is a function, so that it follows a change of language. */
let setback = /** @type {(() => string) | null} */ (null);

/**
 * What came of an action is shown only when the stream brings it, so the page never claims what did not happen.
 * @param {"confirm" | "cancel"} action
 * @param {{refund?: number}} [fields]
 * @returns {Promise<string | null>} The code of the refusal, if there was one.
 */
async function act(action, fields) {
  const before = situation(visit);
  setback = null;
  const fault = await post(`${path}/${action}`, fields).then(() => null, (fault) => fault);
  // If the page has moved on, it already says what happened, whatever became of the reply.
  if (fault && situation(visit) === before && codeOf(fault) !== "already_confirmed") {
    setback = () => (visit?.party.stage === "expected" ? explainBooking : explain)(fault);
  }
  draw();
  return codeOf(fault);
}

/**
 * What a question to the guest, or the failure of an action, was about. Neither is shown once this has changed.
 * @param {Visit | null} visit
 */
function situation(visit) {
  const party = visit?.party;
  return JSON.stringify([party?.stage, party?.confirmed, party?.starts_at, party?.size, party?.trouble, party?.deposit?.state]);
}

/** @param {boolean} [hasRefundChanged] */
async function askToCancel(hasRefundChanged) {
  // A refund shrinks as time passes, and the stream may not have said so yet.
  if (visit?.party.deposit?.state === "paid") await get(path).then(onVisit, () => null);
  if (!visit || visit.party.stage === "left" || visit.party.stage === "seated") return;
  const [question, warning, yes, no] = cancelWords(visit);
  const [asked, cost, refund] = [situation(visit), costOfCancelling(visit.party), visit.party.deposit?.refundable];
  const cancel = async () => {
    if ((await act("cancel", { refund })) === "refund_changed") await askToCancel(true);
    else if (situation(visit) === asked) closeSheet();
  };
  showSheet(question,
    hasRefundChanged && faultLine(say.refusals.refund_changed),
    h("p", {}, warning),
    cost && h("p.lead", {}, cost),
    button(yes, cancel, "danger.wide"),
    button(no, closeSheet, "wide"));
}

/** @param {BookingChange | null} change */
function showChange(change) {
  changing = change;
  closeSheet();
  draw();
  turnPage();
}

function startChange() {
  if (visit) showChange(new BookingChange(path, visit, draw, () => showChange(null)));
}

/** @param {Visit} visit */
function cancelWords({ restaurant, party }) {
  if (party.stage === "waiting") return [say.leaveQuestion, say.leaveWarning, say.leaveYes, say.leaveNo];
  if (party.stage === "notified") return [say.giveUpQuestion, say.giveUpWarning, say.giveUpYes, say.giveUpNo];
  const start = dateAndTimeIn(party.starts_at ?? party.since, restaurant.timezone);
  return [say.cancelQuestion, say.cancelWarning(start), say.cancelYes, say.cancelNo];
}

function askForNumber() {
  if (!visit || isCorrecting) return;
  const { restaurant, party } = visit;
  const fault = faultLine();
  const save = async (/** @type {FormData} */ fields) => {
    fault.textContent = "";
    const refusal = await correct({ phone: String(fields.get("phone")).trim() });
    if (refusal) fault.textContent = codeOf(refusal) === "invalid_field" ? say.badNumber : explain(refusal);
    else closeSheet();
  };
  const field = phoneField(restaurant, { value: party.phone, required: true });
  showSheet(party.phone ? say.correctNumber : say.addNumber, form(save, field, fault, h("button.primary.wide", {}, say.saveNumber)));
  field.querySelector("input")?.focus();
}

/**
 * Sends a new number, and moves to the link that comes back. Returns the refusal, if there is one.
 * @param {{phone: string}} [fields] Without them, the request that had no answer is sent again.
 */
async function correct(fields) {
  if (isCorrecting) return null;
  isCorrecting = true;
  let refusal = null;
  try {
    const next = await correction.send(fields);
    if (next !== token()) return moveTo(next);
  } catch (fault) {
    if (!correction.unanswered) refusal = fault;
  }
  isCorrecting = false;
  forgetIfOver();
  draw();
  return refusal;
}

async function resendNumber() {
  const refusal = await correct();
  if (refusal) setback = () => (codeOf(refusal) === "invalid_field" ? say.badNumber : explain(refusal));
  draw();
}

/** @param {string} next The token of the visit's new link. */
function moveTo(next) {
  if (door) rememberPlace(door, next);
  forgetPlace(token());
  location.replace(`/v/${next}`);
  return null;
}

function forgetIfOver() {
  if (hasLinkEnded ? !correction.unanswered : visit && isOver(visit.party)) forgetPlace(token());
}

/** @returns {import("./guest-page.js").Card} */
function card() {
  const isUnanswered = correction.unanswered !== null && !isCorrecting;
  const controls = {
    confirm: () => act("confirm"),
    askToCancel: () => askToCancel(),
    askForNumber,
    change: visit && canChange(visit) ? startChange : null,
    till: checkout.element,
    resendNumber: isUnanswered ? resendNumber : null,
    doorLink: door ? `/join/${door}` : null,
    setback: setback?.() ?? "",
  };
  if (!hasLinkEnded && visit && changing) return { ...changing.card(visit), below: checkout.element };
  if (!hasLinkEnded) return visit ? visitCard(visit, controls) : { heading: say.loading };
  if (isCorrecting) return { heading: say.loading };
  if (isUnanswered) {
    return { heading: say.yourNumber, body: [faultLine(say.numberUnanswered), button(say.tryAgain, resendNumber, "primary.wide")] };
  }
  return endedLinkCard(controls);
}

function draw() {
  showCard(card(), visit?.restaurant ?? null, draw);
  const deposit = visit?.party.deposit;
  checkout.update(visit?.till ?? null, !changing && !visit?.party.trouble && deposit?.state === "due", deposit?.payments ?? []);
}

/** @param {Visit} state */
function onVisit(state) {
  if (situation(state) !== situation(visit)) {
    setback = null;
    changing = null;
    closeSheet();
  }
  const isCalled = state.party.stage === "notified" && visit?.party.stage === "waiting";
  if (isCalled && navigator.userActivation?.hasBeenActive) navigator.vibrate?.(400);
  // A party that the host has put back after all gets its place in this browser again.
  if (door && visit && isOver(visit.party) && !isOver(state.party)) rememberPlace(door, token());
  visit = state;
  fallBackOn(visit.restaurant);
  forgetIfOver();
  draw();
}

function onLinkEnd() {
  hasLinkEnded = true;
  closeSheet();
  forgetIfOver();
  draw();
}

await loadStyles("guest.css");
if (correction.unanswered) resendNumber();
draw();
followLink(path, onVisit, onLinkEnd);
setInterval(draw, 1000);
