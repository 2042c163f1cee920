//! Twilio's webhooks: guests' replies, and reports of texts that did not arrive.

use std::collections::BTreeSet;

use axum::Form;
use axum::extract::{FromRequest, Query, Request, State};
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use base64::prelude::{BASE64_STANDARD, Engine};
use hmac::{Hmac, KeyInit, Mac};
use reqwest::Url;
use serde::Deserialize;
use serde_json::{Value, json};
use sha1::Sha1;
use tokio::sync::oneshot;
use utoipa::IntoParams;

use super::answers::EventId;
use super::counter::{Decision, not_written};
use super::guests::event_for;
use super::mirror::{Address, Handle, dead_link};
use super::problem::{Problem, Reply};
use super::stripe_hooks::forged;
use super::{Gateway, Shared};
use crate::kafka::Role;
use crate::opt_outs;
use crate::restaurant::Restaurant;
use crate::restaurant::view::Standing;
use crate::texts::Receipt;
use crate::values::Phone;

const STOP_WORDS: [&str; 8] = ["STOP", "STOPALL", "UNSUBSCRIBE", "CANCEL", "END", "QUIT", "REVOKE", "OPTOUT"];
const START_WORDS: [&str; 3] = ["START", "UNSTOP", "YES"];

/// The fields of a request that Twilio has signed.
pub struct Signed(BTreeSet<(String, String)>);

#[derive(Deserialize, IntoParams)]
pub struct Recipient {
    restaurant_id: String,
    party_id: String,
}

/// Take a guest's text
///
/// 1 confirms, 9 cancels, and Twilio's keywords opt out and in. The reply is TwiML.
#[utoipa::path(post, path = "/webhooks/twilio/inbound", tag = "Webhooks", request_body(content = Object, content_type = "application/x-www-form-urlencoded"),
    params(("X-Twilio-Signature" = String, Header)), responses((status = OK, body = String, content_type = "text/xml")))]
pub async fn twilio_inbound(State(gateway): State<Shared>, text: Signed) -> Reply {
    let word = text.get("Body").trim_matches(|sign: char| !sign.is_alphanumeric()).to_uppercase();
    let senders =
        Vec::from_iter([text.get("To"), text.get("MessagingServiceSid")].into_iter().filter(|it| !it.is_empty()));
    let means = |keyword, words: &[&str]| text.get("OptOutType") == keyword || words.contains(&word.as_str());
    let answer = match (Phone::from_e164(text.get("From")), word.as_str()) {
        (Some(phone), "1" | "9") => {
            let id = EventId::of(&[b"inbound", text.get("MessageSid").as_bytes()]);
            obey(&gateway, id, phone, &senders, if word == "1" { "confirm" } else { "cancel" }).await?
        }
        // Twilio answers these itself.
        (Some(phone), _) if means("STOP", &STOP_WORDS) => {
            note_opt_out(&gateway, phone, &senders, true).await.map(|()| None)?
        }
        (Some(phone), _) if means("START", &START_WORDS) => {
            note_opt_out(&gateway, phone, &senders, false).await.map(|()| None)?
        }
        _ => None,
    };
    let message = answer.map(|words| format!("<Message>{}</Message>", quick_xml::escape::escape(words)));
    Ok(([(header::CONTENT_TYPE, "text/xml")], format!("<Response>{}</Response>", message.unwrap_or_default()))
        .into_response())
}

/// Take a report of a text's delivery
#[utoipa::path(post, path = "/webhooks/twilio/status", tag = "Webhooks", request_body(content = Object, content_type = "application/x-www-form-urlencoded"),
    params(Recipient, ("X-Twilio-Signature" = String, Header)), responses((status = NO_CONTENT)))]
pub async fn twilio_status(
    State(gateway): State<Shared>,
    Query(to): Query<Recipient>,
    report: Signed,
) -> Reply<StatusCode> {
    if ["undelivered", "failed"].contains(&report.get("MessageStatus")) {
        let event = json!({"type": "report_undelivered", "restaurant_id": to.restaurant_id, "party_id": to.party_id});
        gateway
            .restaurants
            .hand_in(EventId::of(&[b"status", report.get("MessageSid").as_bytes()]), event, &gateway)
            .await?;
    }
    Ok(StatusCode::NO_CONTENT)
}

/// Answers with what the guest is told.
async fn obey(gateway: &Gateway, id: EventId, phone: Phone, senders: &[&str], kind: &str) -> Reply<Option<String>> {
    // A webhook that is repeated must not go on to the guest's next visit.
    let decision = match (gateway.first_answer(id), meant(gateway, phone, senders, kind)) {
        (Some(first), _) => first,
        (None, Some((venue, entity))) => {
            let party = gateway.glance(&venue, |glance| glance.guest(entity).ok_or_else(dead_link))?;
            gateway.restaurants.post(id, event_for(&venue.id, &party, kind), gateway).await?
        }
        (None, None) => Decision::Made(Value::Null),
    };
    let Decision::Made(outcome) = decision else { return Ok(None) };
    let receipt = match [&outcome["type"], &outcome["code"]].map(|word| word.as_str().unwrap_or_default()) {
        ["extended", _] | [_, "already_confirmed"] => Receipt::Confirmed,
        ["cancelled" | "reservation_cancelled", _] => Receipt::Cancelled,
        _ => Receipt::NothingDone,
    };
    let restaurant_id = outcome["restaurant_id"].as_str().unwrap_or_default();
    let door =
        gateway.restaurants.mirror.find(restaurant_id).and_then(|venue| gateway.glance(&venue, |it| Ok(it.door())));
    Ok(Some(gateway.options.texts.receipt(restaurant_id, door.ok().and_then(|door| door.name).as_deref(), receipt)))
}

/// Among the restaurants that text from this number: the guest's latest offer, or else their only visit or reservation.
fn meant(gateway: &Gateway, phone: Phone, senders: &[&str], kind: &str) -> Option<Address<Restaurant>> {
    let candidate = |(venue, entity): Address<Restaurant>| {
        let is_its_number =
            gateway.options.texts.sender_of(&venue.id).is_none_or(|own| senders.contains(&own.as_str()));
        let standing = gateway.glance(&venue, |glance| Ok(glance.standing(entity))).ok()??;
        // A 9 that comes late or twice must not cancel something else. A 1 can do no harm.
        (is_its_number && (kind == "cancel" || standing != Standing::JustEnded)).then_some((standing, (venue, entity)))
    };
    let addresses = gateway.restaurants.mirror.look_up(Handle::Phone(phone));
    let candidates = Vec::from_iter(addresses.into_iter().filter_map(candidate));
    let is_only = candidates.len() == 1;
    let (standing, address) = candidates.into_iter().max_by_key(|(standing, _)| *standing)?;
    (is_only || standing != Standing::Expecting).then_some(address)
}

async fn note_opt_out(gateway: &Gateway, phone: Phone, senders: &[&str], is_out: bool) -> Reply<()> {
    let topic = gateway.options.cluster.topic(Role::OptOuts);
    for sender in senders {
        let (key, (sent, delivery)) = (opt_outs::key(phone, sender), oneshot::channel());
        let receipt = |result| _ = sent.send(result);
        if is_out {
            gateway.outlet.send(&topic, opt_outs::PARTITION, key.as_bytes(), opt_outs::STOP, receipt);
        } else {
            gateway.outlet.send_tombstone(&topic, opt_outs::PARTITION, key.as_bytes(), Box::new(receipt));
        }
        delivery.await.ok().and_then(Result::ok).ok_or_else(not_written)?;
    }
    Ok(())
}

impl Signed {
    fn get(&self, name: &str) -> &str {
        self.0.iter().find(|(field, _)| field == name).map_or("", |(_, value)| value)
    }
}

impl FromRequest<Shared> for Signed {
    type Rejection = Problem;

    async fn from_request(request: Request, gateway: &Shared) -> Reply<Self> {
        let token = gateway.options.twilio_auth_token.as_ref().ok_or_else(forged)?;
        let given = request
            .headers()
            .get("x-twilio-signature")
            .and_then(|it| BASE64_STANDARD.decode(it).ok())
            .ok_or_else(forged)?;
        let path = request.uri().path_and_query().map(ToString::to_string).unwrap_or_default();
        let Form(fields) = Form::<Vec<(String, String)>>::from_request(request, gateway)
            .await
            .map_err(|fault| Problem::of_status(fault.status(), "the body is not a form within the limit"))?;
        let fields = BTreeSet::from_iter(fields);
        // The URL is the public one and not what a proxy says. Twilio signs it with its port, or without.
        let url: Url = gateway.options.links.url.parse().map_err(|_| forged())?;
        let bare = format!("{}://{}", url.scheme(), url.host_str().unwrap_or_default());
        let is_signed = |origin: String| {
            let mac = Hmac::<Sha1>::new_from_slice(token.as_bytes()).expect("an HMAC takes a key of any length");
            let with = |mac: Hmac<Sha1>, (name, value): &(String, String)| mac.chain_update(name).chain_update(value);
            fields.iter().fold(mac.chain_update(origin).chain_update(&path), with).verify_slice(&given).is_ok()
        };
        let origins = [format!("{bare}:{}", url.port_or_known_default().unwrap_or_default()), bare];
        origins.into_iter().any(is_signed).then_some(Self(fields)).ok_or_else(forged)
    }
}
