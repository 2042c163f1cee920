// Takes a card for a booking or a deposit: the provider's form, the charge, and the bank's challenge.

import { Refusal, create, post } from "./api.js";
import { button, form, h, show } from "./dom.js";

/** If the bank has asked for nothing yet, it is asked again after this long. */
const CHALLENGE_PAUSE_MS = 20000;
/** These refuse a second tap, and the page's stream tells what became of the first. */
const OVERTAKEN = ["payment_in_flight", "booking_not_pending"];

/**
 * @typedef {object} TillWords
 * @property {string} pay
 * @property {string} noTill
 * @property {string} isTest
 * @property {string} testCard
 * @property {string} declinedTestCard
 * @property {string} notLoaded
 * @property {string} [notChallenged] For a bank's challenge that did not open. Without it, `notLoaded` is said.
 * @property {string} tryAgain
 * @property {(fault: unknown) => string} explain
 */

/** @param {string[]} payments How each try at paying stands. */
export function isPaying(payments) {
  return payments.some((payment) => payment === "in_flight" || payment === "unknown");
}

/**
 * How far the refunds of some payments have got.
 * @param {string[]} payments
 */
export function refundProgress(payments) {
  return payments.includes("refund_failed") ? "heldUp" : payments.includes("refunding") ? "onItsWay" : "sent";
}

export class Checkout {
  /**
   * @param {string} path That of the booking or the visit.
   * @param {() => TillWords} words It is a function, so that the words follow a change of language.
   */
  constructor(path, words) {
    this.path = path;
    this.words = words;
    this.cardField = h("div.card-field", { hidden: true });
    this.controls = h("div");
    /** The provider's form loses what was typed if it is moved, so a page must leave this element where it has put it. */
    this.element = h("div.till", { "data-key": "till", hidden: true }, this.cardField, this.controls);
    this.how = /** @type {Till | null} */ (null);
    this.stripe = /** @type {{client: StripeClient, card: StripeCard} | "loading" | "failed" | null} */ (null);
    /** The number of the attempt whose challenge has been asked for. */
    this.challenged = 0;
    /** The number of the attempt whose challenge did not open, or was not finished. */
    this.unchallenged = 0;
    this.payments = /** @type {string[]} */ ([]);
    this.isDue = false;
    /** What the page shows as due, if that can change. Nothing else is charged. */
    this.amount = /** @type {number | undefined} */ (undefined);
    /** Why the last try did not reach the bank. */
    this.setback = /** @type {(() => string) | null} */ (null);
  }

  /**
   * Shows the form while a payment is due and none is under way, or else a way to open the bank's challenge again.
   * @param {Till | null} how
   * @param {boolean} isDue
   * @param {string[]} payments
   */
  update(how, isDue, payments) {
    this.how = how;
    this.isDue = isDue;
    this.payments = payments;
    if (!isDue || isPaying(payments)) this.setback = null;
    if (isDue && how?.provider === "stripe" && !this.stripe) this.openStripe(how);
    this.draw();
    this.meetChallenge();
  }

  /** @private */
  draw() {
    const { payments, stripe } = this;
    const isStuck = payments.at(-1) === "unknown" && (stripe === "failed" || this.unchallenged === payments.length);
    this.element.hidden = !this.isDue || (isPaying(payments) && !isStuck);
    this.cardField.hidden = !stripe || typeof stripe === "string" || isPaying(payments);
    if (!this.isDue) return;
    show(this.controls, h("p.alert.fault", { role: "alert", "data-key": "fault" }, this.setback?.()), this.buttons());
  }

  /** @private */
  buttons() {
    const { how, stripe } = this;
    const words = this.words();
    if (!how) return h("p.alert", {}, words.noTill);
    if (how.provider === "test") {
      return [
        h("p.note", {}, words.isTest),
        button(words.testCard, () => this.pay("test_card"), "primary.wide"),
        button(words.declinedTestCard, () => this.pay("test_declined_card"), "wide"),
      ];
    }
    if (stripe === "failed") {
      return [h("p.alert", { role: "alert" }, words.notLoaded), button(words.tryAgain, () => this.openStripe(how), "wide")];
    }
    if (isPaying(this.payments)) {
      const again = () => {
        this.challenged = 0;
        return this.meetChallenge();
      };
      return [h("p.alert", { role: "alert" }, words.notChallenged ?? words.notLoaded), button(words.tryAgain, again, "primary.wide")];
    }
    return stripe && stripe !== "loading" && form(() => this.payByCard(stripe), h("button.primary.wide", {}, words.pay));
  }

  /**
   * @private
   * @param {Till} how
   */
  async openStripe({ publishable_key, account }) {
    this.stripe = "loading";
    try {
      const src = "https://js.stripe.com/v3/";
      if (!window.Stripe) await new Promise((onload, onerror) => document.head.append(h("script", { src, onload, onerror })));
      const options = { locale: document.documentElement.lang, ...(account ? { stripeAccount: account } : {}) };
      const client = /** @type {StripeClient} */ (window.Stripe?.(publishable_key ?? "", options));
      const card = client.elements().create("card");
      card.mount(this.cardField);
      this.stripe = { client, card };
    } catch {
      this.stripe = "failed";
    }
    this.draw();
    this.meetChallenge();
  }

  /**
   * @private
   * @param {{client: StripeClient, card: StripeCard}} stripe
   */
  async payByCard({ client, card }) {
    const { paymentMethod, error } = await client.createPaymentMethod({ type: "card", card });
    if (paymentMethod) return this.pay(paymentMethod.id);
    this.setback = () => error?.message ?? this.words().notLoaded;
    this.draw();
  }

  /**
   * @private
   * @param {string} method
   */
  async pay(method) {
    this.setback = null;
    this.draw();
    try {
      await create(`${this.path}/pay`, { method, amount: this.amount });
    } catch (fault) {
      if (!(fault instanceof Refusal && OVERTAKEN.includes(fault.problem.code))) this.setback = () => this.words().explain(fault);
      this.draw();
    }
  }

  /** @private */
  async meetChallenge() {
    const { stripe, payments } = this;
    if (!this.isDue || !stripe || typeof stripe === "string" || payments.at(-1) !== "unknown" || this.challenged === payments.length) return;
    this.challenged = payments.length;
    const { client_secret, hasFailed } = await post(`${this.path}/challenge`).catch(() => ({ hasFailed: true }));
    if (client_secret) {
      // The result is for the gateway to say, since a page could claim anything. An error only offers another try.
      const open = async () => stripe.client.handleNextAction({ clientSecret: client_secret });
      const result = await open().catch(() => ({ error: {} }));
      this.unchallenged = result?.error ? payments.length : 0;
    } else {
      // Where no challenge has been seen, a question that fails is no sign that there is one.
      if (!hasFailed) this.unchallenged = 0;
      setTimeout(() => (this.challenged = 0), CHALLENGE_PAUSE_MS);
    }
    this.draw();
  }
}
