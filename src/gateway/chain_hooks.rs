//! Takes the webhooks of the chains' own systems, whose documents a mapping turns into events.
//!
//! A 2xx means that the events, or the dead letter, are in Kafka. No outcome is awaited, so a sender is answered while
//! the processor is down, and never repeats a document because the rules have refused it.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::time::Duration;

use axum::Json;
use axum::body::Bytes;
use axum::extract::{Path, State};
use axum::http::HeaderMap;
use serde::Serialize;
use tokio::sync::{Mutex, Semaphore};
use tokio::time::timeout;
use utoipa::ToSchema;

use super::Shared;
use super::problem::{Problem, Reply};
use super::stripe_hooks::forged;
use crate::sources::{Destinations, Document, Fate, Mapped, Mapper, Signature, Source, SourceMetrics};
use crate::values::Time;

/// How many of one source's requests may wait for its mapping. With more, a mapping that is slow could use up the
/// connections that other chains need.
const MAX_WAITING: usize = 1000;
/// How long a request waits for its turn at the mapping, and then how long for the broker.
const PATIENCE: Duration = Duration::from_secs(10);

/// The sources that have a webhook.
pub struct ChainWebhooks {
    by_name: HashMap<String, Webhook>,
    destinations: Destinations,
}

struct Webhook {
    chain: Arc<str>,
    signature: Signature,
    /// Requests get this lock in the order in which they ask for it.
    mapper: Arc<Mutex<Mapper>>,
    waiting: Semaphore,
    warned_in_minute: AtomicI64,
    metrics: SourceMetrics,
}

/// What has become of a document.
#[serde_with::skip_serializing_none]
#[derive(Serialize, ToSchema)]
pub struct DocumentReceipt {
    result: Fate,
    /// How many events it gave. They are in the log, and may not be decided yet.
    events: usize,
    /// Why it became a dead letter.
    detail: Option<String>,
}

impl ChainWebhooks {
    pub fn new(sources: Vec<Source>, destinations: Destinations) -> Self {
        let mut by_name = HashMap::new();
        for Source { name, chain, mapper, signature, .. } in sources {
            let Some(signature) = signature else { continue };
            let mapper = Arc::new(Mutex::new(mapper));
            let waiting = Semaphore::new(MAX_WAITING);
            let metrics = SourceMetrics::new(&name);
            by_name.insert(
                name,
                Webhook { chain, signature, mapper, waiting, warned_in_minute: AtomicI64::new(0), metrics },
            );
        }
        Self { by_name, destinations }
    }
}

/// Take a signed document in a chain's own shape
///
/// The source's mapping turns it into events. One that does not map is kept as a dead letter, and is answered with 200
/// too.
#[utoipa::path(post, path = "/webhooks/chains/{source}", tag = "Webhooks", request_body = Object, responses((status = OK, body = DocumentReceipt)))]
pub async fn chain_document(
    State(gateway): State<Shared>,
    Path(source): Path<String>,
    headers: HeaderMap,
    body: Bytes,
) -> Reply<Json<DocumentReceipt>> {
    let time = Time::now();
    // An unknown source is answered as a forgery is, so that nobody learns which sources there are.
    let webhooks = gateway.options.chain_webhooks.as_ref().ok_or_else(forged)?;
    let webhook = webhooks.by_name.get(&source).ok_or_else(forged)?;
    if !webhook.signature.is_on(&headers, &body, time) {
        // A wrong secret shows only at the sender otherwise. Anybody can cause this, so it is seldom logged.
        let minute = time.ms() / 60_000;
        if webhook.warned_in_minute.swap(minute, Relaxed) != minute {
            tracing::warn!(source, "a webhook was refused, because its signature or secret is not this source's");
        }
        return Err(forged());
    }

    gateway.rate_limits.admit_chain(&webhook.chain, 1)?;
    let checked = webhooks.destinations.check(webhook.map(&source, body.clone()).await?);
    // The request itself was counted as the first event.
    let further_events = checked.as_ref().map_or(0, |events| events.len().saturating_sub(1));
    gateway.rate_limits.admit_chain(&webhook.chain, further_events as u32)?;

    let not_written = || webhook.failure("not_written", "Kafka has not taken it yet; send it again");
    // Sending to a full queue would block.
    if gateway.producer.is_backlogged() {
        return Err(not_written());
    }
    let path = format!("/webhooks/chains/{source}");
    let document = Document { source: &source, bytes: &body, origin: (path.as_str(), -1, -1), time };
    let mut delivery = webhooks.destinations.send(&gateway.producer, &document, &checked);
    if !matches!(timeout(PATIENCE, delivery.wait()).await, Ok(Ok(()))) {
        return Err(not_written());
    }
    webhook.metrics.count(&delivery);
    let detail = checked.err().map(|why| why.detail);
    Ok(Json(DocumentReceipt { result: delivery.fate, events: delivery.events, detail }))
}

impl Webhook {
    /// Waits for the source's mapper, and maps a document on a thread that may block.
    async fn map(&self, source: &str, document: Bytes) -> Reply<Mapped> {
        let busy = || self.failure("mapping_busy", "too many documents are waiting for this mapping; send it again");
        let _place = self.waiting.try_acquire().map_err(|_| busy())?;
        let mut mapper = timeout(PATIENCE, self.mapper.clone().lock_owned()).await.map_err(|_| busy())?;
        let error = match tokio::task::spawn_blocking(move || mapper.map(&document)).await {
            Ok(Ok(mapped)) => return Ok(mapped),
            Ok(Err(error)) => error.to_string(),
            Err(error) => error.to_string(),
        };
        tracing::error!(source, "{error}");
        Err(self.failure("mapping_down", "the mapping could not be run; send it again"))
    }

    /// Counts a document that could not be taken, and returns the problem that has it sent again.
    fn failure(&self, code: &str, detail: &str) -> Problem {
        self.metrics.failures.increment(1);
        Problem::unavailable(code, detail)
    }
}
