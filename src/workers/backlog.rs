use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap, VecDeque};
use std::hash::Hash;

/// How far one partition has been read and settled. Records settle in any order.
pub struct Backlog {
    /// The offset after the last record or marker that was read.
    pub next: i64,
    unsettled: BTreeSet<i64>,
}

impl Backlog {
    pub fn starting_at(next: i64) -> Self {
        Self { next, unsettled: BTreeSet::new() }
    }

    pub fn open(&mut self, offset: i64) {
        self.unsettled.insert(offset);
        self.next = offset + 1;
    }

    pub fn settle(&mut self, offset: i64) {
        self.unsettled.remove(&offset);
    }

    pub fn len(&self) -> usize {
        self.unsettled.len()
    }

    /// The offset that may be committed: everything before it is settled.
    pub fn settled_to(&self) -> i64 {
        self.unsettled.first().copied().unwrap_or(self.next)
    }
}

/// Lets one job of each lane run at a time, in the order in which they came.
pub struct Lanes<L, J>(HashMap<L, VecDeque<J>>);

impl<L: Eq + Hash, J> Lanes<L, J> {
    pub fn new() -> Self {
        Self(HashMap::new())
    }

    /// Gives the job back if it may start now.
    pub fn enter(&mut self, lane: L, job: J) -> Option<J> {
        match self.0.entry(lane) {
            Entry::Occupied(mut busy) => busy.get_mut().push_back(job),
            Entry::Vacant(free) => {
                free.insert(VecDeque::new());
                return Some(job);
            }
        }
        None
    }

    /// Ends a lane's running job, and gives the one that may start next.
    pub fn leave(&mut self, lane: &L) -> Option<J> {
        let next = self.0.get_mut(lane)?.pop_front();
        if next.is_none() {
            self.0.remove(lane);
        }
        next
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_is_committed_past_an_unsettled_record() {
        let mut backlog = Backlog::starting_at(4);
        [4, 5, 7].into_iter().for_each(|offset| backlog.open(offset));
        let after = [7, 4, 5].map(|offset| {
            backlog.settle(offset);
            backlog.settled_to()
        });
        assert_eq!(after, [4, 5, 8]);
    }

    #[test]
    fn a_busy_lane_holds_up_only_its_own_jobs() {
        let mut lanes = Lanes::new();
        let started = [("ana", 1), ("ana", 2), ("ben", 3), ("ana", 4)].map(|(lane, job)| lanes.enter(lane, job));
        assert_eq!(started, [Some(1), None, Some(3), None]);
        assert_eq!([(); 3].map(|()| lanes.leave(&"ana")), [Some(2), Some(4), None]);
        assert_eq!(lanes.enter("ana", 5), Some(5));
    }
}
