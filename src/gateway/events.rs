//! A chain's events, alone or in a batch, and their outcomes.

use axum::Json;
use axum::body::Bytes;
use axum::extract::{Path, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::IntoResponse;
use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;

use super::answers::EventId;
use super::counter::{Awaited, Decision, Pending, Slip, idempotency_key};
use super::keys::Staff;
use super::limits::MAX_BATCH;
use super::problem::{Problem, Reply};
use super::{Gateway, Shared};
use crate::wire::Cause;

/// Where a key's first outcome differs in one of these, the key has been used for something else.
const SUBJECTS: [&str; 4] = ["restaurant_id", "cinema_id", "party_id", "booking_id"];

/// What became of one event of a batch.
#[serde_with::skip_serializing_none]
#[derive(Default, Serialize, ToSchema)]
pub struct Entry {
    /// What it would have had alone.
    status: u16,
    #[schema(value_type = Option<Object>)]
    outcome: Option<Value>,
    pending: Option<Pending>,
    problem: Option<Problem>,
}

struct Checked {
    slip: Slip,
    is_cinemas: bool,
    subjects: [Option<Value>; 4],
}

/// Post an event
///
/// The reply is its direct outcome; that of a `tick` is null. Its `event_id` is replaced by one that derives from the chain and
/// the `Idempotency-Key` or, without that header, from the chain, the venue and the `event_id` that was given.
#[utoipa::path(post, path = "/v1/events", tag = "Events", security(("key" = [])), request_body = ref("#/components/schemas/Event"),
    params(("Idempotency-Key" = Option<String>, Header)),
    responses((status = OK, body = ref("#/components/schemas/Outcome")), (status = ACCEPTED, body = Pending)))]
pub async fn post_event(State(gateway): State<Shared>, staff: Staff, headers: HeaderMap, body: Bytes) -> Reply {
    let checked = check(&gateway, &staff, read(&body)?, idempotency_key(&headers)?.map(|key| (key, 0)))?;
    send(&gateway, checked).await?.reply(|outcome| outcome)
}

/// Post up to 1,000 events, in order
///
/// If any is malformed or not allowed, none is sent. Otherwise each is decided by itself.
#[utoipa::path(post, path = "/v1/batches", tag = "Events", security(("key" = [])), request_body = ref("#/components/schemas/Batch"),
    params(("Idempotency-Key" = Option<String>, Header)), responses((status = OK, body = Vec<Entry>)))]
pub async fn post_batch(State(gateway): State<Shared>, staff: Staff, headers: HeaderMap, body: Bytes) -> Reply {
    let (key, Value::Array(events)) = (idempotency_key(&headers)?, read(&body)?) else {
        return Err(Cause::InvalidJson.because("a batch is a JSON array of events").into());
    };
    if events.len() > MAX_BATCH as usize {
        return Err(Cause::TooLarge.because(format!("a batch has at most {MAX_BATCH} events")).into());
    }
    gateway.turnstiles.admit_chain(&staff.chain, (events.len() as u32).saturating_sub(1))?;
    let check_one = |(number, event)| {
        check(&gateway, &staff, event, key.map(|key| (key, number))).map_err(|mut problem| {
            problem.detail = format!("event {number}: {}", problem.detail);
            problem
        })
    };
    let checked = (1..).zip(events).map(check_one).collect::<Reply<Vec<_>>>()?;
    let mut entries = Vec::new();
    for awaited in Vec::from_iter(checked.into_iter().map(|checked| send(&gateway, checked))) {
        let refused = |problem: Problem| Entry { status: problem.status, problem: Some(problem), ..Entry::default() };
        entries.push(match awaited.await {
            Ok(Decision::Made(outcome)) if outcome["type"] == "rejected" => refused(Problem::rejected(outcome)),
            Ok(Decision::Made(outcome)) => Entry { status: 200, outcome: Some(outcome), ..Entry::default() },
            Ok(Decision::Pending(id)) => Entry { status: 202, pending: Some(Pending::new(id)), ..Entry::default() },
            Err(problem) => refused(problem),
        });
    }
    Ok(Json(entries).into_response())
}

/// Look for an outcome
///
/// It is 202 until there is one. A result of a payment that says nothing new never has one.
#[utoipa::path(get, path = "/v1/outcomes/{event_id}", tag = "Events", security(("key" = [])),
    responses((status = OK, body = ref("#/components/schemas/Outcome")), (status = ACCEPTED, body = Pending)))]
pub async fn get_outcome(State(gateway): State<Shared>, staff: Staff, Path(event_id): Path<String>) -> Reply {
    let id = EventId::read(&event_id).ok_or_else(|| Problem::unknown("event"))?;
    let is_own = |outcome: &Value| {
        let venue_id = outcome["restaurant_id"].as_str().or(outcome["cinema_id"].as_str()).unwrap_or_default();
        staff.check_owns(venue_id).and(staff.check_role(outcome.get("restaurant_id").map(|_| "read"))).is_ok()
    };
    gateway.answers.get(id).filter(is_own).map_or(Decision::Pending(id), Decision::Made).reply(|outcome| outcome)
}

fn read(body: &[u8]) -> Reply<Value> {
    let json = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body);
    Ok(serde_json::from_slice(json).map_err(|error| Cause::InvalidJson.because(format!("invalid JSON: {error}")))?)
}

/// `key` has the event's number in its batch.
fn check(gateway: &Gateway, staff: &Staff, event: Value, key: Option<(&[u8], u32)>) -> Reply<Checked> {
    if !event.is_object() {
        return Err(Cause::InvalidJson.because("an event is a JSON object; a list of them goes to /v1/batches").into());
    }
    let is_cinemas = event["restaurant_id"].is_null() && !event["cinema_id"].is_null();
    staff.check_role((!is_cinemas).then(|| event["type"].as_str().unwrap_or_default()))?;
    let (chain, venue) = (staff.chain.as_bytes(), if is_cinemas { "cinema_id" } else { "restaurant_id" });
    let id = match (key, &event["event_id"]) {
        (Some((key, number)), _) => EventId::of(&[b"key", chain, key, &number.to_le_bytes()]),
        (None, Value::Null) => EventId::of(&[b"chance", &rand::random::<[u8; 16]>()]),
        (None, own) => EventId::of(&[b"own", chain, format!("{venue} {} {own}", event[venue]).as_bytes()]),
    };
    let subjects = SUBJECTS.map(|field| event.get(field).filter(|id| id.is_string()).cloned());
    let slip = if is_cinemas { gateway.cinemas.check(id, event) } else { gateway.restaurants.check(id, event) }?;
    staff.check_owns(&slip.venue_id).map(|()| Checked { slip, is_cinemas, subjects })
}

fn send(gateway: &Gateway, Checked { slip, is_cinemas, subjects }: Checked) -> Awaited<'_> {
    let awaited =
        if is_cinemas { gateway.cinemas.send(slip, gateway) } else { gateway.restaurants.send(slip, gateway) };
    Box::pin(async move {
        let differs = |outcome: &Value| {
            let mut pairs =
                SUBJECTS.iter().zip(&subjects).filter_map(|(field, own)| outcome.get(field).zip(own.as_ref()));
            pairs.any(|(first, own)| first != own)
        };
        match awaited.await? {
            Decision::Made(first) if differs(&first) => Err(Problem::new(
                StatusCode::UNPROCESSABLE_ENTITY,
                "key_reused",
                "this key was first used for another event",
            )),
            decision => Ok(decision),
        }
    })
}
