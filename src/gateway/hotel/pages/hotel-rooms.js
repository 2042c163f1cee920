// One hotel: the dates, what each type of room costs and has left for them, and the form that holds some.

import { get } from "./api.js";
import { dayWords, daysAfter, isDate } from "./calendar.js";
import { button, field, form, h, page, show } from "./dom.js";
import { nightsOf, ownStays, roomsAddress, stayTerms, stayWords, trail, zoneNote } from "./hotel-parts.js";
import { HoldForm } from "./purchase-hold.js";
import { isActive } from "./purchase-memory.js";
import { phoneField, query } from "./purchase-parts.js";
import { counted, feature, money } from "./words.js";

/** The gateway holds no more for the public. */
const MOST_ROOMS = 9;
const MOST_NIGHTS = 365;
const NIGHTS_NAMED = 3;

/** @param {string[]} nights */
function nightsWords(nights) {
  const named = nights.slice(0, NIGHTS_NAMED).map(dayWords);
  const others = nights.length - named.length;
  return `the night${nights.length > 1 ? "s" : ""} of ${new Intl.ListFormat("en").format(others ? [...named, counted(others, "other")] : named)}`;
}

export class RoomsForm extends HoldForm {
  /** It is null until there is an answer about the dates that are in the fields. */
  vacancies = /** @type {Vacancies | null} */ (null);
  quantities = /** @type {Map<string, number>} */ (new Map());
  datesFault = "";
  readFault = "";

  /** @param {Hotel} hotel */
  constructor(hotel) {
    super(`/v1/hotels/${encodeURIComponent(hotel.hotel_id)}/holds`, ownStays);
    this.hotel = hotel;
    const check_in = isDate(query.check_in ?? "") ? query.check_in : hotel.today;
    this.dates = { check_in, check_out: isDate(query.check_out ?? "") ? query.check_out : daysAfter(check_in, 1) };
    /** The length of stay that the buyer last asked for. */
    this.nights = Math.max(1, nightsOf(this.dates));
  }

  async open() {
    document.title = this.hotel.name;
    await Promise.all([this.finish(), this.read(), ownStays.refresh(this.staysHere())]);
    this.draw();
  }

  staysHere() {
    return ownStays.list().filter((stay) => stay.hotel.hotel_id === this.hotel.hotel_id && isActive(stay) && !ownStays.isPast(stay));
  }

  /** @param {Partial<StayDates>} change */
  setDates(change) {
    const dates = { ...this.dates, ...change };
    // A later arrival takes the departure along, so that nobody has to set the two in a certain order.
    if (change.check_in && isDate(dates.check_in) && !(nightsOf(dates) > 0)) dates.check_out = daysAfter(dates.check_in, this.nights);
    if (change.check_out && nightsOf(dates) > 0 && nightsOf(dates) <= MOST_NIGHTS) this.nights = nightsOf(dates);
    const departure = /** @type {HTMLInputElement} */ (page.querySelector("[name=check_out]"));
    if (departure.value !== dates.check_out) departure.value = dates.check_out;
    [this.dates, this.vacancies, this.trouble] = [dates, null, ""];
    history.replaceState(null, "", roomsAddress(this.hotel, dates));
    return this.read();
  }

  checkDates() {
    const { dates, hotel: { today } } = this;
    if (!isDate(dates.check_in) || !isDate(dates.check_out)) return "Please give the day of arrival and the day of departure.";
    if (dates.check_in < today) return `The earliest arrival is ${dayWords(today)}, which is today at the hotel.`;
    if (nightsOf(dates) < 1) return "The departure must be after the arrival.";
    if (nightsOf(dates) > MOST_NIGHTS) return `A stay can have at most ${MOST_NIGHTS} nights.`;
    return dates.check_in > `${Number(today.slice(0, 4)) + 3}${today.slice(4)}` ? "Rooms are sold at most three years ahead." : "";
  }

  async read() {
    const { dates } = this;
    [this.datesFault, this.readFault] = [this.checkDates(), ""];
    this.draw();
    if (this.datesFault) return;
    const path = `/v1/hotels/${encodeURIComponent(this.hotel.hotel_id)}/availability?${new URLSearchParams({ ...dates })}`;
    const answer = /** @type {Vacancies | Error} */ (await get(path).catch((fault) => fault));
    if (dates !== this.dates) return;
    if (answer instanceof Error) [this.vacancies, this.readFault] = [null, answer.message];
    else [this.vacancies, this.hotel] = [answer, answer.hotel];
    this.draw();
  }

  /**
   * Says why a type of room cannot be had for these dates, if that is so.
   * @param {RoomVacancy} type
   */
  obstacle({ nights, min_nights, price }) {
    const full = nights.filter(({ left }) => left === 0).map(({ night }) => night);
    if (full.length) return `Full on ${nightsWords(full)}.`;
    if (nights.length < min_nights) return `For this arrival, the least stay is ${counted(min_nights, "night")}.`;
    return price === null || (price > 0 && !this.vacancies?.has_till) ? "This room cannot be paid for here. Please ask the hotel." : "";
  }

  /** The rooms that are chosen, as far as they can still be had. */
  chosen() {
    const types = this.vacancies?.room_types.filter((type) => !this.obstacle(type)) ?? [];
    let allowed = MOST_ROOMS;
    return types.flatMap((type) => {
      const quantity = Math.min(type.left, allowed, this.quantities.get(type.id) ?? 0);
      allowed -= quantity;
      return quantity ? [{ type, quantity }] : [];
    });
  }

  /** @param {FormData} fields */
  hold(fields) {
    const rooms = this.chosen().map(({ type, quantity }) => ({ room_type: type.id, quantity }));
    if (!this.vacancies || !rooms.length) return this.explain(new Error("Please add a room first, with its + button."));
    const phone = String(fields.get("phone")).trim() || null;
    return this.ask({ ...this.dates, rooms, phone }, { ...this.dates, hotel: this.hotel }, this.vacancies.hold_seconds);
  }

  /** @param {Problem} problem */
  onRefusal({ code, outcome }) {
    this.read();
    if (code === "rooms_unavailable") {
      return `Too few of those rooms are left for ${nightsWords(outcome?.nights ?? [])}. You have not been charged. Please choose other rooms or dates.`;
    }
    return ["stay_too_short", "unknown_room_type"].includes(code) ? "The hotel has just changed what it offers, so nothing is held. Please choose again." : "";
  }

  /**
   * @param {RoomVacancy} type
   * @param {number} quantity
   * @param {number} inAll
   */
  stepper({ id, left }, quantity, inAll) {
    const step = (/** @type {string} */ sign, /** @type {string} */ label, /** @type {number} */ next, /** @type {boolean} */ isOpen) =>
      button(sign, () => {
        if (isOpen) this.quantities.set(id, next);
        this.trouble = !isOpen && next > quantity && inAll >= MOST_ROOMS ? `For more than ${MOST_ROOMS} rooms, please ask the hotel.` : "";
        this.draw();
      }, "", { "aria-label": `${label}: ${feature(id)}`, "aria-disabled": !isOpen && "true" });
    return h("div.stepper", {},
      step("−", "One fewer", quantity - 1, quantity > 0),
      h("output", { "aria-label": `Rooms: ${feature(id)}` }, String(quantity)),
      step("+", "One more", quantity + 1, quantity < left && inAll < MOST_ROOMS));
  }

  /**
   * @param {RoomVacancy} type
   * @param {number} quantity
   * @param {number} inAll
   */
  roomType(type, quantity, inAll) {
    const { id, max_guests, left, price, min_nights, nights } = type;
    const obstacle = this.obstacle(type);
    const longer = () => this.setDates({ check_out: daysAfter(this.dates.check_in, min_nights) });
    return h(`li.room-type.${quantity ? "chosen" : obstacle && "closed"}`, { "data-key": id },
      h("div.who", {},
        h("h3", {}, feature(id)),
        h("span.note", {}, `Sleeps ${max_guests}${obstacle ? "" : ` · ${left}\u00a0left`}`),
        price !== null && h("span", {}, h("strong", {}, this.cost(price)), ` for ${counted(nights.length, "night")}`),
        obstacle && h("span.why", {}, obstacle)),
      !obstacle && this.stepper(type, quantity, inAll),
      left > 0 && nights.length < min_nights && button(`Stay ${min_nights} nights`, longer, "longer"));
  }

  /** @param {number} amount */
  cost(amount) {
    return amount ? money(amount, this.hotel) : "Free";
  }

  form() {
    const [{ vacancies }, chosen] = [this, this.chosen()];
    const sum = (/** @type {(type: RoomVacancy) => number} */ each) => chosen.reduce((all, { type, quantity }) => all + each(type) * quantity, 0);
    const [rooms, total] = [sum(() => 1), sum((type) => type.price ?? 0)];
    const quantityOf = (/** @type {RoomVacancy} */ type) => chosen.find((it) => it.type === type)?.quantity ?? 0;
    const isAnyOpen = vacancies?.room_types.some((type) => !this.obstacle(type));
    return form((fields) => this.hold(fields),
      vacancies && [
        h("h2.later", {}, stayWords(this.dates)),
        h("ul.room-types", {}, vacancies.room_types.map((type) => this.roomType(type, quantityOf(type), rooms))),
        !isAnyOpen && h("p", { "data-key": "none" }, "No room can be booked here for these dates. Please try others."),
      ],
      h("p.alert", { role: "alert", "data-key": "trouble" }, this.trouble),
      // This part is only hidden, so that it keeps what has been typed.
      h("div", { hidden: !isAnyOpen, "data-key": "holding" },
        phoneField("Mobile, to get your confirmation by text (optional)", this.phoneFault),
        vacancies && [h("p.note", {}, vacancies.consent), h("p.note", {}, stayTerms(vacancies))],
        h("button.primary.wide", {}, rooms ? `Hold ${counted(rooms, "room")} for ${total ? this.cost(total) : "free"}` : "Hold rooms")));
  }

  draw() {
    const { hotel, dates, isUnanswered } = this;
    const dateField = (/** @type {string} */ label, /** @type {keyof StayDates} */ name, /** @type {string} */ min) => {
      const onchange = (/** @type {Event} */ event) => this.setDates({ [name]: /** @type {HTMLInputElement} */ (event.target).value });
      // A field that is being typed in loses its place if its attributes change, so the default stays as the page began.
      const value = page.querySelector(`[name=${name}]`)?.getAttribute("value") ?? dates[name];
      return field(label, { type: "date", name, value, min, onchange, "aria-describedby": "dates-fault" });
    };
    show(page, trail(), h("section.card", {},
      h("p.eyebrow", {}, hotel.city),
      h("h1", {}, hotel.name),
      this.staysHere().map((stay) => h("a.row.own", { href: `/s/${stay.token}`, "data-key": stay.token },
        h("span.who", {}, h("strong", {}, stay.state === "pending" ? "You are holding rooms here" : "You have a stay here"), stayWords(stay)), "›")),
      this.checkAgain("rooms"),
      h("div", { hidden: isUnanswered, "data-key": "choice" },
        h("div.dates", {}, dateField("Arrival", "check_in", hotel.today), dateField("Departure", "check_out", daysAfter(hotel.today, 1))),
        zoneNote(hotel),
        h("p.alert.fault", { id: "dates-fault", role: "alert", "data-key": "dates" }, this.datesFault || this.readFault),
        this.readFault && button("Try again", () => this.read(), "wide"),
        !this.vacancies && !this.datesFault && !this.readFault && h("p.note", { "data-key": "looking" }, "Looking for rooms…"),
        this.form())));
  }
}
