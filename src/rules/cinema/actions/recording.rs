//! Writes what has been sold to the history. A booking has one record for each of its shows, which every change
//! replaces, and one more for each fee that is kept.

use std::collections::BTreeMap;

use compact_str::{ToCompactString, format_compact};

use crate::booking::{BookingNo, Inventory, State, Tender};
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
    record_other_tenders(cinema, number, step);
}

/// A booking's records count under the way in which it was first paid for. If it was paid for in several ways, these
/// records move each other way's share to that way. They go with its dearest show, and add up to nothing.
fn record_other_tenders(cinema: &Cinema, number: BookingNo, step: &mut Step<'_>) {
    let booking = &cinema.bookings[number];
    let mut shares = BTreeMap::<&str, i64>::new();
    for (tender, amount) in booking.takings().filter(|(tender, _)| *tender != booking.tender()) {
        *shares.entry(source(tender)).or_default() += amount.0;
        *shares.entry(source(booking.tender())).or_default() -= amount.0;
    }
    let Some(dearest) = booking.items.0.iter().max_by_key(|tickets| tickets.amount.0) else { return };
    for (source, amount) in shares {
        step.record(HistoryRecord {
            id: format_compact!("{}-{source}-{:x}", number.0, booking.stamp()),
            ending: Id::const_new("share"),
            source: source.into(),
            amount: Some(Money(amount)),
            ..begin(cinema, number, dearest.show, step)
        });
    }
}

fn source(tender: Option<Tender>) -> &'static str {
    tender.map_or("online", Into::into)
}

/// Records what the booking's terms keep of tickets that its buyer is about to give up.
pub fn record_fees(cinema: &Cinema, number: BookingNo, given_up: &[ShowTickets], step: &mut Step<'_>) {
    let booking = &cinema.bookings[number];
    let had = booking.items.0.iter().map(|tickets| tickets.quantity).sum();
    for tickets in given_up.iter().filter(|_| booking.state == State::Confirmed) {
        let refund = cinema.programme.refund_due(booking, std::slice::from_ref(tickets), step.at).unwrap_or_default();
        if refund != tickets.amount {
            record_fee(cinema, number, (tickets.show, had), Money(tickets.amount.0 - refund.0), step);
        }
    }
}

/// Records that all fees of a cancelled booking are given back, as a negative fee.
pub fn record_fees_returned(cinema: &Cinema, number: BookingNo, fees: Money, step: &mut Step<'_>) {
    record_fee(cinema, number, (cinema.bookings[number].items.0[0].show, 0), Money(-fees.0), step);
    record_other_tenders(cinema, number, step);
}

/// A booking's number of tickets only falls, so how many it had before a fee tells that fee from its others.
fn record_fee(cinema: &Cinema, number: BookingNo, (show, had): (ShowNo, u32), fee: Money, step: &mut Step<'_>) {
    let mut record = begin(cinema, number, show, step);
    record.id = format_compact!("{}-{had}", record.id);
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
        source: Id::const_new(source(booking.tender())),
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
