// The page of a booking, whatever it is for: its countdown, paying, the ticket, and cancelling.

import { follow, post, token } from "./api.js";
import { button, closeSheet, h, openSheet, page, qrCode, show, until } from "./dom.js";
import { news } from "./purchase-news.js";
import { askToCancel } from "./purchase-refund.js";
import { Checkout, isPaying } from "./till.js";
import { money } from "./words.js";

/**
 * @typedef {object} GoodsWords
 * @property {string} seller Such as "cinema".
 * @property {string} counter Where its staff take and give back money.
 * @property {string} places What a hold has, in the plural.
 * @property {string} bought What a confirmed booking has, in the plural.
 * @property {string} confirmed The heading of a confirmed booking.
 * @property {string} claim The button that confirms a hold which costs nothing.
 * @property {string} showCode What is said under the code.
 * @property {string} list The heading under which this browser lists such bookings.
 */

/**
 * What one kind of booking brings to the page.
 * @template {Account} B
 * @typedef {object} Goods
 * @property {import("./purchase-memory.js").OwnBookings<any>} own
 * @property {GoodsWords} words
 * @property {string} listAddress
 * @property {() => Node} trail
 * @property {(booking: B) => Child} details
 * @property {(booking: B) => string | false} terms What cancelling would give back, or why it is too late.
 * @property {(booking: B) => Child} again A way on from a booking that has ended.
 * @property {(booking: B) => string | false} [heading] One that says more than the usual.
 * @property {(booking: B) => Child} [notice] News that must be seen before the code.
 * @property {(booking: B) => Child} [actions] What else can be done with a confirmed booking.
 * @property {(booking: B) => boolean} [isSoldElsewhere] Whether another system has its money, and cancels it.
 */

/** Every kind of booking is paid for and cancelled here. */
export const bookingPath = `/v1/bookings/${token()}`;

/** @param {GoodsWords} words */
function checkoutFor({ seller, counter }) {
  return new Checkout(bookingPath, () => ({
    pay: "Pay",
    noTill: `This ${seller} takes no payment here. Please pay at ${counter}.`,
    isTest: "This is a test, and no money moves.",
    testCard: "Pay with a test card",
    declinedTestCard: "Try a card that is declined",
    notLoaded: "The card form could not be loaded.",
    notChallenged: "Your bank wants to check this payment, and that check did not open or was not finished.",
    tryAgain: "Try again",
    explain: (fault) => /** @type {Error} */ (fault).message,
  }));
}

/** @param {GoodsWords} words */
function askToGiveUp({ places }) {
  const giveUp = () => post(`${bookingPath}/cancel`).finally(closeSheet);
  show(openSheet(`Give up these ${places}?`),
    h("p", {}, "Others can then buy them."),
    h("div.actions", {}, button("Keep them", closeSheet), button("Give them up", giveUp, "danger")));
}

/**
 * @param {NonNullable<Purchase["ticket"]>} ticket
 * @param {GoodsWords} words
 */
function doorCode({ code, qr }, { showCode }) {
  return h("div.door-code", { "data-key": "code" }, qrCode(qr, "QR code of this ticket"), h("p.code", {}, code), h("p.note", {}, showCode));
}

/**
 * @param {Account} booking
 * @param {GoodsWords} words
 */
function receipt(booking, { seller, bought }) {
  const { state, amount, due, refund, fee_kept } = booking;
  const lead = (/** @type {string} */ label, /** @type {number} */ sum) => h("p.lead", {}, `${label}: ${money(sum, booking)}`);
  return [
    state === "pending" && amount > 0 && lead("To pay", amount),
    state === "confirmed" && amount > 0 && lead(refund || due ? `These ${bought} cost` : "Paid", amount),
    due ? lead("Still to pay", due) : null,
    fee_kept ? h("p.note", {}, `The ${seller} has kept ${money(fee_kept, booking)} for ${bought} that were given back.`) : null,
  ];
}

/** @param {Account} booking */
function declinesOf(booking) {
  return booking.payments.filter((payment) => payment === "declined").length;
}

/**
 * Shows the booking whose token is in the address, and keeps it up to date.
 * @template {Account} B
 * @param {Goods<B>} goods
 */
export function followPurchase(goods) {
  const { own, words } = goods;
  const checkout = checkoutFor(words);
  // The provider's form is made once, between two parts that are drawn again.
  const [above, below] = [h("div"), h("div")];
  let purchase = /** @type {Purchase<B> | null} */ (null);

  function draw() {
    if (!purchase) return;
    const { booking, ticket, till } = purchase;
    const { state, amount, payments } = booking;
    const [isPending, isSoldHere] = [state === "pending", !goods.isSoldElsewhere?.(booking)];
    const [usualHeading, happened] = news(booking, words);
    const heading = goods.heading?.(booking) || usualHeading;
    const termsText = isSoldHere && amount > 0 && goods.terms(booking);
    const terms = termsText && h("p.note", { "data-key": "terms" }, termsText);
    document.title = heading;
    show(above,
      h("h1", { "aria-live": "polite", tabindex: -1 }, heading),
      h("p.alert", { role: "alert", "data-key": "news", tabindex: -1 }, isSoldHere && happened),
      goods.notice?.(booking),
      isPending && h("p.figure", {}, until(booking.expires_at)),
      ticket && doorCode(ticket, words),
      goods.details(booking),
      isSoldHere && receipt(booking, words),
      isPending && terms);
    show(below,
      isPending && amount === 0 && button(words.claim, () => post(`${bookingPath}/claim`), "primary.wide"),
      isPending && !isPaying(payments) && button(`Give up these ${words.places}`, () => askToGiveUp(words), "wide"),
      state === "confirmed" && [
        h("p.note", {}, `Booking ${booking.booking_id}. This browser keeps it under “${words.list}”. Anybody who has this page's address can use it.`),
        terms,
        goods.actions?.(booking),
        isSoldHere && booking.refundable !== undefined && button("Cancel booking", () => askToCancel(bookingPath, goods, booking), "wide"),
      ],
      (state === "expired" || state === "cancelled") && goods.again(booking));
    checkout.amount = isPending ? amount : booking.due;
    checkout.update(till, isSoldHere && Boolean(isPending ? amount : booking.due), payments);
  }

  /** @param {Purchase<B>} fresh */
  function update(fresh) {
    const [before, { booking }] = [purchase?.booking, fresh];
    if (!before) page.append(h("section.card.centred", {}, above, checkout.element, below));
    purchase = fresh;
    own.remember(token(), booking);
    draw();
    if (!before) return;
    const isDeclined = (booking.state === "pending" || Boolean(booking.due)) && declinesOf(before) !== declinesOf(booking);
    if (before.state !== booking.state) closeSheet();
    // The button that had the focus has gone, and the next key would otherwise reach whatever came after it.
    if (isDeclined || before.state !== booking.state || (before.due && !booking.due)) {
      /** @type {HTMLElement} */ (above.querySelector(isDeclined ? ".alert" : "h1")).focus();
    }
  }

  page.append(goods.trail());
  follow(`${own.kind.route}/${token()}`, update, () => {
    purchase = null;
    page.replaceChildren(goods.trail(), h("section.card.centred", {}, h("h1", {}, "This link is not in use"),
      h("p", {}, "It may have been copied in part, or its booking may be long past."),
      h("a.row", { href: goods.listAddress }, `Find ${words.list.toLowerCase()}`)));
  });
  setInterval(draw, 1000);
}
