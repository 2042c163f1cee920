//! What the staff do for a buyer who stands before them: take money, exchange seats, hand money back, and let them in.

use super::holding::{self, Offer};
use super::portions::{self, Naming};
use super::{notifying, recording, scheduling};
use crate::booking::{Approval, Booking, BookingId, BookingNo, BookingRefusal, State, Tender};
use crate::rules::cinema::command::{Exchange, Portion, Seats, WantedSeats};
use crate::rules::cinema::outcome::{Outcome, Step};
use crate::rules::cinema::refusal::Refusal;
use crate::rules::cinema::state::Cinema;
use crate::rules::cinema::tickets::{self, ShowTickets, Ticket, Tickets};
use crate::values::{Money, Time};

/// Each exchange for dearer seats adds a payment to its booking.
const MAX_PAYMENTS: usize = 100;

pub fn take_payment(
    cinema: &mut Cinema,
    id: &BookingId,
    (tender, shown): (Tender, Option<Money>),
    step: &mut Step<'_>,
) -> Result<Outcome, Refusal> {
    let Cinema { programme, bookings, .. } = cinema;
    let (number, _) = bookings.find(id)?;
    bookings.check_counter_sale(number, shown)?;
    if tender == Tender::Free {
        let make_free = |tickets: &mut ShowTickets| (tickets.amount, tickets.prices) = (Money(0), Vec::new());
        bookings.change_items(number, Time::EPOCH, programme, |Tickets(all)| all.iter_mut().for_each(make_free));
    }
    let confirmed = bookings.sell_at_counter(number, tender, programme, step);
    notifying::text_approval(cinema, number, Approval::Confirmed, step);
    recording::record_all(cinema, number, step);
    Ok(confirmed.into())
}

pub fn hand_back(
    cinema: &mut Cinema,
    id: &BookingId,
    shown: Option<Money>,
    step: &mut Step<'_>,
) -> Result<Outcome, Refusal> {
    let (number, _) = cinema.bookings.find(id)?;
    let mut outcomes = cinema.bookings.hand_back(number, shown, &mut cinema.programme, step)?.into_iter();
    let first = outcomes.next().expect("something was owed");
    outcomes.for_each(|outcome| step.publish(outcome.into()));
    Ok(first.into())
}

/// Gives a booking other seats for as many of its own. It has the new ones or the old ones, and never neither.
pub fn exchange(cinema: &mut Cinema, exchange: Exchange, step: &mut Step<'_>) -> Result<Outcome, Refusal> {
    let Exchange { booking_id, from, show_id, seats, seat_type, tender, amount } = exchange;
    let (number, booking) = find_paid(cinema, &booking_id)?;
    let old = portions::choose(cinema, booking, &[from], Naming::Needed)?.remove(0);
    portions::check_pairs_stay(&cinema.programme[old.show], &old)?;
    let given_up = old.as_tickets();

    let show_id = show_id.unwrap_or_else(|| cinema.programme[old.show].details.id.clone());
    let (show_number, show) = scheduling::find_show(&cinema.programme, &show_id)?;
    let seats = seats.unwrap_or(Seats::Any { quantity: given_up.quantity });
    if seats.count() != given_up.quantity {
        return Err(Refusal::InvalidSeats(show_id, "an exchange gives as many seats as it takes back"));
    }
    if show.details.currency != booking.currency {
        return Err(Refusal::MixedCurrencies);
    }
    if let Some(over) = [&cinema.programme[old.show], show].into_iter().find(|show| show.is_over(step.at)) {
        return Err(Refusal::SalesClosed(over.details.id.clone()));
    }
    let mut offer = Offer::of(show);
    if show_number == old.show {
        offer.count_as_free(&given_up);
    } else {
        portions::check_unused(cinema, &old)?;
    }
    let mut new = holding::pick(&cinema.catalog, &offer, &WantedSeats { show_id, seats, seat_type })?;
    let waived = portions::waived(cinema, booking, old.show, &old.chosen());
    for ((new, old), waived) in new.iter_mut().zip(old.chosen()).zip(waived) {
        // A seat of the same kind at the same show is the same ticket, whatever such a ticket costs today.
        let type_of = |ticket: &Ticket| show.hall().zip(ticket.seat).map(|(hall, seat)| hall.type_of(seat));
        let is_same = show_number == given_up.show && type_of(new) == type_of(&old);
        new.price = if is_same { old.price } else { Money((new.price.0 - waived.0).max(0)) };
    }
    let difference = settle_prices(&mut new, booking, given_up.amount, (tender, amount))?;
    new.iter_mut().zip(old.chosen()).for_each(|(new, old)| new.is_admitted = old.is_admitted);

    let (returned, starts_at) = (vec![cinema.programme.name_seats(&given_up)], show.details.starts_at);
    let kept_there = match booking.items.at(show_number) {
        Some(_) if show_number == old.show => old.others(),
        Some(tickets) => portions::each_ticket(cinema, booking, tickets),
        None => Vec::new(),
    };
    // Otherwise an exchange for a later show would be a way round the terms.
    let percent_at = |start| booking.refund_terms.percent(step.at, start);
    let old_percent = percent_at(cinema.programme[old.show].details.starts_at);
    let lower_terms = (old_percent < percent_at(starts_at)).then(|| booking.refund_terms.at_most(old_percent));
    let Cinema { programme, bookings, .. } = cinema;
    lower_terms.into_iter().for_each(|terms| bookings.change_terms(number, terms, programme));
    bookings.change_items(number, starts_at, programme, |all| {
        if show_number != old.show {
            all.put(old.show, &old.others());
        }
        all.put(show_number, &[kept_there, new].concat());
    });
    let payments = match (difference, tender) {
        (1.., Some(tender)) => vec![bookings.take_difference(number, (Money(difference), tender), programme, step)],
        _ => bookings.refund_part(number, (Money(-difference), Money(-difference)), "exchanged", programme, step),
    };
    payments.into_iter().for_each(|outcome| step.publish(outcome.into()));

    let booking = &cinema.bookings[number];
    notifying::text_about(
        cinema,
        number,
        "seats_exchanged",
        booking.items.at(show_number).cloned().as_slice(),
        (difference < 0).then_some(Money(-difference)),
        step,
    );
    recording::record(
        cinema,
        number,
        [old.show].into_iter().filter(|it| *it != show_number).chain([show_number]),
        step,
    );
    Ok(Outcome::Exchanged { tickets: portions::describe(cinema, booking, &booking.items.0), returned })
}

/// Returns how much dearer the new tickets are. If the staff let the buyer off that, they cost what the old ones did.
fn settle_prices(
    new: &mut [Ticket],
    booking: &Booking<Tickets>,
    old_price: Money,
    (tender, shown): (Option<Tender>, Option<Money>),
) -> Result<i64, Refusal> {
    let difference = new.iter().map(|ticket| ticket.price.0).sum::<i64>() - old_price.0;
    Money::within((booking.amount().0 + difference).into()).ok_or(Refusal::AmountTooLarge)?;
    if shown.is_some_and(|shown| shown.0 != difference.max(0)) {
        return Err(BookingRefusal::AmountChanged(difference.max(0)).into());
    }
    match (difference, tender) {
        (..=0, _) => Ok(difference),
        (_, None) => Err(BookingRefusal::PaymentNeeded(difference).into()),
        (_, Some(Tender::Free)) => {
            let prices = tickets::share_out(old_price, new.len() as u32, booking.currency);
            new.iter_mut().zip(prices).for_each(|(ticket, price)| ticket.price = price);
            Ok(0)
        }
        _ if booking.attempts.len() >= MAX_PAYMENTS => Err(BookingRefusal::TooManyAttempts(MAX_PAYMENTS).into()),
        _ => Ok(difference),
    }
}

/// Lets in the tickets that an event names, or else all that are left for the show that is nearest in time.
pub fn admit(
    cinema: &mut Cinema,
    id: &BookingId,
    mut portions: Vec<Portion>,
    step: &mut Step<'_>,
) -> Result<Outcome, Refusal> {
    let (number, booking) = find_paid(cinema, id)?;
    let shows = booking.items.0.iter().map(|tickets| &cinema.programme[tickets.show].details);
    let nearest = shows.min_by_key(|show| show.starts_at.ms().abs_diff(step.at.ms())).expect("a booking has a show");
    portions.extend(portions.is_empty().then(Portion::default));
    portions.iter_mut().for_each(|portion| _ = portion.show_id.get_or_insert_with(|| nearest.id.clone()));
    let mut choices = portions::choose(cinema, booking, &portions, Naming::Optional)?;
    for (choice, portion) in choices.iter_mut().zip(&portions) {
        let is_for_the_rest = portion.seats.is_none() && portion.quantity.is_none();
        if is_for_the_rest && choice.tickets.iter().any(|(ticket, _)| !ticket.is_admitted) {
            choice.tickets.iter_mut().for_each(|(ticket, is_chosen)| *is_chosen = !ticket.is_admitted);
        }
        portions::check_unused(cinema, choice)?;
    }
    let admitted =
        portions::describe(cinema, booking, &Vec::from_iter(choices.iter().map(portions::Choice::as_tickets)));
    cinema.bookings.change_items(number, Time::EPOCH, &mut cinema.programme, |all| {
        for choice in &choices {
            let mark = |(ticket, is_chosen): &(Ticket, bool)| Ticket {
                is_admitted: ticket.is_admitted || *is_chosen,
                ..*ticket
            };
            all.put(choice.show, &Vec::from_iter(choice.tickets.iter().map(mark)));
        }
    });
    recording::record(cinema, number, choices.iter().map(|choice| choice.show), step);
    Ok(Outcome::Admitted(admitted))
}

pub fn resend_ticket(cinema: &Cinema, id: BookingId, step: &mut Step<'_>) -> Result<Outcome, Refusal> {
    let (number, booking) = find_paid(cinema, &id)?;
    booking.phone.ok_or(Refusal::NoPhone)?;
    notifying::text_approval(cinema, number, Approval::Confirmed, step);
    Ok(Outcome::TicketResent(id))
}

fn find_paid<'a>(cinema: &'a Cinema, id: &BookingId) -> Result<(BookingNo, &'a Booking<Tickets>), Refusal> {
    match cinema.bookings.find(id)? {
        (number, booking) if booking.state == State::Confirmed => Ok((number, booking)),
        (_, booking) => Err(BookingRefusal::BookingNotActive(booking.state.into()).into()),
    }
}
