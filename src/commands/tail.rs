//! `tail` prints a topic's committed records as JSON Lines.

use std::io::{BufWriter, Write, stdout};
use std::ops::ControlFlow;

use anyhow::bail;
use base64::prelude::{BASE64_STANDARD, Engine};
use clap::builder::BoolishValueParser;
use rdkafka::Message;
use rdkafka::message::BorrowedMessage;
use serde_json::{Value, json};

use super::flags::Kafka;
use crate::outside::kafka::{Admin, Cluster, FetchedRecord, LETTER_HEADERS, Reader, Role};
use crate::outside::registry::SchemaCache;
use crate::rules::RuleSet;
use crate::wire::Payload;
use crate::{history, notification, payment, rule_sets};

#[derive(clap::Args)]
pub struct Args {
    /// Such as restaurant-outcomes, with or without the prefix
    topic: String,

    /// Keep printing new records instead of stopping at the end
    #[arg(long, short, env = "MAITRED_FOLLOW", value_parser = BoolishValueParser::new())]
    follow: bool,

    #[command(flatten)]
    kafka: Kafka,
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    let cluster = &args.kafka.cluster()?;
    let role = topic_named(&args.topic, cluster)?;
    let partitions = 0..Admin::new(cluster)?.describe(role)?.partitions;
    let reader = Reader::for_tool(cluster)?;
    let uses_registry = !role.is_compacted() && role != Role::DeadLetters;
    let mut schemas = SchemaCache::new(args.kafka.registry()?.filter(|_| uses_registry));

    let mut out = BufWriter::with_capacity(1 << 16, stdout().lock());
    let mut written = anyhow::Ok(());
    let mut print = |record: Option<&BorrowedMessage<'_>>| {
        written = match record {
            Some(record) => write_record(&mut out, role, record, &mut schemas),
            // There is nothing new for now, so what is buffered is shown.
            None => out.flush().map_err(Into::into),
        };
        if written.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    };
    if args.follow {
        reader.follow(&cluster.topic(role), partitions, print)?;
    } else {
        reader.read_to_end(&cluster.topic(role), partitions, |record| print(Some(record)))?;
    }
    written.and(out.flush().map_err(Into::into))
}

/// Finds a topic by its name, with or without the prefix.
fn topic_named(name: &str, cluster: &Cluster) -> anyhow::Result<Role> {
    let roles = rule_sets::all_topics();
    if let Some(role) = roles.iter().copied().find(|role| role.to_string() == name || cluster.topic(*role) == name) {
        return Ok(role);
    }
    let names = Vec::from_iter(roles.iter().map(Role::to_string)).join(", ");
    bail!("{name:?} is not one of the topics: {names}")
}

fn write_record(
    out: &mut impl Write,
    role: Role,
    record: &BorrowedMessage<'_>,
    schemas: &mut SchemaCache,
) -> anyhow::Result<()> {
    let payload = schemas.open(record.content())?;
    let mut line = to_json(role, record, payload);
    line.push(b'\n');
    Ok(out.write_all(&line)?)
}

/// Returns a record as JSON. One that cannot be decoded is shown raw, with the reason.
fn to_json(role: Role, record: &BorrowedMessage<'_>, payload: Payload<'_>) -> Vec<u8> {
    let owner = || rule_sets::owner_of(role).expect("only a listed rule set has topics");
    let decoded = match role {
        Role::Events(_) => owner().event_as_json(payload),
        Role::Outcomes(_) => owner().outcome_as_json(payload),
        Role::Payments => payment::ORDERS.to_json(payload),
        Role::History => history::RECORDS.to_json(payload),
        Role::Notifications => notification::CODEC.to_json(payload),
        Role::State(_) => Ok(state_json(owner(), record).to_string().into()),
        Role::OptOuts => Ok(raw_json(record).to_string().into()),
        Role::DeadLetters => Ok(dead_letter_json(record).to_string().into()),
    };
    decoded.unwrap_or_else(|why| unreadable_json(record, &why).to_string().into())
}

fn state_json(rules: &dyn RuleSet, record: &BorrowedMessage<'_>) -> Value {
    let key = record.key().unwrap_or_default();
    match record.payload().map(|stored| rules.state_as_json(key, stored)).transpose() {
        Ok(value) => json!({"key": String::from_utf8_lossy(key), "value": value}),
        Err(damage) => unreadable_json(record, &damage),
    }
}

fn dead_letter_json(record: &BorrowedMessage<'_>) -> Value {
    let mut letter = raw_json(record);
    for name in LETTER_HEADERS {
        if let Some(value) = record.header(name) {
            letter[name] = value.into();
        }
    }
    letter
}

fn unreadable_json(record: &BorrowedMessage<'_>, why: &impl ToString) -> Value {
    json!({
        "unreadable": why.to_string(),
        "partition": record.partition(),
        "offset": record.offset(),
        "record": raw_json(record),
    })
}

/// Returns a record's key and value as text. One that is not UTF-8 goes under `key_base64` or `value_base64` instead.
fn raw_json(record: &BorrowedMessage<'_>) -> Value {
    [raw_field("key", record.key()), raw_field("value", record.payload())].into_iter().collect()
}

fn raw_field(name: &str, bytes: Option<&[u8]>) -> (String, Value) {
    let Some(bytes) = bytes else { return (name.to_owned(), Value::Null) };
    match str::from_utf8(bytes) {
        Ok(text) => (name.to_owned(), text.into()),
        Err(_) => (format!("{name}_base64"), BASE64_STANDARD.encode(bytes).into()),
    }
}
