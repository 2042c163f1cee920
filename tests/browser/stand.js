// What the scripts of the host stand share: a stand to tap at, and a network that misbehaves.

import assert from "node:assert/strict";
import { accessible, device, hostKey, key, picture, sees, tap, url } from "./harness.js";

const EVENTS = "**/v1/events";

/** A zone in which it is about 19:00 now, so that no script runs into the dawn or midnight. */
const hoursAhead = ((19 - new Date().getUTCHours() + 36) % 24) - 12;
export const timezone = `Etc/GMT${hoursAhead > 0 ? "-" : "+"}${Math.abs(hoursAhead)}`;

export function inMinutes(minutes) {
  return new Date(Math.ceil(Date.now() / 60000 + minutes) * 60000);
}

export function inDays(days) {
  return inMinutes(days * 24 * 60).toLocaleDateString("sv", { timeZone: timezone });
}

/** Reads a restaurant from the API, to check what the screen has claimed. */
export async function read(restaurant, path = "") {
  const address = `${url}/v1/restaurants/${encodeURIComponent(restaurant)}${path}`;
  const reply = await fetch(address, { headers: { Authorization: `Bearer ${key}` } });
  assert.equal(reply.status, 200, address);
  return reply.json();
}

export class Stand {
  constructor(page) {
    this.page = page;
    this.sheet = page.getByRole("dialog");
    const region = (name) => page.getByRole("region", { name });
    [this.line, this.floor, this.bookings, this.diary] = ["Line", "Floor", "Bookings", "Diary"].map(region);
  }

  static async signedIn(viewport, restaurant) {
    const page = await device(viewport);
    await page.goto(`/host?${new URLSearchParams({ restaurant })}#key=${hostKey}`);
    return new Stand(page);
  }

  /** Opens a sheet and taps one of its buttons. */
  async choose(place, subject, action, group) {
    await tap(place, subject);
    await tap(group ? this.sheet.getByRole("group", { name: group }) : this.sheet, action);
  }

  /** Does that, and waits until the sheet has closed by itself. */
  async act(place, subject, action, group) {
    await this.choose(place, subject, action, group);
    await this.sheetCloses();
  }

  /** Taps the button that ends a sheet. */
  async conclude(action) {
    await tap(this.sheet, action);
    await this.sheetCloses();
  }

  sheetCloses() {
    return this.sheet.waitFor({ state: "hidden" });
  }

  /** Waits for a row or a tile. */
  shows(place, name) {
    return place.getByRole("button", { name }).first().waitFor();
  }

  /** Waits for the last line to report something. */
  says(words) {
    return sees(this.page.locator("footer"), words);
  }

  /** Checks what is on the screen, once no reply is awaited, since a button is dimmed until then. */
  async check(name) {
    await this.page.locator("[aria-busy]").first().waitFor({ state: "hidden" });
    await picture(this.page, name);
    await accessible(this.page, name);
  }

  /** Taps twice at one spot, whatever is there by the second time. */
  async doubleTap({ x, y }) {
    await this.page.waitForFunction(() => !document.querySelector("[data-settling]"));
    const count = await this.page.evaluateHandle(() => {
      const count = { clicks: 0 };
      addEventListener("click", () => count.clicks++, { capture: true });
      return count;
    });
    // Both taps are sent at once, so that a busy machine cannot put a pause between them.
    const browser = await this.page.context().newCDPSession(this.page);
    const click = ["mousePressed", "mouseReleased"].map((type) => ({ type, x, y, button: "left", clickCount: 1 }));
    await Promise.all([...click, ...click].map((step) => browser.send("Input.dispatchMouseEvent", step)));
    await this.page.waitForFunction(({ clicks }) => clicks === 2, count);
  }

  /** Keeps the next request from the gateway. `arrived` resolves once it is made, and `release` lets it go. */
  async delayRequest(address = EVENTS) {
    let onRequest;
    const arrived = new Promise((resolve) => (onRequest = resolve));
    await this.page.route(address, (route) => onRequest(route), { times: 1 });
    return { arrived, release: async () => (await arrived).continue() };
  }

  /** Lets the next events take effect, and loses their replies. */
  loseReplies(times) {
    return this.page.route(EVENTS, (route) => route.fetch().then(() => route.abort()), { times });
  }

  /** Returns a list that gains every event that is sent from now on, with its idempotency key. */
  recordEvents() {
    const sent = [];
    this.page.on("request", (request) => {
      if (!request.url().endsWith("/v1/events")) return;
      sent.push({ ...request.postDataJSON(), key: request.headers()["idempotency-key"] });
    });
    return sent;
  }
}

/** Returns the middle of where the boxes overlap. */
export function middleOf(...boxes) {
  const [left, right] = [Math.max(...boxes.map((box) => box.x)), Math.min(...boxes.map((box) => box.x + box.width))];
  const [top, bottom] = [Math.max(...boxes.map((box) => box.y)), Math.min(...boxes.map((box) => box.y + box.height))];
  assert.ok(left < right && top < bottom, "the boxes do not overlap");
  return { x: (left + right) / 2, y: (top + bottom) / 2 };
}
