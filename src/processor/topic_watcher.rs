//! Stops the worker if the input or the changelog is changed under it, or any of its topics is deleted.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use super::{Failure, Note, Reporter};
use crate::engine::Rules;
use crate::outside::kafka::{self, Admin, Cluster, Role, TopicFacts};

const CHECK_INTERVAL: Duration = Duration::from_secs(2);

/// A handle on the thread that checks the topics. The thread ends when this is dropped.
pub struct TopicWatcher {
    _alive: mpsc::Sender<()>,
}

impl TopicWatcher {
    pub fn start<M: Rules>(cluster: &Cluster, reporter: &Reporter<Note>) -> Result<Self, Failure> {
        let admin = Admin::new(cluster)?;
        let cluster = cluster.clone();
        let mut watched = Vec::new();
        for role in Role::of_processor(M::VENUE, M::TAKES_PAYMENTS) {
            watched.push((role, admin.describe(role)?, false));
        }
        let (alive, dropped) = mpsc::channel();
        reporter.spawn("topic_watcher", move |_| {
            while dropped.recv_timeout(CHECK_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                for (role, at_start, looked_changed) in &mut watched {
                    // A broker that is catching up can be wrong once, so a change must be seen twice in a row.
                    match describe_change(*role, at_start, admin.describe(*role)) {
                        Some(change) if *looked_changed => {
                            return Err(Failure::TopicChanged { topic: cluster.topic(*role), change });
                        }
                        change => *looked_changed = change.is_some(),
                    }
                }
            }
            Ok(())
        });
        Ok(Self { _alive: alive })
    }
}

/// Returns how a topic has changed and what to do about it, or `None` if the worker can go on. The text follows the
/// topic's name in the error message.
fn describe_change(role: Role, at_start: &TopicFacts, now: Result<TopicFacts, kafka::Error>) -> Option<String> {
    match now {
        Ok(_) if !matches!(role, Role::Events(_) | Role::State(_)) => None,
        Ok(now) if now.id != at_start.id => {
            Some("was deleted and recreated. Start the worker again: it will say what is missing, and how to go on".into())
        }
        Ok(now) if now.partitions != at_start.partitions => Some(format!(
            "has gone from {} to {} partitions, so ids no longer lead to their state. Kafka cannot remove partitions: \
             move to a new --topic-prefix with `maitred repartition`",
            at_start.partitions, now.partitions
        )),
        Err(kafka::Error::MissingTopic(_)) => {
            Some("was deleted. Run `maitred setup` and start the worker again: it will say what is missing, and how to go on".into())
        }
        _ => None,
    }
}
