//! The routes by which a chain posts events, alone or in a batch, and looks up their outcomes.

use std::collections::BTreeMap;

use axum::Json;
use axum::body::Bytes;
use axum::extract::{Path, Query, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::IntoResponse;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::answers::key_reused;
use super::limits::MAX_BATCH;
use super::problem::{Problem, Reply};
use super::request_id::{self, EventId, RequestId};
use super::site::Site;
use super::staff::Staff;
use super::submitter::{Decision, Pending, Submission, idempotency_key};
use super::{Gateway, Shared};
use crate::values::Time;
use crate::wire::{Cause, Text};

/// What became of one event of a batch.
#[serde_with::skip_serializing_none]
#[derive(Default, Serialize, ToSchema)]
#[schema(as = Entry)]
pub struct BatchResult {
    /// The HTTP status that the event would have had if it were posted alone.
    status: u16,
    #[schema(value_type = Option<Object>)]
    outcome: Option<Value>,
    pending: Option<Pending>,
    problem: Option<Problem>,
}

/// An event that is well formed and allowed, with the site that it goes to.
struct AllowedEvent<'a> {
    site: &'a Site,
    submission: Submission,
}

/// The `Idempotency-Key` of a request, with what is needed to derive the id of one of its events.
#[derive(Clone, Copy)]
struct EventKey<'a> {
    key: &'a [u8],
    /// The event's place in its batch, counted from 1. It is 0 for an event that is posted alone.
    number: u32,
    /// The digest of the whole request.
    body_digest: u64,
}

/// Post an event
///
/// The reply is its direct outcome; that of a `tick` is null. Its `event_id` is replaced by one that derives from the chain and
/// the `Idempotency-Key` or, without that header, from the chain, the venue and the `event_id` that was given. Either is `key_reused` if it comes back with another event.
#[utoipa::path(post, path = "/v1/events", tag = "Events", security(("key" = [])), request_body = ref("#/components/schemas/Event"),
    params(("Idempotency-Key" = Option<String>, Header)),
    responses((status = OK, body = ref("#/components/schemas/Outcome")), (status = ACCEPTED, body = Pending)))]
pub async fn post_event(State(gateway): State<Shared>, staff: Staff, headers: HeaderMap, body: Bytes) -> Reply {
    let event = read_json(&body)?;
    let key =
        idempotency_key(&headers)?.map(|key| EventKey { key, number: 0, body_digest: request_id::digest(&event) });
    let AllowedEvent { site, submission } = check_event(&gateway, &staff, event, key)?;
    if let Some(key) = key {
        // A batch with this key would have used it for its first event.
        check_unused(&gateway, &staff, EventKey { number: 1, ..key })?;
    }
    let decision = site.events.send(submission, &gateway).await?;
    decision.reply(|outcome| outcome)
}

/// Post up to 1,000 events, in order
///
/// If any is malformed or not allowed, none is sent. Otherwise each is decided by itself.
#[utoipa::path(post, path = "/v1/batches", tag = "Events", security(("key" = [])), request_body = ref("#/components/schemas/Batch"),
    params(("Idempotency-Key" = Option<String>, Header)), responses((status = OK, body = Vec<BatchResult>)))]
pub async fn post_batch(State(gateway): State<Shared>, staff: Staff, headers: HeaderMap, body: Bytes) -> Reply {
    let batch = read_json(&body)?;
    let key =
        idempotency_key(&headers)?.map(|key| EventKey { key, number: 0, body_digest: request_id::digest(&batch) });
    let Value::Array(events) = batch else {
        return Err(Cause::InvalidJson.because("a batch is a JSON array of events").into());
    };
    if events.len() > MAX_BATCH as usize {
        return Err(Cause::TooLarge.because(format!("a batch has at most {MAX_BATCH} events")).into());
    }
    // The request itself was counted as one event when its API key was checked.
    gateway.rate_limits.admit_chain(&staff.chain, (events.len() as u32).saturating_sub(1))?;
    let allowed = check_batch(&gateway, &staff, events, key)?;
    if let Some(key) = key {
        check_unused(&gateway, &staff, key)?;
        // A key that was used for another batch is refused here, before anything is sent.
        for event in &allowed {
            gateway.answers.first(event.submission.request)?;
        }
    }
    // All events are queued before any is awaited, so that they do not wait for each other's outcomes.
    let mut decisions = Vec::new();
    for AllowedEvent { site, submission } in allowed {
        decisions.push(site.events.send(submission, &gateway));
    }
    let mut results = Vec::new();
    for decision in decisions {
        results.push(BatchResult::of(decision.await));
    }
    Ok(Json(results).into_response())
}

impl BatchResult {
    fn of(decision: Reply<Decision>) -> Self {
        match decision {
            Ok(Decision::Made(outcome)) if outcome["type"] == "rejected" => Self::refused(Problem::rejected(outcome)),
            Ok(Decision::Made(outcome)) => Self { status: 200, outcome: Some(outcome), ..Self::default() },
            Ok(Decision::Pending(id)) => Self { status: 202, pending: Some(Pending::new(id)), ..Self::default() },
            Err(problem) => Self::refused(problem),
        }
    }

    fn refused(problem: Problem) -> Self {
        Self { status: problem.status, problem: Some(problem), ..Self::default() }
    }
}

/// Look for an outcome
///
/// It takes the `event_id` of a 202, and is 202 until there is an outcome. A result of a payment that says nothing new never
/// has one. It also takes the `event_id` that you gave the event, and is then 404 if this gateway knows nothing of it yet.
#[utoipa::path(get, path = "/v1/outcomes/{event_id}", tag = "Events", security(("key" = [])), 
    responses((status = OK, body = ref("#/components/schemas/Outcome")), (status = ACCEPTED, body = Pending)))]
pub async fn get_outcome(
    State(gateway): State<Shared>,
    staff: Staff,
    Path(event_id): Path<String>,
    Query(query): Query<BTreeMap<String, String>>,
) -> Reply {
    let mut requests = gateway.answers.known_as(request_id::alias(&staff.chain, &event_id));
    if requests.is_empty() {
        requests.extend(RequestId::read(&event_id));
    }
    let id_fields = Vec::from_iter(gateway.sites.iter().flat_map(|site| site.rules.id_fields()));
    let wanted_venue = id_fields.iter().find_map(|field| query.get(field)).map(String::as_str);
    let mut decisions = Vec::new();
    for request in requests {
        // An outcome that the caller may not see is shown as pending, so that nothing is learned of it.
        match gateway.answers.latest(request)?.filter(|outcome| may_see(&gateway, &staff, outcome, &id_fields)) {
            Some(outcome) if wanted_venue.is_some() && wanted_venue != venue_of(&outcome, &id_fields) => {}
            Some(outcome) => decisions.push(Decision::Made(outcome)),
            None => decisions.push(Decision::Pending(request)),
        }
    }
    if decisions.len() > 1 {
        let detail = match wanted_venue {
            None => format!(
                "several events have had this event_id; give ?{}=, or the id of a 202",
                id_fields.join("= or ?")
            ),
            Some(_) => {
                "this event_id was posted under several keys; give the id of a 202, or repeat the request".into()
            }
        };
        return Err(Problem::new(StatusCode::CONFLICT, "ambiguous_event", detail));
    }
    let unknown = || {
        Problem::refusal(
            "unknown_event",
            "no gateway has an outcome for this event_id; if the event was posted to one, posting it again is safe",
        )
    };
    decisions.pop().ok_or_else(unknown)?.reply(|outcome| outcome)
}

/// Returns an outcome's venue id, given the name that each rule set has for that field.
fn venue_of<'a>(outcome: &'a Value, id_fields: &[String]) -> Option<&'a str> {
    id_fields.iter().find_map(|field| outcome[field].as_str())
}

/// Returns whether an outcome is of a venue that the caller's key reaches, and of a rule set that the caller's role may read.
fn may_see(gateway: &Gateway, staff: &Staff, outcome: &Value, id_fields: &[String]) -> bool {
    let may_read = gateway.site_for(outcome).is_some_and(|site| staff.check_may_read(site.grants).is_ok());
    may_read && venue_of(outcome, id_fields).is_some_and(|venue_id| staff.owns(venue_id))
}

/// Refuses a key whose id is in use. This keeps the key of a single event from being used for a batch, and the
/// other way round.
fn check_unused(gateway: &Gateway, staff: &Staff, key: EventKey<'_>) -> Reply<()> {
    if gateway.answers.is_used(key.id(staff)) { Err(key_reused()) } else { Ok(()) }
}

impl EventKey<'_> {
    fn id(self, staff: &Staff) -> EventId {
        EventId::of(&[b"key", staff.chain.as_bytes(), self.key, &self.number.to_le_bytes()])
    }
}

/// Parses a body, which may begin with a byte order mark.
fn read_json(body: &[u8]) -> Reply<Value> {
    let json = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body);
    Ok(serde_json::from_slice(json).map_err(|error| Cause::InvalidJson.because(format!("invalid JSON: {error}")))?)
}

/// Checks every event of a batch. The first problem fails the whole batch, and names its event by number.
fn check_batch<'a>(
    gateway: &'a Gateway,
    staff: &Staff,
    events: Vec<Value>,
    key: Option<EventKey<'_>>,
) -> Reply<Vec<AllowedEvent<'a>>> {
    let mut allowed = Vec::new();
    for (number, event) in (1..).zip(events) {
        let key = key.map(|key| EventKey { number, ..key });
        match check_event(gateway, staff, event, key) {
            Ok(event) => allowed.push(event),
            Err(mut problem) => {
                problem.detail = format!("event {number}: {}", problem.detail);
                return Err(problem);
            }
        }
    }
    Ok(allowed)
}

/// Gives an event its id, and checks that it is well formed and that the caller may send it.
fn check_event<'a>(
    gateway: &'a Gateway,
    staff: &Staff,
    mut event: Value,
    key: Option<EventKey<'_>>,
) -> Reply<AllowedEvent<'a>> {
    if !event.is_object() {
        return Err(Cause::InvalidJson.because("an event is a JSON object; a list of them goes to /v1/batches").into());
    }
    // An event with no venue id goes to the first rule set, whose check names the field that is missing.
    let site = gateway.site_for(&event).unwrap_or(&gateway.sites[0]);
    let permission = staff.check_may_send(event["type"].as_str().unwrap_or_default(), site.grants);
    let chain = staff.chain.as_bytes();
    let (venue_kind, venue_id) = site.rules.key_in(&event).unwrap_or((site.rules.venue(), &Value::Null));
    let id = match (key, &event["event_id"]) {
        (Some(key), _) => key.id(staff),
        (None, Value::Null) => EventId::of(&[b"chance", &rand::random::<[u8; 16]>()]),
        (None, own_id) => EventId::of(&[b"own", chain, format!("{venue_kind}_id {venue_id} {own_id}").as_bytes()]),
    };
    let body_digest = key.map_or_else(|| request_id::digest(&event), |key| key.body_digest);
    let mut request = id.with_body(body_digest);
    let own_id = Option::<Text>::deserialize(&event["event_id"]).unwrap_or_default();
    request.alias = own_id.map(|own_id| request_id::alias(&staff.chain, &own_id.0));
    // A person acts now, and a tablet's clock is not to be trusted. With its time, the event outranks a till's older ones.
    if staff.is_person() && event["at"].is_null() {
        event["at"] = Time::now().to_string().into();
    }
    event["key_name"] = staff.name.as_str().into();
    (site.complete)(&mut event);
    let has_type = event["type"].is_string();
    let submission = match site.events.check(request, event) {
        // A host that mistypes an event is told so, and not that its key is too weak.
        Err(problem) if !has_type || problem.code == <&str>::from(Cause::UnknownType) => return Err(problem),
        checked => permission.and(checked)?,
    };
    staff.check_owns(&submission.event.venue_id)?;
    submission.event.reaches.iter().try_for_each(|venue_id| staff.check_owns(venue_id))?;
    Ok(AllowedEvent { site, submission })
}
