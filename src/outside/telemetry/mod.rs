//! Metrics, health checks and logs.

mod gauges;
mod health;
mod logs;
mod meter;
mod server;

pub use gauges::set_share;
pub use health::Health;
pub use logs::{LogFormat, start_logging};
pub use meter::Meter;
pub use server::serve;
