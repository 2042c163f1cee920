// The parts and the words that several of a buyer's pages have.

import { h } from "./dom.js";
import { counted, showtime } from "./words.js";

/** Each step from a city to a show is in the address, so that Back and links work. */
export const query = Object.fromEntries(new URLSearchParams(location.search));

/** @param {Record<string, string>} steps */
export function address(steps) {
  return `/?${new URLSearchParams(steps)}`;
}

export function trail() {
  const { city, movie, show: show_id, tickets } = query;
  const isFirst = location.pathname === "/" && !city && !show_id && !tickets;
  return h("nav", { "aria-label": "Steps" },
    !isFirst && h("a", { href: "/" }, "Cities"),
    city && movie && h("a", { href: address({ city }) }, city),
    city && movie && show_id && h("a", { href: address({ city, movie }) }, movie),
    !tickets && h("a.own-tickets", { href: address({ tickets: "own" }) }, "Your tickets"));
}

export function otherShows() {
  const { city, movie } = query;
  return h("a.row", { href: city ? address({ city, ...(movie && { movie }) }) : "/", "data-key": "other shows" }, "See other shows");
}

/** @param {Show} film */
export function filmHeading(film) {
  return [h("h1", {}, film.title), h("p.note", {}, `${film.cinema} · ${showtime(film)}`)];
}

/**
 * Says when sales open, in the cinema's zone if that is known.
 * @param {string} time
 * @param {Show | undefined} film
 */
export function opening(time, film) {
  return film ? showtime({ ...film, starts_at: time }) : new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
}

/** @param {ShowTickets} tickets */
export function placesOf({ seats, quantity }) {
  return seats.join(", ") || counted(quantity, "place");
}

/**
 * Leads to a booking that this browser has at the show that is on the screen.
 * @param {import("./buyer-memory.js").OwnBooking} booking
 */
export function ownBookingLink({ token, state, tickets }) {
  const places = tickets.filter(({ show }) => show.show_id === query.show).map(placesOf).join(", ");
  const [words, next] = state === "pending" ? [`You are holding ${places}`, "Finish buying, or give up the hold"] : [`You have ${places}`, "Show the ticket"];
  return h("a.row.own", { href: `/b/${token}`, "data-key": token }, h("span.who", {}, h("strong", {}, words), h("span", {}, next)), "›");
}

/**
 * @param {string} label
 * @param {string} fault Why the number was refused, if it was.
 * @param {Record<string, unknown>} attributes
 */
export function phoneField(label, fault, attributes = {}) {
  const state = { "aria-invalid": fault !== "" && "true", "aria-describedby": "phone-fault" };
  return h("div", { "data-key": "phone" },
    h("label.field", {}, label, h("input", { name: "phone", type: "tel", maxlength: 40, autocomplete: "tel", ...state, ...attributes })),
    h("p.alert.fault", { id: "phone-fault", role: "alert" }, fault));
}

export function focusPhone() {
  /** @type {HTMLElement | null} */ (document.querySelector("[name=phone]"))?.focus();
}

/** @param {number} seconds */
function period(seconds) {
  const units = /** @type {[number, string][]} */ ([[86400, "day"], [3600, "hour"], [60, "minute"]]);
  const [length, unit] = units.find(([each]) => seconds % each === 0) ?? [1, "second"];
  return counted(seconds / length, unit);
}

/**
 * Says what a cancellation gives back. The terms whose time has passed are left out.
 * @param {ShowRefund[]} refunds Earliest first.
 * @param {Show} film
 * @param {number} now
 */
export function refundTerms(refunds, film, now) {
  const open = refunds.filter(({ seconds_before }) => Date.parse(film.starts_at) - now >= seconds_before * 1000);
  const said = open.filter(({ percent }) => percent > 0).map(({ seconds_before, percent }) =>
    `${percent === 100 ? "the whole price" : `${percent}%`} back until ${seconds_before ? `${period(seconds_before)} before the start` : "the start"}`);
  return said.length ? `If you cancel, you get ${said.join(", then ")}. After that there is no refund.` : "These tickets cannot be refunded.";
}
