//! Checks one partition's published records against the invariants.
//!
//! It shares the records' forms with the processor and none of its logic, so a fault in the rules
//! or the runtime cannot hide itself here.

mod answers;
mod tables;
#[cfg(test)]
mod tests;
mod texts;

use crate::notification::Notification;
use crate::restaurant::{EVENTS, Outcome};
use crate::values::{Id, Time};
use crate::wire::Payload;

/// What one partition of each topic holds. Each topic must be read after the one before it here,
/// so that a processor that is still running cannot make a later one seem to lack a record.
#[derive(Clone, Default)]
pub struct Evidence {
    /// The processor's committed input offset.
    pub processed_to: i64,
    /// Notifications below this offset were committed before the outcomes were read.
    pub notified_to: i64,
    pub outcomes: Log<Outcome>,
    pub notifications: Log<Notification>,
    /// The input offset that each dead letter names.
    pub dead_letters: Log<i64>,
    pub inputs: Log<Input>,
}

#[derive(Clone)]
pub struct Log<T> {
    /// Whether its beginning is missing: retention has deleted it, or it is in the deployment that the state came from.
    pub is_trimmed: bool,
    pub records: Vec<(i64, T)>,
}

#[derive(Clone)]
pub struct Input {
    appended_at: Time,
    /// `None` for a record that belongs on `dead-letters`.
    event: Option<Asked>,
}

#[derive(Clone)]
struct Asked {
    restaurant_id: Id,
    event_id: Id,
    kind: Id,
    has_phone: bool,
    /// Whether it may seat a party that is not in line.
    is_walk_in: bool,
}

#[derive(Debug, Default)]
pub struct Findings {
    pub breaches: Vec<Breach>,
    /// Inputs that the processor has yet to reach.
    pub pending: u64,
    /// Records whose counterparts retention may have deleted.
    pub beyond_retention: u64,
}

#[derive(Debug)]
pub struct Breach {
    pub rule: Rule,
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Rule {
    InputUnanswered,
    InputAnsweredTwice,
    OutcomeWithoutInput,
    TableGivenTwice,
    PartyInTwoPlaces,
    AbsentPartyHasTable,
    AssignmentIdReused,
    TextMissing,
    TextRepeated,
    TextWithoutOffer,
    UnreadableRecord,
}

pub fn check(evidence: &Evidence, dedup_window_ms: i64) -> Findings {
    let mut findings = Findings::default();
    let causes = answers::check(evidence, dedup_window_ms, &mut findings);
    let offers = tables::check(evidence, &causes, &mut findings);
    texts::check(evidence, &offers, &mut findings);
    findings
}

impl<T> Default for Log<T> {
    fn default() -> Self {
        Self { is_trimmed: false, records: Vec::new() }
    }
}

impl Input {
    /// `is_at_home` says whether the key hashes to the record's partition.
    pub fn read(appended_at: Time, key: Option<&[u8]>, payload: Payload<'_>, is_at_home: bool) -> Self {
        let event = EVENTS.decode(payload).ok().filter(|event| {
            is_at_home && key == Some(event.restaurant_id.0.as_bytes()) && event.clone().check().is_ok()
        });
        let event = event.map(|event| Asked {
            has_phone: event.phone.is_some(),
            is_walk_in: event.table_id.is_some() && event.size.is_some(),
            restaurant_id: event.restaurant_id.0,
            event_id: event.event_id.0,
            kind: event.kind,
        });
        Self { appended_at, event }
    }
}

impl Findings {
    pub fn breach(&mut self, rule: Rule, detail: String) {
        self.breaches.push(Breach { rule, detail });
    }
}
