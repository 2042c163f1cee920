//! Visits that have ended, for as long as a host can put them back.

use std::collections::BTreeSet;

use foldhash::HashMap;

use super::visit::Visit;
use super::visits::Visits;
use crate::rules::restaurant::ids::{PartyId, TableId, VisitNo};
use crate::values::Time;

const KEPT_SECONDS: u32 = 30 * 60;

/// Each visit is as it would be in line, and was last touched when it ended.
#[derive(Default)]
pub struct Departed {
    visits: Visits,
    by_time: BTreeSet<(Time, VisitNo)>,
    /// Only the last meal at each table is kept, so that a busy floor costs no more memory than a quiet one.
    last_meals: HashMap<TableId, VisitNo>,
}

impl Departed {
    pub fn get(&self, number: VisitNo) -> Option<&Visit> {
        self.visits.get(number)
    }

    pub fn find(&self, party_id: &PartyId) -> Option<(VisitNo, &Visit)> {
        self.visits.find(party_id).map(|number| (number, &self.visits[number]))
    }

    pub fn latest_first(&self) -> impl Iterator<Item = &Visit> {
        self.by_time.iter().rev().map(|(_, number)| &self.visits[*number])
    }

    /// Returns when the first of them is forgotten.
    pub fn next_deadline(&self) -> Option<Time> {
        self.by_time.first().map(|(left_at, _)| left_at.plus_seconds(KEPT_SECONDS))
    }

    /// The party must not be here already.
    pub(super) fn add(&mut self, number: VisitNo, visit: Box<Visit>) {
        if let Some(earlier) = visit.ended_meal.as_ref().and_then(|meal| self.last_meals.get(&meal.table)) {
            self.remove(*earlier);
        }
        self.last_meals.extend(visit.ended_meal.as_ref().map(|meal| (meal.table.clone(), number)));
        self.by_time.insert((visit.touched_at, number));
        self.visits.add(number, visit);
    }

    pub(super) fn take(&mut self, party_id: &PartyId) -> Option<(VisitNo, Box<Visit>)> {
        let number = self.visits.find(party_id)?;
        Some((number, self.remove(number)))
    }

    pub(super) fn remove(&mut self, number: VisitNo) -> Box<Visit> {
        let visit = self.visits.remove(number);
        self.by_time.remove(&(visit.touched_at, number));
        if let Some(meal) = &visit.ended_meal {
            self.last_meals.remove(&meal.table);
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
            if self.visits[number].details().lapsed_offer.is_some() {
                self.visits.edit(number).details_mut().lapsed_offer = None;
            }
        }
    }

    pub(super) fn take_changes(&mut self) -> impl Iterator<Item = VisitNo> {
        self.visits.take_changes()
    }
}
