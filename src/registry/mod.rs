//! A Confluent-compatible Schema Registry: its calls, and a cache of the schemas that records name.

mod client;
mod schemas;

pub use client::{Error, Registry};
pub use schemas::Schemas;
