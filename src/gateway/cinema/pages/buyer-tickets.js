// "Your tickets": those that this browser knows, and a way to have the others texted again.

import { Refusal, create } from "./api.js";
import { isActive, ownBookings, refresh } from "./buyer-memory.js";
import { focusPhone, phoneField, placesOf, trail } from "./buyer-parts.js";
import { clock, form, h, page, show } from "./dom.js";
import { showtime } from "./words.js";

let [phoneFault, answer] = ["", ""];

export async function showTickets() {
  document.title = "Your tickets";
  draw();
  await refresh(ownBookings().filter((booking) => !isPast(booking)));
  draw();
}

/** @param {import("./buyer-memory.js").OwnBooking} booking */
function isPast({ tickets }) {
  return tickets.every(({ show: film }) => Date.parse(film.ends_at) < clock.now());
}

/** @param {import("./buyer-memory.js").OwnBooking} booking */
function standing(booking) {
  if (!isActive(booking)) return booking.state === "cancelled" ? "Cancelled" : "Ran out";
  return booking.state === "pending" ? "Held" : isPast(booking) ? "Past" : "Ticket";
}

/** @param {FormData} fields */
async function resend(fields) {
  const phone = String(fields.get("phone")).trim();
  phoneFault = answer = "";
  try {
    await create("/v1/tickets/resend", { phone });
    answer = `If ${phone} has tickets for a show that is still to come, we are texting them to it now.`;
  } catch (fault) {
    if (fault instanceof Refusal && ["invalid_phone", "opted_out"].includes(fault.problem.code)) phoneFault = fault.message;
    else answer = /** @type {Error} */ (fault).message;
  }
  draw();
  if (phoneFault) focusPhone();
}

function draw() {
  const isCurrent = (/** @type {import("./buyer-memory.js").OwnBooking} */ booking) => isActive(booking) && !isPast(booking);
  const bookings = ownBookings().sort((one, other) => Number(isCurrent(other)) - Number(isCurrent(one)));
  show(page, trail(), h("section.card", {},
    h("h1", {}, "Your tickets"),
    bookings.length === 0 && h("p.empty", { "data-key": "none" }, "This browser has no tickets."),
    bookings.map((booking) => h("a.row", { href: `/b/${booking.token}`, "data-key": booking.token },
      h("span.who", {}, booking.tickets.map((it) =>
        [h("span.name", {}, it.show.title), h("span.note", {}, `${it.show.cinema} · ${showtime(it.show)} · ${placesOf(it)}`)])),
      h("span.tag", {}, standing(booking)))),
    h("h2.later", {}, "Bought somewhere else?"),
    form(resend,
      phoneField("The mobile that you gave, with its country code", phoneFault, { required: true, placeholder: "+44 7700 900123" }),
      h("button.wide", {}, "Text me my tickets"),
      h("p.alert", { role: "status" }, answer)),
    h("p.note", {}, "If you gave no mobile, ask at the cinema's counter.")));
}
