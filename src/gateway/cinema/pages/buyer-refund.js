// Giving back some of a booking's tickets.

import { button, choice, field, h } from "./dom.js";
import { RefundSheet } from "./purchase-refund.js";
import { counted } from "./words.js";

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
 * Opens a sheet on which the buyer picks some of their tickets at one show.
 * @param {string} path That of the booking.
 * @param {import("./purchase.js").Goods<Booking>} goods
 * @param {Booking} shown
 * @param {string} show_id
 */
export function askToGiveBack(path, goods, shown, show_id) {
  const names = /** @type {Set<string>} */ (new Set());
  let quantity = 1;
  new RefundSheet("Give back some tickets", path, goods, shown, (sheet) => {
    const tickets = sheet.booking.tickets.find((it) => it.show.show_id === show_id);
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
      sheet.draw();
    };
    return [
      seats.length
        ? h("fieldset.choices", {}, h("legend", {}, "Which seats?"), unused.map((index) =>
          h("span", { "data-key": seats[index] }, choice(seats[index], { type: "checkbox", value: seats[index], oninput }))))
        : field(`How many of ${unused.length}?`, { type: "number", min: 1, max: unused.length, value: 1, oninput }),
      picked.length > 0 && sheet.promise(refund, price),
      sheet.actions(picked.length > 0 && button(`Give back ${portion.seats?.join(", ") ?? counted(quantity, "ticket")}`,
        () => sheet.send({ refund, show_id, ...portion }), "danger", { "data-key": "give back" }), "Keep them"),
    ];
  }).draw();
}
