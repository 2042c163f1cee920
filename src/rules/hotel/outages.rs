//! The nights on which rooms are out of service.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::values::{Day, Id};

/// The end of an outage that has none.
pub const NEVER: Day = Day(2_900_000);

/// The outages of each room are in order, and no two of them touch.
#[derive(Clone, Default)]
pub struct Outages(BTreeMap<Id, Vec<Range<Day>>>);

/// How many of some rooms are out of service, from each night on which that changes.
#[derive(Default)]
pub struct OutCount(BTreeMap<Day, u32>);

impl Outages {
    pub fn of(&self, room: &str) -> &[Range<Day>] {
        self.0.get(room).map_or(&[], Vec::as_slice)
    }

    pub fn all(&self) -> impl Iterator<Item = (&Id, &Range<Day>)> {
        self.0.iter().flat_map(|(room, spans)| spans.iter().map(move |span| (room, span)))
    }

    pub fn add(&mut self, room: &Id, mut nights: Range<Day>) {
        let spans = self.0.entry(room.clone()).or_default();
        let first = spans.partition_point(|span| span.end < nights.start);
        let touching = first..spans.partition_point(|span| span.start <= nights.end);
        for span in &spans[touching.clone()] {
            nights = span.start.min(nights.start)..span.end.max(nights.end);
        }
        spans.splice(touching, [nights]);
    }

    pub fn take_away(&mut self, room: &str, nights: &Range<Day>) {
        let Some(spans) = self.0.get_mut(room) else { return };
        let rest = |span: &Range<Day>| [span.start..span.end.min(nights.start), span.start.max(nights.end)..span.end];
        *spans = spans.iter().flat_map(rest).filter(|span| !span.is_empty()).collect();
    }

    /// Drops the outages that have ended by `day`, and those of rooms that are not kept.
    pub fn tidy(&mut self, day: Day, is_kept: impl Fn(&str) -> bool) {
        self.0.retain(|room, spans| {
            spans.retain(|span| span.end > day);
            is_kept(room) && !spans.is_empty()
        });
    }

    pub fn count(&self, rooms: &[Id]) -> OutCount {
        let mut changes = BTreeMap::<Day, i32>::new();
        for span in rooms.iter().flat_map(|room| self.of(room)) {
            *changes.entry(span.start).or_default() += 1;
            *changes.entry(span.end).or_default() -= 1;
        }
        let add = |out: &mut u32, (night, change)| {
            *out = out.saturating_add_signed(change);
            Some((night, *out))
        };
        OutCount(changes.into_iter().scan(0, add).collect())
    }
}

impl OutCount {
    pub fn on(&self, night: Day) -> u32 {
        self.0.range(..=night).next_back().map_or(0, |(_, out)| *out)
    }
}

pub fn overlap(one: &Range<Day>, other: &Range<Day>) -> bool {
    one.start < other.end && other.start < one.end
}
