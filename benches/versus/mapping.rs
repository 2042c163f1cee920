//! Measures how many of Tock's reservations a second `maitred connect` turns into events, on one core.
//!
//! That core does everything but the broker's work: it reads the chain's topic, runs the mapping in its child process
//! under its limits, checks and encodes each event, and writes it.

use std::fs;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, ensure};
use rdkafka::admin::{AdminClient, AdminOptions, NewTopic, TopicReplication};
use rdkafka::client::DefaultClientContext;
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};
use serde_json::Value;

use crate::contender::Process;
use crate::deployment::{CHAINS_OWN, Deployment, EVENTS, PARTITIONS, REQUEST_TIMEOUT, client};
use crate::report::{Figures, RATE};
use crate::{Size, wait_until};

const MAPPING: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/mappings/tock.jq");
const SAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/mappings/tock.jsonl");

/// Runs the section `mapping`.
pub fn measure(size: &Size) -> Result<()> {
    let documents = size.events / 5;
    let mut figures = Figures::default();
    for _ in 0..size.runs {
        // All of the documents are written before `connect` starts.
        let deployment = Deployment::new()?;
        let topic = deployment.topic(CHAINS_OWN);
        write_documents(&topic, documents, size.restaurants)?;
        let sources = deployment.dir.path().join("sources.toml");
        fs::write(&sources, format!("[sources.tock]\nchain = 'bistro'\nmapping = '{MAPPING}'\ntopic = '{topic}'\n"))?;

        let connect = deployment.maitred(&["connect", "--metrics-addr", "127.0.0.1:0"]);
        let mut pinned = Command::new("taskset");
        pinned
            .args(["--cpu-list", "0"])
            .arg(connect.get_program())
            .args(connect.get_args())
            .arg("--sources")
            .arg(sources);
        let mut connect = Process::start(pinned, deployment.dir.path().join("connect.log"))?;

        // The clock starts at the first events, so that joining the group is not counted.
        let mut await_events = |least: usize| -> Result<(usize, Instant)> {
            let mut written = 0;
            wait_until("the events", || {
                connect.check_alive()?;
                ensure!(deployment.ends("dead-letters")?.iter().all(|end| *end == 0), "a document did not map");
                written = deployment.ends(EVENTS)?.iter().sum::<i64>() as usize;
                Ok(written >= least)
            })?;
            Ok((written, Instant::now()))
        };
        let (at_start, started) = await_events(1)?;
        let (at_end, ended) = await_events(documents)?;
        ensure!(at_end == documents, "{documents} documents gave {at_end} events");
        figures.add("maitred connect", RATE, (at_end - at_start) as f64 / (ended - started).as_secs_f64());
    }
    figures.print();
    Ok(())
}

/// Creates the chain's topic, and fills it with copies of the sample's first reservation that all differ.
fn write_documents(topic: &str, count: usize, restaurants: usize) -> Result<()> {
    let admin: AdminClient<DefaultClientContext> = client().create()?;
    let new_topic = NewTopic::new(topic, PARTITIONS, TopicReplication::Fixed(1));
    let options = AdminOptions::new();
    let created = admin.create_topics([&new_topic], &options);
    let result = tokio::runtime::Builder::new_current_thread().build()?.block_on(created)?.remove(0);
    result.map_err(|(_, code)| anyhow!("cannot create {topic}: {code}"))?;

    let mut document: Value = serde_json::from_str(fs::read_to_string(SAMPLE)?.lines().next().unwrap_or_default())?;
    let producer: BaseProducer = client().set("linger.ms", "20").create()?;
    for number in 0..count {
        let restaurant = format!("r{}", number % restaurants);
        document["id"] = number.to_string().into();
        document["business"]["domainName"] = restaurant.as_str().into();
        let json = document.to_string();
        while producer.send(BaseRecord::to(topic).key(&restaurant).payload(&json)).is_err() {
            producer.poll(Duration::from_millis(1));
        }
    }
    Ok(producer.flush(REQUEST_TIMEOUT)?)
}
