use std::collections::BTreeMap;
use std::iter::successors;
use std::num::NonZeroU64;
use std::ops::Bound;

use super::parties::Arrival;
use crate::values::Time;

pub const MAX_WAITING: usize = 1_000_000;

/// The waiting parties.
#[derive(Clone, Default)]
pub struct Line {
    /// By what they want and then arrival, so that no question walks the line.
    walk_ins: BTreeMap<(Want, Arrival), Time>,
    /// Those that came with a reservation. They are in front.
    booked: BTreeMap<Arrival, Waiter>,
}

/// What a party asks of a table. Each need is a bit, by the floor's list of features.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Want {
    pub size: u32,
    pub needs: u32,
}

/// All that the choice of a party depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Waiter {
    pub arrival: Arrival,
    pub want: Want,
    pub joined_at: Time,
    pub reservation: Option<i64>,
}

impl Line {
    pub fn len(&self) -> usize {
        self.walk_ins.len() + self.booked.len()
    }

    pub fn enter(&mut self, waiter: Waiter) {
        if waiter.reservation.is_some() {
            self.booked.insert(waiter.arrival, waiter);
        } else {
            self.walk_ins.insert((waiter.want, waiter.arrival), waiter.joined_at);
        }
    }

    /// Answers whether it was in line.
    pub fn leave(&mut self, waiter: Waiter) -> bool {
        self.walk_ins.remove(&(waiter.want, waiter.arrival)).is_some() || self.booked.remove(&waiter.arrival).is_some()
    }

    pub fn booked(&self) -> impl Iterator<Item = Waiter> {
        self.booked.values().copied()
    }

    /// The walk-ins by size and then arrival, and then the booked.
    pub fn iter(&self) -> impl Iterator<Item = Waiter> {
        self.walk_ins.iter().map(walk_in).chain(self.booked())
    }

    /// The earliest walk-in with each want, smallest first.
    pub fn fronts(&self) -> impl Iterator<Item = Waiter> + Clone {
        let next = |last: &Waiter| {
            let after = Bound::Excluded((last.want, Arrival(NonZeroU64::MAX)));
            self.walk_ins.range((after, Bound::Unbounded)).next().map(walk_in)
        };
        successors(self.walk_ins.first_key_value().map(walk_in), next)
    }

    /// It walks the line.
    pub fn ahead_of(&self, party: Waiter) -> usize {
        self.iter().filter(|other| other.precedence() < party.precedence()).count()
    }

    pub fn smallest_size(&self) -> Option<u32> {
        self.walk_ins.first_key_value().map(|((want, _), _)| want.size)
    }

    pub fn largest_size(&self) -> Option<u32> {
        self.walk_ins.last_key_value().map(|((want, _), _)| want.size)
    }

    /// The first so many parties, in their order.
    pub fn head(&self, count: usize) -> Vec<Waiter> {
        let mut parties = Vec::from_iter(self.heads(count));
        parties.sort_unstable_by_key(|party| party.precedence());
        parties.truncate(count);
        parties
    }

    /// The first so many of the booked, and of the walk-ins with each want.
    pub fn heads(&self, count: usize) -> impl Iterator<Item = Waiter> {
        let of_want = move |front: Waiter| {
            let all = self.walk_ins.range((front.want, front.arrival)..).map(walk_in);
            all.take_while(move |waiter| waiter.want == front.want).take(count)
        };
        self.booked().take(count).chain(self.fronts().flat_map(of_want))
    }
}

impl Waiter {
    fn precedence(self) -> (bool, Arrival) {
        (self.reservation.is_none(), self.arrival)
    }
}

fn walk_in((&(want, arrival), &joined_at): (&(Want, Arrival), &Time)) -> Waiter {
    Waiter { arrival, want, joined_at, reservation: None }
}

impl FromIterator<Waiter> for Line {
    fn from_iter<I: IntoIterator<Item = Waiter>>(waiters: I) -> Self {
        let mut line = Self::default();
        waiters.into_iter().for_each(|waiter| line.enter(waiter));
        line
    }
}
