//! The events that the benchmarks send. They are encoded beforehand and kept in memory, so that sending costs little.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use anyhow::{Result, ensure};
use apache_avro::Schema;
use apache_avro::headers::{HeaderBuilder, RabinFingerprintHeader};
use apache_avro::types::Value;
use apache_avro::writer::datum::GenericDatumWriter;
use serde::{Deserialize, Serialize};
use serde_json::json;

pub const MAITRED: &str = env!("CARGO_BIN_EXE_maitred");
/// The generator's arrivals are scaled by this, which is enough to keep the floors full and guests in line.
const CROWD: &str = "1.3";

/// A list of encoded events, packed into one buffer.
#[derive(Default)]
pub struct Workload {
    bytes: Vec<u8>,
    /// The offsets in `bytes` at which each event's key, id and value end.
    ends: Vec<[usize; 3]>,
}

/// One event of a workload, as the key and value of its record. `id` is its event id.
pub struct Event<'a> {
    pub key: &'a [u8],
    pub id: &'a [u8],
    pub value: &'a [u8],
}

/// The fields of `schemas/restaurant-event.avsc`, in its order. Those of type `Option<()>` are always null.
#[derive(Default, Serialize, Deserialize)]
pub struct RestaurantEvent {
    pub event_id: String,
    pub restaurant_id: String,
    #[serde(skip_deserializing)]
    pub at: Option<i64>,
    #[serde(rename = "type")]
    pub kind: String,
    pub party_id: Option<String>,
    pub table_id: Option<String>,
    pub size: Option<i32>,
    pub phone: Option<String>,
    pub name: Option<String>,
    pub tables: Option<Vec<Table>>,
    pub timezone: Option<String>,
    pub phone_region: Option<String>,
    pub hold_seconds: Option<i32>,
    pub arrival_seconds: Option<i32>,
    pub aging_seconds: Option<i32>,
    pub on_expiry: Option<String>,
    pub mode: Option<String>,
    pub max_join_age_seconds: Option<i32>,
    pub starts_at: Option<String>,
    pub date: Option<()>,
    pub needs: Option<()>,
    pub accepted: Option<bool>,
    pub sections: Option<()>,
    pub joinable: Option<Vec<Run>>,
    pub reservations: Option<()>,
    pub closes_at: Option<()>,
    pub cleaning: Option<bool>,
    pub quotes: Option<bool>,
    pub ends_at: Option<()>,
    pub assignment_id: Option<()>,
    pub link_stamp: Option<()>,
    pub is_temporary: Option<()>,
    pub reason: Option<()>,
    pub unknown_fields: Option<()>,
}

#[derive(Serialize, Deserialize)]
pub struct Table {
    id: String,
    capacity: i32,
}

#[derive(Serialize, Deserialize)]
pub struct Run {
    tables: Vec<String>,
}

impl Workload {
    /// Returns a workload that no deadline or aging touches, so its outcomes do not depend on when it is processed.
    pub fn backlog(events: usize, restaurants: usize, flags: &[&str]) -> Result<Self> {
        Self::generate("", events, restaurants, &[&["--no-deadlines"], flags].concat())
    }

    /// Returns the events of `maitred generate`, as Avro. `tag` is added to every restaurant id, so that several
    /// workloads can share a topic.
    pub fn generate(tag: &str, events: usize, restaurants: usize, flags: &[&str]) -> Result<Self> {
        Self::from_generator(tag, generator(events, restaurants).args(flags))
    }

    pub fn from_generator(tag: &str, command: &mut Command) -> Result<Self> {
        Self::from_generator_with(command, |mut event| {
            event.restaurant_id += tag;
            [event]
        })
    }

    /// Has `rewrite` say which events take the place of each that the generator prints.
    pub fn from_generator_with<Events: IntoIterator<Item = RestaurantEvent>>(
        command: &mut Command,
        mut rewrite: impl FnMut(RestaurantEvent) -> Events,
    ) -> Result<Self> {
        let mut child = command.stdout(Stdio::piped()).spawn()?;
        let schema = Schema::parse_str(include_str!("../../schemas/restaurant-event.avsc"))?;
        let header = RabinFingerprintHeader::from_schema(&schema).build_header();
        let writer = GenericDatumWriter::builder(&schema).build()?;
        let mut workload = Self::default();
        for line in BufReader::new(child.stdout.take().expect("stdout is piped")).lines() {
            for event in rewrite(serde_json::from_str(&line?)?) {
                let mut value = header.clone();
                writer.write_ser(&mut value, &event)?;
                workload.push(&event.restaurant_id, &event.event_id, &value);
            }
        }
        ensure!(child.wait()?.success(), "the workload could not be generated");
        Ok(workload)
    }

    /// Returns a workload that makes this many offers, all of which still stand at its end. A generated evening would
    /// not do, because a sender drops the texts that later events have overtaken.
    pub fn of_offers(offers: usize) -> Self {
        const TABLES: usize = 40;
        let tables = Vec::from_iter((0..TABLES).map(|id| json!({"id": id, "capacity": 2})));
        let mut workload = Self::default();
        for number in 0..offers {
            let restaurant_id = format!("bench/{}", number / TABLES);
            if number % TABLES == 0 {
                let floor = json!({"type": "configure", "tables": tables, "hold_seconds": 3600});
                workload.push_json(&restaurant_id, floor);
            }
            let phone = format!("+4477009{:05}", number % 100_000);
            workload.push_json(&restaurant_id, json!({"type": "join", "party_id": number, "size": 2, "phone": phone}));
        }
        workload
    }

    /// Returns a workload that opens the restaurants and is then refused, so that it leaves nothing but its ids.
    pub fn of_refusals(events: usize, restaurants: usize) -> Self {
        let mut workload = Self::default();
        for number in 0..events {
            let event = if number < restaurants {
                json!({"type": "configure", "tables": [{"id": "T1", "capacity": 2}]})
            } else {
                json!({"type": "cancel", "party_id": "nobody"})
            };
            workload.push_json(&format!("bench/{}", number % restaurants), event);
        }
        workload
    }

    /// Returns these events as Avro, each with an event id added. Each comes with the field that names its venue, and
    /// that venue's id.
    pub fn of_events(
        schema: &str,
        events: impl Iterator<Item = (&'static str, String, serde_json::Value)>,
    ) -> Result<Self> {
        let schema = Schema::parse_str(schema)?;
        let header = RabinFingerprintHeader::from_schema(&schema).build_header();
        let writer = GenericDatumWriter::builder(&schema).build()?;
        let mut workload = Self::default();
        for (number, (field, venue_id, mut event)) in events.enumerate() {
            let id = format!("e{number}");
            event[field] = venue_id.as_str().into();
            event["event_id"] = id.as_str().into();
            let datum = writer.write_value_to_vec(Value::try_from(event)?.resolve(&schema)?)?;
            workload.push(&venue_id, &id, &[header.as_slice(), &datum].concat());
        }
        Ok(workload)
    }

    /// Adds an event as JSON, with the restaurant's id and an event id.
    pub fn push_json(&mut self, restaurant_id: &str, mut event: serde_json::Value) {
        let id = format!("e{}", self.len());
        event["restaurant_id"] = restaurant_id.into();
        event["event_id"] = id.as_str().into();
        self.push(restaurant_id, &id, event.to_string().as_bytes());
    }

    fn push(&mut self, key: &str, id: &str, value: &[u8]) {
        let ends = [key.as_bytes(), id.as_bytes(), value].map(|part| {
            self.bytes.extend(part);
            self.bytes.len()
        });
        self.ends.push(ends);
    }

    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn event(&self, number: usize) -> Event<'_> {
        let start = if number == 0 { 0 } else { self.ends[number - 1][2] };
        let [key_end, id_end, value_end] = self.ends[number];
        Event {
            key: &self.bytes[start..key_end],
            id: &self.bytes[key_end..id_end],
            value: &self.bytes[id_end..value_end],
        }
    }
}

/// Returns a `maitred generate` command. Its seed is fixed, so it gives the same events each time. Its restaurants
/// have wait quotes, as they do by default.
pub fn generator(events: usize, restaurants: usize) -> Command {
    let mut command = Command::new(MAITRED);
    command
        .args(["generate", "--events", &events.to_string(), "--restaurants", &restaurants.to_string()])
        .env("MAITRED_CROWD", CROWD)
        .env("MAITRED_QUOTES", "true");
    command
}
