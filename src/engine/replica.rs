//! A copy of one partition's committed state, as the changelog's own bytes.
//!
//! It moves a checkpoint at a time, so it never shows half of a transaction, and it keeps the digest
//! that proves it whole. A restore builds one and promotes it to a live partition, a gateway reads
//! from one, `backup` writes one to a file, and `repartition` and `restore` deal one out to new partitions.

use std::collections::BTreeMap;
use std::mem;

use foldhash::HashMap;

use super::changelog::{self, CHECKPOINT, CHECKPOINT_KEY, Checkpoint, CheckpointId, Damage, EntityId, Key, MOVE};

use super::mailbox::{MAILBOX_ID, Mailbox};
use crate::values::Id;

#[derive(Default)]
pub struct Replica {
    venues: HashMap<Id, StoredVenue>,
    /// The wrapping sum of the hashes of all the records in `venues`.
    digest: i64,
    /// The last checkpoint that the changelog has shown, with its offset there.
    checkpoint: Option<(Checkpoint, i64)>,
    /// The records since that checkpoint. A tombstone has no record.
    pending: Vec<(Id, EntityId, Option<StoredEntity>)>,
    /// Whether the full pages of event ids are kept only as hashes.
    is_for_reading: bool,
    is_moved_in: bool,
    moved_to: Option<String>,
}

pub type StoredVenue = BTreeMap<EntityId, StoredEntity>;

pub struct StoredEntity {
    pub hash: u32,
    pub value: Box<[u8]>,
}

/// One entity that a transaction has added, changed or removed.
pub struct Change<'a> {
    pub venue_id: &'a Id,
    pub entity: EntityId,
    pub before: Option<&'a [u8]>,
    pub after: Option<&'a [u8]>,
}

impl Replica {
    /// Makes a replica that is only ever read, and never promoted. It has no use for the event ids
    /// that the venues have seen, which are most of the state, so it keeps only their records' hashes.
    pub fn for_reading() -> Self {
        Self { is_for_reading: true, ..Self::default() }
    }

    /// Takes the changelog's next committed record. At a checkpoint it applies all records since the
    /// last one, tells `on_change` of each, and returns `true`.
    pub fn read(
        &mut self,
        offset: i64,
        key: &[u8],
        value: Option<&[u8]>,
        on_change: impl FnMut(Change<'_>),
    ) -> Result<bool, Damage> {
        // The version is checked first, since a later format may also have keys that this one lacks.
        value.map(changelog::split_version).transpose()?;
        match Key::parse(key)? {
            Key::Probe => {}
            Key::MovedIn => self.is_moved_in = true,
            Key::MovedOut => {
                let notice = value.map(|stored| changelog::read(&MOVE, stored)).transpose()?;
                self.moved_to = notice.map(|notice| notice.to_prefix);
            }
            Key::Entity(venue_id, entity) => {
                let is_kept = entity.belongs_to_rules() || entity == EntityId::HEAD || !self.is_for_reading;
                let record = value.map(|value| StoredEntity {
                    hash: changelog::hash(key, value),
                    value: if is_kept { value.into() } else { Box::default() },
                });
                self.pending.push((venue_id.into(), entity, record));
            }
            Key::Checkpoint => {
                self.checkpoint = Some((changelog::read(&CHECKPOINT, value.unwrap_or_default())?, offset));
                self.apply_pending(on_change);
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Adds an entity from the local store, which the changelog is then read on top of.
    pub(super) fn preload(&mut self, venue_id: &str, entity: EntityId, value: &[u8]) {
        let mut key = Vec::new();
        entity.write_key(venue_id, &mut key);
        let record = StoredEntity { hash: changelog::hash(&key, value), value: value.into() };
        self.pending.push((venue_id.into(), entity, Some(record)));
        self.apply_pending(|_| {});
    }

    pub fn checkpoint(&self) -> Option<&Checkpoint> {
        self.checkpoint.as_ref().map(|(checkpoint, _)| checkpoint)
    }

    pub fn checkpoint_offset(&self) -> Option<i64> {
        self.checkpoint.as_ref().map(|(_, offset)| *offset)
    }

    /// Whether the changelog has shown this checkpoint, or a later one of the same history.
    pub fn has_reached(&self, id: CheckpointId) -> bool {
        self.checkpoint().is_some_and(|last| last.store_id == id.store_id && last.sequence >= id.sequence)
    }

    /// Whether the records that were applied are exactly those that the last checkpoint counts.
    ///
    /// Only at the end of the changelog does a mismatch show a fault. Further back, compaction may
    /// have removed records that later ones replace.
    pub fn matches_digest(&self) -> bool {
        self.digest == self.checkpoint().map_or(0, |checkpoint| checkpoint.digest)
    }

    /// Whether records have followed the last checkpoint, so that a transaction is only partly read.
    pub fn is_mid_transaction(&self) -> bool {
        !self.pending.is_empty()
    }

    /// Whether `repartition` has begun to fill this partition and has not finished.
    pub fn is_move_unfinished(&self) -> bool {
        self.is_moved_in && self.checkpoint.is_none()
    }

    /// Returns the topic prefix of the deployment that has taken this state over, if one has.
    pub fn moved_to(&self) -> Option<&str> {
        self.moved_to.as_deref()
    }

    /// Returns the entities that a venue's rules have stored, in the order of their ids.
    pub fn entities_of(&self, venue_id: &str) -> impl Iterator<Item = (EntityId, &[u8])> {
        let all = self.venues.get(venue_id).into_iter().flatten();
        all.filter(|(entity, _)| entity.belongs_to_rules()).map(|(entity, record)| (*entity, &*record.value))
    }

    pub(super) fn mailbox(&self) -> Result<Mailbox, Damage> {
        let stored = self.venues.get(MAILBOX_ID).into_iter().flatten();
        Mailbox::load(stored.map(|(entity, record)| (*entity, &*record.value)))
    }

    pub fn serials_of(&self, venue_id: &str) -> Option<super::Serials> {
        super::venue::serials_in(&self.venues.get(venue_id)?.get(&EntityId::HEAD)?.value)
    }

    /// Counts the venues that exist. One that was removed leaves only the engine's own records.
    pub fn count_venues(&self) -> usize {
        self.venues.keys().filter(|id| self.entities_of(id).next().is_some()).count()
    }

    /// Leaves out a transaction that has been read only in part.
    pub(super) fn drop_pending(&mut self) {
        self.pending.clear();
    }

    /// Gives `write` the key and value of each entity, and then those of the checkpoint. Reading them makes the same replica.
    pub fn export<E>(&self, mut write: impl FnMut(&[u8], &[u8]) -> Result<(), E>) -> Result<(), E> {
        assert!(!self.is_for_reading, "only a replica that has every record can be exported");
        let mut key = Vec::new();
        for (venue_id, venue) in &self.venues {
            for (entity, record) in venue {
                key.clear();
                entity.write_key(venue_id, &mut key);
                write(&key, &record.value)?;
            }
        }
        self.checkpoint().map_or(Ok(()), |it| write(CHECKPOINT_KEY, &changelog::to_bytes(&CHECKPOINT, it)))
    }

    /// Returns the venues in the order of their ids.
    pub(super) fn into_venues(self) -> Vec<(Id, StoredVenue)> {
        let mut venues = Vec::from_iter(self.venues);
        venues.sort_unstable_by(|(one, _), (other, _)| one.cmp(other));
        venues
    }

    fn apply_pending(&mut self, mut on_change: impl FnMut(Change<'_>)) {
        for (venue_id, entity, after) in mem::take(&mut self.pending) {
            let venue = self.venues.entry(venue_id.clone()).or_default();
            let before = venue.remove(&entity);
            on_change(Change {
                venue_id: &venue_id,
                entity,
                before: before.as_ref().map(|record| &*record.value),
                after: after.as_ref().map(|record| &*record.value),
            });
            if let Some(before) = before {
                self.digest = self.digest.wrapping_sub(before.hash.into());
            }
            if let Some(after) = after {
                self.digest = self.digest.wrapping_add(after.hash.into());
                venue.insert(entity, after);
            } else if venue.is_empty() {
                self.venues.remove(&venue_id);
            }
        }
    }
}
