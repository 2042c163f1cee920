// Asks for a hold so that it is made once and never lost. The request and its key are stored before it is sent, and
// whichever page comes next sends the same again until there is an answer.

import { Refusal, post, randomId } from "./api.js";
import { button, h } from "./dom.js";
import { recall, remember } from "./purchase-memory.js";
import { focusPhone, isAboutPhone } from "./purchase-parts.js";

/** @typedef {import("./purchase-memory.js").OwnBookings<any>} OwnBookings */

/**
 * @param {string} path The route that makes the hold.
 * @returns {{wish: Record<string, any>, key: string, asked: any} | null}
 */
export function unansweredHold(path) {
  return recall(`hold ${path}`);
}

/**
 * Sends the stored request, and goes to its booking. It returns false if there is none.
 * @param {string} path
 * @param {OwnBookings} own
 */
export async function finishHold(path, own) {
  const request = unansweredHold(path);
  if (!request) return false;
  try {
    const { link, outcome } = await post(path, request.wish, request.key);
    const { pathname } = new URL(link);
    const kept = own.kind.held?.(request.asked, outcome) ?? request.asked;
    own.remember(pathname.split("/")[2], { ...kept, state: "pending", expires_at: outcome.expires_at, payments: [] });
    remember(`hold ${path}`, null);
    location.assign(pathname);
    return true;
  } catch (fault) {
    // A limit on requests says nothing of what became of an earlier try.
    if (fault instanceof Refusal && fault.problem.status !== 429) remember(`hold ${path}`, null);
    throw fault;
  }
}

/** What each form that holds something extends. It has its own `draw`, and may have its own `onRefusal`. */
export class HoldForm {
  trouble = "";
  phoneFault = "";
  isHolding = false;

  /**
   * @param {string} path The route that makes the hold.
   * @param {OwnBookings} own
   */
  constructor(path, own) {
    this.path = path;
    this.bookings = own;
  }

  /** While this is so, nothing else may be asked for, since it would be the stored request that was sent. */
  get isUnanswered() {
    return !this.isHolding && unansweredHold(this.path) !== null;
  }

  /**
   * @param {object} wish The body of the request.
   * @param {object} asked What the browser remembers of the booking, until its page has been read.
   * @param {number} seconds How long a hold lasts. After that, whatever was held has been let go.
   */
  ask(wish, asked, seconds) {
    // Another tab may have asked a moment ago.
    if (!unansweredHold(this.path)) remember(`hold ${this.path}`, { wish, key: randomId(), asked }, seconds * 1000);
    return this.finish();
  }

  /** Sends the stored request, if there is one. */
  async finish() {
    this.isHolding = true;
    this.trouble = this.phoneFault = "";
    try {
      this.isHolding = await finishHold(this.path, this.bookings);
    } catch (fault) {
      this.isHolding = false;
      this.explain(fault);
    }
  }

  /** @param {unknown} fault */
  explain(fault) {
    const words = /** @type {Error} */ (fault).message;
    if (isAboutPhone(fault)) this.phoneFault = words;
    else this.trouble = (fault instanceof Refusal && this.onRefusal(fault.problem)) || words;
    this.draw();
    if (this.phoneFault) focusPhone();
  }

  /** @param {string} places Such as "seats". */
  checkAgain(places) {
    return this.isUnanswered && [
      h("p", { "data-key": "unanswered" }, `We do not know yet whether you have the ${places} that you asked for. You have not been charged.`),
      button("Check again", () => this.finish(), "primary.wide"),
    ];
  }

  /**
   * Acts on a refusal, and returns better words for it than the gateway's, if it has any.
   * @param {Problem} problem
   */
  onRefusal(problem) {
    return new Refusal(problem).message;
  }

  draw() {}
}
