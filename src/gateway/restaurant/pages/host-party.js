// A party's sheet: who they are, and all that a host can do for them at their stage.

import { get } from "./api.js";
import { button, clock, h, notify, since } from "./dom.js";
import { actionButton, guards, perform } from "./host-actions.js";
import { openChangeBooking } from "./host-booking.js";
import { bookedWords, nextBooking, openBookingTables, tableGroup } from "./host-choices.js";
import { cancelWithDeposit, refundButton, refundIfUnseated } from "./host-deposit.js";
import { openCorrection } from "./host-details.js";
import { holdLeft, particulars } from "./host-lists.js";
import { actions, group, numbers, openLiveSheet, openQuestion } from "./host-sheet.js";
import { findParty, redraw, seatedParties, state, tablesOf } from "./host-state.js";
import { openBlock } from "./host-table.js";
import {
  HOUR_MS, MINUTE_MS, clockTime, dayAndTime, msUntil, partyName, serviceDate, standing, startOf, tableWords,
} from "./host-words.js";
import { counted, range, sentence } from "./words.js";

/** The rules take a booked party's arrival from this long before its time. */
const EARLIEST_ARRIVAL_MS = 2 * HOUR_MS;

/** @type {Record<string, (party: StaffParty) => {main: Child, ending?: Child[], more?: Child[]}>} */
const BY_STAGE = { waiting, notified, seated, expected, left };

/**
 * @param {StaffParty} first The party as it was when it was tapped.
 * @param {string} [table_id] The table that it was tapped at.
 */
export function openParty(first, table_id) {
  let contact = /** @type {GuestContact | null} */ (null);
  const askForContact = async () => {
    contact = await fetchContact(first.party_id);
    redraw();
  };
  openLiveSheet(() => partyName(findParty(first) ?? first), () => {
    const party = findParty(first);
    const isLoading = state.date && !state.diary && !state.diaryFault;
    if (!party) return h("p.empty", {}, isLoading ? "Loading…" : "This party has moved to another day, or has gone.");
    const { main, more = [], ending = [] } = BY_STAGE[party.stage](party);
    const block = table_id && button(`Block ${table_id}…`, () => openBlock(table_id));
    return [
      h("div.summary", { "data-key": "summary" }, h("p.lead", {}, summary(party)), particulars(party)),
      main,
      h("div.actions.minor", { "data-key": "more" },
        contact ? contactCard(contact) : button("Show phone", askForContact), more, refundButton(party), block),
      ending.length > 0 && h("div.actions.endings", { "data-key": "endings" }, ending),
    ];
  });
}

/**
 * @param {string} party_id
 * @returns {Promise<GuestContact>}
 */
export function fetchContact(party_id) {
  return get(`${state.path}/contact?${new URLSearchParams({ party_id })}`);
}

/** @param {GuestContact} contact */
function contactCard({ phone, email }) {
  return h("p.contact", { role: "status" },
    phone ? h("a", { href: `tel:${phone}` }, phone) : "No phone",
    email && h("small", {}, email));
}

/** @param {StaffParty} party */
function summary(party) {
  const { stage, starts_at, ends_at, quote } = party;
  const facts = [
    counted(party.size, "guest"),
    starts_at && `${dayAndTime(starts_at)}${ends_at ? `–${clockTime(ends_at)}` : ""}`,
    sentence(standing(party)),
    stage === "waiting" && `Waited ${since(party.since)}`,
    stage === "waiting" && quote && `From now: ${range(quote)}`,
    stage === "notified" && [holdLeft(party), party.confirmed && " · On their way"],
    stage === "seated" && since(party.since),
    stage === "left" && `${since(party.since)} ago`,
  ];
  return facts.filter(Boolean).map((fact, place) => [place > 0 && " · ", h("span.fact", {}, fact)]);
}

/**
 * @param {StaffParty} party
 * @param {string} type
 * @param {string} done What follows the party's name once it has happened.
 * @param {Record<string, unknown>} fields
 * @returns {HostAction}
 */
export function partyAction(party, type, done, fields = {}) {
  const name = partyName(party);
  return { event: { type, ...guards(party), ...fields }, about: name, done: `${name} ${done}.` };
}

/**
 * @param {StaffParty} party
 * @param {string} table_id
 */
export function seatAt(party, table_id) {
  return partyAction(party, "seat", `is seated at ${table_id}`, { table_id, only_if_free: true });
}

/**
 * Adds the way back to an action that ends a visit or a booking.
 * @param {StaffParty} party
 * @param {HostAction} action
 * @returns {HostAction}
 */
function undoable(party, action) {
  return { ...action, undo: () => perform(putBack(party)) };
}

/**
 * @param {StaffParty} party
 * @param {Record<string, unknown>} fields
 * @returns {HostAction}
 */
export function putBack(party, fields = {}) {
  const askAnyway = (/** @type {string} */ reason) => {
    const yes = actionButton("Book anyway", putBack(party, { accepted: true }), "danger");
    openQuestion(`Book ${partyName(party)} again?`, reason, yes, "Leave it cancelled");
  };
  // Its offer has ended, so that can no longer guard anything.
  const action = partyAction(party, "put_back", "is back", { assignment_id: undefined, ...fields });
  const offerOtherTables = () => {
    openParty(party);
    notify("That table has been taken. Choose another.", true);
  };
  return { ...action, refused: { no_availability: askAnyway, table_not_free: offerOtherTables } };
}

/** @param {StaffParty} party */
function waiting(party) {
  const { mode, paused } = state.stand.restaurant;
  const canCall = mode !== "observe" && !paused;
  const callTo = (/** @type {string} */ table_id) => partyAction(party, "call", `is called to ${table_id}`, { table_id });
  const suggested = canCall && party.suggested_table;
  const booking = nextBooking(state.stand.floor.filter((table) => table.table_id === suggested));
  const label = [`Call to ${suggested}`, booking && h("small", {}, bookedWords(booking))];
  return {
    main: [
      actions(suggested && actionButton(label, callTo(suggested), "primary")),
      tableGroup("Seat now at", party, (table_id) => seatAt(party, table_id)),
      canCall && tableGroup("Call to", party, callTo),
      sizes(party),
    ],
    more: [editButton(party)],
    ending: leavingButtons(party),
  };
}

/** @param {StaffParty} party */
function notified(party) {
  const { table_id } = party;
  const canText = party.texts !== "no_phone" && party.texts !== "opted_out";
  return {
    main: [
      actions(actionButton(`Seat at ${table_id}`, partyAction(party, "seat", `is seated at ${table_id}`), "primary")),
      actions(
        !party.confirmed && actionButton("On their way", partyAction(party, "confirm", "is on their way")),
        canText && actionButton("Text again", partyAction(party, "text_again", "will be texted again")),
        actionButton("Withdraw the offer", partyAction(party, "withdraw", "is back in line"))),
      tableGroup("Seat instead at", party, (other) => seatAt(party, other)),
      sizes(party),
    ],
    more: [editButton(party)],
    ending: leavingButtons(party),
  };
}

/**
 * The two differ in the figures, and in what the guest is told.
 * @param {StaffParty} party
 */
function leavingButtons(party) {
  const walkAway = partyAction(party, "cancel", "walked away");
  const remove = partyAction(party, "cancel", "was removed", { by_host: true });
  const refund = refundIfUnseated(party);
  const label = (/** @type {string} */ words) => [words, refund && h("small", {}, `${refund} goes back`)];
  return [
    actionButton(label("They walked away"), undoable(party, walkAway), "danger"),
    actionButton(label("Remove from the line"), undoable(party, remove), "danger"),
    party.booked && actionButton("Not here yet", takeBack(party)),
  ];
}

/**
 * Undoes a seating or a check-in that was meant for another party.
 * @param {StaffParty} party
 */
function takeBack(party) {
  return partyAction(party, "take_back", party.booked ? "is expected again" : "is back in line", { assignment_id: undefined });
}

/** @param {StaffParty} party */
function seated(party) {
  const table_id = String(party.table_id);
  const { floor, groups } = state.stand;
  const seats = [...floor, ...groups].find((table) => table.table_id === table_id)?.capacity ?? party.size;
  const booking = nextBooking(floor.filter((table) => tablesOf(party).includes(table.table_id)));
  const finish = undoable(party, partyAction(party, "free_table", `has left ${table_id}`, { table_id }));
  const moveTo = (/** @type {string} */ other) => ({ ...seatAt(party, other), undo: () => perform(seatAt(party, table_id)) });
  const canMove = !party.private;
  // A whole room's tables would be offered at once, and those texts cannot be taken back.
  const askToFinish = () => {
    const yes = actionButton("Free the tables", finish, "danger");
    openQuestion(`Has ${partyName(party)} left?`, `This frees ${tableWords(party)}.`, yes, "Not yet", () => openParty(party));
  };
  const askToTakeBack = () => {
    const words = `This frees ${tableWords(party)} and counts no meal. ${party.booked ? "Their booking stands again." : "They are in line again."}`;
    const yes = actionButton("Take it back", takeBack(party), "danger");
    openQuestion(`Was ${partyName(party)} seated by mistake?`, words, yes, "No", () => openParty(party));
  };
  return {
    main: [
      booking && h("p.objection", {}, bookedWords(booking)),
      actions(party.private
        ? button("They have left…", askToFinish, "primary")
        : actionButton("They have left", finish, "primary")),
      sizes(party),
      canMove && party.size > seats && h("p.alert", {}, `${table_id} has only ${counted(seats, "seat")}.`),
      canMove && tableGroup("Move to", party, moveTo),
    ],
    more: [editButton(party), canMove && seatedParties().length > 1 && button("Swap tables…", () => openSwap(party))],
    ending: [button("Seated by mistake…", askToTakeBack)],
  };
}

/** @param {StaffParty} party */
function openSwap(party) {
  const swapWith = (/** @type {StaffParty} */ other) => {
    const fields = { other_party_id: other.party_id };
    const swap = partyAction(party, "swap_tables", `has swapped tables with ${partyName(other)}`, fields);
    const booking = nextBooking(state.stand.floor.filter((table) => tablesOf(other).includes(table.table_id)));
    const label = [
      h("bdi", {}, other.table_id),
      h("small", {}, `${partyName(other)} · ${other.size}`),
      booking && h("small.objection", {}, bookedWords(booking)),
    ];
    const undo = () => perform({ ...swap, done: `${partyName(party)} and ${partyName(other)} have swapped back.` });
    const key = `${other.table_id} ${other.party_id}`;
    return button(label, () => perform({ ...swap, undo }), "table-choice", { "data-key": key });
  };
  openLiveSheet(`${partyName(party)} at ${party.table_id}`, () => {
    const now = findParty(party);
    const others = seatedParties().filter((other) => other.party_id !== party.party_id && !other.private);
    const isAsItWas = now?.stage === "seated" && now.table_id === party.table_id;
    return (isAsItWas && group("Swap with", others.map(swapWith))) || h("p.empty", {}, "This has changed in the meantime.");
  });
}

/** @param {StaffParty} party */
function expected(party) {
  const start = startOf(party);
  const isDue = msUntil(start) <= EARLIEST_ARRIVAL_MS;
  const delayTo = (/** @type {number} */ time) => {
    const starts_at = new Date(time).toISOString();
    const delay = partyAction(party, "change_reservation", `is booked for ${clockTime(time)}`, { starts_at });
    return actionButton(clockTime(time), delay);
  };
  const arrive = { ...partyAction(party, "arrive", "has arrived"), undo: () => perform(takeBack(party)) };
  const laterTimes = [15, 30, 45].map((delay) => Date.parse(start) + delay * MINUTE_MS);
  const changeTable = !party.private && button("Change table…", () => openBookingTables(party), party.trouble && "urgent");
  return {
    main: [
      actions(isDue && actionButton("Arrived", arrive, "primary")),
      !isDue && serviceDate(start) === state.stand.today && h("p.note", {}, "If they are here already, move the booking to now."),
      actions(button("Change booking…", () => openChangeBooking(party)), changeTable),
      isDue && !party.private && tableGroup("Seat now at", party, (table_id) => seatAt(party, table_id)),
      isDue && group("Running late? Move to", laterTimes.map(delayTo)),
    ],
    ending: [button("Cancel booking…", () => askToCancel(party), "danger")],
  };
}

/** @param {StaffParty} party */
function askToCancel(party) {
  const guard = { starts_at: party.starts_at, size: party.size };
  const cancel = undoable(party, partyAction(party, "cancel_reservation", "is cancelled", guard));
  const isTexted = party.texts === "on" && state.stand.restaurant.mode !== "observe";
  const texting = isTexted ? "They will be texted." : "They will not be texted.";
  const words = `${counted(party.size, "guest")} at ${dayAndTime(startOf(party))}. ${texting}`;
  if (party.deposit?.state === "paid") return cancelWithDeposit(party, party.deposit, cancel, words);
  const yes = actionButton("Cancel the booking", cancel, "danger");
  openQuestion(`Cancel ${partyName(party)}?`, words, yes, "Keep it", () => openParty(party));
}

/** @param {StaffParty} party */
function left(party) {
  if (!party.can_put_back) return { main: h("p.note", {}, "This can no longer be undone. Add or book them again.") };
  const primary = (/** @type {string} */ label) => actions(actionButton(label, putBack(party), "primary"));
  if (party.left_because === "cancelled") return { main: primary("Book again") };
  if (party.left_because === "no_show") {
    const seatNow = tableGroup("Seat now at", party, (id) => seatAt(party, id));
    return { main: [primary("They are here after all"), seatNow, !party.private && laterTimesForNoShow(party)] };
  }
  if (!hadSatDown(party)) return { main: primary("Put back in line") };
  const isTaken = seatedParties().some((other) => tablesOf(other).some((id) => tablesOf(party).includes(id)));
  return {
    main: [
      isTaken ? h("p.alert", {}, `Another party sits at ${party.table_id} now.`) : primary(`Put back at ${party.table_id}`),
      tableGroup("Put back at", party, (table_id) => putBack(party, { table_id })),
    ],
  };
}

/**
 * A new booking under the same id takes the no-show back.
 * @param {StaffParty} party
 */
function laterTimesForNoShow(party) {
  const { party_id, name, size, needs, notes, tags } = party;
  const quarter = 15 * MINUTE_MS;
  const bookFor = (/** @type {number} */ time) => button(clockTime(time), async () => {
    const contact = await fetchContact(party_id);
    const event = { type: "reserve", party_id, name, size, needs, notes, tags, ...contact, starts_at: new Date(time).toISOString() };
    await perform({ event, about: partyName(party), done: `${partyName(party)} is booked for ${clockTime(time)}.` });
  }, "", { "data-key": time });
  const next = Math.ceil((clock.now() + MINUTE_MS) / quarter) * quarter;
  return group("Still coming? Book for", [next, next + quarter, next + 2 * quarter].map(bookFor));
}

/**
 * Says whether a party that has left was at a table then, rather than in line.
 * @param {StaffParty} party
 */
export function hadSatDown({ left_because, table_id }) {
  return Boolean(table_id) && (left_because === "finished" || left_because === "closed");
}

/**
 * The sheet stays open after a change of size, since the party may now need another table.
 * @param {StaffParty} party
 */
function sizes(party) {
  const first = Math.max(1, party.size - 4);
  const most = party.stage === "seated" ? Infinity : Math.max(party.size, state.stand.restaurant.largest_party);
  const resizeTo = (/** @type {number} */ size) => {
    if (size === party.size) return h("span.choice.present", { "aria-current": "true" }, String(size));
    const resize = partyAction(party, "resize", "", { size });
    const done = `${party.name || "It"} is now a party of ${size}.`;
    return actionButton(String(size), { ...resize, done, next: redraw });
  };
  return group("Guests", numbers(first, Math.min(first + 9, most)).map(resizeTo));
}

/** @param {StaffParty} party */
function editButton(party) {
  return button("Edit details…", () => openCorrection(party));
}
