// Changes to a floor. Each returns a new floor, and keeps its sections and joinable runs in step with its tables.

import { counted, feature } from "./words.js";

/** The plan has at least this many columns and rows. */
const LEAST = { x: 8, y: 4 };
/** A plan that reaches further than this was measured in some small unit, and is shown without its gaps. */
const FURTHEST = 40;
const LAST_PLACE = 10000;

/**
 * Returns the tables that have a place. A second at the same place has none, as on the host stand.
 * @param {Floor} floor
 */
export function placed({ tables }) {
  const byPlace = /** @type {Map<string, PlanTable>} */ (new Map());
  for (const table of tables) {
    const place = `${table.x} ${table.y}`;
    if (table.x != null && !byPlace.has(place)) byPlace.set(place, table);
  }
  return [...byPlace.values()];
}

/**
 * Lists the coordinates of the plan's columns or rows, with a spare one at the end.
 * @param {Floor} floor
 * @param {"x" | "y"} axis
 */
export function tracks(floor, axis) {
  const used = placed(floor).map((table) => Number(table[axis]));
  const last = Math.max(LEAST[axis] - 2, ...used) + 1;
  if (last <= FURTHEST) return Array.from({ length: last + 1 }, (_, place) => place);
  return [...new Set([0, ...used, Math.min(last, LAST_PLACE)])].sort((one, other) => one - other);
}

/**
 * Finds the first free place, row by row.
 * @param {Floor} floor
 * @param {number} across How many columns can be seen without scrolling.
 */
export function freePlace({ tables }, across) {
  const taken = new Set(tables.map(({ x, y }) => `${x} ${y}`));
  for (let count = 0; ; count++) {
    const [x, y] = [count % across, Math.floor(count / across)];
    if (!taken.has(`${x} ${y}`)) return { x, y };
  }
}

/**
 * Names a new table by the number after the highest, and in the same style, such as T13 after T12.
 * @param {Floor} floor
 */
export function nextName({ tables }) {
  const prefix = tables.at(-1)?.id.match(/^(\D*)\d+$/)?.[1] ?? "";
  const numbers = tables.filter(({ id }) => id.startsWith(prefix)).map(({ id }) => Number(id.slice(prefix.length)));
  return `${prefix}${Math.max(0, ...numbers.filter((number) => Number.isInteger(number) && number < 1e9)) + 1}`;
}

/**
 * A table that is at that place already gets the one that is left.
 * @param {Floor} floor
 * @param {PlanTable} moved
 * @param {{x: number, y: number}} to
 * @returns {Floor}
 */
export function withMove(floor, moved, to) {
  const move = (/** @type {PlanTable} */ table) =>
    table.id === moved.id ? { ...table, ...to } : table.x === to.x && table.y === to.y ? { ...table, x: moved.x, y: moved.y } : table;
  return { ...floor, tables: floor.tables.map(move) };
}

/**
 * @param {Floor} floor
 * @param {string} id
 * @param {PlanTable} changed
 * @returns {Floor}
 */
export function withChange({ tables, sections, joinable }, id, changed) {
  /** @type {<T extends {tables: string[]}>(list: T) => T} */
  const rename = (list) => ({ ...list, tables: list.tables.map((other) => (other === id ? changed.id : other)) });
  return { tables: tables.map((table) => (table.id === id ? changed : table)), sections: sections.map(rename), joinable: joinable.map(rename) };
}

/**
 * The tables on either side of one that has gone are not neighbours, so its run is split.
 * @param {Floor} floor
 * @param {PlanTable[]} tables
 * @returns {Floor}
 */
export function withTables({ sections, joinable }, tables) {
  const ids = new Set(tables.map((table) => table.id));
  const split = (/** @type {PlanRun} */ run) => {
    if (run.tables.every((id) => ids.has(id))) return [run];
    const parts = /** @type {string[][]} */ ([[]]);
    run.tables.forEach((id) => (ids.has(id) ? parts[parts.length - 1].push(id) : parts.push([])));
    return parts.filter((part) => part.length > 1).map((part) => ({ ...run, tables: part, capacity: undefined }));
  };
  const kept = sections.map((section) => ({ ...section, tables: section.tables.filter((id) => ids.has(id)) }));
  return { tables, sections: kept.filter((section) => section.tables.length > 0), joinable: joinable.flatMap(split) };
}

/**
 * What a file has no column for stays as it is, also a table's place.
 * @param {Floor} floor
 * @param {FloorPreview} file
 * @returns {Floor}
 */
export function withFile(floor, file) {
  const old = new Map(floor.tables.map((table) => [table.id, table]));
  const hasPlaces = file.tables.some((table) => table.x != null);
  const tables = file.tables.map((table) => ({ ...old.get(table.id), ...(hasPlaces && { x: undefined, y: undefined }), ...table }));
  const kept = withTables(floor, tables);
  return { tables, sections: file.sections ?? kept.sections, joinable: file.joinable ?? kept.joinable };
}

/** @param {PlanTable[]} tables */
export function floorWords(tables) {
  return `${counted(tables.length, "table")} with ${counted(tables.reduce((seats, table) => seats + table.capacity, 0), "seat")}`;
}

/**
 * Says what the sections and runs say of a table.
 * @param {Floor} floor
 * @param {string} id
 */
export function traitWords({ sections, joinable }, id) {
  const own = sections.filter((section) => section.tables.includes(id));
  const least = own.flatMap((section) => section.min_size ?? []).at(-1);
  const neighbours = joinable.flatMap(({ tables }) => tables.filter((_, place) => tables[place - 1] === id || tables[place + 1] === id));
  return [
    ...new Set(own.flatMap((section) => section.features ?? []).map(feature)),
    least && `For ${least} or more`,
    own.flatMap((section) => section.walk_in_only ?? []).at(-1) && "Walk-ins only",
    neighbours.length > 0 && `Joins ${[...new Set(neighbours)].join(" and ")}`,
  ].filter(Boolean).join(" · ");
}
