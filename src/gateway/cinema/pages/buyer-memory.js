// What a buyer's browser remembers: its bookings, its places in waiting rooms, and any hold whose reply has not come.

import { Refusal, get } from "./api.js";
import { clock } from "./dom.js";

/**
 * @typedef {Pick<Booking, "state" | "expires_at" | "tickets"> & {token: string}} OwnBooking
 */

const PREFIX = "maitred.buyer.";
/** A booking is listed for this long after its show, in case the buyer looks for a refund. */
const AFTER_SHOW_MS = 7 * 24 * 3600 * 1000;

/** A browser may refuse to store anything. What it has refused then lasts as long as the page. */
const unstored = /** @type {Map<string, unknown>} */ (new Map());

/**
 * @param {string} name
 * @returns {any}
 */
export function recall(name) {
  if (unstored.has(name)) return unstored.get(name);
  try {
    const kept = JSON.parse(localStorage.getItem(PREFIX + name) ?? "null");
    return kept?.until > Date.now() ? kept.value : null;
  } catch {
    return null;
  }
}

/**
 * @param {string} name
 * @param {unknown} value Null forgets it.
 * @param {number} lastsMs
 */
export function remember(name, value, lastsMs = 0) {
  try {
    if (value === null) localStorage.removeItem(PREFIX + name);
    else localStorage.setItem(PREFIX + name, JSON.stringify({ value, until: Date.now() + lastsMs }));
    unstored.delete(name);
  } catch {
    unstored.set(name, value);
  }
}

function storedNames() {
  try {
    return Object.keys(localStorage).filter((key) => key.startsWith(PREFIX)).map((key) => key.slice(PREFIX.length));
  } catch {
    return [];
  }
}

// What has run out is erased, since it may have a phone in it.
for (const name of storedNames()) if (recall(name) === null) remember(name, null);

/**
 * Lists the bookings that this browser has made or opened, by the start of their shows.
 * @param {{cinema_id: string, show_id: string}} [film] With this, only those that have seats at that show are listed.
 */
export function ownBookings(film) {
  const names = [...new Set([...storedNames(), ...unstored.keys()])].filter((name) => name.startsWith("booking "));
  const all = /** @type {OwnBooking[]} */ (names.map(recall).filter(Boolean));
  const isThere = (/** @type {OwnBooking} */ booking) =>
    isActive(booking) && booking.tickets.some(({ show }) => show.cinema_id === film?.cinema_id && show.show_id === film.show_id);
  const start = (/** @type {OwnBooking} */ booking) => Date.parse(booking.tickets[0].show.starts_at);
  return all.filter((booking) => !film || isThere(booking)).sort((one, other) => start(one) - start(other));
}

/** @param {OwnBooking} booking */
export function isActive({ state, expires_at }) {
  return state === "confirmed" || (state === "pending" && Date.parse(expires_at) > clock.now());
}

/**
 * A hold that has ended with no money taken is of no more interest, and is forgotten.
 * @param {string} token
 * @param {Pick<Booking, "state" | "expires_at" | "tickets" | "payments">} booking
 */
export function rememberBooking(token, booking) {
  const isOver = booking.state === "expired" || booking.state === "cancelled";
  if (isOver && booking.payments.every((payment) => payment === "declined")) return remember(`booking ${token}`, null);
  const { state, expires_at, tickets } = booking;
  const end = Math.max(...tickets.map(({ show }) => Date.parse(show.ends_at)));
  remember(`booking ${token}`, { token, state, expires_at, tickets }, end + AFTER_SHOW_MS - clock.now());
}

/**
 * Reads bookings again, since the staff or another device may have changed them. One that cannot be read stays as it was.
 * @param {OwnBooking[]} bookings
 */
export async function refresh(bookings) {
  for (const { token } of bookings) {
    try {
      rememberBooking(token, /** @type {Purchase} */ (await get(`/v1/bookings/${token}`)).booking);
    } catch (fault) {
      if (!(fault instanceof Refusal) || fault.problem.status === 429) return;
    }
  }
}
