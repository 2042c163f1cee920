// Dates and times on a venue's own clock, whatever zone the device is in.

const DAY_MS = 86400000;

/**
 * Returns a time as a field for a date and time has it, such as 2027-03-05T19:30.
 * @param {string | number} time
 * @param {string} timeZone
 */
export function onClock(time, timeZone) {
  return new Date(time).toLocaleString("sv", { timeZone }).replace(" ", "T").slice(0, -3);
}

/**
 * @param {string | number} time
 * @param {string} timeZone
 */
export function dateOf(time, timeZone) {
  return onClock(time, timeZone).slice(0, 10);
}

/**
 * Returns the moment at which a zone's clock shows a date and time. Of an hour that is repeated, that is the first.
 * @param {string} local
 * @param {string} timeZone
 */
export function instantOf(local, timeZone) {
  const asUtc = Date.parse(`${local}Z`);
  const byOffsetAt = (/** @type {number} */ near) => asUtc - (Date.parse(`${onClock(near, timeZone)}Z`) - near);
  const found = [asUtc - DAY_MS, asUtc + DAY_MS].map(byOffsetAt).find((time) => onClock(time, timeZone) === local);
  if (found === undefined) throw new Error(`The clocks go forward on ${dayWords(local.slice(0, 10))}, and skip ${local.slice(11)}.`);
  return new Date(found).toISOString();
}

/**
 * @param {string} date
 * @param {number} days
 */
export function daysAfter(date, days) {
  return new Date(Date.parse(date) + days * DAY_MS).toISOString().slice(0, 10);
}

/**
 * @param {string} first
 * @param {string} last
 */
export function daysBetween(first, last) {
  return (Date.parse(last) - Date.parse(first)) / DAY_MS;
}

/** @param {string} text */
export function isDate(text) {
  return /^2\d{3}-\d\d-\d\d$/.test(text) && !Number.isNaN(Date.parse(text)) && daysAfter(text, 0) === text;
}

/**
 * The year is given only if it is not this one, where it stands out as the slip that it may be.
 * @param {string} date
 */
export function dayWords(date) {
  const year = Number(date.slice(0, 4)) === new Date().getFullYear() ? undefined : "numeric";
  return new Date(date).toLocaleDateString([], { timeZone: "UTC", weekday: "short", day: "numeric", month: "short", year });
}
