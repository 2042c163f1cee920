//! Moves a stopped deployment's state to new topics.
//!
//! The old partitions are closed before the new ones get the checkpoints that let a worker start, so the state never
//! runs in two places.

use std::io::{Write, stdout};
use std::ops::{ControlFlow, Range};

use anyhow::{Context, anyhow, bail, ensure};
use clap::builder::BoolishValueParser;
use clap::value_parser;
use rdkafka::Message;

use super::cut;
use super::flags::{Kafka, PartitionerFlag, TopicSettings};
use super::new_home::{self, NewChangelog, REMEDY, end_offsets};
use super::publisher::{Publisher, counted};
use super::rehearsal::read_replica;
use crate::engine::changelog::{self, MOVE, MOVED_OUT_KEY, Move};
use crate::engine::{CheckpointId, OffsetNote, Origin};
use crate::outside::kafka::{self, Admin, Cluster, FetchedRecord, Reader, Role};
use crate::outside::registry::SchemaCache;
use crate::rules::RuleSet;

use crate::rule_sets;
use crate::workers::{Handler, SmsSender};

#[derive(clap::Args)]
pub struct Args {
    /// The new deployment's topic prefix; its topics are created
    #[arg(long, env = "MAITRED_TO_PREFIX", value_name = "PREFIX", value_parser = kafka::legal_name)]
    to_prefix: String,

    /// How many partitions it has
    #[arg(long, env = "MAITRED_PARTITIONS", value_name = "N", value_parser = value_parser!(i32).range(1..=10_000))]
    partitions: i32,

    /// Go on although some events have not been processed; they stay behind
    #[arg(long, env = "MAITRED_ACCEPT_INPUT_LOSS", value_parser = BoolishValueParser::new())]
    accept_input_loss: bool,

    #[command(flatten)]
    hashing: PartitionerFlag,

    #[command(flatten)]
    topic_settings: TopicSettings,

    #[command(flatten)]
    kafka: Kafka,
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    let cluster = args.kafka.cluster()?;
    let registry = args.kafka.registry()?;
    ensure!(args.to_prefix != cluster.topic_prefix, "--to-prefix must differ from --topic-prefix");
    let new = &Cluster { topic_prefix: args.to_prefix.clone(), ..cluster.clone() };
    let mut schemas = SchemaCache::new(registry.clone());
    new_home::check_unused(new, "--to-prefix")?;
    let mut old_states = Vec::new();
    for rules in rule_sets::all() {
        old_states.push(OldState::open(rules, &cluster, &mut schemas, args)?);
    }
    let settings = topic_settings(&cluster, args)?;
    new_home::prepare(new, registry.as_ref(), Some(args.partitions), &settings, &cluster.topic_prefix)?;
    new_home::write_opt_outs(new, &new_home::read_opt_outs(&cluster)?)?;
    let mut moved = 0;
    for old in &old_states {
        moved += relocate(old, new, &mut schemas, args)?;
    }
    writeln!(
        stdout(),
        "moved {} to {} partitions. Start the workers with --topic-prefix {} and empty state directories",
        counted(moved, "state record"),
        args.partitions,
        new.topic_prefix
    )?;
    writeln!(stdout(), "if you keep a history, run its worker on the old prefix until it is ready, and then move it")?;
    if has_unsent_texts(&cluster)? {
        writeln!(stdout(), "some texts are yet to be sent: keep a sender on the old prefix until it has no lag")?;
    }
    Ok(())
}

/// Returns the settings of the new topics. Any that the flags do not give is copied from the old input topic.
fn topic_settings(old: &Cluster, args: &Args) -> anyhow::Result<TopicSettings> {
    let admin = Admin::new(old)?;
    let input = Role::Events(rule_sets::ALL[0].rules.venue());
    let old_replication_factor = admin.replicas(input)?.into_iter().min();
    let old_retention_seconds = super::on_tokio(async { Ok(admin.retention_seconds(input).await?) })?;
    Ok(TopicSettings {
        replication_factor: args.topic_settings.replication_factor.or(old_replication_factor),
        retention_seconds: args.topic_settings.retention_seconds.or(old_retention_seconds),
    })
}

/// Moves one rule set's state, and returns the number of its records.
fn relocate(old: &OldState, new: &Cluster, schemas: &mut SchemaCache, args: &Args) -> anyhow::Result<u64> {
    let venue = old.rules.venue();
    let notice = new_home::notice(&old.cluster.topic_prefix, new);
    let origin = Origin::Stopped { accept_input_loss: args.accept_input_loss };
    let mut new_changelog = NewChangelog::begin(new, old.rules, args.hashing.partitioner, origin)?;
    let cannot_move = |partition, why| anyhow!("partition {partition} cannot be moved: {why}");
    let read = |partition| {
        read_replica(&old.reader, &old.changelog_topic, partition)?.map_err(|why| cannot_move(partition, why))
    };
    let mut together = Vec::new();
    if old.rules.sends_messages() {
        together = old.partitions.clone().map(read).collect::<anyhow::Result<_>>()?;
        new_changelog.carry(cut::align(old.rules, (&old.cluster, &old.reader), schemas, &mut together)?);
    }
    let mut together = together.into_iter();
    for partition in old.partitions.clone() {
        let committed = old.committed_checkpoint(partition)?;
        let replica = together.next().map_or_else(|| read(partition), Ok)?;
        new_changelog.take(replica, committed).map_err(|why| cannot_move(partition, why))?;
    }
    let moved = new_changelog.flush()?;

    let end_offsets_now = old.check_at_rest(schemas, args.accept_input_loss).context(REMEDY)?;
    ensure!(end_offsets_now == old.end_offsets, "a worker has run during the move. Keep all of them stopped. {REMEDY}");

    // The old partitions are closed before the new ones get their checkpoints. After a crash between the two, neither
    // can run; the other order would let both run.
    let old_changelog = Publisher::new(&old.cluster, Role::State(venue), args.hashing.partitioner)?;
    for partition in old.partitions.clone() {
        old_changelog.send_to(partition, MOVED_OUT_KEY, &notice);
    }
    old_changelog.flush(REMEDY)?;
    new_changelog.finish()?;
    Ok(moved)
}

/// One rule set's topics in the deployment that the state comes from.
struct OldState {
    rules: &'static dyn RuleSet,
    cluster: Cluster,
    reader: Reader,
    input_topic: String,
    changelog_topic: String,
    partitions: Range<i32>,
    /// The input has more partitions than the changelog if somebody has added some to it.
    input_partitions: Range<i32>,
    /// Where each partition of the changelog ended before the move.
    end_offsets: Vec<i64>,
}

impl OldState {
    /// Looks up the topics, and checks that their state can be moved.
    fn open(
        rules: &'static dyn RuleSet,
        cluster: &Cluster,
        schemas: &mut SchemaCache,
        args: &Args,
    ) -> anyhow::Result<Self> {
        let admin = Admin::new(cluster)?;
        let events = Role::Events(rules.venue());
        let state = Role::State(rules.venue());
        let mut old = Self {
            partitions: 0..admin.describe(state)?.partitions,
            input_partitions: 0..admin.describe(events)?.partitions,
            reader: Reader::new(cluster, &cluster.processor_group(rules.venue()))?,
            input_topic: cluster.topic(events),
            changelog_topic: cluster.topic(state),
            cluster: cluster.clone(),
            end_offsets: Vec::new(),
            rules,
        };
        old.check_not_moved(&args.to_prefix)?;
        old.end_offsets = old.check_at_rest(schemas, args.accept_input_loss)?;
        Ok(old)
    }

    /// Fails if the state has already been moved to another prefix. A move that failed may be made again, but only to
    /// the same prefix.
    fn check_not_moved(&self, to_prefix: &str) -> anyhow::Result<()> {
        let mut notice = None;
        self.reader.read_to_end(&self.changelog_topic, [0], |record| {
            if record.key() == Some(MOVED_OUT_KEY) {
                notice = record.payload().map(|stored| changelog::read(&MOVE, stored));
            }
            ControlFlow::Continue(())
        })?;
        if let Some(Move { to_prefix: prefix, .. }) = notice.transpose()?
            && prefix != to_prefix
        {
            bail!("this state has been moved already. Use --topic-prefix {prefix}");
        }
        Ok(())
    }

    /// Checks that no worker is running and that no event is waiting, unless the loss of those is accepted. Returns
    /// where each partition of the changelog ends.
    fn check_at_rest(&self, schemas: &mut SchemaCache, accept_input_loss: bool) -> anyhow::Result<Vec<i64>> {
        ensure!(
            !self.reader.group_has_members()?,
            "workers are still running on the old topics. Stop them; one that was killed counts for 6 s more"
        );
        let mut positions = Vec::new();
        if !accept_input_loss {
            for partition in self.input_partitions.clone() {
                let committed = self.reader.committed_offset(&self.input_topic, partition)?;
                positions.push((partition, committed.map_or(0, |(offset, _)| offset)));
            }
        }
        let mut unread = 0;
        self.reader.read_on(&self.input_topic, positions, |record| {
            // Ticks are not counted, because a worker may write one and stop before it has read it.
            let event = schemas.open(record.content()).ok().and_then(|payload| self.rules.inspect_event(payload).ok());
            let is_carried = self.rules.sends_messages() && record.postmark().is_some();
            unread += u64::from(!is_carried && event.is_none_or(|event| !event.is_tick));
            ControlFlow::Continue(())
        })?;
        ensure!(
            unread == 0,
            "the old input has {} yet to be processed. Stop the producers and let the workers catch up, or leave \
             those behind with --accept-input-loss",
            counted(unread, "event")
        );
        end_offsets(&self.reader, &self.changelog_topic, self.partitions.clone())
    }

    /// Returns the checkpoint that the group's committed offset names.
    fn committed_checkpoint(&self, partition: i32) -> anyhow::Result<Option<CheckpointId>> {
        if !self.input_partitions.contains(&partition) {
            return Ok(None);
        }
        let committed = self.reader.committed_offset(&self.input_topic, partition)?;
        Ok(committed.and_then(|(_, note)| note.parse().ok()).map(|note: OffsetNote| note.checkpoint_id))
    }
}

/// Returns whether there are notifications past the senders' committed offsets.
fn has_unsent_texts(cluster: &Cluster) -> anyhow::Result<bool> {
    let reader = Reader::new(cluster, &format!("{}{}", cluster.topic_prefix, SmsSender::GROUP))?;
    let topic = cluster.topic(Role::Notifications);
    let mut positions = Vec::new();
    for partition in 0..Admin::new(cluster)?.describe(Role::Notifications)?.partitions {
        let committed = reader.committed_offset(&topic, partition)?;
        positions.push((partition, committed.map_or(0, |(offset, _)| offset)));
    }
    let mut has_any = false;
    reader.read_on(&topic, positions, |_| {
        has_any = true;
        ControlFlow::Break(())
    })?;
    Ok(has_any)
}
