//! Serves the routes and pages of flights and itineraries.

mod airline;
mod trips;

use std::sync::RwLock;

use include_dir::include_dir;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::Gateway;
use super::buying::{self, Sells};
use super::keys::KeyRole;
use super::pages::{File, assets};
use super::problem::Reply;
use super::served::{Routes, Served};
use super::staff::Grants;
use super::till::Payable;
use crate::engine::{Change, Damage, EntityId};
use crate::payment::{self, PaymentOrder};
use crate::rules::flight::timetable::Timetable;
use crate::rules::flight::view::TripView;
use crate::rules::flight::{self, FlightVenue};
use crate::texts::{Contact, Page};
use crate::values::{Id, Time};

const COUNTER_EVENTS: &[&str] =
    &["hold", "take_payment", "cancel", "hand_back", "check_in", "close_flight", "reopen_flight"];
const MANAGER_EVENTS: &[&str] = &["configure", "cancel_flight", "refund", "forget_guest"];

impl Served for FlightVenue {
    type Figures = RwLock<Timetable>;

    const GRANTS: Grants =
        &[(KeyRole::Counter, &[COUNTER_EVENTS]), (KeyRole::Manager, &[COUNTER_EVENTS, MANAGER_EVENTS])];
    const HAS_TICKETS: bool = true;

    fn routes() -> Routes {
        let public = OpenApiRouter::new()
            .routes(routes!(trips::list_airports))
            .routes(routes!(trips::list_cabins))
            .routes(routes!(trips::search_journeys))
            .routes(routes!(trips::hold_trip))
            .routes(routes!(trips::get_trip))
            .routes(routes!(trips::check_in_online));
        let with_key = OpenApiRouter::new()
            .routes(routes!(airline::get_flight))
            .routes(routes!(airline::get_itinerary))
            .routes(routes!(airline::get_trip_of_ticket));
        let mut files = vec![File::page("/flights", "flights"), File::page("/f/{token}", "trip").with_stripe()];
        files.extend(assets(include_dir!("$CARGO_MANIFEST_DIR/src/gateway/flight/pages")));
        Routes { with_key, public, files, ..Routes::default() }
    }

    fn contact_in(entity: EntityId, stored: &[u8]) -> Result<Option<Contact>, Damage> {
        flight::contact_in(entity, stored)
    }

    fn follow_state(timetable: &Self::Figures, change: &Change<'_>) -> Result<(), Damage> {
        if !Timetable::is_about(change.entity) {
            return Ok(());
        }
        timetable.write().expect("no panic holds the lock").follow(change)
    }

    fn open_payable<'a>(gateway: &'a Gateway, token: &str) -> Reply<Payable<'a>> {
        buying::open_payable::<Self>(gateway, token)
    }

    fn payment_orders(&self, itinerary_id: &Id, _booking_id: &str, kind: payment::Kind) -> Vec<PaymentOrder> {
        self.open_orders(itinerary_id, kind, Time::now())
    }
}

impl Sells for FlightVenue {
    const PAGE: Page = flight::TRIP_PAGE;

    type View = TripView;

    fn booking_at(&self, _itinerary_id: &str, _entity: EntityId) -> Option<TripView> {
        self.trip(Time::now())
    }
}
