// A manager sets restaurants up, starting from a chain that has none. Then two managers edit one at once.

import assert from "node:assert/strict";
import { textTo } from "./booking-steps.js";
import { PHONE, TABLET, accessible, finish, hostKey, picture, sees, send, tap } from "./harness.js";
import {
  addDeposit, addTables, allowOnlineBooking, analystKey, beginRestaurant, confirmPlace, follow, managerKey, openOffice, openRestaurant,
  save, setBookingHours, setRefunds, setUpRestaurant, topic, uploadFloor,
} from "./office-steps.js";
import { Stand, inDays, middleOf, read } from "./stand.js";

const ID = "bistro/cafe-leon";
const settings = (id = ID) => read(id, "/settings");
const check = (page, name) => new Stand(page).check(`office-${name}`);
const table = (page, id) => page.getByRole("button", { name: new RegExp(`^Table ${id},`) });
const nameField = (page) => page.getByLabel("The name that guests see");
const warnsOfLeaving = (page) => page.evaluate(() => !dispatchEvent(new Event("beforeunload", { cancelable: true })));

async function drag(page, dragged, [x, y], way) {
  await page.getByRole("group", { name: "Plan" }).evaluate((plan) => plan.scrollIntoView({ block: "center" }));
  const from = middleOf(await dragged.boundingBox());
  const to = await page.locator(".grid").evaluate((grid, place) => {
    const [box, count] = [grid.getBoundingClientRect(), (name) => Number(grid.style.getPropertyValue(name))];
    return { x: box.x + ((place.x + 0.5) * box.width) / count("--columns"), y: box.y + ((place.y + 0.5) * box.height) / count("--rows") };
  }, { x, y });
  if (way === "mouse") {
    await page.mouse.move(from.x, from.y);
    await page.mouse.down();
    await page.mouse.move(to.x, to.y, { steps: 3 });
    return page.mouse.up();
  }
  const screen = await page.context().newCDPSession(page);
  const steps = [["touchStart", [from]], ["touchMove", [{ x: to.x, y: from.y }]], ["touchMove", [to]], ["touchEnd", []]];
  for (const [type, touchPoints] of steps) await screen.send("Input.dispatchTouchEvent", { type, touchPoints });
}

// An owner with a fresh key is led from the host stand to the set-up, where the device suggests the place.
const owner = await openOffice(TABLET, managerKey, { timezoneId: "Europe/Madrid" });
await sees(owner, "This chain has no restaurant yet");
await check(owner, "welcome");
await owner.goto("/host");
await sees(owner, "This chain has none yet");
await beginRestaurant(owner, "  Café   León ");
await sees(owner, `Its id will be ${ID},`);
assert.equal(await owner.getByRole("combobox", { name: "Time zone" }).inputValue(), "Europe/Madrid");
assert.equal(await owner.getByLabel("Country of phone numbers").inputValue(), "ES");
const firstFault = () => owner.evaluate(() => document.querySelector("input:invalid, select:invalid")?.validationMessage);
assert.match(await firstFault(), /box/);
await confirmPlace(owner);
assert.equal(await firstFault(), "Add at least one table.");
await setBookingHours(owner, "18:00", "22:30");
await topic(owner, "Hours for bookings").getByLabel("Mon").uncheck();
await tap(owner, "Add closed dates");
await owner.getByLabel("First day").fill(inDays(40));
await allowOnlineBooking(owner, 6);
await addDeposit(owner, { currency: "EUR", amount: "ten", smallestParty: 2 });
await sees(owner, "Type an amount such as 10.00.");
await owner.getByLabel("Amount per guest").fill("10.555");
await sees(owner, "Do you mean 10.55 or 10555?");
assert.equal(await owner.locator("option[value=ANG]").count(), 0);
await owner.getByLabel("Amount per guest").fill("12,5 €");
await sees(owner, "A deposit of €12.50 for each guest in parties of 2 or more, every day.");
await setRefunds(owner, [[720, 100], [2, 50]]);

const amounts = [
  ["10", "GBP", 1000], ["£12.50", "GBP", 1250], ["1.500,00", "EUR", 150000], ["1,500.00", "USD", 150000], ["15,-", "EUR", 1500],
  [".5", "USD", 50], ["￥３，０００", "JPY", 3000], ["3 000", "HUF", 300000], ["2.500", "KWD", 2500], ["10 eur", "EUR", 1000],
  ["10.50", "JPY"], ["2.505", "KWD"], ["$10", "GBP"], ["-5", "EUR"], ["0", "EUR"], ["0.500", "EUR"], ["1.2.3", "EUR"], ["1e3", "EUR"], ["", "EUR"],
  ["10.555", "USD"], ["1,500", "USD"],
];
const readAmounts = await owner.evaluate(async (cases) => {
  const { readAmount } = await import("/assets/office-money.js");
  return cases.map(([typed, currency]) => [typed, currency, readAmount(typed, currency)].filter((it, place) => place < 2 || typeof it === "number"));
}, amounts);
assert.deepEqual(readAmounts, amounts);

// The floor is drawn with taps, the mouse and the keys.
await addTables(owner, [2, 4]);
await drag(owner, owner.getByRole("button", { name: "Add a table with 6 seats" }), [4, 2], "mouse");
await drag(owner, table(owner, "1"), [2, 1], "mouse");
await table(owner, "2").focus();
for (const key of ["ArrowDown", "ArrowDown", "ArrowLeft", "ArrowLeft", "Enter"]) await owner.keyboard.press(key);
await owner.getByLabel("Name or number").fill("3");
assert.equal(await firstFault(), "Another table has this name.");
await owner.getByLabel("Name or number").fill("<b>Bar</b>");
await check(owner, "table");
await tap(owner, "Done");
await check(owner, "floor");

// The page asks before unsaved work is left, and a reply that is lost makes one restaurant.
assert.ok(await warnsOfLeaving(owner));
await follow(owner, "Reports");
await tap(owner, "Keep editing");
await check(owner, "new");
await new Stand(owner).loseReplies(1);
const made = await openRestaurant(owner);
await sees(owner, "The door is open");
await check(owner, "door");
const links = await read(ID, "/links");
assert.deepEqual(made, { id: ID, bookingLink: links.booking.url, joinLink: links.join.url, snippet: links.embed });
assert.equal(await owner.getByRole("img", { name: "QR code for the door" }).locator("path").getAttribute("d"), links.join.qr.path);
await owner.emulateMedia({ media: "print" });
assert.equal((await owner.locator("main").innerText()).replace(/\n+/g, " "), `Café León Scan to join the line or book a table ${links.join.url}`);
await picture(owner, "office-sign");
await owner.emulateMedia({ media: "screen" });
const first = await settings();
assert.deepEqual([first.version, first.name, first.timezone, first.phone_region], [1, "Café León", "Europe/Madrid", "ES"]);
assert.deepEqual(first.tables, [
  { id: "1", capacity: 2, x: 2, y: 1 }, { id: "<b>Bar</b>", capacity: 4, x: 0, y: 2 }, { id: "3", capacity: 6, x: 4, y: 2 },
]);
assert.deepEqual(first.reservations, {
  hours: [{ days: ["tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"], from: "18:00", until: "22:30" }],
  closed_dates: [{ from: inDays(40), until: inDays(40) }], online: true, max_online_size: 6, turn_times: [],
  currency: "EUR", deposits: [{ per_guest: 1250, min_size: 2 }],
  refunds: [{ seconds_before: 720 * 3600, percent: 100 }, { seconds_before: 7200, percent: 50 }],
});

// A device on UTC suggests no zone. A namesake gets another id, even one that was made while the form was open.
const partner = await openOffice(PHONE, managerKey, { timezoneId: "UTC" });
await beginRestaurant(partner, "Cafe Leon");
await sees(partner, `Its id will be ${ID}-2,`);
assert.equal(await partner.getByRole("combobox", { name: "Time zone" }).inputValue(), "");
await confirmPlace(partner, { timezone: "Asia/Kolkata" });
await addTables(partner, [2]);
await follow(owner, "Restaurants");
assert.equal((await setUpRestaurant(owner, { name: "Café León" })).id, `${ID}-2`);
await tap(partner, "Open the restaurant");
await sees(partner, "has been set up in the meantime");
assert.equal((await openRestaurant(partner)).id, `${ID}-3`);
await check(partner, "door-phone");
assert.deepEqual([(await settings(`${ID}-2`)).timezone, (await settings(`${ID}-3`)).phone_region], ["Europe/Madrid", "IN"]);

// A spreadsheet is asked about and shown before it counts, and saving keeps what the page does not show.
await send({
  type: "amend", restaurant_id: ID, hold_seconds: 77, cleaning: true, closes_at: "03:00", reservations: { grace_seconds: 60 },
  sections: [{ tables: ["1", "<b>Bar</b>"], features: ["patio"], min_size: 2 }], joinable: [{ tables: ["1", "3", "<b>Bar</b>"], lost_seats: 1 }],
});
const before = await settings();
await owner.goto(`/office?${new URLSearchParams({ restaurant: ID })}`);
let sheet = await uploadFloor(owner, "Table,Seats\n1,two\n");
await sees(sheet, 'Line 2: the number of seats is not a whole number: "two"');
await tap(sheet, "Close");
sheet = await uploadFloor(owner, Buffer.from("Wo;Wieviel\n1;2\n3;8\nSalón;4\n", "latin1"));
for (const [label, answer] of [["Alphabet", "windows-1252"], ["tables' names", "Wo"], ["the seats", "Wieviel"]]) {
  await sheet.getByLabel(label).selectOption(answer);
  await tap(sheet, "Read the file");
}
await sees(sheet, "3 tables with 14 seats");
await sees(sheet, "will be removed: <b>Bar</b>.");
await sees(sheet, "8 (was 6)");
await check(owner, "preview");
await tap(sheet, "Use this floor");
await tap(owner, "Put all on the plan");
await table(owner, "1").tap();
await owner.getByLabel("Name or number").fill("Window");
await tap(owner, "Done");
await owner.getByLabel("Largest party online").fill("");
assert.deepEqual(await settings(), before);
await save(owner);
assert.ok(!(await warnsOfLeaving(owner)));
delete before.reservations.max_online_size;
assert.deepEqual(await settings(), {
  ...before, version: before.version + 1,
  tables: [{ id: "Window", capacity: 2, x: 2, y: 1 }, { id: "3", capacity: 8, x: 4, y: 2 }, { id: "Salón", capacity: 4, x: 0, y: 0 }],
  sections: [{ ...before.sections[0], tables: ["Window"] }], joinable: [{ tables: ["Window", "3"], lost_seats: 1 }],
});

// Of two managers, the slower is told, keeps what was typed, and undoes nothing of the other's unasked.
await partner.goto(`/office?${new URLSearchParams({ restaurant: ID })}`);
await drag(partner, table(partner, "Salón"), [1, 3], "touch");
await sees(partner, "Table Salón is in column 2, row 4.");
await check(partner, "floor-phone");
await nameField(partner).fill("León Tapas");
await partner.getByLabel("Largest party online").fill("3");
await nameField(owner).fill("León Centro");
await setBookingHours(owner, "12:00", "23:00");
await owner.getByLabel("Largest party online").fill("5");
await save(owner);
await tap(partner, "Save");
await sees(partner, "They changed: name, hours for bookings, online booking.");
await sees(partner, "León Centro");
await check(partner, "clash");
assert.equal((await settings()).name, "León Centro");
assert.deepEqual([await nameField(partner).inputValue(), await partner.getByLabel("First booking").inputValue()], ["León Tapas", "12:00"]);
await tap(partner.getByRole("group", { name: "Their online booking" }), "Take theirs");
await save(partner, "Save mine over theirs");
const { name, tables, reservations } = await settings();
assert.deepEqual([name, reservations.hours[0].from, reservations.max_online_size, tables[2].y], ["León Tapas", "12:00", 5, 3]);

// A floor that would leave a booking without a table is refused, and the edit stays.
await send({ type: "reserve", restaurant_id: ID, party_id: "big", name: "Grande", size: 8, starts_at: `${inDays(3)} 04:00`, accepted: true });
await table(partner, "3").tap();
await tap(partner, "Remove the table");
await tap(partner, "Save");
await sees(partner, "Your changes are not saved. A booking would have no table");
await partner.getByRole("link", { name: /Grande · 8 guests · .*04:00/ }).waitFor();
await tap(partner, "Undo");
await sees(partner, "No changes.");

// At the stand, a host asks for a deposit and sees it paid. A cancellation says what goes back, by who cancels.
const stand = await Stand.signedIn(TABLET, ID);
const day = new Date(Date.now() + 2 * 86400000).toLocaleDateString("sv", { timeZone: "Europe/Madrid" });
await send({ type: "amend", restaurant_id: ID, reservations: { hours: [{ from: "12:00", until: "23:00" }], refunds: [{ seconds_before: 720 * 3600, percent: 100 }] } });
const depositOf = async (guest) => (await read(ID, `/diary?date=${day}`)).reservations.find((party) => party.name === guest).deposit;
const pay = async (guest) => send({ type: "pay", restaurant_id: ID, booking_id: (await depositOf(guest)).booking_id, payment_key: guest, method: "test_card" });
await tap(stand.page, "Book");
for (const [label, value] of [["Day", day], ["Time", "19:00"], ["Name", "Ana"], ["Mobile, for texts", "612 345 871"]]) {
  await stand.sheet.getByLabel(label, { exact: true }).fill(value);
}
await stand.sheet.getByLabel("Ask for a deposit").check();
await stand.check("office-stand-form");
await tap(stand.sheet, /^Book:/);
await sees(stand.sheet, "Deposit €25.00 due by");
await textTo("871", /25\.00 EUR/);
await stand.conclude("Show in the diary");
const second = { type: "reserve", restaurant_id: ID, party_id: "bo", name: "Bo", size: 2, phone: "612345872", take_deposit: true };
await send({ ...second, starts_at: `${day} 21:30` });
await Promise.all(["Ana", "Bo"].map(pay));
await stand.shows(stand.diary, /Bo.*€25.00 paid/);
await stand.choose(stand.diary, /Ana.*€25.00 paid/, "Cancel booking…");
await stand.check("office-stand-cancel");
await stand.conclude(/^The guest cancels\s*€25.00 is kept/);
await stand.choose(stand.diary, /Bo/, "Cancel booking…");
await stand.conclude(/^The restaurant cancels\s*€25.00 goes back/);
await stand.shows(stand.diary, /Bo.*€25.00 refunded/);
await tap(stand.diary, /Ana.*€25.00 kept/);
await stand.shows(stand.sheet, "Show phone");
assert.equal(await stand.sheet.getByRole("button", { name: /Refund/ }).count(), 0);

// A manager can give a kept deposit back.
await follow(partner, "Host stand");
const managers = new Stand(partner);
await tap(partner, "Diary");
await partner.locator("input[type=date]").fill(day);
await managers.choose(managers.diary, /Ana/, "Refund deposit…");
await managers.conclude("Refund €25.00");
await managers.shows(managers.diary, /Ana.*€25.00 refunded/);
await managers.check("office-stand-refunded");
assert.deepEqual([(await depositOf("Ana")).refund, (await depositOf("Bo")).refund], [2500, 2500]);

// What the terms have kept is still shown when the guest books again, and a manager can give that back too.
await send({ type: "amend", restaurant_id: ID, reservations: { refunds: [{ seconds_before: 0, percent: 40 }] } });
await send({ ...second, party_id: "cy", name: "Cy", phone: "612345873", starts_at: `${day} 20:00` });
await pay("Cy");
await managers.choose(managers.diary, /Cy.*€25.00 paid/, "Cancel booking…");
await managers.conclude(/^The guest cancels\s*€10.00 goes back/);
await managers.act(managers.diary, /Cy.*partly kept/, "Book again");
await managers.choose(managers.diary, /Cy.*€15.00 was kept for cancelling, and does not come off the bill/, "Refund deposit…");
await managers.check("office-stand-partly-kept");
await managers.conclude("Refund €15.00");
await managers.shows(managers.diary, /Cy.*Deposit €25.00 refunded/);

// Closing a date names the bookings that it touches, and each leads to its day in the diary.
await owner.reload();
await owner.getByLabel("First day").fill(day);
await save(owner);
await check(owner, "warning");
await stand.page.goto(await owner.getByRole("link", { name: /Cy · 2 guests · .*20:00/ }).getAttribute("href"));
await stand.shows(stand.diary, /Cy/);

// Pages keep their place through a reload and Back.
await follow(owner, "Door and links");
await sees(owner, "On your own site");
await owner.reload();
await sees(owner, "On your own site");
await owner.goBack();
assert.equal(await nameField(owner).inputValue(), "León Tapas");
await follow(owner, "Compare seating");
await owner.getByRole("heading", { level: 1 }).waitFor();

// Each key sees only what it may use.
const other = stand.page;
await other.goto(`/office#key=${hostKey}`);
await sees(other, "This key is for the host stand.");
await accessible(other, "the back office's refusal");
await follow(other, "Open the host stand");
await sees(other, "Choose a restaurant");
await other.goto(`/office?page=setup&restaurant=${ID}`);
await other.getByLabel("Your chain's key").fill(` ${analystKey} `);
await tap(other, "Sign in");
await other.getByRole("link", { name: "Reports" }).waitFor();
assert.deepEqual(await other.getByRole("navigation", { name: "Back office" }).getByRole("link").allInnerTexts(), ["Reports"]);
await tap(other, "Sign out");
await sees(other, "This key is for the host stand.");

await finish();
