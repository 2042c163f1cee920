//! One run of a processor: the real worker, with a model of the driver and its threads.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::mem;

use rand::RngExt;
use rand::seq::IteratorRandom;

use super::transactions::{Call, Transaction};
use super::{PARTITIONS, STORE_ID, Simulated, World, config};
use crate::audit::Route;
use crate::engine::{Applied, Batch, Restore, Series, Snapshot, Verdict};
use crate::processor::worker::{Action, Now, Receipts, Restored, Round, Worker};
use crate::wire::Format;

pub struct Process<R: Simulated> {
    pub worker: Worker<R>,
    /// What the group has for it, which its steward passes on one at a time.
    pub group_events: VecDeque<GroupEvent>,
    /// The generation of the assignment that it believes it has.
    pub generation: Option<u64>,
    /// Whether it has heard that its partitions are revoked, and has yet to release them.
    pub is_leaving: bool,
    /// This names its present producers among all that there have been.
    pub committer: u64,
    pub is_committer_ready: bool,
    pub reports: VecDeque<Report>,
    /// The offset that each partition is read from next.
    pub fetching: BTreeMap<i32, i64>,
    pub restores: BTreeMap<i32, RestoreJob<R>>,
    pub standbys: BTreeMap<i32, Box<Restore<R>>>,
    /// The partitions of its last assignment.
    owned: BTreeSet<i32>,
    /// The snapshots that the store has yet to write.
    pub saves: VecDeque<(Box<Snapshot>, i64)>,
    /// The gauges that it shows for each partition.
    pub gauges: BTreeMap<i32, HashMap<Series, i64>>,
    /// The calls that have filled the open batch.
    calls: Vec<Call>,
    /// The results of its parcels that it has yet to hear of.
    pub receipts: VecDeque<Receipts>,
}

pub enum GroupEvent {
    Assigned(Vec<i32>, u64),
    Revoked { lost: bool },
}

/// What a committer has yet to tell its worker.
pub enum Report {
    Ready,
    Committed(Box<Batch>, HashMap<i32, i64>),
    Failed,
}

pub struct RestoreJob<R: Simulated> {
    ticket: u64,
    restore: Box<Restore<R>>,
    has_read: bool,
}

impl<R: Simulated> Process<R> {
    pub fn new(worker: Worker<R>, committer: u64) -> Self {
        Self {
            worker,
            group_events: VecDeque::new(),
            generation: None,
            is_leaving: false,
            committer,
            is_committer_ready: false,
            reports: VecDeque::new(),
            fetching: BTreeMap::new(),
            restores: BTreeMap::new(),
            standbys: BTreeMap::new(),
            owned: BTreeSet::new(),
            saves: VecDeque::new(),
            gauges: BTreeMap::new(),
            calls: Vec::new(),
            receipts: VecDeque::new(),
        }
    }

    /// Forgets the calls of a batch that is empty again, since that has been discarded.
    fn forget_discarded_calls(&mut self) {
        if self.worker.open_batch().is_empty() {
            self.calls.clear();
        }
    }
}

impl<R: Simulated> World<R> {
    /// Runs one round of a node's worker, in the order that the driver does.
    pub fn run_round(&mut self, node: usize) -> Option<()> {
        let now = Now { wall: self.now.plus_ms(self.nodes[node].skew_ms), instant: self.instant };
        let process = self.nodes[node].process.as_mut()?;
        while let Some(report) = process.reports.pop_front() {
            match report {
                Report::Ready => process.worker.on_committer_ready(),
                Report::Committed(batch, checkpoint_offsets) => {
                    process.worker.on_committed(batch, &checkpoint_offsets, now.instant)
                }
                Report::Failed => process.worker.on_commit_failed("the simulation says so"),
            }
        }
        while let Some(receipts) = process.receipts.pop_front() {
            process.forget_discarded_calls();
            if process.worker.on_relayed(&receipts, now.instant) {
                process.calls.push(Call::Relayed(receipts));
            }
        }
        if !process.is_leaving && self.rng.random_bool(0.8) {
            match process.group_events.pop_front() {
                Some(GroupEvent::Assigned(partitions, generation)) => {
                    process.generation = Some(generation);
                    process.worker.on_assigned(&partitions);
                }
                Some(GroupEvent::Revoked { lost }) => {
                    process.is_leaving = true;
                    process.worker.on_revoked(lost);
                }
                None => {}
            }
        }
        process.worker.begin_round(now.instant);
        self.execute_all(node);
        let wants_commit = self.take_input(node, now);
        let is_store_rested = self.rng.random_ratio(1, 3);
        self.process(node).worker.end_round(now, Round { wants_commit, is_store_rested }).unwrap();
        self.execute_all(node);
        Some(())
    }

    /// Takes one restore a step further: it reads through a probe, or asks the group and concludes.
    pub fn go_on_restoring(&mut self, node: usize) -> Option<()> {
        let process = self.nodes[node].process.as_mut()?;
        let (&number, job) = process.restores.iter_mut().choose(&mut self.rng)?;
        if !mem::replace(&mut job.has_read, true) {
            self.logs[number as usize].probe_and_read(&mut job.restore);
            return Some(());
        }
        // The group gives no offset while a transaction that has one is undecided.
        if self.transactions.iter().any(|transaction| transaction.holds_offset_of(number)) {
            return None;
        }
        let RestoreJob { ticket, restore, .. } = process.restores.remove(&number)?;
        let logs = &self.logs[number as usize];
        let was_standby = restore.base() == "standby";
        let restore = match restore.conclude(logs.group_offset, STORE_ID) {
            Verdict::Ready { partition, checkpoint_offset } => {
                let twin = &self.twins[number as usize];
                assert_eq!(partition.checkpoint(), twin.checkpoint());
                let has_sleepers = partition.has_sleepers();
                if !has_sleepers {
                    assert_eq!(partition.levels().levels, twin.levels().levels);
                }
                process.worker.on_restored(Restored { ticket, number, partition, checkpoint_offset });
                if was_standby && has_sleepers {
                    self.note("promote a standby whose venues sleep");
                }
                return Some(());
            }
            Verdict::ReadOn(restore) => {
                self.note("read on behind the probe");
                restore
            }
            Verdict::UseStore => {
                self.note("find that another worker has had the partition");
                self.load(node, number)
            }
            Verdict::StartOver(restore) => {
                let is_sound = self.nodes[node].disks[number as usize].is_sound(logs.last_lost_tombstone);
                assert!(!is_sound || was_standby, "a crash alone never forces a full restore");
                self.note("start over");
                restore
            }
            Verdict::Stop(why) => panic!("the changelog is whole, yet {why}"),
        };
        self.process(node).restores.insert(number, RestoreJob { ticket, restore, has_read: false });
        Some(())
    }

    /// Begins a standby of a partition that the node does not have, or lets one read some of the changelog.
    pub fn stand_by(&mut self, node: usize) -> Option<()> {
        let number = self.rng.random_range(0..PARTITIONS);
        self.nodes[node].process.as_ref().filter(|process| !process.owned.contains(&number))?;
        let mut standby = self.load(node, number).into_standby()?;
        if self.logs[number as usize].read(&mut standby, self.rng.random_range(0..100)) {
            standby.drop_store_if_wrong();
        }
        self.process(node).standbys.insert(number, standby);
        Some(())
    }

    /// The steward goes by surveys that may be out of date, so it can scrub at any moment.
    pub fn scrub(&mut self, node: usize) -> Option<()> {
        let process = self.nodes[node].process.as_mut()?;
        let kept = process.owned.clone();
        process.standbys.values_mut().for_each(|standby| standby.forget_store());
        while self.write_snapshot(node).is_some() {}
        let disks = (0..).zip(&mut self.nodes[node].disks);
        disks.filter(|(number, _)| !kept.contains(number)).for_each(|(_, disk)| *disk = Default::default());
        Some(())
    }

    pub fn write_snapshot(&mut self, node: usize) -> Option<()> {
        let node = &mut self.nodes[node];
        let (snapshot, offset) = node.process.as_mut()?.saves.pop_front()?;
        node.disks[snapshot.partition as usize].save(*snapshot, offset);
        Some(())
    }

    pub fn process(&mut self, node: usize) -> &mut Process<R> {
        self.nodes[node].process.as_mut().expect("it is running")
    }

    /// Returns whether a commit is wanted, as opposed to the round having had its share.
    fn take_input(&mut self, node: usize, now: Now) -> bool {
        let process = self.nodes[node].process.as_mut().expect("it is running");
        for _ in 0..self.rng.random_range(1..20) {
            if !process.worker.wants_input() {
                return process.worker.open_batch().is_full();
            }
            let has_more = |(number, offset): &(&i32, &i64)| self.logs[**number as usize].input(**offset).is_some();
            let Some((&partition, _)) = process.fetching.iter().filter(has_more).choose(&mut self.rng) else {
                return true;
            };
            let offset = process.fetching[&partition];
            if process.worker.is_reading(partition) {
                process.forget_discarded_calls();
                process.calls.push(Call::Record { partition, offset, wall: now.wall });
                let input = self.logs[partition as usize].input(offset).expect("it has more");
                if process.worker.on_record(partition, &input, now.wall, false) == Applied::BatchFull {
                    continue;
                }
            }
            process.fetching.insert(partition, offset + 1);
        }
        // One partition may have caught up while others have not.
        self.rng.random_ratio(1, 4)
    }

    fn execute_all(&mut self, node: usize) {
        while let Some(action) = self.process(node).worker.next_action() {
            self.execute(node, action);
        }
    }

    fn execute(&mut self, node: usize, action: Action<R>) {
        let process = self.nodes[node].process.as_mut().expect("it is running");
        match action {
            Action::Restore { ticket, number, kept } => {
                let restore = match kept {
                    Some((partition, offset)) => Box::new(Restore::from_memory(number, config(), partition, offset)),
                    None => self.load(node, number),
                };
                self.process(node).restores.insert(number, RestoreJob { ticket, restore, has_read: false });
            }
            Action::AbandonRestores => {
                let jobs = mem::take(&mut process.restores).into_iter();
                process.standbys.extend(jobs.filter_map(|(number, job)| Some((number, job.restore.into_standby()?))));
            }
            Action::StandBy(owned) => process.owned = owned,
            Action::Retire((mut partition, offset)) => {
                if let Some(snapshot) = partition.snapshot() {
                    self.execute(node, Action::Save(Box::new(snapshot), offset));
                }
            }
            Action::Fetch(positions) => {
                process.fetching = positions.into_iter().collect();
            }
            Action::Commit(batch) => {
                let generation = process.generation.expect("only an assigned worker commits");
                let calls = mem::take(&mut process.calls);
                let committer = process.committer;
                if batch.progress.len() > 1 {
                    self.note("share a batch among partitions");
                }
                self.transactions.push(Transaction::new(node, committer, generation, batch, calls));
            }
            Action::RestartCommitter => {
                self.committers += 1;
                process.committer = self.committers;
                process.is_committer_ready = false;
            }
            Action::Release => {
                process.generation = None;
                process.is_leaving = false;
                process.fetching.clear();
                self.group.on_released(node);
            }
            Action::Save(snapshot, offset) => {
                let committed_at = self.logs[snapshot.partition as usize].offset_of(snapshot.id());
                assert_eq!(committed_at, Some(offset), "the store gets only what has committed");
                process.saves.push_back((snapshot, offset));
            }
            // Time all but stands still once the faults have ended, so a deadline that only a fast clock has passed would be ticked for ever.
            Action::Tick { .. } if self.is_calm => {}
            Action::Tick { partition, venue_id } => {
                self.logs[partition as usize].append(
                    self.now,
                    &venue_id,
                    R::encode_tick(&venue_id, "tick", Format::Avro),
                    Route::Direct,
                );
                self.note("tick");
            }
            Action::Relay(parcel) => {
                if !process.worker.is_reading(parcel.from) {
                    self.note("choke");
                }
                self.parcels.push((node, parcel));
            }
            Action::Measure(partition, measurements) => {
                let gauges = process.gauges.entry(partition).or_default();
                measurements.levels.into_iter().for_each(|(series, by)| *gauges.entry(series).or_default() += by);
            }
            Action::ForgetGauges(partition) => _ = process.gauges.remove(&partition),
            Action::Rank(..) => {}
        }
    }

    /// The store carries out its orders in turn, so a load sees every save before it.
    fn load(&mut self, node: usize, number: i32) -> Box<Restore<R>> {
        if let Some(standby) = self.process(node).standbys.remove(&number) {
            return standby;
        }
        while self.write_snapshot(node).is_some() {}
        Box::new(Restore::from_store(number, config(), &self.nodes[node].disks[number as usize].tree))
    }
}
