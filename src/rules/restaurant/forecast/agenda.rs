//! What is going to happen to the tables in one play.

use std::array;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::Seconds;
use super::chance::PLAYS;
use crate::rules::restaurant::ids::TableNo;

/// When the tables that are in use come free, in the order that each play has for them.
pub struct Ends {
    tables: Vec<TableNo>,
    /// Each play has a column. An entry is a time whose lowest bits have been given up for a place in `tables`.
    rows: Vec<[f32; PLAYS]>,
    /// These are those bits.
    place_bits: u32,
}

pub struct Agenda<'a> {
    ends: &'a Ends,
    play: usize,
    /// So many of the ends have been taken.
    passed: usize,
    /// What the play itself adds, each packed into one number. Most of that is too late ever to be reached.
    added: BinaryHeap<Reverse<u64>>,
}

#[derive(Clone, Copy)]
pub struct Happening {
    pub at: Seconds,
    /// Whether a party leaves the table. Otherwise a reservation of a free one ends.
    pub is_leaving: bool,
    pub table: TableNo,
}

impl Ends {
    /// Takes each table with its time in each play, which is not negative. There are at most `count`.
    pub fn new(count: usize, ends: impl Iterator<Item = (TableNo, [f32; PLAYS])>) -> Self {
        let place_bits = count.next_power_of_two() as u32 - 1;
        let (mut tables, mut rows) = (Vec::with_capacity(count), Vec::with_capacity(count));
        ends.for_each(|(table, mut row)| {
            for at in &mut row {
                *at = f32::from_bits(at.to_bits() & !place_bits | tables.len() as u32);
            }
            tables.push(table);
            rows.push(row);
        });
        sort_columns(&mut rows);
        Self { tables, rows, place_bits }
    }
}

/// This is Batcher's merge exchange, as in Knuth's 5.2.2 M. Which rows it compares does not depend on what they hold, so it
/// sorts all columns at once and mispredicts no branch on them.
fn sort_columns(rows: &mut [[f32; PLAYS]]) {
    let half = rows.len().next_power_of_two() / 2;
    let mut bit = half;
    while bit > 0 {
        let (mut span, mut first, mut distance) = (half, 0, bit);
        while distance > 0 {
            // The rows whose numbers have `bit` as `first` has it are compared with those at the distance.
            let mut low = first;
            while low + distance < rows.len() {
                let (one, other) = (rows[low], rows[low + distance]);
                // Unlike `min` and `max`, which look out for NaN, these are one vector instruction each.
                rows[low] = array::from_fn(|play| if one[play] < other[play] { one[play] } else { other[play] });
                rows[low + distance] =
                    array::from_fn(|play| if one[play] > other[play] { one[play] } else { other[play] });
                low += 1;
                low += (low ^ first) & bit;
            }
            (distance, span, first) = (span - bit, span / 2, bit);
        }
        bit /= 2;
    }
}

impl<'a> Agenda<'a> {
    pub fn new(ends: &'a Ends) -> Self {
        Self { ends, play: 0, passed: 0, added: BinaryHeap::with_capacity(ends.rows.len()) }
    }

    /// Begins a play afresh, with the memory of the last.
    pub fn begin(&mut self, play: usize) {
        (self.play, self.passed) = (play, 0);
        self.added.clear();
    }

    pub fn add(&mut self, happening: Happening) {
        self.added.push(Reverse(happening.pack()));
    }

    #[inline(always)]
    pub fn first(&self) -> Option<Happening> {
        self.added_if_first().or_else(|| self.next_end())
    }

    #[inline(always)]
    pub fn take_first(&mut self) -> Option<Happening> {
        let added = self.added_if_first();
        if added.is_some() {
            self.added.pop();
            return added;
        }
        self.next_end().inspect(|_| self.passed += 1)
    }

    #[inline(always)]
    fn added_if_first(&self) -> Option<Happening> {
        let added = Happening::unpack(self.added.peek()?.0);
        let end = self.ends.rows.get(self.passed).map(|row| row[self.play]);
        end.is_none_or(|end| added.at as f32 <= end).then_some(added)
    }

    #[inline(always)]
    fn next_end(&self) -> Option<Happening> {
        let at = self.ends.rows.get(self.passed)?[self.play];
        let table = self.ends.tables[(at.to_bits() & self.ends.place_bits) as usize];
        Some(Happening { at: at as Seconds, is_leaving: true, table })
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

#[cfg(test)]
mod tests {
    use rand::rngs::SmallRng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn each_play_has_its_own_ends_in_order_on_a_floor_of_any_size() {
        let mut rng = SmallRng::seed_from_u64(1);
        for count in (0..70).chain([400, 1023, 1025]) {
            let draw = |table| (TableNo(table), [(); PLAYS].map(|()| rng.random_range(0..4000) as f32));
            let given = Vec::from_iter((0..count).map(draw));
            let ends = Ends::new(given.len(), given.iter().copied());
            let mut agenda = Agenda::new(&ends);
            for play in 0..PLAYS {
                let in_play = |(table, times): &(_, [f32; PLAYS])| (times[play] as Seconds, *table);
                let mut expected = Vec::from_iter(given.iter().map(in_play));
                expected.sort_unstable();
                agenda.begin(play);
                let taken = std::iter::from_fn(|| agenda.take_first()).map(|it| (it.at, it.table));
                assert_eq!(Vec::from_iter(taken), expected);
            }
        }
    }
}
