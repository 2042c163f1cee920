// From a city to a show, and from there through its waiting room to its seats.

import { pause } from "./api.js";
import { chooseSeats } from "./buyer-hall.js";
import { ownBookings, ownTickets } from "./buyer-memory.js";
import { address, opening, trail } from "./buyer-parts.js";
import { placeAt, waitForTurn } from "./buyer-queue.js";
import { showTickets } from "./buyer-tickets.js";
import { h, message, page, show } from "./dom.js";
import { finishHold, unansweredHold } from "./purchase-hold.js";
import { query, readList } from "./purchase-parts.js";
import { counted, showtime } from "./words.js";

const REFRESH_MS = 30000;

/**
 * @param {Record<string, string>} step
 * @param {Child[]} label
 */
function link(step, ...label) {
  const href = address({ ...query, ...step });
  return h("a.row", { href, "data-key": href }, label);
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
    const items = await readList(path);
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
  show(page, trail(), unansweredHold(`${path}/holds`) && message("Looking for your hold…"));
  try {
    if (await finishHold(`${path}/holds`, ownTickets)) return;
  } catch (fault) {
    setback = fault;
  }
  await ownTickets.refresh(ownBookings({ cinema_id: query.cinema, show_id: query.show }));
  const listed = /** @type {Show[]} */ (query.city && !placeAt(path) ? await readList(showsPath()) : []);
  const film = listed.find((it) => it.cinema_id === query.cinema && it.show_id === query.show);
  // A show that is not listed is asked for a place in its waiting room, which costs less than its seats do.
  let mayHaveRoom = !unansweredHold(`${path}/holds`) && (!film || film.has_waiting_room);
  for (;;) {
    await chooseSeats(path, mayHaveRoom ? await waitForTurn(path, film) : null, setback);
    [mayHaveRoom, setback] = [true, null];
    // Two gateways may differ for a moment on whose turn it is.
    await pause(1000);
  }
}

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
