// What a booking must pay, and what a cancellation gives back.

import { h, show } from "./dom.js";
import { entry, menu, numberEntry, numberIn, rowList, showIf, whenFields, whenWords } from "./office-fields.js";
import { CURRENCIES, readAmount, unitsOf, writeAmount } from "./office-money.js";
import { counted, money, sentence } from "./words.js";

const HOUR_SECONDS = 3600;
const IN_FULL = [{ seconds_before: 0, percent: 100 }];
const KINDS = [["deposit", "Deposit: comes off the bill"], ["fee", "No-show fee: goes back after the visit"]];

/**
 * @param {DepositRule} rule
 * @param {string} currency
 */
function ruleWords(rule, currency) {
  const who = (rule.min_size ?? 1) > 1 ? ` in parties of ${rule.min_size} or more` : "";
  return `a ${rule.no_show_fee ? "no-show fee" : "deposit"} of ${money(rule.per_guest, unitsOf(currency))} for each guest${who}, ${whenWords(rule)}`;
}

/** @type {Topic} */
export const deposits = {
  title: "Deposits and no-show fees",
  pick: ({ reservations }) => ({ reservations: { currency: reservations?.currency, deposits: reservations?.deposits } }),
  describe: ({ reservations: it }) => it?.deposits?.map((rule) => ruleWords(rule, String(it.currency))).join("; ") || "none",
  edit({ reservations }) {
    const names = new Intl.DisplayNames(["en"], { type: "currency" });
    const offered = new Set([...CURRENCIES, ...(reservations?.currency ? [reservations.currency] : [])]);
    const codes = [...offered].map((code) => [code, `${code} · ${names.of(code)}`]);
    const currency = menu("Currency", codes, reservations?.currency, true);
    const row = (/** @type {DepositRule} */ given) => {
      const value = given.per_guest > 0 && writeAmount(given.per_guest, String(reservations?.currency));
      const amount = entry("Amount per guest", { inputmode: "decimal", value, required: true });
      const size = numberEntry("Smallest party", given.min_size, { placeholder: "Any" });
      const kind = menu("Kind", KINDS, given.no_show_fee ? "fee" : "deposit");
      const [when, note] = [whenFields(given), h("p.note", { role: "status" })];
      const typed = () => (currency.select.value ? readAmount(amount.input.value, currency.select.value) : "Choose the currency.");
      const read = () => ({
        per_guest: Number(typed()), min_size: numberIn(size), ...when.read(), no_show_fee: kind.select.value === "fee" || undefined,
      });
      // The rule is read back, so that an amount which was misread is seen before any guest pays it.
      const refresh = () => {
        const result = typed();
        const fault = typeof result === "string" ? result : "";
        amount.input.setCustomValidity(fault);
        note.classList.toggle("caution", Boolean(fault && amount.input.value));
        show(note, fault || `${sentence(ruleWords(read(), currency.select.value))}.`);
      };
      return { fields: [amount.label, size.label, kind.label, when.element, note], read, refresh };
    };
    const additions = { "Add a deposit": { per_guest: 0 }, "Add one for a date": { per_guest: 0, date: "" } };
    const list = rowList("Deposit", reservations?.deposits ?? [], row, additions);
    const currencyField = h("fieldset.plain", {}, h("div.pair", {}, currency.label));
    return {
      fields: [
        h("p.note", {}, "Guests pay when they book online, and lose the money if they do not come. If several rules apply, the highest counts."),
        currencyField, list.element,
      ],
      read: () => ({ reservations: { currency: currency.select.value || undefined, deposits: list.read() } }),
      refresh() {
        showIf(currencyField, list.rows().length > 0);
        list.rows().forEach((it) => it.refresh());
      },
    };
  },
};

/** @param {RefundTier[]} tiers */
function refundWords(tiers) {
  const hours = (/** @type {number} */ seconds) => counted(Number((seconds / HOUR_SECONDS).toFixed(2)), "hour");
  const until = (/** @type {number} */ seconds) => (seconds > 0 ? `${hours(seconds)} before` : "the booking starts");
  const inOrder = [...tiers].sort((one, other) => other.seconds_before - one.seconds_before);
  const steps = inOrder.map((tier) => `${tier.percent}% back until ${until(tier.seconds_before)}`);
  return [...steps, "nothing"].join(", then ");
}

/** @type {Topic} */
export const refunds = {
  title: "Refunds",
  pick: ({ reservations }) => ({ reservations: { refunds: reservations?.refunds } }),
  describe: ({ reservations }) => refundWords(reservations?.refunds ?? IN_FULL),
  edit({ reservations }, { draft }) {
    const row = (/** @type {RefundTier} */ given) => {
      const limits = { min: 0, max: 99999, step: "any", inputmode: "decimal", required: true };
      const hours = numberEntry("Hours before, at least", given.seconds_before / HOUR_SECONDS, limits);
      const percent = numberEntry("Percent that goes back", given.percent, { min: 0, max: 100, required: true });
      const read = () => ({ seconds_before: Math.round((numberIn(hours) ?? 0) * HOUR_SECONDS), percent: numberIn(percent) ?? 0 });
      return { fields: [hours.label, percent.label], read, hours };
    };
    const first = reservations?.refunds ?? IN_FULL;
    const list = rowList("Refund", first, row, { "Add a refund rule": { seconds_before: 24 * HOUR_SECONDS, percent: 100 } });
    const note = h("p.note", { role: "status" });
    const [rules, idle] = [h("fieldset.plain", {}, list.element, note), h("p.note", {}, "With no deposits, there is nothing to refund.")];
    return {
      fields: [rules, idle],
      read: () => ({ reservations: { refunds: rules.hidden ? first : list.read() } }),
      refresh() {
        idle.hidden = Boolean(draft().reservations?.deposits?.length);
        showIf(rules, idle.hidden);
        const times = list.read().map((tier) => tier.seconds_before);
        list.rows().forEach(({ hours }, place) => {
          hours.input.setCustomValidity(times.indexOf(times[place]) < place ? "Another rule has these hours." : "");
        });
        show(note, `A guest who cancels gets ${refundWords(list.read())}. If the restaurant cancels, all of it goes back.`);
      },
    };
  },
};
