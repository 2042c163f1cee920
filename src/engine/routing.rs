//! Maps venue ids to partitions, and records that mapping with each committed offset so that a change is noticed.

use std::fmt;
use std::str::FromStr;

use compact_str::ToCompactString;

use super::changelog::{Checkpoint, CheckpointId};
use crate::values::{Id, Time};

/// How keys map to partitions. State stays where it was written, so this may never change.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Routing {
    pub partitions: i32,
    pub partitioner: Partitioner,
}

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    clap::ValueEnum,
    strum::Display,
    strum::EnumString,
    serde::Serialize,
    serde::Deserialize,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Partitioner {
    /// The default of Java clients; `murmur2_random` in librdkafka
    Murmur2,
    /// The default of librdkafka clients (`consistent_random`)
    Crc32,
}

/// The metadata that is committed with an input offset. It names the checkpoint of the same transaction, the
/// routing by which the state was written, and the worker that wrote it.
pub struct OffsetNote {
    pub checkpoint_id: CheckpointId,
    pub routing: Routing,
    /// The worker's id and the index of its loop. Releases before format 4 do not give them.
    pub writer: Option<(String, usize)>,
}

impl fmt::Display for OffsetNote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.checkpoint_id, self.routing.partitions, self.routing.partitioner)?;
        self.writer.iter().try_for_each(|(worker, loop_index)| write!(f, ":{worker}:{loop_index}"))
    }
}

impl FromStr for OffsetNote {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        fn next<'a, T: FromStr>(fields: &mut impl Iterator<Item = &'a str>) -> Result<T, ()> {
            fields.next().and_then(|field| field.parse().ok()).ok_or(())
        }
        let fields = &mut text.split(':');
        Ok(Self {
            checkpoint_id: CheckpointId { store_id: next(fields)?, sequence: next(fields)? },
            routing: Routing { partitions: next(fields)?, partitioner: next(fields)? },
            writer: next(fields).ok().zip(next(fields).ok()),
        })
    }
}

impl Routing {
    /// Returns the checkpoint of a partition that has no history.
    pub(super) fn first_checkpoint(self, input_topic_id: Id, store_id: i64) -> Checkpoint {
        Checkpoint {
            store_id,
            sequence: 0,
            next_offset: 0,
            clock: Time::default(),
            partitions: self.partitions,
            partitioner: self.partitioner.to_compact_string(),
            input_topic_id,
            digest: 0,
        }
    }

    pub fn partition_of(self, key: &[u8]) -> i32 {
        let hash = match self.partitioner {
            Partitioner::Murmur2 => murmur2::murmur2(key, murmur2::KAFKA_SEED) & 0x7fff_ffff,
            Partitioner::Crc32 => crc32fast::hash(key),
        };
        (hash % self.partitions.unsigned_abs()).cast_signed()
    }
}
