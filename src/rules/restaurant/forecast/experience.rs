//! What a restaurant has learned of its guests. All of it is whole numbers, so it is stored exactly.

use smallvec::SmallVec;

use super::Seconds;
use crate::values::Time;

/// The length of a meal for parties of one to eight, until there is experience. These are Kimes and
/// Thompson's figures for a Saturday.
const USUAL_MEAL_MINUTES: [f64; 8] = [43.0, 46.0, 51.0, 55.0, 55.0, 61.0, 62.0, 72.0];
/// Factors and shares are kept as whole numbers, with this for 1.
const ONE: u32 = 10_000;
const WAITS_KEPT: usize = 64;
pub const SIZES_KEPT: usize = 48;
const SHORT_WAIT_MS: i64 = 600_000;

pub struct Experience {
    /// How many meals it has seen.
    pub meals: u32,
    /// The factor on the usual length of every meal.
    pub pace: u32,
    /// A further factor for parties of one to eight.
    pub pace_by_size: Vec<u32>,
    /// The average time from an offer to its seating.
    pub walk_ms: u32,
    /// The share of offers that run out.
    pub lapses: u32,
    pub last_join_at: Time,
    /// The average time between recent joins.
    pub gap_ms: Option<u32>,
    /// The sizes of the latest parties to join.
    pub sizes: Vec<u32>,
    /// The latest waits that were not short.
    pub waits: Vec<Wait>,
    /// The factor on the width of a quote's range.
    pub spread: u32,
}

#[derive(Clone, Copy)]
pub struct Wait {
    pub seconds: i64,
    pub got_table: bool,
}

/// Has each wait at which a party has given up, with the share of parties that wait for longer.
pub struct Patience(SmallVec<[(Seconds, f32); 32]>);

impl Patience {
    /// Whether a party has left after a wait, if only this share of parties is more patient.
    pub fn has_ended(&self, share: f32, wait: Seconds) -> bool {
        // Most waits are either short, or those of a party that outlasts all that are known.
        let is_possible = self.0.first().is_some_and(|first| first.0 <= wait) && self.0[self.0.len() - 1].1 < share;
        is_possible && self.share_after(wait) < share
    }

    /// Returns the share of parties that are still in line after a wait, if no table comes.
    pub fn share_after(&self, wait: Seconds) -> f32 {
        let passed = self.0.partition_point(|(gave_up_at, _)| *gave_up_at <= wait);
        passed.checked_sub(1).map_or(1.0, |last| self.0[last].1)
    }
}

impl Default for Experience {
    fn default() -> Self {
        Self {
            meals: 0,
            pace: ONE,
            pace_by_size: vec![ONE; USUAL_MEAL_MINUTES.len()],
            walk_ms: 120_000,
            lapses: ONE / 20,
            last_join_at: Time::EPOCH,
            gap_ms: None,
            sizes: Vec::new(),
            waits: Vec::new(),
            spread: ONE,
        }
    }
}

impl Experience {
    pub fn mean_meal_seconds(&self, size: u32) -> f32 {
        let own = self.pace_by_size.get(size_index(size)).copied().unwrap_or(ONE);
        USUAL_MEAL_MINUTES[size_index(size)] as f32 * self.pace as f32 * own as f32 * (60.0 / (ONE * ONE) as f32)
    }

    pub fn walk_seconds(&self) -> f32 {
        self.walk_ms as f32 / 1000.0
    }

    /// Returns the average time between recent joins.
    pub fn gap_seconds(&self) -> Option<f32> {
        self.gap_ms.map(|gap_ms| gap_ms.max(1000) as f32 / 1000.0)
    }

    pub fn latest_sizes(&self) -> &[u32] {
        &self.sizes[self.sizes.len().saturating_sub(SIZES_KEPT)..]
    }

    /// Returns how wide a quote's range must be, against the usual.
    pub fn spread_factor(&self) -> f64 {
        factor(self.spread)
    }

    pub fn share_of_lapses(&self) -> f32 {
        self.lapses as f32 / ONE as f32
    }

    /// Returns the share of lapses among the offers that have had no answer for so many seconds.
    pub fn share_of_lapses_after(&self, seconds: f32) -> f32 {
        let walks = (seconds / self.walk_seconds().max(1.0)).max(0.0);
        let still_to_come = (1.0 - self.share_of_lapses()) / (1.0 + walks * walks * walks * 1.5);
        self.share_of_lapses() / (self.share_of_lapses() + still_to_come)
    }

    /// This is Kaplan and Meier's estimate.
    pub fn patience(&self) -> Patience {
        // Of two equal waits, the one that was given up sorts first, as the estimate needs.
        let key = |wait: &Wait| wait.seconds.clamp(0, 1 << 24) as Seconds * 2 + Seconds::from(wait.got_table);
        let keys = SmallVec::<[Seconds; WAITS_KEPT]>::from_iter(self.waits.iter().map(key));
        let mut given_up =
            SmallVec::<[Seconds; WAITS_KEPT]>::from_iter(keys.iter().copied().filter(|key| key % 2 == 0));
        given_up.sort_unstable();
        let mut share = 1.0;
        let point = |(earlier, key): (usize, &Seconds)| {
            let served_later = keys.iter().filter(|other| *other > key && *other % 2 == 1).count();
            // One more is counted than was there, so that a single party cannot speak for all.
            share *= 1.0 - 1.0 / (served_later + given_up.len() - earlier + 1) as f32;
            (key / 2, share)
        };
        Patience(given_up.iter().enumerate().map(point).collect())
    }

    /// Every meal moves the whole room's pace, so that rare sizes learn from common ones. A table that
    /// was freed by mistake, or hours late, counts only so far.
    pub fn note_meal(&mut self, size: u32, ms: i64) {
        let surprise = (ms as f64 / 1000.0 / f64::from(self.mean_meal_seconds(size))).clamp(0.3, 3.0) - 1.0;
        self.meals = self.meals.saturating_add(1);
        scale(&mut self.pace, 1.0 + surprise / f64::from(self.meals.saturating_add(20).min(200)));
        if let Some(own) = self.pace_by_size.get_mut(size_index(size)) {
            scale(own, 1.0 + surprise / 100.0);
        }
    }

    pub fn note_walk(&mut self, ms: i64) {
        self.walk_ms = blend(self.walk_ms, ms.clamp(0, 900_000), 32);
    }

    pub fn note_offer(&mut self, has_lapsed: bool) {
        self.lapses = blend(self.lapses, if has_lapsed { ONE.into() } else { 0 }, 128);
    }

    /// The gap before a join is capped, so that a lull or a night counts only so far.
    pub fn note_join(&mut self, size: u32, now: Time) {
        let gap_ms = now.ms_since(self.last_join_at).clamp(0, 600_000);
        self.last_join_at = now;
        self.gap_ms = Some(match self.gap_ms {
            Some(usual) => blend(usual, gap_ms.min(i64::from(usual) * 8 + 1000), 16),
            None => gap_ms as u32,
        });
        push_keeping(&mut self.sizes, size, SIZES_KEPT);
    }

    /// Short waits are left out, since they say little of patience and would crowd out the rest.
    pub fn note_wait(&mut self, ms: i64, got_table: bool) {
        if ms > SHORT_WAIT_MS {
            push_keeping(&mut self.waits, Wait { seconds: ms / 1000, got_table }, WAITS_KEPT);
        }
    }

    /// The two steps balance when four waits in five are within their range.
    pub fn note_quote(&mut self, was_within: bool) {
        scale(&mut self.spread, if was_within { 0.996 } else { 1.016 });
    }
}

fn size_index(size: u32) -> usize {
    (size as usize).clamp(1, USUAL_MEAL_MINUTES.len()) - 1
}

fn factor(whole: u32) -> f64 {
    f64::from(whole) / f64::from(ONE)
}

fn scale(whole: &mut u32, by: f64) {
    *whole = ((f64::from(*whole) * by).round() as u32).clamp(ONE / 20, ONE * 20);
}

/// Moves an average towards a sample, as if it had been made from so many.
fn blend(average: u32, sample: i64, samples: i64) -> u32 {
    ((i64::from(average) * (samples - 1) + sample + samples / 2) / samples) as u32
}

fn push_keeping<T>(latest: &mut Vec<T>, new: T, most: usize) {
    latest.drain(..(latest.len() + 1).saturating_sub(most));
    latest.push(new);
}
