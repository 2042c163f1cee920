//! The waiting parties, in the orders that choosing needs.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use crate::rules::restaurant::floor::Want;
use crate::rules::restaurant::ids::{ReservationNo, VisitNo};
use crate::values::Time;

#[derive(Clone, Default)]
pub struct Line {
    /// One queue for each thing that is wanted, so that no choice walks the line. No queue is empty.
    walk_ins: BTreeMap<Want, Queue>,
    walk_in_count: usize,
    /// Those that came with a reservation. They are in front.
    booked: BTreeMap<VisitNo, WaitingParty>,
    /// Those that cannot be told of an offer, or may have gone. They keep their places, and only the host calls them.
    unreachable: BTreeMap<VisitNo, WaitingParty>,
    /// This is asked for after every step, and finding it would mean a look at each queue.
    earliest: OnceCell<Option<WaitingParty>>,
}

/// Has the time at which each party joined.
type Queue = BTreeMap<VisitNo, Time>;

/// All that the choice of a party depends on. The earliest to arrive is the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct WaitingParty {
    pub visit: VisitNo,
    pub want: Want,
    pub joined_at: Time,
    pub reservation: Option<ReservationNo>,
    pub is_unreachable: bool,
}

impl Line {
    pub fn len(&self) -> usize {
        self.walk_in_count + self.booked.len() + self.unreachable.len()
    }

    pub fn enter(&mut self, party: WaitingParty) {
        if let Some(earliest) = self.earliest.get_mut() {
            *earliest = Some(earliest.map_or(party, |earliest| earliest.min(party)));
        }
        if party.is_unreachable {
            self.unreachable.insert(party.visit, party);
        } else if party.reservation.is_some() {
            self.booked.insert(party.visit, party);
        } else if self.walk_ins.entry(party.want).or_default().insert(party.visit, party.joined_at).is_none() {
            self.walk_in_count += 1;
        }
    }

    /// Returns whether the party was in line.
    pub fn leave(&mut self, party: WaitingParty) -> bool {
        if matches!(self.earliest.get(), Some(Some(earliest)) if earliest.visit == party.visit) {
            self.earliest.take();
        }
        if let Entry::Occupied(mut queue) = self.walk_ins.entry(party.want)
            && queue.get_mut().remove(&party.visit).is_some()
        {
            if queue.get().is_empty() {
                queue.remove();
            }
            self.walk_in_count -= 1;
            return true;
        }
        self.booked.remove(&party.visit).or_else(|| self.unreachable.remove(&party.visit)).is_some()
    }

    pub fn booked(&self) -> impl Iterator<Item = WaitingParty> {
        self.booked.values().copied()
    }

    /// Returns the walk-ins by what they want and then by arrival, then the booked, and then the unreachable.
    pub fn iter(&self) -> impl Iterator<Item = WaitingParty> {
        self.walk_ins.iter().flat_map(parties_in).chain(self.out_of_turn())
    }

    /// Returns the earliest walk-in of each queue, smallest first.
    pub fn fronts(&self) -> impl Iterator<Item = WaitingParty> + Clone {
        self.walk_ins.iter().filter_map(|(want, queue)| {
            let (visit, joined_at) = queue.first_key_value()?;
            Some(WaitingParty::walk_in(*visit, *want, *joined_at))
        })
    }

    /// Returns those that are in no queue of walk-ins.
    pub fn out_of_turn(&self) -> impl Iterator<Item = WaitingParty> {
        self.booked().chain(self.unreachable.values().copied())
    }

    /// Returns the party that has waited longest.
    pub fn earliest(&self) -> Option<WaitingParty> {
        *self.earliest.get_or_init(|| {
            let others = [&self.booked, &self.unreachable].into_iter().filter_map(|parties| parties.values().next());
            self.fronts().chain(others.copied()).min()
        })
    }

    /// Counts the walk-ins that came before a visit and want something that passes.
    pub fn count_before(&self, visit: VisitNo, passes: impl Fn(Want) -> bool) -> usize {
        let count = |queue: &Queue| queue.len() - queue.range(visit..).count();
        self.walk_ins.iter().filter(|(want, _)| passes(**want)).map(|(_, queue)| count(queue)).sum()
    }

    pub fn smallest_walk_in(&self) -> Option<u32> {
        self.walk_ins.first_key_value().map(|(want, _)| want.size)
    }

    pub fn largest_walk_in(&self) -> Option<u32> {
        self.walk_ins.last_key_value().map(|(want, _)| want.size)
    }

    /// Returns the first so many parties, in their order.
    pub fn first(&self, count: usize) -> Vec<WaitingParty> {
        let mut parties = Vec::from_iter(self.first_of_each_queue(count));
        parties.sort_unstable_by_key(|party| party.precedence());
        parties.truncate(count);
        parties
    }

    /// Returns the first so many of the booked, of the unreachable, and of each queue of walk-ins.
    pub fn first_of_each_queue(&self, count: usize) -> impl Iterator<Item = WaitingParty> {
        let walk_ins = self.walk_ins.iter().flat_map(move |queue| parties_in(queue).take(count));
        self.booked().take(count).chain(self.unreachable.values().copied().take(count)).chain(walk_ins)
    }
}

impl WaitingParty {
    pub fn walk_in(visit: VisitNo, want: Want, joined_at: Time) -> Self {
        Self { visit, want, joined_at, reservation: None, is_unreachable: false }
    }

    /// Orders the line as people see it: those with a reservation first, and then by arrival.
    fn precedence(self) -> (bool, VisitNo) {
        (self.reservation.is_none(), self.visit)
    }
}

fn parties_in((want, queue): (&Want, &Queue)) -> impl Iterator<Item = WaitingParty> {
    queue.iter().map(|(visit, joined_at)| WaitingParty::walk_in(*visit, *want, *joined_at))
}

impl FromIterator<WaitingParty> for Line {
    fn from_iter<I: IntoIterator<Item = WaitingParty>>(parties: I) -> Self {
        let mut line = Self::default();
        for party in parties {
            line.enter(party);
        }
        line
    }
}
