mod broker;
mod deployment;
mod load;
mod process;
mod provider;
mod proxy;

use std::time::{Duration, Instant};

pub use broker::Broker;
pub use deployment::{Deployment, block_on};
pub use load::Load;
pub use process::Process;
pub use provider::{Answer, Provider};
pub use proxy::{Call, Proxy};
use serde_json::{Value, json};

/// Far beyond anything that a passing test waits for.
const PATIENCE: Duration = Duration::from_secs(120);

#[track_caller]
pub fn wait_for<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(found) = probe() {
            return found;
        }
        assert!(started.elapsed() < PATIENCE, "gave up waiting for {what}");
        std::thread::sleep((started.elapsed() / 10).clamp(Duration::from_millis(5), Duration::from_millis(200)));
    }
}

#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    wait_for(what, || holds().then_some(()));
}

/// An event with an id of its own, for `bistro/soho` unless the fields say otherwise.
pub fn event(kind: &str, fields: Value) -> Value {
    let mut event =
        json!({"event_id": rand::random::<u64>().to_string(), "restaurant_id": "bistro/soho", "type": kind});
    event.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    event
}

pub fn one_table(hold_seconds: u32) -> Value {
    event("configure", json!({"tables": [{"id": "T1", "capacity": 2}], "hold_seconds": hold_seconds}))
}

pub fn join(party: &str) -> Value {
    event("join", json!({"party_id": party, "size": 2, "phone": "+12025550143"}))
}

/// Outcomes as lines such as `offered ana T1`.
pub fn story<'a>(outcomes: impl IntoIterator<Item = &'a Value>) -> Vec<String> {
    let line = |outcome: &Value| {
        ["type", "party_id", "table_id"].map(|field| outcome[field].as_str().unwrap_or_default()).join(" ")
    };
    outcomes.into_iter().map(|outcome| line(outcome).trim_end().to_owned()).collect()
}

pub fn json_lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap_or_else(|_| panic!("not JSON: {line}"))).collect()
}

pub fn time_of(field: &Value) -> jiff::Timestamp {
    field.as_str().unwrap().parse().unwrap()
}
