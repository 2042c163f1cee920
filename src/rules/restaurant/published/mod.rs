//! The flat records in which a restaurant's events and outcomes travel.

mod checks;
mod event;
pub mod kinds;
mod outcome;
mod overwrites;
mod reading_back;
mod settings;
mod types;

pub use event::{EVENTS, RestaurantEvent, Run, Table};
pub use outcome::{OUTCOMES, RestaurantOutcome};
pub use reading_back::settings_as_json;
pub use types::SETTINGS;

use super::command::Request;
use super::deposits::ByReservation;
use super::state::Restaurant;
use crate::booking::Inventory;
use crate::engine::{Event, Heading, Overwrite, Published};
use crate::wire::event_types::EventTypes;
use crate::wire::{BadRecord, Codec};

impl Published for Restaurant {
    const VENUE: &'static str = ByReservation::VENUE;
    const TAKES_PAYMENTS: bool = true;
    const EVENT_TYPES: EventTypes = types::EVENT_TYPES;

    type EventRecord = RestaurantEvent;

    fn event_codec() -> &'static Codec<RestaurantEvent> {
        &EVENTS
    }

    fn outcome_codec() -> &'static Codec<RestaurantOutcome> {
        &OUTCOMES
    }

    fn check(event: RestaurantEvent) -> Result<Event<Request>, BadRecord> {
        event.check()
    }

    fn heading(outcome: &RestaurantOutcome) -> Heading<'_> {
        Heading {
            kind: &outcome.kind,
            venue_kind: Self::VENUE,
            venue_id: &outcome.restaurant_id,
            event_id: outcome.event_id.as_deref(),
            at: outcome.at,
            // Any refusal at version 0 also says that there is no such restaurant, so its event is not remembered.
            code: if outcome.version == Some(0) { Some("unknown_restaurant") } else { outcome.code.as_deref() },
        }
    }

    fn overwrites(event: &RestaurantEvent) -> Vec<Overwrite> {
        overwrites::of(event)
    }
}
