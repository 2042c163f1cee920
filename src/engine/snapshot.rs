//! Defines how a partition's state is laid out in the local store.
//!
//! sled is slow per write, so a range of neighbouring entities shares one value. Its key is the
//! changelog key of the first entity that it could hold. Its value is, for each live entity, the
//! id (8 bytes), a length (4 bytes), both little-endian, and the entity's changelog value. The key
//! `checkpoint` has the checkpoint's changelog offset (8 bytes) and then its changelog value. A hash of those two
//! follows (8 bytes), except in a store that a release before format 4 has written.

use std::ops::RangeInclusive;

use xxhash_rust::xxh3::xxh3_64;

use super::changelog::{self, CHECKPOINT, CHECKPOINT_KEY, Checkpoint, Damage, EntityId};

/// The writes that bring the local store up to a checkpoint. They may be made only once that has committed.
pub struct Snapshot {
    pub partition: i32,
    /// If this is set, all that the store has for the partition must be removed first.
    pub replaces_all: bool,
    pub(super) writes: Vec<Write>,
    pub(super) checkpoint: Checkpoint,
}

/// A key of the local store, and its new value or `None` to remove it.
pub type Write = (Vec<u8>, Option<Vec<u8>>);

impl Snapshot {
    #[cfg(test)]
    pub fn id(&self) -> changelog::CheckpointId {
        self.checkpoint.id()
    }

    /// Returns the writes, which must be made in one atomic batch.
    pub fn into_writes(mut self, checkpoint_offset: i64) -> Vec<Write> {
        let mut position = checkpoint_offset.to_le_bytes().to_vec();
        changelog::write(&CHECKPOINT, &self.checkpoint, &mut position);
        position.extend_from_slice(&xxh3_64(&position).to_le_bytes());
        self.writes.push((CHECKPOINT_KEY.to_vec(), Some(position)));
        self.writes
    }
}

/// Neighbouring entities that share one value in the store. A range is named by the first id that it could hold.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct EntityRange(EntityId);

impl EntityRange {
    pub fn of(entity: EntityId) -> Self {
        Self(EntityId(entity.0 & !Self::low_bits(entity)))
    }

    pub fn entities(self) -> RangeInclusive<EntityId> {
        self.0..=EntityId(self.0.0 | Self::low_bits(self.0))
    }

    pub fn key(self, venue_id: &str) -> Vec<u8> {
        let mut key = Vec::new();
        self.0.write_key(venue_id, &mut key);
        key
    }

    /// Returns the low bits of an id, in which the entities of one range differ. Pages of event ids are large and their
    /// numbers have no gaps, so fewer of them share a range.
    fn low_bits(entity: EntityId) -> u64 {
        if entity.kind() == EntityId::PAGE_KIND { 15 } else { 511 }
    }
}

/// Appends an entity to the value of a range.
pub fn pack(entity: EntityId, stored: &[u8], packed: &mut Vec<u8>) {
    packed.extend_from_slice(&entity.0.to_le_bytes());
    packed.extend_from_slice(&(stored.len() as u32).to_le_bytes());
    packed.extend_from_slice(stored);
}

/// Takes the first entity off the value of a range.
pub fn unpack<'a>(packed: &mut &'a [u8]) -> Result<(EntityId, &'a [u8]), Damage> {
    let split = || {
        let (entity, rest) = packed.split_first_chunk()?;
        let (length, rest) = rest.split_first_chunk()?;
        let (stored, rest) = rest.split_at_checked(u32::from_le_bytes(*length) as usize)?;
        Some((EntityId(u64::from_le_bytes(*entity)), stored, rest))
    };
    let (entity, stored, rest) = split().ok_or_else(|| Damage::unreadable("a range of entities is cut short"))?;
    *packed = rest;
    Ok((entity, stored))
}

/// Reads the value of the `checkpoint` key, and returns the checkpoint that the store has reached and its changelog
/// offset.
pub fn position(stored: &[u8]) -> Result<(Checkpoint, i64), Damage> {
    let cut_short = || Damage::unreadable("the store's position is cut short");
    // Damage could otherwise claim a later checkpoint, and pass for a changelog that has lost its end. If the hash is
    // wrong it stays where it is, and then the checkpoint cannot be read.
    let checked = stored.split_last_chunk().filter(|(rest, hash)| xxh3_64(rest).to_le_bytes() == **hash);
    let stored = checked.map_or(stored, |(rest, _)| rest);
    let (offset, checkpoint) = stored.split_first_chunk().ok_or_else(cut_short)?;
    let offset = i64::from_le_bytes(*offset);
    if offset < 0 {
        return Err(cut_short());
    }
    Ok((changelog::read(&CHECKPOINT, checkpoint)?, offset))
}
