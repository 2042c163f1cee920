// The floor, drawn by dragging tables onto a grid.

import { button, closeSheet, form, h, openSheet, show } from "./dom.js";
import { allowDragging } from "./office-drag.js";
import { announceChange, entry, numberEntry } from "./office-fields.js";
import { floorWords, freePlace, nextName, placed, tracks, traitWords, withChange, withMove, withTables } from "./office-plan.js";
import { uploadButton } from "./office-upload.js";
import { counted } from "./words.js";

const USUAL_SEATS = [2, 4, 6, 8];
const ARROWS = /** @type {Record<string, number[]>} */ ({ ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] });

/**
 * @param {RestaurantSettings} settings
 * @returns {Floor}
 */
function floorOf({ tables = [], sections = [], joinable = [] }) {
  return { tables, sections, joinable };
}

/** @type {Topic} */
export const floor = {
  title: "Floor",
  pick: floorOf,
  describe: ({ tables = [] }) => floorWords(tables),
  edit: (settings, { id }) => new FloorEditor(floorOf(settings), id),
};

class FloorEditor {
  /** The floors that Undo goes back to. */
  earlier = /** @type {Floor[]} */ ([]);
  grid = h("div.grid");
  window = h("div.plan-window", { role: "group", "aria-label": "Plan", tabindex: 0 }, this.grid);
  target = h("div.target", { hidden: true, "data-key": "target" });
  tray = h("div");
  status = h("p.note", { role: "status" });
  undoButton = button("Undo", () => this.undo());

  /**
   * @param {Floor} first
   * @param {() => string} restaurantId
   */
  constructor(first, restaurantId) {
    this.floor = first;
    const adders = USUAL_SEATS.map((seats) => button([h("b", {}, "+"), h("small", {}, counted(seats, "seat"))], () => this.add(seats), "table.spare", {
      "aria-label": `Add a table with ${seats} seats`, "data-seats": seats,
    }));
    // A button that is not for submitting cannot be invalid, so an unseen field holds up the form while there is no table.
    this.guard = /** @type {HTMLInputElement} */ (h("input.unseen", { tabindex: -1, "aria-hidden": "true", inputmode: "none" }));
    const upload = uploadButton(restaurantId, () => this.floor, (next) => this.change(next, "The spreadsheet's floor is in place."));
    this.fields = h("div.floor-editor", { onkeydown: (/** @type {KeyboardEvent} */ event) => this.onKey(event) },
      h("p.note", {}, "Tap or drag to add a table. Move one by dragging or with the arrow keys, and tap it to change it."),
      h("div.palette", {}, adders, this.guard, h("div.choices", {}, upload, this.undoButton)),
      this.window, this.status, this.tray);
    allowDragging(this.fields, ".table", { over: (at) => this.aim(at), drop: (dragged, at) => this.drop(dragged, at) });
    this.draw("");
  }

  read() {
    return this.floor;
  }

  /**
   * @param {Floor} next
   * @param {string} words
   */
  change(next, words) {
    this.earlier.push(this.floor);
    this.floor = next;
    this.draw(words);
    announceChange(this.fields);
  }

  undo() {
    this.floor = this.earlier.pop() ?? this.floor;
    this.draw("Undone.");
    announceChange(this.fields);
  }

  /** @param {string} words What has just been done. */
  draw(words) {
    const { tables } = this.floor;
    const [columns, rows, onPlan] = [tracks(this.floor, "x"), tracks(this.floor, "y"), new Set(placed(this.floor))];
    const tile = (/** @type {PlanTable} */ table) => {
      const [column, row] = [columns.indexOf(Number(table.x)) + 1, rows.indexOf(Number(table.y)) + 1];
      const where = onPlan.has(table) ? `column ${column}, row ${row}` : "not on the plan";
      return button([h("bdi", {}, table.id), " ", h("small", {}, counted(table.capacity, "seat"))], () => this.openTable(table), "table", {
        "aria-label": `Table ${table.id}, ${counted(table.capacity, "seat")}, ${where}`, "data-key": `table ${table.id}`, "data-table": table.id,
        style: onPlan.has(table) && `grid-area: ${row} / ${column}`,
      });
    };
    const loose = tables.filter((table) => !onPlan.has(table));
    this.grid.style.cssText = `--columns: ${columns.length}; --rows: ${rows.length}`;
    show(this.grid, this.target, [...onPlan].map(tile));
    show(this.tray, loose.length > 0 && [
      h("h3", {}, "Not on the plan"),
      h("p.note", {}, "These are in use all the same. The host stand lists them by area."),
      h("div.palette", {}, loose.map(tile), button("Put all on the plan", () => this.placeAll(loose))),
    ]);
    show(this.status, `${words} ${tables.length > 0 ? `${floorWords(tables)}.` : "There are no tables yet."}`);
    this.guard.setCustomValidity(tables.length > 0 ? "" : "Add at least one table.");
    this.undoButton.hidden = this.earlier.length === 0;
  }

  /** Counts the columns that can be seen, so that a new table appears in view. */
  across() {
    const cellPx = this.grid.offsetWidth / tracks(this.floor, "x").length;
    return Math.max(1, Math.min(7, Math.floor(this.window.clientWidth / cellPx)));
  }

  /** @param {number} capacity */
  add(capacity, at = freePlace(this.floor, this.across())) {
    const table = { id: nextName(this.floor), capacity, ...at };
    this.change({ ...this.floor, tables: [...this.floor.tables, table] }, `Table ${table.id} is added.`);
  }

  /** @param {PlanTable[]} loose */
  placeAll(loose) {
    const across = this.across();
    this.change(loose.reduce((next, table) => withMove(next, table, freePlace(next, across)), this.floor), "All are on the plan.");
    this.window.focus();
  }

  /**
   * @param {PlanTable} table
   * @param {{x: number, y: number}} to
   */
  move(table, to) {
    if (table.x === to.x && table.y === to.y) return;
    const next = withMove(this.floor, table, to);
    this.change(next, `Table ${table.id} is in column ${tracks(next, "x").indexOf(to.x) + 1}, row ${tracks(next, "y").indexOf(to.y) + 1}.`);
    this.focus(table.id);
  }

  /** @param {string} id */
  focus(id) {
    /** @type {HTMLElement | null} */ (this.fields.querySelector(`[data-table="${CSS.escape(id)}"]`))?.focus();
  }

  /** @param {HTMLElement} element */
  tableOf(element) {
    return this.floor.tables.find((table) => table.id === element.dataset.table);
  }

  /** @param {KeyboardEvent} event */
  onKey(event) {
    const [table, step] = [this.tableOf(/** @type {HTMLElement} */ (event.target)), ARROWS[event.key]];
    if (!table || !step || event.altKey || event.metaKey) return;
    event.preventDefault();
    if (!placed(this.floor).includes(table)) return this.move(table, freePlace(this.floor, this.across()));
    const [x, y] = /** @type {const} */ (["x", "y"]).map((axis, place) => {
      const all = tracks(this.floor, axis);
      return all[all.indexOf(Number(table[axis])) + step[place]] ?? table[axis];
    });
    this.move(table, { x, y });
  }

  /**
   * Returns the cell under the pointer, if that is over the part of the plan that can be seen.
   * @param {PointerEvent} at
   */
  cellAt({ clientX, clientY }) {
    const [box, seen] = [this.grid.getBoundingClientRect(), this.window.getBoundingClientRect()];
    if (clientX < seen.left || clientX > seen.right || clientY < seen.top || clientY > seen.bottom) return null;
    const [columns, rows] = [tracks(this.floor, "x"), tracks(this.floor, "y")];
    const column = Math.floor(((clientX - box.left) / box.width) * columns.length);
    const row = Math.floor(((clientY - box.top) / box.height) * rows.length);
    return column in columns && row in rows ? { column, row, place: { x: columns[column], y: rows[row] } } : null;
  }

  /** @param {PointerEvent | null} at */
  aim(at) {
    const cell = at && this.cellAt(at);
    this.target.hidden = !cell;
    if (!cell) return;
    this.target.style.gridArea = `${cell.row + 1} / ${cell.column + 1}`;
    // A cell that is half hidden comes into view, so a table can be dragged beyond a narrow screen.
    this.target.scrollIntoView({ block: "nearest", inline: "nearest" });
  }

  /**
   * @param {HTMLElement} dragged
   * @param {PointerEvent} at
   */
  drop(dragged, at) {
    const [place, table] = [this.cellAt(at)?.place, this.tableOf(dragged)];
    if (!place) return;
    if (table) return this.move(table, place);
    const isTaken = this.floor.tables.some(({ x, y }) => x === place.x && y === place.y);
    this.add(Number(dragged.dataset.seats), isTaken ? undefined : place);
  }

  /** @param {PlanTable} table */
  openTable(table) {
    const name = entry("Name or number", { value: table.id, maxlength: 60, required: true });
    const seats = numberEntry("Seats", table.capacity, { required: true });
    name.input.oninput = () => {
      const id = name.input.value.trim();
      const isTaken = id !== table.id && this.floor.tables.some((other) => other.id === id);
      name.input.setCustomValidity(isTaken ? "Another table has this name." : id ? "" : "Give the table a name.");
    };
    const done = () => {
      const changed = { ...table, id: name.input.value.trim(), capacity: Number(seats.input.value) };
      closeSheet();
      this.change(withChange(this.floor, table.id, changed), `Table ${changed.id} has ${counted(changed.capacity, "seat")}.`);
      this.focus(changed.id);
    };
    const remove = () => {
      closeSheet();
      this.change(withTables(this.floor, this.floor.tables.filter(({ id }) => id !== table.id)), `Table ${table.id} is removed.`);
      this.undoButton.focus();
    };
    openSheet(`Table ${table.id}`).append(form(done,
      h("div.pair", {}, name.label, seats.label),
      h("p.note", {}, traitWords(this.floor, table.id)),
      h("div.actions", {}, button("Remove the table", remove, "danger"), h("button.primary", {}, "Done"))));
  }
}
