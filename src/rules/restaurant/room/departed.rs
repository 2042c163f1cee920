//! Visits that have ended, for as long as a host can put them back.

use std::collections::BTreeSet;
use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::packed::PackedVisit;
use super::visit::Visit;
use super::visits::Visits;
use crate::rules::restaurant::ids::{PartyId, VisitNo};
use crate::values::Time;

const KEPT_SECONDS: u32 = 30 * 60;

/// Each visit is given out as a copy. It is as it would be in line, and was last touched when it ended.
#[derive(Default)]
pub struct Departed {
    visits: Visits<PackedVisit>,
    by_time: BTreeSet<(Time, VisitNo)>,
    /// Only the last meal at each table is kept, so that a busy floor costs no more memory than a quiet one. This is hashed
    /// by the tables' ids.
    last_meals: HashTable<VisitNo>,
    hasher: RandomState,
}

impl Departed {
    pub fn get(&self, number: VisitNo) -> Option<Visit> {
        self.visits.get(number).map(PackedVisit::unpack)
    }

    pub fn find(&self, party_id: &PartyId) -> Option<(VisitNo, Visit)> {
        self.visits.find(party_id).map(|number| (number, self.visits[number].unpack()))
    }

    pub fn latest_first(&self) -> impl Iterator<Item = (VisitNo, Visit)> {
        self.by_time.iter().rev().map(|&(_, number)| (number, self.visits[number].unpack()))
    }

    /// Returns when the first of them is forgotten.
    pub fn next_deadline(&self) -> Option<Time> {
        self.by_time.first().map(|(left_at, _)| left_at.plus_seconds(KEPT_SECONDS))
    }

    /// The party must not be here already.
    pub(super) fn add(&mut self, number: VisitNo, visit: Visit) {
        let visit = PackedVisit::of(visit);
        let (table, left_at) = visit.end();
        if table.is_some() {
            let hash = self.hasher.hash_one(table);
            if let Some(earlier) = self.last_meals.find(hash, |other| self.visits[*other].end().0 == table) {
                self.remove(*earlier);
            }
            self.last_meals.insert_unique(hash, number, |other| self.hasher.hash_one(self.visits[*other].end().0));
        }
        self.by_time.insert((left_at, number));
        self.visits.add(number, visit);
    }

    pub(super) fn take(&mut self, party_id: &PartyId) -> Option<(VisitNo, Visit)> {
        let number = self.visits.find(party_id)?;
        Some((number, self.remove(number).unpack()))
    }

    pub(super) fn remove(&mut self, number: VisitNo) -> PackedVisit {
        let visit = self.visits.remove(number);
        let (table, left_at) = visit.end();
        self.by_time.remove(&(left_at, number));
        if let Ok(meal) = self.last_meals.find_entry(self.hasher.hash_one(table), |other| *other == number) {
            meal.remove();
        }
        visit
    }

    /// Forgets at most `limit` of those that are due by `time`.
    pub(super) fn forget_by(&mut self, time: Time, limit: usize) {
        for _ in 0..limit {
            if self.next_deadline().is_none_or(|deadline| deadline > time) {
                return;
            }
            let (_, number) = *self.by_time.first().expect("one is due");
            self.remove(number);
        }
    }

    /// Keeps a late report of an unsent text from putting anybody back.
    pub(super) fn forget_lapsed_offers(&mut self) {
        for &(_, number) in &self.by_time {
            if self.visits[number].details.as_ref().is_some_and(|details| details.lapsed_offer.is_some()) {
                self.visits.edit(number).details.iter_mut().for_each(|details| details.lapsed_offer = None);
            }
        }
    }

    pub(super) fn take_changes(&mut self) -> impl Iterator<Item = VisitNo> {
        self.visits.take_changes()
    }
}
