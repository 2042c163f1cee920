//! The published form of an event, and the checks that make it a command.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use super::calendar::When;
use super::command::{Command, Join, Request, Settings};
use super::floor::Floor;
use super::house::{House, Policy, Run, Section};
use crate::engine::Event;
use crate::values::{Id, Time};
use crate::wire::checks::{self, at_least, id, invalid};
use crate::wire::{self, BadRecord, Codec, Count, Text};

pub const MAX_TABLES: usize = 10_000;

pub static EVENTS: LazyLock<Codec<RestaurantEvent>> =
    LazyLock::new(|| Codec::new(include_str!("../../schemas/restaurant-event.avsc")));

/// `schemas/restaurant-event.avsc` documents the fields.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RestaurantEvent {
    pub event_id: Text,
    pub restaurant_id: Text,
    pub at: Option<Time>,
    #[serde(rename = "type")]
    pub kind: Id,
    pub party_id: Option<Text>,
    pub table_id: Option<Text>,
    pub size: Option<Count>,
    #[serde(default, deserialize_with = "Text::or_noise")]
    pub phone: Option<Text>,
    pub name: Option<Text>,
    pub tables: Option<Vec<Table>>,
    pub timezone: Option<Id>,
    pub phone_region: Option<Id>,
    pub hold_seconds: Option<Count>,
    pub arrival_seconds: Option<Count>,
    pub aging_seconds: Option<Count>,
    pub on_expiry: Option<Id>,
    /// Producers may have a `mode` of their own on other events, of any type.
    #[serde(default, deserialize_with = "Text::or_noise")]
    pub mode: Option<Text>,
    pub max_join_age_seconds: Option<Count>,
    #[serde(default, deserialize_with = "Text::or_noise")]
    pub starts_at: Option<Text>,
    #[serde(default, deserialize_with = "Text::or_noise")]
    pub date: Option<Text>,
    #[serde(default, deserialize_with = "Text::one_or_more")]
    pub needs: Option<Vec<Text>>,
    pub accepted: Option<bool>,
    pub sections: Option<Vec<Section>>,
    pub joinable: Option<Vec<Run>>,
    pub reservations: Option<Box<Policy>>,
    pub closes_at: Option<Id>,
    pub cleaning: Option<bool>,
    pub quotes: Option<bool>,
}

wire::record!(RestaurantEvent:
    event_id, restaurant_id, at, kind, party_id, table_id, size, phone, name, tables, timezone, phone_region,
    hold_seconds, arrival_seconds, aging_seconds, on_expiry;
    mode, max_join_age_seconds;
    starts_at, date, needs, accepted, sections, joinable, reservations, closes_at, cleaning, quotes,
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
                size: self.size()?,
                phone: self.phone.take().map(|phone| phone.0),
                name: checks::name("name", self.name.take())?,
                needs: self.needs()?.unwrap_or_default(),
                at: self.at,
            }),
            "confirm" => Command::Confirm { party: id("party_id", party)? },
            "seat" if table.is_none() => Command::Seat { party: id("party_id", party)? },
            "seat" => Command::SeatAt {
                party: id("party_id", party)?,
                table: id("table_id", table)?,
                size: at_least(1, "size", self.size)?,
                is_request: self.accepted == Some(false),
            },
            "cancel" => Command::Cancel { party: id("party_id", party)? },
            "free_table" => {
                Command::FreeTable { table: id("table_id", table)?, party: checks::optional_id("party_id", party)? }
            }
            "configure" => {
                let (tables, settings) = (floor(self.tables.take())?, Box::new(self.settings()?));
                Command::Configure { floor: Box::new(Floor::new(tables, &settings.house)?), settings }
            }
            "pause" => Command::Pause,
            "resume" => Command::Resume,
            "remove" => Command::Remove,
            "reserve" => {
                checks::needed("starts_at", self.starts_at.as_ref()).and(self.size())?;
                Command::Reserve(self.request(party, table)?)
            }
            "change_reservation" => Command::ChangeReservation(self.request(party, table)?),
            "cancel_reservation" => Command::CancelReservation { party: id("party_id", party)? },
            "arrive" => Command::Arrive { party: id("party_id", party)?, size: at_least(1, "size", self.size)? },
            "check_availability" => Command::CheckAvailability {
                day: id("date", self.date.take())?
                    .trim()
                    .parse()
                    .map_err(|_| invalid("date", "must be such as 2027-03-05"))?,
                size: self.size()?,
                needs: self.needs()?.unwrap_or_default(),
            },
            "call" => Command::Call { party: id("party_id", party)?, table: checks::optional_id("table_id", table)? },
            "withdraw" => Command::Withdraw { party: id("party_id", party)? },
            "resize" => Command::Resize { party: id("party_id", party)?, size: self.size()? },
            "put_back" => Command::PutBack { party: id("party_id", party)? },
            "text_again" => Command::TextAgain { party: id("party_id", party)? },
            "report_undelivered" => Command::Undelivered { party: id("party_id", party)? },
            "block_table" => Command::Block { table: id("table_id", table)? },
            "unblock_table" => Command::Unblock { table: id("table_id", table)? },
            "reset_table" => Command::Reset { table: id("table_id", table)? },
            "pause_line" => Command::PauseLine,
            "resume_line" => Command::ResumeLine,
            "close" => Command::Close,
            "tick" => return Ok(None),
            other => {
                let known = "configure, join, confirm, seat, cancel, free_table, reserve, change_reservation, \
                    cancel_reservation, arrive, check_availability, call, withdraw, resize, put_back, text_again, \
                    report_undelivered, block_table, unblock_table, reset_table, pause_line, resume_line, close, \
                    pause, resume, remove or tick";
                return Err(checks::unknown_type(other, known));
            }
        }))
    }

    fn size(&self) -> Result<u32, BadRecord> {
        checks::needed("size", at_least(1, "size", self.size)?)
    }

    fn needs(&self) -> Result<Option<Vec<Id>>, BadRecord> {
        self.needs.as_ref().map(|needs| checks::labels("needs", needs)).transpose()
    }

    fn request(&mut self, party: Option<Text>, table: Option<Text>) -> Result<Box<Request>, BadRecord> {
        let starts_at = self.starts_at.as_ref().map(|text| When::read(&text.0)).transpose();
        Ok(Box::new(Request {
            party: id("party_id", party)?,
            size: at_least(1, "size", self.size)?,
            starts_at: starts_at.map_err(|why| invalid("starts_at", &why))?,
            phone: self.phone.take().map(|phone| phone.0),
            name: checks::name("name", self.name.take())?,
            needs: self.needs()?,
            table: checks::optional_id("table_id", table)?,
            is_accepted: self.accepted.unwrap_or(false),
        }))
    }

    fn settings(&mut self) -> Result<Settings, BadRecord> {
        let house = House {
            sections: self.sections.take().unwrap_or_default(),
            joinable: self.joinable.take().unwrap_or_default(),
            reservations: *self.reservations.take().unwrap_or_default(),
            closes_at: self.closes_at.take(),
            suggest: self.mode.as_ref().is_some_and(|mode| mode.0 == "suggest"),
            cleaning: self.cleaning.unwrap_or(false),
            quotes: self.quotes.unwrap_or(true),
        }
        .check()?;
        if self.timezone.is_none() && (house.closes_at.is_some() || house.reservations.hours.is_some()) {
            return Err(invalid("timezone", "is missing, and closes_at and hours are read in it"));
        }
        Ok(Settings {
            timezone: checks::timezone(self.timezone.take())?,
            name: checks::name("name", self.name.take())?,
            phone_region: checks::phone_region(self.phone_region.take())?,
            hold_seconds: at_least(1, "hold_seconds", self.hold_seconds)?.unwrap_or(300),
            arrival_seconds: at_least(0, "arrival_seconds", self.arrival_seconds)?.unwrap_or(600),
            aging_seconds: at_least(0, "aging_seconds", self.aging_seconds)?.unwrap_or(1800),
            requeue: match self.on_expiry.as_deref() {
                None | Some("drop") => false,
                Some("requeue") => true,
                Some(_) => return Err(invalid("on_expiry", "must be drop or requeue")),
            },
            observe: match self.mode.as_ref().map(|mode| mode.0.as_str()) {
                None | Some("live" | "suggest") => false,
                Some("observe") => true,
                Some(_) => return Err(invalid("mode", "must be live, suggest or observe")),
            },
            max_join_age_seconds: at_least(1, "max_join_age_seconds", self.max_join_age_seconds)?,
            house,
        })
    }
}

fn floor(tables: Option<Vec<Table>>) -> Result<Vec<(Id, u32)>, BadRecord> {
    let tables =
        tables.filter(|tables| !tables.is_empty()).ok_or_else(|| invalid("tables", "must list at least one table"))?;
    let tables = checks::at_most(MAX_TABLES, "tables", tables)?;
    checks::distinct("tables", tables.iter().map(|table| &table.id))?;
    let check = |table: Table| {
        Ok((id("a table's id", Some(table.id))?, checks::between(1, u32::MAX, "a table's capacity", table.capacity)?))
    };
    tables.into_iter().map(check).collect()
}
