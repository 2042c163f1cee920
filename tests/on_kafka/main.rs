//! The built binary on a real broker. `tests/run` starts one and runs these.

mod crashes;
mod harness;
mod outages;
mod races;
mod rebalances;
mod released;
mod seating;
mod soak;
mod texts;
mod topics;
