//! Reads a chain's own topic, and writes the events that its mapping makes of each document.
//!
//! This does not run on the other workers' loop. There each record waits for the one before it in its lane, and here a
//! whole partition must keep its order, which would cost a round trip to the broker for every document. Instead one
//! ordered producer has many documents under way, and an offset is committed once all before it are delivered. After a
//! crash some documents are mapped again, and the processor drops their events by their ids.

use std::collections::{BTreeMap, VecDeque};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};
use std::{mem, thread};

use anyhow::{Context, bail};
use metrics::{Gauge, gauge};
use rdkafka::Message;
use tokio_util::sync::CancellationToken;

use super::backlog::Backlog;
use super::runner::start_offset;
use crate::outside::kafka::{Cluster, Member, Polled, Producer};
use crate::sources::{Delivery, Destinations, Document, Mapper, SourceMetrics};
use crate::values::Time;

/// How many records are read ahead of the mapping, unless they are so large that fewer reach the second limit.
const MAX_UNMAPPED: usize = 256;
const MAX_UNMAPPED_BYTES: usize = 4 << 20;
/// Mapping pauses while this many documents are on their way to the broker.
const MAX_UNDELIVERED: usize = 10_000;
const COMMIT_INTERVAL: Duration = Duration::from_millis(100);
/// A commit is repeated this often, because the broker's answer is not awaited.
const RECOMMIT_INTERVAL: Duration = Duration::from_secs(5);
const IDLE_WAIT: Duration = Duration::from_millis(20);
/// How long deliveries may keep the group waiting once the partitions are being given up.
const RECALL_GRACE: Duration = Duration::from_secs(3);
const LOOKUP_TIMEOUT: Duration = Duration::from_secs(5);
const RETRY_DELAY: Duration = Duration::from_secs(2);

/// Serves one source's topic. Each source has its own thread, group and producer, so none can hold up another.
pub struct Connector<'a> {
    pub source: String,
    pub topic: String,
    pub mapper: Mapper,
    pub cluster: &'a Cluster,
    pub destinations: &'a Destinations,
    /// This is set while the connector is in its group, and knows where to read from.
    pub is_ready: &'a AtomicBool,
}

impl Connector<'_> {
    /// Blocks until `stop` is cancelled. After any failure it starts again from the committed offsets, with new
    /// clients.
    pub fn run(mut self, stop: &CancellationToken) {
        let metrics = SourceMetrics::new(&self.source);
        while !stop.is_cancelled() {
            let served = self.join_and_serve(&metrics, stop);
            self.is_ready.store(false, Relaxed);
            if let Err(error) = served
                && !stop.is_cancelled()
            {
                tracing::error!(source = self.source.as_str(), "{error:#}; trying again");
                metrics.failures.increment(1);
                thread::sleep(RETRY_DELAY);
            }
        }
    }

    fn join_and_serve(&mut self, metrics: &SourceMetrics, stop: &CancellationToken) -> anyhow::Result<()> {
        let group = format!("{}connect-{}", self.cluster.topic_prefix, self.source);
        let member = Member::join(self.cluster, &group, None, self.topic.clone())?;
        // The group would wait in silence for a topic that does not exist.
        let unreadable = || format!("the topic {} does not exist, or cannot be read", self.topic);
        member.bounds(0, LOOKUP_TIMEOUT).with_context(unreadable)?;
        let producer = Producer::ordered(self.cluster)?;
        let mut progress =
            Progress::new(&member, metrics, gauge!("maitred_lag_records", "source" => self.source.clone()));
        let served = self.serve(&mut progress, &producer, stop);
        // After a failed delivery nothing more may be settled, since the next session must read that document again.
        let ended = served.and_then(|()| progress.give_up_partitions());
        member.leave();
        if stop.is_cancelled() {
            // Closing the clients can block for as long as the broker is away, and the process is ending.
            mem::forget((member, producer));
        }
        ended
    }

    fn serve(
        &mut self,
        progress: &mut Progress<'_>,
        producer: &Producer,
        stop: &CancellationToken,
    ) -> anyhow::Result<()> {
        let mut has_sent_events = false;
        while !stop.is_cancelled() {
            progress.settle()?;
            progress.commit(false)?;
            if progress.undelivered.len() >= MAX_UNDELIVERED || producer.is_backlogged() {
                thread::sleep(IDLE_WAIT);
                continue;
            }
            progress.read(self.is_ready)?;
            if progress.unmapped.is_empty() {
                thread::park_timeout(IDLE_WAIT);
            }
            for mapped in self.mapper.map_some(progress.unmapped.iter().map(|record| record.document.as_slice()))? {
                let Record { partition, offset, document } =
                    progress.unmapped.pop_front().expect("each answer is for a record");
                let checked = self.destinations.check(mapped);
                // Earlier documents' events must be older than a dead letter, or its resend would be refused as undoing
                // them.
                if checked.is_err() && has_sent_events {
                    producer.drain();
                }
                has_sent_events = checked.is_ok();
                let origin = (self.topic.as_str(), partition, offset);
                let document = Document { source: &self.source, bytes: &document, origin, time: Time::now() };
                let delivery = self.destinations.send(producer, &document, &checked);
                progress.undelivered.push_back((partition, offset, delivery));
            }
        }
        Ok(())
    }
}

/// A record that has been read, and has yet to be mapped.
struct Record {
    partition: i32,
    offset: i64,
    document: Vec<u8>,
}

/// How far the partitions of one member have been read, mapped, delivered and committed.
struct Progress<'a> {
    member: &'a Member,
    metrics: &'a SourceMetrics,
    lag: Gauge,
    backlogs: BTreeMap<i32, Backlog>,
    unmapped: VecDeque<Record>,
    /// Each has its document's partition and offset.
    undelivered: VecDeque<(i32, i64, Delivery)>,
    committed: Vec<(i32, i64)>,
    committed_at: Instant,
}

impl<'a> Progress<'a> {
    fn new(member: &'a Member, metrics: &'a SourceMetrics, lag: Gauge) -> Self {
        Self {
            member,
            metrics,
            lag,
            backlogs: BTreeMap::new(),
            unmapped: VecDeque::new(),
            undelivered: VecDeque::new(),
            committed: Vec::new(),
            committed_at: Instant::now(),
        }
    }

    /// Polls until enough records await mapping, or there are no more. It answers the group's rebalances meanwhile.
    fn read(&mut self, is_ready: &AtomicBool) -> anyhow::Result<()> {
        let member = self.member;
        let mut bytes: usize = self.unmapped.iter().map(|record| record.document.len()).sum();
        while self.unmapped.len() < MAX_UNMAPPED && bytes < MAX_UNMAPPED_BYTES {
            match member.poll() {
                Polled::Record(record) => {
                    let (partition, offset) = (record.partition(), record.offset());
                    let Some(backlog) = self.backlogs.get_mut(&partition) else { continue };
                    backlog.open(offset);
                    // A record with no value deletes its key. The mapping sees it as null, and decides what that means.
                    let document = record.payload().unwrap_or(b"null").to_vec();
                    bytes += document.len();
                    self.unmapped.push_back(Record { partition, offset, document });
                }
                Polled::End(partition) => self.pass_markers(partition),
                Polled::Assigned(partitions, _) => {
                    self.take_partitions(&partitions).context("cannot find where to read from")?;
                    is_ready.store(true, Relaxed);
                }
                Polled::Revoked { .. } => {
                    is_ready.store(false, Relaxed);
                    self.give_up_partitions()?;
                    member.release()?;
                }
                Polled::OutOfRange => bail!("the topic no longer has the offset that was being read"),
                Polled::Failed(error) => return Err(error).context("cannot read the topic"),
                Polled::Replaced | Polled::Nothing => break,
            }
        }
        Ok(())
    }

    /// Moves past the transaction markers at a partition's end. They are never polled, and would look like lag.
    fn pass_markers(&mut self, partition: i32) {
        let position = self.member.positions().into_iter().find(|(number, _)| *number == partition);
        if let (Some(backlog), Some((_, position))) = (self.backlogs.get_mut(&partition), position) {
            backlog.next = backlog.next.max(position);
        }
    }

    fn take_partitions(&mut self, partitions: &[i32]) -> anyhow::Result<()> {
        for &partition in partitions {
            let wanted = self.member.committed(partition, LOOKUP_TIMEOUT)?;
            let bounds = self.member.bounds(partition, LOOKUP_TIMEOUT)?;
            self.backlogs.insert(partition, Backlog::starting_at(start_offset(partition, wanted, bounds)));
        }
        Ok(self.member.fetch(self.backlogs.iter().map(|(partition, backlog)| (*partition, backlog.next)))?)
    }

    /// Commits what is delivered within [`RECALL_GRACE`], and leaves the rest to the partitions' next owner.
    fn give_up_partitions(&mut self) -> anyhow::Result<()> {
        let deadline = Instant::now() + RECALL_GRACE;
        while !self.undelivered.is_empty() && Instant::now() < deadline {
            thread::sleep(IDLE_WAIT);
            self.settle()?;
        }
        self.commit(true)?;
        self.backlogs.clear();
        self.unmapped.clear();
        self.undelivered.clear();
        Ok(())
    }

    /// Settles the oldest documents, for as long as the broker has their records.
    fn settle(&mut self) -> anyhow::Result<()> {
        while let Some((partition, offset, delivery)) = self.undelivered.front_mut()
            && delivery.is_done().context("cannot write the events")?
        {
            self.metrics.count(delivery);
            if let Some(backlog) = self.backlogs.get_mut(partition) {
                backlog.settle(*offset);
            }
            self.undelivered.pop_front();
        }
        Ok(())
    }

    /// Commits the settled offsets if that is due or `is_last`, and updates the lag gauge.
    fn commit(&mut self, is_last: bool) -> anyhow::Result<()> {
        let age = self.committed_at.elapsed();
        if age < COMMIT_INTERVAL && !is_last {
            return Ok(());
        }
        let settled = Vec::from_iter(self.backlogs.iter().map(|(number, backlog)| (*number, backlog.settled_to())));
        self.lag.set(settled.iter().map(|&(number, offset)| self.member.lag(number, offset)).sum::<i64>() as f64);
        if settled != self.committed || age > RECOMMIT_INTERVAL || is_last {
            self.member.commit(settled.iter().copied())?;
            self.committed = settled;
            self.committed_at = Instant::now();
        }
        Ok(())
    }
}
