// Lets a guest choose a party and a day, and shows the times that are free. Booking and changing a booking both use it.

import { partyFields, partyOf } from "./door-form.js";
import { button, field, h } from "./dom.js";
import { priceOf } from "./guest-deposit.js";
import { dateIn, say, timeIn } from "./guest-language.js";
import { LatestAnswer, codeOf, explainBooking } from "./guest-requests.js";
import { sentence } from "./words.js";

const DAY_MS = 24 * 3600 * 1000;
/** No restaurant takes a booking further ahead. */
const MOST_DAYS_AHEAD = 5 * 365;

/** @typedef {{size: number, needs: string[], date: string}} Wish */

/**
 * What a page does with the times.
 * @typedef {object} TimeControls
 * @property {(start: string, day: DayOfTimes) => unknown} onFree
 * @property {(start: string | null, day: DayOfTimes) => unknown} [onFull] It gets no start if the whole day is full.
 * @property {Party} [own] The booking that is being changed.
 * @property {boolean} [isTimeFixed] Only its size can change.
 * @property {(day: DayOfTimes) => Child} [objection] Why no time of this day can be had, if that is so.
 */

export class TimePicker {
  /**
   * @param {string} path That of the door or the visit.
   * @param {Wish} wish
   * @param {() => void} redraw
   */
  constructor(path, wish, redraw) {
    this.path = path;
    this.wish = wish;
    this.redraw = redraw;
    /** @type {LatestAnswer<DayOfTimes>} */
    this.answer = new LatestAnswer(redraw);
    /** A field that has been typed in ignores its `value`, so it is made again each time that a button changes the day. */
    this.jumps = 0;
  }

  refresh() {
    const { size, needs, date } = this.wish;
    return this.answer.ask(`${this.path}/availability`, { size: String(size), needs: needs.join(), date });
  }

  /**
   * @param {Door} door
   * @param {TimeControls} controls
   */
  view(door, controls) {
    const { own } = controls;
    const most = Math.max(door.largest_online_party ?? 0, own?.size ?? 0);
    const onchange = (/** @type {Event} */ event) => {
      const fields = new FormData(/** @type {HTMLFormElement} */ (event.currentTarget));
      this.wish = { ...partyOf(fields), date: String(fields.get("date") ?? this.wish.date) };
      if (isBookable(this.wish.date, door)) this.refresh();
      this.redraw();
    };
    const onsubmit = (/** @type {Event} */ event) => event.preventDefault();
    return [
      h("form", { onchange, onsubmit, "data-key": "wish" },
        partyFields(own ? { ...door, features: [] } : door, most, say.largerBooking, this.wish),
        !controls.isTimeFixed && this.dayField(door)),
      h("div.free-times", { "data-key": "times" }, this.times(door, controls)),
    ];
  }

  /**
   * @private
   * @param {Door} door
   */
  dayField(door) {
    const { date } = this.wish;
    const step = (/** @type {string} */ sign, /** @type {string} */ label, /** @type {number} */ days) => {
      const next = isBookable(date, door) ? plusDays(date, days) : door.today;
      const isOff = !isBookable(next, door);
      return button(sign, () => isOff || this.jumpTo(next), "", { "aria-label": label, "aria-disabled": isOff && "true" });
    };
    const limits = { min: door.today, max: plusDays(door.today, MOST_DAYS_AHEAD) };
    return h("div.day", {},
      step("‹", say.dayBefore, -1),
      field(say.day, { type: "date", name: "date", value: date, ...limits, "data-key": this.jumps }),
      step("›", say.dayAfter, 1));
  }

  /** @param {string} date */
  jumpTo(date) {
    this.wish = { ...this.wish, date };
    this.jumps++;
    this.refresh();
    this.redraw();
  }

  /**
   * @private
   * @param {Door} door
   * @param {TimeControls} controls
   */
  times(door, { onFree, onFull, own, isTimeFixed, objection }) {
    const { value: day, fault } = this.answer;
    const status = (/** @type {Child} */ words) => h("p", { role: "status", "data-key": "status" }, words);
    if (!isBookable(this.wish.date, door)) return status(say.chooseDay);
    if (fault) {
      return [status(codeOf(fault) ? explainBooking(fault) : say.timesUnread), button(say.tryAgain, () => this.refresh(), "wide")];
    }
    if (!day) return status(say.loading);
    const whyNot = objection?.(day);
    if (whyNot) return [h("h2", {}, nameOf(day.date)), status(whyNot)];
    // The staff may have booked a time that is not on the list, and the guest can keep that.
    const ownStart = own?.starts_at && !own.trouble && serviceDay(own.starts_at, door.timezone) === day.date ? [own.starts_at] : [];
    const starts = isTimeFixed ? ownStart : [...new Set([...day.times, ...day.full, ...ownStart])].sort();
    const otherDays = isTimeFixed ? [] : day.other_days;
    const isElsewhere = door.timezone !== Intl.DateTimeFormat().resolvedOptions().timeZone;
    const isAllFull = day.times.length === 0 && day.full.length > 0;
    const startButton = (/** @type {string} */ start) => {
      const time = timeIn(start, door.timezone);
      const attributes = { "data-key": start, "aria-current": start === own?.starts_at && "time" };
      if (!day.full.includes(start)) return button(time, () => onFree(start, day), "", attributes);
      return button(time, () => onFull?.(start, day), "full", { ...attributes, "aria-label": say.isFull(time), disabled: !onFull });
    };
    return [
      h("h2", {}, nameOf(day.date)),
      status(isAllFull ? say.dayFull : starts.length === 0 && say.noTimes),
      !isAllFull && h("div.times", { "data-key": "starts" }, starts.map(startButton)),
      onFull && isAllFull && button(say.alertMe, () => onFull(null, day), "primary.wide"),
      onFull && !isAllFull && day.full.length > 0 && h("p.note", {}, say.fullHint),
      day.times.length > 0 && isElsewhere && h("p.note", {}, say.localTimes),
      day.times.length > 0 && day.deposit && !own && h("p", {}, priceOf(day.deposit)),
      otherDays.length > 0 && h("h3", {}, say.otherDays),
      otherDays.map(({ date }) => button(nameOf(date), () => this.jumpTo(date), "row")),
    ];
  }
}

/**
 * @param {string} date
 * @param {Door} door
 */
export function isBookable(date, { today }) {
  const isDate = /^\d{4}-\d\d-\d\d$/.test(date) && !Number.isNaN(Date.parse(date));
  return isDate && today <= date && date <= plusDays(today, MOST_DAYS_AHEAD);
}

/**
 * The date of the service that a time belongs to. A day of service runs from five in the morning.
 * @param {string} time
 * @param {string} timeZone
 */
export function serviceDay(time, timeZone) {
  // Swedish writes a time as "2027-03-05 19:30:00".
  const [date, clockTime] = new Date(time).toLocaleString("sv", { timeZone }).split(" ");
  return clockTime < "05" ? plusDays(date, -1) : date;
}

/** @param {string} date */
function nameOf(date) {
  return sentence(dateIn(date, "UTC"));
}

/**
 * @param {string} date
 * @param {number} days
 */
function plusDays(date, days) {
  return new Date(Date.parse(date) + days * DAY_MS).toISOString().slice(0, 10);
}
