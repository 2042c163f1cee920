//! Holds the settings with which the engine runs its partitions.

use std::sync::Arc;

use super::quarantine::Quarantine;
use super::routing::Routing;
use crate::values::Id;
use crate::wire::Format;

/// The settings and the quarantine that all of a worker's partitions share.
#[derive(Clone)]
pub struct Config {
    pub routing: Routing,
    /// This is Kafka's id for the input topic, which shows if the topic is recreated. It is empty if it is unknown.
    pub input_topic_id: Id,
    /// If this is set, processing goes on although input has gone missing.
    pub accept_input_loss: bool,
    pub dedup_window_ms: i64,
    pub formats: Formats,
    pub quarantine: Arc<Quarantine>,
}

/// How the records of each topic are written.
#[derive(Clone, Copy)]
pub struct Formats {
    /// This is for the ticks and messages that the processor writes to its own input.
    pub own_events: Format,
    pub outcomes: Format,
    pub notifications: Format,
    pub payment_orders: Format,
    pub history: Format,
}

impl Formats {
    pub const fn without_registry(output: Format) -> Self {
        Self {
            own_events: Format::Avro,
            outcomes: output,
            notifications: output,
            payment_orders: output,
            history: output,
        }
    }
}
