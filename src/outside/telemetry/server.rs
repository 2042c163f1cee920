//! The HTTP server for Prometheus metrics and health checks, and the help text of every metric.

use std::time::Duration;

use anyhow::Context;
use axum::Router;
use axum::http::{StatusCode, header};
use axum::routing::get;
use clap::ValueEnum;
use metrics::{counter, describe_counter, describe_gauge, describe_histogram};
use metrics_exporter_prometheus::{Matcher, PrometheusBuilder};
use tokio::net::TcpListener;

use super::{Health, gauges};
use crate::wire::Cause;

/// This is well within the open files that a gateway holds back from its own connections.
const MAX_CONNECTIONS: usize = 64;
const CALL_BUCKETS: &[f64] = &[0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0];
const WAIT_BUCKETS: &[f64] = &[10.0, 60.0, 300.0, 600.0, 900.0, 1200.0, 1800.0, 2700.0, 3600.0, 5400.0, 7200.0];
const QUOTE_ERROR_BUCKETS: &[f64] = &[60.0, 120.0, 300.0, 600.0, 1200.0];

/// Starts recording metrics, and serves `/metrics`, `/healthz` and `/readyz` in the background.
pub async fn serve(address: &str, health: Health) -> anyhow::Result<()> {
    let listener = TcpListener::bind(address)
        .await
        .with_context(|| format!("cannot listen on {address}; set another --metrics-addr"))?;
    let metrics = PrometheusBuilder::new()
        .set_buckets(CALL_BUCKETS)?
        .set_buckets_for_metric(Matcher::Full("maitred_wait_seconds".into()), WAIT_BUCKETS)?
        .set_buckets_for_metric(Matcher::Full("maitred_quote_error_seconds".into()), QUOTE_ERROR_BUCKETS)?
        .install_recorder()?;
    describe_metrics();
    // These counters start at zero, because one that first appears at 1 shows no increase.
    counter!("maitred_skipped_offsets_total").increment(0);
    for cause in Cause::value_variants() {
        counter!("maitred_dead_letters_total", "cause" => <&str>::from(cause)).increment(0);
    }
    tracing::info!(address = %listener.local_addr()?, "serving metrics");

    let upkeep = metrics.clone();
    tokio::spawn(async move {
        // Without this, samples pile up for as long as nobody scrapes.
        loop {
            tokio::time::sleep(Duration::from_secs(2)).await;
            upkeep.run_upkeep();
        }
    });
    let readiness = health.clone();
    let routes = Router::new()
        .route(
            "/metrics",
            get(async move || {
                let body = metrics.render() + &render_partition_gauges();
                ([(header::CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], body)
            }),
        )
        .route("/healthz", get(async move || health_response(health.is_alive(), "stuck\n")))
        .route("/readyz", get(async move || health_response(readiness.is_ready(), "not ready\n")));
    tokio::spawn(crate::outside::http::serve(listener, routes, MAX_CONNECTIONS, Default::default()));
    Ok(())
}

/// Renders the gauges of the partitions that the worker owns now. A new recorder is used each time, so that no
/// series outlives its partition.
fn render_partition_gauges() -> String {
    let recorder = PrometheusBuilder::new().build_recorder();
    metrics::with_local_recorder(&recorder, || {
        describe_metrics();
        gauges::show();
    });
    recorder.handle().render()
}

fn health_response(is_healthy: bool, otherwise: &'static str) -> (StatusCode, &'static str) {
    if is_healthy { (StatusCode::OK, "ok\n") } else { (StatusCode::SERVICE_UNAVAILABLE, otherwise) }
}

/// Gives the current recorder the help text of every metric.
fn describe_metrics() {
    describe_histogram!("maitred_wait_seconds", "From joining to the first offer or seating.");
    describe_gauge!("maitred_waiting_parties", "Parties in line.");
    describe_gauge!("maitred_tables", "Tables by state.");
    describe_gauge!("maitred_seats", "Seats at all tables.");
    describe_gauge!("maitred_seated_guests", "Guests at tables.");
    describe_gauge!("maitred_restaurants", "Restaurants by state.");
    describe_gauge!("maitred_longest_lines", "Parties in line, at this worker's ten restaurants with the most.");
    describe_counter!("maitred_abandoned_visits_total", "Visits that ended by themselves after 48 hours.");
    describe_gauge!("maitred_awaited_schemas", "Schemas that records are waiting for.");
    describe_counter!("maitred_joins_total", "Parties that joined a line.");
    describe_counter!("maitred_offers_total", "Tables offered.");
    describe_counter!("maitred_seatings_total", "Parties seated.");
    describe_counter!("maitred_expiries_total", "Holds that ran out.");
    describe_counter!("maitred_walk_aways_total", "Parties that cancelled.");
    describe_gauge!("maitred_reservations", "Reservations whose parties have yet to sit down.");
    describe_counter!("maitred_reservations_total", "Reservations that were made, and what became of them.");
    describe_counter!(
        "maitred_quotes_total",
        "Waits that have ended in a table, by how they compare with their range."
    );
    describe_histogram!("maitred_quote_error_seconds", "How far a wait was from its first quote.");
    describe_counter!("maitred_host_actions_total", "Times that a host has overruled the matching.");
    describe_counter!("maitred_bookings_total", "Bookings that have reached each state.");
    describe_counter!("maitred_payments_total", "Charges and refunds that have had their result.");
    describe_gauge!("maitred_shows", "Shows that are remembered.");
    describe_gauge!("maitred_show_seats", "Seats that are held or booked, at the shows that are remembered.");
    describe_gauge!("maitred_open_payments", "Charges and refunds that are not settled.");
    describe_gauge!("maitred_overdue_payments", "Those of them that have been open for over five minutes.");
    describe_gauge!("maitred_busiest_box_offices", "Seats on hold, at this worker's ten cinemas with the most.");
    describe_gauge!(
        "maitred_room_nights",
        "Nights of rooms that are held or booked, in the stays that are remembered."
    );
    describe_gauge!("maitred_rooms_in_use", "Rooms whose guests have checked in and not out.");
    describe_counter!("maitred_stays_total", "Some outcomes of hotels, by their type or their refusal's code.");
    describe_gauge!("maitred_busiest_hotels", "Nights on hold, at this worker's ten hotels with the most.");
    describe_gauge!("maitred_flights", "Flights that are remembered.");
    describe_gauge!("maitred_flight_seats", "Seats that those flights keep for itineraries.");
    describe_gauge!("maitred_itineraries", "Itineraries that are asking their flights, on hold, or booked.");
    describe_counter!(
        "maitred_itineraries_total",
        "Some outcomes of itineraries, by their type or their refusal's code."
    );
    describe_gauge!("maitred_fullest_flights", "Seats that are taken, on this worker's ten flights with the most.");
    describe_counter!(
        "maitred_payment_orders_total",
        "Orders that the payment worker has answered, by kind and result."
    );
    describe_histogram!("maitred_payment_call_seconds", "The length of one try at an order.");
    describe_counter!("maitred_http_requests_total", "Requests that the gateway has answered, by route and status.");
    describe_histogram!("maitred_http_request_seconds", "From a request to the start of its reply.");
    describe_gauge!("maitred_open_streams", "Streams of server-sent events that are open.");
    describe_gauge!("maitred_service", "Always 1; its label says which service this is.");
    describe_counter!("maitred_refusals_total", "Events that the rules refused.");
    describe_counter!("maitred_duplicates_total", "Events dropped as repeats.");
    describe_counter!("maitred_input_records_total", "Input records committed.");
    describe_counter!("maitred_dead_letters_total", "Records sent to the dead-letters topic.");
    describe_gauge!(
        "maitred_lag_records",
        "Offsets between what this process has settled and the ends of its partitions."
    );
    describe_gauge!("maitred_partitions", "Partitions that this worker owns, by state.");
    describe_histogram!("maitred_commit_seconds", "From a transaction's first record to its commit.");
    describe_counter!("maitred_failed_commits_total", "Transactions that failed or whose result was unknown.");
    describe_counter!("maitred_restores_total", "Partitions restored, by what the changelog was read on top of.");
    describe_counter!("maitred_restored_records_total", "Changelog records read to restore partitions.");
    describe_counter!("maitred_texts_total", "Notifications settled, by result.");
    describe_counter!("maitred_texts_printed_total", "Texts that the console has printed, and nobody has sent.");
    describe_counter!("maitred_future_records_total", "Input records whose broker's time was ahead of the worker's.");
    describe_gauge!(
        "maitred_suspended_venues",
        "Venues that are set aside because they made the rules panic or overrun."
    );
    describe_counter!(
        "maitred_public_requests_total",
        "The public's requests, by whether a proxy that was not declared brought them."
    );
    describe_gauge!("maitred_gateway_stale", "1 while a gateway has lost the broker or has yet to catch up.");
    describe_counter!("maitred_text_retries_total", "Calls to the SMS provider that failed and will be made again.");
    describe_histogram!("maitred_text_call_seconds", "The length of a call to the SMS provider.");
    describe_gauge!(
        "maitred_keys_unusable",
        "1 while the keys file has a mistake, and the keys from before it are used."
    );
    describe_counter!("maitred_history_records_total", "Records that the history worker has read and stored.");
    describe_counter!("maitred_history_failures_total", "Failed attempts to store history, and unreadable records.");
    describe_gauge!("maitred_history_complete_seconds", "The time up to which the history has all of a topic.");
    describe_counter!("maitred_skipped_offsets_total", "Offsets that retention deleted before they were read.");
}
