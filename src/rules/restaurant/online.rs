//! What is kept for guests who book by themselves: the codes that confirm their phones, and their wishes to be texted
//! if a table comes free.

use std::collections::BTreeSet;
use std::ops::{Range, RangeInclusive};

use super::ids::PartyId;
use crate::engine::TrackedMap;
use crate::values::{Id, Phone, Time};

/// A phone's texts are counted for this long.
const CODES_COUNTED_SECONDS: u32 = 3600;

#[derive(Default)]
pub struct Online {
    pub codes: Expiring<PhoneCode>,
    pub alerts: Expiring<Alert>,
    /// The time in which the present step may have made room. It is `None` between steps.
    freed: Option<Range<Time>>,
}

#[derive(Clone)]
pub struct PhoneCode {
    pub phone: Phone,
    pub code: Id,
    pub first_sent_at: Time,
    pub valid_until: Time,
    pub texts: u32,
    pub wrong_tries: u32,
}

#[derive(Clone)]
pub struct Alert {
    pub party_id: PartyId,
    pub phone: Phone,
    pub size: u32,
    pub needs: Vec<Id>,
    /// The starts that would do.
    pub starts: RangeInclusive<Time>,
    /// A table had come free, but others were told first or it was night. This is when to look again.
    pub look_at: Option<Time>,
}

pub trait HasDeadline {
    fn deadline(&self) -> Time;
}

/// Numbered entries in the order of their deadlines.
pub struct Expiring<V> {
    entries: TrackedMap<u64, V>,
    deadlines: BTreeSet<(Time, u64)>,
}

impl Online {
    pub fn note_freed(&mut self, span: Range<Time>) {
        if !self.alerts.is_empty() {
            let earlier = self.freed.take().unwrap_or(span.clone());
            self.freed = Some(earlier.start.min(span.start)..earlier.end.max(span.end));
        }
    }

    pub fn take_freed(&mut self) -> Option<Range<Time>> {
        self.freed.take()
    }

    pub fn next_deadline(&self) -> Option<Time> {
        self.codes.next_deadline().into_iter().chain(self.alerts.next_deadline()).min()
    }
}

impl HasDeadline for PhoneCode {
    fn deadline(&self) -> Time {
        self.valid_until.max(self.first_sent_at.plus_seconds(CODES_COUNTED_SECONDS))
    }
}

impl HasDeadline for Alert {
    fn deadline(&self) -> Time {
        self.look_at.unwrap_or(Time::END).min(*self.starts.end())
    }
}

impl<V: HasDeadline> Expiring<V> {
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub fn get(&self, number: u64) -> Option<&V> {
        self.entries.get(number)
    }

    /// Returns the numbers of the entries that pass, lowest first.
    pub fn find_all(&self, passes: impl Fn(&V) -> bool) -> Vec<u64> {
        let mut found = Vec::from_iter(self.entries.iter().filter(|(_, it)| passes(it)).map(|(number, _)| number));
        found.sort_unstable();
        found
    }

    pub fn due_by(&self, time: Time) -> Vec<u64> {
        self.deadlines.iter().take_while(|(at, _)| *at <= time).map(|(_, number)| *number).collect()
    }

    /// Adds an entry, or replaces the one of this number.
    pub fn put(&mut self, number: u64, entry: V) {
        self.remove(number);
        self.deadlines.insert((entry.deadline(), number));
        self.entries.insert(number, entry);
    }

    pub fn remove(&mut self, number: u64) -> Option<V> {
        let entry = self.entries.remove(number)?;
        self.deadlines.remove(&(entry.deadline(), number));
        Some(entry)
    }

    /// Removes the entries that pass, and returns how many there were.
    pub fn remove_all(&mut self, passes: impl Fn(&V) -> bool) -> usize {
        self.find_all(passes).into_iter().filter_map(|number| self.remove(number)).count()
    }

    pub fn take_changes(&mut self) -> impl Iterator<Item = u64> + use<V> {
        self.entries.take_changes()
    }

    fn next_deadline(&self) -> Option<Time> {
        self.deadlines.first().map(|(at, _)| *at)
    }
}

impl<V> std::ops::Index<u64> for Expiring<V> {
    type Output = V;

    fn index(&self, number: u64) -> &V {
        &self.entries[number]
    }
}

impl<V> Default for Expiring<V> {
    fn default() -> Self {
        Self { entries: TrackedMap::default(), deadlines: BTreeSet::new() }
    }
}
