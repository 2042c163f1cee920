//! Stripe's webhooks. They repeat and come in any order, so one only names an intent, and Stripe is asked how that stands.

use axum::body::Bytes;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use hmac::{Hmac, KeyInit, Mac};
use serde_json::Value;
use sha2::Sha256;

use super::Shared;
use super::answers::EventId;
use super::problem::{Problem, Reply};
use crate::acquirers::{Acquirer, Finding};
use crate::values::Time;
use crate::wire;

const TOLERANCE_SECONDS: u64 = 300;

/// Take a signed event from Stripe
#[utoipa::path(post, path = "/webhooks/stripe", tag = "Webhooks", request_body = Object, params(("Stripe-Signature" = String, Header)), responses((status = NO_CONTENT)))]
pub async fn stripe_event(State(gateway): State<Shared>, headers: HeaderMap, body: Bytes) -> Reply<StatusCode> {
    let signature = headers.get("stripe-signature").and_then(|value| value.to_str().ok()).unwrap_or_default();
    let Some(Acquirer::Stripe(stripe)) = &gateway.options.acquirer else { return Err(forged()) };
    let secret =
        stripe.accounts.webhook_secrets().find(|secret| is_signed(secret, signature, &body)).ok_or_else(forged)?;

    let event: Value = wire::from_json(&body)?;
    let intent = &event["data"]["object"];
    let named = |field: &str| intent["metadata"][field].as_str().unwrap_or_default();
    // An account's other business is not ours to refuse.
    let venue = gateway.cinemas.mirror.get(named("cinema_id")).filter(|_| intent["object"] == "payment_intent");
    let Some((venue, intent_id)) = venue.zip(intent["id"].as_str()) else { return Ok(StatusCode::NO_CONTENT) };
    if stripe.accounts.of(&venue.id).and_then(|account| account.webhook_secret) != Some(secret) {
        return Err(forged());
    }
    let charges = venue.read(|cinema| Ok(cinema.unpaid_charges(&venue.id, named("booking_id"), Time::now())))?;
    if let Some(charge) = charges.into_iter().find(|charge| charge.payment_id == named("payment_id"))
        && let Some(finding) = stripe.revisit(&charge, intent_id).await.map_err(in_doubt)?
        && finding != Finding::Pending
    {
        let (verdict, report) = finding.report(&charge);
        let id = EventId::of(&[b"stripe", charge.payment_id.as_bytes(), verdict.words().1.as_bytes()]);
        gateway
            .cinemas
            .hand_in(id, serde_json::to_value(report).expect("an event can be written as JSON"), &gateway)
            .await?;
    }
    Ok(StatusCode::NO_CONTENT)
}

fn is_signed(secret: &str, header: &str, body: &[u8]) -> bool {
    let values = |name: &'static str| header.split(',').filter_map(move |part| part.trim().strip_prefix(name));
    let is_recent = |seconds: i64| seconds.abs_diff(Time::now().ms() / 1000) <= TOLERANCE_SECONDS;
    let Some(sent_at) = values("t=").next().filter(|seconds| seconds.parse().is_ok_and(is_recent)) else {
        return false;
    };
    let mac = Hmac::<Sha256>::new_from_slice(secret.as_bytes()).expect("an HMAC takes a key of any length");
    let mac = mac.chain_update(sent_at).chain_update(".").chain_update(body);
    values("v1=").filter_map(|given| hex::decode(given).ok()).any(|given| mac.clone().verify_slice(&given).is_ok())
}

pub fn forged() -> Problem {
    Problem::forbidden(
        "bad_signature",
        "the signature is missing, stale or wrong, or this gateway has no secret for it",
    )
}

pub fn in_doubt(doubt: String) -> Problem {
    tracing::warn!("Stripe could not be asked: {doubt}");
    Problem::unavailable("provider_down", "the payment provider has not answered")
}
