// A day of the diary with a row for each table, so that gaps and clashes can be seen.

import { button, clock, h } from "./dom.js";
import { blockWords, openBlocked } from "./host-diary.js";
import { openParty } from "./host-party.js";
import { numbers } from "./host-sheet.js";
import { seatedParties, state, tablesOf } from "./host-state.js";
import { HOUR_MS, clockTime, hasAllergy, partyName, startOf } from "./host-words.js";

/** A party that is here has no known end, and is drawn as staying this long, or until now. */
const USUAL_STAY_MS = 1.5 * HOUR_MS;
/** What is shown of a day that has no hours and no bookings, in hours after its dawn. */
const USUAL_HOURS = [7, 18];

/** @param {DiaryDay} day */
export function timeline(day) {
  const partyBars = partiesOf(day).map(partyBar);
  const bars = [...partyBars, ...day.blocks.map((block) => blockBar(block, day))];
  const { from, hours } = extent(day, partyBars);
  /** Says how far along the day a time is, in percent. */
  const along = (/** @type {number} */ time) => Math.min(100, Math.max(0, ((time - from) / (hours * HOUR_MS)) * 100));

  const draw = (/** @type {TimelineBar} */ bar) => {
    const style = `left: ${along(bar.from)}%; width: ${along(bar.until) - along(bar.from)}%`;
    return button(bar.label(), bar.open, `span.${bar.classes}`, { style, "data-key": bar.key });
  };
  const row = (/** @type {string} */ name, /** @type {Child} */ note, /** @type {TimelineBar[]} */ own) => {
    const visible = own.filter((bar) => along(bar.until) > along(bar.from));
    return h("div.table-row", { role: "group", "aria-label": name, "data-key": name },
      h("div.row-name", {}, h("bdi", {}, name), h("small", {}, note)),
      h("div.lanes", {}, lanes(visible).map((lane) => h("div.lane", {}, lane.map(draw)))));
  };
  const homeless = bars.filter((bar) => bar.tables.length === 0);
  const now = along(clock.now());
  const style = `--hours: ${hours}; --now: ${now > 0 && now < 100 ? now.toFixed(1) : -10}%`;
  const attributes = { style, tabindex: 0, role: "group", "aria-label": "Timeline", "data-key": `timeline ${day.date}` };
  return h("div.timeline", attributes,
    h("div.table-row.hours", {},
      h("div.row-name"),
      h("div.lanes", {}, numbers(0, hours - 1).map((hour) => h("span", {}, clockTime(from + hour * HOUR_MS))))),
    homeless.length > 0 && row("⚠ No table", "", homeless),
    state.stand.floor.map(({ table_id, capacity }) =>
      row(table_id, String(capacity), bars.filter((bar) => bar.tables.includes(table_id)))));
}

/**
 * Today's walk-ins are drawn too, since their tables are no gap.
 * @param {DiaryDay} day
 */
function partiesOf({ date, reservations }) {
  const booked = reservations.filter((party) => party.stage !== "left");
  const here = date === state.stand.today ? [...seatedParties(), ...state.stand.line.notified] : [];
  return [...booked, ...here.filter((party) => !booked.some((other) => other.party_id === party.party_id))];
}

/**
 * @param {StaffParty} party
 * @returns {TimelineBar}
 */
function partyBar(party) {
  const from = Date.parse(party.stage === "seated" ? party.since : startOf(party));
  const end = party.ends_at ? Date.parse(party.ends_at) : from + USUAL_STAY_MS;
  const label = () => [
    h("bdi", {}, (party.trouble || hasAllergy(party)) && "⚠ ", partyName(party)),
    h("small", {}, `${clockTime(from)} · ${party.size}`,
      party.private && " · Private", party.stage === "seated" && " · Seated"),
  ];
  const classes = party.trouble ? "trouble" : party.stage;
  const until = party.stage === "expected" ? end : Math.max(end, clock.now());
  return { from, until, tables: tablesOf(party), label, classes, key: party.party_id, open: () => openParty(party) };
}

/**
 * @param {TableBlock} block
 * @param {DiaryDay} day
 * @returns {TimelineBar}
 */
function blockBar(block, day) {
  return {
    from: Date.parse(block.starts_at ?? day.from),
    until: Date.parse(block.ends_at ?? day.until),
    tables: [block.table_id],
    label: () => h("small", {}, `✕ ${blockWords(block)}`),
    classes: "block",
    key: JSON.stringify(block),
    open: () => openBlocked(block),
  };
}

/**
 * Returns the whole hours that hold the day's services and parties, and the blocks that begin or end in the day.
 * @param {DiaryDay} day
 * @param {TimelineBar[]} bars
 */
function extent(day, bars) {
  const [dawn, nextDawn] = [Date.parse(day.from), Date.parse(day.until)];
  const services = (day.services ?? []).flatMap(({ from, until }) => [Date.parse(from), Date.parse(until) + USUAL_STAY_MS]);
  const blockEnds = day.blocks.flatMap(({ starts_at = day.from, ends_at = day.until }) => [starts_at, ends_at]);
  const times = [
    ...services,
    ...bars.flatMap((bar) => [bar.from, bar.until]),
    ...blockEnds.map(Date.parse).filter((time) => time > dawn && time < nextDawn),
  ];
  const hours = times.length > 0 ? times.map((time) => (time - dawn) / HOUR_MS) : USUAL_HOURS;
  const first = Math.max(0, Math.floor(Math.min(...hours)));
  return { from: dawn + first * HOUR_MS, hours: Math.max(4, Math.ceil(Math.max(...hours)) - first) };
}

/**
 * Puts bars that overlap in lanes of their own, so that none hides another.
 * @param {TimelineBar[]} bars
 */
function lanes(bars) {
  const filled = /** @type {TimelineBar[][]} */ ([[]]);
  for (const bar of [...bars].sort((one, other) => one.from - other.from)) {
    const lane = filled.find((earlier) => earlier.every((other) => other.until <= bar.from));
    if (lane) lane.push(bar);
    else filled.push([bar]);
  }
  return filled;
}
