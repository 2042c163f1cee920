// A guest's calls to the gateway, and what to tell the guest when one fails.

import { Refusal, follow, get, post, randomId } from "./api.js";
import { say } from "./guest-language.js";
import { recall, remember } from "./guest-memory.js";

/** A guest who opens the page this long after a lost reply may no longer want what was asked for. */
const UNANSWERED_MS = 15 * 60 * 1000;
/** Another gateway may have made a link a moment ago, so an unknown link is asked for this often before it counts as ended. */
const LINK_TRIES = 3;
const LINK_PAUSE_MS = 700;

/**
 * A request whose reply is a new link: joining, booking, or correcting a number. Losing that reply would cost the guest the
 * link, and asking afresh could take a second place. So the request and its idempotency key are kept until it is
 * answered, even across a reload, and until then only that very request is sent.
 */
export class LinkRequest {
  /** @param {string} path */
  constructor(path) {
    this.path = path;
    /** @type {{key: string, fields: unknown, at: number} | null} */
    this.unanswered = this.stored();
  }

  /**
   * Returns the token of the link. If an earlier request is unanswered, here or in another tab, that is sent instead.
   * @param {unknown} [fields]
   */
  async send(fields) {
    const request = this.unanswered ?? this.stored() ?? { key: randomId(), fields, at: Date.now() };
    this.keep(request);
    try {
      const { link } = /** @type {Welcome} */ (await post(this.path, request.fields, request.key));
      this.keep(null);
      return String(new URL(link).pathname.split("/").pop());
    } catch (fault) {
      // A rate limit says nothing of what became of an earlier try.
      if (fault instanceof Refusal && fault.problem.status !== 429) this.keep(null);
      throw fault;
    }
  }

  /** @private */
  stored() {
    const request = recall(this.path);
    if (request && Date.now() - request.at < UNANSWERED_MS) return request;
    remember(this.path, null);
    return null;
  }

  /**
   * @private
   * @param {LinkRequest["unanswered"]} request
   */
  keep(request) {
    this.unanswered = request;
    remember(this.path, request);
  }
}

/**
 * The answer to a question that changes as the guest fills in a form.
 * @template Value
 */
export class LatestAnswer {
  /** @param {() => void} redraw */
  constructor(redraw) {
    this.redraw = redraw;
    this.address = "";
    this.requests = 0;
    this.value = /** @type {Value | null} */ (null);
    this.fault = /** @type {unknown} */ (null);
  }

  /**
   * The answer to another question is dropped at once, and a slow answer never replaces a later one.
   * @param {string} path
   * @param {Record<string, string>} query
   */
  async ask(path, query) {
    const address = `${path}?${new URLSearchParams(query)}`;
    if (address !== this.address) {
      [this.address, this.value, this.fault] = [address, null, null];
      this.redraw();
    }
    const request = ++this.requests;
    const answer = await get(address).then((value) => [value, null], (fault) => [null, fault]);
    if (request !== this.requests) return;
    [this.value, this.fault] = answer;
    this.redraw();
  }
}

/**
 * Follows a link until it ends. It is read once first, because a stream that cannot be opened shows as a lost connection.
 * @param {string} path
 * @param {(state: any) => void} onState
 * @param {() => void} onEnd
 */
export async function followLink(path, onState, onEnd) {
  for (let tries = 1; tries <= LINK_TRIES; tries++) {
    const answer = await get(path).then((state) => ({ state, fault: null }), (fault) => ({ state: null, fault }));
    if (answer.state) onState(answer.state);
    if (!hasEnded(answer.fault)) return void follow(path, onState, onEnd);
    if (tries < LINK_TRIES) await new Promise((resume) => setTimeout(resume, LINK_PAUSE_MS));
  }
  onEnd();
}

/** @param {unknown} fault */
export function hasEnded(fault) {
  return fault instanceof Refusal && fault.problem.status === 404;
}

/**
 * The refusal's code, or null if there was no answer.
 * @param {unknown} fault
 */
export function codeOf(fault) {
  return fault instanceof Refusal ? fault.problem.code : null;
}

/**
 * A problem's own `detail` is in English and meant for programmers, so a guest is never shown it.
 * @param {unknown} fault
 */
export function explain(fault) {
  if (!(fault instanceof Refusal)) return say.noAnswer;
  if (fault.problem.status === 429) return say.tooManyTries;
  switch (fault.problem.code) {
    case "closed":
    case "line_paused":
    case "line_full":
      return say.notJoining;
    case "party_too_large":
      return say.tooLarge;
    case "no_suitable_table":
      return say.noSuchTable;
    case "phone_confirmed":
      return say.refusals.phone_confirmed;
    case "invalid_field":
      return say.badDetails;
    default:
      return say.nothingDone;
  }
}

/**
 * The same for a guest who books, pays or changes a booking, and so is not where the host is.
 * @param {unknown} fault
 */
export function explainBooking(fault) {
  if (!(fault instanceof Refusal)) return say.noAnswer;
  /** @type {Record<string, string>} */
  const reasons = {
    ...say.refusals,
    invalid_phone: say.badNumber,
    invalid_field: say.badDetails,
    party_too_large: say.refusals.too_large_online,
    closed: say.refusals.invalid_time,
    too_many_alerts: say.refusals.diary_full,
    unknown_link: say.refusals.unknown_reservation,
  };
  return reasons[fault.problem.code] ?? say.notDone;
}
