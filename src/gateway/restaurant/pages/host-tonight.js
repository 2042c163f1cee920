// Tonight's figures, and a chart of the waits.

import { clock, h } from "./dom.js";
import { openLiveSheet } from "./host-sheet.js";
import { state } from "./host-state.js";
import { minutes, timeOfDay } from "./words.js";

const QUARTER_MS = 15 * 60000;
const [WIDTH, TOP, BASE, SLOTS] = [400, 16, 92, 20];

/** @param {Exclude<keyof QuarterFigures, "from">} field */
function sum(field) {
  return state.stand.tonight.reduce((all, quarter) => all + quarter[field], 0);
}

/**
 * @param {number} seconds
 * @param {number} count
 */
function mean(seconds, count) {
  return count > 0 ? minutes(Math.round(seconds / count / 60) * 60) : "–";
}

/** @returns {Record<string, string>} */
function figures() {
  return {
    "Covers": String(sum("covers")),
    "Joined the line": String(sum("joined")),
    "Mean wait": mean(sum("waited_seconds"), sum("waits")),
    "Mean quote": mean(sum("quoted_seconds"), sum("quotes")),
    "Walked away": String(sum("walked_away")),
    "Holds that ran out": String(sum("lapsed")),
    "No-shows": String(sum("no_shows")),
  };
}

export function headlineFigures() {
  const all = figures();
  return ["Covers", "Mean wait", "Walked away", "No-shows"].map((label) => h("span", {}, `${label} `, h("b", {}, all[label])));
}

export function openFigures() {
  openLiveSheet("Tonight's figures", () => [
    h("dl.all-figures", {},
      Object.entries(figures()).map(([label, value]) => h("div", {}, h("dt", {}, label), h("dd", {}, value)))),
    h("h3", {}, "Minutes ▮ waited and ━ quoted"),
    chart(state.stand.tonight.filter((quarter) => quarter.waits > 0), state.stand.restaurant.timezone),
    h("p.note", {}, "The figures start at 05:00, and follow your corrections. A no-show is a booking that never came."),
  ]);
}

/**
 * @param {QuarterFigures[]} quarters
 * @param {string} zone
 */
function chart(quarters, zone) {
  const start = (Math.floor(clock.now() / QUARTER_MS) - SLOTS + 1) * QUARTER_MS;
  const xOf = (/** @type {number} */ time) => ((time - start) / QUARTER_MS) * (WIDTH / SLOTS);
  const bars = quarters.filter((quarter) => Date.parse(quarter.from) >= start).map((quarter) => ({
    time: Date.parse(quarter.from),
    waited: quarter.waited_seconds / quarter.waits / 60,
    quoted: quarter.quotes ? quarter.quoted_seconds / quarter.quotes / 60 : null,
  }));
  const most = Math.max(10, ...bars.flatMap((bar) => [bar.waited, bar.quoted ?? 0]));
  const yOf = (/** @type {number} */ value) => BASE - 2 - (value / most) * (BASE - TOP - 2);
  const hours = Array.from({ length: SLOTS }, (_, slot) => start + slot * QUARTER_MS)
    .filter((time) => time % (4 * QUARTER_MS) === 0);
  const said = bars.map((bar) => `${timeOfDay(bar.time, zone)}: ${Math.round(bar.waited)} min`).join(", ");
  return h("svg.chart", { viewBox: `0 0 ${WIDTH + 12} 110`, role: "img", "aria-label": `Waits. ${said || "None yet."}` },
    h("line.axis", { x1: 0, x2: WIDTH, y1: BASE, y2: BASE }),
    hours.map((time) => h("text", { x: xOf(time), y: BASE + 14 }, timeOfDay(time, zone))),
    bars.map(({ time, waited, quoted }) => [
      h("rect", { x: xOf(time) + 3, width: 14, y: yOf(waited), height: BASE - yOf(waited), rx: 2 }),
      quoted !== null && h("line.quoted", { x1: xOf(time) + 1, x2: xOf(time) + 19, y1: yOf(quoted), y2: yOf(quoted) }),
      h("text", { x: xOf(time) + 10, y: yOf(waited) - 4, "text-anchor": "middle" },
        String(Math.round(waited))),
    ]));
}
