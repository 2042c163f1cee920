//! Measures an on-sale in which a crowd queues at two gateways, one of which is killed when half is sold.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use futures_util::future::try_join_all;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;

use crate::Size;
use crate::contender::{Contender, DAY_SECONDS, Process};
use crate::deployment::Deployment;
use crate::gateway::{self, ApiClient};
use crate::report::Figures;

const SHOW: &str = "/v1/cinemas/bench%2Fquay/shows/s";
const SEATS_A_ROW: usize = 200;
const PER_MINUTE: usize = 24_000;
/// How many requests of each kind are under way at once.
const JOINING: usize = 1000;
const POLLING: usize = 32;
const BUYING: usize = 60;
/// While tickets are sold, those who are far back go on asking this often.
const POLLS_A_SECOND: u32 = 2000;

/// A visitor's browser, which goes to the other gateway if its own fails. It writes HTTP itself, since a library's
/// client would take more CPU than the gateway.
struct Browser {
    gateways: Arc<[String; 2]>,
    own: usize,
    stream: Option<BufReader<TcpStream>>,
}

/// Runs the section `waiting-room`.
pub fn measure(size: &Size) -> Result<()> {
    let files = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: files.maximum, ..files })?;
    let visitors = size.events / 10;
    let tickets = (visitors * 2 / 25).next_multiple_of(SEATS_A_ROW);
    let mut figures = Figures::default();
    for (name, is_reserved) in [("Unreserved", false), ("Seats", true)] {
        sell_out(visitors, tickets, is_reserved, &mut |measure, value| figures.add(name, measure, value))?;
    }
    println!("{visitors} visitors, {tickets} tickets\n");
    figures.print();
    Ok(())
}

fn sell_out(visitors: usize, tickets: usize, is_reserved: bool, add: &mut dyn FnMut(&str, f64)) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let deployment = Deployment::for_venue("cinema")?;
    let mut box_office = Contender::Maitred.start(&deployment, "a", DAY_SECONDS, &[])?;
    let payments = deployment.maitred(&["payments", "--payment-provider", "test"]);
    let _payments = Process::start(payments, deployment.dir.path().join("payments.log"))?;
    // Each visitor has an address of its own, as a proxy would report it.
    let flags = ["--proxies", "1", "--payment-provider", "test"];
    let (mut second, other_api) = gateway::start(&deployment, &runtime, &flags)?;
    let (first, api) = gateway::start(&deployment, &runtime, &flags)?;
    let gateways = Arc::new([api.address.clone(), other_api.address]);
    let browser = |own: usize| Browser { gateways: gateways.clone(), own: own % 2, stream: None };
    let send = |event| runtime.block_on(post(&api, event));

    let now = || jiff::Timestamp::now().as_millisecond();
    let rows =
        Vec::from_iter((0..tickets / SEATS_A_ROW).map(|row| json!({"row": format!("R{row}-"), "seats": SEATS_A_ROW})));
    send(
        json!({"type": "configure", "name": "Lumen", "city": "Cork", "timezone": "UTC", "currency": "EUR", "screens": [{"id": "1", "rows": rows}]}),
    )?;
    send(json!({
        "type": "schedule_show", "show_id": "s", "screen_id": "1", "movie": {"id": "m", "title": "Metropolis"}, "base_price": 1100,
        "starts_at": now() + 86_400_000, "sales_open_at": now() + 3_600_000, "capacity": (!is_reserved).then_some(tickets),
        "waiting_room": {"state": "paused", "per_minute": PER_MINUTE},
    }))?;

    // The early ones are too few to take all tickets, so that both orders are put to the test.
    let (early, started) = (tickets / 2, Instant::now());
    let mut queue = runtime.block_on(join(0..early, &browser))?;
    send(json!({"type": "amend_show", "show_id": "s", "sales_open_at": now()}))?;
    queue.extend(runtime.block_on(join(early..visitors / 2, &browser))?);
    add("A gateway's memory with half of the queue, MiB", first.memory_mib("VmRSS")?);
    queue.extend(runtime.block_on(join(visitors / 2..visitors, &browser))?);
    add("With all of it, MiB", first.memory_mib("VmRSS")?);
    add("Joins a second", visitors as f64 / started.elapsed().as_secs_f64());

    let (cpu_before, started) = (first.cpu_seconds()?, Instant::now());
    let queue = runtime.block_on(in_order_of_places(&queue, &browser))?;
    add("Polls a second, at one gateway", visitors as f64 / started.elapsed().as_secs_f64());
    add("Polls for each second of its CPU", visitors as f64 / (first.cpu_seconds()? - cpu_before));

    send(json!({"type": "amend_show", "show_id": "s", "waiting_room": {"state": "on"}}))?;
    let (next, latencies, started) = (AtomicUsize::new(0), Mutex::new(Vec::new()), Instant::now());
    runtime.block_on(async {
        let buyers = try_join_all((0..BUYING).map(|own| buy(browser(own), &queue, &next, &latencies)));
        let crowd = async {
            let (mut browser, mut is_killed) = (browser(0), false);
            for (number, ticket) in (0..).zip(queue.iter().rev().cycle()) {
                tokio::time::sleep_until((started + Duration::from_secs(1) * number / POLLS_A_SECOND).into()).await;
                browser.ask(&format!("GET {SHOW}/queue/{ticket}"), 0, None).await?;
                if !is_killed && next.load(Relaxed) > tickets / 2 {
                    is_killed = second.kill().map(|()| true)?;
                }
            }
            bail!("there is no crowd")
        };
        tokio::select! { sold = buyers => sold.map(drop), failed = crowd => failed }
    })?;
    add("Seconds to sell out", started.elapsed().as_secs_f64());
    let mut latencies = latencies.into_inner()?;
    latencies.sort_by(f64::total_cmp);
    add("A hold's or a payment's median, ms", latencies[latencies.len() / 2]);
    add("Its 99th percentile, ms", latencies[latencies.len() * 99 / 100]);
    ensure!(second.check_alive().is_err(), "the second gateway was not killed");
    deployment.await_caught_up(|| box_office.check_alive())?;
    check(&deployment, tickets)
}

async fn post(api: &ApiClient, mut event: Value) -> Result<()> {
    event["cinema_id"] = "bench/quay".into();
    api.post("/events").json(&event).send().await?.error_for_status()?;
    Ok(())
}

/// Returns the visitors' tickets.
async fn join(visitors: std::ops::Range<usize>, browser: &impl Fn(usize) -> Browser) -> Result<Vec<String>> {
    let share = async |own| {
        let (mut browser, mut tickets) = (browser(own), Vec::new());
        for visitor in visitors.clone().skip(own).step_by(JOINING) {
            let joined = browser.ask(&format!("POST {SHOW}/queue"), visitor, Some(json!({}))).await?;
            tickets.push(joined["ticket"].as_str().context("no ticket")?.to_owned());
        }
        anyhow::Ok(tickets)
    };
    Ok(try_join_all((0..JOINING).map(share)).await?.concat())
}

/// Polls once with each ticket, and checks that each has a place of its own.
async fn in_order_of_places(tickets: &[String], browser: &impl Fn(usize) -> Browser) -> Result<Vec<String>> {
    let share = async |own| {
        let (mut browser, mut places) = (browser(0), Vec::new());
        for (visitor, ticket) in tickets.iter().enumerate().skip(own).step_by(POLLING) {
            let turn = browser.ask(&format!("GET {SHOW}/queue/{ticket}"), visitor, None).await?;
            places.push((turn["ahead"].as_u64().context("no place")?, ticket.clone()));
        }
        anyhow::Ok(places)
    };
    let mut places = try_join_all((0..POLLING).map(share)).await?.concat();
    places.sort_unstable();
    ensure!(places.iter().map(|(place, _)| *place).eq(0..tickets.len() as u64), "two visitors have one place");
    Ok(places.into_iter().map(|(_, ticket)| ticket).collect())
}

/// Acts for one visitor after the other, each of whom buys a ticket, until one is told that there is none.
async fn buy(mut browser: Browser, queue: &[String], next: &AtomicUsize, latencies: &Mutex<Vec<f64>>) -> Result<()> {
    loop {
        let place = next.fetch_add(1, Relaxed);
        let ticket = &queue[place];
        loop {
            match browser.ask(&format!("GET {SHOW}/queue/{ticket}"), place, None).await?["state"].as_str() {
                Some("let_in") => break,
                Some("sold_out") => return Ok(()),
                _ => tokio::time::sleep(Duration::from_millis(100)).await,
            }
        }
        let started = Instant::now();
        let held = browser
            .ask(&format!("POST {SHOW}/holds"), place, Some(json!({"quantity": 1, "queue_ticket": ticket})))
            .await?;
        let (held_at, link) =
            (Instant::now(), held["link"].as_str().and_then(|link| link.rsplit('/').next()).context("no link")?);
        browser.ask(&format!("POST /v1/bookings/{link}/pay"), place, Some(json!({"method": "card"}))).await?;
        let times = [held_at - started, held_at.elapsed()].map(|time| time.as_secs_f64() * 1000.0);
        latencies.lock().expect("no panic holds the lock").extend(times);
    }
}

/// Checks that exactly the first places of the queue have tickets, and that the audit passes.
fn check(deployment: &Deployment, tickets: usize) -> Result<()> {
    let (mut places, mut confirmed) = (Vec::new(), 0);
    deployment.read("cinema-outcomes", |outcome: Value| {
        places.extend(outcome["queue_place"].as_u64().filter(|_| outcome["type"] == "held"));
        confirmed += usize::from(outcome["type"] == "confirmed");
    })?;
    places.sort_unstable();
    ensure!(confirmed == tickets && places.into_iter().eq(0..tickets as u64), "{confirmed} were sold, or not in order");
    let audit = deployment.maitred(&["audit"]).output()?;
    ensure!(audit.status.success(), "{}", String::from_utf8_lossy(&audit.stdout));
    Ok(())
}

impl Browser {
    /// Repeats a request, with the same key, until it succeeds. `start` is its method and its path.
    async fn ask(&mut self, start: &str, visitor: usize, body: Option<Value>) -> Result<Value> {
        let [_, a, b, c] = (visitor as u32).to_be_bytes();
        let body = body.map(|body| body.to_string()).unwrap_or_default();
        let request = format!(
            "{start} HTTP/1.1\r\nHost: bench\r\nX-Forwarded-For: 10.{a}.{b}.{c}\r\nIdempotency-Key: visitor-{visitor:016}\r\n\
             Content-Length: {}\r\n\r\n{body}",
            body.len()
        );
        let mut last = String::new();
        for _ in 0..200 {
            match self.exchange(&request).await {
                Ok((true, reply)) => return Ok(serde_json::from_slice(&reply)?),
                // One gateway may not yet know of what the other has just answered.
                Ok((false, reply)) => last = String::from_utf8_lossy(&reply).into(),
                Err(_) => (self.own, self.stream) = (1 - self.own, None),
            }
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
        bail!("{start} keeps failing: {last}")
    }

    /// Returns whether the status is 200, and the body.
    async fn exchange(&mut self, request: &str) -> Result<(bool, Vec<u8>)> {
        let stream = match &mut self.stream {
            Some(stream) => stream,
            none => none.insert(BufReader::new(TcpStream::connect(&self.gateways[self.own]).await?)),
        };
        stream.write_all(request.as_bytes()).await?;
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            ensure!(stream.read_line(&mut head).await? > 0, "the gateway has hung up");
        }
        let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")).context("no length")?;
        let mut body = vec![0; length.parse()?];
        stream.read_exact(&mut body).await?;
        Ok((head.starts_with("HTTP/1.1 200"), body))
    }
}
