// The journeys that a search finds, and the sheet that holds one.

import { get } from "./api.js";
import { dayWords, daysAfter } from "./calendar.js";
import { button, closeSheet, form, h, openSheet, show } from "./dom.js";
import { dayShift, endsOf, flightWords, itinerary, lengthWords, localTime, ownTrips, tripTerms, zoneNote } from "./flight-parts.js";
import { HoldForm, unansweredHold } from "./purchase-hold.js";
import { phoneField } from "./purchase-parts.js";
import { counted, feature, money } from "./words.js";

/** @typedef {{from: string, to: string, date: string, passengers: string, cabin: string}} Search */

/** The gateway's holds last as long as the rules' default. */
const HOLD_SECONDS = 600;
const FEW_SEATS = 9;
/** What is said of the flight that a refusal names. */
const LEG_REFUSALS = /** @type {Record<string, string>} */ ({
  sold_out: "no longer has enough seats",
  sales_closed: "is no longer on sale",
  unknown_flight: "is no longer on sale",
  unknown_cabin: "no longer has that cabin",
  bad_connection: "can no longer be reached in time",
});

/** @param {Journey} journey */
function price(journey) {
  return journey.amount ? money(journey.amount, journey) : "free";
}

/** @param {Leg[]} legs */
function changesWords(legs) {
  const waits = legs.slice(1).map((leg, place) => `${leg.from} (${lengthWords(legs[place].arrives_at, leg.departs_at)})`);
  return waits.length ? `${counted(waits.length, "change")}: ${waits.join(", ")}` : "Direct";
}

export class Journeys extends HoldForm {
  element = h("section.card", { hidden: true });
  found = /** @type {Journey[] | null} */ (null);
  readFault = "";
  /** The journey whose sheet was opened last. */
  chosen = /** @type {{journey: Journey, sheet: HTMLElement} | null} */ (null);
  /** It is kept for the next journey, if one is refused. */
  phone = "";

  /** @param {Search | null} search */
  constructor(search) {
    super("/v1/trips", ownTrips);
    this.search = search;
    /** The legs of the latest hold, by which a refusal's flight is named. */
    this.asked = /** @type {Leg[]} */ (unansweredHold(this.path)?.asked.legs ?? []);
  }

  async open() {
    await Promise.all([this.finish(), this.read()]);
    this.draw();
    // On a phone, the form would otherwise hide what it has found.
    if (this.search) this.element.querySelector("h2")?.focus();
    if (this.search) this.element.scrollIntoView({ block: "nearest" });
  }

  async read() {
    if (!this.search) return;
    [this.found, this.readFault] = [null, ""];
    this.draw();
    try {
      this.found = await get(`/v1/journeys?${new URLSearchParams(this.search)}`);
    } catch (fault) {
      this.readFault = /** @type {Error} */ (fault).message;
    }
    this.draw();
  }

  /** @param {Journey} journey */
  choose(journey) {
    const { from, to } = endsOf(journey.legs);
    this.chosen = { journey, sheet: openSheet(`${from} to ${to}`) };
    this.trouble = this.phoneFault = "";
    this.draw();
  }

  /**
   * @param {Journey} journey
   * @param {FormData} fields
   */
  hold({ legs }, fields) {
    const passengers = Number(this.search?.passengers);
    [this.asked, this.phone] = [legs, String(fields.get("phone")).trim()];
    const wish = { legs: legs.map(({ flight_id, cabin }) => ({ flight_id, cabin })), passengers, phone: this.phone || null };
    return this.ask(wish, { legs, passengers }, HOLD_SECONDS);
  }

  /** @param {unknown} fault */
  explain(fault) {
    super.explain(fault);
    if (this.phoneFault && this.chosen) return;
    // Any other way on is among the journeys, or is the button that checks again.
    this.trouble ||= this.phoneFault;
    this.draw();
    closeSheet();
    /** @type {HTMLElement} */ (this.element.querySelector(".alert")).focus();
  }

  /** @param {Problem} problem */
  onRefusal({ code, outcome }) {
    this.read();
    const leg = this.asked.find(({ flight_id }) => flight_id === outcome?.flight_id);
    if (!leg || !LEG_REFUSALS[code]) return "";
    return `Flight ${flightWords(leg)} ${LEG_REFUSALS[code]}. Nothing is held, and you have not been charged. Please choose another journey, or another day.`;
  }

  /** @param {Journey} journey */
  entry(journey) {
    const { legs, seats_left } = journey;
    const ends = endsOf(legs);
    const cabins = [...new Set(legs.map(({ cabin }) => feature(cabin)))].join(" and ");
    return button([
      h("span.who", {},
        h("span.times", {}, `${localTime(ends.departs_at)} – ${localTime(ends.arrives_at)} `, dayShift(ends) && h("span.tag", {}, dayShift(ends))),
        h("span.note", {}, `${lengthWords(ends.departs_at, ends.arrives_at)} · ${changesWords(legs)}`),
        h("span.note", {}, `${cabins}${seats_left <= FEW_SEATS ? ` · ${counted(seats_left, "seat")} left` : ""}`)),
      h("strong.price", {}, price(journey)),
    ], () => this.choose(journey), "row.journey", { "data-key": legs.map(({ flight_id }) => flight_id).join(" ") });
  }

  /** @param {Search} search */
  results(search) {
    const { found, readFault } = this;
    const link = (/** @type {string} */ label, /** @type {Partial<Search>} */ change) =>
      h("a.row", { href: `/flights?${new URLSearchParams({ ...search, ...change })}`, "data-key": label }, label);
    if (readFault) return [h("p.alert.fault", { role: "alert", "data-key": "unread" }, readFault), button("Try again", () => this.read(), "wide")];
    if (!found) return h("p.note", { "data-key": "looking" }, "Looking for flights…");
    const party = counted(Number(search.passengers), "passenger");
    return [
      found.length
        ? [h("p.note", { "data-key": "prices" }, `Each price is the total for ${party}.`), zoneNote(), found.map((journey) => this.entry(journey))]
        : h("p", { "data-key": "none" }, `No journey on this day has seats for ${party}${search.cabin && " in that cabin"}.`),
      !found.length && search.cabin && link("Look in every cabin", { cabin: "" }),
      h("div.days", {}, link("The day before", { date: daysAfter(search.date, -1) }), link("The day after", { date: daysAfter(search.date, 1) })),
    ];
  }

  /** @param {Journey} journey */
  offer(journey) {
    if (!journey.has_till && journey.amount > 0) return h("p.alert", {}, "This airline takes no payment here. Please buy at its desk.");
    return form((fields) => this.hold(journey, fields),
      phoneField("Mobile with its country code, to get your ticket by text (optional)", this.phoneFault, { value: this.phone }),
      h("p.note", {}, journey.consent),
      journey.amount > 0 && h("p.note", {}, tripTerms(journey)),
      h("button.primary.wide", {}, `Hold ${counted(Number(this.search?.passengers), "seat")} for ${price(journey)}`));
  }

  draw() {
    const { search, chosen, isUnanswered } = this;
    this.element.hidden = !search && !isUnanswered && !this.trouble;
    show(this.element,
      search && h("h2", { tabindex: -1 }, `${search.from} to ${search.to}, ${dayWords(search.date)}`),
      h("p.alert", { role: "alert", tabindex: -1, "data-key": "trouble" }, this.trouble),
      this.checkAgain("seats"),
      search && !isUnanswered && this.results(search));
    if (chosen) show(chosen.sheet, itinerary(chosen.journey.legs), this.offer(chosen.journey));
  }
}
