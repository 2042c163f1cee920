//! Checks the fields that would narrow what an event does.
//!
//! None is passed over. One that describes the booking or the show must be true of all of it, so a
//! `cancel` for one seat never refunds three. One that asks for what the rules cannot do is refused.

use crate::booking::{Booking, PaymentKey};
use crate::rules::cinema::command::{Command, Conditions, Portion};
use crate::rules::cinema::programme::Programme;
use crate::rules::cinema::refusal::Refusal;
use crate::rules::cinema::show::{Show, ShowId, ShowTickets, Tickets};
use crate::rules::cinema::state::Cinema;

/// A show or booking that does not exist is not checked, since the command has a refusal of its own for that.
pub fn check(cinema: &Cinema, conditions: &Conditions, command: &Command) -> Result<(), Refusal> {
    if let Some(field) = conditions.unsupported {
        return Err(Refusal::UnsupportedField(field));
    }
    let check_named = |id: &ShowId| cinema.programme.find(id).map_or(Ok(()), |(_, show)| check_show(conditions, show));
    match command {
        Command::Hold(hold) => hold.wanted.iter().try_for_each(|wanted| check_named(&wanted.show_id)),
        Command::CancelShow { show_id } => check_named(show_id),
        Command::Schedule(_) => require("currency", conditions.currency.is_none_or(|it| it == cinema.catalog.currency)),
        Command::Cancel { booking_id, .. } | Command::Pay { booking_id, .. } => {
            match cinema.bookings.find(booking_id) {
                Ok((_, booking)) => check_booking(&cinema.programme, conditions, booking),
                Err(_) => Ok(()),
            }
        }
        Command::Configure(_) | Command::Amend(_) | Command::Report(_) | Command::ForgetGuest(_) => Ok(()),
    }
}

fn check_booking(programme: &Programme, conditions: &Conditions, booking: &Booking<Tickets>) -> Result<(), Refusal> {
    let has_paid = |key: &PaymentKey| booking.paid_by().is_some_and(|index| booking.attempts[index].key == *key);
    require("user_id", conditions.user_id.as_ref().is_none_or(|user_id| *user_id == booking.user_id))?;
    require("payment_key", !booking.state.is_active() || conditions.payment_key.as_ref().is_none_or(has_paid))?;
    let Tickets(all) = &booking.items;
    for tickets in all {
        check_show(conditions, &programme[tickets.show])?;
    }
    if conditions.portions.is_empty() {
        return Ok(());
    }

    let is_about = |portion: &Portion, tickets: &ShowTickets| {
        portion.show_id.as_ref().is_none_or(|id| *id == programme[tickets.show].details.id)
    };
    for portion in &conditions.portions {
        let tickets = all.iter().find(|tickets| is_about(portion, tickets)).ok_or(Refusal::FieldMismatch("show_id"))?;
        check_portion(programme, portion, tickets)?;
    }
    let is_covered = |tickets: &ShowTickets| conditions.portions.iter().any(|portion| is_about(portion, tickets));
    require_whole(conditions.portions.len() == all.len() && all.iter().all(is_covered))
}

fn check_portion(programme: &Programme, portion: &Portion, tickets: &ShowTickets) -> Result<(), Refusal> {
    let show = &programme[tickets.show];
    if let Some(named) = &portion.seats {
        let own = programme.name_seats(tickets).seats;
        let mut foreign = named.iter().filter(|seat| !own.contains(seat)).peekable();
        if foreign.peek().is_some() {
            return Err(Refusal::unknown_seats(&show.details.id, foreign, "the booking"));
        }
        require_whole(own.iter().all(|seat| named.contains(seat)))?;
    }
    let booked = i64::from(tickets.quantity);
    let quantity = portion.quantity.map_or(booked, i64::from);
    require("quantity", quantity <= booked)?;
    let is_of_type = portion.seat_type.as_ref().is_none_or(|seat_type| show.are_of_type(&tickets.seats, seat_type));
    require_whole(quantity == booked && is_of_type)
}

fn check_show(conditions: &Conditions, Show { details, .. }: &Show) -> Result<(), Refusal> {
    require("screen_id", conditions.screen_id.is_none() || conditions.screen_id == details.screen_id)?;
    require("movie", conditions.movie_id.as_ref().is_none_or(|movie_id| *movie_id == details.movie_id))?;
    require("starts_at", conditions.starts_at.is_none_or(|time| time == details.starts_at))?;
    require("base_price", conditions.base_price.is_none_or(|price| price == details.base_price))?;
    require("currency", conditions.currency.is_none_or(|currency| currency == details.currency))
}

fn require(field: &'static str, is_as_given: bool) -> Result<(), Refusal> {
    if is_as_given { Ok(()) } else { Err(Refusal::FieldMismatch(field)) }
}

fn require_whole(is_whole: bool) -> Result<(), Refusal> {
    if is_whole { Ok(()) } else { Err(Refusal::PartOfBooking) }
}
