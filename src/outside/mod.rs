//! Clients for everything outside the process: Kafka, the Schema Registry, SMS and payment
//! providers, HTTP connections and monitoring. Nothing here knows a rule set.

pub mod database;
pub mod http;
pub mod kafka;
pub mod payments;
pub mod registry;
pub mod sms;
pub mod telemetry;
