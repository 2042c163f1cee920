//! Keeps warm the partitions that this worker may be given next, on a thread of its own.
//!
//! A standby is a restore that goes on reading the changelog, and is concluded only if its partition comes. So it is
//! checked like any other, and one that is wrong or out of date only costs time.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;
use std::sync::{Arc, Mutex, MutexGuard, Weak};
use std::time::{Duration, Instant};

use rdkafka::Message;
use rdkafka::consumer::Consumer;
use rdkafka::error::KafkaError;

use super::restorer::partition_list;
use super::store::Store;
use super::worker::{Admission, Entry, Peer, partitions_in_reach};
use super::{Failure, Note, Options, Reporter, Share, peers};
use crate::engine::{self, Restore, Rules};
use crate::outside::kafka::{self, OffsetReader, Role};

const LOOKUP_INTERVAL: Duration = Duration::from_millis(250);
const POLL_WAIT: Duration = Duration::from_millis(50);
const RECORDS_PER_SLICE: usize = 2000;
/// A standby that is so few records behind is warm. Under load it would never see the very end.
const WARM_WITHIN_RECORDS: i64 = 10_000;

/// A handle on the standbys. Their thread ends when the last one is dropped.
pub struct Standbys<M: Rules>(Arc<Mutex<Pool<M>>>);

struct Pool<M: Rules> {
    standbys: BTreeMap<i32, Standby<M>>,
    /// The partitions that this worker has or may be given.
    in_reach: BTreeSet<i32>,
    owned: BTreeSet<i32>,
    /// Whether the group may have changed since `in_reach` was worked out.
    is_outdated: bool,
    is_store_scrubbed: bool,
    entry: Option<Entry>,
}

struct Standby<M: Rules> {
    restore: Box<Restore<M>>,
    /// Whether the consumer reads from where it stands. Until then, records may be left from another position.
    is_followed: bool,
    has_fetched: bool,
    is_warm: bool,
}

/// What the worker shows of the standbys.
pub struct Warmth {
    pub warm: usize,
    pub warming: usize,
    /// What the worker should do about joining. It is `None` until the broker has said who is in the group.
    pub entry: Option<Entry>,
}

impl<M: Rules> Clone for Standbys<M> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<M: Rules> Standbys<M> {
    pub fn start(me: Peer, options: &Options, store: Store, reporter: &Reporter<Note>) -> Result<Self, Failure> {
        let pool = Arc::new(Mutex::new(Pool {
            standbys: BTreeMap::new(),
            in_reach: BTreeSet::new(),
            owned: BTreeSet::new(),
            is_outdated: true,
            is_store_scrubbed: false,
            entry: options.is_embedded.then_some(Entry::Join),
        }));
        if !options.is_embedded {
            let cluster = &options.cluster;
            let group = cluster.processor_group(M::VENUE);
            let keeper = Keeper {
                consumer: cluster.standby_reader(&group)?,
                admission: Some(Admission::new(me.clone(), options.write_format.is_some())),
                topic: cluster.topic(Role::State(M::VENUE)),
                config: options.engine.clone(),
                keeps_standbys: options.keeps_standbys,
                followed: BTreeSet::new(),
                group,
                me,
                store,
            };
            let pool = Arc::downgrade(&pool);
            reporter.spawn("standbys", move |_| keeper.run(&pool));
        }
        Ok(Self(pool))
    }

    /// Takes the news of a loop's assignment. The partitions that it has given up must be on their way to the store by now.
    pub fn on_assigned(&self, share: Share, partitions: BTreeSet<i32>) {
        let mut pool = self.lock();
        pool.owned.retain(|number| !share.has(*number));
        pool.owned.extend(partitions);
        pool.is_outdated = true;
    }

    /// Takes the news that the store has dropped all but the worker's own partitions.
    pub fn on_scrub(&self) {
        self.lock().is_store_scrubbed = true;
    }

    pub fn take(&self, number: i32) -> Option<Box<Restore<M>>> {
        let mut pool = self.lock();
        pool.in_reach.remove(&number);
        pool.standbys.remove(&number).map(|standby| standby.restore)
    }

    /// Keeps a restore that was cut short by a rebalance, since its partition often comes straight back.
    pub fn put_back(&self, number: i32, restore: Box<Restore<M>>) {
        if let Some(restore) = restore.into_standby() {
            self.lock().standbys.insert(number, Standby::of(restore));
        }
    }

    pub fn warmth(&self) -> Warmth {
        self.lock().warmth()
    }

    fn lock(&self) -> MutexGuard<'_, Pool<M>> {
        self.0.lock().expect("no panic holds the lock")
    }
}

impl<M: Rules> Pool<M> {
    fn wanted(&self) -> impl Iterator<Item = i32> {
        self.in_reach.difference(&self.owned).copied()
    }

    fn warmth(&self) -> Warmth {
        let warm = self.wanted().filter(|number| self.standbys.get(number).is_some_and(|it| it.is_warm)).count();
        Warmth { warm, warming: self.wanted().count() - warm, entry: self.entry }
    }
}

impl<M: Rules> Standby<M> {
    fn of(restore: Box<Restore<M>>) -> Self {
        Self { restore, is_followed: false, has_fetched: false, is_warm: false }
    }

    fn on_caught_up(&mut self, number: i32) {
        if !self.is_warm && self.restore.drop_store_if_wrong() {
            tracing::warn!(
                partition = number,
                "the local store and the changelog disagree, so a standby reads all of it"
            );
            (self.is_followed, self.has_fetched) = (false, false);
        } else {
            self.is_warm = true;
        }
    }
}

/// The thread's own state.
struct Keeper {
    consumer: OffsetReader,
    group: String,
    topic: String,
    me: Peer,
    /// This is `None` once the worker may join.
    admission: Option<Admission>,
    keeps_standbys: bool,
    config: engine::Config,
    store: Store,
    followed: BTreeSet<i32>,
}

impl Keeper {
    fn run<M: Rules>(mut self, pool: &Weak<Mutex<Pool<M>>>) -> Result<(), Failure> {
        let mut look_up_at = Instant::now();
        while let Some(standbys) = pool.upgrade().map(Standbys) {
            if look_up_at <= Instant::now() && mem::take(&mut standbys.lock().is_outdated) {
                self.plan(&standbys);
                look_up_at = Instant::now() + LOOKUP_INTERVAL;
            }
            let has_loaded = self.load_one(&standbys);
            self.follow(&standbys)?;
            self.read(&standbys, if has_loaded { Duration::ZERO } else { POLL_WAIT });
        }
        Ok(())
    }

    /// Works out from the group's members what to keep warm, and whether to join.
    fn plan<M: Rules>(&mut self, standbys: &Standbys<M>) {
        let group = peers::look_up(&self.group, &self.consumer);
        let mut pool = standbys.lock();
        pool.is_outdated |= self.admission.is_some() || group.as_ref().is_none_or(|group| !group.is_stable);
        let Some(group) = group else { return };
        let mut dropped = Vec::new();
        if group.is_stable {
            let others = Vec::from_iter(group.members.iter().filter(|it| it.id != self.me.id).cloned());
            let partitions = if self.keeps_standbys { self.config.routing.partitions } else { 0 };
            // Before a worker's first assignment, its own share is restored as soon as it joins.
            let is_returning = self.admission.is_some() && others.len() < group.members.len();
            let Pool { standbys, in_reach, owned, .. } = &mut *pool;
            *in_reach = partitions_in_reach(&self.me, &others, if is_returning { 0 } else { partitions });
            dropped.extend(standbys.extract_if(.., |number, _| !in_reach.contains(number) && !owned.contains(number)));
        }
        if let Some(admission) = &mut self.admission {
            let entry = admission.decide(&group.members, group.is_stable, pool.warmth().warming == 0, Instant::now());
            pool.entry = Some(entry);
            if entry == Entry::Join {
                (self.admission, pool.is_outdated) = (None, false);
            }
        }
        // Freeing a partition takes a while, so it is done after the lock has been released.
        drop(pool);
        drop(dropped);
    }

    /// Begins one standby that is missing, from the local store. Returns `false` if none is.
    fn load_one<M: Rules>(&self, standbys: &Standbys<M>) -> bool {
        let mut pool = standbys.lock();
        if mem::take(&mut pool.is_store_scrubbed) {
            pool.standbys.values_mut().for_each(|it| it.restore.forget_store());
        }
        let Some(number) = pool.wanted().find(|number| !pool.standbys.contains_key(number)) else { return false };
        drop(pool);
        let Some(stored) = self.store.load(number) else { return false };
        let restore = Box::new(Restore::from_store(number, self.config.clone(), stored)).into_standby();
        let mut pool = standbys.lock();
        if let Some(restore) = restore.filter(|_| pool.wanted().any(|wanted| wanted == number)) {
            pool.standbys.entry(number).or_insert(Standby::of(restore));
        }
        true
    }

    /// Has the consumer read exactly the standbys' partitions, each from where it stands.
    fn follow<M: Rules>(&mut self, standbys: &Standbys<M>) -> Result<(), Failure> {
        let mut pool = standbys.lock();
        let is_stale = |number: &i32| pool.standbys.get(number).is_none_or(|it| !it.is_followed);
        let to_stop = Vec::from_iter(self.followed.extract_if(.., is_stale));
        let mut to_start = Vec::new();
        for (number, standby) in pool.standbys.iter_mut().filter(|(_, it)| !it.is_followed) {
            standby.is_followed = true;
            to_start.push((*number, standby.restore.next_offset()));
        }
        drop(pool);
        for number in to_stop {
            self.consumer.incremental_unassign(&partition_list(&self.topic, number, 0)?)?;
        }
        for (number, offset) in to_start {
            self.consumer.incremental_assign(&partition_list(&self.topic, number, offset)?)?;
            self.followed.insert(number);
        }
        Ok(())
    }

    fn read<M: Rules>(&self, standbys: &Standbys<M>, wait: Duration) {
        let first = self.consumer.poll(wait);
        let mut pool = standbys.lock();
        let rest = std::iter::from_fn(|| self.consumer.poll(Duration::ZERO));
        for polled in first.into_iter().chain(rest).take(RECORDS_PER_SLICE) {
            let number = match &polled {
                Ok(record) => record.partition(),
                Err(KafkaError::PartitionEOF(number)) => *number,
                // It has been logged, and librdkafka tries again.
                Err(_) => continue,
            };
            let Some(standby) = pool.standbys.get_mut(&number).filter(|it| it.is_followed) else { continue };
            match polled {
                Ok(record) => {
                    standby.restore.read(record.offset(), record.key().unwrap_or_default(), record.payload());
                    standby.has_fetched = true;
                }
                Err(_) => standby.on_caught_up(number),
            }
        }
        for (&number, standby) in pool.standbys.iter_mut().filter(|(_, it)| it.has_fetched && !it.is_warm) {
            let lag = kafka::lag(&self.consumer, &self.topic, number, standby.restore.next_offset());
            if lag < WARM_WITHIN_RECORDS && standby.restore.is_at_checkpoint() {
                standby.on_caught_up(number);
            }
        }
    }
}
