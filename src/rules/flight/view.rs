//! What buyers and the airline see of a flight or an itinerary.

use serde::Serialize;
use utoipa::ToSchema;

use super::itinerary::Flights;
use super::published::BookedLeg;
use super::seating::Seats;
use super::state::FlightVenue;
use crate::booking::view::{Account, RefundView};
use crate::booking::{BookingId, RefundTerms, Told};
use crate::payment::{Kind, PaymentOrder};
use crate::values::{Id, Money, Time};

#[serde_with::skip_serializing_none]
#[derive(Serialize, ToSchema)]
#[schema(as = Trip)]
pub struct TripView {
    #[serde(flatten)]
    pub account: Account,
    passengers: u32,
    legs: Vec<LegView>,
    /// The flight whose cancellation has ended it.
    cancelled_flight_id: Option<String>,
    /// Says which connection new times have broken.
    warning: Option<String>,
}

#[derive(Serialize, ToSchema)]
#[schema(as = TripLeg)]
pub struct LegView {
    #[serde(flatten)]
    leg: BookedLeg,
    /// `none`, `asked`, `done`, or `no_seat` if the flight has closed with no seats left for it.
    check_in: &'static str,
    /// The departure as it was when the seats were held. It is null unless that has changed.
    was_to_depart_at: Option<String>,
}

/// A flight's settings, and who is on it.
#[derive(Serialize, ToSchema)]
pub struct Manifest {
    from: String,
    to: String,
    departs_at: String,
    arrives_at: String,
    currency: &'static str,
    refunds: Vec<RefundView>,
    version: i64,
    /// `open`, `closed` or `cancelled`.
    status: &'static str,
    cabins: Vec<CabinView>,
    /// The itineraries that have seats, whether or not they are paid for, in the order of their holds.
    parties: Vec<FlightParty>,
    /// The parties that have checked in and would get no seats, in the order in which they checked in.
    unseated: Vec<FlightParty>,
}

#[derive(Serialize, ToSchema)]
pub struct CabinView {
    id: String,
    seats: u32,
    fare: Money,
    overbooking_percent: u32,
    sold: u32,
}

#[derive(Serialize, ToSchema)]
pub struct FlightParty {
    itinerary_id: String,
    cabin: String,
    passengers: u32,
    checked_in: bool,
}

impl AsRef<Account> for TripView {
    fn as_ref(&self) -> &Account {
        &self.account
    }
}

impl FlightVenue {
    /// Returns `None` for a flight, and for an itinerary whose flights have yet to answer.
    pub fn trip(&self, now: Time) -> Option<TripView> {
        let Self::Itinerary(itinerary) = self else { return None };
        let (_, booking) = itinerary.booking()?;
        let trip = &booking.items;
        let refundable = booking.refund_due(Flights.starts_at(trip), now).filter(|_| !trip.has_checked_in());
        let legs = trip.legs.iter().map(|it| {
            let sold = super::leg::LocalTime { at: it.sold_departure, ..it.leg.route.departs() };
            let was_to_depart_at = (sold.at != it.leg.route.departs_at).then(|| sold.to_string());
            LegView { leg: it.leg.clone().into(), check_in: it.check_in.into(), was_to_depart_at }
        });
        Some(TripView {
            account: Account::of(booking, refundable),
            passengers: trip.passengers,
            legs: legs.collect(),
            cancelled_flight_id: trip.cancelled_flight_id.as_ref().map(Id::to_string),
            warning: trip.bad_connection().map(|(id, fault)| format!("the flight {id:?} {fault}")),
        })
    }

    /// Returns `None` for an itinerary.
    pub fn manifest(&self) -> Option<Manifest> {
        let Self::Flight(flight) = self else { return None };
        let (schedule, route) = (&flight.schedule, &flight.schedule.route);
        let cabins = schedule.cabins.iter().map(|it| CabinView {
            id: it.id.to_string(),
            seats: it.seats,
            fare: it.fare,
            overbooking_percent: it.overbooking_percent,
            sold: flight.sold(&it.id),
        });
        let party = |seats: &Seats| FlightParty {
            itinerary_id: seats.itinerary_id.to_string(),
            cabin: seats.cabin.to_string(),
            passengers: seats.passengers,
            checked_in: seats.check_in.is_some(),
        };
        Some(Manifest {
            from: route.from.to_string(),
            to: route.to.to_string(),
            departs_at: route.departs().to_string(),
            arrives_at: route.arrives().to_string(),
            currency: schedule.currency.code(),
            refunds: RefundView::of(&schedule.refund_terms.clone().unwrap_or_else(RefundTerms::in_full)),
            version: schedule.version,
            status: schedule.status.into(),
            cabins: cabins.collect(),
            parties: flight.seats_from(0).map(|(_, seats)| party(seats)).collect(),
            unseated: flight.unseated().into_iter().map(party).collect(),
        })
    }

    /// Returns an itinerary's unpaid charges, or its refunds, as the payment worker would be told of them.
    pub fn open_orders(&self, itinerary_id: &Id, kind: Kind, now: Time) -> Vec<PaymentOrder> {
        let Self::Itinerary(itinerary) = self else { return Vec::new() };
        itinerary.bookings.open_orders(&BookingId(itinerary_id.clone()), kind, itinerary_id, now)
    }
}
