//! A cinema as buyers and its chain are shown it. These are published forms, and say nothing of who has a seat.

use std::collections::BTreeMap;

use fixedbitset::FixedBitSet;
use serde::Serialize;
use utoipa::ToSchema;

use super::hall::{STANDARD, SeatNo};
use super::published;
use super::show::{Show, ShowId, ShowNo, ShowTickets};
use super::state::Cinema;
use crate::booking::{BookingId, BookingNo, State};
use crate::engine::EntityId;
use crate::payment::{Kind, PaymentOrder};
use crate::values::{Id, Money, Time};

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
    screen_id: Option<String>,
    currency: &'static str,
    /// How many digits the currency's minor unit has.
    decimals: u32,
    seats_left: u32,
    /// `on_sale`, `started` or `cancelled`.
    state: &'static str,
}

#[derive(Serialize, ToSchema)]
pub struct SeatMap {
    show: Listing,
    /// The most that one buyer may hold.
    max_seats: u32,
    /// By the type of seat.
    prices: BTreeMap<String, Money>,
    /// From the screen to the back. An unreserved show has none.
    rows: Vec<Vec<Seat>>,
    /// What a form says beside its field for a phone.
    consent: String,
}

/// All that a seat map depends on, in little memory.
#[derive(Clone, PartialEq)]
pub struct MapVersion {
    frame: MapFrame,
    seats_left: u32,
    taken: FixedBitSet,
}

/// What all but the seats of a map depend on. A show's details never change.
#[derive(Clone, Copy, PartialEq)]
struct MapFrame {
    show: ShowNo,
    state: &'static str,
    catalog_version: i64,
}

/// How a seat map differs from an earlier version of it.
pub enum MapNews {
    None,
    Seats(SeatChanges, MapVersion),
    All,
}

#[derive(Serialize)]
pub struct SeatChanges {
    taken: Vec<Id>,
    freed: Vec<Id>,
    seats_left: u32,
}

#[derive(Serialize, ToSchema)]
pub struct Seat {
    name: String,
    /// From the middle of its row, in half seats.
    across: i16,
    seat_type: String,
    taken: bool,
}

#[serde_with::skip_serializing_none]
#[derive(Serialize, ToSchema)]
#[schema(as = Booking)]
pub struct BookingView {
    booking_id: String,
    /// `pending`, `confirmed`, `expired` or `cancelled`.
    state: &'static str,
    expires_at: Time,
    pub amount: Money,
    tickets: Vec<Tickets>,
    /// The state of each attempt at paying: `in_flight`, `unknown`, `declined`, `approved`, `refunding`, `refund_failed` or `refunded`.
    pub payments: Vec<&'static str>,
    /// All that has gone back, or is on its way.
    refund: Option<Money>,
    /// What cancelling now would give back. Missing unless it is confirmed and refundable.
    refundable: Option<Money>,
}

#[derive(Serialize, ToSchema)]
pub struct Tickets {
    show: Listing,
    seats: Vec<String>,
    quantity: u32,
}

impl Listing {
    pub fn order(&self) -> impl Ord {
        (self.starts_at, &self.cinema_id, &self.show_id)
    }
}

impl MapVersion {
    fn of(frame: MapFrame, show: &Show) -> Self {
        Self { frame, seats_left: show.places_left(), taken: show.taken().clone() }
    }
}

impl Cinema {
    pub fn city(&self) -> &str {
        &self.catalog.city
    }

    /// Returns the fields of a `configure` that would make the cinema as it is, and their `version`.
    pub fn settings(&self) -> serde_json::Value {
        let mut settings = serde_json::json!(published::as_configure(&self.catalog));
        if let Some(fields) = settings.as_object_mut() {
            fields.retain(|name, _| !["event_id", "cinema_id", "type"].contains(&name.as_str()));
        }
        settings
    }

    /// Lists the shows that are on sale, in no defined order.
    pub fn listings(&self, cinema_id: &str, now: Time) -> impl Iterator<Item = Listing> {
        let on_sale = self.programme.shows().filter(move |show| state_of(show, now) == "on_sale");
        on_sale.map(move |show| self.listing(cinema_id, show, now))
    }

    pub fn seat_map(
        &self,
        cinema_id: &str,
        show_id: &str,
        consent: String,
        now: Time,
    ) -> Option<(SeatMap, MapVersion)> {
        let (show_number, show) = self.programme.find(&ShowId(show_id.into()))?;
        let mut prices = BTreeMap::new();
        let mut rows = Vec::new();
        if let Some(hall) = show.hall() {
            rows.resize_with(hall.rows().len(), Vec::new);
            for (number, seat) in (0 as SeatNo..).zip(hall.seats()) {
                let seat_type = hall.type_of(number).to_owned();
                if !prices.contains_key(&seat_type)
                    && let Some(price) = self.catalog.price(show, &[number], 1)
                {
                    prices.insert(seat_type.clone(), price);
                }
                let name = hall.name_of(number).into();
                let taken = show.taken().contains(number as usize);
                rows[usize::from(seat.row)].push(Seat { name, across: seat.across, seat_type, taken });
            }
        } else if let Some(price) = self.catalog.price(show, &[], 1) {
            prices.insert(STANDARD.to_owned(), price);
        }
        let version = MapVersion::of(self.map_frame(show_number, now), show);
        let show = self.listing(cinema_id, show, now);
        Some((SeatMap { show, max_seats: self.catalog.max_seats, prices, rows, consent }, version))
    }

    /// Compares a show's map with one that a viewer has, if it has any. It returns `None` if there is no such show.
    pub fn map_news(&self, show_id: &str, shown: Option<&MapVersion>, now: Time) -> Option<MapNews> {
        let (number, show) = self.programme.find(&ShowId(show_id.into()))?;
        let frame = self.map_frame(number, now);
        let Some(shown) = shown.filter(|shown| shown.frame == frame) else { return Some(MapNews::All) };
        let new_in = |one: &FixedBitSet, other| {
            let mut new = one.clone();
            new.difference_with(other);
            Vec::from_iter(new.ones().filter_map(|seat| Some(show.hall()?.name_of(seat as SeatNo))))
        };
        let (taken, freed) = (new_in(show.taken(), &shown.taken), new_in(&shown.taken, show.taken()));
        if taken.is_empty() && freed.is_empty() && shown.seats_left == show.places_left() {
            return Some(MapNews::None);
        }
        Some(MapNews::Seats(SeatChanges { taken, freed, seats_left: show.places_left() }, MapVersion::of(frame, show)))
    }

    fn map_frame(&self, show: ShowNo, now: Time) -> MapFrame {
        MapFrame { show, state: state_of(&self.programme[show], now), catalog_version: self.catalog.version }
    }

    /// Returns the id of the booking that a link has led to.
    pub fn booking_id(&self, entity: EntityId) -> Option<&Id> {
        self.bookings.get(BookingNo(entity.number())).map(|booking| &booking.id.0)
    }

    pub fn booking(&self, cinema_id: &str, booking_id: &str, now: Time) -> Option<BookingView> {
        let (_, booking) = self.bookings.find(&BookingId(booking_id.into())).ok()?;
        let show_tickets = |tickets: &ShowTickets| Tickets {
            show: self.listing(cinema_id, &self.programme[tickets.show], now),
            seats: self.programme.name_seats(tickets).seats.into_iter().map(String::from).collect(),
            quantity: tickets.quantity,
        };
        let refunds = booking.attempts.iter().filter_map(|attempt| attempt.refund);
        Some(BookingView {
            booking_id: booking_id.into(),
            state: booking.state.into(),
            expires_at: booking.expires_at,
            amount: booking.amount(),
            tickets: booking.items.0.iter().map(show_tickets).collect(),
            payments: booking.attempts.iter().map(|attempt| attempt.state.into()).collect(),
            refund: refunds.reduce(|all, refund| Money(all.0 + refund.0)),
            refundable: self.programme.refund_due(booking, now).filter(|_| booking.state == State::Confirmed),
        })
    }

    /// Returns a booking's unpaid charges, or its refunds, as the payment worker would be told of them.
    pub fn open_orders(&self, cinema_id: &Id, booking_id: &str, kind: Kind, now: Time) -> Vec<PaymentOrder> {
        self.bookings.open_orders(&BookingId(booking_id.into()), kind, cinema_id, now)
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
            screen_id: details.screen_id.as_deref().map(Into::into),
            currency: details.currency.code(),
            decimals: details.currency.decimals(),
            seats_left: show.places_left(),
            state: state_of(show, now),
        }
    }
}

fn state_of(show: &Show, now: Time) -> &'static str {
    if show.is_cancelled() {
        "cancelled"
    } else if now > show.details.starts_at {
        "started"
    } else {
        "on_sale"
    }
}
