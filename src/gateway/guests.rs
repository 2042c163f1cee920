//! The routes by which a chain finds all that its venues hold for a phone, and erases it.

use std::collections::BTreeSet;

use axum::Json;
use axum::body::Bytes;
use axum::extract::State;
use serde::Deserialize;
use utoipa::ToSchema;

use super::keys::KeyRole;
use super::problem::{Problem, Reply};
use super::request_id::EventId;
use super::staff::Staff;
use super::submitter::Decision;
use super::{Gateway, Shared};
use crate::forgetting::{self, GuestExport};
use crate::outside::kafka::Admin;
use crate::values::{Phone, Time};
use crate::wire;
use crate::wire::checks::{self, invalid};

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct WhichGuest {
    phone: String,
    /// The country of a phone that has no +, such as GB.
    phone_region: Option<String>,
}

/// Export all that the key's venues hold for a phone
#[utoipa::path(post, path = "/v1/guests/export", tag = "Personal data", security(("key" = [])), request_body = WhichGuest, responses((status = OK, body = GuestExport)))]
pub async fn export_guest(State(gateway): State<Shared>, staff: Staff, body: Bytes) -> Reply<Json<GuestExport>> {
    find(&gateway, &staff, read_phone(&body)?).map(Json)
}

/// Export it, and erase it from the live state
///
/// The guest's reservations and place in line stand, with no name, phone or notes. After a 503 some venues may have erased
/// it already, so export first if you need the copy.
#[utoipa::path(post, path = "/v1/guests/forget", tag = "Personal data", security(("key" = [])), request_body = WhichGuest, responses((status = OK, body = GuestExport)))]
pub async fn forget_guest(State(gateway): State<Shared>, staff: Staff, body: Bytes) -> Reply<Json<GuestExport>> {
    let phone = read_phone(&body)?;
    let export = find(&gateway, &staff, phone)?;
    let topics_drop_by = forgetting::topics_drop_by(retention_seconds(&gateway).await?, Time::now());
    let mut decisions = Vec::new();
    for (kind, venue_id) in BTreeSet::from_iter(export.held.iter().map(|held| (held.venue_kind, &held.venue_id))) {
        let site = gateway.sites.iter().find(|site| site.rules.venue() == kind).expect("it was found there");
        let mut event = forgetting::event(phone);
        (event[site.rules.id_field()], event["key_name"]) = (venue_id.as_str().into(), staff.name.as_str().into());
        let request = EventId::of(&[b"chance", &rand::random::<[u8; 16]>()]).into();
        decisions.push(site.events.send(site.events.check(request, event)?, &gateway));
    }
    for decision in decisions {
        if !matches!(decision.await?, Decision::Made(outcome) if outcome["type"] == "guest_forgotten") {
            return Err(Problem::unavailable("not_erased", "a venue has not erased the guest yet; ask again"));
        }
    }
    Ok(Json(GuestExport { erased: true, topics_drop_by, ..export }))
}

/// This is asked each time, since an operator may have changed it.
async fn retention_seconds(gateway: &Gateway) -> Reply<Option<u32>> {
    if gateway.options.topics_with_phones.is_empty() {
        return Ok(None);
    }
    let ask =
        async { Admin::new(&gateway.options.cluster)?.longest_retention(&gateway.options.topics_with_phones).await };
    ask.await.map_err(|_| Problem::unavailable("not_erased", "the broker does not answer, so nothing was erased"))
}

fn read_phone(body: &[u8]) -> Reply<Phone> {
    let WhichGuest { phone, phone_region } = wire::from_json(body)?;
    let region = checks::phone_region(phone_region.map(Into::into))?;
    Ok(Phone::parse(&phone, region).map_err(|why| invalid("phone", &format!("is unusable: {why}")))?)
}

fn find(gateway: &Gateway, staff: &Staff, phone: Phone) -> Reply<GuestExport> {
    staff.check_is_one_of(&[KeyRole::Manager])?;
    let mut held = Vec::new();
    for site in gateway.sites.iter().filter(|site| staff.check_may_send("forget_guest", site.grants).is_ok()) {
        held.extend(site.venues.held_for(phone, &|venue_id| staff.owns(venue_id))?);
    }
    // Only the senders of the key's own venues count, since a STOP to another chain is none of its business.
    let has_stopped =
        |kind, id: &str| gateway.opt_outs.has(phone, gateway.options.texts.sender_of(kind, id).as_deref());
    let opted_out = held.iter().any(|held| has_stopped(held.venue_kind, &held.venue_id))
        || gateway.sites.iter().any(|site| has_stopped(site.rules.venue(), &format!("{}/", staff.chain)));
    Ok(GuestExport { held, opted_out, erased: false, topics_drop_by: None })
}
