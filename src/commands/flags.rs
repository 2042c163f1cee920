//! Defines the flags that several commands share, and reads the files that they name.

use std::fs::File;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::{env, io};

use anyhow::{Context, anyhow, ensure};
use clap::value_parser;
use encoding_rs_io::DecodeReaderBytesBuilder;
use reqwest::Url;

use crate::engine::Partitioner;
use crate::outside::kafka::{self, Cluster, Properties};
use crate::outside::registry::Registry;
use crate::rule_sets;
use crate::texts::{Links, Texts};
use crate::values::Phone;

/// An environment variable that begins with this sets a librdkafka property. `MAITRED_KAFKA_` would not do, because
/// Kubernetes makes variables such as `MAITRED_KAFKA_PORT` for its services.
const PROPERTY_VARIABLE_PREFIX: &str = "MAITRED_KAFKA_CONFIG_";
/// The size limit of a file that is read into memory whole.
const MAX_WHOLE_BYTES: u64 = 64 << 20;

#[derive(clap::Args)]
#[command(next_help_heading = "Kafka")]
pub struct Kafka {
    /// Bootstrap servers, separated by commas [default: those of --kafka-config, or localhost:9092]
    #[arg(long, env = "MAITRED_BROKERS", value_name = "HOST:PORT")]
    brokers: Option<String>,

    /// Begins every topic name, group id and transactional id
    #[arg(long, env = "MAITRED_TOPIC_PREFIX", default_value = "maitred.", value_name = "PREFIX", value_parser = kafka::legal_name)]
    topic_prefix: String,

    /// librdkafka properties, such as those of TLS and SASL, as name=value lines. A variable such as
    /// MAITRED_KAFKA_CONFIG_SASL_PASSWORD sets one too
    #[arg(long, env = "MAITRED_KAFKA_CONFIG", value_name = "FILE")]
    kafka_config: Option<PathBuf>,

    /// Read and write Avro in this Schema Registry's framing
    #[arg(long, env = "MAITRED_SCHEMA_REGISTRY", hide_env_values = true, value_name = "URL")]
    schema_registry: Option<String>,

    /// Its basic authentication
    #[arg(long, env = "MAITRED_SCHEMA_REGISTRY_AUTH", hide_env_values = true, value_name = "USER:PASSWORD")]
    schema_registry_auth: Option<String>,
}

impl Kafka {
    /// Returns how to reach the cluster. A property from the environment overrides the same one from the file.
    pub fn cluster(&self) -> anyhow::Result<Cluster> {
        let mut properties = Properties::default();
        if let Some(path) = &self.kafka_config {
            set_properties_from_file(&mut properties, path)?;
        }
        set_properties_from_environment(&mut properties)?;
        let brokers = self.brokers.clone().or(properties.take_brokers()).unwrap_or_else(|| "localhost:9092".into());
        Ok(Cluster::new(brokers, self.topic_prefix.clone(), properties)?)
    }

    /// Returns a client for the Schema Registry, if one is configured. The client blocks, so this must not be called
    /// from async code.
    pub fn registry(&self) -> anyhow::Result<Option<Registry>> {
        let Some(url) = given(self.schema_registry.as_deref()) else { return Ok(None) };
        let url = http_url("--schema-registry", &url)?;
        let login = given(self.schema_registry_auth.as_deref()).as_deref().map(parse_login).transpose()?;
        let own_schemas = super::setup::all_schemas()
            .into_iter()
            .map(|(role, schema)| (format!("{}{role}", self.topic_prefix), schema));
        let registry = Registry::new(url, login, own_schemas.collect()).context("cannot set up HTTP")?;
        Ok(Some(registry))
    }
}

fn set_properties_from_file(properties: &mut Properties, path: &Path) -> anyhow::Result<()> {
    let text = read_settings(path)?.replace("\r\n", "\n");
    for (number, line) in (1..).zip(text.split(['\n', '\r'])) {
        let line = line.trim();
        if line.is_empty() || line.starts_with(['#', '!']) {
            continue;
        }
        let result = match line.split_once('=') {
            Some((name, value)) => properties.set(name.trim(), value.trim()),
            None => Err("expected name=value".to_owned()),
        };
        // The error gives the line's number and never its text, which may hold a secret.
        result.map_err(|why| anyhow!("{}: line {number}: {why}", path.display()))?;
    }
    Ok(())
}

fn set_properties_from_environment(properties: &mut Properties) -> anyhow::Result<()> {
    for (variable, value) in env::vars_os() {
        if let Some(name) = variable.to_str().and_then(|variable| variable.strip_prefix(PROPERTY_VARIABLE_PREFIX))
            && let Some(value) = given(Some(&value.to_string_lossy()))
        {
            let name = name.to_lowercase().replace('_', ".");
            properties.set(&name, &value).map_err(|why| anyhow!("{}: {why}", variable.display()))?;
        }
    }
    Ok(())
}

fn parse_login(login: &str) -> anyhow::Result<(String, String)> {
    let (user, password) = login.split_once(':').context("--schema-registry-auth must be USER:PASSWORD")?;
    Ok((user.into(), password.into()))
}

#[derive(clap::Args)]
pub struct LinkFlags {
    /// Where guests and providers reach the gateway, such as https://wait.example.com
    #[arg(long, env = "MAITRED_PUBLIC_URL", value_name = "URL")]
    public_url: Option<String>,

    /// Signs guests' links; at least 32 random characters, the same for every gateway and sender
    #[arg(long, env = "MAITRED_LINK_SECRET", hide_env_values = true, value_name = "SECRET")]
    link_secret: Option<String>,
}

#[derive(clap::Args)]
pub struct HistoryFlag {
    /// Where the history is kept: an SQLite file, or a URL such as postgres://user:password@host/database
    #[arg(
        long,
        env = "MAITRED_HISTORY",
        hide_env_values = true,
        default_value = "maitred-history.sqlite",
        value_name = "FILE|URL"
    )]
    pub history: String,
}

impl LinkFlags {
    /// Returns what makes and signs guests' links, or `None` if there is neither a public URL nor a `fallback` address.
    pub fn links(&self, fallback: Option<SocketAddr>) -> anyhow::Result<Option<Links>> {
        let fallback_url = fallback.map(|address| format!("http://{address}"));
        let Some(url) = given(self.public_url.as_deref()).or(fallback_url) else { return Ok(None) };
        let url = http_url("--public-url", &url)?;
        let origin = url.origin().ascii_serialization();
        ensure!(
            url.as_str() == format!("{origin}/"),
            "--public-url must have a host and no path, such as https://wait.example.com"
        );
        let secret = given(self.link_secret.as_deref()).filter(|secret| secret.len() >= 32);
        let secret = secret.context(
            "guests' links need a --link-secret of at least 32 characters, such as from `openssl rand -hex 32`",
        )?;
        Ok(Some(Links::new(origin, secret.as_bytes())))
    }
}

/// Returns the wording of texts, with the `--texts` file at `path` applied if there is one. `sender` sends for the
/// venues whose style names no sender.
pub fn read_texts(path: Option<&Path>, sender: Option<&str>) -> anyhow::Result<Texts> {
    let mut texts = match path {
        Some(path) => {
            rule_sets::texts().with_style(&read_settings(path)?).map_err(|why| anyhow!("{}: {why}", path.display()))?
        }
        None => rule_sets::texts(),
    };
    // Twilio's webhooks give a number in E.164 form, so the sender is put in that form to match them.
    texts.sender = given(sender).map(|sender| match Phone::parse(&sender, None) {
        Ok(phone) => phone.e164().into(),
        Err(_) => sender,
    });
    Ok(texts)
}

/// How new topics are made.
#[derive(clap::Args)]
pub struct TopicSettings {
    /// Copies of each partition; from 3 on, two must have a record [default: the cluster's]
    #[arg(long, env = "MAITRED_REPLICATION_FACTOR", value_name = "N", value_parser = value_parser!(i32).range(1..=100))]
    pub replication_factor: Option<i32>,

    /// How long topics keep records, and with them names and phones [default: as it is, or 604800, a week]
    #[arg(long, env = "MAITRED_RETENTION_SECONDS", value_name = "SECONDS", value_parser = value_parser!(u32).range(1..))]
    pub retention_seconds: Option<u32>,
}

#[derive(clap::Args)]
pub struct Dedup {
    /// How long a repeat of an event id is dropped, from its first sight
    #[arg(long, env = "MAITRED_DEDUP_SECONDS", default_value_t = Self::DEFAULT_SECONDS, value_name = "SECONDS")]
    dedup_seconds: u32,
}

impl Dedup {
    pub const DEFAULT_SECONDS: u32 = 86_400;

    pub fn window_ms(&self) -> i64 {
        i64::from(self.dedup_seconds) * 1000
    }
}

#[derive(clap::Args)]
pub struct PartitionerFlag {
    /// How producers map ids to partitions; it cannot change once there is state
    #[arg(long, env = "MAITRED_PARTITIONER", default_value = "murmur2")]
    pub partitioner: Partitioner,
}

/// Returns a flag's value trimmed, or `None` if it is blank. A secret that was read from a file often ends in a
/// newline, and a variable that is meant to be unset is often empty.
pub fn given(value: Option<&str>) -> Option<String> {
    value.map(str::trim).filter(|value| !value.is_empty()).map(str::to_owned)
}

/// Parses a flag's value as an HTTP or HTTPS URL. The error leaves the URL out, since it may hold a secret.
pub fn http_url(flag: &str, text: &str) -> anyhow::Result<Url> {
    let url = text.parse::<Url>().ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.with_context(|| format!("{flag} is not a URL that begins with http:// or https://"))
}

/// Reads a whole text file, in any encoding that [`decoded`] accepts.
pub fn read_settings(path: &Path) -> anyhow::Result<String> {
    let file = File::open(path).with_context(|| format!("cannot read {}", path.display()))?;
    read_whole(decoded(file), &path.display().to_string())
}

/// Converts text to UTF-8 from the encoding that its byte order mark names. Text with no mark is passed on as it is.
pub fn decoded(raw: impl io::Read) -> impl io::Read {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(raw)
}

/// Reads text to its end, and fails if there is too much of it. `name` is for error messages.
pub fn read_whole(text: impl io::Read, name: &str) -> anyhow::Result<String> {
    let text = io::read_to_string(text.take(MAX_WHOLE_BYTES + 1))
        .with_context(|| format!("cannot read {name} as UTF-8 text"))?;
    ensure!(text.len() as u64 <= MAX_WHOLE_BYTES, "{name} is over the limit of 64 MiB");
    Ok(text)
}
