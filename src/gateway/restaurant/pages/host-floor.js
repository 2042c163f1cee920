// The floor, drawn as a plan of the room.

import { button, h, since } from "./dom.js";
import { holdLeft } from "./host-lists.js";
import { openParty } from "./host-party.js";
import { findParty, state, tablesOf } from "./host-state.js";
import { openTable } from "./host-table.js";
import { clockTime, hasAllergy, partyName } from "./host-words.js";
import { feature } from "./words.js";

/** A room with more tables than this, or a wider plan, gets small tiles and more of the screen. */
const SMALL_ROOM = { tables: 20, across: 4 };
const STATES = /** @type {Record<string, string>} */ ({
  free: "Free", held: "Held", occupied: "Seated", blocked: "Blocked", resetting: "To reset",
});

export function isLargeRoom() {
  const { floor } = state.stand;
  return floor.length > SMALL_ROOM.tables || new Set(floor.map((table) => table.x)).size > SMALL_ROOM.across;
}

export function floorPlan() {
  const { floor } = state.stand;
  const free = floor.filter((table) => table.state === "free").length;
  const placed = placedTables(floor);
  const areas = byArea(floor.filter((table) => !placed.has(table)));
  const hasHeadings = areas.size > 1 || placed.size > 0;
  return h(`section.floor.${isLargeRoom() ? "dense" : ""}`, { "aria-label": "Floor", "data-key": "floor" },
    h("h2", {}, `Floor · ${free} of ${floor.length} free`),
    placed.size > 0 && grid([...placed]),
    [...areas].map(([name, tables]) => [hasHeadings && h("h3", {}, name), h("div.area", {}, runs(tables))]));
}

/** Tells the styles how much room the longest word of any table's name needs, and how many tiles fill a row. */
export function fitTiles() {
  const words = state.stand.floor.flatMap((table) => table.table_id.split(/[\s-]/));
  const longest = Math.min(14, Math.max(...words.map((word) => word.length)));
  const leastPx = isLargeRoom() ? Math.max(78, longest * 8.5 + 16) : Math.max(116, longest * 11 + 24);
  const { style } = document.documentElement;
  style.setProperty("--least-tile", `${leastPx}px`);
  style.setProperty("--least-choice", `${Math.max(112, longest * 10 + 12)}px`);
  style.setProperty("--name-column", `${Math.max(96, longest * 9 + 42)}px`);
  const floorPx = document.querySelector(".floor")?.clientWidth ?? 0;
  style.setProperty("--tiles-across", String(Math.max(2, Math.floor(floorPx / (leastPx + 6)))));
}

/**
 * Returns the tables that have a place of their own. A second table at the same place would be hidden, so it has none.
 * @param {FloorTable[]} tables
 */
function placedTables(tables) {
  const byPlace = /** @type {Map<string, FloorTable>} */ (new Map());
  for (const table of tables) {
    const place = `${table.x} ${table.y}`;
    if (table.x != null && table.y != null && !byPlace.has(place)) byPlace.set(place, table);
  }
  return new Set(byPlace.values());
}

/** @param {FloorTable[]} tables */
function grid(tables) {
  const columns = tracks(tables.map((table) => Number(table.x)), "minmax(var(--least-tile), 12rem)");
  const rows = tracks(tables.map((table) => Number(table.y)), "auto");
  const placeOf = (/** @type {FloorTable} */ { x, y }) =>
    `grid-area: ${rows.lines.get(Number(y))} / ${columns.lines.get(Number(x))}`;
  const style = `grid-template: ${rows.sizes.join(" ")} / ${columns.sizes.join(" ")}`;
  return h("div.plan", { style, "data-key": "plan" }, tables.map((table) => tile(table, placeOf(table))));
}

/**
 * Gives each coordinate a track of the grid. A stretch with no tables, however long, becomes one narrow aisle.
 * @param {number[]} coordinates
 * @param {string} size
 */
function tracks(coordinates, size) {
  const used = [...new Set(coordinates)].sort((one, other) => one - other);
  const sizes = /** @type {string[]} */ ([]);
  const lines = /** @type {Map<number, number>} */ (new Map());
  used.forEach((coordinate, place) => {
    if (place > 0 && coordinate - used[place - 1] > 1) sizes.push("0.6rem");
    lines.set(coordinate, sizes.push(size));
  });
  return { sizes, lines };
}

/**
 * An area is the tables that have the same features.
 * @param {FloorTable[]} tables
 */
function byArea(tables) {
  const areas = /** @type {Map<string, FloorTable[]>} */ (new Map());
  for (const table of tables) {
    const name = (table.features ?? []).map(feature).join(", ") || "Main room";
    areas.set(name, [...(areas.get(name) ?? []), table]);
  }
  return areas;
}

/**
 * Draws an area in floor order, except that tables which can be joined stand side by side.
 * @param {FloorTable[]} tables
 */
function runs(tables) {
  const longestFirst = [...state.stand.groups].sort((one, other) => other.table_ids.length - one.table_ids.length);
  const undrawn = new Map(tables.map((table) => [table.table_id, table]));
  return tables.map(({ table_id }) => {
    if (!undrawn.has(table_id)) return null;
    const ids = longestFirst.find((group) => group.table_ids.includes(table_id))?.table_ids ?? [table_id];
    const run = ids.flatMap((id) => undrawn.get(id) ?? []);
    ids.forEach((id) => undrawn.delete(id));
    return run.length === 1 ? tile(run[0]) : h("div.run", { "data-key": table_id }, run.map((table) => tile(table)));
  });
}

/**
 * A tile has the same lines whatever happens at its table, so the plan never shifts.
 * @param {FloorTable} table
 * @param {string} [style]
 */
function tile(table, style) {
  const { table_id, party } = table;
  const guests = party ?? (table.kept_for ? findParty({ party_id: table.kept_for }) : undefined);
  const isInTrouble = state.stand.reservations.some((it) => it.trouble === "table_taken" && tablesOf(it).includes(table_id));
  const seats = party && party.table_id === table_id ? `${party.size}/${table.capacity}` : String(table.capacity);
  const parts = [
    h("bdi.table-id", {}, table_id),
    h("span.status", {}, status(table), h("span.seats-count", {}, seats, h("span.unseen", {}, " seats"))),
    h("span.guest", {}, guests && [marks(guests), h("bdi", {}, partyName(guests))]),
    h(`span.next.${isInTrouble ? "urgent" : ""}`, {}, nextAt(table)),
  ];
  // A tap on a table with a party is about that party, and must not come to be about the next one.
  const open = () => (party ? openParty(party, table_id) : openTable(table_id));
  const key = `${table_id} ${party?.party_id ?? ""}`;
  return button(parts, open, `tile.${table.state}`, { "data-key": key, style });
}

/** @param {FloorTable} table */
function status({ party, state: tableState, kept_for }) {
  if (!party) return h("b", {}, kept_for ? "Private" : STATES[tableState]);
  const time = party.stage === "seated" ? since(party.since).replace(" min", "m").replace(" h ", "h") : holdLeft(party);
  return h("b", {}, h("span.unseen", {}, `${STATES[tableState]} `), time);
}

/** @param {StaffParty} party */
function marks(party) {
  const mark = (/** @type {string} */ sign, /** @type {string} */ meaning, classes = "") =>
    h(`span.mark.${classes}`, { role: "img", "aria-label": meaning }, sign);
  return [
    hasAllergy(party) && mark("⚠", "Allergy", "urgent"),
    party.message && mark("✉", "Has texted"),
    !party.private && tablesOf(party).length > 1 && mark("↔", "Joined tables"),
  ];
}

/** @param {FloorTable} table */
function nextAt({ party, blocked, blocked_until, reserved_at, reserved_for }) {
  if (blocked && blocked_until) return `✕ to ${clockTime(blocked_until)}`;
  if (blocked && party) return "✕ Blocked";
  const name = reserved_for && h("bdi.for", {}, ` ${reserved_for}`);
  return reserved_at && ["◷ ", h("span.unseen", {}, "Booked "), clockTime(reserved_at), name];
}
