// The fields that describe a party, which adding, booking and correcting share.

import { ask } from "./api.js";
import { button, choice, field, h } from "./dom.js";
import { numbers } from "./host-sheet.js";
import { redraw, state } from "./host-state.js";
import { dayAndTime, explain, partyName, serviceDate, standing, startOf } from "./host-words.js";
import { counted, feature } from "./words.js";

const USUAL_SIZES = 6;
const USUAL_TAGS = ["Allergy", "Birthday", "High chair", "VIP"];
/** A question is asked only once the typing has paused for this long. */
const TYPING_PAUSE_MS = 250;

/**
 * The answer to a question that changes as a host types. It holds only the answer to the latest question, so a slow
 * answer to an earlier one is never shown.
 * @template T
 */
export class LatestAnswer {
  question = "";
  /** It is undefined until the answer has come. */
  value = /** @type {T | undefined} */ (undefined);
  fault = "";
  /** It resolves once the latest question has been answered, or has failed. */
  settled = Promise.resolve();

  /** @param {(question: string) => Promise<T>} request */
  constructor(request) {
    this.request = request;
  }

  /** @param {string} question It is not asked if it is empty, or the same as the last. */
  ask(question) {
    if (question === this.question) return;
    this.question = question;
    this.askAgain();
  }

  askAgain() {
    Object.assign(this, { value: undefined, fault: "" });
    const { question } = this;
    const isLatest = () => this.settled === settled;
    /** @type {Promise<void>} */
    const settled = new Promise((resume) => setTimeout(resume, TYPING_PAUSE_MS)).then(async () => {
      if (!question || !isLatest()) return;
      const answer = await this.request(question).then((value) => ({ value }), (fault) => ({ fault: explain(fault) }));
      if (isLatest()) Object.assign(this, answer);
      redraw();
    });
    this.settled = settled;
  }
}

/**
 * @param {HTMLElement} form
 * @param {string} name
 */
export function input(form, name) {
  return /** @type {HTMLInputElement} */ (form.querySelector(`[name=${name}]`));
}

/**
 * One tap gives a usual size, and any other is typed.
 * @param {number} size
 */
export function sizeField(size) {
  const other = /** @type {HTMLInputElement} */ (h("input.other-size", {
    name: "other_size", type: "number", min: 1, max: 9999, inputmode: "numeric", placeholder: `${USUAL_SIZES + 1}+`,
    "aria-label": "Another number of guests", value: size > USUAL_SIZES && size,
  }));
  const usual = numbers(1, USUAL_SIZES).map((value) => {
    const oninput = () => Object.assign(other, { value: "", required: false });
    return choice(String(value), { type: "radio", name: "size", value, checked: value === size, oninput });
  });
  other.required = size > USUAL_SIZES;
  other.oninput = () => {
    usual.forEach((label) => (input(label, "size").checked = false));
    other.required = true;
  };
  return h("fieldset.choices.sizes", {}, h("legend", {}, "Guests"), usual, other);
}

/** @param {string[]} needs */
export function needsField(needs = []) {
  const { features } = state.stand.restaurant;
  const box = (/** @type {string} */ value) =>
    choice(feature(value), { type: "checkbox", name: "needs", value, checked: needs.includes(value) });
  return features.length > 0 && h("fieldset.choices", {}, h("legend", {}, "Needs"), features.map(box));
}

/**
 * @param {Partial<StaffParty> & GuestContact} party
 * @param {{hasEmail?: boolean, needsName?: boolean}} options
 */
export function guestFields(party, { hasEmail = true, needsName = false } = {}) {
  const { consents, language } = state.stand.restaurant;
  const own = party.tags ?? [];
  const tag = (/** @type {string} */ value) =>
    choice(value, { type: "checkbox", name: "tags", value, checked: own.includes(value) });
  const text = { autocomplete: "off", spellcheck: "false" };
  const notes = Object.assign(h("textarea", { name: "notes", rows: 2, maxlength: 500 }), { value: party.notes ?? "" });
  return [
    h("div.pair", {},
      field("Name", { name: "name", maxlength: 80, value: party.name, required: needsName, ...text }),
      field("Mobile, for texts", { name: "phone", type: "tel", maxlength: 40, value: party.phone, ...text })),
    h("p.note", {}, "Tell the guest: ", h("span", { lang: language }, consents[language])),
    h("fieldset.choices", {}, h("legend", {}, "Tags"), [...new Set([...own, ...USUAL_TAGS])].map(tag)),
    h("label.field", {}, "Notes", notes),
    h("div.pair", {},
      field("Other tags, with commas", { name: "other_tags", maxlength: 120, ...text }),
      hasEmail && field("Email", { name: "email", type: "email", maxlength: 200, value: party.email, ...text })),
  ];
}

/**
 * Reads a form as the fields of an event. What is empty is "" or [], which clears it in a change.
 * @param {HTMLElement} form
 */
export function readFields(form) {
  const given = new FormData(/** @type {HTMLFormElement} */ (form));
  const text = (/** @type {string} */ name) => String(given.get(name) ?? "").trim();
  const typedTags = text("other_tags").split(",").map((tag) => tag.trim()).filter(Boolean);
  return {
    size: Number(text("other_size") || text("size")),
    needs: given.getAll("needs").map(String),
    name: text("name"),
    phone: text("phone"),
    email: text("email"),
    notes: text("notes"),
    tags: [...new Set([...given.getAll("tags").map(String), ...typedTags])],
  };
}

/**
 * Keeps the fields that are filled in, for something new.
 * @param {Record<string, unknown>} fields
 */
export function filledIn(fields) {
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => String(value) !== ""));
}

/**
 * Keeps the fields that the host has changed, so that another tablet's change to the others stands.
 * @param {Record<string, unknown>} fields
 * @param {Record<string, unknown>} before
 */
export function changed(fields, before) {
  const hasChanged = (/** @type {string} */ name) => JSON.stringify(fields[name]) !== JSON.stringify(before[name]);
  return Object.fromEntries(Object.entries(fields).filter(([name]) => hasChanged(name)));
}

/**
 * @param {string} text
 * @returns {Promise<StaffParty[]>}
 */
export function search(text) {
  return ask(`${state.path}/search`, { text });
}

/** Looks for a party that is likely to be the one in a form: the same phone on any day, or the name on the same day. */
export class Duplicates {
  byPhone = new LatestAnswer(search);
  byName = new LatestAnswer(search);
  date = "";

  /** @param {string} ownId */
  constructor(ownId) {
    this.ownId = ownId;
  }

  /**
   * @param {{name: string, phone: string}} fields
   * @param {string} date
   */
  watch({ name, phone }, date) {
    this.byPhone.ask(phone.replace(/\D/g, "").replace(/^0+/, "").length >= 8 ? phone : "");
    this.byName.ask(name.length >= 3 ? name : "");
    this.date = date;
  }

  list() {
    const wordsOf = (name = "") => name.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase().split(/\s+/);
    const typed = wordsOf(this.byName.question);
    // The search also finds Bennett for Ben, who is somebody else.
    const isNamesake = (/** @type {StaffParty} */ party) =>
      serviceDate(startOf(party)) === this.date && typed.every((word) => wordsOf(party.name).includes(word));
    const found = [...(this.byPhone.value ?? []), ...(this.byName.value ?? []).filter(isNamesake)];
    const others = found.filter((party) => party.stage !== "left" && party.party_id !== this.ownId);
    return [...new Map(others.map((party) => [party.party_id, party])).values()];
  }

  /** Waits for the searches, and says whether they have found a party that the host has not been shown yet. */
  async hasNews() {
    const shown = this.list().length;
    await Promise.all([this.byPhone.settled, this.byName.settled]);
    return this.list().length > shown;
  }

  /** @param {(party: StaffParty) => void} open */
  notice(open) {
    const [first, ...rest] = this.list();
    if (!first) return null;
    const where = first.stage === "expected" ? `Booked for ${dayAndTime(startOf(first))}` : standing(first);
    const words = `${partyName(first)} · ${counted(first.size, "guest")} · ${where}`;
    const others = rest.length > 0 && `, and ${rest.length} more`;
    return h("div.alert.with-button", { role: "status", "data-key": "duplicate" },
      h("span", {}, h("b", {}, "Is this the same party? "), h("bdi", {}, words), others),
      button("Open that one", () => open(first)));
  }
}
