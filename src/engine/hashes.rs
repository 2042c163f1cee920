//! What the changelog holds for one venue, and how far the local store is behind it.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;

use super::batch::{Batch, Topic};
use super::changelog::{self, EntityId};
use super::replica::StoredVenue;
use super::snapshot::{self, EntityRange, Write};

/// From this size on, a batch allows for an entity before it is written again.
const LARGE_BYTES: usize = 2048;

/// Appends an entity's stored form, or returns `false` if it does not exist.
pub trait Save: Fn(EntityId, &mut Vec<u8>) -> bool {}

impl<F: Fn(EntityId, &mut Vec<u8>) -> bool> Save for F {}

#[derive(Default)]
pub struct EntityHashes {
    /// A hash of each live entity's record. A partition's digest is the sum of them all.
    hashes: BTreeMap<EntityId, u32>,
    /// The ranges that the local store lacks a change to.
    unsaved: BTreeSet<EntityRange>,
    /// The size of each entity that is large.
    large: BTreeMap<EntityId, usize>,
    /// The records that an earlier release wrote in another form. The local store must get the very
    /// bytes that the digest counts, and live state cannot give those, so they are kept until the
    /// entity is next written.
    in_old_form: BTreeMap<EntityId, Box<[u8]>>,
}

impl EntityHashes {
    /// Takes the records that a venue has just been loaded from.
    pub fn of_loaded(save: impl Save, stored: StoredVenue, unsaved: BTreeSet<EntityRange>) -> Self {
        let hashes = stored.iter().map(|(entity, record)| (*entity, record.hash)).collect();
        let mut this = Self { hashes, unsaved, ..Self::default() };
        let mut current_form = Vec::new();
        for (entity, record) in stored {
            this.note_size(entity, record.value.len());
            current_form.clear();
            save(entity, &mut current_form);
            if current_form != *record.value {
                this.in_old_form.insert(entity, record.value);
            }
        }
        this
    }

    pub fn entities(&self) -> impl Iterator<Item = EntityId> {
        self.hashes.keys().copied()
    }

    /// Whether neither the changelog nor the local store has anything of the venue.
    pub fn is_empty(&self) -> bool {
        self.hashes.is_empty() && self.unsaved.is_empty()
    }

    /// Returns how many bytes the large ones among these entities took when they were last stored.
    pub fn large_bytes(&self, entities: &[EntityId]) -> usize {
        if self.large.is_empty() { 0 } else { entities.iter().filter_map(|entity| self.large.get(entity)).sum() }
    }

    /// Moves a venue's changed entities to a batch, and returns by how much the digest moves.
    pub fn write(
        &mut self,
        (partition, venue_id): (i32, &str),
        changed: &mut Vec<EntityId>,
        save: impl Save,
        [key, stored]: &mut [Vec<u8>; 2],
        batch: &mut Batch,
    ) -> i64 {
        changed.sort_unstable();
        changed.dedup();
        let mut digest_change = 0;
        for entity in changed.drain(..) {
            key.clear();
            stored.clear();
            entity.write_key(venue_id, key);
            let value = save(entity, stored).then_some(stored.as_slice());
            if let Some(change) = self.enter(entity, key, value) {
                digest_change += change;
                batch.push(Topic::State, partition, key, value);
            }
        }
        digest_change
    }

    /// Enters a changelog record, or a tombstone, and returns by how much the digest moves. It returns
    /// `None` if there is nothing to write, because the entity came and went between two commits.
    fn enter(&mut self, entity: EntityId, key: &[u8], value: Option<&[u8]>) -> Option<i64> {
        let after = value.map(|value| changelog::hash(key, value));
        let before = match after {
            Some(hash) => self.hashes.insert(entity, hash).unwrap_or(0),
            None => self.hashes.remove(&entity)?,
        };
        self.note_size(entity, value.map_or(0, <[u8]>::len));
        self.in_old_form.remove(&entity);
        self.unsaved.insert(EntityRange::of(entity));
        Some(i64::from(after.unwrap_or(0)) - i64::from(before))
    }

    /// Adds the writes that bring the local store up to the changelog. The venue must have no unsealed change.
    ///
    /// The records are encoded again from live state, which spares a second copy of it in memory. Their
    /// hashes prove that they are the bytes that were committed.
    pub fn snapshot(&mut self, venue_id: &str, save: impl Save, writes: &mut Vec<Write>) {
        let mut key = Vec::new();
        let mut stored = Vec::new();
        for range in mem::take(&mut self.unsaved) {
            let mut packed = Vec::new();
            for (&entity, &hash) in self.hashes.range(range.entities()) {
                key.clear();
                entity.write_key(venue_id, &mut key);
                stored.clear();
                if let Some(old_form) = self.in_old_form.get(&entity) {
                    stored.extend_from_slice(old_form);
                } else {
                    save(entity, &mut stored);
                }
                let is_as_logged = changelog::hash(&key, &stored) == hash;
                assert!(is_as_logged, "{} changed and was not written to the changelog", key.escape_ascii());
                snapshot::pack(entity, &stored, &mut packed);
            }
            writes.push((range.key(venue_id), Some(packed).filter(|packed| !packed.is_empty())));
        }
    }

    fn note_size(&mut self, entity: EntityId, bytes: usize) {
        if bytes >= LARGE_BYTES {
            self.large.insert(entity, bytes);
        } else {
            self.large.remove(&entity);
        }
    }
}
