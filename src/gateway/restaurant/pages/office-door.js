// What a restaurant gives its guests: the sign for its door, the link for booking, and the snippet for its own site.

import { get } from "./api.js";
import { button, h, notify, qrCode } from "./dom.js";
import { addressOf } from "./office-leaving.js";

/** The sign speaks the language of the restaurant's texts. Each has its words for the line alone, and with booking. */
const SIGNS = /** @type {Record<string, string[]>} */ ({
  en: ["Scan to join the line", "Scan to join the line or book a table"],
  de: ["Scannen und auf die Warteliste setzen", "Scannen für Warteliste oder Reservierung"],
  es: ["Escanee para unirse a la lista de espera", "Escanee para unirse a la lista de espera o reservar"],
  fr: ["Scannez pour rejoindre la file d’attente", "Scannez pour rejoindre la file d’attente ou réserver"],
  it: ["Inquadra per metterti in lista d’attesa", "Inquadra per metterti in lista d’attesa o prenotare"],
});

/**
 * @param {string} what
 * @param {string} text
 */
function copyable(what, text, rows = 2) {
  const box = /** @type {HTMLTextAreaElement} */ (h("textarea", { readonly: true, rows, "aria-label": what }, text));
  const copy = async () => {
    box.select();
    try {
      await navigator.clipboard.writeText(text);
      notify("Copied.");
    } catch {
      // Browsers keep the clipboard from a page that is served without TLS.
      notify("This browser does not let the page copy. The text is selected, so copy it yourself.", true);
    }
  };
  return [box, button(`Copy the ${what.toLowerCase()}`, copy)];
}

/**
 * @param {HTMLElement} place
 * @param {Office} _office
 * @param {string} id
 */
export async function showDoor(place, _office, id) {
  const path = `/v1/restaurants/${encodeURIComponent(id)}`;
  /** @type {[DoorLinks, StandView]} */
  const [{ join, booking, embed }, { restaurant }] = await Promise.all([get(`${path}/links`), get(path)]);
  const booksOnline = restaurant.largest_online_party !== undefined;
  const language = restaurant.language in SIGNS ? restaurant.language : "en";
  const open = (/** @type {DoorLink} */ { url }, /** @type {string} */ label) => h("a", { href: url, target: "_blank" }, label);
  place.append(h("h1", {}, doorWords(restaurant)), h("div.door-page", {},
    h("section.card.sign-card", { "aria-label": "Sign for the door" },
      h("div.sign", { lang: language },
        h("p.sign-name", {}, h("bdi", {}, restaurant.name ?? id)),
        h("p.lead", {}, SIGNS[language][Number(booksOnline)]),
        qrCode(join.qr, "QR code for the door"),
        h("p.address", {}, join.url)),
      h("div.choices.ways", {}, button("Print the sign", () => print(), "primary"), open(join, "See what guests see"))),
    h("div.publish", {},
      !booksOnline && h("p.alert", {},
        "Online booking is off, so this link takes no bookings yet. ", h("a", { href: addressOf("setup", id) }, "Turn it on in the set-up"), "."),
      h("section.card", {},
        h("h2", {}, "Booking link"),
        h("p.note", {}, "Publish this one. It only books, so nobody can join the line from home."),
        h("div.with-code", {},
          h("div.choices.ways", {}, copyable("Booking link", booking.url), open(booking, "Open it")),
          qrCode(booking.qr, "QR code for booking"))),
      h("section.card", {},
        h("h2", {}, "On your own site"),
        h("p.note", {}, "Paste this into a page's HTML, where the booking form should appear."),
        h("div.choices.ways", {}, copyable("Snippet", embed, 6))))));
}

/** @param {StaffDoor} door */
function doorWords({ closed, opens_at, line_paused, timezone }) {
  if (!closed) return line_paused ? "The line is paused" : "The door is open";
  const when = opens_at && new Date(opens_at).toLocaleString([], { timeZone: timezone, dateStyle: "medium", timeStyle: "short" });
  return when ? `The door opens on ${when}` : "The door is closed";
}
