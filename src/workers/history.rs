//! Copies the history, and the outcomes and texts of each party's story, from Kafka into SQL.
//!
//! It joins no consumer group, since the offsets are in the database, in the same transactions as the rows. After any
//! failure it starts again from those.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use metrics::{counter, gauge};
use rdkafka::Message;
use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;

use crate::history::story::Step;
use crate::outside::database::{Database, Position, Progress, Rows};
use crate::outside::kafka::{Cluster, FetchedRecord, Follower, Role, TopicFacts};
use crate::outside::registry::{Registry, SchemaCache};
use crate::outside::telemetry::Health;
use crate::rules::RuleSet;
use crate::values::Time;
use crate::wire::Payload;
use crate::wire::checks::Checked;
use crate::{history, notification};

const RECORDS_A_TRANSACTION: usize = 20_000;
const WRITE_INTERVAL: Duration = Duration::from_millis(250);
/// How often the worker finds out, and writes down, up to which time it has everything.
const CHECK_INTERVAL: Duration = Duration::from_secs(2);
const UNREADY_AFTER_MS: i64 = 60_000;
const PRUNE_INTERVAL: Duration = Duration::from_secs(60);
const RETRY_DELAY: Duration = Duration::from_secs(2);
const ROUND: Duration = Duration::from_millis(100);

pub struct HistoryWorker {
    pub cluster: Cluster,
    pub registry: Option<Registry>,
    pub database: Database,
    pub topics: Vec<HistoryTopic>,
    /// How long the steps of stories are kept.
    pub story_ms: i64,
    pub runtime: Handle,
}

pub struct HistoryTopic {
    pub role: Role,
    pub facts: TopicFacts,
    /// Only a topic of outcomes has a rule set.
    pub rules: Option<&'static dyn RuleSet>,
}

impl HistoryWorker {
    /// Blocks until `stop` is cancelled. It is ready while it has caught up with every topic.
    pub fn run(&self, health: &Health, stop: &CancellationToken) -> anyhow::Result<()> {
        counter!("maitred_history_failures_total").increment(0);
        self.runtime.block_on(self.database.prepare())?;
        let readiness = Vec::from_iter(self.topics.iter().map(|_| AtomicBool::new(false)));
        thread::scope(|scope| {
            for (topic, is_ready) in self.topics.iter().zip(&readiness) {
                scope.spawn(move || self.keep_copying(topic, is_ready, stop));
            }
            scope.spawn(|| self.keep_pruning(stop));
            while !stop.is_cancelled() {
                health.beat();
                health.set_ready(readiness.iter().all(|is_ready| is_ready.load(Relaxed)));
                thread::sleep(ROUND);
            }
        });
        Ok(())
    }

    fn keep_copying(&self, topic: &HistoryTopic, is_ready: &AtomicBool, stop: &CancellationToken) {
        let _stop_the_rest = stop.drop_guard_ref();
        while let Err(error) = self.copy(topic, is_ready, stop) {
            is_ready.store(false, Relaxed);
            tracing::error!(topic = %topic.role, "{error:#}; trying again");
            counter!("maitred_history_failures_total").increment(1);
            if !self.pause(RETRY_DELAY, stop) {
                return;
            }
        }
    }

    fn keep_pruning(&self, stop: &CancellationToken) {
        loop {
            let pruned = self.runtime.block_on(self.database.prune_steps(Time::now().plus_ms(-self.story_ms)));
            let has_more = pruned.inspect_err(|error| tracing::warn!("cannot delete old stories: {error}"));
            if !self.pause(if has_more.unwrap_or(false) { ROUND } else { PRUNE_INTERVAL }, stop) {
                return;
            }
        }
    }

    /// Returns `false` if the worker is stopped meanwhile.
    fn pause(&self, length: Duration, stop: &CancellationToken) -> bool {
        self.runtime.block_on(stop.run_until_cancelled(async { tokio::time::sleep(length).await })).is_some()
    }

    fn copy(&self, topic: &HistoryTopic, is_ready: &AtomicBool, stop: &CancellationToken) -> anyhow::Result<()> {
        let name = self.cluster.topic(topic.role);
        let mut stored = self.runtime.block_on(self.database.position(&name))?;
        // A topic that was made anew has other records at the same offsets.
        let known = stored.as_ref().filter(|it| it.topic_id == topic.facts.id).map_or(&[][..], |it| &it.offsets);
        let mut asked_at = Time::now();
        let (mut follower, skipped) = Follower::resume(&self.cluster, topic.role, topic.facts.partitions, known)?;
        let mut lost_before = (skipped > 0).then_some(asked_at);
        if skipped > 0 {
            counter!("maitred_skipped_offsets_total").increment(skipped);
            tracing::error!(topic = name, "retention has deleted records before they were read, and reports lack them");
        }
        let mut schemas = SchemaCache::new(self.registry.clone());
        let (mut rows, mut count, mut written_at) = (Rows::default(), 0, Instant::now());
        let mut is_confirmed = false;
        while !stop.is_cancelled() {
            if let Some(record) = follower.poll() {
                count += 1;
                let payload = schemas.open(record.content()).context("a record is waiting for its schema")?;
                if let Err(why) = add(topic, payload, record.offset(), &mut rows) {
                    let (partition, offset, cause) = (record.partition(), record.offset(), <&str>::from(why.cause));
                    tracing::error!(topic = name, partition, offset, cause, "a record cannot be read, and is left out");
                    counter!("maitred_history_failures_total").increment(1);
                }
            }
            ensure!(
                !follower.has_lost_place(),
                "the topic no longer has the next record. If it was made anew, restart"
            );
            if Time::now().ms_since(asked_at) > UNREADY_AFTER_MS {
                is_ready.store(false, Relaxed);
            }
            let complete_until = (follower.has_caught_up() && !is_confirmed).then_some(asked_at);
            let is_due = count >= RECORDS_A_TRANSACTION || count > 0 && written_at.elapsed() > WRITE_INTERVAL;
            if is_due || complete_until.is_some() {
                let after = Position { topic_id: topic.facts.id.clone(), offsets: follower.positions() };
                let lost_before = lost_before.take();
                let progress =
                    Progress { topic: &name, before: stored.as_ref(), after: &after, complete_until, lost_before };
                self.runtime.block_on(self.database.write(progress, std::mem::take(&mut rows)))?;
                counter!("maitred_history_records_total", "topic" => topic.role.to_string()).increment(count as u64);
                (stored, count, written_at) = (Some(after), 0, Instant::now());
            }
            if let Some(time) = complete_until {
                gauge!("maitred_history_complete_seconds", "topic" => topic.role.to_string())
                    .set(time.ms() as f64 / 1000.0);
                is_ready.store(true, Relaxed);
                is_confirmed = true;
            }
            // A topic with nothing new looks just like a broker that is gone, so the broker must show its ends again.
            if is_confirmed && Time::now().ms_since(asked_at).unsigned_abs() > CHECK_INTERVAL.as_millis() as u64 {
                (asked_at, is_confirmed) = (Time::now(), false);
                follower.catch_up_again()?;
            }
        }
        Ok(())
    }
}

fn add(topic: &HistoryTopic, payload: Payload<'_>, offset: i64, rows: &mut Rows) -> Checked<()> {
    let step = match (topic.role, topic.rules) {
        (_, Some(rules)) => Step::of_outcome(rules.venue(), &rules.id_field(), &rules.outcome_as_json(payload)?),
        (Role::Notifications, _) => Step::of_text(&notification::CODEC.decode(payload)?),
        _ => {
            rows.add_record(history::RECORDS.decode(payload)?);
            None
        }
    };
    step.into_iter().for_each(|step| rows.add_step(step, offset));
    Ok(())
}
