// The steps of a cinema's counter and door, for any script that needs them. Each expects its screen to be open.

import { sees, tap } from "./harness.js";

const TENDERS = { cash: "Paid in cash", terminal: "Paid by terminal", free: "Give free" };
const DIFFERENCES = { cash: "Exchange, paid in cash", terminal: "Exchange, paid by terminal", free: "Exchange at no charge" };

function heading(page, name) {
  return page.getByRole("heading", { name, exact: true }).waitFor();
}

/** `title` may be any part of a show's row, such as its time. The first row that has it is taken. */
function pickShow(page, title) {
  return page.locator(".desk-shows .row", { hasText: title }).first().tap();
}

async function pickSeats(page, seats) {
  for (const seat of seats) await page.getByRole("group", { name: "Seats", exact: true }).getByTitle(seat, { exact: true }).tap();
}

/** On the counter. Give `seats` or a `quantity`, and a `day` if it is not today. Returns the code, the booking's id and the price as shown. */
export async function sell(page, { title, day, seats = [], quantity, phone, tender = "cash" }) {
  if (day) await page.getByLabel("Day", { exact: true }).fill(day);
  await pickShow(page, title);
  await pickSeats(page, seats);
  if (quantity) await page.getByLabel("How many").fill(String(quantity));
  if (phone) await page.getByLabel("Mobile").fill(phone);
  await tap(page, /^Hold /);
  await heading(page, "Take payment");
  const price = await page.locator(".desk-work .figure").textContent();
  await tap(page, TENDERS[tender]);
  const code = await page.locator(".desk-code").textContent();
  const bookingId = (await page.locator(".desk-ticket .note").textContent()).replace("Booking ", "");
  await tap(page, "Next buyer");
  if (await page.getByRole("button", { name: "Other shows" }).isVisible()) await tap(page, "Other shows");
  return { code, bookingId, price };
}

/** On the bookings. Opens the one booking that a code, a phone or an id leads to, which the steps below then act on. */
export async function findBooking(page, text) {
  const before = await page.locator(".desk-work > *").elementHandle();
  await page.getByLabel("Code, phone, booking id or seat").fill(text);
  await tap(page, "Find");
  await page.waitForFunction((element) => !element.isConnected, before);
  await page.locator(".desk-ticket").waitFor();
}

/** With no `seats` and no `quantity`, all are given back. `inFull` is for a manager. Returns the quote that was shown first. */
export async function refundSeats(page, { seats = [], quantity, inFull = false } = {}) {
  await tap(page, "Give back tickets");
  for (const seat of seats) await page.getByRole("checkbox", { name: new RegExp(`^${seat}( |$)`) }).check();
  if (quantity) await page.getByLabel("How many").fill(String(quantity));
  if (!seats.length && !quantity) await tap(page, "Choose all");
  if (inFull) await page.getByLabel("The whole price").check();
  const quote = await page.locator(".desk-quote").innerText();
  await tap(page, /^Give back .* for /);
  await sees(page, "Given back: ");
  return quote;
}

/** `amount` is as the page writes it, such as £9.00. */
export async function handBack(page, amount) {
  await tap(page, `Hand back ${amount}`);
  await sees(page, `${amount} is noted as handed back.`);
}

/** Gives up `from`, or else all seats. Give a `title` for another show, and a `tender` if it costs more. Returns the quote. */
export async function exchange(page, { from, to = [], title, day, tender }) {
  await tap(page, "Exchange seats");
  await heading(page, "Exchange seats");
  const work = page.locator(".desk-work");
  for (const label of from ? await work.locator(".choice").all() : []) {
    await label.getByRole("checkbox").setChecked(from.includes((await label.textContent()).replace(" (used)", "")));
  }
  if (title) {
    await work.getByText("Another show", { exact: true }).tap();
    if (day) await work.getByLabel("Day", { exact: true }).fill(day);
    await pickShow(work, title);
  }
  await pickSeats(page, to);
  await work.locator(".desk-quote .lead").waitFor();
  const quote = await work.locator(".desk-quote").innerText();
  await tap(page, DIFFERENCES[tender] ?? "Exchange");
  await sees(page, /^Exchanged /);
  return quote;
}

/** On the door. A chosen show's tickets are let in however early it is. Without this, they are from an hour before. */
export async function chooseDoorShow(page, title) {
  await page.getByText("At this door:").tap();
  await page.locator(".desk-more .row", { hasText: title }).first().tap();
  await page.getByText("At this door:").tap();
}

/** On the door. Returns the result's title, such as `Admitted 2` or `Already used`, and the lines under it. */
export async function admitByCode(page, code) {
  await page.getByLabel("Ticket code").fill(code);
  const before = await page.locator(".desk-verdict").elementHandle();
  await page.getByLabel("Ticket code").press("Enter");
  await page.waitForFunction((element) => !element.isConnected, before);
  const verdict = page.locator(".desk-verdict", { hasNotText: "Checking…" });
  return { title: await verdict.getByRole("heading").textContent(), lines: await verdict.locator("h2 ~ p").allTextContents() };
}
