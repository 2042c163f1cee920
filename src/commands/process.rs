//! `process` runs the stream processors of one or more rule sets. They share nothing but the process, and end together.

use std::path::PathBuf;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use anyhow::ensure;
use clap::builder::{BoolishValueParser, PossibleValue, PossibleValuesParser, TypedValueParser};
use clap::value_parser;
use tokio::runtime::Handle;
use tokio::task::JoinSet;

use super::flags::{Dedup, Kafka, PartitionerFlag};
use super::publisher::event_framing;
use super::service::{self, Service};
use crate::engine::changelog::FORMAT;
use crate::engine::{self, Formats, Quarantine, Routing};
use crate::outside::kafka::{self, Admin, Cluster, Role};
use crate::outside::registry::{self, Registry};
use crate::processor::Options;
use crate::rule_sets::{self, Listed};
use crate::rules::RuleSet;
use crate::wire::Format;
use crate::{history, notification, payment};

/// Each loop has its own connections and transactions, so more would mostly load the brokers.
const MAX_LOOPS_BY_DEFAULT: usize = 8;

#[derive(clap::Args)]
pub struct Args {
    /// Which rules to run; several can share one process
    #[arg(required = true, value_parser = rule_set_parser())]
    venues: Vec<&'static Listed>,

    /// This worker's own directory; it makes restarts fast, and can always be rebuilt. Several rule sets each get a folder in it [default: one for each rule set, such as maitred-state or maitred-cinema-state]
    #[arg(long, env = "MAITRED_STATE_DIR", value_name = "DIR")]
    state_dir: Option<PathBuf>,

    /// A name that no other worker has; with it, one that has lost its disk resumes without a timeout
    #[arg(long, env = "MAITRED_WORKER_ID", value_name = "NAME", value_parser = parse_worker_id)]
    worker_id: Option<String>,

    /// How many loops share this worker's partitions; at most 64, and one for each partition [default: one for each core, up to 8]
    #[arg(long, env = "MAITRED_LOOPS", value_name = "N", value_parser = value_parser!(u8).range(1..=64))]
    loops: Option<u8>,

    /// Keep no other worker's partitions warm; that saves memory, and makes a failover slower
    #[arg(long, env = "MAITRED_NO_STANDBYS", value_parser = BoolishValueParser::new())]
    no_standbys: bool,

    /// Says that the state may move to this format, which older releases cannot read, once their workers have gone
    #[arg(long, env = "MAITRED_WRITE_FORMAT", value_name = "N", value_parser = value_parser!(u8).range(i64::from(FORMAT)..=i64::from(FORMAT)))]
    write_format: Option<u8>,

    /// How outcomes, notifications and payment orders are written
    #[arg(long, env = "MAITRED_OUTPUT_FORMAT", default_value = "avro")]
    output_format: Format,

    /// How far the state directory may fall behind; a crash reads about that much changelog
    #[arg(long, env = "MAITRED_SNAPSHOT_SECONDS", default_value_t = 10, value_name = "SECONDS")]
    snapshot_seconds: u32,

    /// How often the state directory and the changelog are rid of guests who have left
    #[arg(long, env = "MAITRED_SCRUB_SECONDS", default_value_t = 1500, value_name = "SECONDS", value_parser = value_parser!(u32).range(1..))]
    scrub_seconds: u32,

    /// A record that takes the rules more CPU than this is dead-lettered
    #[arg(long, env = "MAITRED_MAX_STEP_SECONDS", default_value_t = 10, value_name = "SECONDS", value_parser = value_parser!(u32).range(1..=60))]
    max_step_seconds: u32,
    /// How many chains have metrics of their own; the rest are summed as /others
    #[arg(long, env = "MAITRED_MAX_CHAINS", default_value_t = 200, value_name = "N")]
    max_chains: usize,

    /// Go on although unread events were deleted, or the input topic was recreated
    #[arg(long, env = "MAITRED_ACCEPT_INPUT_LOSS", value_parser = BoolishValueParser::new())]
    accept_input_loss: bool,

    #[command(flatten)]
    dedup: Dedup,

    #[command(flatten)]
    hashing: PartitionerFlag,

    #[command(flatten)]
    service: service::Flags,

    #[command(flatten)]
    kafka: Kafka,
}

fn rule_set_parser() -> impl TypedValueParser<Value = &'static Listed> {
    let names = rule_sets::all().map(|rules| PossibleValue::new(rules.plural()).help(rules.summary()));
    PossibleValuesParser::new(names).map(|name| rule_set_named(&name))
}

fn rule_set_named(name: &str) -> &'static Listed {
    rule_sets::ALL.iter().find(|listed| listed.rules.plural() == name).expect("the name is from the list")
}

fn parse_worker_id(text: &str) -> Result<String, &'static str> {
    if text.is_empty() { Err("it is empty") } else { kafka::legal_name(text) }
}

pub async fn run(mut args: Args) -> anyhow::Result<()> {
    args.venues.sort_by_key(|listed| listed.rules.plural());
    args.venues.dedup_by_key(|listed| listed.rules.plural());
    let names = Vec::from_iter(args.venues.iter().map(|listed| listed.rules.plural()));
    let whole = Service::start(&names, &args.service).await?;
    let args = Arc::new(args);
    let mut running = JoinSet::new();
    for listed in args.venues.clone() {
        let (args, runtime) = (args.clone(), Handle::current());
        let work = move |service: Service| {
            let Some(options) = options(listed.rules, &args, &service, &runtime)? else { return Ok(()) };
            anyhow::Ok((listed.run_processor)(options, service.health, &service.stop)?)
        };
        let part = Service { health: whole.health.add_part(), stop: whole.stop.clone() };
        running.spawn(async move {
            let _stop_the_rest = part.stop.drop_guard_ref();
            part.run(work).await
        });
    }
    running.join_all().await.into_iter().collect()
}

/// Nothing would scrub a store that no worker opens, so a change in the number of rule sets must not leave one behind.
fn state_dir(rules: &dyn RuleSet, args: &Args) -> anyhow::Result<PathBuf> {
    let Some(dir) = &args.state_dir else { return Ok(rules.default_state_dir().into()) };
    let own = dir.join(rules.plural());
    if args.venues.len() == 1 && !own.exists() {
        return Ok(dir.clone());
    }
    ensure!(
        !dir.join("worker.json").exists(),
        "the state directory {} has the store of a worker that ran one rule set. Empty it; the state is rebuilt from Kafka",
        dir.display()
    );
    Ok(own)
}

/// Checks the topics and the registry, and returns the processor's options. Returns `None` if the service was stopped
/// while it waited for the registry.
fn options(rules: &dyn RuleSet, args: &Args, service: &Service, runtime: &Handle) -> anyhow::Result<Option<Options>> {
    let cluster = args.kafka.cluster()?;
    let registry = args.kafka.registry()?;
    let admin = Admin::new(&cluster)?;
    let input = admin.describe(Role::Events(rules.venue()))?;
    for role in rule_sets::topics_of(rules) {
        runtime.block_on(admin.check(role, input.partitions))?;
    }
    let ask_registry = || output_formats(rules, args.output_format, &cluster, registry.as_ref());
    let Some(formats) = service.await_registry(ask_registry)? else { return Ok(None) };
    let engine = engine::Config {
        routing: Routing { partitions: input.partitions, partitioner: args.hashing.partitioner },
        input_topic_id: input.id,
        accept_input_loss: args.accept_input_loss,
        dedup_window_ms: args.dedup.window_ms(),
        formats,
        quarantine: Quarantine::new(input.partitions),
    };
    let cores = thread::available_parallelism().map_or(1, usize::from);
    let loops = args.loops.map_or(cores.min(MAX_LOOPS_BY_DEFAULT), usize::from);
    Ok(Some(Options {
        loops: loops.min(input.partitions as usize),
        room_for_dead_letters: runtime.block_on(admin.room_for_dead_letters())?,
        snapshot_interval: Duration::from_secs(args.snapshot_seconds.into()),
        scrub_interval: Duration::from_secs(args.scrub_seconds.into()),
        step_limit: Duration::from_secs(args.max_step_seconds.into()),
        max_chains: args.max_chains,
        state_dir: state_dir(rules, args)?,
        worker_id: args.worker_id.clone(),
        cluster,
        registry,
        engine,
        keeps_standbys: !args.no_standbys,
        write_format: args.write_format,
        is_embedded: false,
    }))
}

/// Returns the format in which the processor writes to each topic. Its ticks and messages are always Avro.
fn output_formats(
    rules: &dyn RuleSet,
    output: Format,
    cluster: &Cluster,
    registry: Option<&Registry>,
) -> Result<Formats, registry::Error> {
    let format_of = |role, schema| match output {
        Format::Json => Ok(output),
        _ => registry::framing(registry, &cluster.topic(role), schema),
    };
    Ok(Formats {
        own_events: event_framing(rules, cluster, registry)?,
        outcomes: format_of(Role::Outcomes(rules.venue()), rules.outcome_schema())?,
        notifications: format_of(Role::Notifications, notification::CODEC.schema)?,
        history: format_of(Role::History, history::RECORDS.schema)?,
        payment_orders: if rules.takes_payments() {
            format_of(Role::Payments, payment::ORDERS.schema)?
        } else {
            output
        },
    })
}
