//! What each topic must be like.

use std::fmt;

use super::dead_letter::MAX_LETTER_BYTES;

use crate::values::Id;

/// Kafka's own default. A restore that is slower than this to read the changelog is caught by the digest.
const TOMBSTONES_KEPT_MS: i64 = 86_400_000;

/// The history has no names or phones, and whatever leaves its topic before a worker has read it is lost.
const LEAST_HISTORY_MS: i64 = 400 * 86_400_000;

/// What a topic is for. Those of one kind of venue carry its name.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Events(&'static str),
    Outcomes(&'static str),
    State(&'static str),
    Payments,
    Notifications,
    History,
    DeadLetters,
    OptOuts,
}

#[derive(Clone, Debug, PartialEq)]
pub struct TopicFacts {
    /// Changes if the topic is recreated. Empty if the broker gives none.
    pub id: Id,
    pub partitions: i32,
}

/// A topic's setting, by its name and value.
pub type Setting = (&'static str, String);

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
            Self::Payments => f.write_str("payments"),
            Self::Notifications => f.write_str("notifications"),
            Self::History => f.write_str("history"),
            Self::DeadLetters => f.write_str("dead-letters"),
            Self::OptOuts => f.write_str("opt-outs"),
        }
    }
}

impl Role {
    /// Lists the topics that the processor of one kind of venue uses, its input first.
    pub fn of_processor(venue: &'static str, takes_payments: bool) -> Vec<Self> {
        let mut roles = vec![Self::Events(venue), Self::Outcomes(venue), Self::State(venue)];
        roles.extend(takes_payments.then_some(Self::Payments));
        roles.extend([Self::Notifications, Self::History, Self::DeadLetters]);
        roles
    }

    pub fn is_compacted(self) -> bool {
        matches!(self, Self::State(_) | Self::OptOuts)
    }

    pub(super) fn settings(self, plan: TopicPlan) -> Vec<Setting> {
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
    pub fn retention(self, retention_ms: i64) -> Vec<Setting> {
        let retention_ms = if self == Self::History { retention_ms.max(LEAST_HISTORY_MS) } else { retention_ms };
        let seventh = (retention_ms / 7).to_string();
        let limit = match self {
            _ if self.is_compacted() => ("max.compaction.lag.ms", seventh.clone()),
            _ => ("retention.ms", retention_ms.to_string()),
        };
        // Redpanda would keep tombstones for ever, and with them the phones of guests who have opted in again.
        let tombstones = self.is_compacted().then(|| ("delete.retention.ms", TOMBSTONES_KEPT_MS.to_string()));
        [limit, ("segment.ms", seventh)].into_iter().chain(tombstones).collect()
    }

    /// What follows if a managed cluster will not take a setting. `None` for one that cannot be done without.
    pub fn without(setting: &str) -> Option<&'static str> {
        match setting {
            "segment.ms" | "max.compaction.lag.ms" | "delete.retention.ms" => {
                Some("the cluster decides how soon guests' deleted names and phones leave its disks")
            }
            "segment.bytes" => Some("the cluster decides how soon the topic is compacted"),
            "min.insync.replicas" => Some("the cluster decides how many replicas must have a record"),
            "max.message.bytes" => Some("large dead letters are cut short"),
            _ => None,
        }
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
