import { h } from "./dom.js";

/**
 * @param {HTMLElement} place
 * @param {unknown[]} rest
 */
export function showReports(place, ...rest) {
  place.append(h("h2", {}, "Reports"));
  return rest;
}
