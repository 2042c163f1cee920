// Whether a booking may come in at this door now, and the words for that.

import { dateOf } from "./calendar.js";
import { places } from "./cinema-counter-forms.js";
import { isOver, whenAndWhere } from "./cinema-counter-shows.js";
import { clock } from "./dom.js";

/** @typedef {{kind: "yes" | "no" | "ask", title: string, lines: string[], early?: ShowTickets, choices?: ShowTickets[]}} Verdict */

/** A door that has no shows of its own lets people in from this long before the start. */
const DOORS_OPEN_MS = 3600000;

/**
 * @param {string} title
 * @param {string[]} lines
 * @returns {Verdict}
 */
export function refused(title, ...lines) {
  return { kind: "no", title, lines };
}

/** @param {Show} film */
export function aboutShow(film) {
  return `${film.title} · ${whenAndWhere(film)}`;
}

/** @param {ShowTickets} tickets */
export function unused({ admitted }) {
  return admitted.filter((isUsed) => !isUsed).length;
}

/**
 * Returns the tickets to let in, or else why there are none. The rules admit a ticket on any day, so this is the only check of that.
 * @param {Booking} booking
 * @param {Set<string>} atThisDoor The ids of the door's shows. With none, it takes whichever show is about now.
 * @returns {ShowTickets | Verdict}
 */
export function judge({ state, tickets }, atThisDoor) {
  const lead = (/** @type {ShowTickets} */ it) => Date.parse(it.show.starts_at) - clock.now();
  const all = [...tickets].sort((one, other) => Math.abs(lead(one)) - Math.abs(lead(other)));
  const calledOff = all.find((it) => it.show.state === "cancelled");
  if (calledOff) return refused("Cancelled", "The show has been cancelled. Send them to the counter.", aboutShow(calledOff.show));
  if (state === "cancelled") return refused("Cancelled", "This booking was cancelled. Send them to the counter.", aboutShow(all[0].show));
  if (state !== "confirmed") return refused("Not paid", "These seats were held, but not paid for. Send them to the counter.", aboutShow(all[0].show));

  const here = all.filter((it) => !isOver(it.show) && (atThisDoor.size ? atThisDoor.has(it.show.show_id) : lead(it) <= DOORS_OPEN_MS));
  // Which show a person has come for cannot be guessed, and a second scan must not use up the other one's ticket.
  if (here.length > 1 && here.some(unused)) {
    const lines = here.map((it) => `${aboutShow(it.show)}: ${unused(it) ? places(it) : "already used"}`);
    return { kind: "ask", title: "Which show?", lines, choices: here.filter(unused) };
  }
if (here.length) return here.find(unused) ?? refused("Already used", places(here[0]), aboutShow(here[0].show));

  const nearest = all.find((it) => !isOver(it.show)) ?? all[0];
  const { show: film } = nearest;
  const isFor = `This ticket is for ${aboutShow(film)}.`;
  const isToday = dateOf(film.starts_at, film.timezone) === dateOf(clock.now(), film.timezone);
  if (!isToday && (isOver(film) || lead(nearest) > DOORS_OPEN_MS)) return refused("Wrong day", isFor);
  if (isOver(film)) return refused("Wrong show", isFor, "That show is over.");
  if (atThisDoor.size) return refused("Wrong show", isFor, "That show is not at this door.");
  if (!unused(nearest)) return refused("Already used", places(nearest), aboutShow(film));
  return { ...refused("Too early", isFor, "It starts in more than an hour."), early: nearest };
}
