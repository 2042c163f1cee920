//! `send` publishes a file of events.

use std::collections::BTreeMap;
use std::io::{Write, stdout};
use std::path::PathBuf;

use indicatif::{ProgressBar, ProgressStyle};

use super::event_file::{EventFile, EventLine};
use super::flags::{Kafka, PartitionerFlag};
use super::publisher::{Publisher, counted, event_framing};
use super::sheets::SheetFlags;
use crate::outside::kafka::Role;
use crate::rule_sets;
use crate::rules::RuleSet;
use crate::wire::{BadRecord, Format};

const REMEDY: &str = "Send the whole file again: the processor drops the repeats";

#[derive(clap::Args)]
pub struct Args {
    /// JSON Lines, or CSV; - is stdin
    file: PathBuf,

    /// How the events are written to Kafka
    #[arg(long, env = "MAITRED_FORMAT", default_value = "avro")]
    format: Format,

    #[command(flatten)]
    hashing: PartitionerFlag,

    #[command(flatten)]
    kafka: Kafka,

    #[command(flatten)]
    sheets: SheetFlags,
}

pub fn run(mut args: Args) -> anyhow::Result<()> {
    // Events that replace something get new ids on each run, so that going back to an earlier spreadsheet is not
    // dropped as a repeat.
    args.sheets.occasion = format!("-{:08x}", rand::random::<u32>());
    let args = &args;
    let bar = ProgressBar::no_length().with_style(ProgressStyle::with_template("{spinner} {bytes} read")?);
    let style_with_size = ProgressStyle::with_template("{wide_bar} {percent:>3}% of {total_bytes}, {eta} left")?;
    let mut file = EventFile::open(&args.file, &args.sheets, |raw, size| {
        if let Some(size) = size {
            bar.set_length(size);
            bar.set_style(style_with_size);
        }
        Box::new(bar.wrap_read(raw))
    })?;
    // A topic is opened when its first event is read. The first rule set's is opened at once, so that a wrong address
    // is reported early.
    let mut destinations = BTreeMap::from([(0, Destination::open(0, args)?)]);
    while !destinations.values().any(|destination| destination.publisher.has_failed())
        && let Some(line) = file.next()?
    {
        if let Ok(EventLine { rule_set, .. }) = line
            && !destinations.contains_key(&rule_set)
        {
            // If opening fails, the command ends, so the events that are queued are flushed first.
            for destination in destinations.values() {
                destination.publisher.flush(REMEDY)?;
            }
            destinations.insert(rule_set, Destination::open(rule_set, args)?);
        }
        if let Err(why) = line.and_then(|line| destinations[&line.rule_set].send(line.json)) {
            bar.suspend(|| file.refuse(&why));
        }
    }
    // Every topic is flushed before a failure of any is reported.
    let mut counts = Vec::new();
    for Destination { publisher, .. } in destinations.values() {
        counts.push((publisher.flush(REMEDY), &publisher.topic));
    }
    bar.finish_and_clear();
    for (count, topic) in counts {
        let count = count?;
        if count > 0 || destinations.len() == 1 {
            writeln!(stdout(), "sent {} to {topic}", counted(count, "event"))?;
        }
    }
    file.finish()
}

/// The input topic of one rule set.
struct Destination {
    rules: &'static dyn RuleSet,
    publisher: Publisher,
    format: Format,
}

impl Destination {
    fn open(rule_set: usize, args: &Args) -> anyhow::Result<Self> {
        let rules = rule_sets::ALL[rule_set].rules;
        let cluster = &args.kafka.cluster()?;
        let publisher = Publisher::new(cluster, Role::Events(rules.venue()), args.hashing.partitioner)?;
        let format = match args.format {
            Format::Json => Format::Json,
            _ => event_framing(rules, cluster, args.kafka.registry()?.as_ref())?,
        };
        Ok(Self { rules, publisher, format })
    }

    /// Checks an event, and queues it under its venue's id.
    fn send(&self, json: &[u8]) -> Result<(), BadRecord> {
        let event = self.rules.check_event(json, self.format)?;
        self.publisher.send(event.venue_id.as_bytes(), &event.value);
        Ok(())
    }
}
