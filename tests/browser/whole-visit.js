// From a fresh key to the next day's report, all in the browser: an owner sets up, a guest books and pays, and a host seats them.

import assert from "node:assert/strict";
import { book, dateIn, pay, textTo } from "./booking-steps.js";
import { PHONE, TABLET, accessible, device, finish, picture, sees, tap } from "./harness.js";
import { follow, managerKey, openOffice, setUpRestaurant } from "./office-steps.js";
import { Stand } from "./stand.js";

const QUARTER_MS = 15 * 60 * 1000;
const DAY_MS = 24 * 3600 * 1000;
const GUEST = { name: "Ada Okafor", phone: "07700 900654", notes: "Shellfish allergy" };

/** The restaurant is where it is now between 10:00 and 18:00, so that it can be booked for a little later on the same day. */
const timezone = ["Europe/London", "Asia/Dubai", "Asia/Tokyo", "Pacific/Auckland", "America/Los_Angeles", "America/New_York"].find((timeZone) => {
  const hour = Number(new Date().toLocaleTimeString("en-GB", { timeZone, hour: "numeric", hourCycle: "h23" }));
  return hour >= 10 && hour < 18;
});

/** The very next time might pass while the guest types. */
const start = (Math.ceil(Date.now() / QUARTER_MS) + 1) * QUARTER_MS;
const time = new Date(start).toLocaleTimeString("en-GB", { timeZone: timezone, timeStyle: "short" });

const office = await openOffice(TABLET, managerKey, { timezoneId: timezone });
await sees(office, "This chain has no restaurant yet.");
const restaurant = await setUpRestaurant(office, {
  name: "The Orchard", timezone, country: "GB", hours: ["09:00", "21:00"], deposit: { currency: "GBP", amount: "12.50" }, tables: [2, 4],
});

// The guest confirms the phone by its texted code, and the booking is confirmed once it is paid for.
const guest = await device(PHONE);
await guest.goto(new URL(restaurant.bookingLink).pathname);
await book(guest, { size: 3, date: dateIn(0, timezone), time, ...GUEST });
await sees(guest, "£37.50");
await pay(guest);
await textTo(GUEST.phone, new RegExp(`Your table for 3 is booked for .*${time}`));

const host = await Stand.signedIn(TABLET, restaurant.id);
await tap(host.bookings, /Ada Okafor/);
for (const words of [GUEST.notes, "Deposit £37.50 paid"]) await sees(host.sheet, words);
await tap(host.sheet.getByRole("group", { name: "Seat now at" }), /^2/);
await host.sheetCloses();
await host.act(host.floor, /^2.*Seated.*Ada Okafor/, "They have left");
await host.says("Ada Okafor has left 2");

// The history is written a moment after the visit, so the owner looks until it is there.
await office.clock.setSystemTime(Date.now() + DAY_MS);
await follow(office, "Reports");
const visits = office.getByRole("table", { name: "Visits" });
const nothing = office.getByText(/No visit or booking of this period|no visit of this period/);
async function lookUntil(what, look) {
  for (const deadline = Date.now() + 60000; !(await look()); ) assert.ok(Date.now() < deadline, what);
}
await lookUntil("yesterday has no line", async () => {
  await tap(office, "Yesterday");
  await visits.or(nothing).waitFor();
  return visits.isVisible();
});
await sees(office, new Date().toLocaleDateString("en-GB", { timeZone: timezone, day: "numeric", month: "long", year: "numeric" }));
await office.getByRole("button", { name: "Covers 3 in 1 party" }).waitFor();
const line = await visits.locator("tbody :is(th, td)").allTextContents();
const [meal] = line.splice(-2, 1);
assert.deepEqual(line, [time, "3", "Online booking", "Finished", "2", "–", "–", "£37.50"]);
assert.match(meal, /^\d min$/);

// The line opens the story of all of it.
const sheet = office.getByRole("dialog");
await lookUntil("the story has no end", async () => {
  if (await sheet.isVisible()) await tap(sheet, "Close");
  await visits.getByRole("button").tap();
  await sheet.getByText("Loading…").waitFor({ state: "hidden" });
  return (await sheet.getByText("Left table 2").isVisible()) && sheet.locator("blockquote").first().isVisible();
});
const steps = await sheet.locator("li > div").allTextContents();
assert.match(steps.join("\n"), new RegExp(`Booked .*${time}, for 3.*Paid £37.50.*Text to the guestThe Orchard: .*Sat down at table 2.*Left table 2`, "s"));
await picture(office, "whole-visit");
await accessible(office, "whole-visit");

await tap(sheet, "Close");
await tap(office, "Today");
await nothing.waitFor();

await finish();
