//! Writes the event of a request to Kafka, waits for its outcome, and makes a reply of that.

use std::sync::Arc;

use axum::Json;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::IntoResponse;
use futures_util::future::BoxFuture;
use serde::Serialize;
use serde_json::Value;
use tokio::sync::oneshot;
use tokio::time::{Instant, timeout_at};
use utoipa::ToSchema;

use super::Gateway;
use super::clients::Client;
use super::problem::{Problem, Reply};
use super::replicas::Partitions;
use super::request_id::{self, EventId, RequestId};
use crate::outside::kafka::{Cluster, Producer, Role};
use crate::rules::{CheckedEvent, RuleSet};
use crate::texts::Page;
use crate::values::Time;
use crate::wire::checks::invalid;
use crate::wire::{self, Format};

const MAX_KEY_BYTES: usize = 255;
/// All members of the public share one set of idempotency keys, so a key must be long enough to be hard to guess.
const MIN_PUBLIC_KEY_BYTES: usize = 16;

/// Sends the events of one rule set.
pub struct EventSubmitter {
    rules: &'static dyn RuleSet,
    partitions: Arc<Partitions>,
    topic: String,
    format: Format,
}

/// A request's event, which is well formed and ready to send.
pub struct Submission {
    pub request: RequestId,
    pub event: CheckedEvent,
    awaits_outcome: bool,
}

/// What has become of an event that is in the log. The outcome is null for an event whose outcome is not awaited.
pub enum Decision {
    Made(Value),
    Pending(RequestId),
}

/// The reply to a request that has made a new visit or booking.
#[derive(Serialize, ToSchema)]
pub struct Welcome {
    /// The address of its page. The last part of the address is its token.
    pub link: String,
    #[schema(value_type = Object)]
    pub outcome: Value,
}

/// The event is in the log, and has no outcome yet.
#[derive(Serialize, ToSchema)]
pub struct Pending {
    event_id: String,
    /// Where its outcome will be. The public repeats its request instead, with the same `Idempotency-Key`.
    location: String,
}

impl EventSubmitter {
    pub fn new(
        rules: &'static dyn RuleSet,
        partitions: Arc<Partitions>,
        cluster: &Cluster,
        format: Format,
        producer: &Producer,
    ) -> Self {
        let topic = cluster.topic(Role::Events(rules.venue()));
        producer.warm_up(&topic);
        Self { rules, partitions, topic, format }
    }

    /// Gives an event its id, and refuses it if the processor would dead-letter it. `event` must be a JSON object.
    pub fn check(&self, request: RequestId, mut event: Value) -> Reply<Submission> {
        event["event_id"] = request.to_string().into();
        let event = self.rules.check_event(event.to_string().as_bytes(), self.format)?;
        Ok(Submission { request, awaits_outcome: !event.is_tick, event })
    }

    /// Sends an event, unless its request has been answered before. The event is queued before this returns, so events
    /// keep their order. The future waits for the outcome, and then for reads to show its effect.
    pub fn send<'a>(&'a self, submission: Submission, gateway: &'a Gateway) -> BoxFuture<'a, Reply<Decision>> {
        let Submission { request, event, awaits_outcome } = submission;
        if let Some(first) = gateway.first_answer(request).transpose() {
            return Box::pin(async { first });
        }
        if awaits_outcome {
            gateway.answers.expect(request);
        }
        let venue_exists = self.partitions.has_venue(&event.venue_id);
        let partition = self.partitions.number_of(&event.venue_id);
        let deadline = Instant::now() + gateway.options.answer_timeout;
        let (receipt, delivery) = oneshot::channel();
        // Sending to a full queue would block. The request then sends nothing, and ends as `not_written`.
        if !gateway.producer.is_backlogged() {
            let key = event.venue_id.as_bytes();
            gateway.producer.send(&self.topic, partition, key, &event.value, |sent| _ = receipt.send(sent));
        }
        Box::pin(async move {
            let Ok(Ok(Ok(offset))) = timeout_at(deadline, delivery).await else { return Err(not_written()) };
            if !awaits_outcome {
                return Ok(Decision::Made(Value::Null));
            }
            let Ok(outcome) = timeout_at(deadline, gateway.answers.wait_for(request, venue_exists)).await else {
                return Ok(gateway.answers.latest(request)?.map_or(Decision::Pending(request), Decision::Made));
            };
            timeout_at(deadline, self.partitions.wait_until_past(partition, offset)).await.ok();
            // An event that has had to ask other venues is answered by a later record than its own.
            let answered_at = outcome.as_ref().ok().and_then(|outcome| outcome["at"].as_str()?.parse().ok());
            if let Some(time) = answered_at.filter(|_| self.rules.sends_messages()) {
                timeout_at(deadline, self.partitions.wait_until_at(partition, time)).await.ok();
            }
            outcome.map(Decision::Made)
        })
    }

    /// Checks an event, sends it, and waits for its outcome.
    pub async fn post(&self, request: RequestId, event: Value, gateway: &Gateway) -> Reply<Decision> {
        self.send(self.check(request, event)?, gateway).await
    }

    /// Sends an event, and waits only until it is in the log.
    pub async fn append(&self, id: EventId, event: Value, gateway: &Gateway) -> Reply<()> {
        let submission = Submission { awaits_outcome: false, ..self.check(id.into(), event)? };
        self.send(submission, gateway).await.map(drop)
    }

    /// Posts an event of which one client may send only so many, such as a hold. A retry does not count.
    pub async fn claim(&self, client: Client, request: RequestId, event: Value, gateway: &Gateway) -> Reply<Decision> {
        let submission = self.check(request, event)?;
        if !gateway.answers.is_used(request.id) {
            gateway.rate_limits.admit_claim(client)?;
        }
        self.send(submission, gateway).await
    }
}

impl Gateway {
    /// Adds a link to an outcome. `fields` names the outcome's venue id, its own id and its stamp.
    pub fn welcome(&self, page: Page, outcome: Value, fields: [&str; 3]) -> Welcome {
        let [venue_id, id, stamp] = fields.map(|field| outcome[field].as_str().unwrap_or_default());
        let link = self.options.links.link(page, venue_id, id, stamp.parse().map_or(0, Time::ms));
        Welcome { link, outcome }
    }

    /// Returns the decision that a request has already had, if this is a retry of it.
    pub fn first_answer(&self, request: RequestId) -> Reply<Option<Decision>> {
        Ok(self.answers.first(request)?.map(Decision::Made))
    }
}

pub fn not_written() -> Problem {
    Problem::unavailable(
        "not_written",
        "Kafka has not taken it yet, and still may; retry with the same Idempotency-Key",
    )
}

impl Decision {
    /// Makes the HTTP reply. `shape` makes the body from an outcome that is not a refusal.
    pub fn reply<T: Serialize>(self, shape: impl FnOnce(Value) -> T) -> Reply {
        match self {
            Self::Made(outcome) if outcome["type"] == "rejected" => Err(Problem::rejected(outcome)),
            Self::Made(outcome) => Ok(Json(shape(outcome)).into_response()),
            Self::Pending(id) => {
                let pending = Pending::new(id);
                let headers = [(header::LOCATION, pending.location.clone()), (header::RETRY_AFTER, "1".into())];
                Ok((StatusCode::ACCEPTED, headers, Json(pending)).into_response())
            }
        }
    }
}

impl Pending {
    pub fn new(id: RequestId) -> Self {
        Self { event_id: id.to_string(), location: format!("/v1/outcomes/{id}") }
    }
}

/// Returns the `Idempotency-Key` header if there is one, and refuses one that is empty or too long.
pub fn idempotency_key(headers: &HeaderMap) -> Reply<Option<&[u8]>> {
    let key = headers.get("idempotency-key").map(|key| key.as_bytes());
    match key.map(<[u8]>::len) {
        None | Some(1..=MAX_KEY_BYTES) => Ok(key),
        Some(_) => Err(invalid("Idempotency-Key", &format!("must have 1 to {MAX_KEY_BYTES} bytes")).into()),
    }
}

/// Returns the id of a request from the public, which must have an `Idempotency-Key`. `route` must differ for each
/// route and each thing acted on, so that one key gives another id there.
pub fn public_id(headers: &HeaderMap, route: &[&[u8]], body: &[u8]) -> Reply<RequestId> {
    let key = idempotency_key(headers)?.filter(|key| key.len() >= MIN_PUBLIC_KEY_BYTES);
    let key = key.ok_or_else(|| invalid("Idempotency-Key", "must be given, and be at least 16 random characters"))?;
    let body_digest = request_id::digest(&wire::from_json(body).unwrap_or_default());
    Ok(EventId::of(&[&[b"public", key], route].concat()).with_body(body_digest))
}
