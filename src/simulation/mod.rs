//! Simulated evenings, for the demo, the tests and the benchmark.

mod evening;
mod habits;
mod rehearsal;

pub use evening::{Evening, Plan};
pub use rehearsal::Rehearsal;
