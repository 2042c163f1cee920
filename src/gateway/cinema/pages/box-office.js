// From a city to a hold. Each step is in the address, so that Back and links work.

import { Refusal, create, follow, get } from "./api.js";
import { button, field, form, h, message, page, show } from "./dom.js";
import { counted, feature, money, showtime } from "./words.js";

const MARKS = /** @type {Record<string, string>} */ ({ standard: "", wheelchair: "♿︎" });
const REFRESH_MS = 30000;
const query = Object.fromEntries(new URLSearchParams(location.search));

/**
 * @param {Record<string, string>} step
 * @param {Child[]} label
 */
function link(step, ...label) {
  const href = `/?${new URLSearchParams({ ...query, ...step })}`;
  return h("a.row", { href, "data-key": href }, label);
}

function trail() {
  const { city, movie, show: show_id } = query;
  return h("nav", { "aria-label": "Steps" },
    city && h("a", { href: "/" }, "Cities"),
    movie && h("a", { href: `/?${new URLSearchParams({ city })}` }, city),
    movie && show_id && h("a", { href: `/?${new URLSearchParams({ city, movie })}` }, movie));
}

/**
 * @template T
 * @param {string} title
 * @param {string} path
 * @param {(item: T) => Node} entry
 */
async function list(title, path, entry) {
  const items = /** @type {T[] | null} */ (await get(path).catch(() => null));
  document.title = title;
  /** @type {HTMLElement} */ (document.getElementById("offline")).hidden = items !== null;
  if (items) show(page, trail(), h("section.card", {}, h("h1", {}, title), items.length ? items.map(entry) : h("p.empty", {}, "Nothing is on sale.")));
  setTimeout(() => list(title, path, entry), items ? REFRESH_MS : 0);
}

class Hall {
  /** @type {string[]} */
  chosen = [];
  cursor = "";
  trouble = "";
  isHolding = false;

  /**
   * @param {string} path
   * @param {SeatMap} map
   */
  constructor(path, map) {
    this.path = path;
    this.map = map;
  }

  /** @param {SeatMap} map */
  update(map) {
    this.map = map;
    // Meanwhile the seats may have been taken by this very buyer.
    if (!this.isHolding) this.lose(map.rows.flat().filter((seat) => seat.taken).map((seat) => seat.name));
    this.draw();
  }

  /** @param {string[]} taken */
  lose(taken) {
    const lost = this.chosen.filter((name) => taken.includes(name));
    this.chosen = this.chosen.filter((name) => !lost.includes(name));
    if (lost.length) this.trouble = `Someone else has just taken ${lost.join(", ")}. You have not been charged. Please choose again.`;
  }

  /** @param {Seat} seat */
  toggle({ name, taken }) {
    const isFull = this.chosen.length >= this.map.max_seats;
    this.trouble = "";
    if (this.chosen.includes(name)) this.chosen = this.chosen.filter((other) => other !== name);
    else if (isFull) this.trouble = `You can hold at most ${counted(this.map.max_seats, "seat")}.`;
    else if (!taken) this.chosen.push(name);
    this.cursor = name;
    this.draw();
  }

  /** @param {FormData} fields */
  async hold(fields) {
    const wish = this.chosen.length ? { seats: this.chosen } : { quantity: Number(fields.get("quantity")) };
    this.isHolding = true;
    try {
      const { link: address } = /** @type {Welcome} */ (await create(`${this.path}/holds`, { ...wish, phone: String(fields.get("phone")).trim() || null }));
      location.assign(new URL(address).pathname);
    } catch (fault) {
      this.isHolding = false;
      this.trouble = /** @type {Error} */ (fault).message;
      if (fault instanceof Refusal && fault.problem.code === "seats_unavailable") this.lose(fault.problem.outcome?.seats ?? []);
      this.draw();
    }
  }

  /**
   * The map is one stop for Tab, and the arrows move within it.
   * @param {KeyboardEvent} event
   */
  steer(event) {
    const step = /** @type {Record<string, number[]>} */ ({ ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] })[event.key];
    const [rows, name] = [this.map.rows.filter((row) => row.length), /** @type {HTMLElement} */ (event.target).dataset.key];
    const row = rows.findIndex((seats) => seats.some((seat) => seat.name === name));
    if (!step || row < 0) return;
    event.preventDefault();
    const place = rows[row].findIndex((seat) => seat.name === name);
    const offset = (/** @type {Seat} */ seat) => Math.abs(seat.across - rows[row][place].across);
    const next = step[0] ? rows[row + step[0]]?.reduce((best, seat) => (offset(seat) < offset(best) ? seat : best)) : rows[row][place + step[1]];
    this.cursor = next?.name ?? this.cursor;
    this.draw();
    /** @type {HTMLElement | null} */ (page.querySelector('.seat[tabindex="0"]'))?.focus();
  }

  seats() {
    const { rows, prices, show: film } = this.map;
    const edge = rows.flat().reduce((most, seat) => Math.max(most, Math.abs(seat.across)), 0);
    const markOf = (/** @type {string} */ type) => MARKS[type] ?? ["★", "◆", "▲", "■"][Object.keys(prices).filter((it) => !(it in MARKS)).indexOf(type) % 4];
    this.cursor ||= rows.flat()[0].name;
    const seat = (/** @type {Seat} */ it, /** @type {number} */ row) => {
      const isChosen = this.chosen.includes(it.name);
      return button(isChosen ? "✓" : it.taken ? "✕" : markOf(it.seat_type), () => this.toggle(it), "seat", {
        "data-key": it.name, title: it.name, "aria-label": `${it.name}, ${it.taken ? "taken" : feature(it.seat_type)}`,
        "aria-pressed": String(isChosen), "aria-disabled": it.taken && "true", tabindex: it.name === this.cursor ? 0 : -1,
        style: `grid-area: ${row + 2} / ${it.across + edge + 1} / auto / span 2`,
      });
    };
    const columns = `grid-template-columns: repeat(${2 * edge + 2}, var(--half-seat))`;
    return [
      h("div.hall", {}, h("div.seats", { role: "group", "aria-label": "Seats", style: columns, onkeydown: this.steer.bind(this) },
        h("p.screen", {}, "Screen"), rows.map((seats, row) => seats.map((it) => seat(it, row))))),
      h("p.tags", {}, Object.entries(prices).map(([type, price]) => h("span.tag", {}, `${markOf(type)} ${feature(type)} ${money(price, film)}`)), h("span.tag", {}, "✕ Taken")),
    ];
  }

  draw() {
    const { show: film, rows, prices, max_seats } = this.map;
    const total = rows.flat().filter((seat) => this.chosen.includes(seat.name)).reduce((sum, seat) => sum + prices[seat.seat_type], 0);
    const heading = [h("h1", {}, film.title), h("p.note", {}, `${film.cinema} · ${showtime(film)}`)];
    document.title = film.title;
    if (film.state !== "on_sale") return show(page, trail(), h("section.card", {}, heading, h("p.alert", {}, `This show has ${film.state === "cancelled" ? "been cancelled" : "started"}.`)));
    const quantity = field(rows.length ? "Tap seats, or say how many" : `How many, at ${money(prices.standard, film)}`, { name: "quantity", type: "number", min: 1, max: max_seats, value: Math.min(2, max_seats), required: true, disabled: this.chosen.length > 0 });
    show(page, trail(), h("section.card", {}, heading, rows.length > 0 && this.seats(),
      h("p.alert", { role: "alert", "data-key": "trouble" }, this.trouble),
      form(this.hold.bind(this),
        h("div", { hidden: this.chosen.length > 0 }, quantity),
        field("Mobile, to get your ticket by text", { name: "phone", type: "tel", maxlength: 40, autocomplete: "tel" }),
        h("p.note", {}, this.map.consent),
        h("button.primary.wide", {}, this.chosen.length ? `Hold ${this.chosen.join(", ")} for ${money(total, film)}` : "Hold the best available"))));
  }
}

/** @param {SeatMap} map @param {SeatChanges} changes @returns {SeatMap} */
function changed(map, { taken, freed, seats_left }) {
  const [nowTaken, nowFree] = [new Set(taken), new Set(freed)];
  const rows = map.rows.map((row) => row.map((seat) => ({ ...seat, taken: nowTaken.has(seat.name) || (seat.taken && !nowFree.has(seat.name)) })));
  return { ...map, rows, show: { ...map.show, seats_left } };
}

if (query.cinema && query.show) {
  const path = `/v1/cinemas/${encodeURIComponent(query.cinema)}/shows/${encodeURIComponent(query.show)}`;
  let hall = /** @type {Hall | null} */ (null);
  follow(`${path}?changes=true`, (map) => (hall ??= new Hall(path, map)).update(map), () => show(page, trail(), message("This show is not on sale")),
    (changes) => hall?.update(changed(hall.map, changes)));
} else if (query.city && query.movie) {
  list(query.movie, `/v1/shows?${new URLSearchParams(query)}`, (/** @type {Show} */ film) => link({ cinema: film.cinema_id, show: film.show_id },
    h("span.who", {}, h("span.name", {}, showtime(film)), h("span.note", {}, film.cinema)), film.seats_left ? `${film.seats_left} left` : "Sold out"));
} else if (query.city) {
  list(`On in ${query.city}`, `/v1/movies?${new URLSearchParams(query)}`, (/** @type {{title: string, shows: number}} */ movie) =>
    link({ movie: movie.title }, h("span.who.name", {}, movie.title), counted(movie.shows, "show")));
} else {
  list("Choose a city", "/v1/cities", (/** @type {string} */ city) => link({ city }, h("span.name", {}, city)));
}
