// What the reports, the comparison and the page on guests' data share: slow requests, downloads, tables and styles.

import { Refusal, credentials } from "./api.js";
import { button, h, loadStyles, show } from "./dom.js";
import { faultWords } from "./host-sign-in.js";
import { menu } from "./office-fields.js";
import { sentence } from "./words.js";

/** A comparison on a large floor takes many seconds, and a chain's requests for reports wait for each other. */
const PATIENCE_MS = 180000;

const styled = loadStyles("office-reports.css");

/**
 * Asks once. The calls of api.js would start long work over again, and would report a 503's cause as a lost connection.
 * @param {string} path
 * @param {{accept?: string, fields?: unknown}} how With `fields`, it is a POST.
 * @returns {Promise<{body: any, warning: string | null}>} The body is a Blob unless it is JSON.
 */
export async function request(path, { accept = "application/json", fields } = {}) {
  const headers = { ...credentials, Accept: accept, "Content-Type": "application/json" };
  const post = fields === undefined ? {} : { method: "POST", body: JSON.stringify(fields) };
  const reply = await fetch(path, { headers, ...post, signal: AbortSignal.timeout(PATIENCE_MS) }).catch(() => null);
  const body = await (reply?.ok && accept !== "application/json" ? reply.blob() : reply?.json())?.catch(() => undefined);
  await styled;
  if (reply?.ok && body !== undefined) return { body, warning: reply.headers.get("maitred-warning") };
  throw body?.code ? new Refusal(body) : new Error("There is no connection, or the answer was cut short.");
}

/**
 * Returns a function that fills `place` with an answer. One that has been overtaken is dropped, so that no figure is
 * seen under another question's heading.
 * @param {Element} place
 * @param {string} waitingWords
 */
export function loader(place, waitingWords) {
  let latest = 0;
  /** @param {() => Promise<Child>} make */
  return async function load(make) {
    const own = ++latest;
    place.replaceChildren(h("p.empty", { role: "status" }, waitingWords));
    const content = await make().catch((fault) => failure(fault, () => load(make)));
    if (own !== latest) return;
    place.replaceChildren();
    show(place, content);
  };
}

/**
 * @param {Error} fault
 * @param {() => unknown} retry
 */
function failure(fault, retry) {
  const problem = fault instanceof Refusal ? fault.problem : null;
  const words = problem?.code === "no_history"
    ? ["The history cannot be read just now. Seating and bookings are not affected.", `Tell whoever runs maitred for you: ${problem.detail}.`]
    : [faultWords(fault)];
  const way = problem?.status === 401 ? button("Sign in again", () => location.reload()) : button("Try again", retry);
  return h("div.alert", { role: "alert" }, words.map((line) => h("p", {}, line)), way);
}

/** @param {string | null | undefined} warning */
export function incomplete(warning) {
  return warning && h("p.alert", { role: "alert" }, h("strong", {}, "This may be incomplete. "), `${sentence(warning)}.`);
}

/**
 * @param {Blob} content
 * @param {string} name
 */
export function download(content, name) {
  const href = URL.createObjectURL(content);
  h("a", { href, download: name }).click();
  // Some browsers read the content a while after the click.
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

/**
 * Makes a table that scrolls by itself where it is too wide. The first cell of each row is its heading.
 * @param {string} name
 * @param {string[]} columns
 * @param {Child[][]} rows
 * @param {Child[]} [total]
 */
export function table(name, columns, rows, total) {
  const line = (/** @type {Child[]} */ [first, ...rest]) => h("tr", {}, h("th", { scope: "row" }, first), rest.map((cell) => h("td", {}, cell)));
  return h("div.report-table", { tabindex: 0, role: "group", "aria-label": name },
    h("table", { "aria-label": name },
      h("thead", {}, h("tr", {}, columns.map((column) => h("th", { scope: "col" }, column)))),
      h("tbody", {}, rows.map(line)),
      total && h("tfoot", {}, line(total))));
}

/**
 * Makes a menu that acts as soon as it is changed.
 * @param {string} label
 * @param {string[][]} options Pairs of a value and its words.
 * @param {string} chosen
 * @param {(value: string) => void} choose
 */
export function liveMenu(label, options, chosen, choose) {
  const { label: whole, select } = menu(label, options, chosen);
  select.onchange = () => choose(select.value);
  whole.dataset.key = label;
  return whole;
}

/**
 * A figure that is missing is a dash, since a zero would say that it was measured.
 * @param {number | null | undefined} value
 * @param {string} unit
 */
export function figure(value, unit = "", maximumFractionDigits = 2) {
  return value == null ? "–" : value.toLocaleString([], { maximumFractionDigits }) + unit;
}

/**
 * Two restaurants of one name are told apart by their ids.
 * @param {Office} office
 * @param {string} id
 */
export function restaurantName({ restaurants }, id) {
  const name = restaurants.find((it) => it.id === id)?.name;
  if (!name) return id;
  return restaurants.some((it) => it.name === name && it.id !== id) ? `${name} (${id})` : name;
}

/**
 * @param {string} time
 * @param {string} [timeZone] Without it, the device's zone is used and named.
 */
export function moment(time, timeZone) {
  const date = /** @type {const} */ ({ weekday: "short", day: "numeric", month: "short", year: "numeric" });
  return new Date(time).toLocaleString([], { timeZone, ...date, hour: "2-digit", minute: "2-digit", timeZoneName: timeZone ? undefined : "short" });
}
