//! Checks the fields that would narrow what an event does, or when.
//!
//! None is passed over. One that describes the party must be true of it, so a `cancel` with a
//! `size` of 2 never ends the visit of a party of 6. One that asks for what the rules cannot do,
//! such as a `close` for next week, is refused.

use crate::notification::Stamp;
use crate::rules::restaurant::calendar;
use crate::rules::restaurant::command::{Command, Conditions};
use crate::rules::restaurant::diary::{Diary, Reservation};
use crate::rules::restaurant::ids::{OfferNo, TableNo, VisitNo};
use crate::rules::restaurant::outcome::Step;
use crate::rules::restaurant::refusal::Refusal;
use crate::rules::restaurant::room::Visit;
use crate::rules::restaurant::settings::Settings;
use crate::rules::restaurant::state::Restaurant;
use crate::values::{Id, Phone, Time};

/// How far a producer's clock may be ahead, for a time that it gives as now.
const CLOCK_SLACK_SECONDS: u32 = 60;

/// What is true of the party that an event is about.
struct Facts<'a> {
    table: Option<TableNo>,
    size: u32,
    needs: Vec<Id>,
    phone: Option<Phone>,
    reservation: Option<&'a Reservation>,
    /// The offer that it has, or the one that has just run out.
    offer: Option<OfferNo>,
    link_stamp: Stamp,
}

pub fn check(
    restaurant: &Restaurant,
    conditions: &Conditions,
    command: &Command,
    step: &Step<'_>,
) -> Result<(), Refusal> {
    if let Some(field) = conditions.unsupported {
        return Err(Refusal::UnsupportedField(field));
    }
    check_version(conditions.expected_version, restaurant.settings.version)?;
    let facts = facts_for(restaurant, command);
    // A cancellation may have overtaken its booking, and its times are then those of the booking to come.
    if facts.is_none() && matches!(command, Command::CancelReservation { .. }) {
        return Ok(());
    }
    check_times(conditions, facts.as_ref().and_then(|facts| facts.reservation), &restaurant.settings, step.at)?;
    // With no such party, the command has a refusal of its own.
    let Some(facts) = facts else { return Ok(()) };

    let own_table = facts.table.map(|table| &restaurant.room.plan()[table].id);
    let is_its_offer = |id: &Id| facts.offer.is_some_and(|offer| step.public_id(offer.0) == *id);
    let is_its_phone = |text: &Id| Phone::parse(text, restaurant.settings.phone_region).ok() == facts.phone;
    require("link_stamp", conditions.link_stamp.is_none_or(|stamp| stamp == facts.link_stamp))?;
    require("assignment_id", conditions.assignment_id.as_ref().is_none_or(is_its_offer))?;
    require("table_id", conditions.table.as_ref().is_none_or(|table| Some(table) == own_table))?;
    require("size", conditions.size.is_none_or(|size| size == facts.size))?;
    require("needs", conditions.needs.iter().all(|need| facts.needs.contains(need)))?;
    require("phone", conditions.phone.as_ref().is_none_or(is_its_phone))
}

pub fn check_version(expected: Option<i64>, version: i64) -> Result<(), Refusal> {
    if expected.is_none_or(|expected| expected == version) { Ok(()) } else { Err(Refusal::StaleVersion(version)) }
}

/// A time must be that of the party's reservation. With no reservation, it must have come.
fn check_times(
    conditions: &Conditions,
    booked: Option<&Reservation>,
    settings: &Settings,
    now: Time,
) -> Result<(), Refusal> {
    let times = [
        ("starts_at", conditions.starts_at, booked.map(|it| it.starts_at)),
        ("ends_at", conditions.ends_at, booked.map(|it| it.ends_at)),
    ];
    for (field, given, own) in times {
        let Some(given) = given else { continue };
        let time = given.resolve(settings.zone().as_ref()).map_err(Refusal::InvalidTime)?;
        match own {
            Some(own) => require(field, own == time)?,
            None if time > now.plus_seconds(CLOCK_SLACK_SECONDS) => return Err(Refusal::UnsupportedField(field)),
            None => {}
        }
    }
    let Some(date) = conditions.date else { return Ok(()) };
    match booked {
        Some(reservation) => require("date", calendar::is_on(date, reservation.starts_at, &settings.zone_or_utc())),
        None if calendar::is_on(date, now, &settings.zone_or_utc()) => Ok(()),
        None => Err(Refusal::UnsupportedField("date")),
    }
}

fn require(field: &'static str, is_as_given: bool) -> Result<(), Refusal> {
    if is_as_given { Ok(()) } else { Err(Refusal::FieldMismatch(field)) }
}

/// Looks for the party wherever the command itself would.
fn facts_for<'a>(Restaurant { room, diary, .. }: &'a Restaurant, command: &Command) -> Option<Facts<'a>> {
    let of_active = |number| of_visit(number, &room[number], diary);
    let party = match command {
        Command::Join(_) => return None,
        Command::FreeTable { table, .. } => {
            return room.tables().visits_at(room.plan().find_in_any_order(table)?).pop().map(of_active);
        }
        _ => command.subject().party?,
    };
    let active = || room.find(&party).map(of_active);
    let expected = || diary.expected(&party).map(|(_, reservation)| of_reservation(reservation));
    let ended = || diary.ended.find(&party).map(|(_, ended)| of_reservation(&ended.reservation));
    let departed = || room.departed().find(&party).map(|(number, visit)| of_visit(number, &visit, diary));
    match command {
        Command::CancelReservation { .. } | Command::ChangeReservation(_) => expected(),
        Command::Arrive { .. } => expected().or_else(ended),
        Command::PutBack { .. } => departed().or_else(ended),
        Command::Confirm { .. } => active().or_else(expected),
        Command::SeatAt { .. } | Command::Reply { .. } => active().or_else(expected).or_else(departed).or_else(ended),
        _ => active(),
    }
}

fn of_visit<'a>(number: VisitNo, visit: &Visit, diary: &'a Diary) -> Facts<'a> {
    let reservation = visit.details().reservation.and_then(|number| diary.get(number));
    Facts {
        table: visit.stage.table().or(reservation.and_then(|reservation| reservation.table)),
        size: visit.size,
        needs: visit.details().needs.clone(),
        phone: visit.phone,
        reservation,
        offer: visit.offer().map(|offer| offer.number).or(visit.details().lapsed_offer),
        link_stamp: visit.link_stamp(number),
    }
}

fn of_reservation(reservation: &Reservation) -> Facts<'_> {
    Facts {
        table: reservation.table,
        size: reservation.size,
        needs: reservation.needs.clone(),
        phone: reservation.phone,
        reservation: Some(reservation),
        offer: None,
        link_stamp: reservation.link_stamp,
    }
}
