//! The direct outcomes of the events that gateways have sent. A repeated event has none of its own, so a retry is answered from here.

use std::collections::VecDeque;
use std::fmt;
use std::sync::Mutex;

use foldhash::HashMap;
use serde_json::Value;
use sha2::{Digest, Sha256};
use tokio::sync::watch;

use crate::engine::Machine;
use crate::values::Time;
use crate::wire::Format;

const PREFIX: &str = "http-";
/// A larger answer counts as several.
const USUAL_BYTES: usize = 256;

/// The id of an event that a gateway sends.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct EventId([u8; 16]);

pub struct Answers {
    book: Mutex<Book>,
    window_ms: i64,
    most: usize,
}

#[derive(Default)]
struct Book {
    by_id: HashMap<EventId, Answer>,
    oldest_first: VecDeque<(Time, EventId, usize)>,
    awaited: HashMap<EventId, watch::Sender<()>>,
    bytes: usize,
}

/// Avro takes a third of the room of JSON.
struct Answer {
    at: Time,
    avro: Box<[u8]>,
    to_json: fn(&[u8]) -> Value,
}

impl EventId {
    /// The first part says whose the others are, so that nobody can guess or take another's id.
    pub fn of(parts: &[&[u8]]) -> Self {
        let with = |hash: Sha256, part: &&[u8]| hash.chain_update((part.len() as u64).to_le_bytes()).chain_update(part);
        Self(*parts.iter().fold(Sha256::new(), with).finalize().first_chunk().expect("SHA-256 has 32 bytes"))
    }

    pub fn read(text: &str) -> Option<Self> {
        let mut bytes = [0; 16];
        hex::decode_to_slice(text.strip_prefix(PREFIX)?, &mut bytes).ok().map(|()| Self(bytes))
    }

    /// An id for what the event makes, which gives the event's own away to nobody.
    pub fn offspring(self, prefix: &str) -> String {
        format!("{prefix}{}", hex::encode(&Self::of(&[b"offspring", &self.0]).0[..8]))
    }
}

impl fmt::Display for EventId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{PREFIX}{}", hex::encode(self.0))
    }
}

impl Answers {
    pub fn new(window_ms: i64, most: usize) -> Self {
        Self { book: Mutex::default(), window_ms, most }
    }

    /// An event's direct outcome comes first, so only that is kept.
    pub fn hear<M: Machine>(&self, event_id: Option<&str>, at: Time, outcome: &M::Outcome) {
        let Some(id) = event_id.and_then(EventId::read) else { return };
        let book = &mut *self.book.lock().expect("no panic holds the lock");
        if book.by_id.get(&id).is_some_and(|first| at <= first.at.plus_ms(self.window_ms)) {
            return;
        }
        let mut avro = Vec::new();
        M::outcome_codec().encode(outcome, Format::Avro, &mut avro);
        book.bytes += avro.len();
        book.oldest_first.push_back((at, id, avro.len()));
        book.by_id.insert(id, Answer { at, avro: avro.into(), to_json: to_json::<M> });
        book.awaited.remove(&id);
        while book.oldest_first.len().max(book.bytes / USUAL_BYTES) > self.most {
            book.forget_oldest();
        }
    }

    pub fn get(&self, id: EventId) -> Option<Value> {
        let book = self.book.lock().expect("no panic holds the lock");
        let answer = book.by_id.get(&id).filter(|answer| Time::now() <= answer.at.plus_ms(self.window_ms))?;
        Some((answer.to_json)(&answer.avro))
    }

    pub async fn wait_for(&self, id: EventId) -> Value {
        loop {
            let mut bell =
                self.book.lock().expect("no panic holds the lock").awaited.entry(id).or_default().subscribe();
            if let Some(outcome) = self.get(id) {
                return outcome;
            }
            bell.changed().await.ok();
        }
    }

    pub fn sweep(&self) {
        let (book, horizon) =
            (&mut *self.book.lock().expect("no panic holds the lock"), Time::now().plus_ms(-self.window_ms));
        book.awaited.retain(|_, bell| !bell.is_closed());
        while book.oldest_first.front().is_some_and(|(at, ..)| *at < horizon) {
            book.forget_oldest();
        }
    }
}

impl Book {
    fn forget_oldest(&mut self) {
        let Some((at, id, bytes)) = self.oldest_first.pop_front() else { return };
        self.bytes -= bytes;
        // The id may have been used again since.
        if self.by_id.get(&id).is_some_and(|answer| answer.at == at) {
            self.by_id.remove(&id);
        }
    }
}

fn to_json<M: Machine>(avro: &[u8]) -> Value {
    let outcome = M::outcome_codec().decode(Some(avro)).expect("it was encoded here");
    serde_json::to_value(outcome).expect("an outcome can be written as JSON")
}
