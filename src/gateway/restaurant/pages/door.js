// Where a guest joins the line, or is led back to the place that this browser has already taken.

import { get, token } from "./api.js";
import { DoorQuote, joinFields, joiningOf } from "./door-form.js";
import { button, closeSheet, form, h, page } from "./dom.js";
import { fallBackOn, say } from "./guest-language.js";
import { endingOf, forgetPlace, isOver, places, rememberPlace } from "./guest-memory.js";
import { faultLine, linkButton, opening, showCard, showSheet, whoIs } from "./guest-page.js";
import { LinkRequest, codeOf, explain, followLink, hasEnded } from "./guest-requests.js";

/** The door's stream says nothing when the line moves, so the quote is asked for again this often. */
const QUOTE_MS = 10000;

const path = `/v1/doors/${token()}`;
const joining = new LinkRequest(`${path}/join`);
const quote = new DoorQuote(path, draw);
/** A guest who has a place comes here by this address on purpose, to add another party. */
const isForAnotherParty = new URLSearchParams(location.search).has("another");

let door = /** @type {Door | null} */ (null);
let hasDoorEnded = false;
/** The form is not shown until it is known that the guest has no place yet, nor once the page is on its way to one. */
let isLookingForPlace = true;
let isLeaving = false;
/** The guest's places here, if there are several to choose from. */
let ownPlaces = /** @type {OwnPlace[]} */ ([]);
/** A place that the guest has just lost or given up. */
let lastPlace = /** @type {OwnPlace | undefined} */ (undefined);
/** Why the last try did not join. It is a function, so that it follows a change of language. */
let setback = /** @type {(() => string) | null} */ (null);

/** @typedef {{visit: string, party: Party | null}} OwnPlace The party is null if it could not be read. */

/** Reads the places that this browser has taken at this door, and forgets those that are over. */
async function readPlaces() {
  const found = /** @type {OwnPlace[]} */ ([]);
  for (const { visit } of places().filter((place) => place.door === token())) {
    try {
      const { party } = /** @type {Visit} */ (await get(`/v1/visits/${visit}`));
      if (isOver(party)) forgetPlace(visit);
      found.push({ visit, party });
    } catch (fault) {
      // If a corrected number has ended the link and its reply was lost, the visit's page can still get the new link.
      if (hasEnded(fault) && !new LinkRequest(`/v1/visits/${visit}/phone`).unanswered) forgetPlace(visit);
      else found.push({ visit, party: null });
    }
  }
  return found;
}

/** Leads the guest to a place that this browser has already taken, and returns whether there is one. */
async function returnToOwnPlace() {
  if (isForAnotherParty) return false;
  const found = await readPlaces();
  const live = found.filter(({ party }) => party?.stage !== "left");
  lastPlace = found.filter(({ party }) => party?.stage === "left" && endingOf(party) !== "finished").at(-1);
  if (live.length === 1) goTo(live[0].visit);
  else ownPlaces = live;
  return live.length > 0;
}

/** @param {string} visit */
function goTo(visit) {
  isLeaving = true;
  location.replace(`/v/${visit}`);
}

/** @param {FormData} fields */
async function onSubmit(fields) {
  if (isLeaving) return;
  // Another tab may have joined since this one was opened.
  if (joining.unanswered || !(await returnToOwnPlace())) await join(joiningOf(fields));
  draw();
}

/** @param {object} [party] Without it, the request that had no answer is sent again. */
async function join(party) {
  if (!joining.unanswered) setback = null;
  try {
    const visit = await joining.send(party);
    rememberPlace(token(), visit);
    goTo(visit);
  } catch (fault) {
    setback = null;
    if (codeOf(fault) === "phone_in_line" && party) askAboutSecondParty(party);
    else if (codeOf(fault) === "phone_in_line") setback = () => say.keptOnePlace;
    else setback = () => (codeOf(fault) ? explain(fault) : say.joinUnanswered);
  }
}

/** @param {object} party */
function askAboutSecondParty(party) {
  const isSecond = async () => {
    await join({ ...party, second_party: true });
    closeSheet();
    draw();
  };
  const isSame = () => {
    setback = () => say.keptOnePlace;
    closeSheet();
    draw();
  };
  showSheet(say.phoneInLine,
    h("p", {}, say.phoneInLineNext),
    button(say.sameParty, isSame, "primary.wide"),
    button(say.secondParty, isSecond, "wide"));
}

/** @returns {import("./guest-page.js").Card} */
function card() {
  if (hasDoorEnded) return { heading: say.doorEnded, body: h("p", {}, say.doorEndedNext) };
  if (!door || isLookingForPlace || isLeaving) return { heading: say.loading };
  if (ownPlaces.length > 0) {
    const links = ownPlaces.map(({ visit, party }) => linkButton(`/v/${visit}`, h("span", {}, party ? whoIs(party) : say.inLine)));
    return { heading: say.yourPlaces, body: [links, h("p", {}, h("a.minor", { href: "?another" }, say.anotherParty))] };
  }
  // A request that has had no answer may have joined before the door shut, so it can still be sent again.
  const shut = joining.unanswered && setback ? null : shutDoor(door);
  // The form is hidden and not removed, so that what the guest has typed outlasts a pause.
  const body = [
    lastVisit(),
    h("div", { "data-key": "shut" }, shut?.body),
    h("div", { "data-key": "form", hidden: shut !== null }, joinForm(door)),
    Boolean(door.largest_online_party) && h("div.centred", { "data-key": "book" }, linkButton(`/book/${token()}`, say.bookForLater)),
  ];
  return shut ? { heading: shut.heading, body } : { heading: say.joinTheLine, body, look: "joining" };
}

/**
 * Returns null if guests may join.
 * @param {Door} door
 */
function shutDoor(door) {
  if (door.closed) return { heading: say.lineClosed, body: opening(door) || h("p", {}, say.lineClosedNext) };
  if (door.line_paused || door.largest_party === 0) return { heading: say.linePaused, body: h("p", {}, say.linePausedNext) };
  return null;
}

/** @param {Door} door */
function joinForm(door) {
  const isUnanswered = joining.unanswered !== null && setback !== null;
  return form(onSubmit,
    // Only the unanswered request can be sent now, so the fields would mislead.
    h("fieldset.plain", { disabled: isUnanswered, hidden: isUnanswered },
      joinFields(door, refreshQuote),
      h("p.advice", { role: "status", "data-key": "quote" }, quote.words(door))),
    faultLine(setback?.()),
    h("button.primary.wide", {}, say.joinTheLine));
}

function lastVisit() {
  const reason = lastPlace?.party?.left_because;
  const ending = reason && say.endings[reason];
  return ending && h("p.alert", { "data-key": "last" }, `${ending.title}. `, h("a", { href: `/v/${lastPlace?.visit}` }, say.earlierVisit));
}

function draw() {
  showCard(card(), door, draw);
}

function refreshQuote() {
  const element = page.querySelector("form");
  const fields = element && new FormData(element);
  if (fields?.has("size") && door && !shutDoor(door) && !document.hidden) quote.refresh(fields);
}

/** @param {Door} state */
function onDoor(state) {
  door = state;
  fallBackOn(door);
  draw();
  refreshQuote();
}

function onDoorEnd() {
  hasDoorEnded = true;
  closeSheet();
  draw();
}

async function start() {
  draw();
  followLink(path, onDoor, onDoorEnd);
  if (joining.unanswered) await join();
  else await returnToOwnPlace();
  isLookingForPlace = false;
  draw();
  refreshQuote();
  setInterval(refreshQuote, QUOTE_MS);
  document.addEventListener("visibilitychange", refreshQuote);
}

start();
