// The screen on which a cinema is made or changed, and how it saves.

import { Refusal, create, get } from "./api.js";
import { faultWords } from "./cinema-requests.js";
import { addressOf, arrive, keepAddress, leave, protect } from "./cinema-routes.js";
import { screens } from "./cinema-screens.js";
import { identity, prices, refunds, selling } from "./cinema-topics.js";
import { button, form, h, notify, show } from "./dom.js";
import { menu } from "./office-fields.js";
import { sentence } from "./words.js";

const TOPICS = [identity, screens, prices, refunds, selling];
const LONGEST_SLUG = 40;

/**
 * @param {string} id
 * @returns {Promise<CinemaSettings>}
 */
function fetchSettings(id) {
  return get(`/v1/cinemas/${encodeURIComponent(id)}/settings`);
}

/**
 * @param {HTMLElement} place
 * @param {Desk} desk
 */
export async function showSetUp(place, { cinema, signal }) {
  const stored = await fetchSettings(cinema.id);
  if (!signal.aborted) place.append(h("h1", {}, "Set-up"), new SetUp(stored, () => cinema.id).form);
}

/**
 * @param {HTMLElement} place
 * @param {KeyHolder} holder
 * @param {NamedCinema[]} cinemas
 */
export function showNewCinema(place, holder, cinemas) {
  if (!place.isConnected) return;
  const isFree = (/** @type {string} */ id) => !cinemas.some((it) => it.id === id);
  const venues = holder.venues?.filter(isFree);
  const venue = venues && menu("Which of this key's cinemas is it?", venues.map((id) => [id, id]), venues[0]);
  const idFor = (name = "") => {
    const words = name.toLowerCase().normalize("NFKD").replace(/[\u0300-\u036f'’]/g, "").normalize().match(/[\p{L}\p{M}\p{N}]+/gu);
    return `${holder.chain}/${[...(words?.join("-") ?? "cinema")].slice(0, LONGEST_SLUG).join("")}`;
  };
  const freeId = (/** @type {CinemaSettings} */ { name, city }) => [idFor(name), idFor(`${city} ${name}`)].find(isFree) ?? idFor(name);
  place.append(h("h1", {}, "A new cinema"), venue?.label ?? "", new SetUp({ version: 0 }, (draft) => venue?.select.value ?? freeId(draft)).form);
}

/** One topic's card. */
class Part {
  /**
   * @param {CinemaTopic} topic
   * @param {CinemaSettings} stored
   */
  constructor(topic, stored) {
    this.topic = topic;
    this.editor = topic.edit(stored);
    this.untouched = JSON.stringify(this.editor.read());
    this.element = h("section.card", { "aria-label": topic.title }, h("h2", {}, topic.title), h("div", {}, this.editor.fields));
  }

  isChanged() {
    return JSON.stringify(this.editor.read()) !== this.untouched;
  }
}

/** @param {Part[]} parts */
function titles(parts) {
  return parts.map((part) => part.topic.title.toLowerCase()).join(", ");
}

class SetUp {
  isSaved = false;
  /** The parts that somebody else has changed as well. */
  clashes = /** @type {Part[]} */ ([]);
  alert = h("div.alert", { role: "alert", tabindex: -1 });
  footer = h("div.saving");

  /**
   * @param {CinemaSettings} stored
   * @param {(draft: CinemaSettings) => string} idOf
   */
  constructor(stored, idOf) {
    this.stored = stored;
    this.idOf = idOf;
    this.isNew = !stored.version;
    this.parts = TOPICS.map((topic) => new Part(topic, stored));
    this.cards = h("div.topics", {}, this.parts.map((part) => part.element));
    this.form = form(() => this.save(), this.cards, h("div.save-bar", {}, this.alert, this.footer));
    this.form.addEventListener("input", () => this.draw());
    protect(() => this.changed().length > 0);
    this.draw();
  }

  changed() {
    return this.parts.filter((part) => part.isChanged());
  }

  /**
   * A topic that has not been touched goes back exactly as it came, with all that the page does not show.
   * @returns {CinemaSettings}
   */
  draft() {
    return Object.assign({}, this.stored, ...(this.isNew ? this.parts : this.changed()).map((part) => part.editor.read()));
  }

  draw() {
    const [draft, changed] = [this.draft(), this.changed()];
    this.parts.forEach((part) => part.editor.refresh?.(draft));
    const status = changed.length > 0 ? `Not saved: ${titles(changed)}.` : this.isSaved ? "Saved." : "No changes.";
    show(this.footer,
      h("p", { role: "status" }, this.isNew ? "Nothing is saved until you open it." : status),
      !this.isNew && changed.length > 0 && button("Discard…", () => leave(arrive)),
      h("button.primary", {}, this.isNew ? "Open the cinema" : this.clashes.length > 0 ? "Save mine over theirs" : "Save"));
  }

  /**
   * Shows some parts as they are stored.
   * @param {Part[]} parts
   */
  reset(parts) {
    for (const part of parts) {
      const fresh = new Part(part.topic, this.stored);
      part.element.replaceWith(fresh.element);
      this.parts[this.parts.indexOf(part)] = fresh;
    }
    this.clashes = this.clashes.filter((part) => !parts.includes(part));
  }

  async save() {
    if (!this.isNew && this.changed().length === 0) return;
    const { version, ...settings } = this.draft();
    const cinema_id = this.idOf(settings);
    this.isSaved = false;
    // What was typed while the reply is awaited would look saved, and would not be.
    this.cards.inert = true;
    const news = await create("/v1/events", { ...settings, type: "configure", cinema_id, expected_version: version })
      .then((outcome) => this.saved(cinema_id, { ...settings, version: outcome.version }, outcome.warning), (fault) => this.refused(cinema_id, fault))
      .catch((fault) => `Your changes are not saved. ${faultWords(fault)}`);
    this.cards.inert = false;
    show(this.alert, news);
    this.draw();
    // A second press of Enter must not answer a question that has only just appeared.
    if (news) this.alert.focus();
  }

  /**
   * @param {string} id
   * @param {CinemaSettings} settings
   * @param {string} [warning]
   */
  async saved(id, settings, warning) {
    const news = warning && `Saved, but ${warning}.`;
    if (!this.form.isConnected) return null;
    if (this.isNew) {
      keepAddress(addressOf("schedule", id));
      arrive();
      notify(news || "The cinema is open. Add its shows.", Boolean(news));
      return null;
    }
    const stored = await fetchSettings(id).catch(() => null);
    this.stored = stored && Number(stored.version) >= Number(settings.version) ? stored : settings;
    this.reset([...this.parts]);
    this.isSaved = true;
    document.getElementById("cinema-name")?.replaceChildren(this.stored.name ?? id);
    return news;
  }

  /**
   * @param {string} id
   * @param {Error} fault
   * @returns {Promise<Child>}
   */
  async refused(id, fault) {
    if (!(fault instanceof Refusal)) return fault.message;
    if (fault.problem.code !== "stale_version") throw fault;
    if (this.isNew) {
      const link = h("a", { href: addressOf("setup", id), target: "_blank" }, "a cinema of this name");
      return ["Nothing was saved, since there is ", link, " already. Look at that one, or give this one another name."];
    }
    const [before, theirs] = [this.stored, await fetchSettings(id)];
    const differs = (/** @type {keyof CinemaSettings} */ name) => JSON.stringify(before[name]) !== JSON.stringify(theirs[name]);
    const touched = this.parts.filter((part) => part.topic.owns.some(differs));
    const words = `They changed: ${titles(touched) || "nothing that this page shows"}. All that you typed is still here. Check it, and save again.`;
    this.stored = theirs;
    this.reset(touched.filter((part) => !part.isChanged()));
    this.clashes = this.parts.filter((part) => touched.includes(part) || this.clashes.includes(part));
    // Whatever such a part holds from now on is a change to what is stored, unless it is the same as theirs.
    this.clashes.forEach((part) => (part.untouched = new Part(part.topic, theirs).untouched));
    const takeTheirs = () => {
      this.reset(this.clashes);
      show(this.alert);
      this.draw();
    };
    return [
      h("p", {}, h("b", {}, "Somebody else saved first, so your changes are not saved yet. "), words),
      this.clashes.length > 0 && [h("p", {}, `${sentence(titles(this.clashes))}: you have both changed this.`), button("Take theirs", takeTheirs)],
    ];
  }
}
