//! Describes how simulated guests behave. Times are in minutes.
//!
//! The mean meal lengths are Kimes and Thompson's figures for a Saturday. Patience follows a Nowait
//! survey of what diners say they would do. The rest is assumed.

use rand::RngExt;
use rand::rngs::SmallRng;
use rand_distr::{Distribution, Exp1, LogNormal};

/// For each party size from one to eight, this gives its share of arrivals and its mean time at table.
pub const SIZES: [(f64, f64); 8] =
    [(0.10, 43.0), (0.52, 46.0), (0.15, 51.0), (0.13, 55.0), (0.045, 55.0), (0.03, 61.0), (0.015, 62.0), (0.01, 72.0)];
/// This is the average time from one offer to the next at the same table.
pub const TURN_MINUTES: f64 = 52.0;
pub const MOST_PATIENCE: f64 = 120.0;
/// The coefficient of variation of a meal's length.
pub const MEAL_VARIATION: f64 = 0.3;
const SERVICE_MINUTES: f64 = 300.0;

/// These are the capacities of a floor's tables. A larger floor repeats them.
pub const FLOOR: [i32; 10] = [2, 4, 2, 8, 4, 2, 6, 4, 2, 4];

pub fn party_size(rng: &mut SmallRng) -> i32 {
    let mut left: f64 = rng.random();
    let is_reached = |(share, _): &(f64, f64)| {
        left -= share;
        left < 0.0
    };
    SIZES.iter().position(is_reached).map_or(8, |index| index as i32 + 1)
}

/// Draws how long a party of this size stays at its table.
pub fn meal(size: i32, variation: f64, rng: &mut SmallRng) -> f64 {
    spread(usual_meal(size), variation, rng)
}

pub fn usual_meal(size: i32) -> f64 {
    SIZES[size.clamp(1, 8) as usize - 1].1
}

/// Draws how long a party waits in line before it leaves.
pub fn patience(rng: &mut SmallRng) -> f64 {
    match rng.random_range(0..100) {
        0..68 => 30.0,
        68..94 => 60.0,
        _ => MOST_PATIENCE,
    }
}

/// Draws the time to the next arrival. Arrivals rise and fall over each service, up to `peak_per_minute`.
pub fn gap(peak_per_minute: f64, minute: f64, rng: &mut SmallRng) -> f64 {
    let share_of_peak = 0.8 + 0.2 * (minute / SERVICE_MINUTES * std::f64::consts::TAU).sin();
    rng.sample::<f64, _>(Exp1) / (peak_per_minute * share_of_peak)
}

/// Draws from the lognormal distribution with this mean and coefficient of variation.
pub fn spread(mean: f64, variation: f64, rng: &mut SmallRng) -> f64 {
    LogNormal::from_mean_cv(mean, variation).expect("the mean is positive").sample(rng)
}
