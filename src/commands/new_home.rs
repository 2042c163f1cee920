//! Fills a new deployment's topics with another's state, for `repartition` and `restore`.
//!
//! Each partition is marked as unfinished before the input topics are made, so that no worker starts on a copy that was
//! cut short. Its checkpoint comes last, and lifts the mark.

use std::collections::BTreeMap;
use std::ops::{ControlFlow, Range};

use anyhow::bail;
use rdkafka::Message;

use super::flags::TopicSettings;
use super::publisher::Publisher;
use super::setup;
use crate::engine::changelog::{self, CHECKPOINT_KEY, MOVE, MOVED_IN_KEY, Move, PROBE_KEY};
use crate::engine::{CheckpointId, Origin, Partitioner, Relocation, Replica, RestoreError, Routing, Underway};
use crate::outside::kafka::{self, Admin, Cluster, Reader, Role};
use crate::outside::registry::Registry;
use crate::rules::RuleSet;
use crate::values::Time;
use crate::{opt_outs, rule_sets};

pub const REMEDY: &str = "Delete the new topics, and run the command again";

/// The records of the opt-outs topic that are in force, by their keys.
pub type OptOuts = BTreeMap<Vec<u8>, Vec<u8>>;

/// One rule set's changelog in the new deployment, while it is being filled.
pub struct NewChangelog {
    publisher: Publisher,
    relocation: Relocation,
    carries_messages: bool,
}

/// Returns the record that marks both ends of a move.
pub fn notice(from_prefix: &str, new: &Cluster) -> Vec<u8> {
    let notice = Move { from_prefix: from_prefix.into(), to_prefix: new.topic_prefix.clone(), moved_at: Time::now() };
    changelog::to_bytes(&MOVE, &notice)
}

/// Fails if the new deployment has state, or workers. `flag` is the one that names it.
pub fn check_unused(new: &Cluster, flag: &str) -> anyhow::Result<()> {
    let admin = Admin::new(new)?;
    for venue in rule_sets::all().map(|rules| rules.venue()) {
        let (topic, brokers) = (new.topic(Role::State(venue)), &new.brokers);
        let partitions = match admin.describe(Role::State(venue)) {
            Err(kafka::Error::MissingTopic(_)) => continue,
            facts => facts?.partitions,
        };
        let reader = Reader::new(new, &new.processor_group(venue))?;
        let mut has_state = false;
        reader.read_to_end(&topic, 0..partitions, |record| {
            has_state = !matches!(record.key(), Some(PROBE_KEY | MOVED_IN_KEY));
            if has_state { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })?;
        match (has_state, reader.group_has_members()?) {
            (false, false) => {}
            (false, true) => bail!("workers are running on {topic} at {brokers}. Stop them first"),
            (true, true) => {
                bail!("{topic} at {brokers} is not empty, and workers are running on it. Check --brokers and {flag}")
            }
            (true, false) => bail!(
                "{topic} at {brokers} is not empty. Choose another {flag}, or delete the topics of {} with the cluster's \
                 own tools if they hold nothing that you need",
                new.topic_prefix
            ),
        }
    }
    Ok(())
}

/// Makes the topics that are missing, and marks every partition of every changelog as unfinished.
pub fn prepare(
    new: &Cluster,
    registry: Option<&Registry>,
    partitions: Option<i32>,
    settings: &TopicSettings,
    from_prefix: &str,
) -> anyhow::Result<()> {
    let notice = notice(from_prefix, new);
    let mark = |partitions| {
        let changelogs = rule_sets::all().map(|rules| Role::State(rules.venue()));
        let routing = Routing { partitions, partitioner: Partitioner::Murmur2 };
        let publishers = changelogs.map(|role| Publisher::with_routing(new, role, routing));
        let publishers = publishers.collect::<anyhow::Result<Vec<_>>>()?;
        for publisher in &publishers {
            (0..partitions).for_each(|partition| publisher.send_to(partition, MOVED_IN_KEY, &notice));
        }
        publishers.iter().try_for_each(|publisher| publisher.flush(REMEDY).map(drop))
    };
    setup::set_up_with(new, registry, partitions, settings, Some(&mark))
}

pub fn end_offsets(reader: &Reader, topic: &str, partitions: Range<i32>) -> anyhow::Result<Vec<i64>> {
    partitions.map(|partition| Ok(reader.decided_bounds(topic, partition)?.1)).collect()
}

pub fn read_opt_outs(cluster: &Cluster) -> anyhow::Result<OptOuts> {
    let mut all = OptOuts::new();
    Reader::for_tool(cluster)?.read_to_end(&cluster.topic(Role::OptOuts), [opt_outs::PARTITION], |record| {
        let key = record.key().unwrap_or_default();
        match record.payload() {
            Some(value) => all.insert(key.into(), value.into()),
            None => all.remove(key),
        };
        ControlFlow::Continue(())
    })?;
    Ok(all)
}

pub fn write_opt_outs(new: &Cluster, all: &OptOuts) -> anyhow::Result<()> {
    let publisher = Publisher::new(new, Role::OptOuts, Partitioner::Murmur2)?;
    all.iter().for_each(|(key, value)| publisher.send_to(opt_outs::PARTITION, key, value));
    publisher.flush(REMEDY).map(drop)
}

impl NewChangelog {
    pub fn begin(new: &Cluster, rules: &dyn RuleSet, partitioner: Partitioner, origin: Origin) -> anyhow::Result<Self> {
        let (venue, carries_messages) = (rules.venue(), rules.sends_messages());
        let publisher = Publisher::new(new, Role::State(venue), partitioner)?;

        let input_topic_id = Admin::new(new)?.describe(Role::Events(venue))?.id;
        Ok(Self { relocation: Relocation::new(publisher.routing, input_topic_id, origin), publisher, carries_messages })
    }

    /// Deals out one old partition, which must have reached the checkpoint that its group has `committed`.
    pub fn take(&mut self, old: Replica, committed: Option<CheckpointId>) -> Result<(), RestoreError> {
        self.relocation.take(old, committed, self.carries_messages, |partition, key, stored| {
            self.publisher.send_to(partition, key, stored)
        })
    }

    /// Has the messages that were on their way sent again.
    pub fn carry(&mut self, messages: Vec<Underway>) {
        self.relocation.carry(messages, |partition, key, stored| self.publisher.send_to(partition, key, stored));
    }

    /// Waits until Kafka has all the records that were taken, and returns their number.
    pub fn flush(&self) -> anyhow::Result<u64> {
        self.publisher.flush(REMEDY)
    }

    /// Lets workers start.
    pub fn finish(self) -> anyhow::Result<()> {
        for partition in 0..self.publisher.routing.partitions {
            let store_id = rand::random_range(0..i64::MAX);
            self.publisher.send_to(partition, CHECKPOINT_KEY, &self.relocation.checkpoint(partition, store_id));
        }
        self.publisher.flush(REMEDY).map(drop)
    }
}
