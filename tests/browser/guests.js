// The door's page and the visit's page on guests' phones, through all that can happen to a party.

import assert from "node:assert/strict";
import {
  Restaurant, doesNotSay, doubleTap, fillIn, headed, inspect, joins, loseReplies, phoneAt, reloadAsIf, shows, story,
} from "./guest-stage.js";
import { finish, sees, tap } from "./harness.js";

const DAY_MS = 24 * 3600 * 1000;
const MARKUP = "<img src=x onerror=alert(1)> Zoë";
const link = (phone, name) => phone.getByRole("link", { name });
const remembered = (phone) => phone.evaluate(() => Object.keys(localStorage));
const dateIn = (days) => new Date(Date.now() + days * DAY_MS).toISOString().slice(0, 10);

await story("a guest joins, moves up, is called and dines", async () => {
  const bistro = await Restaurant.full("dines", { sections: [{ tables: ["T1"], features: ["patio"] }] });
  for (const name of ["Ann", "Ben"]) await bistro.send("join", { party_id: name, name, size: 2 });
  const phone = await phoneAt(bistro.door);
  await phone.getByRole("radio", { name: "4" }).tap();
  await phone.getByRole("checkbox", { name: "Patio" }).tap();
  await sees(phone, "none of our tables suits that");
  await phone.getByRole("radio", { name: "2" }).tap();
  await phone.getByRole("checkbox", { name: "Patio" }).tap();
  await fillIn(phone, MARKUP, "07700 900123");
  await shows(phone, "door", /number 3 in line, with a wait of/, /you agree to be texted/);
  await doubleTap(phone, "Join the line");
  await shows(phone, "waiting", "No. 3", /^Wait: /, "2 parties ahead", "We will text you", "+447700900123", MARKUP);
  assert.deepEqual(await bistro.namesInLine(), ["Ann", "Ben", MARKUP]);

  const longestWait = async () => Number((await phone.getByText(/^Wait: /).innerText()).match(/(\d+)\D*$/)[1]);
  const waitAtThird = await longestWait();
  await bistro.about("Ann", "cancel");
  await sees(phone, "1 party ahead");
  await bistro.about("Ben", "cancel");
  await sees(phone, "Nobody ahead");
  await sees(phone, "No. 1");
  assert.ok((await longestWait()) < waitAtThird, "the wait did not follow the line");

  await bistro.send("free_table", { table_id: "T1" });
  await phone.getByRole("timer").filter({ hasText: /^[345]:\d\d$/ }).waitFor();
  await shows(phone, "ready", "Your table is ready", /We are holding T1 for you until \d\d:\d\d/);
  await bistro.about(MARKUP, "withdraw");
  await shows(phone, "withdrawn", "no longer available. You keep your place");
  await bistro.send("free_table", { table_id: "T2" });
  await sees(phone, "We are holding T2");
  const mend = await loseReplies(phone, "**/confirm");
  await doubleTap(phone, "We are on our way");
  await sees(phone, "See you soon");
  await mend();
  await inspect(phone, "on-the-way");

  await bistro.about(MARKUP, "seat");
  await shows(phone, "seated", "Enjoy your meal", "You are at T2");
  await bistro.send("free_table", { table_id: "T2" });
  await shows(phone, "finished", "Thank you for coming");
  assert.deepEqual(await remembered(phone), []);
  await phone.goto(bistro.door);
  await sees(phone, "A table is free now");
});

await story("one phone takes one place, unless it asks for two", async () => {
  const bistro = await Restaurant.full("one-place");
  const phone = await phoneAt(bistro.door);
  const otherTab = await phone.context().newPage();
  await otherTab.goto(bistro.door);
  await fillIn(otherTab, "Eva again");
  await fillIn(phone, "Eva", "07700 900201");
  await tap(phone, "Join the line");
  await headed(phone, "You are in line");
  const place = phone.url();
  await tap(otherTab, "Join the line");
  await otherTab.waitForURL(place);
  await otherTab.close();
  await phone.goto(bistro.door);
  await phone.waitForURL(place);

  const otherBrowser = await phoneAt(bistro.door);
  await fillIn(otherBrowser, "Eva B", "+44 7700 900201");
  await tap(otherBrowser, "Join the line");
  await shows(otherBrowser, "phone-in-line", "This number is already in line");
  await tap(otherBrowser, "No, we are already in line");
  await sees(otherBrowser, "You keep the place that you have");
  assert.deepEqual(await bistro.namesInLine(), ["Eva"]);

  await link(phone, "Add another party").tap();
  await fillIn(phone, "Eva's parents", "07700 900201");
  await tap(phone, "Join the line");
  await doubleTap(phone, "Yes, add a second party");
  await sees(phone, "No. 2");
  await phone.goto(bistro.door);
  await shows(phone, "places", "Your places", "Eva's parents");
  await link(phone, /^Eva ·/).tap();
  await phone.waitForURL(place);
  assert.deepEqual(await bistro.namesInLine(), ["Eva", "Eva's parents"]);
});

await story("a join whose reply is lost takes one place", async () => {
  const bistro = await Restaurant.full("lost-join");
  for (const [name, recover] of [["Tapper", (phone) => tap(phone, "Join the line")], ["Reloader", (phone) => phone.reload()]]) {
    const phone = await phoneAt(bistro.door);
    await fillIn(phone, name);
    const mend = await loseReplies(phone, "**/v1/doors/*/join");
    await tap(phone, "Join the line");
    await shows(phone, "join-unanswered", "you may be in line already");
    await mend();
    await recover(phone);
    await headed(phone, "You are in line");
  }
  assert.deepEqual(await bistro.namesInLine(), ["Tapper", "Reloader"]);
});

await story("a browser that stores nothing can still join", async () => {
  const bistro = await Restaurant.full("no-storage");
  const phone = await phoneAt(bistro.door);
  await phone.addInitScript(() => Object.defineProperty(window, "localStorage", { get: () => { throw new Error("refused"); } }));
  await phone.reload();
  await fillIn(phone, "Ines");
  const mend = await loseReplies(phone, "**/v1/doors/*/join");
  await tap(phone, "Join the line");
  await sees(phone, "you may be in line already");
  await mend();
  await tap(phone, "Join the line");
  await headed(phone, "You are in line");
  assert.deepEqual(await bistro.namesInLine(), ["Ines"]);
});

await story("a number is shown back and corrected", async () => {
  const bistro = await Restaurant.full("number");
  const phone = await joins(bistro, "Omar", "07700 900");
  await shows(phone, "no-number", "We have no number that we can text");
  await doesNotSay(phone, /will text/);
  await tap(phone, "Add a number");
  await phone.getByLabel("Mobile").fill("12");
  await tap(phone, "Save the number");
  await shows(phone, "bad-number", "We cannot text that number");
  await phone.getByLabel("Mobile").fill("07700 900301");
  await doubleTap(phone, "Save the number");
  await sees(phone, "+447700900301");
  await sees(phone, "We will text you");

  await bistro.about("Omar", "report_undelivered");
  await shows(phone, "undelivered", "Our text did not reach you");
  await doesNotSay(phone, /will text/);
  const mend = await loseReplies(phone, "**/phone");
  await tap(phone, "Correct the number");
  await phone.getByLabel("Mobile").fill("07700 900302");
  await tap(phone, "Save the number");
  await shows(phone, "number-unanswered", "no answer yet about your new number");
  await mend();
  await tap(phone, "Try again");
  await phone.getByRole("button", { name: "Correct the number" }).waitFor();
  await sees(phone, "+447700900302");
  await phone.goto(bistro.door);
  await sees(phone, "+447700900302");
  assert.deepEqual(await bistro.namesInLine(), ["Omar"]);

  // Only a text to the provider can opt out.
  await reloadAsIf(phone, ({ party }) => (party.texts = "opted_out"));
  await shows(phone, "opted-out", "You have stopped our texts");
  await doesNotSay(phone, /will text/);
});

await story("leaving asks first, and every ending is told", async () => {
  const bistro = await Restaurant.full("endings");
  const phone = await joins(bistro, "Lena", "07700 900401");
  await doubleTap(phone, "Leave the line");
  await shows(phone, "leave", "You will lose your place");
  await tap(phone, "No, stay in line");
  assert.deepEqual(await bistro.namesInLine(), ["Lena"]);
  const mend = await loseReplies(phone, "**/cancel");
  await tap(phone, "Leave the line");
  await tap(phone, "Yes, leave");
  await shows(phone, "left", "You have left the line", "can give you your place back", "Join the line again");
  await mend();

  await bistro.about("Lena", "put_back");
  await headed(phone, "You are in line");
  await bistro.about("Lena", "cancel", { by_host: true });
  await shows(phone, "removed", "We have taken you off the line");
  await link(phone, "Join the line again").tap();
  await shows(phone, "door-again", "We have taken you off the line", "number 1 in line");

  // The door still leads to a place that the host has given back. A question about that place ends when a table is offered.
  await bistro.about("Lena", "put_back");
  await phone.goto(bistro.door);
  await tap(phone, "Leave the line");
  await sees(phone, "You will lose your place");
  await bistro.send("free_table", { table_id: "T1" });
  await phone.getByRole("dialog").waitFor({ state: "hidden" });
  await tap(phone, "Give up the table");
  await shows(phone, "give-up", "It will go to another party");
  await tap(phone, "No, keep the table");

  const diner = await joins(bistro, "Dina");
  await bistro.send("free_table", { table_id: "T2" });
  await bistro.about("Dina", "seat");
  await bistro.send("close");
  await headed(diner, "Thank you for coming");
  await shows(phone, "closed", "We have closed", "could not seat you", "The line opens");
  await doesNotSay(phone, /Join the line again/);
  await reloadAsIf(phone, ({ party }) => (party.left_because = "timed_out"));
  await shows(phone, "timed-out", "Your wait has ended", "within six hours");
});

await story("a hold runs out", async () => {
  const strict = await Restaurant.open("lapses", { hold_seconds: 1 });
  await shows(await joins(strict, "Noor"), "lapsed", "Your hold has run out", "can give you your place back");

  const lenient = await Restaurant.full("requeues", { hold_seconds: 1, on_expiry: "requeue" });
  const phone = await joins(lenient, "Ravi");
  // In this mode the table is not offered again as soon as the hold has run out.
  await lenient.send("amend", { mode: "suggest" });
  await lenient.send("free_table", { table_id: "T1" });
  await lenient.about("Ravi", "call");
  await shows(phone, "back-in-line", "Your hold on the table ran out, and you are back in line");
});

await story("an ended link is no network error", async () => {
  const bistro = await Restaurant.full("ended");
  const phone = await joins(bistro, "Gus", "07700 900501");
  await headed(phone, "You are in line");
  await bistro.send("remove");
  await headed(phone, "This link is no longer in use");
  assert.deepEqual(await remembered(phone), []);

  await phone.addInitScript(() => {
    const note = () => (window.wasOffline ||= document.getElementById("offline")?.hidden === false);
    new MutationObserver(note).observe(document, { subtree: true, attributes: true });
  });
  await phone.reload();
  await shows(phone, "link-ended", "This link is no longer in use", "speak to the host");
  assert.equal(await phone.evaluate(() => window.wasOffline), false);
  await phone.goto(bistro.door);
  await shows(phone, "door-ended", "This link is not in use");
  assert.equal(await phone.evaluate(() => window.wasOffline), false);
});

await story("a shut door says so, and when it opens", async () => {
  const bistro = await Restaurant.open("shut");
  const phone = await phoneAt(bistro.door);
  await fillIn(phone, "Half typed");
  await bistro.send("pause_line");
  await shows(phone, "line-paused", "We are not adding to the line");
  await bistro.send("close");
  await shows(phone, "door-closed", "The line is closed", /^(Today|Tomorrow), 05:00$/);
  assert.equal(await phone.getByRole("button").count(), 0);
  await bistro.send("open");
  await headed(phone, "Join the line");
  assert.equal(await phone.getByLabel("Name").inputValue(), "Half typed");
});

await story("nothing is promised that will not happen", async () => {
  const bistro = await Restaurant.open("promises");
  const called = await joins(bistro, "Cal", "07700 900601");
  await called.getByRole("timer").waitFor();
  const phone = await phoneAt(bistro.door);
  await sees(phone, "A table is free now");
  await bistro.send("pause");
  await shows(called, "ready-paused", "We are holding T1 for you.");
  assert.equal(await called.getByRole("timer").count(), 0);
  await sees(phone, "We are not calling anyone");
  await doesNotSay(phone, /free now|wait of/);
  await fillIn(phone, "Pia", "07700 900602");
  await tap(phone, "Join the line");
  await shows(phone, "waiting-paused", "You are in line", "We are not calling anyone");
  await doesNotSay(phone, /Wait:|not be long/);
  await bistro.send("resume");
  await called.getByRole("timer").waitFor();

  const observer = await Restaurant.open("observes", { mode: "observe" });
  const guest = await phoneAt(observer.door);
  await shows(guest, "door-observing", "number 1 in line");
  await doesNotSay(guest, /text|free now/i);
  await fillIn(guest, "Obi");
  await tap(guest, "Join the line");
  await shows(guest, "waiting-observing", "The host will call you");
  await doesNotSay(guest, /text|number/i);
});

await story("a booking is confirmed, moved, cancelled and missed", async () => {
  const bistro = await Restaurant.open("bookings", { reservations: { grace_seconds: 1 } });
  const booking = { party_id: "okafor", name: "Okafor", size: 4, phone: "07700 900701" };
  const phone = await phoneAt(await bistro.book({ ...booking, starts_at: `${dateIn(3)} 19:30` }));
  await shows(phone, "booked", "Your table is booked", "19:30", "+447700900701");
  await doubleTap(phone, "We will be there");
  await sees(phone, "Thank you for confirming");
  await bistro.send("change_reservation", { party_id: "okafor", starts_at: `${dateIn(4)} 20:15` });
  await shows(phone, "moved", "Your booking has moved", /^20:15$/, /It was for .*19:30/);

  await tap(phone, "Correct the number");
  await phone.getByLabel("Mobile").fill("07700 900702");
  await tap(phone, "Save the number");
  await sees(phone, "+447700900702");
  await tap(phone, "Cancel the booking");
  await shows(phone, "cancel", /You will lose your table for .*20:15/);
  await doubleTap(phone, "Yes, cancel it");
  await shows(phone, "cancelled", "Your booking is cancelled", "please contact us");

  const party = { party_id: "party", name: "Moreau", size: 6, private_party: true };
  await phone.goto(await bistro.book({ ...party, starts_at: `${dateIn(5)} 18:00`, ends_at: `${dateIn(5)} 23:00` }));
  await shows(phone, "private", "Your private party is booked", "18:00 – 23:00");

  await phone.goto(await bistro.book({ party_id: "late", name: "Tardy", size: 2, starts_at: new Date(Date.now() + 10000) }));
  await shows(phone, "missed", "We missed you", "If you are here or on your way");
  await bistro.send("pause");
  await bistro.send("arrive", { party_id: "late" });
  await shows(phone, "checked-in", "You have checked in");
});

await story("the pages speak five languages", async () => {
  const bistro = await Restaurant.full("languages");
  await bistro.send("join", { party_id: "first", size: 2 });
  const booking = await bistro.book({ party_id: "booked", size: 1, starts_at: `${dateIn(3)} 19:30` });
  const weekday = (tag) => new RegExp(new Date(dateIn(3)).toLocaleDateString(tag, { weekday: "long", timeZone: "UTC" }), "i");
  const expectations = [
    ["de-AT", "Auf die Warteliste", "Sie stehen auf der Warteliste", "1 Gruppe vor Ihnen wartet", "1 Person"],
    ["es-ES", "Apuntarse a la lista", "Está en la lista de espera", "2 grupos que esperan", "1 persona"],
    ["fr-CA", "S'inscrire sur la liste", "Vous êtes sur la liste d'attente", "3 groupes devant vous attendent", "1 personne"],
    ["it", "Mettiti in lista", "Siete in lista d'attesa", "4 gruppi prima di voi aspettano", "1 persona"],
  ];
  for (const [tag, join, inLine, ahead, oneGuest] of expectations) {
    const phone = await phoneAt(bistro.door, ["nl", tag, "en"]);
    await phone.locator("[name=name]").fill("Kim");
    await inspect(phone, `door-${tag}`);
    await doesNotSay(phone, /you agree/);
    await tap(phone, join);
    await shows(phone, `waiting-${tag}`, inLine, ahead);
    assert.equal(await phone.locator("html").getAttribute("lang"), tag.slice(0, 2));
    await phone.goto(booking);
    await shows(phone, `booked-${tag}`, weekday(tag), new RegExp(`^${oneGuest}$`));
  }

  // The restaurant's language comes from the gateway's file of texts, which this gateway does not have.
  const phone = await phoneAt(bistro.door, ["ja"]);
  await headed(phone, "Join the line");
  await reloadAsIf(phone, (door) => (door.language = "it"));
  await headed(phone, "Mettiti in lista");
  await phone.locator("[name=name]").fill("Yui");
  await phone.getByLabel("Lingua").selectOption("Deutsch");
  assert.equal(await phone.getByLabel("Name").inputValue(), "Yui");

  // The line is paused behind the page's back, so the join is refused in the gateway's English.
  await phone.route("**/v1/doors/*/join", async (route) => {
    await bistro.send("pause_line");
    const response = await route.fetch();
    await bistro.send("resume_line");
    await route.fulfill({ response });
  }, { times: 1 });
  await tap(phone, "Auf die Warteliste");
  await shows(phone, "refused-de", "Wir nehmen gerade leider niemanden");
  await doesNotSay(phone, /paused/);
  await tap(phone, "Auf die Warteliste");
  await headed(phone, "Sie stehen auf der Warteliste");
  await phone.route("**/v1/visits/*", (route) => route.abort());
  await phone.reload();
  await shows(phone, "offline-de", "Keine Verbindung");
});

await finish();
