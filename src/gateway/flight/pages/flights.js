// The form that searches for flights, and this browser's trips.

import { dayWords, daysAfter, isDate } from "./calendar.js";
import { field, form, h, loadStyles, page, show } from "./dom.js";
import { Journeys } from "./flight-journeys.js";
import { endsOf, localDate, ownTrips } from "./flight-parts.js";
import { ownLinks, query, readList } from "./purchase-parts.js";
import { counted, feature } from "./words.js";

/** The gateway holds no more for the public. */
const MOST_PASSENGERS = 9;

const [airports, cabins] = /** @type {[string[], string[], unknown]} */ (await Promise.all([readList("/v1/airports"), readList("/v1/cabins"), loadStyles("flight.css")]));
const today = new Date().toLocaleDateString("sv");
const counts = Array.from({ length: MOST_PASSENGERS }, (_, index) => String(index + 1));
const code = (/** @type {unknown} */ typed) => String(typed ?? "").trim().toUpperCase();
const search = {
  from: code(query.from),
  to: code(query.to),
  date: isDate(query.date ?? "") ? query.date : today,
  passengers: counts.includes(query.passengers) ? query.passengers : "1",
  cabin: query.cabin ?? "",
};
const fault = h("p.alert.fault", { role: "alert" });
const trips = h("section.card", { hidden: true });

/** @param {{from: string, to: string}} ends */
function checkAirports({ from, to }) {
  const unknown = [from, to].find((airport) => !airports.includes(airport));
  if (unknown !== undefined) return `No flight leaves or reaches “${unknown}”. Please give an airport's code, such as ${airports[0]}.`;
  return from === to ? "Please choose two different airports." : "";
}

/** @param {FormData} fields */
function submit(fields) {
  const asked = { ...Object.fromEntries([...fields].map(([name, value]) => [name, String(value)])), from: code(fields.get("from")), to: code(fields.get("to")) };
  fault.textContent = checkAirports(asked);
  if (!fault.textContent) location.assign(`/flights?${new URLSearchParams(asked)}`);
}

/**
 * @param {string} label
 * @param {"passengers" | "cabin"} name
 * @param {string[]} values
 * @param {(value: string) => string} say
 */
function menu(label, name, values, say) {
  return h("label.field", {}, label, h("select", { name }, values.map((value) => h("option", { value, selected: value === search[name] }, say(value)))));
}

function searchForm() {
  const airport = (/** @type {string} */ label, /** @type {"from" | "to"} */ name) =>
    field(label, { name, value: search[name], list: "airports", required: true, maxlength: 40, autocomplete: "off", autocapitalize: "characters", spellcheck: "false" });
  return form(submit,
    h("div.search", {},
      airport("From", "from"),
      airport("To", "to"),
      // It may still be yesterday at the airport.
      field("Day", { name: "date", type: "date", value: search.date, min: daysAfter(today, -1), max: "2999-12-31", required: true }),
      menu("Passengers", "passengers", counts, String),
      menu("Cabin", "cabin", [...new Set(["", ...cabins, search.cabin])], (cabin) => feature(cabin) || "The cheapest")),
    h("datalist", { id: "airports" }, airports.map((value) => h("option", { value }))),
    fault,
    h("button.primary.wide", {}, "Search"));
}

function drawTrips() {
  const links = ownLinks(ownTrips, "/f", "Ticket", ({ legs, passengers }) => {
    const { from, to, departs_at } = endsOf(legs);
    return [h("span.name", {}, `${from} to ${to}`), h("span.note", {}, `${dayWords(localDate(departs_at))} · ${counted(passengers, "passenger")}`)];
  });
  trips.hidden = links.length === 0;
  show(trips, h("h2", {}, "Your trips"), links);
}

const isAsked = Boolean(search.from && search.to && airports.length);
if (isAsked) fault.textContent = checkAirports(search);
const journeys = new Journeys(isAsked && !fault.textContent ? search : null);
document.title = isAsked ? `Flights from ${search.from} to ${search.to}` : "Flights";
page.replaceChildren(
  h("section.card", {}, h("h1", {}, "Find a flight"), airports.length ? searchForm() : h("p.empty", {}, "No flights are on sale.")),
  journeys.element,
  trips);
drawTrips();
await Promise.all([journeys.open(), ownTrips.refresh()]);
drawTrips();
