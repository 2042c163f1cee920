//! Cancelling some or all of a booking, or a show with all of its bookings.

use super::portions::{self, Choice, Naming};
use super::{notifying, recording};
use crate::booking::{BookingId, BookingNo, BookingRefusal, State};
use crate::rules::cinema::command::{Canceller, Portion};
use crate::rules::cinema::outcome::{Outcome, Step};
use crate::rules::cinema::refusal::Refusal;
use crate::rules::cinema::show::{ShowId, ShowNo};
use crate::rules::cinema::state::Cinema;
use crate::rules::cinema::tickets::{ShowTickets, Tickets};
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
    if let (Canceller::Staff, State::Cancelled, []) = (by, booking.state, portions) {
        return return_fees(cinema, number, step);
    }
    let choices = portions::choose(cinema, booking, portions, Naming::Needed)?;
    let is_whole = portions::is_whole(booking, &choices);
    if !is_whole && booking.state == State::Pending {
        return Err(Refusal::PartOfBooking("a hold is given up as a whole"));
    }
    let given_up = Vec::from_iter(choices.iter().map(Choice::as_tickets));
    let price = price_of(&given_up);
    let (refund, least, cause) = match by {
        Canceller::Buyer { min_refund } => (cinema.programme.refund_due(booking, &given_up, step.at), min_refund, None),
        Canceller::Staff => (Some(price), Money(0), Some("staff")),
    };
    cinema.bookings.check_cancellable(number, refund, least)?;
    for choice in &choices {
        portions::check_pairs_stay(&cinema.programme[choice.show], choice)?;
        if cause.is_none() {
            portions::check_unused(cinema, choice)?;
            portions::check_companions_go(&cinema.programme[choice.show], choice)?;
        }
    }
    let refund = refund.unwrap_or_default();
    if cause.is_none() {
        recording::record_fees(cinema, number, &given_up, step);
    }
    let (answer, refunds) = if is_whole {
        notifying::text_cancellation(cinema, number, None, refund, step);
        end(cinema, number, refund, cause, step)
    } else {
        notifying::text_about(cinema, number, "seats_returned", &given_up, Some(refund), step);
        take_back(cinema, number, &choices, (refund, cause), step)
    };
    refunds.into_iter().for_each(|refund| step.publish(refund));
    Ok(answer)
}

/// Gives back what the terms have kept of a booking that its buyer has cancelled.
fn return_fees(cinema: &mut Cinema, number: BookingNo, step: &mut Step<'_>) -> Result<Outcome, Refusal> {
    let (mut requests, mut fees) = (Vec::new(), Money(0));
    while let Some(request) = cinema.bookings.refund_fee(number, &mut cinema.programme, step) {
        fees.0 += request.amount.0;
        requests.push(Outcome::from(request));
    }
    let mut requests = requests.into_iter();
    let answer = requests.next().ok_or(BookingRefusal::BookingNotActive(State::Cancelled.into()))?;
    recording::record_fees_returned(cinema, number, fees, step);
    requests.for_each(|request| step.publish(request));
    Ok(answer)
}

fn price_of(tickets: &[ShowTickets]) -> Money {
    Money(tickets.iter().map(|tickets| tickets.amount.0).sum())
}

/// Takes some tickets off a paid booking, and returns the outcome of that and those of its refunds.
fn take_back(
    cinema: &mut Cinema,
    number: BookingNo,
    choices: &[Choice],
    (refund, cause): (Money, Option<&'static str>),
    step: &mut Step<'_>,
) -> (Outcome, Vec<Outcome>) {
    let given_up = Vec::from_iter(choices.iter().map(Choice::as_tickets));
    let tickets = portions::describe(cinema, &cinema.bookings[number], &given_up);
    let keep_others = |all: &mut Tickets| choices.iter().for_each(|choice| all.put(choice.show, &choice.others()));
    cinema.bookings.change_items(number, Time::EPOCH, &mut cinema.programme, keep_others);
    let code = cause.unwrap_or("cancelled");
    let refunds = cinema.bookings.refund_part(number, (price_of(&given_up), refund), code, &mut cinema.programme, step);
    recording::record(cinema, number, choices.iter().map(|choice| choice.show), step);
    (Outcome::SeatsReturned { tickets, cause }, refunds.into_iter().map(Into::into).collect())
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
                let (cancelled, refunds) = call_off(cinema, number, show, step);
                [cancelled].into_iter().chain(refunds).for_each(|outcome| step.publish(outcome));
                left -= 1;
            }
        }
    });
}

/// Refunds a booking at a cancelled show. A double bill goes as a whole, unless some of it has been seen.
fn call_off(cinema: &mut Cinema, number: BookingNo, show: ShowNo, step: &mut Step<'_>) -> (Outcome, Vec<Outcome>) {
    let (booking, cause) = (&cinema.bookings[number], Some("show_cancelled"));
    let all = &booking.items.0;
    let stands_apart =
        |tickets: &ShowTickets| tickets.is_split_off || tickets.show != show && !tickets.admitted.is_empty();
    match booking.items.at(show).filter(|_| all.len() > 1 && all.iter().any(stands_apart)) {
        Some(own) => {
            let (refund, each) = (own.amount, portions::each_ticket(cinema, booking, own));
            notifying::text_about(cinema, number, "show_cancelled", std::slice::from_ref(own), Some(refund), step);
            let choice = Choice { show, tickets: each.into_iter().map(|ticket| (ticket, true)).collect() };
            take_back(cinema, number, &[choice], (refund, cause), step)
        }
        None => {
            let refund = booking.amount();
            notifying::text_cancellation(cinema, number, Some(show), refund, step);
            end(cinema, number, refund, cause, step)
        }
    }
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
