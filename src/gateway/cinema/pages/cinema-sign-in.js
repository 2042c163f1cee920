// Signing in at a cinema with a key, which the device then keeps.

import { Refusal, credentials, get, pause } from "./api.js";
import { field, form, h, page, show } from "./dom.js";

const STORED = "cinema-key";
export const KEY_ENDED = "This key no longer works. Ask a manager for a new one.";

class BadKey extends Error {}

/**
 * Resolves once there is a key that works.
 * @returns {Promise<KeyHolder>}
 */
export async function signIn() {
  // A fragment is never sent to a server, and is taken out of the history here.
  const keyInAddress = () => new URLSearchParams(location.hash.slice(1)).get("key");
  const given = keyInAddress();
  if (given !== null) history.replaceState(null, "", location.pathname + location.search);
  addEventListener("hashchange", () => keyInAddress() && location.reload());
  // Another tab has signed out.
  addEventListener("storage", (event) => event.key === STORED && !event.newValue && location.reload());
  const key = given ?? localStorage.getItem(STORED);
  // A device that starts while the network is down must come up by itself, since an usher may not know the key.
  while (key) {
    try {
      return await tryKey(key, given !== null);
    } catch (fault) {
      if (fault instanceof BadKey) return askForKey(fault.message);
      show(page, h("p.alert", { role: "alert" }, `${/** @type {Error} */ (fault).message} Trying again…`));
      await pause(2000);
    }
  }
  return askForKey("");
}

/**
 * @param {string} key
 * @param {boolean} isNew
 */
async function tryKey(key, isNew) {
  if (!/^[!-~]+$/.test(key)) throw new BadKey("A key has only letters, digits and signs.");
  credentials.Authorization = `Bearer ${key}`;
  /** @type {KeyHolder} */
  const holder = await get("/v1/key").catch((fault) => {
    if (!(fault instanceof Refusal) || fault.problem.status !== 401) throw fault;
    throw new BadKey(fault.problem.code === "key_expired" || !isNew ? KEY_ENDED : "That key is not known here.");
  });
  if (holder.role === "host") throw new BadKey("This key is for a restaurant's host stand. Ask a manager for one of the cinema's.");
  localStorage.setItem(STORED, key);
  return holder;
}

/**
 * @param {string} firstFault
 * @returns {Promise<KeyHolder>}
 */
function askForKey(firstFault) {
  return new Promise((resolve) => {
    const alert = h("p.alert", { role: "alert" }, firstFault);
    const key = field("Your key", { name: "key", type: "password", required: true, autocomplete: "current-password" });
    const submit = (/** @type {FormData} */ given) =>
      tryKey(String(given.get("key")).trim(), true).then(resolve, (fault) => show(alert, fault.message));
    page.replaceChildren(h("section.card", {},
      h("h1", {}, "Cinema staff"), alert, form(submit, key, h("button.primary.wide", {}, "Sign in"))));
  });
}

export function signOut() {
  localStorage.removeItem(STORED);
  location.replace("/cinema");
}
