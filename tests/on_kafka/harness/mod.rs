//! What the tests share: real brokers and services to run, fakes of the outside providers, and builders of events.

mod box_office;
mod broker;
mod buyers;
mod deployment;
mod gateway;
mod load;
mod postgres;
mod process;
mod prometheus;
mod provider;
mod proxy;
mod registry;
mod stripe;
mod travel;
mod trio;

use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::time::{Duration, Instant};

pub use box_office::{cancel, cinema_event, hold, pay, premiere};
pub use broker::Broker;
pub use buyers::{Answer, Buyers, Ware};
pub use deployment::{Deployment, block_on};
pub use gateway::{Gateway, LINK_SECRET, Reply, RequestExt, signature, token_in};
pub use load::{Load, outcomes_by_restaurant};
pub use postgres::Postgres;
pub use process::{KillOnDrop, Process};
pub use prometheus::Prometheus;
pub use provider::{FakeSmsProvider, SmsResponse};
pub use proxy::{Forwarder, Proxy, TransactionCall};
pub use registry::FakeRegistry;
use serde_json::{Value, json};
pub use stripe::{FakeStripe, StripeCall, StripeFault};
pub use travel::{flight, hotel, of_stay, of_trip, stay, trip};
pub use trio::{BROKERS, Trio};

/// How long a wait may last before its test fails. It is far beyond anything that a passing test needs.
const WAIT_TIMEOUT: Duration = Duration::from_secs(120);

/// Calls `probe` until it returns a value, and returns that. After a timeout it panics and names `what`.
#[track_caller]
pub fn wait_for<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(found) = probe() {
            return found;
        }
        assert!(started.elapsed() < WAIT_TIMEOUT, "gave up waiting for {what}");
        let interval = (started.elapsed() / 10).clamp(Duration::from_millis(5), Duration::from_millis(200));
        std::thread::sleep(interval);
    }
}

/// Calls `condition` until it is true. After a timeout it panics and names `what`.
#[track_caller]
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    wait_for(what, || condition().then_some(()));
}

/// Returns the absolute form of a path that is relative to the repository's root.
pub fn project_path(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// Runs a program that must succeed, and returns its stdout.
#[track_caller]
pub fn output_of(command: &mut Command) -> String {
    let Output { status, stdout, stderr } = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let stdout = String::from_utf8(stdout).unwrap();
    assert!(status.success(), "{command:?}: {stdout:.4000}{}", String::from_utf8_lossy(&stderr));
    stdout
}

/// Runs a program that must exit with code 1, and returns its stderr.
#[track_caller]
pub fn error_output_of(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert_eq!(output.status.code(), Some(1), "{command:?}");
    String::from_utf8(output.stderr).unwrap()
}

/// Serves the routes on a free loopback port, and returns the URL and the runtime. Dropping the runtime stops the
/// server.
fn serve(routes: axum::Router) -> (String, tokio::runtime::Runtime) {
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
    let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    runtime.spawn(axum::serve(listener, routes).into_future());
    (url, runtime)
}

/// Returns a restaurant event with a random id. It is for `bistro/soho` unless the fields say otherwise.
pub fn event(kind: &str, fields: Value) -> Value {
    let mut event =
        json!({"event_id": rand::random::<u64>().to_string(), "restaurant_id": "bistro/soho", "type": kind});
    event.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    event
}

/// Returns the event that gives `bistro/soho` a single table, T1, with two seats.
pub fn one_table(hold_seconds: u32) -> Value {
    event("configure", json!({"tables": [{"id": "T1", "capacity": 2}], "hold_seconds": hold_seconds}))
}

/// Returns the event that puts a party of two in line. Every such party has the same phone number.
pub fn join(party: &str) -> Value {
    event("join", json!({"party_id": party, "size": 2, "phone": "+12025550143"}))
}

/// Returns a line for each outcome with its type, party and table, such as `offered ana T1`.
pub fn summarize<'a>(outcomes: impl IntoIterator<Item = &'a Value>) -> Vec<String> {
    let line = |outcome: &Value| {
        ["type", "party_id", "table_id"].map(|field| outcome[field].as_str().unwrap_or_default()).join(" ")
    };
    outcomes.into_iter().map(|outcome| line(outcome).trim_end().to_owned()).collect()
}

/// Puts next year in the place of each `YYYY`, for a reservation that must be ahead and within the horizon.
pub fn next_year(text: &str) -> String {
    text.replace("YYYY", &(jiff::tz::TimeZone::UTC.to_datetime(jiff::Timestamp::now()).year() + 1).to_string())
}

/// Parses text that has one JSON value on each line.
pub fn json_lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap_or_else(|_| panic!("not JSON: {line}"))).collect()
}

/// Parses a JSON field that holds an RFC 3339 timestamp.
pub fn time_of(field: &Value) -> jiff::Timestamp {
    field.as_str().unwrap().parse().unwrap()
}
