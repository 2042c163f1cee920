// Signing in with a key, at the host stand or the back office, and choosing one of its restaurants.

import { Refusal, credentials, get, pause } from "./api.js";
import { field, form, h, page, show } from "./dom.js";

/**
 * Each page keeps its own key, so a manager who visits the back office on a tablet leaves the stand's key as it was.
 * A page with none tries the other's.
 * @typedef {{title: string, stored: string, other: string, refuses: string, refusal: Child}} Entrance
 * @typedef {{key: string, holder: KeyHolder, chain: ChainMember[]}} SignedIn
 */

/** @type {Entrance} */
export const STAND = {
  title: "Host stand", stored: "key", other: "office-key", refuses: "analyst",
  refusal: ["This key only reads reports. ", h("a", { href: "/office" }, "Open the back office"), ", or sign in with a host's key."],
};
/** @type {Entrance} */
export const OFFICE = {
  title: "Back office", stored: "office-key", other: "key", refuses: "host",
  refusal: ["This key is for the host stand. ", h("a", { href: "/host" }, "Open the host stand"), ", or sign in with a manager's key."],
};

const KEY_ENDED = "This key no longer works. Ask a manager for a new one.";

/**
 * The gateway words its refusal of a key for programmers.
 * @param {unknown} fault
 */
export function faultWords(fault) {
  return fault instanceof Refusal && fault.problem.status === 401 ? KEY_ENDED : /** @type {Error} */ (fault).message;
}

/**
 * Says why a key for some restaurants only has none to choose from. It is nothing for any other key.
 * @param {KeyHolder} holder
 */
export function missingVenues({ venues }) {
  if (!venues?.length) return null;
  const ids = venues.length === 1 ? "that id" : "any of those ids";
  return `This key reaches only ${venues.join(", ")}, and no restaurant has ${ids}. If that is a mistake, ask for a new key.`;
}

/**
 * Resolves once there is a key that works.
 * @param {Entrance} entrance
 * @returns {Promise<SignedIn>}
 */
export async function signIn(entrance) {
  // A fragment is never sent to a server, and is taken out of the history here.
  const keyInAddress = () => new URLSearchParams(location.hash.slice(1)).get("key");
  const given = keyInAddress();
  if (given !== null) history.replaceState(null, "", location.pathname + location.search);
  // A link that differs from this address only by its key loads nothing by itself.
  addEventListener("hashchange", () => keyInAddress() && location.reload());
  const key = given ?? localStorage.getItem(entrance.stored) ?? localStorage.getItem(entrance.other);
  if (!key) return askForKey(entrance);
  // A tablet that starts while the network is down must come up by itself, since the host may not know the key.
  for (;;) {
    try {
      return await tryKey(entrance, key, given !== null);
    } catch (fault) {
      if (fault instanceof BadKey) return askForKey(entrance, fault.words);
      show(page, h("p.alert", { role: "alert" }, `${/** @type {Error} */ (fault).message} Trying again…`));
      await pause(2000);
    }
  }
}

class BadKey extends Error {
  /** @param {Child} words */
  constructor(words) {
    super();
    this.words = words;
  }
}

/**
 * @param {Entrance} entrance
 * @param {string} key
 * @param {boolean} isNew
 * @returns {Promise<SignedIn>}
 */
async function tryKey({ stored, other, refuses, refusal }, key, isNew) {
  if (!/^[!-~]+$/.test(key)) throw new BadKey("A key has only letters, digits and signs.");
  credentials.Authorization = `Bearer ${key}`;
  /** @type {KeyHolder} */
  const holder = await get("/v1/key").catch((fault) => {
    if (fault.problem?.status !== 401) throw fault;
    throw new BadKey(fault.problem.code === "key_expired" || !isNew ? KEY_ENDED : "That key is not known here.");
  });
  if (holder.role === refuses) {
    // The refusal links to the other page, where the key then need not be typed again.
    if (isNew) localStorage.setItem(other, key);
    throw new BadKey(refusal);
  }
  const chain = (await get("/v1/chain")).restaurants;
  if (isNew) localStorage.setItem(stored, key);
  return { key, holder, chain };
}

/**
 * @param {Entrance} entrance
 * @param {Child} [firstFault]
 * @returns {Promise<SignedIn>}
 */
function askForKey(entrance, firstFault) {
  return new Promise((resolve) => {
    const alert = h("p.alert", { role: "alert" }, firstFault);
    const key = field("Your chain's key", { name: "key", type: "password", required: true, autocomplete: "current-password" });
    const submit = (/** @type {FormData} */ given) => tryKey(entrance, String(given.get("key")).trim(), true).then(resolve, (fault) => {
      show(alert, fault instanceof BadKey ? fault.words : fault.message);
    });
    page.replaceChildren(h("section.card", {},
      h("h1", {}, entrance.title), alert, form(submit, key, h("button.primary.wide", {}, "Sign in"))));
  });
}

/** Leaves no key that either page would come back in with. */
export function signOut() {
  for (const { stored } of [STAND, OFFICE]) localStorage.removeItem(stored);
  location.replace("/host");
}

/** Leaves a different key that the stand has, since a host may not know it. */
export function signOutOfOffice() {
  const key = localStorage.getItem(OFFICE.stored) ?? localStorage.getItem(STAND.stored);
  for (const { stored } of [STAND, OFFICE]) if (localStorage.getItem(stored) === key) localStorage.removeItem(stored);
  location.replace("/office");
}

/**
 * Says whether a key may change settings and give money back.
 * @param {KeyHolder} holder
 */
export function mayManage({ role }) {
  return role === "manager" || role === "system";
}

/**
 * @param {ChainMember[]} chain
 * @param {string} [currentId]
 */
export function chainLinks(chain, currentId) {
  const nameOf = (/** @type {ChainMember} */ { id, name }) => name ?? id;
  const link = (/** @type {ChainMember} */ member) => {
    const href = `?${new URLSearchParams({ restaurant: member.id })}`;
    const hasNamesake = chain.some((other) => other !== member && nameOf(other) === nameOf(member));
    return h("a.row.restaurant", { href, "aria-current": member.id === currentId && "page" },
      h("bdi", {}, nameOf(member)),
      hasNamesake && h("span.note", {}, member.id));
  };
  return [...chain].sort((one, other) => nameOf(one).localeCompare(nameOf(other))).map(link);
}
