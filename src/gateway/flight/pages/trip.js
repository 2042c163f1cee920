// A trip: its flights, checking in for each, and what the airline has changed.

import { post, token } from "./api.js";
import { button, clock, closeSheet, h, loadStyles, openSheet, show } from "./dom.js";
import { endsOf, flightName, flightWords, itinerary, localDate, momentWords, ownTrips, tripTerms } from "./flight-parts.js";
import { followPurchase } from "./purchase.js";
import { counted } from "./words.js";

/** @param {Trip} trip */
function hasCheckedIn({ legs }) {
  return legs.some((leg) => leg.check_in !== "none");
}

/**
 * The first check-in ends the right to a refund, so it is not done by one tap.
 * @param {Trip} trip
 * @param {TripLeg} leg
 */
function checkIn(trip, leg) {
  const send = () => post(`/v1/trips/${token()}/check-in`, { flight_id: leg.flight_id }).finally(closeSheet);
  if (trip.refundable === undefined) return send();
  show(openSheet(`Check in for ${flightName(leg)}?`),
    h("p", {}, `This checks in ${counted(trip.passengers, "passenger")} from ${leg.from} to ${leg.to}. After that you cannot cancel the trip here.`),
    h("div.actions", {}, button("Check in", send, "primary"), button("Not yet", closeSheet)));
}

/**
 * @param {Trip} trip
 * @param {TripLeg} leg
 */
function standing(trip, leg) {
  const say = (/** @type {string} */ words) => h("p.standing", { role: "status", "data-key": "standing" }, words);
  if (leg.flight_id === trip.cancelled_flight_id) return say("Cancelled by the airline");
  if (trip.state !== "confirmed") return null;
  if (leg.check_in === "no_seat") return say("This flight is overbooked, and has no seat for you. Please go to the airline's desk.");
  if (leg.check_in === "done") return say("✓ Checked in");
  if (Date.parse(leg.departs_at) <= clock.now()) return say("Its time of departure has passed");
  return [
    say(leg.check_in === "asked" ? "Checking in…" : ""),
    button("Check in", () => checkIn(trip, leg), "wide", { "aria-label": `Check in for ${flightName(leg)}` }),
  ];
}

/** @param {Trip} trip */
function details(trip) {
  const { from, to } = endsOf(trip.legs);
  return h(`div.ticket.${trip.state}`, { "data-key": "trip" },
    h("h2", {}, `${from} to ${to}`),
    h("p.note", {}, counted(trip.passengers, "passenger")),
    itinerary(trip.legs, (leg) => standing(trip, leg)));
}

/** @param {Trip} trip */
function changes(trip) {
  const { state, legs, warning, cancelled_flight_id, refundable } = trip;
  const cancelled = legs.find(({ flight_id }) => flight_id === cancelled_flight_id);
  const moves = legs.map((leg) =>
    leg.was_to_depart_at && `Flight ${flightWords(leg)} now leaves on ${momentWords(leg.departs_at)}. It was to leave on ${momentWords(leg.was_to_depart_at)}.`);
  const wayOn = state === "pending" ? "You can give up these seats." : refundable === undefined ? "Please ask the airline." : "You can cancel below, or ask the airline.";
  const lines = ["pending", "confirmed"].includes(state)
    ? [...moves, warning && `The new times leave too little time for a change of flights. ${wayOn}`]
    : [cancelled && `The airline has cancelled flight ${flightWords(cancelled)}${legs.length > 1 ? ", so the whole trip is off" : ""}.`];
  return h("div", { role: "alert", "data-key": "changes" }, lines.map((line) => line && h("p.alert", {}, line)));
}

/** @param {Trip} trip */
function searchAgain({ legs, passengers }) {
  const { from, to, departs_at } = endsOf(legs);
  const search = new URLSearchParams({ from, to, date: localDate(departs_at), passengers: String(passengers) });
  return h("a.row", { href: `/flights?${search}` }, "Search for flights again");
}

await loadStyles("flight.css");
followPurchase(/** @type {import("./purchase.js").Goods<Trip>} */ ({
  own: ownTrips,
  words: {
    seller: "airline",
    counter: "the airline's desk",
    places: "seats",
    bought: "seats",
    confirmed: "Your ticket",
    claim: "Get my ticket",
    showCode: "Show this at the airport.",
    list: "Your trips",
  },
  listAddress: "/flights",
  trail: () => h("nav", { "aria-label": "Steps" }, h("a", { href: "/flights" }, "Flights and your trips")),
  details,
  notice: changes,
  heading: (trip) => Boolean(trip.cancelled_flight_id) && "Your flight has been cancelled",
  terms: (trip) => (hasCheckedIn(trip) ? "You have checked in, so only the airline can refund this trip." : tripTerms(trip)),
  again: searchAgain,
}));
