// A booking at a cinema: its tickets, and giving some of them back.

import { ownTickets } from "./buyer-memory.js";
import { address, otherShows, ticketTerms, trail } from "./buyer-parts.js";
import { askToGiveBack, unusedOf } from "./buyer-refund.js";
import { button, h } from "./dom.js";
import { bookingPath, followPurchase } from "./purchase.js";
import { counted, money, showtime } from "./words.js";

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

/** @param {Booking} booking */
function waysToGiveBack(booking) {
  const { tickets } = booking;
  const divisible = tickets.filter((it) => it.refund_percent > 0 && unusedOf(it).length > 0 && (it.quantity > 1 || tickets.length > 1));
  return divisible.map(({ show: film }) => button(`Give back some tickets${tickets.length > 1 ? ` for ${film.title}, ${showtime(film)}` : ""}`,
    () => askToGiveBack(bookingPath, goods, booking, film.show_id), "wide"));
}

/** @type {import("./purchase.js").Goods<Booking>} */
const goods = {
  own: ownTickets,
  words: {
    seller: "cinema",
    counter: "the cinema's counter",
    places: "seats",
    bought: "tickets",
    confirmed: "Your ticket",
    claim: "Get my tickets",
    showCode: "Show this at the door.",
    list: "Your tickets",
  },
  listAddress: address({ tickets: "own" }),
  trail,
  details: (booking) => booking.tickets.map((it) => ticketsAt(it, booking)),
  terms: ({ tickets, refunds }) => tickets.some((it) => unusedOf(it).length > 0) && ticketTerms(refunds, tickets[0].show),
  heading: ({ state, tickets }) => state === "cancelled" && tickets.some((it) => it.show.state === "cancelled") && "The show has been cancelled",
  actions: waysToGiveBack,
  again: ({ tickets: [{ show: film }] }) =>
    (film.state === "on_sale" ? h("a.row", { href: address({ cinema: film.cinema_id, show: film.show_id }) }, "Choose seats again") : otherShows()),
};

followPurchase(goods);
