// What a buyer's browser remembers: its bookings, its places in waiting rooms, and any hold whose reply has not come.

import { Refusal, get } from "./api.js";
import { clock } from "./dom.js";

/**
 * @template T
 * @typedef {T & Pick<Account, "state" | "expires_at"> & {token: string}} Own
 */

const PREFIX = "maitred.buyer.";
/** A booking is listed for this long after its end, in case the buyer looks for a refund. */
const AFTER_END_MS = 7 * 24 * 3600 * 1000;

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

/** @param {Own<{}>} booking */
export function isActive({ state, expires_at }) {
  return state === "confirmed" || (state === "pending" && Date.parse(expires_at) > clock.now());
}

/**
 * The bookings of one kind that this browser has made or opened.
 * @template {object} T What is kept of each, to list it by.
 */
export class OwnBookings {
  /**
   * @param {object} kind
   * @param {string} kind.name They are stored under this.
   * @param {string} kind.route With a token after it, this reads one.
   * @param {(booking: T) => T} kind.keep Picks what is kept from a whole booking.
   * @param {(kept: T) => [number, number]} kind.span When it starts and ends.
   * @param {(asked: any, outcome: Outcome) => T} [kind.held] What is kept of a new hold, if not just what was asked for.
   */
  constructor(kind) {
    this.kind = kind;
  }

  /** Lists them by their starts, with those that are over last. */
  list() {
    const names = [...new Set([...storedNames(), ...unstored.keys()])].filter((name) => name.startsWith(`${this.kind.name} `));
    const all = /** @type {Own<T>[]} */ (names.map(recall).filter(Boolean));
    const isOver = (/** @type {Own<T>} */ booking) => Number(!isActive(booking) || this.isPast(booking));
    return all.sort((one, other) => isOver(one) - isOver(other) || this.kind.span(one)[0] - this.kind.span(other)[0]);
  }

  /** @param {T} booking */
  isPast(booking) {
    return this.kind.span(booking)[1] < clock.now();
  }

  /**
   * A hold that has ended with no money taken is of no more interest, and is forgotten.
   * @param {string} token
   * @param {T & Pick<Account, "state" | "expires_at" | "payments">} booking
   */
  remember(token, booking) {
    const { name, keep, span } = this.kind;
    const { state, expires_at, payments } = booking;
    const isOver = state === "expired" || state === "cancelled";
    if (isOver && payments.every((payment) => payment === "declined")) return remember(`${name} ${token}`, null);
    remember(`${name} ${token}`, { token, state, expires_at, ...keep(booking) }, span(booking)[1] + AFTER_END_MS - clock.now());
  }

  /**
   * Reads bookings again, since the staff or another device may have changed them. One that cannot be read stays as it was.
   * @param {Own<T>[]} bookings By default, those that are not past.
   */
  async refresh(bookings = this.list().filter((booking) => !this.isPast(booking))) {
    for (const { token } of bookings) {
      try {
        this.remember(token, (await get(`${this.kind.route}/${token}`)).booking);
      } catch (fault) {
        if (!(fault instanceof Refusal) || fault.problem.status === 429) return;
      }
    }
  }
}
