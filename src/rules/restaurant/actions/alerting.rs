//! Texts the guests who have asked for it when a table comes free. The text holds no table: whoever books first has it.

use std::collections::BTreeMap;

use super::{notifying, public, reminding};
use crate::rules::restaurant::availability::{self, Slot};
use crate::rules::restaurant::calendar;
use crate::rules::restaurant::command::AlertRequest;
use crate::rules::restaurant::online::Alert;
use crate::rules::restaurant::outcome::{Outcome, Step};
use crate::rules::restaurant::refusal::Refusal;
use crate::rules::restaurant::repacking::{self, Effort};
use crate::rules::restaurant::state::Restaurant;
use crate::values::{Phone, Time, When};

const MAX_ALERTS: usize = 2_000;
const ALERTS_A_PHONE: usize = 4;
const LONGEST_WINDOW_SECONDS: u32 = 6 * 3600;
/// So many guests are told at once. The next are told after a pause, if the table is still free.
const TOLD_AT_ONCE: usize = 3;
const PAUSE_SECONDS: u32 = 10 * 60;
/// How many times one step tries. The alerts that are left are looked at a second later.
const TRIES_A_STEP: usize = 2_000;

/// A second request of a phone for the same day replaces the first, and keeps its place.
pub fn request(restaurant: &mut Restaurant, request: AlertRequest, step: &mut Step<'_>) -> Result<Outcome, Refusal> {
    let AlertRequest { party, size, needs, first_start, last_start, phone, code } = request;
    restaurant.settings.check_online(size)?;
    availability::check_seatable(restaurant.room.plan(), size, &needs)?;
    let zone = restaurant.settings.zone_or_utc();
    let resolve = |when: When| when.resolve(Some(&zone)).map_err(Refusal::InvalidTime);
    let (first, last) = (resolve(first_start)?, resolve(last_start.unwrap_or(first_start))?);
    if last < first.max(step.at) || last > first.plus_seconds(LONGEST_WINDOW_SECONDS) {
        return Err(Refusal::InvalidTime("ends_at must be ahead, and within six hours after starts_at".into()));
    }
    let phone = public::confirm_phone(restaurant, Some(phone), Some(&code), step.at)?;
    // A table may have come free while the guest was typing.
    let alert = Alert { party_id: party.clone(), phone, size, needs, starts: first..=last, look_at: Some(step.at) };
    let is_in_hours = |slot: Slot| availability::check_hours(restaurant, &slot, step.at).is_ok();
    if !slots_of(restaurant, &alert).any(is_in_hours) {
        return Err(Refusal::InvalidTime("the restaurant takes no reservations then".into()));
    }
    let alerts = &mut restaurant.online.alerts;
    let own = alerts.find_all(|it| it.phone == phone);
    let day_of = |it: &Alert| calendar::service_date(*it.starts.start(), &zone);
    let number = match own.iter().find(|number| day_of(&alerts[**number]) == day_of(&alert)) {
        Some(number) => *number,
        None if own.len() >= ALERTS_A_PHONE => return Err(Refusal::PhoneLimit(ALERTS_A_PHONE, "alerts")),
        None if alerts.len() >= MAX_ALERTS => return Err(Refusal::TooManyAlerts(MAX_ALERTS)),
        None => step.next_serial(),
    };
    alerts.put(number, alert);
    Ok(Outcome::AlertRequested { party, size, span: first..last })
}

/// A guest who has booked a time that they were waiting for needs no text about it.
pub fn drop_fulfilled(restaurant: &mut Restaurant, phone: Option<Phone>, starts_at: Time) {
    restaurant.online.alerts.remove_all(|it| Some(it.phone) == phone && it.starts.contains(&starts_at));
}

/// Looks at the alerts that this step may have made room for.
pub fn settle(restaurant: &mut Restaurant, step: &mut Step<'_>) {
    let Some(freed) = restaurant.online.take_freed() else { return };
    // Moves can pass the room on to an earlier or a later time.
    let reach_ms = i64::from(LONGEST_WINDOW_SECONDS) * 1000;
    let is_near = |it: &Alert| {
        freed.start.plus_ms(-reach_ms) < *it.starts.end() && *it.starts.start() < freed.end.plus_ms(reach_ms)
    };
    look_at(restaurant, restaurant.online.alerts.find_all(is_near), step);
}

/// Forgets the codes and alerts whose time is over, and looks at the alerts that are due.
pub fn fire(restaurant: &mut Restaurant, step: &mut Step<'_>) {
    let online = &mut restaurant.online;
    online.codes.due_by(step.at).into_iter().for_each(|number| _ = online.codes.remove(number));
    let mut due = online.alerts.due_by(step.at);
    due.retain(|number| *online.alerts[*number].starts.end() > step.at || online.alerts.remove(*number).is_none());
    due.sort_unstable();
    look_at(restaurant, due, step);
}

/// Takes alerts in the order in which they were asked for.
fn look_at(restaurant: &mut Restaurant, numbers: Vec<u64>, step: &mut Step<'_>) {
    let (mut effort, mut tried, mut told) = (Effort::default(), BTreeMap::new(), 0);
    for number in numbers {
        let alert = restaurant.online.alerts[number].clone();
        let is_put_off = tried.len() >= TRIES_A_STEP;
        let is_open = !is_put_off && restaurant.settings.check_online(alert.size).is_ok();
        let is_free = |slot: &Slot| {
            let can_book = || repacking::can_book(restaurant, slot, step.hold_start, &mut effort);
            *tried.entry((slot.span.start, slot.want)).or_insert_with(can_book)
        };
        let free = is_open.then(|| slots_of(restaurant, &alert).find(is_free)).flatten().map(|slot| slot.span.start);
        let morning = reminding::end_of_night(step.hold_start, &restaurant.settings);
        let look_at = match free {
            None => is_put_off.then(|| step.hold_start.plus_seconds(1)),
            // A guest who waits for a table tonight is awake.
            Some(start) if morning.is_some_and(|morning| morning < start) => morning,
            Some(_) if told == TOLD_AT_ONCE => Some(step.hold_start.plus_seconds(PAUSE_SECONDS)),
            Some(starts_at) => {
                told += 1;
                restaurant.online.alerts.remove(number);
                notifying::text_alert(&alert, starts_at, &restaurant.settings, step);
                step.publish(Outcome::Alerted { party: alert.party_id, size: alert.size, starts_at });
                continue;
            }
        };
        if look_at != alert.look_at {
            restaurant.online.alerts.put(number, Alert { look_at, ..alert });
        }
    }
}

/// Lists the starts that the restaurant offers within an alert's window.
fn slots_of(restaurant: &Restaurant, alert: &Alert) -> impl Iterator<Item = Slot> {
    let zone = restaurant.settings.zone_or_utc();
    let day = calendar::service_date(*alert.starts.start(), &zone);
    let starts = repacking::starts_on(restaurant, day).into_iter().filter(|start| alert.starts.contains(start));
    starts.map(|start| Slot::usual(restaurant, alert.size, &alert.needs, start, None))
}
