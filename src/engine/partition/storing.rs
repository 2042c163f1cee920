//! How a partition's changes reach the changelog, with each batch, and the local store, now and then.

use std::mem;

use super::{Partition, Slot, StoreIs, upkeep_of};
use crate::engine::batch::{Batch, Progress, Topic};
use crate::engine::changelog::{self, CHECKPOINT, CHECKPOINT_KEY};
use crate::engine::machine::Rules;
use crate::engine::mailbox::MAILBOX_ID;
use crate::engine::snapshot::Snapshot;

/// A list of changes that has grown longer than this is not used again.
const MAX_SPARE_LIST: usize = 128;

impl<M: Rules> Partition<M> {
    /// Ends the partition's work in a batch, by adding its changed entities and then a checkpoint.
    pub fn seal(&mut self, batch: &mut Batch) {
        if !mem::take(&mut self.has_share) {
            return;
        }
        let mut buffers = [Vec::new(), mem::take(&mut self.scratch)];
        for slot in self.touched.drain(..) {
            let Slot { venue, hashes, touched, .. } = &mut self.slots[slot];
            *touched = false;
            self.config.quarantine.begin(upkeep_of(self.number, &venue.id));
            self.gauge_deltas.add(&venue.id, &venue.machine, 1);
            let mut changed = mem::take(&mut venue.changed);
            if mem::take(&mut venue.was_removed) {
                changed.extend(hashes.entities().filter(|entity| entity.belongs_to_rules()));
            }
            let save = |entity, out: &mut _| venue.save(entity, out);
            let digest_change = hashes.write((self.number, &venue.id), &mut changed, save, &mut buffers, batch);
            self.spare_lists.extend((changed.capacity() <= MAX_SPARE_LIST).then_some(changed));
            self.checkpoint.digest = self.checkpoint.digest.wrapping_add(digest_change);
        }
        self.config.quarantine.end(self.number);
        let mut changed = mem::take(&mut self.mailbox.changed);
        let save = |entity, out: &mut _| self.mailbox.save(entity, out);
        let digest_change =
            self.mailbox_hashes.write((self.number, MAILBOX_ID), &mut changed, save, &mut buffers, batch);
        self.checkpoint.digest = self.checkpoint.digest.wrapping_add(digest_change);
        [_, self.scratch] = buffers;
        self.gauge_deltas.empty_into::<M>(&mut self.effects.measurements);
        self.checkpoint.sequence += 1;
        self.scratch.clear();
        changelog::write(&CHECKPOINT, &self.checkpoint, &mut self.scratch);
        batch.push(Topic::State, self.number, CHECKPOINT_KEY, Some(&self.scratch));
        batch.progress.push(Progress {
            partition: self.number,
            next_offset: self.checkpoint.next_offset,
            checkpoint_id: self.checkpoint.id(),
            last_message: self.mailbox.last_sent(),
            measurements: mem::take(&mut self.effects.measurements),
        });
        if self.store == StoreIs::Current {
            self.store = StoreIs::Behind;
        }
    }

    /// Returns whether [`Partition::snapshot`] would return a snapshot.
    pub fn can_snapshot(&self) -> bool {
        !self.has_share && self.store != StoreIs::Current && self.checkpoint.sequence > 0 && self.damage.is_none()
    }

    /// Returns what the local store lacks as of the last seal. Snapshots must be written in order.
    pub fn snapshot(&mut self) -> Option<Snapshot> {
        if !self.can_snapshot() {
            return None;
        }
        // These come first, since a new venue may have one of their ids.
        let mut writes = Vec::from_iter(mem::take(&mut self.stale_keys).into_iter().map(|key| (key, None)));
        for (slot, Slot { venue, hashes, .. }) in self.slots.iter_mut().enumerate() {
            if hashes.is_empty() {
                continue;
            }
            hashes.snapshot(&venue.id, |entity, out| venue.save(entity, out), &mut writes);
            if hashes.is_empty() && venue.is_gone() {
                self.slot_by_id.remove(&venue.id);
                self.free_slots.push(slot);
            }
        }
        self.sleepers.snapshot(&mut writes);
        self.mailbox_hashes.snapshot(MAILBOX_ID, |entity, out| self.mailbox.save(entity, out), &mut writes);
        let replaces_all = mem::replace(&mut self.store, StoreIs::Current) == StoreIs::Unusable;
        Some(Snapshot { partition: self.number, replaces_all, writes, checkpoint: self.checkpoint.clone() })
    }
}
