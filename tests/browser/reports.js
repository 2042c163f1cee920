// An owner reads an evening's figures and one party's story, downloads them, compares ways of seating and forgets a guest.

import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { setTimeout as pause } from "node:timers/promises";
import { PHONE, TABLET, accessible, finish, picture, sees, send, tap, url } from "./harness.js";
import { analystKey, follow, managerKey, openOffice } from "./office-steps.js";
import { inDays, inMinutes, read, timezone } from "./stand.js";

const [MILL, DOCK] = ["bistro/mill", "bistro/dock"];
const [today, nextWeek] = [0, 7].map(inDays);
const event = (type, fields, restaurant_id = MILL) => send({ type, restaurant_id, ...fields });
const ago = (minutes) => new Date(Date.now() - minutes * 60000).toISOString();

async function api(path, fields) {
  const post = fields && { method: "POST", body: JSON.stringify(fields) };
  const reply = await fetch(url + path, { headers: { Authorization: `Bearer ${managerKey}` }, ...post });
  return reply.json();
}

async function until(what, condition) {
  for (const deadline = Date.now() + 60000; !(await condition()); await pause(100)) assert.ok(Date.now() < deadline, what);
}

async function check(page, name) {
  await page.locator("[aria-busy]").first().waitFor({ state: "hidden" });
  await picture(page, name);
  await accessible(page, name);
}

async function rowsOf(page, name) {
  const table = page.getByRole("table", { name });
  await table.waitFor();
  return table.locator("tbody tr, tfoot tr").evaluateAll((rows) => rows.map((row) => [...row.cells].map((cell) => cell.textContent.trim())));
}

async function downloaded(page, label) {
  const [file] = await Promise.all([page.waitForEvent("download"), tap(page, label)]);
  return { name: file.suggestedFilename(), text: await readFile(await file.path(), "utf8") };
}

const common = { timezone, phone_region: "GB" };
await event("configure", { name: "The <b>Mill</b>", ...common, tables: [{ id: "T1", capacity: 4 }, { id: "=T2", capacity: 2 }] });
await event("configure", { name: "The Dock", ...common, tables: [{ id: "D1", capacity: 6 }] }, DOCK);

// Ada is seated at once. Then a till reports three that have waited for 10, 20 and 40 minutes, and gives one of them her id.
const ada = { name: "Ada <i>Okafor</i>", phone: "07700 900321", notes: "Shellfish allergy" };
await event("join", { party_id: "p1", size: 3, ...ada });
await event("seat", { party_id: "p1" });
await event("join", { party_id: "hasty", size: 3 });
await event("cancel", { party_id: "hasty" });
await event("free_table", { table_id: "T1" });
for (const [party_id, size, waited] of [["p2", 3, 10], ["p3", 4, 20], ["p1", 4, 40]]) {
  await event("join", { party_id, size, at: ago(waited) });
  await event("seat", { party_id, table_id: "T1", at: ago(0) });
  await event("free_table", { table_id: "T1" });
}
await event("seat", { party_id: "=1+1", size: 2, table_id: "=T2" });
await event("free_table", { table_id: "=T2" });
await event("seat", { party_id: "d1", size: 5, table_id: "D1" }, DOCK);
await event("free_table", { table_id: "D1" }, DOCK);
await event("reserve", { party_id: "absent", size: 2, starts_at: inMinutes(5) });
await event("sync_reservation", { party_id: "absent", status: "no_show" });
await event("reserve", { party_id: "ada-again", size: 2, starts_at: inMinutes(7 * 24 * 60), ...ada });
await until("the history has every visit", async () => (await api("/v1/reports/visits")).length === 8);
await until("the history has the text", async () => (await api(`/v1/reports/story?restaurant=${MILL}&party_id=p1`)).steps.some((step) => step.words));

// The days before today are empty, and say so.
const page = await openOffice(TABLET);
const sheet = page.getByRole("dialog");
const tile = (name) => page.getByRole("group", { name: "Figures", exact: true }).getByRole("button", { name });
await follow(page, "Reports");
await sees(page, "No visit or booking of this period has ended.");
await check(page, "reports-empty");
await tap(page, "See today");
await tile("Covers 21 in 6 parties").waitFor();

// A restaurant's row leads to its own figures.
await page.getByLabel("Group by").selectOption("Restaurant");
assert.deepEqual((await rowsOf(page, "Figures by restaurant")).map(([name, median, , , covers]) => [name, median, covers]),
  [["The Dock", "–", "5"], ["The <b>Mill</b>", "10", "16"], ["In all", "10", "21"]]);
await check(page, "reports-restaurants");
await tap(page, "The <b>Mill</b>");
for (const words of ["Covers 16 in 5 parties", "Median wait 10 min 9 in 10 within 40 min", "Turns 2.5 ", "Walk-aways 1 5 parties joined", "No-shows 1 of 1 booked"]) {
  await tile(words).waitFor();
}

// The bars are in proportion to the table's figures.
await page.getByLabel("Group by").selectOption("Party size");
assert.deepEqual((await rowsOf(page, "Figures by party size")).map((row) => row.toSpliced(3, 1)), [
  ["2", "–", "–", "2", "0.5", "0", "1"],
  ["3", "0", "10", "6", "1", "1", "0"],
  ["4", "20", "40", "8", "1", "0", "0"],
  ["In all", "10", "40", "16", "2.5", "1", "1"],
]);
await check(page, "reports-sizes");
await tile("Covers").tap();
const heights = await page.getByRole("img", { name: "Covers by party size" }).locator("rect").evaluateAll((bars) => bars.map((bar) => bar.getBBox().height));
assert.deepEqual(heights.map((height) => Math.round((8 * height) / heights[2])), [2, 6, 8]);

// A reload and Back keep to what was chosen.
await page.reload();
await page.getByRole("table", { name: "Figures by party size" }).waitFor();
await page.goBack();
await page.getByRole("table", { name: "Figures by hour" }).waitFor();
assert.equal(await page.getByLabel("Group by").inputValue(), "hour");
assert.equal(await page.getByLabel("Restaurant", { exact: true }).inputValue(), MILL);

// Each visit has a line, and its story has none of the other party with the same id.
assert.deepEqual((await rowsOf(page, "Visits")).map(([, size, source, ending, table, , waited]) => [size, source, ending, table, waited].join()).sort(), [
  "2,Booking,No-show,–,–", "2,Walk-in,Finished,=T2,–", "3,Line,Finished,T1,0 min", "3,Line,Finished,T1,10 min",
  "3,Line,Walked away,–,–", "4,Line,Finished,T1,20 min", "4,Line,Finished,T1,40 min",
]);
const storyOf = async (line) => {
  await page.getByRole("table", { name: "Visits" }).getByRole("row", { name: line }).getByRole("button").tap();
  await sees(sheet, "Left table T1");
  return (await sheet.locator("li > div").allTextContents()).join("\n");
};
assert.match(await storyOf(/T1 0 min 0 min/), /^Joined the line.*\nWas offered table T1 until .*\nText to the guestThe <b>Mill<\/b>: .*\(T1\) is ready.*\nSat down at table T1\nLeft table T1$/);
assert.doesNotMatch(await sheet.textContent(), /Okafor|900321/);
await check(page, "reports-story");
await tap(sheet, "Close");
assert.match(await storyOf(/T1 .* 40 min/), /^Joined the line.*\nSat down at table T1\nLeft table T1$/);
await tap(sheet, "Close");

// The files are of what is on the screen, and no id in them is a formula.
const figures = await downloaded(page, "Download the figures (CSV)");
assert.equal(figures.name, `figures-by-hour_bistro-mill_${today}.csv`);
assert.match(figures.text, /^hour,joins,waits,median_wait_minutes,.*\ntotal,5,4,10,40,,5,16,2\.5,/s);
const visits = await downloaded(page, "Download the visits (CSV)");
assert.equal(visits.text.trim().split("\n").length, 8);
assert.match(visits.text, /\nbistro\/mill,'=1\+1,.*,'=T2,/);

// Dates that are given the wrong way round are understood, and a day in the table opens that day.
await tap(page, "Other dates");
await page.getByLabel("First day").fill(nextWeek);
await page.getByLabel("Last day").fill(inDays(-7));
await tap(page, "Show");
await page.getByRole("table", { name: "Figures by day" }).getByRole("button").tap();
await page.getByRole("table", { name: "Visits" }).waitFor();
assert.equal(await page.getByLabel("First day").inputValue(), today);
await page.getByLabel("First day").fill("2001-01-01");
await tap(page, "Show");
await sees(page, "at most 1100 days");

// A history that is out of reach or behind never looks like a quiet day.
const SUMMARY = /reports\/summary/;
const problem = { status: 503, code: "no_history", detail: "the history cannot be read" };
await page.route(SUMMARY, (route) => route.fulfill({ status: 503, json: problem }), { times: 1 });
await tap(page, "Today");
await sees(page, "The history cannot be read just now.");
await check(page, "reports-no-history");
await page.route(/reports\/visits/, async (route) => {
  const response = await route.fetch();
  await route.fulfill({ response, headers: { "maitred-warning": "the history worker is behind or stopped" } });
}, { times: 1 });
await tap(page, "Try again");
await sees(page, "This may be incomplete. The history worker is behind or stopped.");
const behind = { rows: [], total: {}, coverage: { warning: "the history worker has yet to catch up" } };
await page.route(SUMMARY, (route) => route.fulfill({ json: behind }), { times: 1 });
await tap(page, "Yesterday");
await sees(page, "This may be incomplete. The history worker has yet to catch up.");

// An answer that comes late is not shown under another period.
let onRequest;
const delayed = new Promise((resolve) => (onRequest = resolve));
await page.route(SUMMARY, (route) => onRequest(route), { times: 1 });
await tap(page, "Today");
const slowRoute = await delayed;
await tap(page, "Last 4 weeks");
await sees(page, "No visit or booking of this period has ended.");
await Promise.all([page.waitForResponse(/reports\/visits/), slowRoute.continue()]);
assert.equal(await page.getByRole("table").count(), 0);

// The comparison runs at once, says that its guests are assumed, and can change the setting.
await page.goto(`/office?page=compare&restaurant=${MILL}`);
await sees(page, "These are not your own guests");
const ways = await rowsOf(page, "Ways of seating");
assert.deepEqual(ways.map(([name]) => name), ["First come, first served", ...["10 min", "20 min", "30 min (yours)", "60 min"].map((time) => `Best fit for up to ${time}`)]);
await sees(page, `It serves about ${Math.round(Number(ways[3][1]))} guests a day, and ${ways[3][3]} of parties walk away.`);
await check(page, "comparison");
await page.getByLabel("Way of seating").selectOption("First come, first served");
await tap(page, "Use this way");
await sees(page, 'Yours is "First come, first served"');
await until("the setting has changed", async () => (await read(MILL, "/settings")).aging_seconds === 0);
await page.setViewportSize(PHONE);
await check(page, "comparison-phone");

// A guest is found by an untidy number, and nothing is erased before that is confirmed.
await follow(page, "Guests");
const find = async (phone) => {
  await page.getByLabel("The guest's phone").fill(phone);
  await tap(page, "Find");
};
const heldForAda = async () => (await api("/v1/guests/export", { phone: "+447700900321" })).held;
await find("12");
await sees(page, "Give the whole number");
await find(" (07700) 900-321 ");
await sees(page, /^\d records? for \(07700\) 900-321 \(United Kingdom\)/);
for (const words of ["Booking at The <b>Mill</b>", ada.name, ada.notes, "+447700900321"]) await sees(page, words);
await check(page, "guest-held");
const held = await heldForAda();
assert.deepEqual(JSON.parse((await downloaded(page, "Download a copy")).text).held, held);
await tap(page, "Forget this guest…");
await tap(sheet, "Keep it");
assert.deepEqual(await heldForAda(), held);

// A lost reply is not called a success, and the second try still tells what was erased.
await page.route(/guests\/forget/, (route) => route.fetch().then(() => route.abort()), { times: 1 });
await tap(page, "Forget this guest…");
await tap(sheet, "Erase for good");
await sees(sheet, "Some or all of it may still be held.");
await check(page, "guest-question");
await tap(sheet, "Erase for good");
await sees(page, new RegExp(`erased from ${held.length} records?, at The <b>Mill</b>`));
await sees(page, /It will have dropped them by .* \d{4}/);
await check(page, "guest-forgotten");
await until("the guest is erased", async () => (await heldForAda()).length === 0);
assert.deepEqual((await read(MILL, `/diary?date=${nextWeek}`)).reservations.map(({ party_id, name }) => [party_id, name ?? null]), [["ada-again", null]]);
await find("+44 7700 900321");
await sees(page, "No visit or booking is held");

// An analyst's key opens on the reports.
const analyst = await openOffice(PHONE, analystKey);
await tap(analyst, "Today");
await analyst.getByRole("button", { name: "Covers 21" }).waitFor();
assert.equal((await rowsOf(analyst, "Visits")).length, 8);
await check(analyst, "reports-phone");

await finish();
