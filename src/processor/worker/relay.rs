//! Decides which of a partition's messages to relay, and which of them the broker has for certain.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use super::action::{Action, Actions};
use crate::engine::{Partition, Rules};

const MAX_PARCEL_MESSAGES: usize = 500;

/// A destination that has failed is left alone for this long.
const RETRY_PAUSE: Duration = Duration::from_millis(500);

/// One partition has at most one parcel on its way to each other, so a destination that is down holds up no other.
pub struct Relay {
    /// The number of the latest message that has been committed. No later one may leave.
    pub committed: i64,
    busy: BTreeMap<i32, Busy>,
}

enum Busy {
    InFlight,
    Until(Instant),
}

/// What has become of a parcel.
pub struct Receipts {
    pub from: i32,
    pub to: i32,
    /// Each message's number, in order, with its offset if the broker has acknowledged it.
    pub offsets: Vec<(i64, Option<i64>)>,
}

impl Relay {
    pub fn new(committed: i64) -> Self {
        Self { committed, busy: BTreeMap::new() }
    }

    /// Relays what is waiting, with about `budget` messages on their way at most.
    pub fn send<M: Rules>(&mut self, partition: &Partition<M>, budget: usize, now: Instant, actions: &mut Actions<M>) {
        self.busy.retain(|_, busy| !matches!(busy, Busy::Until(time) if *time <= now));
        let destinations = Vec::from_iter(partition.mailbox().destinations());
        for &to in &destinations {
            if !self.busy.contains_key(&to) {
                let limit = (budget / destinations.len()).clamp(1, MAX_PARCEL_MESSAGES);
                let parcel = partition.parcel(to, self.committed, limit);
                if !parcel.messages.is_empty() {
                    self.busy.insert(to, Busy::InFlight);
                    actions.push_back(Action::Relay(parcel));
                }
            }
        }
    }

    pub fn on_receipts(&mut self, receipts: &Receipts, now: Instant) {
        if receipts.last_delivered() == receipts.offsets.last().map(|(number, _)| *number) {
            self.busy.remove(&receipts.to);
        } else {
            self.busy.insert(receipts.to, Busy::Until(now + RETRY_PAUSE));
        }
    }
}

impl Receipts {
    /// Returns the last message that the receiver is sure to apply. It drops one that follows a gap or
    /// has overtaken another, so an acknowledgement counts only while the offsets keep growing.
    pub fn last_delivered(&self) -> Option<i64> {
        let mut previous = None;
        let in_order =
            self.offsets.iter().take_while(|(_, offset)| *offset > std::mem::replace(&mut previous, *offset));
        in_order.last().map(|(number, _)| *number)
    }
}
