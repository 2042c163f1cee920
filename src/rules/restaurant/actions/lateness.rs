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

/// Keeps the rules from calling a party whose coming is reported late. It returns a warning if that is for good.
pub fn hold_back(visit: &mut Visit, settings: &Settings, step: &Step<'_>) -> Option<String> {
    if !is_late(settings, step) {
        return None;
    }
    let delay_ms = delay_ms(settings, step);
    let is_long_gone = delay_ms > settings.max_join_age_seconds.map_or(LONG_GONE_MS, |limit| i64::from(limit) * 1000);
    let until = if is_long_gone { Time::END } else { step.hold_start.plus_seconds(UPLOAD_SECONDS) };
    visit.details_mut().held_back_until = Some(until);
    is_long_gone.then(|| {
        format!("this event is {} minutes old, so the party may have gone, and only a host calls it", delay_ms / 60_000)
    })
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
