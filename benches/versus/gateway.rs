//! From a request's place on a fixed schedule until its outcome is in the reply, while host stands follow their restaurants.

use std::net::TcpListener;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use reqwest::{Client, RequestBuilder};
use serde_json::Value;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep_until};

use crate::Size;
use crate::contender::{Contender, DAY_SECONDS, Running};
use crate::report::Figures;
use crate::stage::Stage;
use crate::workload::{MAITRED, generator};

const RATE: usize = 500;
const STREAMS: usize = 200;
/// The events that open the restaurants and fill their floors.
const OPENING: usize = STREAMS * 120;

#[derive(Clone)]
struct Caller {
    client: Client,
    url: String,
    key: String,
}

pub fn measure(size: &Size) -> Result<()> {
    let (runtime, mut figures) = (tokio::runtime::Runtime::new()?, Figures::default());
    let (per_run, runs) = (RATE * size.step.as_secs() as usize * 2, size.runs + 1);
    let generated = generator(OPENING + per_run * runs, STREAMS).args(["--no-deadlines", "--quotes"]).output()?;
    let mut events =
        serde_json::Deserializer::from_slice(&generated.stdout).into_iter::<Value>().collect::<Result<Vec<_>, _>>()?;
    for event in &mut events {
        let number = event["restaurant_id"].as_str().and_then(|id| id.split_once('/')).context("an id has a chain")?.1;
        event["restaurant_id"] = format!("bench/{number}").into();
    }

    let (stage, cut) = (Stage::new()?, Command::new(MAITRED).args(["key", "bench"]).output()?);
    let (keys, address) =
        (stage.dir.path().join("keys.toml"), TcpListener::bind("127.0.0.1:0")?.local_addr()?.to_string());
    std::fs::write(&keys, cut.stdout)?;
    let mut command =
        stage.maitred(&["gateway", "--listen", &address, "--link-secret", &"x".repeat(32), "--answer-ms", "30000"]);
    command.args(["--chain-rate", "100000", "--keys"]).arg(keys);
    let (_worker, mut gateway) = (
        Contender::Maitred.start(&stage, "a", DAY_SECONDS, &[])?,
        Running::start(command, stage.dir.path().join("gateway.log"))?,
    );
    let key = String::from_utf8(cut.stderr)?.split_whitespace().last().context("a key is printed")?.to_owned();
    let caller = Caller { client: Client::new(), url: format!("http://{address}/v1"), key };
    crate::wait_until("the gateway", || {
        gateway
            .is_well()
            .map(|()| runtime.block_on(caller.get("/restaurants").send()).is_ok_and(|it| it.status() == 200))
    })?;

    let updates = runtime.block_on(caller.open(&events[..OPENING]))?;
    // The first run warms the broker.
    for (run, events) in events[OPENING..].chunks(per_run).enumerate() {
        let (cpu_before, updates_before) = (gateway.cpu_seconds()?, updates.load(Relaxed));
        let (latencies, seconds) = (runtime.block_on(caller.pace(events))?, (per_run / RATE) as f64);
        ensure!(updates.load(Relaxed) > updates_before, "no stream had an update");
        if run > 0 {
            let mut add = |measure, value| figures.add("maitred gateway", measure, value);
            add("Median, ms", latencies[latencies.len() / 2]);
            add("99th percentile, ms", latencies[latencies.len() * 99 / 100]);
            add("Updates a second, to all streams", (updates.load(Relaxed) - updates_before) as f64 / seconds);
            add("Cores", (gateway.cpu_seconds()? - cpu_before) / seconds);
            add("Peak memory, MiB", gateway.mib("VmHWM")?);
        }
    }
    figures.print();
    Ok(())
}

impl Caller {
    fn get(&self, path: &str) -> RequestBuilder {
        self.client.get(format!("{}{path}", self.url)).bearer_auth(&self.key)
    }

    fn post(&self, path: &str) -> RequestBuilder {
        self.client.post(format!("{}{path}", self.url)).bearer_auth(&self.key)
    }

    /// Answers with the count of the streams' updates, which goes on rising.
    async fn open(&self, opening: &[Value]) -> Result<Arc<AtomicUsize>> {
        for batch in opening.chunks(1000) {
            self.post("/batches").json(batch).send().await?.error_for_status()?;
        }
        let updates = Arc::new(AtomicUsize::new(0));
        for number in 1..=STREAMS {
            let request = self.get(&format!("/restaurants/bench%2F{number}")).header("Accept", "text/event-stream");
            let (mut stream, updates) = (request.send().await?.error_for_status()?, updates.clone());
            tokio::spawn(async move {
                while let Ok(Some(chunk)) = stream.chunk().await {
                    updates.fetch_add(chunk.starts_with(b"event: state").into(), Relaxed);
                }
            });
        }
        Ok(updates)
    }

    /// In milliseconds, quickest first. A refusal is an outcome too.
    async fn pace(&self, events: &[Value]) -> Result<Vec<f64>> {
        let (started, mut requests) = (Instant::now(), JoinSet::new());
        for (place, event) in events.iter().enumerate() {
            let (due, request) =
                (started + Duration::from_secs_f64(place as f64 / RATE as f64), self.post("/events").json(event));
            sleep_until(due).await;
            requests.spawn(async move {
                let body: Value = request.send().await?.json().await?;
                ensure!(body["type"].is_string() || body["outcome"].is_object(), "a reply had no outcome: {body}");
                Ok(due.elapsed().as_secs_f64() * 1000.0)
            });
        }
        let mut latencies = requests.join_all().await.into_iter().collect::<Result<Vec<_>>>()?;
        latencies.sort_by(f64::total_cmp);
        Ok(latencies)
    }
}
