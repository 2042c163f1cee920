// Giving back some or all of a booking's tickets, with the amount and where it goes shown first.

import { controls, places, step, ticketChooser } from "./cinema-counter-forms.js";
import { whenAndWhere } from "./cinema-counter-shows.js";
import { button, choice, h, show } from "./dom.js";
import { money } from "./words.js";

/** @typedef {import("./cinema-counter-forms.js").SoldBooking} SoldBooking */

/**
 * Rounds as the rules do, which is up to the next amount that a card can be refunded. A `cancel` gives the result as its
 * `min_refund`, so the buyer never gets less than was shown.
 * @param {number} price
 * @param {number} percent
 * @param {Show} units
 */
function share(price, percent, { currency, decimals }) {
  const least = currency === "MGA" ? 100 : decimals === 3 ? 10 : 1;
  return Math.min(price, Math.ceil((price * percent) / (100 * least)) * least);
}

/**
 * Says where a refund goes. The latest payment is refunded first, and one at the counter is always later than a card's.
 * @param {SoldBooking} booking
 * @param {number} amount
 */
export function destination({ tender, paid_at_counter = 0, tickets: [{ show: film }] }, amount) {
  const atCounter = tender ? amount : Math.min(amount, paid_at_counter);
  return [
    atCounter > 0 && `${money(atCounter, film)} is to be handed back at the counter.`,
    amount > atCounter && `${money(amount - atCounter, film)} goes back to the card.`,
  ].filter(Boolean).join(" ") || "No money goes back.";
}

/**
 * @param {HTMLElement} place
 * @param {Desk} desk
 * @param {SoldBooking} booking
 * @param {(done?: string, refused?: string) => unknown} back Shows the booking again.
 */
export function showRefund(place, desk, booking, back) {
  const film = booking.tickets[0].show;
  const mayOverrule = desk.holder.role === "manager" || desk.holder.role === "system";
  const ways = h("fieldset.choices", { onchange: () => draw(), hidden: !mayOverrule }, h("legend", {}, "How much"),
    choice("By the terms", { type: "radio", name: "way", checked: true }), choice("The whole price", { type: "radio", name: "way" }));
  const choosers = booking.tickets.map((tickets) => ticketChooser(tickets, { withUsed: mayOverrule, startsFull: tickets.quantity === 1, onChange: () => draw() }));
  const [quote, action] = [h("div.desk-quote", { role: "status" }), h("div.actions")];

  function draw() {
    const isInFull = ways.querySelectorAll("input")[1].checked;
    const parts = choosers.map((chooser, index) => ({ ...chooser.chosen(), of: booking.tickets[index] })).filter((part) => part.quantity > 0);
    const price = parts.reduce((sum, part) => sum + part.price, 0);
    const amount = isInFull ? price : parts.reduce((sum, part) => sum + share(part.price, part.of.refund_percent, film), 0);
    const hasUsed = parts.some(({ seats, quantity, of }) => (seats.length
      ? seats.some((seat) => of.admitted[of.seats.indexOf(seat)]) : quantity > of.admitted.filter((isUsed) => !isUsed).length));
    const wayOut = mayOverrule ? "You can refund the whole price." : "A manager can refund the whole price.";
    const isAllUsed = !mayOverrule && booking.tickets.every((tickets) => !tickets.admitted.includes(false));
    const bar = isAllUsed || (hasUsed && !isInFull) ? `The terms give nothing back for a ticket that has been used. ${wayOut}`
      : !parts.length ? "Choose the tickets to give back."
        : !isInFull && parts.every((part) => part.of.refund_percent === 0) && `The terms give nothing back at this time. ${wayOut}`;
    const named = parts.map(places).join(" and ");
    const event = { booking_id: booking.booking_id, shows: parts.map((part) => part.portion), ...(isInFull ? { type: "refund" } : { type: "cancel", min_refund: amount }) };
    show(quote, bar ? h("p", {}, bar) : [
      h("p.lead", {}, `${money(amount, film)} back, of ${money(price, film)}`),
      h("p", {}, destination(booking, amount), amount < price && ` The cinema keeps ${money(price - amount, film)}.`),
    ]);
    show(action,
      !bar && button(`Give back ${named} for ${money(amount, film)}`,
        () => group.send(event, () => back(`Given back: ${named}. ${destination(booking, amount)}`), (words) => back("", words)), "primary", { "data-key": "confirm" }),
      button("Back to the booking", () => back()));
  }

  const chooseAll = () => {
    for (const input of choosers.flatMap((chooser) => [...chooser.element.querySelectorAll("input")])) {
      if (input.type === "number") input.value = input.max;
      else input.checked = !input.disabled;
    }
    draw();
  };
  const group = controls(desk,
    booking.tickets.map(({ show: it, refund_percent }, index) =>
      [h("p", {}, `${it.title} · ${whenAndWhere(it)}`), h("p.note", {}, `The terms now give back ${refund_percent}%.`), choosers[index].element]),
    h("p", {}, button("Choose all", chooseAll)), ways, quote, action);
  draw();
  step(place, "Give back tickets", group.element);
}
