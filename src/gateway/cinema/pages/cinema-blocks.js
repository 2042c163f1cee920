// Takes seats off sale and puts them back, at one show or at every show of a screen.

import { follow, get } from "./api.js";
import { dateOf } from "./calendar.js";
import { seatsOf } from "./cinema-hall.js";
import { screenName } from "./cinema-parts.js";
import { faultWords, getProgramme, getScreens, pathOf, send } from "./cinema-requests.js";
import { addressOf, arrive, asked, keepAddress } from "./cinema-routes.js";
import { button, clock, h, show } from "./dom.js";
import { menu } from "./office-fields.js";
import { seatPicker } from "./seat-map.js";
import { counted, sentence, showtime } from "./words.js";

/**
 * The seats of one show or screen, as they are known.
 * @typedef {{map: SeatMap, blocked: string[]}} Hall
 */

/**
 * @param {HTMLElement} place
 * @param {Desk} desk
 */
export async function showBlocks(place, { cinema, signal }) {
  const show_id = asked("show");
  if (show_id) {
    const path = pathOf(cinema, `shows/${encodeURIComponent(show_id)}`);
    const hallOf = (/** @type {SeatMap} */ map) => ({ map, blocked: map.rows.flat().filter((seat) => seat.blocked).map((seat) => seat.name) });
    const load = async () => hallOf(await get(path));
    const first = await load();
    if (signal.aborted) return;
    const { element, draw } = blocker(cinema, { show_id }, load);
    const { title, screen_id = "" } = first.map.show;
    place.append(
      h("nav", { "aria-label": "Back" }, h("a", { href: addressOf("show", cinema.id, { show: show_id }) }, "The show")),
      h("h1", {}, "Blocked seats"), h("p.lead", {}, h("bdi", {}, title), `, ${showtime(first.map.show)}`),
      h("p", {}, "This is for the one show. ", h("a", { href: addressOf("blocks", cinema.id, { screen: screen_id }) }, "Block seats at every show of its screen"), "."),
      element);
    draw(first);
    return signal.addEventListener("abort", follow(path, (map) => draw(hallOf(map)), () => {}));
  }
  const screens = await getScreens(cinema);
  const screen = screens.find(({ id }) => id === asked("screen")) ?? screens[0];
  if (!screen) return place.append(h("h1", {}, "Blocked seats"), h("p", {}, "The cinema has no screen yet. Add one under Set-up."));
  const load = () => hallOfScreen(cinema, screen);
  const first = await load();
  const { element, draw } = blocker(cinema, { screen_id: screen.id }, load);
  const chosen = menu("Screen", screens.map(({ id }) => [id, screenName(id)]), screen.id);
  chosen.select.onchange = () => {
    keepAddress(addressOf("blocks", cinema.id, { screen: chosen.select.value }));
    arrive();
  };
  place.append(
    h("div.toolbar", {}, h("h1", {}, "Blocked seats"), chosen.label),
    h("p", {}, "These are off sale at every show of the screen, until you unblock them. For one show, open it in the ",
      h("a", { href: addressOf("schedule", cinema.id) }, "schedule"), "."),
    element);
  draw(first);
}

/**
 * A screen has no seat map of its own, so this makes one with no show and no prices.
 * @param {NamedCinema} cinema
 * @param {CinemaScreen} screen
 * @returns {Promise<Hall>}
 */
async function hallOfScreen(cinema, { id, rows }) {
  const programme = await getProgramme(cinema, dateOf(clock.now(), cinema.timezone));
  const blocked = programme.blocked.find((it) => it.screen_id === id)?.seats ?? [];
  const names = new Set(blocked);
  const marked = (/** @type {Seat} */ seat) => ({ ...seat, blocked: names.has(seat.name), taken: names.has(seat.name) });
  const map = { rows: rows.map((row) => seatsOf(row).map(marked)), row_names: rows.map(({ row }) => row), prices: {} };
  return { map: /** @type {SeatMap} */ (map), blocked };
}

/**
 * @param {NamedCinema} cinema
 * @param {{show_id: string} | {screen_id: string}} where
 * @param {() => Promise<Hall>} load
 */
function blocker(cinema, where, load) {
  let blocked = /** @type {string[]} */ ([]);
  const [alert, bar] = [h("p.alert", { role: "alert" }), h("div.saving")];
  const picker = seatPicker({ onChange: () => drawBar(), canPick: () => true });
  const change = async (/** @type {string} */ type, /** @type {string[]} */ seats) => {
    try {
      const { warning } = await send(cinema, type, { ...where, seats });
      show(alert, warning && `${sentence(warning)}.`, warning && type === "block_seats" && " Exchange their seats under Bookings.");
      picker.choose([]);
      draw(await load());
    } catch (fault) {
      show(alert, faultWords(fault));
    }
  };
  const drawBar = () => {
    const chosen = picker.chosen();
    const [toFree, toBlock] = [true, false].map((isBlocked) => chosen.filter((name) => blocked.includes(name) === isBlocked));
    const some = (/** @type {string[]} */ seats) => (seats.length > 4 ? counted(seats.length, "seat") : seats.join(", "));
    show(bar,
      h("p", { role: "status" }, blocked.length > 0 ? `Blocked: ${blocked.length > 30 ? some(blocked) : blocked.join(", ")}.` : "No seat is blocked.",
        chosen.length === 0 && " Tap seats to choose them."),
      toFree.length > 0 && button(`Unblock ${some(toFree)}`, () => change("unblock_seats", toFree)),
      toBlock.length > 0 && button(`Block ${some(toBlock)}`, () => change("block_seats", toBlock), "primary"));
  };
  const draw = (/** @type {Hall} */ hall) => {
    blocked = hall.blocked;
    picker.draw(hall.map);
    drawBar();
  };
  return { element: h("div", {}, picker.element, h("div.save-bar", {}, alert, bar)), draw };
}
