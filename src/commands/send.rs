use std::io::{Write, stdout};
use std::path::PathBuf;

use indicatif::{ProgressBar, ProgressStyle};

use super::event_file::EventFile;
use super::flags::{Hashing, Kafka};
use super::publisher::{Publisher, counted, event_framing};
use crate::engine::Machine;
use crate::kafka::Role;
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
    kafka: Kafka,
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
    let cluster = &args.kafka.cluster()?;
    let publisher = Publisher::new(cluster, Role::Events(Restaurant::VENUE), args.hashing.partitioner)?;
    let format = match args.format {
        Format::Json => Format::Json,
        _ => event_framing(cluster, args.kafka.registry()?.as_ref())?,
    };

    let mut value = Vec::new();
    while !publisher.has_failed()
        && let Some(event) = file.next::<RestaurantEvent>()?
    {
        let checked = event.and_then(|event| {
            value.clear();
            match format {
                Format::Json => value.extend_from_slice(file.line()),
                avro => EVENTS.encode(&event, avro, &mut value),
            }
            event.check()
        });
        match checked {
            Ok(event) => publisher.send(event.venue_id.as_bytes(), &value),
            Err(why) => bar.suspend(|| file.refuse(&why)),
        }
    }
    let sent = publisher.flush("Send the whole file again: the processor drops the repeats");
    bar.finish_and_clear();
    writeln!(stdout(), "sent {} to {}", counted(sent?, "event"), publisher.topic)?;
    file.finish()
}
