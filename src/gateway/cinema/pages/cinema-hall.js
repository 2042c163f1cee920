// Works out where a screen's seats are from its rows, as the rules do, and draws them.

import { h } from "./dom.js";

export const WIDEST_ROW = 1000;
const SIGNS = /** @type {Record<string, string>} */ ({ W: "wheelchair", C: "companion", D: "couple" });
const MARKS = /** @type {Record<string, string>} */ ({ wheelchair: "W", companion: "C", couple: "D" });
/** The preview's distance from one seat to the next, and its room for a row's name. */
const [PITCH, GUTTER] = [20, 40];
/** A larger hall would make typing slow. */
const MOST_PREVIEWED = 3000;

/**
 * @param {HallRow} row
 * @returns {Seat[]}
 */
export function seatsOf({ row, seats: count, plan, seat_type = "standard", labels, zones = [] }) {
  const signs = [...(plan?.toUpperCase() ?? "#".repeat(Math.min(WIDEST_ROW, count ?? labels?.length ?? 0)))];
  const places = signs.map((sign, place) => ({ sign, across: 2 * place + 1 - signs.length })).filter(({ sign }) => "#WCD".includes(sign));
  const seats = places.map(({ sign, across }, index) => {
    const zone = zones.filter(({ first, last }) => first <= index + 1 && index < last).at(-1);
    const type = (sign !== "W" && zone?.seat_type) || SIGNS[sign] || seat_type;
    return /** @type {Seat} */ ({ name: labels?.[index] ?? `${row}${index + 1}`, across, seat_type: type, taken: false });
  });
  seats.forEach((seat, index) => {
    const left = seats[index - 1];
    if (seat.seat_type !== "couple" || left?.seat_type !== "couple" || left.pair || seat.across - left.across !== 2) return;
    [left.pair, seat.pair] = [seat.name, left.name];
  });
  return seats;
}

/**
 * Returns the name that follows A, Z or 7.
 * @param {string} name
 * @returns {string}
 */
export function nextRowName(name) {
  if (/\d/.test(name)) return name.replace(/\d+(?=\D*$)/, (number) => String(Number(number) + 1));
  if (name.endsWith("Z")) return `${nextRowName(name.slice(0, -1))}A`;
  return /[A-Ya-y]$/.test(name) ? name.slice(0, -1) + String.fromCharCode(name.charCodeAt(name.length - 1) + 1) : `${name}A`;
}

/** @param {HallRow[]} rows */
export function preview(rows) {
  const laidOut = rows.map(seatsOf);
  const all = laidOut.flat();
  if (all.length === 0) return null;
  if (all.length > MOST_PREVIEWED) return h("p.note", {}, "This screen is too large to draw while you type. See it under Blocked seats once it is saved.");
  const edge = Math.max(...all.map((seat) => Math.abs(seat.across)));
  const [width, height] = [2 * GUTTER + (edge + 1) * PITCH, (rows.length + 1.5) * PITCH];
  const drawRow = (/** @type {Seat[]} */ seats, /** @type {number} */ place) => {
    const [y, name] = [(place + 1.5) * PITCH, rows[place].row];
    return [h("text", { x: GUTTER / 2, y: y + 11 }, name), seats.map((seat) => {
      const x = GUTTER + ((seat.across + edge) / 2) * PITCH;
      const number = (seat.name.startsWith(name) && seat.name.slice(name.length).replace(/^\W/, "")) || seat.name;
      return [
        h(seat.seat_type === "standard" ? "rect" : "rect.other", { x: x + 1, y, width: PITCH - 2, height: PITCH - 3, rx: 3 }),
        h("text", { x: x + PITCH / 2, y: y + 11 }, (MARKS[seat.seat_type] ?? "") + number.slice(-3)),
      ];
    })];
  };
  const label = `${all.length} seats, from ${all[0].name} to ${all.at(-1)?.name}`;
  return h("svg.hall-preview", { viewBox: `0 0 ${width} ${height}`, style: `max-width: ${width * 1.6}px`, role: "img", "aria-label": label },
    h("line", { x1: GUTTER, x2: width - GUTTER, y1: 4, y2: 4 }), h("text", { x: width / 2, y: 16 }, "Screen"), laidOut.map(drawRow));
}
