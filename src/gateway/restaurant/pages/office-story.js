// One party's story: all that happened to it and was texted to it, in order.

import { h, openSheet } from "./dom.js";
import { unitsOf } from "./office-money.js";
import { incomplete, loader, moment, request, restaurantName } from "./office-report-parts.js";
import { feature, money, range, timeOfDay } from "./words.js";

export const SOURCES = /** @type {Record<string, string>} */ ({ line: "Line", walk_in: "Walk-in", booking: "Booking", online: "Online booking" });

export const ENDINGS = /** @type {Record<string, string>} */ ({
  finished: "Finished", left: "Walked away", lapsed: "Hold ran out", removed: "Removed", closed: "Closed out",
  timed_out: "Waited six hours", cancelled: "Cancelled", no_show: "No-show", unpaid: "Deposit not paid",
});

const FIRST_STEPS = ["queued", "reserved", "seated"];
const LAST_STEPS = ["finished", "cancelled", "expired", "no_show", "reservation_cancelled"];
const DAY_MS = 24 * 3600 * 1000;

/** What an outcome's `code` adds to it. */
const CAUSES = /** @type {Record<string, string>} */ ({
  abandoned: "after too long with no news", closed: "because the restaurant closed", removed: "because the restaurant was removed",
  displaced: "because another party took the table", resumed: "after a pause", called: "by the host", host: "by the host",
  undelivered: "because its text failed", undone: "to undo a mistake", rebooked: "because it is expected after all",
  swapped: "in a swap", passed: "because its time had passed", came: "because the party came", waived: "by a manager",
  restaurant: "because the restaurant cancelled or did not seat the party", fee_returned: "to give back the part that had been kept",
});

/**
 * @param {number | null | undefined} amount
 * @param {string | null | undefined} currency
 */
export function amountWords(amount, currency) {
  return amount == null || !currency ? "" : money(amount, /** @type {Show} */ (unitsOf(currency)));
}

/**
 * @param {Office} office
 * @param {VisitRow} visit
 */
export function openStory(office, visit) {
  const sheet = openSheet(`Party of ${visit.size}`);
  const steps = h("div.story", { tabindex: 0, role: "group", "aria-label": "Story" });
  const time = moment(visit.starts_at ?? visit.came_at ?? visit.ended_at, visit.timezone);
  sheet.append(
    h("p", {}, [restaurantName(office, visit.restaurant_id), time, ENDINGS[visit.ending] ?? visit.ending].join(" · ")),
    steps,
    h("p.note", {}, `The history keeps no name or phone. The party's id is ${visit.party_id}.`));
  const query = new URLSearchParams({ restaurant: visit.restaurant_id, party_id: visit.party_id });
  loader(steps, "Loading…")(async () => tell((await request(`/v1/reports/story?${query}`)).body, visit));
}

/**
 * @param {Story} story
 * @param {VisitRow} visit
 */
function tell(story, visit) {
  const steps = ownSteps(story, visit);
  const hasPaid = steps.some((step) => step.type === "deposit_paid");
  const dateOf = (/** @type {StoryStep} */ { at }) => new Date(at).toLocaleDateString([], { timeZone: visit.timezone, dateStyle: "full" });
  const item = (/** @type {StoryStep} */ step) => h("li", {},
    h("time", { datetime: step.at }, timeOfDay(step.at, visit.timezone)),
    step.type === "text"
      ? h("div", {}, "Text to the guest", h("blockquote", {}, step.words ?? feature(step.kind ?? "")))
      : h("div", {}, stepWords(step, visit, hasPaid), [step.message, step.warning].map((words) => words && h("p.note", {}, words))),
    step.key_name && h("span.tag", {}, `key: ${step.key_name}`));
  return [
    incomplete(story.coverage.warning),
    steps.length === 0 && h("p", {}, "The history has no steps of this visit. They are kept for a limited time, and its figures for good."),
    [...new Set(steps.map(dateOf))].map((date) => [h("h3", {}, date), h("ol", {}, steps.filter((step) => dateOf(step) === date).map(item))]),
    steps.some((step) => step.type === "text") && h("p.note", {}, "Texts are shown as they are worded now, without the guest's name or link. One that failed, or that the guest had stopped, is here too."),
  ];
}

/**
 * A till may give the same id to a party every night, so the steps are parted into visits, and each part goes to the
 * visit that ended nearest to it. A span of time would not do, since a till that uploads late gives a visit earlier times.
 * @param {Story} story
 * @param {VisitRow} visit
 */
function ownSteps({ steps, visits }, visit) {
  /** @type {StoryStep[][]} */
  const parts = [];
  let isOver = true;
  for (const step of steps) {
    const begins = isOver && !step.undoes && FIRST_STEPS.includes(step.type);
    if (begins || parts.length === 0) parts.push([]);
    parts[parts.length - 1].push(step);
    if (begins || step.undoes) isOver = false;
    if (LAST_STEPS.includes(step.type) && !step.requeued && step.code !== "rebooked") isOver = true;
  }
  const gap = (/** @type {StoryStep[]} */ part, /** @type {VisitRow} */ it) =>
    Math.min(...part.filter((step) => LAST_STEPS.includes(step.type)).map((step) => Math.abs(Date.parse(step.at) - Date.parse(it.ended_at))));
  // The visit's own steps may have been deleted, and another's must not stand in for them.
  const isOwn = (/** @type {StoryStep[]} */ part) => gap(part, visit) <= Math.min(DAY_MS, ...visits.map((other) => gap(part, other)));
  return parts.filter(isOwn).sort((one, other) => gap(one, visit) - gap(other, visit))[0] ?? [];
}

/**
 * @param {StoryStep} step
 * @param {VisitRow} visit
 * @param {boolean} hasPaid
 */
function stepWords(step, visit, hasPaid) {
  const { size, code = "" } = step;
  const table = step.table_id && `table ${step.table_id}`;
  const sum = amountWords(step.amount, step.currency);
  const until = step.expires_at ? ` until ${timeOfDay(step.expires_at, visit.timezone)}` : "";
  const booking = `${step.starts_at && moment(step.starts_at, visit.timezone)}, for ${size}${table ? ` at ${table}` : ""}`;
  const quote = step.max_wait_seconds == null ? "" : `, and was quoted ${range(/** @type {Wait} */ (/** @type {unknown} */ (step)))}`;
  const words = /** @type {Record<string, string>} */ ({
    queued: `Joined the line${step.position ? ` as no. ${step.position}` : ""}${quote}`,
    offered: `Was offered ${table}${until}`,
    extended: `The hold was extended${until}`,
    withdrawn: `The offer of ${table} was taken back`,
    expired: `The hold on ${table} ran out${step.requeued ? ", and the party went back in line" : ""}`,
    seated: `Sat down at ${table}`,
    finished: `Left ${table}`,
    cancelled: code ? "Was taken out of the line" : "Walked away",
    put_back: "Was put back in line",
    resized: `Became a party of ${size}`,
    corrected: "Its details were changed",
    swapped: "Changed places with another party",
    replied: "The guest texted the host",
    texted: "The offer was texted again",
    undelivered: "A text could not be delivered",
    text_sent: "The text was sent after all",
    reserved: code === "moved" ? `Was moved to ${table ?? "no table"}` : `${code === "changed" ? "The booking was changed to" : "Booked"} ${booking}`,
    reminded: "A reminder was due",
    confirmed: "The guest said that they will come",
    arrived: "Arrived",
    no_show: "Did not come",
    reservation_cancelled: "The booking was cancelled",
    deposit_held: `Was asked for ${sum}${step.expires_at ? `, with the table held${until}` : ""}`,
    charge_requested: `Began to pay ${sum}`,
    payment_status: "The payment was checked",
    declined: "The payment was declined",
    deposit_paid: `Paid ${sum}`,
    deposit_expired: "The deposit was not paid in time",
    deposit_cancelled: code !== "came" ? "The deposit was called off" : hasPaid ? "The no-show fee goes back" : "Nothing had to be paid",
    deposit_kept: `The restaurant kept ${sum}`,
    deposit_restored: "The deposit stands again",
    refund_requested: `A refund of ${sum} was ordered`,
    refunded: `Was refunded ${sum}`,
    refund_failed: "The refund failed, and will be tried again",
    rejected: "A request was refused",
  });
  const cause = step.type !== "rejected" && CAUSES[code];
  return `${words[step.type] ?? feature(step.type)}${cause ? `, ${cause}` : ""}${step.undoes ? `. This undoes "${ENDINGS[step.undoes] ?? step.undoes}"` : ""}`;
}
