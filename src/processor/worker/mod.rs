//! All decisions of one of a processor's loops: what to apply, when to commit, and what to do when that fails or
//! the group takes its partitions away.
//!
//! A [`Worker`] reads no clock and does no I/O. Its caller tells it what has happened through the
//! `on_` methods, and carries out the [`Action`]s that it gives back. `driver.rs` does that with Kafka
//! and sled, and the crash simulation with models of them. One round is:
//!
//! 1. Pass on what the committer and the restorer have reported, and call [`Worker::begin_round`].
//! 2. Carry out the actions.
//! 3. While [`Worker::wants_input`], pass on what the [`Inbox`] has.
//! 4. Call [`Worker::end_round`], and carry out the actions.

mod action;
mod fencings;
mod inbox;
mod owned;
mod relay;
mod succession;

use std::collections::HashMap;
use std::mem;
use std::time::{Duration, Instant};

use metrics::counter;

pub use action::{Action, Kept};
pub use fencings::{Fencings, Session};
pub use inbox::{Flow, Inbox, Waiting};
pub use owned::Restored;
pub use relay::Receipts;
pub use succession::{Admission, Entry, Peer, partitions_in_reach};

use super::Failure;
use crate::engine::{Applied, Batch, Input, Rules};
use crate::values::{Id, Time};
use crate::wire::SchemaRef;
use action::Actions;
use owned::Owned;

/// A batch that is neither full nor out of input is committed at this age.
const MAX_BATCH_AGE: Duration = Duration::from_millis(500);
/// While others wait for each commit, one partition may add so many records to a batch, or so many for each millisecond that
/// the last commit took. So it makes a commit slower by a part, however far away the brokers are.
const LEAST_RATION: usize = 3000;
const RATION_PER_MS: usize = 50;
/// This is longer than all of a commit's own timeouts together, so librdkafka has hung.
pub const COMMIT_IS_STUCK: Duration = Duration::from_secs(25);

pub struct Worker<M: Rules> {
    settings: Settings,
    owned: Owned<M>,
    is_assigned: bool,
    /// The batch that is being filled.
    open: Box<Batch>,
    /// The last batch that committed, whose memory the next one takes over.
    spare: Option<Box<Batch>>,
    opened_at: Instant,
    /// How large a batch may grow at present. It shrinks after a failed commit.
    batch_records: usize,
    /// How much of a batch one partition may take, if it is rationed.
    ration: usize,
    commit: Commit,
    /// Whether a record is waiting behind more deadlines than one batch could take.
    is_record_waiting: bool,
    /// Whether the live partitions have changed since the consumer was last told where to read.
    must_refetch: bool,
    /// Whether all that is uncommitted is to be dropped, once the commit in flight is settled.
    must_discard: bool,
    /// This is set from when the partitions are revoked until they are released.
    leaving: Option<Leaving>,
    actions: Actions<M>,
}

#[derive(Clone)]
pub struct Settings {
    pub batch_records: std::ops::RangeInclusive<usize>,
    /// How much of a promoted standby is decoded in a round, besides what events and deadlines need.
    pub entities_woken_per_round: usize,
    pub snapshot_interval: Duration,
    /// A partition is not read while its messages for others take more memory than this.
    pub max_outbox_bytes: usize,
    pub accept_input_loss: bool,
    /// Whether the broker gives topics ids, by which a recreated input would have been noticed.
    pub has_topic_ids: bool,
}

/// The two clocks of a worker. The wall clock may jump, and the other only measures spans.
#[derive(Clone, Copy)]
pub struct Now {
    pub wall: Time,
    pub instant: Instant,
}

/// What the caller knows at the end of a round.
#[derive(Clone, Copy)]
pub struct Round {
    /// Whether the input has run dry, if only for one partition, or the batch has no room for it.
    pub wants_commit: bool,
    /// Whether the local store can take another snapshot.
    pub is_store_rested: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Commit {
    /// The producers have yet to reach the broker. Nothing is fetched meanwhile.
    Starting {
        /// Whether the producers before them were given up in the middle of a commit.
        may_old_one_commit: bool,
    },
    Idle,
    InFlight {
        since: Instant,
    },
}

struct Leaving {
    /// Whether the open batch is still to be committed first.
    commits_the_rest: bool,
}

impl<M: Rules> Worker<M> {
    pub fn new(settings: Settings, now: Instant) -> Self {
        let batch_records = *settings.batch_records.end();
        let mut open = Box::new(Batch::default());
        open.reset(batch_records);
        Self {
            settings,
            owned: Owned::new(),
            is_assigned: false,
            open,
            spare: None,
            opened_at: now,
            batch_records,
            ration: LEAST_RATION,
            commit: Commit::Starting { may_old_one_commit: false },
            is_record_waiting: false,
            must_refetch: false,
            must_discard: false,
            leaving: None,
            actions: Actions::new(),
        }
    }

    pub fn next_action(&mut self) -> Option<Action<M>> {
        self.actions.pop_front()
    }

    /// Goes on with whatever was waiting for a commit, and says where to read if that has changed.
    pub fn begin_round(&mut self, now: Instant) {
        if matches!(self.commit, Commit::InFlight { since } if now - since > COMMIT_IS_STUCK) {
            self.start_again("the commit is stuck", true);
        }
        if !self.is_committing() {
            self.finish_draining(now);
        }
        if !self.is_draining() && mem::take(&mut self.must_refetch) {
            self.refetch();
        }
    }

    /// Whether the consumer may be polled. Otherwise the worker waits for a commit, or for the next round.
    pub fn wants_input(&self) -> bool {
        !self.is_draining() && !self.must_refetch && !self.open.is_full()
    }

    /// Hands the open batch over if it is time to, and does the chores.
    pub fn end_round(&mut self, Now { wall, instant }: Now, round: Round) -> Result<(), Failure> {
        // A step that has failed may have left its partition half changed, so nothing may look at it.
        if self.is_draining() {
            return Ok(());
        }
        // Chores can be long, and must not delay the partitions that are being taken over.
        let has_time = !self.owned.is_taking_over(instant);
        self.owned.wake(if has_time { self.settings.entities_woken_per_round } else { 0 }, &mut self.actions)?;
        if self.commit == Commit::Idle && (round.wants_commit || instant - self.opened_at > MAX_BATCH_AGE) {
            self.hand_over(instant);
        }
        if round.is_store_rested && has_time {
            self.owned.take_snapshot(self.settings.snapshot_interval, instant, &mut self.actions);
        }
        self.owned.rank(instant, &mut self.actions);
        self.owned.send_ticks(wall, instant, &mut self.actions);
        self.owned.relay_messages(instant, &mut self.actions);
        Ok(())
    }

    pub fn on_assigned(&mut self, partitions: &[i32]) {
        self.is_assigned = true;
        self.owned.assign(partitions, &mut self.actions);
    }

    /// Begins to give up all partitions, which ends with [`Action::Release`]. Unless they are `lost`
    /// to another worker already, the work that was done on them is committed first.
    pub fn on_revoked(&mut self, lost: bool) {
        self.leaving = Some(Leaving { commits_the_rest: !lost });
    }

    /// Stores the partitions that were given up and will not come back.
    pub fn save_released(&mut self) {
        self.owned.save_parked(&mut self.actions);
    }

    pub fn on_restored(&mut self, restored: Restored<M>) {
        self.must_refetch |= self.owned.install(restored, &mut self.actions);
    }

    /// Whether this partition's records are applied. Others are left from a fetch that is about to be replaced.
    pub fn is_reading(&self, partition: i32) -> bool {
        self.owned.live.get(&partition).is_some_and(|live| !live.is_held_up())
    }

    /// Applies a record of a partition that is being read. After [`Applied::BatchFull`] it must be
    /// given again before any other of its partition, unless an [`Action::Fetch`] comes first.
    ///
    /// For a partition that `is_rationed`, the batch is full sooner than for the others.
    pub fn on_record(&mut self, partition: i32, input: &Input<'_>, wall: Time, is_rationed: bool) -> Applied {
        let live = self.owned.live.get_mut(&partition).expect("only a live partition is read");
        live.has_fetched = true;
        let room = is_rationed.then(|| self.ration.saturating_sub(live.records_in_batch));
        let (applied, records) = self.open.with_room(room, |batch| live.partition.apply(input, wall, batch));
        live.records_in_batch += records;
        self.is_record_waiting = applied == Applied::BatchFull;
        if live.partition.mailbox().waiting_bytes() > self.settings.max_outbox_bytes {
            live.is_choked = true;
            self.must_refetch = true;
        }
        applied
    }

    /// Takes the result of an [`Action::Relay`], and returns whether that has changed the partition.
    ///
    /// Only committed messages are relayed, so the result holds even if the partition was restored meanwhile.
    pub fn on_relayed(&mut self, receipts: &Receipts, now: Instant) -> bool {
        let is_draining = self.is_draining();
        let Some(live) = self.owned.live.get_mut(&receipts.from) else { return false };
        live.relay.on_receipts(receipts, now);
        let Some(last) = receipts.last_delivered().filter(|_| !is_draining) else { return false };
        let is_changed = live.partition.forget_delivered(receipts.to, last, &mut self.open);
        if live.is_choked && live.partition.mailbox().waiting_bytes() <= self.settings.max_outbox_bytes / 2 {
            live.is_choked = false;
            self.must_refetch = true;
        }
        is_changed
    }

    pub fn on_partition_end(&mut self, partition: i32) {
        self.owned.live.entry(partition).and_modify(|live| live.has_fetched = true);
    }

    /// Takes the consumer's position. The markers of producers' transactions are never polled. Left
    /// behind, they would look like lag, and like lost input once retention had deleted them.
    pub fn on_position(&mut self, partition: i32, position: i64) {
        let is_position_current = !self.is_record_waiting && !self.must_refetch && !self.is_draining();
        if let Some(live) = self.owned.live.get_mut(&partition)
            && is_position_current
            && live.has_fetched
            && !live.is_held_up()
            && position > live.partition.checkpoint().next_offset
        {
            live.partition.move_to(position);
        }
    }

    /// Stops reading a partition whose next record needs a schema that has yet to be fetched.
    pub fn on_schema_missing(&mut self, partition: i32, schema: SchemaRef) {
        self.owned.live.entry(partition).and_modify(|live| live.awaited_schema = Some(schema));
        self.must_refetch = true;
    }

    /// Goes on reading the partitions whose schemas the registry has answered for.
    pub fn on_schemas(&mut self, is_answered: impl Fn(SchemaRef) -> bool) {
        for live in self.owned.live.values_mut() {
            self.must_refetch |= live.awaited_schema.take_if(|schema| is_answered(*schema)).is_some();
        }
    }

    /// Takes the first and the end offset of each live partition of the input, after the consumer has
    /// found some position out of range. If the broker gave none, fetching will raise the matter again.
    pub fn on_out_of_range(&mut self, bounds: impl IntoIterator<Item = (i32, (i64, i64))>) -> Result<(), Failure> {
        self.must_refetch = true;
        for (partition, (first, end)) in bounds {
            let Some(live) = self.owned.live.get_mut(&partition) else { continue };
            let wanted = live.partition.checkpoint().next_offset;
            if (first..=end).contains(&wanted) {
                continue;
            }
            if !self.settings.accept_input_loss {
                return Err(Failure::InputLost { partition, wanted, first, end });
            }
            // Where topics have no ids, a shorter log is most likely a new one.
            let resume = if self.settings.has_topic_ids { wanted.clamp(first, end) } else { first };
            tracing::warn!(partition, wanted, resume, "going on although input is lost");
            counter!("maitred_skipped_offsets_total").increment((resume - wanted).max(0).cast_unsigned());
            live.partition.move_to(resume);
        }
        Ok(())
    }

    /// Takes the news that the rules have panicked. All that is uncommitted is done again.
    pub fn on_step_failed(&mut self) {
        self.must_discard = true;
    }

    pub fn on_committer_ready(&mut self) {
        // A commit that was stuck may have gone through after its partitions were restored. Only now
        // is it fenced, so they are checked against the changelog once more.
        if self.commit == (Commit::Starting { may_old_one_commit: true }) && self.is_assigned {
            self.discard_uncommitted();
            let partitions = self.owned.numbers();
            self.owned.revoke(&mut self.actions);
            self.owned.assign(&partitions, &mut self.actions);
        }
        self.commit = Commit::Idle;
        self.must_refetch = true;
    }

    /// Takes a batch back, with the changelog offset of each partition's checkpoint in it.
    pub fn on_committed(&mut self, mut batch: Box<Batch>, checkpoint_offsets: &HashMap<i32, i64>, now: Instant) {
        if let Commit::InFlight { since } = self.commit {
            self.ration = LEAST_RATION.max((now - since).as_millis() as usize * RATION_PER_MS);
        }
        for progress in batch.progress.drain(..) {
            let checkpoint_offset = checkpoint_offsets[&progress.partition];
            self.owned.on_committed(progress, checkpoint_offset, &mut self.actions);
        }
        for dead in &batch.dead_letters {
            let cause: &str = dead.why.cause.into();
            tracing::warn!(partition = dead.partition, offset = dead.offset, cause, "dead letter");
        }
        let grown = self.batch_records + self.batch_records.div_ceil(8);
        self.batch_records = grown.min(*self.settings.batch_records.end());
        self.commit = Commit::Idle;
        self.spare = Some(batch);
    }

    /// Takes the news that a commit has failed, or that its result is unknown.
    pub fn on_commit_failed(&mut self, why: &str) {
        self.start_again(why, false);
    }

    /// Whether it is giving up its partitions, or its uncommitted work, and takes no input until it has.
    pub fn is_draining(&self) -> bool {
        self.must_discard || self.leaving.is_some()
    }

    pub fn is_committing(&self) -> bool {
        matches!(self.commit, Commit::InFlight { .. })
    }

    pub fn open_batch(&self) -> &Batch {
        &self.open
    }

    /// Whether it has its partitions, has restored them all, and can commit.
    pub fn is_settled(&self) -> bool {
        self.is_assigned && !self.is_starting() && self.owned.restoring() == 0
    }

    pub fn restoring(&self) -> usize {
        self.owned.restoring()
    }

    /// Lists the live partitions, each with the input offset that has been committed.
    pub fn committed_offsets(&self) -> Vec<(i32, i64)> {
        self.owned.live.iter().map(|(number, live)| (*number, live.committed)).collect()
    }

    pub fn messages_waiting(&self) -> usize {
        self.owned.live.values().map(|live| live.partition.mailbox().waiting()).sum()
    }

    pub fn suspended_venues(&self) -> Vec<&Id> {
        self.owned.live.values().flat_map(|live| live.partition.suspended()).collect()
    }

    fn is_starting(&self) -> bool {
        matches!(self.commit, Commit::Starting { .. })
    }

    /// Takes the next step in dropping a failed step's work or in leaving. No commit may be in flight.
    fn finish_draining(&mut self, now: Instant) {
        if mem::take(&mut self.must_discard) {
            self.discard_uncommitted();
        }
        let Some(leaving) = &mut self.leaving else { return };
        if mem::take(&mut leaving.commits_the_rest) && self.commit == Commit::Idle {
            self.hand_over(now);
        }
        // Brokers check membership and not ownership, so nothing may be left to commit afterwards.
        if !self.is_committing() {
            self.discard_uncommitted();
            self.owned.revoke(&mut self.actions);
            self.is_assigned = false;
            self.leaving = None;
            self.actions.push_back(Action::Release);
        }
    }

    /// Reads each live partition from just after what its state reflects. This follows every
    /// change to the live partitions, before the next poll, so no record can be passed over.
    fn refetch(&mut self) {
        self.is_record_waiting = false;
        self.owned.live.values_mut().for_each(|live| live.has_fetched = false);
        if self.is_assigned {
            let wanted = self.owned.live.iter().filter(|(_, live)| !self.is_starting() && !live.is_held_up());
            let positions = wanted.map(|(number, live)| (*number, live.partition.checkpoint().next_offset));
            self.actions.push_back(Action::Fetch(positions.collect()));
        }
    }

    fn hand_over(&mut self, now: Instant) {
        self.opened_at = now;
        if !self.is_assigned || !self.owned.has_unsealed_work() {
            return;
        }
        self.owned.seal(&mut self.open);
        let mut next = self.spare.take().unwrap_or_default();
        next.reset(self.batch_records);
        self.actions.push_back(Action::Commit(mem::replace(&mut self.open, next)));
        self.commit = Commit::InFlight { since: now };
    }

    /// This is the one answer to every failed commit, whose result may be unknown: forget what was
    /// not known to be committed, let a new producer settle the transaction, and restore.
    fn start_again(&mut self, why: &str, may_old_one_commit: bool) {
        tracing::warn!("{why}; going back to the last commit");
        counter!("maitred_failed_commits_total").increment(1);
        // On a slow link the same batch would time out for ever.
        self.batch_records = (self.batch_records / 2).max(*self.settings.batch_records.start());
        self.discard_uncommitted();
        self.actions.push_back(Action::RestartCommitter);
        self.commit = Commit::Starting { may_old_one_commit };
    }

    fn discard_uncommitted(&mut self) {
        self.owned.discard_uncommitted(&mut self.actions);
        self.open.reset(self.batch_records);
        self.must_refetch = true;
    }
}
