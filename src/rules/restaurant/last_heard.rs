//! What was last heard of each reservation, by which an event about it is known to be out of date.
//!
//! An entry outlasts its reservation, since a cancellation must go on outranking the booking that it
//! has overtaken. It has no name or phone, but only short hashes of them.

use std::collections::BTreeSet;

use foldhash::HashMap;

use super::ids::{PartyId, TableId};
use super::marks::Marks;
use crate::engine::TrackedMap;
use crate::values::Time;

/// Beyond this many, the entry that would be forgotten next goes at once. It is five times a full diary.
const MAX_ENTRIES: usize = 100_000;

#[derive(Default)]
pub struct LastHeard {
    entries: TrackedMap<u64, Heard>,
    by_party: HashMap<PartyId, u64>,
    /// A new entry takes the number after the highest. The restaurant's serials would shift its offers' ids.
    numbers: BTreeSet<u64>,
    deadlines: BTreeSet<(Time, u64)>,
}

#[derive(Clone, Default, PartialEq)]
pub struct Heard {
    pub party_id: PartyId,
    /// The latest own times of a snapshot and of any other event, of those that had no version.
    pub snapshot_at: Option<Time>,
    pub other_at: Option<Time>,
    /// The highest version, and the own time that came with it.
    pub version: Option<i64>,
    pub version_at: Option<Time>,
    /// The fingerprint, status and table of the last snapshot.
    pub fingerprint: Option<i64>,
    pub status: Option<BookingStatus>,
    pub table: Option<TableId>,
    /// What else that snapshot said, if it was a spreadsheet's row.
    pub row: Option<Marks>,
    /// What has happened here since a snapshot last changed the booking.
    pub since: Option<DoneHere>,
    pub starts_at: Option<Time>,
    pub forget_at: Time,
}

/// Where another system says that a booking stands. The names are published and stored.
#[derive(Clone, Copy, Debug, PartialEq, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum BookingStatus {
    Booked,
    Arrived,
    Seated,
    Finished,
    NoShow,
    #[strum(to_string = "cancelled", serialize = "canceled")]
    Cancelled,
}

/// The names are stored.
#[derive(Clone, Copy, Debug, PartialEq, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum DoneHere {
    Changed,
    Cancelled,
    Came,
    /// A snapshot of another party has taken its table.
    Displaced,
}

impl Heard {
    /// Whether an event with this own time and version is older than one that has come.
    pub fn supersedes(&self, at: Option<Time>, version: Option<i64>) -> bool {
        self.has_newer_snapshot(at, version) || at.is_some() && at < self.other_at
    }

    /// The same, but it looks only at snapshots and at events with a version, which are the other system's own.
    pub fn has_newer_snapshot(&self, at: Option<Time>, version: Option<i64>) -> bool {
        let is_before = |other: Option<Time>| at.is_some() && at < other;
        let by_versioned = match version.zip(self.version) {
            Some((own, highest)) if own != highest => own < highest,
            _ => is_before(self.version_at),
        };
        by_versioned || is_before(self.snapshot_at)
    }

    pub fn note(&mut self, at: Option<Time>, version: Option<i64>, is_snapshot: bool) {
        if version.is_none() {
            let latest = if is_snapshot { &mut self.snapshot_at } else { &mut self.other_at };
            *latest = at.max(*latest);
        } else if (version, at) > (self.version, self.version_at) {
            (self.version, self.version_at) = (version, at);
        }
    }
}

impl LastHeard {
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub fn get(&self, number: u64) -> Option<&Heard> {
        self.entries.get(number)
    }

    pub fn of(&self, party_id: &PartyId) -> Option<&Heard> {
        self.get(*self.by_party.get(party_id)?)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Heard> {
        self.numbers.iter().map(|number| &self.entries[*number])
    }

    pub fn next_deadline(&self) -> Option<Time> {
        self.deadlines.first().map(|(at, _)| *at)
    }

    /// Adds an entry, or replaces the one of its party.
    pub fn put(&mut self, heard: Heard) {
        let number = match self.by_party.get(&heard.party_id) {
            Some(number) if self.entries[*number] == heard => return,
            Some(number) => *number,
            None => {
                self.forget_by(Time::END, usize::from(self.entries.len() >= MAX_ENTRIES));
                self.numbers.last().map_or(0, |last| last + 1)
            }
        };
        self.put_as(number, heard);
    }

    pub fn put_as(&mut self, number: u64, heard: Heard) {
        if let Some(old) = self.entries.get(number) {
            self.deadlines.remove(&(old.forget_at, number));
        }
        self.by_party.insert(heard.party_id.clone(), number);
        self.numbers.insert(number);
        self.deadlines.insert((heard.forget_at, number));
        self.entries.insert(number, heard);
    }

    /// Forgets at most `limit` of those that are due by `time`.
    pub fn forget_by(&mut self, time: Time, limit: usize) {
        for _ in 0..limit {
            let Some(&(_, number)) = self.deadlines.first().filter(|(at, _)| *at <= time) else { return };
            self.forget(number);
        }
    }

    pub fn forget(&mut self, number: u64) {
        let Some(heard) = self.entries.remove(number) else { return };
        self.deadlines.remove(&(heard.forget_at, number));
        self.numbers.remove(&number);
        self.by_party.remove(&heard.party_id);
    }

    pub fn take_changes(&mut self) -> impl Iterator<Item = u64> {
        self.entries.take_changes()
    }
}
