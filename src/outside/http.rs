//! Serves HTTP so that no client can use up the process's connections, however slow or silent it is.

use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use axum::Router;
use axum::extract::ConnectInfo;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;

/// How long a new connection has to send the head of its first request.
const FIRST_REQUEST_TIMEOUT: Duration = Duration::from_secs(10);
/// How long a connection has to send the head of each later request. This is longer than the minute for which
/// proxies keep an idle connection.
const NEXT_REQUEST_TIMEOUT: Duration = Duration::from_secs(75);
/// How long a client may leave unread what it has been sent.
const UNREAD_TIMEOUT: Duration = Duration::from_secs(60);
/// How long a request in progress may still take once its connection has been told to close.
const SHUTDOWN_GRACE: Duration = Duration::from_secs(5);
/// A connection is not closed to make room for others until it has had this long to send a request.
const MIN_CONNECTION_AGE: Duration = Duration::from_secs(1);
const MAX_OPEN_FILES: u64 = 1 << 20;
/// This many open files are kept for Kafka's sockets, calls to providers and the health checks.
const RESERVED_FILES: u64 = 256;

/// Raises the limit on open files as far as the system allows, and returns how many connections that leaves room for.
pub fn make_room_for_connections() -> usize {
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let wanted = maximum.unwrap_or(MAX_OPEN_FILES).min(MAX_OPEN_FILES);
    let mut files = current.unwrap_or(MAX_OPEN_FILES);
    if files < wanted && setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), maximum }).is_ok() {
        files = wanted;
    }
    files.saturating_sub(RESERVED_FILES).max(files / 2).min(MAX_OPEN_FILES) as usize
}

/// Serves `routes` until `stop` is cancelled, and then until the requests in progress are answered. When all
/// `max_connections` are in use, idle ones are closed to make room.
pub async fn serve(listener: TcpListener, routes: Router, max_connections: usize, stop: CancellationToken) {
    let slots = Arc::new(Semaphore::new(max_connections));
    let close_idle = Arc::new(Notify::new());
    let mut warned_at = None;
    let accept_all = async {
        loop {
            if slots.available_permits() == 0 && warned_at.is_none_or(|at: Instant| at.elapsed().as_secs() >= 60) {
                warned_at = Some(Instant::now());
                tracing::warn!(
                    max_connections,
                    "every connection is in use, so idle ones are closed; see the limit on open files"
                );
            }
            let permit = wait_for_slot(&slots, &close_idle).await;
            match listener.accept().await {
                Ok((stream, peer)) => {
                    let connection = serve_connection(stream, peer, routes.clone(), close_idle.clone(), stop.clone());
                    tokio::spawn(async move {
                        connection.await;
                        drop(permit);
                    });
                }
                Err(error) => {
                    tracing::warn!("cannot accept a connection: {error}");
                    close_idle.notify_waiters();
                    sleep(Duration::from_millis(100)).await;
                }
            }
        }
    };
    stop.run_until_cancelled(accept_all).await;
    drop(listener);
    // Each connection holds a slot, so all slots are free only when every connection has closed.
    slots.acquire_many(max_connections as u32).await.ok();
}

/// Waits until another connection may be accepted, and meanwhile asks the idle ones to close.
async fn wait_for_slot(slots: &Arc<Semaphore>, close_idle: &Notify) -> OwnedSemaphorePermit {
    loop {
        if let Ok(permit) = timeout(Duration::from_millis(100), slots.clone().acquire_owned()).await {
            return permit.expect("the semaphore is never closed");
        }
        close_idle.notify_waiters();
    }
}

/// Serves one connection until the client closes it, a timeout passes, or `close_idle` or `stop` ends it.
async fn serve_connection(
    stream: TcpStream,
    peer: SocketAddr,
    routes: Router,
    close_idle: Arc<Notify>,
    stop: CancellationToken,
) {
    stream.set_nodelay(true).ok();
    #[cfg(target_os = "linux")]
    socket2::SockRef::from(&stream).set_tcp_user_timeout(Some(UNREAD_TIMEOUT)).ok();

    let has_request = &AtomicBool::new(false);
    let is_answered = &AtomicBool::new(false);
    let routes = TowerToHyperService::new(routes);
    let service = service_fn(move |mut request: hyper::Request<_>| {
        has_request.store(true, Relaxed);
        is_answered.store(false, Relaxed);
        request.extensions_mut().insert(ConnectInfo(peer));
        let response = routes.call(request);
        async move {
            let result = response.await;
            if result.is_ok() {
                is_answered.store(true, Relaxed);
            }
            result
        }
    });
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(NEXT_REQUEST_TIMEOUT);
    let mut connection = pin!(builder.serve_connection(TokioIo::new(stream), service));

    let first_request_overdue = async {
        sleep(FIRST_REQUEST_TIMEOUT).await;
        if has_request.load(Relaxed) {
            std::future::pending().await
        }
    };
    let should_close = stop.run_until_cancelled(async {
        sleep(MIN_CONNECTION_AGE).await;
        close_idle.notified().await;
    });
    tokio::select! {
        // A process that is behind must read a request that came in time before it looks at the clock.
        biased;
        _ = &mut connection => return,
        () = first_request_overdue => return,
        _ = should_close => connection.as_mut().graceful_shutdown(),
    }
    // A response that has begun, such as an event stream, may go on past the grace period. A request that has no
    // response by then, perhaps because its body never came, is dropped.
    if timeout(SHUTDOWN_GRACE, &mut connection).await.is_err() && is_answered.load(Relaxed) {
        connection.await.ok();
    }
}
