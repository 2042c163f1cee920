// Times, money and counts, as people say them.

/** @param {number} seconds */
export function minutes(seconds) {
  const whole = Math.max(0, Math.floor(seconds / 60));
  return whole < 100 ? `${whole} min` : `${Math.floor(whole / 60)} h ${String(whole % 60).padStart(2, "0")}`;
}

/** @param {number} seconds */
export function countdown(seconds) {
  const whole = Math.max(0, Math.ceil(seconds));
  return `${Math.floor(whole / 60)}:${String(whole % 60).padStart(2, "0")}`;
}

/** @param {Wait} quote */
export function range(quote) {
  const [least, most] = [Math.floor(quote.min_wait_seconds / 60), Math.ceil(quote.max_wait_seconds / 60)];
  return most <= 0 ? "no wait" : least <= 0 ? `under ${most}\u00a0min` : `${least}–\u2060${most}\u00a0min`;
}

/**
 * @param {string | number} time
 * @param {string} timeZone
 */
export function timeOfDay(time, timeZone) {
  return new Date(time).toLocaleTimeString([], { timeZone, timeStyle: "short" });
}

/**
 * @param {string | number} time
 * @param {string} timeZone
 */
function day(time, timeZone) {
  return new Date(time).toLocaleDateString([], { timeZone, weekday: "short", day: "numeric", month: "short" });
}

/** @param {Show} show */
export function showtime(show) {
  return `${day(show.starts_at, show.timezone)}, ${timeOfDay(show.starts_at, show.timezone)}`;
}

/**
 * @param {number} amount In minor units.
 * @param {{currency: string, decimals: number}} units
 */
export function money(amount, { currency, decimals }) {
  const digits = { minimumFractionDigits: decimals, maximumFractionDigits: decimals };
  return (amount / 10 ** decimals).toLocaleString([], { style: "currency", currency, ...digits });
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function counted(count, noun) {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {string} text */
export function sentence(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** @param {string} label Such as `step_free`. */
export function feature(label) {
  return sentence(label.replaceAll("_", " "));
}
