// Giving back some or all of a booking. The refund is shown first, and is sent along so that a smaller one is refused.

import { Refusal, create, get, token } from "./api.js";
import { button, closeSheet, h, openSheet, show } from "./dom.js";
import { money } from "./words.js";

/** @template {Account} B */
export class RefundSheet {
  /**
   * @param {string} title
   * @param {string} path That of the booking.
   * @param {import("./purchase.js").Goods<B>} goods
   * @param {B} booking As it is shown.
   * @param {(sheet: RefundSheet<B>) => Child} offer What can be given back, if anything.
   */
  constructor(title, path, goods, booking, offer) {
    this.element = openSheet(title);
    this.path = path;
    this.goods = goods;
    this.booking = booking;
    this.offer = offer;
  }

  /** @param {{refund: number} & Record<string, unknown>} fields */
  async send(fields) {
    try {
      await create(`${this.path}/cancel`, fields);
      closeSheet();
    } catch (fault) {
      const code = fault instanceof Refusal && fault.problem.code;
      // Without an answer the request must stay the same, so that another try is known as one.
      if (code) this.booking = (await get(`${this.goods.own.kind.route}/${token()}`).catch(() => null))?.booking ?? this.booking;
      this.draw(code === "refund_changed" ? "The refund has changed, so nothing was given back. Please look at it again." : /** @type {Error} */ (fault).message);
    }
  }

  /**
   * @param {number} refund
   * @param {number} price
   */
  promise(refund, price) {
    const { booking } = this;
    const where = booking.tender === "cash" || booking.tender === "terminal" ? `, at ${this.goods.words.counter}` : "";
    return h("p.lead", { "aria-live": "polite" }, price ? `You will get back ${money(refund, booking)} of ${money(price, booking)}${where}.` : "There is nothing to refund.");
  }

  /**
   * @param {Child} doIt
   * @param {string} keep
   */
  actions(doIt, keep) {
    return h("div.actions", {}, doIt, button(keep, closeSheet));
  }

  draw(trouble = "") {
    const offer = this.booking.state === "confirmed" && this.offer(this);
    show(this.element, h("p.alert", { role: "alert", "data-key": "trouble" }, trouble),
      offer || [h("p.lead", {}, "Nothing can be given back now."), this.actions(null, "Close")]);
  }
}

/**
 * @template {Account} B
 * @param {string} path
 * @param {import("./purchase.js").Goods<B>} goods
 * @param {B} shown
 */
export function askToCancel(path, goods, shown) {
  new RefundSheet("Cancel this booking?", path, goods, shown, (sheet) => {
    const { amount, due = 0, refundable: refund } = sheet.booking;
    return refund !== undefined
      && [sheet.promise(refund, amount - due), sheet.actions(button("Cancel and refund", () => sheet.send({ refund }), "danger"), "Keep it")];
  }).draw();
}
