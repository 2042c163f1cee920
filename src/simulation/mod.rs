//! Simulated evenings, for the demo, `simulate`, the tests and the benchmark.

mod box_office;
mod evening;
pub mod habits;
mod rehearsal;
mod scoring;
mod season;
pub mod showroom;
#[cfg(test)]
mod tests;

pub use box_office::BoxOffice;
pub use evening::{Evening, Plan};
pub use rehearsal::Rehearsal;
pub use scoring::{QuoteScore, score_quotes};
pub use season::{Demand, Fate, Guest, play};
