// What a guest is told at each stage of a visit or booking. It promises only what the restaurant will really do.

import { button, clock, h, until } from "./dom.js";
import { costOfCancelling, moneyNews, termsBox } from "./guest-deposit.js";
import { dateAndTimeIn, dateIn, plural, say, timeIn, waitOf } from "./guest-language.js";
import { endingOf } from "./guest-memory.js";
import { faultLine, linkButton, opening, whoIs } from "./guest-page.js";
import { isPaying } from "./till.js";
import { sentence } from "./words.js";

/** A countdown in minutes and seconds is of no use for a longer hold than this. */
const LONGEST_COUNTDOWN_MS = 99 * 60 * 1000;

/**
 * What the page lets the guest do.
 * @typedef {object} Controls
 * @property {() => unknown} confirm
 * @property {() => void} askToCancel
 * @property {() => void} askForNumber
 * @property {(() => void) | null} change It is given if the guest may change the booking.
 * @property {HTMLElement} till
 * @property {(() => unknown) | null} resendNumber It is given while a corrected number has had no answer.
 * @property {string | null} doorLink It is known only to the browser that joined at the door.
 * @property {string} setback Why the last action failed, or nothing.
 */

/** @typedef {import("./guest-page.js").Card} Card */

/**
 * @param {Visit} visit
 * @param {Controls} controls
 * @returns {Card}
 */
export function visitCard(visit, controls) {
  const { party } = visit;
  const booking = party.trouble === "closed" ? closedThen : party.deposit?.state === "due" ? unpaid : expected;
  const cards = { expected: booking, waiting, notified, seated, left };
  /** @type {Card} */
  const card = cards[/** @type {keyof cards} */ (party.stage)](visit, controls);
  const who = h("p.note", { "data-key": "who" }, whoIs(party));
  // A party that has checked in is reminded of what it has paid, last of all.
  const money = !["expected", "left"].includes(party.stage) && moneyLine(party);
  return { ...card, body: [who, card.body, money], look: `centred.${party.stage}` };
}

/**
 * @param {Controls} controls
 * @returns {Card}
 */
export function endedLinkCard({ doorLink }) {
  const body = [h("p", {}, say.linkEndedWhy), h("p.next", {}, say.linkEndedNext), doorLink && linkButton(doorLink, say.joinAgain)];
  return { heading: say.linkEnded, body };
}

/**
 * @param {Visit} visit
 * @param {Controls} controls
 */
function waiting(visit, controls) {
  const { restaurant, party } = visit;
  const news = party.offer_withdrawn ? say.offerWithdrawn : party.hold_lapsed && say.holdLapsed;
  const body = [
    newsLine(news),
    party.position !== undefined && h("p.figure", {}, say.place(party.position)),
    h("p.lead", {}, outlook(visit)),
    party.ahead !== undefined && h("p", {}, party.ahead === 0 ? say.nobodyAhead : plural(party.ahead, say.ahead)),
    h("p.note", {}, say.mayBePassed),
    h("p.next", {}, howCalled(visit)),
    h("dl.details", {},
      h("div", {}, h("dt", {}, say.joinedAt), h("dd", {}, timeIn(party.since, restaurant.timezone))),
      numberRow(party)),
    numberButton(visit, controls),
    faultLine(controls.setback),
    button(say.leave, controls.askToCancel, "wide"),
    anotherPartyLink(visit, controls),
  ];
  return { heading: party.booked ? say.checkedIn : say.inLine, body };
}

/** @param {Visit} visit */
function outlook({ restaurant, party }) {
  if (restaurant.paused) return say.callsPaused;
  if (!party.quote || party.awaits_host) return say.noQuote;
  const wait = waitOf(party.quote);
  return wait ? say.wait(wait) : say.soon;
}

/**
 * How the party will learn that its table is ready.
 * @param {Visit} visit
 */
function howCalled({ restaurant, party }) {
  if (restaurant.mode === "observe") return say.hostCalls;
  const reasons = /** @type {Record<string, string>} */ ({ no_phone: say.noPhone, undelivered: say.undelivered, opted_out: say.optedOut });
  const whyNoText = party.texts === "on" ? "" : reasons[party.texts] ?? say.noPhone;
  if (party.awaits_host) return `${whyNoText} ${say.awaitsHost}`;
  if (whyNoText) return whyNoText;
  // In `suggest` mode the host may as well lead a party to its table as text it.
  return restaurant.mode === "live" ? say.willText : say.hostCalls;
}

/**
 * @param {Visit} visit
 * @param {Controls} controls
 */
function notified(visit, controls) {
  const { restaurant, party } = visit;
  const table = party.table_id ?? "";
  // No hold runs out during a pause, and each starts again afterwards.
  const isTimed = !restaurant.paused && party.expires_at && Date.parse(party.expires_at) - clock.now() < LONGEST_COUNTDOWN_MS;
  const deadline = isTimed && party.expires_at;
  const body = [
    deadline && h("p.figure", {}, until(deadline)),
    h("p.lead", {}, deadline ? say.holdingUntil(table, timeIn(deadline, restaurant.timezone)) : say.holding(table)),
    h("p", {}, say.comeToHost),
    faultLine(controls.setback),
    confirmation(party.confirmed ? say.seeYouSoon : null, button(say.onOurWay, controls.confirm, "primary.wide")),
    button(say.giveUp, controls.askToCancel, "wide"),
    party.phone && h("dl.details", {}, numberRow(party)),
    numberButton(visit, controls),
  ];
  return { heading: say.tableReady, body };
}

/**
 * @param {Visit} visit
 * @param {Controls} controls
 */
function expected(visit, controls) {
  const { restaurant: { timezone, mode }, party } = visit;
  const start = party.starts_at ?? party.since;
  const end = party.private && party.ends_at;
  const movedFrom = party.moved_from !== start && party.moved_from;
  const missesTexts = mode !== "observe" && ["undelivered", "opted_out"].includes(party.texts);
  const body = [
    h(end ? "p.figure.period" : "p.figure", {}, timeIn(start, timezone), end && ` – ${timeIn(end, timezone)}`),
    h("p.lead", {}, sentence(dateIn(start, timezone))),
    newsLine(movedFrom && say.movedFrom(dateAndTimeIn(movedFrom, timezone))),
    moneyLine(party),
    h("p.next", {}, Date.parse(start) < clock.now() ? say.runningLate : say.onArrival),
    missesTexts && h("p.note", {}, say.noTextsForBooking),
    party.deposit?.state === "paid" && termsBox(party.deposit.terms, start, visit.restaurant, say.paid),
    party.phone && h("dl.details", {}, numberRow(party)),
    numberButton(visit, controls),
    faultLine(controls.setback),
    confirmation(party.confirmed ? say.bookingConfirmed : null, button(say.confirmBooking, controls.confirm, "primary.wide")),
    bookingButtons(controls),
  ];
  return { heading: movedFrom ? say.moved : party.private ? say.privateBooked : say.booked, body };
}

/**
 * A booking that is only held, until its deposit is paid.
 * @param {Visit} visit
 * @param {Controls} controls
 */
function unpaid({ restaurant, party }, controls) {
  const { timezone } = restaurant;
  const { terms, payments, expires_at: deadline = "" } = /** @type {GuestDeposit} */ (party.deposit);
  const start = party.starts_at ?? party.since;
  const isTimed = Date.parse(deadline) - clock.now() < LONGEST_COUNTDOWN_MS;
  const body = [
    h("p.lead", {}, sentence(dateAndTimeIn(start, timezone))),
    h("p.next", {}, isTimed ? [say.timeToPay, " ", h("strong", {}, until(deadline))] : say.payBy(dateAndTimeIn(deadline, timezone))),
    termsBox(terms, start, restaurant),
    h("p.alert", { role: "alert", "data-key": "payment" }, isPaying(payments) ? say.waitingForBank : moneyNews(party)),
  ];
  const below = [controls.till, h("div", { "data-key": "buttons" }, faultLine(controls.setback), bookingButtons(controls))];
  return { heading: isPaying(payments) ? say.paying : say.tableHeld, body, below };
}

/**
 * A booking for a time at which the restaurant has since closed. There is nothing to confirm or to pay for.
 * @param {Visit} visit
 * @param {Controls} controls
 */
function closedThen({ restaurant, party }, controls) {
  const cost = costOfCancelling(party);
  const body = [
    h("p.lead.struck", {}, sentence(dateAndTimeIn(party.starts_at ?? party.since, restaurant.timezone))),
    newsLine(say.closedThenNext),
    cost && h("p.next", {}, party.deposit?.state === "paid" && `${say.ifYouCancel} `, cost),
    faultLine(controls.setback),
    bookingButtons(controls),
  ];
  return { heading: say.closedThen, body };
}

/** @param {Controls} controls */
function bookingButtons({ change, askToCancel }) {
  return [change && button(say.changeBooking, change, "wide"), button(say.cancel, askToCancel, "wide")];
}

/** @param {Party} party */
function moneyLine(party) {
  return h("p.alert", { role: "status", "data-key": "money" }, moneyNews(party));
}

/**
 * @param {Visit} visit
 * @param {Controls} controls
 */
function seated(visit, controls) {
  return { heading: say.enjoy, body: [h("p.lead", {}, say.seatedAt(visit.party.table_id ?? "")), anotherPartyLink(visit, controls)] };
}

/**
 * @param {Visit} visit
 * @param {Controls} controls
 */
function left({ restaurant, party, booking_link }, { doorLink }) {
  const reason = endingOf(party);
  const ending = reason && say.endings[reason];
  const wantedTable = !["finished", "cancelled", "no_show", "unpaid"].includes(reason ?? "");
  const canBook = booking_link && ["cancelled", "unpaid"].includes(reason ?? "");
  const next = afterEnding({ restaurant, party });
  const body = [
    reason !== "finished" && party.starts_at && h("p.lead.struck", {}, sentence(dateAndTimeIn(party.starts_at, restaurant.timezone))),
    ending && h("p", {}, ending.why),
    moneyLine(party),
    canBook ? linkButton(booking_link, say.bookTable) : next && h("p.next", {}, next),
    wantedTable && restaurant.closed && opening(restaurant),
    wantedTable && doorLink && isOpen(restaurant) && linkButton(doorLink, say.joinAgain),
  ];
  return { heading: ending?.title ?? say.visitOver, body };
}

/**
 * What a party whose visit or booking has ended can do next.
 * @param {Visit} visit
 */
function afterEnding({ restaurant, party }) {
  if (endingOf(party) === "finished") return null;
  if (["cancelled", "unpaid"].includes(party.left_because ?? "")) return say.askToBook;
  if (restaurant.refuses_joins || (restaurant.closed && party.left_because === "closed")) return say.comeAgain;
  if (party.left_because === "no_show") return say.askIfHere;
  return party.can_put_back ? say.askForPlace : say.askForTable;
}

/**
 * The thanks take the button's place and size, so that the second half of a double tap does not land on the next button.
 * @param {string | null} thanks
 * @param {Child} confirmButton
 */
function confirmation(thanks, confirmButton) {
  return [h("p.thanks", { role: "status", "data-key": "thanks" }, thanks), !thanks && confirmButton];
}

/**
 * The line stays in the page while it is empty, so that a screen reader announces the news.
 * @param {Child} news
 */
function newsLine(news) {
  return h("p.alert", { role: "status", "data-key": "news" }, news);
}

/** @param {Party} party */
function numberRow(party) {
  return party.phone && h("div", {}, h("dt", {}, say.yourNumber), h("dd", {}, party.phone));
}

/**
 * @param {Visit} visit
 * @param {Controls} controls
 */
function numberButton({ restaurant, party }, { askForNumber, resendNumber }) {
  if (resendNumber) {
    return h("div.alert", { role: "alert", "data-key": "number" }, say.numberUnanswered, button(say.tryAgain, resendNumber, "wide"));
  }
  // A number that was confirmed by a code can be changed only by the staff.
  if (party.online && party.stage === "expected") return null;
  if (party.phone) return button(say.correctNumber, askForNumber, "plain.minor");
  return restaurant.mode !== "observe" && button(say.addNumber, askForNumber, "plain.minor");
}

/**
 * The door's link leads this browser back here, so it needs a way to join with other people.
 * @param {Visit} visit
 * @param {Controls} controls
 */
function anotherPartyLink({ restaurant }, { doorLink }) {
  return doorLink && isOpen(restaurant) && h("a.minor", { href: `${doorLink}?another`, "data-key": "another" }, say.anotherParty);
}

/** @param {Door} door */
function isOpen(door) {
  return !door.closed && !door.line_paused;
}
