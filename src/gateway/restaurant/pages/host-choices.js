// Choosing a table. Every choice says what speaks against it, above all a booking.

import { get } from "./api.js";
import { button, h } from "./dom.js";
import { actionButton, guards, perform } from "./host-actions.js";
import { group, openLiveSheet, openQuestion, openWhenLoaded } from "./host-sheet.js";
import { findParty, state, tablesOf } from "./host-state.js";
import { HOUR_MS, clockTime, dayAndTime, msUntil, partyName, serviceDate, startOf } from "./host-words.js";
import { counted, feature } from "./words.js";

/** A party's sheet shows this many tables, and the rest are a tap away. */
const SHORT_LIST = 4;
/** A table that is booked within this time is offered last, since a meal may not be over by then. */
const SOON_MS = 2 * HOUR_MS;

/**
 * Lists every table, and every group that a party needs all of, smallest first.
 * @param {number} size
 * @returns {TableChoice[]}
 */
export function choicesFor(size) {
  const { floor, groups } = state.stand;
  const byId = new Map(floor.map((table) => [table.table_id, table]));
  const singles = floor.map(({ table_id, capacity }) => ({ table_id, table_ids: [table_id], capacity }));
  const capacities = new Map([...singles, ...groups].map((it) => [JSON.stringify(it.table_ids), it.capacity]));
  const fits = (/** @type {string[]} */ ids) => (capacities.get(JSON.stringify(ids)) ?? 0) >= size;
  const needed = groups.filter(({ table_ids: ids }) => fits(ids) && !fits(ids.slice(1)) && !fits(ids.slice(0, -1)));
  return [...singles, ...needed]
    .map((it) => ({ ...it, tables: it.table_ids.flatMap((id) => byId.get(id) ?? []) }))
    .sort((one, other) => one.tables.length - other.tables.length || one.capacity - other.capacity);
}

/**
 * Finds the next booking at any of some tables, unless that is the party's own.
 * @param {FloorTable[]} tables
 * @param {StaffParty} [party]
 */
export function nextBooking(tables, party) {
  const isOwn = (/** @type {FloorTable} */ table) =>
    party?.stage === "expected" && tablesOf(party).includes(table.table_id) && table.reserved_at === startOf(party);
  const booked = tables.filter((table) => table.reserved_at && !isOwn(table));
  const bookings = booked.map((table) => ({ at: String(table.reserved_at), name: table.reserved_for ?? "" }));
  return bookings.sort((one, other) => Date.parse(one.at) - Date.parse(other.at)).at(0);
}

/** @param {{at: string, name: string}} booking */
export function bookedWords({ at, name }) {
  return [`◷ Booked ${clockTime(at)} `, h("bdi.for", {}, name)];
}

/**
 * Offers the best few tables that a party could have now, and a way to all the others.
 * @param {string} label
 * @param {StaffParty} party
 * @param {(table_id: string) => HostAction} actionAt
 */
export function tableGroup(label, party, actionAt) {
  const choices = freeChoices(party, actionAt("").event.type === "call");
  const best = choices.filter((choice) => choice.capacity >= party.size).slice(0, SHORT_LIST);
  const openAll = () => openLiveSheet(`${partyName(party)} · ${counted(party.size, "guest")}`, () => {
    const isAsItWas = findParty(party)?.stage === party.stage;
    if (!isAsItWas) return h("p.empty", {}, "This has changed in the meantime.");
    const all = freeChoices(party, actionAt("").event.type === "call");
    return group(label, all.map((choice) => freeButton(choice, party, actionAt))) || h("p.empty", {}, "No table is free.");
  });
  const buttons = best.map((choice) => freeButton(choice, party, actionAt));
  return group(label, [...buttons, choices.length > best.length && button("Other tables…", openAll, "table-choice")]);
}

/**
 * Lists where a party could go now, best first. A host may seat it at a table that is not yet reset, or a bit small.
 * @param {StaffParty} party
 * @param {boolean} mustBeReady
 */
function freeChoices(party, mustBeReady) {
  const isHere = party.stage === "seated" || party.stage === "notified";
  const isOpen = (/** @type {FloorTable} */ table) =>
    table.state === "free" || (table.state === "resetting" && !mustBeReady) || table.party?.party_id === party.party_id;
  const rank = (/** @type {TableChoice} */ choice) => {
    const booking = nextBooking(choice.tables, party);
    if (choice.capacity < party.size) return 5;
    if (choice.table_id === party.table_id) return 0;
    if (booking && msUntil(booking.at) < SOON_MS) return 4;
    if (missingNeeds(choice, party).length > 0) return 3;
    // A party that has grown would rather have the next table pushed up than move.
    return choice.tables.some((table) => table.party) ? 1 : 2;
  };
  return choicesFor(party.size)
    .filter((choice) => choice.tables.every(isOpen) && !(isHere && choice.table_id === party.table_id))
    .sort((one, other) => rank(one) - rank(other));
}

/**
 * @param {TableChoice} choice
 * @param {StaffParty} party
 * @param {(table_id: string) => HostAction} actionAt
 */
function freeButton(choice, party, actionAt) {
  const booking = nextBooking(choice.tables, party);
  const needsReset = choice.tables.some((table) => table.state === "resetting");
  const objections = [booking && bookedWords(booking), needsReset && "To reset"];
  return choiceButton(choice, party, objections, actionAt(choice.table_id));
}

/**
 * @param {TableChoice} choice
 * @param {StaffParty} party
 */
function missingNeeds({ tables }, party) {
  return party.needs.filter((need) => !tables.every((table) => table.features?.includes(need)));
}

/**
 * @param {TableChoice} choice
 * @param {StaffParty} party
 * @param {Child[]} objections
 * @param {HostAction} action
 */
function choiceButton(choice, party, objections, action) {
  const lacks = missingNeeds(choice, party).map((need) => `Not ${feature(need).toLowerCase()}`);
  const all = [...objections, ...lacks, choice.capacity < party.size && "Too small"];
  const label = [
    h("bdi", {}, choice.table_id),
    h("small", {}, counted(choice.capacity, "seat")),
    all.map((words) => words && h("small.objection", {}, words)),
  ];
  return actionButton(label, action, "table-choice");
}

/**
 * Offers other tables for a booking, by what the diary has at its time.
 * @param {StaffParty} party
 */
export function openBookingTables(party) {
  const title = `Table for ${partyName(party)}, ${dayAndTime(startOf(party))}`;
  const diary = /** @type {Promise<DiaryDay>} */ (get(`${state.path}/diary?date=${serviceDate(startOf(party))}`));
  return openWhenLoaded(title, diary, (day) => {
    const others = choicesFor(party.size).filter((it) => it.capacity >= party.size && it.table_id !== party.table_id);
    const judged = others.map((choice) => ({ choice, clashes: clashesAt(choice, party, day) }));
    const buttons = (/** @type {boolean} */ isFree) => judged
      .filter(({ clashes }) => (clashes.length === 0) === isFree)
      .map(({ choice, clashes }) => choiceButton(choice, party, clashes, moveBooking(party, choice.table_id)));
    openLiveSheet(title, () => [
      group("Free then", buttons(true)) || h("p.empty", {}, "No other table that is large enough is free then."),
      group("Taken then", buttons(false)),
    ]);
  });
}

/**
 * Says what else wants a table during a booking.
 * @param {TableChoice} choice
 * @param {StaffParty} party
 * @param {DiaryDay} day
 */
function clashesAt({ table_ids, tables }, party, day) {
  const [start, end] = [Date.parse(startOf(party)), Date.parse(party.ends_at ?? startOf(party))];
  const overlaps = (/** @type {{starts_at?: string, ends_at?: string}} */ { starts_at = day.from, ends_at = day.until }) =>
    Date.parse(starts_at) < end && start < Date.parse(ends_at);
  const bookings = day.reservations.filter((other) =>
    other.stage === "expected" && other.party_id !== party.party_id && overlaps(other));
  const here = bookings.filter((other) => tablesOf(other).some((id) => table_ids.includes(id)));
  const isBlocked = day.blocks.some((block) => table_ids.includes(block.table_id) && overlaps(block));
  const isInUse = msUntil(startOf(party)) < HOUR_MS && tables.some((table) => table.party);
  return [
    ...here.map((other) => bookedWords({ at: startOf(other), name: partyName(other) })),
    ...(isBlocked ? ["✕ Blocked"] : []),
    ...(isInUse ? ["In use now"] : []),
  ];
}

/**
 * @param {StaffParty} party
 * @param {string} table_id
 * @returns {HostAction}
 */
function moveBooking(party, table_id) {
  const name = partyName(party);
  const event = { type: "change_reservation", ...guards(party), table_id };
  const done = (/** @type {HostOutcome} */ outcome) => `${name} is booked at ${outcome.table_id ?? "no table"}.`;
  const askAnyway = (/** @type {string} */ reason) => {
    const yes = button("Move anyway", () => perform({ event: { ...event, accepted: true }, about: name, done }), "danger");
    openQuestion(`Move ${name} to ${table_id}?`, `${reason} Another booking may lose its table.`, yes, "Leave it");
  };
  return { event, about: name, done, refused: { no_availability: askAnyway } };
}
