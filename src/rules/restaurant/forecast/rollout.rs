//! Plays the evening forward until one party gets a table. Meals end, parties give up and others
//! join at random, and every offer is chosen by the real rule.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rand::rngs::Xoshiro256PlusPlus;
use rand::{Rng, SeedableRng};

use super::experience::{Experience, Patience};
use crate::rules::restaurant::choosing::{Choice, Chooser, Search};
use crate::rules::restaurant::floor::Want;
use crate::rules::restaurant::ids::{TableNo, VisitNo};
use crate::rules::restaurant::room::{FreeTables, Line, Stage, WaitingParty};
use crate::values::Time;

pub const PLAYS: u32 = 8;
/// Only so many of the parties ahead, and of the reservations, are played.
pub const MAX_AHEAD: usize = 48;
const MAX_HAPPENINGS: usize = 600;
/// Meals are log-logistic with a coefficient of variation of about 0.3. These are that
/// distribution's shape, and its mean over its median.
const MEAL_SHAPE: f64 = 6.1;
const MEAN_OVER_MEDIAN: f64 = 1.046;
/// How long a table takes to be reset.
const RESET_MS: i64 = 120_000;

/// What all of the plays for one party share.
pub struct Scenario<'a> {
    party: WaitingParty,
    ahead: Vec<WaitingParty>,
    /// The restaurant as it is now, with only those parties in line.
    start: Chooser<'a>,
    experience: &'a Experience,
    meals: Vec<(TableNo, Meal)>,
    patience: Vec<Patience>,
}

/// One way in which the evening could go on.
struct Play<'a> {
    scenario: &'a Scenario<'a>,
    rng: Xoshiro256PlusPlus,
    /// Every play has the same draws, each shifted by its own share of 1, so that few plays cover the range.
    shift: f64,
    clock: Time,
    agenda: BinaryHeap<Reverse<(Time, Happening)>>,
    free: FreeTables,
    line: Line,
    last_visit: VisitNo,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Happening {
    TableFreed(TableNo),
    /// It names a party by its index among those ahead.
    PartyGivesUp(u16),
    PartyJoins,
    /// This changes nothing by itself, but the table may now be offered.
    ReservationEnds,
}

/// A meal that has lasted `passed_ms`, or that begins that much later if it is negative.
#[derive(Clone, Copy)]
struct Meal {
    median_ms: f64,
    passed_ms: f64,
    /// One in so many meals lasts that long.
    rarity: f64,
}

impl<'a> Scenario<'a> {
    pub fn new(party: WaitingParty, ahead: Vec<WaitingParty>, start: Chooser<'a>, experience: &'a Experience) -> Self {
        let meal_of = |number| {
            let visit = &start.room[number];
            let passed_ms = match visit.stage {
                Stage::Seated { since, .. } => start.now.ms_since(since),
                _ => -i64::from(experience.walk_ms),
            };
            Some((visit.stage.table()?, Meal::new(experience.mean_meal_ms(visit.size), passed_ms as f64)))
        };
        let meals = start.room.tables().all_visits().into_iter().filter_map(meal_of).collect();
        Self { party, ahead, start, experience, meals, patience: experience.patience() }
    }

    /// Returns the party's wait in milliseconds in one of the [`PLAYS`], or `None` if it gets no table.
    pub fn play(&self, number: u32) -> Option<i64> {
        let mut play = Play {
            scenario: self,
            rng: Xoshiro256PlusPlus::seed_from_u64(self.party.visit.seed()),
            shift: f64::from(number) / f64::from(PLAYS),
            clock: self.start.now,
            agenda: BinaryHeap::with_capacity(self.meals.len() + 2 * MAX_AHEAD),
            free: self.start.free.clone(),
            line: self.start.line.clone(),
            last_visit: self.ahead.iter().map(|other| other.visit).fold(self.party.visit, Ord::max),
        };
        play.plan_what_is_known();
        for _ in 0..MAX_HAPPENINGS {
            if play.offer_until_party_is_served() {
                return Some(play.clock.ms_since(self.start.now));
            }
            play.go_to_next_happening()?;
        }
        None
    }

    /// Returns when a walk-in that has waited until now gives up, if it does at this `chance` from 0 to 1.
    fn gives_up_at(&self, party: WaitingParty, chance: f64) -> Option<Time> {
        if party.reservation.is_some() {
            return None;
        }
        let waited_ms = self.start.now.ms_since(party.joined_at);
        let (past, future) = self.patience.split_at(self.patience.partition_point(|point| point.waited_ms < waited_ms));
        let share = past.last().map_or(1.0, |point| point.share) * chance;
        future.iter().find(|point| point.share < share).map(|point| party.joined_at.plus_ms(point.waited_ms))
    }
}

impl Play<'_> {
    /// Returns a number from 0 up to 1.
    fn draw(&mut self) -> f64 {
        let uniform = (self.rng.next_u64() >> 11) as f64 / (1u64 << 53) as f64;
        (uniform + self.shift).fract()
    }

    fn plan(&mut self, at: Time, happening: Happening) {
        self.agenda.push(Reverse((at, happening)));
    }

    fn plan_what_is_known(&mut self) {
        let scenario = self.scenario;
        let Chooser { room, diary, now, .. } = scenario.start;
        for &(table, meal) in &scenario.meals {
            self.plan_end_of_meal(table, meal);
        }
        for (index, &party) in (0..).zip(&scenario.ahead) {
            if let Some(at) = scenario.gives_up_at(party, self.draw()) {
                self.plan(at, Happening::PartyGivesUp(index));
            }
        }
        for (table, aside) in room.tables().all_aside() {
            if aside.awaits_reset && room.tables().visit_at(table).is_none() {
                self.plan(now.plus_ms(RESET_MS), Happening::TableFreed(table));
            }
        }
        for (_, reservation) in diary.iter().take(MAX_AHEAD) {
            self.plan(reservation.ends_at.max(now), Happening::ReservationEnds);
        }
        for (_, block) in diary.blocks.iter().take(MAX_AHEAD).filter(|(_, block)| block.span.end != Time::END) {
            self.plan(block.span.end.max(now), Happening::ReservationEnds);
        }
        self.plan_next_join();
    }

    fn plan_end_of_meal(&mut self, table: TableNo, meal: Meal) {
        let reset_ms = if self.scenario.start.settings.cleaning { RESET_MS } else { 0 };
        let rest_ms = meal.rest_ms(self.draw()) as i64;
        self.plan(self.clock.plus_ms(rest_ms + reset_ms), Happening::TableFreed(table));
    }

    /// Parties come at random, as often as they lately have.
    fn plan_next_join(&mut self) {
        let chance = self.draw();
        if let Some(mean_gap_ms) = self.scenario.experience.gap_ms {
            let gap_ms = f64::from(mean_gap_ms.max(1000)) * -libm::log(1.0 - chance);
            self.plan(self.clock.plus_ms(gap_ms as i64), Happening::PartyJoins);
        }
    }

    /// Makes the offers that can be made now, and returns whether one of them is to the party that is quoted.
    fn offer_until_party_is_served(&mut self) -> bool {
        let mut search = Search::default();
        loop {
            let (free, line, now) = (&self.free, &self.line, self.clock);
            match (Chooser { free, line, now, meal_from: now, ..self.scenario.start }).next(&mut search) {
                None => return false,
                Some(choice) if choice.party == self.scenario.party => return true,
                Some(choice) => self.offer(choice),
            }
        }
    }

    /// The party either lets its hold run out, or walks over and has its meal.
    fn offer(&mut self, choice: Choice) {
        let Scenario { start, experience, .. } = self.scenario;
        choice.take_out_of(&mut self.line, &mut self.free, start.room.plan());
        if self.draw() < experience.share_of_lapses() {
            self.plan(self.clock.plus_seconds(start.settings.hold_seconds), Happening::TableFreed(choice.table));
        } else {
            let meal = Meal::new(experience.mean_meal_ms(choice.party.want.size), -f64::from(experience.walk_ms));
            self.plan_end_of_meal(choice.table, meal);
        }
    }

    /// Returns `None` if nothing more can happen.
    fn go_to_next_happening(&mut self) -> Option<()> {
        let room = self.scenario.start.room;
        let Reverse((at, happening)) = self.agenda.pop()?;
        self.clock = at;
        match happening {
            Happening::TableFreed(table) => {
                for member in room.plan().members(table).filter(|member| !room.tables().is_blocked(*member)) {
                    self.free.insert(room.plan(), member);
                }
            }
            Happening::PartyGivesUp(index) => _ = self.line.leave(self.scenario.ahead[usize::from(index)]),
            Happening::PartyJoins => self.join()?,
            Happening::ReservationEnds => {}
        }
        Some(())
    }

    /// Adds a party of one of the latest sizes, which may pass the quoted one by fitting a table exactly.
    fn join(&mut self) -> Option<()> {
        let Scenario { party, start, experience, .. } = self.scenario;
        // Once the quoted party has aged, no later one can pass it.
        if self.clock > party.joined_at.plus_seconds(start.settings.aging_seconds) || self.line.len() >= 2 * MAX_AHEAD {
            return Some(());
        }
        let size = *experience.sizes.get((self.draw() * experience.sizes.len() as f64) as usize)?;
        self.last_visit = VisitNo(self.last_visit.0.saturating_add(1));
        self.line.enter(WaitingParty::walk_in(self.last_visit, Want { size, needs: 0 }, self.clock));
        self.plan_next_join();
        Some(())
    }
}

impl Meal {
    fn new(mean_ms: f64, passed_ms: f64) -> Self {
        let median_ms = mean_ms / MEAN_OVER_MEDIAN;
        // A table that the host forgot to free is not therefore hours from free.
        let passed_ms = passed_ms.min(2.0 * median_ms);
        let rarity = if passed_ms > 0.0 { 1.0 + libm::pow(passed_ms / median_ms, MEAL_SHAPE) } else { 1.0 };
        Self { median_ms, passed_ms, rarity }
    }

    /// Returns how much longer it lasts at this `chance` from 0 to 1. The longest half percent is cut off.
    fn rest_ms(self, chance: f64) -> f64 {
        let odds = self.rarity / (1.0 - chance * 0.995) - 1.0;
        (self.median_ms * libm::pow(odds, 1.0 / MEAL_SHAPE) - self.passed_ms).max(0.0)
    }
}
