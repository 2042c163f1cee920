//! Serves a cinema's routes and pages, which make up the box office.

mod bookings;
mod catalog;
mod office;
mod queue;
mod seat_maps;
mod tickets;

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
use crate::rules::cinema::view::BookingView;
use crate::rules::cinema::{self, Cinema};
use crate::texts::{Contact, Page};
use crate::values::{Id, Time};

const USHER_EVENTS: &[&str] = &["admit"];
const COUNTER_EVENTS: &[&str] = &["hold", "take_payment", "cancel", "exchange", "hand_back", "resend_ticket"];
const MANAGER_EVENTS: &[&str] = &[
    "configure",
    "amend",
    "schedule_show",
    "amend_show",
    "cancel_show",
    "block_seats",
    "unblock_seats",
    "refund",
    "forget_guest",
];

impl Served for Cinema {
    type Figures = ();

    const GRANTS: Grants = &[
        (KeyRole::Usher, &[USHER_EVENTS]),
        (KeyRole::Counter, &[USHER_EVENTS, COUNTER_EVENTS]),
        (KeyRole::Manager, &[USHER_EVENTS, COUNTER_EVENTS, MANAGER_EVENTS]),
    ];
    const HAS_TICKETS: bool = true;

    fn routes() -> Routes {
        let public = OpenApiRouter::new()
            .routes(routes!(catalog::list_cities))
            .routes(routes!(catalog::list_movies))
            .routes(routes!(catalog::list_shows))
            .routes(routes!(seat_maps::get_seat_map))
            .routes(routes!(bookings::hold))
            .routes(routes!(bookings::get_booking))
            .routes(routes!(tickets::resend_tickets))
            .routes(routes!(queue::join_queue))
            .routes(routes!(queue::get_turn));
        let with_key = OpenApiRouter::new()
            .routes(routes!(tickets::get_chain_booking))
            .routes(routes!(tickets::get_ticket))
            .routes(routes!(tickets::find_bookings))
            .routes(routes!(office::list_cinemas))
            .routes(routes!(office::get_cinema_settings))
            .routes(routes!(office::get_programme))
            .routes(routes!(office::get_sales))
            .routes(routes!(office::read_seating_plan))
            .routes(routes!(office::read_schedule));
        let mut files = vec![
            File::page("/cinema", "cinema"),
            File::page("/", "box-office"),
            File::page("/b/{token}", "booking").with_stripe(),
        ];
        files.extend(assets(include_dir!("$CARGO_MANIFEST_DIR/src/gateway/cinema/pages")));
        Routes { with_key, public, files, ..Routes::default() }
    }

    fn contact_in(entity: EntityId, stored: &[u8]) -> Result<Option<Contact>, Damage> {
        cinema::contact_in(entity, stored)
    }

    fn absorb(&mut self, changes: &[(EntityId, Option<&[u8]>)]) -> bool {
        cinema::absorb(self, changes).is_ok()
    }

    fn open_payable<'a>(gateway: &'a Gateway, token: &str) -> Reply<Payable<'a>> {
        buying::open_payable::<Self>(gateway, token)
    }

    fn payment_orders(&self, cinema_id: &Id, booking_id: &str, kind: payment::Kind) -> Vec<PaymentOrder> {
        self.open_orders(cinema_id, booking_id, kind, Time::now())
    }
}

impl Sells for Cinema {
    const PAGE: Page = cinema::BOOKING_PAGE;

    type View = BookingView;

    fn booking_at(&self, cinema_id: &str, entity: EntityId) -> Option<BookingView> {
        self.booking(cinema_id, self.booking_id(entity)?, Time::now())
    }
}
