//! Counts each restaurant's figures from its outcomes, by the quarter of an hour.

use std::collections::VecDeque;
use std::sync::Mutex;

use foldhash::HashMap;
use serde::Serialize;
use utoipa::ToSchema;

use crate::rules::restaurant::RestaurantOutcome;
use crate::rules::restaurant::kinds::{CANCELLED, EXPIRED, FINISHED, NO_SHOW, OFFERED, QUEUED, SEATED};
use crate::values::{Id, Time};

const QUARTER_MS: i64 = 15 * 60_000;
/// How long figures are kept. This covers a day of service, even when the clocks go back.
pub const KEPT_MS: i64 = 25 * 3_600_000;

#[derive(Default)]
pub struct Figures(Mutex<HashMap<Id, RestaurantFigures>>);

#[derive(Default)]
struct RestaurantFigures {
    quarters: VecDeque<Quarter>,
    parties: HashMap<Id, Progress>,
}

/// How far a party has come, which decides how its next outcome is counted.
enum Progress {
    Waiting { since: Time, quoted_seconds: Option<i32> },
    Seated,
}

/// What happened in a quarter of an hour.
#[derive(Clone, Default, Serialize, ToSchema)]
pub struct Quarter {
    from: Time,
    joined: u32,
    /// The number of guests who sat down.
    covers: i64,
    walked_away: u32,
    /// The number of reservations and holds that ran out.
    no_shows: u32,
    /// The number of parties whose wait ended in a table.
    waits: u32,
    /// The sum of those waits.
    waited_seconds: i64,
    /// The number of those parties that had been quoted a wait.
    quotes: u32,
    /// The sum of their quotes.
    quoted_seconds: i64,
}

impl Figures {
    /// Adds an outcome to the latest quarter of its restaurant, and begins a new quarter when one is due.
    pub fn count(&self, outcome: &RestaurantOutcome) {
        let Some(party) = &outcome.party_id else { return };
        let kind = outcome.kind.as_str();
        if ![QUEUED, OFFERED, SEATED, CANCELLED, EXPIRED, NO_SHOW, FINISHED].contains(&kind) {
            return;
        }
        let mut by_restaurant = self.0.lock().expect("no panic holds the lock");
        let RestaurantFigures { quarters, parties } = by_restaurant.entry(outcome.restaurant_id.clone()).or_default();
        let from = outcome.at.plus_ms(-(outcome.at.ms() % QUARTER_MS));
        if quarters.back().is_none_or(|last| last.from < from) {
            quarters.retain(|quarter| from.ms_since(quarter.from) < KEPT_MS);
            quarters.push_back(Quarter { from, ..Quarter::default() });
        }
        let quarter = quarters.back_mut().expect("one was just added");
        let before = if kind == NO_SHOW { None } else { parties.remove(party) };
        if let (OFFERED | SEATED, Some(Progress::Waiting { since, quoted_seconds })) = (kind, &before) {
            quarter.waits += 1;
            quarter.waited_seconds += outcome.waited_seconds.map_or(outcome.at.ms_since(*since) / 1000, i64::from);
            quarter.quotes += u32::from(quoted_seconds.is_some());
            quarter.quoted_seconds += i64::from(quoted_seconds.unwrap_or(0));
        }
        match kind {
            QUEUED => {
                quarter.joined += 1;
                let waiting = Progress::Waiting { since: outcome.at, quoted_seconds: outcome.wait_seconds };
                parties.insert(party.clone(), waiting);
            }
            SEATED => {
                // A party that moves to another table is seated again, and must not be counted twice.
                if !matches!(before, Some(Progress::Seated)) {
                    quarter.covers += outcome.size.map_or(0, i64::from);
                }
                parties.insert(party.clone(), Progress::Seated);
            }
            CANCELLED => quarter.walked_away += u32::from(outcome.code.is_none()),
            EXPIRED | NO_SHOW => quarter.no_shows += u32::from(outcome.requeued != Some(true)),
            _ => {}
        }
    }

    /// Returns a restaurant's quarters that begin at or after `dawn`, oldest first.
    pub fn since(&self, restaurant_id: &str, dawn: Time) -> Vec<Quarter> {
        let by_restaurant = self.0.lock().expect("no panic holds the lock");
        let quarters = by_restaurant.get(restaurant_id).into_iter().flat_map(|figures| &figures.quarters);
        quarters.filter(|quarter| quarter.from >= dawn).cloned().collect()
    }
}
