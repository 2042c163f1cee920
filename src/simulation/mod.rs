//! Simulated evenings, for the demo, the tests and the benchmark.

mod box_office;
mod evening;
mod habits;
mod rehearsal;

pub use box_office::BoxOffice;
pub use evening::{Evening, Plan};
pub use rehearsal::Rehearsal;
