// The parts and the words that a buyer's pages have, whatever is sold.

import { Refusal, get, pause } from "./api.js";
import { byId, clock, h } from "./dom.js";
import { isActive } from "./purchase-memory.js";
import { counted } from "./words.js";

const RETRY_MS = 4000;

/** Each step of a choice is in the address, so that Back and links work. */
export const query = Object.fromEntries(new URLSearchParams(location.search));

document.body.classList.add("buyer");
// A page that Back brings out of the browser's cache knows nothing of the hold that was made since.
addEventListener("pageshow", (event) => event.persisted && location.reload());

/**
 * Reads a list, however many tries that takes.
 * @param {string} path
 * @returns {Promise<any[]>}
 */
export async function readList(path) {
  for (;;) {
    const items = await get(path).catch(() => null);
    byId("offline").hidden = items !== null;
    if (items) return items;
    await pause(RETRY_MS * (1 + Math.random()));
  }
}

/**
 * Lists this browser's bookings of one kind, each as a link to its page.
 * @template {object} T
 * @param {import("./purchase-memory.js").OwnBookings<T>} own
 * @param {string} pagePath With a token after it, this is the page of one.
 * @param {string} confirmed What one is called that has been paid for.
 * @param {(booking: T) => Child} describe
 */
export function ownLinks(own, pagePath, confirmed, describe) {
  return own.list().map((booking) => {
    const ended = booking.state === "cancelled" ? "Cancelled" : "Ran out";
    const standing = !isActive(booking) ? ended : booking.state === "pending" ? "Held" : own.isPast(booking) ? "Past" : confirmed;
    return h("a.row", { href: `${pagePath}/${booking.token}`, "data-key": booking.token }, h("span.who", {}, describe(booking)), h("span.tag", {}, standing));
  });
}

/** @param {unknown} fault */
export function isAboutPhone(fault) {
  return fault instanceof Refusal && ["invalid_phone", "opted_out"].includes(fault.problem.code);
}

/**
 * @param {string} label
 * @param {string} fault Why the number was refused, if it was.
 * @param {Record<string, unknown>} attributes
 */
export function phoneField(label, fault, attributes = {}) {
  const state = { "aria-invalid": fault !== "" && "true", "aria-describedby": "phone-fault" };
  return h("div", { "data-key": "phone" },
    h("label.field", {}, label, h("input", { name: "phone", type: "tel", maxlength: 40, autocomplete: "tel", ...state, ...attributes })),
    h("p.alert.fault", { id: "phone-fault", role: "alert" }, fault));
}

export function focusPhone() {
  /** @type {HTMLElement | null} */ (document.querySelector("[name=phone]"))?.focus();
}

/** @param {number} seconds */
function period(seconds) {
  const units = /** @type {[number, string][]} */ ([[86400, "day"], [3600, "hour"], [60, "minute"]]);
  const [length, unit] = units.find(([each]) => seconds % each === 0) ?? [1, "second"];
  return counted(seconds / length, unit);
}

/**
 * Says what a cancellation gives back. The terms whose time has passed are left out.
 * @param {RefundTier[]} refunds Earliest first.
 * @param {string} startsAt The moment that they are counted back from.
 * @param {string} start That moment in words, to follow "until" and "before".
 * @param {string} goods What is bought, to begin a sentence.
 */
export function refundTerms(refunds, startsAt, start, goods) {
  const open = refunds.filter(({ seconds_before }) => Date.parse(startsAt) - clock.now() >= seconds_before * 1000);
  const said = open.filter(({ percent }) => percent > 0).map(({ seconds_before, percent }) =>
    `${percent === 100 ? "the whole price" : `${percent}%`} back until ${seconds_before ? `${period(seconds_before)} before ` : ""}${start}`);
  return said.length ? `If you cancel, you get ${said.join(", then ")}. After that there is no refund.` : `${goods} cannot be refunded.`;
}
