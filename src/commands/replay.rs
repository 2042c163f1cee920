use std::io::{BufWriter, Write, stdout};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use super::event_file::EventFile;
use super::flags::Dedup;
use crate::engine::Replay;
use crate::restaurant::{OUTCOMES, Restaurant, RestaurantEvent};
use crate::wire::{Cause, Format};

#[derive(clap::Args)]
pub struct Args {
    /// JSON Lines, each event with its `at`; - is stdin
    file: PathBuf,

    #[command(flatten)]
    dedup: Dedup,
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    let mut file = EventFile::open(&args.file, |raw, _| raw)?;
    let mut rules = Replay::<Restaurant>::new(args.dedup.window_ms());
    let (mut out, mut lines) = (BufWriter::with_capacity(1 << 16, stdout().lock()), Vec::new());
    let (mut events, mut in_rules) = (0u64, Duration::ZERO);
    while let Some(event) = file.next()? {
        let timed = event.and_then(RestaurantEvent::check).and_then(|event| match event.at {
            Some(at) => Ok((event, at)),
            None => Err(Cause::InvalidField.because("at is missing, and replay has no other clock")),
        });
        match timed {
            Ok((event, at)) => {
                let started = Instant::now();
                let outcomes = rules.apply(event, at).outcomes;
                (events, in_rules) = (events + 1, in_rules + started.elapsed());
                lines.clear();
                for outcome in outcomes {
                    OUTCOMES.encode(&outcome, Format::Json, &mut lines);
                    lines.push(b'\n');
                }
                out.write_all(&lines)?;
            }
            Err(why) => file.refuse(&why),
        }
        if file.is_dry() {
            out.flush()?;
        }
    }
    out.flush()?;
    tracing::debug!(events, ?in_rules, "replayed");
    file.finish()
}
