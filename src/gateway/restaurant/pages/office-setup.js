// The page on which a restaurant is made or changed, and how it saves.

import { Refusal, create, get } from "./api.js";
import { button, form, h, show } from "./dom.js";
import { faultWords } from "./host-sign-in.js";
import { deposits, refunds } from "./office-deposits.js";
import { Draft } from "./office-draft.js";
import { entry, menu } from "./office-fields.js";
import { floor } from "./office-floor.js";
import { DINNER, bookingHours, closedDates, online, walkInHours } from "./office-hours.js";
import { addressOf, leave, protect } from "./office-leaving.js";
import { place } from "./office-place.js";
import { tableBookedNews, warningNews } from "./office-warnings.js";

const LONGEST_SLUG = 40;
const NEW_KEY = "Sign in with it in a new tab, and copy your changes there.";
/** The rules word their refusals for programmers. These add the way on. */
const WAYS_ON = /** @type {Record<string, (reason: string) => string>} */ ({
  table_in_use: (reason) => `${reason} Put it back as it was, or save when its guests have left.`,
  no_key: (reason) => `${reason} ${NEW_KEY}`,
  key_expired: (reason) => `${reason} ${NEW_KEY}`,
});

/** @type {Topic} */
const name = {
  title: "Name",
  pick: (settings) => ({ name: settings.name }),
  describe: (settings) => settings.name ?? "none",
  edit(settings, { office, isNew, id }) {
    const { label, input } = entry("The name that guests see", { value: settings.name, maxlength: 80 });
    const note = h("p.note", { role: "status" });
    const typed = () => input.value.trim().replace(/\s+/g, " ");
    return {
      fields: [label, note],
      read: () => ({ name: typed() || undefined }),
      refresh() {
        input.setCustomValidity(typed() || !(isNew || settings.name) ? "" : "Give the restaurant a name.");
        const namesake = isNew && office.restaurants.find((other) => other.name.toLowerCase() === typed().toLowerCase());
        const other = namesake && h("a", { href: addressOf("setup", namesake.id) }, namesake.name);
        note.classList.toggle("caution", Boolean(other));
        show(note, other && ["There is already ", other, ", and this makes a second. "],
          (typed() || !isNew) && `Its id ${isNew ? "will be" : "is"} ${id()}, and stays the same if the name changes.`);
      },
    };
  },
};

const TOPICS = [name, place, bookingHours, walkInHours, closedDates, online, deposits, refunds, floor];

/**
 * Lists the ids that a key for some restaurants only may still make. Any other key has no list.
 * @param {Office} office
 */
export function freeVenues({ holder, restaurants }) {
  return holder.venues?.filter((id) => !restaurants.some((it) => it.id === id));
}

/**
 * @param {Office} office
 * @param {string} typedName
 */
function freeId({ holder, restaurants }, typedName) {
  const words = typedName.toLowerCase().normalize("NFKD").replace(/[\u0300-\u036f]|['’]/g, "").normalize().match(/[\p{L}\p{M}\p{N}]+/gu);
  const slug = [...(words?.join("-") ?? "restaurant")].slice(0, LONGEST_SLUG).join("").replace(/-$/, "");
  for (let count = 1; ; count++) {
    const id = `${holder.chain}/${slug}${count > 1 ? `-${count}` : ""}`;
    if (!restaurants.some((it) => it.id === id)) return id;
  }
}

/**
 * @param {string} id
 * @returns {Promise<RestaurantSettings>}
 */
function fetchSettings(id) {
  return get(`/v1/restaurants/${encodeURIComponent(id)}/settings`);
}

/**
 * @param {HTMLElement} element
 * @param {Office} office
 * @param {string} id It is empty for a new restaurant.
 */
export async function showSetUp(element, office, id) {
  if (!id && freeVenues(office)?.length === 0) return location.replace("/office");
  const base = id ? await fetchSettings(id) : { version: 0, reservations: { hours: [DINNER] } };
  const setUp = new SetUp(office, id, base);
  element.append(h(id ? "h1.unseen" : "h1", {}, id ? "Set-up" : "A new restaurant"), setUp.form);
  setUp.draw();
}

class SetUp {
  /** What came of the last try at saving. */
  news = /** @type {Child} */ (null);
  isSaved = false;
  alert = h("div.alert", { role: "alert", tabindex: -1 });
  footer = h("div.saving");

  /**
   * @param {Office} office
   * @param {string} id
   * @param {RestaurantSettings} base
   */
  constructor(office, id, base) {
    this.office = office;
    this.isNew = !id;
    const venues = id ? undefined : freeVenues(office);
    const venue = venues && menu("Which of this key's restaurants is it?", venues.map((it) => [it, it]), venues[0]);
    /** @type {() => string} */
    this.id = () => id || venue?.select.value || freeId(office, this.draft.settings().name ?? "");
    this.draft = new Draft(TOPICS, base, { office, isNew: this.isNew, id: this.id });
    this.form = form(() => this.save(), venue?.label, this.draft.element, h("div.save-bar", {}, this.alert, this.footer));
    this.form.addEventListener("input", () => this.draw());
    protect(() => this.draft.changed().length > 0);
  }

  draw() {
    const { draft } = this;
    draft.refresh();
    const changed = draft.changed().map((part) => part.topic);
    const clashes = draft.clashes.filter((topic) => changed.includes(topic));
    if (this.isSaved && changed.length > 0) Object.assign(this, { isSaved: false, news: null });
    const unsaved = `Not saved: ${changed.map((topic) => topic.title.toLowerCase()).join(", ")}.`;
    const status = this.isNew ? "Nothing is saved until you open it." : changed.length > 0 ? unsaved : this.isSaved ? "Saved." : "No changes.";
    show(this.alert, this.news, clashes.map((topic) => this.clash(topic)));
    show(this.footer,
      h("p", { role: "status" }, status),
      !this.isNew && changed.length > 0 && button("Discard…", () => leave(() => location.reload())),
      h("button.primary", {}, this.isNew ? "Open the restaurant" : clashes.length > 0 ? "Save mine over theirs" : "Save"));
  }

  /** @param {Topic} topic */
  clash(topic) {
    const takeTheirs = () => {
      this.draft.reset(topic);
      this.draw();
      this.alert.focus();
    };
    return h("div.clash", { role: "group", "aria-label": `Their ${topic.title.toLowerCase()}`, "data-key": topic.title },
      h("p", {}, h("b", {}, `You both changed: ${topic.title}. `), "Theirs is ", h("bdi", {}, topic.describe(this.draft.base)), "."),
      button("Take theirs", takeTheirs));
  }

  async save() {
    if (!this.isNew && this.draft.changed().length === 0) return;
    const [restaurant_id, { version, ...settings }] = [this.id(), this.draft.settings()];
    this.isSaved = false;
    // What was typed while the reply is awaited would look saved, and would not be.
    this.draft.element.inert = true;
    try {
      const event = { ...settings, type: "configure", restaurant_id, expected_version: version };
      await create("/v1/events", event).then((outcome) => this.saved(settings, outcome), (fault) => this.refused(fault));
    } catch (fault) {
      this.news = h("p", {}, `Your changes are not saved. ${faultWords(fault)}`);
    }
    this.draft.element.inert = false;
    this.draw();
    // A second press of Enter must not answer a question that has only just appeared.
    if (this.news) this.alert.focus();
  }

  /**
   * @param {RestaurantSettings} settings
   * @param {{restaurant_id: string, version: number, warning?: string}} outcome
   */
  async saved(settings, { restaurant_id, version, warning }) {
    if (this.isNew) {
      protect(() => false);
      location.replace(addressOf("door", restaurant_id));
      // The form stays shut until the next page has come.
      return new Promise(() => {});
    }
    const stored = await fetchSettings(restaurant_id).catch(() => null);
    this.draft.startOver(stored && Number(stored.version) >= version ? stored : { ...settings, version });
    this.isSaved = true;
    this.news = warning && (await warningNews(restaurant_id, warning, this.draft.base));
    this.showName();
  }

  showName() {
    const heading = document.getElementById("restaurant-name");
    if (heading) show(heading, this.draft.base.name ?? this.id());
  }

  /** @param {Error} fault */
  async refused(fault) {
    if (!(fault instanceof Refusal)) {
      this.news = h("p", {}, fault.message);
      return;
    }
    const { code } = fault.problem;
    if (code === "table_booked") {
      this.news = await tableBookedNews(this.id(), fault.problem.detail, this.draft.base);
      return;
    }
    if (code !== "stale_version") throw new Error(WAYS_ON[code]?.(faultWords(fault)) ?? fault.message);
    const theirs = await fetchSettings(this.id());
    if (this.isNew) return this.lostTheId(theirs);
    const topics = this.draft.moveOnto(theirs).map((topic) => topic.title.toLowerCase());
    this.showName();
    this.isSaved = this.draft.changed().length === 0;
    this.news = !this.isSaved && h("p", {},
      h("b", {}, "Somebody else saved first, so your changes are not saved yet. "),
      `They changed: ${topics.join(", ") || "nothing that this page shows"}. All that you typed is still here. Check it, and save again.`);
  }

  /** @param {RestaurantSettings} theirs */
  lostTheId(theirs) {
    const id = this.id();
    this.office.restaurants.push({ id, name: theirs.name ?? id, timezone: theirs.timezone ?? "UTC" });
    const link = h("a", { href: addressOf("setup", id), target: "_blank" }, theirs.name ?? id);
    const wayOn = this.id() === id ? "." : ", or open this one as a second restaurant.";
    this.news = h("p", {}, h("b", {}, "Nothing was saved. "), link, " has been set up in the meantime. Look at that one", wayOn);
  }
}
