//! What the rules report as metrics.

use super::{Restaurant, Status};
use crate::engine::{DUPLICATES, Instruments, Measure};

pub const JOINS: Measure = Measure::new("maitred_joins_total");
pub const OFFERS: Measure = Measure::new("maitred_offers_total");
pub const SEATINGS: Measure = Measure::new("maitred_seatings_total");
pub const EXPIRIES: Measure = Measure::new("maitred_expiries_total");
pub const WALK_AWAYS: Measure = Measure::new("maitred_walk_aways_total");
pub const ABANDONED: Measure = Measure::new("maitred_abandoned_visits_total");
const TABLES: Measure = Measure::new("maitred_tables");
const RESTAURANTS: Measure = Measure::new("maitred_restaurants");

const GAUGES: [Measure; 9] = [
    Measure::new("maitred_waiting_parties"),
    TABLES.with("state", "free"),
    TABLES.with("state", "held"),
    TABLES.with("state", "occupied"),
    Measure::new("maitred_seats"),
    Measure::new("maitred_seated_guests"),
    RESTAURANTS.with("state", "live"),
    RESTAURANTS.with("state", "observing"),
    RESTAURANTS.with("state", "paused"),
];

pub const INSTRUMENTS: Instruments = Instruments {
    gauges: &GAUGES,
    counters: &[JOINS, OFFERS, SEATINGS, EXPIRIES, WALK_AWAYS, ABANDONED, DUPLICATES],
    histograms: &[wait_of(2), wait_of(4), wait_of(6), wait_of(7)],
    ranking: Measure::new("maitred_longest_lines"),
};

pub fn levels(restaurant: &Restaurant) -> [i64; GAUGES.len()] {
    let Restaurant { floor, line, settings, status, guests_seated, .. } = restaurant;
    let ((free, held, occupied), is_open) = (floor.census(), *status == Status::Open);
    [
        line.len() as i64,
        free as i64,
        held as i64,
        occupied as i64,
        floor.seats.cast_signed(),
        guests_seated.cast_signed(),
        (is_open && !settings.observe).into(),
        (is_open && settings.observe).into(),
        (*status == Status::Paused).into(),
    ]
}

pub const fn wait_of(size: u32) -> Measure {
    let band = match size {
        ..=2 => "1-2",
        3..=4 => "3-4",
        5..=6 => "5-6",
        7.. => "7+",
    };
    Measure::new("maitred_wait_seconds").with("party_size", band)
}
