//! What one node's local store holds for one partition.

use std::collections::BTreeMap;

use rand::RngExt;
use rand::rngs::SmallRng;
use rand::seq::{IndexedRandom, IteratorRandom};

use crate::engine::Snapshot;

type Tree = BTreeMap<Vec<u8>, Vec<u8>>;

#[derive(Default)]
pub struct Disk {
    pub tree: Tree,
    /// The changelog offset of the checkpoint that it has reached.
    checkpoint_offset: Option<i64>,
    is_spoiled: bool,
    backups: Vec<Tree>,
}

impl Disk {
    pub fn save(&mut self, snapshot: Snapshot, checkpoint_offset: i64) {
        if snapshot.replaces_all {
            self.tree.clear();
            self.is_spoiled = false;
        }
        for (key, value) in snapshot.into_writes(checkpoint_offset) {
            match value {
                Some(value) => self.tree.insert(key, value),
                None => self.tree.remove(&key),
            };
        }
        self.checkpoint_offset = Some(checkpoint_offset);
        self.backups.push(self.tree.clone());
    }

    /// Whether the changelog must be able to bring it up to date.
    pub fn is_sound(&self, last_lost_tombstone: Option<i64>) -> bool {
        !self.is_spoiled && (self.checkpoint_offset.is_none() || last_lost_tombstone < self.checkpoint_offset)
    }

    /// Loses, cuts or changes some of what is stored, or puts an old copy back.
    pub fn spoil(&mut self, rng: &mut SmallRng) -> Option<()> {
        let key = self.tree.keys().choose(rng)?.clone();
        let value = self.tree.get_mut(&key)?;
        let at = rng.random_range(0..value.len());
        self.is_spoiled = true;
        match rng.random_range(0..6) {
            0 => self.tree.clear(),
            1 => drop(self.tree.remove(&key)),
            2 => value.truncate(at.max(1)),
            3 => value[at] ^= 1 << rng.random_range(0..8),
            _ => self.tree = self.backups.choose(rng)?.clone(),
        }
        Some(())
    }
}
