// Going from one page of the back office to another, without losing unsaved work unawares.

import { button, closeSheet, h, openSheet } from "./dom.js";

let hasUnsavedWork = () => false;

/**
 * @param {string} page
 * @param {string} [restaurant]
 */
export function addressOf(page, restaurant) {
  return `/office?${new URLSearchParams(restaurant ? { page, restaurant } : { page })}`;
}

/** @param {() => boolean} isUnsaved */
export function protect(isUnsaved) {
  hasUnsavedWork = isUnsaved;
}

/** @param {() => void} go */
export function leave(go) {
  if (!hasUnsavedWork()) return go();
  const goAnyway = () => {
    protect(() => false);
    go();
  };
  openSheet("Discard your changes?").append(
    h("p", {}, "What you have changed here is not saved."),
    h("div.actions", {}, button("Keep editing", closeSheet, "primary"), button("Discard", goAnyway, "danger")));
}

/** The browser asks before Back, a reload or closing. Some phones never do, so the page's own links ask for themselves. */
export function guardLinks() {
  addEventListener("beforeunload", (event) => hasUnsavedWork() && event.preventDefault());
  addEventListener("click", (event) => {
    const link = /** @type {Element} */ (event.target).closest("a");
    const staysOpen = !link || link.target || link.download || event.ctrlKey || event.metaKey || event.shiftKey;
    if (staysOpen || !hasUnsavedWork()) return;
    event.preventDefault();
    leave(() => location.assign(link.href));
  });
}
