// Calls to the gateway.

import { byId, clock } from "./dom.js";
import { sentence } from "./words.js";

const TRIES = 5;
/** The gateway sends its clock every five seconds. */
const SILENCE_MS = 12000;
const NO_CONNECTION = "There is no connection.";
const NO_ANSWER = "There is no answer yet. It may still go through. Please try again.";

/** The headers of every call. */
export const credentials = /** @type {Record<string, string>} */ ({});

export class Refusal extends Error {
  /** @param {Problem} problem */
  constructor(problem) {
    super(`${sentence(problem.detail)}.`);
    this.problem = problem;
  }
}

/** The last part of this page's address. */
export function token() {
  return encodeURIComponent(location.pathname.split("/")[2]);
}

export function randomId() {
  return Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte) => byte.toString(16).padStart(2, "0")).join("");
}

/** @param {string} path */
export function get(path) {
  return call(path, { headers: credentials }, NO_CONNECTION);
}

/**
 * Reads by POST, for a question that must stay out of URLs and logs, such as a phone number.
 * @param {string} path
 * @param {unknown} fields
 */
export function ask(path, fields) {
  const headers = { ...credentials, "Content-Type": "application/json" };
  return call(path, { method: "POST", headers, body: JSON.stringify(fields) }, NO_CONNECTION);
}

/**
 * Has a file read. That changes nothing, so it can be tried again freely.
 * @param {string} path
 * @param {ArrayBuffer} body
 */
export function upload(path, body) {
  const headers = { ...credentials, "Content-Type": "application/octet-stream" };
  return call(path, { method: "POST", headers, body }, NO_CONNECTION);
}

/** How long a second tap counts as another try of the first. Much later, it is a new wish. */
const SAME_WISH_MS = 120000;

/** The latest request, if it would create something and its reply was lost. */
let unanswered = /** @type {{request: string, key: string, at: number} | null} */ (null);

/**
 * Every tap is a new wish, since somebody may have undone the last one. Its tries share a key, so it takes effect once.
 * @param {string} path
 * @param {unknown} fields
 */
export function post(path, fields = {}, key = randomId()) {
  unanswered = null;
  const headers = { ...credentials, "Content-Type": "application/json", "Idempotency-Key": key };
  return call(path, { method: "POST", headers, body: JSON.stringify(fields) }, NO_ANSWER);
}

/**
 * For a place in line, a hold or a charge. A second tap after a lost reply must find the first, and not make another.
 * @param {string} path
 * @param {unknown} fields
 */
export async function create(path, fields) {
  const request = path + JSON.stringify(fields);
  const key = unanswered?.request === request && Date.now() - unanswered.at < SAME_WISH_MS ? unanswered.key : randomId();
  return post(path, fields, key).catch((fault) => {
    if (!(fault instanceof Refusal)) unanswered = { request, key, at: Date.now() };
    throw fault;
  });
}

/**
 * @param {string} path
 * @param {RequestInit} request
 * @param {string} failure What to say if no try is answered.
 * @returns {Promise<any>}
 */
async function call(path, request, failure) {
  for (let tries = 0; tries < TRIES; tries++) {
    const reply = await fetch(path, { ...request, signal: AbortSignal.timeout(SILENCE_MS) }).catch(() => null);
    const body = await reply?.json().catch(() => undefined);
    if (reply?.status === 204) return null;
    if (reply?.status === 200 && body !== undefined) return body;
    if (reply && reply.status >= 400 && reply.status < 500 && body?.code) throw new Refusal(body);
    await pause(1000);
  }
  throw new Error(failure);
}

/** The streams that are disconnected. One that works must not hide the warning of another. */
const disconnected = /** @type {Set<AbortController>} */ (new Set());

/**
 * @param {AbortController} stream
 * @param {boolean} isDisconnected
 */
function markStream(stream, isDisconnected) {
  if (isDisconnected) disconnected.add(stream);
  else disconnected.delete(stream);
  byId("offline").hidden = disconnected.size === 0;
}

/**
 * Follows a stream until it is refused or stopped, and says meanwhile when it is disconnected.
 * @param {string} path
 * @param {(state: any) => void} onState
 * @param {(problem: Problem) => void} onEnd
 * @param {(changes: any) => void} [onChanges] Gets a seat map's `seats` events.
 * @returns {() => void} Stops it.
 */
export function follow(path, onState, onEnd, onChanges) {
  const stop = new AbortController();
  stop.signal.addEventListener("abort", () => markStream(stop, false));
  // Another gateway may have made this link a moment ago.
  let doubts = 2;
  /** @param {string} kind @param {any} data */
  const hear = (kind, data) => {
    if (stop.signal.aborted) return;
    if (kind === "problem" && data.code === "unknown_link" && doubts-- > 0) return;
    // A gateway that has lost its broker says so as a problem, and what is shown is then out of date too.
    markStream(stop, kind === "problem" && (data.status >= 500 || data.status === 429));
    if (kind === "clock") clock.skew = Date.parse(data) - Date.now();
    if (kind === "state") {
      doubts = 0;
      onState(data);
    }
    if (kind === "seats") onChanges?.(data);
    if (kind === "problem" && data.status < 500 && data.status !== 429) {
      stop.abort();
      onEnd(data);
    }
  };
  (async () => {
    while (!stop.signal.aborted) {
      await listen(path, stop.signal, hear).catch(() => null);
      if (!stop.signal.aborted) markStream(stop, true);
      await pause(1000 + 2000 * Math.random());
    }
  })();
  return () => stop.abort();
}

/**
 * EventSource can send no key, and does not notice a link that has gone silent.
 * @param {string} path
 * @param {AbortSignal} stop
 * @param {(kind: string, data: unknown) => void} hear
 */
async function listen(path, stop, hear) {
  const line = new AbortController();
  const hangUp = () => line.abort();
  let watchdog = setTimeout(hangUp, SILENCE_MS);
  stop.addEventListener("abort", hangUp, { signal: line.signal });
  try {
    const reply = await fetch(path, { headers: { ...credentials, Accept: "text/event-stream" }, signal: line.signal });
    if (!reply.ok || !reply.body) return hear("problem", await reply.json());
    const reader = reply.body.pipeThrough(new TextDecoderStream()).getReader();
    for (let chunk = await reader.read(), rest = ""; !chunk.done; chunk = await reader.read()) {
      clearTimeout(watchdog);
      watchdog = setTimeout(hangUp, SILENCE_MS);
      const events = (rest + chunk.value).split("\n\n");
      rest = events.pop() ?? "";
      for (const [, kind, data] of events.map((event) => event.match(/^event: (\w+)\ndata: (.*)$/s) ?? [])) hear(kind, JSON.parse(data));
    }
  } finally {
    hangUp();
  }
}

/** @param {number} ms */
export function pause(ms) {
  return new Promise((resume) => setTimeout(resume, ms));
}
