// The bookings at cinemas that a buyer's browser remembers.

import { OwnBookings, isActive } from "./purchase-memory.js";

/** @typedef {import("./purchase-memory.js").Own<Pick<Booking, "tickets">>} OwnBooking */

/** @type {OwnBookings<Pick<Booking, "tickets">>} */
export const ownTickets = new OwnBookings({
  name: "booking",
  route: "/v1/bookings",
  keep: ({ tickets }) => ({ tickets }),
  span: ({ tickets }) => [Date.parse(tickets[0].show.starts_at), Math.max(...tickets.map(({ show }) => Date.parse(show.ends_at)))],
  held: (show, { seats = [], quantity = 0 }) => ({ tickets: [{ show, seats, quantity, prices: [], waived: [], admitted: [], refund_percent: 0 }] }),
});

/**
 * Lists those that have seats at a show.
 * @param {{cinema_id: string, show_id: string}} film
 */
export function ownBookings({ cinema_id, show_id }) {
  return ownTickets.list().filter((booking) =>
    isActive(booking) && booking.tickets.some(({ show }) => show.cinema_id === cinema_id && show.show_id === show_id));
}
