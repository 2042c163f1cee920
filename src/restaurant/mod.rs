//! The seating rules, with their published and stored forms.

mod closing;
mod command;
mod event;
mod floor;
mod line;
mod matching;
mod measures;
mod neglect;
pub mod outcome;
mod parties;
mod pausing;
mod refusal;
mod seating;
mod stored;
#[cfg(test)]
pub mod tests;

pub use command::Command;
pub use event::{EVENTS, RestaurantEvent, Table};
pub use outcome::{OUTCOMES, Outcome};
pub use stored::FLOOR;

use crate::engine::changelog::Damage;
use crate::engine::{self, EntityId, Event, Instruments, Machine};
use crate::values::Time;
use crate::wire::{BadRecord, Codec};
use command::Settings;
use floor::Floor;
use line::Line;
use neglect::Neglect;
use parties::Parties;
use refusal::Refusal;

type Turn<'a> = engine::Turn<'a, Outcome>;

/// One dining room and its line.
pub struct Restaurant {
    settings: Settings,
    floor: Floor,
    parties: Parties,
    line: Line,
    status: Status,
    neglect: Neglect,
    guests_seated: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
enum Status {
    Open,
    /// It makes no offers, and no hold ends.
    Paused,
    /// It has been removed, and has more visits to end than one step could take.
    Closing,
}

impl Machine for Restaurant {
    const VENUE: &'static str = "restaurant";
    const INSTRUMENTS: Instruments = measures::INSTRUMENTS;

    type Published = RestaurantEvent;
    type Command = Command;
    type Outcome = Outcome;

    fn event_codec() -> &'static Codec<RestaurantEvent> {
        &EVENTS
    }

    fn outcome_codec() -> &'static Codec<Outcome> {
        &OUTCOMES
    }

    fn bare_event(kind: &str, restaurant_id: &str, event_id: &str) -> RestaurantEvent {
        RestaurantEvent::new(kind, restaurant_id, event_id)
    }

    fn check(event: RestaurantEvent) -> Result<Event<Command>, BadRecord> {
        event.check()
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
        if self.status == Status::Closing {
            return Some(engine::AT_ONCE);
        }
        let hold = self.first_hold_to_end().map(|(deadline, _)| deadline);
        hold.into_iter().chain(self.neglect.next_deadline()).min()
    }

    fn fire(&mut self, turn: &mut Turn<'_>) {
        if self.status == Status::Closing {
            self.clear_out(turn);
        } else if self.end_abandoned_visits(turn) {
            self.expire_holds(turn);
        }
    }

    fn is_removed(&self) -> bool {
        self.status == Status::Closing && self.parties.iter().next().is_none()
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

    fn levels(&self) -> impl IntoIterator<Item = i64> {
        measures::levels(self)
    }

    fn rank(&self) -> i64 {
        self.line.len() as i64
    }
}

impl Restaurant {
    fn new(floor: Floor, settings: Settings) -> Self {
        let (parties, line, neglect) = Default::default();
        Self { settings, floor, parties, line, status: Status::Open, neglect, guests_seated: 0 }
    }
}
