//! Measures the gateway's latency: the time from when a request is due until its response has the outcome. Meanwhile
//! every restaurant has a stream open, as its host stand would.

use std::net::TcpListener;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use reqwest::{Client, RequestBuilder};
use serde_json::Value;
use tokio::runtime::Runtime;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep_until};

use crate::Size;
use crate::contender::{Contender, DAY_SECONDS, Process};
use crate::deployment::Deployment;
use crate::report::Figures;
use crate::workload::{MAITRED, generator};

const REQUESTS_PER_SECOND: usize = 500;
const STREAMS: usize = 200;
/// This many events open the restaurants and fill their floors. They are sent ahead, and are not measured.
const OPENING_EVENTS: usize = STREAMS * 120;

/// A client of the gateway's API, with a chain's key.
#[derive(Clone)]
pub struct ApiClient {
    client: Client,
    pub address: String,
    key: String,
}

/// Runs the section `gateway`.
pub fn measure(size: &Size) -> Result<()> {
    let runtime = Runtime::new()?;
    let mut figures = Figures::default();
    let per_run = REQUESTS_PER_SECOND * size.step.as_secs() as usize * 2;
    let runs = size.runs + 1;
    let generated = generator(OPENING_EVENTS + per_run * runs, STREAMS).arg("--no-deadlines").output()?;
    let mut events =
        serde_json::Deserializer::from_slice(&generated.stdout).into_iter::<Value>().collect::<Result<Vec<_>, _>>()?;
    // Every restaurant moves to one chain, so that one key reaches them all.
    for event in &mut events {
        let id = event["restaurant_id"].as_str().unwrap_or_default();
        let (_chain, number) = id.split_once('/').context("an id has a chain")?;
        event["restaurant_id"] = format!("bench/{number}").into();
    }

    let deployment = Deployment::new()?;
    let _worker = Contender::Maitred.start(&deployment, "a", DAY_SECONDS, &[])?;
    let (gateway, api) = start(&deployment, &runtime, &[])?;
    let updates = runtime.block_on(api.open(&events[..OPENING_EVENTS]))?;
    // The first run warms the broker.
    for (run, events) in events[OPENING_EVENTS..].chunks(per_run).enumerate() {
        let cpu_before = gateway.cpu_seconds()?;
        let updates_before = updates.load(Relaxed);
        let latencies = runtime.block_on(api.pace(events, REQUESTS_PER_SECOND))?;
        let seconds = (per_run / REQUESTS_PER_SECOND) as f64;
        ensure!(updates.load(Relaxed) > updates_before, "no stream had an update");
        if run > 0 {
            let mut add = |measure, value| figures.add("maitred gateway", measure, value);
            add("Median, ms", latencies[latencies.len() / 2]);
            add("99th percentile, ms", latencies[latencies.len() * 99 / 100]);
            add("Updates a second, to all streams", (updates.load(Relaxed) - updates_before) as f64 / seconds);
            add("Cores", (gateway.cpu_seconds()? - cpu_before) / seconds);
            add("Peak memory, MiB", gateway.memory_mib("VmHWM")?);
        }
    }
    figures.print();
    Ok(())
}

/// Starts a gateway for the chain `bench`, and waits until it answers.
pub fn start(deployment: &Deployment, runtime: &Runtime, flags: &[&str]) -> Result<(Process, ApiClient)> {
    // `maitred key` prints the gateway's entry on stdout, and the key itself as the last word on stderr.
    let key_output = Command::new(MAITRED).args(["key", "bench"]).output()?;
    let keys = deployment.dir.path().join("keys.toml");
    let address = TcpListener::bind("127.0.0.1:0")?.local_addr()?.to_string();
    std::fs::write(&keys, key_output.stdout)?;
    let mut command = deployment.maitred(&[
        "gateway",
        "--listen",
        &address,
        "--link-secret",
        &"x".repeat(32),
        "--answer-ms",
        "30000",
    ]);
    command.args(["--chain-rate", "100000", "--keys"]).arg(keys).args(flags);
    let mut gateway = Process::start(command, deployment.dir.path().join("gateway.log"))?;
    let key = String::from_utf8(key_output.stderr)?.split_whitespace().last().context("a key is printed")?.to_owned();
    // The gateway closes a connection that has had no request for its first 10 s, and a pool opens such spare ones.
    let client = Client::builder().pool_idle_timeout(Duration::from_secs(3)).build()?;
    let api = ApiClient { client, address, key };
    crate::wait_until("the gateway", || {
        gateway.check_alive()?;
        let response = runtime.block_on(api.get("/restaurants").send());
        Ok(response.is_ok_and(|response| response.status() == 200))
    })?;
    Ok((gateway, api))
}

impl ApiClient {
    pub fn get(&self, path: &str) -> RequestBuilder {
        self.client.get(format!("http://{}/v1{path}", self.address)).bearer_auth(&self.key)
    }

    pub fn post(&self, path: &str) -> RequestBuilder {
        self.client.post(format!("http://{}/v1{path}", self.address)).bearer_auth(&self.key)
    }

    /// Sends the opening events, and opens a stream for each restaurant. Returns the count of the streams' updates,
    /// which goes on rising.
    async fn open(&self, opening: &[Value]) -> Result<Arc<AtomicUsize>> {
        for batch in opening.chunks(1000) {
            self.post("/batches").json(batch).send().await?.error_for_status()?;
        }
        let updates = Arc::new(AtomicUsize::new(0));
        for number in 1..=STREAMS {
            let request = self.get(&format!("/restaurants/bench%2F{number}")).header("Accept", "text/event-stream");
            let mut stream = request.send().await?.error_for_status()?;
            let updates = updates.clone();
            tokio::spawn(async move {
                while let Ok(Some(chunk)) = stream.chunk().await {
                    updates.fetch_add(chunk.starts_with(b"event: state").into(), Relaxed);
                }
            });
        }
        Ok(updates)
    }

    /// Sends the events on a fixed schedule, and returns their latencies in milliseconds, quickest first. A refusal
    /// counts as an outcome too.
    pub async fn pace(&self, events: &[Value], per_second: usize) -> Result<Vec<f64>> {
        let started = Instant::now();
        let mut requests = JoinSet::new();
        for (position, event) in events.iter().enumerate() {
            let due = started + Duration::from_secs_f64(position as f64 / per_second as f64);
            let [request, retry] = [(); 2].map(|()| self.post("/events").json(event));
            sleep_until(due).await;
            requests.spawn(async move {
                // As any client should, it sends an event again after a broken connection. That time counts too.
                let response = match request.send().await {
                    Ok(response) => response,
                    Err(_) => retry.send().await?,
                };
                let body: Value = response.json().await?;
                ensure!(body["type"].is_string() || body["outcome"].is_object(), "a reply had no outcome: {body}");
                Ok(due.elapsed().as_secs_f64() * 1000.0)
            });
        }
        let mut latencies = requests.join_all().await.into_iter().collect::<Result<Vec<_>>>()?;
        latencies.sort_by(f64::total_cmp);
        Ok(latencies)
    }
}
