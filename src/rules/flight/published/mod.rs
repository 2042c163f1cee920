//! The flat records in which the events, messages and outcomes of flights and itineraries travel.

mod checks;
mod event;
mod outcome;
mod types;

pub use checks::read_waiting;
pub use event::{EVENTS, FlightEvent, free, send, send_for};
pub use outcome::{BookedLeg, FlightRecord, OUTCOMES};

use super::command::{Command, TripAction};
use super::itinerary::Flights;
use super::state::FlightVenue;
use crate::booking::{Inventory, Told};
use crate::engine::{Event, Heading, Overwrite, OverwriteKind, Published};
use crate::values::Id;
use crate::wire::event_types::EventTypes;
use crate::wire::{BadRecord, Codec};

impl Published for FlightVenue {
    const VENUE: &'static str = Flights::RULE_SET;
    const KINDS: &'static [&'static str] = &[Flights::VENUE, Self::VENUE];
    const SENDS_MESSAGES: bool = true;
    const TAKES_PAYMENTS: bool = true;
    const EVENT_TYPES: EventTypes = types::EVENT_TYPES;

    type EventRecord = FlightEvent;

    fn event_codec() -> &'static Codec<FlightEvent> {
        &EVENTS
    }

    fn outcome_codec() -> &'static Codec<FlightRecord> {
        &OUTCOMES
    }

    fn check(event: FlightEvent) -> Result<Event<Command>, BadRecord> {
        checks::check(event)
    }

    fn heading(outcome: &FlightRecord) -> Heading<'_> {
        let (venue_kind, venue_id) = match &outcome.itinerary_id {
            Some(id) => (Flights::VENUE, id.as_str()),
            None => (Self::VENUE, outcome.flight_id.as_deref().unwrap_or_default()),
        };
        let (event_id, code) = (outcome.event_id.as_deref(), outcome.code.as_deref());
        Heading { kind: &outcome.kind, venue_kind, venue_id, event_id, at: outcome.at, code }
    }

    fn is_message(command: &Command) -> bool {
        matches!(command, Command::Message(..))
    }

    fn reaches(command: &Command) -> Vec<Id> {
        match command {
            Command::Hold(hold) => hold.legs.iter().map(|leg| leg.flight_id.clone()).collect(),
            Command::OfTrip(request) => match &request.action {
                TripAction::CheckIn { flight_id } => vec![flight_id.clone()],
                TripAction::Deal(_) => Vec::new(),
            },
            _ => Vec::new(),
        }
    }

    fn overwrites(event: &FlightEvent) -> Vec<Overwrite> {
        let what = match event.kind.as_str() {
            "configure" => Some("the settings"),
            "close_flight" | "reopen_flight" => Some("whether the flight is closed"),
            _ => None,
        };
        let own = what.map(|what| Overwrite { what, id: Id::default(), kind: OverwriteKind::Changes });
        own.into_iter().chain(event.phone.as_ref().map(|phone| Overwrite::of_guest(&event.kind, &phone.0))).collect()
    }
}
