//! What the airline does to a flight: it changes, closes or cancels it. Its itineraries hear of that a part at a time.

use foldhash::HashSet;

use crate::engine::AT_ONCE;
use crate::rules::flight::command::FlightCommand;
use crate::rules::flight::leg::{FLIGHT_KEPT_SECONDS, Route};
use crate::rules::flight::message::{LegRefusal, Message, Says};
use crate::rules::flight::outcome::{FlightOutcome, Step};
use crate::rules::flight::published::send;
use crate::rules::flight::refusal::Refusal;
use crate::rules::flight::seating::{Flight, Schedule, Status};
use crate::values::Time;
use crate::wire::warnings;

/// This keeps a step within one transaction.
const PARTIES_PER_STEP: usize = 500;
/// This keeps an outcome within a Kafka record, however JSON must escape the ids.
const MAX_UNSEATED_LISTED: usize = 300;
/// A daily flight comes again after 23 hours when the clocks go forward.
const MOST_MOVE_MS: i64 = 23 * 3_600_000;
/// A flight that was never closed can be cancelled until so long after it was to arrive.
const LATEST_CANCELLATION_SECONDS: u32 = 48 * 3600;

pub fn execute(flight: &mut Flight, command: FlightCommand, step: &mut Step<'_>) -> Result<FlightOutcome, Refusal> {
    if flight.schedule.status == Status::Cancelled {
        return Err(Refusal::FlightCancelled(step.venue_id.clone()));
    }
    Ok(match command {
        FlightCommand::Configure { schedule, expected_version, mut warning } => {
            let old = flight.schedule.route.clone();
            configure(flight, *schedule, expected_version)?;
            let (new, sold) = (&flight.schedule.route, flight.sold_in_all());
            let moved = || {
                let times = |route: &Route| format!("{} to {}", route.departs(), route.arrives());
                format!(
                    "the flight {:?} was {} and is now {}; {sold} passengers are told",
                    step.venue_id,
                    times(&old),
                    times(new)
                )
            };
            warnings::add(&mut warning, (sold > 0 && *new != old).then(moved));
            configured(flight, warning, step.at)
        }
        FlightCommand::Close => {
            let schedule = flight.schedule.edit();
            (schedule.status, schedule.tell_from) = (Status::Closed, Some(0));
            let all = flight.unseated();
            let passengers = all.iter().map(|party| party.passengers).sum();
            FlightOutcome::Closed { unseated: all.into_iter().take(MAX_UNSEATED_LISTED).cloned().collect(), passengers }
        }
        FlightCommand::Reopen => {
            flight.schedule.edit().status = Status::Open;
            FlightOutcome::Reopened
        }
        FlightCommand::Cancel if has_flown(&flight.schedule, step.at) => return Err(Refusal::FlightFlown),
        FlightCommand::Cancel => {
            let schedule = flight.schedule.edit();
            (schedule.status, schedule.tell_from) = (Status::Cancelled, Some(0));
            tell_some(flight, step);
            FlightOutcome::Cancelled
        }
    })
}

/// A cancellation refunds everybody and cannot be undone, so a slip in an id must not reach a flight of the past.
fn has_flown(schedule: &Schedule, now: Time) -> bool {
    let grace = if schedule.status == Status::Closed { 0 } else { LATEST_CANCELLATION_SECONDS };
    now > schedule.route.arrives_at.plus_seconds(grace)
}

pub fn configured(flight: &Flight, mut warning: Option<String>, now: Time) -> FlightOutcome {
    let is_past = flight.schedule.route.departs_at <= now && flight.sold_in_all() == 0;
    warnings::add(&mut warning, is_past.then(|| "its departure has passed, so it sells nothing".into()));
    FlightOutcome::Configured { cabins: flight.schedule.cabins.clone(), version: flight.schedule.version, warning }
}

fn configure(flight: &mut Flight, new: Schedule, expected_version: Option<i64>) -> Result<(), Refusal> {
    let old = &flight.schedule;
    if let Some(expected) = expected_version.filter(|expected| *expected != old.version) {
        return Err(Refusal::StaleVersion { expected, present: old.version });
    }
    for id in old.cabins.iter().map(|cabin| &cabin.id) {
        let (sold, allowance) = (flight.sold(id), new.cabin(id).map_or(0, |cabin| cabin.allowance()));
        if sold > allowance {
            return Err(Refusal::SeatsSold(format!(
                "{sold} seats of the cabin {id:?} are sold, and this leaves {allowance}"
            )));
        }
    }
    let has_passengers = flight.sold_in_all() > 0;
    if has_passengers && (&new.route.from, &new.route.to) != (&old.route.from, &old.route.to) {
        return Err(Refusal::SeatsSold("seats are sold, so the airports cannot change; cancel the flight".into()));
    }
    // The same id on another day is more likely a timetable's next flight than a delay.
    if has_passengers && new.route.departs_at.ms_since(old.route.departs_at).abs() >= MOST_MOVE_MS {
        return Err(Refusal::SeatsSold(
            "seats are sold, so it moves by under 23 hours at a time; an id is for one day".into(),
        ));
    }
    let tell_from = (has_passengers && new.route != old.route).then_some(0).or(old.tell_from);
    *flight.schedule.edit() = Schedule { version: old.version + 1, status: old.status, tell_from, ..new };
    Ok(())
}

pub fn deadline(flight: &Flight) -> Time {
    let schedule = &flight.schedule;
    if schedule.tell_from.is_some() { AT_ONCE } else { schedule.route.arrives_at.plus_seconds(FLIGHT_KEPT_SECONDS) }
}

pub fn fire(flight: &mut Flight, step: &mut Step<'_>) {
    if flight.schedule.tell_from.is_some() {
        return tell_some(flight, step);
    }
    let numbers = Vec::from_iter(flight.seats_from(0).take(PARTIES_PER_STEP).map(|(number, _)| number));
    flight.is_forgotten = numbers.is_empty();
    numbers.into_iter().for_each(|number| _ = flight.remove(number));
}

/// A cancelled flight keeps each party's seats until its itinerary frees them, as any other does.
fn tell_some(flight: &mut Flight, step: &mut Step<'_>) {
    let schedule = &flight.schedule;
    let says = if schedule.status == Status::Cancelled { Says::LegCancelled } else { Says::LegChanged };
    let unseated =
        (schedule.status == Status::Closed).then(|| HashSet::from_iter(flight.unseated().iter().map(|it| it.hold)));
    let mut parties = flight.seats_from(schedule.tell_from.unwrap_or(u64::MAX));
    for (_, seats) in parties.by_ref().take(PARTIES_PER_STEP) {
        let taken = vec![schedule.as_leg(step.venue_id, &seats.cabin)];
        let refusal = unseated
            .as_ref()
            .map(|holds| if holds.contains(&seats.hold) { LegRefusal::NoSeats } else { LegRefusal::Closed });
        send(
            step,
            seats.itinerary_id.clone(),
            Message { taken, refusal, ..Message::new(says, step.venue_id, seats.hold) },
        );
    }
    let next = parties.next().map(|(number, _)| number);
    drop(parties);
    flight.schedule.edit().tell_from = next;
}
