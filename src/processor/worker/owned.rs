//! The partitions that a worker has, from assignment through restore to revocation.

use std::collections::BTreeMap;
use std::mem;
use std::time::{Duration, Instant};

use super::action::{Action, Actions};
use super::relay::Relay;
use crate::engine::{Batch, Partition, Progress, Rules, Snapshot};
use crate::processor::Failure;
use crate::values::{Id, Time};
use crate::wire::SchemaRef;

const FIRST_COMMIT_WITHIN: Duration = Duration::from_millis(400);
const RANKING_INTERVAL: Duration = Duration::from_secs(1);
/// If a tick is lost, its deadline is still overdue after this long, and another is sent.
const TICK_INTERVAL: Duration = Duration::from_secs(1);

/// This is well below what the producer can queue, so that relaying never blocks the loop.
const MAX_MESSAGES_IN_FLIGHT: usize = 40_000;

pub struct Owned<M: Rules> {
    pub live: BTreeMap<i32, Live<M>>,
    /// The ticket of each restore that is under way.
    restoring: BTreeMap<i32, u64>,
    /// These were revoked, and are kept until the next assignment shows whether they come straight back.
    parked: BTreeMap<i32, Live<M>>,
    /// A snapshot that waits for its checkpoint to commit.
    snapshot: Option<Snapshot>,
    last_ticket: u64,
    /// When a restore was last seen to be under way.
    restoring_at: Option<Instant>,
}

pub struct Live<M: Rules> {
    pub partition: Box<Partition<M>>,
    /// The input offset that has been committed.
    pub committed: i64,
    /// Whether anything has come since fetching last began. Until then the consumer's position may be an old one.
    pub has_fetched: bool,
    /// The next record names this schema, so nothing is read until the registry has answered.
    pub awaited_schema: Option<SchemaRef>,
    /// So many of its messages are waiting that nothing is read until half of them have left.
    pub is_choked: bool,
    pub relay: Relay,
    /// How many records it has added to the open batch.
    pub records_in_batch: usize,
    ticked_at: Option<Instant>,
    /// When it was last ranked, and its checkpoint's sequence then.
    ranked: Option<(Instant, i64)>,
    /// A ranking that waits for its checkpoint to commit.
    leaders: Option<Vec<(i64, Id)>>,
    /// Whether it has a share in the batch that is being committed.
    is_in_flight: bool,
    checkpoint_offset: Option<i64>,
    saved_at: Option<Instant>,
}

/// The result of an [`Action::Restore`].
pub struct Restored<M: Rules> {
    pub ticket: u64,
    pub number: i32,
    pub partition: Box<Partition<M>>,
    /// A partition with no history has no checkpoint.
    pub checkpoint_offset: Option<i64>,
}

impl<M: Rules> Owned<M> {
    pub fn new() -> Self {
        Self {
            live: BTreeMap::new(),
            restoring: BTreeMap::new(),
            parked: BTreeMap::new(),
            snapshot: None,
            last_ticket: 0,
            restoring_at: None,
        }
    }

    pub fn restoring(&self) -> usize {
        self.restoring.len()
    }

    /// Whether partitions are being restored, or may have yet to make their first commit since.
    pub fn is_taking_over(&mut self, now: Instant) -> bool {
        if !self.restoring.is_empty() {
            self.restoring_at = Some(now);
        }
        !has_passed(FIRST_COMMIT_WITHIN, self.restoring_at, now)
    }

    /// Lists the partitions that are live or being restored.
    pub fn numbers(&self) -> Vec<i32> {
        self.live.keys().chain(self.restoring.keys()).copied().collect()
    }

    /// Even a partition that comes straight back is checked against the changelog: another
    /// worker may have had it in a generation that this one missed.
    pub fn assign(&mut self, partitions: &[i32], actions: &mut Actions<M>) {
        for &number in partitions {
            let kept = self.parked.remove(&number);
            self.restore(number, kept, actions);
        }
        self.save_parked(actions);
        actions.push_back(Action::StandBy(partitions.iter().copied().collect()));
    }

    /// Everything uncommitted must have been committed or discarded.
    pub fn revoke(&mut self, actions: &mut Actions<M>) {
        actions.push_back(Action::AbandonRestores);
        self.restoring.clear();
        for (number, live) in mem::take(&mut self.live) {
            assert!(!live.is_ahead(), "only committed state outlives an assignment");
            actions.push_back(Action::ForgetGauges(number));
            self.parked.insert(number, live);
        }
    }

    pub fn save_parked(&mut self, actions: &mut Actions<M>) {
        for live in mem::take(&mut self.parked).into_values() {
            actions.extend(live.checkpoint_offset.map(|offset| Action::Retire((live.partition, offset))));
        }
    }

    /// Makes a restored partition live. Returns `false` if the restore is no longer wanted.
    pub fn install(&mut self, restored: Restored<M>, actions: &mut Actions<M>) -> bool {
        let Restored { ticket, number, mut partition, checkpoint_offset } = restored;
        if self.restoring.get(&number) != Some(&ticket) {
            return false;
        }
        self.restoring.remove(&number);
        // These levels count every venue that is awake, so none may be added again.
        partition.take_woken().ok();
        actions.push_back(Action::Measure(number, Box::new(partition.levels())));
        let live = Live {
            committed: partition.checkpoint().next_offset,
            is_choked: false,
            records_in_batch: 0,
            relay: Relay::new(partition.mailbox().last_sent()),
            partition,
            has_fetched: false,
            awaited_schema: None,
            ticked_at: None,
            ranked: None,
            leaders: None,
            is_in_flight: false,
            checkpoint_offset,
            saved_at: None,
        };
        self.live.insert(number, live);
        true
    }

    pub fn has_unsealed_work(&self) -> bool {
        self.live.values().any(|live| live.partition.has_share())
    }

    pub fn seal(&mut self, batch: &mut Batch) {
        for live in self.live.values_mut() {
            live.is_in_flight = live.partition.has_share();
            live.records_in_batch = 0;
            live.partition.seal(batch);
        }
    }

    pub fn on_committed(&mut self, progress: Progress, checkpoint_offset: i64, actions: &mut Actions<M>) {
        let live = self.live.get_mut(&progress.partition).expect("a partition stays until its commit is settled");
        live.committed = progress.next_offset;
        live.relay.committed = progress.last_message;
        live.checkpoint_offset = Some(checkpoint_offset);
        live.is_in_flight = false;
        actions.push_back(Action::Measure(progress.partition, Box::new(progress.measurements)));
        actions.extend(live.leaders.take().map(|leaders| Action::Rank(progress.partition, leaders)));
        self.save_if_committed(actions);
    }

    /// Drops every partition that is ahead of its last known commit. The changelog will say
    /// where each really stands.
    pub fn discard_uncommitted(&mut self, actions: &mut Actions<M>) {
        let ahead = Vec::from_iter(self.live.extract_if(.., |_, live| live.is_ahead()).map(|(number, _)| number));
        for number in ahead {
            self.snapshot.take_if(|snapshot| snapshot.partition == number);
            actions.push_back(Action::ForgetGauges(number));
            self.restore(number, None, actions);
        }
    }

    /// Wakes about so many entities of sleeping venues, and shows the gauges of all venues that have woken.
    pub fn wake(&mut self, mut entities: usize, actions: &mut Actions<M>) -> Result<(), Failure> {
        for (&number, live) in &mut self.live {
            entities = entities.saturating_sub(live.partition.wake_some(entities));
            let woken =
                live.partition.take_woken().map_err(|why| Failure::Restore { partition: number, why: why.into() })?;
            if let Some(levels) = woken {
                actions.push_back(Action::Measure(number, Box::new(levels)));
                live.ranked.take_if(|_| !live.partition.has_sleepers());
            }
        }
        Ok(())
    }

    /// Snapshots the partition that has waited longest, one at a time so that the loop's pause is short.
    pub fn take_snapshot(&mut self, interval: Duration, now: Instant, actions: &mut Actions<M>) {
        let is_due = |live: &&mut Live<M>| live.partition.can_snapshot() && has_passed(interval, live.saved_at, now);
        if self.snapshot.is_none()
            && let Some(live) = self.live.values_mut().filter(is_due).min_by_key(|live| live.saved_at)
        {
            live.saved_at = Some(now);
            self.snapshot = live.partition.snapshot();
            self.save_if_committed(actions);
        }
    }

    /// Looks at partitions only as they were sealed, so that what is shown has committed.
    pub fn rank(&mut self, now: Instant, actions: &mut Actions<M>) {
        for (&number, live) in &mut self.live {
            let sequence = live.partition.checkpoint().sequence;
            let is_due = live.ranked.is_none_or(|(at, then)| then != sequence && now - at >= RANKING_INTERVAL);
            if is_due && !live.partition.has_share() {
                live.ranked = Some((now, sequence));
                if live.is_in_flight {
                    live.leaders = Some(live.partition.leaders());
                } else {
                    actions.push_back(Action::Rank(number, live.partition.leaders()));
                }
            }
        }
    }

    /// A deadline fires only when the log passes it. A tick makes the log do so, and queues
    /// behind any event that was in time.
    pub fn send_ticks(&mut self, wall: Time, now: Instant, actions: &mut Actions<M>) {
        for (&partition, live) in &mut self.live {
            if !live.is_held_up()
                && let Some(venue_id) = live.partition.overdue(wall)
                && has_passed(TICK_INTERVAL, live.ticked_at, now)
            {
                live.ticked_at = Some(now);
                actions.push_back(Action::Tick { partition, venue_id: venue_id.clone() });
            }
        }
    }

    pub fn relay_messages(&mut self, now: Instant, actions: &mut Actions<M>) {
        let budget = MAX_MESSAGES_IN_FLIGHT / self.live.len().max(1);
        for live in self.live.values_mut().filter(|live| live.partition.mailbox().waiting() > 0) {
            live.relay.send(&live.partition, budget, now, actions);
        }
    }

    /// Kafka goes first. After a crash the changelog brings the store up to date, whereas the other
    /// order would keep tables that were given out by a transaction that never committed.
    fn save_if_committed(&mut self, actions: &mut Actions<M>) {
        if let Some(snapshot) = self.snapshot.take_if(|snapshot| !self.live[&snapshot.partition].is_in_flight) {
            let offset = self.live[&snapshot.partition].checkpoint_offset.expect("a snapshot is of a checkpoint");
            actions.push_back(Action::Save(Box::new(snapshot), offset));
        }
    }

    fn restore(&mut self, number: i32, kept: Option<Live<M>>, actions: &mut Actions<M>) {
        self.last_ticket += 1;
        self.restoring.insert(number, self.last_ticket);
        let kept = kept.and_then(|live| Some((live.partition, live.checkpoint_offset?)));
        actions.push_back(Action::Restore { ticket: self.last_ticket, number, kept });
    }
}

impl<M: Rules> Live<M> {
    /// Whether its input is not being read for now.
    pub fn is_held_up(&self) -> bool {
        self.awaited_schema.is_some() || self.is_choked
    }

    fn is_ahead(&self) -> bool {
        self.is_in_flight || self.partition.has_share()
    }
}

fn has_passed(interval: Duration, since: Option<Instant>, now: Instant) -> bool {
    since.is_none_or(|since| now - since >= interval)
}
