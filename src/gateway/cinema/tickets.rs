//! The routes by which a booking is found without its link: by the staff, or by a buyer who has only their phone.

use axum::Json;
use axum::body::Bytes;
use axum::extract::{Path, State};
use axum::http::{HeaderMap, StatusCode};
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;

use crate::gateway::buying::{DoorTicket, parse_phone, with_ticket};
use crate::gateway::clients::Client;
use crate::gateway::keys::KeyRole;
use crate::gateway::problem::{Problem, Reply};
use crate::gateway::replicas::{GuestKey, VenueReplica};
use crate::gateway::request_id::EventId;
use crate::gateway::staff::Staff;
use crate::gateway::submitter::public_id;
use crate::gateway::{Gateway, Shared};
use crate::rules::cinema::Cinema;
use crate::rules::cinema::view::BookingView;
use crate::texts::TicketCode;
use crate::values::{Id, Phone, Time};
use crate::wire::{self, checks};

const MAX_FOUND: usize = 200;
/// One request has so many tickets texted at most, beginning with the latest to be booked.
const MAX_RESENT: usize = 5;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct BookingSearch {
    /// A ticket's code, a phone or a booking's id. With a `show_id` it may also be a seat's name.
    text: Option<String>,
    /// With no `text`, this finds the show's latest 200 bookings that were paid for.
    show_id: Option<String>,
}

#[serde_with::skip_serializing_none]
#[derive(Serialize, ToSchema)]
pub struct FoundBooking {
    booking: BookingView,
    ticket: Option<DoorTicket>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Resending {
    phone: String,
    /// The country of a phone that has no +, such as GB.
    phone_region: Option<String>,
}

/// Read a booking, as its chain
#[utoipa::path(get, path = "/v1/cinemas/{id}/bookings/{booking_id}", tag = "Bookings", security(("key" = [])), responses((status = OK, body = BookingView)))]
pub async fn get_chain_booking(
    State(gateway): State<Shared>,
    staff: Staff,
    Path((id, booking_id)): Path<(String, String)>,
) -> Reply<Json<BookingView>> {
    let venue = gateway.venue_for::<Cinema>(&staff, &id)?;
    venue.read(|cinema| {
        cinema.booking(&id, &booking_id, Time::now()).map(Json).ok_or_else(|| Problem::unknown("booking"))
    })
}

/// Find the booking of a ticket's code
///
/// This lets nobody in. Post an `admit` for that.
#[utoipa::path(get, path = "/v1/cinemas/{id}/tickets/{code}", tag = "Cinema staff", security(("key" = [])), responses((status = OK, body = BookingView)))]
pub async fn get_ticket(
    State(gateway): State<Shared>,
    staff: Staff,
    Path((id, code)): Path<(String, String)>,
) -> Reply<Json<BookingView>> {
    gateway.venue_for::<Cinema>(&staff, &id)?;
    with_ticket::<Cinema>(&gateway, &code, |cinema_id| cinema_id == id).map(Json)
}

/// Find bookings by code, phone, id, show or seat
#[utoipa::path(post, path = "/v1/cinemas/{id}/search", tag = "Cinema staff", security(("key" = [])), request_body = BookingSearch, responses((status = OK, body = Vec<FoundBooking>)))]
pub async fn find_bookings(
    State(gateway): State<Shared>,
    staff: Staff,
    Path(id): Path<String>,
    body: Bytes,
) -> Reply<Json<Vec<FoundBooking>>> {
    let venue = gateway.venue_for::<Cinema>(&staff, &id)?;
    staff.check_is_one_of(&[KeyRole::Manager, KeyRole::Counter])?;
    let BookingSearch { text, show_id } = wire::from_json(&body)?;
    let text = text.as_deref().map(str::trim).filter(|text| !text.is_empty());
    let mut ids = Vec::from_iter(text.map(Id::from));
    if let Some(text) = text {
        let phone = Phone::parse(text, venue.read(|cinema| Ok(cinema.phone_region()))?).ok().map(GuestKey::Phone);
        for key in phone.into_iter().chain(TicketCode::read(text).map(GuestKey::Ticket)) {
            ids.extend(bookings_with(&gateway, &venue, key)?);
        }
    }
    if let Some(show_id) = show_id {
        ids.extend(
            venue
                .read(|cinema| cinema.bookings_at(&show_id, text, MAX_FOUND).ok_or_else(|| Problem::unknown("show")))?,
        );
    }
    ids.dedup();
    let found = venue.read(|cinema| {
        Ok(Vec::from_iter(ids.iter().filter_map(|it| cinema.booking(&id, it, Time::now())).take(MAX_FOUND)))
    })?;
    // A list of a whole show has no codes, which are slow to draw.
    let with_code = |booking: BookingView| FoundBooking {
        ticket: text.and_then(|_| gateway.door_ticket::<Cinema>(&id, &booking.account)),
        booking,
    };
    Ok(Json(found.into_iter().map(with_code).collect()))
}

/// Have a phone's tickets texted to it again
///
/// The reply is the same whether or not it has any, so that nobody learns who has.
#[utoipa::path(post, path = "/v1/tickets/resend", tag = "Bookings", request_body = Resending, params(("Idempotency-Key" = String, Header)), responses((status = NO_CONTENT)))]
pub async fn resend_tickets(
    State(gateway): State<Shared>,
    client: Client,
    headers: HeaderMap,
    body: Bytes,
) -> Reply<StatusCode> {
    let Resending { phone, phone_region } = wire::from_json(&body)?;
    let request = public_id(&headers, &[b"resend"], &body)?.id.to_string();
    let phone = parse_phone(&phone, checks::phone_region(phone_region.map(Into::into))?)?;
    gateway.rate_limits.admit_code(client, phone)?;
    let mut found = gateway.venues::<Cinema>().all_with_phone(phone)?;
    found.sort_by_key(|(_, entity)| std::cmp::Reverse(*entity));
    let upcoming = found.into_iter().filter_map(|(venue, entity)| {
        let booking = venue
            .read(|cinema| Ok(cinema.booking_id(entity).and_then(|id| cinema.booking(&venue.id, id, Time::now()))));
        booking
            .ok()?
            .filter(|it| it.account.state == "confirmed" && it.is_ahead)
            .map(|it| (venue.id.clone(), it.account.booking_id))
    });
    for (cinema_id, booking_id) in Vec::from_iter(upcoming.take(MAX_RESENT)) {
        let id = EventId::of(&[b"resend", request.as_bytes(), cinema_id.as_bytes(), booking_id.as_bytes()]);
        let event = json!({"type": "resend_ticket", "cinema_id": cinema_id, "booking_id": booking_id});
        gateway.events::<Cinema>().append(id, event, &gateway).await?;
    }
    Ok(StatusCode::NO_CONTENT)
}

/// Returns the ids of one cinema's bookings that a key leads to, latest first.
fn bookings_with(gateway: &Gateway, venue: &VenueReplica<Cinema>, key: GuestKey) -> Reply<Vec<Id>> {
    let mut own = Vec::from_iter(
        gateway.venues::<Cinema>().look_up(key).into_iter().filter(|(its, _)| its.id == venue.id).map(|(_, it)| it),
    );
    own.sort_unstable();
    venue.read(|cinema| Ok(own.iter().rev().filter_map(|entity| cinema.booking_id(*entity).cloned()).collect()))
}
