// What a guest's browser remembers between pages: its places in line, its latest booking, its language, and any request whose reply was lost.

const PREFIX = "maitred.guest.";
/** No place in line lasts this long, so one that was never seen to end is dropped then. */
const PLACE_MS = 24 * 3600 * 1000;

/**
 * A browser may refuse to store anything. The pages then work without a memory, so these functions never throw.
 * @param {string} name
 * @returns {any}
 */
export function recall(name) {
  try {
    return JSON.parse(localStorage.getItem(PREFIX + name) ?? "null");
  } catch {
    return null;
  }
}

/**
 * @param {string} name
 * @param {unknown} value Null forgets it.
 */
export function remember(name, value) {
  try {
    if (value === null) localStorage.removeItem(PREFIX + name);
    else localStorage.setItem(PREFIX + name, JSON.stringify(value));
  } catch {
    // See `recall`.
  }
}

/**
 * The places that this browser has taken, each as the tokens of its door and its visit.
 * @returns {{door: string, visit: string, at: number}[]}
 */
export function places() {
  const all = recall("places");
  return Array.isArray(all) ? all.filter((place) => Date.now() - place.at < PLACE_MS) : [];
}

/**
 * @param {string} door
 * @param {string} visit
 */
export function rememberPlace(door, visit) {
  const others = places().filter((place) => place.visit !== visit);
  remember("places", [...others, { door, visit, at: Date.now() }]);
}

/** @param {string} visit */
export function forgetPlace(visit) {
  const others = places().filter((place) => place.visit !== visit);
  remember("places", others.length > 0 ? others : null);
}

/**
 * The token of the visit that this browser has booked on a booking page within the last day.
 * @param {string} bookingPage The page's token.
 * @returns {string | null}
 */
export function latestBooking(bookingPage) {
  const booking = recall("booking");
  const isRecent = Date.now() - booking?.at < PLACE_MS;
  if (!isRecent) remember("booking", null);
  return isRecent && booking.bookingPage === bookingPage ? booking.visit : null;
}

/**
 * @param {string} bookingPage
 * @param {string} visit
 */
export function rememberBooking(bookingPage, visit) {
  remember("booking", { bookingPage, visit, at: Date.now() });
}

/**
 * Whether a party has left for good. Until then its place is remembered, since the host may give it back.
 * @param {Party} party
 */
export function isOver(party) {
  return party.stage === "left" && (endingOf(party) === "finished" || !party.can_put_back);
}

/**
 * Why a party left, as its guests see it. If closing has ended a meal, they have still had it.
 * @param {Party} party
 */
export function endingOf(party) {
  return party.left_because === "closed" && party.table_id ? "finished" : party.left_because;
}
