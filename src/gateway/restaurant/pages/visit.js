// A guest's place in line, offer or reservation.

import { follow, post, token } from "./api.js";
import { button, clock, closeSheet, h, message, openSheet, page, show, since, until } from "./dom.js";
import { counted, day, range, timeOfDay } from "./words.js";

const path = `/v1/visits/${token()}`;
const TEXTS = /** @type {Record<string, string>} */ ({
  on: "We will text you when your table is ready.",
  no_phone: "We have no number that we can text, so keep this page open.",
  undelivered: "Our text did not reach you, so keep this page open.",
  opted_out: "You have stopped our texts, so keep this page open.",
});
let visit = /** @type {{restaurant: Door, party: Party} | null} */ (null);

/** @param {string} label */
function leave(label) {
  const yes = () => post(`${path}/cancel`).then(closeSheet);
  return button(label, () => show(openSheet(`${label}?`), h("div.actions", {}, button("Yes", yes, "danger"), button("No", closeSheet))), "wide");
}

/**
 * The heading, and what follows it.
 * @param {Party} party
 * @param {string} zone
 * @returns {[string, Child]}
 */
function news(party, zone) {
  const passed = (clock.now() - Date.parse(party.since)) / 1000;
  const note = (/** @type {Child[]} */ ...words) => h("p.note", {}, words);
  switch (party.stage) {
    case "waiting":
      return ["You are in line", [
        h("p.figure", {}, `No. ${party.position}`),
        party.quote && h("p.lead", {}, passed < party.quote.max_wait_seconds ? `Wait: ${range(party.quote, passed)}` : "It is taking longer than we thought."),
        note(`Waited ${since(party.since)}. A party behind you may go first if it fits a table better.`),
        note(party.awaits_host ? "We cannot call you by text. You have kept your place, so please speak to the host." : TEXTS[party.texts]),
        leave("Leave the line"),
      ]];
    case "notified":
      return ["Your table is ready", [
        h("p.figure", {}, until(party.expires_at ?? party.since)),
        h("p.lead", {}, party.confirmed ? `See you soon. We are holding ${party.table_id}.` : `We are holding ${party.table_id} for you.`),
        !party.confirmed && button("We are on our way", () => post(`${path}/confirm`), "primary.wide"),
        leave("Give up the table"),
      ]];
    case "expected":
      return ["Your table is booked", [
        h("p.figure", {}, timeOfDay(party.since, zone)),
        h("p.lead", {}, day(party.since, zone)),
        leave("Cancel the reservation"),
      ]];
    case "seated":
      return ["Enjoy your meal", h("p.lead", {}, `You are at ${party.table_id}.`)];
    default:
      return ["You are no longer in line", note("You left, or your table could be held no longer. If that is a mistake, ask the host within 30 minutes.")];
  }
}

function draw() {
  if (!visit) return;
  const { restaurant, party } = visit;
  const [heading, rest] = news(party, restaurant.timezone);
  document.title = heading;
  show(page, h(`section.card.centred.${party.stage}`, {},
    h("p.eyebrow", {}, restaurant.name),
    h("h1", { "aria-live": "polite" }, heading),
    h("p.note", {}, party.name && [h("bdi", {}, party.name), " · "], counted(party.size, "guest")),
    rest));
}

follow(path, (state) => {
  if (state.party.stage === "notified" && visit?.party.stage === "waiting" && navigator.userActivation?.hasBeenActive) navigator.vibrate?.(400);
  visit = state;
  draw();
}, () => {
  visit = null;
  closeSheet();
  show(page, message("This link is no longer in use", "The visit or reservation has ended or changed."));
});
setInterval(draw, 1000);
