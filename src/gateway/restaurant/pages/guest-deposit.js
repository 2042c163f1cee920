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
 * The terms for one start. Each refund is given with its last moment, and those that have passed are left out.
 * @param {DepositTerms} terms
 * @param {string} start
 * @param {string} timeZone
 * @param {Child} [standing] When it must be paid, or that it has been.
 */
export function termsBox(terms, start, timeZone, standing) {
  const tiers = terms.refunds
    .map(({ seconds_before, percent }) => ({ percent, last: Date.parse(start) - seconds_before * 1000 }))
    .filter(({ last }) => last >= clock.now());
  while (tiers.at(-1)?.percent === 0) tiers.pop();
  const refunds = tiers.map(({ percent, last }) => {
    const when = dateAndTimeIn(new Date(last).toISOString(), timeZone);
    return percent === 100 ? say.refundInFull(when) : say.refundInPart(when, percentOf(percent));
  });
  return h("div.terms", { "data-key": "terms" },
    h("h2", {}, priceOf(terms)),
    h("p", {}, standing && [standing, " "], terms.no_show_fee ? say.feeComesBack : say.depositOffBill),
    h("ul", {}, [...refunds, refunds.length > 0 ? say.noRefundLater : say.noRefund].map((line) => h("li", {}, line))));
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
  // The refund terms end when the party checks in.
  if (stage !== "expected") return terms.no_show_fee ? say.feeComesBack : say.askAboutDeposit;
  const paid = moneyIn(terms.amount, terms);
  return refundable ? say.getBack(moneyIn(refundable, terms), paid) : say.getNothingBack(paid);
}
