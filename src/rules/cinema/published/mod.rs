//! The flat records in which a cinema's events and outcomes travel.

mod as_configure;
mod checks;
mod event;
mod outcome;
mod settings;
mod types;

pub use settings::hall;

pub use as_configure::{as_configure, check_size};
pub use event::{CinemaEvent, EVENTS, Row, Zone};
pub use outcome::{CinemaOutcome, OUTCOMES};

use super::command::Request;
use super::programme::Programme;
use super::state::Cinema;
use crate::booking::Inventory;
use crate::engine::{Event, Heading, Overwrite, OverwriteKind, Published};
use crate::values::Id;
use crate::wire::event_types::EventTypes;
use crate::wire::{BadRecord, Codec};

impl Published for Cinema {
    const VENUE: &'static str = Programme::VENUE;
    const TAKES_PAYMENTS: bool = true;
    const EVENT_TYPES: EventTypes = types::EVENT_TYPES;

    type EventRecord = CinemaEvent;

    fn event_codec() -> &'static Codec<CinemaEvent> {
        &EVENTS
    }

    fn outcome_codec() -> &'static Codec<CinemaOutcome> {
        &OUTCOMES
    }

    fn check(event: CinemaEvent) -> Result<Event<Request>, BadRecord> {
        checks::check(event)
    }

    fn heading(outcome: &CinemaOutcome) -> Heading<'_> {
        // A `stale_version` at version 0 also says that there is no such cinema, so its event is not remembered. The
        // audit and the gateway know that only by this code.
        let code = if outcome.version == Some(0) { Some("unknown_cinema") } else { outcome.code.as_deref() };
        Heading {
            kind: &outcome.kind,
            venue_kind: Self::VENUE,
            venue_id: &outcome.cinema_id,
            event_id: outcome.event_id.as_deref(),
            at: outcome.at,
            code,
        }
    }

    fn overwrites(event: &CinemaEvent) -> Vec<Overwrite> {
        let settings = Overwrite { what: "the settings", id: Id::default(), kind: OverwriteKind::Changes };
        let guest = event.phone.as_ref().map(|phone| Overwrite::of_guest(&event.kind, &phone.0));
        let of_show = |what| {
            let id = event.show_id.as_ref().or(event.screen_id.as_ref()).map(|id| id.0.clone()).unwrap_or_default();
            Overwrite { what, id, kind: OverwriteKind::Changes }
        };
        let own = match event.kind.as_str() {
            "configure" | "amend" => Some(settings),
            "amend_show" => Some(of_show("the same show")),
            "block_seats" | "unblock_seats" => Some(of_show("the blocked seats of the same show or screen")),
            _ => None,
        };
        own.into_iter().chain(guest).collect()
    }
}
