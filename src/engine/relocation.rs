//! Deals a deployment's state out to the partitions of another.

use super::changelog::{self, CHECKPOINT, Checkpoint, CheckpointId};
use super::mailbox::MAILBOX_ID;
use super::replica::Replica;
use super::restore::{self, RestoreError};
use super::routing::Routing;
use crate::values::{Id, Time};

pub struct Relocation {
    routing: Routing,
    input_topic_id: Id,
    /// The digest of what each new partition has been given so far.
    digests: Vec<i64>,
    clock: Time,
    accept_input_loss: bool,
}

impl Relocation {
    /// Takes the routing and the input topic of the new deployment.
    pub fn new(routing: Routing, input_topic_id: Id, accept_input_loss: bool) -> Self {
        Self {
            routing,
            input_topic_id,
            digests: vec![0; routing.partitions as usize],
            clock: Time::default(),
            accept_input_loss,
        }
    }

    /// Checks that one old partition is whole, and gives `write` the new partition, key and value of
    /// each of its entities. No entity depends on where it is, so the bytes move as they are.
    pub fn take(
        &mut self,
        old: Replica,
        committed: Option<CheckpointId>,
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
                if venue.len() > 1 && !self.accept_input_loss {
                    return Err(RestoreError::MessagesWaiting);
                }
                continue;
            }
            let home = self.routing.partition_of(venue_id.as_bytes());
            let digest = &mut self.digests[home as usize];
            for (entity, record) in venue {
                key.clear();
                entity.write_key(&venue_id, &mut key);
                *digest = digest.wrapping_add(record.hash.into());
                write(home, &key, &record.value);
            }
        }
        Ok(())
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
