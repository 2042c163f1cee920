// Guests book, pay, change and cancel by themselves, from the restaurant's link and from a frame on the chain's site.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { askForCode, book, choose, codeTextedTo, dateIn, enterCode, pay, textTo, textsTo } from "./booking-steps.js";
import { Restaurant, doesNotSay, doubleTap, headed, inspect, loseReplies, phoneAt, reloadAsIf, shows, story } from "./guest-stage.js";
import { finish, key, picture, sees, tap, url } from "./harness.js";

const MARKUP = "<img src=x onerror=alert(1)> Zoë";
const HOURS = [{ from: "17:00", until: "22:00" }];

/** Nobody is texted an alert at night, so the restaurants are where it is about noon. That is never the browser's zone. */
const hoursEast = 12 - new Date().getUTCHours() || 1;
const timezone = `Etc/GMT${hoursEast > 0 ? "-" : "+"}${Math.abs(hoursEast)}`;
const date = dateIn(3, timezone);

async function read(restaurant, part) {
  const reply = await fetch(`${url}/v1/restaurants/${encodeURIComponent(restaurant.id)}/${part}`, { headers: { Authorization: `Bearer ${key}` } });
  assert.equal(reply.status, 200);
  return reply.json();
}

/** Opens a restaurant that has one table, for four. */
async function open(slug, reservations) {
  const settings = { timezone, tables: [{ id: "T1", capacity: 4 }], reservations: { online: true, hours: HOURS, ...reservations } };
  const restaurant = await Restaurant.open(slug, settings);
  const { booking, embed } = await read(restaurant, "links");
  return Object.assign(restaurant, { link: new URL(booking.url).pathname, embed });
}

/** Each booking of the day, as its name, size and local time. */
async function diary(restaurant) {
  const timeOf = (start) => new Date(start).toLocaleTimeString("en-GB", { timeZone: timezone, timeStyle: "short" });
  const reservations = await read(restaurant, `reservations?date=${date}`);
  return reservations.map(({ name, size, starts_at }) => [name, size, timeOf(starts_at)]);
}

await story("a guest books with a code, after some mistakes", async () => {
  const bistro = await open("online");
  const phone = await phoneAt(bistro.door);
  await phone.getByRole("link", { name: "Book a table for later" }).tap();
  await choose(phone, { size: 3, date });
  await shows(phone, "book-times", "22:00");
  await choose(phone, { time: "19:00" });
  await phone.getByLabel("Mobile").fill("12");
  await phone.getByLabel("Name").fill(MARKUP);
  await tap(phone, "Text me a code");
  await shows(phone, "book-bad-number", "We cannot text that number", "19:00 · 3 guests");
  await askForCode(phone, { phone: "07700 900810", notes: "No nuts" });
  await tap(phone, "Correct the number");
  const code = await askForCode(phone, { phone: "07700 900811" });
  assert.equal(await phone.getByLabel("Code").getAttribute("autocomplete"), "one-time-code");
  await enterCode(phone, code === "000000" ? "111111" : "000000");
  await shows(phone, "book-wrong-code", "That is not the code that we texted");
  await phone.reload();
  await doubleTap(phone, "Send the code again");
  assert.equal(await codeTextedTo("07700 900811", 2), code);

  // The time goes while the guest types. They choose another, and need no new code.
  await bistro.send("reserve", { party_id: "quick", name: "Quick", size: 2, starts_at: `${date} 19:00` });
  await enterCode(phone, ` ${code.slice(0, 3)} ${code.slice(3)}`);
  await shows(phone, "book-taken", "19:00 is no longer free", "struck out");
  await tap(phone, "19:00 is full");
  await shows(phone, "book-nearest", "nearest free times");
  await tap(phone.getByRole("dialog"), "20:30");
  assert.equal(await phone.getByLabel("Allergies or wishes").inputValue(), "No nuts");
  const mend = await loseReplies(phone, "**/reserve");
  await tap(phone, "Book the table");
  await shows(phone, "book-unanswered", "it will not book a second one");
  await mend();
  await tap(phone, "Try again");
  await phone.waitForURL("**/v/*");
  await shows(phone, "book-done", "Your table is booked", /^20:30$/, MARKUP, "+447700900811");
  assert.deepEqual(await diary(bistro), [["Quick", 2, "19:00"], [MARKUP, 3, "20:30"]]);
  assert.equal((await read(bistro, `reservations?date=${date}`))[1].notes, "No nuts");
  assert.equal((await textsTo("07700 900811")).filter((text) => text.includes("code is")).length, 2);
  await phone.goBack();
  await sees(phone, /You have a booking for .*20:30/);
});

await story("a full day offers others, and a text when a table comes free", async () => {
  const bistro = await open("alerts", { hours: [{ from: "19:00", until: "19:30" }] });
  await bistro.send("reserve", { party_id: "first", size: 4, starts_at: `${date} 19:00` });
  const phone = await phoneAt(`${bistro.link}?size=3&date=${date}`);
  await shows(phone, "book-full", "We are full on this day", "Days with a free table");
  await phone.locator("button.row").first().tap();
  await sees(phone, "19:15");
  assert.equal(await phone.getByLabel("Day", { exact: true }).inputValue(), dateIn(4, timezone));
  await tap(phone, "The day before");
  await tap(phone, "Text me if a table comes free");
  await phone.getByLabel("Earliest").selectOption("19:15");
  await shows(phone, "book-alert", "19:15 – 19:30 · 3 guests", "This is not a booking");
  await enterCode(phone, await askForCode(phone, { phone: "07700 900821" }));
  await shows(phone, "book-alert-set", "We will look out for a table");
  await bistro.send("cancel_reservation", { party_id: "first" });
  const [, link] = await textTo("07700 900821", /A table for 3 has come free: .*19:15.*(\/book\/[\w-]+)/);
  assert.equal(link, bistro.link);
});

await story("a deposit is declined, paid, carried over to another time and refunded in part", async () => {
  const refunds = [{ seconds_before: 86400, percent: 100 }, { seconds_before: 0, percent: 50 }];
  const bistro = await open("deposits", { currency: "EUR", deposits: [{ per_guest: 1000 }], refunds });
  const phone = await phoneAt(bistro.link);
  await choose(phone, { size: 3, date, time: "19:00" });
  await shows(phone, "book-terms", "Deposit: €30.00", /19:00: you get it all back/, /19:00: you get 50% back/, "nothing back",
    /move the booking online until .*19:00/);
  await phone.goBack();
  await book(phone, { time: "18:00", name: "Dara", phone: "07700 900831" });
  await phone.getByRole("timer").filter({ hasText: /^(10:00|9:\d\d)$/ }).waitFor();
  await doesNotSay(phone, /is booked/);
  await tap(phone, "Try a card that is declined");
  await shows(phone, "deposit-declined", "Your card was declined");
  await pay(phone);
  await shows(phone, "deposit-paid", "Your table is booked", "Deposit: €30.00");

  await tap(phone, "Change the booking");
  await choose(phone, { size: 4 });
  await shows(phone, "change-needs-more", "That needs €40.00 in advance", "You will get back €30.00 of €30.00");
  await doesNotSay(phone, /20:00/);
  await choose(phone, { size: 2, date: dateIn(0, timezone), time: "21:00" });
  await shows(phone, "change-lowers-refund", "If you then cancel, you get only 50% back", "cannot be moved online");
  await tap(phone, "Back to the times");
  await choose(phone, { date, time: "20:00" });
  await sees(phone.getByRole("dialog"), /20:00: you get it all back/);
  await doesNotSay(phone, /This change|ends sooner/);
  await tap(phone, "Yes, change it");
  await sees(phone, "Dara · 2 guests");
  await shows(phone, "changed", /^20:00$/, "Deposit: €30.00");
  assert.deepEqual(await diary(bistro), [["Dara", 2, "20:00"]]);

  // While the question is open, the staff move the booking to tonight, when only half goes back.
  await tap(phone, "Cancel the booking");
  await sees(phone, "You will get back €30.00 of €30.00");
  const [{ party_id }] = await read(bistro, `reservations?date=${date}`);
  await bistro.send("change_reservation", { party_id, starts_at: `${dateIn(0, timezone)} 21:00` });
  await phone.getByRole("dialog").waitFor({ state: "hidden" });
  await tap(phone, "Change the booking");
  await shows(phone, "change-fixed", "the day and time cannot be changed online", /^21:00$/);
  assert.deepEqual(await phone.locator(".times button").allInnerTexts(), ["21:00"]);
  await tap(phone, "Keep it as it is");
  await tap(phone, "Cancel the booking");
  await shows(phone, "deposit-cancel", "You will get back €15.00 of €30.00");
  await tap(phone, "Yes, cancel it");
  await shows(phone, "deposit-refunded", "Your booking is cancelled", "Your refund of €15.00 has been sent");
  await textTo("07700 900831", /We are refunding .*15/);
});

// This deployment has the test till and a hold lasts ten minutes, so these states are stood in for.
await story("Stripe's form, a bank's challenge and a payment that comes too late", async () => {
  const bistro = await open("stripe", { currency: "EUR", deposits: [{ per_guest: 1000 }] });
  const phone = await phoneAt(bistro.link);
  await book(phone, { date, name: "Sam", phone: "07700 900851" });
  await phone.addInitScript(() => (window.Stripe = () => ({
    elements: () => ({ create: () => ({ mount: (place) => place.append(Object.assign(document.createElement("input"), { id: "card", ariaLabel: "Card" })) }) }),
    createPaymentMethod: async () => ({ paymentMethod: { id: document.getElementById("card").value } }),
    handleNextAction: async ({ clientSecret }) => (window.challenge = clientSecret),
  })));
  const reloadWith = (deposit, party) => reloadAsIf(phone, (visit) => {
    visit.till = { provider: "stripe", publishable_key: "pk_test" };
    Object.assign(Object.assign(visit.party, party).deposit, deposit);
  });
  await reloadWith({});
  await phone.getByLabel("Card").fill("test_declined_card");
  // The countdown draws the page again each second, which must leave the form alone.
  await phone.getByRole("timer").filter({ hasNotText: await phone.getByRole("timer").innerText() }).waitFor();
  assert.equal(await phone.evaluate(() => document.activeElement.id), "card");
  await inspect(phone, "deposit-stripe");
  const [request] = await Promise.all([phone.waitForRequest("**/pay"), tap(phone, "Pay €20.00")]);
  assert.deepEqual(request.postDataJSON(), { method: "test_declined_card" });

  await phone.context().route("**/challenge", (route) => route.fulfill({ json: { client_secret: "pi_secret" } }));
  await reloadWith({ payments: ["unknown"] });
  await sees(phone, "We are waiting for your bank");
  await phone.waitForFunction(() => window.challenge === "pi_secret");
  await reloadWith({}, { trouble: "closed" });
  await headed(phone, "We are closed at the time you booked");
  assert.equal(await phone.getByRole("button", { name: /^Pay|We will be there/ }).count(), 0);
  await reloadWith({ state: "paid", payments: ["approved"], refundable: 2000 }, { trouble: "closed" });
  await shows(phone, "deposit-closed", "We are closed at the time you booked", "You will get back €20.00 of €20.00");
  await doesNotSay(phone, /is booked|We will be there/);
  await reloadWith({ state: "expired", payments: ["refunding"], refund: 2000 }, { stage: "left", left_because: "unpaid" });
  await shows(phone, "deposit-late", "Your table was released", "Your payment came too late. Your refund of €20.00 is on its way.");
});

await story("the chain's site frames the page and calls the API", async () => {
  const bistro = await open("framed", { currency: "EUR", deposits: [{ per_guest: 500, no_show_fee: true }] });
  const html = `<!doctype html><html lang="en"><meta name="viewport" content="width=device-width"><title>Chain</title>${bistro.embed}`;
  const site = createServer((_, reply) => reply.setHeader("Content-Type", "text/html").end(html)).listen(0, "127.0.0.1");
  await once(site, "listening");
  const origin = `http://127.0.0.1:${site.address().port}`;
  const phone = await phoneAt("about:blank");
  await phone.route(`${origin}/**`, (route) => route.continue());
  await phone.addInitScript(() => Object.defineProperty(window, "localStorage", { get: () => { throw new Error("refused"); } }));
  await phone.goto(origin);

  // This request has headers that need a preflight, and its refusal must be readable too.
  const refusal = await phone.evaluate(async ([address, starts_at]) => {
    const headers = { "Content-Type": "application/json", "Idempotency-Key": crypto.randomUUID() };
    const reply = await fetch(address, { method: "POST", headers, body: JSON.stringify({ size: 2, starts_at, phone: "07700 900840" }) });
    return [reply.status, (await reply.json()).code];
  }, [`${url}${bistro.link.replace("/book/", "/v1/doors/")}/reserve`, `${date} 19:00`]);
  assert.deepEqual(refusal, [428, "code_sent"]);

  const frame = phone.frameLocator("iframe");
  await choose(frame, { date, time: "19:00" });
  await sees(frame, "No-show fee: €10.00");
  await enterCode(frame, await askForCode(frame, { name: "Fran", phone: "07700 900841" }));
  await sees(frame, "Pay to keep your table");
  await picture(phone, "guest-framed");
  const [tab] = await Promise.all([phone.context().waitForEvent("page"), frame.getByRole("link", { name: "Go on to pay" }).tap()]);
  await pay(tab);
  await sees(frame, "Your table is booked");
  assert.deepEqual(await diary(bistro), [["Fran", 2, "19:00"]]);
  site.close().closeAllConnections();
});

await story("a refusal is in the guest's language, and a restaurant can stop taking bookings", async () => {
  const bistro = await open("auf-deutsch", { currency: "EUR", deposits: [{ per_guest: 1000 }] });
  const phone = await phoneAt(`${bistro.link}?date=${date}&size=99`, ["de-DE"]);
  await tap(phone, "19:00");
  await phone.getByLabel("Name").fill("Jo");
  await phone.locator("[name=phone]").fill("12");
  await tap(phone, "Code per SMS senden");
  await shows(phone, "book-de", "An diese Nummer können wir keine SMS senden", /Anzahlung: 20,00\s€/);
  await bistro.send("amend", { reservations: { online: false } });
  await headed(phone, "Online-Reservierungen sind gerade nicht möglich");
});

await finish();
