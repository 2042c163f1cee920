//! Writes each visit and reservation to the history as it ends, and takes that back if the ending is undone.

use compact_str::{ToCompactString, format_compact};

use crate::booking::{Booking, Inventory, State};
use crate::history::{HistoryRecord, UNDONE};
use crate::rules::restaurant::calendar;
use crate::rules::restaurant::deposits::ByReservation;
use crate::rules::restaurant::ending::Ending;
use crate::rules::restaurant::ids::{PartyId, ReservationNo, VisitNo};
use crate::rules::restaurant::origin::{Origin, Source};
use crate::rules::restaurant::outcome::Step;
use crate::rules::restaurant::room::{Stage, Visit};
use crate::rules::restaurant::state::Restaurant;
use crate::values::{Id, Time};

/// A reservation and the visit that follows from it have one id, so the visit replaces a no-show that was none.
pub fn id_of_visit(number: VisitNo, visit: &Visit) -> Id {
    match visit.details().reservation {
        Some(booked) => id_of_reservation(booked, origin_of(visit)),
        None => id(number.0.get(), visit.joined_at),
    }
}

pub fn id_of_reservation(number: ReservationNo, origin: Origin) -> Id {
    id(number.0, origin.booked_at.unwrap_or_default())
}

/// Serials go back when a backup is restored, so a time is part of the id.
fn id(serial: u64, began_at: Time) -> Id {
    format_compact!("{serial}-{:x}", began_at.ms())
}

/// Records a visit that is about to end. Only a meal whose end an event has reported is given a length.
pub fn record_visit(restaurant: &Restaurant, number: VisitNo, ending: Ending, step: &mut Step<'_>) {
    let Restaurant { room, .. } = restaurant;
    let (visit, details) = (&room[number], room[number].details());
    let came_at = details.came_at.unwrap_or(visit.joined_at);
    let starts_at = details.booked_as.as_ref().map(|it| it.span.start);
    let source = match details.reservation {
        Some(_) => origin_of(visit).source,
        None if visit.was_called && visit.waited_seconds.is_none() => Source::WalkIn,
        None => Source::Line,
    };
    let mut record = HistoryRecord {
        id: id_of_visit(number, visit),
        ending: Id::const_new(ending.into()),
        source: Id::const_new(source.into()),
        size: visit.size.cast_signed(),
        booked_at: origin_of(visit).booked_at,
        starts_at,
        came_at: Some(came_at),
        quoted_seconds: visit.quote.map(|quote| quote.seconds.cast_signed()),
        waited_seconds: visit.waited_seconds.map(u32::cast_signed),
        ..begin(restaurant, &visit.party_id, details.reservation, starts_at.unwrap_or(came_at), step)
    };
    if let Stage::Seated { table, since } = visit.stage {
        let meal_ms = super::lateness::own_span_ms(visit.own_since, step.own_at()).unwrap_or(step.at.ms_since(since));
        record.ending = Id::const_new(Ending::Finished.into());
        record.seated_at = Some(visit.own_since.unwrap_or(since));
        record.meal_seconds = i32::try_from(meal_ms / 1000).ok().filter(|_| ending == Ending::Finished);
        record.table_id = Some(room.plan()[table].id.0.clone());
        record.tables = Some(room.plan().singles().len() as i32);
    }
    step.record(record);
}

/// Records a reservation that is about to end with no visit.
pub fn record_reservation(restaurant: &Restaurant, number: ReservationNo, ending: Ending, step: &mut Step<'_>) {
    let it = &restaurant.diary[number];
    let record = HistoryRecord {
        id: id_of_reservation(number, it.origin),
        ending: Id::const_new(ending.into()),
        source: Id::const_new(it.origin.source.into()),
        size: it.size.cast_signed(),
        booked_at: it.origin.booked_at,
        starts_at: Some(it.starts_at),
        ..begin(restaurant, &it.party_id, Some(number), it.starts_at, step)
    };
    step.record(record);
}

pub fn take_back(id: Id, party: &PartyId, step: &mut Step<'_>) {
    let record = HistoryRecord { id, ending: Id::const_new(UNDONE), ..bare(party, step) };
    step.record(record);
}

/// Makes a record that counts for the day and the hour of `time`.
fn begin(
    Restaurant { settings, deposits, .. }: &Restaurant,
    party: &PartyId,
    reservation: Option<ReservationNo>,
    time: Time,
    step: &Step<'_>,
) -> HistoryRecord {
    let local = settings.zone_or_utc().to_datetime(time.timestamp());
    let was_paid = |it: &&Booking<_>| it.state == State::Confirmed || it.attempts.iter().any(|it| it.refund.is_some());
    let paid = reservation.and_then(|number| deposits.of(number)).filter(was_paid);
    HistoryRecord {
        day: calendar::day_of_service(local).to_compact_string(),
        hour: local.hour().into(),
        timezone: settings.timezone.clone().unwrap_or(Id::const_new("UTC")),
        amount: paid.map(|deposit| deposit.amount()),
        currency: paid.map(|deposit| deposit.currency),
        ..bare(party, step)
    }
}

fn bare(party: &PartyId, step: &Step<'_>) -> HistoryRecord {
    HistoryRecord {
        venue_kind: Id::const_new(ByReservation::VENUE),
        venue_id: step.venue_id.clone(),
        party_id: party.0.clone(),
        ended_at: step.own_at().unwrap_or(step.at),
        ..HistoryRecord::default()
    }
}

fn origin_of(visit: &Visit) -> Origin {
    visit.details().booked_as.as_ref().map(|it| it.origin).unwrap_or_default()
}
