// Tells a guest what a deposit or a no-show fee costs, when it comes back, and what has become of it.

import { clock, h } from "./dom.js";
import { dateAndTimeIn, moneyIn, percentOf, say } from "./guest-language.js";
import { isPaying, refundProgress } from "./till.js";

/**
 * Such as "Deposit: €20.00".
 * @param {DepositTerms} terms
 */
export function priceOf(terms) {
  return (terms.no_show_fee ? say.feeOf : say.depositOf)(moneyIn(terms.amount, terms));
}

/**
 * The refunds that are still to be had for one start, each with its last moment.
 * @param {DepositTerms} terms
 * @param {string} start
 */
function openTiers(terms, start) {
  const tiers = terms.refunds
    .map(({ seconds_before, percent }) => ({ percent, last: Date.parse(start) - seconds_before * 1000 }))
    .filter(({ last }) => last >= clock.now());
  while (tiers.at(-1)?.percent === 0) tiers.pop();
  return tiers;
}

/**
 * @param {DepositTerms} terms
 * @param {string} start
 */
function percentNow(terms, start) {
  return openTiers(terms, start).at(0)?.percent ?? 0;
}

/**
 * A guest cannot move a paid booking once its terms keep any of the money. They run out with no word from the stream.
 * @param {Party} party
 */
export function isTimeFixed({ deposit, starts_at, since }) {
  if (deposit?.state !== "paid") return false;
  return (deposit.refundable ?? 0) < deposit.terms.amount || percentNow(deposit.terms, starts_at ?? since) < 100;
}

/**
 * What a guest loses by moving a booking. It is empty if the terms get no worse.
 * @param {DepositTerms} terms
 * @param {string} from
 * @param {string} to
 */
export function costOfMoving(terms, from, to) {
  const [before, after] = [percentNow(terms, from), percentNow(terms, to)];
  if (after < before) return after === 0 ? say.refundEnds : say.refundFalls(percentOf(after));
  const hasDeadline = openTiers(terms, to).some(({ last }) => last < Date.parse(to));
  return hasDeadline && Date.parse(to) < Date.parse(from) ? say.refundEndsSooner : "";
}

/**
 * The terms for one start. Refunds that have passed are left out.
 * @param {DepositTerms} terms
 * @param {string} start
 * @param {Door} door
 * @param {Child} [standing] When it must be paid, or that it has been.
 */
export function termsBox(terms, start, door, standing) {
  const tiers = openTiers(terms, start).map(({ percent, last }) => ({ percent, when: dateAndTimeIn(new Date(last).toISOString(), door.timezone) }));
  const refunds = tiers.map(({ percent, when }) => (percent === 100 ? say.refundInFull(when) : say.refundInPart(when, percentOf(percent))));
  const lastInFull = tiers.filter(({ percent }) => percent === 100).at(-1);
  return h("div.terms", { "data-key": "terms" },
    h("h2", {}, priceOf(terms)),
    h("p", {}, standing && [standing, " "], terms.no_show_fee ? say.feeComesBack : say.depositOffBill),
    h("ul", {}, [...refunds, refunds.length > 0 ? say.noRefundLater : say.noRefund].map((line) => h("li", {}, line))),
    Boolean(door.largest_online_party) && h("p", {}, lastInFull ? say.movableUntil(lastInFull.when) : say.notMovable));
}

/**
 * What has become of the guest's money. It is empty if there is nothing to add to the terms.
 * @param {Party} party
 */
export function moneyNews({ deposit, stage }) {
  if (!deposit) return "";
  const { state, terms, payments, refund } = deposit;
  if (refund) {
    const cause = state === "expired" ? say.paidTooLate : state === "paid" || state === "kept" ? say.paidTwice : "";
    return `${cause} ${say.refund[refundProgress(payments)](moneyIn(refund, terms))}`.trim();
  }
  if (state === "kept") return say.kept(moneyIn(terms.amount, terms));
  if (state === "due") return payments.at(-1) === "declined" ? say.declined : "";
  if (state === "paid") return stage === "expected" ? "" : `${priceOf(terms)}. ${say.paid}`;
  return isPaying(payments) ? say.refundedIfCharged : say.notCharged;
}

/**
 * What the guest is told of the money before a cancellation.
 * @param {Party} party
 */
export function costOfCancelling({ deposit, stage }) {
  if (deposit?.state === "due") return isPaying(deposit.payments) ? say.refundedIfCharged : say.notCharged;
  if (deposit?.state !== "paid") return "";
  const { terms, refundable } = deposit;
  const paid = moneyIn(terms.amount, terms);
  // A party that has checked in and gets no table has all of it back, whatever the terms say.
  if (stage !== "expected") return say.getBack(paid, paid);
  return refundable ? say.getBack(moneyIn(refundable, terms), paid) : say.getNothingBack(paid);
}
