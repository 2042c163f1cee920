//! Serves a hotel's routes and pages.

mod desk;
mod stays;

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
use crate::engine::{Damage, EntityId};
use crate::payment::{self, PaymentOrder};
use crate::rules::hotel::view::StayView;
use crate::rules::hotel::{self, Hotel};
use crate::texts::{Contact, Page};
use crate::values::{Id, Time};

const DESK_EVENTS: &[&str] = &[
    "hold",
    "take_payment",
    "cancel",
    "hand_back",
    "change_stay",
    "check_in",
    "check_out",
    "no_show",
    "block_rooms",
    "unblock_rooms",
];
const MANAGER_EVENTS: &[&str] =
    &["configure", "amend", "set_rates", "clear_rates", "sync_stay", "refund", "forget_guest"];

impl Served for Hotel {
    type Figures = ();

    const GRANTS: Grants = &[(KeyRole::Counter, &[DESK_EVENTS]), (KeyRole::Manager, &[DESK_EVENTS, MANAGER_EVENTS])];
    const HAS_TICKETS: bool = true;

    fn routes() -> Routes {
        let public = OpenApiRouter::new()
            .routes(routes!(stays::list_hotels))
            .routes(routes!(stays::get_vacancies))
            .routes(routes!(stays::hold_stay))
            .routes(routes!(stays::get_stay));
        let with_key = OpenApiRouter::new()
            .routes(routes!(desk::get_hotel_settings))
            .routes(routes!(desk::get_desk))
            .routes(routes!(desk::get_chain_stay))
            .routes(routes!(desk::get_stay_of_ticket));
        let mut files = vec![File::page("/hotels", "hotels"), File::page("/s/{token}", "stay").with_stripe()];
        files.extend(assets(include_dir!("$CARGO_MANIFEST_DIR/src/gateway/hotel/pages")));
        Routes { with_key, public, files, ..Routes::default() }
    }

    fn contact_in(entity: EntityId, stored: &[u8]) -> Result<Option<Contact>, Damage> {
        hotel::contact_in(entity, stored)
    }

    fn absorb(&mut self, changes: &[(EntityId, Option<&[u8]>)]) -> bool {
        hotel::absorb(self, changes).is_ok()
    }

    fn open_payable<'a>(gateway: &'a Gateway, token: &str) -> Reply<Payable<'a>> {
        buying::open_payable::<Self>(gateway, token)
    }

    fn payment_orders(&self, hotel_id: &Id, booking_id: &str, kind: payment::Kind) -> Vec<PaymentOrder> {
        self.open_orders(hotel_id, booking_id, kind, Time::now())
    }
}

impl Sells for Hotel {
    const PAGE: Page = hotel::STAY_PAGE;

    type View = StayView;

    fn booking_at(&self, hotel_id: &str, entity: EntityId) -> Option<StayView> {
        self.stay(hotel_id, self.booking_id(entity)?, Time::now())
    }
}
