//! Measures a gateway while a crowd follows one seat map, seats are held, and a host stand asks for its restaurant.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use anyhow::{Result, ensure};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::{Instant, sleep_until};

use crate::Size;
use crate::contender::{Contender, DAY_SECONDS, Process};
use crate::deployment::Deployment;
use crate::gateway::{self, ApiClient};
use crate::report::Figures;

const HOLDS_PER_SECOND: usize = 50;
const HOST_READS_PER_SECOND: u32 = 20;

/// Runs the section `viewers`.
pub fn measure(size: &Size) -> Result<()> {
    let runtime = tokio::runtime::Runtime::new()?;
    let deployment = Deployment::for_venue("cinema")?;
    let _box_office = Contender::Maitred.start(&deployment, "a", DAY_SECONDS, &[])?;
    let mut command = deployment.maitred(&["process", "restaurants", "--metrics-addr", "127.0.0.1:0"]);
    command.arg("--state-dir").arg(deployment.dir.path().join("b"));
    let mut restaurants = Process::start(command, deployment.dir.path().join("b.log"))?;
    // Each viewer has an address of its own, as a proxy would report it.
    let (gateway, api) = gateway::start(&deployment, &runtime, &["--proxies", "1"])?;
    restaurants.check_alive()?;
    runtime.block_on(open_venues(&api))?;
    // A gateway gives the public's streams a quarter of its open files, less a few.
    let files = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: files.maximum, ..files })?;
    let viewers = (size.restaurants / 2).min(files.maximum.map_or(usize::MAX, |most| most as usize / 4 - 100));
    let updates = runtime.block_on(follow_map(&api.address, viewers))?;

    let length = size.step * 2;
    let holds = (0..HOLDS_PER_SECOND * length.as_secs() as usize).map(|number| {
        json!({"event_id": number, "cinema_id": "bench/quay", "type": "hold", "booking_id": number, "user_id": number,
            "show_id": "s", "quantity": 2})
    });
    let holds = Vec::from_iter(holds);
    let (cpu_before, started) = (gateway.cpu_seconds()?, Instant::now());
    let (_, reads) = runtime
        .block_on(async { tokio::try_join!(api.pace(&holds, HOLDS_PER_SECOND), read_host_stand(&api, length)) })?;
    let seconds = started.elapsed().as_secs_f64();

    let mut figures = Figures::default();
    let mut add = |measure, value| figures.add(&format!("{viewers} viewers"), measure, value);
    add("Cores", (gateway.cpu_seconds()? - cpu_before) / seconds);
    add("Peak memory, MiB", gateway.memory_mib("VmHWM")?);
    add("Updates a second, to each viewer", updates.load(Relaxed) as f64 / seconds / viewers as f64);
    add("The host stand's median, ms", reads[reads.len() / 2]);
    add("The host stand's 99th percentile, ms", reads[reads.len() * 99 / 100]);
    crate::wait_until("an update for each viewer", || Ok(updates.load(Relaxed) >= viewers))?;
    figures.print();
    Ok(())
}

/// Opens a show of 3,000 seats, and a restaurant of 40 tables with 20 parties in line.
async fn open_venues(api: &ApiClient) -> Result<()> {
    let rows = Vec::from_iter((0..50).map(|row| json!({"row": format!("R{row}-"), "seats": 60})));
    let cinema = [
        json!({"type": "configure", "name": "Lumen", "city": "Cork", "timezone": "Europe/Dublin", "currency": "EUR",
            "screens": [{"id": "1", "rows": rows}]}),
        json!({"type": "schedule_show", "show_id": "s", "screen_id": "1", "movie": {"id": "m", "title": "Metropolis"},
            "starts_at": jiff::Timestamp::now().as_millisecond() + 86_400_000, "base_price": 1100}),
    ];
    let tables = Vec::from_iter((0..40).map(|id| json!({"id": id, "capacity": 4})));
    let joins = (0..60).map(|party| json!({"type": "join", "party_id": party, "size": 2}));
    let restaurant = [json!({"type": "configure", "tables": tables})].into_iter().chain(joins);
    let events = (cinema.into_iter().map(|event| ("cinema_id", "bench/quay", event)))
        .chain(restaurant.map(|event| ("restaurant_id", "bench/soho", event)));
    for (number, (field, id, mut event)) in events.enumerate() {
        (event[field], event["event_id"]) = (id.into(), format!("opening-{number}").into());
        api.post("/events").json(&event).send().await?.error_for_status()?;
    }
    Ok(())
}

/// Opens the streams, and returns the count of their updates, which goes on rising. They are bare sockets, since an
/// HTTP client for each would take more CPU than the gateway.
async fn follow_map(address: &str, viewers: usize) -> Result<Arc<AtomicUsize>> {
    let updates = Arc::new(AtomicUsize::new(0));
    for viewer in 0..viewers {
        let request = format!(
            "GET /v1/cinemas/bench%2Fquay/shows/s?changes=true HTTP/1.1\r\nHost: {address}\r\n\
             Accept: text/event-stream\r\nX-Forwarded-For: 10.0.{}.{}\r\n\r\n",
            viewer / 256,
            viewer % 256
        );
        let mut stream = TcpStream::connect(address).await?;
        stream.write_all(request.as_bytes()).await?;
        let mut status = [0; 12];
        stream.read_exact(&mut status).await?;
        ensure!(&status == b"HTTP/1.1 200", "a viewer got {}", status.escape_ascii());
        let updates = updates.clone();
        tokio::spawn(async move {
            let mut buffer = vec![0; 1 << 14];
            while let Ok(length @ 1..) = stream.read(&mut buffer).await {
                updates.fetch_add(memchr::memmem::find_iter(&buffer[..length], "event: seats").count(), Relaxed);
            }
        });
    }
    Ok(updates)
}

/// Asks on a fixed schedule, and returns the latencies in milliseconds, quickest first.
async fn read_host_stand(api: &ApiClient, length: Duration) -> Result<Vec<f64>> {
    let started = Instant::now();
    let mut latencies = Vec::new();
    for number in 0..HOST_READS_PER_SECOND * length.as_secs() as u32 {
        let due = started + Duration::from_secs(1) * number / HOST_READS_PER_SECOND;
        sleep_until(due).await;
        api.get("/restaurants/bench%2Fsoho").send().await?.error_for_status()?.bytes().await?;
        latencies.push(due.elapsed().as_secs_f64() * 1000.0);
    }
    latencies.sort_by(f64::total_cmp);
    Ok(latencies)
}
