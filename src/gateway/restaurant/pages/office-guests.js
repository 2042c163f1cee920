// Finds all that is held for a guest's phone, gives a copy of it, and erases it.

import { Refusal, get } from "./api.js";
import { button, closeSheet, field, form, h, openSheet } from "./dom.js";
import { faultWords } from "./host-sign-in.js";
import { settle } from "./host-taps.js";
import { download, loader, moment, request, restaurantName } from "./office-report-parts.js";
import { counted, feature } from "./words.js";

/** A record does not say what it is, so it is known by a field that only its kind has. */
const KINDS = [["joined_at", "Visit"], ["first_start", "Wish for a free table"], ["starts_at", "Booking"], ["valid_until", "Code for confirming the phone"], ["parts", "Tickets"]];
const ISO_TIME = /^\d{4}-\d\d-\d\dT[\d:.]+Z$/;

/** @typedef {{phone: string, phone_region?: string}} WhichGuest */

/**
 * @param {HTMLElement} place
 * @param {Office} office
 */
export function showGuests(place, office) {
  const result = h("div", { tabindex: -1 });
  const load = loader(result, "Looking…");
  const find = (/** @type {FormData} */ given) => load(async () => {
    const guest = await whichGuest(office, String(given.get("phone")).trim());
    const found = await request("/v1/guests/export", { fields: guest }).catch((fault) => {
      if (fault.problem?.code !== "invalid_field") throw fault;
      return fault;
    });
    if (found instanceof Refusal) return h("p.alert", { role: "alert" }, `${found.message} Give the whole number, with + and its country code.`);
    const onErased = async (/** @type {GuestExport} */ reply) => {
      // A second try after a lost reply finds nothing, because the first has erased it.
      await load(async () => erased(office, guest, reply.held.length > 0 ? reply : { ...reply, held: found.body.held }));
      result.focus();
    };
    return held(office, guest, found.body, () => confirm(guest, found.body, onErased));
  });
  place.append(h("div.reports.guest-data", {},
    h("h1", {}, "A guest's data"),
    h("p", {}, "A guest may ask what you hold about them, or to be forgotten. First make sure that the phone is theirs."),
    form(find, field("The guest's phone", { name: "phone", type: "tel", required: true, autocomplete: "off" }), h("button.primary", {}, "Find")),
    result));
}

/**
 * A number without its country code is read as the first restaurant would read it. The answer says so.
 * @param {Office} office
 * @param {string} phone
 * @returns {Promise<WhichGuest>}
 */
async function whichGuest({ restaurants: [first] }, phone) {
  if (phone.startsWith("+") || !first) return { phone };
  const { phone_region } = await get(`/v1/restaurants/${encodeURIComponent(first.id)}/settings`);
  return { phone, phone_region };
}

/** @param {WhichGuest} guest */
function phoneWords({ phone, phone_region }) {
  return phone_region ? `${phone} (${new Intl.DisplayNames(["en"], { type: "region" }).of(phone_region)})` : phone;
}

/**
 * @param {Office} office
 * @param {WhichGuest} guest
 * @param {GuestExport} found
 * @param {() => void} forget
 */
function held(office, guest, found, forget) {
  const stopped = found.opted_out && h("p", {}, "This phone has stopped texts. That is always kept, so that it is never texted again.");
  if (found.held.length === 0) {
    return h("div.card", { role: "status" },
      h("h2", {}, `No visit or booking is held for ${phoneWords(guest)}`),
      stopped,
      guest.phone_region && h("p", {}, "If the number is of another country, give it with + and its country code."),
      h("p.note", {}, "This covers the places that your key reaches. The log of events may still have copies from a recent visit, which it drops by itself."));
  }
  return h("div.card", {},
    h("h2", { "aria-live": "polite" }, `${counted(found.held.length, "record")} for ${phoneWords(guest)}`),
    stopped,
    found.held.map((it) => record(office, it)),
    h("div.actions", {}, copyButton(found), button("Forget this guest…", forget, "danger")));
}

/** @param {GuestExport} found */
function copyButton(found) {
  return button("Download a copy", () => download(new Blob([JSON.stringify(found, null, 2)], { type: "application/json" }), "guest-data.json"));
}

/**
 * @param {Office} office
 * @param {HeldRecord} held
 */
function record(office, { venue_id, record }) {
  const zone = office.restaurants.find(({ id }) => id === venue_id)?.timezone;
  const kind = KINDS.find(([name]) => name in record)?.[1] ?? "Record";
  const time = record.starts_at ?? record.joined_at ?? record.first_start;
  const { email, notes, tags, message } = record.profile ?? {};
  const list = (/** @type {object} */ fields) => h("dl", {}, flatten(fields).map(([name, value]) =>
    h("div", {}, h("dt", {}, feature(name)), h("dd", {}, ISO_TIME.test(value) ? moment(value, zone) : value))));
  return h("section.guest-record", {},
    h("h3", {}, `${kind} at ${restaurantName(office, venue_id)}`, time && `, ${moment(time, zone)}`),
    list({ name: record.name, phone: record.phone, email, guests: record.size, notes, tags, message }),
    h("details", {}, h("summary", {}, "Every field"), list(record)));
}

/**
 * Lists the fields that have a value, with those of nested records among them.
 * @param {object} fields
 * @returns {string[][]}
 */
function flatten(fields, prefix = "") {
  return Object.entries(fields).flatMap(([name, value]) => {
    const isPlainList = Array.isArray(value) && value.every((item) => typeof item !== "object");
    if (value && typeof value === "object" && !isPlainList) return flatten(value, `${prefix}${name}: `);
    const words = isPlainList ? value.join(", ") : String(value ?? "");
    return words ? [[prefix + name, words]] : [];
  });
}

/**
 * @param {WhichGuest} guest
 * @param {GuestExport} found
 * @param {(reply: GuestExport) => Promise<void>} onErased
 */
function confirm(guest, found, onErased) {
  const fault = h("p.alert", { role: "alert" });
  const erase = async () => {
    fault.textContent = "";
    try {
      const { body } = await request("/v1/guests/forget", { fields: guest });
      closeSheet();
      await onErased(body);
    } catch (cause) {
      const words = `${faultWords(cause)} Some or all of it may still be held. It is safe to erase again.`;
      if (!fault.checkVisibility()) throw new Error(words, { cause });
      fault.textContent = words;
    }
  };
  const sheet = openSheet("Forget this guest?");
  sheet.classList.add("guest-data");
  sheet.append(
    h("p", {}, `This erases the name, phone, email and notes from ${counted(found.held.length, "record")} for ${phoneWords(guest)}. `, h("strong", {}, "It cannot be undone.")),
    h("p", {}, "A booking or a place in line stands, but with no name, no texts and no note of any allergy. If the guest is not coming, cancel it first at the host stand."),
    fault,
    h("div.actions", {}, button("Keep it", closeSheet), button("Erase for good", erase, "danger")));
  // The rest of a double tap must not land on the button that erases.
  settle(sheet);
}

/**
 * @param {Office} office
 * @param {WhichGuest} guest
 * @param {GuestExport} reply
 */
function erased(office, guest, reply) {
  const places = [...new Set(reply.held.map(({ venue_id }) => restaurantName(office, venue_id)))];
  const log = reply.topics_drop_by
    ? `The log of events still has copies. It will have dropped them by ${moment(reply.topics_drop_by)}.`
    : "The log of events still has copies, and no date is known by which it drops them. Ask whoever runs maitred for you.";
  const remains = [
    log,
    reply.opted_out && "The phone stays on the list of those that have stopped texts, or it could be texted again.",
    "Bookings, payments and the figures in reports stay, with no name or phone.",
    "Backups, your own systems, your providers of texts and payments, and places that your key does not reach keep their own copies.",
  ];
  return h("div.card", {},
    h("h2", {}, `${phoneWords(guest)} is forgotten`),
    h("p", {}, `The name, phone, email and notes were erased from ${counted(reply.held.length, "record")}, at ${places.join(", ")}.`),
    h("h3", {}, "What could not be erased"),
    h("ul", {}, remains.map((words) => words && h("li", {}, words))),
    h("p.note", {}, "You can download what was held until you leave this page."),
    copyButton(reply));
}
