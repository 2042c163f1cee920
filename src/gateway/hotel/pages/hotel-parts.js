// What the page that finds rooms and the page of a stay both have.

import { dayWords, daysAfter, daysBetween } from "./calendar.js";
import { h } from "./dom.js";
import { OwnBookings } from "./purchase-memory.js";
import { refundTerms } from "./purchase-parts.js";
import { counted } from "./words.js";

/** @type {OwnBookings<StayDates & {hotel: Hotel}>} */
export const ownStays = new OwnBookings({
  name: "stay",
  route: "/v1/stays",
  keep: ({ hotel, check_in, check_out }) => ({ hotel, check_in, check_out }),
  // By this time the day of departure is over in every zone, or nearly so.
  span: ({ check_in, check_out }) => [Date.parse(check_in), Date.parse(daysAfter(check_out, 1))],
});

/**
 * @param {Hotel} hotel
 * @param {StayDates} [dates]
 */
export function roomsAddress({ hotel_id }, dates) {
  return `/hotels?${new URLSearchParams({ hotel: hotel_id, ...(dates && { check_in: dates.check_in, check_out: dates.check_out }) })}`;
}

export function trail() {
  return h("nav", { "aria-label": "Steps" }, h("a", { href: "/hotels" }, "Hotels and your stays"));
}

/** @param {StayDates} dates */
export function nightsOf({ check_in, check_out }) {
  return daysBetween(check_in, check_out);
}

/** @param {StayDates} dates */
export function stayWords(dates) {
  return `${dayWords(dates.check_in)} to ${dayWords(dates.check_out)} · ${counted(nightsOf(dates), "night").replace(" ", "\u00a0")}`;
}

/** @param {Pick<Vacancies, "hotel" | "refunds" | "refunds_from">} offer */
export function stayTerms({ hotel, refunds, refunds_from }) {
  return refundTerms(refunds, refunds_from, `the day of arrival begins in ${hotel.city}`, "This stay");
}

/** @param {Hotel} hotel */
export function zoneNote({ timezone }) {
  return h("p.note", { "data-key": "zone" }, `Dates are by the hotel's clock (${timezone.replaceAll("_", " ")}).`);
}
