import { h } from "./dom.js";

/**
 * @param {HTMLElement} place
 * @param {unknown[]} rest
 */
export function showGuests(place, ...rest) {
  place.append(h("h2", {}, "Guests"));
  return rest;
}
