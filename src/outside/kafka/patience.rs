//! Repeats a question whose broker has gone, or has lost its role, before it answered.
//!
//! librdkafka does that for producing and fetching, but not for most lookups. It also drops its connections to the
//! bootstrap servers once it has learned the cluster's brokers, which over a slow link can cut off a client's first question.

use std::thread;
use std::time::{Duration, Instant};

use rdkafka::TopicPartitionList;
use rdkafka::consumer::Consumer;
use rdkafka::error::{KafkaError, KafkaResult};
use rdkafka::types::RDKafkaErrorCode;

use super::{OffsetReader, REQUEST_TIMEOUT};

const PAUSE: Duration = Duration::from_millis(100);
/// This is twice what Kafka takes, with its default settings, to give a lost broker's roles to the others.
const FAILOVER: Duration = Duration::from_secs(20);

/// Says for a while that a question is worth asking again.
struct Patience {
    until: Instant,
    outlasts_silence: bool,
}

impl Patience {
    /// This is for a question that any broker can answer, where silence means that the cluster cannot be reached.
    fn new() -> Self {
        Self { until: Instant::now() + REQUEST_TIMEOUT, outlasts_silence: false }
    }

    /// This is for a question that only a leader or a coordinator can answer, which may be frozen or yet to be chosen.
    fn through_failover() -> Self {
        Self { until: Instant::now() + FAILOVER, outlasts_silence: true }
    }

    /// Returns `true`, after a pause, if the error may pass.
    fn outlasts(&self, error: &KafkaError) -> bool {
        use RDKafkaErrorCode::*;
        let code = if let KafkaError::AdminOp(code) = error { Some(*code) } else { error.rdkafka_error_code() };
        let may_pass = match code {
            Some(DestroyBroker | BrokerTransportFailure) => true,
            Some(NotLeaderForPartition | LeaderNotAvailable | OffsetNotAvailable | NotController) => true,
            Some(NotCoordinator | CoordinatorNotAvailable | CoordinatorLoadInProgress | WaitingForCoordinator) => true,
            Some(OperationTimedOut | TimedOutQueue) => self.outlasts_silence,
            _ => false,
        };
        let is_worth_it = may_pass && Instant::now() < self.until;
        if is_worth_it {
            thread::sleep(PAUSE);
        }
        is_worth_it
    }

    fn ask<T>(&self, mut ask: impl FnMut() -> KafkaResult<T>) -> KafkaResult<T> {
        loop {
            match ask() {
                Err(error) if self.outlasts(&error) => {}
                answer => return answer,
            }
        }
    }
}

/// Asks until there is an answer, or an error that will not pass.
pub fn patiently<T>(ask: impl FnMut() -> KafkaResult<T>) -> KafkaResult<T> {
    Patience::new().ask(ask)
}

/// See [`patiently`].
pub async fn patiently_await<T, Answer: Future<Output = KafkaResult<T>>>(
    mut ask: impl FnMut() -> Answer,
) -> KafkaResult<T> {
    let patience = Patience::new();
    loop {
        match ask().await {
            Err(error) if patience.outlasts(&error) => {}
            answer => return answer,
        }
    }
}

/// Asks the leaders of a topic's partitions, and waits for new ones if need be.
pub fn ask_leaders<T>(
    asker: &OffsetReader,
    topic: &str,
    mut ask: impl FnMut(&OffsetReader) -> KafkaResult<T>,
) -> KafkaResult<T> {
    Patience::through_failover().ask(|| ask(asker).inspect_err(|_| refresh_leaders(asker, topic)))
}

/// A client that only asks is never told of new leaders, and would go on asking a broker that is lost.
pub fn refresh_leaders(asker: &OffsetReader, topic: &str) {
    asker.fetch_metadata(Some(topic), Duration::from_secs(2)).ok();
}

/// Asks for the offsets of the asker's group. A new cluster has no coordinator until a moment after the first such question.
pub fn ask_coordinator(
    asker: &OffsetReader,
    partitions: &TopicPartitionList,
    timeout: Duration,
) -> KafkaResult<TopicPartitionList> {
    Patience::through_failover().ask(|| {
        let found = asker.committed_offsets(partitions.clone(), timeout)?;
        found.elements().iter().try_for_each(|partition| partition.error())?;
        Ok(found)
    })
}

#[cfg(test)]
mod tests {
    use RDKafkaErrorCode::*;

    use super::*;

    fn is_answered_after(patience: &Patience, errors: &[KafkaError]) -> bool {
        let mut errors = errors.iter().cloned();
        patience.ask(|| errors.next().map_or(Ok(()), Err)).is_ok()
    }

    #[test]
    fn only_an_error_that_may_pass_is_waited_out() {
        let passing = [KafkaError::AdminOp(DestroyBroker), KafkaError::MetadataFetch(NotLeaderForPartition)];
        assert!(is_answered_after(&Patience::new(), &passing));
        assert!(is_answered_after(&Patience::new(), &[KafkaError::OffsetFetch(CoordinatorLoadInProgress)]));
        assert!(!is_answered_after(&Patience::new(), &[KafkaError::AdminOp(TopicAuthorizationFailed)]));
    }

    #[test]
    fn silence_is_waited_out_only_where_another_broker_may_take_over() {
        let silence = [KafkaError::MetadataFetch(OperationTimedOut)];
        assert!(is_answered_after(&Patience::through_failover(), &silence));
        assert!(!is_answered_after(&Patience::new(), &silence));
    }
}
