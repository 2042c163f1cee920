//! The topics, as a reader of committed records sees them.

use std::collections::{BTreeMap, HashSet};

use crate::audit::{self, Audited, EvidenceOf, Route};
use crate::engine::changelog::{self, PROBE_KEY};
use crate::engine::{Batch, CheckpointId, Input, Progress, Restore, Rules, Topic};
use crate::values::Time;
use crate::{notification, payment};

/// The partitions of one number, of all topics.
pub struct Logs<R: Audited> {
    /// The checkpoint that the group's committed offset names.
    pub group_offset: Option<CheckpointId>,
    pub evidence: EvidenceOf<R>,
    /// The offset of the last tombstone that compaction has dropped.
    pub last_lost_tombstone: Option<i64>,
    inputs: Vec<(Time, String, Vec<u8>, Route)>,
    changelog: BTreeMap<i64, (Vec<u8>, Option<Vec<u8>>)>,
    changelog_end: i64,
    /// The changelog offset of each checkpoint that has committed, by its sequence.
    checkpoints: BTreeMap<i64, i64>,
}

impl<R: Audited + Rules> Logs<R> {
    pub fn new() -> Self {
        Self {
            group_offset: None,
            evidence: EvidenceOf::<R> { notified_to: i64::MAX, ordered_to: i64::MAX, ..Default::default() },
            last_lost_tombstone: None,
            inputs: Vec::new(),
            changelog: BTreeMap::new(),
            changelog_end: 0,
            checkpoints: BTreeMap::new(),
        }
    }

    /// Returns the record's offset.
    pub fn append(&mut self, now: Time, key: &str, value: Vec<u8>, route: Route) -> i64 {
        self.evidence.inputs.push(audit::read_input::<R>(now, Some(key.as_bytes()), Some(&value[..]).into(), route));
        self.inputs.push((now, key.to_owned(), value, route));
        self.inputs.len() as i64 - 1
    }

    pub fn input(&self, offset: i64) -> Option<Input<'_>> {
        let (appended_at, key, value, route) = self.inputs.get(offset as usize)?;
        let postmark = if let Route::Forwarded(postmark) = route { Some(*postmark) } else { None };
        let payload = Some(&value[..]).into();
        Some(Input {
            offset,
            appended_at: *appended_at,
            key: Some(key.as_bytes()),
            payload,
            postmark,
            is_mapped: offset % 5 == 4,
        })
    }

    pub fn is_all_processed(&self) -> bool {
        self.evidence.processed_to == self.inputs.len() as i64
    }

    /// Commits this partition's share of a batch, and returns the changelog offset of its checkpoint.
    pub fn commit(&mut self, batch: &Batch, progress: &Progress) -> i64 {
        for record in batch.records().filter(|record| record.partition == progress.partition) {
            match record.topic {
                Topic::Outcomes => self.evidence.outcomes.push(R::outcome_codec().decode(record.value).unwrap()),
                Topic::Notifications => {
                    self.evidence.notifications.push(notification::CODEC.decode(record.value).unwrap())
                }
                Topic::Payments => self.evidence.orders.push(payment::ORDERS.decode(record.value).unwrap()),
                Topic::History => _ = crate::history::RECORDS.decode(record.value).unwrap(),
                Topic::State => self.log(record.key, record.value),
            }
        }
        for letter in batch.dead_letters.iter().filter(|letter| letter.partition == progress.partition) {
            self.evidence.dead_letters.push(letter.offset);
        }
        let checkpoint_offset = self.changelog_end - 1;
        self.group_offset = Some(progress.checkpoint_id);
        self.evidence.processed_to = progress.next_offset;
        self.checkpoints.insert(progress.checkpoint_id.sequence, checkpoint_offset);
        // The transaction's marker takes an offset.
        self.changelog_end += 1;
        checkpoint_offset
    }

    /// An aborted transaction leaves only a gap in the offsets.
    pub fn abort(&mut self, batch: &Batch) {
        self.changelog_end += batch.records().count() as i64 + 1;
    }

    /// Returns where a checkpoint is in the changelog, once it has committed.
    pub fn offset_of(&self, checkpoint: CheckpointId) -> Option<i64> {
        self.checkpoints.get(&checkpoint.sequence).copied()
    }

    /// Keeps only the last record of each key. Tombstones go at once, so a store that is behind may miss them.
    pub fn compact(&mut self) {
        let last_tombstone = self.changelog.iter().rfind(|(_, (_, value))| value.is_none()).map(|(offset, _)| *offset);
        self.last_lost_tombstone = last_tombstone.or(self.last_lost_tombstone);
        let mut later_keys = HashSet::new();
        let newest_first = std::mem::take(&mut self.changelog).into_iter().rev();
        self.changelog =
            newest_first.filter(|(_, (key, value))| later_keys.insert(key.clone()) && value.is_some()).collect();
    }

    pub fn probe_and_read(&mut self, restore: &mut Restore<R>) {
        self.log(PROBE_KEY, Some(&changelog::probe(Time::EPOCH)));
        self.read(restore, usize::MAX);
    }

    /// Gives a restore at most `limit` records, and returns whether it has come to the end.
    pub fn read(&self, restore: &mut Restore<R>, limit: usize) -> bool {
        let mut records = self.changelog.range(restore.next_offset()..);
        for (offset, (key, value)) in records.by_ref().take(limit) {
            restore.read(*offset, key, value.as_deref());
        }
        records.next().is_none()
    }

    fn log(&mut self, key: &[u8], value: Option<&[u8]>) {
        self.changelog.insert(self.changelog_end, (key.to_vec(), value.map(<[u8]>::to_vec)));
        self.changelog_end += 1;
    }
}
