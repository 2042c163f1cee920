use std::hash::BuildHasher;
use std::num::NonZeroU64;
use std::ops::{Index, IndexMut};

use foldhash::HashMap;
use hashbrown::HashTable;
use serde::Serialize;

use super::floor::TableNo;
use super::quoting::Quote;
use crate::values::{Id, Phone, Time};
use crate::wire;

/// Visits, by number and by party.
#[derive(Default)]
pub struct Parties {
    visits: HashMap<Arrival, Box<Visit>>,
    by_party: HashTable<Arrival>,
}

/// A visit's number. It gives the order of the line, and unlike a party's id it never returns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Arrival(pub NonZeroU64);

#[derive(Debug)]
pub struct Visit {
    pub party: Id,
    pub size: u32,
    pub phone: Option<Phone>,
    pub name: Option<Box<str>>,
    pub joined_at: Time,
    /// When it last changed.
    pub touched_at: Time,
    /// Whether its wait has been measured, which happens once.
    pub called: bool,
    pub requeued: bool,
    pub stage: Stage,
    pub notes: Option<Box<Notes>>,
}

/// What only some visits have. `schemas/state-visit.avsc` documents the fields.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Notes {
    pub needs: Vec<Id>,
    pub reservation: Option<i64>,
    pub quote: Option<Quote>,
    pub undelivered: bool,
}

wire::record!(Notes: needs, reservation, quote, undelivered);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stage {
    Waiting,
    Notified { table: TableNo, serial: u64, expires_at: Time, confirmed: bool },
    Seated { table: TableNo, since: Time },
}

impl Parties {
    pub fn find(&self, party: &str) -> Option<Arrival> {
        let hash = self.visits.hasher().hash_one(party);
        self.by_party.find(hash, |arrival| self.visits[arrival].party == party).copied()
    }

    pub fn get(&self, arrival: Arrival) -> Option<&Visit> {
        self.visits.get(&arrival).map(Box::as_ref)
    }

    /// In no defined order.
    pub fn iter(&self) -> impl Iterator<Item = (Arrival, &Visit)> {
        self.visits.iter().map(|(arrival, visit)| (*arrival, &**visit))
    }

    /// The party must not be here already.
    pub fn add(&mut self, arrival: Arrival, visit: Box<Visit>) {
        self.visits.insert(arrival, visit);
        let hash = |arrival: &Arrival| self.visits.hasher().hash_one(self.visits[arrival].party.as_str());
        self.by_party.insert_unique(hash(&arrival), arrival, hash);
    }

    pub fn remove(&mut self, arrival: Arrival) -> Box<Visit> {
        let visit = self.visits.remove(&arrival).expect("only a visit that is here is removed");
        let hash = self.visits.hasher().hash_one(visit.party.as_str());
        self.by_party.find_entry(hash, |other| *other == arrival).expect("every visit is indexed").remove();
        visit
    }
}

impl Index<Arrival> for Parties {
    type Output = Visit;

    fn index(&self, arrival: Arrival) -> &Visit {
        &self.visits[&arrival]
    }
}

impl IndexMut<Arrival> for Parties {
    fn index_mut(&mut self, arrival: Arrival) -> &mut Visit {
        self.visits.get_mut(&arrival).expect("the line and the floor refer to live visits")
    }
}

impl Visit {
    pub fn new(party: Id, size: u32, now: Time) -> Self {
        let (phone, name, notes, called, requeued) = Default::default();
        Self {
            party,
            size,
            phone,
            name,
            joined_at: now,
            touched_at: now,
            called,
            requeued,
            stage: Stage::Waiting,
            notes,
        }
    }

    pub fn needs(&self) -> &[Id] {
        self.notes.as_ref().map_or(&[], |notes| &notes.needs)
    }

    pub fn reservation(&self) -> Option<i64> {
        self.notes.as_ref()?.reservation
    }
}

impl Stage {
    pub fn table(self) -> Option<TableNo> {
        match self {
            Self::Waiting => None,
            Self::Notified { table, .. } | Self::Seated { table, .. } => Some(table),
        }
    }

    pub fn guests_seated(self, size: u32) -> u64 {
        if let Self::Seated { .. } = self { size.into() } else { 0 }
    }

    /// The same stage, on a floor where its table has another number.
    pub fn renumbered(mut self, number: TableNo) -> Self {
        if let Self::Notified { table, .. } | Self::Seated { table, .. } = &mut self {
            *table = number;
        }
        self
    }
}
