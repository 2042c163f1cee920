//! Repeats a question whose broker has gone, or has lost its role, before it answered.
//!
//! librdkafka does that for producing and fetching, but not for most lookups. It also drops its connections to the
//! bootstrap servers once it has learned the cluster's brokers, which over a slow link can cut off a client's first question.

use std::thread;
use std::time::{Duration, Instant};

use rdkafka::error::KafkaError;
use rdkafka::types::RDKafkaErrorCode;

use super::REQUEST_TIMEOUT;

const PAUSE: Duration = Duration::from_millis(100);

/// Says for [`REQUEST_TIMEOUT`] that a question is worth asking again.
pub struct Patience(Instant);

impl Patience {
    pub fn new() -> Self {
        Self(Instant::now() + REQUEST_TIMEOUT)
    }

    /// Returns `true`, after a pause, if the error may pass.
    pub fn outlasts(&self, error: &KafkaError) -> bool {
        use RDKafkaErrorCode::*;
        let code = if let KafkaError::AdminOp(code) = error { Some(*code) } else { error.rdkafka_error_code() };
        let Some(code) = code else { return false };
        let is_broker_gone = matches!(code, DestroyBroker | BrokerTransportFailure);
        let is_role_moving = matches!(
            code,
            NotLeaderForPartition | LeaderNotAvailable | OffsetNotAvailable | NotController | NotCoordinator
        );
        let is_worth_it = (is_broker_gone || is_role_moving) && Instant::now() < self.0;
        if is_worth_it {
            thread::sleep(PAUSE);
        }
        is_worth_it
    }
}

/// Asks until there is an answer, or an error that will not pass.
pub fn patiently<T>(mut ask: impl FnMut() -> Result<T, KafkaError>) -> Result<T, KafkaError> {
    let patience = Patience::new();
    loop {
        match ask() {
            Err(error) if patience.outlasts(&error) => {}
            answer => return answer,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_error_that_may_pass_is_waited_out() {
        use RDKafkaErrorCode::{DestroyBroker, NotLeaderForPartition, TopicAuthorizationFailed};
        let mut errors =
            [KafkaError::AdminOp(DestroyBroker), KafkaError::MetadataFetch(NotLeaderForPartition)].into_iter();
        assert_eq!(patiently(|| errors.next().map_or(Ok(7), Err)), Ok(7));
        let mut errors = [KafkaError::AdminOp(TopicAuthorizationFailed)].into_iter();
        assert!(patiently(|| errors.next().map_or(Ok(7), Err)).is_err());
    }
}
