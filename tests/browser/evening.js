// An untidy evening on two tablets and a guest's phone, with slow and lost replies, double taps and second thoughts.

import assert from "node:assert/strict";
import { PHONE, TABLET, device, finish, hostKey, sees, send, tap } from "./harness.js";
import { Stand, inMinutes, middleOf, read, timezone } from "./stand.js";

const SOHO = "bistro/soho";
const NAME = "<img src=x onerror=alert(1)> Zoë";
const event = (type, fields) => send({ type, restaurant_id: SOHO, ...fields });
const partyAt = async (table) => (await read(SOHO, "/floor")).find(({ table_id }) => table_id === table).party;
await event("configure", {
  name: "Bistro <b>Soho</b>", timezone, phone_region: "GB", cleaning: true, hold_seconds: 1800,
  tables: [2, 2, 4, 4].map((capacity, place) => ({ id: `T${place + 1}`, capacity })),
  joinable: [{ tables: ["T1", "T2"] }],
  sections: [{ tables: ["T4"], features: ["patio"] }],
  reservations: { grace_seconds: 1800 },
});

const door = new Stand(await device(TABLET));
await door.page.goto("/host");
await door.page.getByLabel("key").fill("mk_wrong");
await door.page.keyboard.press("Enter");
await sees(door.page, "That key is not known here");
await door.check("sign-in");
await door.page.getByLabel("key").fill(hostKey);
await door.page.keyboard.press("Enter");
await sees(door.page, "Bistro <b>Soho</b>");
const bar = await Stand.signedIn(TABLET, SOHO);
const phone = await device(PHONE);
const sent = door.recordEvents();

// A walk-in is seated although the reply is lost, and the retry has the same key.
await tap(door.floor, /^T1/);
await door.check("free-table");
await door.loseReplies(1);
await door.conclude("2");
assert.deepEqual(sent.map(({ key }) => key), [sent[0].key, sent[0].key]);

// The second half of a double tap falls just where "They have left" appears, and ends no meal.
const tile = await door.floor.getByRole("button", { name: /^T1.*Seated/ }).boundingBox();
await tap(door.floor, /^T1/);
const ending = await door.sheet.getByRole("button", { name: "They have left" }).boundingBox();
await door.conclude("Close");
await door.doubleTap(middleOf(tile, ending));
await sees(door.sheet, "Seated at T1");

// The party grows, and has the next table pushed up.
await tap(door.sheet.getByRole("group", { name: "Guests" }), "4");
await sees(door.sheet, "T1 has only 2 seats");
await door.check("seated-party");
await door.conclude(/^T1\+T2/);
assert.deepEqual(sent.slice(2).map(({ type }) => type), ["resize", "seat"]);
await bar.shows(bar.floor, /^T2.*Seated.*Party of 4/);

// A meal is ended by mistake, and that is undone.
await door.act(door.floor, /^T2/, "They have left");
await bar.shows(bar.floor, /^T1.*To reset/);
await tap(door.page, "Undo");
await bar.shows(bar.floor, /^T1.*Seated/);

// Both tablets seat a walk-in at one table. The slower is refused, and ends nobody's meal.
const slowWalkIn = await door.delayRequest();
await door.choose(door.floor, /^T3/, "4");
await slowWalkIn.arrived;
await bar.act(bar.floor, /^T3/, "3");
await slowWalkIn.release();
await sees(door.page, "Another party has that table now");
await sees(door.sheet, "This table has just been taken");
await door.conclude("Close");
assert.equal((await partyAt("T3")).size, 3);

// Every reply to a block is lost, and the other tablet unblocks. The second block is a new wish, with an answer of its own.
await door.loseReplies(5);
await door.choose(door.floor, /^T4/, "Block now");
await sees(door.page, "There is no answer yet");
await bar.act(bar.floor, /^T4.*Blocked/, "Unblock");
await door.conclude("Block now");
await bar.shows(bar.floor, /^T4.*Blocked/);

// What the host types survives the other tablet's work. A second try after lost replies takes no second place.
await door.page.getByRole("button", { name: "Add party" }).press("Enter");
await door.sheet.getByRole("radio", { name: "2" }).press("ArrowRight");
await door.sheet.getByLabel("Notes").fill("Nut allergy");
await door.sheet.getByLabel("Mobile").fill("07700 900111");
await door.sheet.getByLabel("Name").pressSequentially("Be");
await bar.choose(bar.floor, /^T3/, "Edit details…");
await bar.sheet.getByLabel("Name").fill("Lindqvist");
await bar.check("details");
await bar.conclude("Save");
await door.floor.getByText("Lindqvist").waitFor();
await door.page.keyboard.type("m");
await sees(door.sheet, /Number 1 in line/);
await door.check("add-party");
await door.loseReplies(5);
await door.page.keyboard.press("Enter");
await sees(door.page, "There is no answer yet");
await door.conclude("Add to the line");
await bar.shows(bar.line, /Party of 3.*Bem.*Nut allergy/);
assert.equal((await read(SOHO, "/line")).length, 1);

// The other tablet is about to add them again, and corrects their name and phone instead.
await tap(bar.page, "+ Add party");
await bar.sheet.getByLabel("Mobile").fill("+44 7700 900111");
await sees(bar.sheet, "Is this the same party?");
await bar.check("duplicate-party");
await tap(bar.sheet, "Open that one");
await tap(bar.sheet, "Edit details…");
await bar.sheet.getByLabel("Name").fill("Ben");
await bar.sheet.getByLabel("Mobile").fill("07700 900222");
await bar.conclude("Save");
await door.choose(door.line, /Ben.*Nut allergy/, "Show phone");
await sees(door.sheet, "+447700900222");
await door.check("waiting-party");
await door.conclude("Close");

// A guest joins by phone, and sees the host's mistake and its correction.
await tap(door.page, "More");
await door.check("more");
await phone.goto(await door.sheet.getByRole("link").getAttribute("href"));
await door.conclude("Close");
await phone.getByLabel("Name").fill(NAME);
await phone.getByLabel("Mobile").fill("07700 900123");
await tap(phone, "Join the line");
await sees(phone, "No. 2");
await sees(door.line, NAME);
await door.act(door.line, /Zoë/, "Remove from the line");
await sees(phone, "We have taken you off the line");
await tap(bar.line, /Zoë.*Removed/);
await bar.check("removed-party");
await bar.conclude("Put back in line");
await sees(phone, "No. 2");
await door.act(door.line, /Ben/, "They walked away");
await sees(phone, "No. 1");
await tap(door.page, "Undo");
await sees(phone, "No. 2");

// "Seat at T1" is slow, and by the time it arrives the party has been called to T2. It seats nobody.
await bar.act(bar.floor, /^T1/, "They have left");
await bar.act(bar.floor, /^T1.*To reset/, "Ready for guests");
await sees(phone, "We are holding T1");
const staleSeat = await door.delayRequest();
await door.choose(door.line, /Zoë.*T1/, "Seat at T1");
await staleSeat.arrived;
await bar.act(bar.line, /Zoë/, "Withdraw the offer");
await sees(phone, "You keep your place in line");
await bar.act(bar.floor, /^T2.*To reset/, "Ready for guests");
await sees(phone, "We are holding T2");
await staleSeat.release();
await sees(door.page, "This has changed in the meantime");
assert.equal((await partyAt("T2")).stage, "notified");
await tap(phone, "We are on our way");
await sees(door.sheet, /Called to T2.*On their way/);
await event("report_undelivered", { party_id: (await partyAt("T2")).party_id });
await sees(door.sheet, "Text not delivered");
await event("report_reply", { party_id: (await partyAt("T2")).party_id, reply_text: "Parking <b>now</b>, 2 mins" });
await sees(door.sheet, "Parking <b>now</b>, 2 mins");
await bar.shows(bar.floor, /^T2.*Has texted/);
await door.check("called-party");

// An impatient double tap on a slow link sends one event.
const before = sent.length;
const slowSeat = await door.delayRequest();
await door.doubleTap(middleOf(await door.sheet.getByRole("button", { name: "Seat at T2" }).boundingBox()));
await slowSeat.arrived;
await tap(door.sheet, "Remove from the line");
await slowSeat.release();
await sees(phone, "Enjoy your meal");
await door.sheetCloses();
assert.deepEqual(sent.slice(before).map(({ type }) => type), ["seat"]);

// Two parties swap tables, once, though a reply is lost. Then they swap back.
await door.choose(door.floor, /^T2.*Zoë/, "Swap tables…");
await door.check("swap");
await door.loseReplies(1);
await door.conclude(/^T3/);
await sees(phone, "You are at T3");
await tap(door.page, "Undo");
await sees(phone, "You are at T2");

// A booked table is marked, and a booking whose table is taken all the same is put before both hosts.
await event("reserve", { party_id: "moreau", name: "Moreau", size: 2, starts_at: inMinutes(25), table_id: "T1" });
await tap(door.line, /Ben/);
await tap(door.sheet.getByRole("group", { name: "Seat now at" }), "Other tables…");
await door.shows(door.sheet, /^T1.*Booked.*Moreau.*Too small/);
await door.check("other-tables");
await door.conclude(/^T1/);
await sees(door.page, /need this table.*Moreau/);
await sees(bar.bookings, "Needs you");
await bar.check("trouble");
await bar.act(bar.floor, /^T4/, "Unblock");
await bar.shows(bar.bookings, /Moreau T4/);

// The booking is cancelled by mistake, comes back, and arrives.
await bar.choose(bar.bookings, /Moreau/, "Cancel booking…");
await bar.check("cancel-booking");
await bar.conclude("Cancel the booking");
await door.act(door.line, /Moreau.*Cancelled/, "Book again");
await tap(door.bookings, /Moreau/);
await door.check("booking");
await door.conclude("Arrived");
await door.act(door.line, /Moreau.*T4/, "Seat at T4");

// The line is paused, which the other tablet shows and can lift from its form.
await bar.act(bar.page, "More", "Pause the line");
await sees(door.page, "The line is paused");
await tap(door.page, "+ Add party");
await door.sheet.getByLabel("Name").fill("Dev");
await tap(door.sheet, "Resume the line");
await door.sheet.getByText("The line is paused").waitFor({ state: "hidden" });
await door.conclude("Add to the line");
await event("pause");
await sees(bar.page, "Offers are paused");
await event("resume");

// One host closes too early, and the other gives everybody their table and their place back.
const seating = async () => (await read(SOHO, "/floor")).map(({ party }) => party?.party_id);
const asItWas = await seating();
await bar.choose(bar.page, "More", "Close for the night…");
await sees(bar.sheet, "1 party in line · 4 parties seated");
await bar.check("close");
await bar.conclude("Close for the night");
await sees(door.floor, "4 of 4 free");
await sees(door.page, "Guests cannot join");
await door.check("closed");
await tap(door.line, "Undo the close…");
await door.check("undo-close");
await door.conclude("Open and put back");
await door.says("5 parties back");
await sees(phone, "Enjoy your meal");
await bar.shows(bar.line, /Dev/);
assert.deepEqual(await seating(), asItWas);

// After all those corrections the covers are 4 + 3 + 2 + 3 + 2, and nobody has walked away.
await tap(bar.page, /^Covers 14 .*Walked away 0 No-shows 0/);
await bar.sheet.getByRole("img", { name: /^Waits\. \d/ }).waitFor();
await bar.check("figures");

process.kill(Number(process.env.GATEWAY_PID), "SIGKILL");
await Promise.all([door.page, phone].map((page) => sees(page, "Disconnected")));
await door.check("disconnected");
await finish();
