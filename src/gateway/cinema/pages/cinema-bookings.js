// Finding a booking, and what the counter can do with it.

import { showExchange } from "./cinema-bookings-exchange.js";
import { showRefund } from "./cinema-bookings-refund.js";
import { controls, deskStyles, findBooking, places, search, step } from "./cinema-counter-forms.js";
import { showList, whenAndWhere } from "./cinema-counter-shows.js";
import { paperTicket, printButton } from "./cinema-counter-ticket.js";
import { button, field, form, h } from "./dom.js";
import { counted, money } from "./words.js";

/** @typedef {import("./cinema-counter-forms.js").FoundBooking} FoundBooking */

/** The gateway lists no more than this. */
const MOST_FOUND = 200;
const STATES = /** @type {Record<string, string>} */ ({ confirmed: "Paid", pending: "Held, not paid", expired: "Never paid", cancelled: "Cancelled" });
const TENDERS = /** @type {Record<string, string>} */ ({ cash: "Sold for cash.", terminal: "Sold by the terminal.", free: "Given free." });

/** @param {Booking} booking */
function moneyWords({ state, tender, refund = 0, owed_at_counter = 0, payments, phone_ending, tickets: [{ show: film }] }) {
  const gone = refund - owed_at_counter;
  const progress = payments.includes("refund_failed") ? "is held up at the card's provider, and is being tried again"
    : !tender && !owed_at_counter && payments.includes("refunding") ? "is on its way to the card" : "has been refunded";
  return [
    tender ? TENDERS[tender] : (state === "confirmed" || refund > 0) && "Bought by card.",
    gone > 0 && `${money(gone, film)} ${progress}.`,
    phone_ending && `The phone ends in ${phone_ending}.`,
  ].filter(Boolean).join(" ");
}

class Bookings {
  /** The show whose bookings are listed, and whose seats can be searched for. */
  film = /** @type {Show | null} */ (null);
  /** Counts the views that were asked for, so that a slow reply does not replace a later one. */
  turn = 0;
  listAgain = () => Promise.resolve();
  stopSeats = () => {};

  /**
   * @param {HTMLElement} place
   * @param {Desk} desk
   */
  constructor(place, desk) {
    this.desk = desk;
    this.shows = showList(desk, { withEnded: true, onPick: (film) => this.list("", (this.film = film)) });
    const finder = form((fields) => this.list(String(fields.get("text")).trim(), this.film),
      field("Code, phone, booking id or seat", { name: "text", type: "search", required: true, pattern: ".*\\S.*", maxlength: 200, autocomplete: "off", spellcheck: "false" }),
      h("button.primary.wide", {}, "Find"), h("p.note", {}, "For a seat, first choose its show. A show lists all of its bookings."));
    this.work = h("section.card.desk-work", { "aria-label": "Found" }, h("p.empty", {}, "Find a booking, or choose a show."));
    place.append(h("h1", {}, "Bookings"), h("div.desk-panes.finding", {}, h("section.card.desk-side", { "aria-label": "Search" }, finder, this.shows.element), this.work));
  }

  /**
   * Returns nothing if the answer failed, which is then shown, or if it is no longer wanted.
   * @template T
   * @param {Promise<T>} answer
   * @param {() => unknown} again
   */
  async read(answer, again, news = "") {
    const turn = ++this.turn;
    this.stopSeats();
    const reply = await answer.catch((/** @type {Error} */ fault) => fault);
    if (turn !== this.turn || this.desk.signal.aborted) return null;
    if (!(reply instanceof Error)) return { reply };
    step(this.work, "This could not be read", news && h("p.lead", {}, news), h("p.alert", { role: "alert" }, reply.message), button("Read it again", again, "wide"));
    return null;
  }

  /**
   * @param {string} text
   * @param {Show | null} film
   */
  async list(text, film, opensOnlyOne = true) {
    this.listAgain = () => this.list(text, film, false);
    const found = (await this.read(search(this.desk, { text: text || undefined, show_id: film?.show_id }), this.listAgain))?.reply;
    if (!found) return;
    if (text && opensOnlyOne && found.length === 1) return this.draw(found[0]);
    const owing = found.filter(({ booking }) => booking.owed_at_counter);
    const row = (/** @type {FoundBooking} */ { booking }) => button([
      h("span.who", {},
        booking.tickets.map((tickets) => [h("span.name", {}, places(tickets)), (text || booking.tickets.length > 1) && h("span.note", {}, `${tickets.show.title} · ${whenAndWhere(tickets.show)}`)]),
        h("span.note", {}, `${STATES[booking.state]} · ${booking.booking_id}${booking.phone_ending ? ` · phone …${booking.phone_ending}` : ""}`)),
      booking.owed_at_counter ? h("strong.desk-owed", {}, `Owed ${money(booking.owed_at_counter, booking.tickets[0].show)}`) : money(booking.amount, booking.tickets[0].show),
    ], () => this.open(booking.booking_id), "row");
    const nothing = !text ? "Nobody has booked this show."
      : `Nothing was found. ${film ? `Seats were looked for at ${film.title}, ${whenAndWhere(film)}.` : "For a seat, first choose its show."} A phone from abroad needs its + and country code.`;
    step(this.work, text || !film ? `Bookings for ${text}` : `Bookings of ${film.title}`,
      !text && film && h("p.note", {}, `${whenAndWhere(film)}${film.state === "cancelled" ? " · Cancelled" : ""}`),
      h("p", {}, found.length ? `${counted(found.length, "booking")}${owing.length ? `, ${owing.length} with money owed at the counter` : ""}.` : nothing),
      found.length >= MOST_FOUND && h("p.alert", {}, `Only the latest ${MOST_FOUND} are listed. Find an earlier one by its code, phone or seat.`),
      [...owing, ...found.filter((it) => !owing.includes(it))].map(row));
  }

  /**
   * @param {string} id
   * @param {string} news What has just been done.
   * @param {string} trouble What has just been refused.
   */
  async open(id, news = "", trouble = "") {
    if (news) this.shows.refresh();
    const answer = await this.read(findBooking(this.desk, id), () => this.open(id, news, trouble), news || trouble);
    if (answer?.reply) this.draw(answer.reply, news, trouble);
    else if (answer) step(this.work, "This booking is no longer kept", button("Back to the list", this.listAgain, "wide"));
  }

  /** @param {FoundBooking} found */
  draw(found, news = "", trouble = "") {
    const { desk, work } = this;
    const { booking } = found;
    const { booking_id, owed_at_counter: owed, owed_by_terminal: byTerminal = 0, fee_kept: fee, tickets: [{ show: film }] } = booking;
    const back = (done = "", refused = "") => this.open(booking_id, done, refused);
    const send = (/** @type {object} */ event, /** @type {string} */ done) => group.send({ ...event, booking_id }, () => back(done), (words) => back("", words));
    const exchange = (/** @type {ShowTickets} */ tickets) => button(booking.tickets.length > 1 ? `Exchange ${places(tickets)} at ${tickets.show.title}` : "Exchange seats",
      () => (this.stopSeats = showExchange(work, desk, booking, tickets, back)));
    const group = controls(desk,
      owed ? h("div.desk-due", {},
        h("p.lead", {}, `${money(owed, film)} is owed at the counter.`),
        h("p", {}, `Give back ${[owed > byTerminal && `${money(owed - byTerminal, film)} in cash`, byTerminal && `${money(byTerminal, film)} by the terminal`].filter(Boolean).join(" and ")}, `,
          "and note it here so that it is given only once."),
        button(`Hand back ${money(owed, film)}`, () => send({ type: "hand_back", amount: owed }, `${money(owed, film)} is noted as handed back.`), "primary")) : null,
      paperTicket(found),
      h("p", {}, moneyWords(booking)),
      h("div.actions", {},
        booking.state === "confirmed" && [
          button("Give back tickets", () => showRefund(work, desk, booking, back)),
          booking.tickets.map(exchange),
          printButton(),
          booking.phone_ending && button("Text the ticket again", () => send({ type: "resend_ticket" }, `A text is on its way to the phone that ends in ${booking.phone_ending}.`)),
        ],
        fee && booking.state === "cancelled" && desk.isManager ? button(`Give back the fee of ${money(fee, film)}`, () => send({ type: "refund" }, `The fee of ${money(fee, film)} is given back.`)) : null,
button("Back to the list", this.listAgain)));
    const isCalledOff = booking.tickets.some((tickets) => tickets.show.state === "cancelled");
    step(work, `Booking: ${STATES[booking.state].toLowerCase()}`,
      isCalledOff && h("p", {}, "The show has been cancelled."), news && h("p.desk-done", { role: "status" }, news), group.element);
    group.complain(trouble);
  }
}

/**
 * @param {HTMLElement} place
 * @param {Desk} desk
 */
export async function showBookings(place, desk) {
  await deskStyles;
  if (desk.signal.aborted) return;
  new Bookings(place, desk);
  if (matchMedia("(pointer: fine)").matches) place.querySelector("input")?.focus();
}
