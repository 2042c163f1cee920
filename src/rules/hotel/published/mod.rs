//! The flat records in which a hotel's events and outcomes travel.

mod checks;
mod event;
mod outcome;
mod settings;
mod types;

pub use event::{EVENTS, HotelEvent};
pub use outcome::{HotelOutcome, OUTCOMES};

use super::command::Command;
use super::house::House;
use super::state::Hotel;
use crate::booking::Inventory;
use crate::engine::{Event, Heading, Overwrite, OverwriteKind, Published};
use crate::values::Id;
use crate::wire::event_types::EventTypes;
use crate::wire::{BadRecord, Codec};

impl Published for Hotel {
    const VENUE: &'static str = House::VENUE;
    const TAKES_PAYMENTS: bool = true;
    const EVENT_TYPES: EventTypes = types::EVENT_TYPES;

    type EventRecord = HotelEvent;

    fn event_codec() -> &'static Codec<HotelEvent> {
        &EVENTS
    }

    fn outcome_codec() -> &'static Codec<HotelOutcome> {
        &OUTCOMES
    }

    fn check(event: HotelEvent) -> Result<Event<Command>, BadRecord> {
        checks::check(event)
    }

    fn heading(outcome: &HotelOutcome) -> Heading<'_> {
        Heading {
            kind: &outcome.kind,
            venue_kind: Self::VENUE,
            venue_id: &outcome.hotel_id,
            event_id: outcome.event_id.as_deref(),
            at: outcome.at,
            code: outcome.code.as_deref(),
        }
    }

    fn overwrites(event: &HotelEvent) -> Vec<Overwrite> {
        let booking_id = || event.booking_id.as_ref().map(|id| id.0.clone()).unwrap_or_default();
        let own = match event.kind.as_str() {
            "configure" | "amend" => Some(("the settings", Id::default())),
            "set_rates" | "clear_rates" => Some(("the rates", Id::default())),
            "block_rooms" | "unblock_rooms" => Some(("the rooms that are out of service", Id::default())),
            "change_stay" | "sync_stay" | "check_in" | "check_out" | "no_show" => Some(("the same stay", booking_id())),
            _ => None,
        };
        let own = own.map(|(what, id)| Overwrite { what, id, kind: OverwriteKind::Changes });
        own.into_iter().chain(event.phone.as_ref().map(|phone| Overwrite::of_guest(&event.kind, &phone.0))).collect()
    }
}
