// The sheet of a table that has no party, and blocking a table.

import { randomId } from "./api.js";
import { button, field, form, h } from "./dom.js";
import { actionButton, perform } from "./host-actions.js";
import { bookedWords, choicesFor, nextBooking } from "./host-choices.js";
import { partyRow } from "./host-lists.js";
import { openParty, seatAt } from "./host-party.js";
import { actions, group, numbers, openFormSheet, openLiveSheet } from "./host-sheet.js";
import { findParty, state } from "./host-state.js";
import {
  HOUR_MS, clockTime, dateWords, dayAndTime, localTime, localTimeAfter, msUntil, partyName, standing, startOf,
} from "./host-words.js";
import { counted, feature } from "./words.js";

const MOST_FROM_LINE = 4;
/** A walk-in may be this many more than a table seats, at joined tables or with a chair pulled up. */
const MOST_EXTRA_GUESTS = 4;

/** @param {string} table_id */
export function openTable(table_id) {
  // One sheet seats one walk-in, however often it is tapped.
  const walkInId = randomId();
  openLiveSheet(`Table ${table_id}`, () => {
    const table = state.stand.floor.find((other) => other.table_id === table_id);
    if (!table) return h("p.empty", {}, "This table is no longer on the floor.");
    const party = table.party ?? (table.kept_for ? findParty({ party_id: table.kept_for }) : undefined);
    if (party) {
      const words = table.party ? "This table has just been taken." : "This table is kept for a private party.";
      return [h("p.alert", {}, words), partyRow(party, standing(party), "", "", () => openParty(party, table_id))];
    }
    const booking = nextBooking([table]);
    const until = table.blocked_until ? ` until ${dayAndTime(table.blocked_until)}` : "";
    const facts = [counted(table.capacity, "seat"), ...(table.features ?? []).map(feature), table.blocked && `Blocked${until}`];
    const reset = tableAction(table_id, "reset_table", "is ready");
    return [
      h("p.lead", {}, facts.filter(Boolean).join(" · ")),
      booking && h("p.objection", {}, bookedWords(booking)),
      actions(
        table.state === "resetting" && actionButton("Ready for guests", reset, "primary"),
        table.blocked && actionButton("Unblock", tableAction(table_id, "unblock_table", "is unblocked"), "primary")),
      !table.blocked && [group("Seat", candidates(table)), group("Seat a walk-in of", walkIns(table, walkInId))],
      h("div.actions.endings", { "data-key": "blocking" },
        !table.blocked && actionButton("Block now", block(table_id, {}, "")),
        button("Block for a period…", () => openBlock(table_id))),
    ];
  });
}

/**
 * @param {string} table_id
 * @param {string} type
 * @param {string} done What follows the table's name once it has happened.
 * @param {Record<string, unknown>} fields
 * @returns {HostAction}
 */
export function tableAction(table_id, type, done, fields = {}) {
  return { event: { type, table_id, ...fields }, about: table_id, done: `${table_id} ${done}.` };
}

/**
 * Offers the party that is booked here soon, and the first in line that fit.
 * @param {FloorTable} table
 */
function candidates({ table_id, capacity }) {
  const { reservations, line } = state.stand;
  const booked = reservations.filter((party) => party.table_id === table_id && msUntil(startOf(party)) < HOUR_MS);
  const fitting = line.waiting.filter((party) => party.size <= capacity).slice(0, MOST_FROM_LINE);
  return [...booked, ...fitting].map((party) => {
    const detail = party.stage === "expected" ? clockTime(startOf(party)) : standing(party);
    const label = [h("bdi", {}, partyName(party)), h("small", {}, `${counted(party.size, "guest")} · ${detail}`)];
    return actionButton(label, seatAt(party, table_id), "table-choice");
  });
}

/**
 * A size that the table cannot seat is offered with the free tables beside it, if there are any.
 * @param {FloorTable} table
 * @param {string} party_id
 */
function walkIns(table, party_id) {
  const seat = (/** @type {number} */ size, /** @type {string} */ table_id) => ({
    event: { type: "seat", party_id, size, table_id, only_if_free: true },
    about: table_id,
    done: `A party of ${size} is seated at ${table_id}.`,
  });
  const isFreeWithIt = (/** @type {TableChoice} */ { tables }) =>
    tables.length > 1 && tables.includes(table) && tables.every((other) => other === table || other.state === "free");
  const fitting = numbers(1, Math.min(table.capacity, 30))
    .map((size) => actionButton(String(size), seat(size, table.table_id)));
  const larger = numbers(table.capacity + 1, table.capacity + MOST_EXTRA_GUESTS).map((size) => {
    const joined = choicesFor(size).find(isFreeWithIt);
    if (!joined) return null;
    const booking = nextBooking(joined.tables);
    const label = [String(size), h("small", {}, joined.table_id), booking && h("small.objection", {}, bookedWords(booking))];
    return actionButton(label, seat(size, joined.table_id), "stacked");
  });
  return [...fitting, ...larger];
}

/**
 * @param {string} table_id
 * @param {{starts_at?: string, ends_at?: string, date?: string}} period
 * @param {string} words The period, as it is said afterwards.
 * @returns {HostAction}
 */
function block(table_id, period, words) {
  const starts_at = period.starts_at ?? (period.date && period.date !== state.stand.today ? `${period.date} 12:00` : undefined);
  const undo = () => perform(tableAction(table_id, "unblock_table", "is unblocked", { starts_at }));
  return { ...tableAction(table_id, "block_table", `is blocked${words}`, period), undo };
}

/**
 * @param {string} [table_id]
 */
export function openBlock(table_id) {
  const { floor, today } = state.stand;
  const submit = (/** @type {FormData} */ given) => {
    const [table, date, from, until] = ["table", "date", "from", "until"].map((name) => String(given.get(name)));
    const words = ` on ${dateWords(date)}${from && ` from ${from}`}${until && ` until ${until}`}`;
    if (!from && !until) return perform(block(table, { date }, words));
    const start = localTime(date, from || "05:00");
    const starts_at = !from && date === today ? undefined : start;
    return perform(block(table, { starts_at, ends_at: localTimeAfter(start, until || "05:00") }, words));
  };
  const options = floor.map(({ table_id: id }) => h("option", { value: id, selected: id === table_id }, id));
  openFormSheet("Block a table", form(submit,
    h("div.pair", {},
      h("label.field", {}, "Table", h("select", { name: "table" }, options)),
      field("Day", { name: "date", type: "date", value: state.date || today, min: today, required: true })),
    h("div.pair", {}, field("From", { name: "from", type: "time" }), field("Until", { name: "until", type: "time" })),
    h("p.note", {}, "Leave the times empty for the whole day. Its bookings move to other tables where there is room."),
    h("button.primary.wide", {}, "Block the table")));
}
