// One show: how it is selling, and moving or cancelling it.

import { Refusal, ask, get, pause } from "./api.js";
import { dateOf, instantOf } from "./calendar.js";
import { counts, lengthEntry, minutesOf, momentEntry, priceEntry, screenName } from "./cinema-parts.js";
import { eventForm, faultWords, getProgramme, getScreens, pathOf, send } from "./cinema-requests.js";
import { openingCard, roomCard } from "./cinema-room.js";
import { addressOf, asked } from "./cinema-routes.js";
import { button, closeSheet, h, message, notify, openSheet, show } from "./dom.js";
import { menu, numberIn } from "./office-fields.js";
import { counted, money, showtime, timeOfDay } from "./words.js";

const REFRESH_MS = 2000;
/** A search finds no more bookings than this. */
const MOST_FOUND = 200;

/**
 * @param {NamedCinema} cinema
 * @param {string} id
 * @param {Show} [last] How it was last seen, which saves fetching its seats to learn its day.
 * @returns {Promise<ProgrammeEntry>}
 */
async function findShow(cinema, id, last) {
  const { starts_at, timezone } = last ?? (await get(pathOf(cinema, `shows/${encodeURIComponent(id)}`))).show;
  const found = (await getProgramme(cinema, dateOf(starts_at, timezone))).shows.find((entry) => entry.show.show_id === id);
  if (found) return found;
  if (last) return findShow(cinema, id);
  throw new Error("The show has just been moved.");
}

/**
 * @param {HTMLElement} place
 * @param {Desk} desk
 */
export async function showOneShow(place, { cinema, signal }) {
  const id = asked("show");
  const first = id && await findShow(cinema, id).catch((fault) => {
    if (!(fault instanceof Refusal) || fault.problem.status !== 404) throw fault;
  });
  if (!first) return place.append(message("The cinema has no such show", h("a", { href: addressOf("schedule", cinema.id) }, "See the schedule")));
  let [entry, latest] = [first, 0];
  const draw = (trouble = "") => {
    const { show: it, base_price, booked, held, blocked, is_reserved } = entry;
    const isCancelled = it.state === "cancelled";
    show(place,
      h("nav", { "aria-label": "Back" }, h("a", { href: addressOf("schedule", cinema.id, { from: dateOf(it.starts_at, it.timezone) }) }, "Schedule of that week")),
      h("h1", {}, h("bdi", {}, it.title)),
      h("p.lead", {}, `${showtime(it)} to ${timeOfDay(it.ends_at, it.timezone)} · ${screenName(it.screen_id)} · ${money(base_price, it)}`),
      h("p.alert", { role: "alert" }, trouble || (isCancelled && "This show is cancelled. Money that was taken at the counter is handed back under Bookings.")),
      !isCancelled && h("div.show-cards", {},
        h("section.card", {},
          h("h2", {}, "Tickets"), counts({ Sold: booked, Held: held, Blocked: blocked, Left: it.seats_left }),
          is_reserved && h("p", {}, h("a", { href: addressOf("blocks", cinema.id, { show: id }) }, "Block or unblock seats")),
          h("div.actions", {},
            button("Move or change…", () => openChange(cinema, entry, refresh)),
            button("Cancel the show…", () => openCancel(cinema, entry, refresh), "danger"))),
        openingCard(cinema, entry, refresh), roomCard(cinema, entry, refresh)));
  };
  const refresh = async () => {
    const own = ++latest;
    try {
      const found = await findShow(cinema, id, entry.show);
      if (own !== latest) return;
      entry = found;
      draw();
    } catch (fault) {
      if (own === latest) draw(`${faultWords(fault)} What you see may be out of date.`);
    }
  };
  draw();
  for (await pause(REFRESH_MS); !signal.aborted; await pause(REFRESH_MS)) if (!document.hidden) await refresh();
}

/**
 * Counts the bookings that a change to a show would touch.
 * @param {NamedCinema} cinema
 * @param {ProgrammeEntry} entry
 */
async function touched(cinema, entry) {
  /** @type {[{booking: Booking}[], ProgrammeEntry]} */
  const [found, { booked }] = await Promise.all([
    ask(pathOf(cinema, "search"), { show_id: entry.show.show_id }), findShow(cinema, entry.show.show_id, entry.show),
  ]);
  const bookings = found.map(({ booking }) => booking).filter(({ state }) => state === "confirmed");
  const atLeast = found.length >= MOST_FOUND ? "at least " : "";
  return {
    words: booked > 0 && `This touches ${atLeast}${counted(bookings.length, "booking")}, with ${counted(booked, "ticket")}.`,
    hasCounterSales: bookings.some(({ tender }) => tender === "cash" || tender === "terminal"),
  };
}

/**
 * @param {NamedCinema} cinema
 * @param {ProgrammeEntry} entry
 * @param {() => Promise<void>} refresh
 */
async function openChange(cinema, entry, refresh) {
  const { show: it, base_price } = entry;
  const [screens, { words }] = await Promise.all([getScreens(cinema), touched(cinema, entry)]);
  const start = momentEntry("Start", it.starts_at, it.timezone, true);
  const screen = menu("Screen", screens.map(({ id }) => [id, screenName(id)]), it.screen_id, Boolean(it.screen_id));
  const [length, price] = [lengthEntry(minutesOf(it)), priceEntry(it.currency, base_price)];
  const isChanged = (/** @type {{input: HTMLInputElement}} */ { input }) => input.value !== input.defaultValue;
  // Only what has been changed is sent, so that another manager's change to the rest stands.
  const save = async () => {
    await send(cinema, "amend_show", {
      show_id: it.show_id,
      starts_at: isChanged(start) ? instantOf(start.input.value, it.timezone) : undefined,
      screen_id: screen.select.value === (it.screen_id ?? "") ? undefined : screen.select.value,
      minutes: isChanged(length) ? numberIn(length) : undefined,
      base_price: isChanged(price) ? price.read() : undefined,
    });
    await refresh();
    closeSheet();
    notify("The show is changed.");
  };
  const effect = "At a new time or screen they keep their seats and may cancel for all of their money, and those with a phone are texted. "
    + "A new price is for later sales only.";
  openSheet("Move or change the show").append(eventForm(cinema, save, [
    h("div.pair", {}, start.label, screen.label), h("div.pair", {}, length.label, price.label),
    h("p", {}, words ? [h("b", {}, words), ` ${effect}`] : "Nobody has booked yet."),
  ], h("button.primary", {}, "Change the show")));
}

/**
 * @param {NamedCinema} cinema
 * @param {ProgrammeEntry} entry
 * @param {() => Promise<void>} refresh
 */
async function openCancel(cinema, entry, refresh) {
  const { words, hasCounterSales } = await touched(cinema, entry);
  const cancel = async () => {
    await send(cinema, "cancel_show", { show_id: entry.show.show_id });
    await refresh();
    closeSheet();
  };
  openSheet("Cancel this show?").append(eventForm(cinema, cancel, [
    h("p.lead", {}, h("bdi", {}, entry.show.title), `, ${showtime(entry.show)}`),
    h("p", {}, words ? [h("b", {}, words), " Its tickets are refunded in full, and those with a phone are texted."] : "Nobody has booked yet."),
    hasCounterSales && h("p", {}, "Some paid at the counter, and get their money back there."),
    h("p", {}, "This cannot be undone."),
  ], button("Keep the show", closeSheet), h("button.danger", {}, "Cancel the show")));
}
