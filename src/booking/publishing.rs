//! What charges and refunds both publish: an order for the payment worker, and an outcome.

use super::bookings::Inventory;
use super::model::Booking;
use super::outcome::{BookingOutcome, Change};
use crate::engine::{Outcome, Step};
use crate::values::Money;

pub fn send_order<I: Inventory>(booking: &Booking<I::Items>, index: usize, step: &mut Step<'_, impl Outcome>) {
    step.order_payment(booking.order(index, (I::VENUE, step.venue_id), step.at, step.hold_start));
}

/// Makes an outcome about some of one attempt's money.
pub fn about_attempt<I: Inventory>(
    booking: &Booking<I::Items>,
    index: usize,
    amount: Money,
    change: Change<I::Description>,
) -> BookingOutcome<I::Description> {
    BookingOutcome { amount, tender: booking.attempts[index].tender, ..BookingOutcome::new(booking, change) }
}
