//! One moment in the life of all partitions of a rule set whose venues send each other messages.
//!
//! Partitions are read one after another while their workers go on. So one may show a message as received that another
//! has yet to send, and some messages are in no state at all, but in the input. A *cut* has neither fault: each message
//! has been sent and received, or is listed as underway, or has not been sent.

use std::collections::BTreeMap;

use super::changelog::Damage;
use super::mailbox::{Mailbox, Postmark};
use super::replica::Replica;
use crate::values::{Id, Time};
use crate::wire::Payload;

pub struct Cut {
    mailboxes: Vec<Mailbox>,
    /// This is `None` for a partition with no history.
    store_ids: Vec<Option<i64>>,
}

/// A message that has been sent and not received.
pub struct Underway {
    pub venue_id: Id,
    pub value: Vec<u8>,
    pub origin_time: Time,
}

impl Cut {
    /// Takes the replica of each partition, in order.
    pub fn of(replicas: &[Replica]) -> Result<Self, Damage> {
        Ok(Self {
            mailboxes: replicas.iter().map(Replica::mailbox).collect::<Result<_, _>>()?,
            store_ids: replicas.iter().map(|replica| replica.checkpoint().map(|it| it.store_id)).collect(),
        })
    }

    /// Lists the partitions that have yet to send what others have received, each with the number of that message.
    ///
    /// Such a partition must be read on to the first checkpoint that [`Cut::has_sent`] it, and no further. That one was
    /// committed before the receiver's, so reading on in this way comes to an end.
    pub fn behind(&self) -> BTreeMap<i32, i64> {
        let mut behind = BTreeMap::new();
        for ((from, store_id), number) in self.mailboxes.iter().flat_map(Mailbox::last_received) {
            let Some(sender) = self.mailboxes.get(from as usize) else { continue };
            if self.store_ids[from as usize].is_none_or(|own| own == store_id) && sender.last_sent() < number {
                let most = behind.entry(from).or_insert(number);
                *most = number.max(*most);
            }
        }
        behind
    }

    pub fn has_sent(replica: &Replica, number: i64) -> Result<bool, Damage> {
        Ok(replica.mailbox()?.last_sent() >= number)
    }

    /// Takes the next message in a partition's input after its checkpoint, and returns whether it is underway. Any other
    /// is a repeat, or was sent after the cut.
    pub fn is_underway(&mut self, partition: i32, postmark: Postmark) -> bool {
        let from = postmark.from as usize;
        let is_sent = self.store_ids.get(from) == Some(&Some(postmark.store_id))
            && postmark.number <= self.mailboxes[from].last_sent();
        is_sent && self.mailboxes[partition as usize].receive(postmark)
    }

    /// Lists the messages that are underway and in no input. All inputs must have been given to [`Cut::is_underway`].
    pub fn unrelayed(&self) -> Vec<(&Id, Payload<'_>, Time)> {
        let mut found = Vec::new();
        for ((from, sender), store_id) in (0..).zip(&self.mailboxes).zip(&self.store_ids) {
            for to in sender.destinations() {
                let mut received = self.mailboxes.get(to as usize).into_iter().flat_map(Mailbox::last_received);
                let last = received.find(|((partition, id), _)| (*partition, Some(*id)) == (from, *store_id));
                let waiting = sender.bound_for(to, sender.last_sent());
                let unseen = waiting.filter(|(number, _)| last.is_none_or(|(_, last)| *number > last));
                found.extend(unseen.map(|(_, message)| (&message.venue_id, message.payload(), message.origin_time)));
            }
        }
        found
    }
}
