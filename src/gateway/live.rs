//! Streams a view as server-sent events. A stream begins with a `state` event that has the whole view, so a client
//! that reconnects has missed nothing.

use std::convert::Infallible;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::Json;
use axum::body::{Body, Bytes};
use axum::http::{HeaderMap, header};
use axum::response::IntoResponse;
use futures_util::stream;
use serde::Serialize;
use tokio::sync::watch;
use tokio::time::{Instant, sleep_until, timeout_at};

use super::limits::{StreamOwner, StreamPermit};
use super::problem::Reply;
use super::replicas::VenueReplica;
use super::served::Served;
use super::staff::Staff;
use super::{Gateway, Shared};
use crate::values::Time;

/// A stream reads its view at most this often, so changes that come closer together are sent as one.
pub const MIN_READ_INTERVAL: Duration = Duration::from_millis(200);
/// How often a stream sends a `clock` event with the gateway's time.
const HEARTBEAT_INTERVAL: Duration = Duration::from_secs(5);

/// Parts of a view change with time alone, so even a venue that has not changed is rendered again after so long.
const RENDERING_LASTS: Duration = Duration::from_secs(1);

/// The latest `state` event of a view, which all of its streams share.
struct Rendering {
    version: u64,
    made_at: Instant,
    event: Bytes,
}

/// What a stream has found when it looked at its view.
#[derive(Default)]
pub struct News {
    pub event: Option<Bytes>,
    /// Whether there is more to send, even if the venue does not change again.
    pub is_behind: bool,
}

/// Who has opened a stream. One that was opened with a key ends when that does.
pub struct Watcher {
    pub owner: StreamOwner,
    staff: Option<Staff>,
}

impl From<StreamOwner> for Watcher {
    fn from(owner: StreamOwner) -> Self {
        Self { owner, staff: None }
    }
}

impl Staff {
    pub fn watcher(&self) -> Watcher {
        Watcher { owner: StreamOwner::Chain(self.chain.clone()), staff: Some(self.clone()) }
    }
}

/// The state of one open stream.
struct Feed<F> {
    gateway: Shared,
    look: F,
    staff: Option<Staff>,
    changes: watch::Receiver<u64>,
    next_read_at: Instant,
    next_heartbeat_at: Instant,
    is_over: bool,
    _permit: StreamPermit,
}

/// Returns a view of a venue as JSON or, if the request accepts `text/event-stream`, as a stream that sends all of it
/// again whenever it changes. The streams of one venue that give the same `name` must have the same view.
pub fn once_or_live<M: Served, T: Serialize>(
    gateway: Shared,
    headers: &HeaderMap,
    watcher: impl Into<Watcher>,
    (venue, name): (Arc<VenueReplica<M>>, &str),
    read_view: impl Fn(&Gateway, &VenueReplica<M>) -> Reply<T> + Send + 'static,
) -> Reply {
    if !accepts_stream(headers) {
        return Ok(Json(read_view(&gateway, &venue)?).into_response());
    }
    let (changes, latest) = (venue.changes.subscribe(), venue.shared_view::<Mutex<Option<Rendering>>>(name));
    let render = move |gateway: &Gateway| -> Reply<Bytes> {
        let mut latest = latest.lock().expect("no panic holds the lock");
        // The version is read first, so that the view is at least as new.
        let (version, made_at) = (*venue.changes.borrow(), Instant::now());
        if let Some(it) = latest.as_ref().filter(|it| it.version == version && made_at - it.made_at < RENDERING_LASTS) {
            return Ok(it.event.clone());
        }
        let event = event("state", &read_view(gateway, &venue)?);
        Ok(latest.insert(Rendering { version, made_at, event }).event.clone())
    };
    // A stream that must fail gets an error status.
    render(&gateway)?;
    let mut last_sent = Bytes::new();
    open_stream(gateway, watcher, changes, move |gateway| {
        let state = render(gateway)?;
        let is_new = std::mem::replace(&mut last_sent, state.clone()) != state;
        Ok(News { event: is_new.then_some(state), is_behind: false })
    })
}

/// Returns a stream that calls `look` at once, after each of the `changes`, and after each heartbeat.
pub fn open_stream(
    gateway: Shared,
    watcher: impl Into<Watcher>,
    changes: watch::Receiver<u64>,
    look: impl FnMut(&Gateway) -> Reply<News> + Send + 'static,
) -> Reply {
    let Watcher { owner, staff } = watcher.into();
    let _permit = gateway.rate_limits.admit_stream(owner)?;
    let now = Instant::now();
    let feed =
        Feed { gateway, look, staff, changes, next_read_at: now, next_heartbeat_at: now, is_over: false, _permit };
    let events = stream::unfold(feed, async |mut feed| {
        let stop = feed.gateway.stop.clone();
        let event = stop.run_until_cancelled(feed.next()).await??;
        Some((Ok::<_, Infallible>(event), feed))
    });
    // Without the last header, nginx would buffer the events.
    let headers = [("content-type", "text/event-stream"), ("cache-control", "no-cache"), ("x-accel-buffering", "no")];
    Ok((headers, Body::from_stream(events)).into_response())
}

/// Writes an event once, for any number of streams. axum's own type for events would be copied for each.
pub fn event(kind: &str, data: &impl Serialize) -> Bytes {
    let mut bytes = format!("event: {kind}\ndata: ").into_bytes();
    // Compact JSON has no line break, so it is one `data` field.
    serde_json::to_writer(&mut bytes, data).expect("a view can be written as JSON");
    bytes.extend_from_slice(b"\n\n");
    bytes.into()
}

pub fn accepts_stream(headers: &HeaderMap) -> bool {
    let accept = headers.get(header::ACCEPT).and_then(|value| value.to_str().ok());
    accept.is_some_and(|media_types| media_types.contains("text/event-stream"))
}

impl<F: FnMut(&Gateway) -> Reply<News>> Feed<F> {
    /// Waits for the next event to send. A `problem` event is the last, and after it this returns `None`.
    async fn next(&mut self) -> Option<Bytes> {
        while !self.is_over {
            if Instant::now() >= self.next_heartbeat_at {
                // Parts of a view change with time alone, so it is read again after each heartbeat.
                self.changes.mark_changed();
                self.next_heartbeat_at = Instant::now() + HEARTBEAT_INTERVAL;
                return Some(event("clock", &Time::now()));
            }
            sleep_until(self.next_read_at).await;
            if timeout_at(self.next_heartbeat_at, self.changes.changed()).await.is_err() {
                continue;
            }
            self.next_read_at = Instant::now() + MIN_READ_INTERVAL;
            let is_allowed =
                self.staff.iter().try_for_each(|staff| staff.check_still_valid(&self.gateway.options.keys));
            match is_allowed.and(self.gateway.freshness.check()).and_then(|()| (self.look)(&self.gateway)) {
                Ok(news) => {
                    if news.is_behind {
                        self.changes.mark_changed();
                    }
                    if news.event.is_some() {
                        return news.event;
                    }
                }
                Err(problem) => {
                    self.is_over = true;
                    return Some(event("problem", &problem));
                }
            }
        }
        None
    }
}
