//! What each topic must be like, and the calls that make and check them.

use std::collections::HashMap;
use std::fmt;

use rdkafka::admin::{AdminClient, AdminOptions, NewTopic, ResourceSpecifier, TopicReplication};
use rdkafka::error::KafkaError;
use rdkafka::types::RDKafkaErrorCode;

use super::dead_letter::MAX_LETTER_BYTES;
use super::{Cluster, Error, Logged, PATIENCE, native};
use crate::values::Id;

/// What a topic is for. Those of one kind of venue carry its name.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Events(&'static str),
    Outcomes(&'static str),
    State(&'static str),
    Notifications,
    DeadLetters,
}

#[derive(Clone, Debug, PartialEq)]
pub struct TopicFacts {
    /// Changes if the topic is recreated. Empty if the broker gives none.
    pub id: Id,
    pub partitions: i32,
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Events(venue) => write!(f, "{venue}-events"),
            Self::Outcomes(venue) => write!(f, "{venue}-outcomes"),
            Self::State(venue) => write!(f, "{venue}-state"),
            Self::Notifications => f.write_str("notifications"),
            Self::DeadLetters => f.write_str("dead-letters"),
        }
    }
}

impl Role {
    /// The topics that a processor uses, its input first.
    pub fn all_for(venue: &'static str) -> [Self; 5] {
        [Self::Events(venue), Self::Outcomes(venue), Self::State(venue), Self::Notifications, Self::DeadLetters]
    }

    /// The setting without which a guarantee fails, and how it would.
    fn requirement(self) -> Option<(&'static str, &'static str, &'static str)> {
        match self {
            Self::Events(_) => Some((
                "message.timestamp.type",
                "LogAppendTime",
                "one producer's wrong clock would decide everybody's deadlines",
            )),
            Self::State(_) => Some(("cleanup.policy", "compact", "retention would delete live state")),
            _ => None,
        }
    }
}

pub struct Admin {
    cluster: Cluster,
    client: AdminClient<Logged>,
}

impl Admin {
    pub fn new(cluster: &Cluster) -> Result<Self, Error> {
        Ok(Self { cluster: cluster.clone(), client: cluster.config().create_with_context(Logged)? })
    }

    /// Blocks, for at most about [`PATIENCE`].
    pub fn describe(&self, role: Role) -> Result<TopicFacts, Error> {
        let topic = self.cluster.topic(role);
        native::describe_topic(self.client.inner(), &topic, PATIENCE).map_err(|code| self.explain(code, topic))
    }

    /// Answers `false` if the topic was there already.
    pub async fn create(&self, role: Role, partitions: i32) -> Result<bool, Error> {
        let name = self.cluster.topic(role);
        let max_bytes = MAX_LETTER_BYTES.to_string();
        // A factor of -1 is the cluster's default.
        let mut topic = NewTopic::new(&name, partitions, TopicReplication::Fixed(-1));
        topic.config.extend(role.requirement().map(|(setting, value, _)| (setting, value)));
        match role {
            Role::State(_) => topic.config.push(("segment.bytes", "67108864")),
            Role::DeadLetters => topic.config.extend([("cleanup.policy", "delete"), ("max.message.bytes", &max_bytes)]),
            _ => topic.config.push(("cleanup.policy", "delete")),
        }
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
                 written, so the count cannot change: keep the first count, or start afresh under a new --topic-prefix"
            ));
        }
        let settings = self.settings(role).await?;
        if let Some((setting, value, reason)) = role.requirement()
            && settings.get(setting).is_none_or(|found| found != value)
        {
            return unfit(format!("needs {setting}={value}, or {reason}. Change that setting on the topic"));
        }
        if !matches!(role, Role::State(_))
            && settings.get("cleanup.policy").is_some_and(|policy| policy.contains("compact"))
        {
            return unfit("needs cleanup.policy=delete, or compaction would drop unread records. Change that setting on the topic".into());
        }
        Ok(())
    }

    /// The size of the largest dead letter that the broker will take.
    pub async fn room_for_dead_letters(&self) -> Result<usize, Error> {
        let limit =
            self.settings(Role::DeadLetters).await?.get("max.message.bytes").and_then(|bytes| bytes.parse().ok());
        Ok(limit.unwrap_or(1_000_000).min(MAX_LETTER_BYTES))
    }

    async fn settings(&self, role: Role) -> Result<HashMap<String, String>, Error> {
        let name = self.cluster.topic(role);
        let results = self.client.describe_configs([&ResourceSpecifier::Topic(&name)], &options()).await;
        let mut settings = HashMap::new();
        for resource in results.map_err(|error| self.explain_call(error, &name))? {
            let entries = resource.map_err(|code| self.explain(code, name.clone()))?.entries;
            settings.extend(entries.into_iter().filter_map(|entry| Some((entry.name, entry.value?))));
        }
        Ok(settings)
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
            OperationTimedOut | TimedOutQueue | AllBrokersDown | BrokerTransportFailure => {
                Error::Unreachable(self.cluster.brokers.clone())
            }
            other => Error::UnfitTopic { topic, fault: format!("cannot be used: {other}") },
        }
    }
}

fn options() -> AdminOptions {
    AdminOptions::new().request_timeout(Some(PATIENCE)).operation_timeout(Some(PATIENCE))
}
