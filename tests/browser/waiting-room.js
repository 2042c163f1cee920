// A buyer on a phone comes before sales open, waits behind others, and buys a seat in a wide hall. Then it sells out.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { PHONE, accessible, device, finish, picture, sees, tap, url } from "./harness.js";

const SHOW = "/v1/cinemas/lumen%2Fquay/shows/premiere";
const MOBILE = "+353 85 012 3456";

async function call(path, body, headers = { Authorization: `Bearer ${process.env.CINEMA_KEY}` }) {
  const reply = await fetch(url + path, { method: "POST", headers, body: JSON.stringify(body) });
  assert.ok(reply.ok, await reply.clone().text());
  return reply.json();
}
const event = (type, fields) => call("/v1/events", { type, cinema_id: "lumen/quay", ...fields });
const amend = (fields) => event("amend_show", { show_id: "premiere", ...fields });
const inSeconds = (seconds) => new Date(Date.now() + seconds * 1000);
const heading = (page, name) => page.getByRole("heading", { name, exact: true }).waitFor();
const seat = (page, name) => page.getByRole("button", { name: new RegExp(`^${name},`) });

async function until(isSo) {
  for (const deadline = Date.now() + 60000; !(await isSo()); await new Promise((resume) => setTimeout(resume, 100))) {
    assert.ok(Date.now() < deadline, `it never came true that ${isSo}`);
  }
}

async function check(page, name) {
  await picture(page, name);
  await accessible(page, name);
}

async function goToShow(page) {
  await page.goto("/");
  for (const name of ["Cork", "Metropolis", "Waiting room"]) await page.getByRole("link", { name }).tap();
}

await event("configure", {
  name: "Lumen Quay", city: "Cork", timezone: "Europe/Dublin", currency: "EUR", refunds: [{ seconds_before: 3600, percent: 75 }],
  screens: [{ id: "1", rows: [{ row: "A", plan: "WC|####|DDDD" }, ...["B", "C", "D", "E"].map((row) => ({ row, seats: 200 }))] }],
});
await event("schedule_show", {
  show_id: "premiere", screen_id: "1", movie: { id: "m", title: "Metropolis" }, starts_at: inSeconds(86400), base_price: 1005,
  sales_open_at: inSeconds(1800), waiting_room: { state: "paused", per_minute: 1, at_once: 100, choosing_seconds: 300 },
});

// Somebody who comes early has a ticket, but no place yet. The clock is the test's, so that no poll is waited for.
const page = await device(PHONE);
const asked = [];
page.context().on("request", (request) => asked.push(`${request.method()} ${new URL(request.url()).pathname}`));
await page.clock.install();
const nextPoll = async () => {
  await page.clock.fastForward(31000);
  await page.clock.setSystemTime(Date.now());
};
await goToShow(page);
await sees(page, "gets a place at random");
await check(page, "queue-early");

// Others come until the draw puts at least two of them ahead, since the first is let in at once.
const ticket = await page.evaluate(() => JSON.parse(Object.entries(localStorage).find(([name]) => name.includes("queue"))[1]).value.ticket);
const turn = async () => (await fetch(`${url}${SHOW}/queue/${ticket}`)).json();
let ahead = 0;
while (ahead < 2) {
  await amend({ sales_open_at: inSeconds(1800) });
  await Promise.all(Array.from({ length: 8 }, () => call(`${SHOW}/queue`, {}, {})));
  await amend({ sales_open_at: inSeconds(-1) });
  await until(async () => (ahead = (await turn()).ahead) !== undefined);
}
await nextPoll();
await heading(page, "The queue is paused");
await sees(page, `${ahead} ahead of you`);

// The place outlasts a gateway that does not answer, a reload and a second tab.
await page.route("**/queue/*", (route) => route.abort(), { times: 1 });
await nextPoll();
await sees(page, "Your place is safe");
await amend({ waiting_room: { state: "on" } });
await until(async () => (await turn()).ahead === ahead - 1);
await page.reload();
await sees(page, `${ahead - 1} ahead of you`);
await sees(page, `About ${ahead} minutes to wait`);
await check(page, "queue-waiting");
const tab = await page.context().newPage();
await tab.goto(page.url());
await sees(tab, `${ahead - 1} ahead of you`);
await tab.close();
assert.equal(asked.filter((line) => line === `POST ${SHOW}/queue`).length, 1);
assert.ok(!asked.includes(`GET ${SHOW}`), "the seats were read while waiting");

await amend({ waiting_room: { per_minute: 6000 } });
await until(async () => (await turn()).state === "let_in");
await nextPoll();
await sees(page, /Time left to choose: [45]:\d\d/);
await sees(page, "The hall goes on beyond the edges");
await sees(page, "If you cancel, you get 75% back until 1 hour before the start");

// A seat for two is picked whole, and the far end of a row is reached by keyboard.
await seat(page, "A7").tap();
await sees(page, "Hold A7, A8 for €20.10");
await seat(page, "A8").tap();
await tap(page, "Zoom in");
await seat(page, "C101").tap();
await seat(page, "C101").press("End");
await page.keyboard.press("Space");
await check(page, "wide-hall");
await page.getByLabel("Mobile").fill("12");
await tap(page, "Hold C101, C200 for €20.10");
await sees(page, "This phone cannot be texted");
assert.equal(await page.getByLabel("Mobile").getAttribute("aria-invalid"), "true");

// The hold is made and its reply is lost. A reload finds it, and so does the show's page.
await page.getByLabel("Mobile").fill(MOBILE);
const made = new Promise((done) => page.route("**/holds", (route) => route.fetch().then(done), { times: 1 }));
await tap(page, "Hold C101, C200 for €20.10");
assert.equal((await made).status(), 200);
await page.reload();
await heading(page, "Your seats are held");
const booking = page.url();
await page.goto(`/?${new URLSearchParams({ cinema: "lumen/quay", show: "premiere" })}`);
await page.getByRole("link", { name: "You are holding C101, C200" }).tap();
await heading(page, "Your seats are held");
assert.equal(page.url(), booking);

await page.getByRole("button", { name: "Try a card that is declined" }).press("Enter");
await sees(page, "Your card was declined");
await page.keyboard.press("Tab");
assert.equal(await page.evaluate(() => document.activeElement.textContent), "Pay with a test card");
await check(page, "held");
await page.keyboard.press("Enter");
await heading(page, "Your ticket");
await page.getByRole("img", { name: "QR code" }).waitFor();
const purchase = await (await fetch(booking.replace("/b/", "/v1/bookings/"))).json();
await sees(page, purchase.ticket.code);

await tap(page, "Give back some tickets");
await page.getByLabel("C200").check();
await sees(page, "You will get back €7.54 of €10.05");
await check(page, "give-back");
await tap(page, "Give back C200");
await sees(page, "Your refund of €7.54 has been sent");
await event("admit", { booking_id: purchase.booking.booking_id, show_id: "premiere" });
await page.getByText("Used", { exact: true }).waitFor();
await check(page, "ticket");
await page.getByRole("link", { name: "Your tickets" }).tap();
await page.getByRole("link", { name: /Metropolis.*C101/ }).waitFor();

// The counter sells the rest. A later visitor is told so, and can have a phone's tickets texted again.
const { rows } = await (await fetch(url + SHOW)).json();
const seats = rows.flat().filter(({ taken }) => !taken).map(({ name }) => name);
await event("hold", { booking_id: "rest", show_id: "premiere", user_id: "counter", at_counter: true, seats });
await event("take_payment", { booking_id: "rest", tender: "cash", amount: seats.length * 1005 });
const late = await device(PHONE);
await goToShow(late);
await heading(late, "This show has sold out");
await picture(late, "sold-out");
await late.getByRole("link", { name: "Your tickets" }).tap();
await sees(late, "This browser has no tickets");
const textsWithLink = () => readFileSync(process.env.TEXTS_FILE, "utf8").split(new URL(booking).pathname).length;
const before = textsWithLink();
await late.getByLabel("mobile").fill(MOBILE);
await tap(late, "Text me my tickets");
await sees(late, "we are texting them to it now");
await check(late, "own-tickets");
await until(() => textsWithLink() > before);
await finish();
