// Bookings are taken, found, changed and brought back, on days near and far.

import assert from "node:assert/strict";
import { TABLET, finish, sees, send, tap } from "./harness.js";
import { Stand, inDays, inMinutes, read, timezone } from "./stand.js";

const QUAY = "bistro/quay";
const event = (type, fields) => send({ type, restaurant_id: QUAY, ...fields });
const bookingsOn = async (date) => (await read(QUAY, `/diary?date=${date}`)).reservations;
const [busyDay, closedDay, partyDay] = [9, 10, 11].map(inDays);
await event("configure", {
  name: "The Quay", timezone, phone_region: "GB",
  tables: [2, 4, 4, 6].map((capacity, place) => ({ id: `T${place + 1}`, capacity })),
  sections: [{ tables: ["T3", "T4"], features: ["patio"] }],
  reservations: {
    hours: [{ from: "17:00", until: "01:00" }], closed_dates: [{ from: closedDay, until: closedDay }], grace_seconds: 1,
  },
});
await event("reserve", { party_id: "muller", name: "Jürgen Müller", size: 4, starts_at: `${busyDay} 19:00`, table_id: "T3" });

const host = await Stand.signedIn(TABLET, QUAY);
const { page, sheet, diary } = host;
const fill = async (fields) => {
  for (const [label, text] of Object.entries(fields)) await sheet.getByLabel(label, { exact: true }).fill(text);
};
const chooseSize = (size) => sheet.getByRole("radio", { name: String(size) }).tap();
const freeTimes = sheet.getByRole("group", { name: "Free times" });

// On a slow link, one day's times are gone as soon as another day is chosen, and its late answer is never shown.
await tap(page, "Book");
await host.shows(freeTimes, "23:00");
const slowTimes = await host.delayRequest(/availability/);
await fill({ Day: busyDay });
await slowTimes.arrived;
assert.equal(await freeTimes.getByRole("button").count(), 0);
await fill({ Day: closedDay });
await sees(freeTimes, "takes no bookings");
const lateAnswer = page.waitForResponse(/availability/);
await slowTimes.release();
await (await lateAnswer).finished();
await fill({ Name: "Okafor", "Mobile, for texts": "07700 900456", Notes: "Shellfish allergy", Email: "ada@example.com" });
assert.equal(await freeTimes.getByRole("button").count(), 0);

// The booking is made once, though a reply is lost, and is read back.
await fill({ Day: busyDay });
await chooseSize(4);
await sheet.getByRole("checkbox", { name: "Birthday" }).tap();
await tap(freeTimes, "19:30");
await host.check("book");
await host.loseReplies(1);
await tap(sheet, /^Book: .* at 19:30 for 4/);
await sees(sheet, /Okafor, 4 guests, .* at 19:30/);
await sees(sheet, "+447700900456");
await host.check("read-back");
await host.conclude("Show in the diary");
await host.shows(diary, /Okafor T2 19:30 Birthday.*Shellfish allergy/);
assert.equal((await bookingsOn(busyDay)).length, 2);

// The last day's bookings do not stay under a new date that is slow to load.
const slowDiary = await host.delayRequest(/diary\?/);
await tap(diary, "Next day");
await slowDiary.arrived;
assert.equal(await diary.getByText("Okafor").count(), 0);
await slowDiary.release();
await sees(diary, "Closed that day");
await tap(diary, "Day before");

// A likely duplicate is pointed out, and a full room can be overbooked only on purpose.
await tap(page, "Book");
await fill({ Name: "muller", Time: "19:00" });
await sees(sheet, /Is this the same party\? Jürgen Müller/);
await host.check("duplicate-booking");
await fill({ Name: "Rossi", "Another number of guests": "9" });
await tap(sheet, /^Book: /);
await sees(sheet, "it gets several tables");
await event("reserve", { party_id: "six", name: "Silva", size: 6, starts_at: `${busyDay} 19:00` });
await chooseSize(6);
await tap(sheet, /^Book: /);
await sees(sheet, "Choose another time, or book anyway");
await host.check("book-anyway");
await tap(sheet, /^Book anyway/);
await host.conclude("Done");
await host.shows(diary, /Rossi.*Has no table/);

// A search by phone finds a booking from any screen. All of it is changed, to a time after midnight.
await tap(page, "Tonight");
await tap(page, "Find");
await sheet.getByLabel("Name or phone").fill("900 456");
await host.shows(sheet, /Okafor/);
await host.check("search");
await tap(sheet, /Okafor/);
await tap(sheet, "Change booking…");
await fill({ Name: "Ada Okafor", "Mobile, for texts": "07700 900457", Notes: "", Email: "" });
await chooseSize(2);
await sheet.getByRole("checkbox", { name: "Birthday" }).tap();
await sheet.getByRole("checkbox", { name: "Patio" }).tap();
await tap(freeTimes, "00:30");
await tap(sheet, /^Save/);
await sees(sheet, "Booking changed");
await host.conclude("Done");
const okafor = (await bookingsOn(busyDay)).at(-1);
assert.deepEqual([okafor.name, okafor.size, okafor.needs], ["Ada Okafor", 2, ["patio"]]);
assert.deepEqual([okafor.notes, okafor.tags ?? []], [undefined, []]);
assert.equal(new Date(okafor.starts_at).toLocaleString("sv", { timeZone: timezone }), `${closedDay} 00:30:00`);
assert.deepEqual(await read(QUAY, `/contact?party_id=${okafor.party_id}`), { phone: "+447700900457" });

// A booking moves to another table, among tables that show their bookings.
await event("reserve", { party_id: "sato", name: "Sato", size: 2, starts_at: `${busyDay} 19:15`, table_id: "T1" });
await host.choose(diary, /Sato/, "Change table…");
await host.shows(sheet.getByRole("group", { name: "Taken then" }), /^T3.*Booked 19:00 Jürgen Müller/);
await host.check("booking-tables");
await host.conclude(/^T2/);
await host.shows(diary, /Sato T2/);

// Its table is blocked for a period, so it moves again.
await tap(diary, "Block a table…");
await sheet.getByLabel("Table").selectOption("T2");
await fill({ From: "18:00", Until: "21:00" });
await host.check("block");
await host.conclude("Block the table");
await host.shows(diary, /Sato T1/);
await host.check("diary-list");
await tap(diary, "Timeline");
await host.shows(diary.getByRole("group", { name: "No table" }), /Rossi/);
await host.shows(diary.getByRole("group", { name: "T1" }), /Sato/);
await host.check("diary-timeline");
await tap(diary.getByRole("group", { name: "T2" }), /Blocked from 18:00 until 21:00/);
await host.check("blocked");
await host.conclude("Unblock");
assert.deepEqual((await read(QUAY, `/diary?date=${busyDay}`)).blocks, []);

// A cancellation is undone after its table has gone to somebody else, so the stand asks first.
await event("reserve", { party_id: "large", name: "Haddad", size: 6, starts_at: `${busyDay} 21:00` });
await host.choose(diary, /Haddad/, "Cancel booking…");
await host.conclude("Cancel the booking");
await event("reserve", { party_id: "other", name: "Novak", size: 6, starts_at: `${busyDay} 21:00` });
await tap(page, "Undo");
await sees(sheet, "Book Haddad again?");
await host.conclude("Book anyway");
await host.shows(diary.getByRole("group", { name: "No table" }), /Haddad/);

// A private party takes the patio.
await diary.getByLabel("Day", { exact: true }).fill(partyDay);
await tap(page, "Book");
await sheet.getByRole("checkbox", { name: "Private party" }).tap();
await sheet.getByRole("checkbox", { name: "Patio" }).tap();
await fill({ Name: "Rowing club", "Another number of guests": "10", Time: "19:00", Until: "23:00" });
await tap(sheet, /^Book: /);
await sees(sheet, "T3, T4, until 23:00");
await host.conclude("Done");
for (const name of ["T3", "T4"]) await host.shows(diary.getByRole("group", { name }), /Rowing club.*Private/);

// A table is blocked for the whole of the wrong day, and that is undone.
await tap(diary, "Block a table…");
await host.conclude("Block the table");
await host.shows(diary.getByRole("group", { name: "T1" }), /Blocked/);
await tap(page, "Undo");
await host.says("T1 is unblocked");
assert.deepEqual((await read(QUAY, `/diary?date=${partyDay}`)).blocks, []);

// A no-show turns up, and is no longer counted as one.
await tap(page, "Tonight");
await event("reserve", { party_id: "late", name: "Tardieu", size: 2, starts_at: new Date(Date.now() + 10000), accepted: true });
await event("reserve", { party_id: "soon", name: "Prompt", size: 2, starts_at: inMinutes(60) });
await host.shows(page, /No-shows 1/);
await tap(host.line, /Tardieu No-show/);
await host.check("no-show");
await host.conclude("They are here after all");
await host.shows(host.line, /Tardieu.*Arrived/);
await host.shows(page, /No-shows 0/);

// Another no-show rings, and is booked again with all that was known of it.
const caller = { party_id: "caller", name: "Lento", size: 2, phone: "+12025550177", notes: "Nut allergy" };
await event("reserve", { ...caller, starts_at: new Date(Date.now() + 3000), accepted: true });
await host.shows(page, /No-shows 1/);
await tap(host.line, /Lento No-show/);
await sheet.getByRole("group", { name: "Still coming" }).getByRole("button").last().tap();
await host.sheetCloses();
await host.shows(page, /No-shows 0/);
await host.shows(host.bookings, /Lento.*Nut allergy/s);
assert.equal((await read(QUAY, "/contact?party_id=caller")).phone, caller.phone);
await event("cancel_reservation", { party_id: "caller" });

// A party that is running late gets a later time with one tap.
const startOfPrompt = async () => Date.parse((await bookingsOn(inDays(0))).find(({ name }) => name === "Prompt").starts_at);
const promised = await startOfPrompt();
await tap(host.bookings, /Prompt/);
await sheet.getByRole("group", { name: "Running late" }).getByRole("button").first().tap();
await host.sheetCloses();
assert.equal(await startOfPrompt(), promised + 15 * 60000);

// A private party has the patio now. It arrives and sits down there, and the stand asks before it frees their tables.
const patio = { needs: ["patio"], private_party: true, starts_at: new Date(Date.now() + 10000), ends_at: inMinutes(120), accepted: true };
await event("reserve", { party_id: "choir", name: "Choir", size: 9, ...patio });
await tap(host.floor, /^T3 Private.*Choir/);
await host.check("private-table");
await tap(sheet, /Choir/);
await host.conclude("Arrived");
await host.act(host.line, /Choir/, /^Seat at/);
await host.shows(host.floor, /^T3 Private.*Choir/);
await host.choose(host.floor, /Seated.*Choir/, "They have left…");
await sees(sheet, "This frees T3, T4");
await host.check("private-party");
await host.conclude("Free the tables");
await host.shows(host.floor, /^T3 Free/);

// That was a slip, and so was seating them: they get their room back, and are then expected again.
await tap(page.locator("footer"), "Undo");
await host.choose(host.floor, /Seated.*Choir/, "Seated by mistake…");
await host.check("seated-by-mistake");
await host.conclude("Take it back");
await host.shows(host.bookings, /Choir/);
const choir = (await bookingsOn(inDays(0))).find(({ name }) => name === "Choir");
assert.deepEqual([choir.stage, choir.table_ids], ["expected", ["T3", "T4"]]);
await finish();
