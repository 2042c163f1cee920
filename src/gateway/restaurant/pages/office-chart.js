// Bar charts. Widths are percentages and nothing is scaled, so the labels keep their size on any screen.

import { h } from "./dom.js";
import { figure } from "./office-report-parts.js";

const [TOP, PLOT_HEIGHT, FOOT] = [20, 200, 26];
/** So many letters of labels, or figures above bars, fit across a phone. */
const MAX_LETTERS = 30;
const MAX_FIGURES = 10;
const [ROW_HEIGHT, ROW_BAR] = [42, 16];

/**
 * Draws upright bars, for groups that have an order. A bar's later values are larger, and stand behind its first.
 * @param {string} description
 * @param {ChartBar[]} bars
 */
export function columnChart(description, bars) {
  const step = gridStep(bars);
  const lines = Math.max(1, Math.ceil(largest(bars) / step));
  const yOf = (/** @type {number} */ value) => TOP + PLOT_HEIGHT * (1 - value / (step * lines));
  const grid = Array.from({ length: lines + 1 }, (_, line) => [
    h("line", { x1: 0, x2: "100%", y1: yOf(line * step), y2: yOf(line * step) }),
    h("text.scale", { x: -6, y: yOf(line * step) + 4 }, figure(line * step)),
  ]);
  const slot = 100 / bars.length;
  const width = Math.min(slot * 0.72, 14);
  const labelEvery = Math.ceil((bars.length * Math.max(...bars.map(({ label }) => label.length + 1))) / MAX_LETTERS);
  const columns = bars.map(({ label, values }, place) => {
    const [middle, top] = [(place + 0.5) * slot, values.at(-1)];
    const across = { x: `${middle - width / 2}%`, width: `${width}%`, rx: 2 };
    return [
      layers(values, (value) => ({ ...across, y: yOf(value), height: yOf(0) - yOf(value) })),
      bars.length <= MAX_FIGURES && top != null && h("text.amount.middle", { x: `${middle}%`, y: yOf(top) - 5 }, figure(top)),
      place % labelEvery === 0 && h("text.middle", { x: `${middle}%`, y: TOP + PLOT_HEIGHT + 18 }, label),
    ];
  });
  return h("div.chart.upright", {}, h("svg", { role: "img", "aria-label": description, width: "100%", height: TOP + PLOT_HEIGHT + FOOT }, grid, columns));
}

/**
 * Draws level bars, for groups with long names.
 * @param {string} description
 * @param {ChartBar[]} bars
 */
export function rowChart(description, bars) {
  const most = largest(bars) || 1;
  const rows = bars.map(({ label, values }, place) => {
    const y = place * ROW_HEIGHT + 20;
    const percent = (/** @type {number} */ value) => `${(80 * value) / most}%`;
    return [
      h("text", { x: 0, y: y - 5 }, label),
      layers(values, (value) => ({ x: 0, y, width: percent(value), height: ROW_BAR, rx: 2 })),
      h("text.amount", { x: percent(values.at(-1) ?? 0), dx: 6, y: y + 13 }, values.map((value) => figure(value)).join(" / ")),
    ];
  });
  return h("div.chart", {}, h("svg", { role: "img", "aria-label": description, width: "100%", height: bars.length * ROW_HEIGHT }, rows));
}

/**
 * @param {ChartBar["values"]} values
 * @param {(value: number) => Record<string, unknown>} shape
 */
function layers(values, shape) {
  return values.map((value, series) => value != null && h(`rect.series-${series}`, shape(value))).reverse();
}

/** @param {ChartBar[]} bars */
function largest(bars) {
  return Math.max(0, ...bars.flatMap(({ values }) => values.map((value) => value ?? 0)));
}

/**
 * Returns a round distance that needs at most five lines. Counts get no lines between whole numbers.
 * @param {ChartBar[]} bars
 */
function gridStep(bars) {
  const areWhole = bars.every(({ values }) => values.every((value) => Number.isInteger(value ?? 0)));
  const least = Math.max(largest(bars) / 5, areWhole ? 1 : 0.01);
  const power = 10 ** Math.floor(Math.log10(least));
  return power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
}
