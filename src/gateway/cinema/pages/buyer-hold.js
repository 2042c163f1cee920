// Asks for a hold so that it is made once and never lost. The request and its key are stored before it is sent, and
// whichever page comes next sends the same again until there is an answer.

import { Refusal, post, randomId } from "./api.js";
import { recall, remember, rememberBooking } from "./buyer-memory.js";

/**
 * @typedef {{seats?: string[], quantity?: number, seat_type?: string, phone: string | null, queue_ticket?: string}} Wish
 * @typedef {{wish: Wish, key: string, film: Show}} HoldRequest
 */

/**
 * @param {string} path That of the show.
 * @returns {HoldRequest | null}
 */
export function unansweredHold(path) {
  return recall(`hold ${path}`);
}

/**
 * @param {string} path
 * @param {Wish} wish
 * @param {SeatMap} map
 */
export function askForHold(path, wish, map) {
  // Another tab may have asked a moment ago. After `hold_seconds`, whatever was held has been let go.
  if (!unansweredHold(path)) remember(`hold ${path}`, { wish, key: randomId(), film: map.show }, map.hold_seconds * 1000);
  return finishHold(path);
}

/**
 * Sends the stored request, and goes to its booking. It returns false if there is none.
 * @param {string} path
 */
export async function finishHold(path) {
  const request = unansweredHold(path);
  if (!request) return false;
  try {
    const { link, outcome } = await post(`${path}/holds`, request.wish, request.key);
    const { pathname } = new URL(link);
    const tickets = [{ show: request.film, seats: outcome.seats ?? [], quantity: outcome.quantity, prices: [], waived: [], admitted: [], refund_percent: 0 }];
    rememberBooking(pathname.split("/")[2], { state: "pending", expires_at: outcome.expires_at, tickets, payments: [] });
    remember(`hold ${path}`, null);
    location.assign(pathname);
    return true;
  } catch (fault) {
    // A limit on requests says nothing of what became of an earlier try.
    if (fault instanceof Refusal && fault.problem.status !== 429) remember(`hold ${path}`, null);
    throw fault;
  }
}
