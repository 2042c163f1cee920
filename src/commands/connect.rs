//! `connect` reads the chains' own topics, and turns their documents into events.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

use anyhow::{Context, ensure};
use tokio::runtime::Handle;

use super::flags::{Kafka, PartitionerFlag};
use super::publisher::event_framings;
use super::service::{self, Service};
use super::source_files::read_sources;
use crate::engine::Routing;
use crate::outside::kafka::{Admin, Cluster, Role};
use crate::rule_sets;
use crate::sources::{Destinations, Source};
use crate::workers::Connector;

const CHECK_INTERVAL: Duration = Duration::from_millis(100);

#[derive(clap::Args)]
pub struct Args {
    /// The chains' own systems, with their mappings and topics, in TOML
    #[arg(long, env = "MAITRED_SOURCES", value_name = "FILE")]
    sources: PathBuf,

    #[command(flatten)]
    hashing: PartitionerFlag,

    #[command(flatten)]
    service: service::Flags,

    #[command(flatten)]
    kafka: Kafka,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let cluster = args.kafka.cluster()?;
    let sources = read_sources(&args.sources)?;
    check_topics(&sources, &cluster).with_context(|| args.sources.display().to_string())?;
    let service = Service::start(&["connect"], &args.service).await?;
    let runtime = Handle::current();
    let work = move |service: Service| -> anyhow::Result<()> {
        let registry = args.kafka.registry()?;
        let admin = Admin::new(&cluster)?;
        let inputs = Vec::from_iter(rule_sets::all().map(|rules| Role::Events(rules.venue())));
        let partitions = admin.describe(inputs[0])?.partitions;
        for input in inputs {
            runtime.block_on(admin.check(input, partitions))?;
        }
        let room = runtime.block_on(admin.check_for_worker(&[]))?;
        let Some(formats) = service.await_registry(|| event_framings(&cluster, registry.as_ref()))? else {
            return Ok(());
        };
        let routing = Routing { partitions, partitioner: args.hashing.partitioner };
        serve(sources, &cluster, &Destinations::new(&cluster, formats, routing, room), &service)
    };
    service.run(work).await
}

fn check_topics(sources: &[Source], cluster: &Cluster) -> anyhow::Result<()> {
    let topics = Vec::from_iter(sources.iter().filter_map(|source| source.topic.as_ref()));
    ensure!(!topics.is_empty(), "no source has a topic. Webhooks are served by `maitred gateway --sources`");
    // A source that read the events or the dead letters would be fed its own output for ever.
    for own in rule_sets::all_topics().into_iter().map(|role| cluster.topic(role)) {
        ensure!(!topics.contains(&&own), "{own} is one of maitred's own topics, so it cannot be a source's");
    }
    Ok(())
}

/// Runs a connector for each source that has a topic, until the service stops.
fn serve(
    sources: Vec<Source>,
    cluster: &Cluster,
    destinations: &Destinations,
    service: &Service,
) -> anyhow::Result<()> {
    let with_topics = Vec::from_iter(sources.into_iter().filter_map(|source| Some((source.topic.clone()?, source))));
    let readiness = Vec::from_iter(with_topics.iter().map(|_| AtomicBool::new(false)));
    thread::scope(|scope| {
        let mut threads = Vec::new();
        for ((topic, Source { name, mapper, .. }), is_ready) in with_topics.into_iter().zip(&readiness) {
            let connector = Connector { source: name, topic, mapper, cluster, destinations, is_ready };
            threads.push(scope.spawn(move || connector.run(&service.stop)));
        }
        // A connector ends only when the service stops, or at a bug. Then all must end, so that the process restarts.
        while !threads.iter().any(|thread| thread.is_finished()) {
            service.health.beat();
            service.health.set_ready(readiness.iter().all(|is_ready| is_ready.load(Relaxed)));
            thread::sleep(CHECK_INTERVAL);
        }
        service.stop.cancel();
        let panics = threads.into_iter().filter_map(|thread| thread.join().err()).count();
        ensure!(panics == 0, "a connector hit the bug that is reported above");
        Ok(())
    })
}
