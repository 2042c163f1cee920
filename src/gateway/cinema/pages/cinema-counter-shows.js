// The shows of a day to choose from, and the seats of one of them.

import { follow, pause } from "./api.js";
import { dateOf } from "./calendar.js";
import { getProgramme, pathOf } from "./cinema-requests.js";
import { button, clock, field, h, show } from "./dom.js";
import { seatPicker } from "./seat-map.js";
import { showtime, timeOfDay } from "./words.js";

const REFRESH_MS = 20000;
const DAY_MS = 86400000;

/** @param {Show} film */
export function isOver(film) {
  return Date.parse(film.ends_at) <= clock.now();
}

/** @param {Show} film */
export function whenAndWhere(film) {
  return `${showtime(film)}${film.screen_id ? ` · Screen ${film.screen_id}` : ""}`;
}

/**
 * Lists a day's shows. Today also has those that run over midnight, and those of the night's first hours.
 * @param {Desk} desk
 * @param {string} date
 */
export async function showsOn(desk, date) {
  const { timezone } = desk.cinema;
  const [from, until] = [-DAY_MS, DAY_MS].map((offset) => dateOf(Date.parse(date) + offset, "UTC"));
  const { shows } = await getProgramme(desk.cinema, from, until);
  const isAboutNow = (/** @type {Show} */ film) => !isOver(film) && Date.parse(film.starts_at) < clock.now() + DAY_MS / 8;
  return shows.map((entry) => entry.show)
    .filter((film) => dateOf(film.starts_at, timezone) === date || (date === dateOf(clock.now(), timezone) && isAboutNow(film)));
}

/** @param {Show} film */
function standing(film) {
  if (film.state === "cancelled") return "Cancelled";
  if (isOver(film)) return "Over";
  const left = film.seats_left ? `${film.seats_left} left` : "Sold out";
  return Date.parse(film.starts_at) <= clock.now() ? `Started · ${left}` : film.state === "not_open" ? `Not yet online · ${left}` : left;
}

/**
 * A list of shows that keeps itself up to date for as long as it is on the page.
 * @param {Desk} desk
 * @param {{onPick: (film: Show) => unknown, withEnded?: boolean, first?: Show}} options `first` is chosen at the start.
 */
export function showList(desk, { onPick, withEnded = false, first }) {
  const today = () => dateOf(clock.now(), desk.cinema.timezone);
  // With no date chosen the list is today's, also at a counter that is left on overnight.
  let date = first ? dateOf(first.starts_at, first.timezone) : "";
  let [picked, latest, shows] = [first?.show_id, 0, /** @type {Show[]} */ ([])];
  const dayField = field("Day", { type: "date", value: date || today(), onchange: () => turnTo(input.validity.valid ? input.value : ""), max: "9998-12-31" });
  const input = /** @type {HTMLInputElement} */ (dayField.lastChild);
  const rows = h("div", {}, h("p.empty", {}, "Loading…"));

  const row = (/** @type {Show} */ film) => button([
    h("strong", {}, timeOfDay(film.starts_at, film.timezone)),
    h("span.who", {}, h("span.name", {}, film.title), h("span.note", {}, [
      dateOf(film.starts_at, film.timezone) !== input.value && showtime(film), film.screen_id && `Screen ${film.screen_id}`, standing(film),
    ].filter(Boolean).join(" · "))),
  ], () => {
    mark(film.show_id);
    return onPick(film);
  }, "row", { "data-key": film.show_id, "aria-current": film.show_id === picked && "true" });

  /** @param {string} [id] */
  function mark(id) {
    picked = id;
    show(rows, shows.length ? shows.map(row) : h("p.empty", {}, withEnded ? "There are no shows on this day." : "No more shows are on sale on this day."));
  }

  async function refresh() {
    const turn = ++latest;
    if (!date && document.activeElement !== input) input.value = today();
    const found = await showsOn(desk, date || today()).catch((/** @type {Error} */ fault) => fault);
    if (turn !== latest) return;
    if (found instanceof Error) return show(rows, h("p.alert", { role: "alert" }, `The shows could not be read. ${found.message}`), button("Read the shows again", refresh, "wide"));
    shows = found.filter((film) => withEnded || (film.state !== "cancelled" && !isOver(film)));
    mark(picked);
  }

  /** @param {string} day */
  function turnTo(day) {
    date = day === today() ? "" : day;
    return refresh();
  }

  /** @param {number} days */
  const move = (days) => turnTo((input.value = dateOf(Date.parse(date || today()) + days * DAY_MS, "UTC")));
  const element = h("div.desk-shows", {},
    h("div.desk-day", {}, button("‹", () => move(-1), "", { "aria-label": "Day before" }), dayField, button("›", () => move(1), "", { "aria-label": "Day after" })), rows);
  (async () => {
    do {
      await refresh();
      await pause(REFRESH_MS);
    } while (element.isConnected && !desk.signal.aborted);
  })();
  return { element, refresh, mark };
}

/**
 * Follows a show's seats, and lets the staff pick some. Nothing is followed after `stop`, or once the screen is left.
 * @param {Desk} desk
 * @param {Show} film
 * @param {{onChange: (lost: string[]) => void, canPick?: (seat: Seat) => boolean}} options
 */
export function liveSeats(desk, film, { onChange, canPick }) {
  const picker = seatPicker({ onChange: (_, lost) => onChange(lost), canPick });
  const waiting = h("p.empty", {}, "Loading the seats…");
  const seats = {
    element: h("div", {}, waiting, picker.element),
    picker,
    map: /** @type {SeatMap | null} */ (null),
    /** The price of the chosen seats. */
    price() {
      const [{ map }, chosen] = [seats, new Set(picker.chosen())];
      return map?.rows.flat().reduce((sum, seat) => sum + (chosen.has(seat.name) ? map.prices[seat.seat_type] : 0), 0) ?? 0;
    },
    stop: follow(pathOf(desk.cinema, `shows/${encodeURIComponent(film.show_id)}`), (/** @type {SeatMap} */ map) => {
      [seats.map, waiting.hidden] = [map, true];
      picker.draw(map);
      onChange([]);
    }, (problem) => {
      [seats.map, waiting.hidden, waiting.textContent] = [null, false, `The seats cannot be shown: ${problem.detail}. Choose another show.`];
      onChange([]);
    }),
  };
  desk.signal.addEventListener("abort", seats.stop);
  if (desk.signal.aborted) seats.stop();
  return seats;
}
