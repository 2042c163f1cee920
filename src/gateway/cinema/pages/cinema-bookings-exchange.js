// Exchanging a booking's seats for others, at the same show or another, with the difference shown first.

import { destination } from "./cinema-bookings-refund.js";
import { controls, places, step, ticketChooser } from "./cinema-counter-forms.js";
import { isOver, liveSeats, showList, whenAndWhere } from "./cinema-counter-shows.js";
import { button, h, show } from "./dom.js";
import { counted, money } from "./words.js";

/** After any other refusal the booking is read again, since it may have changed. */
const ABOUT_NEW_SEATS = ["seats_unavailable", "sold_out", "half_a_seat", "invalid_seats", "already_admitted", "mixed_currencies"];

/**
 * Within a show, the rules pair new seats with old ones in order, and a seat of the same kind keeps the old one's price.
 * This puts the new seats in the order that makes the most such pairs, and returns them with what they then cost.
 * @param {SeatMap} map
 * @param {ShowTickets} tickets
 * @param {string[]} given In the booking's order.
 * @param {string[]} chosen
 */
function pairUp(map, tickets, given, chosen) {
  const types = new Map(map.rows.flat().map((seat) => [seat.name, seat.seat_type]));
  const spare = [...chosen];
  const alike = given.map((old) => {
    const place = map.show.show_id === tickets.show.show_id ? spare.findIndex((seat) => types.get(seat) === types.get(old)) : -1;
    return place < 0 ? undefined : spare.splice(place, 1)[0];
  });
  const names = chosen.map((_, index) => alike[index] ?? spare.splice(0, 1)[0]);
  const priceOf = (/** @type {string} */ seat, /** @type {number} */ index) => {
    const old = Math.max(tickets.seats.indexOf(given[index]), 0);
    return alike[index] ? tickets.prices[old] : Math.max(map.prices[types.get(seat) ?? ""] - tickets.waived[old], 0);
  };
  return { names, price: names.map(priceOf).reduce((sum, price) => sum + price, 0) };
}

/**
 * Returns a function that stops following the seats.
 * @param {HTMLElement} place
 * @param {Desk} desk
 * @param {import("./cinema-counter-forms.js").SoldBooking} booking
 * @param {ShowTickets} tickets Those of its tickets that may be given up.
 * @param {(done?: string, refused?: string) => unknown} back Shows the booking again.
 */
export function showExchange(place, desk, booking, tickets, back) {
  let film = tickets.show;
  const old = ticketChooser(tickets, { withUsed: true, startsFull: true, onChange: () => (seats.map && seats.picker.draw(seats.map), draw()) });
  const [target, hall, quote, action] = [h("p.lead"), h("div"), h("div.desk-quote", { role: "status" }), h("div.actions")];
  const isSameShow = () => film.show_id === tickets.show.show_id;

  function followSeats() {
    const canPick = (/** @type {Seat} */ seat) => !seat.taken || (isSameShow() && !seat.blocked && old.chosen().seats.includes(seat.name));
    const live = liveSeats(desk, film, { onChange: () => draw(), canPick });
    hall.replaceChildren(live.element);
    target.textContent = `${film.title} · ${whenAndWhere(film)}`;
    return live;
  }

  /** Says what is still missing, if anything is. */
  function obstacle() {
    const [{ map }, given, chosen] = [seats, old.chosen(), seats.picker.chosen()];
    if (isOver(tickets.show)) return "This show is over, so its tickets cannot be exchanged. A manager can refund them.";
    if (!given.quantity) return "Choose the tickets to give up.";
    if (!map) return "Waiting for the seats.";
    if (map.show.currency !== tickets.show.currency) return "That show is sold in another currency. Give the tickets back, and sell new ones.";
    if (!map.rows.length && isSameShow()) return "This show is unreserved, so choose another show.";
    if (!map.rows.length) return map.show.seats_left < given.quantity && `That show has ${counted(map.show.seats_left, "place")} left.`;
    if (chosen.length !== given.quantity) return `Choose ${counted(given.quantity, "new seat")} on the plan. You have chosen ${chosen.length}.`;
    return isSameShow() && chosen.every((seat) => given.seats.includes(seat)) && "These are the seats that they have. Choose others.";
  }

  function draw() {
    // While an exchange has no answer, what it has asked for stays on the screen.
    if (group.isLocked()) return;
    const [bar, leave] = [obstacle(), button("Back to the booking", () => back())];
    if (bar || !seats.map) {
      show(quote, h("p", {}, bar));
      return show(action, leave);
    }
    const given = old.chosen();
    const { names: chosen, price } = pairUp(seats.map, tickets, given.seats, seats.picker.chosen());
    const { standard } = seats.map.prices;
    const difference = (chosen.length ? price : given.indexes.reduce((sum, index) => sum + Math.max(standard - tickets.waived[index], 0), 0)) - given.price;
    const [sum, swap] = [money(Math.abs(difference), film), `${places(given)} for ${places({ seats: chosen, quantity: given.quantity })}${isSameShow() ? "" : ` at ${film.title}`}`];
    const event = {
      type: "exchange", booking_id: booking.booking_id, from_show_id: tickets.show.show_id, from_seats: given.seats.length ? given.seats : null,
      show_id: film.show_id, seats: chosen.length ? chosen : null, quantity: given.quantity, amount: Math.max(difference, 0),
    };
    /** @param {string} label @param {string | null} tender @param {string} settled */
    const way = (label, tender, settled, classes = "primary") => button(label, () => group.send({ ...event, tender },
      () => back(`Exchanged ${swap}. ${settled}`),
      (words, { code }) => (ABOUT_NEW_SEATS.includes(code) ? group.complain(words) : back("", words))).then(draw), classes);
    show(quote,
      h("p.lead", {}, difference > 0 ? `${sum} more to pay` : difference < 0 ? `${sum} back` : "The price is the same"),
      h("p", {}, `${swap}. `, difference < 0 && destination(booking, -difference)));
    show(action, difference > 0 ? [
      way("Exchange, paid in cash", "cash", `${sum} was paid in cash.`),
      way("Exchange, paid by terminal", "terminal", `${sum} was paid by the terminal.`),
      way("Exchange at no charge", "free", "Nothing more was charged.", ""),
    ] : way("Exchange", null, difference < 0 ? destination(booking, -difference) : ""), leave);
  }

  const onPick = (/** @type {Show} */ picked) => {
    seats.stop();
    film = picked;
    seats = followSeats();
    others.removeAttribute("open");
    summary.focus();
    draw();
  };
  const summary = h("summary", {}, "Another show");
  const others = h("details.desk-more", {}, summary, showList(desk, { first: film, onPick }).element);
  const group = controls(desk, old.element, h("h3", {}, "In exchange"), target, others, hall, quote, action);
  let seats = followSeats();
  draw();
  step(place, "Exchange seats", h("p.note", {}, `From ${film.title} · ${whenAndWhere(film)}`), group.element);
  return () => seats.stop();
}
