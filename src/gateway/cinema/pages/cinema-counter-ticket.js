// A ticket as it is shown at the counter, and printed.

import { places } from "./cinema-counter-forms.js";
import { whenAndWhere } from "./cinema-counter-shows.js";
import { button, h, qrCode } from "./dom.js";
import { money } from "./words.js";

/** @param {import("./cinema-counter-forms.js").FoundBooking} found */
export function paperTicket({ booking, ticket }) {
  const film = booking.tickets[0].show;
  const used = (/** @type {ShowTickets} */ { seats, admitted }) =>
    admitted.includes(true) && h("p", {}, `Used: ${places({ seats: seats.filter((_, index) => admitted[index]), quantity: admitted.filter(Boolean).length })}`);
  return h("div.desk-ticket", {},
    h("div", {},
      h("p.eyebrow", {}, film.cinema),
      booking.tickets.map((tickets) =>
        [h("p.lead", {}, tickets.show.title), h("p", {}, whenAndWhere(tickets.show)), h("p.desk-places", {}, places(tickets)), used(tickets)]),
      h("p", {}, `Price: ${money(booking.amount, film)}`),
      h("p.note", {}, `Booking ${booking.booking_id}`)),
    ticket && h("div.centred", {}, qrCode(ticket.qr, "The ticket's QR code"), h("p.desk-code", {}, ticket.code)));
}

/** The stylesheet prints the ticket that is on the page, and nothing else. */
export function printButton() {
  return button("Print the ticket", () => print());
}
