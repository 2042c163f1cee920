// The door: a code is typed or scanned, and its tickets are let in once.

import { Refusal, get, pause, post, randomId } from "./api.js";
import { dateOf } from "./calendar.js";
import { deskStyles, isFinal, places, tabMemory, ticketChooser } from "./cinema-counter-forms.js";
import { isOver, showsOn } from "./cinema-counter-shows.js";
import { camera } from "./cinema-door-camera.js";
import { aboutShow, judge, refused, unused } from "./cinema-door-verdict.js";
import { faultWords, pathOf } from "./cinema-requests.js";
import { button, choice, clock, field, h, show } from "./dom.js";
import { timeOfDay } from "./words.js";

/** @typedef {import("./cinema-door-verdict.js").Verdict} Verdict */
/** @typedef {{portion: object, film: Show, left: number, key: string}} Admitting */

const SIGNS = { yes: "✓", no: "✕", ask: "?" };
const REFRESH_MS = 60000;
const SCANS_KEPT = 5;

class Entrance {
  /** Scans are taken in turn, since a scanner does not wait for the page. */
  queue = Promise.resolve();
  waiting = /** @type {Set<string>} */ (new Set());
  recent = /** @type {string[]} */ ([]);
  /** When this door last let in some of a booking, by the booking's id. */
  letIn = /** @type {Map<string, number>} */ (new Map());
  summary = h("summary", {}, "Shows at this door");
  programme = h("div");
  result = h("div", { role: "alert" });
  choices = h("div");
  log = h("ol.desk-scans", { "aria-label": "Latest scans" });

  /**
   * @param {HTMLElement} place
   * @param {Desk} desk
   */
  constructor(place, desk) {
    this.desk = desk;
    /** The admissions that have had no answer, by their booking's id. Each is sent again before its booking is judged. */
    this.unanswered = /** @type {Map<string, Admitting>} */ (new Map(tabMemory.read(`admitting at ${desk.cinema.id}`)));
    this.shows = /** @type {Set<string>} */ (new Set(tabMemory.read(`door at ${desk.cinema.id}`)));
    const code = field("Ticket code", { autocomplete: "off", autocapitalize: "characters", spellcheck: "false", enterkeyhint: "go", maxlength: 200 });
    const some = choice("Only some of the next group", { type: "checkbox" });
    this.input = /** @type {HTMLInputElement} */ (code.lastChild);
    this.asksFirst = /** @type {HTMLInputElement} */ (some.firstChild);
    const onsubmit = (/** @type {Event} */ event) => {
      event.preventDefault();
      this.scan(this.input.value);
      this.input.value = "";
    };
    place.append(h("h1", {}, "Door"), h("section.card.desk-door", { "aria-label": "Tickets" },
      h("details.desk-more", {}, this.summary, this.programme), this.result, this.choices,
      h("form.desk-scan", { onsubmit }, code, h("button.primary", {}, "Admit")), h("div.choices", {}, some),
      camera((text) => this.scan(text), desk.signal), this.log));
    // A scanner types wherever the focus is, and its Enter must not press a button.
    addEventListener("keydown", ({ key, target, ctrlKey, metaKey, altKey }) => {
      const isTyping = target instanceof Element && target.matches("input:not([type=checkbox]), select, textarea");
      if (/^\w$/.test(key) && !isTyping && !ctrlKey && !metaKey && !altKey) this.input.focus();
    }, { signal: desk.signal });
    this.announce({ kind: "ask", title: "Ready", lines: ["Scan a ticket, or type its code."] });
    if (matchMedia("(pointer: fine)").matches) this.input.focus();
  }

  async followShows() {
    const { desk } = this;
    while (!desk.signal.aborted) {
      const shows = await showsOn(desk, dateOf(clock.now(), desk.cinema.timezone)).catch(() => null);
      if (shows) this.drawShows(shows.filter((film) => film.state !== "cancelled" && (!isOver(film) || this.shows.has(film.show_id))));
      else if (!this.programme.childElementCount) show(this.programme, h("p.alert", {}, "The shows could not be read. Trying again in a minute."));
      await pause(REFRESH_MS);
    }
  }

  /** @param {Show[]} shows */
  drawShows(shows) {
    this.shows = new Set(shows.map((film) => film.show_id).filter((id) => this.shows.has(id)));
    tabMemory.write(`door at ${this.desk.cinema.id}`, [...this.shows]);
    const name = (/** @type {Show} */ film) =>
      `${timeOfDay(film.starts_at, film.timezone)} ${film.title}${film.screen_id ? `, screen ${film.screen_id}` : ""}${isOver(film) ? " (over)" : ""}`;
    const toggle = (/** @type {Show} */ { show_id }) => {
      if (!this.shows.delete(show_id)) this.shows.add(show_id);
      this.drawShows(shows);
    };
    const isHere = (/** @type {Show} */ film) => this.shows.has(film.show_id);
    this.summary.textContent = `At this door: ${shows.filter(isHere).map(name).join("; ") || "any show that is about now"}`;
    show(this.programme,
      h("p.note", {}, shows.length ? "With none chosen, a ticket is let in from an hour before its show until the end." : "There are no more shows today."),
      shows.map((film) => button(`${isHere(film) ? "☑" : "☐"} ${name(film)}`, () => toggle(film), "row",
        { "data-key": film.show_id, "aria-label": name(film), "aria-pressed": String(isHere(film)) })));
  }

  /**
   * @param {Verdict} verdict
   * @param {string} code With one, the result is also noted among the latest scans.
   * @param {Child[]} choices
   */
  announce({ kind, title, lines }, code = "", ...choices) {
    this.result.replaceChildren(h(`div.desk-verdict.${kind}`, {},
      h("p.desk-sign", { "aria-hidden": "true" }, SIGNS[kind]), h("h2", {}, title), lines.map((line) => line && h("p", {}, line))));
    this.choices.replaceChildren(h("div", {}, choices));
    if (!code) return;
    this.recent = [`${timeOfDay(clock.now(), this.desk.cinema.timezone)} ${SIGNS[kind]} ${code}: ${title}`, ...this.recent].slice(0, SCANS_KEPT);
    show(this.log, this.recent.map((line) => h("li", {}, line)));
    this.result.scrollIntoView({ block: "nearest" });
    if (navigator.userActivation?.hasBeenActive) navigator.vibrate?.(kind === "yes" ? 60 : [150, 80, 150]);
  }

  /** @param {string} text */
  scan(text) {
    const code = text.toUpperCase().replace(/[\s-]/g, "");
    if (code) this.inTurn(code.length === 8 ? `${code.slice(0, 4)}-${code.slice(4)}` : code.slice(0, 20), (named) => this.check(named));
  }

  /**
   * A code that comes again before its result is the same scan.
   * @param {string} code
   * @param {(code: string) => Promise<void>} work
   */
  inTurn(code, work) {
    if (this.waiting.has(code)) return;
    this.waiting.add(code);
    this.queue = this.queue.then(async () => {
      if (this.desk.signal.aborted) return;
      this.announce({ kind: "ask", title: "Checking…", lines: [code] });
      await work(code).catch((/** @type {Error} */ fault) => {
        if (isFinal(fault)) return this.announce(refused("Not admitted", faultWords(fault)), code);
        const lines = ["The ticket may be good. Try again, or scan it again at this door: it will not count twice."];
        this.announce({ kind: "ask", title: "No answer", lines }, code, button("Try again", () => this.scan(code), "primary.wide"));
      });
      this.waiting.delete(code);
    });
  }

  /**
   * @param {string} code
   * @returns {Promise<Booking | null>}
   */
  async lookUp(code) {
    if (!/^[0-9A-Z]{4}-[0-9A-Z]{4}$/.test(code)) return null;
    return get(pathOf(this.desk.cinema, `tickets/${code}`)).catch((fault) => {
      if (fault instanceof Refusal && fault.problem.code === "unknown_ticket") return null;
      throw fault;
    });
  }

  /** @param {string} code */
  async check(code) {
    const booking = await this.lookUp(code);
    if (!booking) return this.announce(refused("Unknown ticket", `This cinema has no ticket ${code}.`, "A code has eight letters and digits. Check it, or send them to the counter."), code);
    const { booking_id: id } = booking;
    const [earlier, found] = [this.unanswered.get(id), judge(booking, this.shows)];
    // This door's own admission may be what has used the ticket. One from another day must not let anybody in, though.
    if (earlier && !isOver(earlier.film) && booking.state === "confirmed") return this.admit(code, id, earlier);
    if (!("kind" in found)) return this.take(code, id, found);
    const [{ early, choices }, at] = [found, this.letIn.get(id)];
    if (found.title === "Already used" && at) found.lines.push(`This door let them in at ${timeOfDay(at, this.desk.cinema.timezone)}.`);
    const letIn = (/** @type {string} */ label, /** @type {ShowTickets} */ tickets) => button(label, () => this.inTurn(code, () => this.take(code, id, tickets)), "wide");
    this.announce(found, code, early ? letIn("Let them in early", early) : choices && h("div", {}, choices.map((it) => letIn(`Let them in to ${aboutShow(it.show)}`, it))));
  }

  /**
   * @param {string} code
   * @param {string} id
   * @param {ShowTickets} tickets
   */
  async take(code, id, tickets) {
    const [{ show: film }, left, asksFirst] = [tickets, unused(tickets), this.asksFirst.checked];
    this.asksFirst.checked = false;
    if (!asksFirst || left === 1) return this.admit(code, id, { portion: { show_id: film.show_id }, film, left: 0, key: randomId() });
    const action = h("div.actions");
    const draw = () => {
      const { portion, quantity } = chooser.chosen();
      const admit = () => this.inTurn(code, () => this.admit(code, id, { portion, film, left: left - quantity, key: randomId() }));
      show(action, button(`Let in ${quantity} of ${left}`, admit, "primary", { disabled: !quantity, "data-key": "admit" }));
    };
    const chooser = ticketChooser(tickets, { withUsed: false, startsFull: false, onChange: draw });
    draw();
    this.announce({ kind: "ask", title: "Who is here?", lines: ["Nobody has been let in by this scan yet.", aboutShow(film)] }, "", chooser.element, action);
  }

  /**
   * @param {string} code
   * @param {string} id
   * @param {Admitting} admitting
   */
  async admit(code, id, admitting) {
    const { portion, film, left, key } = admitting;
    this.remember(id, admitting);
    const reply = await post("/v1/events", { type: "admit", cinema_id: this.desk.cinema.id, booking_id: id, ...portion }, key).catch((fault) => fault);
    // An answer that nobody sees is as good as lost.
    if (this.desk.signal.aborted) return;
    if (reply instanceof Error && !isFinal(reply)) throw reply;
    this.remember(id, null);
    if (reply instanceof Refusal) return this.explain(code, reply, film);
    const outcome = /** @type {import("./cinema-counter-forms.js").TicketOutcome} */ (reply);
    this.letIn.set(id, Date.parse(outcome.at));
    const lines = [places(outcome), aboutShow(film), left ? `${left} more can come in later with the same code.` : ""];
    this.announce({ kind: "yes", title: `Admitted ${outcome.quantity}`, lines }, code);
  }

  /**
   * The booking has changed since it was looked up, most often at another door.
   * @param {string} code
   * @param {Refusal} refusal
   * @param {Show} film
   */
  async explain(code, { problem, message }, film) {
    const booking = await this.lookUp(code).catch(() => null);
    const now = booking && judge(booking, new Set([film.show_id]));
    if (now && "kind" in now) return this.announce(now, code);
    if (problem.code !== "already_admitted") return this.announce(refused("Not admitted", message, "Scan it again."), code);
    this.announce(refused("Already used", problem.outcome?.seats?.join(", ") ?? "", now ? "Others of this booking are unused. Scan it again for those." : ""), code);
  }

  /**
   * @param {string} id
   * @param {Admitting | null} admitting
   */
  remember(id, admitting) {
    if (admitting) this.unanswered.set(id, admitting);
    else this.unanswered.delete(id);
    tabMemory.write(`admitting at ${this.desk.cinema.id}`, [...this.unanswered]);
  }
}

/** The door follows no stream that would tell it the time, and a device with a wrong clock would turn good tickets away. */
async function setClock() {
  const reply = await fetch("/assets/icon.svg", { cache: "no-store", signal: AbortSignal.timeout(3000) }).catch(() => null);
  const time = Date.parse(reply?.headers.get("Date") ?? "");
  if (time) clock.skew = time - Date.now();
}

/**
 * @param {HTMLElement} place
 * @param {Desk} desk
 */
export async function showDoor(place, desk) {
  await Promise.all([deskStyles, setClock()]);
  if (!desk.signal.aborted) new Entrance(place, desk).followShows();
}
