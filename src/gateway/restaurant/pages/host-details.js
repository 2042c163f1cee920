// Adding a party to the line, and correcting the details of one that is here.

import { get, randomId } from "./api.js";
import { form, h, show } from "./dom.js";
import { actionButton, perform } from "./host-actions.js";
import { doorAction } from "./host-door.js";
import {
  Duplicates, LatestAnswer, changed, filledIn, guestFields, needsField, readFields, sizeField,
} from "./host-fields.js";
import { fetchContact, openParty, partyAction } from "./host-party.js";
import { openFound } from "./host-search.js";
import { openFormSheet, openWhenLoaded } from "./host-sheet.js";
import { redraw, state } from "./host-state.js";
import { partyName } from "./host-words.js";
import { range } from "./words.js";

export function openJoin() {
  const party_id = randomId();
  const duplicates = new Duplicates(party_id);
  /** @type {LatestAnswer<Prospect>} */
  const prospect = new LatestAnswer((query) => get(`${state.path}/quote?${query}`));
  const [advice, footer] = [h("p.advice", { role: "status" }), h("div.submit")];
  const submit = async () => {
    if (await duplicates.hasNews()) return;
    const party = readFields(fields);
    const name = partyName(party);
    await perform({ event: { type: "join", party_id, ...filledIn(party) }, about: name, done: `${name} is added.` });
  };
  const fields = form(submit, sizeField(2), needsField(), advice, guestFields({}, { hasEmail: false }), footer);
  let lineLength = state.stand.line.length;

  openFormSheet("Add a party", fields, () => {
    const party = readFields(fields);
    duplicates.watch(party, state.stand.today);
    prospect.ask(party.size > 0 ? String(new URLSearchParams({ size: String(party.size), needs: party.needs.join() })) : "");
    // The wait that the host reads out must allow for whoever has joined since the sheet was opened.
    if (lineLength !== state.stand.line.length) prospect.askAgain();
    lineLength = state.stand.line.length;
    show(advice, prospect.value ? prospectWords(prospect.value) : prospect.fault);
    const label = duplicates.list().length > 0 ? "Add as another party" : "Add to the line";
    show(footer, obstacle(), duplicates.notice(openFound), h("button.primary.wide", { "data-key": label }, label));
  });
}

/** @param {Prospect} prospect */
function prospectWords({ position, quote }) {
  if (quote?.max_wait_seconds === 0) return "A table is free now.";
  return quote ? `Number ${position} in line, with a wait of ${range(quote)}.` : `Number ${position} in line.`;
}

/** Says why the party would be refused, and lifts that without leaving the form. */
function obstacle() {
  const { refuses_joins, line_paused } = state.stand.restaurant;
  if (!refuses_joins && !line_paused) return null;
  const [words, label, type] = refuses_joins
    ? ["The door is closed.", "Open the door", "open"]
    : ["The line is paused.", "Resume the line", "resume_line"];
  const lift = actionButton(label, { ...doorAction(type), next: redraw });
  return h("div.alert.with-button", { "data-key": "obstacle" }, h("b", {}, words), lift);
}

/** @param {StaffParty} party */
export function openCorrection(party) {
  const title = `Details of ${partyName(party)}`;
  return openWhenLoaded(title, fetchContact(party.party_id), (contact) => {
    const submit = () => {
      const changes = changed(readFields(fields), before);
      if (Object.keys(changes).length === 0) return openParty(party);
      // The party may be called while the host types, and its details are no less wrong for that.
      const action = partyAction(party, "change_party", "is corrected", { ...changes, assignment_id: undefined });
      return perform({ ...action, done: `The details of ${partyName({ ...party, ...changes })} are saved.` });
    };
    const fields = form(submit,
      guestFields({ ...party, ...contact }),
      party.stage !== "seated" && needsField(party.needs),
      h("div.submit", {}, h("button.primary.wide", {}, "Save")));
    const before = readFields(fields);
    openFormSheet(title, fields);
  });
}
