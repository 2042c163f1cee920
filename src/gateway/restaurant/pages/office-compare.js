import { h } from "./dom.js";

/**
 * @param {HTMLElement} place
 * @param {unknown[]} rest
 */
export function showComparison(place, ...rest) {
  place.append(h("h2", {}, "Comparison"));
  return rest;
}
