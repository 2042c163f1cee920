//! Runs a rule set whose messages wait until a test delivers them, in the order that it chooses.

use serde_json::Value;

use crate::engine::{Effects, OutcomeRecord, Replay, Rules};
use crate::values::Time;
use crate::wire::Format;

pub struct HeldPost<R: Rules> {
    rules: Replay<R>,
    now: Time,
    sent: u32,
    messages: Vec<Vec<u8>>,
    pub outcomes: Vec<OutcomeRecord<R>>,
}

impl<R: Rules> HeldPost<R> {
    pub fn new(now: Time) -> Self {
        Self { rules: Replay::new(60_000), now, sent: 0, messages: Vec::new(), outcomes: Vec::new() }
    }

    pub fn send(&mut self, mut event: Value) {
        self.sent += 1;
        event["event_id"] = self.sent.into();
        self.apply(event.to_string().as_bytes());
    }

    /// Lets time pass, and has one venue notice that.
    pub fn wait(&mut self, venue_id: &str, seconds: u32) {
        self.now = self.now.plus_seconds(seconds);
        self.apply(&R::encode_tick(venue_id, "tick", Format::Avro));
    }

    pub fn waiting(&self) -> usize {
        self.messages.len()
    }

    /// Delivers the message that has this place among those that wait.
    pub fn deliver(&mut self, place: usize) {
        let message = self.messages.remove(place);
        self.apply(&message);
    }

    pub fn deliver_all(&mut self) {
        while self.waiting() > 0 {
            self.deliver(0);
        }
    }

    pub fn venue(&self, id: &str) -> &R {
        self.rules.machine(id).unwrap()
    }

    fn apply(&mut self, value: &[u8]) {
        let mut effects = Effects::default();
        self.rules.apply_one(R::decode(Some(value).into()).unwrap(), self.now, &mut effects, &mut || {});
        self.messages.extend(effects.messages.into_iter().map(|(_, value)| value));
        self.outcomes.extend(effects.outcomes);
    }
}
