// The steps of setting a restaurant up in the back office, for any script that needs one.

import { device, sees, tap } from "./harness.js";

export const { GATEWAY_MANAGER_KEY: managerKey, GATEWAY_ANALYST_KEY: analystKey } = process.env;

/** Opens the back office on a device of its own, whose clock is set to a time zone. */
export async function openOffice(viewport, key = managerKey, { timezoneId = "Europe/London", query = {} } = {}) {
  const page = await device(viewport);
  await (await page.context().newCDPSession(page)).send("Emulation.setTimezoneOverride", { timezoneId });
  await page.goto(`/office?${new URLSearchParams(query)}#key=${key}`);
  return page;
}

/** Returns one card of the set-up, such as `Floor`. */
export function topic(page, name) {
  return page.getByRole("region", { name, exact: true });
}

export function follow(page, name) {
  return page.getByRole("link", { name, exact: true }).tap();
}

export async function beginRestaurant(page, name) {
  await follow(page, "Set up a restaurant");
  await page.getByLabel("The name that guests see").fill(name);
}

/** What is left out stays as the page has suggested it. */
export async function confirmPlace(page, { timezone, country } = {}) {
  if (timezone) await page.getByRole("combobox", { name: "Time zone" }).selectOption(timezone);
  if (country) await page.getByLabel("Country of phone numbers").selectOption(country);
  await page.getByLabel("The time zone and the country are right").check();
}

export async function setBookingHours(page, from, until) {
  const hours = page.getByRole("group", { name: "Booking hours 1" });
  await hours.getByLabel("First booking").fill(from);
  await hours.getByLabel("Last booking").fill(until);
}

export async function allowOnlineBooking(page, largestParty = "") {
  await page.getByLabel("Guests can book online").check();
  await page.getByLabel("Largest party online").fill(String(largestParty));
}

export async function addDeposit(page, { currency, amount, smallestParty = "", kind = "deposit" }) {
  const card = topic(page, "Deposits and no-show fees");
  await tap(card, "Add a deposit");
  await card.getByLabel("Currency").selectOption(currency);
  await card.getByLabel("Amount per guest").last().fill(amount);
  await card.getByLabel("Smallest party").last().fill(String(smallestParty));
  await card.getByLabel("Kind").last().selectOption(kind);
}

/** Each rule is the hours before a booking, and the percentage that goes back until then. */
export async function setRefunds(page, rules) {
  const card = topic(page, "Refunds");
  for (const [place, [hours, percent]] of rules.entries()) {
    if (place > 0) await tap(card, "Add a refund rule");
    await card.getByLabel("Hours before").nth(place).fill(String(hours));
    await card.getByLabel("Percent").nth(place).fill(String(percent));
  }
}

/** Each table has 2, 4, 6 or 8 seats. */
export async function addTables(page, seatCounts) {
  for (const seats of seatCounts) await tap(page, `Add a table with ${seats} seats`);
}

/** Returns the sheet that shows what became of the file. */
export async function uploadFloor(page, content, name = "floor.csv") {
  const [chooser] = await Promise.all([page.waitForEvent("filechooser"), tap(page, "Upload a spreadsheet…")]);
  await chooser.setFiles({ name, mimeType: "application/octet-stream", buffer: Buffer.from(content) });
  return page.getByRole("dialog", { name });
}

/** Saves a new restaurant, and returns its id with what the page of its door offers. */
export async function openRestaurant(page) {
  await tap(page, "Open the restaurant");
  const bookingLink = await page.getByRole("textbox", { name: "Booking link" }).inputValue();
  return {
    id: new URL(page.url()).searchParams.get("restaurant"),
    bookingLink,
    joinLink: await page.getByRole("link", { name: "See what guests see" }).getAttribute("href"),
    snippet: await page.getByRole("textbox", { name: "Snippet" }).inputValue(),
  };
}

export async function save(page, label = "Save") {
  await tap(page, label);
  await sees(page, /^Saved\.$/);
}

/** Goes from the list of restaurants to one that takes bookings online. It returns what `openRestaurant` does. */
export async function setUpRestaurant(page, { name, timezone, country, hours, largestParty, deposit, refunds, tables = [2, 4] }) {
  await beginRestaurant(page, name);
  await confirmPlace(page, { timezone, country });
  if (hours) await setBookingHours(page, ...hours);
  await allowOnlineBooking(page, largestParty);
  if (deposit) await addDeposit(page, deposit);
  if (refunds) await setRefunds(page, refunds);
  await addTables(page, tables);
  return openRestaurant(page);
}
