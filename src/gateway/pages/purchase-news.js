// What has become of a booking and its money, in words.

import { isPaying, refundProgress } from "./till.js";
import { money } from "./words.js";

/** @typedef {import("./purchase.js").GoodsWords} GoodsWords */

const REFUND_PROGRESS = { heldUp: "is held up, and we are trying again", onItsWay: "is on its way", sent: "has been sent" };

/** What is said for the provider's codes. A code that is not here may be no fault of the card, so it is not blamed. */
const DECLINES = /** @type {[RegExp, string][]} */ ([
  [/^insufficient_funds$/, "Your card was declined for lack of funds. Please try another."],
  [/^expired_card$/, "Your card has expired. Please try another."],
  [/^(incorrect|invalid)_(cvc|number|zip|expiry_\w+)$/, "Some of your card's details are wrong. Please check them and try again."],
  [/authentication/, "Your bank's check was not passed. Please try again, or try another card."],
  [/^(card|currency)_not_supported$/, "That card cannot be used here. Please try another."],
  [/^(issuer_not_available|try_again_later|reenter_transaction)$/, "Your bank could not be reached. Please try again."],
  [/^hold_lapsed$/, "The payment was not made in time."],
  [/^(amount_too_(small|large)|invalid_amount)$/, "This amount cannot be paid by card here. Please pay at COUNTER."],
  [/declin|^do_not_|_card$|^(fraudulent|call_issuer|invalid_account|card_velocity_exceeded|withdrawal_count_limit_exceeded)$|^(transaction|service)_not_allowed$|^not_permitted$/,
    "Your card was declined. Please try another."],
]);
const PROVIDER_FAULT = "The payment could not be made, because of a fault at the payment service. Please try again in a moment.";

/**
 * @param {Account} booking
 * @param {GoodsWords} words
 */
function refundNews(booking, { counter }) {
  const { refund = 0, owed_at_counter: owed = 0, tender, payments } = booking;
  const progress = tender ? "has been handed back" : REFUND_PROGRESS[refundProgress(payments)];
  return [
    refund > owed && `Your refund of ${money(refund - owed, booking)} ${progress}.`,
    owed > 0 && `Please collect ${money(owed, booking)} at ${counter}.`,
  ].filter(Boolean).join(" ");
}

/**
 * Says how the latest try at paying stands. It is empty if there is none to speak of.
 * @param {Account} booking
 * @param {GoodsWords} words
 */
function paymentNews({ payments, decline_reason }, { counter }) {
  if (isPaying(payments)) return "We are waiting for your bank.";
  if (payments.at(-1) !== "declined") return "";
  const cause = decline_reason ? (DECLINES.find(([codes]) => codes.test(decline_reason))?.[1] ?? PROVIDER_FAULT) : "The payment did not go through. Please try again.";
  return cause.replace("COUNTER", counter);
}

/**
 * Returns the heading, and what has happened.
 * @param {Account} booking
 * @param {GoodsWords} words
 * @returns {[string, string]}
 */
export function news(booking, words) {
  const { state, payments, due } = booking;
  const [refunding, paying] = [refundNews(booking, words), paymentNews(booking, words)];
  const uncharged = isPaying(payments) ? "If your payment still goes through, it will be refunded in full." : "You have not been charged.";
  if (state === "confirmed") return [words.confirmed, due ? paying || `Your booking has changed, and ${money(due, booking)} is still to pay.` : refunding];
  if (state === "expired") return ["Your hold has run out", refunding ? `Your payment came too late, so you have no ${words.places}. ${refunding}` : uncharged];
  if (state === "cancelled") return ["Booking cancelled", refunding || (booking.fee_kept ? "" : uncharged)];
  return isPaying(payments) ? ["Paying…", paying] : [`Your ${words.places} are held`, paying && `${paying} ${uncharged}`];
}
