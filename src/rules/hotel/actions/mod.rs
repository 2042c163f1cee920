//! What each command and deadline does. Every command checks first and changes after, so a refusal changes nothing.

mod configuring;
mod desk;
mod selling;
mod syncing;

use super::command::{Action, Command, Conditions};
use super::outcome::{Outcome, Step};
use super::refusal::Refusal;
use super::state::Hotel;
use super::stay::{Presence, Stay};
use crate::booking::{Booking, BookingId, BookingRefusal, Dealing};
use crate::engine::Machine;
use crate::values::Time;

pub use selling::check_dates;

impl Machine for Hotel {
    type Command = Command;
    type Outcome = Outcome;

    fn open(command: Command, step: &mut Step<'_>) -> (Option<Self>, Option<Outcome>) {
        let subject = command.subject();
        if command.is_report() {
            // Money may have moved, so this must raise the same alert as a result for an unknown booking.
            step.count_refusal_without_chain("unknown_payment");
        }
        let founded = match command {
            Command::Configure(change) => configuring::found(*change),
            _ => Err(Refusal::UnknownHotel("send a configure event, then this one again".into())),
        };
        match founded {
            Ok((hotel, outcome)) => (Some(hotel), Some(outcome)),
            Err(refusal) => {
                step.count_refusal_without_chain(refusal.code());
                (None, Some(Outcome::Rejected { refusal, subject }))
            }
        }
    }

    fn apply(&mut self, command: Command, step: &mut Step<'_>) -> Option<Outcome> {
        let subject = command.subject();
        execute(self, command, step).unwrap_or_else(|refusal| {
            step.count_refusal(refusal.code());
            Some(Outcome::Rejected { refusal, subject })
        })
    }

    fn next_deadline(&self) -> Option<Time> {
        self.bookings.first_deadline().map(|(at, _)| at)
    }

    fn fire(&mut self, step: &mut Step<'_>) {
        if let Some((_, number)) = self.bookings.first_deadline()
            && let Some(expired) = self.bookings.fire(number, &mut self.house, step)
        {
            step.publish(expired.into());
        }
    }
}

fn execute(hotel: &mut Hotel, command: Command, step: &mut Step<'_>) -> Result<Option<Outcome>, Refusal> {
    Ok(Some(match command {
        Command::Configure(change) => configuring::configure(hotel, *change, step)?,
        Command::ChangeRates(change) => configuring::change_rates(&mut hotel.house, *change, step)?,
        Command::Block { room_ids, from, until, is_blocked } => {
            configuring::block(hotel, room_ids, (from, until), is_blocked, step)?
        }
        Command::Hold(hold) => selling::hold(hotel, hold, step)?,
        Command::Sync(snapshot) => syncing::sync(hotel, *snapshot, step)?,
        Command::OfBooking { booking_id, action, conditions } => {
            return act(hotel, &booking_id, action, &conditions, step);
        }
        Command::ForgetGuest(phone) => {
            hotel.bookings.forget_phone(phone, &mut hotel.house);
            Outcome::GuestForgotten
        }
    }))
}

fn act(
    hotel: &mut Hotel,
    id: &BookingId,
    action: Action,
    conditions: &Conditions,
    step: &mut Step<'_>,
) -> Result<Option<Outcome>, Refusal> {
    let is_report = matches!(action, Action::Deal(Dealing::Report(_)));
    let found = hotel.bookings.find(id);
    let (number, booking) = found.map_err(|why| if is_report { BookingRefusal::UnknownPayment } else { why })?;
    check(conditions, booking)?;
    Ok(Some(match action {
        Action::Deal(Dealing::Cancel { .. }) if booking.state.is_active() && !booking.items.room_ids().is_empty() => {
            return Err(Refusal::AlreadyCheckedIn("so only the hotel can refund the stay"));
        }
        Action::Deal(Dealing::Refund) if booking.state.is_active() && booking.items.presence == Presence::InHouse => {
            return Err(Refusal::AlreadyCheckedIn("and must be checked out first"));
        }
        Action::Deal(dealing @ Dealing::HandBack { .. }) => {
            let all = booking.owed_at_counter().written_in(booking.currency);
            let are_several = booking.attempts.iter().filter(|it| it.tender.is_some() && it.owed().0 > 0).count() > 1;
            let mut answer = hotel.bookings.deal(number, dealing, &mut hotel.house, step)?;
            if let Some(Outcome::Booking { warning, .. }) = answer.as_mut().filter(|_| are_several) {
                *warning =
                    Some(format!("hand back {all} in all; this amount is only that of the first of its payments"));
            }
            return Ok(answer);
        }
        Action::Deal(dealing) => return Ok(hotel.bookings.deal(number, dealing, &mut hotel.house, step)?),
        Action::ChangeStay(change) => selling::change_stay(hotel, number, *change, step)?,
        Action::CheckIn { room_ids } => desk::check_in(hotel, number, room_ids, step)?,
        Action::CheckOut => desk::check_out(hotel, number, step)?,
        Action::NoShow => desk::no_show(hotel, number, step)?,
    }))
}

fn check(conditions: &Conditions, booking: &Booking<Stay>) -> Result<(), Refusal> {
    let Conditions { user_id, check_in, check_out, rooms, currency } = conditions;
    let stay = &booking.items;
    Refusal::unless(user_id.as_ref().is_none_or(|id| *id == booking.user_id), "user_id")?;
    Refusal::unless(check_in.is_none_or(|day| day == stay.booked.start), "check_in")?;
    Refusal::unless(check_out.is_none_or(|day| day == stay.booked.end), "check_out")?;
    Refusal::unless(rooms.as_ref().is_none_or(|rooms| stay.has_rooms(rooms)), "rooms")?;
    Refusal::unless(currency.is_none_or(|currency| currency == booking.currency), "currency")
}
