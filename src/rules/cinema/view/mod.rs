//! A cinema as buyers and its staff are shown it. These are published forms.

mod bookings;
mod queue;
mod seat_map;

use serde::Serialize;
use utoipa::ToSchema;

use super::published;
use super::show::{Show, ShowId};
use super::state::Cinema;
use crate::values::{Id, Money, PhoneRegion, Time};
pub use bookings::BookingView;
pub use queue::{RoomView, Turn};
pub use seat_map::{MapNews, MapVersion, SeatMap};

#[serde_with::skip_serializing_none]
#[derive(Serialize, ToSchema)]
#[schema(as = Show)]
pub struct Listing {
    cinema_id: String,
    cinema: String,
    timezone: String,
    show_id: String,
    movie_id: String,
    pub title: String,
    starts_at: Time,
    ends_at: Time,
    screen_id: Option<String>,
    currency: &'static str,
    /// How many digits the currency's minor unit has.
    decimals: u32,
    seats_left: u32,
    /// `not_open`, `on_sale`, `started` or `cancelled`. One that has `started` is no longer sold to the public.
    state: &'static str,
    sales_open_at: Option<Time>,
    /// True if a buyer must go through a waiting room.
    has_waiting_room: Option<bool>,
}

/// A show with what only the staff see of it.
#[serde_with::skip_serializing_none]
#[derive(Serialize, ToSchema)]
pub struct ProgrammeEntry {
    show: Listing,
    base_price: Money,
    capacity: u32,
    is_reserved: bool,
    held: u32,
    booked: u32,
    blocked: usize,
    waiting_room: Option<RoomView>,
}

#[derive(Serialize, ToSchema)]
pub struct NamedCinema {
    id: String,
    name: String,
    timezone: String,
    currency: &'static str,
    decimals: u32,
}

#[derive(Serialize, ToSchema)]
pub struct BlockedSeats {
    screen_id: String,
    seats: Vec<String>,
}

impl Listing {
    pub fn order(&self) -> impl Ord {
        (self.starts_at, &self.cinema_id, &self.show_id)
    }
}

impl Cinema {
    pub fn city(&self) -> &str {
        &self.catalog.city
    }

    pub fn phone_region(&self) -> Option<PhoneRegion> {
        self.catalog.phone_region
    }

    pub fn named(&self, cinema_id: &str) -> NamedCinema {
        let (name, timezone, currency) =
            (self.catalog.name.to_string(), self.catalog.timezone.to_string(), self.catalog.currency);
        NamedCinema { id: cinema_id.into(), name, timezone, currency: currency.code(), decimals: currency.decimals() }
    }

    /// Returns the fields of a `configure` that would make the cinema as it is, and their `version`.
    pub fn settings(&self) -> serde_json::Value {
        let mut settings = serde_json::json!(published::as_configure(&self.catalog));
        if let Some(fields) = settings.as_object_mut() {
            fields.retain(|name, _| !["event_id", "cinema_id", "type"].contains(&name.as_str()));
        }
        settings
    }

    pub fn blocked_seats(&self) -> Vec<BlockedSeats> {
        let listed = |(screen, seats): (&Id, &[Id])| BlockedSeats {
            screen_id: screen.to_string(),
            seats: seats.iter().map(Id::to_string).collect(),
        };
        self.programme.screen_blocks().iter().map(|(screen, seats)| listed((&screen.0, seats))).collect()
    }

    /// Lists the shows that are on sale or will be, in no defined order.
    pub fn listings(&self, cinema_id: &str, now: Time) -> impl Iterator<Item = Listing> {
        let on_sale =
            self.programme.shows().filter(move |show| matches!(self.state_of(show, now), "on_sale" | "not_open"));
        on_sale.map(move |show| self.listing(cinema_id, show, now))
    }

    /// Lists the shows that start on some days in the cinema's zone, earliest first. By default that is a week from today.
    pub fn programme(
        &self,
        cinema_id: &str,
        (from, until): (Option<jiff::civil::Date>, Option<jiff::civil::Date>),
        now: Time,
    ) -> Vec<ProgrammeEntry> {
        let zone = self.catalog.zone();
        let day_of = |time: Time| zone.to_datetime(time.timestamp()).date();
        let from = from.unwrap_or(day_of(now));
        let days = from..=until.unwrap_or(from.saturating_add(jiff::Span::new().days(6)));
        let entry = |show: &Show| ProgrammeEntry {
            show: self.listing(cinema_id, show, now),
            base_price: show.details.base_price,
            capacity: show.details.capacity,
            is_reserved: show.hall().is_some(),
            held: show.places_held(),
            booked: show.places_booked(),
            blocked: show.blocked().count_ones(..),
            waiting_room: RoomView::of(show),
        };
        let mut entries = Vec::from_iter(
            self.programme.shows().filter(|show| days.contains(&day_of(show.details.starts_at))).map(entry),
        );
        entries.sort_by(|one, other| one.show.order().cmp(&other.show.order()));
        entries
    }

    fn show(&self, show_id: &str) -> Option<&Show> {
        self.programme.find(&ShowId(show_id.into())).map(|(_, show)| show)
    }

    fn listing(&self, cinema_id: &str, show: &Show, now: Time) -> Listing {
        let details = &show.details;
        Listing {
            cinema_id: cinema_id.into(),
            cinema: self.catalog.name.to_string(),
            timezone: self.catalog.timezone.to_string(),
            show_id: details.id.to_string(),
            movie_id: details.movie_id.to_string(),
            title: details.title.to_string(),
            starts_at: details.starts_at,
            ends_at: show.ends_at(),
            screen_id: details.screen_id.as_deref().map(Into::into),
            currency: details.currency.code(),
            decimals: details.currency.decimals(),
            seats_left: show.places_left(),
            state: self.state_of(show, now),
            sales_open_at: details.sales_open_at,
            has_waiting_room: show.open_waiting_room().map(|_| true),
        }
    }

    fn state_of(&self, show: &Show, now: Time) -> &'static str {
        match show.details.sales_open_at {
            _ if show.is_cancelled() => "cancelled",
            _ if now > self.catalog.sales_close_at(show) => "started",
            Some(opening) if now < opening => "not_open",
            _ => "on_sale",
        }
    }
}
