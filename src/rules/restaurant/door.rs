//! Whether the restaurant is closed, and until when. It follows from the clock, so no deadline has to open or shut it.

use jiff::civil;

use super::calendar::{self, Calendar};
use super::settings::Settings;
use crate::values::Time;

/// How far ahead the next opening is looked for.
const MAX_DAYS_CLOSED: usize = 400;

/// What a host has last done to the door. Each of the two clears the other.
#[derive(Clone, Copy, Default)]
pub struct DoorSwitch {
    pub closed_at: Option<Time>,
    pub opened_at: Option<Time>,
}

/// How firmly the door is shut. Each includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Shut {
    /// The restaurant has no hours, so a `join` of its own is taken to mean that it serves.
    ToPublic,
    /// It is outside the hours for walk-ins. Those in line are still served.
    ToJoins,
    /// No walk-in is called either.
    ForTheDay,
}

pub fn shut(settings: &Settings, switch: DoorSwitch, now: Time) -> Option<Shut> {
    let policy = &settings.reservations;
    let keeps_time =
        settings.closes_at.is_some() || settings.walk_in_hours.is_some() || !policy.closed_dates.is_empty();
    if !keeps_time && switch.closed_at.is_none() {
        return None;
    }
    let services = settings.service_calendar();
    let zone = &services.zone;
    let last_closing = last_closing(settings, now);
    if switch.opened_at.is_some_and(|at| Some(at) >= last_closing && at >= calendar::dawn_before(now, zone)) {
        return None;
    }
    // With no hours, a closing time in the morning ends the night before, and the next day has begun.
    let is_morning = |time: civil::Time| (calendar::DAWN..civil::time(12, 0, 0, 0)).contains(&time);
    let last_closing = last_closing.filter(|_| services.hours.is_some() || !settings.closes_at.is_some_and(is_morning));
    let still_holds = |closing: Time| !services.has_start_within(closing, now);
    if services.is_closed_on(calendar::service_date(now, zone)) || last_closing.is_some_and(still_holds) {
        return Some(Shut::ForTheDay);
    }
    if switch.closed_at.is_some_and(still_holds) {
        let has_times = settings.closes_at.is_some() || services.hours.is_some();
        return Some(if has_times { Shut::ForTheDay } else { Shut::ToPublic });
    }
    (settings.walk_in_hours.is_some() && !services.is_open(now)).then_some(Shut::ToJoins)
}

fn last_closing(settings: &Settings, now: Time) -> Option<Time> {
    let usual_before = |time| calendar::last(settings.closes_at?, time, &settings.zone_or_utc());
    let usual = usual_before(now)?;
    Some(put_off(settings, usual)).filter(|time| *time <= now).or_else(|| usual_before(usual.plus_ms(-1)))
}

pub fn next_closing(settings: &Settings, now: Time) -> Option<Time> {
    let (time_of_day, zone) = (settings.closes_at?, settings.zone_or_utc());
    let usual = [calendar::last(time_of_day, now, &zone), calendar::next(time_of_day, now, &zone)];
    usual.into_iter().flatten().map(|usual| put_off(settings, usual)).find(|time| *time > now)
}

/// A date whose own hours reach the usual closing time closes when its last and longest meal is over.
fn put_off(settings: &Settings, usual: Time) -> Time {
    let calendars = [settings.booking_calendar(), settings.service_calendar()];
    let own_ends = calendars.iter().filter_map(|it| it.end_of_own_hours(calendar::service_date(usual, &it.zone)));
    let last_start = own_ends.max().filter(|end| *end >= usual);
    last_start.map_or(usual, |end| end.plus_seconds(settings.reservations.turn_seconds(u32::MAX)))
}

/// Returns when a door that is shut opens by itself.
pub fn opens_at(settings: &Settings, switch: DoorSwitch, now: Time) -> Option<Time> {
    let services = settings.service_calendar();
    let days = calendar::service_date(now, &services.zone).series(jiff::Span::new().days(1)).take(MAX_DAYS_CLOSED);
    let is_opening = |time: &Time| *time > now && shut(settings, switch, *time).is_none();
    let dawns = Calendar { hours: None, ..services.clone() };
    let starts_on = |day| services.services(day).into_iter().chain(dawns.services(day)).map(|span| *span.start());
    days.into_iter().find_map(|day| starts_on(day).filter(is_opening).min())
}
