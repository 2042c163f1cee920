//! Who has each table, and which tables can be offered.

use std::collections::BTreeSet;
use std::mem;

use fixedbitset::FixedBitSet;
use foldhash::HashSet;

use super::visit::Stage;
use crate::engine::TrackedMap;
use crate::rules::restaurant::floor::FloorPlan;
use crate::rules::restaurant::ids::{TableNo, VisitNo};
use crate::values::Time;

/// Only `aside` is stored. The rest follows from the visits, so the two can never disagree.
pub struct Tables {
    plan: FloorPlan,
    /// The party that holds or sits at each single table. A group has none: its members do.
    visits: Vec<Option<VisitNo>>,
    /// By the first member of each table or group that a party has. A quote reads them all, so they lie together.
    uses: Vec<Option<Use>>,
    free: FreeTables,
    /// The held tables and groups in the order in which they expire: by deadline, and then floor order.
    holds: BTreeSet<(Time, TableNo)>,
    aside: TrackedMap<TableNo, Aside>,
    held_count: usize,
    occupied_count: usize,
}

/// Single tables that can be offered, in the order in which they choose: by capacity, and then floor order.
#[derive(Clone)]
pub struct FreeTables {
    by_rank: FixedBitSet,
    count: usize,
}

/// What a forecast needs to know of a party that has a table.
#[derive(Clone, Copy)]
pub struct Use {
    pub table: TableNo,
    pub size: u8,
    pub phase: Phase,
    /// When the party sat down, or else when its hold ends.
    pub time: Time,
}

#[derive(Clone, Copy)]
pub enum Phase {
    Called,
    OnItsWay,
    Seated,
}

/// Why a table is not offered, even with nobody at it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Aside {
    pub is_blocked: bool,
    pub awaits_reset: bool,
}

/// How many single tables are in each state.
pub struct TableCounts {
    pub free: usize,
    pub held: usize,
    pub occupied: usize,
    pub aside: usize,
}

impl Tables {
    /// Every table is free.
    pub(super) fn new(plan: FloorPlan) -> Self {
        Self {
            visits: vec![None; plan.singles().len()],
            uses: vec![None; plan.singles().len()],
            free: FreeTables { by_rank: (0..plan.singles().len()).collect(), count: plan.singles().len() },
            holds: BTreeSet::new(),
            aside: TrackedMap::default(),
            held_count: 0,
            occupied_count: 0,
            plan,
        }
    }

    pub(super) fn plan(&self) -> &FloorPlan {
        &self.plan
    }

    pub fn free(&self) -> &FreeTables {
        &self.free
    }

    pub fn visit_at(&self, single: TableNo) -> Option<VisitNo> {
        self.visits[single.index()]
    }

    /// Returns the parties at a table's members, each once.
    pub fn visits_at(&self, table: TableNo) -> Vec<VisitNo> {
        self.distinct_visits(self.plan.members(table))
    }

    /// Returns every party that holds a table or sits at one, in floor order.
    pub fn all_visits(&self) -> Vec<VisitNo> {
        self.distinct_visits(self.plan.singles())
    }

    pub fn uses(&self) -> impl Iterator<Item = Use> {
        self.uses.iter().flatten().copied()
    }

    pub fn first_hold_ends_at(&self) -> Option<Time> {
        self.holds.first().map(|(deadline, _)| *deadline)
    }

    /// Returns the party whose hold is the first to end, if that is by `time`.
    pub fn first_hold_ending_by(&self, time: Time) -> Option<VisitNo> {
        let (_, table) = self.holds.first().filter(|(deadline, _)| *deadline <= time)?;
        let visit = self.plan.members(*table).next().and_then(|member| self.visit_at(member));
        Some(visit.expect("a held table has a party"))
    }

    pub fn counts(&self) -> TableCounts {
        let (free, held, occupied) = (self.free.count, self.held_count, self.occupied_count);
        TableCounts { free, held, occupied, aside: self.visits.len() - free - held - occupied }
    }

    pub fn aside(&self, single: TableNo) -> Aside {
        self.aside.get(single).copied().unwrap_or_default()
    }

    /// Returns the tables that are set aside, in floor order.
    pub fn all_aside(&self) -> Vec<(TableNo, Aside)> {
        let mut all = Vec::from_iter(self.aside.iter().map(|(table, aside)| (table, *aside)));
        all.sort_unstable_by_key(|(table, _)| *table);
        all
    }

    /// Whether a table, or any member of a group, is blocked.
    #[inline]
    pub fn is_blocked(&self, table: TableNo) -> bool {
        !self.aside.is_empty() && self.plan.members(table).any(|member| self.aside(member).is_blocked)
    }

    pub(super) fn set_aside(&mut self, single: TableNo, aside: Aside) {
        if aside == self.aside(single) {
            return;
        }
        if aside == Aside::default() {
            self.aside.remove(single);
        } else {
            self.aside.insert(single, aside);
        }
        if aside == Aside::default() && self.visit_at(single).is_none() {
            self.free.insert(&self.plan, single);
        } else {
            self.free.remove(&self.plan, single);
        }
    }

    /// Gives a visit the table of its stage, if that has one.
    pub(super) fn take(&mut self, visit: VisitNo, size: u32, stage: Stage) {
        let (table, phase, time) = match stage {
            Stage::Waiting => return,
            Stage::Notified(offer) if offer.is_confirmed => (offer.table, Phase::OnItsWay, offer.expires_at),
            Stage::Notified(offer) => (offer.table, Phase::Called, offer.expires_at),
            Stage::Seated { table, since } => (table, Phase::Seated, since),
        };
        let first = self.plan.members(table).next().expect("a table has a member");
        self.uses[first.index()] = Some(Use { table, size: size.try_into().unwrap_or(u8::MAX), phase, time });
        let count = if let Stage::Notified(offer) = stage {
            self.holds.insert((offer.expires_at, table));
            &mut self.held_count
        } else {
            &mut self.occupied_count
        };
        for member in self.plan.members(table) {
            let earlier = self.visits[member.index()].replace(visit);
            assert!(earlier.is_none(), "a table is never given twice");
            self.free.remove(&self.plan, member);
            *count += 1;
        }
    }

    /// Undoes [`Tables::take`].
    pub(super) fn give_back(&mut self, stage: Stage) {
        let Some(table) = stage.table() else { return };
        let count = if let Stage::Notified(offer) = stage {
            self.holds.remove(&(offer.expires_at, table));
            &mut self.held_count
        } else {
            &mut self.occupied_count
        };
        for member in self.plan.members(table) {
            self.visits[member.index()] = None;
            self.uses[member.index()] = None;
            if self.aside.get(member).is_none() {
                self.free.insert(&self.plan, member);
            }
            *count -= 1;
        }
    }

    /// Starts on a new plan with nobody at any table, and returns the old plan. A table that is set
    /// aside stays so if the new plan has its id.
    pub(super) fn replace_plan(&mut self, plan: FloorPlan) -> FloorPlan {
        let was_aside = self.all_aside();
        let old = mem::replace(self, Self::new(plan));
        // The same map is used again, so that it notes the old numbers as changed.
        self.aside = old.aside;
        for (table, _) in &was_aside {
            self.aside.remove(*table);
        }
        for (table, aside) in was_aside {
            if let Some(new) = self.plan.find(&old.plan[table].id).filter(|new| !self.plan.is_group(*new)) {
                self.set_aside(new, aside);
            }
        }
        old.plan
    }

    pub(super) fn take_changes(&mut self) -> impl Iterator<Item = TableNo> {
        self.aside.take_changes()
    }

    fn distinct_visits(&self, singles: impl Iterator<Item = TableNo>) -> Vec<VisitNo> {
        let mut seen = HashSet::default();
        singles.filter_map(|single| self.visit_at(single)).filter(|visit| seen.insert(*visit)).collect()
    }
}

impl FreeTables {
    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    /// Whether a table, or every member of a group, is free.
    pub fn contains(&self, plan: &FloorPlan, table: TableNo) -> bool {
        plan.members(table).all(|member| self.by_rank.contains(plan.rank_of(member)))
    }

    /// Returns those that seat at least so many, in their order.
    pub fn seating(&self, plan: &FloorPlan, size: u32) -> impl Iterator<Item = TableNo> {
        let first = plan.first_rank_seating(size);
        self.by_rank.ones().skip_while(move |rank| *rank < first).map(|rank| plan.by_capacity()[rank])
    }

    /// Becomes a copy of another, with no new allocation.
    pub fn reset_to(&mut self, other: &Self) {
        self.by_rank.clone_from(&other.by_rank);
        self.count = other.count;
    }

    pub fn insert(&mut self, plan: &FloorPlan, single: TableNo) {
        self.count += usize::from(!self.by_rank.put(plan.rank_of(single)));
    }

    pub fn remove(&mut self, plan: &FloorPlan, single: TableNo) {
        self.count -= usize::from(self.by_rank.contains(plan.rank_of(single)));
        self.by_rank.remove(plan.rank_of(single));
    }
}
