//! Cancelling a booking, and giving back some or all of what was paid for it.

use super::attempt::{Attempt, AttemptState, Chase};
use super::bookings::{Bookings, Inventory};
use super::metrics;
use super::model::{Booking, BookingNo, Move, State};
use super::outcome::{BookingOutcome, Change};
use super::publishing::{about_attempt, send_order};
use super::refusal::BookingRefusal;
use crate::engine::{Outcome, Step};
use crate::values::Money;

/// The outcomes of a cancellation, in the order in which they are published.
pub struct Cancellation<D> {
    pub cancelled: BookingOutcome<D>,
    /// There is one for each payment that it was paid with.
    pub refunds: Vec<BookingOutcome<D>>,
}

impl<I: Inventory> Bookings<I> {
    /// Checks that the buyer may cancel. `refund` is what the terms give now, or `None` once they have all closed.
    pub fn check_cancellable(
        &self,
        number: BookingNo,
        refund: Option<Money>,
        least: Money,
    ) -> Result<(), BookingRefusal> {
        match (self[number].state, refund) {
            (State::Pending, _) => Ok(()),
            (State::Confirmed, None) => Err(BookingRefusal::NotRefundable),
            (State::Confirmed, Some(refund)) if refund.0 < least.0 => Err(BookingRefusal::RefundChanged),
            (State::Confirmed, Some(_)) => Ok(()),
            (ended @ (State::Expired | State::Cancelled), _) => Err(BookingRefusal::BookingNotActive(ended.into())),
        }
    }

    /// Ends an active booking. If it was paid for, `refund` goes back and the rest is kept as a fee.
    /// `cause` is the published code for a cancellation that is not the buyer's.
    pub fn cancel(
        &mut self,
        number: BookingNo,
        refund: Money,
        cause: Option<&'static str>,
        inventory: &mut I,
        step: &mut Step<'_, impl Outcome>,
    ) -> Cancellation<I::Description> {
        let items = inventory.describe(&self[number].items);
        step.count(metrics::CANCELLATIONS);
        self.amend(number, inventory, |booking| {
            booking.make(Move::Cancel);
            let cancelled = BookingOutcome::new(booking, Change::Cancelled { items, cause });
            Cancellation { cancelled, refunds: release::<I>(booking, None, refund, cause.unwrap_or("cancelled"), step) }
        })
    }

    /// Gives back what the terms have kept of a cancelled booking, if they have kept anything.
    pub fn refund_fee(
        &mut self,
        number: BookingNo,
        inventory: &mut I,
        step: &mut Step<'_, impl Outcome>,
    ) -> Option<BookingOutcome<I::Description>> {
        let fee_of = |attempt: &Attempt| attempt.refund.map_or(0, |refund| attempt.amount.0 - refund.0);
        let index = self[number]
            .attempts
            .iter()
            .position(|it| fee_of(it) > 0)
            .filter(|_| self[number].state == State::Cancelled)?;
        let fee = fee_of(&self[number].attempts[index]);
        Some(self.amend(number, inventory, |booking| {
            request_refund::<I>(booking, index, (Money(fee), Money(-fee)), "fee_returned", step)
        }))
    }

    /// Accounts for a paid booking whose items have become cheaper by `price`. Of that, `refund` goes back and the rest
    /// is kept as a fee.
    pub fn refund_part(
        &mut self,
        number: BookingNo,
        (price, refund): (Money, Money),
        cause: &'static str,
        inventory: &mut I,
        step: &mut Step<'_, impl Outcome>,
    ) -> Vec<BookingOutcome<I::Description>> {
        self.amend(number, inventory, |booking| release::<I>(booking, Some(price), refund, cause, step))
    }
}

/// Takes `part` of the price, or else all of it, off the payments that pay it. The latest is refunded first.
fn release<I: Inventory>(
    booking: &mut Booking<I::Items>,
    mut part: Option<Money>,
    Money(mut refund): Money,
    cause: &'static str,
    step: &mut Step<'_, impl Outcome>,
) -> Vec<BookingOutcome<I::Description>> {
    let mut requests = Vec::new();
    for index in (0..booking.attempts.len()).rev() {
        let attempt = &mut booking.attempts[index];
        let Some(Money(pays)) = attempt.pays else { continue };
        let released = part.map_or(pays, |part| part.0.min(pays));
        let own_refund = refund.min(released);
        attempt.pays = part.map(|_| Money(pays - released));
        (part, refund) = (part.map(|part| Money(part.0 - released)), refund - own_refund);
        // The cancellation of a free booking is answered like any other that was paid by card.
        if released > 0 || part.is_none() && attempt.tender.is_none() && attempt.refund.is_none() {
            let shares = (Money(own_refund), Money(released - own_refund));
            requests.push(request_refund::<I>(booking, index, shares, cause, step));
        }
    }
    requests
}

pub(super) fn request_refund<I: Inventory>(
    booking: &mut Booking<I::Items>,
    index: usize,
    (refund, fee): (Money, Money),
    cause: &'static str,
    step: &mut Step<'_, impl Outcome>,
) -> BookingOutcome<I::Description> {
    let attempt = &mut booking.attempts[index];
    let key = attempt.key.clone();
    attempt.refund = Some(Money(attempt.refund.unwrap_or_default().0 + refund.0));
    if attempt.tender.is_none() {
        (attempt.state, attempt.chase) = (AttemptState::Refunding, Some(Chase::begin(step.hold_start)));
        send_order::<I>(booking, index, step);
    } else {
        attempt.state = if attempt.owed().0 > 0 { AttemptState::Refunding } else { AttemptState::Refunded };
    }
    about_attempt::<I>(booking, index, refund, Change::RefundRequested { key, fee, cause })
}
