//! The seating rules, with their published and stored forms.

mod command;
mod event;
mod floor;
mod line;
mod matching;
mod measures;
pub mod outcome;
mod parties;
mod refusal;
mod seating;
mod stored;
#[cfg(test)]
pub mod tests;

pub use command::Command;
pub use event::{EVENTS, RestaurantEvent, Table};
pub use outcome::{OUTCOMES, Outcome};

use crate::engine::changelog::Damage;
use crate::engine::{self, EntityId, Event, Machine, Measure};
use crate::values::Time;
use crate::wire::{BadRecord, Codec, Format};
use command::Settings;
use floor::Floor;
use line::Line;
use parties::Parties;
use refusal::Refusal;

type Turn<'a> = engine::Turn<'a, Outcome>;

/// One dining room and its line.
pub struct Restaurant {
    settings: Settings,
    floor: Floor,
    parties: Parties,
    line: Line,
}

impl Machine for Restaurant {
    const VENUE: &'static str = "restaurant";

    type Command = Command;
    type Outcome = Outcome;

    fn outcome_codec() -> &'static Codec<Outcome> {
        &OUTCOMES
    }

    fn decode(value: Option<&[u8]>) -> Result<Event<Command>, BadRecord> {
        EVENTS.decode(value)?.check()
    }

    fn encode_tick(restaurant_id: &str, event_id: &str) -> Vec<u8> {
        let mut value = Vec::new();
        EVENTS.encode(&RestaurantEvent::new("tick", restaurant_id, event_id), Format::Avro, &mut value);
        value
    }

    fn open(command: Command, turn: &mut Turn<'_>) -> Option<Self> {
        let Command::Configure { tables, settings } = command else {
            Refusal::UnknownRestaurant.publish(command.subject(), turn);
            return None;
        };
        turn.changed(stored::FLOOR);
        turn.publish(Outcome::new(outcome::CONFIGURED, turn));
        Some(Self::new(Floor::new(tables), *settings))
    }

    fn apply(&mut self, command: Command, turn: &mut Turn<'_>) {
        let subject = command.subject();
        match self.obey(command, turn) {
            Ok(()) => self.offer_free_tables(turn),
            Err(refusal) => refusal.publish(subject, turn),
        }
    }

    fn next_deadline(&self) -> Option<Time> {
        self.floor.first_hold_to_end().map(|(deadline, _)| deadline)
    }

    fn fire(&mut self, turn: &mut Turn<'_>) {
        self.expire_holds(turn);
    }

    fn save(&self, entity: EntityId, out: &mut Vec<u8>) -> bool {
        stored::save(self, entity, out)
    }

    fn load<'a>(entities: impl Iterator<Item = (EntityId, &'a [u8])>) -> Result<Self, Damage> {
        stored::load(entities)
    }

    fn describe(entity: EntityId, stored: &[u8]) -> Result<serde_json::Value, Damage> {
        stored::describe(entity, stored)
    }

    fn levels(&self) -> impl Iterator<Item = (Measure, i64)> {
        let (free, held, occupied) = self.floor.census();
        let tables = |state| measures::TABLES.with("state", state);
        [
            (measures::WAITING, self.line.len()),
            (tables("free"), free),
            (tables("held"), held),
            (tables("occupied"), occupied),
        ]
        .into_iter()
        .map(|(measure, level)| (measure, level as i64))
    }
}

impl Restaurant {
    fn new(floor: Floor, settings: Settings) -> Self {
        Self { settings, floor, parties: Parties::default(), line: Line::default() }
    }
}
