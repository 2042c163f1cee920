//! How long a party will wait. The evening is played forward a few times, from the floor as it is,
//! with meals as long as this restaurant's have been.
//!
//! A quote is stored, so it must come out the same on every machine. It therefore needs no arithmetic
//! but that which IEEE 754 defines exactly, and has its own source of chance.

mod agenda;
mod cast;
mod chance;
mod experience;
mod outlook;
mod play;
mod scenario;

use std::sync::LazyLock;

pub use experience::{Experience, Wait};

use super::choosing::{Chooser, Search};
use super::room::{Line, Quote, WaitingParty};
use super::settings::Settings;
use crate::engine::Tracked;
use crate::values::Time;
use cast::{Cast, MAX_AHEAD};
use chance::{Dice, PLAYS};
use outlook::Outlook;
use play::Play;
use scenario::Scenario;

/// A length of time, or a time that counts from the moment of the quote.
type Seconds = i32;
/// Times are cut off here, so that two of them can be added.
const NEVER: Seconds = 1 << 29;

static FIRST_DAY: LazyLock<Experience> = LazyLock::new(Experience::default);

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
        if !present.settings.quotes || !is_served(party, present) {
            return None;
        }
        let mut line = those_to_play(party, present);
        let place = line.partition_point(|other| present.precedence(*other) < present.precedence(party));
        line.insert(place, party);
        if is_next(party, &line, present) {
            return Some(Quote { seconds: 0, min_seconds: 0, max_seconds: 0 });
        }

        let experience = self.experience().unwrap_or(&FIRST_DAY);
        let patience = experience.patience();
        let cast = Cast::new(&line, place, present, experience, &patience);
        let scenario = Scenario::new(cast, present, experience, &patience, Dice { seed: party.visit.seed() });
        // The wait behind a longer line than is played is scaled up from that of its front.
        let rivals = if present.line.len() > MAX_AHEAD { present.count_rivals_ahead(party) } else { 0 };
        let scale = (rivals as f64 / MAX_AHEAD as f64).max(1.0);
        let ends = scenario.ends();
        let mut play = Play::new(&scenario, &ends);
        let waits = plays_for(present).filter_map(|number| play.run(number));
        let outlook = Outlook::of(waits, scale, experience.spread_factor())?;
        let waited = scenario.cast.in_line[place].waited;
        Some(outlook.quote(if party.reservation.is_none() { outlook.lean(&patience, waited) } else { 0.0 }))
    }
}

fn seconds_from(earlier: Time, later: Time) -> Seconds {
    (later.ms_since(earlier) / 1000).clamp((-NEVER).into(), NEVER.into()) as Seconds
}

/// Whether the rules would call a party at all.
fn is_served(party: WaitingParty, present: Chooser<'_>) -> bool {
    !party.is_unreachable && (party.reservation.is_some() || !present.is_closed)
}

/// Asks the real rule whether a party would be offered a table at once.
fn is_next(party: WaitingParty, line: &[WaitingParty], present: Chooser<'_>) -> bool {
    !present.free.is_empty() && present.table_for(party).is_some() && {
        let line = Line::from_iter(line.iter().copied());
        Chooser { line: &line, ..present }.next(&mut Search::default()).is_some_and(|choice| choice.party == party)
    }
}

/// A large floor has fewer plays, since each costs more, and they differ less.
fn plays_for(present: Chooser<'_>) -> impl Iterator<Item = usize> {
    let plan = present.room.plan();
    let step = match plan.singles().len() + plan.groups().len() {
        ..=128 => 1,
        129..=1024 => 2,
        _ => 4,
    };
    (0..PLAYS).step_by(step)
}

/// Returns the other parties in line. Of a long line, those in front that compete for the party's tables come first.
fn those_to_play(party: WaitingParty, present: Chooser<'_>) -> Vec<WaitingParty> {
    let mut others = Vec::with_capacity(present.line.len().min(MAX_AHEAD) + 1);
    let plays = |other: &WaitingParty| other.visit != party.visit && is_served(*other, present);
    others.extend(present.line.first_of_each_queue(MAX_AHEAD).filter(plays));
    if others.len() > MAX_AHEAD {
        let competes = present.competes_with(party);
        let is_behind = |other: WaitingParty| present.precedence(other) > present.precedence(party);
        others.select_nth_unstable_by_key(MAX_AHEAD, |other| (is_behind(*other), !competes(other.want), other.visit));
        others.truncate(MAX_AHEAD);
    }
    others.sort_unstable_by_key(|other| present.precedence(*other));
    others
}
