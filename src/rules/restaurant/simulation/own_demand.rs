//! Compares settings with simulated guests who come as a restaurant's own have.

use jiff::civil::{Date, Weekday};
use rand::distr::weighted::WeightedIndex;
use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;

use super::comparison::{self, Trial};
use super::habits;
use super::season::{Demand, Habits};
use crate::history::HistoryRecord;
use crate::rules::restaurant::calendar::DAWN;
use crate::rules::restaurant::published::RestaurantEvent;
use crate::wire::checks::{Checked, invalid};

const LEAST_PARTIES: u32 = 50;
const MAX_SIZE: usize = 40;
/// Each setting is tried on about this many parties, over as many days as that takes.
const PARTIES_A_TRIAL: f64 = 10_000.0;
const MAX_PARTIES_A_DAY: f64 = 20_000.0;
const AGING_MINUTES: [u32; 5] = [0, 10, 20, 30, 60];

/// The parties that have come to one restaurant.
pub struct Seen {
    only: Option<Weekday>,
    days: u32,
    /// From the hour at which a day of service begins.
    by_hour: [u32; 24],
    by_size: [u32; MAX_SIZE],
    meal_minutes: f64,
    /// How long the same meals would have been expected to last.
    usual_meal_minutes: f64,
}

#[derive(Serialize, ToSchema)]
pub struct Comparison {
    /// How many days of the history the demand is from. It is 0 if a usual evening is assumed.
    days_of_history: u32,
    parties_a_day: f64,
    /// How long a party of two sits.
    meal_minutes: f64,
    /// How many days each setting was tried on.
    evenings: u32,
    trials: Vec<Trial>,
}

impl Seen {
    pub fn on(only: Option<Weekday>) -> Self {
        Self { only, days: 0, by_hour: [0; 24], by_size: [0; MAX_SIZE], meal_minutes: 0.0, usual_meal_minutes: 0.0 }
    }

    /// Takes the records of one day. Those who gave up waiting count, since they wanted a table too.
    pub fn add_day(&mut self, records: &[HistoryRecord]) {
        let is_on_day = |it: &HistoryRecord| {
            self.only.is_none_or(|only| it.day.parse().is_ok_and(|day: Date| day.weekday() == only))
        };
        let came = Vec::from_iter(records.iter().filter(|it| it.came_at.is_some() && is_on_day(it)));
        self.days += u32::from(!came.is_empty());
        for it in came {
            self.by_hour[(i64::from(it.hour) - i64::from(DAWN.hour())).rem_euclid(24) as usize] += 1;
            self.by_size[it.size.clamp(1, MAX_SIZE as i32) as usize - 1] += 1;
            // A table that was freed at once, or the next morning, says nothing of a meal.
            if let Some(seconds) = it.meal_seconds.filter(|seconds| (300..6 * 3600).contains(seconds)) {
                self.meal_minutes += f64::from(seconds) / 60.0;
                self.usual_meal_minutes += habits::usual_meal(it.size);
            }
        }
    }

    fn demand(&self) -> Option<Demand> {
        let first = self.by_hour.iter().position(|parties| *parties > 0)?;
        let last = self.by_hour.iter().rposition(|parties| *parties > 0)?;
        let meal_factor = if self.meal_minutes > 0.0 { self.meal_minutes / self.usual_meal_minutes } else { 1.0 };
        (self.by_hour.iter().sum::<u32>() >= LEAST_PARTIES).then(|| Demand {
            parties_per_hour: self.by_hour[first..=last]
                .iter()
                .map(|sum| f64::from(*sum) / f64::from(self.days))
                .collect(),
            sizes: WeightedIndex::new(self.by_size.map(f64::from)).expect("some party has come"),
            habits: Habits { meal_factor, ..Habits::default() },
        })
    }
}

/// Tries the usual thresholds of aging and the restaurant's own. `settings` has the fields of its `configure`.
pub fn compare(mut settings: Value, seen: &Seen) -> Checked<Comparison> {
    for (field, value) in [("type", "configure"), ("event_id", "own"), ("restaurant_id", "own")] {
        settings[field] = value.into();
    }
    let floor: RestaurantEvent = serde_json::from_value(settings).expect("settings are read back as a configure");
    let own = seen.demand();
    let days_of_history = if own.is_some() { seen.days } else { 0 };
    let demand = own.unwrap_or_else(|| Demand::usual(floor.tables.as_ref().map_or(0, Vec::len), Habits::default()));
    let parties_a_day: f64 = demand.parties_per_hour.iter().sum();
    if parties_a_day > MAX_PARTIES_A_DAY {
        return Err(invalid(
            "the demand",
            &format!("is over {MAX_PARTIES_A_DAY} parties a day; use `maitred simulate`"),
        ));
    }
    let evenings = (PARTIES_A_TRIAL / parties_a_day).clamp(1.0, 100.0) as u32;
    let [hold, own_aging] = [floor.hold_seconds, floor.aging_seconds].map(|it| it.map_or(0, |it| it.0.unsigned_abs()));
    let mut agings = Vec::from_iter(AGING_MINUTES.map(|minutes| minutes * 60).into_iter().chain([own_aging]));
    agings.sort_unstable();
    agings.dedup();
    let trials = comparison::run(&floor, &demand, (&[hold], &agings), 1, evenings)?;
    let meal_minutes = demand.habits.meal_factor * habits::usual_meal(2);
    Ok(Comparison { days_of_history, parties_a_day, meal_minutes, evenings, trials })
}
