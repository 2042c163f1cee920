//! One way in which the evening could go on, until the party that is quoted gets a table.
//!
//! Meals end, parties give up and others join at random. Tables choose as they do in `choosing.rs`, which
//! is too slow to be run for each of them.

use std::mem;
use std::ops::ControlFlow;

use smallvec::SmallVec;

use super::agenda::{Agenda, Ends, Happening};
use super::cast::{Parties, before, first_of, only};
use super::chance::Question;
use super::scenario::Scenario;
use super::{NEVER, Seconds};
use crate::rules::restaurant::ids::TableNo;
use crate::rules::restaurant::room::FreeTables;

/// A play ends after so many happenings, and four more for each table.
const MAX_HAPPENINGS: usize = 600;
/// A newcomer tries only so many of the tables that nobody else has wanted.
const MAX_TRIED: usize = 4;

/// This breaks once the party that is quoted has a table.
type Flow<T = ()> = ControlFlow<(), T>;

pub struct Play<'a> {
    scenario: &'a Scenario<'a>,
    number: usize,
    clock: Seconds,
    agenda: Agenda<'a>,
    free: FreeTables,
    /// The free tables that are kept for a group.
    kept: SmallVec<[TableNo; 4]>,
    waiting: Parties,
    door: Door,
}

/// Newcomers join at even intervals.
#[derive(Default)]
struct Door {
    gap: Seconds,
    next_at: Seconds,
    last_at: Seconds,
    next_party: usize,
}

impl<'a> Play<'a> {
    pub fn new(scenario: &'a Scenario<'a>, ends: &'a Ends) -> Self {
        let (agenda, (kept, door)) = (Agenda::new(ends), Default::default());
        Self { scenario, number: 0, clock: 0, agenda, free: scenario.present.free.clone(), kept, waiting: 0, door }
    }

    /// Returns the party's wait in one of the plays, or `None` if it gets no table.
    pub fn run(&mut self, number: usize) -> Option<Seconds> {
        let Scenario { present, cast, .. } = self.scenario;
        (self.number, self.clock, self.waiting) = (number, 0, before(cast.in_line.len()));
        self.agenda.begin(number);
        self.free.reset_to(present.free);
        self.kept.clear();
        self.door = self.open_door().unwrap_or(Door { next_at: Seconds::MAX, ..Door::default() });
        self.go_on().is_break().then_some(self.clock)
    }

    fn go_on(&mut self) -> Flow {
        let Scenario { plan, present, is_plain, cast, .. } = self.scenario;
        let newcomers = !before(cast.in_line.len());
        for single in present.free.seating(plan, 0) {
            self.find_use_for(single)?;
        }
        for _ in 0..MAX_HAPPENINGS + 4 * plan.singles().len() {
            self.let_newcomers_in()?;
            let Some(Happening { at, is_leaving, table }) = self.agenda.take_first().filter(|it| it.at < NEVER) else {
                break;
            };
            self.clock = at;
            // This shortcut is nearly all that happens in a crowded room.
            if *is_plain && !present.room.tables().is_blocked(table) {
                if self.scenario.bears_on_quote(table, self.waiting | newcomers)
                    && !self.call_one_of(self.waiting & self.scenario.takers_of(table).all, table)?
                {
                    self.free.insert(plan, table);
                }
                continue;
            }
            for member in plan.members(table).filter(|member| is_leaving && !present.room.tables().is_blocked(*member))
            {
                self.free.insert(plan, member);
            }
            for member in plan.members(table) {
                self.find_use_for(member)?;
            }
            for single in mem::take(&mut self.kept) {
                self.offer(single)?;
            }
        }
        Flow::Continue(())
    }

    /// Offers a single table, and then its groups. If it stays free, it is tried again after its next reservation.
    fn find_use_for(&mut self, single: TableNo) -> Flow {
        let scenario = self.scenario;
        self.offer(single)?;
        if !self.free.contains(scenario.plan, single) {
            return Flow::Continue(());
        }
        if self.waiting & (scenario.done_in_time(single, self.clock) | scenario.all_owners()) != 0 {
            for group in scenario.plan.groups_with(single) {
                self.offer(*group)?;
            }
        }
        if let Some(obstacle) = scenario.next_obstacle(single, self.clock) {
            self.agenda.add(Happening { at: obstacle.end, is_leaving: false, table: single });
        }
        Flow::Continue(())
    }

    /// Gives a table, if it is free, to the party that has booked it or that it chooses.
    fn offer(&mut self, table: TableNo) -> Flow {
        let scenario = self.scenario;
        if self.free.contains(scenario.plan, table) {
            let owners = self.waiting & scenario.owners_of(table);
            let parties = if owners != 0 { owners } else { self.those_who_may_have(table) };
            if self.call_one_of(parties, table)? {
                for member in scenario.plan.members(table) {
                    self.free.remove(scenario.plan, member);
                }
            }
        }
        Flow::Continue(())
    }

    fn those_who_may_have(&mut self, table: TableNo) -> Parties {
        let scenario = self.scenario;
        let mut parties = self.waiting & scenario.takers_of(table).all;
        if parties != 0 {
            parties &= scenario.done_in_time(table, self.clock);
        }
        if parties != 0
            && let Some(claimant) = self.claimant_of(table)
        {
            parties &= before(claimant + 1);
            if !scenario.plan.is_group(table) && !self.kept.contains(&table) {
                self.kept.push(table);
            }
        }
        parties
    }

    /// Calls the earliest party if it has aged, or else the earliest that fits exactly, or else the earliest. It
    /// returns whether there was one.
    #[inline(always)]
    fn call_one_of(&mut self, mut parties: Parties, table: TableNo) -> Flow<bool> {
        let scenario = self.scenario;
        while let Some(earliest) = first_of(parties) {
            let exact = first_of(parties & scenario.takers_of(table).exact);
            let party = if self.has_aged(earliest) { earliest } else { exact.unwrap_or(earliest) };
            if party == scenario.cast.quoted {
                return Flow::Break(());
            }
            self.waiting &= !only(party);
            parties &= self.waiting;
            if !self.has_given_up(party) {
                let stay = scenario.stay(scenario.cast.size_of(party), self.roll(Question::FateOfParty, party));
                self.agenda.add(Happening { at: self.clock.saturating_add(stay as Seconds), is_leaving: true, table });
                return Flow::Continue(true);
            }
        }
        Flow::Continue(false)
    }

    /// Returns the party that a table is kept for, as part of a group.
    fn claimant_of(&self, table: TableNo) -> Option<usize> {
        let Scenario { plan, large_parties, .. } = self.scenario;
        let (party, groups) = large_parties.iter().find(|(party, _)| {
            self.waiting & only(*party) != 0 && self.has_aged(*party) && !self.has_given_up(*party)
        })?;
        let busy_members = |group: &&TableNo| plan.members(**group).filter(|it| !self.free.contains(plan, *it)).count();
        let is_clear = |group: &&TableNo| self.scenario.done_in_time(**group, self.clock) & only(*party) != 0;
        let group = groups.iter().filter(is_clear).min_by_key(busy_members)?;
        plan.overlap(*group, table).then_some(*party)
    }

    fn has_aged(&self, party: usize) -> bool {
        self.scenario.cast.in_line.get(party).is_some_and(|member| self.clock > member.ages_at)
    }

    /// This is asked only when the party's turn comes, which spares the agenda.
    #[inline(always)]
    fn has_given_up(&self, party: usize) -> bool {
        let Scenario { cast, patience, .. } = self.scenario;
        cast.in_line.get(party).is_some_and(|member| {
            patience
                .has_ended(member.share_still_here * self.roll(Question::Patience, party), member.waited + self.clock)
        })
    }

    /// Parties come about as often as they lately have, until the quoted one has aged and none can pass it.
    /// Enough to fill the room twice are played at most.
    fn open_door(&self) -> Option<Door> {
        let Scenario { cast, experience, plan, .. } = self.scenario;
        let gap = (experience.gap_seconds()? * (0.7 + 0.6 * self.roll(Question::Crowd, 0))).ceil() as Seconds;
        let last_at = gap.saturating_mul(2 * plan.singles().len() as Seconds).min(cast.in_line[cast.quoted].ages_at);
        // Each play begins at another place in the list, so that they do not all have the same sizes.
        let next_party = cast.in_line.len() + (7 * self.number).checked_rem(cast.newcomers.len())?;
        let next_at = (gap as f32 * self.roll(Question::Crowd, 1)) as Seconds;
        Some(Door { gap, next_at, last_at, next_party })
    }

    /// Adds the parties that join before the next happening. They may pass the quoted one by fitting a table exactly.
    #[inline(always)]
    fn let_newcomers_in(&mut self) -> Flow {
        let Scenario { cast, plan, .. } = self.scenario;
        while self.door.next_at <= self.door.last_at
            && let Some(next) = self.agenda.first().filter(|next| self.door.next_at < next.at)
        {
            if self.free.is_empty() {
                // None of them can be given a table, so they come all at once.
                self.admit(1 + (self.door.last_at.min(next.at - 1) - self.door.next_at) / self.door.gap);
                break;
            }
            let size = cast.size_of(self.door.next_party);
            self.clock = self.door.next_at;
            self.admit(1);
            for single in SmallVec::<[_; MAX_TRIED]>::from_iter(self.free.seating(plan, size).take(MAX_TRIED)) {
                self.offer(single)?;
            }
        }
        Flow::Continue(())
    }

    /// Puts the next so many newcomers in line. After the last of the cast's, the first comes again.
    fn admit(&mut self, count: Seconds) {
        let cast = &self.scenario.cast;
        let (first, all) = (cast.in_line.len(), cast.newcomers.len());
        let (from, end) = (self.door.next_party, first + all);
        let until = from + (count as usize).min(all);
        self.waiting |= before(until.min(end)) & !before(from);
        self.waiting |= before(first + until.saturating_sub(end)) & !before(first);
        self.door.next_party = first + (from - first + count as usize) % all;
        self.door.next_at += count * self.door.gap;
    }

    fn roll(&self, question: Question, subject: usize) -> f32 {
        self.scenario.dice.roll(question, subject, self.number)
    }
}
