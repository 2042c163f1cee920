// Making and changing a booking, and reading it back to the guest.

import { get, randomId } from "./api.js";
import { button, choice, closeSheet, field, form, h, notify, show } from "./dom.js";
import { guards, perform, warningWords } from "./host-actions.js";
import { depositField, depositWords } from "./host-deposit.js";
import {
  Duplicates, LatestAnswer, changed, filledIn, guestFields, input, needsField, readFields, sizeField,
} from "./host-fields.js";
import { fetchContact } from "./host-party.js";
import { openFound } from "./host-search.js";
import { actions, openFormSheet, openLiveSheet, openWhenLoaded } from "./host-sheet.js";
import { goTo, redraw, state } from "./host-state.js";
import {
  clockTime, dateWords, dayAndTime, fieldValues, localTime, localTimeAfter, partyName, serviceDate, startOf, tableWords,
} from "./host-words.js";
import { counted, feature, sentence } from "./words.js";

export function openNewBooking() {
  new BookingForm(null, {}).open("Book a table");
}

/** @param {StaffParty} party */
export function openChangeBooking(party) {
  const title = `Change the booking of ${partyName(party)}`;
  return openWhenLoaded(title, fetchContact(party.party_id), (contact) => new BookingForm(party, contact).open(title));
}

class BookingForm {
  /** @type {LatestAnswer<string[]>} */
  freeTimes = new LatestAnswer((query) => get(`${state.path}/availability?${query}`));
  timesBox = h("div.times", { role: "group", "aria-label": "Free times" });
  footer = h("div.submit");
  /** What the rules have refused for want of room, and why. The host may then book just that anyway. */
  refusal = { request: "", reason: "" };
  /** The free time that was tapped last. Its instant is exact even in the hour that comes twice when the clocks go back. */
  tapped = { date: "", time: "", instant: "" };

  /**
   * @param {StaffParty | null} booking The booking to change, or null for a new one.
   * @param {GuestContact} contact
   */
  constructor(booking, contact) {
    this.booking = booking;
    this.partyId = booking?.party_id ?? randomId();
    this.duplicates = new Duplicates(this.partyId);
    this.form = form(() => this.submit(),
      h("div.halves", {},
        h("div", {}, sizeField(booking?.size ?? 2), this.whenFields(), this.timesBox, this.roomFields()),
        h("div", {}, guestFields({ ...booking, ...contact }, { needsName: !booking }), !booking && depositField())),
      this.footer);
    this.before = this.read();
  }

  whenFields() {
    const { booking } = this;
    const { today } = state.stand;
    const date = booking ? serviceDate(startOf(booking)) : state.date > today ? state.date : today;
    const timeOf = (/** @type {string | undefined} */ time) => time && fieldValues(time).time;
    return h("div.when-fields", {},
      field("Day", { name: "date", type: "date", value: date, max: "9999-12-31", required: true }),
      field("Time", { name: "time", type: "time", value: timeOf(booking?.starts_at), required: true }),
      // Left empty, the end follows the start and the size. Only a private party must have its own.
      field("Until", { name: "until", type: "time", value: booking?.private && timeOf(booking.ends_at) }));
  }

  roomFields() {
    const isPrivate = h("div.private", {},
      choice("Private party", { type: "checkbox", name: "private" }),
      h("span.note", {}, "It takes every table with its needs, or else the whole room."));
    return [needsField(this.booking?.needs), !this.booking && isPrivate];
  }

  /** @param {string} title */
  open(title) {
    openFormSheet(title, this.form, () => this.draw());
  }

  /** @param {string} name */
  value(name) {
    return input(this.form, name).value;
  }

  isPrivate() {
    return Boolean(this.booking ? this.booking.private : input(this.form, "private").checked);
  }

  takesDeposit() {
    return !this.booking && input(this.form, "take_deposit").checked;
  }

  /** Returns the fields of the event. Its times come from the day and time that the form shows. */
  read() {
    const [date, time, until] = ["date", "time", "until"].map((name) => this.value(name));
    const start = date && time && localTime(date, time);
    const starts_at = this.tapped.date === date && this.tapped.time === time ? this.tapped.instant : start;
    const ends_at = start && until && localTimeAfter(start, until);
    return { ...readFields(this.form), starts_at, ends_at };
  }

  /** The part of the form that decides whether there is room. */
  request() {
    const { size, needs, starts_at, ends_at } = this.read();
    return JSON.stringify([size, needs, starts_at, ends_at, this.isPrivate()]);
  }

  draw() {
    const fields = this.read();
    const date = this.value("date");
    const query = new URLSearchParams({ date, size: String(fields.size), needs: fields.needs.join() });
    if (this.booking) query.set("party_id", this.partyId);
    this.freeTimes.ask(date && fields.size > 0 && !this.isPrivate() ? String(query) : "");
    if (!this.booking) this.duplicates.watch(fields, date);
    input(this.form, "until").required = this.isPrivate();
    input(this.form, "phone").required = this.takesDeposit();

    const isRefused = this.refusal.request === this.request();
    const when = fields.starts_at && ` ${dateWords(date)} at ${this.value("time")} for ${fields.size}`;
    const verb = isRefused ? "Book anyway" : this.usualVerb();
    show(this.timesBox, this.times());
    show(this.footer,
      this.duplicates.notice(openFound),
      isRefused && h("p.alert", { role: "alert" }, `${this.refusal.reason} ${this.waysOut(fields.size)}`),
      h(`button.wide.${isRefused ? "danger" : "primary"}`, { "data-key": verb }, verb, when && `:${when}`));
  }

  /** @param {number} size */
  waysOut(size) {
    const isTooLarge = size > state.stand.restaurant.largest_party && !this.isPrivate();
    if (isTooLarge) return "If you book anyway, it gets several tables, as a private party.";
    return "Choose another time, or book anyway.";
  }

  usualVerb() {
    if (this.booking) return "Save";
    return this.duplicates.list().length > 0 ? "Book as well" : "Book";
  }

  times() {
    const { question, value, fault } = this.freeTimes;
    const note = (/** @type {string} */ words) => h("p.empty", {}, words);
    if (this.isPrivate()) return note("Give the time at which the party starts, and until when it stays.");
    if (!question) return note("Give the day and the number of guests.");
    if (!value) return note(fault || "Looking for free times…");
    if (value.length === 0) return note("That day is full, or takes no bookings. To book anyway, type a time.");
    return value.map((instant) => {
      const { time } = fieldValues(instant);
      const choose = () => {
        input(this.form, "time").value = time;
        this.tapped = { date: this.value("date"), time, instant };
        redraw();
      };
      const isChosen = time === this.value("time");
      return button(clockTime(instant), choose, "", { "data-key": instant, "aria-pressed": String(isChosen) });
    });
  }

  async submit() {
    if (await this.duplicates.hasNews()) return;
    const [fields, request] = [this.read(), this.request()];
    const changes = changed(fields, this.before);
    if (this.booking && Object.keys(changes).length === 0) return closeSheet();
    if (changes.ends_at === "") delete changes.ends_at;

    const event = this.booking
      ? { type: "change_reservation", ...guards(this.booking), ...changes }
      : { type: "reserve", party_id: this.partyId, ...filledIn(fields), private_party: this.isPrivate() || undefined };
    const deposit = this.takesDeposit() ? { take_deposit: true } : {};
    const override = this.refusal.request === request ? { accepted: true, send_link: true } : {};
    const name = partyName(fields);
    const title = this.booking ? "Booking changed" : "Booked";
    const offerAnyway = (/** @type {string} */ reason) => {
      this.refusal = { request, reason };
      this.freeTimes.askAgain();
      redraw();
    };
    await perform({
      event: { ...event, ...deposit, ...override },
      about: name,
      done: (outcome) => `${name} is booked for ${dayAndTime(String(outcome.starts_at))}.`,
      next: (outcome) => readBack(title, outcome, { ...fields, ...deposit, private: this.isPrivate() }),
      refused: {
        no_availability: offerAnyway,
        no_phone: () => notify("The link to pay cannot be texted to them. Give a mobile number, or book with no deposit.", true),
      },
    });
  }
}

/**
 * The day, size, table and phone are as the restaurant has stored them, so that a slip is heard while the guest is there.
 * @param {string} title
 * @param {HostOutcome} outcome
 * @param {ReturnType<typeof readFields> & {private: boolean, take_deposit?: boolean}} fields
 */
function readBack(title, outcome, fields) {
  const [start, end] = [String(outcome.starts_at), String(outcome.ends_at)];
  let phone = fields.phone && "…";
  if (fields.phone) {
    fetchContact(String(outcome.party_id))
      .then((contact) => (phone = contact.phone ?? `${fields.phone}, which cannot be texted`), () => (phone = fields.phone))
      .then(redraw);
  }
  let thatDay = /** @type {StaffParty[]} */ ([]);
  let deposit = fields.take_deposit ? "…" : "";
  if (outcome.warning || deposit) {
    const onDiary = (/** @type {DiaryDay} */ diary) => {
      thatDay = diary.reservations;
      const booked = thatDay.find((party) => party.party_id === outcome.party_id);
      if (booked?.deposit) deposit = depositWords(booked, booked.deposit);
      else deposit &&= booked ? "None is due for this party on this day" : "See the diary";
    };
    // Without the names, the warning still says that somebody has lost a table.
    get(`${state.path}/diary?date=${serviceDate(start)}`)
      .then(onDiary, () => (deposit &&= "See the diary"))
      .then(redraw);
  }
  const showInDiary = () => {
    closeSheet();
    goTo("diary", serviceDate(start));
  };
  const fact = (/** @type {string} */ label, /** @type {string} */ words) =>
    words && h("div", {}, h("dt", {}, label), h("dd", {}, h("bdi", {}, words)));
  openLiveSheet(title, () => [
    h("p.read-back", {},
      h("bdi", {}, partyName(fields)), `, ${counted(outcome.size ?? fields.size, "guest")}, `,
      h("b", {}, `${dateWords(fieldValues(start).date, "long")} at ${clockTime(start)}`)),
    outcome.warning && h("p.alert", {}, warningWords(outcome.warning, thatDay)),
    h("dl.facts", {},
      fact("Table", `${sentence(tableWords({ ...outcome, private: fields.private }))}, until ${clockTime(end)}`),
      fact("Mobile", phone || "None, so they get no texts"),
      fact("Deposit", deposit),
      fact("Email", fields.email),
      fact("Needs", fields.needs.map(feature).join(", ")),
      fact("Tags", fields.tags.join(", ")),
      fact("Notes", fields.notes)),
    actions(button("Show in the diary", showInDiary), button("Done", closeSheet, "primary")),
  ]);
}
