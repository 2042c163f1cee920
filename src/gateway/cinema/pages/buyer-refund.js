// Giving back some or all of a booking. The refund is shown first, and is sent along so that a smaller one is refused.

import { Refusal, create, get } from "./api.js";
import { button, choice, closeSheet, field, h, openSheet, show } from "./dom.js";
import { counted, money } from "./words.js";

/**
 * Rounds up as the rules do, to the smallest amount that a card can be refunded in that currency.
 * @param {number} price
 * @param {ShowTickets} tickets
 */
function refundOf(price, { refund_percent, show: { currency, decimals } }) {
  const step = currency === "MGA" ? 100 : decimals === 3 ? 10 : 1;
  return Math.min(price, Math.ceil((price * refund_percent) / (100 * step)) * step);
}

/** @param {ShowTickets} tickets */
export function unusedOf({ admitted }) {
  return [...admitted.keys()].filter((index) => !admitted[index]);
}

/**
 * Opens the sheet for one of them.
 * @param {string} path That of the booking.
 * @param {Booking} first The booking as it is shown.
 * @param {string} [show_id] With this, the buyer picks some of the tickets at that show. Otherwise it is about them all.
 */
export function askToGiveBack(path, first, show_id) {
  const sheet = openSheet(show_id ? "Give back some tickets" : "Cancel this booking?");
  const names = /** @type {Set<string>} */ (new Set());
  let [booking, quantity, trouble] = [first, 1, ""];

  /** @param {object} fields */
  async function send(fields) {
    try {
      await create(`${path}/cancel`, fields);
      return closeSheet();
    } catch (fault) {
      const code = fault instanceof Refusal && fault.problem.code;
      trouble = code === "refund_changed" ? "The refund has changed, so nothing was given back. Please look at it again." : /** @type {Error} */ (fault).message;
      // Without an answer the request must stay the same, so that another try is known as one.
      if (code) booking = (await get(path).catch(() => null))?.booking ?? booking;
    }
    draw();
  }

  /**
   * @param {number} refund
   * @param {number} price
   */
  function promise(refund, price) {
    const film = booking.tickets[0].show;
    const where = booking.tender === "cash" || booking.tender === "terminal" ? ", at the cinema's counter" : "";
    return h("p.lead", { "aria-live": "polite" }, price ? `You will get back ${money(refund, film)} of ${money(price, film)}${where}.` : "There is nothing to refund.");
  }

  /** @returns {Child[] | false} */
  function whole() {
    const { amount, refundable: refund } = booking;
    return refund !== undefined && [promise(refund, amount), actions(button("Cancel and refund", () => send({ refund }), "danger"), "Keep it")];
  }

  /** @returns {Child[] | false} */
  function part() {
    const tickets = booking.tickets.find((it) => it.show.show_id === show_id);
    if (!tickets?.refund_percent) return false;
    const { seats, prices } = tickets;
    const unused = unusedOf(tickets);
    const isCount = Number.isInteger(quantity) && quantity > 0 && quantity <= unused.length;
    const picked = seats.length ? unused.filter((index) => names.has(seats[index])) : unused.slice(0, isCount ? quantity : 0);
    const price = picked.reduce((sum, index) => sum + prices[index], 0);
    const refund = refundOf(price, tickets);
    const portion = seats.length ? { seats: picked.map((index) => seats[index]) } : { quantity };
    const oninput = (/** @type {Event} */ event) => {
      const { checked, value } = /** @type {HTMLInputElement} */ (event.target);
      if (!seats.length) quantity = Number(value);
      else if (checked) names.add(value);
      else names.delete(value);
      trouble = "";
      draw();
    };
    return [
      seats.length
        ? h("fieldset.choices", {}, h("legend", {}, "Which seats?"), unused.map((index) =>
          h("span", { "data-key": seats[index] }, choice(seats[index], { type: "checkbox", value: seats[index], oninput }))))
        : field(`How many of ${unused.length}?`, { type: "number", min: 1, max: unused.length, value: 1, oninput }),
      picked.length > 0 && promise(refund, price),
      actions(picked.length > 0 && button(`Give back ${portion.seats?.join(", ") ?? counted(quantity, "ticket")}`,
        () => send({ refund, show_id, ...portion }), "danger", { "data-key": "give back" }), "Keep them"),
    ];
  }

  /**
   * @param {Child} doIt
   * @param {string} keep
   */
  function actions(doIt, keep) {
    return h("div.actions", {}, doIt, button(keep, closeSheet));
  }

  function draw() {
    const offer = booking.state === "confirmed" && (show_id ? part() : whole());
    show(sheet, h("p.alert", { role: "alert", "data-key": "trouble" }, trouble), offer || [h("p.lead", {}, "Nothing can be given back now."), actions(null, "Close")]);
  }

  draw();
}
