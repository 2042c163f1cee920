//! The routes by which an airline's staff and systems read its flights and itineraries.

use axum::Json;
use axum::extract::{Path, State};

use crate::gateway::Shared;
use crate::gateway::buying::with_ticket;
use crate::gateway::problem::{Problem, Reply};
use crate::gateway::served::Served;
use crate::gateway::staff::Staff;
use crate::rules::flight::FlightVenue;
use crate::rules::flight::view::{Manifest, TripView};
use crate::values::Time;

/// Read a flight, who is on it, and who would have no seat
#[utoipa::path(get, path = "/v1/flights/{id}", tag = "Airline staff", security(("key" = [])), responses((status = OK, body = Manifest)))]
pub async fn get_flight(State(gateway): State<Shared>, staff: Staff, Path(id): Path<String>) -> Reply<Json<Manifest>> {
    let venue = gateway.venue_for::<FlightVenue>(&staff, &id)?;
    venue.read(|flight| flight.manifest().map(Json).ok_or_else(|| Problem::unknown("flight")))
}

/// Read an itinerary that has been held, as its chain
#[utoipa::path(get, path = "/v1/itineraries/{id}", tag = "Airline staff", security(("key" = [])), responses((status = OK, body = TripView)))]
pub async fn get_itinerary(
    State(gateway): State<Shared>,
    staff: Staff,
    Path(id): Path<String>,
) -> Reply<Json<TripView>> {
    let found =
        gateway.venue_for::<FlightVenue>(&staff, &id).and_then(|venue| venue.read(|it| Ok(it.trip(Time::now()))));
    let found = found.or_else(|problem| if problem.code == "unknown_flight" { Ok(None) } else { Err(problem) })?;
    found.map(Json).ok_or_else(|| Problem::unknown("itinerary"))
}

/// Find the itinerary of a ticket's code
#[utoipa::path(get, path = "/v1/flight-tickets/{code}", tag = "Airline staff", security(("key" = [])), responses((status = OK, body = TripView)))]
pub async fn get_trip_of_ticket(
    State(gateway): State<Shared>,
    staff: Staff,
    Path(code): Path<String>,
) -> Reply<Json<TripView>> {
    staff.check_may_read(FlightVenue::GRANTS)?;
    with_ticket::<FlightVenue>(&gateway, &code, |itinerary_id| staff.owns(itinerary_id)).map(Json)
}
