// A cinema's day, from its set-up and schedule, over the counter and the door, to its sales.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import {
  after, cells, check, counterKey, fill, group, managerKey, meanwhile, menuOf, open, read, salesBecome, seat, upload, usherKey, zone,
} from "./cinema-steps.js";
import { PHONE, TABLET, device, finish, sees, tap } from "./harness.js";

const [manager, staff] = [await device(TABLET), await device(PHONE)];
const sheet = manager.getByRole("dialog");

// A manager sets up a cinema with one screen.
await manager.goto(`/cinema#key=${managerKey}`);
await manager.getByRole("link", { name: "Set up a cinema" }).tap();
assert.ok(!manager.url().includes(managerKey));
await fill(manager, { "Name of the cinema": " Lumen  Quay ", City: "Harbour" });
assert.notEqual(await manager.getByLabel("Time zone", { exact: true }).inputValue(), "UTC");
await manager.getByLabel("Time zone", { exact: true }).selectOption(zone);
await manager.getByLabel("Currency").selectOption("EUR");
await manager.getByLabel("The time zone is right").check();
await fill(manager, { "Rows to add": "3", "Seats in each": "6" });
await tap(manager, "Add rows");
await fill(group(manager, "Row 1"), { "Seats or plan": "WC|##|DD" });
await fill(group(manager, "Row 3"), { "Seat type": "Premium", "Seat names": "C6, C5, C4" });
await sees(manager, "There are 3 names for 6 seats.");
await fill(group(manager, "Row 3"), { "Seat names": "C6, C5, C4, C3, C2, C1" });
await manager.getByRole("img", { name: "18 seats, from A1 to C1" }).waitFor();
await tap(manager, "Add a rule for a seat type");
await fill(manager, { "Percent back": "75" });
await check(manager, "set-up");
await tap(manager, "Open the cinema");
await sees(manager, "No shows");

// Another manager saves while this one is typing, and both changes stand.
await open(manager, "Set-up");
await fill(manager, { "Most tickets of a show for one buyer": "8" });
await meanwhile({ type: "amend", city: "Old Harbour" });
await tap(manager, "Save");
await sees(manager, "Somebody else saved first");
await tap(manager, "Save");
await sees(manager, /^Saved\.$/);
assert.deepEqual(await read("settings"), {
  version: 3, name: "Lumen Quay", city: "Old Harbour", timezone: zone, currency: "EUR",
  hold_seconds: 600, late_sales_seconds: 0, max_seats: 10, max_tickets: 8,
  pricing: [{ rule: "seat_type", seat_type: "premium", percent: 150 }], refunds: [{ seconds_before: 0, percent: 75 }],
  screens: [{ id: "1", rows: [
    { row: "A", plan: "WC|##|DD" }, { row: "B", seats: 6 }, { row: "C", seats: 6, seat_type: "premium", labels: ["C6", "C5", "C4", "C3", "C2", "C1"] },
  ] }],
});

// Each row of the schedule has its own result, and the same sheet again adds nothing.
const [first, second] = [after(40), after(200)];
const schedule = [
  "Film,Screen,Date,Time,Minutes,Price",
  `Metropolis,Screen 1,${first.date},${first.time},150,10.00`,
  `<b>Nosferatu</b>,1,${second.date},${second.time},95,8`,
  `Sunrise,9,${second.date},${second.time},95,8`,
].join("\n");
const results = async () => (await cells(sheet)).map((row) => row[3]);
const noScreen = 'There is no screen "9"; there are "1".';
await manager.goBack();
await upload(manager, "Upload a spreadsheet…", "week.csv", schedule);
await sees(sheet, "2 shows to add, 1 show with a problem.");
await check(manager, "upload");
await tap(sheet, "Schedule 2 shows");
await sees(sheet, "2 shows scheduled");
assert.deepEqual(await results(), ["Scheduled", "Scheduled", noScreen]);
await upload(manager, "Choose another file", "week.csv", schedule);
await sees(sheet, "2 shows there already");
await tap(sheet, "Done");
const starts = async () => (await read("programme")).shows.map(({ show }) => [show.title, Date.parse(show.starts_at)]);
assert.deepEqual(await starts(), [["Metropolis", first.instant], ["<b>Nosferatu</b>", second.instant]]);

// A broken seat is blocked for the first show.
await manager.getByRole("link", { name: /Metropolis/ }).tap();
await manager.getByRole("link", { name: "Block or unblock seats" }).tap();
await seat(manager, "B1");
await tap(manager, "Block B1");
await sees(manager, "Blocked: B1.");
await manager.reload();
await sees(manager, "Blocked: B1.");
await check(manager, "blocks");

// The counter sells three seats for cash.
await staff.goto("/cinema");
await fill(staff, { "Your key": ` ${counterKey} ` });
await tap(staff, "Sign in");
await tap(staff, /Metropolis/);
assert.deepEqual(await menuOf(staff).allTextContents(), ["Counter", "Bookings", "Door"]);
assert.equal(await staff.getByRole("button", { name: "B1, blocked" }).getAttribute("aria-disabled"), "true");
for (const name of ["B2", "B3", "B4"]) await seat(staff, name);
await tap(staff, "Hold B2, B3, B4 for €30.00");
await tap(staff, "Paid in cash");
const code = await staff.locator(".desk-code").textContent();
await check(staff, "sold");

// One is given back by the terms, and another is exchanged for a dearer one.
await open(staff, "Bookings");
await staff.getByRole("searchbox").fill(code.toLowerCase());
await tap(staff, "Find");
await tap(staff, "Give back tickets");
await staff.getByLabel("B4", { exact: true }).check();
await tap(staff, "Give back B4 for €7.50");
await tap(staff, "Hand back €7.50");
await sees(staff, "€7.50 is noted as handed back.");
await tap(staff, "Exchange seats");
await staff.getByLabel("B2", { exact: true }).uncheck();
await seat(staff, "C3");
await sees(staff, "€5.00 more to pay");
await tap(staff, "Exchange, paid in cash");
await sees(staff, "Exchanged B3 for C3.");

// The manager sees whom a cancellation would touch, and moves the other show.
await manager.getByRole("link", { name: "The show" }).tap();
await tap(manager, "Cancel the show…");
await sees(sheet, "This touches 1 booking, with 2 tickets.");
await tap(sheet, "Keep the show");
await open(manager, "Schedule");
await manager.getByRole("link", { name: /Nosferatu/ }).tap();
await tap(manager, "Move or change…");
await fill(sheet, { Start: `${first.date}T${after(100).time}` });
await tap(sheet, "Change the show");
await sees(sheet, "Another show has this screen");
await fill(sheet, { Start: `${first.date}T${after(240).time}` });
await tap(sheet, "Change the show");
await sheet.waitFor({ state: "hidden" });
assert.deepEqual((await starts())[1], ["<b>Nosferatu</b>", after(240).instant]);
await check(manager, "show");

// An usher has only the door, whatever the address says, and the code admits once.
await staff.goto(`/cinema?page=sales#key=${usherKey}`);
const typeCode = async () => {
  await fill(staff, { "Ticket code": code.toLowerCase().replace("-", " ") });
  await tap(staff, "Admit");
};
await typeCode();
await staff.getByRole("heading", { name: "Admitted 2" }).waitFor();
assert.equal(await menuOf(staff).count(), 0);
await typeCode();
await staff.getByRole("heading", { name: "Already used" }).waitFor();
await check(staff, "door");

// The drawer has 30.00, less 7.50, and 5.00 more. Of that, 2.50 was kept of the seat that came back.
const sums = ["1", "2", "0", "2", "€27.50", "€0.00", "€27.50", "€0.00", "€2.50"];
await open(manager, "Sales");
await salesBecome(manager, ["Total", ...sums]);
const [[heading, ...figures]] = await cells(manager);
assert.deepEqual([heading.startsWith("Metropolis"), figures], [true, sums]);
await check(manager, "sales");
await manager.getByLabel("A row for each").selectOption("day");
const [download] = await Promise.all([manager.waitForEvent("download"), tap(manager, "Download (CSV)")]);
const [columns, ...days] = readFileSync(await download.path(), "utf8").trim().split(/\r?\n/).map((line) => line.split(","));
assert.deepEqual(days.map((day) => ["day", "tickets", "takings"].map((name) => day[columns.indexOf(name)])), [[first.date, "2", "2750"]]);

await finish();
