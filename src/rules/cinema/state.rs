//! One cinema's state.

use super::catalog::Catalog;
use super::programme::Programme;
use super::show::ShowNo;
use crate::booking::{BookingNo, Bookings};
use crate::engine::Tracked;

/// What a cinema has, what it shows, and what it has sold.
pub struct Cinema {
    pub(super) catalog: Tracked<Catalog>,
    pub(super) programme: Programme,
    pub(super) bookings: Bookings<Programme>,
}

impl Cinema {
    /// Whether a booking is still known and active, and has tickets for a show.
    pub(super) fn has_seats_at(&self, booking: BookingNo, show: ShowNo) -> bool {
        self.bookings.get(booking).is_some_and(|booking| booking.state.is_active() && booking.items.at(show).is_some())
    }

    pub(super) fn new(catalog: Catalog) -> Self {
        Self { catalog: Tracked::new(catalog), programme: Programme::default(), bookings: Bookings::default() }
    }
}
