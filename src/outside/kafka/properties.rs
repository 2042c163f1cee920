//! The librdkafka properties that an operator gives, such as those of TLS and SASL.

use std::collections::BTreeMap;

use rdkafka::ClientConfig;
use rdkafka::error::KafkaError;

use super::oauth;

/// The properties that an operator may not change. Each entry has their names, the values that are accepted because
/// they are in force anyway, and the reason that is given for refusing any other.
const RESERVED: [(&[&str], &[&str], &str); 14] = [
    (&["isolation.level"], &["read_committed"], "aborted records would be read"),
    (&["acks", "request.required.acks"], &["all", "-1"], "a committed record could be lost"),
    (&["enable.idempotence", "enable.gapless.guarantee"], &["true"], "records could be repeated or reordered"),
    (
        &["enable.auto.commit", "auto.commit.enable", "enable.auto.offset.store"],
        &["false"],
        "offsets would be committed ahead of their work",
    ),
    (&["auto.offset.reset", "enable.partition.eof"], &[], "input could be skipped or repeated"),
    (&["group.id", "group.instance.id", "transactional.id"], &[], "ids come from --topic-prefix and --worker-id"),
    (&["group.protocol", "partition.assignment.strategy"], &[], "fencing depends on how partitions are handed over"),
    (&["partitioner"], &[], "--partitioner chooses that"),
    (&["metadata.recovery.strategy"], &["none"], "a transaction could hang after an outage"),
    (&["allow.auto.create.topics"], &["false"], "a topic could be made without its settings"),
    (&["delivery.report.only.error"], &["false"], "deliveries would go unconfirmed"),
    (
        &[
            "message.max.bytes",
            "message.timeout.ms",
            "delivery.timeout.ms",
            "transaction.timeout.ms",
            "queue.buffering.max.messages",
            "queue.buffering.max.kbytes",
        ],
        &[],
        "a batch could fail again and again",
    ),
    (&["test.mock.num.brokers"], &[], "records would go to a mock broker"),
    (&["enable.sasl.oauthbearer.unsecure.jwt"], &["false"], "unsigned tokens would replace the real ones"),
];

/// The operator's properties, which are applied to every client. The type has no `Debug`, since it holds secrets.
#[derive(Clone, Default)]
pub struct Properties(BTreeMap<String, String>);

impl Properties {
    /// Checks a property and stores it. An error never quotes the value, which may be a secret.
    pub fn set(&mut self, name: &str, value: &str) -> Result<(), String> {
        if value.contains('\0') || !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._".contains(&byte)) {
            return Err("this is not the name of a librdkafka property, followed by = and its value".into());
        }
        // Aliases are stored under one name, or chance would decide which of two values wins.
        let usual_name = match name {
            "metadata.broker.list" => "bootstrap.servers",
            "queue.buffering.max.ms" => "linger.ms",
            "sasl.mechanisms" => "sasl.mechanism",
            "sasl.oauthbearer.client.credentials.client.id" => "sasl.oauthbearer.client.id",
            "sasl.oauthbearer.client.credentials.client.secret" => "sasl.oauthbearer.client.secret",
            other => other,
        };
        if oauth::is_own_property(usual_name) {
            self.0.insert(usual_name.into(), value.into());
            return Ok(());
        }
        if let Some(advice) = what_to_write_instead(usual_name, value) {
            return Err(format!("{name} {advice}"));
        }

        // librdkafka takes a topic's properties with this prefix or without.
        let bare = name.strip_prefix("topic.").unwrap_or(name);
        if let Some((_, in_force, reason)) = RESERVED.iter().find(|(names, ..)| names.contains(&bare)) {
            let is_harmless = in_force.iter().any(|harmless| harmless.eq_ignore_ascii_case(value));
            return if is_harmless { Ok(()) } else { Err(format!("{name} cannot be set: {reason}")) };
        }
        if let Err(error) = super::native::blank_config().set(name, value).create_native_config() {
            let why = if let KafkaError::ClientConfig(_, why, ..) = error { why } else { String::new() };
            return Err(format!("{name} is refused by librdkafka: {}", why.replace(&format!("\"{value}\""), "…")));
        }
        // librdkafka knows a mechanism only in capitals.
        let value = if usual_name == "sasl.mechanism" { value.to_uppercase() } else { value.to_owned() };
        self.0.insert(usual_name.into(), value);
        Ok(())
    }

    /// Removes and returns the broker list, if the operator gave it as a property.
    pub fn take_brokers(&mut self) -> Option<String> {
        self.0.remove("bootstrap.servers")
    }

    pub(super) fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    /// Removes a property, and returns its value unless that is empty.
    pub(super) fn take(&mut self, name: &str) -> Option<String> {
        self.0.remove(name).filter(|value| !value.is_empty())
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    pub(super) fn apply_to(&self, config: &mut ClientConfig) {
        config.extend(self.0.clone());
    }
}

/// Returns advice on a property that is for Java's clients, or for a way to get tokens that maitred lacks.
fn what_to_write_instead(name: &str, value: &str) -> Option<&'static str> {
    match name {
        "sasl.mechanism" if value.eq_ignore_ascii_case("AWS_MSK_IAM") => {
            Some("must be OAUTHBEARER for MSK's IAM, with sasl.oauthbearer.method=aws_msk_iam")
        }
        "sasl.jaas.config" => Some(
            "is for Java. Write sasl.username and sasl.password, or for OAUTHBEARER sasl.oauthbearer.client.id, \
             sasl.oauthbearer.client.secret, sasl.oauthbearer.scope and sasl.oauthbearer.extensions",
        ),
        "sasl.login.callback.handler.class" | "sasl.client.callback.handler.class" => {
            Some("is for Java. Write sasl.oauthbearer.method=oidc, or sasl.oauthbearer.method=aws_msk_iam")
        }
        "https.ca.pem" => Some("is not supported. Put the certificates in a file, and name it in https.ca.location"),
        _ if name.starts_with("sasl.oauthbearer.") => Some(
            "is not supported. After sasl.oauthbearer. may come method, token.endpoint.url, client.id, client.secret, \
             scope, extensions or aws.region",
        ),
        _ => None,
    }
}
