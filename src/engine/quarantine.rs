//! Keeps a record or venue that makes the rules panic or hang from stopping all the others.
//!
//! A partition notes here which step it is working on. If that step panics or never ends, the processor blames it,
//! drops all that is uncommitted, and restores. When the partition comes to the step again, it skips it.

use std::fmt;
use std::str::FromStr;
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

/// A venue is suspended once this many of its records have been blamed, since each makes its whole loop restore.
const MAX_BLAMED_RECORDS_PER_VENUE: usize = 5;
/// This takes the place of the offset in a step that no record has asked for.
const NO_RECORD: i64 = -1;

/// Identifies a piece of work that can be blamed for a panic or an overrun.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct StepId {
    pub partition: i32,
    /// This is `None` when the step fires a venue's deadline or stores its state.
    pub offset: Option<i64>,
    /// This is a hash of the venue's id.
    pub venue: u64,
}

/// Holds the steps that are under way and those that have been blamed. It is shared by a worker's partitions and the
/// thread that watches them, and lasts as long as the process.
pub struct Quarantine {
    by_partition: Box<[LatestStep]>,
    /// This is set once a step has been blamed, so that until then no step needs to take the lock.
    has_blamed: AtomicBool,
    blamed: Mutex<Vec<StepId>>,
}

/// Only the partition's loop writes this. It has a cache line to itself, so that the loops do not slow one another.
#[derive(Default)]
#[repr(align(64))]
struct LatestStep {
    /// This is odd while the step is under way, and grows with each step.
    counter: AtomicU64,
    offset: AtomicI64,
    venue: AtomicU64,
}

impl Quarantine {
    pub fn new(partitions: i32) -> Arc<Self> {
        let by_partition = (0..partitions).map(|_| LatestStep::default()).collect();
        Arc::new(Self { by_partition, has_blamed: AtomicBool::new(false), blamed: Mutex::default() })
    }

    pub(super) fn begin(&self, step: StepId) {
        let LatestStep { counter, offset, venue } = &self.by_partition[step.partition as usize];
        offset.store(step.offset.unwrap_or(NO_RECORD), Relaxed);
        venue.store(step.venue, Relaxed);
        counter.store((counter.load(Relaxed) + 1) | 1, Relaxed);
    }

    pub fn end(&self, partition: i32) {
        let counter = &self.by_partition[partition as usize].counter;
        counter.store((counter.load(Relaxed) + 1) & !1, Relaxed);
    }

    /// Returns the steps that are under way, each with a number that differs each time that its partition begins one.
    pub fn under_way(&self) -> impl Iterator<Item = (u64, StepId)> {
        (0..).zip(&self.by_partition).filter_map(|(partition, LatestStep { counter, offset, venue })| {
            let counter = Some(counter.load(Relaxed)).filter(|counter| counter % 2 == 1)?;
            let offset = Some(offset.load(Relaxed)).filter(|offset| *offset != NO_RECORD);
            Some((counter, StepId { partition, offset, venue: venue.load(Relaxed) }))
        })
    }

    pub fn blame(&self, step: StepId) {
        self.blamed.lock().expect("no panic holds the lock").push(step);
        self.has_blamed.store(true, Relaxed);
    }

    pub fn blamed(&self) -> Vec<StepId> {
        self.blamed.lock().expect("no panic holds the lock").clone()
    }

    pub(super) fn is_blamed(&self, step: StepId) -> bool {
        !self.is_empty() && self.blamed.lock().expect("no panic holds the lock").contains(&step)
    }

    /// Returns whether the step's venue is suspended when that step comes.
    ///
    /// A venue is suspended if its deadlines or the storing of its state were blamed, or if too many of its records
    /// were. In the second case the records that come earlier have done no harm, and are still applied.
    pub(super) fn is_suspended_at(&self, step: StepId) -> bool {
        if self.is_empty() {
            return false;
        }
        let blamed = self.blamed.lock().expect("no panic holds the lock");
        let mut earlier_records = 0;
        for other in blamed.iter().filter(|other| other.partition == step.partition && other.venue == step.venue) {
            if other.offset.is_none() {
                return true;
            }
            if step.offset.is_none() || other.offset < step.offset {
                earlier_records += 1;
            }
        }
        earlier_records >= MAX_BLAMED_RECORDS_PER_VENUE
    }

    /// Returns whether no step has been blamed.
    pub fn is_empty(&self) -> bool {
        !self.has_blamed.load(Relaxed)
    }
}

impl fmt::Display for StepId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.partition, self.offset.unwrap_or(NO_RECORD), self.venue)
    }
}

impl FromStr for StepId {
    type Err = std::num::ParseIntError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let mut parts = text.split(':');
        let mut next = || parts.next().unwrap_or_default();
        let partition = next().parse()?;
        let offset: i64 = next().parse()?;
        let venue = next().parse()?;
        Ok(Self { partition, offset: (offset != NO_RECORD).then_some(offset), venue })
    }
}

/// Panics or hangs if the id asks for it, so that the tests with a broker can simulate a bug in the rules.
#[cfg(feature = "broker-tests")]
pub(super) fn provoke(id: &str) {
    assert!(!id.contains("provoke-panic"), "a test has asked for a panic");
    while std::hint::black_box(id.contains("provoke-overrun")) {}
}
