//! One flight: its cabins, and what each itinerary has of them.

use std::collections::BTreeSet;

use foldhash::HashMap;

use super::leg::{Leg, Route};
use crate::booking::RefundTerms;
use crate::booking::stored::StoredRefundTier;
use crate::engine::{Tracked, TrackedMap};
use crate::values::{Currency, Id, Money, Time};

pub struct Flight {
    pub schedule: Tracked<Schedule>,
    seats: TrackedMap<u64, Seats>,
    /// These and all below are worked out from the seats.
    numbers: BTreeSet<u64>,
    by_hold: HashMap<i64, u64>,
    by_network: BTreeSet<(i32, Time, u64)>,
    sold: HashMap<Id, u32>,
    pub is_forgotten: bool,
}

#[derive(Clone, Debug)]
pub struct Schedule {
    pub route: Route,
    pub currency: Currency,
    pub cabins: Vec<Cabin>,
    /// Without these, all comes back until the departure.
    pub refund_terms: Option<RefundTerms>,
    pub version: i64,
    pub status: Status,
    /// The itineraries whose seats have this number or a higher one have yet to hear of a change.
    pub tell_from: Option<u64>,
}

#[derive(Clone, Debug)]
pub struct Cabin {
    pub id: Id,
    pub seats: u32,
    pub fare: Money,
    pub overbooking_percent: u32,
}

/// The names are stored, and shown by the gateway.
#[derive(Clone, Copy, Debug, PartialEq, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Status {
    Open,
    Closed,
    Cancelled,
}

/// What one hold of an itinerary has of a flight.
#[derive(Clone, Debug)]
pub struct Seats {
    pub itinerary_id: Id,
    pub hold: i64,
    pub cabin: Id,
    pub passengers: u32,
    pub taken_at: Time,
    /// Stands for the buyer's network, on this flight alone.
    pub network: Option<i32>,
    /// A party that has checked in later has a higher number.
    pub check_in: Option<u64>,
}

impl Cabin {
    pub fn allowance(&self) -> u32 {
        self.seats + self.seats * self.overbooking_percent / 100
    }
}

impl Schedule {
    pub fn cabin(&self, id: &str) -> Option<&Cabin> {
        self.cabins.iter().find(|cabin| cabin.id == id)
    }

    pub fn is_on_sale(&self, now: Time) -> bool {
        self.status == Status::Open && now < self.route.departs_at
    }

    /// Describes the flight to an itinerary. A cabin that it does not have costs nothing.
    pub fn as_leg(&self, flight_id: &Id, cabin: &Id) -> Leg {
        Leg {
            flight_id: flight_id.clone(),
            cabin: cabin.clone(),
            route: self.route.clone(),
            version: self.version,
            fare: self.cabin(cabin).map(|cabin| cabin.fare).unwrap_or_default(),
            currency: self.currency,
            refunds: self.refund_terms.as_ref().map(StoredRefundTier::of),
        }
    }
}

impl Flight {
    pub fn new(schedule: Schedule) -> Self {
        Self {
            schedule: Tracked::new(schedule),
            seats: TrackedMap::default(),
            numbers: BTreeSet::new(),
            by_hold: HashMap::default(),
            by_network: BTreeSet::new(),
            sold: HashMap::default(),
            is_forgotten: false,
        }
    }

    pub fn get(&self, number: u64) -> Option<&Seats> {
        self.seats.get(number)
    }

    pub fn find(&self, itinerary_id: &Id, hold: i64) -> Option<u64> {
        self.by_hold.get(&hold).copied().filter(|number| self.seats[*number].itinerary_id == *itinerary_id)
    }

    pub fn has_hold(&self, hold: i64) -> bool {
        self.by_hold.contains_key(&hold)
    }

    /// Lists the seats from a number on, in the order in which they were taken.
    pub fn seats_from(&self, first: u64) -> impl Iterator<Item = (u64, &Seats)> {
        self.numbers.range(first..).map(|number| (*number, &self.seats[*number]))
    }

    pub fn sold(&self, cabin: &str) -> u32 {
        self.sold.get(cabin).copied().unwrap_or(0)
    }

    pub fn sold_in_all(&self) -> i64 {
        self.sold.values().copied().map(i64::from).sum()
    }

    /// Returns how many of the seats that one network has taken `since` it still has.
    pub fn taken_by(&self, network: i32, since: Time) -> u32 {
        let own = self.by_network.range((network, since, 0)..=(network, Time::END, u64::MAX));
        own.map(|(.., number)| self.seats[*number].passengers).sum()
    }

    pub fn add(&mut self, number: u64, seats: Seats) {
        *self.sold.entry(seats.cabin.clone()).or_default() += seats.passengers;
        self.numbers.insert(number);
        self.by_hold.insert(seats.hold, number);
        self.by_network.extend(seats.network.map(|network| (network, seats.taken_at, number)));
        self.seats.insert(number, seats);
    }

    pub fn remove(&mut self, number: u64) -> Option<Seats> {
        let seats = self.seats.remove(number)?;
        *self.sold.entry(seats.cabin.clone()).or_default() -= seats.passengers;
        self.numbers.remove(&number);
        self.by_hold.remove(&seats.hold);
        seats.network.into_iter().for_each(|network| _ = self.by_network.remove(&(network, seats.taken_at, number)));
        Some(seats)
    }

    /// A party that has checked in before keeps its place.
    pub fn check_in(&mut self, number: u64, place: u64) {
        self.seats.edit(number).check_in.get_or_insert(place);
    }

    /// Lists the parties that have checked in and get no seats.
    ///
    /// Each cabin's seats go to the parties in the order in which they checked in. A party is never split, so one that does
    /// not fit is passed over, and a smaller one after it may still be seated.
    pub fn unseated(&self) -> Vec<&Seats> {
        if self.schedule.cabins.iter().all(|cabin| self.sold(&cabin.id) <= cabin.seats) {
            return Vec::new();
        }
        let mut parties = Vec::from_iter(self.seats.iter().map(|(_, seats)| seats).filter(|it| it.check_in.is_some()));
        parties.sort_unstable_by_key(|party| party.check_in);
        let mut free = HashMap::from_iter(self.schedule.cabins.iter().map(|cabin| (&cabin.id, cabin.seats)));
        parties.retain(|party| {
            let free = free.entry(&party.cabin).or_default();
            free.checked_sub(party.passengers).map(|left| *free = left).is_none()
        });
        parties
    }

    pub fn take_changed_seats(&mut self) -> impl Iterator<Item = u64> {
        self.seats.take_changes()
    }
}
