// What the search and the page of a trip both have. Every time comes with its airport's offset, and is shown by that
// airport's clock, whatever zone the device is in.

import { dayWords, daysBetween } from "./calendar.js";
import { h } from "./dom.js";
import { OwnBookings } from "./purchase-memory.js";
import { refundTerms } from "./purchase-parts.js";
import { counted, feature, timeOfDay } from "./words.js";

const OFFSET = /(Z|[+-]\d\d:\d\d)$/;

/** @type {OwnBookings<{legs: Leg[], passengers: number}>} */
export const ownTrips = new OwnBookings({
  name: "trip",
  route: "/v1/trips",
  keep: ({ legs, passengers }) => ({ legs, passengers }),
  span: ({ legs }) => [Date.parse(legs[0].departs_at), Date.parse(endsOf(legs).arrives_at)],
});

/** @param {Leg[]} legs */
export function endsOf(legs) {
  const [{ from, departs_at }, { to, arrives_at }] = [legs[0], legs[legs.length - 1]];
  return { from, to, departs_at, arrives_at };
}

/** @param {string} time */
export function localDate(time) {
  return time.slice(0, 10);
}

/** @param {string} time */
export function localTime(time) {
  return timeOfDay(time.replace(OFFSET, "Z"), "UTC");
}

/** @param {string} time */
function offsetOf(time) {
  const [, sign, hours, minutes] = time.match(/([+-])0?(\d+):(\d\d)$/) ?? [];
  return sign && Number(hours) + Number(minutes) > 0 ? `UTC${sign === "-" ? "−" : "+"}${hours}${minutes === "00" ? "" : `:${minutes}`}` : "UTC";
}

/** @param {string} time */
export function momentWords(time) {
  return `${dayWords(localDate(time))}, ${localTime(time)} (${offsetOf(time)})`;
}

/**
 * Says by how many days an arrival's date differs from the departure's, if it does.
 * @param {Pick<Leg, "departs_at" | "arrives_at">} ends
 */
export function dayShift({ departs_at, arrives_at }) {
  const days = daysBetween(localDate(departs_at), localDate(arrives_at));
  return days ? `${days > 0 ? "+" : "−"}${counted(Math.abs(days), "day")}` : "";
}

/**
 * @param {string} start
 * @param {string} end
 */
export function lengthWords(start, end) {
  const minutes = Math.round((Date.parse(end) - Date.parse(start)) / 60000);
  return [minutes >= 60 && `${Math.floor(minutes / 60)}\u00a0h`, (minutes < 60 || minutes % 60 > 0) && `${minutes % 60}\u00a0min`].filter(Boolean).join("\u00a0");
}

/**
 * An id begins with its chain, which is the same for every leg.
 * @param {Leg} leg
 */
export function flightName({ flight_id }) {
  return flight_id.slice(flight_id.indexOf("/") + 1);
}

/** @param {Leg} leg */
export function flightWords(leg) {
  return `${flightName(leg)} from ${leg.from} to ${leg.to}`;
}

/** @param {{legs: Leg[], refunds: RefundTier[]}} trip */
export function tripTerms({ legs, refunds }) {
  return refundTerms(refunds, legs[0].departs_at, legs.length > 1 ? "the first flight leaves" : "the flight leaves", "This trip");
}

/**
 * Lists the flights, with the waits between them.
 * @template {Leg} L
 * @param {L[]} legs
 * @param {(leg: L) => Child} [more] What else is shown of each.
 */
export function itinerary(legs, more) {
  const end = (/** @type {string} */ airport, /** @type {string} */ time) =>
    h("div", {}, h("strong.places", {}, `${localTime(time)} ${airport}`), h("span.note", {}, dayWords(localDate(time))), h("span.note", {}, offsetOf(time)));
  const change = (/** @type {Leg} */ last, /** @type {Leg} */ next) => h("p.change", {}, Date.parse(next.departs_at) > Date.parse(last.arrives_at)
    ? `Change at ${next.from}, with ${lengthWords(last.arrives_at, next.departs_at)} to wait`
    : `The next flight leaves ${next.from} before you land there`);
  return [
    h("ol.legs", {}, legs.map((leg, place) => h("li", { "data-key": leg.flight_id },
      place > 0 && change(legs[place - 1], leg),
      h("p.note", {}, `Flight ${flightName(leg)} · ${feature(leg.cabin)} · ${lengthWords(leg.departs_at, leg.arrives_at)}`),
      h("div.ends", {}, end(leg.from, leg.departs_at), h("span", { role: "img", "aria-label": "to" }, "→"), end(leg.to, leg.arrives_at)),
      more?.(leg)))),
    zoneNote(),
  ];
}

export function zoneNote() {
  return h("p.note", { "data-key": "zone" }, "Each time is local to its airport.");
}
