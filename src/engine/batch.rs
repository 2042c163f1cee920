//! Collects the records and input positions that one Kafka transaction will commit.

use std::ops::Range;

use super::changelog::CheckpointId;
use super::metrics::Measurements;
use crate::values::Time;
use crate::wire::BadRecord;

/// Everything that one Kafka transaction commits. A new batch counts as full until [`Batch::reset`] gives it a limit.
#[derive(Default)]
pub struct Batch {
    /// The keys and values of all records lie end to end here, so that a record needs no allocation of its own.
    bytes: Vec<u8>,
    spans: Vec<RecordSpan>,
    pub dead_letters: Vec<DeadLetter>,
    /// This has one entry for each partition that has sealed work into the batch.
    pub progress: Vec<Progress>,
    /// This counts the records that sealing will add as well as those already here.
    load: usize,
    max_load: usize,
    /// While this is set, the batch also counts as full from this load on.
    ceiling: Option<usize>,
}

/// Says where a record goes, and where its key and value lie in the batch's bytes.
struct RecordSpan {
    topic: Topic,
    partition: i32,
    key: Range<u32>,
    /// The value begins where the key ends. This is `None` for a tombstone.
    value_end: Option<u32>,
}

/// A record to be produced. It goes to the partition with the same number as the input that caused it.
#[derive(Debug, PartialEq)]
pub struct Record<'a> {
    pub topic: Topic,
    pub partition: i32,
    pub key: &'a [u8],
    pub value: Option<&'a [u8]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Topic {
    Outcomes,
    Notifications,
    Payments,
    History,
    State,
}

/// A copy of an input record that could not be applied, with the reason.
#[derive(Debug)]
pub struct DeadLetter {
    pub partition: i32,
    pub offset: i64,
    pub appended_at: Time,
    pub key: Option<Vec<u8>>,
    pub value: Option<Vec<u8>>,
    pub schema_header: Option<Vec<u8>>,
    pub why: BadRecord,
}

/// Where a partition will stand once the batch has committed.
pub struct Progress {
    pub partition: i32,
    pub next_offset: i64,
    pub checkpoint_id: CheckpointId,
    /// The number of the partition's latest message, up to which it may then relay them.
    pub last_message: i64,
    pub measurements: Measurements,
}

impl Batch {
    /// A record counts once more for every so many bytes, so that one limit bounds both number and size.
    const BYTES_PER_LOAD: usize = 512;

    #[cfg(test)]
    pub fn max_records(&self) -> usize {
        self.max_load
    }

    #[cfg(test)]
    pub fn is_empty(&self) -> bool {
        self.load == 0
    }

    pub fn is_full(&self) -> bool {
        self.load >= self.max_load || self.ceiling.is_some_and(|ceiling| self.load >= ceiling)
    }

    /// Lets `fill` add about `room` records at most, and returns its result with how many it has added.
    pub fn with_room<T>(&mut self, room: Option<usize>, fill: impl FnOnce(&mut Self) -> T) -> (T, usize) {
        let before = self.load;
        self.ceiling = room.map(|room| before + room);
        let result = fill(self);
        self.ceiling = None;
        (result, self.load - before)
    }

    /// Empties the batch and keeps its memory. It will be full at about `max_records`, and may go beyond that because
    /// one step of the rules is never split between batches.
    pub fn reset(&mut self, max_records: usize) {
        self.bytes.clear();
        self.spans.clear();
        self.dead_letters.clear();
        self.progress.clear();
        self.load = 0;
        self.max_load = max_records;
        self.ceiling = None;
    }

    pub fn records(&self) -> impl Iterator<Item = Record<'_>> {
        self.spans.iter().map(|span| Record {
            topic: span.topic,
            partition: span.partition,
            key: &self.bytes[span.key.start as usize..span.key.end as usize],
            value: span.value_end.map(|end| &self.bytes[span.key.end as usize..end as usize]),
        })
    }

    /// Counts a record of this size towards the limit, whether it is already here or sealing will add it.
    pub(super) fn weigh(&mut self, bytes: usize) {
        self.load += 1 + bytes / Self::BYTES_PER_LOAD;
    }

    pub(super) fn push(&mut self, topic: Topic, partition: i32, key: &[u8], value: Option<&[u8]>) {
        let start = self.append(&[]);
        let key_end = self.append(key);
        let value_end = value.map(|value| self.append(value));
        self.spans.push(RecordSpan { topic, partition, key: start..key_end, value_end });
        self.weigh(key.len() + value.map_or(0, <[u8]>::len));
    }

    /// Appends the bytes, and returns the position at which they end.
    fn append(&mut self, bytes: &[u8]) -> u32 {
        self.bytes.extend_from_slice(bytes);
        u32::try_from(self.bytes.len()).expect("a batch is full long before 4 GiB")
    }
}
