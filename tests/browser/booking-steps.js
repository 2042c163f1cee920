// What a guest does to book a table online and pay for it. `place` is a page, or the frame that holds the booking page.

import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { setTimeout as pause } from "node:timers/promises";
import { sees, tap } from "./harness.js";

const PATIENCE_MS = 60000;

/** The texts that a number has been sent. The log shows only a number's last three digits, so a test's numbers must differ there. */
export async function textsTo(number) {
  const ending = number.replace(/\D/g, "").slice(-3);
  const lines = (await readFile(process.env.TEXTS_FILE, "utf8")).split("\n").slice(0, -1);
  return lines.filter((line) => new RegExp(`text to \\S*${ending}:`).test(line));
}

/** Waits until a number has been sent `count` texts that match, and returns the match in the latest. */
export async function textTo(number, pattern, count = 1) {
  for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline; await pause(50)) {
    const matches = (await textsTo(number)).map((text) => text.match(pattern)).filter(Boolean);
    if (matches.length >= count) return matches.at(-1);
  }
  assert.fail(`${number} was not texted ${pattern}, but: ${(await textsTo(number)).join("\n")}`);
}

/** The code in the latest text to a number, once it has had `count` of them. */
export async function codeTextedTo(number, count = 1) {
  return (await textTo(number, /code is (\d{6})/, count))[1];
}

/** The date that it will be in a time zone in some days, such as 2027-03-05. */
export function dateIn(days, timeZone) {
  const today = new Date().toLocaleDateString("sv", { timeZone });
  return new Date(Date.parse(today) + days * 24 * 3600 * 1000).toISOString().slice(0, 10);
}

/** Chooses what is given of a size, a date and a time such as "19:00". With `time: true` it takes the first that is free. */
export async function choose(place, { size, date, time }) {
  if (size) await place.getByRole("radio", { name: String(size), exact: true }).tap();
  if (date) await place.getByLabel("Day", { exact: true }).fill(date);
  if (time) await place.getByRole("button", { name: time === true ? /^\d\d:\d\d$/ : time, exact: true }).first().tap();
}

/** Fills in the guest's details, asks for a code, and returns the one that is texted. */
export async function askForCode(place, { name, phone, notes }) {
  const earlier = (await textsTo(phone)).filter((text) => text.includes("code is")).length;
  if (name) await place.getByLabel("Name").fill(name);
  await place.getByLabel("Mobile").fill(phone);
  if (notes) await place.getByLabel("Allergies or wishes").fill(notes);
  await tap(place, "Text me a code");
  await sees(place, "Confirm your number");
  return codeTextedTo(phone, earlier + 1);
}

export async function enterCode(place, code) {
  await place.getByLabel("Code").fill(code);
  await tap(place, /^(Book the table|Book and go on to pay|Ask for the text)$/);
}

/** Books on a page that is open at the booking link, and ends on the guest's own page. `booking` is as for the steps above. */
export async function book(page, booking) {
  await choose(page, { time: true, ...booking });
  await enterCode(page, await askForCode(page, booking));
  await page.waitForURL("**/v/*");
}

/** Pays the deposit at the test till, on the guest's own page. */
export async function pay(page) {
  await tap(page, "Pay with a test card");
  await sees(page, "You have paid it");
}
