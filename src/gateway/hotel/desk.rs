//! The routes by which a hotel's staff and systems read it. They change it by posting events.

use axum::Json;
use axum::extract::{Path, Query, State};
use serde::Deserialize;
use serde_json::Value;
use utoipa::IntoParams;

use crate::gateway::Shared;
use crate::gateway::buying::with_ticket;
use crate::gateway::problem::{Problem, Reply};
use crate::gateway::staff::Staff;
use crate::rules::hotel::Hotel;
use crate::rules::hotel::view::{Desk, StayView};
use crate::values::{Day, Time};

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
pub struct DeskQuery {
    /// Today or later; by default today.
    date: Option<Day>,
    /// The last night for `no_room`; by default it covers 30.
    until: Option<Day>,
}

/// Read the fields of a `configure` that would make a hotel as it is, and their `version`
#[utoipa::path(get, path = "/v1/hotels/{id}/settings", tag = "Hotel staff", security(("key" = [])), responses((status = OK, body = Object)))]
pub async fn get_hotel_settings(
    State(gateway): State<Shared>,
    staff: Staff,
    Path(id): Path<String>,
) -> Reply<Json<Value>> {
    gateway.venue_for::<Hotel>(&staff, &id)?.read(|hotel| Ok(Json(hotel.settings())))
}

/// Read a day's arrivals, who is in the house, and who would have no room
#[utoipa::path(get, path = "/v1/hotels/{id}/desk", tag = "Hotel staff", security(("key" = [])), params(DeskQuery), responses((status = OK, body = Desk)))]
pub async fn get_desk(
    State(gateway): State<Shared>,
    staff: Staff,
    Path(id): Path<String>,
    Query(DeskQuery { date, until }): Query<DeskQuery>,
) -> Reply<Json<Desk>> {
    let venue = gateway.venue_for::<Hotel>(&staff, &id)?;
    let desk = move || {
        venue.read(|hotel| hotel.desk(date, until, Time::now()).map_err(|why| Problem::refusal("invalid_dates", why)))
    };
    gateway.work_for(&staff, desk).await.map(Json)
}

/// Read a stay, as its chain
#[utoipa::path(get, path = "/v1/hotels/{id}/bookings/{booking_id}", tag = "Hotel staff", security(("key" = [])), responses((status = OK, body = StayView)))]
pub async fn get_chain_stay(
    State(gateway): State<Shared>,
    staff: Staff,
    Path((id, booking_id)): Path<(String, String)>,
) -> Reply<Json<StayView>> {
    let venue = gateway.venue_for::<Hotel>(&staff, &id)?;
    venue.read(|hotel| hotel.stay(&id, &booking_id, Time::now()).map(Json).ok_or_else(|| Problem::unknown("booking")))
}

/// Find the stay of a ticket's code
#[utoipa::path(get, path = "/v1/hotels/{id}/tickets/{code}", tag = "Hotel staff", security(("key" = [])), responses((status = OK, body = StayView)))]
pub async fn get_stay_of_ticket(
    State(gateway): State<Shared>,
    staff: Staff,
    Path((id, code)): Path<(String, String)>,
) -> Reply<Json<StayView>> {
    gateway.venue_for::<Hotel>(&staff, &id)?;
    with_ticket::<Hotel>(&gateway, &code, |hotel_id| hotel_id == id).map(Json)
}
