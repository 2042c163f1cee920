//! Carries messages from one partition's venues to another's, once and in order.
//!
//! A message is never written to the input inside the transaction that decides it, since a dead
//! worker's open transaction would then stall every partition that it wrote to. It is stored with the
//! sender's state, relayed after the commit until the broker has it, and then deleted. A relay can
//! repeat or lose any record, so the receiver goes by each one's [`Postmark`].

use std::collections::BTreeMap;
use std::str::FromStr;
use std::sync::LazyLock;
use std::{fmt, iter};

use serde::{Deserialize, Serialize};

use super::changelog::{self, Damage, EntityId};
use crate::values::{Id, Time};
use crate::wire::{Codec, Datum, Payload, codec, derive};

/// A mailbox is stored as if it were a venue with this id, which no real one can have.
pub const MAILBOX_ID: &str = "";

/// The Kafka header that has a message's [`Postmark`]. The gateway writes no headers, so its callers cannot forge one.
pub const POSTMARK_HEADER: &str = "maitred_postmark";

/// A stored message is numbered by its destination and then by its own number, which has this many bits.
const NUMBER_BITS: u32 = 40;

/// About what a message takes in memory besides its value.
const MESSAGE_OVERHEAD_BYTES: usize = 200;

const MAX_PARCEL_BYTES: usize = 1 << 20;

static COUNTERS: LazyLock<Codec<Counters>> = LazyLock::new(|| codec!("state-mailbox"));
static MESSAGES: LazyLock<Codec<Message>> = LazyLock::new(|| codec!("state-message"));

#[derive(Default)]
pub struct Mailbox {
    counters: Counters,
    /// The messages that the broker is not known to have, by [`place`].
    outbox: BTreeMap<u64, Message>,
    outbox_bytes: usize,
    /// The entities to store with the next commit.
    pub(super) changed: Vec<EntityId>,
}

/// `schemas/state-mailbox.avsc` documents the fields.
#[derive(Default, Serialize, Deserialize, Datum!)]
#[serde(rename = "Mailbox")]
struct Counters {
    last_sent: i64,
    senders: Vec<Sender>,
}

#[derive(Serialize, Deserialize, Datum!)]
struct Sender {
    partition: i32,
    store_id: i64,
    last_received: i64,
}

/// An event for a venue on another partition. `schemas/state-message.avsc` documents the fields.
#[derive(Clone, Serialize, Deserialize, Datum!)]
pub struct Message {
    pub venue_id: Id,
    #[serde(with = "serde_bytes")]
    pub value: Vec<u8>,
    #[serde(with = "serde_bytes")]
    pub schema_header: Vec<u8>,
    pub origin_offset: i64,
    pub origin_time: Time,
}

/// Says who has sent a message, and where it stands among that sender's others.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Postmark {
    pub from: i32,
    /// Tells the sender from an earlier one on the same partition, whose numbers also began at 1.
    pub store_id: i64,
    pub number: i64,
    /// The message that must have arrived before this one. It is 0 if all earlier ones are in the log already.
    pub after: i64,
    /// The input that the message comes from, and when that was appended. If that input was a message too, it is the
    /// time of the event or deadline that began it all.
    pub origin_offset: i64,
    pub origin_time: Time,
}

/// The oldest messages from one partition to another, to be appended in this order.
pub struct Parcel {
    pub from: i32,
    pub to: i32,
    pub messages: Vec<(Postmark, Message)>,
}

impl Mailbox {
    /// Returns the number of the latest message. Once a commit has stored it, it and all earlier ones may be relayed.
    pub fn last_sent(&self) -> i64 {
        self.counters.last_sent
    }

    pub fn waiting(&self) -> usize {
        self.outbox.len()
    }

    pub fn waiting_bytes(&self) -> usize {
        self.outbox_bytes
    }

    /// Lists the partitions that messages are waiting for.
    pub fn destinations(&self) -> impl Iterator<Item = i32> {
        let first_from = |to: i32| self.outbox.range(place(to, 0)..).next().map(|(at, _)| (at >> NUMBER_BITS) as i32);
        iter::successors(first_from(0), move |to| first_from(to + 1))
    }

    /// Lists the last message that has come from each partition, by that partition's number and its `store_id`.
    pub(super) fn last_received(&self) -> impl Iterator<Item = ((i32, i64), i64)> {
        self.counters.senders.iter().map(|sender| ((sender.partition, sender.store_id), sender.last_received))
    }

    /// Takes the messages for one partition whose numbers go up to `last`, oldest first.
    pub(super) fn bound_for(&self, to: i32, last: i64) -> impl Iterator<Item = (i64, &Message)> {
        let number = |at: &u64| (at & ((1 << NUMBER_BITS) - 1)).cast_signed();
        self.outbox.range(place(to, 0)..=place(to, last)).map(move |(at, message)| (number(at), message))
    }

    /// Copies at most `limit` of the messages for one partition, of those up to the number `committed`.
    pub(super) fn parcel(&self, from: i32, store_id: i64, to: i32, committed: i64, limit: usize) -> Parcel {
        let mut messages = Vec::new();
        let mut after = 0;
        let mut bytes = 0;
        for (number, message) in self.bound_for(to, committed).take(limit) {
            let Message { origin_offset, origin_time, .. } = *message;
            messages.push((Postmark { from, store_id, number, after, origin_offset, origin_time }, message.clone()));
            after = number;
            bytes += message.bytes();
            if bytes > MAX_PARCEL_BYTES {
                break;
            }
        }
        Parcel { from, to, messages }
    }

    pub(super) fn send(&mut self, to: i32, message: Message) {
        self.counters.last_sent += 1;
        let at = place(to, self.counters.last_sent);
        self.changed.extend([EntityId::HEAD, entity_of(at)]);
        self.outbox_bytes += message.bytes();
        self.outbox.insert(at, message);
    }

    /// Deletes the messages for one partition up to the number `last`, and returns how many there were.
    pub(super) fn forget(&mut self, to: i32, last: i64) -> usize {
        let before = self.outbox.len();
        for (at, message) in self.outbox.extract_if(place(to, 0)..=place(to, last), |_, _| true) {
            self.outbox_bytes -= message.bytes();
            self.changed.push(entity_of(at));
        }
        before - self.outbox.len()
    }

    /// Returns whether a message is its sender's next. Any other is a repeat, or will be relayed again in its turn.
    pub(super) fn receive(&mut self, postmark: Postmark) -> bool {
        let senders = &mut self.counters.senders;
        let known = senders.binary_search_by_key(&postmark.from, |sender| sender.partition);
        let same = known.ok().map(|index| &senders[index]).filter(|sender| sender.store_id == postmark.store_id);
        if !postmark.follows(same.map_or(0, |sender| sender.last_received)) {
            return false;
        }
        let sender = Sender { partition: postmark.from, store_id: postmark.store_id, last_received: postmark.number };
        match known {
            Ok(index) => senders[index] = sender,
            Err(index) => senders.insert(index, sender),
        }
        self.changed.push(EntityId::HEAD);
        true
    }

    /// Appends an entity's stored form, or returns `false` if it does not exist.
    pub(super) fn save(&self, entity: EntityId, out: &mut Vec<u8>) -> bool {
        if entity == EntityId::HEAD {
            changelog::write_if_some(&COUNTERS, Some(&self.counters), out)
        } else {
            changelog::write_if_some(&MESSAGES, self.outbox.get(&entity.number()), out)
        }
    }

    pub(super) fn load<'a>(entities: impl Iterator<Item = (EntityId, &'a [u8])>) -> Result<Self, Damage> {
        let mut mailbox = Self::default();
        for (entity, stored) in entities {
            if entity == EntityId::HEAD {
                mailbox.counters = changelog::read(&COUNTERS, stored)?;
            } else {
                let message = changelog::read(&MESSAGES, stored)?;
                mailbox.outbox_bytes += message.bytes();
                mailbox.outbox.insert(entity.number(), message);
            }
        }
        Ok(mailbox)
    }

    pub(super) fn describe(entity: EntityId, stored: &[u8]) -> Result<serde_json::Value, Damage> {
        match entity {
            EntityId::HEAD => changelog::to_json(&COUNTERS, stored),
            _ => changelog::to_json(&MESSAGES, stored),
        }
    }
}

fn place(to: i32, number: i64) -> u64 {
    u64::from(to.cast_unsigned()) << NUMBER_BITS | number.cast_unsigned()
}

/// A mailbox uses only the engine's own kinds, so that no reader of a rule set's state ever sees it.
fn entity_of(place: u64) -> EntityId {
    EntityId::of_any_kind(EntityId::PAGE_KIND, place)
}

impl Message {
    pub fn payload(&self) -> Payload<'_> {
        let schema_header = Some(&self.schema_header[..]).filter(|header| !header.is_empty());
        Payload { schema_header, ..Some(&self.value[..]).into() }
    }

    fn bytes(&self) -> usize {
        self.value.len() + MESSAGE_OVERHEAD_BYTES
    }
}

impl Postmark {
    /// Whether this is the next message for a receiver whose last from this sender had the number `last`.
    pub fn follows(self, last: i64) -> bool {
        self.after <= last && last < self.number
    }
}

impl fmt::Display for Postmark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { from, store_id, number, after, origin_offset, origin_time } = self;
        write!(f, "{from}:{store_id}:{number}:{after}:{origin_offset}:{}", origin_time.ms())
    }
}

impl FromStr for Postmark {
    type Err = std::num::ParseIntError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let mut parts = text.split(':');
        let mut next = || parts.next().unwrap_or_default();
        Ok(Self {
            from: next().parse::<u16>()?.into(),
            store_id: next().parse()?,
            number: next().parse()?,
            after: next().parse()?,
            origin_offset: next().parse()?,
            origin_time: Time::from_ms(next().parse()?),
        })
    }
}
