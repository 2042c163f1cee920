// What a manager's screens ask of the gateway, and how they word its refusals.

import { Refusal, get, post } from "./api.js";
import { KEY_ENDED } from "./cinema-sign-in.js";
import { form, h, show } from "./dom.js";
import { sentence, showtime, timeOfDay } from "./words.js";

/** The gateway takes no more. It hangs up on a larger file, which can look like a lost connection. */
const MOST_BYTES = 1 << 20;

/** The rules word their refusals for programmers. */
const WORDS = /** @type {Record<string, string>} */ ({
  invalid_time: "That time has passed. Choose a later one.",
  unknown_screen: "The cinema no longer has that screen. Reload to see its screens.",
  show_exists: "This show was scheduled before, and may have been moved or cancelled since. It is left as it is.",
});

/**
 * @param {NamedCinema} cinema
 * @param {string} rest
 */
export function pathOf(cinema, rest) {
  return `/v1/cinemas/${encodeURIComponent(cinema.id)}/${rest}`;
}

/**
 * @param {NamedCinema} cinema
 * @param {string} from
 * @returns {Promise<Programme>}
 */
export function getProgramme(cinema, from, until = from) {
  return get(pathOf(cinema, `programme?${new URLSearchParams({ from, until })}`));
}

/**
 * @param {NamedCinema} cinema
 * @returns {Promise<CinemaScreen[]>}
 */
export async function getScreens(cinema) {
  return (await get(pathOf(cinema, "settings"))).screens;
}

/**
 * @param {NamedCinema} cinema
 * @param {string} type
 * @param {object} fields
 */
export function send(cinema, type, fields) {
  return post("/v1/events", { type, cinema_id: cinema.id, ...fields });
}

/**
 * @param {unknown} fault
 * @param {string} [timezone] That of the cinema, for the times in a refusal.
 */
export function faultWords(fault, timezone) {
  if (!(fault instanceof Refusal)) return /** @type {Error} */ (fault).message;
  const { status, code, outcome } = fault.problem;
  // A batch numbers the event that is at fault.
  const detail = fault.problem.detail.replace(/^event \d+: /, "");
  if (status === 401) return KEY_ENDED;
  if (code === "seats_sold") {
    return `That screen has no match for ${outcome?.seats?.join(", ") || "the seats"}, which buyers have. Exchange those seats under Bookings first.`;
  }
  if (detail.startsWith("sales_open_at is after")) return "Sales would open after the show has started. Open them earlier.";
  const [, starts_at, ends_at] = (code === "screen_busy" && detail.match(/from (\S+) until (\S+)$/)) || [];
  if (!starts_at || !timezone) return WORDS[code] ?? `${sentence(detail.replace("base_price", "the price"))}.`;
  return `Another show has this screen on ${showtime(/** @type {Show} */ ({ starts_at, timezone }))} until ${timeOfDay(ends_at, timezone)}.`;
}

/**
 * Makes a form whose refusal stays beside its buttons, with all that was typed.
 * @param {NamedCinema} cinema
 * @param {(fields: FormData) => unknown} action
 * @param {Child} fields
 * @param {Child[]} buttons
 */
export function eventForm(cinema, action, fields, ...buttons) {
  const alert = h("p.alert", { role: "alert" });
  const submit = async (/** @type {FormData} */ given) => {
    show(alert);
    try {
      await action(given);
    } catch (fault) {
      show(alert, faultWords(fault, cinema.timezone));
    }
  };
  return form(submit, fields, alert, h("div.actions", {}, buttons));
}

/**
 * @param {string} accept
 * @param {(file: File) => void} use
 */
export function filePicker(accept, use) {
  const picker = /** @type {HTMLInputElement} */ (h("input", { type: "file", hidden: true, accept }));
  picker.onchange = () => {
    if (picker.files?.[0]) use(picker.files[0]);
    // The same file can then be chosen again, once it has been corrected.
    picker.value = "";
  };
  return picker;
}

/** @param {File} file */
export function contentOf(file) {
  return file.size > MOST_BYTES ? Promise.reject(new Error("It is over 1 MB.")) : file.arrayBuffer();
}
