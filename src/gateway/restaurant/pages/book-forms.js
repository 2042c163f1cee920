// The steps of the booking page that follow the choice of a time: the guest's details, the code, and the end.

import { button, field, form, h, until } from "./dom.js";
import { termsBox } from "./guest-deposit.js";
import { dateAndTimeIn, dateIn, plural, say, timeIn } from "./guest-language.js";
import { faultLine, phoneField, whoIs } from "./guest-page.js";
import { feature, sentence } from "./words.js";

/** The gateway takes no longer window for an alert. */
const LONGEST_WINDOW_MS = 6 * 3600 * 1000;

/**
 * A table to book, or a span of full times to be told about.
 * @typedef {object} Choice
 * @property {number} size
 * @property {string[]} needs
 * @property {string} start
 * @property {DepositTerms} [deposit]
 * @property {{end: string, full: string[]}} [alert] The last start that would do, and the day's full times.
 */

/** @typedef {{name: string, phone: string, notes: string, code: string}} Typed */
/** @typedef {import("./guest-page.js").Card} Card */

/**
 * The full times with which an alert that begins at `start` can end.
 * @param {string} start
 * @param {string[]} full
 */
export function endsFor(start, full) {
  return full.filter((end) => end >= start && Date.parse(end) - Date.parse(start) <= LONGEST_WINDOW_MS);
}

/**
 * @param {Door} door
 * @param {Choice} choice
 * @param {Typed} typed
 * @param {{submit: () => unknown, chooseAgain: () => void, hasCode: boolean, setback: string}} controls
 * @returns {Card}
 */
export function detailsCard(door, choice, typed, { submit, chooseAgain, hasCode, setback }) {
  const { alert, deposit, start } = choice;
  const name = { name: "name", value: typed.name, maxlength: 80, required: true, pattern: ".*\\S.*", autocomplete: "name" };
  const notes = h("textarea", { name: "notes", rows: 2, maxlength: 500 }, typed.notes);
  const body = h("div", { "data-key": alert ? "alert" : "details" },
    chosen(door, choice, button(say.change, chooseAgain, "plain.minor")),
    form(submit,
      alert && h("div.window", {},
        timeField(say.earliest, "start", start, alert.full, door),
        timeField(say.latest, "end", alert.end, endsFor(start, alert.full), door)),
      !alert && field(say.name, name),
      phoneField(door, { value: typed.phone, required: true }),
      !alert && h("label.field", {}, `${say.notes} (${say.optional})`, notes),
      alert && h("p.next", {}, say.alertHoldsNothing),
      deposit && termsBox(deposit, start, door, say.payNext),
      faultLine(setback),
      h("button.primary.wide", {}, hasCode ? commitLabel(choice) : say.sendCode)));
  return { heading: alert ? say.alertMe : say.yourDetails, body, look: "booking" };
}

/**
 * @param {Door} door
 * @param {Choice} choice
 * @param {Typed} typed
 * @param {{submit: () => unknown, resend: (() => unknown) | null, correct: () => void, setback: string}} controls
 * @returns {Card}
 */
export function codeCard(door, choice, typed, { submit, resend, correct, setback }) {
  const code = { name: "code", class: "code", value: typed.code, required: true, inputmode: "numeric", autocomplete: "one-time-code" };
  const body = h("div", { "data-key": "code" },
    chosen(door, choice),
    h("p", {}, say.codeSentTo(typed.phone.trim())),
    form(submit, field(say.code, code), faultLine(setback), h("button.primary.wide", {}, commitLabel(choice))),
    h("div.ways", {},
      h("span.note", { role: "status" }, !resend && say.codeResent),
      resend && button(say.resendCode, resend, "plain.minor"),
      button(say.correctNumber, correct, "plain.minor")));
  return { heading: say.enterCode, body, look: "booking" };
}

/**
 * @param {Door} door
 * @param {Choice} choice
 * @param {string} phone
 * @param {() => void} startAgain
 * @returns {Card}
 */
export function alertSetCard(door, choice, phone, startAgain) {
  const body = [chosen(door, choice), h("p", {}, say.alertSetFor(phone.trim())), h("p.next", {}, say.alertHoldsNothing)];
  return { heading: say.alertSet, body: [body, button(say.seeOtherTimes, startAgain, "wide")], look: "booking" };
}

/**
 * What is shown where the page cannot go on to the guest's own page by itself, as in a frame.
 * @param {string} visitToken
 * @param {Visit | null} visit It is null until it has been read.
 * @param {() => void} startAgain
 * @returns {Card}
 */
export function bookedCard(visitToken, visit, startAgain) {
  const party = visit?.party;
  const isClosed = party?.trouble === "closed";
  const deadline = !isClosed && party?.deposit?.expires_at;
  const ending = party?.left_because && say.endings[party.left_because];
  const body = [
    visit && party?.starts_at && [
      h("p.note", {}, whoIs(party)),
      h("p.lead", {}, sentence(dateAndTimeIn(party.starts_at, visit.restaurant.timezone))),
    ],
    deadline && h("p.next", {}, say.timeToPay, " ", until(deadline)),
    visitLink(visitToken, deadline ? say.goToPay : say.openBooking, "row.wide.primary"),
    button(say.bookAnother, startAgain, "plain.minor"),
  ];
  return { heading: !party ? say.loading : isClosed ? say.closedThen : deadline ? say.tableHeld : ending?.title ?? say.booked, body };
}

/**
 * A guest's own page refuses to be framed, so from a frame it opens in a new tab.
 * @param {string} visitToken
 * @param {Child} label
 * @param {string} classes
 */
export function visitLink(visitToken, label, classes = "") {
  return h(`a.${classes}`, { href: `/v/${visitToken}`, target: isFramed() && "_blank", rel: "noopener" }, label);
}

export function isFramed() {
  return window.self !== window.top;
}

/** @param {Choice} choice */
function commitLabel({ alert, deposit }) {
  return alert ? say.setAlert : deposit ? say.bookAndPay : say.bookNow;
}

/**
 * @param {Door} door
 * @param {Choice} choice
 * @param {Child} [action]
 */
function chosen({ timezone }, { size, needs, start, alert }, action) {
  const end = alert && alert.end !== start ? ` – ${timeIn(alert.end, timezone)}` : "";
  return h("div.chosen", {},
    h("div", {},
      h("p.lead", {}, sentence(dateIn(start, timezone))),
      h("p", {}, [timeIn(start, timezone) + end, plural(size, say.guestCount), ...needs.map(feature)].join(" · "))),
    action);
}

/**
 * @param {string} label
 * @param {string} name
 * @param {string} value
 * @param {string[]} times
 * @param {Door} door
 */
function timeField(label, name, value, times, { timezone }) {
  const options = times.map((time) => h("option", { value: time, selected: time === value }, timeIn(time, timezone)));
  // A list that has been used ignores `selected`, so it is made again when its times change.
  return h("label.field", {}, label, h("select", { name, "data-key": times[0] }, options));
}
