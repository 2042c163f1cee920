//! `demo` runs every service in one process, on an embedded broker, with simulated guests.

use std::io::{Write, stdout};
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use rdkafka::Message;
use serde_json::Value;
use tokio::net::TcpListener;
use tokio::runtime::Handle;
use tokio::task::JoinSet;

use super::flags::Dedup;
use super::service::Service;
use crate::engine::{self, Formats, Partitioner, Routing};
use crate::gateway::{self, KeyHolder, KeyRole, Keys};
use crate::history;
use crate::outside::database::Database;
use crate::outside::kafka::{Cluster, EmbeddedBroker, Producer, Reader, Role, TopicFacts};
use crate::outside::payments::PaymentProvider;
use crate::outside::telemetry::Health;
use crate::processor;
use crate::rule_sets::{self, Listed};
use crate::rules::RuleSet;
use crate::rules::demo::{Demo, Story, VISITORS_CHAIN};
use crate::texts::Links;
use crate::values::Time;
use crate::wire::Format;
use crate::workers::{self, Console, Handler, HistoryWorker, InputTopic, PaymentHandler, WorkerOptions};

const ROUTING: Routing = Routing { partitions: 2, partitioner: Partitioner::Murmur2 };
const ROOM_FOR_DEAD_LETTERS: usize = 1_000_000;
const DEDUP_WINDOW_MS: i64 = Dedup::DEFAULT_SECONDS as i64 * 1000;
/// The story soon scrolls the addresses away, so they are printed again this often.
const ADDRESS_INTERVAL: Duration = Duration::from_secs(10);

#[derive(clap::Args)]
pub struct Args {
    /// Stop after this long [default: at Ctrl-C]
    #[arg(long, env = "MAITRED_SECONDS")]
    seconds: Option<u32>,
    /// The same seed brings the same guests
    #[arg(long, env = "MAITRED_SEED", default_value_t = 1)]
    seed: u64,
    /// Where to serve the pages [default: any free port on loopback]
    #[arg(
        long,
        env = "MAITRED_LISTEN",
        default_value = "127.0.0.1:0",
        hide_default_value = true,
        value_name = "HOST:PORT"
    )]
    listen: String,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let service = Service::unwatched()?;
    let broker = EmbeddedBroker::start(&rule_sets::all_topics(), ROUTING.partitions)?;
    let state_dir = tempfile::tempdir().context("cannot make a temporary directory")?;
    let listener = super::gateway::listen(&args.listen).await?;
    let links = Links::new(format!("http://{}", listener.local_addr()?), &rand::random::<[u8; 32]>());
    let holder = KeyHolder {
        name: "demo".into(),
        chain: VISITORS_CHAIN.into(),
        role: KeyRole::System,
        venues: None,
        expires_at: None,
    };
    let (key, keys) = Keys::generate(holder).map_err(anyhow::Error::msg)?;

    let opens_at = Time::now();
    let demos = Vec::from_iter(rule_sets::all().filter_map(|rules| Some((rules, rules.demo(args.seed, opens_at)?))));
    let pages = demos.iter().flat_map(|(_, demo)| (demo.pages)(&links, &key));
    let addresses = String::from_iter(pages.map(|(title, address)| format!("{title:<12}  {address}\n")));
    writeln!(
        stdout(),
        "Three simulated restaurants, at a minute every 0.4 s, a cinema, a hotel and an airline, on the real processors.\n\
         The broker is embedded and nothing is kept. Payments are tests, and move no money. Ctrl-C stops it.\n\
         A fourth restaurant is yours to run, and a second cinema, hotel and airline sell to you:\n\n{addresses}"
    )?;
    tokio::spawn(keep_printing(addresses, service.clone()));

    let closes_at = args.seconds.map(|seconds| opens_at.plus_seconds(seconds));
    let mut parts = Parts { service, cluster: broker.cluster, opens_at, closes_at, running: JoinSet::new() };
    for listed in rule_sets::ALL.iter() {
        parts.add_processor(listed, state_dir.path());
    }
    let mut texts = rule_sets::texts();
    texts.links = Some(links.clone());
    parts.add_worker(Console { texts, opt_outs: Arc::default() });
    let paying = rule_sets::all().filter(|rules| rules.takes_payments());
    let inputs = paying.map(|rules| InputTopic { rules, format: Format::Avro }).collect();
    parts.add_worker(PaymentHandler::new(PaymentProvider::Test, inputs, PaymentHandler::DEFAULT_CONCURRENCY));
    let history = state_dir.path().join("history.sqlite").display().to_string();
    parts.add_history(Database::for_writing(&history)?);
    let keys = Keys::new(move || Ok(keys.clone())).map_err(anyhow::Error::msg)?;
    parts.add_gateway(listener, keys, links, Database::for_reading(&history)?);
    for (rules, demo) in demos {
        parts.add_guests(rules, demo);
    }
    parts.running.join_all().await.into_iter().collect()
}

async fn keep_printing(addresses: String, service: Service) {
    while service.stop.run_until_cancelled(tokio::time::sleep(ADDRESS_INTERVAL)).await.is_some() {
        writeln!(stdout(), "\n{addresses}").ok();
    }
}

/// The services and crowds of the demo, each on a thread of its own. When one ends, all do.
struct Parts {
    service: Service,
    cluster: Cluster,
    opens_at: Time,
    closes_at: Option<Time>,
    running: JoinSet<anyhow::Result<()>>,
}

impl Parts {
    fn add(&mut self, part: impl FnOnce(&Service, Cluster) -> anyhow::Result<()> + Send + 'static) {
        let service = self.service.clone();
        let cluster = self.cluster.clone();
        let work = move |service: Service| {
            let _stop_the_rest = service.stop.drop_guard_ref();
            part(&service, cluster)
        };
        self.running.spawn(async move { service.run(work).await });
    }

    fn add_processor(&mut self, listed: &'static Listed, dir: &Path) {
        let state_dir = dir.join(listed.rules.venue());
        self.add(move |service, cluster| {
            let engine = engine::Config {
                routing: ROUTING,
                input_topic_id: "".into(),
                accept_input_loss: false,
                dedup_window_ms: DEDUP_WINDOW_MS,
                formats: Formats::without_registry(Format::Avro),
                quarantine: engine::Quarantine::new(ROUTING.partitions),
            };
            let options = processor::Options {
                cluster,
                state_dir,
                engine,
                room_for_dead_letters: ROOM_FOR_DEAD_LETTERS,
                snapshot_interval: Duration::from_secs(10),
                scrub_interval: Duration::from_secs(1500),
                step_limit: Duration::from_secs(60),
                max_chains: 3,
                loops: 1,
                registry: None,
                worker_id: None,
                keeps_standbys: false,
                write_format: None,
                is_embedded: true,
            };
            Ok((listed.run_processor)(options, service.health.clone(), &service.stop)?)
        });
    }

    fn add_worker(&mut self, handler: impl Handler) {
        let runtime = Handle::current();
        self.add(move |service, cluster| {
            let options = WorkerOptions {
                handler,
                registry: None,
                cluster,
                room_for_dead_letters: ROOM_FOR_DEAD_LETTERS,
                runtime,
            };
            Ok(workers::run(options, &service.health, &service.stop)?)
        });
    }

    fn add_history(&mut self, database: Database) {
        let runtime = Handle::current();
        self.add(move |service, cluster| {
            let topics = super::history::topics(|_| Ok(TopicFacts { id: "".into(), partitions: ROUTING.partitions }))?;
            let story_ms = i64::from(super::history::DEFAULT_STORY_DAYS) * 86_400_000;
            HistoryWorker { cluster, registry: None, database, topics, story_ms, runtime }
                .run(&service.health, &service.stop)
        });
    }

    fn add_gateway(&mut self, listener: TcpListener, keys: Keys, links: Links, history: Database) {
        let runtime = Handle::current();
        self.add(move |service, cluster| {
            let options = gateway::Options {
                cluster,
                registry: None,
                routing: ROUTING,
                sites: rule_sets::ALL.iter().map(|listed| (listed.site, Format::Avro)).collect(),
                dedup_window_ms: DEDUP_WINDOW_MS,
                seeks_by_time: false,
                history,
                topics_with_phones: Vec::new(),
                answer_timeout: Duration::from_secs(3),
                limits: gateway::Limits::DEFAULT,
                keys,
                links,
                texts: rule_sets::texts(),
                twilio_secrets: Vec::new(),
                payment_provider: Some(PaymentProvider::Test),
                chain_webhooks: None,
            };
            // The other parts share the service's health, and say when they themselves are ready.
            let own = Service { health: Health::default(), stop: service.stop.clone() };
            super::gateway::open(options, listener, &own, &runtime)
        });
    }

    /// Opens the visitor's own venue, and then sends a crowd's events and shows it what the processor has decided.
    fn add_guests(&mut self, rules: &'static dyn RuleSet, Demo { mut crowd, showroom_id, showroom, past, .. }: Demo) {
        let Self { opens_at, closes_at, .. } = *self;
        self.add(move |service, cluster| {
            let events = cluster.topic(Role::Events(rules.venue()));
            let outcomes = cluster.topic(Role::Outcomes(rules.venue()));
            let producer = Producer::ordered(&cluster)?;
            producer.warm_up(&events);
            let send = |key: &[u8], value: &[u8]| producer.send(&events, ROUTING.partition_of(key), key, value, drop);
            for (number, mut event) in showroom.into_iter().enumerate() {
                event["event_id"] = Value::from(format!("showroom-{number}"));
                if rules.key_in(&event).is_none() {
                    event[rules.id_field()] = showroom_id.into();
                }
                let event = rules.check_event(event.to_string().as_bytes(), Format::Avro)?;
                send(event.venue_id.as_bytes(), &event.value);
            }
            let (topic, key) = (cluster.topic(Role::History), showroom_id.as_bytes());
            for record in past {
                producer.send(
                    &topic,
                    ROUTING.partition_of(key),
                    key,
                    &history::RECORDS.to_bytes(&record, Format::Avro),
                    drop,
                );
            }
            let mut printed = Ok(());
            Reader::new(&cluster, "demo")?.follow(&outcomes, 0..ROUTING.partitions, |record| {
                let record =
                    record.filter(|record| !record.key().unwrap_or_default().starts_with(VISITORS_CHAIN.as_bytes()));
                if let Some(Story { at, venue_id, kind, words }) =
                    record.and_then(|record| crowd.on_outcome(record.payload().into()))
                {
                    let seconds = at.ms_since(opens_at) as f64 / 1000.0;
                    printed = writeln!(stdout(), "{seconds:>6.1} s  {venue_id:<12} {kind:<16} {words}");
                }
                while let Some((key, value)) = crowd.next_event(Time::now()) {
                    send(key.as_bytes(), &value);
                }
                let is_over = service.stop.is_cancelled() || closes_at.is_some_and(|at| Time::now() >= at);
                if is_over || printed.is_err() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
            })?;
            Ok(printed?)
        });
    }
}
