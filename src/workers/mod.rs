//! Workers are the services that carry out what a processor has committed, such as texts and payments. They and the
//! processor communicate only through topics.

mod backlog;
mod connector;
mod history;
mod payments;
mod runner;
mod sms;

pub use connector::Connector;
pub use history::{HistoryTopic, HistoryWorker};
pub use payments::PaymentHandler;
pub use runner::{WorkerOptions, run};
pub use sms::{Console, OutcomeWatch, Reports, SenderLimits, SmsSender};

use std::hash::Hash;

use tokio_util::sync::CancellationToken;

use crate::outside::kafka::Role;
use crate::rules::RuleSet;
use crate::values::Id;
use crate::wire::{BadRecord, Format, Payload};

/// What a worker does with the records of its topic.
pub trait Handler: Send + Sync + 'static {
    /// The topic that the worker reads.
    const TOPIC: Role;
    /// The name of the worker's consumer group, without the topic prefix.
    const GROUP: &'static str;

    /// The work that one record asks for.
    type Job: Send + 'static;
    /// The jobs of one lane run in order, and different lanes run side by side.
    type Lane: Clone + Eq + Hash + Send + 'static;

    /// Decodes a record into its job and that job's lane. A record that this refuses becomes a dead letter.
    fn read(&self, payload: Payload<'_>) -> Result<(Self::Lane, Self::Job), BadRecord>;

    /// Carries out a job. Once `recall` is cancelled, the partition is being given up, and no further try may begin.
    fn execute(
        &self,
        job: Self::Job,
        origin: Origin,
        recall: &CancellationToken,
    ) -> impl Future<Output = Handled> + Send;
}

/// The input topic of a rule set, to which a worker sends its answers.
#[derive(Clone, Copy)]
pub struct InputTopic {
    pub rules: &'static dyn RuleSet,
    pub format: Format,
}

impl InputTopic {
    pub fn topic(self) -> Role {
        Role::Events(self.rules.venue())
    }

    /// Encodes an event for a venue in this topic's format.
    fn encode(self, venue_id: &str, event: serde_json::Value) -> Result<Vec<u8>, BadRecord> {
        self.rules.encode_own_event(venue_id, event, self.format)
    }
}

/// Where a job comes from.
#[derive(Clone, Copy)]
pub struct Origin {
    pub partition: i32,
    /// Whether the job may have run before, as when an earlier owner of the partition could have seen its record.
    pub maybe_done: bool,
}

/// How a job ended, which tells the main loop what to do with its record.
pub enum Handled {
    /// Nothing is left to do, so the record's offset may be committed.
    Settled,
    /// The record is settled once this reply is written. The reply goes to the partition with the same number as the
    /// record's.
    Reply { to: Role, key: Id, value: Vec<u8> },
    /// The record is settled once it is written to the dead-letters topic.
    DeadLetter(BadRecord),
    /// The job was stopped, and its record is left for the partition's next owner.
    Recalled,
}
