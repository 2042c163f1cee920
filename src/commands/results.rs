//! Waits for the processor to reach what a command has sent, and reads what has come of it.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::ensure;
use rdkafka::message::BorrowedMessage;
use rdkafka::{Message, TopicPartitionList};

use super::tally::Tally;
use crate::engine::{OffsetNote, Routing};
use crate::outside::kafka::{Cluster, FetchedRecord, REQUEST_TIMEOUT, Reader, Role, ask_coordinator};
use crate::outside::registry::{Registry, SchemaCache};
use crate::rules::RuleSet;
use crate::wire::Payload;

const POLL_INTERVAL: Duration = Duration::from_millis(25);

/// The place in a rule set's topics from which the results of the events that are sent next will be written.
pub struct Results {
    rules: &'static dyn RuleSet,
    cluster: Cluster,
    routing: Routing,
    reader: Reader,
    outcomes_from: BTreeMap<i32, i64>,
    letters_from: BTreeMap<i32, i64>,
}

impl Results {
    /// This must come before the first event is sent.
    pub fn from_now(rules: &'static dyn RuleSet, cluster: &Cluster, routing: Routing) -> anyhow::Result<Self> {
        let reader = Reader::for_tool(cluster)?;
        let ends = |role| reader.ends(&cluster.topic(role), 0..routing.partitions);
        let (outcomes_from, letters_from) = (ends(Role::Outcomes(rules.venue()))?, ends(Role::DeadLetters)?);
        Ok(Self { rules, cluster: cluster.clone(), routing, reader, outcomes_from, letters_from })
    }

    /// Waits until the processor is past each partition's offset in `last_offsets`, and returns whether it is. It
    /// gives up once the processor has made no progress for as long as `patience`.
    pub fn wait(&self, last_offsets: &BTreeMap<i32, i64>, patience: Duration) -> anyhow::Result<bool> {
        let group = self.cluster.uncommitted_offset_reader(&self.cluster.processor_group(self.rules.venue()))?;
        let input = self.cluster.topic(Role::Events(self.rules.venue()));
        let mut partitions = TopicPartitionList::new();
        for partition in last_offsets.keys() {
            partitions.add_partition(&input, *partition);
        }
        let mut least_left = i64::MAX;
        let mut progressed_at = Instant::now();
        loop {
            let mut left = 0;
            for committed in ask_coordinator(&group, &partitions, REQUEST_TIMEOUT)?.elements() {
                if let Ok(OffsetNote { routing, .. }) = committed.metadata().parse() {
                    let theirs = routing.partitioner;
                    ensure!(theirs == self.routing.partitioner, "it forwards them; send with --partitioner {theirs}");
                }
                let next_offset = committed.offset().to_raw().unwrap_or(0).max(0);
                left += (last_offsets[&committed.partition()] + 1 - next_offset).max(0);
            }
            if left < least_left {
                (least_left, progressed_at) = (left, Instant::now());
            }
            if left == 0 || progressed_at.elapsed() > patience {
                return Ok(left == 0);
            }
            thread::sleep(POLL_INTERVAL);
        }
    }

    /// Gives the outcomes and dead letters of some partitions to a tally. For as long as answers keep coming, it waits
    /// for those to events that have had to ask other venues.
    pub fn read(
        &mut self,
        partitions: &[i32],
        registry: Option<Registry>,
        patience: Duration,
        tally: &mut Tally,
    ) -> anyhow::Result<()> {
        let mut schemas = SchemaCache::new(registry);
        let mut progressed_at = Instant::now();
        loop {
            let awaited = tally.awaited();
            self.read_on(partitions, &mut schemas, tally)?;
            if tally.awaited() < awaited {
                progressed_at = Instant::now();
            }
            if !self.rules.sends_messages() || tally.awaited() == 0 || progressed_at.elapsed() > patience {
                return Ok(());
            }
            thread::sleep(POLL_INTERVAL);
        }
    }

    fn read_on(&mut self, partitions: &[i32], schemas: &mut SchemaCache, tally: &mut Tally) -> anyhow::Result<()> {
        let mut read = |role, from: &mut BTreeMap<_, _>, each: &mut dyn FnMut(&BorrowedMessage<'_>, Payload<'_>)| {
            let mut failure = None;
            let positions = Vec::from_iter(partitions.iter().map(|partition| (*partition, from[partition])));
            self.reader.read_on(&self.cluster.topic(role), positions, |record| {
                from.insert(record.partition(), record.offset() + 1);
                failure = schemas.open(record.content()).map(|payload| each(record, payload)).err();
                if failure.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
            })?;
            failure.map_or(anyhow::Ok(()), |error| Err(error.into()))
        };
        read(Role::Outcomes(self.rules.venue()), &mut self.outcomes_from, &mut |_, payload| {
            if let Ok(json) = self.rules.outcome_as_json(payload) {
                tally.count_outcome(self.rules, &json);
            }
        })?;
        let input = self.cluster.topic(Role::Events(self.rules.venue()));
        read(Role::DeadLetters, &mut self.letters_from, &mut |letter, payload| {
            if letter.header("origin_topic") == Some(&input)
                && let Ok(event) = self.rules.inspect_event(payload)
            {
                let detail = letter.header("detail").unwrap_or_default();
                tally.count_dead_letter(self.rules, &event.venue_id, &event.event_id, detail);
            }
        })
    }
}
