// Signing in with a chain's key, and choosing one of its restaurants.

import { credentials, get } from "./api.js";
import { field, form, h, page, show } from "./dom.js";

/**
 * Resolves once there is a key that works, with the restaurants of its chain.
 * @returns {Promise<ChainMember[]>}
 */
export async function signIn() {
  // A fragment is never sent to a server, and is taken out of the history here.
  const key = new URLSearchParams(location.hash.slice(1)).get("key") ?? localStorage.getItem("key");
  history.replaceState(null, "", location.pathname + location.search);
  if (!key) return askForKey();
  // A tablet that starts while the network is down must come up by itself, since the host may not know the key.
  for (;;) {
    try {
      return await tryKey(key);
    } catch (fault) {
      if (fault instanceof BadKey) return askForKey(fault.message);
      show(page, h("p.alert", { role: "alert" }, `${/** @type {Error} */ (fault).message} Trying again…`));
      await new Promise((resume) => setTimeout(resume, 2000));
    }
  }
}

class BadKey extends Error {}

/**
 * @param {string} key
 * @returns {Promise<ChainMember[]>}
 */
async function tryKey(key) {
  if (!/^[!-~]+$/.test(key)) throw new BadKey("A key has only letters, digits and signs.");
  credentials.Authorization = `Bearer ${key}`;
  const chain = await get("/v1/chain").catch((fault) => {
    throw fault.problem?.status === 401 ? new BadKey("That key is not known here.") : fault;
  });
  localStorage.setItem("key", key);
  return chain.restaurants;
}

/**
 * @param {string} [fault]
 * @returns {Promise<ChainMember[]>}
 */
function askForKey(fault) {
  return new Promise((resolve) => {
    const key = field("Your chain's key", { name: "key", type: "password", required: true, autocomplete: "current-password" });
    const submit = (/** @type {FormData} */ given) => tryKey(String(given.get("key")).trim()).then(resolve);
    show(page, h("section.card", {},
      h("h1", {}, "Host stand"),
      fault && h("p.alert", { role: "alert" }, fault),
      form(submit, key, h("button.primary.wide", {}, "Sign in"))));
  });
}

export function signOut() {
  localStorage.removeItem("key");
  location.replace("/host");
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
