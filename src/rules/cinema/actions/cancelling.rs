//! Cancelling some or all of a booking, or a show with all of its bookings.

use super::portions::{self, Naming};
use super::{notifying, recording};
use crate::booking::{BookingId, BookingNo, State};
use crate::rules::cinema::command::{Canceller, Portion};
use crate::rules::cinema::outcome::{Outcome, Step};
use crate::rules::cinema::refusal::Refusal;
use crate::rules::cinema::show::{ShowId, ShowNo};
use crate::rules::cinema::state::Cinema;
use crate::rules::cinema::tickets::Tickets;
use crate::values::{Money, Time};

/// This keeps a step within one transaction.
pub const BOOKINGS_PER_STEP: usize = 200;

pub fn cancel(
    cinema: &mut Cinema,
    id: &BookingId,
    portions: &[Portion],
    by: Canceller,
    step: &mut Step<'_>,
) -> Result<Outcome, Refusal> {
    let (number, booking) = cinema.bookings.find(id)?;
    let choices = portions::choose(cinema, booking, portions, Naming::Needed)?;
    let is_whole = portions::is_whole(booking, &choices);
    if !is_whole && booking.state == State::Pending {
        return Err(Refusal::PartOfBooking("a hold is given up as a whole"));
    }
    let given_up = Vec::from_iter(choices.iter().map(portions::Choice::as_tickets));
    let price = Money(given_up.iter().map(|tickets| tickets.amount.0).sum());
    let (refund, least, cause) = match by {
        Canceller::Buyer { min_refund } => (cinema.programme.refund_due(booking, &given_up, step.at), min_refund, None),
        Canceller::Staff => (Some(price), Money(0), Some("staff")),
    };
    cinema.bookings.check_cancellable(number, refund, least)?;
    for choice in &choices {
        portions::check_pairs_stay(&cinema.programme[choice.show], choice)?;
        if cause.is_none() {
            portions::check_unused(cinema, choice)?;
        }
    }
    let refund = refund.unwrap_or_default();
    if cause.is_none() {
        recording::record_fees(cinema, number, &given_up, step);
    }
    if is_whole {
        notifying::text_cancellation(cinema, number, None, refund, step);
        let (cancelled, refunds) = end(cinema, number, refund, cause, step);
        refunds.into_iter().for_each(|refund| step.publish(refund));
        return Ok(cancelled);
    }

    let tickets = portions::describe(cinema, booking, &given_up);
    notifying::text_about(cinema, number, "seats_returned", &given_up, Some(refund), step);
    let keep_others = |all: &mut Tickets| choices.iter().for_each(|choice| all.put(choice.show, &choice.others()));
    cinema.bookings.change_items(number, Time::EPOCH, &mut cinema.programme, keep_others);
    let code = cause.unwrap_or("cancelled");
    for request in cinema.bookings.refund_part(number, (price, refund), code, &mut cinema.programme, step) {
        step.publish(request.into());
    }
    recording::record(cinema, number, choices.iter().map(|choice| choice.show), step);
    Ok(Outcome::SeatsReturned { tickets, cause })
}

pub fn cancel_show(cinema: &mut Cinema, show_id: ShowId, step: &mut Step<'_>) -> Result<Outcome, Refusal> {
    let (number, _) = super::scheduling::find_show(&cinema.programme, &show_id)?;
    cinema.programme.amend(number, |show| (show.cancelled_by, show.tell_below) = (step.event_id.cloned(), None));
    cancel_some_bookings(cinema, number, step);
    Ok(Outcome::ShowCancelled { show_id })
}

/// Cancels one step's share of a cancelled show's bookings. The show stays due until none is left.
///
/// The latest go first, since those that are done can then be dropped from the end of the show's list.
pub fn cancel_some_bookings(cinema: &mut Cinema, show: ShowNo, step: &mut Step<'_>) {
    let cancelled_by = cinema.programme[show].details.cancelled_by.clone();
    step.on_behalf_of(cancelled_by.as_ref(), |step| {
        let mut left = BOOKINGS_PER_STEP;
        while left > 0
            && let Some(number) = cinema.programme.pop_booking(show)
        {
            if cinema.has_seats_at(number, show) {
                let refund = cinema.bookings[number].amount();
                notifying::text_cancellation(cinema, number, Some(show), refund, step);
                let (cancelled, refunds) = end(cinema, number, refund, Some("show_cancelled"), step);
                [cancelled].into_iter().chain(refunds).for_each(|outcome| step.publish(outcome));
                left -= 1;
            }
        }
    });
}

/// Cancels a whole booking, and returns the outcome of that and those of its refunds.
fn end(
    cinema: &mut Cinema,
    number: BookingNo,
    refund: Money,
    cause: Option<&'static str>,
    step: &mut Step<'_>,
) -> (Outcome, Vec<Outcome>) {
    let was_sold = cinema.bookings[number].state == State::Confirmed;
    let cancellation = cinema.bookings.cancel(number, refund, cause, &mut cinema.programme, step);
    if was_sold {
        recording::record_all(cinema, number, step);
    }
    (cancellation.cancelled.into(), cancellation.refunds.into_iter().map(Into::into).collect())
}
