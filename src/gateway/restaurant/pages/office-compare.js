// Compares ways of seating on a restaurant's floor, and says which of them is worth having.

import { get, post } from "./api.js";
import { form, h, notify } from "./dom.js";
import { rowChart } from "./office-chart.js";
import { menu } from "./office-fields.js";
import { figure, liveMenu, loader, request, table } from "./office-report-parts.js";
import { counted, sentence } from "./words.js";

const WEEKDAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];
/** A smaller share of the covers is no reason to change anything, since the guests are only simulated. */
const NOTICEABLE = 0.01;

/**
 * @param {HTMLElement} place
 * @param {Office} office
 * @param {string} restaurantId
 */
export function showComparison(place, office, restaurantId) {
  const path = `/v1/restaurants/${encodeURIComponent(restaurantId)}`;
  const result = h("div", { tabindex: -1 });
  const load = loader(result, "Trying each way of seating on your floor. This can take half a minute…");
  const run = (/** @type {string} */ weekday) => load(async () => {
    const { body: comparison } = await request(`${path}/simulation?weekday=${weekday}`, { fields: {} });
    const { aging_seconds: own } = await get(`${path}/settings`);
    const adopt = async (/** @type {Trial} */ trial) => {
      await post("/v1/events", { type: "amend", restaurant_id: restaurantId, aging_seconds: trial.aging_seconds });
      notify(`Your way of seating is now "${ruleWords(trial)}".`);
      await load(async () => explain(comparison, trial.aging_seconds, weekday, adopt));
      result.focus();
    };
    return explain(comparison, own, weekday, adopt);
  });
  const days = [["", "Any day"], ...WEEKDAYS.map((day) => [day, `${sentence(day)}s`])];
  place.append(h("div.reports.comparison", {},
    h("h1", {}, "Would another way of seating serve more guests?"),
    h("p", {}, "When a table comes free, a party that fills it can go ahead of a smaller one that came earlier. That wastes fewer seats, but some wait longer. So once a party has waited a set time, nobody goes ahead of it."),
    h("div.report-menus", {}, liveMenu("With guests as on", days, "", run)),
    result));
  run("");
}

/**
 * @param {Comparison} comparison
 * @param {number} agingSeconds The restaurant's own.
 * @param {string} weekday
 * @param {(trial: Trial) => unknown} adopt
 */
function explain(comparison, agingSeconds, weekday, adopt) {
  const { trials } = comparison;
  const canJoin = trials.some((trial) => trial.joins_tables);
  const own = trials.find((trial) => trial.aging_seconds === agingSeconds && trial.joins_tables === canJoin);
  if (!own) throw new Error("The settings changed while they were being compared.");
  const rivals = trials.filter((trial) => trial.joins_tables === canJoin);
  const better = betterThan(own, rivals);
  const ways = menu("Way of seating", rivals.map((trial, place) => [String(place), ruleWords(trial)]), String(rivals.indexOf(better ?? own)));
  const nameOf = (/** @type {Trial} */ trial) => `${ruleWords(trial)}${canJoin && !trial.joins_tables ? ", no joining" : ""}${trial === own ? " (yours)" : ""}`;
  const ordered = [...trials].sort((one, other) => Number(other.joins_tables) - Number(one.joins_tables));
  const row = (/** @type {Trial} */ trial) => [
    trial === own ? h("strong", {}, nameOf(trial)) : nameOf(trial),
    figure(trial.covers, "", 1), figure(trial.seats_in_use_percent, "%", 0), figure(trial.walked_away_percent, "%", 0), longWait(trial),
  ];
  const bars = ordered.map((trial) => ({ label: nameOf(trial), values: [Math.round(trial.covers * 10) / 10] }));
  return [
    h("div.card.verdict", { role: "status" }, verdict(trials, own, better).map((words, place) => words && h(place === 0 ? "p.lead" : "p", {}, words))),
    h("p", {}, demandWords(comparison, weekday)),
    h("div.report-beside", {},
      h("figure.card", {}, h("figcaption", {}, "Guests served a day"), rowChart("Guests served a day. The table has the same figures.", bars)),
      h("div.card", {},
        table("Ways of seating", ["Way of seating", "Guests a day", "Seats in use", "Walk away", "Long wait"], ordered.map(row)),
        h("p.note", {}, "One party in twenty waits longer than the long wait, among the parties of the size that fares worst."))),
    h("p.note", {},
      `Each way was tried on the same ${counted(comparison.evenings, "simulated day")}. All guests join the line, as if none had booked, `,
      "and their patience is assumed. Trust the differences more than the totals."),
    form(() => adopt(rivals[Number(ways.select.value)]), ways.label, h("button.primary", {}, "Use this way")),
  ];
}

/** @param {Trial} trial */
function ruleWords({ aging_seconds }) {
  return aging_seconds === 0 ? "First come, first served" : `Best fit for up to ${figure(aging_seconds / 60, " min", 1)}`;
}

/** @param {Trial} trial */
function longWait({ by_size }) {
  const waits = Object.entries(by_size).flatMap(([size, { p95_minutes }]) => (p95_minutes == null ? [] : [{ size, p95_minutes }]));
  const [worst] = waits.sort((one, other) => other.p95_minutes - one.p95_minutes);
  return worst?.p95_minutes ? `${figure(worst.p95_minutes, " min", 0)} (party of ${worst.size})` : "none";
}

/**
 * Returns the fairest way that serves about as many as any, if that is noticeably more than now.
 * @param {Trial} own
 * @param {Trial[]} rivals In the order of their thresholds.
 */
function betterThan(own, rivals) {
  const most = Math.max(...rivals.map((trial) => trial.covers));
  return rivals.find(({ covers }) => covers > own.covers * (1 + NOTICEABLE) && covers >= most * (1 - NOTICEABLE));
}

/**
 * @param {Trial[]} trials
 * @param {Trial} own
 * @param {Trial | undefined} better
 */
function verdict(trials, own, better) {
  const apart = trials.find((trial) => own.joins_tables && !trial.joins_tables && trial.aging_seconds === own.aging_seconds);
  const gap = (/** @type {Trial} */ other) => `about ${figure(Math.abs(other.covers - own.covers), "", 1)} ${other.covers > own.covers ? "more" : "fewer"} guests a day`;
  return [
    better ? `"${ruleWords(better)}" would serve ${gap(better)}.` : "Keep your setting. No other serves noticeably more guests.",
    `Yours is "${ruleWords(own)}". It serves about ${figure(own.covers, "", 0)} guests a day, and ${figure(own.walked_away_percent, "%", 0)} of parties walk away.`,
    better && `With the change, ${figure(better.walked_away_percent, "%", 0)} walk away, and the long wait goes from ${longWait(own)} to ${longWait(better)}.`,
    apart && Math.abs(apart.covers - own.covers) > own.covers * NOTICEABLE && `If you never joined tables, you would serve ${gap(apart)}.`,
    own.refused_percent >= 1 && `${figure(own.refused_percent, "%", 0)} of parties are too large for any of your tables.`,
  ];
}

/**
 * @param {Comparison} comparison
 * @param {string} weekday
 */
function demandWords({ days_of_history, parties_a_day, meal_minutes }, weekday) {
  const demand = `about ${figure(parties_a_day, "", 0)} parties a day, and ${figure(meal_minutes, " minutes", 0)} for a meal for two`;
  const day = sentence(weekday) || "day";
  if (days_of_history > 0) return `The guests come as your own did on ${counted(days_of_history, day)} of the last eight weeks: ${demand}.`;
  const when = weekday ? `on the ${day}s of the last eight weeks` : "in the last eight weeks";
  return `These are not your own guests, since the history has fewer than 50 parties ${when}. A usual busy evening is assumed: ${demand}.`;
}
