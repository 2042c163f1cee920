//! Takes deposits, and keeps or refunds them as their reservations end.

use super::{assigning, notifying, striking};
use crate::booking::{
    Approval, Booking, BookingId, BookingNo, BookingOutcome, BookingRefusal, NewBooking, RefundTerms, Report, State,
};
use crate::rules::restaurant::availability;
use crate::rules::restaurant::command::{GivenPhone, Payment};
use crate::rules::restaurant::deposits::{self, Deposit, Deposits, Fate};
use crate::rules::restaurant::diary::Reservation;
use crate::rules::restaurant::ending::Ending;
use crate::rules::restaurant::ids::{PartyId, ReservationNo};
use crate::rules::restaurant::origin::Source;
use crate::rules::restaurant::outcome::{Cause, Outcome, Step};
use crate::rules::restaurant::refusal::Refusal;
use crate::rules::restaurant::settings::Settings;
use crate::rules::restaurant::state::Restaurant;
use crate::rules::restaurant::texts::{RESERVATION_CANCELLED, RESERVATION_CONFIRMED};
use crate::values::{Money, Time};

/// A guest who is at the page has this long to pay.
const ONLINE_HOLD_SECONDS: u32 = 10 * 60;
/// One who has been sent a link by the staff has this long, unless the reservation starts sooner.
const TEXTED_HOLD_SECONDS: u32 = 24 * 3600;

/// Asks for the deposit that a new reservation owes, if any. It returns the outcome that says so.
pub fn hold(
    Restaurant { settings, deposits, .. }: &mut Restaurant,
    number: ReservationNo,
    it: &Reservation,
    step: &mut Step<'_>,
) -> Option<Outcome> {
    let due = settings.deposit_due(it.size, it.starts_at)?;
    let seconds_to_start = u32::try_from(it.starts_at.ms_since(step.hold_start).max(0) / 1000).unwrap_or(u32::MAX);
    let longest = if it.origin.source == Source::Online { ONLINE_HOLD_SECONDS } else { TEXTED_HOLD_SECONDS };
    let new = NewBooking {
        id: BookingId(step.public_id(number.0)),
        user_id: it.party_id.0.clone(),
        items: Deposit {
            reservation: number,
            amount: due.amount,
            starts_at: it.starts_at,
            is_no_show_fee: due.is_no_show_fee,
            is_kept: false,
        },
        currency: due.currency,
        refund_terms: settings.reservations.refunds.clone().unwrap_or_else(RefundTerms::in_full),
        hold_seconds: seconds_to_start.clamp(ONLINE_HOLD_SECONDS, longest),
        last_start: it.starts_at,
        // No text goes to this. It is how the deposit is found for a guest who asks what is held about them.
        phone: it.phone,
        client: None,
    };
    // The core's limit is 500 full diaries within a month. A restaurant that reaches it takes no more deposits.
    let outcome = deposits.bookings.hold(new, &mut deposits.by_reservation, step).ok()?;
    Some(Outcome::Deposit { party: it.party_id.clone(), outcome })
}

/// Refuses to ask a deposit of a guest who cannot be sent the link, and so would lose the table unawares.
pub fn check_textable(settings: &Settings, it: &Reservation, phone: Option<GivenPhone>) -> Result<(), Refusal> {
    match settings.deposit_due(it.size, it.starts_at) {
        None => Ok(()),
        Some(_) if !settings.sends_texts() => Err(Refusal::NoPhone),
        Some(_) => notifying::usable_phone(phone, settings).map(drop),
    }
}

pub fn pay(deposits: &mut Deposits, payment: Payment, step: &mut Step<'_>) -> Result<Outcome, Refusal> {
    let number = find_whole(deposits, &payment.booking_id, payment.amount)?;
    let Payment { booking_id, key, method, .. } = payment;
    let outcome = deposits.bookings.pay(&booking_id, key, method, &mut deposits.by_reservation, step)?;
    Ok(about(&deposits.bookings[number], outcome))
}

pub fn take_report(
    restaurant: &mut Restaurant,
    report: Report,
    step: &mut Step<'_>,
) -> Result<Option<Outcome>, Refusal> {
    let deposits = &mut restaurant.deposits;
    let Some(reported) = deposits.bookings.report(report, &mut deposits.by_reservation, step)? else { return Ok(None) };
    match reported.approval {
        Some(Approval::Confirmed) => text(restaurant, reported.number, RESERVATION_CONFIRMED, step),
        Some(Approval::PaidTwice | Approval::TooLate) => {
            notifying::text_refund(restaurant, reported.number, reported.outcome.amount, step);
        }
        None => {}
    }
    Ok(Some(about(&restaurant.deposits.bookings[reported.number], reported.outcome)))
}

/// Gives all of a deposit back, or lets the guest off one that is still owed. The reservation stands.
pub fn waive(
    restaurant: &mut Restaurant,
    id: &BookingId,
    amount: Option<Money>,
    step: &mut Step<'_>,
) -> Result<Outcome, Refusal> {
    let number = find_whole(&restaurant.deposits, id, amount)?;
    let Deposits { bookings, by_reservation, .. } = &mut restaurant.deposits;
    if let Some(rest) = bookings.refund_fee(number, by_reservation, step) {
        notifying::text_refund(restaurant, number, rest.amount, step);
        return Ok(about(&restaurant.deposits.bookings[number], rest));
    }
    let deposit = &restaurant.deposits.bookings[number];
    let (whole, was_owed) = (deposit.amount(), deposit.state == State::Pending);
    restaurant.deposits.bookings.check_cancellable(number, Some(whole), whole)?;
    let (cancelled, refund) = cancel(restaurant, number, whole, Some("waived"), step);
    refund.into_iter().for_each(|refund| step.publish(refund));
    if was_owed {
        text(restaurant, number, RESERVATION_CONFIRMED, step);
    }
    Ok(cancelled)
}

/// A guest who cancels for a time at which the restaurant has since closed is not the one who has called it off.
pub fn fate_of_cancelling(restaurant: &Restaurant, party: &PartyId) -> Fate {
    let is_closed =
        restaurant.diary.expected(party).is_some_and(|(_, it)| availability::is_closed_at(restaurant, it.starts_at));
    if is_closed { Fate::CancelledByRestaurant } else { Fate::CancelledByGuest }
}

/// Refuses a cancellation that would give back less than the guest expects. They may have paid a moment ago.
pub fn check_refund(deposits: &Deposits, number: ReservationNo, least: Money, now: Time) -> Result<(), Refusal> {
    match deposits.in_state(number, State::Confirmed) {
        Some(deposit) if deposits::refund_due(deposit, now).0 < least.0 => Err(BookingRefusal::RefundChanged.into()),
        _ => Ok(()),
    }
}

/// Refuses a guest's own change that would get round a deposit, or round the terms of its refund.
pub fn check_change(
    restaurant @ Restaurant { settings, deposits, .. }: &Restaurant,
    number: ReservationNo,
    (old, new): (&Reservation, &Reservation),
    now: Time,
) -> Result<(), Refusal> {
    let due = |it: &Reservation| settings.deposit_due(it.size, it.starts_at).map_or(0, |due| due.amount.0);
    let held = deposits.of(number).filter(|deposit| deposit.state.is_active());
    if due(new) > due(old).max(held.map_or(0, |deposit| deposit.amount().0)) {
        return Err(Refusal::LargerDeposit);
    }
    let is_binding =
        |it: &Booking<Deposit>| it.state == State::Confirmed && deposits::refund_due(it, now) != it.amount();
    if new.starts_at != old.starts_at
        && held.is_some_and(is_binding)
        && !availability::is_closed_at(restaurant, old.starts_at)
    {
        return Err(Refusal::TooLateToChange("the deposit can no longer be refunded in full"));
    }
    Ok(())
}

/// Refuses to remove a restaurant that has guests' money, since nothing would be left to refund it.
pub fn check_removable(Restaurant { deposits, diary, room, .. }: &Restaurant) -> Result<(), Refusal> {
    let is_open = |it: &Booking<Deposit>| {
        let is_here = room.find(&party_of(it)).is_some_and(|_| it.items.is_no_show_fee);
        it.awaits_result() || it.state.is_active() && (is_here || diary.get(it.items.reservation).is_some())
    };
    match deposits.bookings.find_all(is_open).len() {
        0 => Ok(()),
        open => Err(Refusal::DepositsOpen(open)),
    }
}

impl Restaurant {
    /// Says why a `remove` would be refused, if it would be.
    pub fn why_not_removable(&self) -> Option<String> {
        check_removable(self).err().map(|refusal| refusal.to_string())
    }
}

/// Does what is due for the first deposit, if anything is. A reservation whose deposit is not paid in time ends.
pub fn fire(restaurant: &mut Restaurant, step: &mut Step<'_>) {
    let deposits = &mut restaurant.deposits;
    let Some((_, number)) = deposits.bookings.first_deadline().filter(|(at, _)| *at <= step.at) else { return };
    let Some(expired) = deposits.bookings.fire(number, &mut deposits.by_reservation, step) else { return };
    let deposit = &deposits.bookings[number];
    let booked = deposit.items.reservation;
    step.publish(about(deposit, expired));
    text(restaurant, number, RESERVATION_CANCELLED, step);
    if restaurant.diary.get(booked).is_some_and(Reservation::is_expected) {
        let reservation = striking::strike(restaurant, booked, Ending::Unpaid, Fate::CancelledByGuest, step);
        step.publish(Outcome::ReservationCancelled { reservation, cause: Some(Cause::Unpaid) });
        assigning::move_stranded(restaurant, Time::END, step);
    }
}

/// Moves the money as the reservations of this step have fared.
pub fn settle(restaurant: &mut Restaurant, step: &mut Step<'_>) {
    for (number, fate) in restaurant.deposits.take_fates() {
        let deposit = &restaurant.deposits.bookings[number];
        let (whole, by_terms) = (deposit.amount(), deposits::refund_due(deposit, step.at));
        let (refund, cause) = match (deposit.state, fate) {
            (State::Expired | State::Cancelled, _) => continue,
            (_, Fate::Expected { starts_at }) => {
                let Deposits { bookings, by_reservation, .. } = &mut restaurant.deposits;
                bookings.change_items(number, starts_at, by_reservation, |it| it.starts_at = starts_at);
                set_kept(&mut restaurant.deposits, number, false, step);
                continue;
            }
            (State::Pending, Fate::Arrived | Fate::Over) => (whole, Some("came")),
            (State::Confirmed, Fate::Over) if deposit.items.is_no_show_fee => (whole, Some("came")),
            (_, Fate::CancelledByRestaurant) => (whole, Some("restaurant")),
            (State::Pending, _) => (whole, None),
            (State::Confirmed, Fate::CancelledByGuest) if by_terms.0 > 0 => (by_terms, None),
            (State::Confirmed, _) => {
                let is_kept = matches!(fate, Fate::NoShow | Fate::CancelledByGuest);
                set_kept(&mut restaurant.deposits, number, is_kept, step);
                continue;
            }
        };
        let (cancelled, refund) = cancel(restaurant, number, refund, cause, step);
        [cancelled].into_iter().chain(refund).for_each(|outcome| step.publish(outcome));
    }
}

/// Returns the outcome of the cancellation, and that of the refund if the deposit was paid.
fn cancel(
    restaurant: &mut Restaurant,
    number: BookingNo,
    refund: Money,
    cause: Option<&'static str>,
    step: &mut Step<'_>,
) -> (Outcome, Option<Outcome>) {
    let Deposits { bookings, by_reservation, .. } = &mut restaurant.deposits;
    let cancellation = bookings.cancel(number, refund, cause, by_reservation, step);
    let requested = cancellation.refunds.into_iter().next();
    if requested.is_some() {
        notifying::text_refund(restaurant, number, refund, step);
    }
    let deposit = &restaurant.deposits.bookings[number];
    (about(deposit, cancellation.cancelled), requested.map(|outcome| about(deposit, outcome)))
}

fn set_kept(
    Deposits { bookings, by_reservation, .. }: &mut Deposits,
    number: BookingNo,
    is_kept: bool,
    step: &mut Step<'_>,
) {
    if bookings[number].items.is_kept != is_kept {
        bookings.change_items(number, step.at, by_reservation, |it| it.is_kept = is_kept);
        step.publish(about(&bookings[number], BookingOutcome::keeping(&bookings[number], is_kept)));
    }
}

/// Texts the guest of a deposit about their reservation, if that is still expected.
fn text(
    Restaurant { room, diary, settings, deposits, .. }: &mut Restaurant,
    number: BookingNo,
    kind: &'static str,
    step: &mut Step<'_>,
) {
    let booked = deposits.bookings[number].items.reservation;
    if diary.get(booked).is_some_and(Reservation::is_expected) {
        diary.amend(booked, room.plan(), |it| _ = notifying::text_reservation(it, kind, settings, step));
    }
}

/// Finds a deposit. An `amount` must be all of it, since no part can be paid or refunded alone.
fn find_whole(deposits: &Deposits, id: &BookingId, amount: Option<Money>) -> Result<BookingNo, Refusal> {
    let (number, deposit) = deposits.bookings.find(id)?;
    if amount.is_some_and(|amount| amount != deposit.amount()) {
        Err(Refusal::FieldMismatch("amount"))
    } else {
        Ok(number)
    }
}

fn about(deposit: &Booking<Deposit>, outcome: BookingOutcome<()>) -> Outcome {
    Outcome::Deposit { party: party_of(deposit), outcome }
}

fn party_of(deposit: &Booking<Deposit>) -> PartyId {
    PartyId(deposit.user_id.clone())
}
