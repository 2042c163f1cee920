//! What the back office does: a new configuration, and a pause for when texts cannot go out.

use std::mem;

use super::{assigning, conditions, lateness, notifying, visits, warnings};
use crate::rules::restaurant::amendment::{Amendment, Configuration};
use crate::rules::restaurant::command::{Command, Request};
use crate::rules::restaurant::floor::FloorPlan;
use crate::rules::restaurant::ids::ReservationNo;
use crate::rules::restaurant::outcome::{Cause, Outcome, Step, VisitRef};
use crate::rules::restaurant::refusal::Refusal;
use crate::rules::restaurant::room::{Offer, Stage};
use crate::rules::restaurant::state::{Restaurant, Status};
use crate::rules::restaurant::stored;
use crate::rules::restaurant::texts::TABLE_STILL_HELD;
use crate::values::Time;
use crate::wire;

/// Makes a restaurant, if that is what the first event for it asks.
pub fn found(request: Request, step: &Step<'_>) -> Result<(Restaurant, Outcome), Refusal> {
    let Configuration { plan, mut settings, warning } = match request.command {
        Command::Configure(configuration) => *configuration,
        Command::Amend { amendment, creates: true } => amendment.over_defaults().map_err(invalid_at(0))?,
        _ => return Err(Refusal::UnknownRestaurant),
    };
    conditions::check_version(request.conditions.and_then(|conditions| conditions.expected_version), 0)?;
    settings.version = 1;
    settings.is_recording = lateness::is_recorded(step.own);
    Ok((Restaurant::new(plan, settings), Outcome::Configured { version: 1, warning }))
}

pub fn configure(restaurant: &mut Restaurant, mut new: Configuration, step: &mut Step<'_>) -> Result<Outcome, Refusal> {
    new.settings.is_recording = lateness::is_recorded(step.own);
    replace(restaurant, new, step)
}

pub fn amend(restaurant: &mut Restaurant, amendment: Amendment, step: &mut Step<'_>) -> Result<Outcome, Refusal> {
    let settings = &*restaurant.settings;
    let new = amendment.over(restaurant.room.plan(), settings.clone()).map_err(invalid_at(settings.version))?;
    let bytes = stored::floor_bytes(&new.plan, &new.settings);
    // Each of several events may be within the limit, and their sum be too large for the changelog.
    if bytes > wire::MAX_RECORD_BYTES {
        let why = format!("the settings would take {bytes} bytes; the limit is {}", wire::MAX_RECORD_BYTES);
        return Err(Refusal::InvalidSettings { why, version: settings.version });
    }
    replace(restaurant, new, step)
}

fn invalid_at(version: i64) -> impl Fn(wire::BadRecord) -> Refusal {
    move |why| Refusal::InvalidSettings { why: why.detail, version }
}

/// Every party keeps its table and every reservation has one, or else nothing changes.
fn replace(restaurant: &mut Restaurant, new: Configuration, step: &mut Step<'_>) -> Result<Outcome, Refusal> {
    let Configuration { plan, mut settings, mut warning } = new;
    settings.version = restaurant.settings.version + 1;
    let moved = if plan == *restaurant.room.plan() { Vec::new() } else { replace_plan(restaurant, plan)? };
    let before = mem::replace(restaurant.settings.edit(), settings);
    // The closing time is worked out again from the new settings.
    restaurant.service.edit().closes_at = None;

    wire::warnings::add(&mut warning, warnings::of_new_hours(restaurant, &before));
    wire::warnings::add(&mut warning, warnings::of_new_zone(restaurant, &before));
    wire::warnings::add(&mut warning, warnings::of_new_floor(&restaurant.room));
    for number in &moved {
        assigning::announce_move(restaurant, *number, step);
    }
    restaurant.online.note_freed(step.at..Time::END);
    assigning::rescue(restaurant, moved, step);
    assigning::move_stranded(restaurant, Time::END, step);
    Ok(Outcome::Configured { version: restaurant.settings.version, warning })
}

/// Returns the reservations that have another table on the new plan.
fn replace_plan(
    Restaurant { room, diary, .. }: &mut Restaurant,
    plan: FloorPlan,
) -> Result<Vec<ReservationNo>, Refusal> {
    let kept_tables = room.check_plan(&plan).map_err(Refusal::TableInUse)?;
    let reseating = diary.plan_reseating(room.plan(), &plan).map_err(Refusal::TableBooked)?;
    room.replace_plan(plan, kept_tables);
    Ok(diary.reseat(reseating, room.plan()))
}

/// Until it is resumed, nobody is offered a table and nobody loses one.
pub fn pause(restaurant: &mut Restaurant) -> Outcome {
    restaurant.service.edit().status = Status::Paused;
    Outcome::Paused
}

/// Every hold starts afresh. A party that has not answered may never have had its text, so it gets another.
pub fn resume(restaurant: &mut Restaurant, step: &mut Step<'_>) -> Outcome {
    if restaurant.service.status == Status::Open {
        return Outcome::Resumed;
    }
    restaurant.service.edit().status = Status::Open;
    for number in restaurant.room.tables().all_visits() {
        let Some(offer) = restaurant.room[number].offer() else { continue };
        let settings = &restaurant.settings;
        let seconds = settings.hold_seconds.max(if offer.is_confirmed { settings.arrival_seconds } else { 0 });
        let expires_at = offer.expires_at.max(step.hold_start.plus_seconds(seconds));
        visits::move_to(restaurant, number, Stage::Notified(Offer { expires_at, ..offer }), step);
        let visit = VisitRef::of(&restaurant.room, number);
        step.publish(Outcome::Extended { visit, expires_at, cause: Some(Cause::Resumed) });
        if !offer.is_confirmed {
            notifying::text_offer(restaurant, number, TABLE_STILL_HELD, expires_at, step);
        }
    }
    Outcome::Resumed
}
