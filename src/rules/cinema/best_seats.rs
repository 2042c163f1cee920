//! Chooses the seats for a buyer who gives only a number of them.

use std::ops::Range;

use fixedbitset::{Block, FixedBitSet};

use super::hall::{Hall, SPECIAL_TYPES, SeatNo};

/// Finds adjacent free seats in one row, as near as can be to the middle of the hall's width, two thirds
/// of the way back. Those that strand fewer single seats come first, however far off they are.
/// Wheelchair places, their companions' seats and seats for two are given only when their type is asked for.
pub fn choose(hall: &Hall, taken: &FixedBitSet, count: u32, seat_type: Option<&str>) -> Option<Range<SeatNo>> {
    let mut search = Search { hall, taken, count, seat_type, best: None };
    // The best row is counted in thirds of a row, and the others are tried from there outwards.
    let rows = hall.rows().len();
    let best_row = 2 * (rows as i64 - 1);
    let middle = (best_row.max(0) / 3) as usize;
    let offset = |row: usize| (2 * (3 * row as i64 - best_row)).pow(2);
    let (mut before, mut behind) = ((0..rows.min(middle + 1)).rev().peekable(), (middle + 1..rows).peekable());
    loop {
        let is_nearer = |row: &usize| behind.peek().is_none_or(|other| offset(*row) <= offset(*other));
        let row = before.next_if(is_nearer).or_else(|| behind.next());
        let Some(row) = row.filter(|row| search.could_win_at(offset(*row))) else { break };
        search.try_row(hall.seats_in_row(row), offset(row));
    }
    search.best.map(|best| best.first..best.first + count)
}

struct Search<'a> {
    hall: &'a Hall,
    taken: &'a FixedBitSet,
    count: u32,
    seat_type: Option<&'a str>,
    best: Option<Rank>,
}

/// The least is the best.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    stranded: u8,
    /// The square of the distance in sixths of a seat, so that thirds of a row and halves of a seat are whole.
    distance: i64,
    first: SeatNo,
}

impl Search<'_> {
    fn could_win_at(&self, distance: i64) -> bool {
        self.best.is_none_or(|best| best.stranded > 0 || distance <= best.distance)
    }

    /// Tries each run of adjacent free seats. `offset` is the row's share of the distance.
    fn try_row(&mut self, row: Range<SeatNo>, offset: i64) {
        let Self { hall, taken, count, .. } = *self;
        let mut from = row.start;
        while from < row.end {
            let start = first_in(from..row.end, |index| !word(taken, index));
            if row.end - start < count {
                return;
            }
            from = first_in(start + 1..row.end, |index| word(taken, index) | word(hall.run_starts(), index));
            if from - start >= count {
                self.try_run(start..from, offset);
            }
        }
    }

    fn try_run(&mut self, run: Range<SeatNo>, offset: i64) {
        let Some(wanted) = self.seat_type else {
            return self.try_part(&run, run.clone(), offset, |seat_type| !SPECIAL_TYPES.contains(&seat_type));
        };
        let mut start = run.start;
        while start < run.end {
            let end = first_in(start + 1..run.end, |index| word(self.hall.type_starts(), index));
            if end - start >= self.count {
                self.try_part(&run, start..end, offset, |seat_type| seat_type == wanted);
            }
            start = end;
        }
    }

    /// Tries the blocks within a part of a run, if its first seat's type passes.
    fn try_part(&mut self, run: &Range<SeatNo>, part: Range<SeatNo>, offset: i64, passes: impl Fn(&str) -> bool) {
        let last_start = part.end - self.count;
        // This is where the middle of the first block is, in half seats. Each later one is two further on.
        let across = i64::from(self.hall.seats()[part.start as usize].across) + i64::from(self.count) - 1;
        let distance = |first: SeatNo| (3 * (across + 2 * i64::from(first - part.start))).pow(2) + offset;
        let nearest = (part.start + ((-across).max(0) / 2) as SeatNo).min(last_start);
        if !self.could_win_at(distance(nearest)) || !passes(self.hall.type_of(part.start)) {
            return;
        }
        // At most two blocks of a run strand a seat, so the best is no further than that from the nearest.
        for first in nearest.saturating_sub(2).max(part.start)..=last_start.min(nearest + 2) {
            if self.hall.is_second_half(first) || self.hall.is_second_half(first + self.count) {
                continue;
            }
            let stranded = u8::from(first - run.start == 1) + u8::from(run.end - (first + self.count) == 1);
            let rank = Rank { stranded, distance: distance(first), first };
            self.best = Some(self.best.map_or(rank, |best| best.min(rank)));
        }
    }
}

fn word(bits: &FixedBitSet, index: usize) -> Block {
    bits.as_slice().get(index).copied().unwrap_or(0)
}

/// Returns the first of some seats whose bit is set, or their end. It looks at a word of bits at a time.
fn first_in(seats: Range<SeatNo>, word: impl Fn(usize) -> Block) -> SeatNo {
    let mut seat = seats.start;
    while seat < seats.end {
        let rest = word((seat / Block::BITS) as usize) >> (seat % Block::BITS);
        if rest != 0 {
            return seats.end.min(seat + rest.trailing_zeros());
        }
        seat = (seat / Block::BITS + 1) * Block::BITS;
    }
    seats.end
}
