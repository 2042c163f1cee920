//! The stream processor: it connects the engine to Kafka and sled, and knows no rule set.
//!
//! The pure [`worker`] makes every decision. The driver's loop runs it, and is the only thread that
//! touches live state. Everything that can block has a thread of its own, which reports with [`News`].

mod committer;
mod disk;
mod driver;
mod entering;
mod fencer;
mod overruns;
mod peers;
mod relaying;
mod restorer;
mod standbys;
mod state_dir;
mod store;
mod topic_watcher;
pub mod worker;

use std::collections::HashMap;
use std::panic::{self, AssertUnwindSafe};
use std::path::PathBuf;
use std::sync::mpsc;
use std::thread::{self, Thread};
use std::time::Duration;

pub use driver::run;

use crate::engine::{self, Batch, RestoreError, Rules};
use crate::outside::kafka::{self, Cluster, CommitFailure};
use crate::outside::registry::Registry;

#[derive(Clone)]
pub struct Options {
    pub cluster: Cluster,
    pub registry: Option<Registry>,
    pub state_dir: PathBuf,
    /// If this is set, it is used in place of the id that the state directory keeps.
    pub worker_id: Option<String>,
    pub engine: engine::Config,
    /// A dead letter is cut short if it would take more than this many bytes.
    pub room_for_dead_letters: usize,
    /// The local store may fall this far behind, which is about how much changelog is read again after a crash.
    pub snapshot_interval: Duration,
    /// Deleted data can stay in the store's files for this long.
    pub scrub_interval: Duration,
    /// One step of the rules may take this much CPU time.
    pub step_limit: Duration,
    /// At most this many chains have metric series of their own.
    pub max_chains: usize,
    /// Whether the partitions that this worker may be given next are kept warm.
    pub keeps_standbys: bool,
    /// The format that the operator has said every service can read.
    pub write_format: Option<u8>,
    /// The embedded broker has one worker and topics that cannot change, and cannot be asked about either.
    pub is_embedded: bool,
}

/// Why a worker stops. Each message names the cause and the remedy.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error(transparent)]
    Kafka(#[from] kafka::Error),
    #[error("partition {partition} cannot be restored: {why}")]
    Restore { partition: i32, why: RestoreError },
    #[error("the state directory {} {fault}", .path.display())]
    StateDir { path: PathBuf, fault: String },
    #[error(
        "partition {partition} of the input was to be read from offset {wanted}, but holds only {first} to {end}: events \
         were deleted before they were read, or the topic was recreated. To go on without them, run once with --accept-input-loss"
    )]
    InputLost { partition: i32, wanted: i64, first: i64, end: i64 },
    #[error(
        "this worker was fenced three times in a minute. Either another worker has its --worker-id or a clone of its state \
         directory, and one of the two needs its own; or its transactions time out, because it or the broker keeps stalling"
    )]
    FencedAgain,
    #[error(
        "another worker has joined with this one's id, so it has the same --worker-id or a clone of this state directory. \
         Give each its own"
    )]
    Replaced,
    #[error("the topic {topic} {change}")]
    TopicChanged { topic: String, change: String },
    #[error("a thread hit the bug that is reported above. Nothing committed is lost: start the worker again")]
    Bug,
    #[error("a step of the rules has overrun, and this program could not be run again to get past it: {0}")]
    Overrun(std::io::Error),
}

impl From<rdkafka::error::KafkaError> for Failure {
    fn from(error: rdkafka::error::KafkaError) -> Self {
        Self::Kafka(error.into())
    }
}

/// A message from a helper thread to the driver's loop.
enum News<M: Rules> {
    Restored(worker::Restored<M>),
    /// The number is the committer's serial, by which the loop ignores one that it has replaced.
    Committer(u64, CommitReport),
    Relayed(worker::Receipts),
    Stop(Failure),
}

enum CommitReport {
    /// The producers have started, and batches can be committed.
    Ready,
    /// The batch has committed. The map has the changelog offset of each partition's checkpoint.
    Committed(Box<Batch>, HashMap<i32, i64>),
    Failed(CommitFailure),
}

/// Sends news to the loop and wakes it.
struct Reporter<M: Rules>(mpsc::Sender<News<M>>, Thread);

impl<M: Rules> Clone for Reporter<M> {
    fn clone(&self) -> Self {
        Self(self.0.clone(), self.1.clone())
    }
}

impl<M: Rules> Reporter<M> {
    fn to_this_thread() -> (Self, mpsc::Receiver<News<M>>) {
        let (sender, receiver) = mpsc::channel();
        (Self(sender, thread::current()), receiver)
    }

    fn tell(&self, news: News<M>) {
        // If the loop has ended, nobody needs to know.
        self.0.send(news).ok();
        self.1.unpark();
    }

    /// Starts a helper thread. If it fails or panics, the loop is told to stop the worker.
    fn spawn(
        &self,
        name: &str,
        work: impl FnOnce(&Self) -> Result<(), Failure> + Send + 'static,
    ) -> thread::JoinHandle<()> {
        let reporter = self.clone();
        let run = move || {
            let ended = panic::catch_unwind(AssertUnwindSafe(|| work(&reporter))).unwrap_or(Err(Failure::Bug));
            if let Err(failure) = ended {
                reporter.tell(News::Stop(failure));
            }
        };
        thread::Builder::new().name(name.into()).spawn(run).expect("a thread can be started")
    }
}
