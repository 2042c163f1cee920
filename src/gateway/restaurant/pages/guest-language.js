// Chooses the language of a guest's page, and writes times, counts and money in it.

import { clock } from "./dom.js";
import { de } from "./guest-de.js";
import { en } from "./guest-en.js";
import { es } from "./guest-es.js";
import { fr } from "./guest-fr.js";
import { it } from "./guest-it.js";
import { recall, remember } from "./guest-memory.js";

const DAY_MS = 24 * 3600 * 1000;

/** @type {Record<Language, typeof en>} */
export const PHRASES = { en, de, es, fr, it };

let guestsChoice = /** @type {string | null} */ (recall("language"));
let restaurantsLanguage = /** @type {Language} */ ("en");
/** The language with the browser's region, if it has one, which decides between "7:30 PM" and "19:30". */
let locale = "en";

export let language = /** @type {Language} */ ("en");
/** The phrases of the page's language. */
export let say = en;

settle();

/** @param {string} choice It is remembered for later pages. */
export function chooseLanguage(choice) {
  guestsChoice = choice;
  remember("language", choice);
  settle();
}

/** @param {Door} door Its language is spoken to a browser that asks for none of ours. */
export function fallBackOn(door) {
  restaurantsLanguage = door.language;
  settle();
}

function settle() {
  const languageOf = (/** @type {string} */ tag) => tag.split("-")[0].toLowerCase();
  const wishes = [guestsChoice ?? "", ...navigator.languages.map(languageOf), restaurantsLanguage];
  language = /** @type {Language} */ (wishes.find((wish) => Object.keys(PHRASES).includes(wish)) ?? "en");
  locale = navigator.languages.find((tag) => languageOf(tag) === language) ?? language;
  say = PHRASES[language];
}

/**
 * @param {number} count
 * @param {{one: string, other: string}} forms In each, `#` stands for the count.
 */
export function plural(count, forms) {
  const form = new Intl.PluralRules(locale).select(count) === "one" ? forms.one : forms.other;
  return form.replace("#", count.toLocaleString(locale));
}

/**
 * @param {number} amount In minor units.
 * @param {DepositTerms} terms
 */
export function moneyIn(amount, { currency, decimals }) {
  const digits = { minimumFractionDigits: decimals, maximumFractionDigits: decimals };
  return (amount / 10 ** decimals).toLocaleString(locale, { style: "currency", currency, ...digits });
}

/** @param {number} percent */
export function percentOf(percent) {
  return (percent / 100).toLocaleString(locale, { style: "percent" });
}

/**
 * A quote, such as "10–25 min". It is null if there should be no wait at all.
 * @param {Wait} quote
 */
export function waitOf(quote) {
  const least = Math.floor(quote.min_wait_seconds / 60);
  const most = Math.ceil(quote.max_wait_seconds / 60);
  if (most <= 0) return null;
  const longest = new Intl.NumberFormat(locale, { style: "unit", unit: "minute" }).format(most).replace(" ", "\u00a0");
  if (least <= 0) return say.under(longest);
  return least === most ? longest : `${least}–\u2060${longest}`;
}

/**
 * @param {string} time
 * @param {string} timeZone
 */
export function timeIn(time, timeZone) {
  return new Date(time).toLocaleTimeString(locale, { timeZone, timeStyle: "short" });
}

/**
 * Such as "Friday 5 March". The year is given only if it is not this one.
 * @param {string} time
 * @param {string} timeZone
 */
export function dateIn(time, timeZone) {
  const isThisYear = calendarDay(time, timeZone).getUTCFullYear() === calendarDay(clock.now(), timeZone).getUTCFullYear();
  const year = isThisYear ? undefined : "numeric";
  return new Date(time).toLocaleDateString(locale, { timeZone, weekday: "long", day: "numeric", month: "long", year });
}

/**
 * The word for today or tomorrow, and otherwise the date.
 * @param {string} time
 * @param {string} timeZone
 */
export function dayIn(time, timeZone) {
  const days = (calendarDay(time, timeZone).getTime() - calendarDay(clock.now(), timeZone).getTime()) / DAY_MS;
  if (days !== 0 && days !== 1) return dateIn(time, timeZone);
  return new Intl.RelativeTimeFormat(locale, { numeric: "auto" }).format(days, "day");
}

/**
 * @param {string} time
 * @param {string} timeZone
 */
export function dateAndTimeIn(time, timeZone) {
  return `${dateIn(time, timeZone)}, ${timeIn(time, timeZone)}`;
}

/**
 * The date that a time has in a zone, as midnight UTC, so that two dates are a whole number of days apart.
 * @param {string | number} time
 * @param {string} timeZone
 */
function calendarDay(time, timeZone) {
  const parts = new Intl.DateTimeFormat("en", { timeZone }).formatToParts(new Date(time));
  const part = (/** @type {string} */ type) => Number(parts.find((it) => it.type === type)?.value);
  return new Date(Date.UTC(part("year"), part("month") - 1, part("day")));
}
