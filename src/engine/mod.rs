//! The runtime's logic, with no I/O and no knowledge of any rule set.
//!
//! A [`Partition`] takes records and fills a [`Batch`], which is all that one Kafka transaction
//! must commit. A [`Replica`] follows what was committed, and a [`Restore`] makes a partition of
//! one. A *venue* is one restaurant, cinema or the like, and its rules are a [`Machine`].

mod batch;
pub mod changelog;
mod config;
mod cut;
mod describe;
mod hashes;
mod machine;
mod mailbox;
mod metrics;
mod partition;
mod quarantine;
mod relocation;
mod replay;
mod replica;
mod restore;
mod routing;
mod seen;
mod sleepers;
mod snapshot;
mod step;
mod tracked;
mod venue;

#[cfg(test)]
pub use batch::Record;
pub use batch::{Batch, Progress, Topic};
pub use changelog::{CheckpointId, Damage, EntityId};
pub use config::{Config, Formats};
pub use cut::{Cut, Underway};
pub use describe::describe;
pub use machine::{
    AT_ONCE, Event, Heading, Machine, Measured, OutcomeRecord, Overwrite, OverwriteKind, Published, Rules, Stored,
};
pub use mailbox::{MAILBOX_ID, POSTMARK_HEADER, Parcel, Postmark};
pub use metrics::{DUPLICATES, Instruments, Measurements, Metric, RANKED, REFUSALS, Series};
pub use partition::{Applied, CLOCK_SLACK_SECONDS, Input, Partition, SOURCE_HEADER};
pub use quarantine::{Quarantine, StepId};
pub use relocation::{Origin, Relocation};
pub use replay::Replay;
pub use replica::{Change, Replica};
pub use restore::{Restore, RestoreError, Verdict, check_routing, whole_copy};
pub use routing::{OffsetNote, Partitioner, Routing};
pub use seen::identity;
pub use snapshot::Snapshot;
#[cfg(test)]
pub use step::Effects;
pub use step::{Asker, Envelope, Outcome, OwnTime, Serials, Step, public_id};
pub use tracked::{Tracked, TrackedMap};
