// The office's reports: what happened in the days that the owner chooses.

import { button, h, notify, show } from "./dom.js";
import { controls, groupingOf, periodWords, queryOf, readChoice, writeChoice } from "./office-report-choice.js";
import { figures } from "./office-report-figures.js";
import { download, incomplete, loader, request, restaurantName } from "./office-report-parts.js";
import { visitList } from "./office-report-visits.js";

/** A large chain's day is too long to load unasked. */
const MAX_PARTIES_LISTED = 5000;

/**
 * @param {HTMLElement} place
 * @param {Office} office
 */
export function showReports(place, office) {
  const [chooser, heading, result] = [h("div.report-choice"), h("h2", { tabindex: -1 }), h("div")];
  const load = loader(result, "Loading…");
  const draw = () => {
    const choice = readChoice(office);
    show(chooser, controls(office, choice, choose));
    // A field that has been used no longer follows its attribute.
    for (const input of chooser.querySelectorAll("input")) input.value = input.defaultValue;
    for (const option of chooser.querySelectorAll("option")) option.selected = option.defaultSelected;
    show(heading, choice.restaurant && `${restaurantName(office, choice.restaurant)}: `, periodWords(choice));
    load(() => report(office, choice, choose));
  };
  const choose = (/** @type {Partial<ReportChoice>} */ change) => {
    const losesFocus = result.contains(document.activeElement);
    writeChoice({ ...readChoice(office), ...change });
    draw();
    if (losesFocus) heading.focus();
  };
  const onBack = () => (place.contains(result) && place.isConnected ? draw() : removeEventListener("popstate", onBack));
  addEventListener("popstate", onBack);
  place.append(h("div.reports", {}, h("h1", {}, "Reports"), chooser, heading, result));
  draw();
}

/**
 * @param {Office} office
 * @param {ReportChoice} choice
 * @param {(change: Partial<ReportChoice>) => void} choose
 */
async function report(office, choice, choose) {
  const by = groupingOf(choice);
  const paths = { figures: `/v1/reports/summary?${queryOf(choice, { by })}`, visits: `/v1/reports/visits?${queryOf(choice)}` };
  const summary = /** @type {Summary} */ ((await request(paths.figures)).body);
  const { warning } = summary.coverage;
  const knowsZone = office.restaurants.some((it) => it.timezone);
  const rule = h("p.note", {},
    "A day runs from 05:00 to 05:00 at the restaurant. A party is counted once its visit or booking has ended.",
    !knowsZone && choice.period !== "dates" && " The dates were chosen by this device's clock.");
  if (summary.rows.length === 0) {
    const words = warning ? "The history has no visit of this period so far." : "No visit or booking of this period has ended.";
    const other = choice.period === "today" ? button("Look again", () => choose({})) : button("See today", () => choose({ period: "today", by: "" }));
    return [incomplete(warning), h("div.card.centred", {}, h("p.lead", {}, words), rule, other)];
  }
  const save = async (/** @type {"figures" | "visits"} */ kind) => {
    const { body, warning } = await request(paths[kind], { accept: "text/csv" });
    const parts = [kind === "figures" ? `figures-by-${by}` : kind, choice.restaurant.replaceAll("/", "-"), ...new Set([choice.from, choice.until])];
    download(body, `${parts.filter(Boolean).join("_")}.csv`);
    if (warning) notify(`The file may be incomplete: ${warning}.`, true);
  };
  return [
    incomplete(warning),
    rule,
    figures(office, summary, by, choose),
    h("div.choices", {}, button("Download the figures (CSV)", () => save("figures")), button("Download the visits (CSV)", () => save("visits"))),
    choice.from === choice.until && visitsOfDay(office, choice, summary),
  ];
}

/**
 * @param {Office} office
 * @param {ReportChoice} choice
 * @param {Summary} summary
 */
function visitsOfDay(office, choice, { total, coverage }) {
  const list = h("div");
  const load = () => loader(list, "Loading…")(() => visitList(office, choice, coverage.warning));
  if (total.joins + total.bookings <= MAX_PARTIES_LISTED) load();
  else list.append(h("p", {}, "This day has thousands of visits. Choose one restaurant for a shorter list."), button("List them all", load));
  return h("section.card.report-visits", {}, h("h2", {}, "Visits"), list);
}
