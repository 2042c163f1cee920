// From a city to a show, and from there through its waiting room to its seats.

import { get, pause } from "./api.js";
import { chooseSeats } from "./buyer-hall.js";
import { finishHold, unansweredHold } from "./buyer-hold.js";
import { ownBookings, refresh } from "./buyer-memory.js";
import { address, opening, query, trail } from "./buyer-parts.js";
import { placeAt, waitForTurn } from "./buyer-queue.js";
import { showTickets } from "./buyer-tickets.js";
import { byId, h, message, page, show } from "./dom.js";
import { counted, showtime } from "./words.js";

const REFRESH_MS = 30000;
const RETRY_MS = 4000;

/**
 * @param {Record<string, string>} step
 * @param {Child[]} label
 */
function link(step, ...label) {
  const href = address({ ...query, ...step });
  return h("a.row", { href, "data-key": href }, label);
}

/**
 * Reads a list, however many tries that takes.
 * @param {string} path
 * @returns {Promise<any[]>}
 */
async function read(path) {
  for (;;) {
    const items = await get(path).catch(() => null);
    byId("offline").hidden = items !== null;
    if (items) return items;
    await pause(RETRY_MS * (1 + Math.random()));
  }
}

/**
 * @template T
 * @param {string} title
 * @param {string} path
 * @param {(item: T) => Node} entry
 */
async function list(title, path, entry) {
  document.title = title;
  show(page, trail());
  for (;;) {
    const items = await read(path);
    show(page, trail(), h("section.card", {}, h("h1", {}, title), items.length ? items.map(entry) : h("p.empty", {}, "Nothing is on sale.")));
    await pause(REFRESH_MS);
  }
}

function showsPath() {
  const { city, movie } = query;
  return `/v1/shows?${new URLSearchParams({ city, ...(movie && { movie }) })}`;
}

/** @param {Show} film */
function showEntry(film) {
  const notes = [film.cinema, film.state === "not_open" && film.sales_open_at && `Sales open on ${opening(film.sales_open_at, film)}`, film.has_waiting_room && "Waiting room"];
  return link({ cinema: film.cinema_id, show: film.show_id },
    h("span.who", {}, h("span.name", {}, showtime(film)), h("span.note", {}, notes.filter(Boolean).join(" · "))),
    film.state === "on_sale" && (film.seats_left ? `${film.seats_left.toLocaleString()} left` : "Sold out"));
}

async function openShow() {
  const path = `/v1/cinemas/${encodeURIComponent(query.cinema)}/shows/${encodeURIComponent(query.show)}`;
  let setback = /** @type {unknown} */ (null);
  show(page, trail(), unansweredHold(path) && message("Looking for your hold…"));
  try {
    if (await finishHold(path)) return;
  } catch (fault) {
    setback = fault;
  }
  await refresh(ownBookings({ cinema_id: query.cinema, show_id: query.show }));
  const listed = /** @type {Show[]} */ (query.city && !placeAt(path) ? await read(showsPath()) : []);
  const film = listed.find((it) => it.cinema_id === query.cinema && it.show_id === query.show);
  // A show that is not listed is asked for a place in its waiting room, which costs less than its seats do.
  let mayHaveRoom = !unansweredHold(path) && (!film || film.has_waiting_room);
  for (;;) {
    await chooseSeats(path, mayHaveRoom ? await waitForTurn(path, film) : null, setback);
    [mayHaveRoom, setback] = [true, null];
    // Two gateways may differ for a moment on whose turn it is.
    await pause(1000);
  }
}

// A page that Back brings out of the browser's cache knows nothing of the hold that was made since.
addEventListener("pageshow", (event) => event.persisted && location.reload());

if (query.tickets) {
  showTickets();
} else if (query.cinema && query.show) {
  openShow();
} else if (query.city && query.movie) {
  list(query.movie, showsPath(), showEntry);
} else if (query.city) {
  list(`On in ${query.city}`, `/v1/movies?${new URLSearchParams({ city: query.city })}`, (/** @type {{title: string, shows: number}} */ movie) =>
    link({ movie: movie.title }, h("span.who.name", {}, movie.title), counted(movie.shows, "show")));
} else {
  list("Choose a city", "/v1/cities", (/** @type {string} */ city) => link({ city }, h("span.name", {}, city)));
}
