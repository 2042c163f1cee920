// Dragging with a mouse, a pen or a finger. The browser's own drag and drop does not work by touch everywhere.

/** A press that moves less than this is a tap. */
const LEAST_DRAG_PX = 6;

/**
 * @param {HTMLElement} area
 * @param {string} selector What can be dragged within the area.
 * @param {{over: (at: PointerEvent | null) => void, drop: (dragged: HTMLElement, at: PointerEvent) => void}} hooks
 */
export function allowDragging(area, selector, { over, drop }) {
  let isDragging = false;
  let hasDragged = false;
  // A drag ends with a click, which must not count as a tap. One from the keyboard has no detail.
  area.addEventListener("click", (event) => hasDragged && event.detail > 0 && event.stopPropagation(), { capture: true });
  // Chromium would take a quick drag for a fling, and spend the next tap on stopping it.
  area.addEventListener("touchmove", (event) => isDragging && hasDragged && event.preventDefault(), { passive: false });
  area.addEventListener("pointerdown", (start) => {
    if (isDragging) return;
    hasDragged = false;
    const dragged = /** @type {HTMLElement | null} */ (/** @type {Element} */ (start.target).closest(selector));
    if (!dragged || start.button !== 0) return;
    isDragging = true;
    const box = dragged.getBoundingClientRect();
    // A copy follows the pointer, since the plan's scrolling box would cut the table itself off.
    const ghost = /** @type {HTMLElement} */ (dragged.cloneNode(true));
    ghost.classList.add("ghost");
    ghost.inert = true;
    const listening = new AbortController();
    const end = () => {
      listening.abort();
      ghost.remove();
      dragged.classList.remove("lifted");
      isDragging = false;
      over(null);
    };
    /** @param {"pointermove" | "pointerup" | "pointercancel"} type @param {(event: PointerEvent) => void} handle */
    const on = (type, handle) => addEventListener(type, (event) => event.pointerId === start.pointerId && handle(event), listening);
    on("pointermove", (event) => {
      const [right, down] = [event.clientX - start.clientX, event.clientY - start.clientY];
      if (!hasDragged && Math.hypot(right, down) < LEAST_DRAG_PX) return;
      if (!hasDragged) document.body.append(ghost);
      hasDragged = true;
      dragged.classList.add("lifted");
      ghost.style.cssText = `left: ${box.left + right}px; top: ${box.top + down}px; width: ${box.width}px; height: ${box.height}px`;
      over(event);
    });
    on("pointerup", (event) => {
      end();
      if (hasDragged) drop(dragged, event);
    });
    on("pointercancel", end);
    addEventListener("keydown", (event) => event.key === "Escape" && end(), listening);
  });
}
