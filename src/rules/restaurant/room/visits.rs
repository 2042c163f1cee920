//! Visits, by number and by party.

use std::hash::BuildHasher;
use std::ops::Index;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::visit::Visit;
use crate::engine::TrackedMap;
use crate::rules::restaurant::ids::{PartyId, VisitNo};

pub struct Visits<V> {
    by_number: TrackedMap<VisitNo, V>,
    /// This is hashed by each visit's party, and so needs no second copy of the ids.
    by_party: HashTable<VisitNo>,
    hasher: RandomState,
}

/// A visit in either of the forms in which it is kept.
pub trait OfParty {
    /// Returns the party's id.
    fn party(&self) -> &[u8];
}

impl OfParty for Box<Visit> {
    fn party(&self) -> &[u8] {
        self.party_id.as_bytes()
    }
}

impl<V: OfParty> Visits<V> {
    pub fn is_empty(&self) -> bool {
        self.by_number.is_empty()
    }

    pub fn find(&self, party_id: &PartyId) -> Option<VisitNo> {
        let party = party_id.as_bytes();
        self.by_party.find(self.hasher.hash_one(party), |number| self[*number].party() == party).copied()
    }

    pub fn get(&self, number: VisitNo) -> Option<&V> {
        self.by_number.get(number)
    }

    /// The party must not be here already.
    pub fn add(&mut self, number: VisitNo, visit: V) {
        let hash = self.hasher.hash_one(visit.party());
        self.by_number.insert(number, visit);
        self.by_party.insert_unique(hash, number, |other| self.hasher.hash_one(self.by_number[*other].party()));
    }

    pub fn remove(&mut self, number: VisitNo) -> V {
        let visit = self.by_number.remove(number).expect("only a visit that is here is removed");
        let hash = self.hasher.hash_one(visit.party());
        self.by_party.find_entry(hash, |other| *other == number).expect("every visit is indexed").remove();
        visit
    }

    /// Borrows a visit to change anything but its party's id.
    pub fn edit(&mut self, number: VisitNo) -> &mut V {
        self.by_number.edit(number)
    }

    /// See [`TrackedMap::edit_derived`].
    pub fn edit_derived(&mut self, number: VisitNo) -> &mut V {
        self.by_number.edit_derived(number)
    }

    pub fn take_changes(&mut self) -> impl Iterator<Item = VisitNo> {
        self.by_number.take_changes()
    }
}

impl<V> Default for Visits<V> {
    fn default() -> Self {
        Self { by_number: TrackedMap::default(), by_party: HashTable::new(), hasher: RandomState::default() }
    }
}

impl<V> Index<VisitNo> for Visits<V> {
    type Output = V;

    fn index(&self, number: VisitNo) -> &V {
        &self.by_number[number]
    }
}
