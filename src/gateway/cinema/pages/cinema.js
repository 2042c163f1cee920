// Starts the pages of a cinema's staff: who has signed in, which cinema it is, and which screens their role may use.

import { get } from "./api.js";
import { faultWords } from "./cinema-requests.js";
import { addressOf, asked, keepAddress, leave, startRouting } from "./cinema-routes.js";
import { signIn, signOut } from "./cinema-sign-in.js";
import { button, h, loadStyles, message, notify, page } from "./dom.js";

const LAST_CINEMA = "cinema-chosen";

/** @typedef {(place: HTMLElement, desk: Desk) => unknown} Opener */

/** @type {Record<string, {label: string, under?: string, load: () => Promise<Opener>}>} */
const SCREENS = {
  schedule: { label: "Schedule", load: async () => (await import("./cinema-schedule.js")).showSchedule },
  show: { label: "Show", under: "schedule", load: async () => (await import("./cinema-show.js")).showOneShow },
  counter: { label: "Counter", load: async () => (await import("./cinema-counter.js")).showCounter },
  bookings: { label: "Bookings", load: async () => (await import("./cinema-bookings.js")).showBookings },
  door: { label: "Door", load: async () => (await import("./cinema-door.js")).showDoor },
  blocks: { label: "Blocked seats", load: async () => (await import("./cinema-blocks.js")).showBlocks },
  sales: { label: "Sales", load: async () => (await import("./cinema-sales.js")).showSales },
  setup: { label: "Set-up", load: async () => (await import("./cinema-setup.js")).showSetUp },
};
/** Each role starts at the first of its screens. */
const ROLES = /** @type {Record<string, string[]>} */ ({
  usher: ["door"], counter: ["counter", "bookings", "door"], analyst: ["sales"], manager: Object.keys(SCREENS), system: Object.keys(SCREENS),
});

document.title = "Cinema staff";
await loadStyles("cinema.css");
const holder = await signIn();
const allowed = ROLES[holder.role];
const mayManage = allowed.includes("setup");
let visit = new AbortController();
notify("");
// A page that Back brings out of the browser's memory could be of a key that has signed out since.
addEventListener("pageshow", (event) => event.persisted && location.reload());
startRouting(route);

async function route() {
  visit.abort();
  const { signal } = (visit = new AbortController());
  const place = h("div.place", { tabindex: -1 });
  // The screen that has been left must take no more taps while the next one loads.
  document.querySelector(".place")?.replaceWith(place);
  try {
    await open(place, signal);
  } catch (fault) {
    if (signal.aborted) return;
    if (!place.isConnected) frame(place, "Cinema staff");
    place.replaceChildren(message("This page could not be loaded", faultWords(fault), button("Try again", () => location.reload())));
  }
}

/**
 * @param {HTMLElement} place
 * @param {AbortSignal} signal
 */
async function open(place, signal) {
  /** @type {NamedCinema[]} */
  const cinemas = await get("/v1/cinemas");
  if (signal.aborted) return;
  const freeIds = holder.venues?.filter((id) => !cinemas.some((it) => it.id === id));
  const mayAdd = mayManage && freeIds?.length !== 0;
  if (asked("page") === "new" && mayAdd) {
    frame(place, "A new cinema");
    return (await import("./cinema-setup.js")).showNewCinema(place, holder, cinemas);
  }
  const id = asked("cinema") || (cinemas.length === 1 ? cinemas[0].id : localStorage.getItem(LAST_CINEMA));
  const cinema = asked("page") === "cinemas" ? undefined : cinemas.find((it) => it.id === id);
  if (!cinema) {
    frame(place, "Cinemas");
    return place.append(chooser(cinemas, mayAdd));
  }
  const name = allowed.includes(asked("page")) ? asked("page") : allowed[0];
  if (name !== asked("page") || !asked("cinema")) keepAddress(addressOf(name, cinema.id));
  localStorage.setItem(LAST_CINEMA, cinema.id);
  const link = (/** @type {string} */ other) => !SCREENS[other].under
    && h("a", { href: addressOf(other, cinema.id), "aria-current": other === (SCREENS[name].under ?? name) && "page" }, SCREENS[other].label);
  frame(place, `${SCREENS[name].label} · ${cinema.name}`, cinema.name,
    allowed.length > 1 && h("nav.menu", { "aria-label": "This cinema" }, allowed.map(link)),
    (cinemas.length > 1 || mayAdd) && h("a", { href: addressOf("cinemas") }, "Cinemas"));
  const showIt = await SCREENS[name].load();
  if (!signal.aborted) await showIt(place, { holder, isManager: mayManage, cinema, signal });
}

/**
 * @param {HTMLElement} place
 * @param {string} title
 * @param {Child} [menu]
 * @param {Child} [others] The link to the chain's other cinemas.
 */
function frame(place, title, name = holder.chain, menu, others) {
  document.title = title;
  page.className = "desk";
  page.replaceChildren(
    h("header.masthead", {},
      h("p.venue", {}, h("bdi", { id: "cinema-name" }, name)),
      h("p.holder", {}, others, h("bdi", {}, holder.name), button("Sign out", () => leave(signOut), "plain")),
      menu),
    place);
  place.focus({ preventScroll: true });
}

/**
 * @param {NamedCinema[]} cinemas
 * @param {boolean} mayAdd
 */
function chooser(cinemas, mayAdd) {
  const link = (/** @type {NamedCinema} */ { id, name }) => h("a.row", { href: addressOf(allowed[0], id) },
    h("bdi.name", {}, name), cinemas.some((other) => other.id !== id && other.name === name) && h("span.note", {}, id));
  const none = mayAdd ? "Give a cinema a name and its screens, and you can schedule its shows." : "This key reaches no cinema yet. Ask a manager.";
  return h("section.card.narrow", {},
    h("h1", {}, cinemas.length === 0 ? "Welcome" : "Cinemas"),
    asked("cinema") && h("p.alert", {}, "This key does not reach the cinema in that link."),
    cinemas.length === 0 && h("p", {}, none),
    [...cinemas].sort((one, other) => one.name.localeCompare(other.name)).map(link),
    mayAdd && h("a.row.add", { href: addressOf("new") }, "Set up a cinema"));
}
