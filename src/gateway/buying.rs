//! The routes by which the holder of a booking's link pays and cancels, whatever it is for. The gateway writes each event
//! itself, so no buyer can name a price, a user or a result.

use std::sync::Arc;

use axum::Json;
use axum::body::Bytes;
use axum::extract::{Path, State};
use axum::http::HeaderMap;
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;

use super::clients::{Client, LinkHolder};
use super::live::once_or_live;
use super::problem::{Problem, Reply};
use super::qr::Qr;
use super::replicas::{GuestKey, VenueReplica, dead_link};
use super::served::Served;
use super::submitter::{Pending, public_id};
use super::till::{Challenge, Payable, Paying, Till};
use super::{Gateway, Shared};
use crate::booking::view::Account;
use crate::engine::EntityId;
use crate::texts::{Page, TicketCode};
use crate::values::{Money, Phone, PhoneRegion, Unusable};
use crate::wire;

/// A rule set whose bookings have a link and a ticket.
pub trait Sells: Served {
    const PAGE: Page;

    type View: Serialize + AsRef<Account>;

    /// Shows the booking that is stored as this entity.
    fn booking_at(&self, venue_id: &str, entity: EntityId) -> Option<Self::View>;
}

#[derive(Serialize, ToSchema)]
pub struct Purchase<B> {
    booking: B,
    /// How the page takes a card. It is null if this venue takes no payment here.
    till: Option<Till>,
    /// What is shown at the door or the desk, once the booking is confirmed.
    #[serde(skip_serializing_if = "Option::is_none")]
    ticket: Option<DoorTicket>,
}

#[derive(Serialize, ToSchema)]
pub struct DoorTicket {
    code: String,
    /// It has the code, and nothing else.
    qr: Qr,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Cancelling {
    /// The `refundable` that the buyer was shown. Without it, the booking is cancelled only for a refund of the whole
    /// price.
    refund: Option<Money>,
    /// With any of these, only some of a cinema's tickets are given back.
    show_id: Option<String>,
    seats: Option<Vec<String>>,
    quantity: Option<i32>,
}

/// Pay
///
/// The token may be that of tickets, a stay or a trip. The reply says only that the charge was asked for. Follow the
/// booking for its result.
#[utoipa::path(post, path = "/v1/bookings/{token}/pay", tag = "Bookings", request_body = Paying, params(("Idempotency-Key" = String, Header)), responses((status = OK, body = ref("#/components/schemas/Outcome")), (status = ACCEPTED, body = Pending)))]
pub async fn pay(
    State(gateway): State<Shared>,
    holder: LinkHolder,
    Path(token): Path<String>,
    headers: HeaderMap,
    body: Bytes,
) -> Reply {
    gateway.open_payable(&holder)?.pay(&gateway, holder, &token, &headers, &body).await
}

/// Confirm a hold that costs nothing, with no card
#[utoipa::path(post, path = "/v1/bookings/{token}/claim", tag = "Bookings", params(("Idempotency-Key" = String, Header)), responses((status = OK, body = ref("#/components/schemas/Outcome")), (status = ACCEPTED, body = Pending)))]
pub async fn claim(
    State(gateway): State<Shared>,
    holder: LinkHolder,
    Path(token): Path<String>,
    headers: HeaderMap,
) -> Reply {
    let booking = gateway.open_payable(&holder)?;
    let request = public_id(&headers, &[token.as_bytes(), b"claim"], b"")?;
    // The rules refuse this unless the price is the amount that it gives.
    booking.post(request, json!({"type": "take_payment", "tender": "free", "amount": 0}), &gateway).await
}

/// Ask whether the bank wants to challenge the buyer
#[utoipa::path(post, path = "/v1/bookings/{token}/challenge", tag = "Bookings", params(("token" = String, Path)), responses((status = OK, body = Challenge)))]
pub async fn challenge(State(gateway): State<Shared>, holder: LinkHolder) -> Reply<Json<Challenge>> {
    gateway.open_payable(&holder)?.challenge(&gateway, holder).await
}

/// Give up a hold, or cancel a booking for its refund
#[utoipa::path(post, path = "/v1/bookings/{token}/cancel", tag = "Bookings", request_body = Cancelling, params(("Idempotency-Key" = String, Header)), responses((status = OK, body = ref("#/components/schemas/Outcome")), (status = ACCEPTED, body = Pending)))]
pub async fn cancel_booking(
    State(gateway): State<Shared>,
    holder: LinkHolder,
    Path(token): Path<String>,
    headers: HeaderMap,
    body: Bytes,
) -> Reply {
    let booking = gateway.open_payable(&holder)?;
    let Cancelling { refund, show_id, seats, quantity } = wire::from_json(&body)?;
    let request = public_id(&headers, &[token.as_bytes(), b"cancel"], &body)?;
    // What the buyer takes for a hold may have been paid for a moment ago. The minimum keeps it from being cancelled
    // for a smaller refund than the buyer expects.
    let event = json!({"type": "cancel", "min_refund": refund.unwrap_or(booking.amount), "show_id": show_id,
        "seats": seats, "quantity": quantity});
    booking.post(request, event, &gateway).await
}

/// Returns what a link opens, once or as a stream.
pub fn show_purchase<R: Sells>(gateway: Shared, holder: LinkHolder, token: String, headers: &HeaderMap) -> Reply {
    let (venue, _) = gateway.venues::<R>().open_link(&token)?;
    let name = format!("booking {token}");
    once_or_live(gateway, headers, holder.watcher(), (venue, &name), move |gateway, _| {
        let (venue, booking) = open::<R>(gateway, &token)?;
        let ticket = gateway.door_ticket::<R>(&venue.id, booking.as_ref());
        Ok(Purchase { ticket, till: gateway.till(&venue.id), booking })
    })
}

/// This is [`Served::open_payable`] for any rule set that sells.
pub fn open_payable<'a, R: Sells>(gateway: &'a Gateway, token: &str) -> Reply<Payable<'a>> {
    let (venue, booking) = open::<R>(gateway, token)?;
    let Account { booking_id, amount, payments, .. } = booking.as_ref();
    let (venue_id, booking_id) = (venue.id.clone(), booking_id.clone());
    Ok(Payable {
        site: gateway.site::<R>(),
        venue_id,
        booking_id,
        amount: *amount,
        has_been_tried: !payments.is_empty(),
    })
}

pub fn open<R: Sells>(gateway: &Gateway, token: &str) -> Reply<(Arc<VenueReplica<R>>, R::View)> {
    let (venue, entity) = gateway.venues::<R>().open_link(token)?;
    let booking = venue.read(|machine| machine.booking_at(&venue.id, entity).ok_or_else(dead_link))?;
    Ok((venue, booking))
}

/// Finds the booking of a ticket's code, among those of the venues that are wanted.
pub fn with_ticket<R: Sells>(gateway: &Gateway, code: &str, is_wanted: impl Fn(&str) -> bool) -> Reply<R::View> {
    let unknown = || Problem::refusal("unknown_ticket", format!("this {} has no ticket with that code", R::VENUE));
    let found = TicketCode::read(code).map(|code| gateway.venues::<R>().look_up(GuestKey::Ticket(code)));
    let own = found.into_iter().flatten().filter(|(venue, _)| is_wanted(&venue.id));
    let (venue, entity) = own.max_by_key(|(_, entity)| *entity).ok_or_else(unknown)?;
    venue.read(|machine| machine.booking_at(&venue.id, entity).ok_or_else(unknown))
}

pub fn parse_phone(typed: &str, region: Option<PhoneRegion>) -> Reply<Phone> {
    Phone::parse(typed, region).map_err(|why| {
        let why =
            if why == Unusable::NoRegion { "begin it with + and its country code".into() } else { why.to_string() };
        Problem::refusal("invalid_phone", format!("this phone cannot be texted: {why}"))
    })
}

impl Gateway {
    /// Only a confirmed booking has a ticket.
    pub(super) fn door_ticket<R: Sells>(&self, venue_id: &str, booking: &Account) -> Option<DoorTicket> {
        let token = self.options.links.token(R::PAGE, venue_id, &booking.booking_id, booking.stamp);
        let code = TicketCode::from(token).to_string();
        (booking.state == "confirmed").then(|| DoorTicket { qr: Qr::of(&code), code })
    }

    /// Reads a buyer's phone, if they have given one, and refuses one that their ticket could not be texted to.
    pub(super) fn textable_phone<R: Sells>(
        &self,
        (venue_id, region): (&str, Option<PhoneRegion>),
        client: Client,
        typed: Option<String>,
    ) -> Reply<Option<Phone>> {
        let Some(typed) = typed.filter(|phone| !phone.trim().is_empty()) else { return Ok(None) };
        let phone = parse_phone(&typed, region)?;
        if self.opt_outs.has(phone, self.options.texts.sender_of(R::VENUE, venue_id).as_deref()) {
            // This counts as a hold, or anybody could go through a list of phones to see which have stopped texts.
            self.rate_limits.admit_claim(client)?;
            return Err(Problem::refusal(
                "opted_out",
                "this phone has stopped our texts; reply START to one, or give no phone",
            ));
        }
        Ok(Some(phone))
    }

    fn open_payable(&self, holder: &LinkHolder) -> Reply<Payable<'_>> {
        let site = self.sites.iter().find(|site| site.venues.has_link(holder.token)).ok_or_else(dead_link)?;
        (site.open_payable)(self, &holder.token.to_string())
    }
}
