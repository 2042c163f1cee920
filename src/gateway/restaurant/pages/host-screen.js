// Lays out the stand: its bar, the view that is chosen, and the last line with its Undo.

import { button, clock, h, page, show } from "./dom.js";
import { openNewBooking } from "./host-booking.js";
import { openJoin } from "./host-details.js";
import { diary, syncDateField } from "./host-diary.js";
import { banners, doorButtons } from "./host-door.js";
import { fitTiles, floorPlan, isLargeRoom } from "./host-floor.js";
import { bookingList, lineList } from "./host-lists.js";
import { openSearch } from "./host-search.js";
import { actions, openLiveSheet, redrawSheet } from "./host-sheet.js";
import { chainLinks, mayManage, signOut } from "./host-sign-in.js";
import { goTo, state } from "./host-state.js";
import { headlineFigures, openFigures } from "./host-tonight.js";
import { clockTime } from "./host-words.js";

/** How long the last action and its Undo stay. After that, an ending is undone from its row under "Just left". */
const LAST_ACTION_MS = 30000;
/** A phone has room for one list at a time. The styles have the same width. */
const phone = matchMedia("(width < 46rem)");

export function drawScreen() {
  document.title = state.stand.restaurant.name ?? state.id;
  page.className = "stand";
  show(page, bar(), banners(), view(), lastLine(), phone.matches && tabs());
  fitTiles();
  syncDateField();
  redrawSheet();
}

function bar() {
  const name = h("bdi", {}, document.title);
  const switcher = button([name, " ▾"], openChain, "plain", { "aria-label": `${document.title}: switch restaurant` });
  return h("header.bar", {},
    h("h1", {}, state.chain.length > 1 ? switcher : name),
    h("span.clock", {}, clockTime(clock.now())),
    !phone.matches && tabs(),
    h("div.tools", {},
      button("+ Add party", openJoin, "primary"),
      button("Book", openNewBooking),
      button("Find", openSearch),
      button("More", openMore)));
}

function tabs() {
  const { line, reservations } = state.stand;
  const troubled = reservations.filter((party) => party.trouble).length;
  const trouble = troubled > 0 && h("span.badge", {}, String(troubled), h("span.unseen", {}, " in trouble"));
  const current = !phone.matches && state.view === "bookings" ? "line" : state.view;
  const tab = (/** @type {string} */ name, /** @type {Child} */ label) =>
    button(label, () => goTo(name), "", { "data-key": name, "aria-pressed": String(name === current) });
  return h("nav.segments.tabs", { "aria-label": "Views" },
    tab("line", phone.matches ? `Line ${line.length + line.notified.length || ""}` : ["Tonight", trouble]),
    tab("floor", "Floor"),
    phone.matches && tab("bookings", ["Bookings", trouble]),
    tab("diary", "Diary"));
}

function view() {
  const alone = (/** @type {Child} */ content) => h("div.view", { "data-key": state.view }, content);
  if (state.view === "diary") return alone(diary());
  if (state.view === "floor") return alone(floorPlan());
  if (phone.matches) return alone(state.view === "line" ? lineList() : bookingList());
  const selector = isLargeRoom() ? "div.view.overview.large" : "div.view.overview";
  return h(selector, { "data-key": "overview" }, lineList(), floorPlan(), bookingList());
}

/** This line is always there, so that nothing shifts when it has something to say. */
function lastLine() {
  const last = state.lastAction && Date.now() - state.lastAction.at < LAST_ACTION_MS ? state.lastAction : null;
  return h("footer.last-line", {},
    h("div.last-action", {},
      h("p", { role: "status" }, last?.words),
      last?.undo && button("Undo", last.undo, "", { "data-key": `undo ${last.at}` })),
    !(phone.matches && last) && button(headlineFigures(), openFigures, "plain.figures", { "data-key": "figures" }));
}

function openChain() {
  openLiveSheet("Switch restaurant", () => chainLinks(state.chain, state.id));
}

function openMore() {
  openLiveSheet("More", () => [
    actions(...doorButtons()),
    h("h3", {}, "Guests can join by themselves at"),
    h("p", {}, h("a", { href: state.stand.join_link, target: "_blank" }, state.stand.join_link)),
    mayManage(state.holder) && h("p", {}, h("a", { href: `/office?${new URLSearchParams({ restaurant: state.id })}` }, "Open the back office")),
    h("div.actions.endings", { "data-key": "rest" },
      button("Tonight's figures", openFigures),
      button("Sign out…", askToSignOut)),
  ]);
}

function askToSignOut() {
  openLiveSheet("Sign out?", () => [
    h("p", {}, "You will need your chain's key to sign in again."),
    actions(button("Stay signed in", openMore), button("Sign out", signOut, "danger")),
  ]);
}
