// What the stories in guests.js are played with: a restaurant for each, guests' phones, and a bad network.

import assert from "node:assert/strict";
import { createHmac } from "node:crypto";
import { PHONE, accessible, device, key, picture, sees, tap, url } from "./harness.js";

/** It is `LINK_SECRET` of tests/on_kafka/harness/gateway.rs. A booking's link is only ever texted, so it is made here. */
const LINK_SECRET = "hunter2-hunter2-hunter2-hunter2-hunter2";

async function call(path, body) {
  const request = { method: body ? "POST" : "GET", headers: { Authorization: `Bearer ${key}` }, body: JSON.stringify(body) };
  const reply = await fetch(`${url}${path}`, request);
  assert.equal(reply.status, 200, await reply.clone().text());
  return reply.json();
}

/** A restaurant with a table for two and a table for four. */
export class Restaurant {
  static async open(slug, settings = {}) {
    const restaurant = Object.assign(new Restaurant(), { id: `bistro/${slug}` });
    await restaurant.send("configure", {
      name: "The Corner Table", timezone: "Europe/London", phone_region: "GB",
      tables: [{ id: "T1", capacity: 2 }, { id: "T2", capacity: 4 }], ...settings,
    });
    restaurant.door = new URL((await restaurant.stand()).join_link).pathname;
    return restaurant;
  }

  /** Opens one whose tables are all taken. */
  static async full(slug, settings) {
    const restaurant = await Restaurant.open(slug, settings);
    await restaurant.send("seat", { party_id: "at-t1", size: 2, table_id: "T1" });
    await restaurant.send("seat", { party_id: "at-t2", size: 4, table_id: "T2" });
    return restaurant;
  }

  send(type, fields) {
    return call("/v1/events", { type, restaurant_id: this.id, ...fields });
  }

  stand() {
    return call(`/v1/restaurants/${encodeURIComponent(this.id)}`);
  }

  async namesInLine() {
    return (await this.stand()).line.waiting.map((party) => party.name);
  }

  /** Sends an event about the party of this name, which is in line, has an offer or has just left. */
  async about(name, type, fields) {
    const { waiting, notified, left } = (await this.stand()).line;
    const { party_id } = [...waiting, ...notified, ...left].find((party) => party.name === name);
    return this.send(type, { party_id, ...fields });
  }

  /** Books a table, and returns the link that the guest is texted. */
  async book(fields) {
    const { party_id, link_stamp } = await this.send("reserve", fields);
    const mac = createHmac("sha256", LINK_SECRET).update(littleEndian(link_stamp));
    for (const part of ["v", this.id, party_id]) mac.update(littleEndian(Buffer.byteLength(part))).update(part);
    return `/v/${mac.digest().subarray(0, 16).toString("base64url")}`;
  }
}

function littleEndian(number) {
  const bytes = Buffer.alloc(8);
  bytes.writeBigInt64LE(BigInt(number));
  return bytes;
}

const phones = [];

/** A guest's phone, open at an address. `languages` are those that its browser asks for. */
export async function phoneAt(address, languages = ["en-GB"]) {
  const phone = await device(PHONE);
  phones.push(phone);
  await phone.context().addInitScript((value) => Object.defineProperty(navigator, "languages", { value }), languages);
  await phone.goto(address);
  return phone;
}

/** Plays one story, and puts its phones away. An argument on the command line picks the stories that have it in their name. */
export async function story(name, play) {
  if (!name.includes(process.argv[2] ?? "")) return;
  console.log(name);
  await play();
  await Promise.all(phones.splice(0).map((phone) => phone.context().close()));
}

export async function fillIn(phone, name, number) {
  await phone.getByLabel("Name").fill(name);
  if (number) await phone.getByLabel("Mobile").fill(number);
}

/** A new guest joins at the door, and is then on their own page. */
export async function joins(restaurant, name, number) {
  const phone = await phoneAt(restaurant.door);
  await fillIn(phone, name, number);
  await tap(phone, "Join the line");
  await phone.waitForURL("**/v/*");
  return phone;
}

export function headed(phone, name) {
  return phone.getByRole("heading", { name, exact: true }).waitFor();
}

/** Checks that a screen fits the phone, and that axe-core finds nothing serious on it. */
export async function inspect(phone, name) {
  await picture(phone, `guest-${name}`);
  await accessible(phone, name);
}

/** Waits until the page shows all of these words, and then inspects it. */
export async function shows(phone, name, ...words) {
  for (const each of words) await sees(phone, each);
  await inspect(phone, name);
}

export async function doesNotSay(phone, pattern) {
  assert.doesNotMatch(await phone.locator("body").innerText(), pattern);
}

/** Taps twice at the same spot, whatever has come under the finger by then. */
export async function doubleTap(phone, name) {
  const button = phone.getByRole("button", { name, exact: true });
  await button.tap({ trial: true });
  const { x, y, width, height } = await button.boundingBox();
  await Promise.all([1, 2].map(() => phone.mouse.click(x + width / 2, y + height / 2)));
}

/** Requests to these addresses arrive, and their replies are lost. Returns a function that mends the network. */
export async function loseReplies(phone, addresses) {
  await phone.route(addresses, (route) => route.fetch().then(() => route.abort()));
  return () => phone.unrouteAll({ behavior: "wait" });
}

/** Reloads the page with an edited copy of its state, for a state that a test cannot bring about in good time. */
export async function reloadAsIf(phone, edit) {
  const path = new URL(phone.url()).pathname.replace("/v/", "/v1/visits/").replace("/join/", "/v1/doors/");
  const state = await (await fetch(`${url}${path}`)).json();
  edit(state);
  await phone.unrouteAll({ behavior: "ignoreErrors" });
  // The stream is left without an answer, so that the page keeps what it has read.
  await phone.route(`**${path}`, (route) => route.request().headers().accept === "text/event-stream" || route.fulfill({ json: state }));
  await phone.reload();
}
