// When a show's sales open, and its waiting room.

import { instantOf } from "./calendar.js";
import { counts, momentEntry } from "./cinema-parts.js";
import { eventForm, send } from "./cinema-requests.js";
import { button, closeSheet, h, openSheet } from "./dom.js";
import { numberEntry, numberIn } from "./office-fields.js";
import { counted, showtime } from "./words.js";

/** The rules start a waiting room with these. */
const USUAL_PACE = { per_minute: 600, at_once: 1000, choosing_seconds: 300 };
const FASTEST = 1000000;

/**
 * Returns a function that changes a show, and ends when the page shows the change.
 * @param {NamedCinema} cinema
 * @param {Show} show
 * @param {() => Promise<void>} refresh
 */
function amender(cinema, { show_id }, refresh) {
  return async (/** @type {object} */ fields) => {
    await send(cinema, "amend_show", { show_id, ...fields });
    await refresh();
    closeSheet();
  };
}

/**
 * @param {NamedCinema} cinema
 * @param {ProgrammeEntry} entry
 * @param {() => Promise<void>} refresh
 */
export function openingCard(cinema, { show }, refresh) {
  const amend = amender(cinema, show, refresh);
  const choose = () => {
    const opening = momentEntry("Sales open", show.sales_open_at, show.timezone, true);
    const save = () => amend({ sales_open_at: instantOf(opening.input.value, show.timezone) });
    // A minute's grace opens them even if this device's clock is a little fast.
    const openNow = () => amend({ sales_open_at: new Date(Date.now() - 60000).toISOString() });
    openSheet("When sales open").append(eventForm(cinema, save,
      [opening.label, h("p.note", {}, `The time is that of ${show.timezone}. Until then nobody can buy online, and those who have tickets keep them.`)],
      show.state === "not_open" && button("Open them now", openNow), h("button.primary", {}, "Save")));
  };
  const words = show.state === "not_open" ? `Sales open on ${showtime({ ...show, starts_at: String(show.sales_open_at) })}.`
    : show.state === "started" ? "The show has started, and online sales are over." : "It is on sale.";
  return h("section.card", { "data-key": "opening" },
    h("h2", {}, "Sales"), h("p", {}, words), show.state !== "started" && h("div.actions", {}, button("Set when sales open…", choose)));
}

/**
 * @param {NamedCinema} cinema
 * @param {ProgrammeEntry} entry
 * @param {() => Promise<void>} refresh
 */
export function roomCard(cinema, { show, waiting_room: room }, refresh) {
  if (show.state === "started") return null;
  const amend = amender(cinema, show, refresh);
  const isInUse = room !== undefined && room.state !== "off";
  const choosePace = () => {
    const { per_minute, at_once, choosing_seconds } = room ?? USUAL_PACE;
    const rate = numberEntry("Let in each minute", per_minute, { max: FASTEST, required: true });
    const most = numberEntry("Most inside at once", at_once, { max: FASTEST, required: true });
    const turn = numberEntry("Seconds to choose seats", choosing_seconds, { min: 5, max: 1800, required: true });
    // A change of pace leaves a pause as it is.
    const save = () => amend({
      waiting_room: { state: isInUse ? undefined : "on", per_minute: numberIn(rate), at_once: numberIn(most), choosing_seconds: numberIn(turn) },
    });
    openSheet("The waiting room's pace").append(
      eventForm(cinema, save, [rate.label, most.label, turn.label], h("button.primary", {}, isInUse ? "Save" : "Start the waiting room")));
  };
  const askToEnd = () => openSheet("End the waiting room?").append(eventForm(cinema, () => amend({ waiting_room: { state: "off" } }),
    h("p", {}, `Everybody can then choose seats at once, with no order. It has ${counted(room?.waiting ?? 0, "visitor")} waiting.`),
    button("Keep it", closeSheet), h("button.danger", {}, "Let everybody in")));
  const card = (/** @type {Child[]} */ ...content) => h("section.card", { "data-key": "room", "aria-label": "Waiting room" }, h("h2", {}, "Waiting room"), content);
  if (!isInUse) {
    return card(h("p", {}, "There is none. For a large on-sale, it lets buyers in by turns."), h("div.actions", {}, button("Add a waiting room…", choosePace)));
  }
  const isPaused = room.state === "paused";
  // The button changes its meaning under the finger, so it must not take the rest of a double tap.
  const toggle = button(isPaused ? "Resume" : "Pause", () => amend({ waiting_room: { state: isPaused ? "on" : "paused" } }), "primary", { "data-key": "pause" });
  toggle.addEventListener("click", (event) => event.detail > 1 && event.stopImmediatePropagation(), true);
  return card(
    counts({ Joined: room.joined, Waiting: room.waiting, Choosing: room.choosing, Paying: room.paying }),
    h(isPaused ? "p.caution" : "p", { role: "status" }, isPaused ? "It is paused. Nobody is let in, and all keep their places."
      : `It lets in ${room.per_minute.toLocaleString()} a minute, and at most ${room.at_once.toLocaleString()} at once.`),
    h("div.actions", {}, toggle, button("Change the pace…", choosePace), button("End it…", askToEnd)));
}
