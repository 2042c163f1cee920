//! Ends a step of the rules that takes too long.
//!
//! A thread cannot be stopped from outside, so the process replaces itself with a new run of the same
//! command, and tells that run which steps to skip. To Kafka this is a crash, which loses nothing, and as the
//! worker keeps its id it has its partitions back at once.

use std::collections::HashMap;
use std::env;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};

use super::{Failure, Note, Reporter};
use crate::engine::{Quarantine, StepId};

/// An environment variable for each kind of venue, whose name begins with this, hands the blamed steps on to the next run.
const BLAMED_STEPS_VARIABLE: &str = "MAITRED_BLAMED_STEPS";
const CHECK_INTERVAL: Duration = Duration::from_millis(100);

/// A handle on the thread that watches for a step that takes too long. The thread ends when this is dropped.
pub struct OverrunWatch {
    _alive: mpsc::Sender<()>,
}

impl OverrunWatch {
    /// Blames the steps that an earlier run has handed on, and starts to watch.
    pub fn start(venue: &str, quarantine: Arc<Quarantine>, limit: Duration, reporter: &Reporter<Note>) -> Self {
        let variable = format!("{BLAMED_STEPS_VARIABLE}_{}", venue.to_uppercase());
        let inherited = env::var(&variable).unwrap_or_default();
        for step in inherited.split(',').filter_map(|step| step.parse().ok()) {
            quarantine.blame(step);
        }

        let (alive, dropped) = mpsc::channel();
        reporter.spawn("overruns", move |_| {
            // Each step that is under way has how often it has been seen, and the CPU time when it first was.
            let mut watched = HashMap::<(u64, StepId), (u32, Duration)>::new();
            while dropped.recv_timeout(CHECK_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                let cpu_now = cpu_time();
                let seen_again = |step| {
                    let (checks, cpu_at_start) = watched.get(&step).copied().unwrap_or((0, cpu_now));
                    (step, (checks + 1, cpu_at_start))
                };
                watched = quarantine.under_way().map(seen_again).collect();
                // Checks and CPU time are counted instead of elapsed time, so that a process that was frozen or starved
                // blames nothing. The CPU time is the whole process's, of which a step has its fair share.
                let is_overrun = |&(checks, cpu_at_start): &(u32, Duration)| {
                    CHECK_INTERVAL * checks > limit && cpu_now - cpu_at_start > limit
                };
                if let Some((&(_, step), _)) = watched.iter().find(|(_, seen)| is_overrun(seen)) {
                    let StepId { partition, offset, .. } = step;
                    tracing::error!(
                        partition,
                        offset,
                        "a step has taken over {limit:?} of CPU; starting again without it"
                    );
                    quarantine.blame(step);
                    let failure = Failure::Overrun(start_again(&variable, &quarantine));
                    // The failure is logged here, in case the worker cannot end cleanly with a loop that is stuck.
                    tracing::error!("{failure}");
                    return Err(failure);
                }
            }
            Ok(())
        });
        Self { _alive: alive }
    }
}

fn cpu_time() -> Duration {
    clock_gettime(ClockId::ProcessCPUTime).try_into().unwrap_or_default()
}

/// Replaces this process with a new run of the same command. It returns only if that fails.
fn start_again(variable: &str, quarantine: &Quarantine) -> std::io::Error {
    let steps: Vec<String> = quarantine.blamed().iter().map(StepId::to_string).collect();
    let blamed = steps.join(",");
    match env::current_exe() {
        Ok(program) => Command::new(program).args(env::args_os().skip(1)).env(variable, blamed).exec(),
        Err(error) => error,
    }
}
