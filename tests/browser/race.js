// Two buyers want one seat. Then come a decline, a bank's challenge, a refund and a late payment.

import assert from "node:assert/strict";
import { PHONE, TABLET, device, finish, picture, sees, send, tap } from "./harness.js";

const event = (type, fields) => send({ type, cinema_id: "lumen/quay", ...fields });
const catalog = (hold_seconds) => event("configure", {
  name: "Lumen Quay", city: "Cork", timezone: "Europe/Dublin", currency: "EUR", hold_seconds, refunds: [{ seconds_before: 0, percent: 75 }],
  screens: [{ id: "1", rows: [{ row: "A", plan: "WW|####|##" }, { row: "B", plan: "##|####|##" }, { row: "C", seats: 10, seat_type: "premium" }] }],
  pricing: [{ rule: "seat_type", seat_type: "premium", percent: 150 }],
});
await catalog(600);
await event("schedule_show", { show_id: "s", screen_id: "1", movie: { id: "m", title: "Metropolis & <i>Co</i>" }, starts_at: new Date(Date.now() + 86400000), base_price: 1000 });

/** Stripe.js is stood in for: a card is whatever is typed, and a challenge is met at the stand-in for Stripe's API, at the second try. */
async function buyer(viewport) {
  const page = await device(viewport);
  await page.exposeFunction("meetChallenge", (secret) => fetch(`${process.env.STRIPE_URL}/challenge/${secret}`).then(() => {}));
  await page.route("https://js.stripe.com/v3/", (route) => route.fulfill({ contentType: "text/javascript", body: `window.Stripe = () => ({
    elements: () => ({ create: () => ({ mount: (place) => place.append(Object.assign(document.createElement("input"), { title: "Card" })) }) }),
    createPaymentMethod: async () => ({ paymentMethod: { id: document.querySelector("[title=Card]").value } }),
    handleNextAction: async ({ clientSecret }) => (window.hasFailed ? meetChallenge(clientSecret) : { error: (window.hasFailed = {}) }) })` }));
  await page.goto("/");
  for (const name of ["Cork", "Metropolis & <i>Co</i>", "Lumen Quay"]) await page.getByRole("link", { name }).tap();
  return page;
}

async function pay(page, card) {
  await page.getByTitle("Card").fill(card);
  await tap(page, "Pay");
}

const buyers = [await buyer(PHONE), await buyer(TABLET)];
// Neither request leaves until both are made.
const held = [];
for (const page of buyers) {
  await page.route("**/holds", (route) => held.push(route) === 2 && held.forEach((each) => each.continue()), { times: 1 });
  await tap(page, /^C5,/);
}
await sees(buyers[0], "you agree to be texted");
await sees(buyers[0], "If you cancel, you get 75% back until the start");
await picture(buyers[0], "seats-phone");
await Promise.all(buyers.map((page) => tap(page, "Hold C5 for €15.00")));
await Promise.all(buyers.map((page) => sees(page, /Your seats are held|Someone else has just taken C5/)));
const [winners, [loser]] = [true, false].map((has) => buyers.filter((page) => page.url().includes("/b/") === has));
assert.equal(winners.length, 1);
const [winner] = winners;
await loser.getByRole("button", { name: "C5, taken" }).waitFor();
await picture(loser, "seat-lost");

await pay(winner, "pm_declined");
await sees(winner, "Your card was declined");
assert.match(await winner.evaluate(() => document.activeElement.textContent), /^Your card was declined/);
await picture(winner, "declined");
await pay(winner, "pm_challenged");
await sees(winner, "that check did not open");
await tap(winner, "Try again");
await winner.getByRole("heading", { name: "Your ticket" }).waitFor();
await picture(winner, "ticket");
await tap(winner, "Cancel booking");
await sees(winner, "You will get back €11.25 of €15.00");
await tap(winner, "Cancel and refund");
await sees(winner, "Your refund of €11.25 has been sent");
await loser.getByRole("button", { name: "C5, Premium" }).waitFor();

// The loser chooses by keyboard, and the bank takes its time.
await catalog(15);
await loser.getByRole("button", { name: /^C5,/ }).press("ArrowUp");
await loser.keyboard.press("Space");
await tap(loser, "Hold B4 for €10.00");
await pay(loser, "pm_slow");
await sees(loser, "Paying…");
await sees(loser, "If your payment still goes through, it will be refunded in full");
await fetch(`${process.env.STRIPE_URL}/challenge/pi_2_secret`);
await sees(loser, /Your payment came too late, so you have no seats. Your refund of €10.00 has been sent/);
await picture(loser, "late");
await finish();
