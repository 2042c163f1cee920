// Starts the host stand: it signs in, and then follows one restaurant.

import { Refusal, follow } from "./api.js";
import { button, closeSheet, h, loadStyles, message, notify, page, show } from "./dom.js";
import { drawScreen } from "./host-screen.js";
import { STAND, chainLinks, faultWords, mayManage, missingVenues, signIn, signOut } from "./host-sign-in.js";
import { drawWith, goTo, redraw, state } from "./host-state.js";
import { betweenTaps } from "./host-taps.js";

/** @param {string} id */
function run(id) {
  Object.assign(state, { id, path: `/v1/restaurants/${encodeURIComponent(id)}` });
  let isLive = false;
  const linkedDate = new URLSearchParams(location.search).get("date")?.match(/^\d{4}-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])$/)?.[0];
  drawWith(betweenTaps(() => isLive && drawScreen()));
  const onStand = (/** @type {StandView} */ stand) => {
    state.stand = stand;
    if (!isLive && linkedDate) goTo("diary", linkedDate);
    isLive = true;
    redraw();
  };
  const onEnd = (/** @type {Problem} */ problem) => {
    isLive = false;
    closeSheet();
    notify("");
    page.className = "";
    const others = h("a", { href: "/host" }, "Choose a restaurant");
    show(page, message(faultWords(new Refusal(problem)), problem.status === 401 ? button("Sign in again", signOut) : others));
  };
  show(page, h("p.empty", { role: "status" }, "Loading…"));
  follow(state.path, onStand, onEnd);
  // Waits and holds change with time alone.
  setInterval(redraw, 1000);
  addEventListener("resize", redraw);
}

function noRestaurants() {
  const next = mayManage(state.holder)
    ? h("a.row.restaurant.primary", { href: "/office?page=new" }, "Set up a restaurant")
    : h("p", {}, "A manager can set one up in the ", h("a", { href: "/office" }, "back office"), ". Then load this page again.");
  return [h("p", {}, missingVenues(state.holder) ?? "This chain has none yet."), next];
}

await loadStyles("host.css");
const { holder, chain } = await signIn(STAND);
Object.assign(state, { holder, chain });
notify("");
const chosen = new URLSearchParams(location.search).get("restaurant") ?? (state.chain.length === 1 ? state.chain[0].id : null);
if (chosen) run(chosen);
else {
  const choices = state.chain.length > 0 ? chainLinks(state.chain) : noRestaurants();
  show(page, h("section.card", {}, h("h1", {}, "Choose a restaurant"), choices, button("Sign out", signOut, "wide")));
}
