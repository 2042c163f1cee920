//! Money that the staff take and hand back. It is recorded as it moves, and no order goes to a provider.

use compact_str::format_compact;

use super::attempt::{Attempt, AttemptState, PaymentKey, Tender};
use super::bookings::{Bookings, Inventory};
use super::metrics;
use super::model::{Booking, BookingNo, Move};
use super::outcome::{BookingOutcome, Change};
use super::paying::check_payable;
use super::publishing::about_attempt;
use super::refusal::BookingRefusal;
use crate::engine::{Outcome, Step};
use crate::values::Money;

impl<I: Inventory> Bookings<I> {
    /// Checks that a hold can be paid for at the counter, and that its price is what the staff have been shown.
    pub fn check_counter_sale(&self, number: BookingNo, shown: Option<Money>) -> Result<(), BookingRefusal> {
        check_payable(&self[number])?;
        let price = self[number].due();
        if shown.is_some_and(|shown| shown != price) { Err(BookingRefusal::AmountChanged(price.0)) } else { Ok(()) }
    }

    /// Confirms a hold that has passed [`Self::check_counter_sale`]. Items that are given free must have been made so.
    pub fn sell_at_counter(
        &mut self,
        number: BookingNo,
        tender: Tender,
        inventory: &mut I,
        step: &mut Step<'_, impl Outcome>,
    ) -> BookingOutcome<I::Description> {
        let items = inventory.describe(&self[number].items);
        step.count(metrics::CONFIRMATIONS);
        self.amend(number, inventory, |booking| {
            booking.make(Move::Confirm);
            take::<I>(booking, booking.amount(), tender, |key| Change::Confirmed { items, key }, step)
        })
    }

    /// Accounts for a paid booking whose items have become dearer.
    pub fn take_difference(
        &mut self,
        number: BookingNo,
        (amount, tender): (Money, Tender),
        inventory: &mut I,
        step: &mut Step<'_, impl Outcome>,
    ) -> BookingOutcome<I::Description> {
        self.amend(number, inventory, |booking| {
            take::<I>(booking, amount, tender, |key| Change::DifferencePaid { key }, step)
        })
    }

    /// Notes that the staff have given back all that is owed at the counter, which must be `shown` if that is given.
    /// There is at least one outcome.
    pub fn hand_back(
        &mut self,
        number: BookingNo,
        shown: Option<Money>,
        inventory: &mut I,
        step: &mut Step<'_, impl Outcome>,
    ) -> Result<Vec<BookingOutcome<I::Description>>, BookingRefusal> {
        match self[number].owed_at_counter() {
            Money(0) => return Err(BookingRefusal::NothingOwed),
            owed if shown.is_some_and(|shown| shown != owed) => return Err(BookingRefusal::AmountChanged(owed.0)),
            _ => step.count(metrics::REFUNDS),
        }
        Ok(self.amend(number, inventory, |booking| {
            let mut outcomes = Vec::new();
            for index in 0..booking.attempts.len() {
                let attempt = &mut booking.attempts[index];
                let (owed, key, state) = (attempt.owed(), attempt.key.clone(), AttemptState::Refunded);
                if attempt.tender.is_some() && owed.0 > 0 {
                    (attempt.state, attempt.refunded) = (state, attempt.refund.unwrap_or_default());
                    let change = Change::Attempt { key, state, is_repeat: false, reason: None };
                    outcomes.push(about_attempt::<I>(booking, index, owed, change));
                }
            }
            outcomes
        }))
    }
}

impl<T> Booking<T> {
    /// Returns how it was paid for at the counter, unless it was bought by a charge.
    pub fn tender(&self) -> Option<Tender> {
        self.takings().min_by_key(|(tender, _)| *tender == Some(Tender::Free))?.0
    }

    /// Lists each payment's tender, which is `None` for a card online, with what its refunds leave of it.
    pub fn takings(&self) -> impl Iterator<Item = (Option<Tender>, Money)> {
        let has_paid =
            |attempt: &&Attempt| attempt.tender.is_some() || attempt.pays.is_some() || attempt.refund.is_some();
        self.attempts
            .iter()
            .filter(has_paid)
            .map(|it| (it.tender, Money(it.amount.0 - it.refund.unwrap_or_default().0)))
    }

    /// Returns how much of its price has been paid at the counter. That is refunded before anything that a card has paid.
    pub fn paid_at_counter(&self) -> Money {
        Money(self.attempts.iter().filter_map(|attempt| attempt.tender.and(attempt.pays)).map(|pays| pays.0).sum())
    }

    pub fn owed_at_counter(&self) -> Money {
        Money(self.attempts.iter().filter(|attempt| attempt.tender.is_some()).map(|attempt| attempt.owed().0).sum())
    }
}

fn take<I: Inventory>(
    booking: &mut Booking<I::Items>,
    amount: Money,
    tender: Tender,
    change: impl FnOnce(PaymentKey) -> Change<I::Description>,
    step: &mut Step<'_, impl Outcome>,
) -> BookingOutcome<I::Description> {
    let key = PaymentKey(format_compact!("counter-{}", step.next_serial()));
    let (state, pays, tender) = (AttemptState::Approved, Some(amount), Some(tender));
    booking.attempts.push(Attempt { state, pays, tender, ..Attempt::new(key.clone(), amount, step.at) });
    about_attempt::<I>(booking, booking.attempts.len() - 1, amount, change(key))
}
