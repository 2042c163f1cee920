//! The routes that a guest reaches by a restaurant's join link, and then by a visit's link. The gateway writes each
//! event itself, so a guest can send no other.

use axum::Json;
use axum::body::Bytes;
use axum::extract::{Path, Query, State};
use axum::http::HeaderMap;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::staff::PartyQuery;
use crate::gateway::clients::{Client, LinkHolder};
use crate::gateway::limits::StreamOwner;
use crate::gateway::live::once_or_live;
use crate::gateway::problem::Reply;
use crate::gateway::replicas::{Address, dead_link};
use crate::gateway::submitter::{Pending, Welcome, public_id};
use crate::gateway::till::Till;
use crate::gateway::{Gateway, Shared};
use crate::notification::Stamp;
use crate::rules::restaurant::view::{DepositView, Door, Party, Prospect};
use crate::rules::restaurant::{BOOKING_PAGE, DOOR_PAGE, FLOOR, Restaurant, VISIT_PAGE};
use crate::texts::{Page, Token};
use crate::values::{Money, Phone, Time};
use crate::wire;
use crate::wire::checks::invalid;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Joining {
    size: i32,
    name: Option<String>,
    phone: Option<String>,
    needs: Option<Vec<String>>,
    /// The guest means to take a second place with a phone that is in line already.
    second_party: Option<bool>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewPhone {
    phone: String,
}

/// What a guest can do with a visit's link, or by a reply to a text.
#[derive(Clone, Copy, PartialEq, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum GuestAction {
    Confirm,
    Cancel,
    #[strum(serialize = "change_party")]
    ChangePhone,
    #[strum(serialize = "report_reply")]
    Reply,
}

#[derive(Serialize, ToSchema)]
pub struct Visit {
    restaurant: Door,
    party: Party,
    /// How the page takes a card, if there is a deposit and the restaurant takes payments here.
    #[serde(skip_serializing_if = "Option::is_none")]
    till: Option<Till>,
    /// Where the guest can book again, while the restaurant takes bookings online.
    #[serde(skip_serializing_if = "Option::is_none")]
    booking_link: Option<String>,
}

#[derive(Default, Deserialize, ToSchema)]
pub struct Leaving {
    /// The `refundable` of a deposit that the guest was shown. Without it, a reservation is cancelled only if all of its
    /// deposit goes back.
    refund: Option<Money>,
}

impl Gateway {
    /// Finds what a token opens, if it is one for this page. The token of the door also books, whereas the one for booking
    /// is published, and must not let anybody join the line from afar.
    pub(super) fn open_restaurant_link(&self, page: Page, token: &str) -> Reply<Address<Restaurant>> {
        let (venue, entity) = self.venues::<Restaurant>().open_link(token)?;
        let is_of_door =
            || self.options.links.tokens(DOOR_PAGE, &venue.id, "", 0).any(|own| Token::read(token) == Some(own));
        let is_for_page = (entity == FLOOR) == (page != VISIT_PAGE) && (page != DOOR_PAGE || is_of_door());
        if is_for_page { Ok((venue, entity)) } else { Err(dead_link()) }
    }
}

/// Read or follow the restaurant of a join link
#[utoipa::path(get, path = "/v1/doors/{token}", tag = "Guests", responses((status = OK, content((Door = "application/json"), (Door = "text/event-stream")))))]
pub async fn get_door(
    State(gateway): State<Shared>,
    client: Client,
    Path(token): Path<String>,
    headers: HeaderMap,
) -> Reply {
    let (venue, _) = gateway.open_restaurant_link(BOOKING_PAGE, &token)?;
    once_or_live(gateway, &headers, StreamOwner::Public(client), (venue, "door"), |gateway, venue| {
        gateway.view_restaurant(venue, |view| Ok(gateway.door(&venue.id, view)))
    })
}

/// Quote a wait before joining
#[utoipa::path(get, path = "/v1/doors/{token}/quote", tag = "Guests", params(PartyQuery), responses((status = OK, body = Prospect)))]
pub async fn get_door_quote(
    State(gateway): State<Shared>,
    _: Client,
    Path(token): Path<String>,
    Query(party): Query<PartyQuery>,
) -> Reply<Json<Prospect>> {
    let (venue, _) = gateway.open_restaurant_link(DOOR_PAGE, &token)?;
    let (size, needs) = party.check()?;
    gateway.view_restaurant(&venue, |view| Ok(Json(view.prospect(size, &needs)?)))
}

/// Join the line
#[utoipa::path(post, path = "/v1/doors/{token}/join", tag = "Guests", request_body = Joining, params(("Idempotency-Key" = String, Header)),
    responses((status = OK, body = Welcome), (status = ACCEPTED, body = Pending)))]
pub async fn join(
    State(gateway): State<Shared>,
    client: Client,
    Path(token): Path<String>,
    headers: HeaderMap,
    body: Bytes,
) -> Reply {
    let (venue, _) = gateway.open_restaurant_link(DOOR_PAGE, &token)?;
    let Joining { size, name, phone, needs, second_party } = wire::from_json(&body)?;
    let request = public_id(&headers, &[token.as_bytes(), b"join"], &body)?;
    let event = json!({
        "type": "join",
        "restaurant_id": venue.id,
        "party_id": request.id.offspring("guest-"),
        "size": size,
        "name": name,
        "phone": phone,
        "needs": needs,
        "from_door": true,
        "second_party": second_party,
        "send_link": true,
    });
    let decision = gateway.events::<Restaurant>().claim(client, request, event, &gateway).await?;
    decision.reply(|outcome| gateway.welcome(VISIT_PAGE, outcome, ["restaurant_id", "party_id", "at"]))
}

/// Read or follow a visit or a reservation
#[utoipa::path(get, path = "/v1/visits/{token}", tag = "Guests", responses((status = OK, content((Visit = "application/json"), (Visit = "text/event-stream")))))]
pub async fn get_visit(
    State(gateway): State<Shared>,
    holder: LinkHolder,
    Path(token): Path<String>,
    headers: HeaderMap,
) -> Reply {
    let (venue, _) = gateway.open_restaurant_link(VISIT_PAGE, &token)?;
    let name = format!("visit {token}");
    once_or_live(gateway, &headers, holder.watcher(), (venue, &name), move |gateway, _| read_visit(gateway, &token))
}

/// Reads the visit that a token opens. The token is looked up each time, so a stream ends when its link does.
fn read_visit(gateway: &Gateway, token: &str) -> Reply<Visit> {
    let (venue, entity) = gateway.open_restaurant_link(VISIT_PAGE, token)?;
    gateway.view_restaurant(&venue, |view| {
        let restaurant = gateway.door(&venue.id, view);
        let (party, _) = view.guest(entity).ok_or_else(dead_link)?;
        let till = party.deposit.as_ref().and_then(|_| gateway.till(&venue.id));
        let booking_link =
            restaurant.largest_online_party.map(|_| gateway.options.links.link(BOOKING_PAGE, &venue.id, "", 0));
        Ok(Visit { restaurant, party, till, booking_link })
    })
}

/// Say "on our way", or confirm the reservation
#[utoipa::path(post, path = "/v1/visits/{token}/confirm", tag = "Guests", params(("Idempotency-Key" = String, Header)),
    responses((status = OK, body = ref("#/components/schemas/RestaurantOutcome")), (status = ACCEPTED, body = Pending)))]
pub async fn confirm_visit(
    State(gateway): State<Shared>,
    _: LinkHolder,
    Path(token): Path<String>,
    headers: HeaderMap,
) -> Reply {
    post_action(&gateway, &token, &headers, GuestAction::Confirm, None).await
}

/// Leave the line, or cancel the reservation
#[utoipa::path(post, path = "/v1/visits/{token}/cancel", tag = "Guests", request_body = Option<Leaving>, params(("Idempotency-Key" = String, Header)),
    responses((status = OK, body = ref("#/components/schemas/RestaurantOutcome")), (status = ACCEPTED, body = Pending)))]
pub async fn cancel_visit(
    State(gateway): State<Shared>,
    _: LinkHolder,
    Path(token): Path<String>,
    headers: HeaderMap,
    body: Bytes,
) -> Reply {
    let Leaving { refund } = wire::from_json(&body).unwrap_or_default();
    post_action(&gateway, &token, &headers, GuestAction::Cancel, refund).await
}

/// Correct the phone
///
/// The link that went to the old number stops working, so go on with the one in the reply.
#[utoipa::path(post, path = "/v1/visits/{token}/phone", tag = "Guests", request_body = NewPhone,
    params(("Idempotency-Key" = String, Header)),
    responses((status = OK, body = Welcome), (status = ACCEPTED, body = Pending)))]
pub async fn change_phone(
    State(gateway): State<Shared>,
    client: Client,
    Path(token): Path<String>,
    headers: HeaderMap,
    body: Bytes,
) -> Reply {
    let NewPhone { phone } = wire::from_json(&body)?;
    let request = public_id(&headers, &[token.as_bytes(), b"phone"], &body)?;
    let decision = match gateway.first_answer(request)? {
        Some(first) => first,
        None => {
            let (venue, entity) = gateway.open_restaurant_link(VISIT_PAGE, &token)?;
            let (party, stamp) = gateway.view_restaurant(&venue, |view| {
                Phone::parse(&phone, view.phone_region())
                    .map_err(|why| invalid("phone", &format!("is unusable: {why}")))?;
                view.guest(entity).ok_or_else(dead_link)
            })?;
            let mut event = GuestAction::ChangePhone.event(&venue.id, &party, stamp);
            event["phone"] = phone.into();
            // Each new number is sent a text, so this is limited like joining.
            gateway.events::<Restaurant>().claim(client, request, event, &gateway).await?
        }
    };
    decision.reply(|outcome| {
        let [venue_id, party_id] =
            ["restaurant_id", "party_id"].map(|field| outcome[field].as_str().unwrap_or_default());
        let links = &gateway.options.links;
        let link = match outcome["link_stamp"].as_i64() {
            Some(stamp) => links.link(VISIT_PAGE, venue_id, party_id, stamp),
            None => format!("{}/{}/{token}", links.url, VISIT_PAGE.0),
        };
        Welcome { link, outcome }
    })
}

async fn post_action(
    gateway: &Gateway,
    token: &str,
    headers: &HeaderMap,
    action: GuestAction,
    refund: Option<Money>,
) -> Reply {
    let request = public_id(headers, &[token.as_bytes(), <&str>::from(action).as_bytes()], b"")?;
    // The first try may have ended the visit and its link, so a retry is answered before the link is opened.
    if let Some(first) = gateway.first_answer(request)? {
        return first.reply(|outcome| outcome);
    }
    let (venue, entity) = gateway.open_restaurant_link(VISIT_PAGE, token)?;
    let (party, stamp) = gateway.view_restaurant(&venue, |view| view.guest(entity).ok_or_else(dead_link))?;
    let mut event = action.event(&venue.id, &party, stamp);
    if let Some(refund) = refund {
        event["min_refund"] = refund.0.into();
    }
    let decision = gateway.events::<Restaurant>().post(request, event, gateway).await?;
    decision.reply(|outcome| outcome)
}

impl GuestAction {
    /// Returns the event that carries out this action. A party that has yet to arrive has events of its own.
    pub fn event(self, restaurant_id: &str, party: &Party, stamp: Stamp) -> Value {
        let kind = match (self, party.stage) {
            (Self::Cancel, "expected") => "cancel_reservation",
            (Self::ChangePhone, "expected") => "change_reservation",
            _ => self.into(),
        };
        // With its time, a cancellation outranks any older snapshot that is still on its way from the chain's system.
        json!({
            "type": kind,
            "restaurant_id": restaurant_id,
            "at": Time::now(),
            "party_id": party.party_id,
            "link_stamp": stamp,
            "from_door": (kind == "change_reservation").then_some(true),
            // A guest loses no deposit without having been shown that.
            "min_refund": party.deposit.as_ref().map(DepositView::amount),
        })
    }
}
