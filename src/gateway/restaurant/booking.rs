//! The routes by which a guest books a table alone, pays its deposit and changes it. The gateway writes each event
//! itself, so a guest can name no table and no price.

use axum::Json;
use axum::body::Bytes;
use axum::extract::{Path, Query, State};
use axum::http::{HeaderMap, StatusCode};
use serde::Deserialize;
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::staff::{Day, PartyQuery};
use crate::engine::Published;
use crate::gateway::clients::{Client, LinkHolder};
use crate::gateway::problem::{Problem, Reply};
use crate::gateway::replicas::{VenueReplica, dead_link};
use crate::gateway::submitter::{Decision, Pending, Welcome, public_id};
use crate::gateway::till::{Challenge, Payable, Paying};
use crate::gateway::{Gateway, Shared};
use crate::rules::restaurant::view::FreeTimes;
use crate::rules::restaurant::{BOOKING_PAGE, Refusal, Restaurant, VISIT_PAGE};
use crate::values::{Id, Phone, Time};
use crate::wire::checks;
use crate::wire::{self, Count, Text};

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Reserving {
    size: i32,
    /// One of the times of `/availability`, or the same as a local time.
    starts_at: String,
    name: Option<String>,
    phone: String,
    /// The code that was texted to the phone. Without it, one is texted and the reply is 428 `code_sent`.
    code: Option<String>,
    needs: Option<Vec<String>>,
    notes: Option<String>,
    email: Option<String>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Alerting {
    size: i32,
    /// The earliest start that would do.
    starts_at: String,
    /// The latest, within six hours.
    ends_at: Option<String>,
    phone: String,
    /// The code that was texted to the phone. Without it, one is texted and the reply is 428 `code_sent`.
    code: Option<String>,
    needs: Option<Vec<String>>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Rebooking {
    size: Option<i32>,
    starts_at: Option<String>,
}

/// List the times that a party could book on a day
#[utoipa::path(get, path = "/v1/doors/{token}/availability", tag = "Guests", params(Day, PartyQuery), responses((status = OK, body = FreeTimes)))]
pub async fn get_door_availability(
    State(gateway): State<Shared>,
    _: Client,
    Path(token): Path<String>,
    Query(day): Query<Day>,
    Query(party): Query<PartyQuery>,
) -> Reply<Json<FreeTimes>> {
    let (venue, _) = gateway.open_restaurant_link(BOOKING_PAGE, &token)?;
    let (day, (size, needs)) = (day.check()?, party.check()?);
    gateway
        .view_restaurant(&venue, |view| Ok(Json(view.free_times(day.unwrap_or(view.today()), size, &needs, None)?)))
}

/// Book a table
///
/// If a deposit is due, the table is held for ten minutes, and the link in the reply is where it is paid. A time that is
/// full is 409 `no_availability`, whose `outcome` has other `times`.
#[utoipa::path(post, path = "/v1/doors/{token}/reserve", tag = "Guests", request_body = Reserving, params(("Idempotency-Key" = String, Header)), responses((status = OK, body = Welcome), (status = ACCEPTED, body = Pending)))]
pub async fn reserve(
    State(gateway): State<Shared>,
    client: Client,
    Path(token): Path<String>,
    headers: HeaderMap,
    body: Bytes,
) -> Reply {
    let (venue, _) = gateway.open_restaurant_link(BOOKING_PAGE, &token)?;
    let Reserving { size, starts_at, name, phone, code, needs, notes, email } = wire::from_json(&body)?;
    let request = public_id(&headers, &[token.as_bytes(), b"reserve"], &body)?;
    let event = json!({
        "type": "reserve",
        "restaurant_id": venue.id,
        "party_id": request.id.offspring("web-"),
        "size": size,
        "starts_at": starts_at,
        "name": name,
        "phone": phone,
        "code": code,
        "needs": needs,
        "notes": notes,
        "email": email,
        "from_door": true,
    });
    let (size, needs) = check_party(size, needs.as_deref())?;
    gateway.view_restaurant(&venue, |view| {
        let (start, day) = view.read_start(&starts_at)?;
        if view.deposit_due(size, start).is_some() {
            gateway.check_till(Restaurant::VENUE, &venue.id)?;
        }
        // No code is texted for a time that cannot be had.
        let free = code.is_none().then(|| view.free_times(day, size, &needs, None)).transpose()?;
        free.filter(|free| !free.times().contains(&start)).map_or(Ok(()), |free| Err(no_availability(free.times())))
    })?;
    if code.is_none() {
        gateway.events::<Restaurant>().check(request, event)?;
        return text_code(&gateway, &venue, client, &phone, (&token, &headers, &body)).await;
    }
    gateway.events::<Restaurant>().claim(client, request, event, &gateway).await?.reply(|outcome| {
        let (party_id, stamp) = (outcome["party_id"].as_str().unwrap_or_default(), outcome["link_stamp"].as_i64());
        Welcome { link: gateway.options.links.link(VISIT_PAGE, &venue.id, party_id, stamp.unwrap_or(0)), outcome }
    })
}

/// Ask to be texted if a table comes free
#[utoipa::path(post, path = "/v1/doors/{token}/alerts", tag = "Guests", request_body = Alerting, params(("Idempotency-Key" = String, Header)), responses((status = OK, body = ref("#/components/schemas/RestaurantOutcome")), (status = ACCEPTED, body = Pending)))]
pub async fn request_alert(
    State(gateway): State<Shared>,
    client: Client,
    Path(token): Path<String>,
    headers: HeaderMap,
    body: Bytes,
) -> Reply {
    let (venue, _) = gateway.open_restaurant_link(BOOKING_PAGE, &token)?;
    let Alerting { size, starts_at, ends_at, phone, code, needs } = wire::from_json(&body)?;
    if code.is_none() {
        // No code is texted for a party that could never book.
        let (size, needs) = check_party(size, needs.as_deref())?;
        gateway.view_restaurant(&venue, |view| {
            Ok(view.free_times(view.read_start(&starts_at)?.1, size, &needs, None)?)
        })?;
        return text_code(&gateway, &venue, client, &phone, (&token, &headers, &body)).await;
    }
    let request = public_id(&headers, &[token.as_bytes(), b"alert"], &body)?;
    let event = json!({
        "type": "request_alert",
        "restaurant_id": venue.id,
        "party_id": request.id.offspring("alert-"),
        "size": size,
        "starts_at": starts_at,
        "ends_at": ends_at,
        "phone": phone,
        "code": code,
        "needs": needs,
    });
    gateway.events::<Restaurant>().claim(client, request, event, &gateway).await?.reply(|outcome| outcome)
}

fn check_party(size: i32, needs: Option<&[String]>) -> Reply<(u32, Vec<Id>)> {
    let needs = Vec::from_iter(needs.into_iter().flatten().map(|need| Text::from(need.as_str())));
    Ok((checks::between(1, u32::MAX, "size", Count(size))?, checks::labels("needs", &needs)?))
}

/// Has a code texted to a phone. Even if that works the reply is a refusal, since nothing has been booked yet.
async fn text_code(
    gateway: &Gateway,
    venue: &VenueReplica<Restaurant>,
    client: Client,
    phone: &str,
    (token, headers, body): (&str, &HeaderMap, &[u8]),
) -> Reply {
    let request = public_id(headers, &[token.as_bytes(), b"code"], body)?;
    let region = gateway.view_restaurant(venue, |view| Ok(view.phone_region()))?;
    let phone = Phone::parse(phone, region).map_err(|why| Refusal::InvalidPhone(why.to_string()))?;
    // The limit comes first, or anybody could go through a list of phones to see which have stopped texts.
    if !gateway.answers.is_used(request.id) {
        gateway.rate_limits.admit_code(client, phone)?;
    }
    if gateway.opt_outs.has(phone, gateway.options.texts.sender_of("restaurant", &venue.id).as_deref()) {
        return Err(Problem::refusal(
            "opted_out",
            "this phone has stopped our texts; reply START to one, or ask the restaurant",
        ));
    }
    let code = format!("{:06}", rand::random_range(0..1_000_000));
    let event = json!({"type": "send_code", "restaurant_id": venue.id, "phone": phone.e164(), "code": code});
    match gateway.events::<Restaurant>().post(request, event, gateway).await? {
        Decision::Made(outcome) if outcome["type"] == "code_sent" => {
            let detail =
                "a code is being texted to this phone; send the request again with it, and a new Idempotency-Key";
            Err(Problem::new(StatusCode::PRECONDITION_REQUIRED, "code_sent", detail))
        }
        other => other.reply(|outcome| outcome),
    }
}

/// Makes the refusal that the rules would give.
fn no_availability(times: &[Time]) -> Problem {
    Problem::rejected(
        json!({"type": "rejected", "code": "no_availability", "message": "that time is not free", "times": times}),
    )
}

/// List the times that a reservation could be changed to
#[utoipa::path(get, path = "/v1/visits/{token}/availability", tag = "Guests", params(Day, PartyQuery), responses((status = OK, body = FreeTimes)))]
pub async fn get_visit_availability(
    State(gateway): State<Shared>,
    _: LinkHolder,
    Path(token): Path<String>,
    Query(day): Query<Day>,
    Query(party): Query<PartyQuery>,
) -> Reply<Json<FreeTimes>> {
    let (venue, own) = gateway.open_restaurant_link(VISIT_PAGE, &token)?;
    let (day, (size, needs)) = (day.check()?, party.check()?);
    gateway.view_restaurant(&venue, |view| {
        Ok(Json(view.free_times(day.unwrap_or(view.today()), size, &needs, Some(own))?))
    })
}

/// Change a reservation's time or size
///
/// If it is refused, the reservation stays as it was.
#[utoipa::path(post, path = "/v1/visits/{token}/change", tag = "Guests", request_body = Rebooking, params(("Idempotency-Key" = String, Header)), responses((status = OK, body = ref("#/components/schemas/RestaurantOutcome")), (status = ACCEPTED, body = Pending)))]
pub async fn change_reservation(
    State(gateway): State<Shared>,
    holder: LinkHolder,
    Path(token): Path<String>,
    headers: HeaderMap,
    body: Bytes,
) -> Reply {
    let (venue, entity) = gateway.open_restaurant_link(VISIT_PAGE, &token)?;
    let Rebooking { size, starts_at } = wire::from_json(&body)?;
    let request = public_id(&headers, &[token.as_bytes(), b"change"], &body)?;
    let (party, stamp) = gateway.view_restaurant(&venue, |view| view.guest(entity).ok_or_else(dead_link))?;
    let event: Value = json!({
        "type": "change_reservation",
        "restaurant_id": venue.id,
        "at": Time::now(),
        "party_id": party.party_id,
        "link_stamp": stamp,
        "size": size,
        "starts_at": starts_at,
        "from_door": true,
    });
    // Each change is confirmed by a text, so it is limited like a new booking.
    gateway.events::<Restaurant>().claim(holder.client, request, event, &gateway).await?.reply(|outcome| outcome)
}

/// Pay a reservation's deposit
///
/// The reply says only that the charge was asked for. Follow the visit for its result.
#[utoipa::path(post, path = "/v1/visits/{token}/pay", tag = "Guests", request_body = Paying, params(("Idempotency-Key" = String, Header)), responses((status = OK, body = ref("#/components/schemas/RestaurantOutcome")), (status = ACCEPTED, body = Pending)))]
pub async fn pay_deposit(
    State(gateway): State<Shared>,
    holder: LinkHolder,
    Path(token): Path<String>,
    headers: HeaderMap,
    body: Bytes,
) -> Reply {
    open_deposit(&gateway, &token)?.pay(&gateway, holder, &token, &headers, &body).await
}

/// Ask whether the bank wants to challenge the guest
#[utoipa::path(post, path = "/v1/visits/{token}/challenge", tag = "Guests", responses((status = OK, body = Challenge)))]
pub async fn challenge_deposit(
    State(gateway): State<Shared>,
    holder: LinkHolder,
    Path(token): Path<String>,
) -> Reply<Json<Challenge>> {
    open_deposit(&gateway, &token)?.challenge(&gateway, holder).await
}

fn open_deposit<'a>(gateway: &'a Gateway, token: &str) -> Reply<Payable<'a>> {
    let (venue, entity) = gateway.open_restaurant_link(VISIT_PAGE, token)?;
    let (party, _) = gateway.view_restaurant(&venue, |view| view.guest(entity).ok_or_else(dead_link))?;
    let deposit = party.deposit.ok_or_else(|| Problem::unknown("deposit"))?;
    Ok(Payable {
        site: gateway.site::<Restaurant>(),
        venue_id: venue.id.clone(),
        amount: deposit.terms.amount,
        has_been_tried: !deposit.payments.is_empty(),
        booking_id: deposit.booking_id,
    })
}
