// Finding a party or a booking on any day, by its name or phone.

import { field, form, h, show } from "./dom.js";
import { LatestAnswer, input, search } from "./host-fields.js";
import { bookingRow } from "./host-lists.js";
import { openParty } from "./host-party.js";
import { openFormSheet } from "./host-sheet.js";
import { findParty, goTo, state } from "./host-state.js";
import { serviceDate, startOf } from "./host-words.js";

/** The gateway finds at most this many. */
const MOST_FOUND = 50;

export function openSearch() {
  const found = new LatestAnswer(search);
  const [status, results] = [h("p.empty", { role: "status" }), h("div.results")];
  const box = field("Name or phone", { name: "text", type: "search", maxlength: 80, autocomplete: "off" });
  const fields = form(() => found.askAgain(), box, status, results);
  openFormSheet("Find a party", fields, () => {
    const text = input(fields, "text").value.trim();
    found.ask(text.length >= 2 ? text : "");
    const parties = (found.value ?? []).map((party) => findParty(party) ?? party);
    show(status, statusWords(found));
    show(results, parties.map((party) => bookingRow(party, state.stand.today, () => openFound(party))));
  });
  input(fields, "text").focus();
}

/** @param {LatestAnswer<StaffParty[]>} found */
function statusWords({ question, value, fault }) {
  if (!question) return "Type a part of a name, or three digits of a phone.";
  if (!value) return fault || "Searching…";
  if (value.length >= MOST_FOUND) return `These are the first ${MOST_FOUND}. Type more to find fewer.`;
  return value.length === 0 ? "Nobody was found." : `${value.length} found.`;
}

/**
 * A booking on another day is opened over that day's diary, whose stream keeps its sheet up to date.
 * @param {StaffParty} party
 */
export function openFound(party) {
  if (!findParty(party)) goTo("diary", serviceDate(startOf(party)));
  openParty(party);
}
