// Lets a guest move their booking or change its size.

import { post } from "./api.js";
import { button, clock, closeSheet, h } from "./dom.js";
import { costOfCancelling, costOfMoving, isTimeFixed, termsBox } from "./guest-deposit.js";
import { dateAndTimeIn, moneyIn, plural, say } from "./guest-language.js";
import { faultLine, showSheet } from "./guest-page.js";
import { LatestAnswer, codeOf, explainBooking } from "./guest-requests.js";
import { TimePicker, serviceDay } from "./guest-times.js";
import { sentence } from "./words.js";

/** @param {Visit} visit */
export function canChange({ restaurant, party }) {
  const isStuck = party.trouble === "closed" && isTimeFixed(party);
  return party.stage === "expected" && !party.private && !isStuck && Boolean(restaurant.largest_online_party);
}

export class BookingChange {
  /**
   * @param {string} path The visit's.
   * @param {Visit} visit
   * @param {() => void} redraw
   * @param {() => void} close
   */
  constructor(path, { restaurant, party }, redraw, close) {
    this.path = path;
    this.close = close;
    const date = serviceDay(party.starts_at ?? party.since, restaurant.timezone);
    this.picker = new TimePicker(path, { size: party.size, needs: [], date: date < restaurant.today ? restaurant.today : date }, redraw);
    this.ownDate = this.picker.wish.date;
    this.picker.refresh();
    /**
     * The booking's own day and size. These may ask for more than the guest was asked to pay, and a change may then do so too.
     * @type {LatestAnswer<DayOfTimes>}
     */
    this.asBooked = new LatestAnswer(redraw);
    this.asBooked.ask(`${path}/availability`, { size: String(party.size), date: this.ownDate });
  }

  /**
   * @param {Visit} visit
   * @returns {import("./guest-page.js").Card}
   */
  card(visit) {
    const { restaurant, party } = visit;
    const hasBegun = Date.parse(party.starts_at ?? party.since) < clock.now();
    const whyFixed = hasBegun ? say.refusals.too_late_to_change : isTimeFixed(party) && say.timeFixed;
    const isFixed = Boolean(whyFixed);
    // The full refund may run out while the guest is looking at another day.
    if (isFixed && this.picker.wish.date !== this.ownDate) queueMicrotask(() => this.picker.jumpTo(this.ownDate));
    const objection = (/** @type {DayOfTimes} */ day) => this.objection(party, day);
    const body = [
      h("p.next", {}, say.nowBooked(describe(party.starts_at ?? party.since, party.size, restaurant))),
      h("p.alert", { role: "status", "data-key": "fixed" }, whyFixed),
      this.picker.view(restaurant, { own: party, isTimeFixed: isFixed, objection, onFree: (start) => this.ask(visit, start) }),
      button(say.keepAsItIs, this.close, "wide"),
    ];
    return { heading: say.changeBooking, body, look: "booking" };
  }

  /**
   * A change never takes more money, so the rules refuse one that would owe more.
   * @private
   * @param {Party} party
   * @param {DayOfTimes} day
   */
  objection(party, { deposit: asked }) {
    const { value: asBooked } = this.asBooked;
    if (!asked || !asBooked || asked.amount <= Math.max(heldTerms(party)?.amount ?? 0, asBooked.deposit?.amount ?? 0)) return null;
    const cost = party.deposit?.state === "paid" && ` ${say.ifYouCancel} ${costOfCancelling(party)}`;
    return [say.needsMore(moneyIn(asked.amount, asked)), cost];
  }

  /**
   * The page shows the new time only when its stream brings it.
   * @private
   * @param {Visit} visit
   * @param {string} start
   */
  ask({ restaurant, party }, start) {
    const { size } = this.picker.wish;
    if (start === party.starts_at && size === party.size) return this.close();
    const fault = faultLine();
    const change = async () => {
      fault.textContent = "";
      try {
        await post(`${this.path}/change`, { size, starts_at: start === party.starts_at ? null : start });
        this.close();
      } catch (refusal) {
        fault.textContent = explainBooking(refusal);
        // A change that has been refused would only be refused again.
        offer.hidden = ![null, "rate_limited"].includes(codeOf(refusal));
        this.picker.refresh();
      }
    };
    const terms = heldTerms(party);
    const loss = terms && costOfMoving(terms, party.starts_at ?? party.since, start);
    const offer = h("div", {},
      loss && h("p.alert", { role: "alert" }, h("strong", {}, loss)),
      terms && termsBox(terms, start, restaurant, say.depositStays),
      button(say.changeYes, change, "primary.wide"));
    showSheet(say.changeQuestion,
      h("p.lead", {}, sentence(describe(start, size, restaurant))),
      fault,
      offer,
      button(say.changeNo, closeSheet, "wide"));
  }
}

/**
 * The terms of a deposit that goes with the booking when it changes.
 * @param {Party} party
 */
function heldTerms({ deposit }) {
  return deposit && ["due", "paid"].includes(deposit.state) ? deposit.terms : null;
}

/**
 * @param {string} start
 * @param {number} size
 * @param {Door} door
 */
function describe(start, size, { timezone }) {
  return `${dateAndTimeIn(start, timezone)} · ${plural(size, say.guestCount)}`;
}
