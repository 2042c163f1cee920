//! What the audit reads, and what it finds.

use std::collections::BTreeMap;
use std::ops::AddAssign;

use super::ledger::{Breach, Ledger};
use crate::engine::Postmark;
use crate::notification::Notification;
use crate::payment::PaymentOrder;
use crate::values::{Id, Time};

/// What one partition of each topic holds. `O` is the rule set's outcome, and `D` the details of its events.
///
/// The fields must be read in this order, so that a processor that is still running cannot make a
/// later topic seem to lack a record.
#[derive(Clone)]
pub struct Evidence<O, D> {
    /// The processor's committed input offset.
    pub processed_to: i64,
    /// The time at which that was read, or zero.
    pub read_at: Time,
    /// Notifications below this offset were committed before the outcomes were read.
    pub notified_to: i64,
    /// So were payment orders below this offset.
    pub ordered_to: i64,
    pub outcomes: Log<O>,
    pub notifications: Log<Notification>,
    pub orders: Log<PaymentOrder>,
    /// The input offset that each dead letter names.
    pub dead_letters: Log<i64>,
    pub inputs: Log<Input<D>>,
}

/// All of the evidence but the records of the outcomes and the inputs, which need a rule set to be read.
pub type SharedTopics = Evidence<(), ()>;

#[derive(Clone)]
pub struct Log<T> {
    /// Whether its beginning is missing: retention has deleted it, or it is in the deployment that the state came from.
    pub is_trimmed: bool,
    /// Each record with its offset.
    pub records: Vec<(i64, T)>,
}

#[derive(Clone)]
pub struct Input<D> {
    pub appended_at: Time,
    /// This is `None` for a record that belongs on `dead-letters`.
    pub event: Option<Asked<D>>,
    pub route: Route,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Route {
    Direct,
    /// It is a well-formed event for a venue on another partition, and is answered there.
    Astray,
    Forwarded(Postmark),
    /// It is from another venue, and has no answer.
    Message(Postmark),
}

/// A well-formed event.
#[derive(Clone)]
pub struct Asked<D> {
    pub venue_id: Id,
    pub event_id: Id,
    pub kind: Id,
    /// Whether it has no outcome if it says nothing new.
    pub may_go_unanswered: bool,
    pub details: D,
}

#[derive(Debug, Default)]
pub struct Findings {
    pub breaches: Vec<Breach>,
    /// How many inputs the processor has yet to reach.
    pub pending: u64,
    /// How many records have counterparts that retention may have deleted.
    pub beyond_retention: u64,
    /// The offset and time of each input that must arrive on another partition.
    pub astray: Vec<(i64, Time)>,
    /// The partition and offset that each forwarded input comes from.
    pub arrived: Vec<(i32, i64)>,
    /// What must be settled with other partitions.
    pub ledger: Ledger,
    /// The sums of money, by currency.
    pub takings: BTreeMap<&'static str, Takings>,
    /// Likewise for the money that has moved at counters, of which the provider knows nothing.
    pub counter_takings: BTreeMap<&'static str, Takings>,
}

/// Sums in one currency's minor unit.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Takings {
    pub charged: i128,
    pub booked: i128,
    pub refunds: i128,
    pub fees: i128,
    /// The part of the refunds that has yet to be paid.
    pub owed: i128,
}

impl<O, D> Evidence<O, D> {
    /// Whether the reading may have ended inside a transaction, as it can beside a running processor.
    pub fn may_be_cut(&self) -> bool {
        self.inputs.records.last().is_some_and(|(offset, _)| *offset >= self.processed_to)
    }
}

impl SharedTopics {
    pub fn with<O, D>(self, outcomes: Vec<(i64, O)>, inputs: Vec<(i64, Input<D>)>) -> Evidence<O, D> {
        Evidence {
            processed_to: self.processed_to,
            read_at: self.read_at,
            notified_to: self.notified_to,
            ordered_to: self.ordered_to,
            outcomes: Log { is_trimmed: self.outcomes.is_trimmed, records: outcomes },
            notifications: self.notifications,
            orders: self.orders,
            dead_letters: self.dead_letters,
            inputs: Log { is_trimmed: self.inputs.is_trimmed, records: inputs },
        }
    }
}

impl<O, D> Default for Evidence<O, D> {
    fn default() -> Self {
        Self {
            processed_to: 0,
            read_at: Time::EPOCH,
            notified_to: 0,
            ordered_to: 0,
            outcomes: Log::default(),
            notifications: Log::default(),
            orders: Log::default(),
            dead_letters: Log::default(),
            inputs: Log::default(),
        }
    }
}

impl<T> Default for Log<T> {
    fn default() -> Self {
        Self { is_trimmed: false, records: Vec::new() }
    }
}

#[cfg(test)]
impl<T> Log<T> {
    pub fn push(&mut self, record: T) {
        self.records.push((self.records.len() as i64, record));
    }

    pub fn trim(&mut self, count: usize) {
        self.is_trimmed = count > 0;
        self.records.drain(..count);
    }
}

impl Findings {
    pub fn breach(&mut self, rule: &'static str, detail: String) {
        self.breaches.push(Breach { rule, detail });
    }
}

impl AddAssign for Takings {
    fn add_assign(&mut self, other: Self) {
        self.charged += other.charged;
        self.booked += other.booked;
        self.refunds += other.refunds;
        self.fees += other.fees;
        self.owed += other.owed;
    }
}
