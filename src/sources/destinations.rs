//! Checks the events of a document, and writes them to their topics, or the document to the dead letters.

use metrics::{Counter, counter};
use rdkafka::error::{KafkaError, KafkaResult};
use tokio::sync::mpsc::error::TryRecvError;
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

use super::mapper::Mapped;
use crate::engine::{Routing, SOURCE_HEADER};
use crate::mapping::{MappedEvent, numbered};
use crate::outside::kafka::{Cluster, DeadLetterRecord, Producer, Role};
use crate::rules::{CheckedEvent, RuleSet};
use crate::values::Time;
use crate::values::chain_of;
use crate::wire::checks::Checked;
use crate::wire::{Cause, Format};

/// What a producer with default settings will send, which is enough for any document within the limit.
const MAX_LETTER_BYTES: usize = 1_000_000;

/// The topics that sources' documents end in.
pub struct Destinations {
    /// Each rule set, with the format of its events, in the order of the id fields that the mappers were given.
    formats: Vec<(&'static dyn RuleSet, Format)>,
    /// The input topic of each of those.
    topics: Vec<String>,
    routing: Routing,
    dead_letters: String,
    room_for_dead_letters: usize,
}

/// A document, with what its dead letter would say of its origin.
pub struct Document<'a> {
    /// The name of its source. This is the dead letter's key, by which the mapping is found to send it again.
    pub source: &'a str,
    pub bytes: &'a [u8],
    /// Its topic, partition and offset. Those of a webhook are its path, -1 and -1.
    pub origin: (&'a str, i32, i64),
    /// When its events would have been written. A resend must not undo an event that is newer than this.
    pub time: Time,
}

/// What becomes of a document.
#[derive(Clone, Copy, PartialEq, serde::Serialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Fate {
    Mapped,
    Skipped,
    DeadLettered,
}

/// The records of one document, on their way to the broker.
pub struct Delivery {
    pub fate: Fate,
    pub events: usize,
    /// Each record's callback holds a sender, and uses it only for a failure. So the channel closes once all are done.
    failures: UnboundedReceiver<KafkaError>,
}

/// An event that has passed its check, with the index of its rule set.
pub type ReadyEvent = (usize, CheckedEvent);

/// Checks every event of a document. `formats` has each rule set, with the format to encode its events in.
pub fn check(events: &[MappedEvent], formats: &[(&dyn RuleSet, Format)]) -> Checked<Vec<ReadyEvent>> {
    let mut checked = Vec::new();
    for (index, MappedEvent { rule_set, json }) in events.iter().enumerate() {
        let (rules, format) = formats[*rule_set];
        match rules.check_event(json, format).and_then(within_its_chain) {
            Ok(event) => checked.push((*rule_set, event)),
            Err(why) => return Err(Cause::Unmapped.because(numbered(index, events.len(), why.detail))),
        }
    }
    Ok(checked)
}

/// A source speaks for one chain, so it must not reach another's venues by way of its own.
fn within_its_chain(event: CheckedEvent) -> Checked<CheckedEvent> {
    match event.reaches.iter().find(|other| chain_of(other) != chain_of(&event.venue_id)) {
        Some(other) => Err(Cause::InvalidField.because(format!("{other:?} is not a whole id of this chain"))),
        None => Ok(event),
    }
}

impl Destinations {
    pub fn new(
        cluster: &Cluster,
        formats: Vec<(&'static dyn RuleSet, Format)>,
        routing: Routing,
        room_for_dead_letters: usize,
    ) -> Self {
        Self {
            topics: formats.iter().map(|(rules, _)| cluster.topic(Role::Events(rules.venue()))).collect(),
            dead_letters: cluster.topic(Role::DeadLetters),
            room_for_dead_letters: room_for_dead_letters.min(MAX_LETTER_BYTES),
            formats,
            routing,
        }
    }

    /// Checks a document's events, and encodes each for its topic.
    pub fn check(&self, mapped: Mapped) -> Checked<Vec<ReadyEvent>> {
        check(&mapped?, &self.formats)
    }

    /// Queues a document's events in their order, or else its dead letter.
    pub fn send(&self, producer: &Producer, document: &Document<'_>, checked: &Checked<Vec<ReadyEvent>>) -> Delivery {
        let (report, failures) = unbounded_channel();
        let receipt = || {
            let report = report.clone();
            move |sent: KafkaResult<i64>| {
                if let Err(error) = sent {
                    report.send(error).ok();
                }
            }
        };
        match checked {
            Ok(events) => {
                for (rule_set, event) in events {
                    let key = event.venue_id.as_bytes();
                    let place = (self.topics[*rule_set].as_str(), self.routing.partition_of(key));
                    let payload = Some(&event.value[..]).into();
                    producer.send_with_origin(place, key, payload, (SOURCE_HEADER, document.source), receipt());
                }
                let fate = if events.is_empty() { Fate::Skipped } else { Fate::Mapped };
                Delivery { fate, events: events.len(), failures }
            }
            Err(why) => {
                let (topic, partition, offset) = document.origin;
                let letter = DeadLetterRecord {
                    topic,
                    topic_id: "",
                    partition,
                    offset,
                    time: document.time,
                    key: Some(document.source.as_bytes()),
                    payload: Some(document.bytes).into(),
                    why,
                };
                producer.send_letter(&letter, &self.dead_letters, self.room_for_dead_letters, receipt());
                Delivery { fate: Fate::DeadLettered, events: 0, failures }
            }
        }
    }
}

impl Delivery {
    /// Waits until the broker has all of the records, or one has failed.
    pub async fn wait(&mut self) -> KafkaResult<()> {
        self.failures.recv().await.map_or(Ok(()), Err)
    }

    /// Returns whether the broker has all of the records, without waiting. A failure is reported only once.
    pub fn is_done(&mut self) -> KafkaResult<bool> {
        match self.failures.try_recv() {
            Ok(error) => Err(error),
            Err(TryRecvError::Empty) => Ok(false),
            Err(TryRecvError::Disconnected) => Ok(true),
        }
    }
}

/// The counters of one source. Each starts at 0, because one that first appears at 1 shows no increase.
pub struct SourceMetrics {
    source: String,
    /// These are in the order of [`Fate`].
    documents: [Counter; 3],
    events: Counter,
    /// Counts the times that the source could not be served, for a reason that is no document's fault.
    pub failures: Counter,
}

impl SourceMetrics {
    pub fn new(source: &str) -> Self {
        let documents = ["mapped", "skipped", "dead_lettered"].map(
            |result| counter!("maitred_source_documents_total", "source" => source.to_owned(), "result" => result),
        );
        let events = counter!("maitred_source_events_total", "source" => source.to_owned());
        let failures = counter!("maitred_source_failures_total", "source" => source.to_owned());
        for counter in documents.iter().chain([&events, &failures]) {
            counter.increment(0);
        }
        Self { source: source.to_owned(), documents, events, failures }
    }

    /// Counts a document whose records the broker has.
    pub fn count(&self, delivery: &Delivery) {
        self.documents[delivery.fate as usize].increment(1);
        self.events.increment(delivery.events as u64);
        if delivery.fate == Fate::DeadLettered {
            let cause: &'static str = Cause::Unmapped.into();
            tracing::warn!(source = self.source.as_str(), cause, "dead letter");
            counter!("maitred_dead_letters_total", "cause" => cause).increment(1);
        }
    }
}
