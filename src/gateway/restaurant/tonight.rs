//! Counts each restaurant's figures from its outcomes, by the quarter of an hour.

use std::collections::VecDeque;
use std::sync::Mutex;

use foldhash::HashMap;
use serde::Serialize;
use utoipa::ToSchema;

use crate::rules::restaurant::RestaurantOutcome;
use crate::rules::restaurant::figures::{self, Figure};
use crate::rules::restaurant::kinds::{OFFERED, QUEUED, REMOVED, SEATED};
use crate::values::{Id, Time};

const QUARTER_MS: i64 = 15 * 60_000;
const LONGEST_WAIT_MS: i64 = 6 * 3_600_000;
/// How long figures are kept. This covers a day of service, even when the clocks go back.
pub const KEPT_MS: i64 = 25 * 3_600_000;

#[derive(Default)]
pub struct Figures(Mutex<HashMap<Id, RestaurantFigures>>);

#[derive(Default)]
struct RestaurantFigures {
    quarters: VecDeque<Quarter>,
    /// The waits that have not ended in a table. One that has ended otherwise stays, since its party may be put back.
    waits: HashMap<Id, OpenWait>,
}

struct OpenWait {
    since: Time,
    quoted_seconds: Option<i32>,
}

/// What happened in a quarter of an hour.
#[derive(Clone, Default, Serialize, ToSchema)]
pub struct Quarter {
    from: Time,
    joined: i64,
    /// The number of guests who sat down.
    covers: i64,
    walked_away: i64,
    /// The number of reservations whose parties never came.
    no_shows: i64,
    /// The number of holds that ran out.
    lapsed: i64,
    /// The number of parties whose wait ended in a table.
    waits: u32,
    /// The sum of those waits.
    waited_seconds: i64,
    /// The number of those parties that had been quoted a wait.
    quotes: u32,
    /// The sum of their quotes.
    quoted_seconds: i64,
}

impl Quarter {
    fn figure(&mut self, figure: Figure) -> Option<&mut i64> {
        match figure {
            Figure::Joins => Some(&mut self.joined),
            Figure::Covers => Some(&mut self.covers),
            Figure::WalkAways => Some(&mut self.walked_away),
            Figure::NoShows => Some(&mut self.no_shows),
            Figure::Expiries => Some(&mut self.lapsed),
            Figure::Seatings | Figure::Cancellations => None,
        }
    }
}

impl RestaurantFigures {
    /// Returns the latest quarter, and begins a new one when that is due.
    fn quarter_at(&mut self, time: Time) -> &mut Quarter {
        let from = time.plus_ms(-(time.ms() % QUARTER_MS));
        if self.quarters.back().is_none_or(|last| last.from < from) {
            self.quarters.retain(|quarter| from.ms_since(quarter.from) < KEPT_MS);
            self.waits.retain(|_, wait| from.ms_since(wait.since) < LONGEST_WAIT_MS);
            self.quarters.push_back(Quarter { from, ..Quarter::default() });
        }
        self.quarters.back_mut().expect("there is one now")
    }

    /// A correction comes out of the latest quarters that have something to take back, so that none is below zero.
    fn add(&mut self, figure: Figure, mut change: i64, at: Time) {
        self.quarter_at(at);
        for sum in self.quarters.iter_mut().rev().filter_map(|quarter| quarter.figure(figure)) {
            let part = change.max(-*sum);
            *sum += part;
            change -= part;
        }
    }
}

impl Figures {
    pub fn count(&self, outcome: &RestaurantOutcome) {
        let mut by_restaurant = self.0.lock().expect("no panic holds the lock");
        if outcome.kind == REMOVED {
            by_restaurant.remove(&outcome.restaurant_id);
        }
        let Some(party) = outcome
            .party_id
            .as_ref()
            .filter(|_| !matches!(outcome.code.as_deref(), Some("removed" | "unknown_restaurant")))
        else {
            return;
        };
        let own = by_restaurant.entry(outcome.restaurant_id.clone()).or_default();
        figures::count(outcome, |figure, change| own.add(figure, change, outcome.at));
        if outcome.kind == QUEUED {
            own.waits.insert(party.clone(), OpenWait { since: outcome.at, quoted_seconds: outcome.wait_seconds });
        } else if [OFFERED, SEATED].contains(&outcome.kind.as_str())
            && let Some(wait) = own.waits.remove(party)
        {
            let quarter = own.quarter_at(outcome.at);
            quarter.waits += 1;
            quarter.waited_seconds += outcome.waited_seconds.map_or(outcome.at.ms_since(wait.since) / 1000, i64::from);
            quarter.quotes += u32::from(wait.quoted_seconds.is_some());
            quarter.quoted_seconds += i64::from(wait.quoted_seconds.unwrap_or(0));
        }
    }

    /// Returns a restaurant's quarters that begin at or after `dawn`, oldest first.
    pub fn since(&self, restaurant_id: &str, dawn: Time) -> Vec<Quarter> {
        let by_restaurant = self.0.lock().expect("no panic holds the lock");
        let quarters = by_restaurant.get(restaurant_id).into_iter().flat_map(|figures| &figures.quarters);
        quarters.filter(|quarter| quarter.from >= dawn).cloned().collect()
    }
}
