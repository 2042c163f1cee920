// Selling at the counter: a show, its seats, the money, the ticket, and on to the next buyer.

import { credentials, randomId } from "./api.js";
import { controls, deskStyles, findBooking, places, step, tabMemory } from "./cinema-counter-forms.js";
import { liveSeats, showList, whenAndWhere } from "./cinema-counter-shows.js";
import { paperTicket, printButton } from "./cinema-counter-ticket.js";
import { button, field, form, h, notify, show, until } from "./dom.js";
import { counted, money } from "./words.js";

/** @typedef {import("./cinema-counter-forms.js").TicketOutcome} TicketOutcome */
/** @typedef {{film: Show, id: string, phone: string, seats: string[], quantity: number}} CounterSale */

/** No refund is as large as this, so a `cancel` that asks for it gives up a hold and never a sale that has gone through. */
const ONLY_IF_UNPAID = 10 ** 15;
const MOST_TICKETS = 1000;

class Counter {
  stopSeats = () => {};

  /**
   * @param {HTMLElement} place
   * @param {Desk} desk
   */
  constructor(place, desk) {
    this.desk = desk;
    this.memory = `open sale at ${desk.cinema.id}`;
    /** The id of the booking that is held, or may be. It outlasts a reload. */
    this.openSale = /** @type {string | null} */ (tabMemory.read(this.memory));
    this.shows = showList(desk, { onPick: (film) => this.chooseSeats(film) });
    this.side = h("section.card.desk-side", { "aria-label": "Shows" }, this.shows.element);
    this.work = h("section.card.desk-work", { "aria-label": "Sale" });
    this.element = h("div.desk-panes", {}, this.side, this.work);
    place.append(h("h1", {}, "Counter"), this.element);
    addEventListener("pagehide", () => this.abandon(), { signal: desk.signal });
    // A page that the browser has kept for Back would show a hold that was given up on leaving.
    addEventListener("pageshow", (event) => event.persisted && this.begin(), { signal: desk.signal });
    desk.signal.addEventListener("abort", () => this.abandon());
    // Signing out forgets the key, and the seats must be freed even so.
    this.headers = { ...credentials, "Content-Type": "application/json" };
  }

  /** @param {string | null} id */
  setOpenSale(id) {
    this.openSale = id;
    this.side.inert = id !== null;
    tabMemory.write(this.memory, id);
  }

  /** Frees the seats of a sale that is left. If this is lost, the next visit or the hold's expiry does it. */
  abandon() {
    if (!this.openSale) return;
    const body = JSON.stringify({ type: "cancel", cinema_id: this.desk.cinema.id, booking_id: this.openSale, min_refund: ONLY_IF_UNPAID });
    fetch("/v1/events", { method: "POST", headers: { ...this.headers, "Idempotency-Key": randomId() }, body, keepalive: true }).catch(() => null);
  }

  /** Settles a sale that was left in this tab, since its payment may have been recorded. */
  begin() {
    const id = this.openSale;
    if (!id) return this.rest();
    const group = controls(this.desk);
    this.setOpenSale(id);
    this.element.classList.add("working");
    step(this.work, "Checking the last sale", group.element);
    return this.giveUp(group, id, () => this.rest("The last sale was left unfinished. No payment was recorded, and its seats are free again."));
  }

  /**
   * @param {ReturnType<typeof controls>} group
   * @param {string} id
   * @param {() => unknown} onFreed
   */
  giveUp(group, id, onFreed) {
    const freed = () => {
      this.setOpenSale(null);
      onFreed();
    };
    return group.send({ type: "cancel", booking_id: id, min_refund: ONLY_IF_UNPAID }, freed, (words, { code }) => {
      if (code === "refund_changed" || code === "not_refundable") return this.showTicket(id, "The payment was recorded, so this sale stands.");
      return code === "booking_not_active" || code === "unknown_booking" ? freed() : group.complain(words);
    });
  }

  rest(news = "") {
    this.stopSeats();
    this.shows.mark();
    this.element.classList.remove("working");
    this.work.replaceChildren(h("p.empty", {}, "Choose a show to sell tickets for."));
    if (news) notify(news, true);
  }

  /**
   * @param {Show} film
   * @param {Partial<CounterSale>} earlier What the buyer had chosen, if they have changed their mind.
   */
  chooseSeats(film, earlier = {}, trouble = "") {
    this.stopSeats();
    let wanted = earlier.seats ?? [];
    const count = field("How many", { name: "quantity", type: "number", min: 1, max: MOST_TICKETS, value: earlier.quantity ?? 2, required: true });
    const input = /** @type {HTMLInputElement} */ (count.lastChild);
    const [submit, advice] = [h("button.primary.wide", { disabled: true }, "Hold"), h("p.note")];

    const draw = (/** @type {string[]} */ lost = []) => {
      const { map, picker } = seats;
      if (map && wanted.length) {
        const free = map.rows.flat().filter((seat) => !seat.taken && wanted.includes(seat.name)).map((seat) => seat.name);
        wanted = [];
        picker.choose(free);
      }
      const [chosen, number] = [picker.chosen(), input.validity.valid ? Number(input.value) : 0];
      const bar = map?.show.state === "cancelled" ? "This show has been cancelled" : map?.show.seats_left === 0 && "Sold out";
      // While a hold is on its way, it is this counter that has taken them.
      if (lost.length && !group.isLocked()) group.complain(`Somebody else has just taken ${lost.join(", ")}. Choose others.`);
      count.hidden = input.disabled = chosen.length > 0;
      submit.toggleAttribute("disabled", !map || Boolean(bar));
      if (!map) return;
      advice.textContent = `${map.show.seats_left} left. ${map.rows.length ? "Tap seats, or say how many to get the best." : `Unreserved, at ${money(map.prices.standard, film)} each.`}`;
      submit.textContent = bar || (chosen.length ? `Hold ${chosen.join(", ")} for ${money(seats.price(), film)}`
        : map.rows.length ? `Hold the best ${counted(number, "seat")}` : `Hold ${counted(number, "ticket")} for ${money(number * map.prices.standard, film)}`);
    };

    const hold = (/** @type {FormData} */ fields) => {
      const [id, phone, chosen] = [`counter-${randomId().slice(0, 12)}`, String(fields.get("phone")).trim(), seats.picker.chosen()];
      const wish = chosen.length ? { seats: chosen } : { quantity: Number(input.value) };
      this.setOpenSale(id);
      return group.send({ type: "hold", booking_id: id, user_id: id, show_id: film.show_id, at_counter: true, ...wish, phone: phone || null },
        (held) => this.takePayment({ film, id, phone, seats: held.seats, quantity: held.quantity }, held),
        (words) => {
          this.setOpenSale(null);
          group.complain(words);
        });
    };

    const seats = liveSeats(this.desk, film, { onChange: draw });
    const phone = field("Mobile, if they want the ticket by text", { name: "phone", type: "tel", maxlength: 40, autocomplete: "off", value: earlier.phone });
    const group = controls(this.desk, seats.element, advice, form(hold, h("div.pair", { oninput: () => draw() }, count, phone), submit),
      button("Other shows", () => this.rest(), "wide.desk-back"));
    this.stopSeats = seats.stop;
    this.element.classList.add("working");
    step(this.work, film.title, h("p.note", {}, whenAndWhere(film)), group.element);
    group.complain(trouble);
  }

  /**
   * @param {CounterSale} sale
   * @param {TicketOutcome} held
   */
  takePayment(sale, { amount, expires_at, warning }) {
    const { film, id } = sale;
    this.stopSeats();
    const [timer, change] = [h("p.note"), h("output.lead")];
    const given = field("Cash given, to work out the change", { type: "number", min: 0, step: "any", inputmode: "decimal", oninput: () => (change.textContent = changeWords()) });
    const changeWords = () => {
      const over = Math.round(/** @type {HTMLInputElement} */ (given.lastChild).valueAsNumber * 10 ** film.decimals) - amount;
      return Number.isNaN(over) ? "" : over < 0 ? `${money(-over, film)} short` : `Change: ${money(over, film)}`;
    };

    const take = (/** @type {string} */ tender) => {
      const receipt = { cash: `${money(amount, film)} in cash. ${changeWords()}`, terminal: `${money(amount, film)} by the terminal.` }[tender] ?? "Given free.";
      return group.send({ type: "take_payment", booking_id: id, tender, amount }, () => this.showTicket(id, receipt, film), (words, { code }) => {
        if (code !== "booking_not_pending") return group.complain(words);
        return this.giveUp(group, id, () => this.chooseSeats(film, sale, "The hold had ended, so nothing was sold and no payment was recorded. Hold the seats again, or give the money back."));
      });
    };

    const group = controls(this.desk,
      amount > 0 && h("div.pair.desk-change", {}, given, change),
      h("div.actions.desk-tenders", {},
        amount > 0 && [button("Paid in cash", () => take("cash"), "primary"), button("Paid by terminal", () => take("terminal"), "primary")],
        button("Give free", () => take("free"), amount > 0 ? "" : "primary")),
      h("div.actions", {},
        button("Change seats or phone", () => this.giveUp(group, id, () => this.chooseSeats(film, sale))),
        button("Abandon the sale", () => this.giveUp(group, id, () => this.chooseSeats(film)), "danger")));
    step(this.work, "Take payment",
      h("p", {}, `${film.title} · ${whenAndWhere(film)}`), h("p.desk-places", {}, places(sale)), h("p.figure", {}, money(amount, film)), timer,
      warning && h("p.alert", { role: "alert" }, `${sale.phone} cannot be texted. Change the phone, or go on and print the ticket.`),
      group.element);
    const tick = () => {
      if (!timer.isConnected) return;
      const left = until(expires_at);
      show(timer, left.textContent === "0:00" ? "The hold has run out. Take no money: press Change seats or phone, and hold them again." : ["Held for ", left]);
      setTimeout(tick, 1000);
    };
    tick();
  }

  /**
   * @param {string} id
   * @param {string} receipt
   * @param {Show} [film]
   */
  showTicket(id, receipt, film) {
    const paper = h("div", {}, h("p.empty", {}, "Fetching the ticket…"));
    const next = button("Next buyer", () => (film ? this.chooseSeats(film) : this.rest()), "primary");
    const actions = h("div.actions", {}, next);
    const fetchTicket = async () => {
      const found = await findBooking(this.desk, id).catch(() => undefined);
      if (!found?.ticket) {
        return show(paper, h("p.alert", { role: "alert" }, `The sale is made, but its ticket could not be fetched. It is booking ${id}.`), button("Fetch the ticket again", fetchTicket, "wide"));
      }
      paper.replaceChildren(paperTicket(found));
      actions.prepend(printButton());
    };
    this.setOpenSale(null);
    step(this.work, "Sold", h("p.lead", {}, receipt), paper, actions);
    this.shows.refresh();
    fetchTicket();
  }
}

/**
 * @param {HTMLElement} place
 * @param {Desk} desk
 */
export async function showCounter(place, desk) {
  await deskStyles;
  if (!desk.signal.aborted) new Counter(place, desk).begin();
}
