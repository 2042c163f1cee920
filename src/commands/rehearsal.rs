//! Copies a deployment's venues into memory, so that a command can see what an event would do to them.

use std::any::Any;
use std::collections::HashSet;
use std::ops::ControlFlow;

use anyhow::{Context, anyhow};
use rdkafka::Message;

use super::cut;
use crate::engine::{Replay, Replica, RestoreError, Routing, Rules, check_routing};
use crate::outside::kafka::{Cluster, FetchedRecord, Reader, Role};
use crate::outside::registry::{Registry, SchemaCache};
use crate::rules::{Replayer, RuleSet};
use crate::values::Time;
use crate::wire::checks::Checked;

/// One rule set's venues as they will be once the processor has caught up. Nothing here is written back.
pub struct Rehearsal {
    rules: &'static dyn RuleSet,
    cluster: Cluster,
    reader: Reader,
    schemas: SchemaCache,
    routing: Routing,
    copied: HashSet<i32>,
    venues: Box<dyn Replayer>,
}

impl Rehearsal {
    pub fn new(
        rules: &'static dyn RuleSet,
        cluster: &Cluster,
        registry: Option<Registry>,
        routing: Routing,
        dedup_window_ms: i64,
    ) -> anyhow::Result<Self> {
        Ok(Self {
            rules,
            cluster: cluster.clone(),
            reader: Reader::for_tool(cluster)?,
            schemas: SchemaCache::new(registry),
            routing,
            copied: HashSet::new(),
            venues: rules.replayer(dedup_window_ms),
        })
    }

    /// Copies the partition that has a venue, unless that has been done.
    pub fn copy(&mut self, venue_id: &str) -> anyhow::Result<()> {
        let partition = self.routing.partition_of(venue_id.as_bytes());
        if self.rules.sends_messages() && self.copied.is_empty() {
            self.copy_all().with_context(|| format!("cannot read the state of the {}", self.rules.plural()))?;
        } else if self.copied.insert(partition) {
            let next_offset = self.read(partition).and_then(|replica| self.load(replica));
            let next_offset = next_offset.with_context(|| format!("cannot read the state of {venue_id}"))?;
            self.catch_up(partition, next_offset)?;
        }
        Ok(())
    }

    /// Returns a venue whose partition has been copied.
    pub fn venue<M: Rules>(&self, id: &str) -> Option<&M> {
        let venues: &dyn Any = &*self.venues;
        venues.downcast_ref::<Replay<M>>()?.machine(id)
    }

    /// Applies a JSON event now, to a venue whose partition has been copied, and returns its outcomes as JSON Lines.
    pub fn play(&mut self, json: &[u8]) -> Checked<Vec<u8>> {
        let mut outcomes = Vec::new();
        self.venues.play_at(Some(json).into(), Time::now(), Some(&mut outcomes))?;
        Ok(outcomes)
    }

    /// A venue that sends messages may reach any other.
    fn copy_all(&mut self) -> anyhow::Result<()> {
        let all = 0..self.routing.partitions;
        let mut replicas = all.clone().map(|partition| self.read(partition)).collect::<anyhow::Result<Vec<_>>>()?;
        let underway = cut::align(self.rules, (&self.cluster, &self.reader), &mut self.schemas, &mut replicas)?;
        let offsets = replicas.into_iter().map(|replica| self.load(replica)).collect::<anyhow::Result<Vec<_>>>()?;
        for message in underway {
            self.venues.play_at(Some(&message.value[..]).into(), message.origin_time, None)?;
        }
        self.copied.extend(all.clone());
        all.zip(offsets).try_for_each(|(partition, next_offset)| self.catch_up(partition, next_offset))
    }

    fn read(&self, partition: i32) -> anyhow::Result<Replica> {
        let topic = self.cluster.topic(Role::State(self.rules.venue()));
        read_replica(&self.reader, &topic, partition)?.map_err(|why| anyhow!(why))
    }

    /// Returns the input offset that the state has reached.
    fn load(&mut self, replica: Replica) -> anyhow::Result<i64> {
        let Some(checkpoint) = replica.checkpoint().cloned() else { return Ok(0) };
        check_routing(self.routing, checkpoint.partitions, &checkpoint.partitioner)?;
        self.venues.load(replica)?;
        Ok(checkpoint.next_offset)
    }

    /// Applies the events that the processor has yet to reach, such as those of an earlier `send`.
    fn catch_up(&mut self, partition: i32, next_offset: i64) -> anyhow::Result<()> {
        let topic = self.cluster.topic(Role::Events(self.rules.venue()));
        let mut failure = None;
        self.reader.read_on(&topic, [(partition, next_offset)], |record| {
            // The copies send their own messages.
            let is_message = self.rules.sends_messages() && record.postmark().is_some();
            if is_message || record.key().is_none_or(|key| self.routing.partition_of(key) != partition) {
                return ControlFlow::Continue(());
            }
            let at = Time::from_ms(record.timestamp().to_millis().unwrap_or(0));
            match self.schemas.open(record.content()) {
                // A malformed event will be a dead letter, and changes nothing.
                Ok(payload) => _ = self.venues.play_at(payload, at, None),
                Err(error) => failure = Some(error),
            }
            if failure.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })?;
        failure.map_or(Ok(()), |error| Err(error.into()))
    }
}

/// Reads one partition of a changelog. The outer error is Kafka's, and the inner one is a fault in the state.
pub fn read_replica(reader: &Reader, topic: &str, partition: i32) -> anyhow::Result<Result<Replica, RestoreError>> {
    let mut replica = Replica::default();
    let mut read = Ok(false);
    reader.read_to_end(topic, [partition], |record| {
        read = replica.read(record.offset(), record.key().unwrap_or_default(), record.payload(), |_| {});
        if read.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    })?;
    Ok(read.map(|_| replica).map_err(RestoreError::from))
}
