// The diary of one day, as a list or as a timeline.

import { button, h } from "./dom.js";
import { actionButton } from "./host-actions.js";
import { bookingRow } from "./host-lists.js";
import { actions, openLiveSheet } from "./host-sheet.js";
import { goTo, redraw, state } from "./host-state.js";
import { openBlock, tableAction } from "./host-table.js";
import { timeline } from "./host-timeline.js";
import { addDays, clockTime, dateWords, dayAndTime, fieldValues, msUntil, serviceDate, startOf } from "./host-words.js";
import { counted, sentence } from "./words.js";

let layout = "List";

export function diary() {
  const { date, diary: day, diaryFault } = state;
  const waiting = h("p.empty", { role: "status" }, diaryFault ? `${sentence(diaryFault)}.` : "Loading…");
  return h("section.diary", { "aria-label": "Diary", "data-key": "diary" },
    toolbar(),
    h("div.day-heading", { "data-key": "heading" },
      h("h2", {}, dateWords(date, "long"), date === state.stand.today && " · Today"),
      day && dayFacts(day)),
    day ? (layout === "List" ? list(day) : timeline(day)) : waiting);
}

/** A field keeps what was last typed in it, so it has to be told when the day changes in another way. */
export function syncDateField() {
  const field = /** @type {HTMLInputElement | null} */ (document.querySelector(".diary [type=date]"));
  if (field && field !== document.activeElement && field.value !== state.date) field.value = state.date;
}

function toolbar() {
  const turnTo = (/** @type {string} */ date) => {
    // Safari leaves the focus in the date field when a button is tapped.
    if (document.activeElement instanceof HTMLInputElement) document.activeElement.blur();
    goTo("diary", date);
  };
  const onchange = (/** @type {Event} */ event) => {
    const field = /** @type {HTMLInputElement} */ (event.target);
    if (field.validity.valid) goTo("diary", field.value);
  };
  const layoutButton = (/** @type {string} */ name) => {
    const choose = () => {
      layout = name;
      redraw();
    };
    return button(name, choose, "", { "aria-pressed": String(layout === name) });
  };
  const limits = { min: "2000-01-01", max: "9999-12-31", required: true };
  return h("div.toolbar", { "data-key": "toolbar" },
    h("div.days", {},
      button("‹", () => turnTo(addDays(state.date, -1)), "", { "aria-label": "Day before" }),
      h("input", { type: "date", "aria-label": "Day", onchange, ...limits }),
      button("›", () => turnTo(addDays(state.date, 1)), "", { "aria-label": "Next day" }),
      button("Today", () => turnTo(state.stand.today))),
    h("div.segments", {}, ["List", "Timeline"].map(layoutButton)),
    button("Block a table…", () => openBlock()));
}

/** @param {DiaryDay} day */
function dayFacts({ reservations, services = [], closed }) {
  const standing = reservations.filter((party) => party.stage !== "left");
  const guests = standing.reduce((sum, party) => sum + party.size, 0);
  const troubled = standing.filter((party) => party.trouble).length;
  const hours = services.map(({ from, until }) => `${clockTime(from)}–${clockTime(until)}`);
  return [
    h("span.note", {}, [counted(standing.length, "booking"), counted(guests, "guest"), ...hours].join(" · ")),
    closed && h("span.tag.warning", {}, "Closed that day"),
    troubled > 0 && h("span.tag.warning", {}, `⚠ ${troubled} in trouble`),
  ];
}

/** @param {DiaryDay} day */
function list({ reservations, blocks, date }) {
  const hours = /** @type {Map<string, StaffParty[]>} */ (new Map());
  for (const party of reservations) {
    const hour = `${fieldValues(startOf(party)).time.slice(0, 2)}:00`;
    hours.set(hour, [...(hours.get(hour) ?? []), party]);
  }
  const band = (/** @type {string} */ label, /** @type {Child} */ rows) =>
    h("div.band", { "data-key": label }, h("h3", {}, label), h("div.rows", {}, rows));
  const blockRow = (/** @type {TableBlock} */ block) => {
    const parts = h("span.who", {}, h("bdi.name", {}, `✕ ${block.table_id}`), h("span.note", {}, blockWords(block)));
    return button(parts, () => openBlocked(block), "row.block", { "data-key": JSON.stringify(block) });
  };
  return h("div.day-list", { "data-key": `list ${date}` },
    reservations.length === 0 && h("p.empty", {}, "Nobody is booked."),
    [...hours].map(([hour, parties]) => band(hour, parties.map((party) => bookingRow(party, date)))),
    blocks.length > 0 && band("Blocked", blocks.map(blockRow)));
}

/** @param {TableBlock} block */
export function blockWords({ starts_at, ends_at }) {
  const words = (/** @type {string} */ time) => (serviceDate(time) === state.date ? clockTime(time) : dayAndTime(time));
  const from = starts_at ? ` from ${words(starts_at)}` : "";
  return `Blocked${from} until ${ends_at ? words(ends_at) : "it is unblocked"}`;
}

/** @param {TableBlock} block */
export function openBlocked(block) {
  const { table_id, starts_at } = block;
  const isAhead = starts_at && msUntil(starts_at) > 0;
  const unblock = tableAction(table_id, "unblock_table", "is unblocked", isAhead ? { starts_at } : {});
  openLiveSheet(`Table ${table_id}`, () => [
    h("p.lead", {}, blockWords(block)),
    actions(actionButton("Unblock", unblock, "primary")),
  ]);
}
