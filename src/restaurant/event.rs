//! The published form of an event, and the checks that make it a command.

use std::collections::HashSet;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use super::command::{Command, Join, Settings};
use crate::engine::Event;
use crate::values::{Id, MAX_ID_BYTES, Time};
use crate::wire::{self, BadRecord, Cause, Codec, Count, Text};

pub const MAX_TABLES: usize = 10_000;
const MAX_NAME_BYTES: usize = 1024;

pub const SCHEMA: &str = include_str!("../../schemas/restaurant-event.avsc");
pub static EVENTS: LazyLock<Codec<RestaurantEvent>> = LazyLock::new(|| Codec::new(SCHEMA));

/// `schemas/restaurant-event.avsc` documents the fields.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RestaurantEvent {
    pub event_id: Text,
    pub restaurant_id: Text,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub at: Option<Time>,
    #[serde(rename = "type")]
    pub kind: Id,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub party_id: Option<Text>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub table_id: Option<Text>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub size: Option<Count>,
    #[serde(default, deserialize_with = "Text::or_noise", skip_serializing_if = "Option::is_none")]
    pub phone: Option<Text>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<Text>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tables: Option<Vec<Table>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timezone: Option<Id>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub phone_region: Option<Id>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hold_seconds: Option<Count>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub arrival_seconds: Option<Count>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub aging_seconds: Option<Count>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub on_expiry: Option<Id>,
    /// Producers may have a `mode` of their own on other events, of any type.
    #[serde(default, deserialize_with = "Text::or_noise", skip_serializing_if = "Option::is_none")]
    pub mode: Option<Text>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_join_age_seconds: Option<Count>,
}

wire::record!(RestaurantEvent:
    event_id, restaurant_id, at, kind, party_id, table_id, size, phone, name, tables, timezone, phone_region,
    hold_seconds, arrival_seconds, aging_seconds, on_expiry;
    mode, max_join_age_seconds,
);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Table {
    pub id: Text,
    pub capacity: Count,
}

wire::record!(Table: id, capacity);

impl RestaurantEvent {
    pub fn new(kind: &str, restaurant_id: &str, event_id: &str) -> Self {
        Self { kind: kind.into(), restaurant_id: restaurant_id.into(), event_id: event_id.into(), ..Self::default() }
    }

    /// The values of fields that the event's type does not use are ignored.
    pub fn check(mut self) -> Result<Event<Command>, BadRecord> {
        let command = self.command()?;
        Ok(Event {
            event_id: id("event_id", Some(self.event_id))?,
            venue_id: id("restaurant_id", Some(self.restaurant_id))?,
            at: self.at,
            command,
        })
    }

    fn command(&mut self) -> Result<Option<Command>, BadRecord> {
        let (party, table) = (self.party_id.take(), self.table_id.take());
        Ok(Some(match self.kind.as_str() {
            "join" => Command::Join(Join {
                party: id("party_id", party)?,
                size: at_least(1, "size", self.size)?.ok_or_else(|| invalid("size", "is missing"))?,
                phone: self.phone.take().map(|phone| phone.0),
                name: name(self.name.take())?,
                at: self.at,
            }),
            "confirm" => Command::Confirm { party: id("party_id", party)? },
            "seat" if table.is_none() => Command::Seat { party: id("party_id", party)? },
            "seat" => Command::SeatAt {
                party: id("party_id", party)?,
                table: id("table_id", table)?,
                size: at_least(1, "size", self.size)?,
            },
            "cancel" => Command::Cancel { party: id("party_id", party)? },
            "free_table" => Command::FreeTable {
                table: id("table_id", table)?,
                party: party.map(|party| id("party_id", Some(party))).transpose()?,
            },
            "configure" => {
                Command::Configure { tables: floor(self.tables.take())?, settings: Box::new(self.settings()?) }
            }
            "pause" => Command::Pause,
            "resume" => Command::Resume,
            "remove" => Command::Remove,
            "tick" => return Ok(None),
            other => {
                let other: String = other.chars().take(40).collect();
                return Err(Cause::UnknownType.because(format!(
                    "unknown type {other:?}; expected configure, join, confirm, seat, cancel, free_table, pause, \
                     resume, remove or tick"
                )));
            }
        }))
    }

    fn settings(&mut self) -> Result<Settings, BadRecord> {
        if self.timezone.as_ref().is_some_and(|zone| !jiff::tz::db().get(zone).is_ok_and(|zone| !zone.is_unknown())) {
            return Err(invalid("timezone", "is not an IANA time zone, such as Europe/London"));
        }
        let phone_region = self.phone_region.as_ref().map(|code| code.parse());
        Ok(Settings {
            name: name(self.name.take())?,
            timezone: self.timezone.take(),
            phone_region: phone_region.transpose().map_err(|why: String| invalid("phone_region", &why))?,
            hold_seconds: at_least(1, "hold_seconds", self.hold_seconds)?.unwrap_or(300),
            arrival_seconds: at_least(0, "arrival_seconds", self.arrival_seconds)?.unwrap_or(600),
            aging_seconds: at_least(0, "aging_seconds", self.aging_seconds)?.unwrap_or(1800),
            requeue: match self.on_expiry.as_deref() {
                None | Some("drop") => false,
                Some("requeue") => true,
                Some(_) => return Err(invalid("on_expiry", "must be drop or requeue")),
            },
            observe: match self.mode.as_ref().map(|mode| mode.0.as_str()) {
                None | Some("live") => false,
                Some("observe") => true,
                Some(_) => return Err(invalid("mode", "must be live or observe")),
            },
            max_join_age_seconds: at_least(1, "max_join_age_seconds", self.max_join_age_seconds)?,
        })
    }
}

fn floor(tables: Option<Vec<Table>>) -> Result<Vec<(Id, u32)>, BadRecord> {
    let tables =
        tables.filter(|tables| !tables.is_empty()).ok_or_else(|| invalid("tables", "must list at least one table"))?;
    if tables.len() > MAX_TABLES {
        return Err(invalid("tables", &format!("has {} entries; the limit is {MAX_TABLES}", tables.len())));
    }
    let mut ids = HashSet::new();
    if let Some(repeat) = tables.iter().find(|table| !ids.insert(&table.id.0)) {
        return Err(invalid("tables", &format!("has the id {:?} twice", repeat.id.0)));
    }
    let check =
        |table: Table| Ok((id("a table's id", Some(table.id))?, count(1, "a table's capacity", table.capacity)?));
    tables.into_iter().map(check).collect()
}

fn id(field: &str, text: Option<Text>) -> Result<Id, BadRecord> {
    match text {
        None => Err(invalid(field, "is missing")),
        Some(Text(id)) if id.is_empty() => Err(invalid(field, "is empty")),
        Some(Text(id)) => within(MAX_ID_BYTES, field, id),
    }
}

fn name(text: Option<Text>) -> Result<Option<Id>, BadRecord> {
    text.map(|name| within(MAX_NAME_BYTES, "name", name.0)).transpose()
}

fn within(max_bytes: usize, field: &str, text: Id) -> Result<Id, BadRecord> {
    if text.len() > max_bytes {
        return Err(invalid(field, &format!("is {} bytes long; the limit is {max_bytes}", text.len())));
    }
    Ok(text)
}

fn at_least(least: u32, field: &str, number: Option<Count>) -> Result<Option<u32>, BadRecord> {
    number.map(|number| count(least, field, number)).transpose()
}

fn count(least: u32, field: &str, Count(number): Count) -> Result<u32, BadRecord> {
    let checked = u32::try_from(number).ok().filter(|number| *number >= least);
    checked.ok_or_else(|| invalid(field, &format!("must be at least {least}, not {number}")))
}

fn invalid(field: &str, fault: &str) -> BadRecord {
    Cause::InvalidField.because(format!("{field} {fault}"))
}
