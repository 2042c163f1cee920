//! The Kafka clients, each configured for the guarantees that depend on it, and the names of the topics.

mod admin;
mod dead_letter;
mod embedded;
mod fetched;
mod fetcher;
mod follower;
mod member;
mod native;
mod oauth;
mod patience;
mod producer;
mod properties;
mod reader;
mod roster;
mod tailer;
mod topics;
mod transaction;

use std::sync::Arc;
use std::time::Duration;

use rdkafka::config::{FromClientConfigAndContext, RDKafkaLogLevel};
use rdkafka::consumer::{BaseConsumer, Consumer, ConsumerContext};
use rdkafka::error::KafkaError;
use rdkafka::{ClientConfig, ClientContext};

pub use admin::Admin;
pub use dead_letter::{DeadLetterRecord, LETTER_HEADERS, RESENT_HEADER};
pub use embedded::EmbeddedBroker;
pub use fetched::FetchedRecord;
pub use fetcher::Fetcher;
pub use follower::Follower;
pub use member::{Generation, Member, Polled};
use native::{HasHandle, SharedToken, SignedIn};
pub use patience::ask_coordinator;
pub use producer::{DeliveryCallback, Producer};
pub use properties::Properties;
pub use reader::Reader;
pub use roster::Roster;
pub use tailer::Tailer;
pub use topics::{Role, Setting, TopicFacts, TopicPlan};
pub use transaction::{CommitFailure, TransactionalProducer};

/// How long a command waits for the cluster before it says that it cannot be reached.
pub const REQUEST_TIMEOUT: Duration = Duration::from_secs(8);

/// How to reach a Kafka cluster, and the prefix that sets this deployment's topics and groups apart in it.
#[derive(Clone)]
pub struct Cluster {
    pub brokers: String,
    pub topic_prefix: String,
    pub properties: Properties,
    /// The token that all clients share, if they sign in with OAUTHBEARER.
    pub token: Option<Arc<SharedToken>>,
}

/// A failure to use the cluster. Where an operator can mend it, the message says how.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "no Kafka broker answered at {0}. Check that it is running and advertises an address that can be reached from here, or set --brokers. If it needs TLS or SASL, set --kafka-config"
    )]
    Unreachable(String),
    #[error("a broker would not let this client in: {0}. Check the security properties in --kafka-config")]
    NotAdmitted(String),
    #[error("cannot sign in to Kafka: {0}")]
    NoToken(String),
    #[error("the topic {0} does not exist. Run `maitred setup` with the same --brokers and --topic-prefix")]
    MissingTopic(String),
    #[error("the topic {0} does not show its settings. That needs the ACL DescribeConfigs")]
    HiddenSettings(String),
    #[error("the topic {topic} {fault}")]
    UnfitTopic { topic: String, fault: String },
    #[error(
        "{0} did not reach its end in time. The broker is down, or a transaction was left open; \
         the broker ends one when it times out, so try again"
    )]
    Stalled(String),
    #[error("the cluster refuses {settings} on the topic {topic}: {code}")]
    RefusedSettings { topic: String, settings: String, code: rdkafka::types::RDKafkaErrorCode },
    #[error("Kafka: {0}")]
    Client(KafkaError),
}

impl From<KafkaError> for Error {
    fn from(error: KafkaError) -> Self {
        Self::Client(error)
    }
}

/// Checks that `text` can be part of the name of a topic or a group, and returns it.
pub fn legal_name(text: &str) -> Result<String, &'static str> {
    let is_legal_byte = |byte: u8| byte.is_ascii_alphanumeric() || b"._-".contains(&byte);
    if text.len() > 200 || !text.bytes().all(is_legal_byte) {
        return Err("Kafka allows only letters, digits, '.', '_' and '-', and at most 200 of them here");
    }
    Ok(text.to_owned())
}

impl Cluster {
    /// Describes a cluster without calling it. With OAUTHBEARER, this blocks until there is a first token, so that a
    /// wrong secret is reported at once and not as a broker that does not answer.
    pub fn new(brokers: String, topic_prefix: String, mut properties: Properties) -> Result<Self, Error> {
        let token = oauth::sign_in(&mut properties).map_err(|error| Error::NoToken(format!("{error:#}")))?;
        Ok(Self { brokers, topic_prefix, properties, token })
    }

    /// Returns the full name of a topic, with the deployment's prefix.
    pub fn topic(&self, role: Role) -> String {
        format!("{}{role}", self.topic_prefix)
    }

    /// Returns the name of the consumer group that the processors of one kind of venue share.
    pub fn processor_group(&self, venue: &str) -> String {
        format!("{}{venue}-processor", self.topic_prefix)
    }

    /// Creates a client. The operator's properties override those in `config`.
    fn client<C: ClientContext, T: FromClientConfigAndContext<C> + HasHandle>(
        &self,
        config: &ClientConfig,
        context: C,
    ) -> Result<SignedIn<T>, Error> {
        let mut config = config.clone();
        self.properties.apply_to(&mut config);
        if config.get("debug").is_some() {
            config.set_log_level(RDKafkaLogLevel::Debug);
        }
        if self.token.is_some() {
            // librdkafka's requests for a token need no answer. In a queue of their own, they use up no poll.
            config.set("enable_sasl_queue", "true");
        }
        let client: T = config.create_with_context(context)?;
        Ok(SignedIn::new(client, self.token.as_ref()))
    }

    /// Returns the settings that every client starts from.
    fn config(&self) -> ClientConfig {
        let mut config = native::blank_config();
        config
            .set("bootstrap.servers", &self.brokers)
            .set("client.id", "maitred")
            .set("allow.auto.create.topics", "false")
            // By default, a frozen broker would hold up every call to it for a minute. For a transactional producer
            // this may not exceed the transaction's timeout, which is also five seconds.
            .set("socket.timeout.ms", "5000")
            .set("socket.connection.setup.timeout.ms", "5000")
            // A broker that is frozen or cut off cannot say that its partitions have new leaders, so the others are asked.
            .set("topic.metadata.refresh.interval.ms", "2000")
            .set("metadata.max.age.ms", "900000")
            .set("reconnect.backoff.max.ms", "1000")
            .set("socket.keepalive.enable", "true")
            .set("socket.nagle.disable", "true")
            .set("enable.metrics.push", "false")
            .set_log_level(RDKafkaLogLevel::Warning);
        config
    }

    /// Returns the settings that every consumer starts from: it reads only committed records, and never commits an
    /// offset by itself.
    fn consumer_config(&self, group: &str) -> ClientConfig {
        let mut config = self.config();
        config
            .set("group.id", group)
            .set("group.protocol", "classic")
            .set("isolation.level", "read_committed")
            .set("enable.auto.commit", "false")
            .set("enable.auto.offset.store", "false")
            .set("auto.offset.reset", "earliest")
            .set("fetch.wait.max.ms", "100")
            .set("fetch.error.backoff.ms", "100")
            .set("fetch.queue.backoff.ms", "10");
        config
    }

    /// Creates an [`OffsetReader`] that says when it has come to the end of what is committed in a partition.
    pub fn restore_reader(&self, group: &str) -> Result<OffsetReader, Error> {
        let mut config = self.consumer_config(group);
        // A partition that is added is not read until the fetch in flight has ended.
        self.client(config.set("enable.partition.eof", "true").set("fetch.wait.max.ms", "10"), LoggingContext)
    }

    /// Creates a reader like [`Cluster::restore_reader`] for following a busy topic at little cost, in large fetches.
    pub fn standby_reader(&self, group: &str) -> Result<OffsetReader, Error> {
        let mut config = self.consumer_config(group);
        config
            .set("enable.partition.eof", "true")
            .set("fetch.min.bytes", "262144")
            .set("fetch.max.bytes", "1048576")
            .set("queued.min.messages", "10000");
        self.client(&config, LoggingContext)
    }

    /// Creates an [`OffsetReader`] that does not wait for open transactions. It may see older offsets for the
    /// group, and it sees the true end of a partition.
    pub fn uncommitted_offset_reader(&self, group: &str) -> Result<OffsetReader, Error> {
        self.client(self.consumer_config(group).set("isolation.level", "read_uncommitted"), LoggingContext)
    }
}

/// A consumer that never joins its group. It looks up offsets, and reads the partitions that it is told to.
pub type OffsetReader = SignedIn<BaseConsumer<LoggingContext>>;

/// Returns how far `offset` is behind a partition's end as of the last fetch, or 0 if the end is not known.
pub fn lag<C: ConsumerContext>(consumer: &BaseConsumer<C>, topic: &str, partition: i32, offset: i64) -> i64 {
    native::cached_high_watermark(consumer.client(), topic, partition).map_or(0, |high| (high - offset).max(0))
}

/// Closes a client on a thread of its own, since that can block for as long as a broker is away.
pub fn close_in_background(client: impl Send + 'static) {
    std::thread::spawn(move || drop(client));
}

/// A client context that sends librdkafka's errors to the log. They are only warnings, because librdkafka retries
/// by itself.
pub struct LoggingContext;

impl ClientContext for LoggingContext {
    fn error(&self, error: KafkaError, reason: &str) {
        if !matches!(error.rdkafka_error_code(), Some(rdkafka::types::RDKafkaErrorCode::PartitionEOF)) {
            tracing::warn!(target: "librdkafka", "{reason}");
        }
    }
}

impl ConsumerContext for LoggingContext {}
