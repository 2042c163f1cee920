//! Parties that expired or were cancelled, for as long as a host can put them back.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use super::parties::{Arrival, Visit};
use crate::values::{Id, Time};

const KEPT_SECONDS: u32 = 30 * 60;

/// Each visit is as it would be in line, and was last touched when it ended.
#[derive(Default)]
pub struct Departed {
    visits: BTreeMap<Arrival, Box<Visit>>,
    by_party: HashMap<Id, Arrival>,
    by_time: BTreeSet<(Time, Arrival)>,
}

impl Departed {
    pub fn get(&self, arrival: Arrival) -> Option<&Visit> {
        self.visits.get(&arrival).map(Box::as_ref)
    }

    pub fn latest_first(&self) -> impl Iterator<Item = &Visit> {
        self.by_time.iter().rev().map(|(_, arrival)| &*self.visits[arrival])
    }

    pub fn next_deadline(&self) -> Option<Time> {
        self.by_time.first().map(|(left_at, _)| left_at.plus_seconds(KEPT_SECONDS))
    }

    /// The party must not be here already.
    pub fn add(&mut self, arrival: Arrival, visit: Box<Visit>) {
        self.by_party.insert(visit.party.clone(), arrival);
        self.by_time.insert((visit.touched_at, arrival));
        self.visits.insert(arrival, visit);
    }

    pub fn take(&mut self, party: &str) -> Option<(Arrival, Box<Visit>)> {
        let (arrival, visit) = self.visits.remove_entry(&self.by_party.remove(party)?)?;
        self.by_time.remove(&(visit.touched_at, arrival));
        Some((arrival, visit))
    }

    pub fn forget_one_by(&mut self, time: Time) -> Option<Arrival> {
        self.next_deadline().filter(|deadline| *deadline <= time)?;
        let party = self.visits[&self.by_time.first()?.1].party.clone();
        self.take(&party).map(|(arrival, _)| arrival)
    }
}
