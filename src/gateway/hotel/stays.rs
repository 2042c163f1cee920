//! The routes by which the public finds a room and holds it. None of them needs a key.

use axum::Json;
use axum::body::Bytes;
use axum::extract::{Path, Query, State};
use axum::http::HeaderMap;
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::{IntoParams, ToSchema};

use crate::engine::Published;
use crate::gateway::Shared;
use crate::gateway::buying::{Purchase, show_purchase};
use crate::gateway::clients::{Client, LinkHolder};
use crate::gateway::problem::{Problem, Reply};
use crate::gateway::submitter::{Pending, Welcome, public_id};
use crate::rules::hotel::view::{HotelListing, StayView, Vacancies};
use crate::rules::hotel::{Hotel, STAY_PAGE};
use crate::values::{Day, Time};
use crate::wire;
use crate::wire::checks::invalid;

/// A larger party books through the hotel.
const MAX_PUBLIC_ROOMS: u64 = 9;

#[derive(Deserialize, IntoParams)]
pub struct HotelQuery {
    /// Only the hotels of this city, in any case.
    city: Option<String>,
}

#[derive(Deserialize, IntoParams)]
pub struct StayDates {
    check_in: Day,
    check_out: Day,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct HoldingStay {
    check_in: Day,
    check_out: Day,
    /// At most nine rooms in all.
    rooms: Vec<WantedRooms>,
    guests: Option<u32>,
    phone: Option<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct WantedRooms {
    room_type: String,
    quantity: u32,
}

/// List the hotels
#[utoipa::path(get, path = "/v1/hotels", tag = "Hotels", params(HotelQuery), responses((status = OK, body = Vec<HotelListing>)))]
pub async fn list_hotels(
    State(gateway): State<Shared>,
    _: Client,
    Query(query): Query<HotelQuery>,
) -> Json<Vec<HotelListing>> {
    let city = query.city.map(|city| city.trim().to_lowercase());
    let all = gateway.venues::<Hotel>().all(|_| true).into_iter();
    let all = all.filter_map(|venue| venue.read(|hotel| Ok(hotel.listing(&venue.id, Time::now()))).ok());
    Json(all.filter(|hotel| city.as_ref().is_none_or(|city| hotel.city.to_lowercase() == *city)).collect())
}

/// Read what is left of each room type, and its prices, for up to 365 nights
#[utoipa::path(get, path = "/v1/hotels/{id}/availability", tag = "Hotels", params(StayDates), responses((status = OK, body = Vacancies)))]
pub async fn get_vacancies(
    State(gateway): State<Shared>,
    _: Client,
    Path(id): Path<String>,
    Query(StayDates { check_in, check_out }): Query<StayDates>,
) -> Reply<Json<Vacancies>> {
    let venue = gateway.venues::<Hotel>().find(&id)?;
    let found = venue.read(|hotel| Ok(hotel.vacancies(&id, check_in..check_out, Time::now())))?;
    let mut vacancies = found.map_err(|why| Problem::refusal("invalid_dates", why))?;
    (vacancies.consent, vacancies.has_till) =
        (gateway.options.texts.consent(Hotel::VENUE, &id), gateway.till(&id).is_some());
    Ok(Json(vacancies))
}

/// Hold rooms
///
/// One address may hold a third of a hotel's rooms, or ten. A phone that cannot be texted is refused.
#[utoipa::path(post, path = "/v1/hotels/{id}/holds", tag = "Hotels", request_body = HoldingStay, params(("Idempotency-Key" = String, Header)), responses((status = OK, body = Welcome), (status = ACCEPTED, body = Pending)))]
pub async fn hold_stay(
    State(gateway): State<Shared>,
    client: Client,
    Path(id): Path<String>,
    headers: HeaderMap,
    body: Bytes,
) -> Reply {
    let venue = gateway.venues::<Hotel>().find(&id)?;
    let HoldingStay { check_in, check_out, rooms, guests, phone } = wire::from_json(&body)?;
    if rooms.iter().map(|it| u64::from(it.quantity)).sum::<u64>() > MAX_PUBLIC_ROOMS {
        return Err(
            invalid("rooms", &format!("is over the limit of {MAX_PUBLIC_ROOMS}; for more, ask the hotel")).into()
        );
    }
    let phone = gateway.textable_phone::<Hotel>((&id, venue.read(|hotel| Ok(hotel.phone_region()))?), client, phone)?;
    let request = public_id(&headers, &[id.as_bytes(), b"stay"], &body)?;
    let event = json!({
        "type": "hold",
        "hotel_id": id,
        "booking_id": request.id.offspring("web-"),
        "user_id": request.id.offspring("buyer-"),
        "check_in": check_in,
        "check_out": check_out,
        "rooms": rooms,
        "guests": guests,
        "phone": phone.map(|phone| phone.e164()),
        "client_hash": gateway.options.links.pseudonym(&client.to_string()),
    });
    let decision = gateway.events::<Hotel>().claim(client, request, event, &gateway).await?;
    decision.reply(|outcome| gateway.welcome(STAY_PAGE, outcome, ["hotel_id", "booking_id", "expires_at"]))
}

/// Read or follow a stay
#[utoipa::path(get, path = "/v1/stays/{token}", tag = "Hotels", responses((status = OK, content((Purchase<StayView> = "application/json"), (Purchase<StayView> = "text/event-stream")))))]
pub async fn get_stay(
    State(gateway): State<Shared>,
    holder: LinkHolder,
    Path(token): Path<String>,
    headers: HeaderMap,
) -> Reply {
    show_purchase::<Hotel>(gateway, holder, token, &headers)
}
