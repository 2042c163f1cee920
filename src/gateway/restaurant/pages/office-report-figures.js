// A report's figures: a tile for each measure, the chart of the chosen one, and a table of all.

import { button, h, show } from "./dom.js";
import { addDays } from "./host-words.js";
import { columnChart, rowChart } from "./office-chart.js";
import { DAWN_HOUR, GROUPINGS, dayWords } from "./office-report-choice.js";
import { figure, restaurantName, table } from "./office-report-parts.js";

const MAX_RESTAURANTS_IN_CHART = 10;
/** The history counts any larger party as this large. */
const LARGEST_SIZE = "100";

/** @type {Measure[]} */
const MEASURES = [
  {
    name: "Median wait", unit: " min",
    meaning: "Minutes from joining the line until a table was offered. Half of the parties waited no longer than the median, and nine in ten no longer than the 90th percentile. Those who gave up first are not counted.",
    series: [{ name: "Median", column: "Median wait", field: "median_wait_minutes" }, { name: "90th percentile", column: "90th perc.", field: "p90_wait_minutes" }],
    remark: (total) => (total.waits > 0 ? `9 in 10 within ${figure(total.p90_wait_minutes, "\u00a0min")}` : "no wait to measure"),
  },
  {
    name: "Quote error", unit: " min",
    meaning: "Minutes by which a wait differed from its quote, either way, on average. Parties that were told of no wait are not counted.",
    series: [{ name: "Quote error", column: "Quote error", field: "quote_error_minutes" }],
    remark: (total) => (total.quote_error_minutes == null ? "no quote to check" : "on average"),
  },
  {
    name: "Covers", unit: "",
    meaning: "The guests who sat down.",
    series: [{ name: "Covers", column: "Covers", field: "covers" }],
    remark: (total) => `in ${parties(total.seatings)}`,
  },
  {
    name: "Turns", unit: "",
    meaning: "Parties seated for each table, on a day on which anybody sat down. By hour or party size, the rows add up to the whole.",
    series: [{ name: "Turns", column: "Turns", field: "turns" }],
    remark: (total) => (total.meal_minutes == null ? "a table and day" : `meals of ${figure(total.meal_minutes, " min", 0)}`),
  },
  {
    name: "Walk-aways", unit: "",
    meaning: "Parties that gave up waiting. Those that a host removed, or whose hold ran out, are not counted.",
    series: [{ name: "Walk-aways", column: "Walk-aways", field: "walk_aways" }],
    remark: (total) => `${parties(total.joins)} joined the line`,
  },
  {
    name: "No-shows", unit: "",
    meaning: "Bookings whose party did not come.",
    series: [{ name: "No-shows", column: "No-shows", field: "no_shows" }],
    remark: (total) => `of ${figure(total.bookings)} booked, ${figure(total.cancellations)} cancelled`,
  },
];

/** It stays when the period changes, so that two periods can be compared. */
let charted = MEASURES[0];

/** @param {number} count */
function parties(count) {
  return `${figure(count)} ${count === 1 ? "party" : "parties"}`;
}

/**
 * @param {Office} office
 * @param {Summary} summary
 * @param {Grouping} by
 * @param {(change: Partial<ReportChoice>) => void} choose
 */
export function figures(office, summary, by, choose) {
  const [tiles, chartPlace] = [h("div.report-tiles", { role: "group", "aria-label": "Figures" }), h("figure.card")];
  const draw = (/** @type {Measure} */ chosen) => {
    charted = chosen;
    show(tiles, MEASURES.map((measure) => tile(measure, summary.total, () => draw(measure))));
    chartPlace.replaceChildren();
    show(chartPlace, chart(office, summary, by));
  };
  draw(charted);
  return [tiles, h("div.report-beside", {}, chartPlace, figuresTable(office, summary, by, choose))];
}

/**
 * @param {Measure} measure
 * @param {ReportRow} total
 * @param {() => void} press
 */
function tile(measure, total, press) {
  const parts = [h("span", {}, measure.name), " ", h("strong", {}, figure(total[measure.series[0].field], measure.unit)), " ", h("span.note", {}, measure.remark(total))];
  return button(parts, press, "", { "aria-pressed": String(measure === charted), "data-key": measure.name });
}

/**
 * @param {Office} office
 * @param {Summary} summary
 * @param {Grouping} by
 */
function chart(office, summary, by) {
  const { series, meaning, unit } = charted;
  const rows = new Map(summary.rows.map((row) => [row.group, row]));
  const groups = axisOf(summary, by);
  const bars = groups.map((group) => ({
    label: by === "day" ? dayWords(group, groups.length <= 7 ? { weekday: "short" } : { day: "numeric", month: "short" }) : groupWords(office, by, group),
    values: series.map(({ field }) => rows.get(group)?.[field] ?? null),
  }));
  const isCut = by === "restaurant" && bars.length > MAX_RESTAURANTS_IN_CHART;
  const title = `${series.length > 1 ? "Waits" : charted.name} by ${GROUPINGS[by].toLowerCase()}${unit && ", in minutes"}`;
  const description = `${title}. The table has the same figures.`;
  const highest = () => bars.sort((one, other) => (other.values[0] ?? -1) - (one.values[0] ?? -1)).slice(0, MAX_RESTAURANTS_IN_CHART);
  const drawing = () => (by === "restaurant" ? rowChart(description, highest()) : columnChart(description, bars));
  return [
    h("figcaption", {}, title, isCut && `: the highest ${MAX_RESTAURANTS_IN_CHART}`),
    series.length > 1 && h("p.chart-key", {}, series.map(({ name }, place) => h(`span.series-${place}`, {}, name))),
    bars.some(({ values }) => values[0] != null) ? drawing() : h("p", {}, "There was nothing to measure in this period."),
    h("p.note", {}, meaning),
  ];
}

/**
 * Lists the groups in order. Days and hours without a visit keep their places, so that a gap looks like one.
 * @param {Summary} summary
 * @param {Grouping} by
 */
function axisOf({ from, until, rows }, by) {
  if (by === "day") {
    const days = [from];
    while (days[days.length - 1] < until) days.push(addDays(from, days.length));
    return days;
  }
  if (by !== "hour") return rows.map(({ group }) => group);
  const sinceDawn = rows.map(({ group }) => (Number(group) + 24 - DAWN_HOUR) % 24);
  const first = Math.min(...sinceDawn);
  return Array.from({ length: Math.max(...sinceDawn) - first + 1 }, (_, step) => String((DAWN_HOUR + first + step) % 24));
}

/**
 * @param {Office} office
 * @param {Grouping} by
 * @param {string} group
 */
function groupWords(office, by, group) {
  if (by === "day") return dayWords(group);
  if (by === "hour") return `${group.padStart(2, "0")}:00`;
  if (by === "size") return group === LARGEST_SIZE ? `${group}+` : group;
  return restaurantName(office, group);
}

/**
 * @param {Office} office
 * @param {Summary} summary
 * @param {Grouping} by
 * @param {(change: Partial<ReportChoice>) => void} choose
 */
function figuresTable(office, summary, by, choose) {
  const series = MEASURES.flatMap((measure) => measure.series);
  const cells = (/** @type {ReportRow} */ row) => series.map(({ field }) => figure(row[field]));
  const spansYears = Date.parse(summary.until) > Date.parse(addDays(summary.from, 364));
  const heading = (/** @type {string} */ group) => {
    const words = by === "day" && spansYears ? dayWords(group, { dateStyle: "medium" }) : groupWords(office, by, group);
    if (by === "day") return button(words, () => choose({ period: "dates", from: group, until: group, by: "" }), "report-link");
    return by === "restaurant" ? button(words, () => choose({ restaurant: group, by: "" }), "report-link") : words;
  };
  const rows = new Map(summary.rows.map((row) => [row.group, row]));
  const lines = axisOf(summary, by).flatMap((group) => rows.get(group) ?? []).map((row) => [heading(row.group), ...cells(row)]);
  return h("div.card", {},
    table(`Figures by ${GROUPINGS[by].toLowerCase()}`, [GROUPINGS[by], ...series.map(({ column }) => column)], lines, ["In all", ...cells(summary.total)]),
    h("p.note", {}, "Waits and quote errors are in minutes. ", by === "day" && "Press a day for its hours and its visits."));
}
