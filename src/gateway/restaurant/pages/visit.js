// A guest's own page: it follows a place in line, an offer or a booking, and carries out what the guest asks.

import { post, token } from "./api.js";
import { button, closeSheet, form, h } from "./dom.js";
import { dateAndTimeIn, fallBackOn, say } from "./guest-language.js";
import { forgetPlace, isOver, places, rememberPlace } from "./guest-memory.js";
import { faultLine, phoneField, showCard, showSheet } from "./guest-page.js";
import { LinkRequest, codeOf, explain, followLink } from "./guest-requests.js";
import { endedLinkCard, visitCard } from "./visit-cards.js";

const path = `/v1/visits/${token()}`;
/** The token of the door at which this browser took the place, if it did. */
const door = places().find((place) => place.visit === token())?.door;
const correction = new LinkRequest(`${path}/phone`);

let visit = /** @type {Visit | null} */ (null);
let hasLinkEnded = false;
/** A new number ends the old link, often before the reply has brought the new one. That is not the end of the visit. */
let isCorrecting = false;
/** Why the last action failed. It is a function, so that it follows a change of language. */
let setback = /** @type {(() => string) | null} */ (null);

/**
 * What came of an action is shown only when the stream brings it, so the page never claims what did not happen.
 * @param {"confirm" | "cancel"} action
 */
async function act(action) {
  const before = situation(visit);
  setback = null;
  try {
    await post(`${path}/${action}`);
  } catch (fault) {
    // If the page has moved on, it already says what happened, whatever became of the reply.
    if (situation(visit) === before && codeOf(fault) !== "already_confirmed") setback = () => explain(fault);
  }
  draw();
}

/**
 * What a question to the guest, or the failure of an action, was about. Neither is shown once this has changed.
 * @param {Visit | null} visit
 */
function situation(visit) {
  return JSON.stringify([visit?.party.stage, visit?.party.confirmed, visit?.party.starts_at]);
}

function askToCancel() {
  if (!visit) return;
  const [question, warning, yes, no] = cancelWords(visit);
  const asked = situation(visit);
  const cancel = async () => {
    await act("cancel");
    if (situation(visit) === asked) closeSheet();
  };
  showSheet(question, h("p", {}, warning), button(yes, cancel, "danger.wide"), button(no, closeSheet, "wide"));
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
    askToCancel,
    askForNumber,
    resendNumber: isUnanswered ? resendNumber : null,
    doorLink: door ? `/join/${door}` : null,
    setback: setback?.() ?? "",
  };
  if (!hasLinkEnded) return visit ? visitCard(visit, controls) : { heading: say.loading };
  if (isCorrecting) return { heading: say.loading };
  if (isUnanswered) {
    return { heading: say.yourNumber, body: [faultLine(say.numberUnanswered), button(say.tryAgain, resendNumber, "primary.wide")] };
  }
  return endedLinkCard(controls);
}

function draw() {
  showCard(card(), visit?.restaurant ?? null, draw);
}

/** @param {Visit} state */
function onVisit(state) {
  if (situation(state) !== situation(visit)) {
    setback = null;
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

if (correction.unanswered) resendNumber();
draw();
followLink(path, onVisit, onLinkEnd);
setInterval(draw, 1000);
