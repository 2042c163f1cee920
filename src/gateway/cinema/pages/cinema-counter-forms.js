// What the counter, the bookings and the door have in common: sending an event once, and choosing among a booking's tickets.

import { Refusal, ask, post, randomId } from "./api.js";
import { faultWords, pathOf } from "./cinema-requests.js";
import { DOUBLE_TAP_MS, button, choice, field, h, loadStyles } from "./dom.js";
import { counted } from "./words.js";

/** @typedef {Booking & {paid_at_counter?: number}} SoldBooking */
/** @typedef {{booking: SoldBooking, ticket?: Purchase["ticket"]}} FoundBooking */
/** @typedef {Outcome & {at: string, amount: number, quantity: number, seats: string[], expires_at: string}} TicketOutcome */

export const deskStyles = loadStyles("cinema-desk.css");

const NO_ANSWER = "There is no answer yet, so this may or may not have gone through. Try again: it will not be done twice.";
/** The rules word these for a program, or for a buyer. */
const REFUSALS = /** @type {Record<string, string>} */ ({
  amount_changed: "The amount has changed, so nothing was done. Check the new amount.",
  payment_needed: "The price has changed, so nothing was done. Check the new difference.",
  refund_changed: "The terms now give back less, so nothing was done. Check the new amount.",
  not_refundable: "The terms give nothing back any more. A manager can refund the whole price.",
  nothing_owed: "Nothing is owed any more. It has been handed back already, perhaps at another counter.",
  no_adjacent_seats: "No row has so many seats free side by side. Tap the seats on the plan.",
  sales_closed: "That show is over.",
  seats_unavailable: "These seats have just been taken, or are off sale. Choose others.",
  unknown_seat: "The booking or the hall has changed, and no longer has these seats.",
});

/**
 * @param {Desk} desk
 * @param {{text?: string, show_id?: string}} question
 * @returns {Promise<FoundBooking[]>}
 */
export function search(desk, question) {
  return ask(pathOf(desk.cinema, "search"), question);
}

/**
 * @param {Desk} desk
 * @param {string} id
 */
export async function findBooking(desk, id) {
  return (await search(desk, { text: id })).find(({ booking }) => booking.booking_id === id);
}

/**
 * Whether a fault shows that its event was not carried out. A retry that is rate-limited says nothing about the first try.
 * @param {unknown} fault
 * @returns {fault is Refusal}
 */
export function isFinal(fault) {
  return fault instanceof Refusal && fault.problem.status !== 429;
}

/** @param {Refusal} refusal */
function explain(refusal) {
  const [words, seats] = [REFUSALS[refusal.problem.code] ?? faultWords(refusal), refusal.problem.outcome?.seats];
  return seats?.length ? `${seats.join(", ")}: ${words}` : words;
}

/**
 * Makes a group of controls that send events. They stay locked while an event has no answer, and the only way on is then to
 * send it again with the same key. Otherwise a change of mind after a lost reply could sell or refund twice.
 * @param {Desk} desk
 * @param {Child[]} children
 */
export function controls(desk, ...children) {
  const fields = /** @type {HTMLFieldSetElement} */ (h("fieldset.desk-controls", {}, children));
  const [trouble, retry] = [h("p.alert", { role: "alert", tabindex: -1 }), h("div")];

  /** @param {string} words */
  const complain = (words) => {
    trouble.textContent = words;
    if (words) trouble.focus();
  };

  /**
   * @param {Record<string, unknown>} event
   * @param {(outcome: TicketOutcome) => unknown} onDone
   * @param {(words: string, problem: Problem) => unknown} onRefused
   */
  const send = async (event, onDone, onRefused = complain, key = randomId()) => {
    fields.disabled = true;
    complain("");
    const reply = await post("/v1/events", { ...event, cinema_id: desk.cinema.id }, key).catch((fault) => fault);
    if (desk.signal.aborted) return;
    if (reply instanceof Error && !isFinal(reply)) {
      retry.replaceChildren(button("Try again", () => send(event, onDone, onRefused, key), "primary.wide"));
      return complain(NO_ANSWER);
    }
    retry.replaceChildren();
    try {
      await (reply instanceof Refusal ? onRefused(explain(reply), reply.problem) : onDone(reply));
    } finally {
      fields.disabled = false;
    }
  };

  return { element: h("div", {}, fields, trouble, retry), send, complain, isLocked: () => fields.disabled };
}

/**
 * Shows the next step, and moves the focus to its title. The rest of a double tap must not press what has just appeared.
 * @param {HTMLElement} place
 * @param {string} title
 * @param {Child[]} children
 */
export function step(place, title, ...children) {
  const heading = h("h2", { tabindex: -1 }, title);
  const content = h("div.desk-step", { "data-settling": true }, heading, children);
  place.replaceChildren(content);
  heading.focus();
  setTimeout(() => content.removeAttribute("data-settling"), DOUBLE_TAP_MS);
}

/** @param {{seats: string[], quantity: number}} tickets */
export function places({ seats, quantity }) {
  return seats.join(", ") || counted(quantity, "ticket");
}

/**
 * Lets the staff choose among a booking's tickets for one show: by name if they have seats, and otherwise by number.
 * @param {ShowTickets} tickets
 * @param {{withUsed: boolean, startsFull: boolean, onChange: () => void}} options
 */
export function ticketChooser({ show: film, seats, prices, admitted }, { withUsed, startsFull, onChange }) {
  // The rules take unused tickets first.
  const open = [...prices.keys()].filter((index) => withUsed || !admitted[index]).sort((one, other) => Number(admitted[one]) - Number(admitted[other]));
  const box = (/** @type {string} */ seat, /** @type {number} */ index) =>
    choice(admitted[index] ? `${seat} (used)` : seat, { type: "checkbox", disabled: !open.includes(index), checked: startsFull && open.includes(index) });
  const element = h("div", { oninput: onChange }, seats.length
    ? h("fieldset.choices", {}, h("legend", {}, "Which seats"), seats.map(box))
    : field(`How many, of ${open.length}`, { type: "number", min: 0, max: open.length, value: startsFull ? open.length : Math.min(1, open.length) }));
  const inputs = [...element.querySelectorAll("input")];

  const chosen = () => {
    const count = inputs[0].validity.valid ? Number(inputs[0].value) : 0;
    const indexes = seats.length ? open.filter((index) => inputs[index].checked) : open.slice(0, count);
    const names = seats.filter((_, index) => indexes.includes(index));
    return {
      indexes, seats: names, quantity: indexes.length, price: indexes.reduce((sum, index) => sum + prices[index], 0),
      /** The fields by which an event names them. */
      portion: { show_id: film.show_id, ...(seats.length ? { seats: names } : { quantity: indexes.length }) },
    };
  };
  return { element, chosen };
}

/** A browser may refuse to store anything, and then only a reload is forgotten. */
export const tabMemory = {
  /** @param {string} name */
  read(name) {
    try {
      return JSON.parse(sessionStorage.getItem(name) ?? "null");
    } catch {
      return null;
    }
  },
  /** @param {string} name @param {unknown} value */
  write(name, value) {
    try {
      sessionStorage.setItem(name, JSON.stringify(value));
    } catch {
      // The page goes on without it.
    }
  },
};
