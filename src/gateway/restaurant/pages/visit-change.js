// Lets a guest move their booking or change its size.

import { post } from "./api.js";
import { button, closeSheet, h } from "./dom.js";
import { dateAndTimeIn, plural, say } from "./guest-language.js";
import { faultLine, showSheet } from "./guest-page.js";
import { codeOf, explainBooking } from "./guest-requests.js";
import { TimePicker, serviceDay } from "./guest-times.js";
import { sentence } from "./words.js";

/** @param {Visit} visit */
export function canChange({ restaurant, party }) {
  return party.stage === "expected" && !party.private && Boolean(restaurant.largest_online_party);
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
    this.picker.refresh();
  }

  /**
   * @param {Visit} visit
   * @returns {import("./guest-page.js").Card}
   */
  card(visit) {
    const { restaurant, party } = visit;
    const body = [
      h("p.next", {}, say.nowBooked(describe(party.starts_at ?? party.since, party.size, restaurant))),
      this.picker.view(restaurant, { own: party, onFree: (start) => this.ask(visit, start) }),
      button(say.keepAsItIs, this.close, "wide"),
    ];
    return { heading: say.changeBooking, body, look: "booking" };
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
    const hasDeposit = ["due", "paid"].includes(party.deposit?.state ?? "");
    const offer = h("div", {}, hasDeposit && h("p", {}, say.depositStays), button(say.changeYes, change, "primary.wide"));
    showSheet(say.changeQuestion,
      h("p.lead", {}, sentence(describe(start, size, restaurant))),
      fault,
      offer,
      button(say.changeNo, closeSheet, "wide"));
  }
}

/**
 * @param {string} start
 * @param {number} size
 * @param {Door} door
 */
function describe(start, size, { timezone }) {
  return `${dateAndTimeIn(start, timezone)} · ${plural(size, say.guestCount)}`;
}
