//! The events about a booking's money, for things that are sold and given back as a whole, such as a stay or a trip.

use super::attempt::{PaymentKey, Tender};
use super::bookings::Bookings;
use super::model::{Booking, BookingNo, Priced, State};
use super::outcome::BookingOutcome;
use super::paying::{Approval, Report, check_method};
use super::refusal::BookingRefusal;
use super::telling::Told;
use crate::engine::{Outcome, Step};
use crate::values::{Id, Money};
use crate::wire::Text;
use crate::wire::checks::{self, Checked, invalid, needed};

#[derive(Debug)]
pub enum Dealing {
    /// If an `amount` is given, it must be what is due.
    Pay {
        key: PaymentKey,
        method: Id,
        amount: Option<Money>,
    },
    Report(Report),
    TakePayment {
        tender: Tender,
        amount: Option<Money>,
    },
    HandBack {
        amount: Option<Money>,
    },
    /// The booking's terms decide the refund, which must be at least this.
    Cancel {
        min_refund: Money,
    },
    /// The venue cancels, and all of the price goes back.
    Refund,
}

/// The fields of an event that a [`Dealing`] is made of. It takes those that it uses, and leaves the others.
pub struct DealingFields<'a> {
    pub payment_key: &'a mut Option<Text>,
    pub method: &'a mut Option<Text>,
    pub result: &'a mut Option<Text>,
    pub provider_ref: &'a mut Option<Text>,
    pub reason: &'a mut Option<Text>,
    pub tender: &'a mut Option<Text>,
    pub amount: &'a mut Option<i64>,
    pub min_refund: &'a mut Option<Money>,
}

impl Dealing {
    /// The types of event that are dealings.
    pub const TYPES: [&str; 7] =
        ["pay", "payment_result", "refund_result", "take_payment", "hand_back", "cancel", "refund"];

    /// `kind` must be one of [`Dealing::TYPES`].
    pub fn check(kind: &str, booking_id: &Id, fields: DealingFields<'_>) -> Checked<Self> {
        let DealingFields { payment_key, method, result, provider_ref, reason, tender, amount, min_refund } = fields;
        Ok(match kind {
            "pay" => Self::Pay {
                key: PaymentKey(checks::id("payment_key", payment_key.take())?),
                method: check_method(method.take())?,
                amount: checks::amount("amount", amount.take())?,
            },
            "take_payment" => Self::TakePayment {
                tender: needed("tender", Tender::check(tender.take())?)?,
                amount: checks::amount("amount", amount.take())?,
            },
            "hand_back" => Self::HandBack { amount: checks::amount("amount", amount.take())? },
            "cancel" => Self::Cancel { min_refund: min_refund.take().unwrap_or_default() },
            "refund" => Self::Refund,
            _ => {
                let booking_id = Some(Text(booking_id.clone()));
                let fields = [booking_id, payment_key.take(), result.take(), provider_ref.take(), reason.take()];
                Self::Report(Report::check(kind, fields, amount.take())?)
            }
        })
    }

    pub fn key(&self) -> Option<&PaymentKey> {
        match self {
            Self::Pay { key, .. } | Self::Report(Report { key, .. }) => Some(key),
            _ => None,
        }
    }
}

impl Tender {
    pub fn check(given: Option<Text>) -> Checked<Option<Self>> {
        let tender = given.map(|name| name.0.parse()).transpose();
        tender.map_err(|_| invalid("tender", "must be cash, terminal or free"))
    }
}

impl<Items: Priced> Booking<Items> {
    /// Refuses a new charge if its buyer was `shown` another amount than is due.
    pub fn check_shown(&self, key: &PaymentKey, shown: Option<Money>) -> Result<(), BookingRefusal> {
        let is_new = self.state.is_active() && self.find_attempt(key).is_none();
        if is_new && shown.is_some_and(|shown| shown != self.due()) {
            return Err(BookingRefusal::AmountChanged(self.due().0));
        }
        Ok(())
    }
}

impl<I: Told> Bookings<I> {
    /// Carries out a dealing, with its texts and its history, and returns the direct answer if there is one.
    pub fn deal<O: Outcome + From<BookingOutcome<I::Description>>>(
        &mut self,
        number: BookingNo,
        dealing: Dealing,
        inventory: &mut I,
        step: &mut Step<'_, O>,
    ) -> Result<Option<O>, BookingRefusal> {
        let booking = &self[number];
        let answer = match dealing {
            Dealing::Pay { key, method, amount } => {
                booking.check_shown(&key, amount)?;
                self.pay(&booking.id.clone(), key, method, inventory, step)?
            }
            Dealing::Report(report) => return Ok(self.take_report(report, inventory, step)?.map(Into::into)),
            Dealing::TakePayment { tender, amount } => self.take_payment(number, (tender, amount), inventory, step)?,
            Dealing::HandBack { amount } => {
                let mut outcomes = self.hand_back(number, amount, inventory, step)?.into_iter();
                let first = outcomes.next().expect("something was owed");
                outcomes.for_each(|outcome| step.publish(outcome.into()));
                first
            }
            Dealing::Cancel { min_refund } => {
                let refund = booking.refund_due(inventory.starts_at(&booking.items), step.at);
                self.check_cancellable(number, refund, min_refund)?;
                self.end(number, refund.unwrap_or_default(), (None, I::TEXTS.cancelled), inventory, step)
            }
            Dealing::Refund => {
                self.check_cancellable(number, Some(booking.paid()), Money(0))?;
                self.call_off(number, ("staff", I::TEXTS.cancelled), inventory, step)
            }
        };
        Ok(Some(answer.into()))
    }

    /// Ends an active booking for a `cause` that is not its buyer's, gives back all that was paid, and sends a `text`.
    pub fn call_off<O: Outcome + From<BookingOutcome<I::Description>>>(
        &mut self,
        number: BookingNo,
        (cause, text): (&'static str, &'static str),
        inventory: &mut I,
        step: &mut Step<'_, O>,
    ) -> BookingOutcome<I::Description> {
        self.end(number, self[number].paid(), (Some(cause), text), inventory, step)
    }

    /// Publishes the refunds, and returns the cancellation.
    fn end<O: Outcome + From<BookingOutcome<I::Description>>>(
        &mut self,
        number: BookingNo,
        refund: Money,
        (cause, text): (Option<&'static str>, &'static str),
        inventory: &mut I,
        step: &mut Step<'_, O>,
    ) -> BookingOutcome<I::Description> {
        let was_sold = self[number].state == State::Confirmed;
        // A buyer who gives up a hold needs no text of that. It goes first, since cancelling may drop the phone.
        if was_sold || cause.is_some() {
            inventory.text(&self[number], text, refund, step);
        }
        let cancellation = self.cancel(number, refund, cause, inventory, step);
        cancellation.refunds.into_iter().for_each(|refund| step.publish(refund.into()));
        if was_sold {
            inventory.record(number, &self[number], step);
        }
        cancellation.cancelled
    }

    fn take_payment(
        &mut self,
        number: BookingNo,
        (tender, amount): (Tender, Option<Money>),
        inventory: &mut I,
        step: &mut Step<'_, impl Outcome>,
    ) -> Result<BookingOutcome<I::Description>, BookingRefusal> {
        self.check_counter_sale(number, amount)?;
        let due = self[number].due();
        if tender == Tender::Free && due.0 > 0 {
            return Err(BookingRefusal::PaymentNeeded(due.0));
        }
        let outcome = if self[number].state == State::Pending {
            inventory.text(&self[number], I::TEXTS.confirmed, due, step);
            self.sell_at_counter(number, tender, inventory, step)
        } else {
            self.take_difference(number, (due, tender), inventory, step)
        };
        inventory.record(number, &self[number], step);
        Ok(outcome)
    }

    fn take_report(
        &mut self,
        report: Report,
        inventory: &mut I,
        step: &mut Step<'_, impl Outcome>,
    ) -> Result<Option<BookingOutcome<I::Description>>, BookingRefusal> {
        let Some(reported) = self.report(report, inventory, step)? else { return Ok(None) };
        let (booking, amount) = (&self[reported.number], reported.outcome.amount);
        match reported.approval {
            Some(Approval::Confirmed) => {
                inventory.text(booking, I::TEXTS.confirmed, amount, step);
                inventory.record(reported.number, booking, step);
            }
            Some(Approval::PaidTwice) => inventory.text(booking, I::TEXTS.paid_twice, amount, step),
            Some(Approval::TooLate) => inventory.text(booking, I::TEXTS.too_late, amount, step),
            None => {}
        }
        Ok(Some(reported.outcome))
    }
}
