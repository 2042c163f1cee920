// The stand's words for parties, and its dates and times, which are always the restaurant's and never the tablet's.

import { clock } from "./dom.js";
import { faultWords } from "./host-sign-in.js";
import { state } from "./host-state.js";
import { timeOfDay } from "./words.js";

export const MINUTE_MS = 60000;
export const HOUR_MS = 60 * MINUTE_MS;
/** A day of service runs from this time to the same time on the next date. */
const DAWN = "05:00";

export const TROUBLES = /** @type {Record<string, string>} */ ({
  no_table: "Has no table",
  table_blocked: "Its table is blocked",
  table_taken: "Its table may still be taken",
  closed: "Closed then",
  outside_hours: "Outside the hours",
});

const ENDINGS = /** @type {Record<string, string>} */ ({
  left: "Walked away",
  removed: "Removed",
  lapsed: "Hold ran out",
  closed: "Closed out",
  timed_out: "Waited six hours",
  finished: "Finished",
  cancelled: "Cancelled",
  no_show: "No-show",
});

/** @param {{name?: string, size: number}} party */
export function partyName(party) {
  return party.name?.trim() || `Party of ${party.size}`;
}

/**
 * Says where a party stands, in a few words.
 * @param {StaffParty} party
 */
export function standing(party) {
  const { stage, table_id } = party;
  if (stage === "waiting") return party.position ? `No. ${party.position} in line` : "In line";
  if (stage === "notified") return `Called to ${table_id}`;
  if (stage === "seated") return `Seated at ${tableWords(party)}`;
  if (stage === "expected") return tableWords(party);
  const ending = ENDINGS[party.left_because ?? ""] ?? "Left";
  return party.left_because === "finished" && table_id ? `${ending} at ${table_id}` : ending;
}

/** @param {{table_id?: string, table_ids?: string[], private?: boolean}} party */
export function tableWords({ table_id, table_ids = [], private: isPrivate }) {
  if (!isPrivate || table_ids.length === 0) return table_id ?? "No table";
  if (table_ids.length === state.stand.floor.length) return "the whole room";
  return table_ids.length > 3 ? `${table_ids.length} tables` : table_ids.join(", ");
}

/** @param {string | undefined} words */
export function isAllergy(words) {
  return /allerg/i.test(words ?? "");
}

/** @param {StaffParty} party */
export function hasAllergy(party) {
  return [party.notes, ...(party.tags ?? [])].some(isAllergy);
}

/**
 * A party that is here may no longer have the time of its booking.
 * @param {StaffParty} party
 */
export function startOf(party) {
  return party.starts_at ?? party.since;
}

/** @param {string | number} time */
export function clockTime(time) {
  return timeOfDay(time, state.stand.restaurant.timezone);
}

/**
 * Returns a time's date and time of day, as the fields of a form have them.
 * @param {string | number} time
 */
export function fieldValues(time, timeZone = state.stand.restaurant.timezone) {
  // Sweden writes both in just that way.
  const written = new Date(time).toLocaleString("sv", { timeZone });
  return { date: written.slice(0, -9), time: written.slice(-8, -3) };
}

/**
 * Returns the day of service that a time belongs to.
 * @param {string | number} instant
 * @param {string} [timeZone] That of a restaurant other than the stand's.
 */
export function serviceDate(instant, timeZone) {
  const { date, time } = fieldValues(instant, timeZone);
  return time < DAWN ? addDays(date, -1) : date;
}

/**
 * Returns a time on a day of service as an event gives it. One in the morning is on the next date.
 * @param {string} date
 * @param {string} time
 */
export function localTime(date, time) {
  return `${time < DAWN ? addDays(date, 1) : date} ${time}`;
}

/**
 * Returns the first moment after a local time at which the clock shows `time`.
 * @param {string} start
 * @param {string} time
 */
export function localTimeAfter(start, time) {
  const [date, startTime] = start.split(" ");
  return `${time > startTime ? date : addDays(date, 1)} ${time}`;
}

/**
 * @param {string} date
 * @param {number} days
 */
export function addDays(date, days) {
  return new Date(Date.parse(date) + days * 24 * HOUR_MS).toISOString().slice(0, 10);
}

/**
 * The year is given only if it is not this one, where it stands out as the slip that it may be.
 * @param {string} date
 * @param {"long" | "short"} length
 */
export function dateWords(date, length = "short") {
  const year = date.slice(0, 4) === state.stand.today.slice(0, 4) ? undefined : "numeric";
  return new Date(date).toLocaleDateString([], { timeZone: "UTC", weekday: length, day: "numeric", month: length, year });
}

/**
 * Gives the day too, unless it is today.
 * @param {string | number} time
 */
export function dayAndTime(time) {
  const isToday = serviceDate(time) === state.stand.today;
  return isToday ? clockTime(time) : `${dateWords(fieldValues(time).date)}, ${clockTime(time)}`;
}

/**
 * A refusal gives its times in UTC, and a host wants the restaurant's clock.
 * @param {unknown} fault
 */
export function explain(fault) {
  return faultWords(fault).replace(/"?(\d{4}-\d\d-\d\dT[\d:.]+Z)"?/g, (_, time) => dayAndTime(time));
}

/**
 * The result is negative for a time that has passed.
 * @param {string} time
 */
export function msUntil(time) {
  return Date.parse(time) - clock.now();
}
