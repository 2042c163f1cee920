// Going from one screen of a cinema's staff to another. Each has an address, and none is left with unsaved work unawares.

import { button, closeSheet, h, openSheet } from "./dom.js";

let hasUnsavedWork = () => false;
let showScreen = () => {};
/** The query of the screen that is shown. */
let shown = location.search;

/**
 * @param {string} page
 * @param {string} [cinema]
 * @param {Record<string, string>} more
 */
export function addressOf(page, cinema, more = {}) {
  return `/cinema?${new URLSearchParams({ ...(cinema && { cinema }), page, ...more })}`;
}

/** @param {string} name */
export function asked(name) {
  return new URLSearchParams(location.search).get(name) ?? "";
}

/**
 * Changes the address of the screen that is shown, for a reload to come back to.
 * @param {string} address
 */
export function keepAddress(address) {
  history.replaceState(history.state, "", address);
  shown = location.search;
}

/** @param {() => boolean} isUnsaved */
export function protect(isUnsaved) {
  hasUnsavedWork = isUnsaved;
}

/** @param {() => void} onward */
export function leave(onward) {
  if (!hasUnsavedWork()) return onward();
  const discard = () => {
    protect(() => false);
    onward();
  };
  openSheet("Discard your changes?").append(
    h("p", {}, "What you have changed here is not saved."),
    h("div.actions", {}, button("Keep editing", closeSheet, "primary"), button("Discard", discard, "danger")));
}

/** Loads the screen of the present address anew. */
export function arrive() {
  shown = location.search;
  protect(() => false);
  closeSheet();
  showScreen();
}

/** @param {string} address */
export function go(address) {
  if (new URL(address, location.href).href !== location.href) history.pushState(null, "", address);
  arrive();
}

/** @param {() => void} route Shows the screen of the present address. */
export function startRouting(route) {
  showScreen = route;
  addEventListener("beforeunload", (event) => hasUnsavedWork() && event.preventDefault());
  addEventListener("popstate", () => {
    // A screen may keep steps of its own in the history, under the same query.
    if (location.search === shown) return;
    if (!hasUnsavedWork()) return arrive();
    history.pushState(null, "", `/cinema${shown}`);
    leave(() => history.back());
  });
  addEventListener("click", (event) => {
    const link = /** @type {Element} */ (event.target).closest("a");
    const isOurs = link?.origin === location.origin && link.pathname === "/cinema" && !link.target && !link.hash;
    if (!isOurs || event.defaultPrevented || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    leave(() => go(link.href));
  });
  arrive();
}
