// Makes a tap mean what the host saw. Nothing is redrawn under a finger, and whatever has just appeared or moved takes
// no tap for a moment, so neither a double tap nor another tablet's change can press the wrong button.

import { DOUBLE_TAP_MS } from "./dom.js";

/** A press that is longer than this is something resting on the screen, and must not hold back the news. */
const LONGEST_PRESS_MS = 5000;
/** A touch's click comes a little after the finger has lifted. */
const CLICK_DELAY_MS = 80;

/** @type {WeakMap<Element, number>} */
const settlingTimers = new WeakMap();
/** @type {WeakMap<Element, string>} */
const lastPlaces = new WeakMap();

let isPressed = false;
let releaseTimer = 0;

/**
 * Returns a function that draws at once, or else as soon as the finger has lifted.
 * @param {() => void} draw
 */
export function betweenTaps(draw) {
  const drawUnlessPressed = () => {
    if (isPressed) return;
    draw();
    settleMovedButtons();
  };
  const release = () => {
    isPressed = false;
    drawUnlessPressed();
  };
  const releaseAfter = (/** @type {number} */ ms) => {
    clearTimeout(releaseTimer);
    releaseTimer = window.setTimeout(release, ms);
  };
  addEventListener("pointerdown", () => {
    isPressed = true;
    releaseAfter(LONGEST_PRESS_MS);
  });
  addEventListener("pointerup", () => releaseAfter(CLICK_DELAY_MS));
  addEventListener("pointercancel", () => releaseAfter(0));
  // By now the click has found its button, and what that does should show at once.
  addEventListener("click", () => (isPressed = false), { capture: true });
  return drawUnlessPressed;
}

/**
 * Lets taps pass by an element for a moment. The keyboard still works, since focus does not slip to another button.
 * @param {Element} element
 */
export function settle(element) {
  clearTimeout(settlingTimers.get(element));
  element.setAttribute("data-settling", "");
  settlingTimers.set(element, window.setTimeout(() => element.removeAttribute("data-settling"), DOUBLE_TAP_MS));
}

function settleMovedButtons() {
  // All are measured before any is changed, so that the browser lays out the page only once.
  const measured = [...document.querySelectorAll("button")].map((button) => ({ button, place: placeOf(button) }));
  for (const { button, place } of measured) {
    if (lastPlaces.get(button) !== place) settle(button);
    lastPlaces.set(button, place);
  }
}

/**
 * Scrolling does not change this, since the host does that and expects it.
 * @param {HTMLElement} element
 */
function placeOf(element) {
  let [left, top] = [0, 0];
  for (let box = /** @type {Element | null} */ (element); box instanceof HTMLElement; box = box.offsetParent) {
    left += box.offsetLeft;
    top += box.offsetTop;
  }
  return `${left} ${top}`;
}
