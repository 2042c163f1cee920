// A chain's rooms of 80 tables with long names, on a tablet and on a phone, by day and by night.

import assert from "node:assert/strict";
import { PHONE, TABLET, device, finish, hostKey, sees, send, tap } from "./harness.js";
import { Stand, inMinutes, timezone } from "./stand.js";

const [HALL, GARDEN] = ["bistro/hall", "bistro/garden"];
const NAMES = ["Featherstonehaugh-Cholmondeley", "María de los Ángeles Fernández", "Wei", "عبد الرحمن بن محمد", "Okafor"];
const eighty = Array.from({ length: 80 }, (_, place) => place);
const capacityAt = (place) => [2, 4, 2, 6, 4][place % 5];

// The hall has a plan, with an aisle down its middle. The garden has only areas.
const hall = eighty.map((place) => {
  const column = place % 10;
  return { id: `T${place + 1}`, capacity: capacityAt(place), x: column < 5 ? column : column + 3, y: Math.floor(place / 10) };
});
const garden = eighty.map((place) => {
  const area = place < 50 ? "Conservatory" : "Terrace window";
  return { id: `${area} ${place + 1}`, capacity: capacityAt(place) };
});
await send({
  type: "configure", restaurant_id: HALL, name: "The Great Hall at Saint Pancras", timezone, tables: hall, mode: "suggest",
});
await send({
  type: "configure", restaurant_id: GARDEN, name: "Garden Rooms", timezone, tables: garden,
  sections: [{ tables: garden.slice(50).map(({ id }) => id), features: ["terrace"] }],
  joinable: [{ tables: ["Conservatory 1", "Conservatory 9", "Conservatory 20"] }],
});
for (const [restaurant_id, tables] of [[HALL, hall], [GARDEN, garden]]) {
  const event = (type, fields) => send({ type, restaurant_id, ...fields });
  await Promise.all(eighty.filter((place) => place % 3 === 1).map(async (place) => {
    const party_id = `seated-${place}`;
    await event("seat", { party_id, table_id: tables[place].id, size: 2 });
    await event("change_party", { party_id, name: NAMES[place % 5], tags: place % 4 === 0 ? ["Nut allergy"] : [] });
  }));
  for (const [place, name] of NAMES.entries()) {
    await event("reserve", { party_id: `booked-${place}`, name, size: 4, starts_at: inMinutes(30 + 20 * place) });
    await event("join", { party_id: `waiting-${place}`, name, size: 2, notes: place === 1 ? "In a wheelchair" : null });
  }
}

/** Fails if a table's name or state is cut off, or if one tile covers another. */
async function isReadable({ floor }) {
  const faults = await floor.evaluate((plan) => {
    const cut = [...plan.querySelectorAll(".table-id, .status")].filter((part) => part.scrollWidth > part.clientWidth + 1);
    const places = [...plan.querySelectorAll(".tile")].map((tile) => JSON.stringify(tile.getBoundingClientRect()));
    return [...cut.map((part) => part.textContent), ...(new Set(places).size === 80 ? [] : ["not 80 tiles"])];
  });
  assert.deepEqual(faults, []);
}
const boxOf = ({ floor }, id) => floor.getByRole("button", { name: new RegExp(`^${id} `) }).boundingBox();

const tablet = new Stand(await device(TABLET));
await tablet.page.goto(`/host#key=${hostKey}`);
await sees(tablet.page, "Choose a restaurant");
await tablet.check("choose-restaurant");
await tablet.page.getByRole("link", { name: "The Great Hall" }).tap();
await sees(tablet.page, "You call each party");
await isReadable(tablet);
const [t1, t2, t5, t6, t11, t80] = await Promise.all([1, 2, 5, 6, 11, 80].map((number) => boxOf(tablet, `T${number}`)));
assert.ok(t11.x === t1.x && t11.y > t1.y && t2.y === t1.y, "tables are not at their places");
assert.ok(t6.x - t5.x > t2.x - t1.x, "the aisle is missing");
assert.ok(t80.x + t80.width <= TABLET.width && t80.y + t80.height <= TABLET.height, "the room does not fit the screen");
await tablet.check("hall");

// A finger rests on a row while the line moves up. The tap still opens the party that it touched.
const row = tablet.line.getByRole("button", { name: /María/ });
const known = await tablet.page.evaluateHandle(async () => (await import("/assets/host-state.js")).state);
await row.hover();
await tablet.page.mouse.down();
await send({ type: "cancel", restaurant_id: HALL, party_id: "waiting-0" });
await tablet.page.waitForFunction((state) => state.stand.line.length === 4, known);
await tablet.page.mouse.up();
await tablet.sheet.getByRole("heading", { name: NAMES[1] }).waitFor();
await tablet.conclude(/^Call to T/);
await tablet.shows(tablet.line, /María.*Not answered/);

await tap(tablet.page, /switch restaurant/);
await tablet.check("switch-restaurant");
await tablet.sheet.getByRole("link", { name: "Garden Rooms" }).tap();
await tablet.shows(tablet.floor, /^Terrace window 80/);
await isReadable(tablet);
const [first, second, third] = await Promise.all([1, 9, 20].map((number) => boxOf(tablet, `Conservatory ${number}`)));
assert.ok(first.y === third.y && second.x - first.x < 1.2 * first.width, "tables that can be joined are not side by side");
await tablet.check("garden");
await tablet.page.emulateMedia({ colorScheme: "dark" });
await tap(tablet.page, "Floor");
await tablet.check("garden-dark");
await tablet.page.setViewportSize({ width: TABLET.height, height: TABLET.width });
await tap(tablet.page, "Tonight");
await isReadable(tablet);
await tablet.check("garden-upright");
await tablet.page.close();

const phone = await Stand.signedIn(PHONE, GARDEN);
await phone.shows(phone.line, /Featherstonehaugh/);
await phone.check("phone-line");
await tap(phone.line, /María/);
await phone.check("phone-party");
await phone.conclude("They walked away");
await phone.check("phone-undo");
await tap(phone.page, "Undo");
await phone.says("is back");
await tap(phone.page, "+ Add party");
await phone.check("phone-add");
await phone.conclude("Close");
await tap(phone.page, "Floor");
await isReadable(phone);
await phone.check("phone-floor");
await tap(phone.page, "Bookings");
await phone.shows(phone.bookings, /Okafor/);
await phone.check("phone-bookings");
await tap(phone.page, "Diary");
await phone.shows(phone.diary, /Okafor/);
await phone.check("phone-diary");
await tap(phone.diary, "Timeline");
await phone.check("phone-timeline");
await tap(phone.page, "Book");
await phone.sheet.getByLabel("Name").fill("Quinn");
await tap(phone.sheet, "22:00");
await phone.check("phone-book");
await tap(phone.sheet, /^Book: /);
await sees(phone.sheet, /Quinn, 2 guests, .* at 22:00/);
await finish();
