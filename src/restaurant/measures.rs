//! What the rules report as metrics.

use crate::engine::Measure;

pub const JOINS: Measure = Measure::new("maitred_joins_total");
pub const OFFERS: Measure = Measure::new("maitred_offers_total");
pub const SEATINGS: Measure = Measure::new("maitred_seatings_total");
pub const EXPIRIES: Measure = Measure::new("maitred_expiries_total");
pub const WALK_AWAYS: Measure = Measure::new("maitred_walk_aways_total");
pub const REFUSALS: Measure = Measure::new("maitred_refusals_total");
pub const WAITING: Measure = Measure::new("maitred_waiting_parties");
pub const TABLES: Measure = Measure::new("maitred_tables");

pub fn wait_of(size: u32) -> Measure {
    let band = match size {
        ..=2 => "1-2",
        3..=4 => "3-4",
        5..=6 => "5-6",
        7.. => "7+",
    };
    Measure::new("maitred_wait_seconds").with("party_size", band)
}
