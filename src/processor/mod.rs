//! The stream processor: it connects the engine to Kafka and sled, and knows no rule set.
//!
//! A worker has several loops, each with its [`Share`] of the partitions, whose live state no other thread touches. The pure
//! [`worker`] makes all of a loop's decisions, and the steward speaks for the loops in the group. Everything that can block
//! has a thread of its own, which reports to a loop with [`News`], or to the steward with a [`Note`].

mod committer;
mod disk;
mod driver;
mod entering;
mod fencer;
mod intake;
mod overruns;
mod peers;
mod relaying;
mod restorer;
mod standbys;
mod standing;
mod state_dir;
mod steward;
mod store;
mod survey;
mod topic_watcher;
pub mod worker;

use std::collections::HashMap;
use std::panic::{self, AssertUnwindSafe};
use std::path::PathBuf;
use std::sync::mpsc;
use std::thread::{self, Thread};
use std::time::Duration;

pub use steward::run;

use crate::engine::{self, Batch, RestoreError, Rules};
use crate::outside::kafka::{self, Cluster, CommitFailure, Generation};
use crate::outside::registry::Registry;

#[derive(Clone)]
pub struct Options {
    pub cluster: Cluster,
    pub registry: Option<Registry>,
    pub state_dir: PathBuf,
    /// If this is set, it is used in place of the id that the state directory keeps.
    pub worker_id: Option<String>,
    pub engine: engine::Config,
    /// How many loops share the worker's partitions. There is at least one.
    pub loops: usize,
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

/// The partitions that belong to one loop, if the worker has them. The group deals them out in runs, so the loops take
/// every so many, and a partition never moves from one loop to another.
#[derive(Clone, Copy)]
struct Share {
    index: usize,
    loops: usize,
}

impl Share {
    fn all(loops: usize) -> impl Iterator<Item = Self> {
        (0..loops).map(move |index| Self { index, loops })
    }

    fn has(self, partition: i32) -> bool {
        partition as usize % self.loops == self.index
    }
}

/// A message to a loop.
enum News<M: Rules> {
    /// These partitions are the loop's. See [`kafka::Polled::Assigned`].
    Assigned(Vec<i32>, Option<Generation>),
    /// The loop must give up its partitions, and answer with [`Note::Released`].
    Revoked {
        lost: bool,
    },
    Restored(worker::Restored<M>),
    /// The number is the committer's serial, by which the loop ignores one that it has replaced.
    Committer(u64, CommitReport),
    Relayed(worker::Receipts),
    /// The loop must end. If it `saves`, it first queues the partitions that it has given up for the store.
    End {
        saves: bool,
    },
    Failed(Failure),
}

/// A message to the steward.
enum Note {
    /// The number is the loop's index.
    Surveyed(usize, survey::Survey),
    Released,
    Ended,
    Failed(Failure),
}

impl<M: Rules> From<Failure> for News<M> {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}

impl From<Failure> for Note {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}

enum CommitReport {
    /// The producers have started, and batches can be committed.
    Ready,
    /// The batch has committed. The map has the changelog offset of each partition's checkpoint.
    Committed(Box<Batch>, HashMap<i32, i64>),
    Failed(CommitFailure),
}

/// Sends messages to a loop or the steward, and wakes it.
struct Reporter<T>(mpsc::Sender<T>, Thread);

impl<T> Clone for Reporter<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone(), self.1.clone())
    }
}

impl<T: From<Failure> + Send + 'static> Reporter<T> {
    fn to_this_thread() -> (Self, mpsc::Receiver<T>) {
        let (sender, receiver) = mpsc::channel();
        (Self(sender, thread::current()), receiver)
    }

    fn tell(&self, message: T) {
        // If the receiver has ended, nobody needs to know.
        self.0.send(message).ok();
        self.1.unpark();
    }

    /// Starts a helper thread. If it fails or panics, the receiver is told to stop the worker.
    fn spawn(
        &self,
        name: &str,
        work: impl FnOnce(&Self) -> Result<(), Failure> + Send + 'static,
    ) -> thread::JoinHandle<()> {
        let reporter = self.clone();
        let run = move || {
            let ended = panic::catch_unwind(AssertUnwindSafe(|| work(&reporter))).unwrap_or(Err(Failure::Bug));
            if let Err(failure) = ended {
                reporter.tell(failure.into());
            }
        };
        thread::Builder::new().name(name.into()).spawn(run).expect("a thread can be started")
    }
}
