//! Serves a cinema's routes and pages, which make up the box office.

mod bookings;
mod catalog;
mod seat_maps;
mod settings;

use include_dir::include_dir;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::pages::{File, assets};
use super::served::{Routes, Served};
use crate::engine::{Damage, EntityId};
use crate::payment::{self, PaymentOrder};
use crate::rules::cinema::{self, Cinema};
use crate::texts::Contact;
use crate::values::{Id, Time};

impl Served for Cinema {
    type Figures = ();

    fn routes() -> Routes {
        let public = OpenApiRouter::new()
            .routes(routes!(catalog::list_cities))
            .routes(routes!(catalog::list_movies))
            .routes(routes!(catalog::list_shows))
            .routes(routes!(seat_maps::get_seat_map))
            .routes(routes!(bookings::hold))
            .routes(routes!(bookings::get_booking))
            .routes(routes!(bookings::pay))
            .routes(routes!(bookings::challenge))
            .routes(routes!(bookings::cancel_booking));
        let with_key = OpenApiRouter::new()
            .routes(routes!(bookings::get_chain_booking))
            .routes(routes!(settings::get_cinema_settings));
        let mut files = vec![File::page("/", "box-office"), File::page("/b/{token}", "booking").with_stripe()];
        files.extend(assets(include_dir!("$CARGO_MANIFEST_DIR/src/gateway/cinema/pages")));
        Routes { with_key, public, files, ..Routes::default() }
    }

    fn contact_in(entity: EntityId, stored: &[u8]) -> Result<Option<Contact>, Damage> {
        cinema::contact_in(entity, stored)
    }

    fn absorb(&mut self, changes: &[(EntityId, Option<&[u8]>)]) -> bool {
        cinema::absorb(self, changes).is_ok()
    }

    fn payment_orders(&self, cinema_id: &Id, booking_id: &str, kind: payment::Kind) -> Vec<PaymentOrder> {
        self.open_orders(cinema_id, booking_id, kind, Time::now())
    }
}
