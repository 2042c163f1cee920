//! What each topic must be like.

use std::fmt;

use super::dead_letter::MAX_LETTER_BYTES;
use crate::engine::Machine;
use crate::values::Id;

/// What a topic is for. Those of one kind of venue carry its name.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Events(&'static str),
    Outcomes(&'static str),
    State(&'static str),
    /// With its whole name.
    Errands(&'static str),
    Notifications,
    DeadLetters,
    OptOuts,
}

#[derive(Clone, Debug, PartialEq)]
pub struct TopicFacts {
    /// Changes if the topic is recreated. Empty if the broker gives none.
    pub id: Id,
    pub partitions: i32,
}

/// What is left to the operator.
#[derive(Clone, Copy)]
pub struct TopicPlan {
    pub partitions: i32,
    /// `None` is the cluster's default.
    pub replicas: Option<i32>,
    pub retention_ms: i64,
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Events(venue) => write!(f, "{venue}-events"),
            Self::Outcomes(venue) => write!(f, "{venue}-outcomes"),
            Self::State(venue) => write!(f, "{venue}-state"),
            Self::Errands(name) => f.write_str(name),
            Self::Notifications => f.write_str("notifications"),
            Self::DeadLetters => f.write_str("dead-letters"),
            Self::OptOuts => f.write_str("opt-outs"),
        }
    }
}

impl Role {
    /// The topics that a processor uses, its input first.
    pub fn all_for<M: Machine>() -> Vec<Self> {
        let own = [Self::Events(M::VENUE), Self::Outcomes(M::VENUE), Self::State(M::VENUE)];
        let errands = M::ERRANDS.map(|topic| Self::Errands(topic.name));
        own.into_iter().chain(errands).chain([Self::Notifications, Self::DeadLetters]).collect()
    }

    pub fn is_compacted(self) -> bool {
        matches!(self, Self::State(_) | Self::OptOuts)
    }

    pub(super) fn settings(self, plan: TopicPlan) -> Vec<(&'static str, String)> {
        let mut settings = self.retention(plan.retention_ms);
        settings.extend(self.requirement().map(|(setting, value, _)| (setting, value.into())));
        settings.push(match self {
            _ if self.is_compacted() => ("segment.bytes", "67108864".into()),
            _ => ("cleanup.policy", "delete".into()),
        });
        settings.extend((self == Self::DeadLetters).then(|| ("max.message.bytes", MAX_LETTER_BYTES.to_string())));
        settings.extend((plan.replicas >= Some(3)).then(|| ("min.insync.replicas", "2".into())));
        settings
    }

    /// Kafka deletes and compacts only closed segments, so each is closed after a seventh of the time.
    pub(super) fn retention(self, retention_ms: i64) -> Vec<(&'static str, String)> {
        let seventh = (retention_ms / 7).to_string();
        let limit = match self {
            _ if self.is_compacted() => ("max.compaction.lag.ms", seventh.clone()),
            _ => ("retention.ms", retention_ms.to_string()),
        };
        vec![limit, ("segment.ms", seventh)]
    }

    /// The setting without which a guarantee fails, and how it would.
    pub(super) fn requirement(self) -> Option<(&'static str, &'static str, &'static str)> {
        match self {
            Self::Events(_) => Some((
                "message.timestamp.type",
                "LogAppendTime",
                "one producer's wrong clock would decide everybody's deadlines",
            )),
            Self::State(_) => Some(("cleanup.policy", "compact", "retention would delete live state")),
            Self::OptOuts => Some(("cleanup.policy", "compact", "guests who have said STOP would be texted again")),
            _ => None,
        }
    }
}
