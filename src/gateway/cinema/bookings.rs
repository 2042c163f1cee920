//! The routes by which a buyer holds seats, and reads their booking.

use axum::body::Bytes;
use axum::extract::{Path, State};
use axum::http::{HeaderMap, header};
use axum::response::IntoResponse;
use serde::Deserialize;
use serde_json::json;
use utoipa::ToSchema;

use super::queue;
use crate::gateway::Shared;
use crate::gateway::buying::{Purchase, show_purchase};
use crate::gateway::clients::{Client, LinkHolder};
use crate::gateway::problem::Reply;
use crate::gateway::request_id::EventId;
use crate::gateway::submitter::{Pending, Welcome, public_id};
use crate::rules::cinema::view::BookingView;
use crate::rules::cinema::{BOOKING_PAGE, Cinema};
use crate::wire;

const BUYER_COOKIE_PREFIX: &str = "maitred_buyer=";

/// A request to hold seats. It gives either `seats` or a `quantity`.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Holding {
    seats: Option<Vec<String>>,
    quantity: Option<i32>,
    seat_type: Option<String>,
    phone: Option<String>,
    /// The `ticket` of a visitor whom the show's waiting room has let in.
    queue_ticket: Option<String>,
}

/// Returns the buyer whom a request's cookies name, if an earlier hold has set one.
fn buyer_in(headers: &HeaderMap) -> Option<EventId> {
    let lines = headers.get_all(header::COOKIE).iter().filter_map(|value| value.to_str().ok());
    let mut cookies = lines.flat_map(|line| line.split(';'));
    cookies.find_map(|cookie| EventId::read(cookie.trim().strip_prefix(BUYER_COOKIE_PREFIX)?))
}

/// Hold seats
///
/// The buyer's `user_id` comes from a cookie, which the reply sets. One address may hold a third of a show. A
/// phone that cannot be texted is refused.
#[utoipa::path(post, path = "/v1/cinemas/{id}/shows/{show_id}/holds", tag = "Bookings", request_body = Holding,
    params(("Idempotency-Key" = String, Header)), responses((status = OK, body = Welcome), (status = ACCEPTED, body = Pending)))]
pub async fn hold(
    State(gateway): State<Shared>,
    client: Client,
    Path((id, show_id)): Path<(String, String)>,
    headers: HeaderMap,
    body: Bytes,
) -> Reply {
    let venue = gateway.venues::<Cinema>().find(&id)?;
    let Holding { seats, quantity, seat_type, phone, queue_ticket } = wire::from_json(&body)?;
    let queue_number = queue_ticket.map(|ticket| queue::number_on(&gateway, &venue, &show_id, &ticket)).transpose()?;
    let phone =
        gateway.textable_phone::<Cinema>((&id, venue.read(|cinema| Ok(cinema.phone_region()))?), client, phone)?;
    let request = public_id(&headers, &[id.as_bytes(), show_id.as_bytes(), b"hold"], &body)?;
    let buyer = buyer_in(&headers).unwrap_or_else(|| EventId::of(&[b"buyer", &rand::random::<[u8; 16]>()]));
    let event = json!({
        "type": "hold",
        "cinema_id": venue.id,
        "show_id": show_id,
        "booking_id": request.id.offspring("web-"),
        "user_id": buyer.offspring("buyer-"),
        "seats": seats,
        "quantity": quantity,
        "seat_type": seat_type,
        "phone": phone.map(|phone| phone.e164()),
        "queue_number": queue_number,
        "client_hash": gateway.options.links.pseudonym(&client.to_string()),
    });
    let decision = gateway.events::<Cinema>().claim(client, request, event, &gateway).await?;
    let reply =
        decision.reply(|outcome| gateway.welcome(BOOKING_PAGE, outcome, ["cinema_id", "booking_id", "expires_at"]));
    let secure = if gateway.options.links.url.starts_with("https:") { "; Secure" } else { "" };
    let cookie =
        format!("{BUYER_COOKIE_PREFIX}{buyer}; Path=/v1/cinemas; Max-Age=86400; HttpOnly; SameSite=Strict{secure}");
    Ok(([(header::SET_COOKIE, cookie)], reply).into_response())
}

/// Read or follow a booking
#[utoipa::path(get, path = "/v1/bookings/{token}", tag = "Bookings", responses((status = OK, content((Purchase<BookingView> = "application/json"), (Purchase<BookingView> = "text/event-stream")))))]
pub async fn get_booking(
    State(gateway): State<Shared>,
    holder: LinkHolder,
    Path(token): Path<String>,
    headers: HeaderMap,
) -> Reply {
    show_purchase::<Cinema>(gateway, holder, token, &headers)
}
