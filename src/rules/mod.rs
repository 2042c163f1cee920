//! The rule sets, and what the rest of the program sees of any of them.
//!
//! Everything here is pure. `src/rule_sets.rs` has the list, and `docs/rule-sets.md` says how to add one.

pub mod cinema;
#[cfg(feature = "broker-tests")]
#[path = "../../tests/cloakroom/mod.rs"]
pub mod cloakroom;
pub mod demo;
pub mod flight;
pub mod hotel;
pub mod restaurant;
mod rule_set;
mod shoppers;
#[cfg(test)]
pub mod testing;

pub use rule_set::{CheckedEvent, Definition, Replayer, RuleSet, erase};
