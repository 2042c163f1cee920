use std::io::{Write, stdout};
use std::ops::ControlFlow;
use std::path::Path;
use std::time::Duration;

use anyhow::Context;
use rdkafka::Message;
use tokio::runtime::Handle;
use tokio::task::JoinSet;

use super::crowds::{Crowd, Story};
use super::flags::Dedup;
use super::service::Service;
use crate::acquirers::Acquirer;
use crate::cinema::Cinema;
use crate::engine::{self, Formats, Machine, Partitioner, Routing};
use crate::kafka::{Cluster, Embedded, Outlet, Reader, Role};
use crate::processor::{self, Options};
use crate::providers::Provider;
use crate::restaurant::Restaurant;
use crate::simulation::{BoxOffice, Evening, Plan};
use crate::texts::Texts;
use crate::values::Time;
use crate::wire::Format;
use crate::workers::{self, Cashier, Courier, Limits, Outbox, SmsSender};

const ROUTING: Routing = Routing { partitions: 2, partitioner: Partitioner::Murmur2 };
const ROOM_FOR_DEAD_LETTERS: usize = 1_000_000;

#[derive(clap::Args)]
pub struct Args {
    /// Stop after this long [default: at Ctrl-C]
    #[arg(long, env = "MAITRED_SECONDS")]
    seconds: Option<u32>,

    /// The same seed brings the same guests
    #[arg(long, env = "MAITRED_SEED", default_value_t = 1)]
    seed: u64,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let (service, broker) = (Service::unwatched()?, Embedded::start(&super::setup::all_roles(), ROUTING.partitions)?);
    let state_dir = tempfile::tempdir().context("cannot make a temporary directory")?;
    writeln!(
        stdout(),
        "Three simulated restaurants, at a minute every 0.4 s, and a cinema, on the real processors and workers.\n\
         The broker is embedded and nothing is kept. Payments are tests, and move no money. Ctrl-C stops it.\n"
    )?;

    let opens_at = Time::now();
    let evening = Evening::new(Plan {
        seed: args.seed,
        restaurants: 3,
        tables: 5,
        opens_at,
        minute_ms: 400.0,
        crowd: 1.8,
        patience: 1.0,
        unevenness: 0.1,
        busiest_share: None,
        deadlines: true,
        // Its minutes are too short for the meal lengths that a restaurant starts with.
        quotes: false,
    });
    let closes_at = args.seconds.map(|seconds| opens_at.plus_seconds(seconds));
    let mut stage = Stage { service, cluster: broker.cluster, opens_at, closes_at, parts: JoinSet::new() };
    stage.process::<Restaurant>(state_dir.path());
    stage.process::<Cinema>(state_dir.path());
    stage.employ(SmsSender::new(Provider::Console, Texts::default(), Limits::DEFAULT));
    stage.employ(Cashier::new(Acquirer::Test, Format::Avro, Cashier::DEFAULT_CONCURRENCY));
    stage.entertain(evening);
    stage.entertain(BoxOffice::new(args.seed, opens_at));
    stage.parts.join_all().await.into_iter().collect()
}

struct Stage {
    service: Service,
    cluster: Cluster,
    opens_at: Time,
    closes_at: Option<Time>,
    parts: JoinSet<anyhow::Result<()>>,
}

impl Stage {
    /// When one part ends, all do.
    fn add(&mut self, part: impl FnOnce(&Service, Cluster) -> anyhow::Result<()> + Send + 'static) {
        let (service, cluster) = (self.service.clone(), self.cluster.clone());
        let work = move |service: Service| {
            let _stop_the_rest = service.stop.drop_guard_ref();
            part(&service, cluster)
        };
        self.parts.spawn(async move { service.run(work).await });
    }

    fn process<M: Machine>(&mut self, dir: &Path) {
        let state_dir = dir.join(M::VENUE);
        self.add(move |service, cluster| {
            let engine = engine::Config {
                routing: ROUTING,
                input_topic_id: "".into(),
                accept_input_loss: false,
                dedup_window_ms: i64::from(Dedup::DEFAULT_SECONDS) * 1000,
                formats: Formats::without_registry(Format::Avro),
            };
            let options = Options {
                cluster,
                state_dir,
                engine,
                room_for_dead_letters: ROOM_FOR_DEAD_LETTERS,
                snapshot_interval: Duration::from_secs(10),
                scrub_interval: Duration::from_secs(1500),
                max_chains: 3,
                registry: None,
                worker_id: None,
                watch_topics: false,
            };
            Ok(processor::run::<M>(options, service.health.clone(), &service.stop)?)
        });
    }

    fn employ(&mut self, courier: impl Courier) {
        let runtime = Handle::current();
        self.add(move |service, cluster| {
            let outbox =
                Outbox { courier, registry: None, cluster, room_for_dead_letters: ROOM_FOR_DEAD_LETTERS, runtime };
            Ok(workers::run(outbox, &service.health, &service.stop)?)
        });
    }

    /// Sends a crowd's events, and shows it what the processor has decided.
    fn entertain<M: Machine>(&mut self, mut crowd: impl Crowd<Venue = M>) {
        let (opens_at, closes_at) = (self.opens_at, self.closes_at);
        self.add(move |service, cluster| {
            let [events, outcomes] = [Role::Events, Role::Outcomes].map(|role| cluster.topic(role(M::VENUE)));
            let (outlet, mut printed) = (Outlet::ordered(&cluster)?, Ok(()));
            outlet.warm_up(&events);
            Reader::new(&cluster, "demo")?.follow(&outcomes, 0..ROUTING.partitions, |record| {
                if let Some(outcome) = record.and_then(|record| M::outcome_codec().decode(record.payload()).ok()) {
                    let Story { at, venue_id, kind, words } = crowd.hear(outcome);
                    let seconds = at.ms_since(opens_at) as f64 / 1000.0;
                    printed = writeln!(stdout(), "{seconds:>6.1} s  {venue_id:<12} {kind:<16} {words}");
                }
                while let Some((key, event)) = crowd.next_event(Time::now()) {
                    let mut value = Vec::new();
                    M::event_codec().encode(&event, Format::Avro, &mut value);
                    outlet.send(&events, ROUTING.partition_of(key.as_bytes()), key.as_bytes(), &value, drop);
                }
                let is_over = service.stop.is_cancelled() || closes_at.is_some_and(|at| Time::now() >= at);
                if is_over || printed.is_err() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
            })?;
            Ok(printed?)
        });
    }
}
