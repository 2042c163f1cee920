// Edits a cinema's screens row by row, with a picture of each.

import { upload } from "./api.js";
import { WIDEST_ROW, nextRowName, preview, seatsOf } from "./cinema-hall.js";
import { screenName, tidy } from "./cinema-parts.js";
import { contentOf, faultWords, filePicker } from "./cinema-requests.js";
import { button, closeSheet, h, openSheet, show } from "./dom.js";
import { announceChange, entry, numberEntry, rowList } from "./office-fields.js";
import { counted } from "./words.js";

const MOST_ROWS_ADDED = 200;
const PLAN_HELP = "Give a row a number of seats, or a plan such as WC|####|DD: # is a seat, W a wheelchair place, C a companion's seat, "
  + "DD a seat for two, . a gap and | an aisle. Seats are numbered from the left, unless you give each its whole name, such as A5, A3, A1.";

/**
 * Returns a function that reads a field. What is stored comes back exactly while the field is untouched.
 * @template T
 * @param {HTMLInputElement} input
 * @param {T} stored
 * @param {(text: string) => T} parse
 */
function reader(input, stored, parse) {
  return () => (input.value === input.defaultValue ? stored : parse(tidy(input.value)));
}

/**
 * Reads such as `5-6 sofa, 9 premium`. A part that cannot be read has no `first`.
 * @param {string} text
 */
function readZones(text) {
  return text.split(",").filter((part) => part.trim()).map((part) => {
    const [, first = 0, last = first, seat_type = ""] = part.trim().match(/^(\d+)(?: ?[-–] ?(\d+))?:? (.+)$/) ?? [];
    return { first: Number(first), last: Number(last), seat_type: seat_type.toLowerCase() };
  });
}

/**
 * @param {HallRow} row
 * @param {Seat[]} seats
 */
function faultOfSeats({ seats: count, plan, labels }, seats) {
  if (count === undefined && plan === undefined && !labels) return "Give a number of seats, or a plan.";
  if ((count ?? plan?.length ?? 0) > WIDEST_ROW) return `A row can have at most ${WIDEST_ROW} places.`;
  if (plan && /[^#WCD.| ]/i.test(plan)) return "Type a number, or a plan with only # W C DD . and |.";
  if (plan && /D/i.test(plan.replace(/DD/gi, ""))) return "Write a seat for two as DD.";
  return labels && labels.length !== seats.length ? `There are ${counted(labels.length, "name")} for ${counted(seats.length, "seat")}.` : "";
}

/** @param {HallRow} stored */
function rowEditor(stored) {
  const name = entry("Row", { value: stored.row, required: true, maxlength: 30 });
  const size = entry("Seats or plan", { value: stored.plan ?? stored.seats, spellcheck: "false" });
  const type = entry("Seat type", { value: stored.seat_type, placeholder: "standard" });
  const labels = entry("Seat names", { value: stored.labels?.join(", "), placeholder: "Numbered" });
  const zoneWords = stored.zones?.map(({ first, last, seat_type }) => `${first === last ? first : `${first}-${last}`} ${seat_type}`);
  const zones = entry("Other types", { value: zoneWords?.join(", "), placeholder: "None" });
  const note = h("p.note.caution");
  /** @type {() => Pick<HallRow, "seats" | "plan">} */
  const readSize = reader(size.input, /** @type {{}} */ ({ seats: stored.seats, plan: stored.plan }), (text) =>
    (/^\d+$/.test(text) ? { seats: Number(text) } : { plan: text || undefined }));
  const readType = reader(type.input, stored.seat_type, (text) => text.toLowerCase() || undefined);
  const readLabels = reader(labels.input, stored.labels, (text) => (text ? text.split(text.includes(",") ? "," : " ").map(tidy).filter(Boolean) : undefined));
  const readOthers = reader(zones.input, stored.zones, (text) => (text ? readZones(text) : undefined));
  /** @type {() => HallRow} */
  const read = () => ({ row: tidy(name.input.value), ...readSize(), seat_type: readType(), labels: readLabels(), zones: readOthers() });
  /**
   * @param {Set<string>} rowNames Those of the rows before it. It adds its own, and does the same for its seats.
   * @param {Set<string>} seatNames
   */
  const refresh = (rowNames, seatNames) => {
    const row = read();
    const seats = seatsOf(row);
    const twice = seats.find((seat) => seatNames.has(seat.name) || !seatNames.add(seat.name));
    const isZoneBad = row.zones?.some(({ first, last }) => first < 1 || last < first || last > seats.length);
    const faults = [
      rowNames.has(row.row) ? "Another row has this name." : twice ? `Two seats would be called ${twice.name}. Change a name, or end the rows' names with a dash.` : "",
      faultOfSeats(row, seats),
      isZoneBad ? `Type other types such as "1-2 premium, 5 sofa", counting from 1 to ${seats.length}.` : "",
    ];
    rowNames.add(row.row);
    [name, size, zones].forEach(({ input }, place) => input.setCustomValidity(faults[place]));
    show(note, faults.filter(Boolean).join(" "));
  };
  return { fields: [name.label, size.label, type.label, labels.label, zones.label, note], read, refresh };
}

/**
 * @param {File} file
 * @param {number} present How many rows the screen has.
 * @param {(rows: HallRow[]) => void} use
 */
async function importPlan(file, present, use) {
  const sheet = openSheet(file.name);
  show(sheet, h("p.empty", { role: "status" }, "Reading…"));
  try {
    /** @type {{rows: HallRow[]}} */
    const { rows } = await upload("/v1/seating-plans", await contentOf(file));
    const take = () => {
      closeSheet();
      use(rows);
    };
    show(sheet,
      h("p.lead", {}, sizeWords(rows)), preview(rows),
      h("p.note", {}, present > 0 && `This replaces the screen's ${counted(present, "row")}. `, "Nothing changes for buyers until you save."),
      h("div.actions", {}, button("Cancel", closeSheet), button("Use this plan", take, "primary")));
  } catch (fault) {
    show(sheet, h("p.alert", { role: "alert" }, `This file cannot be used. ${faultWords(fault)}`), button("Close", closeSheet, "wide"));
  }
}

/** @param {HallRow[]} rows */
function sizeWords(rows) {
  return `${counted(rows.flatMap(seatsOf).length, "seat")} in ${counted(rows.length, "row")}`;
}

/**
 * @param {CinemaScreen} stored
 * @param {boolean} isSaved Shows name their screen, so one that is saved keeps its name.
 */
function screenEditor(stored, isSaved) {
  const name = entry("Name of the screen", { value: stored.id, required: true, maxlength: 60, readonly: isSaved });
  const [summary, picture, rowsPlace, note] = [h("summary"), h("div"), h("div"), h("p.note.caution")];
  const listOf = (/** @type {HallRow[]} */ rows) => rowList("Row", rows, rowEditor, { "Add a row": { row: "" } });
  let list = listOf(stored.rows);
  /** What the picture and the rows' faults were last worked out from. */
  let drawn = "";
  const setRows = (/** @type {HallRow[]} */ rows) => {
    [list, drawn] = [listOf(rows), ""];
    rowsPlace.replaceChildren(list.element);
    announceChange(rowsPlace);
  };
  // These two belong to no form, so that they cannot hold up saving.
  const count = numberEntry("Rows to add", 5, { max: MOST_ROWS_ADDED, form: "none", required: true });
  const width = numberEntry("Seats in each", 10, { max: WIDEST_ROW, form: "none", required: true });
  const addRows = () => {
    if (!count.input.reportValidity() || !width.input.reportValidity()) return;
    const rows = list.read();
    for (let left = Number(count.input.value); left > 0; left--) rows.push({ row: nextRowName(rows.at(-1)?.row ?? ""), seats: Number(width.input.value) });
    setRows(rows);
  };
  const picker = filePicker(".json,application/json", (file) => importPlan(file, list.rows().length, setRows));
  rowsPlace.append(list.element);
  const details = /** @type {HTMLDetailsElement} */ (h("details", { open: !isSaved }, summary, name.label, picture, note,
    h("div.toolbar", {}, count.label, width.label, button("Add rows", addRows), button("Import a pretix plan…", () => picker.click()), picker),
    h("p.note", {}, PLAN_HELP), rowsPlace));
  // The browser can point only to a field that is in view.
  details.addEventListener("invalid", () => (details.open = true), true);
  const read = () => ({ id: isSaved ? stored.id : tidy(name.input.value), rows: list.read() });
  /** @param {string[]} earlier The names of the screens before it. */
  const refresh = (earlier) => {
    const { id, rows } = read();
    const hasSeats = rows.some((row) => seatsOf(row).length > 0);
    const fault = earlier.includes(id) ? "Another screen has this name." : hasSeats ? "" : "Add some rows, or import a plan.";
    // A field that is read-only is never checked.
    name.input.readOnly = isSaved && !fault;
    name.input.setCustomValidity(fault);
    show(note, fault);
    const typed = JSON.stringify([id, rows]);
    if (typed === drawn) return;
    drawn = typed;
    const [rowNames, seatNames] = [new Set(), new Set()];
    list.rows().forEach((row) => row.refresh(rowNames, seatNames));
    show(summary, h("bdi", {}, id ? screenName(id) : "New screen"), `: ${sizeWords(rows)}`);
    picture.replaceChildren(preview(rows) ?? "");
  };
  return { fields: details, read, refresh };
}

/** @type {CinemaTopic} */
export const screens = {
  title: "Screens",
  owns: ["screens"],
  edit({ screens: stored, version }) {
    const edit = (/** @type {CinemaScreen} */ screen) => screenEditor(screen, Boolean(version && stored?.includes(screen)));
    const list = rowList("Screen", stored ?? [{ id: "1", rows: [] }], edit, { "Add a screen": { id: "", rows: [] } });
    return {
      fields: [list.element, h("p.note", {}, "A show that is scheduled already keeps the seats that it has.")],
      read: () => ({ screens: list.read() }),
      refresh: ({ screens: typed = [] }) => list.rows().forEach((it, place) => it.refresh(typed.slice(0, place).map(({ id }) => id))),
    };
  },
};
