//! Serves a restaurant's routes and pages, for the host stand and for guests.

mod booking;
mod guests;
mod office;
mod replies;
mod reports;
mod staff;
mod tonight;

use include_dir::include_dir;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::Gateway;

use super::keys::KeyRole;
use super::pages::{File, assets};
use super::problem::Problem;
use super::served::{GuestAnswer, GuestText, Routes, Served};
use super::staff::Grants;
use crate::engine::{Damage, EntityId};
use crate::payment::{self, PaymentOrder};
use crate::rules::restaurant::{self, Refusal, Restaurant, RestaurantOutcome};
use crate::texts::Contact;
use crate::values::{Id, Time};

/// A host's key is kept on a tablet at the door, so it may not change settings, speak for another system or for the
/// payment provider, pause, resume or remove.
const HOST_EVENTS: &[&str] = &[
    "join",
    "confirm",
    "seat",
    "cancel",
    "free_table",
    "reserve",
    "change_reservation",
    "cancel_reservation",
    "arrive",
    "check_availability",
    "call",
    "withdraw",
    "take_back",
    "resize",
    "put_back",
    "text_again",
    "report_undelivered",
    "report_sent",
    "block_table",
    "unblock_table",
    "reset_table",
    "pause_line",
    "resume_line",
    "close",
    "open",
    "change_party",
    "swap_tables",
    "report_reply",
    "tick",
];
const MANAGER_EVENTS: &[&str] = &["configure", "amend", "refund_deposit", "forget_guest"];

impl Served for Restaurant {
    type Figures = tonight::Figures;

    const FIGURES_SPAN_MS: i64 = tonight::KEPT_MS;
    const GRANTS: Grants = &[(KeyRole::Host, &[HOST_EVENTS]), (KeyRole::Manager, &[HOST_EVENTS, MANAGER_EVENTS])];

    fn routes() -> Routes {
        let with_key = OpenApiRouter::new()
            .routes(routes!(staff::list_restaurants))
            .routes(routes!(staff::get_chain))
            .routes(routes!(staff::get_restaurant))
            .routes(routes!(staff::get_diary))
            .routes(routes!(staff::search))
            .routes(routes!(staff::get_contact))
            .routes(routes!(staff::get_settings))
            .routes(routes!(staff::get_floor))
            .routes(routes!(staff::get_line))
            .routes(routes!(staff::get_quote))
            .routes(routes!(staff::list_reservations))
            .routes(routes!(staff::get_availability))
            .routes(routes!(office::get_links))
            .routes(routes!(office::read_floor_plan))
            .routes(routes!(office::simulate))
            .routes(routes!(reports::get_summary))
            .routes(routes!(reports::list_visits))
            .routes(routes!(reports::get_story));
        let public = OpenApiRouter::new()
            .routes(routes!(guests::get_door))
            .routes(routes!(guests::get_door_quote))
            .routes(routes!(guests::join))
            .routes(routes!(guests::get_visit))
            .routes(routes!(guests::confirm_visit))
            .routes(routes!(guests::change_phone))
            .routes(routes!(guests::cancel_visit))
            .routes(routes!(booking::get_door_availability))
            .routes(routes!(booking::reserve))
            .routes(routes!(booking::request_alert))
            .routes(routes!(booking::get_visit_availability))
            .routes(routes!(booking::change_reservation))
            .routes(routes!(booking::pay_deposit))
            .routes(routes!(booking::challenge_deposit));
        let mut files = vec![
            File::page("/host", "host"),
            File::page("/office", "office"),
            File::page("/join/{token}", "door"),
            File::page("/book/{token}", "book").embeddable(),
            File::page("/v/{token}", "visit").with_stripe(),
        ];
        files.extend(assets(include_dir!("$CARGO_MANIFEST_DIR/src/gateway/restaurant/pages")));
        Routes { with_key, public, files, open_to_other_sites: &["/v1/doors/", "/v1/visits/"] }
    }

    fn payment_orders(&self, restaurant_id: &Id, booking_id: &str, kind: payment::Kind) -> Vec<PaymentOrder> {
        self.open_orders(restaurant_id, booking_id, kind, Time::now())
    }

    fn contact_in(entity: EntityId, stored: &[u8]) -> Result<Option<Contact>, Damage> {
        restaurant::contact_in(entity, stored)
    }

    fn absorb(&mut self, changes: &[(EntityId, Option<&[u8]>)]) -> bool {
        restaurant::absorb(self, changes).is_ok()
    }

    /// Where there is a gateway there are links, so a party that joins through one is texted its own.
    fn complete(event: &mut serde_json::Value) {
        if event["type"] == "join" && event["send_link"].is_null() {
            event["send_link"] = true.into();
        }
    }

    fn add_to_figures(figures: &tonight::Figures, outcome: &RestaurantOutcome) {
        figures.count(outcome);
    }

    fn on_guest_text<'a>(gateway: &'a Gateway, text: &'a GuestText<'a>) -> Option<GuestAnswer<'a>> {
        replies::is_for_restaurants(gateway, text)
            .then(|| Box::pin(replies::carry_out(gateway, text)) as GuestAnswer<'a>)
    }

    fn venue_of_guest(gateway: &Gateway, text: &GuestText<'_>) -> Option<Id> {
        replies::find_party(gateway, text, None).map(|(venue, _)| venue.id.clone())
    }
}

impl From<Refusal> for Problem {
    fn from(refusal: Refusal) -> Self {
        Self::refusal(refusal.code(), refusal)
    }
}
