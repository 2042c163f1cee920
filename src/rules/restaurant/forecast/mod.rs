//! How long a party will wait. The real rule is played forward a few times, on the floor as it is,
//! with meals as long as this restaurant's have been.
//!
//! A quote is stored, so it must come out the same on every machine. The random generator is
//! therefore a named one, and powers and logarithms are libm's.

mod experience;
mod rollout;

pub use experience::{Experience, Wait};

use super::choosing::{Chooser, Search};
use super::room::{Line, Quote, WaitingParty};
use super::settings::Settings;
use crate::engine::Tracked;
use rollout::{MAX_AHEAD, PLAYS, Scenario};

#[derive(Default)]
pub struct Forecast {
    /// A restaurant has none until it has learned something.
    experience: Tracked<Option<Box<Experience>>>,
}

impl Forecast {
    pub fn with(experience: Experience) -> Self {
        Self { experience: Tracked::new(Some(Box::new(experience))) }
    }

    pub fn experience(&self) -> Option<&Experience> {
        self.experience.as_deref()
    }

    /// With quotes off, nothing is learned.
    pub fn learn(&mut self, settings: &Settings, lesson: impl FnOnce(&mut Experience)) {
        if settings.quotes {
            lesson(self.experience.edit().get_or_insert_default());
        }
    }

    pub fn take_change(&mut self) -> bool {
        self.experience.take_change()
    }

    /// Quotes a party that is in line, or one that would join it now. It returns `None` if
    /// quotes are off, or no table is in sight.
    pub fn quote(&self, party: WaitingParty, present: Chooser<'_>) -> Option<Quote> {
        if !present.settings.quotes {
            return None;
        }
        let ahead = those_to_play(party, present);
        let line = Line::from_iter(ahead.iter().copied().chain([party]));
        let start = Chooser { line: &line, ..present };
        if start.next(&mut Search::default()).is_some_and(|choice| choice.party == party) {
            return Some(Quote { seconds: 0, min_seconds: 0, max_seconds: 0 });
        }

        let first_day = Experience::default();
        let experience = self.experience().unwrap_or(&first_day);
        let scenario = Scenario::new(party, ahead, start, experience);
        let waits = (0..PLAYS).filter_map(|play| scenario.play(play)).map(|ms| ms as f64 / 1000.0).collect();
        // The wait behind a longer line than is played is scaled up from that of its front.
        let rivals = if present.line.len() > MAX_AHEAD { present.count_rivals_ahead(party) } else { 0 };
        let scale = (rivals as f64 / MAX_AHEAD as f64).max(1.0);
        summarize(waits, scale, experience.spread_factor())
    }
}

/// Returns the other parties in line. Of a long line, those in front that compete for the party's tables come first.
fn those_to_play(party: WaitingParty, present: Chooser<'_>) -> Vec<WaitingParty> {
    let mut others =
        Vec::from_iter(present.line.first_of_each_queue(MAX_AHEAD).filter(|other| other.visit != party.visit));
    if others.len() > MAX_AHEAD {
        let competes = present.competes_with(party);
        let is_behind = |other: WaitingParty| present.precedence(other) > present.precedence(party);
        others.select_nth_unstable_by_key(MAX_AHEAD, |other| (is_behind(*other), !competes(other.want), other.visit));
        others.truncate(MAX_AHEAD);
    }
    others.sort_by_cached_key(|other| present.precedence(*other));
    others
}

/// Makes a quote of the waits in seconds that the plays have given.
fn summarize(mut waits: Vec<f64>, scale: f64, spread: f64) -> Option<Quote> {
    waits.sort_by(f64::total_cmp);
    let quarter = waits.len() / 4;
    let middle = mean(waits[quarter..waits.len() - quarter].iter().copied())?;
    let scatter = mean(waits.iter().map(|wait| (wait - middle) * (wait - middle)))?.sqrt();
    // So few plays may agree by chance. Tables come free much as at random, so doubt grows with the root of the wait.
    let margin = spread * (scatter + 1.5 * middle.sqrt()) * scale;
    let seconds = middle * scale;
    let whole = |seconds: f64| (seconds.ceil() as i32).max(0).cast_unsigned();
    Some(Quote { seconds: whole(seconds), min_seconds: whole(seconds - margin), max_seconds: whole(seconds + margin) })
}

fn mean(values: impl ExactSizeIterator<Item = f64>) -> Option<f64> {
    let count = values.len();
    (count > 0).then(|| values.sum::<f64>() / count as f64)
}
