//! Decodes a partition's sleeping venues: each one before it is needed, and the rest a few at a time.

use super::Partition;
use crate::engine::changelog::Damage;
use crate::engine::machine::Rules;
use crate::engine::metrics::Measurements;
use crate::engine::sleepers::Undecoded;
use crate::values::Time;

impl<M: Rules> Partition<M> {
    pub(in crate::engine) fn add_sleeper(&mut self, venue: Undecoded, until: Time) {
        self.sleepers.add(venue, until);
    }

    pub fn has_sleepers(&self) -> bool {
        !self.sleepers.is_empty()
    }

    /// Wakes venues until it has decoded so many entities, and returns how many it has.
    pub fn wake_some(&mut self, entities: usize) -> usize {
        let mut decoded = 0;
        while decoded < entities
            && let Some(venue) = self.sleepers.take_due(Time::END)
        {
            decoded += venue.stored.len();
            self.wake(venue);
        }
        decoded
    }

    /// Returns what the venues that have woken since the last call add to the gauges, if any have. It fails if one could
    /// not be read, and the partition then applies nothing more.
    pub fn take_woken(&mut self) -> Result<Option<Measurements>, Damage> {
        if let Some(damage) = &self.damage {
            return Err(damage.clone());
        }
        Ok(self.woken.take().map(|mut woken| {
            let mut measurements = Measurements::default();
            woken.empty_into::<M>(&mut measurements);
            measurements
        }))
    }

    /// Wakes the venue that a record with this key is for, and those that may have a deadline by `time`.
    pub(super) fn wake_for(&mut self, key: Option<&[u8]>, time: Time) {
        if self.sleepers.is_empty() {
            return;
        }
        if let Some(venue) = key.and_then(|key| self.sleepers.take_by_key(key)) {
            self.wake(venue);
        }
        while let Some(venue) = self.sleepers.take_due(time) {
            self.wake(venue);
        }
    }

    fn wake(&mut self, venue: Undecoded) {
        match venue.decode() {
            Ok((venue, hashes)) => {
                self.woken.get_or_insert_default().add(&venue.id, &venue.machine, 1);
                self.add(venue, hashes);
            }
            Err(damage) => self.damage = Some(damage),
        }
    }
}
