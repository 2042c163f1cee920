//! The routes by which a buyer holds seats, pays and cancels. The gateway writes each event itself, so no buyer can
//! name a price, a user or a result.

use std::sync::Arc;

use axum::Json;
use axum::body::Bytes;
use axum::extract::{Path, State};
use axum::http::{HeaderMap, header};
use axum::response::IntoResponse;
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;

use super::{queue, tickets};
use crate::gateway::clients::{Client, LinkHolder};
use crate::gateway::live::once_or_live;
use crate::gateway::problem::{Problem, Reply};
use crate::gateway::qr::Qr;
use crate::gateway::replicas::{VenueReplica, dead_link};
use crate::gateway::request_id::EventId;
use crate::gateway::submitter::{Pending, Welcome, public_id};
use crate::gateway::till::{Challenge, Payable, Paying, Till};
use crate::gateway::{Gateway, Shared};
use crate::rules::cinema::view::BookingView;
use crate::rules::cinema::{BOOKING_PAGE, Cinema};
use crate::texts::TicketCode;
use crate::values::{Id, Money, Time};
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

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Cancelling {
    /// The `refundable` that the buyer was shown. Without it, the booking is cancelled only for a refund of the whole
    /// price.
    refund: Option<Money>,
    /// With any of these, only some of the tickets are given back.
    show_id: Option<String>,
    seats: Option<Vec<String>>,
    quantity: Option<i32>,
}

#[derive(Serialize, ToSchema)]
pub struct Purchase {
    booking: BookingView,
    /// How the page takes a card. It is null if this cinema takes no payment here.
    till: Option<Till>,
    /// What is shown at the door, once the booking is confirmed.
    #[serde(skip_serializing_if = "Option::is_none")]
    ticket: Option<DoorTicket>,
}

#[derive(Serialize, ToSchema)]
pub struct DoorTicket {
    code: String,
    /// It has the code, and nothing else.
    qr: Qr,
}

impl Gateway {
    /// Returns the cinema and the id of the booking that a token opens.
    fn open_booking(&self, token: &str) -> Reply<(Arc<VenueReplica<Cinema>>, Id)> {
        let (venue, entity) = self.venues::<Cinema>().open_link(token)?;
        let booking_id = venue.read(|cinema| cinema.booking_id(entity).cloned().ok_or_else(dead_link))?;
        Ok((venue, booking_id))
    }

    fn open_payable(&self, token: &str) -> Reply<Payable<Cinema>> {
        let (venue, booking_id) = self.open_booking(token)?;
        let has_been_tried = !read_booking(&venue, &booking_id)?.payments.is_empty();
        Ok(Payable { venue, booking_id: booking_id.into(), has_been_tried })
    }
}

impl Gateway {
    /// Only a confirmed booking has a ticket.
    pub(super) fn door_ticket(&self, cinema_id: &str, booking: &BookingView) -> Option<DoorTicket> {
        let token = self.options.links.token(BOOKING_PAGE, cinema_id, &booking.booking_id, booking.stamp);
        let code = TicketCode::from(token).to_string();
        (booking.state == "confirmed").then(|| DoorTicket { qr: Qr::of(&code), code })
    }
}

pub fn read_booking(venue: &VenueReplica<Cinema>, booking_id: &str) -> Reply<BookingView> {
    venue.read(|cinema| cinema.booking(&venue.id, booking_id, Time::now()).ok_or_else(|| Problem::unknown("booking")))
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
    let phone = phone.filter(|phone| !phone.trim().is_empty());
    let phone = phone.map(|typed| tickets::textable_phone(&gateway, &venue, client, &typed)).transpose()?;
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
#[utoipa::path(get, path = "/v1/bookings/{token}", tag = "Bookings", responses((status = OK, content((Purchase = "application/json"), (Purchase = "text/event-stream")))))]
pub async fn get_booking(
    State(gateway): State<Shared>,
    holder: LinkHolder,
    Path(token): Path<String>,
    headers: HeaderMap,
) -> Reply {
    let (venue, _) = gateway.open_booking(&token)?;
    let name = format!("booking {token}");
    once_or_live(gateway, &headers, holder.watcher(), (venue, &name), move |gateway, _| {
        let (venue, booking_id) = gateway.open_booking(&token)?;
        let booking = read_booking(&venue, &booking_id)?;
        Ok(Purchase { ticket: gateway.door_ticket(&venue.id, &booking), till: gateway.till(&venue.id), booking })
    })
}

/// Pay
///
/// The reply says only that the charge was asked for. Follow the booking for its result.
#[utoipa::path(post, path = "/v1/bookings/{token}/pay", tag = "Bookings", request_body = Paying, params(("Idempotency-Key" = String, Header)),
    responses((status = OK, body = ref("#/components/schemas/CinemaOutcome")), (status = ACCEPTED, body = Pending)))]
pub async fn pay(
    State(gateway): State<Shared>,
    holder: LinkHolder,
    Path(token): Path<String>,
    headers: HeaderMap,
    body: Bytes,
) -> Reply {
    gateway.open_payable(&token)?.pay(&gateway, holder, &token, &headers, &body).await
}

/// Confirm a hold that costs nothing, with no card
#[utoipa::path(post, path = "/v1/bookings/{token}/claim", tag = "Bookings", params(("Idempotency-Key" = String, Header)), responses((status = OK, body = ref("#/components/schemas/CinemaOutcome")), (status = ACCEPTED, body = Pending)))]
pub async fn claim(
    State(gateway): State<Shared>,
    _: LinkHolder,
    Path(token): Path<String>,
    headers: HeaderMap,
) -> Reply {
    let (venue, booking_id) = gateway.open_booking(&token)?;
    let request = public_id(&headers, &[token.as_bytes(), b"claim"], b"")?;
    // The rules refuse this unless the price is the amount that it gives.
    let event =
        json!({"type": "take_payment", "cinema_id": venue.id, "booking_id": booking_id, "tender": "free", "amount": 0});
    gateway.events::<Cinema>().post(request, event, &gateway).await?.reply(|outcome| outcome)
}

/// Ask whether the bank wants to challenge the buyer
#[utoipa::path(post, path = "/v1/bookings/{token}/challenge", tag = "Bookings", responses((status = OK, body = Challenge)))]
pub async fn challenge(
    State(gateway): State<Shared>,
    holder: LinkHolder,
    Path(token): Path<String>,
) -> Reply<Json<Challenge>> {
    gateway.open_payable(&token)?.challenge(&gateway, holder).await
}

/// Give up a hold, or cancel some or all of a booking for its refund
#[utoipa::path(post, path = "/v1/bookings/{token}/cancel", tag = "Bookings", request_body = Cancelling, params(("Idempotency-Key" = String, Header)),
    responses((status = OK, body = ref("#/components/schemas/CinemaOutcome")), (status = ACCEPTED, body = Pending)))]
pub async fn cancel_booking(
    State(gateway): State<Shared>,
    _: LinkHolder,
    Path(token): Path<String>,
    headers: HeaderMap,
    body: Bytes,
) -> Reply {
    let (venue, booking_id) = gateway.open_booking(&token)?;
    let Cancelling { refund, show_id, seats, quantity } = wire::from_json(&body)?;
    let request = public_id(&headers, &[token.as_bytes(), b"cancel"], &body)?;
    // What the buyer takes for a hold may have been paid for a moment ago. The minimum keeps it from being cancelled
    // for a smaller refund than the buyer expects.
    let min_refund = refund.unwrap_or(read_booking(&venue, &booking_id)?.amount);
    let event = json!({"type": "cancel", "cinema_id": venue.id, "booking_id": booking_id, "min_refund": min_refund,
        "show_id": show_id, "seats": seats, "quantity": quantity});
    gateway.events::<Cinema>().post(request, event, &gateway).await?.reply(|outcome| outcome)
}
