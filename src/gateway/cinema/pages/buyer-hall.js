// One show: its seats as they are taken, and the form that holds some.

import { Refusal, follow } from "./api.js";
import { ownBookings, ownTickets } from "./buyer-memory.js";
import { filmHeading, opening, otherShows, ownBookingLink, ticketTerms, trail } from "./buyer-parts.js";
import { clock, field, form, h, page, show, until } from "./dom.js";
import { HoldForm, unansweredHold } from "./purchase-hold.js";
import { phoneField } from "./purchase-parts.js";
import { seatPicker, seatTypeName } from "./seat-map.js";
import { counted, money } from "./words.js";

/** The waiting room has more to say about each of these. */
const OUT_OF_TURN = ["not_let_in", "turn_over", "turn_used"];
const COMPANION_RULE = "A companion's seat is sold with the wheelchair place beside it, for as long as that is free.";

/** @typedef {import("./buyer-queue.js").Admission} Admission */

/**
 * Shows the seats. It ends only if the visitor has to go to the show's waiting room.
 * @param {string} path
 * @param {Admission | null} admission
 * @param {unknown} setback Why a hold that an earlier page had asked for was not made.
 * @returns {Promise<void>}
 */
export function chooseSeats(path, admission, setback) {
  return new Promise((done) => {
    let hall = /** @type {Hall | null} */ (null);
    const timer = setInterval(() => hall?.draw(), 1000);
    const leave = () => {
      clearInterval(timer);
      stop();
      done();
    };
    const stop = follow(`${path}?changes=true`, (/** @type {SeatMap} */ map) => {
      if (hall) return hall.update(map);
      hall = new Hall(path, map, admission, leave);
      hall.update(map);
      if (setback) hall.explain(setback);
    }, () => {
      clearInterval(timer);
      page.replaceChildren(trail(), h("section.card.centred", {}, h("h1", {}, "This show is not on sale"), otherShows()));
    }, (changes) => hall?.update(changed(hall.map, changes)));
  });
}

/** @param {SeatMap} map @param {SeatChanges} changes @returns {SeatMap} */
function changed(map, { taken, freed, seats_left }) {
  const news = new Map([...taken.map((name) => /** @type {const} */ ([name, true])), ...freed.map((name) => /** @type {const} */ ([name, false]))]);
  const rows = map.rows.map((row) => row.map((seat) => (news.has(seat.name) ? { ...seat, taken: news.get(seat.name) === true } : seat)));
  return { ...map, rows, show: { ...map.show, seats_left } };
}

class Hall extends HoldForm {
  chosen = /** @type {Seat[]} */ ([]);
  /** The seats that this browser has, or is asking for. */
  own = /** @type {Set<string>} */ (new Set());
  above = h("div");
  below = h("div");

  /**
   * @param {string} path
   * @param {SeatMap} map
   * @param {Admission | null} admission
   * @param {() => void} leave Goes to the waiting room.
   */
  constructor(path, map, admission, leave) {
    super(`${path}/holds`, ownTickets);
    this.map = map;
    this.admission = admission;
    this.leave = leave;
    this.picker = seatPicker({
      onChange: (names, lost) => this.pick(names, lost),
      // While a hold is asked for, its seats may have been taken by this very buyer.
      canPick: (seat) => (!seat.taken && this.isSoldHere(seat.seat_type)) || (this.isHolding && this.chosen.some(({ name }) => name === seat.name)),
      isOwn: (seat) => seat.taken && this.own.has(seat.name),
    });
    this.seats = h("div", {}, this.picker.element);
    page.replaceChildren(trail(), h("section.card", {}, this.above, this.seats, this.below));
  }

  /** @param {string} type */
  isSoldHere(type) {
    return this.map.has_till || this.map.prices[type] === 0;
  }

  get most() {
    return Math.min(this.map.max_seats, this.map.max_tickets ?? Infinity);
  }

  /** @param {SeatMap} map */
  update(map) {
    const booked = ownBookings(map.show).flatMap(({ tickets }) => tickets.filter((it) => it.show.show_id === map.show.show_id));
    this.map = map;
    this.own = new Set(booked.flatMap(({ seats }) => seats));
    this.picker.draw(map);
    this.draw();
  }

  /**
   * @param {string[]} names
   * @param {string[]} lost
   */
  pick(names, lost) {
    const isOver = names.length > this.most;
    if (this.isHolding || isOver) this.picker.choose(this.chosen.map(({ name }) => name));
    else this.chosen = this.map.rows.flat().filter(({ name }) => names.includes(name));
    const asked = unansweredHold(this.path)?.wish.seats ?? [];
    this.trouble = isOver ? `You can hold at most ${counted(this.most, "seat")}.` : takenByOthers(lost.filter((name) => !this.own.has(name) && !asked.includes(name)));
    this.draw();
  }

  /** @param {FormData} fields */
  hold(fields) {
    const seats = this.chosen.map(({ name }) => name);
    const places = seats.length ? { seats } : { quantity: Number(fields.get("quantity")), seat_type: String(fields.get("seat_type") ?? "") || undefined };
    const queue_ticket = this.map.show.has_waiting_room ? this.admission?.ticket : undefined;
    return this.ask({ ...places, phone: String(fields.get("phone")).trim() || null, queue_ticket }, this.map.show, this.map.hold_seconds);
  }

  /** @param {unknown} fault */
  explain(fault) {
    if (fault instanceof Refusal && OUT_OF_TURN.includes(fault.problem.code)) this.leave();
    else super.explain(fault);
  }

  /** @param {Problem} problem */
  onRefusal({ code, outcome }) {
    const seats = outcome?.seats ?? [];
    this.update(code === "seats_unavailable" ? changed(this.map, { taken: seats, freed: [], seats_left: this.map.show.seats_left }) : this.map);
    if (code === "seats_unavailable") return takenByOthers(seats.filter((name) => !this.own.has(name))) || "You have these seats already.";
    if (code === "no_adjacent_seats") return "There are not so many such seats side by side. Ask for fewer or for another kind, or tap seats on the plan.";
    if (code === "companion_seat") return `${COMPANION_RULE} Add that place, or choose another seat than ${seats.join(", ")}.`;
    if (code === "too_many_seats") return `You can hold at most ${counted(this.map.max_seats, "seat")} at a time. Finish or give up the hold that you have.`;
    return "";
  }

  /** Says why nothing can be held now, if that is so. */
  obstacle() {
    const { show: film, prices } = this.map;
    if (film.state === "cancelled") return "This show has been cancelled.";
    if (film.state === "started") return "This show has started, and is no longer sold here.";
    if (!Object.keys(prices).some((type) => this.isSoldHere(type))) return "This cinema takes no payment here. Please buy at its counter.";
    if (film.state === "not_open" && film.sales_open_at) return `Sales open on ${opening(film.sales_open_at, film)}. This page will show the seats then.`;
    return film.seats_left === 0 && !this.isHolding ? "This show is sold out. If a seat is given back, it will show here." : "";
  }

  draw() {
    const { admission, isUnanswered, map: { show: film } } = this;
    const isQueued = film.has_waiting_room && ["on_sale", "not_open"].includes(film.state);
    const hasTurn = admission && Date.parse(admission.until) > clock.now();
    if (isQueued && !hasTurn && !this.isHolding && !isUnanswered) return this.leave();
    const obstacle = this.obstacle();
    document.title = isQueued ? `Your turn: ${film.title}` : film.title;
    this.seats.hidden = obstacle !== "" || isUnanswered;
    show(this.above, filmHeading(film),
      isQueued && admission && !obstacle && h("p.turn", { "data-key": "turn" }, h("span", { role: "status" }, "It is your turn."), " Time left to choose: ", until(admission.until)),
      ownBookings(film).map(ownBookingLink));
    show(this.below,
      h("p.alert", { role: "alert", "data-key": "trouble" }, this.trouble || (!isUnanswered && obstacle)),
      this.checkAgain("seats"),
      obstacle && otherShows(),
      // The form is only hidden, so that it keeps what has been typed.
      h("div", { hidden: this.seats.hidden }, this.form()));
  }

  form() {
    const { chosen, map: { show: film, rows, prices, refunds, consent } } = this;
    const total = chosen.reduce((sum, seat) => sum + prices[seat.seat_type], 0);
    const cost = (/** @type {number} */ amount) => (amount ? money(amount, film) : "free");
    const most = Math.max(1, Math.min(this.most, film.seats_left));
    const types = Object.keys(prices).filter((type) => type !== "companion" && this.isSoldHere(type));
    const quantity = field(rows.length ? "Tap seats, or say how many" : `How many, ${prices.standard ? `at ${cost(prices.standard)} each` : "free of charge"}`,
      { name: "quantity", type: "number", min: 1, max: most, value: Math.min(2, most), required: true, disabled: chosen.length > 0 });
    const isAnySold = Object.keys(prices).every((type) => this.isSoldHere(type));
    const kinds = Object.keys(prices).length > 1 && h("label.field", { "data-key": "kind" }, "Kind of seat", h("select", { name: "seat_type" },
      isAnySold && h("option", { value: "" }, "Any ordinary seat"),
      types.map((type) => h("option", { value: type }, `${seatTypeName(type)}, ${cost(prices[type])}`))));
    const names = chosen.map(({ name }) => name).join(", ");
    return form(this.hold.bind(this),
      "companion" in prices && h(chosen.some((seat) => seat.seat_type === "companion") ? "p.alert" : "p.note", { "data-key": "companion" }, COMPANION_RULE),
      h("div.pair", { hidden: chosen.length > 0, "data-key": "best" }, quantity, kinds),
      chosen.length > 0 && h("ul.bill", {}, chosen.map(({ name, seat_type }) =>
        h("li", {}, h("span", {}, `${name} · ${seatTypeName(seat_type)}`), cost(prices[seat_type])))),
      phoneField("Mobile, to get your ticket by text (optional)", this.phoneFault),
      h("p.note", {}, consent),
      Object.values(prices).some(Boolean) && h("p.note", {}, ticketTerms(refunds, film)),
      h("button.primary.wide", {}, chosen.length ? `Hold ${names} for ${cost(total)}` : rows.length ? "Hold the best available" : "Hold tickets"));
  }
}

/** @param {string[]} names */
function takenByOthers(names) {
  return names.length ? `Someone else has just taken ${names.join(", ")}. You have not been charged. Please choose again.` : "";
}
