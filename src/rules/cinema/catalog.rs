//! What a cinema has and how it sells, apart from any show. A `configure` replaces all of it, and an `amend` a part.

use std::sync::Arc;

use jiff::tz::TimeZone;

use super::hall::{Hall, STANDARD, SeatNo};
use super::pricing::{self, PriceRule, Ticket};
use super::show::{ScreenId, Show};
use crate::booking::RefundTerms;
use crate::values::{Currency, Id, Money, PhoneRegion, Time};

pub const FIRST_VERSION: i64 = 1;

#[derive(Debug, PartialEq)]
pub struct Catalog {
    pub name: Id,
    pub city: Id,
    pub timezone: Id,
    /// The currency of new shows.
    pub currency: Currency,
    pub phone_region: Option<PhoneRegion>,
    pub hold_seconds: u32,
    /// How many seats of a show one user may have pending.
    pub max_seats: u32,
    /// How many tickets of a show one user or phone may have, over all of their bookings.
    pub max_tickets: Option<u32>,
    /// How long after its start the public can buy a show.
    pub late_sales_seconds: u32,
    pub screens: Vec<Screen>,
    pub pricing: Vec<PriceRule>,
    /// The terms of new bookings.
    pub refund_terms: RefundTerms,
    /// This rises by one whenever any of the above changes.
    pub version: i64,
}

/// The settings that an event gives, each of which has passed its own checks.
#[derive(Debug)]
pub struct Amendment {
    pub name: Option<Id>,
    pub city: Option<Id>,
    pub timezone: Option<Id>,
    pub currency: Option<Currency>,
    pub phone_region: Option<PhoneRegion>,
    pub hold_seconds: Option<u32>,
    pub max_seats: Option<u32>,
    pub max_tickets: Option<u32>,
    pub late_sales_seconds: Option<u32>,
    pub screens: Option<Vec<Screen>>,
    pub pricing: Option<Vec<PriceRule>>,
    pub refund_terms: Option<RefundTerms>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Screen {
    pub id: ScreenId,
    pub hall: Arc<Hall>,
}

impl Catalog {
    /// Returns a copy with the given settings in place of its own. Halls that are kept are shared, not laid out again.
    pub fn amended(&self, given: Amendment) -> Self {
        Self {
            name: given.name.unwrap_or_else(|| self.name.clone()),
            city: given.city.unwrap_or_else(|| self.city.clone()),
            timezone: given.timezone.unwrap_or_else(|| self.timezone.clone()),
            currency: given.currency.unwrap_or(self.currency),
            phone_region: given.phone_region.or(self.phone_region),
            hold_seconds: given.hold_seconds.unwrap_or(self.hold_seconds),
            max_seats: given.max_seats.unwrap_or(self.max_seats),
            max_tickets: given.max_tickets.or(self.max_tickets),
            late_sales_seconds: given.late_sales_seconds.unwrap_or(self.late_sales_seconds),
            screens: given.screens.unwrap_or_else(|| self.screens.clone()),
            pricing: given.pricing.unwrap_or_else(|| self.pricing.clone()),
            refund_terms: given.refund_terms.unwrap_or_else(|| self.refund_terms.clone()),
            version: self.version,
        }
    }

    pub fn hall(&self, screen_id: &ScreenId) -> Option<&Arc<Hall>> {
        self.screens.iter().find(|screen| screen.id == *screen_id).map(|screen| &screen.hall)
    }

    pub fn zone(&self) -> TimeZone {
        TimeZone::get(&self.timezone).unwrap_or(TimeZone::UTC)
    }

    /// Returns the last time at which the public can buy a show.
    pub fn sales_close_at(&self, show: &Show) -> Time {
        show.details.starts_at.plus_seconds(self.late_sales_seconds)
    }

    /// Prices each of some seats of a show or, if it is unreserved, of so many places. `None` is over the limit on money.
    pub fn prices(&self, show: &Show, seats: &[SeatNo], quantity: u32) -> Option<Vec<Money>> {
        let starts_at = self.zone().to_datetime(show.details.starts_at.timestamp());
        let price = |index: usize| {
            let seat_type = show.hall().zip(seats.get(index)).map_or(STANDARD, |(hall, seat)| hall.type_of(*seat));
            let ticket = Ticket { seat_type, starts_at };
            pricing::price(show.details.base_price, show.details.currency, &self.pricing, &ticket)
        };
        (0..quantity as usize).map(price).collect()
    }
}
