//! What follows a hold: charges, their results, and expiry. Every charge and refund is chased until its result is known.

use strum::VariantArray;

use super::attempt::{Attempt, AttemptState, Chase, PaymentKey};
use super::bookings::{Bookings, Inventory};
use super::metrics;
use super::model::{Booking, BookingId, BookingNo, Move, Priced, State};
use super::outcome::{BookingOutcome, Change};
use super::publishing::{about_attempt, send_order};
use super::refunding::request_refund;
use super::refusal::BookingRefusal;
use crate::engine::{Outcome, Step};
use crate::payment::PaymentResult;
use crate::values::{Id, Money};
use crate::wire::Text;
use crate::wire::checks::{Checked, id, invalid, needed};

const MAX_ATTEMPTS: usize = 50;

/// What an event says has become of a charge or a refund.
#[derive(Debug, PartialEq)]
pub struct Report {
    pub booking_id: BookingId,
    pub key: PaymentKey,
    pub result: PaymentResult,
    pub provider_ref: Option<Id>,
    pub reason: Option<Id>,
    /// The amount of the order that it answers, which tells a charge's refunds apart.
    pub amount: Option<Money>,
}

/// What a report has led to.
pub struct Reported<D> {
    pub number: BookingNo,
    pub outcome: BookingOutcome<D>,
    /// This is there if money was taken, which the guest should be told of.
    pub approval: Option<Approval>,
}

/// What an approved charge has bought. In all but the first case it is being refunded in full.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Approval {
    Confirmed,
    /// Another attempt had already paid for the booking.
    PaidTwice,
    /// The booking had ended, or its price had changed.
    TooLate,
}

impl Report {
    /// Checks the fields of a `payment_result` or a `refund_result`, in the order of [`Report`]'s own.
    pub fn check(event_type: &str, fields: [Option<Text>; 5], amount: Option<i64>) -> Checked<Self> {
        let [booking_id, key, result, provider_ref, reason] = fields;
        Ok(Self {
            booking_id: BookingId(id("booking_id", booking_id)?),
            key: PaymentKey(id("payment_key", key)?),
            result: Self::check_result(event_type, &needed("result", result)?.0)?,
            // A detail that cannot be used must not cost the result.
            provider_ref: id("provider_ref", provider_ref).ok(),
            reason: id("reason", reason).ok(),
            amount: amount.filter(|amount| *amount >= 0).map(Money),
        })
    }

    fn check_result(event_type: &str, result: &str) -> Checked<PaymentResult> {
        let of_type = || PaymentResult::VARIANTS.iter().copied().filter(|known| known.words().0 == event_type);
        of_type().find(|known| known.words().1 == result).ok_or_else(|| {
            let known = Vec::from_iter(of_type().map(|known| known.words().1));
            invalid("result", &format!("must be one of {}", known.join(", ")))
        })
    }
}

/// Checks the `method` of a `pay`. Whatever is taken here is written to Kafka, so a card's own number is refused.
pub fn check_method(text: Option<Text>) -> Checked<Id> {
    let method = id("method", text)?;
    let digits = method.replace([' ', '-'], "");
    if (13..=19).contains(&digits.len()) && digits.bytes().all(|byte| byte.is_ascii_digit()) {
        return Err(invalid("method", "looks like a card's number; give the provider's token for the card"));
    }
    Ok(method)
}

impl<I: Inventory> Bookings<I> {
    /// Orders a charge. A key that the booking has had before orders nothing, and is told how its attempt stands.
    pub fn pay(
        &mut self,
        id: &BookingId,
        key: PaymentKey,
        method: Id,
        inventory: &mut I,
        step: &mut Step<'_, impl Outcome>,
    ) -> Result<BookingOutcome<I::Description>, BookingRefusal> {
        let (number, booking) = self.find(id)?;
        if let Some(index) = booking.find_attempt(&key) {
            let state = booking.attempts[index].state;
            let attempt = &booking.attempts[index];
            let change = Change::Attempt { key, state, is_repeat: true, reason: None };
            return Ok(about_attempt::<I>(booking, index, attempt.refund.unwrap_or(attempt.amount), change));
        }
        check_payable(booking)?;
        if booking.attempts.len() >= MAX_ATTEMPTS {
            return Err(BookingRefusal::TooManyAttempts(MAX_ATTEMPTS));
        }
        Ok(self.amend(number, inventory, |booking| {
            let amount = booking.due();
            let (method, chase) = (Some(method), Some(Chase::begin(step.hold_start)));
            booking.attempts.push(Attempt { method, chase, ..Attempt::new(key.clone(), amount, step.hold_start) });
            send_order::<I>(booking, booking.attempts.len() - 1, step);
            about_attempt::<I>(booking, booking.attempts.len() - 1, amount, Change::ChargeRequested { key })
        }))
    }

    /// Takes the result of a charge or refund. Results repeat and come in any order, and one that
    /// says nothing new returns `None`.
    pub fn report(
        &mut self,
        report: Report,
        inventory: &mut I,
        step: &mut Step<'_, impl Outcome>,
    ) -> Result<Option<Reported<I::Description>>, BookingRefusal> {
        use AttemptState::{Declined, InFlight, RefundFailed, Refunded, Refunding, Unknown};
        let (number, booking) = self.find(&report.booking_id).map_err(|_| BookingRefusal::UnknownPayment)?;
        let index = booking.find_attempt(&report.key).ok_or(BookingRefusal::UnknownPayment)?;
        let attempt = &booking.attempts[index];
        let (before, owed) = (attempt.state, attempt.owed());
        let after = match (report.result, before) {
            _ if attempt.tender.is_some() => return Err(BookingRefusal::UnknownPayment),
            (PaymentResult::Approved, InFlight | Unknown | Declined) => {
                return Ok(Some(self.approve(number, index, report, inventory, step)));
            }
            (PaymentResult::Declined, InFlight | Unknown) => Declined,
            (PaymentResult::ChargeUnknown, InFlight | Unknown) => Unknown,
            (PaymentResult::Approved | PaymentResult::Declined | PaymentResult::ChargeUnknown, _) => return Ok(None),
            // A bank can send back a refund that it had accepted.
            (PaymentResult::RefundFailed, Refunded) => RefundFailed,
            // A later refund has been ordered since, and the answer to that will cover this one too.
            _ if report.amount.zip(attempt.refund).is_some_and(|(answered, all)| answered.0 < all.0) => {
                return Ok(None);
            }
            (PaymentResult::Refunded, Refunding | RefundFailed) => Refunded,
            (PaymentResult::RefundFailed, Refunding | RefundFailed) => RefundFailed,
            (PaymentResult::RefundUnknown, Refunding | RefundFailed) => before,
            (_, Refunded) => return Ok(None),
            _ => return Err(BookingRefusal::UnknownPayment),
        };
        self.amend(number, inventory, |booking| {
            let attempt = &mut booking.attempts[index];
            attempt.state = after;
            match after {
                Declined => attempt.reason = report.reason.clone(),
                Refunded => attempt.refunded = attempt.refund.unwrap_or_default(),
                // Nothing says which of its refunds has come back, so all are in doubt until the next answer.
                _ if before == Refunded => attempt.refunded = Money(0),
                _ => {}
            }
            if matches!(after, Declined | Refunded) {
                step.count(if after == Declined { metrics::DECLINES } else { metrics::REFUNDS });
                stop_chasing::<I>(booking, index, step);
            } else {
                booking.attempts[index].chase.get_or_insert(Chase::begin(step.hold_start)).ask_soon(step.hold_start);
            }
        });
        if after == before {
            return Ok(None);
        }
        let change = Change::Attempt { key: report.key, state: after, is_repeat: false, reason: report.reason };
        let attempt = &self[number].attempts[index];
        let amount = match after {
            Refunded => owed,
            RefundFailed => attempt.owed(),
            _ => attempt.amount,
        };
        Ok(Some(Reported { number, outcome: about_attempt::<I>(&self[number], index, amount, change), approval: None }))
    }

    /// Does what is due for the booking that [`Bookings::first_deadline`] has named. Only an expiry has an outcome.
    pub fn fire(
        &mut self,
        number: BookingNo,
        inventory: &mut I,
        step: &mut Step<'_, impl Outcome>,
    ) -> Option<BookingOutcome<I::Description>> {
        let booking = &self[number];
        if booking.state == State::Pending && booking.expires_at <= step.at {
            let expired = BookingOutcome::new(booking, Change::Expired { items: inventory.describe(&booking.items) });
            self.amend(number, inventory, |booking| booking.make(Move::Expire));
            step.count(metrics::EXPIRIES);
            return Some(expired);
        }
        if booking.awaits_result() {
            self.amend(number, inventory, |booking| ask_again::<I>(booking, step));
        } else if booking.phone.is_some() {
            self.amend(number, inventory, |booking| booking.phone = None);
        } else {
            self.forget(number, inventory);
        }
        None
    }

    /// An approved charge always ends as a confirmed booking or as a refund.
    fn approve(
        &mut self,
        number: BookingNo,
        index: usize,
        report: Report,
        inventory: &mut I,
        step: &mut Step<'_, impl Outcome>,
    ) -> Reported<I::Description> {
        let booking = &self[number];
        let pays_what_is_due = booking.attempts[index].amount == booking.due();
        let approval = match booking.state {
            State::Pending if pays_what_is_due => Approval::Confirmed,
            State::Confirmed if pays_what_is_due && booking.due().0 > 0 => Approval::Confirmed,
            State::Confirmed => Approval::PaidTwice,
            State::Pending | State::Expired | State::Cancelled => Approval::TooLate,
        };
        let items = inventory.describe(&self[number].items);
        let outcome = self.amend(number, inventory, |booking| {
            booking.attempts[index].state = AttemptState::Approved;
            booking.attempts[index].provider_ref = report.provider_ref;
            stop_chasing::<I>(booking, index, step);
            if approval != Approval::Confirmed {
                step.count(metrics::LATE_APPROVALS);
                let all = booking.attempts[index].amount;
                return request_refund::<I>(booking, index, (all, Money(0)), "late_payment", step);
            }
            let amount = booking.due();
            booking.attempts[index].pays = Some(amount);
            step.count(metrics::APPROVALS);
            if booking.state == State::Confirmed {
                return about_attempt::<I>(booking, index, amount, Change::DifferencePaid { key: report.key });
            }
            booking.make(Move::Confirm);
            step.count(metrics::CONFIRMATIONS);
            BookingOutcome::new(booking, Change::Confirmed { items, key: report.key })
        });
        Reported { number, outcome, approval: Some(approval) }
    }
}

/// Refuses a booking that cannot take a payment now.
pub(super) fn check_payable(booking: &Booking<impl Priced>) -> Result<(), BookingRefusal> {
    let has_become_dearer = booking.state == State::Confirmed && booking.due().0 > 0;
    if booking.state.after(Move::Confirm).is_none() && !has_become_dearer {
        return Err(BookingRefusal::BookingNotPending(booking.state.into()));
    }
    if booking.is_being_charged() { Err(BookingRefusal::PaymentInFlight) } else { Ok(()) }
}

/// Repeats each order whose result is due.
fn ask_again<I: Inventory>(booking: &mut Booking<I::Items>, step: &mut Step<'_, impl Outcome>) {
    for index in 0..booking.attempts.len() {
        if let Some(chase) = &mut booking.attempts[index].chase
            && chase.next_ask_at <= step.at
        {
            chase.ask(step.hold_start);
            send_order::<I>(booking, index, step);
        }
    }
}

fn stop_chasing<I: Inventory>(booking: &mut Booking<I::Items>, index: usize, step: &Step<'_, impl Outcome>) {
    booking.attempts[index].chase = None;
    booking.attempts[index].method = None;
    booking.quiet_from = booking.quiet_from.max(step.at);
}
