// A restaurant's settings as they are being edited, over the version that was read.

import { h } from "./dom.js";

/**
 * @param {RestaurantSettings} settings
 * @param {RestaurantSettings} changes
 * @returns {RestaurantSettings}
 */
function overlay(settings, changes) {
  return { ...settings, ...changes, reservations: { ...settings.reservations, ...changes.reservations } };
}

/**
 * Writes settings so that equal ones compare equal, in whatever order their fields came.
 * @param {unknown} settings
 */
function fingerprint(settings) {
  const isSaid = (/** @type {[string, unknown]} */ [, value]) => value != null && value !== false;
  return JSON.stringify(settings, (_, value) =>
    value?.constructor === Object ? Object.fromEntries(Object.entries(value).filter(isSaid).sort()) : value);
}

/** One topic's card. */
class Part {
  /**
   * @param {Topic} topic
   * @param {RestaurantSettings} settings
   * @param {TopicContext} context
   */
  constructor(topic, settings, context) {
    this.topic = topic;
    this.editor = topic.edit(settings, context);
    this.untouched = this.typed();
    this.element = h("section.card", { "aria-label": topic.title }, h("h2", {}, topic.title), this.editor.fields);
  }

  typed() {
    return fingerprint(this.editor.read());
  }

  isChanged() {
    return this.typed() !== this.untouched;
  }
}

export class Draft {
  /** The topics that somebody else has changed as well. */
  clashes = /** @type {Topic[]} */ ([]);

  /**
   * @param {Topic[]} topics
   * @param {RestaurantSettings} base
   * @param {Omit<TopicContext, "draft">} context
   */
  constructor(topics, base, context) {
    this.base = base;
    /** @type {TopicContext} */
    this.context = { ...context, draft: () => this.settings() };
    this.parts = topics.map((topic) => new Part(topic, base, this.context));
    this.element = h("fieldset.plain.topics", {}, this.parts.map((part) => part.element));
  }

  changed() {
    return this.parts.filter((part) => part.isChanged());
  }

  /** A topic that has not been touched goes back exactly as it came, with all that the page does not show. */
  settings() {
    const parts = this.context.isNew ? this.parts : this.changed();
    return parts.reduce((settings, part) => overlay(settings, part.editor.read()), this.base);
  }

  refresh() {
    this.parts.forEach((part) => part.editor.refresh?.());
  }

  /**
   * Shows a topic as it is stored.
   * @param {Topic} topic
   */
  reset(topic) {
    const place = this.parts.findIndex((part) => part.topic === topic);
    const fresh = new Part(topic, this.base, this.context);
    this.parts[place].element.replaceWith(fresh.element);
    this.parts[place] = fresh;
    this.clashes = this.clashes.filter((other) => other !== topic);
  }

  /** @param {RestaurantSettings} stored */
  startOver(stored) {
    this.base = stored;
    this.parts.forEach(({ topic }) => this.reset(topic));
  }

  /**
   * Takes in what somebody else has saved, and keeps all that has been typed here. It returns the topics that they changed.
   * @param {RestaurantSettings} theirs
   */
  moveOnto(theirs) {
    const before = this.base;
    this.base = theirs;
    const changed = this.parts.filter(({ topic }) => fingerprint(topic.pick(before)) !== fingerprint(topic.pick(theirs)));
    for (const part of changed) {
      const { untouched } = new Part(part.topic, theirs, this.context);
      if (!part.isChanged() || part.typed() === untouched) this.reset(part.topic);
      else {
        part.untouched = untouched;
        this.clashes = [...new Set([...this.clashes, part.topic])];
      }
    }
    return changed.map((part) => part.topic);
  }
}
