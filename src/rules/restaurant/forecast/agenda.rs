//! What is going to happen to the tables in one play.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::Seconds;
use crate::rules::restaurant::ids::TableNo;

/// Each happening is packed into one number, which is quick to sort.
#[derive(Default)]
pub struct Agenda {
    /// The ends of the meals that are under way, with the first at the back.
    known: Vec<u64>,
    /// What the play itself adds. Most of that is too late ever to be reached.
    added: BinaryHeap<Reverse<u64>>,
}

#[derive(Clone, Copy)]
pub struct Happening {
    pub at: Seconds,
    /// Whether a party leaves the table. Otherwise a reservation of a free one ends.
    pub is_leaving: bool,
    pub table: TableNo,
}

impl Agenda {
    /// Begins afresh, with the memory of the last play.
    pub fn begin(&mut self, known: impl Iterator<Item = Happening>) {
        self.added.clear();
        self.known.clear();
        self.known.extend(known.map(Happening::pack));
        self.known.sort_unstable_by_key(|packed| Reverse(*packed));
    }

    pub fn add(&mut self, happening: Happening) {
        self.added.push(Reverse(happening.pack()));
    }

    pub fn first(&self) -> Option<Happening> {
        let added = self.added.peek().map(|packed| packed.0);
        self.known.last().copied().into_iter().chain(added).min().map(Happening::unpack)
    }

    pub fn take_first(&mut self) -> Option<Happening> {
        let is_added_first =
            self.added.peek().is_some_and(|added| self.known.last().is_none_or(|known| added.0 < *known));
        if is_added_first { self.added.pop().map(|packed| packed.0) } else { self.known.pop() }.map(Happening::unpack)
    }
}

impl Happening {
    fn pack(self) -> u64 {
        u64::from(self.at.cast_unsigned()) << 32 | u64::from(self.is_leaving) << 16 | u64::from(self.table.0)
    }

    fn unpack(packed: u64) -> Self {
        Self { at: (packed >> 32) as Seconds, is_leaving: packed >> 16 & 1 == 1, table: TableNo(packed as u16) }
    }
}
