// One day's visits, line by line.

import { button, h, show } from "./dom.js";
import { queryOf } from "./office-report-choice.js";
import { incomplete, request, restaurantName, table } from "./office-report-parts.js";
import { ENDINGS, SOURCES, amountWords, openStory } from "./office-story.js";
import { minutes, timeOfDay } from "./words.js";

const LINES_AT_ONCE = 200;
const HALF_MINUTE_SECONDS = 30;

/**
 * @param {Office} office
 * @param {ReportChoice} choice
 * @param {string | undefined} knownWarning The page shows this one already.
 */
export async function visitList(office, choice, knownWarning) {
  /** @type {{body: VisitRow[], warning: string | null}} */
  const { body: visits, warning } = await request(`/v1/reports/visits?${queryOf(choice)}`);
  const hasSeveral = visits.some((visit) => visit.restaurant_id !== visits[0].restaurant_id);
  const columns = ["Time", ...(hasSeveral ? ["Restaurant"] : []), "Guests", "Came by", "Ending", "Table", "Quoted", "Waited", "Meal", "Deposit"];
  const line = (/** @type {VisitRow} */ visit) => {
    const time = timeOfDay(visit.starts_at ?? visit.came_at ?? visit.ended_at, visit.timezone);
    return [
      button(time, () => openStory(office, visit), "report-link", { "aria-label": `${time}, party of ${visit.size}: its story` }),
      ...(hasSeveral ? [restaurantName(office, visit.restaurant_id)] : []),
      String(visit.size), SOURCES[visit.source] ?? visit.source, ENDINGS[visit.ending] ?? visit.ending, visit.table_id ?? "–",
      // They are rounded as the waits in the figures are.
      ...[visit.quoted_seconds, visit.waited_seconds, visit.meal_seconds].map((seconds) => (seconds == null ? "–" : minutes(seconds + HALF_MINUTE_SECONDS))),
      amountWords(visit.deposit, visit.currency) || "–",
    ];
  };
  const list = h("div");
  /** @type {(count: number) => void} */
  const draw = (count) => show(list,
    table("Visits", columns, visits.slice(0, count).map(line)),
    count < visits.length && button(`Show more (${visits.length - count} left)`, () => draw(count + LINES_AT_ONCE), "wide", { "data-key": "more" }));
  draw(LINES_AT_ONCE);
  return [warning !== knownWarning && incomplete(warning), h("p.note", {}, "Press a time for that party's story, with its texts."), list];
}
