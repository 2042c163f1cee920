// Tells a manager which bookings a change of settings touches. The rules give only their ids.

import { ask, get } from "./api.js";
import { clock, h } from "./dom.js";
import { addDays, partyName, serviceDate, startOf } from "./host-words.js";
import { counted, sentence, timeOfDay } from "./words.js";

const QUOTED = /"(?:[^"\\]|\\.)*"/g;
/** Each takes two requests to find, and these count against the chain's limit. */
const MOST_NAMED = 30;
/** A booking with no phone can be found only by reading days, so no more than this many are read, a week at a time. */
const MOST_DAYS_READ = 63;
const DAYS_AT_ONCE = 7;

/**
 * @param {string} id The restaurant's.
 * @param {string} warning
 * @param {RestaurantSettings} settings
 */
export async function warningNews(id, warning, settings) {
  const parts = warning.split(/; (?=these )/).map(async (part) => {
    const [, words, ids, more = "0"] = part.match(/^(these (?:reservations|parties)[^:]*): (".*")(?: and (\d+) more)?$/) ?? [];
    if (!words) return h("p", {}, `${sentence(part)}.`);
    const forManagers = words.replace(/keep their instants, so send them again.*zone/, "now show at another time of day, so check them");
    return [h("p", {}, `${sentence(forManagers)}:`), await partyList(id, idsIn(ids), Number(more), settings)];
  });
  return [h("p", {}, "Saved, but note this."), await Promise.all(parts)];
}

/**
 * @param {string} id The restaurant's.
 * @param {string} detail That of the refusal, which ends with the booking's id.
 * @param {RestaurantSettings} settings
 */
export async function tableBookedNews(id, detail, settings) {
  return [
    h("p", {}, "Your changes are not saved. A booking would have no table on this floor. Keep a table for it, or first move or cancel it."),
    await partyList(id, [detail.replace(/^.*? reservation of /, "")], 0, settings),
  ];
}

/** @param {string} text */
function idsIn(text) {
  return (text.match(QUOTED) ?? []).map((quoted) => quoted.slice(1, -1).replace(/\\(["\\])/g, "$1"));
}

/**
 * The links open a new tab, so that the list and any unsaved work stay.
 * @param {string} restaurant
 * @param {string[]} ids
 * @param {number} more How many others the rules have only counted.
 * @param {RestaurantSettings} settings
 */
async function partyList(restaurant, ids, more, settings) {
  const timeZone = settings.timezone ?? "UTC";
  const link = (/** @type {Child} */ words, /** @type {string} */ date) =>
    h("a", { href: `/host?${new URLSearchParams({ restaurant, date })}`, target: "_blank" }, words);
  const item = (/** @type {StaffParty} */ party) => {
    const start = startOf(party);
    const day = new Date(start).toLocaleDateString([], { timeZone, dateStyle: "full" });
    const words = [h("bdi", {}, partyName(party)), ` · ${counted(party.size, "guest")} · ${day}, ${timeOfDay(start, timeZone)}`];
    return h("li", {}, party.stage === "expected" ? link(words, serviceDate(start, timeZone)) : words);
  };
  const today = serviceDate(clock.now(), timeZone);
  const parties = await findParties(`/v1/restaurants/${encodeURIComponent(restaurant)}`, ids.slice(0, MOST_NAMED), likelyDays(settings, today));
  const others = ids.length + more - parties.length;
  const rest = others > 0 && link(`${parties.length > 0 ? `${others} more` : counted(others, "booking")}: see the diary`, today);
  return h("ul.touched", {}, parties.map(item), rest && h("li", {}, rest));
}

/**
 * Closed dates come first, since a warning is most often about them.
 * @param {RestaurantSettings} settings
 * @param {string} today
 */
function likelyDays({ reservations }, today) {
  const daysFrom = (/** @type {string} */ first) => Array.from({ length: MOST_DAYS_READ }, (_, days) => addDays(first, days));
  const closed = (reservations?.closed_dates ?? []).flatMap(({ from, until }) =>
    daysFrom(from < today ? today : from).filter((date) => date <= (until ?? from)));
  return [...new Set([...closed, ...daysFrom(today)])].slice(0, MOST_DAYS_READ);
}

/**
 * No route reads a party by its id, but its phone finds it on any day. A failure leaves a party out, and hides no warning.
 * @param {string} path The restaurant's.
 * @param {string[]} ids
 * @param {string[]} days
 */
async function findParties(path, ids, days) {
  /** @type {Map<string, StaffParty>} */
  const found = new Map();
  const keep = (/** @type {StaffParty[]} */ parties) => {
    for (const party of parties) if (party.stage !== "left" && ids.includes(party.party_id)) found.set(party.party_id, party);
  };
  const byPhone = async (/** @type {string} */ party_id) => {
    const { phone } = await get(`${path}/contact?${new URLSearchParams({ party_id })}`);
    if (phone) keep(await ask(`${path}/search`, { text: phone }));
  };
  try {
    await Promise.all([get(`${path}/line`).then((line) => keep(line.waiting)), ...ids.map(byPhone)]);
    for (let read = 0; read < days.length && found.size < ids.length; read += DAYS_AT_ONCE) {
      await Promise.all(days.slice(read, read + DAYS_AT_ONCE).map((date) => get(`${path}/reservations?date=${date}`).then(keep)));
    }
  } catch {
    // Those that were not found are counted instead.
  }
  return [...found.values()].sort((one, other) => startOf(one).localeCompare(startOf(other)));
}
