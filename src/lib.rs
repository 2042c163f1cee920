//! A Kafka stream processor that gives out scarce seats and never gives one twice.
//!
//! The product is the `maitred` binary, and this library only starts it. `docs/architecture.md`
//! maps the modules.

mod audit;
mod booking;
mod commands;
#[cfg(test)]
mod crash_simulation;
mod engine;
mod forgetting;
#[cfg(any(test, feature = "fuzz"))]
#[path = "../tests/fuzz/targets.rs"]
pub mod fuzz;
mod gateway;
mod history;
mod mapping;
mod notification;
mod opt_outs;
mod outside;
mod payment;
mod processor;
mod rule_sets;
mod rules;
mod sheets;
mod sources;
mod texts;
mod values;
mod wire;
mod workers;

pub use commands::main;
