// One buyer books a stay and a trip on a phone. Each is refused once, changed by its seller, and cancelled.

import assert from "node:assert/strict";
import { PHONE, accessible, device, finish, picture, sees, send, tap } from "./harness.js";

const began = Date.now();
const day = (ahead) => new Date(began + ahead * 86400000).toISOString().slice(0, 10);
const hotel = (type, fields) => send({ type, hotel_id: "seaside/dunes", ...fields }, process.env.HOTEL_KEY);
const airline = (type, fields) => send({ type, ...fields }, process.env.FLIGHT_KEY);
const flight = (name, from, to, departs, arrives, seats, fare) => airline("configure", {
  flight_id: `swift/${name}`, from, to, departs_at: `${day(10)}T${departs}`, arrives_at: `${day(10)}T${arrives}`, currency: "EUR",
  cabins: [{ id: "economy", seats, fare }],
});

await Promise.all([
  hotel("configure", {
    name: "The Dunes & <i>Spa</i>", city: "Faro", timezone: "Europe/Lisbon", currency: "EUR", refunds: [{ seconds_before: 0, percent: 75 }],
    room_types: [
      { id: "double", rooms: ["101", "102", "103"], max_guests: 2, nightly_price: 8000 },
      { id: "sea_view", rooms: ["201"], max_guests: 2, nightly_price: 12000 },
      { id: "suite", rooms: ["301"], max_guests: 4, nightly_price: 20000 },
    ],
  }).then(() => hotel("set_rates", { room_type: "suite", from: day(10), until: day(10), min_nights: 3 })),
  flight("SW1", "JFK", "LAX", "09:00:00-05:00", "12:10:00-08:00", 2, 30000),
  flight("SW2", "JFK", "ORD", "08:00:00-05:00", "09:30:00-06:00", 50, 9000),
  flight("SW3", "ORD", "LAX", "10:45:00-06:00", "13:15:00-08:00", 50, 11000),
]);

const page = await device(PHONE);
const follow = (name) => page.getByRole("link", { name }).tap();
const bookingId = async () => (await page.getByText(/^Booking \S+\. /).textContent()).match(/^Booking (\S+)\. /)[1];

async function check(name, ...texts) {
  for (const words of texts) await sees(page, words);
  await picture(page, `travel-${name}`);
  await accessible(page, name);
}

await page.goto("/hotels");
await check("hotels", "Faro");
await follow("The Dunes & <i>Spa</i>");
await page.getByLabel("Arrival").fill(day(10));
await page.getByLabel("Departure").fill(day(12));
await sees(page, "€240.00 for 2 nights");
await tap(page, "One more: Sea view");
await hotel("hold", { booking_id: "rival", user_id: "rival", check_in: day(11), check_out: day(12), rooms: [{ room_type: "sea_view", quantity: 1 }] });
await tap(page, "Hold 1 room for €240.00");
const night = new RegExp(`Full on the night of \\w+,? ${Number(day(11).slice(8))} `);
await check("rooms", "Too few of those rooms are left", night, "the least stay is 3 nights", "Sleeps 2 · 3 left", "Europe/Lisbon");
await tap(page, "One more: Double");
await tap(page, "One more: Double");
await tap(page, "Hold 2 rooms for €320.00");
await check("rooms-held", "Your rooms are held", "To pay: €320.00", "75% back until the day of arrival begins in Faro");
await tap(page, "Pay with a test card");
await sees(page, "Paid: €320.00");
await page.getByRole("img", { name: "QR code of this ticket" }).waitFor();

await hotel("change_stay", { booking_id: await bookingId(), check_out: day(13) });
await check("stay-due", "Your stay is booked", "3 nights", "Still to pay: €160.00");
await tap(page, "Pay with a test card");
await sees(page, "Paid: €480.00");
await tap(page, "Cancel booking");
await check("stay-cancel", "You will get back €360.00 of €480.00");
await tap(page, "Cancel and refund");
await sees(page, "Your refund of €360.00 has been sent");
await follow("Hotels and your stays");
await page.getByRole("link", { name: /3 nights Cancelled/ }).waitFor();

await page.goto("/flights");
await page.getByLabel("From").fill(" jfk");
await page.getByLabel("To", { exact: true }).fill("lax");
await page.getByLabel("Day").fill(day(10));
await page.getByLabel("Passengers").selectOption("2");
await tap(page, "Search");
await tap(page, /^0?9:00 – 12:10 6.h.10.min · Direct.*€600\.00/);
await check("journey", "UTC−8");
await airline("hold", { itinerary_id: "swift/rival", user_id: "rival", passengers: 1, legs: [{ flight_id: "swift/SW1", cabin: "economy" }] });
await tap(page, "Hold 2 seats for €600.00");
await check("journeys", "Flight SW1 from JFK to LAX no longer has enough seats", "1 change: ORD (1 h 15 min)");
await tap(page, /^0?8:00 – 13:15.*€400\.00/);
await tap(page, "Hold 2 seats for €400.00");
await check("seats-held", "Your seats are held", "Change at ORD, with 1 h 15 min to wait");
await tap(page, "Pay with a test card");
await sees(page, "Paid: €400.00");

await flight("SW3", "ORD", "LAX", "11:45:00-06:00", "14:15:00-08:00", 50, 11000);
await sees(page, /Flight SW3 from ORD to LAX now leaves on .*11:45 \(UTC−6\)\. It was to leave on .*10:45/);
await tap(page, "Check in for SW2");
await check("check-in", "After that you cannot cancel the trip here");
await tap(page, "Check in");
await check("trip", "✓ Checked in", "only the airline can refund this trip");
assert.equal(await page.getByRole("button", { name: "Cancel booking" }).count(), 0);
await airline("cancel_flight", { flight_id: "swift/SW3" });
await check("trip-cancelled", "The airline has cancelled flight SW3", "Your refund of €400.00 has been sent", "Search for flights again");
await finish();
