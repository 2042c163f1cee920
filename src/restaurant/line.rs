use std::collections::BTreeSet;
use std::iter::successors;
use std::num::NonZeroU64;

use super::parties::Arrival;

pub const MAX_WAITING: usize = 1_000_000;

/// The waiting parties, by size and then arrival, so that no question walks the line.
#[derive(Default)]
pub struct Line(BTreeSet<(u32, Arrival)>);

impl Line {
    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn enter(&mut self, size: u32, arrival: Arrival) {
        self.0.insert((size, arrival));
    }

    pub fn leave(&mut self, size: u32, arrival: Arrival) {
        assert!(self.0.remove(&(size, arrival)), "a waiting party is in line");
    }

    /// By size, then arrival.
    pub fn iter(&self) -> impl Iterator<Item = Arrival> {
        self.0.iter().map(|(_, arrival)| *arrival)
    }

    pub fn smallest_size(&self) -> Option<u32> {
        self.0.first().map(|(size, _)| *size)
    }

    /// The earliest party of each size up to `capacity`, smallest first.
    pub fn fronts(&self, capacity: u32) -> impl Iterator<Item = (u32, Arrival)> {
        let next_size =
            |(size, _): &(u32, Arrival)| self.0.range((size + 1, Arrival(NonZeroU64::MIN))..).next().copied();
        successors(self.0.first().copied(), next_size).take_while(move |(size, _)| *size <= capacity)
    }
}
