//! The routes by which the public finds flights, holds them and checks in. None of them needs a key.

use axum::Json;
use axum::body::Bytes;
use axum::extract::{Path, Query, State};
use axum::http::HeaderMap;
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::{IntoParams, ToSchema};

use crate::engine::Published;
use crate::gateway::Shared;
use crate::gateway::buying::{self, Purchase, show_purchase};
use crate::gateway::clients::{Client, LinkHolder};
use crate::gateway::problem::{Problem, Reply};
use crate::gateway::submitter::{Pending, Welcome, public_id};
use crate::rules::flight::timetable::{self, Journey};
use crate::rules::flight::view::TripView;
use crate::rules::flight::{FlightVenue, TRIP_PAGE};
use crate::values::{Day, Id, Time, chain_of};
use crate::wire::checks::{self, invalid};
use crate::wire::{self, Count};

/// A larger party books through the airline.
const MAX_PUBLIC_PASSENGERS: u32 = 9;

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
pub struct JourneyQuery {
    from: String,
    to: String,
    /// The day of departure, at that airport.
    date: Day,
    /// By default 1.
    #[param(minimum = 1, maximum = 1000)]
    passengers: Option<i32>,
    /// By default, each leg has its cheapest cabin that has the seats.
    cabin: Option<String>,
    /// By default 2.
    #[param(minimum = 0, maximum = 2)]
    max_changes: Option<i32>,
}

#[derive(Serialize, ToSchema)]
pub struct Offer {
    #[serde(flatten)]
    journey: Journey,
    /// What a form says beside its field for a phone.
    consent: String,
    /// Whether the public can pay here.
    has_till: bool,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct HoldingTrip {
    /// One to six flights of one chain, in the order flown.
    legs: Vec<WantedFlight>,
    /// At most nine.
    passengers: i32,
    phone: Option<String>,
    /// The country of a phone that has no +, such as GB.
    phone_region: Option<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct WantedFlight {
    flight_id: String,
    cabin: String,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct CheckingIn {
    flight_id: String,
}

/// List the airports that have a flight
#[utoipa::path(get, path = "/v1/airports", tag = "Flights", responses((status = OK, body = Vec<String>)))]
pub async fn list_airports(State(gateway): State<Shared>, _: Client) -> Json<Vec<Id>> {
    let timetable = gateway.venues::<FlightVenue>().figures.read().expect("no panic holds the lock");
    Json(timetable.airports().into_iter().cloned().collect())
}

/// List the cabins that some flight has
#[utoipa::path(get, path = "/v1/cabins", tag = "Flights", responses((status = OK, body = Vec<String>)))]
pub async fn list_cabins(State(gateway): State<Shared>, _: Client) -> Json<Vec<Id>> {
    let timetable = gateway.venues::<FlightVenue>().figures.read().expect("no panic holds the lock");
    Json(timetable.cabins().cloned().collect())
}

/// Search for itineraries between two airports on a day
///
/// It gives the best 50 that have the seats: those with the fewest changes first, and of those the shortest.
#[utoipa::path(get, path = "/v1/journeys", tag = "Flights", params(JourneyQuery), responses((status = OK, body = Vec<Offer>)))]
pub async fn search_journeys(
    State(gateway): State<Shared>,
    _: Client,
    Query(asked): Query<JourneyQuery>,
) -> Reply<Json<Vec<Offer>>> {
    let query = timetable::Query {
        from: asked.from.trim().to_uppercase().into(),
        to: asked.to.trim().to_uppercase().into(),
        day: asked.date,
        passengers: checks::between(1, 1000, "passengers", Count(asked.passengers.unwrap_or(1)))?,
        cabin: asked.cabin.filter(|cabin| !cabin.is_empty()).map(Into::into),
        max_changes: checks::between(0, 2, "max_changes", Count(asked.max_changes.unwrap_or(2)))? as usize,
        now: Time::now(),
    };
    let timetable = gateway.venues::<FlightVenue>().figures.read().expect("no panic holds the lock");
    if query.from == query.to {
        return Err(invalid("to", "is the same airport as from").into());
    } else if let Some(code) = [&query.from, &query.to].into_iter().find(|code| !timetable.has_airport(code)) {
        return Err(Problem::refusal("unknown_airport", format!("no flight leaves or reaches {code:.40?}")));
    }
    let offer = |journey: Journey| {
        let id = &journey.legs[0].flight_id;
        Offer {
            consent: gateway.options.texts.consent(FlightVenue::VENUE, id),
            has_till: gateway.till(id).is_some(),
            journey,
        }
    };
    Ok(Json(timetable.search(&query).into_iter().map(offer).collect()))
}

/// Hold seats on every leg, or on none
///
/// One address may take a third of a flight's seats, or nine, in 15 minutes. A phone that cannot be texted is refused.
#[utoipa::path(post, path = "/v1/trips", tag = "Flights", request_body = HoldingTrip, params(("Idempotency-Key" = String, Header)), responses((status = OK, body = Welcome), (status = ACCEPTED, body = Pending)))]
pub async fn hold_trip(State(gateway): State<Shared>, client: Client, headers: HeaderMap, body: Bytes) -> Reply {
    let HoldingTrip { legs, passengers, phone, phone_region } = wire::from_json(&body)?;
    let first = &legs.first().ok_or_else(|| invalid("legs", "is empty"))?.flight_id;
    gateway.venues::<FlightVenue>().find(first)?;
    if legs.iter().any(|leg| chain_of(&leg.flight_id) != chain_of(first)) {
        return Err(invalid("legs", "are of several chains, and an itinerary is paid to one").into());
    }
    let region = checks::phone_region(phone_region.map(Into::into))?;
    let phone = gateway.textable_phone::<FlightVenue>((first, region), client, phone)?;
    let request = public_id(&headers, &[b"trip"], &body)?;
    let event = json!({
        "type": "hold",
        "itinerary_id": request.id.offspring(&format!("{}/web-", chain_of(first))),
        "user_id": request.id.offspring("buyer-"),
        "passengers": checks::between(1, MAX_PUBLIC_PASSENGERS, "passengers", Count(passengers))?,
        "legs": legs,
        "phone": phone.map(|phone| phone.e164()),
        "client_hash": gateway.options.links.pseudonym(&client.to_string()),
    });
    let decision = gateway.events::<FlightVenue>().claim(client, request, event, &gateway).await?;
    decision.reply(|outcome| gateway.welcome(TRIP_PAGE, outcome, ["itinerary_id", "booking_id", "expires_at"]))
}

/// Read or follow a trip
#[utoipa::path(get, path = "/v1/trips/{token}", tag = "Flights", responses((status = OK, content((Purchase<TripView> = "application/json"), (Purchase<TripView> = "text/event-stream")))))]
pub async fn get_trip(
    State(gateway): State<Shared>,
    holder: LinkHolder,
    Path(token): Path<String>,
    headers: HeaderMap,
) -> Reply {
    show_purchase::<FlightVenue>(gateway, holder, token, &headers)
}

/// Check in for one leg
///
/// After that, only the airline can refund the trip.
#[utoipa::path(post, path = "/v1/trips/{token}/check-in", tag = "Flights", request_body = CheckingIn, params(("Idempotency-Key" = String, Header)), responses((status = OK, body = ref("#/components/schemas/FlightOutcome")), (status = ACCEPTED, body = Pending)))]
pub async fn check_in_online(
    State(gateway): State<Shared>,
    _: LinkHolder,
    Path(token): Path<String>,
    headers: HeaderMap,
    body: Bytes,
) -> Reply {
    let trip = buying::open_payable::<FlightVenue>(&gateway, &token)?;
    let CheckingIn { flight_id } = wire::from_json(&body)?;
    let request = public_id(&headers, &[token.as_bytes(), b"check-in"], &body)?;
    trip.post(request, json!({"type": "check_in", "flight_id": flight_id}), &gateway).await
}
