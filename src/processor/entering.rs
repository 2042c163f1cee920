//! What a worker does between its start and joining the group: it warms up, and waits for any older release to go.

use std::sync::mpsc;
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::standbys::{Standbys, Warmth};
use super::worker::Entry;
use super::{Failure, Note, Options};
use crate::engine::changelog::FORMAT;
use crate::engine::{Metric, Rules};
use crate::outside::telemetry::{Health, set_share};

/// Returns once the worker may join, or has been told to stop.
pub fn await_turn<M: Rules>(
    standbys: &Standbys<M>,
    notes: &mpsc::Receiver<Note>,
    options: &Options,
    health: &Health,
    stop: &CancellationToken,
) -> Result<(), Failure> {
    let mut logged = None;
    while !stop.is_cancelled() {
        health.beat();
        let warmth = standbys.warmth();
        show(M::VENUE, &warmth);
        // Being ready lets a rollout stop the next old worker, which it may do only once the operator has agreed.
        let may_take_over = warmth.entry == Some(Entry::AwaitOlderWorkers) && options.write_format.is_some();
        health.set_ready(may_take_over && warmth.warming == 0);
        match warmth.entry.filter(|entry| logged.replace(*entry) != Some(*entry)) {
            Some(Entry::Join) => break,
            Some(Entry::WarmUp) => tracing::info!("warming up, while the other workers go on"),
            Some(Entry::AwaitOlderWorkers) => tracing::warn!(
                "standing by and writing nothing, since workers of an older release are running, which cannot read \
                 format {FORMAT}. With --write-format {FORMAT}, this one takes over when they have stopped"
            ),
            Some(Entry::AwaitOperator) => tracing::error!(
                "no worker is serving. Start those of the older release again, or restart this one to move to format \
                 {FORMAT}, which they cannot read"
            ),
            None => {}
        }
        if let Ok(Note::Failed(failure)) = notes.recv_timeout(Duration::from_millis(10)) {
            return Err(failure);
        }
    }
    Ok(())
}

pub fn show(venue: &'static str, warmth: &Warmth) {
    const STANDBYS: Metric = Metric::new("maitred_standbys");
    set_share(venue, STANDBYS.with("state", "warm"), warmth.warm);
    set_share(venue, STANDBYS.with("state", "warming"), warmth.warming);
}
