//! Writes what has been sold to the history. A booking has one record for each of its shows, which every change
//! replaces, and one more for each fee that is kept.

use compact_str::{ToCompactString, format_compact};

use crate::booking::{BookingNo, Inventory, State};
use crate::history::HistoryRecord;
use crate::rules::cinema::outcome::Step;
use crate::rules::cinema::programme::Programme;
use crate::rules::cinema::show::ShowNo;
use crate::rules::cinema::state::Cinema;
use crate::rules::cinema::tickets::ShowTickets;
use crate::values::{Id, Money};

pub fn record_all(cinema: &Cinema, number: BookingNo, step: &mut Step<'_>) {
    record(cinema, number, cinema.bookings[number].items.0.iter().map(|tickets| tickets.show), step);
}

/// Records what a booking that is or was paid for has now at some shows, which may be nothing.
pub fn record(cinema: &Cinema, number: BookingNo, shows: impl Iterator<Item = ShowNo>, step: &mut Step<'_>) {
    let booking = &cinema.bookings[number];
    for show in shows {
        let tickets = booking.items.at(show).filter(|_| booking.state == State::Confirmed);
        let record = HistoryRecord {
            ending: Id::const_new(if tickets.is_some() { "sold" } else { "cancelled" }),
            size: tickets.map_or(0, |tickets| tickets.quantity.cast_signed()),
            amount: Some(tickets.map_or(Money(0), |tickets| tickets.amount)),
            admitted: tickets.map(|tickets| tickets.admitted.len() as i32),
            ..begin(cinema, number, show, step)
        };
        step.record(record);
    }
}

/// Records what the booking's terms keep of tickets that its buyer is about to give up.
pub fn record_fees(cinema: &Cinema, number: BookingNo, given_up: &[ShowTickets], step: &mut Step<'_>) {
    let booking = &cinema.bookings[number];
    for tickets in given_up.iter().filter(|_| booking.state == State::Confirmed) {
        let refund = cinema.programme.refund_due(booking, std::slice::from_ref(tickets), step.at).unwrap_or_default();
        if refund != tickets.amount {
            record_fee(cinema, number, tickets.show, Money(tickets.amount.0 - refund.0), step);
        }
    }
}

/// A fee that is given back is recorded as a negative one.
pub fn record_fee(cinema: &Cinema, number: BookingNo, show: ShowNo, fee: Money, step: &mut Step<'_>) {
    let mut record = begin(cinema, number, show, step);
    record.id = format_compact!("{}-{}", record.id, step.next_serial());
    step.record(HistoryRecord { ending: Id::const_new("fee"), amount: Some(fee), ..record });
}

fn begin(cinema: &Cinema, number: BookingNo, show: ShowNo, step: &Step<'_>) -> HistoryRecord {
    let (booking, details) = (&cinema.bookings[number], &cinema.programme[show].details);
    let local = cinema.catalog.zone().to_datetime(details.starts_at.timestamp());
    HistoryRecord {
        venue_kind: Id::const_new(Programme::VENUE),
        venue_id: step.venue_id.clone(),
        // Serials go back when a backup is restored, so a time is part of the id.
        id: format_compact!("{}-{}-{:x}", number.0, show.0, booking.stamp()),
        party_id: booking.id.0.clone(),
        source: Id::const_new(booking.tender().map_or("online", Into::into)),
        day: local.date().to_compact_string(),
        hour: local.hour().into(),
        timezone: cinema.catalog.timezone.clone(),
        ended_at: step.at,
        starts_at: Some(details.starts_at),
        currency: Some(booking.currency),
        item_id: Some(details.id.0.clone()),
        title: Some(details.title.clone()),
        ..HistoryRecord::default()
    }
}
