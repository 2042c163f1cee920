// What a cinema's staff do on their pages, and what the gateway then holds.

import assert from "node:assert/strict";
import { accessible, picture, sees, tap, url } from "./harness.js";

export const { CINEMA_MANAGER_KEY: managerKey, CINEMA_COUNTER_KEY: counterKey, CINEMA_USHER_KEY: usherKey } = process.env;
export const CINEMA = "lumen/lumen-quay";

const ZONES = ["Pacific/Honolulu", "America/Chicago", "America/Sao_Paulo", "Europe/Berlin", "Asia/Dubai", "Asia/Tokyo", "Pacific/Auckland"];
const onClock = (time, timeZone) => new Date(time).toLocaleString("sv", { timeZone });
/** It is daytime in the cinema whenever the test runs, so no show of the day starts after midnight. */
export const zone = ZONES.find((name) => /^(09|1[0-5])/.test(onClock(Date.now(), name).slice(11)));
const began = Date.now();

/** Returns the date and the time on the cinema's clock so many minutes after the test began, and that moment. */
export function after(minutes) {
  const instant = Math.floor(began / 60000 + minutes) * 60000;
  const [date, time] = onClock(instant, zone).slice(0, 16).split(" ");
  return { date, time, instant };
}

async function call(path, body) {
  const reply = await fetch(`${url}/v1/${path}`, { method: body ? "POST" : "GET", headers: { Authorization: `Bearer ${managerKey}` }, body });
  assert.ok(reply.ok, `${path}: ${reply.status}`);
  return reply.json();
}

export function read(rest) {
  return call(`cinemas/${encodeURIComponent(CINEMA)}/${rest}`);
}

/** Sends an event as another manager would. */
export function meanwhile(event) {
  return call("events", JSON.stringify({ cinema_id: CINEMA, ...event }));
}

export async function fill(place, values) {
  for (const [label, value] of Object.entries(values)) await place.getByLabel(label, { exact: true }).fill(value);
}

export function group(place, name) {
  return place.getByRole("group", { name, exact: true });
}

export function menuOf(page) {
  return page.getByRole("navigation", { name: "This cinema" }).getByRole("link");
}

export async function open(page, name) {
  await menuOf(page).getByText(name, { exact: true }).tap();
  await page.getByRole("heading", { name, level: 1 }).waitFor();
}

export function seat(page, name) {
  return tap(page, new RegExp(`^${name}, `));
}

export async function upload(page, button, name, text) {
  const [chooser] = await Promise.all([page.waitForEvent("filechooser"), tap(page, button)]);
  await chooser.setFiles({ name, mimeType: "text/plain", buffer: Buffer.from(text) });
}

/** Returns the text of each cell in the body and the foot of a table. */
export function cells(place) {
  return place.locator("tbody tr, tfoot tr").evaluateAll((rows) => rows.map((row) => [...row.cells].map((cell) => cell.textContent)));
}

export async function check(page, name) {
  await picture(page, `cinema-${name}`);
  await accessible(page, name);
}

/** The history follows a moment behind, so the page is asked again until it has what is expected. */
export async function salesBecome(page, expected) {
  for (const deadline = Date.now() + 60000; ;) {
    await sees(page, /Download \(CSV\)|Nothing has been sold|cannot be read/);
    const total = (await cells(page)).at(-1);
    if (String(total) === String(expected) || Date.now() > deadline) return assert.deepEqual(total, expected);
    await Promise.all([page.waitForResponse(/\/sales\?/), page.getByRole("button", { name: "Refresh" }).click({ delay: 200 })]);
  }
}
