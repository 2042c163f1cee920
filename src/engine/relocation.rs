//! Deals a deployment's state out to the partitions of another.

use std::collections::{BTreeMap, BTreeSet};

use super::changelog::{self, CHECKPOINT, Checkpoint, CheckpointId, Damage, EntityId, Gap, HEAD};
use super::cut::Underway;
use super::mailbox::{MAILBOX_ID, Mailbox, Message};
use super::replica::Replica;
use super::restore::{self, RestoreError};
use super::routing::Routing;
use crate::values::{Id, Time};

/// No venue gives out more numbers in a millisecond, on average.
const MAX_SERIALS_PER_MS: i64 = 100;
/// Numbers skip ahead by at least this much time, in case the clock that has dated the backup was ahead.
const LEAST_SKIP_MS: i64 = 3_600_000;
/// A file with a wild date must not use the numbers up. This is thirty years.
const MOST_SKIP_MS: i64 = 1 << 40;

/// Where the state comes from.
#[derive(Clone, Copy)]
pub enum Origin {
    Stopped {
        accept_input_loss: bool,
    },
    /// The deployment may have gone on deciding after the backup was taken.
    Backup(Gap),
}

pub struct Relocation {
    routing: Routing,
    input_topic_id: Id,
    /// The digest of what each new partition has been given so far.
    digests: Vec<i64>,
    clock: Time,
    origin: Origin,
}

impl Relocation {
    /// Takes the routing and the input topic of the new deployment.
    pub fn new(routing: Routing, input_topic_id: Id, origin: Origin) -> Self {
        Self { routing, input_topic_id, digests: vec![0; routing.partitions as usize], clock: Time::default(), origin }
    }

    /// Checks that one old partition is whole, and gives `write` the new partition, key and value of
    /// each of its entities. No entity depends on where it is, so all but a restored venue's head move as they are.
    ///
    /// With `are_carried`, the messages that were on their way must be given to [`Relocation::carry`].
    pub fn take(
        &mut self,
        old: Replica,
        committed: Option<CheckpointId>,
        are_carried: bool,
        mut write: impl FnMut(i32, &[u8], &[u8]),
    ) -> Result<(), RestoreError> {
        restore::check_whole(&old, committed, None)?;
        if let Some(checkpoint) = old.checkpoint() {
            self.clock = self.clock.max(checkpoint.clock);
        }
        let mut key = Vec::new();
        for (venue_id, venue) in old.into_venues() {
            // A mailbox is about the old partitions, and the new ones start with none.
            if venue_id == MAILBOX_ID {
                if !are_carried
                    && venue.len() > 1
                    && matches!(self.origin, Origin::Stopped { accept_input_loss: false })
                {
                    return Err(RestoreError::MessagesWaiting);
                }
                continue;
            }
            let home = self.routing.partition_of(venue_id.as_bytes());
            let digest = &mut self.digests[home as usize];
            for (entity, record) in venue {
                key.clear();
                entity.write_key(&venue_id, &mut key);
                let value = match self.origin {
                    Origin::Backup(gap) if entity == EntityId::HEAD => after_gap(&record.value, gap)?.into(),
                    _ => record.value,
                };
                *digest = digest.wrapping_add(changelog::hash(&key, &value).into());
                write(home, &key, &value);
            }
        }
        Ok(())
    }

    /// Has each message sent again, by the new partition that it is for. It must be called once at most.
    pub fn carry(&mut self, messages: Vec<Underway>, mut write: impl FnMut(i32, &[u8], &[u8])) {
        let mut mailboxes = BTreeMap::<i32, Mailbox>::new();
        for Underway { venue_id, value, origin_time } in messages {
            let home = self.routing.partition_of(venue_id.as_bytes());
            let message = Message { venue_id, value, schema_header: Vec::new(), origin_offset: -1, origin_time };
            mailboxes.entry(home).or_default().send(home, message);
        }
        for (home, mailbox) in mailboxes {
            for entity in BTreeSet::from_iter(&mailbox.changed) {
                let (mut key, mut value) = (Vec::new(), Vec::new());
                entity.write_key(MAILBOX_ID, &mut key);
                mailbox.save(*entity, &mut value);
                let digest = &mut self.digests[home as usize];
                *digest = digest.wrapping_add(changelog::hash(&key, &value).into());
                write(home, &key, &value);
            }
        }
    }

    /// Returns the value of a new partition's first checkpoint, which must follow all of its entities.
    pub fn checkpoint(&self, partition: i32, store_id: i64) -> Vec<u8> {
        let checkpoint = Checkpoint {
            sequence: 1,
            clock: self.clock,
            digest: self.digests[partition as usize],
            ..self.routing.first_checkpoint(self.input_topic_id.clone(), store_id)
        };
        changelog::to_bytes(&CHECKPOINT, &checkpoint)
    }
}

/// Notes the gap in a venue's head, and skips every number that the venue may have given out in it. The skip grows with
/// time, so a second restore of the same backup also passes those of the first.
fn after_gap(stored: &[u8], gap: Gap) -> Result<Vec<u8>, Damage> {
    let mut head = changelog::read(&HEAD, stored)?;
    let skipped_ms = gap.until.ms_since(gap.from).clamp(0, MOST_SKIP_MS) + LEAST_SKIP_MS;
    head.next_serial = head.next_serial.saturating_add(skipped_ms * MAX_SERIALS_PER_MS);
    head.gap = Some(gap);
    Ok(changelog::to_bytes(&HEAD, &head))
}
