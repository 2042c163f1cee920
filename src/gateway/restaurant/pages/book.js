// Where a guest books a table: a time, then their details, then the code that confirms their phone.

import { create, token } from "./api.js";
import { alertSetCard, bookedCard, codeCard, detailsCard, endsFor, isFramed, visitLink } from "./book-forms.js";
import { USUAL_SIZE } from "./door-form.js";
import { button, closeSheet, h, loadStyles, page } from "./dom.js";
import { dateAndTimeIn, fallBackOn, say, timeIn } from "./guest-language.js";
import { latestBooking, rememberBooking } from "./guest-memory.js";
import { faultLine, showCard, showSheet, turnPage } from "./guest-page.js";
import { LinkRequest, codeOf, explainBooking, followLink } from "./guest-requests.js";
import { TimePicker, isBookable } from "./guest-times.js";

const CODE_DIGITS = 6;
const NEAREST_TIMES = 6;
/** A phone gets only three codes an hour, so the next is not offered while this one may be on its way. */
const RESEND_PAUSE_MS = 30000;
/** After these refusals, the way on is another time or party. */
const CHOOSE_AGAIN = ["no_availability", "invalid_time", "too_large_online", "party_too_large", "no_suitable_table"];

/** @typedef {import("./book-forms.js").Choice} Choice */
/** @typedef {"time" | "details" | "code" | "alerted" | "booked"} Step */

/**
 * All that the guest has chosen and typed. It is kept in the tab's history, which outlasts a reload and needs no storage.
 * @typedef {object} Draft
 * @property {Step} step
 * @property {import("./guest-times.js").Wish | null} wish
 * @property {Choice | null} choice
 * @property {import("./book-forms.js").Typed} typed
 * @property {string} textedPhone The number that has been sent a code.
 * @property {string} visit The token of the booking that has been made.
 */

const path = `/v1/doors/${token()}`;
const reserving = new LinkRequest(`${path}/reserve`);
/** @type {Draft} */
const draft = history.state ?? {
  step: "time", wish: null, choice: null, typed: { name: "", phone: "", notes: "", code: "" }, textedPhone: "", visit: "",
};

let door = /** @type {Door | null} */ (null);
let hasDoorEnded = false;
let picker = /** @type {TimePicker | null} */ (null);
/** The booking that this browser made last, as it stands now. */
let own = /** @type {{token: string, visit: Visit | null} | null} */ (null);
let isSending = false;
let resentAt = 0;
/** Why the last try failed. It is a function, so that it follows a change of language. */
let setback = /** @type {(() => string) | null} */ (null);

function save() {
  draft.wish = picker?.wish ?? draft.wish;
  history.replaceState(draft, "");
}

/**
 * @param {Step} step
 * @param {(() => string) | null} why
 */
function goTo(step, why = null) {
  if (step !== draft.step) {
    save();
    history.pushState({ ...draft, step }, "");
  }
  enter(step, why);
}

/**
 * @param {Step} step
 * @param {(() => string) | null} why
 */
function enter(step, why = null) {
  const isNew = step !== draft.step;
  [draft.step, setback] = [step, why];
  save();
  closeSheet();
  if (step === "time") picker?.refresh();
  draw();
  if (isNew) turnPage();
  if (why) page.querySelector(".fault")?.scrollIntoView({ block: "nearest" });
  if (step === "code") /** @type {HTMLInputElement | null} */ (page.querySelector("[name=code]"))?.select();
}

/** @param {Pick<Choice, "start" | "deposit" | "alert">} time */
function choose(time) {
  if (!picker) return;
  draft.choice = { size: picker.wish.size, needs: picker.wish.needs, ...time };
  goTo("details");
}

/**
 * @param {string} start
 * @param {DayOfTimes} day
 */
function onFree(start, { deposit }) {
  choose({ start, deposit });
}

/**
 * @param {string | null} start It is null if the whole day is full.
 * @param {DayOfTimes} day
 */
function onFull(start, day) {
  const { full, times } = day;
  if (!start || !door) return choose({ start: full[0], alert: { end: endsFor(full[0], full).at(-1) ?? full[0], full } });
  const { timezone } = door;
  const distance = (/** @type {string} */ time) => Math.abs(Date.parse(time) - Date.parse(start));
  const nearest = [...times].sort((one, other) => distance(one) - distance(other)).slice(0, NEAREST_TIMES).sort();
  showSheet(say.isFull(timeIn(start, timezone)),
    h("p", {}, say.nearestTimes),
    h("div.times", {}, nearest.map((time) => button(timeIn(time, timezone), () => onFree(time, day)))),
    button(say.alertMe, () => choose({ start, alert: { end: start, full } }), "wide"));
}

/** @param {Event} event */
function onInput({ target }) {
  const { name, value } = /** @type {HTMLInputElement} */ (target);
  const { choice, typed } = draft;
  if (name in typed) Object.assign(typed, { [name]: value });
  if (choice?.alert && name === "end") choice.alert.end = value;
  if (choice?.alert && name === "start") {
    choice.start = value;
    if (!endsFor(value, choice.alert.full).includes(choice.alert.end)) choice.alert.end = value;
  }
  draw();
}

/** A code works for a quarter of an hour, so a guest who has had to choose another time is not texted a second one. */
function isTexted() {
  return draft.textedPhone !== "" && draft.textedPhone === draft.typed.phone.trim();
}

/** The code that has been typed, if it is whole. */
function typedCode() {
  const digits = draft.typed.code.normalize("NFKC").replace(/\D/g, "");
  return digits.length === CODE_DIGITS ? digits : null;
}

/** @param {string | null} code */
function fieldsWith(code) {
  const { size, needs, start, alert } = /** @type {Choice} */ (draft.choice);
  const { name, phone, notes } = draft.typed;
  const rest = alert ? { ends_at: alert.end } : { name: name.trim(), notes: notes.trim() || null };
  return { size, needs, starts_at: start, phone: phone.trim(), code, ...rest };
}

async function submitDetails() {
  if (!isTexted()) await askForCode();
  else if (typedCode()) await submitCode();
  else goTo("code");
}

/** Returns whether a code is on its way. The gateway says so by a refusal, since nothing has been booked. */
async function askForCode() {
  const fields = fieldsWith(null);
  const fault = await create(`${path}/${draft.choice?.alert ? "alerts" : "reserve"}`, fields).catch((fault) => fault);
  const isSent = codeOf(fault) === "code_sent";
  // A phone that has had all its codes may still have one that works.
  if (isSent || codeOf(fault) === "too_many_codes") {
    if (draft.textedPhone !== fields.phone) draft.typed.code = "";
    draft.textedPhone = fields.phone;
    goTo("code", isSent ? null : () => explainBooking(fault));
  } else onRefusal(fault);
  return isSent;
}

async function resendCode() {
  if (await askForCode()) resentAt = Date.now();
  draw();
}

async function submitCode() {
  const code = typedCode();
  if (!code) return goTo("code", () => say.codeHasSixDigits);
  if (!draft.choice?.alert) return reserve(fieldsWith(code));
  await create(`${path}/alerts`, fieldsWith(code)).then(() => enter("alerted"), onRefusal);
}

/** @param {object} [fields] Without them, the request that had no answer is sent again. */
async function reserve(fields) {
  isSending = fields !== undefined;
  try {
    draft.visit = await reserving.send(fields);
    rememberBooking(token(), draft.visit);
    draft.typed.notes = "";
    followOwn(draft.visit);
    enter("booked");
    if (!isFramed()) location.replace(`/v/${draft.visit}`);
  } catch (fault) {
    onRefusal(fault);
  }
  isSending = false;
  draw();
}

/** @param {unknown} fault */
function onRefusal(fault) {
  const [code, { choice }] = [codeOf(fault) ?? "", draft];
  const why = () => explainBooking(fault);
  if (!choice || CHOOSE_AGAIN.includes(code)) {
    const time = choice && door && code === "no_availability" && timeIn(choice.start, door.timezone);
    goTo("time", time ? () => say.justTaken(time) : why);
  } else if (code === "wrong_code" || code === "code_needed") goTo("code", why);
  else if (code === "phone_limit" && choice.alert) goTo("details", () => say.alertLimit);
  else if (["", "rate_limited"].includes(code)) enter(draft.step, why);
  else goTo("details", why);
}

/** @param {string} visitToken */
function followOwn(visitToken) {
  const followed = (own = { token: visitToken, visit: /** @type {Visit | null} */ (null) });
  const onEnd = () => own === followed && draft.step === "booked" && enter("time");
  followLink(`/v1/visits/${visitToken}`, (visit) => {
    followed.visit = visit;
    draw();
  }, onEnd);
}

/** Leads a guest who has come Back, or who has closed the tab before paying, to the booking that they have. */
function ownBookingLine() {
  const { party, restaurant } = own?.visit ?? {};
  if (!own || !restaurant || party?.stage !== "expected") return null;
  const when = dateAndTimeIn(party.starts_at ?? party.since, restaurant.timezone);
  const link = visitLink(own.token, party.deposit?.state === "due" && !party.trouble ? say.goToPay : say.openBooking);
  return h("p.next.own", { "data-key": "own" }, say.youHaveBooked(when), " ", link);
}

/** @returns {import("./guest-page.js").Card} */
function card() {
  const { step, choice, typed } = draft;
  const [why, chooseAgain] = [setback?.() ?? "", () => goTo("time")];
  if (hasDoorEnded) return { heading: say.doorEnded, body: h("p", {}, say.contactToBook) };
  if (!door || !picker) return { heading: say.loading };
  if (step === "booked") return bookedCard(draft.visit, own?.visit ?? null, chooseAgain);
  if (step === "alerted" && choice) return alertSetCard(door, choice, typed.phone, chooseAgain);
  // Only the unanswered request can be sent now, so the fields would mislead.
  if (reserving.unanswered && !isSending) {
    const body = [faultLine(why === say.noAnswer ? "" : why), h("p.alert", { role: "alert" }, say.bookingUnanswered), button(say.tryAgain, () => reserve(), "primary.wide")];
    return { heading: say.bookTable, body };
  }
  if (!door.largest_online_party) return { heading: say.noOnlineBooking, body: [h("p", {}, say.contactToBook), ownBookingLine()] };
  if (step === "time" || !choice) {
    return { heading: say.bookTable, body: [ownBookingLine(), faultLine(why), picker.view(door, { onFree, onFull })], look: "booking" };
  }
  if (step === "code" && isTexted()) {
    const resend = Date.now() - resentAt > RESEND_PAUSE_MS ? resendCode : null;
    return codeCard(door, choice, typed, { submit: submitCode, resend, correct: () => goTo("details"), setback: why });
  }
  const hasCode = isTexted() && typedCode() !== null;
  const details = detailsCard(door, choice, typed, { submit: submitDetails, chooseAgain, hasCode, setback: why });
  return { ...details, body: [ownBookingLine(), details.body] };
}

function draw() {
  showCard(card(), door, draw);
}

/**
 * The party and the day to begin with. The chain's site may suggest them in the address, as `?size=4&date=2027-03-05`.
 * @param {Door} door
 */
function firstWish(door) {
  const asked = new URLSearchParams(location.search);
  const { size, needs, date } = draft.wish ?? { size: Number(asked.get("size")), needs: [], date: asked.get("date") ?? "" };
  const most = door.largest_online_party || USUAL_SIZE;
  return {
    size: Number.isInteger(size) && size >= 1 && size <= most ? size : Math.min(USUAL_SIZE, most),
    needs: needs.filter((need) => door.features.includes(need)),
    date: isBookable(date, door) ? date : door.today,
  };
}

/** @param {Door} state */
function onDoor(state) {
  const hasChanged = JSON.stringify(state) !== JSON.stringify(door);
  door = state;
  fallBackOn(door);
  picker ??= new TimePicker(path, firstWish(door), draw);
  if (hasChanged && door.largest_online_party) picker.refresh();
  draw();
}

function onDoorEnd() {
  hasDoorEnded = true;
  closeSheet();
  draw();
}

// The page looks like the door's.
document.body.classList.add("door");
await loadStyles("guest.css");
page.addEventListener("input", onInput);
page.addEventListener("change", save);
addEventListener("popstate", ({ state }) => enter(state?.step === "alerted" ? "time" : state?.step ?? "time"));
document.addEventListener("visibilitychange", () => (document.hidden ? save() : draft.step === "time" && picker?.refresh()));
followLink(path, onDoor, onDoorEnd);
const latest = draft.visit || latestBooking(token());
if (latest) followOwn(latest);
if (reserving.unanswered) reserve();
draw();
setInterval(draw, 1000);
