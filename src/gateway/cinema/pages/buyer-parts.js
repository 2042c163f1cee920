// The parts and the words that several of a cinema's pages for buyers have.

import { h } from "./dom.js";
import { query, refundTerms } from "./purchase-parts.js";
import { counted, showtime } from "./words.js";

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
 * @param {RefundTier[]} refunds
 * @param {Show} film
 */
export function ticketTerms(refunds, film) {
  return refundTerms(refunds, film.starts_at, "the start", "These tickets");
}
