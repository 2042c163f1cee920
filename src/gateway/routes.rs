//! Puts all routes together, with the middleware that requests pass through.

use std::time::{Duration, Instant};

use axum::body::to_bytes;
use axum::extract::{DefaultBodyLimit, MatchedPath, Request, State};
use axum::http::{HeaderName, HeaderValue, Method, StatusCode, header};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use metrics::{counter, histogram};
use tokio::net::TcpListener;
use tower_http::cors::{AllowOrigin, CorsLayer};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::clients::Client;
use super::limits::{MAX_BODY_BYTES, MAX_PUBLIC_BODY_BYTES, MAX_WEBHOOK_BYTES};
use super::problem::{MEDIA_TYPE, Problem};
use super::{Shared, buying, chain_hooks, events, guests, openapi, pages, staff, stripe_hooks, twilio_hooks};
use crate::mapping::MAX_DOCUMENT_BYTES;

/// How long a request may take to send its body and get its reply's headers. A stream may go on for longer.
const DEADLINE: Duration = Duration::from_secs(60);

/// Serves HTTP until the gateway stops and the requests in progress have been answered.
pub async fn serve(listener: TcpListener, gateway: Shared) {
    let max_connections = gateway.max_connections;
    let stop = gateway.stop.clone();
    crate::outside::http::serve(listener, router(gateway), max_connections, stop).await;
}

fn router(gateway: Shared) -> Router {
    let mut with_key = OpenApiRouter::new()
        .routes(routes!(events::post_event))
        .routes(routes!(events::post_batch))
        .routes(routes!(events::get_outcome))
        .routes(routes!(staff::get_key))
        .routes(routes!(guests::export_guest))
        .routes(routes!(guests::forget_guest));
    let mut open_paths = Vec::new();
    let mut public = OpenApiRouter::new()
        .routes(routes!(buying::pay))
        .routes(routes!(buying::challenge))
        .routes(routes!(buying::claim))
        .routes(routes!(buying::cancel_booking));
    let mut files = Vec::new();
    for site in &gateway.sites {
        let site_routes = site.venues.routes();
        with_key = with_key.merge(site_routes.with_key);
        public = public.merge(site_routes.public);
        files.extend(site_routes.files);
        open_paths.extend(site_routes.open_to_other_sites);
    }
    let chains_own = OpenApiRouter::new().routes(routes!(chain_hooks::chain_document));
    let webhooks = OpenApiRouter::new()
        .routes(routes!(twilio_hooks::twilio_inbound))
        .routes(routes!(twilio_hooks::twilio_status))
        .routes(routes!(stripe_hooks::stripe_event))
        .layer(DefaultBodyLimit::max(MAX_WEBHOOK_BYTES))
        .merge(chains_own.layer(DefaultBodyLimit::max(MAX_DOCUMENT_BYTES)))
        .layer(from_fn_with_state(gateway.clone(), limit_forgeries));
    let (api, document) = with_key
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .merge(public.layer(DefaultBodyLimit::max(MAX_PUBLIC_BODY_BYTES)))
        .merge(webhooks)
        .split_for_parts();
    api.route_layer(from_fn_with_state(gateway.clone(), refuse_if_stale))
        .route("/openapi.json", get(Json(openapi::complete(&document, &gateway.sites))))
        .merge(pages::routes(files))
        .layer(axum::middleware::from_fn(finish_and_measure))
        .layer(cross_origin(open_paths))
        .with_state(gateway)
}

/// Lets a page of any site call the routes whose paths begin with one of these.
fn cross_origin(paths: Vec<&'static str>) -> CorsLayer {
    CorsLayer::new()
        .allow_origin(AllowOrigin::predicate(move |_, request| {
            paths.iter().any(|path| request.uri.path().starts_with(path))
        }))
        .allow_methods([Method::GET, Method::POST])
        .allow_headers([header::CONTENT_TYPE, HeaderName::from_static("idempotency-key")])
        .expose_headers([header::RETRY_AFTER])
        .max_age(Duration::from_secs(7200))
}

/// Refuses a request while the gateway's copies of the topics may be out of date.
async fn refuse_if_stale(State(gateway): State<Shared>, request: Request, next: Next) -> Response {
    match gateway.freshness.check() {
        Ok(()) => next.run(request).await,
        Err(problem) => problem.into_response(),
    }
}

/// Counts a webhook against its address only if it is refused. So forgeries that come through the same proxy as a
/// provider cannot shut that provider out.
async fn limit_forgeries(State(gateway): State<Shared>, request: Request, next: Next) -> Response {
    let (head, body) = request.into_parts();
    let client = Client::of(&head, gateway.options.limits.proxies);
    let response = next.run(Request::from_parts(head, body)).await;
    let is_refused = response.status().is_client_error() && response.status() != StatusCode::TOO_MANY_REQUESTS;
    if is_refused && let Err(problem) = gateway.rate_limits.admit_client(client) {
        return problem.into_response();
    }
    response
}

/// Runs a request within the deadline, adds the headers that every reply has, and records metrics. Paths hold tokens,
/// so only a route's pattern is ever recorded.
async fn finish_and_measure(request: Request, next: Next) -> Response {
    let route = request.extensions().get::<MatchedPath>().map_or("other", MatchedPath::as_str).to_owned();
    let started = Instant::now();
    let in_time = tokio::time::timeout(DEADLINE, next.run(request)).await;
    let response = in_time.unwrap_or_else(|_| StatusCode::REQUEST_TIMEOUT.into_response());
    let mut response = as_problem(response).await;
    for (name, value) in [
        (header::CACHE_CONTROL, "no-store"),
        (header::REFERRER_POLICY, "strict-origin"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ] {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    histogram!("maitred_http_request_seconds", "route" => route.clone()).record(started.elapsed());
    counter!("maitred_http_requests_total", "route" => route, "status" => response.status().as_str().to_owned())
        .increment(1);
    response
}

/// Turns an error that is not yet a problem document into one. axum's own refusals are plain text.
async fn as_problem(response: Response) -> Response {
    let status = response.status();
    if status.as_u16() < 400 || response.headers().get(header::CONTENT_TYPE).is_some_and(|kind| kind == MEDIA_TYPE) {
        return response;
    }
    let detail = to_bytes(response.into_body(), MAX_PUBLIC_BODY_BYTES).await.unwrap_or_default();
    Problem::of_status(status, &String::from_utf8_lossy(&detail)).into_response()
}
