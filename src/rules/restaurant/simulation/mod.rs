//! Simulates evenings in restaurants, for the demo, `simulate`, the tests and the benchmark.

pub mod comparison;
mod demo;
mod evening;
pub mod habits;
pub mod own_demand;
mod rehearsal;
mod scoring;
mod season;
#[cfg(test)]
mod tests;

pub use demo::demo;
pub use evening::{Evening, Plan};
pub use rehearsal::Rehearsal;
pub use scoring::score_quotes;
pub use season::{Demand, Habits, play};
