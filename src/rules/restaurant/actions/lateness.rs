//! What follows when the door's events come long after they happened, as from a till that was offline.

use crate::engine::OwnTime;
use crate::rules::restaurant::outcome::Step;
use crate::rules::restaurant::room::Visit;
use crate::rules::restaurant::settings::Settings;
use crate::rules::restaurant::state::Restaurant;
use crate::values::Time;

/// An event may be this old for ordinary reasons, such as a retry or a clock that is a little slow.
const LATE_MS: i64 = 5 * 60_000;

/// A party that was last heard of this long ago is as likely to have gone as to be there.
const LONG_GONE_MS: i64 = 30 * 60_000;

/// How long the rest of an upload gets to say what has become of a party.
const UPLOAD_SECONDS: u32 = 15;

const RECORDING_MS: i64 = 86_400_000;

/// Whether an event is so old that it may be part of a recording, such as last year's events sent as a test.
pub fn is_recorded(own: Option<OwnTime>) -> bool {
    own.is_some_and(|own| own.delay_ms > RECORDING_MS)
}

/// A restaurant that a recording has configured lives in that recording's time, where its events are not late.
fn delay_ms(settings: &Settings, step: &Step<'_>) -> i64 {
    step.own.filter(|_| !(settings.is_recording && is_recorded(step.own))).map_or(0, |own| own.delay_ms)
}

pub fn is_late(settings: &Settings, step: &Step<'_>) -> bool {
    delay_ms(settings, step) > LATE_MS
}

/// Until when the rules do not call a party that has just been reported, and a warning if that is for good.
#[derive(Default)]
pub struct Holding(Option<Time>, Option<String>);

impl Holding {
    pub fn apply_to(self, visit: &mut Visit) -> Option<String> {
        if self.0.is_some() {
            visit.details_mut().held_back_until = self.0;
        }
        self.1
    }
}

/// Decides how long the party of this step's event must wait for what else an upload has to say of it.
pub fn hold_back(Restaurant { settings, service, .. }: &mut Restaurant, step: &Step<'_>) -> Holding {
    let delay_ms = delay_ms(settings, step);
    let upload_ends_at = step.hold_start.plus_seconds(UPLOAD_SECONDS);
    // The last minutes of an upload are not late by themselves, and are known by what has come just before them.
    let is_in_upload = service.late_until.is_some_and(|until| step.at <= until);
    if delay_ms > LATE_MS {
        service.edit().late_until = Some(step.at.plus_seconds(UPLOAD_SECONDS));
    } else if !is_in_upload || delay_ms < i64::from(UPLOAD_SECONDS) * 1000 {
        return Holding::default();
    }
    if delay_ms <= settings.max_join_age_seconds.map_or(LONG_GONE_MS, |limit| i64::from(limit) * 1000) {
        return Holding(Some(upload_ends_at), None);
    }
    let minutes = delay_ms / 60_000;
    let warning = format!("this event is {minutes} minutes old, so the party may have gone, and only a host calls it");
    Holding(Some(Time::END), Some(warning))
}

/// Lets the rules call the parties that are still in line after their upload, and returns whether there are any.
pub fn release_held_back(Restaurant { room, .. }: &mut Restaurant, now: Time) -> bool {
    let mut has_any = false;
    while let Some((_, number)) = room.first_held_back().filter(|(until, _)| *until <= now) {
        room.amend(number, Visit::end_holding_back);
        has_any = true;
    }
    has_any
}

/// Measures between own times, if both ends have one and they are in order.
pub fn own_span_ms(from: Option<Time>, to: Option<Time>) -> Option<i64> {
    Some(to?.ms_since(from?)).filter(|ms| *ms >= 0)
}
