//! `replay` runs the rules on a file of events, with no broker.

use std::io::{BufWriter, Write, stdout};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use super::event_file::{EventFile, FileFlags};
use super::flags::Dedup;

use crate::rule_sets;

#[derive(clap::Args)]
pub struct Args {
    /// JSON Lines, each event with its `at`, or a spreadsheet; - is stdin
    file: PathBuf,
    #[command(flatten)]
    dedup: Dedup,
    #[command(flatten)]
    reading: FileFlags,
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    let mut file = EventFile::open(&args.file, &args.reading, |raw, _| raw)?;
    let mut replayers = Vec::from_iter(rule_sets::all().map(|rules| rules.replayer(args.dedup.window_ms())));
    let mut out = BufWriter::with_capacity(1 << 16, stdout().lock());
    let mut outcomes = Vec::new();
    let mut events = 0u64;
    let mut in_rules = Duration::ZERO;
    while let Some(line) = file.next()? {
        outcomes.clear();
        match line.and_then(|line| replayers[line.rule_set].play(line.json, &mut outcomes, Instant::now)) {
            Ok(took) => {
                events += 1;
                in_rules += took.in_all;
                tracing::trace!(event = events, longest_step_us = took.longest_step.as_micros() as u64, "played");
            }
            Err(why) => file.refuse(&why),
        }
        out.write_all(&outcomes)?;
        if file.is_dry() {
            out.flush()?;
        }
    }
    out.flush()?;
    tracing::debug!(events, ?in_rules, "replayed");
    file.finish()
}
