//! One itinerary. It first asks its flights for seats, and is then one booking of the booking core.

use compact_str::{ToCompactString, format_compact};

use super::leg::{Leg, WantedLeg};
use crate::booking::{Booking, BookingNo, Bookings, Inventory, Particulars, Priced, TextKinds, Told};
use crate::engine::{Asker, Tracked};
use crate::texts::Page;
use crate::values::{Id, Money, Phone, Time};

pub const TRIP_PAGE: Page = Page("f");

/// It is asking, or has one booking. With neither it is over, and is removed.
#[derive(Default)]
pub struct Itinerary {
    pub asking: Tracked<Option<Box<Asking>>>,
    pub bookings: Bookings<Flights>,
}

/// A hold whose flights have yet to answer.
#[derive(Debug)]
pub struct Asking {
    pub asker: Asker,
    /// Tells this hold from all others that have had the itinerary's id, whose messages may still be on their way.
    pub hold: i64,
    pub gives_up_at: Time,
    pub user_id: Id,
    pub phone: Option<Phone>,
    pub warning: Option<String>,
    pub passengers: u32,
    pub hold_seconds: u32,
    /// In the order flown.
    pub wanted: Vec<WantedLeg>,
    /// The legs whose news of a change has overtaken the answer.
    pub changed: Vec<Leg>,
    /// The events that have come meanwhile, encoded. They are applied after the answer, as they would be at a cinema.
    pub waiting: Vec<Vec<u8>>,
}

/// What an itinerary has booked.
#[derive(Clone, Debug)]
pub struct Trip {
    pub hold: i64,
    pub passengers: u32,
    /// In the order flown. There is at least one.
    pub legs: Vec<TripLeg>,
    /// The flight whose cancellation has ended it.
    pub cancelled_flight_id: Option<Id>,
}

#[derive(Clone, Debug)]
pub struct TripLeg {
    pub leg: Leg,
    pub sold_departure: Time,
    pub sold_arrival: Time,
    pub check_in: CheckIn,
}

/// The names are stored, and shown by the gateway.
#[derive(Clone, Copy, Debug, PartialEq, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum CheckIn {
    None,
    Asked,
    Done,
    /// It has checked in, and the flight has closed with no seats left for it.
    NoSeat,
}

/// The inventory of an itinerary. It has nothing itself, since the flights count the seats.
pub struct Flights;

impl Itinerary {
    pub fn booking(&self) -> Option<(BookingNo, &Booking<Trip>)> {
        self.bookings.iter().next()
    }
}

impl Trip {
    pub fn first(&self) -> &Leg {
        &self.legs[0].leg
    }

    pub fn last(&self) -> &Leg {
        &self.legs[self.legs.len() - 1].leg
    }

    pub fn place_of(&self, flight_id: &str) -> Option<usize> {
        self.legs.iter().position(|it| it.leg.flight_id == flight_id)
    }

    pub fn has_checked_in(&self) -> bool {
        self.legs.iter().any(|leg| leg.check_in != CheckIn::None)
    }

    /// Finds the first leg that cannot be reached from the one before it, and says why.
    pub fn bad_connection(&self) -> Option<(&Id, String)> {
        self.legs
            .array_windows()
            .find_map(|[one, next]| Some((&next.leg.flight_id, one.leg.route.fault_before(&next.leg.route)?)))
    }

    /// Returns `None` if the price is over the limit.
    pub fn price(&self) -> Option<Money> {
        Money::within(self.legs.iter().map(|it| i128::from(it.leg.fare.0)).sum::<i128>() * i128::from(self.passengers))
    }
}

impl Priced for Trip {
    fn amount(&self) -> Money {
        self.price().unwrap_or(Money::MAX)
    }
}

impl Inventory for Flights {
    const VENUE: &'static str = "itinerary";

    type Items = Trip;
    type Description = Trip;

    fn take(&mut self, _: BookingNo, _: &Booking<Trip>) {}

    fn give_back(&mut self, _: BookingNo, _: &Booking<Trip>) {}

    fn describe(&self, trip: &Trip) -> Trip {
        trip.clone()
    }
}

impl Told for Flights {
    const RULE_SET: &'static str = "flight";
    const TEXTS: TextKinds = TextKinds {
        confirmed: "trip_confirmed",
        cancelled: "trip_cancelled",
        too_late: "trip_payment_returned",
        paid_twice: "trip_paid_twice",
    };

    fn starts_at(&self, trip: &Trip) -> Time {
        trip.first().route.departs_at
    }

    fn particulars(&self, trip: &Trip) -> Particulars {
        let (first, departs) = (trip.first(), trip.first().route.departs());
        let stops = trip.legs.iter().map(|it| it.leg.route.to.as_str());
        let airports = Id::from(Vec::from_iter([first.route.from.as_str()].into_iter().chain(stops)).join("-"));
        let minutes = departs.offset_seconds.abs() / 60;
        let sign = if departs.offset_seconds < 0 { '-' } else { '+' };
        Particulars {
            timezone: format_compact!("{sign}{:02}:{:02}", minutes / 60, minutes % 60),
            local_start: departs.clock(),
            item_id: first.flight_id.clone(),
            title: airports.clone(),
            size: trip.passengers.cast_signed(),
            paid_elsewhere: None,
            details: vec![("airports", airports), ("passengers", trip.passengers.to_compact_string())],
        }
    }
}
