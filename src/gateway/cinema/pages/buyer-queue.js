// A show's waiting room, as a visitor sees it. A crowd must cost the gateways only its polls, so nothing here opens a
// stream or reads the seats.

import { ownBookings } from "./buyer-memory.js";
import { filmHeading, opening, otherShows, ownBookingLink, trail } from "./buyer-parts.js";
import { button, clock, h, page, show, until } from "./dom.js";
import { recall, remember } from "./purchase-memory.js";
import { query } from "./purchase-parts.js";
import { counted, sentence } from "./words.js";

/**
 * @typedef {{ticket: string, until: string}} Admission
 * @typedef {{ticket: string, film?: Show}} Place
 */

/** Sales may open months after a visitor has joined. */
const PLACE_MS = 366 * 24 * 3600 * 1000;
const REPLY_MS = 12000;
/** After a failure the pause doubles, between these. */
const [FIRST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS] = [2, 30];
/** Nothing follows these by itself, so they are not asked about again. */
const FINAL = ["over", "unknown_ticket", "started", "cancelled"];
/** How a visitor stands, by the code with which a join or a poll is refused. */
const REFUSED = /** @type {Record<string, string>} */ ({
  no_waiting_room: "open_to_all", unknown_show: "open_to_all", unknown_cinema: "open_to_all",
  unknown_ticket: "unknown_ticket", sales_closed: "started", show_cancelled: "cancelled",
});
const KEEP_OPEN = "Keep this page open, and it will show the seats when it is your turn. Reloading does not lose your place.";

/**
 * @param {string} path That of the show.
 * @returns {Place | null}
 */
export function placeAt(path) {
  return recall(`queue ${path}`);
}

/**
 * Waits until the visitor may choose seats. It gives null if the show needs no admission.
 * @param {string} path
 * @param {Show | undefined} film
 * @returns {Promise<Admission | null>}
 */
export async function waitForTurn(path, film) {
  const room = new Room(path, film ?? placeAt(path)?.film);
  const timer = setInterval(() => room.draw(), 1000);
  // A browser slows the timers of a page that is out of sight, so a poll may be overdue when it comes back.
  const onSight = () => Date.now() >= room.dueAt && room.wake();
  document.addEventListener("visibilitychange", onSight);
  page.replaceChildren();
  const admission = await room.wait();
  clearInterval(timer);
  document.removeEventListener("visibilitychange", onSight);
  return admission;
}

/**
 * Makes one try. The other calls try five times in as many seconds, which a crowd must not do to a gateway that is starting.
 * @param {string} path
 * @param {string} method
 */
async function tryOnce(path, method = "GET") {
  const reply = await fetch(path, { method, cache: "no-store", signal: AbortSignal.timeout(REPLY_MS) }).catch(() => null);
  const body = await reply?.json().catch(() => null);
  // The header has whole seconds, so it only corrects a clock that is well out.
  const skew = Date.parse(reply?.headers.get("Date") ?? "") + 500 - Date.now();
  if (Math.abs(skew - clock.skew) > 2000) clock.skew = skew;
  return { body, isOk: Boolean(reply?.ok && body), retrySeconds: Number(reply?.headers.get("Retry-After")) || 0 };
}

class Room {
  turn = /** @type {QueueTurn | null} */ (null);
  /** The ticket that `turn` is about. */
  ticket = "";
  /** A ticket that the visitor has given up for a new place. */
  spent = "";
  trouble = "";
  dueAt = 0;
  wake = () => {};

  /**
   * @param {string} path
   * @param {Show | undefined} film
   */
  constructor(path, film) {
    this.path = path;
    this.film = film;
  }

  async wait() {
    for (let failures = 0; ; ) {
      const { turn, problem, retrySeconds } = await this.ask();
      failures = turn ? 0 : failures + 1;
      if (turn?.state === "open_to_all") return null;
      if (turn?.state === "let_in" && turn.until && Date.parse(turn.until) > clock.now()) return { ticket: this.ticket, until: turn.until };
      this.turn = turn ?? this.turn;
      this.trouble = turn ? "" : this.explain(problem);
      this.draw();
      // Chance spreads out a crowd that has lost its gateway at one moment.
      const backOff = Math.min(LONGEST_PAUSE_SECONDS, FIRST_PAUSE_SECONDS * 2 ** (failures - 1)) * (0.5 + Math.random() / 2);
      await this.sleep(turn ? (FINAL.includes(turn.state) ? Infinity : turn.poll_seconds) : Math.max(backOff, retrySeconds, this.turn?.poll_seconds ?? 0));
    }
  }

  /** @param {number} seconds */
  sleep(seconds) {
    this.dueAt = Date.now() + seconds * 1000;
    return new Promise((resume) => {
      this.wake = () => resume(null);
      if (seconds < Infinity) setTimeout(this.wake, seconds * 1000);
    });
  }

  /** @returns {Promise<{turn: QueueTurn | null, problem?: Problem, retrySeconds: number}>} */
  async ask() {
    // Two tabs that open together take turns, so that the second finds the place of the first.
    const joined = this.hasPlace() ? null : await (navigator.locks?.request(this.path, () => this.join()) ?? this.join());
    this.ticket = placeAt(this.path)?.ticket ?? "";
    const { body, isOk, retrySeconds } = joined ?? (await tryOnce(`${this.path}/queue/${encodeURIComponent(this.ticket)}`));
    if (isOk) return { turn: body.turn ?? body, retrySeconds };
    const state = REFUSED[body?.code];
    return { turn: state ? { state, poll_seconds: LONGEST_PAUSE_SECONDS, seats_left: 0 } : null, problem: body, retrySeconds };
  }

  hasPlace() {
    const place = placeAt(this.path);
    return place !== null && place.ticket !== this.spent;
  }

  async join() {
    if (this.hasPlace()) return null;
    const reply = await tryOnce(`${this.path}/queue`, "POST");
    if (reply.isOk) remember(`queue ${this.path}`, { ticket: reply.body.ticket, film: this.film }, PLACE_MS);
    return reply;
  }

  joinAgain() {
    this.spent = this.ticket;
    this.turn = null;
    this.draw();
    this.wake();
  }

  /** @param {Problem | undefined} problem */
  explain(problem) {
    if (this.hasPlace()) return "We cannot reach the cinema just now. Your place is safe, and we keep trying.";
    const cause = problem?.detail && problem.status < 500 ? sentence(problem.detail) : "We cannot reach the cinema just now";
    return `${cause}. You have no place yet, and we keep trying.`;
  }

  /**
   * The heading, and what is said under it.
   * @returns {[string, ...Child[]]}
   */
  news() {
    const { turn } = this;
    if (!turn) return [this.hasPlace() ? "Finding your place…" : "Joining the queue…"];
    const { ahead = 0, wait_seconds = 0, sales_open_at = "", seats_left } = turn;
    const say = (/** @type {string} */ words) => h("p", {}, words);
    const place = [h("p.figure", {}, (ahead + 1).toLocaleString()), say(ahead ? `${ahead.toLocaleString()} ahead of you` : "You are next")];
    const again = (/** @type {string} */ label, /** @type {string} */ look) => button(label, () => this.joinAgain(), look);
    switch (turn.state) {
      case "not_open":
        return ["You are in the waiting room",
          Date.parse(sales_open_at) - clock.now() < 3600000 && h("p.figure", {}, until(sales_open_at)),
          say(`Sales open on ${opening(sales_open_at, this.film)}. Everyone who is here by then gets a place at random, so coming earlier gains nothing.`),
          h("p.note", {}, KEEP_OPEN)];
      case "waiting":
        return ["Your place in the queue", place, h("p.lead", {}, likelyWait(wait_seconds)),
          h("p.note", {}, `${sentence(counted(seats_left, "ticket"))} left. A place in the queue is no promise of one.`), h("p.note", {}, KEEP_OPEN)];
      case "paused":
        return ["The queue is paused", place, say("The cinema is letting nobody in for now. You keep your place."), h("p.note", {}, KEEP_OPEN)];
      case "all_held":
        return ["The last tickets are being bought", place, say("If somebody does not pay, theirs go to the next in the queue."), h("p.note", {}, KEEP_OPEN)];
      case "sold_out":
        return ["This show has sold out", say("If tickets are given back, they go to the queue in its order. You keep your place.")];
      case "used":
        return ["You have used your turn", say("A turn is for one booking."), again("Join the queue again, for more tickets", "wide")];
      case "let_in":
      case "over":
        return ["Your time to choose has run out", say("You can join again, at the back of the queue."), again("Join again", "primary.wide")];
      case "unknown_ticket":
        return ["Your place is no longer known", say("This queue is not the one that you joined."), again("Join again", "primary.wide")];
      case "cancelled":
        return ["This show has been cancelled"];
      default:
        return ["This show has started", say("It is no longer sold here.")];
    }
  }

  draw() {
    const [heading, ...words] = this.news();
    const { film, turn } = this;
    document.title = turn?.state === "waiting" ? `Place ${((turn.ahead ?? 0) + 1).toLocaleString()} in the queue` : heading;
    show(page, trail(), h("section.card.centred.queue", {},
      film ? filmHeading(film) : h("h1", {}, query.movie ?? "Waiting room"),
      h("h2", { "aria-live": "polite" }, heading),
      ownBookings({ cinema_id: query.cinema, show_id: query.show }).map(ownBookingLink),
      words,
      h("p.alert", { role: "status", "data-key": "trouble" }, this.trouble),
      turn && !["not_open", "waiting"].includes(turn.state) && otherShows()));
  }
}

/** @param {number} seconds */
function likelyWait(seconds) {
  const minutes = Math.round(seconds / 60);
  if (seconds < 60) return "Less than a minute to wait";
  return `About ${minutes < 100 ? counted(minutes, "minute") : counted(Math.round(minutes / 60), "hour")} to wait`;
}
