// "Your tickets": those that this browser knows, and a way to have the others texted again.

import { create } from "./api.js";
import { ownTickets } from "./buyer-memory.js";
import { placesOf, trail } from "./buyer-parts.js";
import { form, h, page, show } from "./dom.js";
import { focusPhone, isAboutPhone, ownLinks, phoneField } from "./purchase-parts.js";
import { showtime } from "./words.js";

let [phoneFault, answer] = ["", ""];

export async function showTickets() {
  document.title = "Your tickets";
  draw();
  await ownTickets.refresh();
  draw();
}

/** @param {FormData} fields */
async function resend(fields) {
  const phone = String(fields.get("phone")).trim();
  phoneFault = answer = "";
  try {
    await create("/v1/tickets/resend", { phone });
    answer = `If ${phone} has tickets for a show that is still to come, we are texting them to it now.`;
  } catch (fault) {
    if (isAboutPhone(fault)) phoneFault = /** @type {Error} */ (fault).message;
    else answer = /** @type {Error} */ (fault).message;
  }
  draw();
  if (phoneFault) focusPhone();
}

function draw() {
  const bookings = ownLinks(ownTickets, "/b", "Ticket", ({ tickets }) => tickets.map((it) =>
    [h("span.name", {}, it.show.title), h("span.note", {}, `${it.show.cinema} · ${showtime(it.show)} · ${placesOf(it)}`)]));
  show(page, trail(), h("section.card", {},
    h("h1", {}, "Your tickets"),
    bookings.length === 0 && h("p.empty", { "data-key": "none" }, "This browser has no tickets."),
    bookings,
    h("h2.later", {}, "Bought somewhere else?"),
    form(resend,
      phoneField("The mobile that you gave, with its country code", phoneFault, { required: true, placeholder: "+44 7700 900123" }),
      h("button.wide", {}, "Text me my tickets"),
      h("p.alert", { role: "status" }, answer)),
    h("p.note", {}, "If you gave no mobile, ask at the cinema's counter.")));
}
