// A booking: its countdown, paying, the ticket, and cancelling.

import { follow, post, token } from "./api.js";
import { button, closeSheet, h, message, openSheet, page, show, until } from "./dom.js";
import { Checkout, isPaying, refundProgress } from "./till.js";
import { counted, money, showtime } from "./words.js";

const REFUND_PROGRESS = { heldUp: "is held up, and we are trying again", onItsWay: "is on its way", sent: "has been sent" };

const path = `/v1/bookings/${token()}`;
const checkout = new Checkout(path, () => ({
  pay: "Pay",
  noTill: "This cinema takes no payment here.",
  isTest: "This is a test, and no money moves.",
  testCard: "Pay with a test card",
  declinedTestCard: "Try a card that is declined",
  notLoaded: "The card form could not be loaded.",
  tryAgain: "Try again",
  explain: (fault) => /** @type {Error} */ (fault).message,
}));
/** The provider's form is made once, between two parts that are drawn again. */
const [above, below] = [h("div"), h("div")];
let purchase = /** @type {Purchase | null} */ (null);

/** @param {Booking} booking */
function askToCancel({ amount, refundable = 0, tickets: [{ show: film }] }) {
  const cancel = () => post(`${path}/cancel`, { refund: refundable }).finally(closeSheet);
  show(openSheet("Cancel this booking?"),
    h("p.lead", {}, `You will get back ${money(refundable, film)} of ${money(amount, film)}.`),
    h("div.actions", {}, button("Cancel and refund", cancel, "danger"), button("Keep it", closeSheet)));
}

/**
 * The heading, and what has happened.
 * @param {Booking} booking
 * @returns {[string, string]}
 */
function news({ state, payments, refund, tickets }) {
  const progress = REFUND_PROGRESS[refundProgress(payments)];
  const refunding = refund === undefined ? "" : `Your refund of ${money(refund, tickets[0].show)} ${progress}.`;
  const uncharged = isPaying(payments) ? "If your payment still goes through, it will be refunded in full." : "You have not been charged.";
  if (state === "confirmed") return ["Your ticket", refunding && `You paid twice. ${refunding}`];
  if (state === "expired") return ["Your hold has run out", refunding ? `Your payment came too late, so you have no seats. ${refunding}` : uncharged];
  if (state === "cancelled") return [tickets.some((it) => it.show.state === "cancelled") ? "The show has been cancelled" : "Booking cancelled", refunding || uncharged];
  if (isPaying(payments)) return ["Paying…", "We are waiting for your bank."];
  return ["Your seats are held", payments.at(-1) === "declined" ? "Your card was declined, and you have not been charged. Please try another." : ""];
}

function draw() {
  if (!purchase) return;
  const { booking } = purchase;
  const [[heading, words], film] = [news(booking), booking.tickets[0].show];
  const isOver = booking.state === "expired" || booking.state === "cancelled";
  document.title = heading;
  show(above,
    h("h1", { "aria-live": "polite" }, heading),
    h("p.alert", { role: "alert", "data-key": "news" }, words),
    booking.state === "pending" && h("p.figure", {}, until(booking.expires_at)),
    booking.tickets.map(({ show: it, seats, quantity }) => h(`div.ticket.${booking.state}`, {},
      h("h2", {}, it.title),
      h("p.note", {}, `${it.cinema}${it.screen_id ? `, screen ${it.screen_id}` : ""} · ${showtime(it)}`),
      h("p.lead.places", {}, seats.join("  ") || counted(quantity, "place")),
      booking.state === "confirmed" && h("p.note", {}, `Booking ${booking.booking_id}`))),
    !isOver && h("p.lead", {}, `${booking.state === "confirmed" ? "Paid" : "To pay"}: ${money(booking.amount, film)}`));
  show(below,
    booking.state === "pending" && button("Give up these seats", () => post(`${path}/cancel`), "wide"),
    booking.state === "confirmed" && [
      h("p.note", {}, "Keep this page's address: it is your ticket."),
      booking.refundable === undefined ? h("p.note", {}, "It can no longer be refunded.") : button("Cancel booking", () => askToCancel(booking), "wide"),
    ],
    isOver && h("a.row", { href: `/?${new URLSearchParams({ cinema: film.cinema_id, show: film.show_id })}` }, "Choose seats again"));
  checkout.update(purchase.till, booking.state === "pending", booking.payments);
}

follow(path, (/** @type {Purchase} */ state) => {
  if (!purchase) page.append(h("section.card.centred", {}, above, checkout.element, below));
  purchase = state;
  draw();
}, () => {
  purchase = null;
  page.replaceChildren(message("This link is not in use"));
});
setInterval(draw, 1000);
