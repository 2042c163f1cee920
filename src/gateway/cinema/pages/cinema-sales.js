// A cinema's sales by show or by day, from the history.

import { Refusal, credentials } from "./api.js";
import { dateOf, dayWords, daysAfter, isDate } from "./calendar.js";
import { listing } from "./cinema-parts.js";
import { faultWords, pathOf } from "./cinema-requests.js";
import { addressOf, asked, keepAddress } from "./cinema-routes.js";
import { button, clock, h, notify, show } from "./dom.js";
import { dateEntry, menu } from "./office-fields.js";
import { counted, money, sentence, timeOfDay } from "./words.js";

/** A chain's requests for reports wait for each other. */
const PATIENCE_MS = 180000;
const COUNTS = /** @type {const} */ ([["bookings", "Bookings"], ["tickets", "Tickets"], ["free_tickets", "Free"], ["admitted", "Admitted"]]);
const AMOUNTS = /** @type {const} */ ([["takings", "Takings"], ["online", "Online"], ["cash", "Cash"], ["terminal", "Terminal"], ["fees", "Fees"]]);
const MEANING = "A sale counts on the day of its show. Takings are what is left after refunds, split by how each booking was first paid for. "
  + "Fees are the part of them that was kept of tickets given back.";

/**
 * Asks once. The calls of api.js would report a history that is down as a lost connection.
 * @param {string} path
 * @param {string} type
 */
async function request(path, type) {
  const reply = await fetch(path, { headers: { ...credentials, Accept: type }, signal: AbortSignal.timeout(PATIENCE_MS) }).catch(() => null);
  if (reply?.ok) return reply;
  const problem = await reply?.json().catch(() => null);
  throw problem?.code ? new Refusal(problem) : new Error("There is no connection.");
}

/**
 * Amounts in different currencies are never added up.
 * @param {SalesRow[]} rows
 */
function byCurrency(rows) {
  return [...new Set(rows.map((row) => row.currency))].map((code) => rows.filter((row) => row.currency === code));
}

/**
 * @param {SalesRow[]} rows
 * @param {(typeof COUNTS | typeof AMOUNTS)[number][0]} name
 */
function sum(rows, name) {
  return rows.reduce((total, row) => total + row[name], 0);
}

/** @param {SalesRow[]} rows */
function totals(rows) {
  const takings = byCurrency(rows).map((some) => money(sum(some, "takings"), some[0]));
  return h("p.lead", {}, `${takings.join(" and ")} for ${counted(sum(rows, "tickets"), "ticket")}`);
}

/**
 * @param {NamedCinema} cinema
 * @param {SalesRow[]} rows
 */
function table(cinema, rows) {
  /** @param {SalesRow[]} some They have one currency. */
  const sums = (some) => [...COUNTS.map(([name]) => sum(some, name).toLocaleString()), ...AMOUNTS.map(([name]) => money(sum(some, name), some[0]))];
  const heading = (/** @type {SalesRow} */ { day, title, starts_at }) =>
    (starts_at ? [h("bdi", {}, title), h("div.note", {}, `${dayWords(day)}, ${timeOfDay(starts_at, cinema.timezone)}`)] : dayWords(day));
  const currencies = byCurrency(rows);
  return listing("Sales", [rows[0].starts_at ? "Show" : "Day", ...[...COUNTS, ...AMOUNTS].map(([, title]) => title)],
    rows.map((row) => [heading(row), ...sums([row])]),
    currencies.map((some) => [currencies.length > 1 ? `Total in ${some[0].currency}` : "Total", ...sums(some)]));
}

/**
 * @param {HTMLElement} place
 * @param {Desk} desk
 */
export async function showSales(place, { cinema }) {
  const today = dateOf(clock.now(), cinema.timezone);
  const dateField = (/** @type {string} */ words, /** @type {string} */ name, /** @type {number} */ days) =>
    dateEntry(words, isDate(asked(name)) ? asked(name) : daysAfter(today, days));
  const [from, until] = [dateField("Shows from", "from", -7), dateField("Until", "until", 7)];
  const by = menu("A row for each", [["show", "Show"], ["day", "Day"]], asked("by") === "day" ? "day" : "show");
  const figures = h("section.card.takings");
  let latest = 0;

  const load = async () => {
    const own = ++latest;
    const choice = { from: from.input.value, until: until.input.value, by: by.select.value };
    if (!isDate(choice.from) || !isDate(choice.until) || choice.until < choice.from) {
      return show(figures, h("p.alert", { role: "alert" }, "Choose a first day, and a last one that is not before it."));
    }
    keepAddress(addressOf("sales", cinema.id, choice));
    const path = pathOf(cinema, `sales?${new URLSearchParams(choice)}`);
    const save = async () => {
      const reply = await request(path, "text/csv");
      const [href, warning] = [URL.createObjectURL(await reply.blob()), reply.headers.get("maitred-warning")];
      h("a", { href, download: `sales-by-${choice.by}_${cinema.id.replaceAll("/", "-")}_${choice.from}_${choice.until}.csv` }).click();
      // Some browsers read the content a while after the click.
      setTimeout(() => URL.revokeObjectURL(href), 60000);
      if (warning) notify(`The file may be incomplete: ${warning}.`, true);
    };
    // No figure may be seen under other dates than its own.
    show(figures, h("p.empty", { role: "status" }, "Loading…"));
    try {
      /** @type {{rows: SalesRow[], coverage: {warning?: string}}} */
      const { rows, coverage: { warning } } = await (await request(path, "application/json")).json();
      if (own !== latest) return;
      show(figures,
        warning && h("p.alert", { role: "alert" }, h("strong", {}, "This may be incomplete. "), `${sentence(warning)}.`),
        rows.length === 0 ? h("p.empty", {}, "Nothing has been sold for shows on these days.")
          : [totals(rows), table(cinema, rows), h("p.note", {}, MEANING), button("Download (CSV)", save)]);
    } catch (fault) {
      if (own === latest) show(figures, h("p.alert", { role: "alert" }, `The sales cannot be read. ${faultWords(fault)}`), button("Try again", load));
    }
  };
  const showToday = () => {
    from.input.value = until.input.value = dateOf(clock.now(), cinema.timezone);
    return load();
  };
  place.append(
    h("h1", {}, "Sales"),
    h("div.toolbar", { onchange: load }, from.label, until.label, by.label, button("Today", showToday), button("Refresh", load)),
    figures);
  await load();
}
