//! Checks the fields that would narrow what an event does.
//!
//! None is passed over. One that describes the booking or the show must be true of all of it.
//! One that asks for what the rules cannot do is refused.

use super::portions::{self, Naming};
use crate::booking::{Booking, PaymentKey};
use crate::rules::cinema::command::{Command, Conditions, Subject};
use crate::rules::cinema::refusal::Refusal;
use crate::rules::cinema::show::{Show, ShowId};
use crate::rules::cinema::state::Cinema;
use crate::rules::cinema::tickets::Tickets;

/// A show or booking that does not exist is not checked, since the command has a refusal of its own for that.
pub fn check(cinema: &Cinema, conditions: &Conditions, command: &Command) -> Result<(), Refusal> {
    if let Some(field) = conditions.unsupported {
        return Err(Refusal::UnsupportedField(field));
    }
    let check_named = |id: &ShowId| cinema.programme.find(id).map_or(Ok(()), |(_, show)| check_show(conditions, show));
    match command {
        Command::Hold(hold) => hold.wanted.iter().try_for_each(|wanted| check_named(&wanted.show_id)),
        Command::CancelShow { show_id } | Command::JoinQueue { show_id, .. } => check_named(show_id),
        Command::Schedule(_) => require("currency", conditions.currency.is_none_or(|it| it == cinema.catalog.currency)),
        Command::Configure(_) | Command::Amend(_) | Command::Report(_) | Command::ForgetGuest(_) => Ok(()),
        _ => match command.subject() {
            Subject { booking_id: Some(id), .. } => {
                cinema.bookings.find(&id).map_or(Ok(()), |(_, booking)| check_booking(cinema, conditions, booking))
            }
            Subject { show_id, .. } => show_id.as_ref().map_or(Ok(()), check_named),
        },
    }
}

fn check_booking(cinema: &Cinema, conditions: &Conditions, booking: &Booking<Tickets>) -> Result<(), Refusal> {
    let has_paid = |key: &PaymentKey| booking.paid_by().is_some_and(|index| booking.attempts[index].key == *key);
    require("user_id", conditions.user_id.as_ref().is_none_or(|user_id| *user_id == booking.user_id))?;
    require("payment_key", !booking.state.is_active() || conditions.payment_key.as_ref().is_none_or(has_paid))?;
    for tickets in &booking.items.0 {
        check_show(conditions, &cinema.programme[tickets.show])?;
    }
    let choices = portions::choose(cinema, booking, &conditions.portions, Naming::Needed)?;
    if portions::is_whole(booking, &choices) {
        Ok(())
    } else {
        Err(Refusal::PartOfBooking("this type of event is for all of it"))
    }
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
