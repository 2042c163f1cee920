//! The calls that make and check topics.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use rdkafka::ClientContext;
use rdkafka::admin::{
    AdminClient, AdminOptions, AlterConfig, ConfigEntry, ConfigSource, NewTopic, ResourceSpecifier, TopicReplication,
};
use rdkafka::consumer::{BaseConsumer, Consumer, ConsumerContext};
use rdkafka::error::KafkaError;
use rdkafka::types::RDKafkaErrorCode;

use super::dead_letter::MAX_LETTER_BYTES;
use super::{Cluster, Error, Logged, PATIENCE, Role, TopicFacts, TopicPlan, native};

pub struct Admin {
    cluster: Cluster,
    client: AdminClient<Logged>,
}

impl Admin {
    pub fn new(cluster: &Cluster) -> Result<Self, Error> {
        Ok(Self { cluster: cluster.clone(), client: cluster.client(&cluster.config(), Logged)? })
    }

    /// Blocks, for at most about [`PATIENCE`].
    pub fn describe(&self, role: Role) -> Result<TopicFacts, Error> {
        let topic = self.cluster.topic(role);
        native::describe_topic(self.client.inner(), &topic, PATIENCE).map_err(|code| self.explain(code, topic))
    }

    /// Answers `false` if the topic was there already.
    pub async fn create(&self, role: Role, plan: TopicPlan) -> Result<bool, Error> {
        let (name, settings) = (self.cluster.topic(role), role.settings(plan));
        // A factor of -1 is the cluster's default.
        let mut topic = NewTopic::new(&name, plan.partitions, TopicReplication::Fixed(plan.replicas.unwrap_or(-1)));
        topic.config.extend(settings.iter().map(|(setting, value)| (*setting, value.as_str())));
        let results =
            self.client.create_topics([&topic], &options()).await.map_err(|error| self.explain_call(error, &name))?;
        match results.into_iter().next() {
            Some(Err((_, RDKafkaErrorCode::TopicAlreadyExists))) => Ok(false),
            Some(Err((_, code))) => Err(self.explain(code, name)),
            _ => Ok(true),
        }
    }

    /// Checks that a topic exists and is fit for an input of so many partitions.
    pub async fn check(&self, role: Role, partitions: i32) -> Result<(), Error> {
        let unfit = |fault| Err(Error::UnfitTopic { topic: self.cluster.topic(role), fault });
        let found = self.describe(role)?.partitions;
        if found < partitions || (found > partitions && matches!(role, Role::Events(_) | Role::State(_))) {
            return unfit(format!(
                "has {found} partitions, where {partitions} are expected. State stays on the partition where it was \
                 written, so the count cannot change: keep the first count, or move to a new --topic-prefix with `maitred repartition`"
            ));
        }
        let settings = self.settings(role).await?;
        if let Some((setting, value, reason)) = role.requirement()
            && settings.get(setting).is_none_or(|found| found != value)
        {
            return unfit(format!("needs {setting}={value}, or {reason}. Change that setting on the topic"));
        }
        if !role.is_compacted() && settings.get("cleanup.policy").is_some_and(|policy| policy.contains("compact")) {
            return unfit("needs cleanup.policy=delete, or compaction would drop unread records. Change that setting on the topic".into());
        }
        Ok(())
    }

    /// Checks the topics that a worker uses, and answers with the room for its dead letters.
    pub async fn check_for_worker(&self, roles: &[Role]) -> Result<usize, Error> {
        for role in roles.iter().chain([&Role::DeadLetters]) {
            self.check(*role, self.describe(*role)?.partitions).await?;
        }
        self.room_for_dead_letters().await
    }

    /// Answers `false` for a deployment that was set up without this kind of venue.
    pub fn has(&self, role: Role) -> Result<bool, Error> {
        match self.describe(role) {
            Err(Error::MissingTopic(_)) => Ok(false),
            found => found.map(|_| true),
        }
    }

    /// The size of the largest dead letter that the broker will take.
    pub async fn room_for_dead_letters(&self) -> Result<usize, Error> {
        let limit =
            self.settings(Role::DeadLetters).await?.get("max.message.bytes").and_then(|bytes| bytes.parse().ok());
        Ok(limit.unwrap_or(1_000_000).min(MAX_LETTER_BYTES))
    }

    pub fn check_replicas(&self, role: Role, wanted: i32) -> Result<(), Error> {
        match self.replicas(role)?.into_iter().find(|count| *count != wanted) {
            None => Ok(()),
            Some(count) => Err(Error::UnfitTopic {
                topic: self.cluster.topic(role),
                fault: format!(
                    "has a replication factor of {count}, not {wanted}. Reassign it with the cluster's tools"
                ),
            }),
        }
    }

    /// Of each partition.
    pub fn replicas(&self, role: Role) -> Result<Vec<i32>, Error> {
        let metadata = self.client.inner().fetch_metadata(Some(&self.cluster.topic(role)), PATIENCE)?;
        Ok(metadata.topics().iter().flat_map(|topic| topic.partitions()).map(|it| it.replicas().len() as i32).collect())
    }

    /// A topic that keeps its records for ever has the most that can be said.
    pub async fn retention_seconds(&self, role: Role) -> Result<Option<u32>, Error> {
        let ms = self.settings(role).await?.get("retention.ms").and_then(|ms| ms.parse::<i64>().ok());
        Ok(ms.map(|ms| u32::try_from(ms.div_euclid(1000)).unwrap_or(u32::MAX).max(1)))
    }

    /// Answers `false` if the topic had this retention already.
    pub async fn set_retention(&self, role: Role, retention_ms: i64) -> Result<bool, Error> {
        // The call replaces all of a topic's own settings, so the others are sent again.
        let own = self.entries(role).await?.into_iter().filter(|entry| entry.source == ConfigSource::DynamicTopic);
        let before: HashMap<_, _> = own.filter_map(|entry| Some((entry.name, entry.value?))).collect();
        let mut after = before.clone();
        after.extend(role.retention(retention_ms).into_iter().map(|(setting, value)| (setting.into(), value)));
        if after == before {
            return Ok(false);
        }
        let name = self.cluster.topic(role);
        let mut change = AlterConfig::new(ResourceSpecifier::Topic(&name));
        change.entries.extend(after.iter().map(|(setting, value)| (setting.as_str(), value.as_str())));
        let results = self.client.alter_configs([&change], &options()).await;
        match results.map_err(|error| self.explain_call(error, &name))?.pop() {
            Some(Err((_, code))) => Err(self.explain(code, name)),
            _ => Ok(true),
        }
    }

    async fn settings(&self, role: Role) -> Result<HashMap<String, String>, Error> {
        Ok(self.entries(role).await?.into_iter().filter_map(|entry| Some((entry.name, entry.value?))).collect())
    }

    async fn entries(&self, role: Role) -> Result<Vec<ConfigEntry>, Error> {
        let name = self.cluster.topic(role);
        let results = self.client.describe_configs([&ResourceSpecifier::Topic(&name)], &options()).await;
        match results.map_err(|error| self.explain_call(error, &name))?.pop() {
            Some(Ok(resource)) if !resource.entries.is_empty() => Ok(resource.entries),
            Some(Err(code)) => Err(self.explain(code, name)),
            // The crate drops a resource's own error, and every topic has some settings.
            _ => Err(Error::HiddenSettings(name)),
        }
    }

    fn explain_call(&self, error: KafkaError, topic: &str) -> Error {
        match error {
            KafkaError::AdminOp(code) => self.explain(code, topic.to_owned()),
            other => other.into(),
        }
    }

    fn explain(&self, code: RDKafkaErrorCode, topic: String) -> Error {
        use RDKafkaErrorCode::{
            AllBrokersDown, BrokerTransportFailure, OperationTimedOut, TimedOutQueue, UnknownTopicOrPartition,
        };
        match code {
            UnknownTopicOrPartition => Error::MissingTopic(topic),
            OperationTimedOut | TimedOutQueue | AllBrokersDown | BrokerTransportFailure => self
                .why_turned_away()
                .map_or_else(|| Error::Unreachable(self.cluster.brokers.clone()), Error::NotAdmitted),
            other => Error::UnfitTopic { topic, fault: format!("cannot be used: {other}") },
        }
    }

    /// A call that fails at TLS or SASL only times out. A client that is polled hears the reason.
    fn why_turned_away(&self) -> Option<String> {
        let scout: BaseConsumer<Rebuff> = self.cluster.client(&self.cluster.config(), Rebuff::default()).ok()?;
        let (started, heard) = (Instant::now(), || scout.context().0.lock().expect("no panic holds the lock").clone());
        scout.client().fetch_metadata(None, Duration::from_millis(100)).ok();
        while heard().is_none() && started.elapsed() < Duration::from_secs(2) {
            scout.poll(Duration::from_millis(50));
        }
        heard()
    }
}

#[derive(Default)]
struct Rebuff(Mutex<Option<String>>);

impl ClientContext for Rebuff {
    fn error(&self, error: KafkaError, reason: &str) {
        if matches!(error.rdkafka_error_code(), Some(RDKafkaErrorCode::Authentication | RDKafkaErrorCode::SSL)) {
            *self.0.lock().expect("no panic holds the lock") = Some(reason.into());
        }
    }
}

impl ConsumerContext for Rebuff {}

fn options() -> AdminOptions {
    AdminOptions::new().request_timeout(Some(PATIENCE)).operation_timeout(Some(PATIENCE))
}
