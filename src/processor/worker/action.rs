//! What a worker asks of the world.

use std::collections::{BTreeSet, VecDeque};

use crate::engine::{Batch, Measurements, Parcel, Partition, Rules, Snapshot};
use crate::values::Id;

pub type Actions<M> = VecDeque<Action<M>>;

/// A partition that was kept in memory, and the changelog offset of its checkpoint.
pub type Kept<M> = (Box<Partition<M>>, i64);

/// Actions must be carried out in order, and all of them before the next poll.
pub enum Action<M: Rules> {
    /// Rebuild a partition, and answer with `on_restored` and this ticket.
    Restore {
        ticket: u64,
        number: i32,
        kept: Option<Kept<M>>,
    },
    AbandonRestores,
    /// Read exactly these partitions from these offsets, and drop whatever was fetched ahead.
    Fetch(Vec<(i32, i64)>),
    /// Commit a batch under the present generation, and answer with `on_committed` or `on_commit_failed`.
    Commit(Box<Batch>),
    /// Start new producers, which fence the old ones, and answer with `on_committer_ready`. Nothing
    /// more may be passed on from the old ones.
    RestartCommitter,
    /// Stop reading, and say that the partitions are given up.
    Release,
    /// Write a snapshot to the local store. Its checkpoint has committed, at this changelog offset.
    Save(Box<Snapshot>, i64),
    /// Write a partition that has been given up to the local store, and free it. Both take too long for the loop.
    Retire(Kept<M>),
    /// The worker now has these partitions, and may keep others warm.
    StandBy(BTreeSet<i32>),
    /// Append a tick for this venue to its partition of the input.
    Tick {
        partition: i32,
        venue_id: Id,
    },
    /// Append messages to a partition of the input, and answer with `on_relayed`.
    Relay(Parcel),
    /// Add committed work to a partition's metrics.
    Measure(i32, Box<Measurements>),
    /// Show these venues as a partition's busiest.
    Rank(i32, Vec<(i64, Id)>),
    /// Take a partition's gauges away.
    ForgetGauges(i32),
}
