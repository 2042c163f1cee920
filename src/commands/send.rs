use std::io::{Write, stdout};
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use anyhow::bail;
use indicatif::{ProgressBar, ProgressStyle};
use rdkafka::error::KafkaError;

use super::event_file::EventFile;
use super::flags::Hashing;
use crate::engine::{Machine, Routing};
use crate::kafka::{Admin, Cluster, Outlet, Role};
use crate::restaurant::{EVENTS, Restaurant, RestaurantEvent};
use crate::wire::Format;

#[derive(clap::Args)]
pub struct Args {
    /// JSON Lines; - is stdin
    file: PathBuf,

    /// How the events are written to Kafka
    #[arg(long, env = "MAITRED_FORMAT", default_value = "avro")]
    format: Format,

    #[command(flatten)]
    hashing: Hashing,

    #[command(flatten)]
    cluster: Cluster,
}

#[derive(Default)]
struct Deliveries {
    count: AtomicU64,
    failure: OnceLock<KafkaError>,
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    let bar = ProgressBar::no_length().with_style(ProgressStyle::with_template("{spinner} {bytes} read")?);
    let sized = ProgressStyle::with_template("{wide_bar} {percent:>3}% of {total_bytes}, {eta} left")?;
    let mut file = EventFile::open(&args.file, |raw, size| {
        if let Some(size) = size {
            bar.set_length(size);
            bar.set_style(sized);
        }
        Box::new(bar.wrap_read(raw))
    })?;
    let role = Role::Events(Restaurant::VENUE);
    let topic = args.cluster.topic(role);
    let routing = Routing {
        partitions: Admin::new(&args.cluster)?.describe(role)?.partitions,
        partitioner: args.hashing.partitioner,
    };
    let (outlet, deliveries) = (Outlet::ordered(&args.cluster)?, Arc::new(Deliveries::default()));

    outlet.warm_up(&topic);

    let mut value = Vec::new();
    while deliveries.failure.get().is_none()
        && let Some(event) = file.next::<RestaurantEvent>()?
    {
        let checked = event.and_then(|event| {
            value.clear();
            match args.format {
                Format::Avro => EVENTS.encode(&event, Format::Avro, &mut value),
                Format::Json => value.extend_from_slice(file.line()),
            }
            event.check()
        });
        match checked {
            Ok(event) => {
                let (key, deliveries) = (event.venue_id.as_bytes(), deliveries.clone());
                outlet.send(&topic, routing.partition_of(key), key, &value, move |sent| match sent {
                    Ok(_) => _ = deliveries.count.fetch_add(1, Relaxed),
                    Err(error) => drop(deliveries.failure.set(error)),
                });
            }
            Err(why) => bar.suspend(|| file.refuse(&why)),
        }
    }
    outlet.drain();
    bar.finish_and_clear();

    let count = deliveries.count.load(Relaxed);
    if let Some(error) = deliveries.failure.get() {
        bail!(
            "sending stopped after {count} events: {error}. Send the whole file again: the processor drops the repeats"
        );
    }
    writeln!(stdout(), "sent {count} event{} to {topic}", if count == 1 { "" } else { "s" })?;
    file.finish()
}
