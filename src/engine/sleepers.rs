//! The venues of a promoted standby that have yet to be decoded.
//!
//! Decoding a whole partition would be most of a failover. So a venue *sleeps*, as the changelog's bytes, until an event or
//! a deadline needs it or the worker has time to spare. Its head record says how long its deadlines can wait.

use std::collections::BTreeSet;
use std::mem;

use foldhash::HashMap;

use super::changelog::{self, Damage, EntityId, HEAD};
use super::hashes::EntityHashes;
use super::machine::Rules;
use super::replica::StoredVenue;
use super::snapshot::{self, EntityRange, Write};
use super::venue::Venue;
use crate::values::{Id, Time};

/// Waking a larger venue would hold up all of the worker's partitions, so it never sleeps.
const MAX_ENTITIES: usize = 10_000;

/// A venue as it is stored.
pub struct Undecoded {
    pub id: Id,
    pub stored: StoredVenue,
    /// The ranges that the local store lacks a change to.
    pub unsaved: BTreeSet<EntityRange>,
}

#[derive(Default)]
pub struct Sleepers {
    by_id: HashMap<Id, (Time, Undecoded)>,
    by_deadline: BTreeSet<(Time, Id)>,
}

impl Undecoded {
    pub fn decode<M: Rules>(self) -> Result<(Venue<M>, EntityHashes), Damage> {
        let venue = Venue::load(self.id, self.stored.iter().map(|(entity, record)| (*entity, &*record.value)))?;
        let hashes = EntityHashes::of_loaded(|entity, out| venue.save(entity, out), self.stored, self.unsaved);
        Ok((venue, hashes))
    }

    /// Returns the time until which it may sleep, if it may.
    pub fn quiet_until(&self) -> Option<Time> {
        let head = self.stored.get(&EntityId::HEAD).filter(|_| self.stored.len() <= MAX_ENTITIES)?;
        changelog::read(&HEAD, &head.value).ok()?.quiet_until
    }
}

impl Sleepers {
    pub fn add(&mut self, venue: Undecoded, until: Time) {
        self.by_deadline.insert((until, venue.id.clone()));
        self.by_id.insert(venue.id.clone(), (until, venue));
    }

    pub fn is_empty(&self) -> bool {
        self.by_id.is_empty()
    }

    /// Takes out the venue that a record with this key is for.
    pub fn take_by_key(&mut self, key: &[u8]) -> Option<Undecoded> {
        let (until, venue) = self.by_id.remove(str::from_utf8(key).ok()?)?;
        self.by_deadline.remove(&(until, venue.id.clone()));
        Some(venue)
    }

    /// Takes out the venue that must wake first, if that is by `time`.
    pub fn take_due(&mut self, time: Time) -> Option<Undecoded> {
        self.by_deadline.first().filter(|(until, _)| *until <= time)?;
        let (_, id) = self.by_deadline.pop_first()?;
        self.by_id.remove(&id).map(|(_, venue)| venue)
    }

    /// Adds the writes that bring the local store up to the changelog.
    pub fn snapshot(&mut self, writes: &mut Vec<Write>) {
        for (_, Undecoded { id, stored, unsaved }) in self.by_id.values_mut() {
            for range in mem::take(unsaved) {
                let mut packed = Vec::new();
                stored.range(range.entities()).for_each(|(entity, it)| snapshot::pack(*entity, &it.value, &mut packed));
                writes.push((range.key(id), Some(packed).filter(|packed| !packed.is_empty())));
            }
        }
    }
}
