// Shows that are on their way to the schedule: checking them against it, sending them, and listing what came of each.

import { Refusal, post } from "./api.js";
import { dateOf, dayWords } from "./calendar.js";
import { listing, minutesOf, screenName } from "./cinema-parts.js";
import { faultWords, getProgramme } from "./cinema-requests.js";
import { h } from "./dom.js";
import { counted, money, timeOfDay } from "./words.js";

/** So many are sent together, which is few enough for the gateway to answer in time. */
const BATCH = 200;
const NO_ANSWER = "There is no answer yet. Send it again, which does no harm.";

/**
 * Marks the shows that the schedule has already, and those that the rules would refuse for their time.
 * @param {NamedCinema} cinema
 * @param {PlannedShow[]} planned
 */
export async function compare(cinema, planned) {
  const days = planned.flatMap(({ show }) => (show ? [dateOf(show.starts_at, cinema.timezone)] : [])).sort();
  if (days.length === 0) return;
  const { shows } = await getProgramme(cinema, days[0], days.at(-1));
  const keyOf = (/** @type {Show | NewShow} */ show, /** @type {string} */ title) => [show.screen_id, Date.parse(show.starts_at), title].join("\n");
  const standing = new Map(shows.filter(({ show }) => show.state !== "cancelled").map((entry) => [keyOf(entry.show, entry.show.title), entry]));
  const byId = new Map(shows.map(({ show }) => [show.show_id, show]));
  const spans = shows.filter(({ show }) => show.state !== "cancelled")
    .map(({ show }) => ({ screen: show.screen_id, title: show.title, from: Date.parse(show.starts_at), until: Date.parse(show.ends_at) }));
  for (const row of planned) {
    if (!row.show || row.state !== "ready") continue;
    const { show_id, screen_id: screen, movie: { title }, starts_at, minutes, base_price } = row.show;
    const [same, namesake, from] = [standing.get(keyOf(row.show, title)), byId.get(show_id), Date.parse(starts_at)];
    // The rules give a show with no length half an hour.
    const until = from + (minutes ?? 30) * 60000;
    const clash = spans.find((span) => screen && span.screen === screen && span.from < until && from < span.until);
    const mark = (/** @type {PlannedShow["state"]} */ state, /** @type {string} */ words) => Object.assign(row, { state, words });
    if (same) {
      const differs = same.base_price !== base_price || (minutes && minutes !== minutesOf(same.show));
      mark("there", differs ? `Already scheduled, and stays at ${money(same.base_price, same.show)} and ${minutesOf(same.show)} min` : "Already scheduled");
    } else if (namesake?.title === title) mark("there", `Scheduled before, and ${namesake.state === "cancelled" ? "cancelled" : "moved"} since`);
    else if (from < Date.now()) mark("refused", "That time has passed.");
    else if (clash) mark("refused", `${clash.title} has this screen from ${timeOfDay(clash.from, cinema.timezone)} until ${timeOfDay(clash.until, cinema.timezone)}.`);
    else {
      spans.push({ screen, title, from, until });
      // A show that has given up this place keeps the id that a sheet makes of it.
      if (namesake && /^\d{8}-\d{4}-/.test(show_id)) row.show.show_id = `${show_id}-${title.slice(0, 20)}`;
    }
  }
}

/**
 * Sends those that are ready. Any that have had no answer are still ready afterwards.
 * @param {NamedCinema} cinema
 * @param {PlannedShow[]} planned
 */
export async function schedule(cinema, planned) {
  const ready = planned.filter((row) => row.state === "ready");
  for (let first = 0; first < ready.length; first += BATCH) await sendBatch(cinema, ready.slice(first, first + BATCH));
}

/**
 * @param {NamedCinema} cinema
 * @param {PlannedShow[]} rows
 */
async function sendBatch(cinema, rows) {
  const refuse = (/** @type {PlannedShow} */ row, /** @type {Problem} */ problem) =>
    Object.assign(row, { state: problem.code === "show_exists" ? "there" : "refused", words: faultWords(new Refusal(problem), cinema.timezone) });
  try {
    const events = rows.map(({ show }) => ({ type: "schedule_show", cinema_id: cinema.id, currency: cinema.currency, ...show }));
    /** @type {{status: number, problem?: Problem}[]} */
    const results = await post("/v1/batches", events);
    results.forEach(({ status, problem }, place) => {
      if (problem && status < 500) refuse(rows[place], problem);
      else Object.assign(rows[place], status === 200 ? { state: "added", words: "Scheduled" } : { words: NO_ANSWER });
    });
  } catch (fault) {
    if (!(fault instanceof Refusal) || fault.problem.status !== 400) throw fault;
    // One malformed event stops its whole batch, so halves are sent until it stands alone.
    if (rows.length === 1) refuse(rows[0], fault.problem);
    else for (const half of [rows.slice(0, rows.length >> 1), rows.slice(rows.length >> 1)]) await sendBatch(cinema, half);
  }
}

/**
 * @param {NamedCinema} cinema
 * @param {PlannedShow[]} planned
 */
export function plannedList(cinema, planned) {
  const count = (/** @type {string} */ state) => planned.filter((row) => row.state === state).length;
  const words = Object.entries({ added: "scheduled", ready: "to add", there: "there already", refused: "with a problem" })
    .filter(([state]) => count(state) > 0).map(([state, what]) => `${counted(count(state), "show")} ${what}`);
  const hasLines = planned.some((row) => row.line);
  const cells = (/** @type {PlannedShow} */ { line, show, state, words: result }) => [
    ...(hasLines ? [String(line)] : []),
    show ? `${dayWords(dateOf(show.starts_at, cinema.timezone))}, ${timeOfDay(show.starts_at, cinema.timezone)}` : "–",
    h("bdi", {}, show?.movie.title), h(`span.${state}`, {}, result),
    show && screenName(show.screen_id), show?.minutes ? `${show.minutes} min` : "", show && money(show.base_price, cinema),
  ];
  return [
    h("p.lead", { role: "status" }, `${words.join(", ")}.`),
    listing("Shows", [...(hasLines ? ["Line"] : []), "Start", "Film", "Result", "Screen", "Length", "Price"], planned.map(cells)),
  ];
}
