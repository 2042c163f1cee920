// The line and the coming bookings, as rows that open a party's sheet.

import { button, h, since, until } from "./dom.js";
import { depositWords, needsAttention } from "./host-deposit.js";
import { undoCloseButton } from "./host-door.js";
import { openParty } from "./host-party.js";
import { state } from "./host-state.js";
import {
  MINUTE_MS, TROUBLES, clockTime, dateWords, isAllergy, msUntil, partyName, serviceDate, standing, startOf,
} from "./host-words.js";
import { feature, minutes, range, sentence } from "./words.js";

/** Older endings are found by searching. */
const MOST_ENDINGS = 20;
/** A party that has checked in has its table for its whole stay, and a clock says nothing until that is nearly over. */
const BOOKED_COUNTDOWN_MS = 15 * MINUTE_MS;
const TEXT_FAULTS = /** @type {Record<string, string>} */ ({
  undelivered: "Text not delivered",
  opted_out: "Stopped texts",
});

/**
 * Shows all that a host should know of a party before speaking to it.
 * @param {StaffParty} party
 */
export function particulars(party) {
  const tag = (/** @type {Child} */ words) => words && h("bdi.tag", {}, words);
  const warning = (/** @type {Child} */ words) => words && h("bdi.tag.warning", {}, "⚠ ", words);
  const isInLine = party.stage === "waiting" || party.stage === "notified";
  const tags = [
    warning(party.trouble && TROUBLES[party.trouble]),
    ...(party.tags ?? []).map((words) => (isAllergy(words) ? warning(words) : tag(words))),
    party.deposit && (needsAttention(party, party.deposit) ? warning : tag)(depositWords(party, party.deposit)),
    tag(party.private && "Private party"),
    tag(party.booked && isInLine && "Booked"),
    tag(party.confirmed && party.stage === "expected" && "✓ Confirmed"),
    ...party.needs.map((need) => tag(feature(need))),
    tag(isInLine && party.texts === "no_phone" && "No phone"),
    tag(party.hold_lapsed && "Missed a call"),
    warning(party.stage !== "left" && TEXT_FAULTS[party.texts]),
    warning(party.awaits_host && "Call or seat them yourself"),
  ];
  const { notes, message } = party;
  return [
    tags.some(Boolean) && h("span.tags", {}, tags),
    notes && (isAllergy(notes) ? h("bdi.notes.allergy", {}, "⚠ ", notes) : h("bdi.notes", {}, notes)),
    message && h("span.message", {}, `✉ ${clockTime(message.at)} “`, h("bdi", {}, message.text), "”"),
  ];
}

/**
 * @param {StaffParty} party
 * @param {Child} detail
 * @param {Child} figure
 */
export function partyRow(party, detail, figure, classes = "", open = () => openParty(party)) {
  const parts = [
    h("span.size", {}, h("span.unseen", {}, "Party of "), String(party.size)),
    h("span.who", {}, h("bdi.name", {}, partyName(party)), h("span.note", {}, detail)),
    h("span.when", {}, figure),
    h("span.particulars", {}, particulars(party)),
  ];
  const key = `${party.stage} ${party.party_id}`;
  return button(parts, open, `row.${party.stage}.${classes}.${party.trouble ? "trouble" : ""}`, { "data-key": key });
}

export function lineList() {
  const { length, waiting, notified, left } = state.stand.line;
  const heading = (/** @type {string} */ key, words = key) => h("h2", { "data-key": key }, words);
  return h("section.column", { "aria-label": "Line", "data-key": "line" },
    notified.length > 0 && heading("Called"),
    notified.map(calledRow),
    heading("Waiting", `Waiting · ${length}`),
    length === 0 ? h("p.empty", {}, "Nobody is waiting.") : waiting.map(waitingRow),
    left.length > 0 && heading("Just left"),
    undoCloseButton("wide"),
    left.slice(0, MOST_ENDINGS).map((party) => partyRow(party, standing(party), h("small", {}, `${since(party.since)} ago`))));
}

/** @param {StaffParty} party */
function calledRow(party) {
  const answer = party.confirmed ? "On their way" : party.booked ? "Arrived" : "Not answered";
  const detail = [h("b", {}, party.table_id), ` · ${answer}`];
  return partyRow(party, detail, holdLeft(party));
}

/**
 * No hold runs out while the restaurant is paused, so no clock may seem to run.
 * @param {StaffParty} party
 */
export function holdLeft({ expires_at, booked }) {
  if (state.stand.restaurant.paused || !expires_at) return "Held";
  return booked && msUntil(expires_at) > BOOKED_COUNTDOWN_MS ? "Held" : until(expires_at);
}

/** @param {StaffParty} party */
function waitingRow(party) {
  const told = party.first_quote;
  const overSeconds = told ? -msUntil(party.since) / 1000 - told.max_wait_seconds : 0;
  const isOverdue = overSeconds >= 60;
  const detail = [told && `Told ${range(told)}`, party.suggested_table && h("b", {}, ` → ${party.suggested_table}`)];
  const figure = [since(party.since), isOverdue && h("small", {}, `${minutes(overSeconds)} over`)];
  return partyRow(party, detail, figure, isOverdue ? "late" : "");
}

/** Bookings in trouble come first, even tomorrow's. The rest are today's. */
export function bookingList() {
  const { reservations, today } = state.stand;
  const troubled = reservations.filter((party) => party.trouble);
  const coming = reservations.filter((party) => !party.trouble && serviceDate(startOf(party)) <= today);
  return h("section.column", { "aria-label": "Bookings", "data-key": "bookings" },
    troubled.length > 0 && h("h2.urgent", { "data-key": "trouble" }, `⚠ Needs you · ${troubled.length}`),
    troubled.map((party) => bookingRow(party, today)),
    h("h2", {}, `Still to come · ${coming.length}`),
    coming.length === 0 && h("p.empty", {}, troubled.length ? "No other bookings today." : "No more bookings today."),
    coming.map((party) => bookingRow(party, today)));
}

/**
 * @param {StaffParty} party
 * @param {string} date The day that goes without saying.
 * @param {() => void} [open]
 */
export function bookingRow(party, date, open) {
  const start = startOf(party);
  const isLate = party.stage === "expected" && msUntil(start) <= -MINUTE_MS;
  const aside = isLate ? `${since(start)} late` : serviceDate(start) !== date && dateWords(serviceDate(start));
  const figure = [clockTime(start), aside && h("small", {}, aside)];
  return partyRow(party, sentence(standing(party)), figure, isLate ? "late" : "", open);
}
