use std::io::{self, Write, stdout};
use std::ops::ControlFlow;
use std::time::Duration;

use anyhow::Context;
use rdkafka::Message;
use tokio::runtime::Handle;

use super::flags::Dedup;
use super::service::Service;
use crate::engine::{self, Formats, Machine, Partitioner, Routing};
use crate::kafka::{Cluster, Embedded, Outlet, Reader, Role};
use crate::processor::{self, Options};
use crate::providers::Provider;
use crate::restaurant::outcome::{CANCELLED, CONFIGURED, EXPIRED, EXTENDED, FINISHED, OFFERED, QUEUED, SEATED};
use crate::restaurant::{EVENTS, OUTCOMES, Outcome, Restaurant};
use crate::simulation::{Evening, Plan};
use crate::texts::Texts;
use crate::values::Time;
use crate::wire::Format;
use crate::workers::{self, Limits, Outbox, SmsSender};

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
    let service = Service::unwatched()?;
    let broker = Embedded::start(&Role::all_for(Restaurant::VENUE), ROUTING.partitions)?;
    let state_dir = tempfile::tempdir().context("cannot make a temporary directory")?;
    writeln!(
        stdout(),
        "Three simulated restaurants, at a minute every 0.4 s, on the real processor and SMS sender.\n\
         The broker is embedded and nothing is kept. Ctrl-C stops it.\n"
    )?;

    let cluster = || broker.cluster.clone();
    let engine = engine::Config {
        routing: ROUTING,
        input_topic_id: "".into(),
        accept_input_loss: false,
        dedup_window_ms: i64::from(Dedup::DEFAULT_SECONDS) * 1000,
        formats: Formats::without_registry(Format::Avro),
    };
    let options = Options {
        cluster: cluster(),
        state_dir: state_dir.path().to_owned(),
        engine,
        room_for_dead_letters: ROOM_FOR_DEAD_LETTERS,
        snapshot_interval: Duration::from_secs(10),
        scrub_interval: Duration::from_secs(1500),
        max_chains: 3,
        registry: None,
        worker_id: None,
        watch_topics: false,
    };
    let courier = SmsSender::new(Provider::Console, Texts::default(), Limits::DEFAULT);
    let outbox = Outbox {
        courier,
        registry: None,
        cluster: cluster(),
        room_for_dead_letters: ROOM_FOR_DEAD_LETTERS,
        runtime: Handle::current(),
    };
    let guests = cluster();
    let (processor, sender, guests) = tokio::join!(
        service.run(move |Service { health, stop }| {
            let _stop_the_rest = stop.drop_guard_ref();
            processor::run::<Restaurant>(options, health, &stop)
        }),
        service.run(move |Service { health, stop }| {
            let _stop_the_rest = stop.drop_guard_ref();
            workers::run(outbox, &health, &stop)
        }),
        service.run(move |service| {
            let _stop_the_rest = service.stop.drop_guard_ref();
            entertain(&guests, &args, &service)
        }),
    );
    processor.and(sender).and(guests)
}

/// Sends the guests' events, and shows them what the processor has decided.
fn entertain(cluster: &Cluster, args: &Args, service: &Service) -> anyhow::Result<()> {
    let opens_at = Time::now();
    let closes_at = args.seconds.map(|seconds| opens_at.plus_seconds(seconds));
    let mut evening = Evening::new(Plan {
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
    });
    let (outlet, events) = (Outlet::ordered(cluster)?, cluster.topic(Role::Events(Restaurant::VENUE)));
    outlet.warm_up(&events);
    let mut printed = Ok(());
    Reader::new(cluster, "demo")?.follow(
        &cluster.topic(Role::Outcomes(Restaurant::VENUE)),
        0..ROUTING.partitions,
        |record| {
            if let Some(outcome) = record.and_then(|record| OUTCOMES.decode(record.payload()).ok()) {
                evening.observe(&outcome);
                printed = narrate(&outcome, opens_at);
            }
            while let Some(event) = evening.next_by(Time::now()) {
                let (key, mut value) = (event.restaurant_id.0.as_bytes(), Vec::new());
                EVENTS.encode(&event, Format::Avro, &mut value);
                outlet.send(&events, ROUTING.partition_of(key), key, &value, drop);
            }
            let is_over = service.stop.is_cancelled() || closes_at.is_some_and(|at| Time::now() >= at);
            if is_over || printed.is_err() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        },
    )?;
    Ok(printed?)
}

fn narrate(outcome: &Outcome, opens_at: Time) -> io::Result<()> {
    let party = outcome.party_id.as_deref().unwrap_or_default();
    let table = outcome.table_id.as_deref().unwrap_or_default();
    let hold = outcome.expires_at.map_or(0, |end| end.ms_since(outcome.at) / 1000);
    let story = match outcome.kind.as_str() {
        CONFIGURED => "the doors open".to_owned(),
        QUEUED => format!("{party}, a party of {}, joins the line", outcome.size.unwrap_or_default()),
        OFFERED => format!("{table} is held for {party} for {hold} s"),
        EXTENDED => format!("{party} is on the way, and has {hold} s"),
        SEATED => format!("{party} sits down at {table}"),
        FINISHED => format!("{party} leaves {table}"),
        CANCELLED => format!("{party} walks away"),
        EXPIRED => format!("{party} did not come, so {table} is free again"),
        _ => outcome.message.clone().unwrap_or_default(),
    };
    let seconds = outcome.at.ms_since(opens_at) as f64 / 1000.0;
    writeln!(stdout(), "{seconds:>6.1} s  {:<12} {:<10} {story}", outcome.restaurant_id, outcome.kind)
}
