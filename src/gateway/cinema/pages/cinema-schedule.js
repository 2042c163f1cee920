// A week of a cinema's shows.

import { dateOf, dayWords, daysAfter, isDate } from "./calendar.js";
import { openNewShow } from "./cinema-new-show.js";
import { screenName } from "./cinema-parts.js";
import { faultWords, getProgramme } from "./cinema-requests.js";
import { addressOf, asked, keepAddress } from "./cinema-routes.js";
import { uploadButton } from "./cinema-upload.js";
import { button, clock, h, show } from "./dom.js";
import { dateEntry } from "./office-fields.js";
import { money, timeOfDay } from "./words.js";

const REFRESH_MS = 15000;

/**
 * @param {NamedCinema} cinema
 * @param {ProgrammeEntry} entry
 */
function showLink(cinema, { show: it, booked, capacity, base_price, waiting_room: room }) {
  const tags = [
    it.state === "cancelled" && "Cancelled", it.state === "not_open" && "Sales not open",
    it.has_waiting_room && (room?.state === "paused" ? "Waiting room paused" : "Waiting room"),
  ].filter(Boolean);
  const href = addressOf("show", cinema.id, { show: it.show_id });
  return h(it.state === "cancelled" ? "a.row.cancelled" : "a.row", { href, "data-key": it.show_id },
    h("time", {}, timeOfDay(it.starts_at, it.timezone)),
    h("span.who", {},
      h("bdi.name", {}, it.title),
      h("span.note", {}, `${screenName(it.screen_id)} · ${money(base_price, it)} · ${booked} of ${capacity} sold`),
      tags.length > 0 && h("span.tags", {}, tags.map((tag) => h("span.tag", {}, tag)))));
}

/**
 * @param {HTMLElement} place
 * @param {Desk} desk
 */
export async function showSchedule(place, { cinema, signal }) {
  const today = dateOf(clock.now(), cinema.timezone);
  let from = isDate(asked("from")) ? asked("from") : today;
  let known = /** @type {ProgrammeEntry[]} */ ([]);
  let latest = 0;
  const [week, alert, first] = [h("div.week"), h("p.alert", { role: "alert" }), dateEntry("Week from", from)];

  const draw = async () => {
    const [own, days] = [++latest, [0, 1, 2, 3, 4, 5, 6].map((count) => daysAfter(from, count))];
    const programme = await getProgramme(cinema, days[0], days[6]).catch((fault) => {
      if (own === latest) show(alert, `${faultWords(fault)} What you see may be out of date.`);
    });
    if (!programme || own !== latest) return;
    known = programme.shows;
    const dated = known.map((entry) => ({ entry, day: dateOf(entry.show.starts_at, cinema.timezone) }));
    show(alert);
    show(week, days.map((day) => {
      const links = dated.filter((it) => it.day === day).map(({ entry }) => showLink(cinema, entry));
      return h("section.card", { "data-key": day },
        h("h2", {}, day === today ? "Today" : dayWords(day)), h("div.shows", {}, links.length > 0 ? links : h("p.empty", {}, "No shows")));
    }));
  };
  const turnTo = (/** @type {string} */ day) => {
    from = day;
    if (first.input.value !== day) first.input.value = day;
    keepAddress(addressOf("schedule", cinema.id, { from }));
    return draw();
  };
  /** @param {PlannedShow[]} planned If none of the new shows is in this week, the page turns to them. */
  const onSent = (planned) => {
    if (signal.aborted) return;
    const days = planned.flatMap((row) => (row.show && row.state === "added" ? [dateOf(row.show.starts_at, cinema.timezone)] : [])).sort();
    if (days.length === 0 || days.some((day) => from <= day && day < daysAfter(from, 7))) draw();
    else turnTo(days[0]);
  };
  first.input.oninput = () => isDate(first.input.value) && turnTo(first.input.value);
  const step = (/** @type {string} */ sign, /** @type {string} */ label, /** @type {number} */ days) =>
    button(sign, () => void turnTo(daysAfter(from, days)), "", { "aria-label": label });
  place.append(
    h("div.toolbar", {}, h("h1", {}, "Schedule"),
      button("Add a show", () => openNewShow(cinema, from < today ? today : from, known, onSent), "primary"), uploadButton(cinema, onSent)),
    h("div.toolbar", {}, step("‹", "The week before", -7), first.label, step("›", "The week after", 7)),
    alert, week, h("p.note", {}, `Times are those of ${cinema.timezone}.`));
  const timer = setInterval(() => document.hidden || draw(), REFRESH_MS);
  signal.addEventListener("abort", () => clearInterval(timer));
  await draw();
}
