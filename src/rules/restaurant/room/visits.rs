//! Visits, by number and by party.

use std::hash::BuildHasher;
use std::ops::Index;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::visit::Visit;
use crate::engine::TrackedMap;
use crate::rules::restaurant::ids::{PartyId, VisitNo};

#[derive(Default)]
pub struct Visits {
    by_number: TrackedMap<VisitNo, Box<Visit>>,
    /// This is hashed by each visit's party, and so needs no second copy of the ids.
    by_party: HashTable<VisitNo>,
    hasher: RandomState,
}

impl Visits {
    pub fn is_empty(&self) -> bool {
        self.by_number.is_empty()
    }

    pub fn find(&self, party_id: &PartyId) -> Option<VisitNo> {
        self.by_party.find(self.hasher.hash_one(party_id), |number| self[*number].party_id == *party_id).copied()
    }

    pub fn get(&self, number: VisitNo) -> Option<&Visit> {
        self.by_number.get(number).map(Box::as_ref)
    }

    /// The party must not be here already.
    pub fn add(&mut self, number: VisitNo, visit: Box<Visit>) {
        let hash = self.hasher.hash_one(&visit.party_id);
        self.by_number.insert(number, visit);
        self.by_party.insert_unique(hash, number, |other| self.hasher.hash_one(&self.by_number[*other].party_id));
    }

    pub fn remove(&mut self, number: VisitNo) -> Box<Visit> {
        let visit = self.by_number.remove(number).expect("only a visit that is here is removed");
        let hash = self.hasher.hash_one(&visit.party_id);
        self.by_party.find_entry(hash, |other| *other == number).expect("every visit is indexed").remove();
        visit
    }

    /// Borrows a visit to change anything but its party's id.
    pub fn edit(&mut self, number: VisitNo) -> &mut Visit {
        self.by_number.edit(number)
    }

    /// See [`TrackedMap::edit_derived`].
    pub fn edit_derived(&mut self, number: VisitNo) -> &mut Visit {
        self.by_number.edit_derived(number)
    }

    pub fn take_changes(&mut self) -> impl Iterator<Item = VisitNo> {
        self.by_number.take_changes()
    }
}

impl Index<VisitNo> for Visits {
    type Output = Visit;

    fn index(&self, number: VisitNo) -> &Visit {
        &self.by_number[number]
    }
}
