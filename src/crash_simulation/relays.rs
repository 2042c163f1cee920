//! The producer that relays messages. It may lose, repeat and reorder them, and may not say that it has written one.

use std::collections::BTreeMap;

use rand::RngExt;
use rand::seq::{IteratorRandom, SliceRandom};

use super::{Simulated, World};
use crate::audit::{Findings, Route};
use crate::engine::Parcel;
use crate::processor::worker::Receipts;

impl<R: Simulated> World<R> {
    pub fn relay_parcel(&mut self, node: usize) -> Option<()> {
        let own = (0..self.parcels.len()).filter(|place| self.parcels[*place].0 == node);
        let (_, Parcel { from, to, mut messages }) = self.parcels.remove(own.choose(&mut self.rng)?);
        if messages.len() > 1 && self.has_fault() {
            messages.shuffle(&mut self.rng);
            self.note("reorder messages");
        }
        let mut offsets = BTreeMap::new();
        for (postmark, message) in messages {
            let copies = if self.has_fault() { self.rng.random_range(0..3) } else { 1 };
            let mut offset = None;
            for _ in 0..copies {
                let value = message.value.clone();
                offset =
                    Some(self.logs[to as usize].append(self.now, &message.venue_id, value, Route::Forwarded(postmark)));
            }
            if offset.is_none() {
                self.note("lose a message");
            }
            offsets.insert(postmark.number, offset.filter(|_| !self.has_fault()));
        }
        match &mut self.nodes[node].process {
            Some(process) => process.receipts.push_back(Receipts { from, to, offsets: offsets.into_iter().collect() }),
            None => self.note("relay for nobody"),
        }
        Some(())
    }

    fn has_fault(&mut self) -> bool {
        !self.is_calm && self.rng.random_ratio(1, 8)
    }
}

/// Takes the audit's findings for each partition.
pub fn check_each_arrived_once_and_in_order(findings: &[Findings]) {
    for (from, sender) in (0..).zip(findings) {
        let mut arrived = Vec::new();
        for receiver in findings {
            let own = Vec::from_iter(receiver.arrived.iter().filter(|origin| origin.0 == from).map(|origin| origin.1));
            assert!(own.is_sorted(), "{own:?}");
            arrived.extend(own);
        }
        arrived.sort_unstable();
        assert_eq!(arrived, Vec::from_iter(sender.astray.iter().map(|(offset, _)| *offset)));
    }
}
