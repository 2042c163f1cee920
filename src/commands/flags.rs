//! Flags that several commands share.

use crate::engine::Partitioner;

#[derive(clap::Args)]
pub struct Dedup {
    /// How long a repeat of an event id is dropped, from its first sight
    #[arg(long, env = "MAITRED_DEDUP_SECONDS", default_value_t = Self::DEFAULT_SECONDS, value_name = "SECONDS")]
    dedup_seconds: u32,
}

impl Dedup {
    pub const DEFAULT_SECONDS: u32 = 86_400;

    pub fn window_ms(&self) -> i64 {
        i64::from(self.dedup_seconds) * 1000
    }
}

#[derive(clap::Args)]
pub struct Hashing {
    /// How producers map ids to partitions; it cannot change once there is state
    #[arg(long, env = "MAITRED_PARTITIONER", default_value = "murmur2")]
    pub partitioner: Partitioner,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Venues {
    /// The waitlist
    Restaurants,
}
