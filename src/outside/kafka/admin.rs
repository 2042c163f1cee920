//! Creates topics, and checks that existing ones have the settings that the guarantees need.

use std::collections::HashMap;
use std::slice;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use rdkafka::ClientContext;
use rdkafka::admin::{AdminClient, AdminOptions, ConfigEntry, NewTopic, ResourceSpecifier, TopicReplication};
use rdkafka::consumer::{BaseConsumer, Consumer, ConsumerContext};
use rdkafka::error::KafkaError;
use rdkafka::types::RDKafkaErrorCode;

use super::dead_letter::MAX_LETTER_BYTES;
use super::patience::{patiently, patiently_await};
use super::{Cluster, Error, LoggingContext, REQUEST_TIMEOUT, Role, Setting, SignedIn, TopicFacts, TopicPlan, native};

/// Creates, inspects and changes the topics of one deployment.
pub struct Admin {
    cluster: Cluster,
    client: SignedIn<AdminClient<LoggingContext>>,
}

impl Admin {
    pub fn new(cluster: &Cluster) -> Result<Self, Error> {
        Ok(Self { cluster: cluster.clone(), client: cluster.client(&cluster.config(), LoggingContext)? })
    }

    /// Asks a broker for a topic's id and partition count. It blocks for at most about [`REQUEST_TIMEOUT`].
    pub fn describe(&self, role: Role) -> Result<TopicFacts, Error> {
        let topic = self.cluster.topic(role);
        patiently(|| native::describe_topic(self.client.inner(), &topic, REQUEST_TIMEOUT).map_err(KafkaError::AdminOp))
            .map_err(|error| self.explain_call_error(error, &topic))
    }

    /// Creates a topic, and returns the optional settings that were left out because the cluster refused them.
    /// Returns `None` if the topic already exists.
    pub async fn create(&self, role: Role, plan: TopicPlan) -> Result<Option<Vec<Setting>>, Error> {
        let name = self.cluster.topic(role);
        let mut settings = role.settings(plan);
        let mut left_out = Vec::new();
        let mut result = self.request_creation(&name, plan, &settings, false).await?;
        // The cluster does not say which setting is at fault, so the topic is validated with none, and then with
        // each one alone.
        if result.is_err_and(is_settings_error) {
            self.request_creation(&name, plan, &[], true).await?.map_err(|code| self.explain(code, name.clone()))?;
            for setting in settings.clone() {
                if let Err(code) = self.request_creation(&name, plan, slice::from_ref(&setting), true).await? {
                    let is_required = Role::without(setting.0).is_none();
                    if is_required {
                        return Err(refused(&name, slice::from_ref(&setting), code));
                    }
                    settings.retain(|other| *other != setting);
                    left_out.push(setting);
                }
            }
            result = self.request_creation(&name, plan, &settings, false).await?;
        }
        match result {
            Ok(()) => Ok(Some(left_out)),
            Err(RDKafkaErrorCode::TopicAlreadyExists) => Ok(None),
            Err(code) if is_settings_error(code) => Err(refused(&name, &settings, code)),
            Err(code) => Err(self.explain(code, name)),
        }
    }

    /// Sends one request to create a topic. The outer result says whether the cluster was reached, and the inner
    /// one is its answer. With `validate_only`, nothing is created.
    async fn request_creation(
        &self,
        name: &str,
        plan: TopicPlan,
        settings: &[Setting],
        validate_only: bool,
    ) -> Result<Result<(), RDKafkaErrorCode>, Error> {
        // A factor of -1 is the cluster's default.
        let mut topic = NewTopic::new(name, plan.partitions, TopicReplication::Fixed(plan.replicas.unwrap_or(-1)));
        topic.config.extend(settings.iter().map(|(setting, value)| (*setting, value.as_str())));
        let (options, mut tries) = (options().validate_only(validate_only), 0);
        let results = patiently_await(|| {
            tries += 1;
            self.client.create_topics([&topic], &options)
        });
        let result = results.await.map_err(|error| self.explain_call_error(error, name))?.pop();
        match result {
            // The request whose answer was lost has made it.
            Some(Err((_, RDKafkaErrorCode::TopicAlreadyExists))) if tries > 1 => Ok(Ok(())),
            Some(Err((_, code))) => Ok(Err(code)),
            Some(Ok(_)) | None => Ok(Ok(())),
        }
    }

    /// Checks that a topic exists, and that its partition count and settings suit a deployment whose input has
    /// `partitions` partitions.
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

    /// Checks the topics that a worker uses, and returns the size in bytes of the largest dead letter that it may
    /// write.
    pub async fn check_for_worker(&self, roles: &[Role]) -> Result<usize, Error> {
        for role in roles.iter().chain([&Role::DeadLetters]) {
            self.check(*role, self.describe(*role)?.partitions).await?;
        }
        self.room_for_dead_letters().await
    }

    /// Returns the size in bytes of the largest dead letter that the broker will take.
    pub async fn room_for_dead_letters(&self) -> Result<usize, Error> {
        let settings = self.settings(Role::DeadLetters).await?;
        let limit = settings.get("max.message.bytes").and_then(|bytes| bytes.parse().ok());
        Ok(limit.unwrap_or(1_000_000).min(MAX_LETTER_BYTES))
    }

    /// Checks that every partition of a topic has `wanted` replicas.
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

    /// Returns the number of replicas of each of a topic's partitions.
    pub fn replicas(&self, role: Role) -> Result<Vec<i32>, Error> {
        let metadata =
            patiently(|| self.client.inner().fetch_metadata(Some(&self.cluster.topic(role)), REQUEST_TIMEOUT))?;
        let partitions = metadata.topics().iter().flat_map(|topic| topic.partitions());
        let counts = Vec::from_iter(partitions.map(|partition| partition.replicas().len() as i32));
        if counts.is_empty() { Err(Error::MissingTopic(self.cluster.topic(role))) } else { Ok(counts) }
    }

    /// Returns how long a topic keeps its records, if it says. A topic that keeps them for ever gives `u32::MAX`.
    pub async fn retention_seconds(&self, role: Role) -> Result<Option<u32>, Error> {
        let ms = self.settings(role).await?.get("retention.ms").and_then(|ms| ms.parse::<i64>().ok());
        Ok(ms.map(|ms| u32::try_from(ms.div_euclid(1000)).unwrap_or(u32::MAX).max(1)))
    }

    /// Returns the longest retention of some topics, unless one does not say.
    pub async fn longest_retention(&self, roles: &[Role]) -> Result<Option<u32>, Error> {
        let mut longest = Some(0);
        for role in roles {
            longest = longest.zip(self.retention_seconds(*role).await?).map(|(longest, own)| own.max(longest));
        }
        Ok(longest)
    }

    /// Returns those of the `wanted` settings that a topic does not have.
    pub async fn lacking(&self, role: Role, mut wanted: Vec<Setting>) -> Result<Vec<Setting>, Error> {
        let settings = self.settings(role).await?;
        wanted.retain(|(setting, value)| settings.get(*setting) != Some(value));
        Ok(wanted)
    }

    /// Returns whether a topic is compacted and yet never drops its tombstones, as on Redpanda by default.
    pub async fn keeps_tombstones(&self, role: Role) -> Result<bool, Error> {
        let kept_ms = self.settings(role).await?.get("delete.retention.ms").and_then(|ms| ms.parse::<i64>().ok());
        Ok(role.is_compacted() && kept_ms.is_none_or(|ms| ms < 0))
    }

    /// Changes one of a topic's settings, and fails unless the cluster has accepted the change.
    pub async fn set(&self, role: Role, setting: &Setting) -> Result<(), Error> {
        let name = self.cluster.topic(role);
        let set = || native::set_topic_setting(self.client.inner(), &name, setting.0, &setting.1, REQUEST_TIMEOUT);
        let result = patiently(|| set().map_err(KafkaError::AdminOp));
        match result {
            Err(KafkaError::AdminOp(code)) if is_settings_error(code) => {
                Err(refused(&name, slice::from_ref(setting), code))
            }
            Err(KafkaError::AdminOp(RDKafkaErrorCode::TopicAuthorizationFailed)) => Err(Error::UnfitTopic {
                topic: name,
                fault: format!("keeps its {}: changing that needs the ACL AlterConfigs", setting.0),
            }),
            result => result.map_err(|error| self.explain_call_error(error, &name)),
        }
    }

    async fn settings(&self, role: Role) -> Result<HashMap<String, String>, Error> {
        Ok(self.entries(role).await?.into_iter().filter_map(|entry| Some((entry.name, entry.value?))).collect())
    }

    async fn entries(&self, role: Role) -> Result<Vec<ConfigEntry>, Error> {
        let name = self.cluster.topic(role);
        let (topic, options) = (ResourceSpecifier::Topic(&name), options());
        let results = patiently_await(|| self.client.describe_configs([&topic], &options)).await;
        match results.map_err(|error| self.explain_call_error(error, &name))?.pop() {
            Some(Ok(resource)) if !resource.entries.is_empty() => Ok(resource.entries),
            Some(Err(code)) => Err(self.explain(code, name)),
            // The rdkafka crate drops the error of a single resource. Every topic has some settings, so an empty
            // list means that they were withheld.
            _ => Err(Error::HiddenSettings(name)),
        }
    }

    fn explain_call_error(&self, error: KafkaError, topic: &str) -> Error {
        match error {
            KafkaError::AdminOp(code) => self.explain(code, topic.to_owned()),
            other => other.into(),
        }
    }

    /// Turns an error code into an error that tells the operator what to do.
    fn explain(&self, code: RDKafkaErrorCode, topic: String) -> Error {
        use RDKafkaErrorCode::{
            AllBrokersDown, BrokerTransportFailure, OperationTimedOut, TimedOutQueue, UnknownTopicOrPartition,
        };
        match code {
            UnknownTopicOrPartition => Error::MissingTopic(topic),
            OperationTimedOut | TimedOutQueue | AllBrokersDown | BrokerTransportFailure => self
                .find_auth_failure()
                .map_or_else(|| Error::Unreachable(self.cluster.brokers.clone()), Error::NotAdmitted),
            RDKafkaErrorCode::InvalidReplicationFactor => {
                Error::UnfitTopic { topic, fault: "needs a broker for each replica. Lower --replication-factor".into() }
            }
            other => Error::UnfitTopic { topic, fault: format!("cannot be used: {other}") },
        }
    }

    /// Returns the reason if a broker rejects this client at TLS or SASL.
    ///
    /// An admin call that is rejected there only times out. The reason is given only to a client that is polled, so
    /// this connects a consumer and polls it for up to two seconds.
    fn find_auth_failure(&self) -> Option<String> {
        let probe: SignedIn<BaseConsumer<AuthFailure>> =
            self.cluster.client(&self.cluster.config(), AuthFailure::default()).ok()?;
        let started = Instant::now();
        let reason = || probe.context().0.lock().expect("no panic holds the lock").clone();
        probe.client().fetch_metadata(None, Duration::from_millis(100)).ok();
        while reason().is_none() && started.elapsed() < Duration::from_secs(2) {
            probe.poll(Duration::from_millis(50));
        }
        reason()
    }
}

/// A client context that remembers the reason for the latest TLS or SASL failure.
#[derive(Default)]
struct AuthFailure(Mutex<Option<String>>);

impl ClientContext for AuthFailure {
    fn error(&self, error: KafkaError, reason: &str) {
        if matches!(error.rdkafka_error_code(), Some(RDKafkaErrorCode::Authentication | RDKafkaErrorCode::SSL)) {
            *self.0.lock().expect("no panic holds the lock") = Some(reason.into());
        }
    }
}

impl ConsumerContext for AuthFailure {}

/// Returns whether a cluster may give this code when it refuses one of a topic's settings.
fn is_settings_error(code: RDKafkaErrorCode) -> bool {
    matches!(
        code,
        RDKafkaErrorCode::InvalidConfig | RDKafkaErrorCode::PolicyViolation | RDKafkaErrorCode::InvalidRequest
    )
}

fn refused(topic: &str, settings: &[Setting], code: RDKafkaErrorCode) -> Error {
    let settings = Vec::from_iter(settings.iter().map(|(setting, value)| format!("{setting}={value}"))).join(", ");
    Error::RefusedSettings { topic: topic.into(), settings, code }
}

fn options() -> AdminOptions {
    AdminOptions::new().request_timeout(Some(REQUEST_TIMEOUT)).operation_timeout(Some(REQUEST_TIMEOUT))
}
