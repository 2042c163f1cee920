//! Takes Stripe's webhooks.
//!
//! They repeat and come in any order, so the status in one is not relied on. A webhook only names a payment intent
//! or a refund, and Stripe is then asked for its current state.

use axum::body::Bytes;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use hmac::{Hmac, KeyInit, Mac};
use serde_json::Value;
use sha2::Sha256;

use super::Shared;
use super::problem::{Problem, Reply};
use super::request_id::EventId;
use crate::outside::payments::{Finding, PaymentProvider};
use crate::payment::Kind;
use crate::values::Time;
use crate::wire;

/// How far the time in a signature may be from this gateway's clock. An older webhook may be a replay.
const TOLERANCE_SECONDS: u64 = 300;

/// Take a signed event from Stripe
#[utoipa::path(post, path = "/webhooks/stripe", tag = "Webhooks", request_body = Object, params(("Stripe-Signature" = String, Header)), responses((status = NO_CONTENT)))]
pub async fn stripe_event(State(gateway): State<Shared>, headers: HeaderMap, body: Bytes) -> Reply<StatusCode> {
    let signature = headers.get("stripe-signature").and_then(|value| value.to_str().ok()).unwrap_or_default();
    let Some(PaymentProvider::Stripe(stripe)) = &gateway.options.payment_provider else { return Err(forged()) };
    let secret =
        stripe.accounts.webhook_secrets().find(|secret| is_signed(secret, signature, &body)).ok_or_else(forged)?;

    gateway.rate_limits.admit_webhook("stripe")?;
    let event: Value = wire::from_json(&body)?;
    let object = &event["data"]["object"];
    let connected_account = event["account"].as_str();

    // The Stripe account may have other business. Its events are acknowledged and ignored, and not refused.
    let (intent_id, metadata) = match (object["object"].as_str(), object["status"].as_str()) {
        (Some("payment_intent"), _) => (object["id"].as_str(), object["metadata"].clone()),
        (Some("refund"), Some("succeeded" | "failed" | "canceled")) if object["metadata"]["payment_id"].is_string() => {
            let intent_id = object["payment_intent"].as_str();
            let Some((account, intent_id)) = stripe.accounts.signed_by(secret, connected_account).zip(intent_id) else {
                return Ok(StatusCode::NO_CONTENT);
            };
            (Some(intent_id), stripe.metadata_of(account, intent_id).await.map_err(in_doubt)?)
        }
        _ => (None, Value::Null),
    };
    let metadata_field = |field: &str| metadata[field].as_str().unwrap_or_default();
    let Some((site, intent_id)) = gateway.site_for(&metadata).zip(intent_id) else {
        return Ok(StatusCode::NO_CONTENT);
    };
    let venue_id = metadata_field(&site.rules.id_field());
    // An unknown venue is ignored. But while a partition cannot be read, the venue may be in it, so the request goes on
    // and fails, and Stripe tries again.
    if !site.partitions.has_venue(venue_id) && site.partitions.damaged().is_empty() {
        return Ok(StatusCode::NO_CONTENT);
    }
    if !stripe.accounts.of(venue_id).is_some_and(|account| account.signs(secret, connected_account)) {
        return Err(forged());
    }

    let is_refund = object["object"] == "refund";
    let kind = if is_refund { Kind::Refund } else { Kind::Charge };
    let orders = site.venues.payment_orders(venue_id, metadata_field("booking_id"), kind)?;
    if let Some(order) = orders.into_iter().find(|order| order.payment_id == metadata_field("payment_id"))
        && let Some(finding) = stripe.revisit(&order, intent_id).await.map_err(in_doubt)?
        && finding != Finding::Pending
    {
        let (verdict, report) = finding.report(&order);
        // One charge can have several refunds, each of which may succeed and then fail.
        let refund_id = object["id"].as_str().filter(|_| is_refund).unwrap_or_default();
        let (_, result_name) = verdict.words();
        let result = format!("{result_name}{refund_id}{}", order.amount.0);
        let id = EventId::of(&[b"stripe", order.payment_id.as_bytes(), result.as_bytes()]);
        site.events.append(id, report, &gateway).await?;
    }
    Ok(StatusCode::NO_CONTENT)
}

/// Returns whether a `Stripe-Signature` header is recent, and has a signature of the body by this secret.
fn is_signed(secret: &str, header: &str, body: &[u8]) -> bool {
    let is_recent = |seconds: i64| seconds.abs_diff(Time::now().ms() / 1000) <= TOLERANCE_SECONDS;
    let Some(sent_at) = values_in(header, "t=").next().filter(|seconds| seconds.parse().is_ok_and(is_recent)) else {
        return false;
    };
    let mac = Hmac::<Sha256>::new_from_slice(secret.as_bytes()).expect("an HMAC takes a key of any length");
    let mac = mac.chain_update(sent_at).chain_update(".").chain_update(body);
    let mut signatures = values_in(header, "v1=").filter_map(|digits| hex::decode(digits).ok());
    signatures.any(|signature| mac.clone().verify_slice(&signature).is_ok())
}

/// Returns what follows `prefix` in each part of a `Stripe-Signature` header that begins with it.
fn values_in<'a>(header: &'a str, prefix: &'static str) -> impl Iterator<Item = &'a str> {
    header.split(',').filter_map(move |part| part.trim().strip_prefix(prefix))
}

/// Returns the refusal of any provider's webhook whose signature cannot be verified.
pub fn forged() -> Problem {
    Problem::forbidden(
        "bad_signature",
        "the signature is missing, stale or wrong, or this gateway has no secret for it",
    )
}

/// Logs why Stripe gave no answer, and returns a problem that tells the caller to try again.
pub fn in_doubt(doubt: String) -> Problem {
    tracing::warn!("Stripe could not be asked: {doubt}");
    Problem::unavailable("provider_down", "the payment provider has not answered")
}
