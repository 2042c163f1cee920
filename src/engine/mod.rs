//! The runtime's logic, with no I/O and no knowledge of any rule set.
//!
//! A [`Partition`] takes records and fills a [`Batch`], which is all that one Kafka transaction
//! must commit. A [`Restore`] rebuilds a partition from what was committed. A *venue* is one
//! restaurant or cinema.

mod batch;
pub mod changelog;
mod ledger;
mod machine;
mod partition;
mod replay;
mod restore;
mod routing;
mod seen;
mod snapshot;
mod tally;
mod venue;

pub use batch::{Batch, Progress, Topic};
pub use changelog::{EntityId, Mark};
pub use machine::{Event, Machine, Turn};
pub use partition::{Applied, Config, Input, Partition};
pub use replay::Replay;
pub use restore::{Restore, RestoreError, Verdict, check_routing};
pub use routing::{Partitioner, Routing};
pub use snapshot::Snapshot;
pub use tally::{Measure, Series, Tally};
