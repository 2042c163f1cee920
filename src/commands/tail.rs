use std::io::{self, BufWriter, Write, stdout};
use std::ops::ControlFlow;

use anyhow::Context;
use base64::prelude::{BASE64_STANDARD, Engine};
use clap::builder::BoolishValueParser;
use rdkafka::Message;
use rdkafka::message::{BorrowedMessage, Headers};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::engine::{Machine, changelog};
use crate::kafka::{Admin, Cluster, Reader, Role};
use crate::notification;
use crate::restaurant::{EVENTS, OUTCOMES, Restaurant};
use crate::wire::{Codec, Datum, Format};

#[derive(clap::Args)]
pub struct Args {
    /// Such as restaurant-outcomes, with or without the prefix
    topic: String,

    /// Keep printing new records instead of stopping at the end
    #[arg(long, short, env = "MAITRED_FOLLOW", value_parser = BoolishValueParser::new())]
    follow: bool,

    #[command(flatten)]
    cluster: Cluster,
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    let (cluster, roles) = (&args.cluster, Role::all_for(Restaurant::VENUE));
    let role = roles.into_iter().find(|role| [role.to_string(), cluster.topic(*role)].contains(&args.topic));
    let role = role.with_context(|| {
        format!("{:?} is not one of the topics: {}", args.topic, roles.map(|role| role.to_string()).join(", "))
    })?;
    let partitions = 0..Admin::new(cluster)?.describe(role)?.partitions;
    let reader = Reader::new(cluster, &format!("{}tail", cluster.topic_prefix))?;

    let (mut out, mut line, mut written) =
        (BufWriter::with_capacity(1 << 16, stdout().lock()), Vec::new(), io::Result::Ok(()));
    let mut print = |record: Option<&BorrowedMessage<'_>>| {
        written = match record {
            Some(record) => {
                line.clear();
                render(role, record, &mut line);
                line.push(b'\n');
                out.write_all(&line)
            }
            None => out.flush(),
        };
        if written.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    };
    if args.follow {
        reader.follow(&cluster.topic(role), partitions, print)?;
    } else {
        reader.read_to_end(&cluster.topic(role), partitions, |record| print(Some(record)))?;
    }
    Ok(written.and_then(|()| out.flush())?)
}

fn render(role: Role, record: &BorrowedMessage<'_>, line: &mut Vec<u8>) {
    let json = match role {
        Role::Events(_) => return transcode(&EVENTS, record, line),
        Role::Outcomes(_) => return transcode(&OUTCOMES, record, line),
        Role::Notifications => return transcode(&notification::CODEC, record, line),
        Role::State(_) => {
            let key = record.key().unwrap_or_default();
            match record.payload().map(|stored| changelog::describe::<Restaurant>(key, stored)).transpose() {
                Ok(value) => json!({"key": String::from_utf8_lossy(key), "value": value}),
                Err(damage) => unreadable(record, &damage),
            }
        }
        Role::DeadLetters => {
            let mut letter = raw(record);
            for header in record.headers().iter().flat_map(|headers| headers.iter()) {
                letter[header.key] = header.value.map(String::from_utf8_lossy).into();
            }
            letter
        }
    };
    line.extend_from_slice(json.to_string().as_bytes());
}

fn transcode<T: Datum + Serialize + DeserializeOwned>(
    codec: &Codec<T>,
    record: &BorrowedMessage<'_>,
    line: &mut Vec<u8>,
) {
    match codec.decode(record.payload()) {
        Ok(decoded) => codec.encode(&decoded, Format::Json, line),
        Err(why) => line.extend_from_slice(unreadable(record, &why).to_string().as_bytes()),
    }
}

fn unreadable(record: &BorrowedMessage<'_>, why: &impl ToString) -> Value {
    json!({"unreadable": why.to_string(), "partition": record.partition(), "offset": record.offset(), "record": raw(record)})
}

/// The key and value as text where they are text, and otherwise under `key_base64` and `value_base64`.
fn raw(record: &BorrowedMessage<'_>) -> Value {
    let field = |(name, bytes): (&str, Option<&[u8]>)| match bytes.map(str::from_utf8).transpose() {
        Ok(text) => (name.to_owned(), Value::from(text)),
        Err(_) => (format!("{name}_base64"), bytes.map(|bytes| BASE64_STANDARD.encode(bytes)).into()),
    };
    [("key", record.key()), ("value", record.payload())].into_iter().map(field).collect()
}
