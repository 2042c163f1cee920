//! What a rule set brings to `maitred demo`.

use serde_json::Value;

use crate::texts::Links;
use crate::values::{Id, Time};
use crate::wire::Payload;

/// The chain of the venues that the demo leaves to its visitor.
pub const VISITORS_CHAIN: &str = "demo";

pub struct Demo {
    pub crowd: Box<dyn Crowd>,
    /// The id of the venue that is the visitor's own.
    pub showroom_id: &'static str,
    /// The events, without their envelopes, that make that venue as the visitor finds it.
    pub showroom: Vec<Value>,
    /// What has happened there in the weeks before.
    pub past: Vec<crate::history::HistoryRecord>,
    /// Given the links and the visitor's key, this returns the title and address of each page to try.
    pub pages: fn(&Links, &str) -> Vec<(&'static str, String)>,
}

/// Simulated people, who send events and act on their outcomes.
pub trait Crowd: Send {
    /// Returns the key and value of the next event, if one happens by this time.
    fn next_event(&mut self, by: Time) -> Option<(Id, Vec<u8>)>;

    /// Hears an outcome, and tells it in words.
    fn on_outcome(&mut self, outcome: Payload<'_>) -> Option<Story>;
}

pub struct Story {
    pub at: Time,
    pub venue_id: Id,
    pub kind: Id,
    pub words: String,
}

/// Returns the time zone for a showroom, which is the visitor's own.
pub fn local_zone() -> String {
    jiff::tz::TimeZone::system().iana_name().unwrap_or("UTC").to_owned()
}

/// Returns the time so many quarters of an hour after the start of the present one.
pub fn quarters_from(now: Time, count: i64) -> Time {
    const QUARTER_HOUR_MS: i64 = 15 * 60_000;
    Time::from_ms((now.ms() / QUARTER_HOUR_MS + count) * QUARTER_HOUR_MS)
}
