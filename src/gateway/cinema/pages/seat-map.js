// A hall's seats to choose from, by touch or by keyboard. It is the same for a buyer and at the counter.

import { button, h, loadStyles, show } from "./dom.js";
import { feature, money } from "./words.js";

/** The distance from one seat to the next at each step of the zoom, in pixels. */
const PITCHES = [16, 24, 34, 46];
const USUAL_ZOOM = 2;
/** The room for the screen at the top, and for each letter of a row's name at the left, in pixels. */
const [STAGE, LETTER] = [36, 10];
/** A longer name of a row is cut short, so that it leaves room for the seats. */
const MOST_LETTERS = 10;
/** Of a hall with more seats than this, only those in view are elements. */
const MOST_DRAWN = 600;
/** So many seats are drawn beyond each edge of the view. */
const MARGIN = 4;
const OVERVIEW = { width: 220, height: 72 };
const STEPS = /** @type {Record<string, number[]>} */ ({
  ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0], Home: [0, -Infinity], End: [0, Infinity],
});
const MARKS = /** @type {Record<string, string>} */ ({ standard: "", wheelchair: "♿︎", companion: "+", couple: "♥︎" });
const OTHER_MARKS = ["★", "◆", "▲", "■"];
const TYPE_NAMES = /** @type {Record<string, string>} */ ({ wheelchair: "Wheelchair place", companion: "Companion's seat", couple: "Seat for two" });

const styles = loadStyles("seat-map.css");
let pickers = 0;

/** @param {string} type */
export function seatTypeName(type) {
  return TYPE_NAMES[type] ?? feature(type);
}

/**
 * Put `element` in a parent that stays on the page, since an element that is moved loses its scroll and its focus.
 * `onChange` hears of each tap, and of the chosen seats that `draw` has dropped because they can no longer be picked.
 * It does not hear of `choose`. `isOwn` marks the seats that the viewer has already.
 * @param {{onChange: (chosen: string[], lost: string[]) => void, canPick?: (seat: Seat) => boolean, isOwn?: (seat: Seat) => boolean}} options
 */
export function seatPicker({ onChange, canPick = (seat) => !seat.taken, isOwn = () => false }) {
  const picker = new Picker(onChange, canPick, isOwn);
  return {
    element: picker.element,
    draw: (/** @type {SeatMap} */ map) => picker.update(map),
    chosen: () => [...picker.chosen],
    choose: (/** @type {string[]} */ names) => picker.choose(names),
  };
}

class Picker {
  map = /** @type {SeatMap | null} */ (null);
  chosen = /** @type {string[]} */ ([]);
  /** The seat that Tab stops at. */
  cursor = "";
  zoom = USUAL_ZOOM;
  /** How far the outermost seat is from the middle, in half seats. */
  edge = 0;
  /** The width of the rows' names, in pixels. */
  gutter = 0;
  isLarge = false;
  isCentred = false;

  /**
   * @param {(chosen: string[], lost: string[]) => void} onChange
   * @param {(seat: Seat) => boolean} canPick
   * @param {(seat: Seat) => boolean} isOwn
   */
  constructor(onChange, canPick, isOwn) {
    this.onChange = onChange;
    this.canPick = canPick;
    this.isOwn = isOwn;
    this.plan = h("div.seat-plan", { role: "group", "aria-label": "Seats", onkeydown: this.steer.bind(this) });
    this.view = h("div.seat-view", { onscroll: () => (this.isLarge ? this.draw() : this.drawFrame()) }, this.plan);
    this.canvas = /** @type {HTMLCanvasElement} */ (h("canvas"));
    this.frame = h("div.seat-frame");
    this.overview = h("div.seat-overview", { "aria-hidden": "true", onclick: this.jump.bind(this) }, this.canvas, this.frame);
    this.hint = h("p.note", {}, "The hall goes on beyond the edges. Drag it, or tap the small plan.");
    this.zoomButtons = h("div.seat-zoom");
    this.legend = h("p.tags");
    this.element = h("div.seat-picker", { "data-key": `seat-picker-${++pickers}`, hidden: true },
      h("div.seat-tools", {}, this.overview, this.zoomButtons), this.view, this.hint, this.legend);
    styles.then(() => new ResizeObserver(() => requestAnimationFrame(() => this.fit())).observe(this.view));
  }

  get pitch() {
    return PITCHES[this.zoom];
  }

  /** @param {SeatMap} map */
  update(map) {
    const seats = map.rows.flat();
    const kept = new Set(seats.filter((seat) => this.chosen.includes(seat.name) && this.canPick(seat)).map((seat) => seat.name));
    const lost = this.chosen.filter((name) => !kept.has(name));
    this.map = map;
    this.edge = seats.reduce((most, seat) => Math.max(most, Math.abs(seat.across)), 0);
    this.gutter = LETTER * (1 + Math.min(MOST_LETTERS, Math.max(2, ...map.row_names.map((name) => name.length))));
    this.isLarge = seats.length > MOST_DRAWN;
    this.element.hidden = seats.length === 0;
    // Half of a seat for two is of no use by itself.
    this.chosen = this.chosen.filter((name) => kept.has(name) && !lost.includes(this.find(name)?.seat.pair ?? ""));
    show(this.legend,
      Object.entries(map.prices).map(([type, price]) =>
        h("span.tag", {}, `${this.markOf(type)} ${seatTypeName(type)} ${money(price, map.show)}${type === "couple" ? " a person" : ""}`)),
      h("span.tag", {}, "✕ Taken"));
    this.fit();
    if (lost.length) this.onChange([...this.chosen], lost);
  }

  /** @param {string[]} names */
  choose(names) {
    this.chosen = [...names];
    this.fit();
  }

  /** @param {string} name */
  find(name) {
    for (const [row, seats] of (this.map?.rows ?? []).entries()) {
      const place = seats.findIndex((seat) => seat.name === name);
      if (place >= 0) return { row, place, seat: seats[place] };
    }
    return null;
  }

  /** @param {Seat} seat */
  toggle(seat) {
    const other = seat.pair && this.find(seat.pair)?.seat;
    const halves = other && this.canPick(other) ? [seat, other].sort((one, next) => one.across - next.across) : [seat];
    const names = halves.map((half) => half.name);
    const others = this.chosen.filter((name) => !names.includes(name));
    this.cursor = seat.name;
    if (!this.chosen.includes(seat.name) && !this.canPick(seat)) return this.draw();
    this.choose(this.chosen.includes(seat.name) ? others : [...others, ...names]);
    this.onChange([...this.chosen], []);
  }

  /**
   * The map is one stop for Tab, and the arrows move within it.
   * @param {KeyboardEvent} event
   */
  steer(event) {
    const [step, from] = [STEPS[event.key], this.find(/** @type {HTMLElement} */ (event.target).dataset.key ?? "")];
    if (!step || !from || !this.map) return;
    event.preventDefault();
    const { rows } = this.map;
    let row = from.row + step[0];
    while (rows[row]?.length === 0) row += step[0];
    const offset = (/** @type {Seat} */ seat) => Math.abs(seat.across - from.seat.across);
    const next = step[0]
      ? rows[row]?.reduce((best, seat) => (offset(seat) < offset(best) ? seat : best))
      : rows[row][Math.max(0, Math.min(rows[row].length - 1, from.place + step[1]))];
    this.cursor = (next ?? from.seat).name;
    this.draw();
    const element = /** @type {HTMLElement} */ (this.plan.querySelector('.seat[tabindex="0"]'));
    element.focus({ preventScroll: true });
    element.scrollIntoView({ block: "nearest", inline: "nearest" });
  }

  /** @param {MouseEvent} event A tap on the small plan. */
  jump({ clientX, clientY }) {
    const { left, top, width, height } = this.canvas.getBoundingClientRect();
    this.centreOn((clientX - left) / width, (clientY - top) / height);
  }

  /**
   * @param {number} across From 0 at the left to 1 at the right.
   * @param {number} down
   */
  centreOn(across, down) {
    const { view } = this;
    view.scrollTo(across * view.scrollWidth - view.clientWidth / 2, down * view.scrollHeight - view.clientHeight / 2);
    this.draw();
  }

  /** @param {number} step */
  zoomBy(step) {
    const { scrollLeft, scrollTop, scrollWidth, scrollHeight, clientWidth, clientHeight } = this.view;
    if (PITCHES[this.zoom + step]) this.zoom += step;
    this.fit();
    this.centreOn((scrollLeft + clientWidth / 2) / scrollWidth, (scrollTop + clientHeight / 2) / scrollHeight);
  }

  /** Sizes the plan, and draws all of the picker. */
  fit() {
    if (!this.map) return;
    const { view, pitch } = this;
    view.style.setProperty("--gutter", `${this.gutter}px`);
    this.plan.style.cssText = `--pitch: ${pitch}px; width: ${this.gutter + (this.edge + 1) * pitch + 4}px; height: ${STAGE + this.map.rows.length * pitch + 4}px`;
    const isCutOff = view.scrollWidth > view.clientWidth || view.scrollHeight > view.clientHeight;
    this.overview.hidden = this.hint.hidden = !isCutOff;
    if (!this.isCentred && view.scrollWidth > view.clientWidth) {
      this.isCentred = true;
      const own = this.find(this.map.rows.flat().find(this.isOwn)?.name ?? "");
      view.scrollTo((own ? this.leftOf(own.seat) : view.scrollWidth / 2) - view.clientWidth / 2, own ? STAGE + own.row * pitch - view.clientHeight / 2 : 0);
    }
    const zoomButton = (/** @type {string} */ sign, /** @type {string} */ label, /** @type {number} */ step) =>
      button(sign, () => this.zoomBy(step), "", { "aria-label": label, "aria-disabled": !PITCHES[this.zoom + step] && "true" });
    show(this.zoomButtons, zoomButton("−", "Zoom out", -1), zoomButton("+", "Zoom in", 1));
    if (isCutOff) this.paintOverview(this.map.rows);
    this.draw();
  }

  /** @param {Seat[][]} rows */
  paintOverview(rows) {
    const { canvas } = this;
    const columns = this.edge + 1;
    const [wide, high] = [Math.min(10, OVERVIEW.width / columns), Math.min(10, OVERVIEW.height / rows.length)];
    canvas.style.cssText = `width: ${columns * wide}px; height: ${Math.max(rows.length * high, 32)}px`;
    [canvas.width, canvas.height] = [columns * 4, rows.length * 4];
    const [pen, colours] = [canvas.getContext("2d"), getComputedStyle(canvas)];
    if (!pen) return;
    const paint = (/** @type {string} */ colour, /** @type {(seat: Seat) => boolean} */ isMeant) => {
      pen.fillStyle = colours.getPropertyValue(colour);
      rows.forEach((seats, row) => seats.forEach((seat) => isMeant(seat) && pen.fillRect((seat.across + this.edge) * 2, row * 4, 3, 3)));
    };
    paint("--rule", (seat) => !this.canPick(seat));
    paint("--brand", this.canPick);
    paint("--red", (seat) => this.chosen.includes(seat.name));
  }

  /** Marks the part that is in view on the small plan. */
  drawFrame() {
    const { scrollLeft, scrollTop, scrollWidth, scrollHeight, clientWidth, clientHeight } = this.view;
    const share = (/** @type {number} */ part, /** @type {number} */ whole) => `${(100 * part) / whole}%`;
    Object.assign(this.frame.style, {
      left: share(scrollLeft, scrollWidth), width: share(clientWidth, scrollWidth),
      top: share(scrollTop, scrollHeight), height: share(clientHeight, scrollHeight),
    });
  }

  /** @param {string} type */
  markOf(type) {
    const others = Object.keys(this.map?.prices ?? {}).filter((it) => !(it in MARKS));
    return MARKS[type] ?? OTHER_MARKS[others.indexOf(type) % OTHER_MARKS.length] ?? "";
  }

  /** @param {Seat} seat */
  leftOf(seat) {
    return this.gutter + ((seat.across + this.edge) / 2) * this.pitch;
  }

  draw() {
    if (!this.map) return;
    const { pitch, map: { rows, row_names } } = this;
    const { scrollLeft, scrollTop, clientWidth, clientHeight } = this.view;
    const isNear = (/** @type {number} */ at, /** @type {number} */ from, /** @type {number} */ length) =>
      !this.isLarge || (at > from - (MARGIN + 1) * pitch && at < from + Math.min(length, innerHeight + innerWidth) + MARGIN * pitch);
    const cursor = this.find(this.cursor);
    // Until a seat has been touched, Tab stops at the first that is drawn.
    let stop = cursor?.seat;
    const drawn = rows.map((seats, row) => {
      const isInView = isNear(STAGE + row * pitch, scrollTop, clientHeight);
      if (!seats.length || (!isInView && row !== cursor?.row)) return null;
      const near = seats.filter((seat) => seat === stop || (isInView && isNear(this.leftOf(seat), scrollLeft, clientWidth)));
      stop ??= near[0];
      return h("div.seat-row", { "data-key": `row ${row}`, style: `top: ${STAGE + row * pitch}px` },
        h("span.seat-row-name", { "aria-hidden": "true" }, row_names[row]),
        near.map((seat) => this.seat(seat, row_names[row], seat === stop, seats)));
    });
    show(this.plan, h("p.seat-screen", {}, h("span", {}, "Screen")), drawn);
    this.drawFrame();
  }

  /**
   * @param {Seat} seat
   * @param {string} rowName
   * @param {boolean} isStop
   * @param {Seat[]} neighbours
   */
  seat(seat, rowName, isStop, neighbours) {
    const { name, seat_type, pair } = seat;
    const [isChosen, isOpen, isOwn] = [this.chosen.includes(name), this.canPick(seat), this.isOwn(seat)];
    const number = (name.startsWith(rowName) && name.slice(rowName.length).replace(/^\W/, "")) || name;
    const other = pair && neighbours.find((it) => it.name === pair);
    const kind = isOwn ? "yours" : seat.blocked ? "blocked" : seat.taken ? "taken" : seatTypeName(seat_type);
    const classes = ["seat", other && (other.across > seat.across ? "left-half" : "right-half"), isOwn ? "own" : seat.taken && "taken"];
    // The styles draw the number, since it is only a part of the name that a screen reader says.
    return button(null, () => this.toggle(seat), classes.filter(Boolean).join("."), {
      "data-key": name, "data-number": seat.taken && !isOpen && !isOwn ? "✕" : number,
      "data-mark": (isChosen ? "✓" : isOwn ? "You" : seat.blocked ? "⊘" : !seat.taken && this.markOf(seat_type)) || null,
      title: name, "aria-label": `${name}, ${kind}${pair && !seat.taken ? ` with ${pair}` : ""}`,
      "aria-pressed": String(isChosen), "aria-disabled": !isOpen && !isChosen && "true", tabindex: isStop ? 0 : -1,
      style: `left: ${this.leftOf(seat)}px`,
    });
  }
}
