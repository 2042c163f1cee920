//! `send` publishes a file of events, and says what has come of them.

use std::collections::BTreeMap;
use std::io::{Write, stdout};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::ensure;
use clap::builder::BoolishValueParser;
use indicatif::{ProgressBar, ProgressStyle};

use super::complain;
use super::event_file::{EventFile, EventLine, FileFlags};
use super::flags::{Dedup, Kafka, PartitionerFlag};
use super::publisher::{Publisher, counted, event_framing};
use super::rehearsal::Rehearsal;
use super::results::Results;
use super::sheets;
use super::tally::Tally;
use crate::outside::kafka::{Cluster, Role};
use crate::outside::registry::Registry;
use crate::rule_sets;
use crate::rules::RuleSet;
use crate::wire::Format;
use crate::wire::checks::Checked;

const REMEDY: &str = "Send the whole file again: the processor drops the repeats";

#[derive(clap::Args)]
pub struct Args {
    /// JSON Lines, or a spreadsheet; - is stdin
    file: PathBuf,

    /// Say what would come of the events, and send none
    #[arg(long, env = "MAITRED_DRY_RUN", value_parser = BoolishValueParser::new())]
    dry_run: bool,

    /// How long to wait for a processor that makes no progress; with 0, send and do not wait for results
    #[arg(long, env = "MAITRED_WAIT_SECONDS", default_value_t = 5, value_name = "SECONDS")]
    wait_seconds: u32,

    /// How the events are written to Kafka
    #[arg(long, env = "MAITRED_FORMAT", default_value = "avro")]
    format: Format,

    #[command(flatten)]
    dedup: Dedup,
    #[command(flatten)]
    hashing: PartitionerFlag,
    #[command(flatten)]
    kafka: Kafka,
    #[command(flatten)]
    reading: FileFlags,
}

pub fn run(mut args: Args) -> anyhow::Result<()> {
    // A spreadsheet's events get new ids on each run, so that neither a row that was refused nor going back to an
    // earlier file is dropped as a repeat. The rules tell which rows are unchanged.
    args.reading.sheets.occasion = format!("-{:08x}", rand::random::<u32>());
    let args = &args;
    let bar = ProgressBar::no_length().with_style(ProgressStyle::with_template("{spinner} {bytes} read")?);
    let style_with_size = ProgressStyle::with_template("{wide_bar} {percent:>3}% of {total_bytes}, {eta} left")?;
    let mut file = EventFile::open(&args.file, &args.reading, |raw, size| {
        if let Some(size) = size {
            bar.set_length(size);
            bar.set_style(style_with_size);
        }
        Box::new(bar.wrap_read(raw))
    })?;
    let target = &Target { args, cluster: args.kafka.cluster()?, registry: args.kafka.registry()? };
    let mut tally = Tally::new(file.is_sheet());

    // A topic is opened when its first event is read. The first rule set's is opened at once, so that a wrong address
    // is reported early.
    let mut first = Destination::open(0, target)?;
    if file.rows_mut().iter().any(|row| row.event.is_ok()) {
        bar.suspend(|| first.match_rows(&mut file))?;
    }
    let mut destinations = BTreeMap::from([(0, first)]);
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
            destinations.insert(rule_set, Destination::open(rule_set, target)?);
        }
        let taken = match line {
            Ok(line) => destinations.get_mut(&line.rule_set).expect("it is open").take(&line, &mut tally)?,
            Err(why) => Err(why),
        };
        if let Err(why) = taken {
            tally.count_malformed();
            bar.suspend(|| file.refuse(&why));
        }
    }
    // Every topic is flushed before a failure of any is reported.
    let counts = Vec::from_iter(destinations.values().map(|destination| destination.publisher.flush(REMEDY)));
    bar.finish_and_clear();
    for (count, destination) in counts.into_iter().zip(destinations.values()) {
        let count = count?;
        if !args.dry_run && (count > 0 || destinations.len() == 1) {
            writeln!(stdout(), "sent {} to {}", counted(count, "event"), destination.publisher.topic)?;
        }
    }
    if args.dry_run || args.wait_seconds > 0 {
        report(&mut destinations, &mut tally, &file)?;
    }
    let refused = tally.refused();
    ensure!(refused == 0 || !file.is_sheet(), "{} of {} had no effect", counted(refused, "refused row"), file.name());
    file.finish()
}

/// Prints each refusal and warning with its line, and then the counts.
fn report(
    destinations: &mut BTreeMap<usize, Destination<'_>>,
    tally: &mut Tally,
    file: &EventFile<'_>,
) -> anyhow::Result<()> {
    let mut is_all_processed = true;
    for destination in destinations.values_mut() {
        // The events are in the log, so not knowing their results is no failure to send them.
        if let Err(why) = destination.collect_results(tally) {
            is_all_processed = false;
            complain(format_args!("the results are not known: {why:#}"));
        }
    }
    tally.close(is_all_processed);
    for (place, remark) in tally.take_remarks() {
        file.remark(place, remark);
    }
    let is_dry_run = destinations[&0].target.args.dry_run;
    Ok(writeln!(stdout(), "{}{tally}", if is_dry_run { "sent nothing; it would be " } else { "" })?)
}

/// The deployment that the events are for.
struct Target<'a> {
    args: &'a Args,
    cluster: Cluster,
    registry: Option<Registry>,
}

/// The input topic of one rule set.
struct Destination<'a> {
    target: &'a Target<'a>,
    rules: &'static dyn RuleSet,
    publisher: Publisher,
    format: Format,
    rehearsal: Option<Rehearsal>,
    /// This is `None` if no results are waited for, and an error if they cannot be read.
    results: Option<anyhow::Result<Results>>,
}

impl<'a> Destination<'a> {
    fn open(rule_set: usize, target: &'a Target<'a>) -> anyhow::Result<Self> {
        let Target { args, cluster, registry } = target;
        let rules = rule_sets::ALL[rule_set].rules;
        let publisher = Publisher::new(cluster, Role::Events(rules.venue()), args.hashing.partitioner)?;
        let format = match args.format {
            Format::Json => Format::Json,
            _ => event_framing(rules, cluster, registry.as_ref())?,
        };
        let waits = args.wait_seconds > 0 && !args.dry_run;
        let results = waits.then(|| Results::from_now(rules, cluster, publisher.routing));
        Ok(Self { target, rules, publisher, format, rehearsal: None, results })
    }

    fn rehearsal(&mut self) -> anyhow::Result<&mut Rehearsal> {
        let Target { args, cluster, registry } = self.target;
        let rehearsal = match self.rehearsal.take() {
            Some(rehearsal) => rehearsal,
            None => {
                Rehearsal::new(self.rules, cluster, registry.clone(), self.publisher.routing, args.dedup.window_ms())?
            }
        };
        Ok(self.rehearsal.insert(rehearsal))
    }

    fn match_rows(&mut self, file: &mut EventFile<'_>) -> anyhow::Result<()> {
        let notes = sheets::match_rows(file.rows_mut(), self.rehearsal()?).unwrap_or_else(|why| {
            vec![format!(
                "its rows cannot be matched with earlier ones, so an edited row with no id books again: {why:#}"
            )]
        });
        notes.iter().for_each(|note| complain(format_args!("{}: {note}", file.name())));
        Ok(())
    }

    /// Checks an event, and queues it under its venue's id. In a dry run it is applied to a copy of its venue instead.
    fn take(&mut self, line: &EventLine<'_>, tally: &mut Tally) -> anyhow::Result<Checked<()>> {
        let event = match self.rules.check_event(line.json, self.format) {
            Ok(event) => event,
            Err(why) => return Ok(Err(why)),
        };
        let (rules, is_dry_run) = (self.rules, self.target.args.dry_run);
        if !event.is_tick && (is_dry_run || self.results.is_some()) {
            tally.expect(rules, &event, line.place);
        }
        if !is_dry_run {
            self.publisher.send(event.venue_id.as_bytes(), &event.value);
            return Ok(Ok(()));
        }
        let rehearsal = self.rehearsal()?;
        rehearsal.copy(&event.venue_id)?;
        let count_all =
            |lines: Vec<u8>| lines.split(|byte| *byte == b'\n').for_each(|it| tally.count_outcome(rules, it));
        Ok(rehearsal.play(line.json).map(count_all))
    }

    /// Waits for the processor, and counts what it has answered. It fails unless that is everything.
    fn collect_results(&mut self, tally: &mut Tally) -> anyhow::Result<()> {
        let last_offsets = self.publisher.last_offsets();
        let Some(results) = self.results.as_mut().filter(|_| !last_offsets.is_empty()) else { return Ok(()) };
        let results = results.as_mut().map_err(|why| anyhow::anyhow!("{why:#}"))?;
        let seconds = self.target.args.wait_seconds;
        let patience = Duration::from_secs(seconds.into());
        let is_done = results.wait(&last_offsets, patience)?;
        results.read(&Vec::from_iter(last_offsets.into_keys()), self.target.registry.clone(), patience, tally)?;
        ensure!(
            is_done,
            "no processor has answered for {seconds} s. The events wait in {}, and `maitred process {}` will apply them",
            self.publisher.topic,
            self.rules.plural(),
        );
        Ok(())
    }
}
