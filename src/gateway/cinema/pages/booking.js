// A booking: its countdown, paying, the ticket, and cancelling.

import { follow, post, token } from "./api.js";
import { rememberBooking } from "./buyer-memory.js";
import { address, otherShows, refundTerms, trail } from "./buyer-parts.js";
import { askToGiveBack, unusedOf } from "./buyer-refund.js";
import { button, clock, closeSheet, h, openSheet, page, qrCode, show, until } from "./dom.js";
import { Checkout, isPaying, refundProgress } from "./till.js";
import { counted, money, showtime } from "./words.js";

const REFUND_PROGRESS = { heldUp: "is held up, and we are trying again", onItsWay: "is on its way", sent: "has been sent" };

/** What is said for the provider's codes. A code that is not here may be no fault of the card, so it is not blamed. */
const DECLINES = /** @type {[RegExp, string][]} */ ([
  [/^insufficient_funds$/, "Your card was declined for lack of funds. Please try another."],
  [/^expired_card$/, "Your card has expired. Please try another."],
  [/^(incorrect|invalid)_(cvc|number|zip|expiry_\w+)$/, "Some of your card's details are wrong. Please check them and try again."],
  [/authentication/, "Your bank's check was not passed. Please try again, or try another card."],
  [/^(card|currency)_not_supported$/, "That card cannot be used here. Please try another."],
  [/^(issuer_not_available|try_again_later|reenter_transaction)$/, "Your bank could not be reached. Please try again."],
  [/^hold_lapsed$/, "The payment was not made in time."],
  [/^(amount_too_(small|large)|invalid_amount)$/, "This amount cannot be paid by card here. Please buy at the cinema's counter."],
  [/declin|^do_not_|_card$|^(fraudulent|call_issuer|invalid_account|card_velocity_exceeded|withdrawal_count_limit_exceeded)$|^(transaction|service)_not_allowed$|^not_permitted$/,
    "Your card was declined. Please try another."],
]);
const PROVIDER_FAULT = "The payment could not be made, because of a fault at the payment service. Please try again in a moment.";

const path = `/v1/bookings/${token()}`;
const checkout = new Checkout(path, () => ({
  pay: "Pay",
  noTill: "This cinema takes no payment here. Please give up these seats, and buy at its counter.",
  isTest: "This is a test, and no money moves.",
  testCard: "Pay with a test card",
  declinedTestCard: "Try a card that is declined",
  notLoaded: "The card form could not be loaded.",
  notChallenged: "Your bank wants to check this payment, and that check did not open or was not finished.",
  tryAgain: "Try again",
  explain: (fault) => /** @type {Error} */ (fault).message,
}));
/** The provider's form is made once, between two parts that are drawn again. */
const [above, below] = [h("div"), h("div")];
let purchase = /** @type {Purchase | null} */ (null);

function askToGiveUp() {
  const giveUp = () => post(`${path}/cancel`).finally(closeSheet);
  show(openSheet("Give up these seats?"),
    h("p", {}, "Others can then buy them."),
    h("div.actions", {}, button("Keep them", closeSheet), button("Give them up", giveUp, "danger")));
}

/** @param {Booking} booking */
function refundNews({ refund = 0, owed_at_counter: owed = 0, tender, payments, tickets: [{ show: film }] }) {
  const progress = tender ? "has been handed back" : REFUND_PROGRESS[refundProgress(payments)];
  return [
    refund > owed && `Your refund of ${money(refund - owed, film)} ${progress}.`,
    owed > 0 && `Please collect ${money(owed, film)} at the cinema's counter.`,
  ].filter(Boolean).join(" ");
}

/**
 * The heading, and what has happened.
 * @param {Booking} booking
 * @returns {[string, string]}
 */
function news(booking) {
  const { state, payments, tickets, decline_reason } = booking;
  const refunding = refundNews(booking);
  const uncharged = isPaying(payments) ? "If your payment still goes through, it will be refunded in full." : "You have not been charged.";
  if (state === "confirmed") return ["Your ticket", refunding];
  if (state === "expired") return ["Your hold has run out", refunding ? `Your payment came too late, so you have no seats. ${refunding}` : uncharged];
  if (state === "cancelled") return [tickets.some((it) => it.show.state === "cancelled") ? "The show has been cancelled" : "Booking cancelled", refunding || uncharged];
  if (isPaying(payments)) return ["Paying…", "We are waiting for your bank."];
  if (payments.at(-1) !== "declined") return ["Your seats are held", ""];
  const cause = decline_reason ? (DECLINES.find(([codes]) => codes.test(decline_reason))?.[1] ?? PROVIDER_FAULT) : "The payment did not go through. Please try again.";
  return ["Your seats are held", `${cause} ${uncharged}`];
}

/**
 * @param {ShowTickets} tickets
 * @param {Booking} booking
 */
function ticketsAt({ show: film, seats, quantity, prices, admitted }, { state }) {
  const used = admitted.filter(Boolean).length;
  const cost = (/** @type {number} */ amount) => (amount ? money(amount, film) : "Free");
  const line = (/** @type {string} */ what, /** @type {string} */ price, /** @type {string | false} */ mark) =>
    h("li", {}, h("span.places", {}, what), mark && h("span.tag", {}, mark), h("span", {}, price));
  return h(`div.ticket.${state}`, { "data-key": film.show_id },
    h("h2", {}, film.title),
    h("p.note", {}, `${film.cinema}${film.screen_id ? `, screen ${film.screen_id}` : ""} · ${showtime(film)}`),
    h("ul.bill", {}, seats.length
      ? seats.map((seat, index) => line(seat, cost(prices[index]), admitted[index] && "Used"))
      : line(counted(quantity, "place"), `${cost(prices[0])}${prices[0] && quantity > 1 ? " each" : ""}`, used > 0 && `${used} used`)));
}

/** @param {NonNullable<Purchase["ticket"]>} ticket */
function doorCode({ code, qr }) {
  return h("div.door-code", { "data-key": "code" },
    qrCode(qr, "QR code of this ticket"),
    h("p.code", {}, code),
    h("p.note", {}, "Show this at the door."));
}

/** @param {Booking} booking */
function waysToGiveBack(booking) {
  const { tickets, refundable } = booking;
  const divisible = tickets.filter((it) => it.refund_percent > 0 && unusedOf(it).length > 0 && (it.quantity > 1 || tickets.length > 1));
  return [
    divisible.map(({ show: film }) => button(`Give back some tickets${tickets.length > 1 ? ` for ${film.title}, ${showtime(film)}` : ""}`,
      () => askToGiveBack(path, booking, film.show_id), "wide")),
    refundable !== undefined && button("Cancel booking", () => askToGiveBack(path, booking), "wide"),
  ];
}

function draw() {
  if (!purchase) return;
  const { booking, ticket, till } = purchase;
  const { state, amount, payments, tickets } = booking;
  const [[heading, words], film] = [news(booking), tickets[0].show];
  const [isPending, isOver] = [state === "pending", state === "expired" || state === "cancelled"];
  const terms = amount > 0 && tickets.some((it) => unusedOf(it).length > 0) && h("p.note", { "data-key": "terms" }, refundTerms(booking.refunds, film, clock.now()));
  document.title = heading;
  show(above,
    h("h1", { "aria-live": "polite", tabindex: -1 }, heading),
    h("p.alert", { role: "alert", "data-key": "news", tabindex: -1 }, words),
    isPending && h("p.figure", {}, until(booking.expires_at)),
    ticket && doorCode(ticket),
    tickets.map((it) => ticketsAt(it, booking)),
    !isOver && amount > 0 && h("p.lead", {}, `${isPending ? "To pay" : booking.refund ? "These tickets cost" : "Paid"}: ${money(amount, film)}`),
    booking.fee_kept ? h("p.note", {}, `The cinema has kept ${money(booking.fee_kept, film)} for tickets that were given back.`) : null,
    isPending && terms);
  show(below,
    isPending && amount === 0 && button("Get my tickets", () => post(`${path}/claim`), "primary.wide"),
    isPending && !isPaying(payments) && button("Give up these seats", askToGiveUp, "wide"),
    state === "confirmed" && [
      h("p.note", {}, `Booking ${booking.booking_id}. This browser keeps it under “Your tickets”. Anybody who has this page's address can use it.`),
      terms,
      waysToGiveBack(booking),
    ],
    isOver && (film.state === "on_sale"
      ? h("a.row", { href: address({ cinema: film.cinema_id, show: film.show_id }) }, "Choose seats again")
      : otherShows()));
  checkout.update(till, isPending && amount > 0, payments);
}

/** @param {Booking | undefined} booking */
function declinesOf(booking) {
  return booking?.payments.filter((payment) => payment === "declined").length;
}

page.append(trail());
follow(path, (/** @type {Purchase} */ state) => {
  const before = purchase?.booking;
  if (!before) page.append(h("section.card.centred", {}, above, checkout.element, below));
  purchase = state;
  rememberBooking(token(), state.booking);
  draw();
  // The button that had the focus has gone, and the next key would otherwise reach whatever came after it.
  const isDeclined = state.booking.state === "pending" && declinesOf(before) !== declinesOf(state.booking);
  if (before && before.state !== state.booking.state) closeSheet();
  if (before && (isDeclined || before.state !== state.booking.state)) {
    /** @type {HTMLElement} */ (above.querySelector(isDeclined ? ".alert" : "h1")).focus();
  }
}, () => {
  purchase = null;
  page.replaceChildren(trail(), h("section.card.centred", {}, h("h1", {}, "This link is not in use"),
    h("p", {}, "It may have been copied in part, or its show may be long past."),
    h("a.row", { href: address({ tickets: "own" }) }, "Find your tickets")));
});
setInterval(draw, 1000);
