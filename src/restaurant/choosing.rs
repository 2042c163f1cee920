//! Who gets which table next. It changes nothing, so offers, suggestions and quotes all go by it.

use super::command::Settings;
use super::diary::{Diary, Entry};
use super::floor::{Floor, Free, TableNo};
use super::line::{Line, Waiter};
use crate::values::Time;

const MAX_SUGGESTIONS: usize = 20;

/// The free tables and the line need not be the floor's own.
pub struct Board<'a> {
    pub floor: &'a Floor,
    pub diary: &'a Diary,
    pub settings: &'a Settings,
    pub free: &'a Free,
    pub line: &'a Line,
    pub now: Time,
    /// When a meal that is offered now would begin.
    pub meal_from: Time,
}

/// Only so many parties that have come for their reservations are looked at, which bounds the cost of an event.
const MAX_BOOKED_IN_FRONT: usize = 200;

/// A group whose tables are kept for a party as they come free.
type Claim = (Waiter, TableNo);

impl Board<'_> {
    pub fn next(&self) -> Option<(Waiter, TableNo)> {
        self.free.first()?;
        if let Some(found) = self.booked().find_map(|party| Some((party, self.table_for(party)?))) {
            return Some(found);
        }
        let singles = self.free.range((self.line.smallest_size()?, TableNo::default())..).map(|(_, number)| *number);
        let largest = self.line.largest_size()?;
        let is_of_use = |group: &TableNo| self.floor.layout.of(*group).min_size <= largest && self.is_free(*group);
        let (groups, claim) = (self.floor.groups().filter(is_of_use), self.claim());
        singles.chain(groups).find_map(|table| Some((self.party_for(table, claim)?, table)))
    }

    /// The first offers that would be made.
    pub fn suggestions(&self) -> Vec<(Waiter, TableNo)> {
        let (mut line, mut free) = (Line::from_iter(self.line.heads(MAX_SUGGESTIONS)), self.free.clone());
        let next = || {
            let offer = Board { free: &free, line: &line, ..*self }.next()?;
            strike(self.floor, offer, &mut line, &mut free);
            Some(offer)
        };
        std::iter::from_fn(next).take(MAX_SUGGESTIONS).collect()
    }

    /// The table of its reservation, or else the free one that wastes least.
    pub fn table_for(&self, party: Waiter) -> Option<TableNo> {
        let will_do = |table| self.is_free(table) && self.is_unbooked(table, party);
        let own =
            self.own_table(party).filter(|table| party.want.size <= self.floor[*table].capacity && will_do(*table));
        own.or_else(|| self.floor.best_for(party.want, will_do))
    }

    pub fn is_free(&self, table: TableNo) -> bool {
        self.floor.members(table).all(|member| self.free.contains(&(self.floor[member].capacity, member)))
    }

    fn party_for(&self, table: TableNo, claim: Option<Claim>) -> Option<Waiter> {
        let (capacity, mut exact) = (self.floor[table].capacity, None::<Waiter>);
        let overlaps =
            |group| self.floor.members(group).any(|kept| self.floor.members(table).any(|member| member == kept));
        let claimant = claim.filter(|(_, group)| overlaps(*group)).map(|(claimant, _)| claimant);
        let may_have_it = |party: &Waiter| {
            claimant.is_none_or(|claimant| claimant.reservation.is_none() && party.arrival <= claimant.arrival)
                && self.floor.suits(table, party.want)
                && self.is_unbooked(table, *party)
        };
        let fitting = self.line.fronts().take_while(|party| party.want.size <= capacity).filter(may_have_it);
        let note_exact = |party: &Waiter| {
            if party.want.size == capacity && exact.is_none_or(|exact| *party < exact) {
                exact = Some(*party);
            }
        };
        let earliest = fitting.inspect(note_exact).min()?;
        // The clock never runs backwards, so if any party that fits has aged, the earliest has.
        Some(if self.has_aged(earliest) { earliest } else { exact.unwrap_or(earliest) })
    }

    /// For the first party that is booked or has aged, and that only a group can seat. The tables
    /// that are kept stay free, so another group replaces this one only by being nearer to free.
    fn claim(&self) -> Option<Claim> {
        if self.floor.groups().len() == 0 {
            return None;
        }
        let mut aged = Vec::from_iter(self.line.fronts().filter(|party| self.has_aged(*party)));
        aged.sort_unstable();
        self.booked().filter(|party| !self.can_wait_for_own(*party)).chain(aged).find_map(|party| {
            let will_do = |table: &TableNo| {
                self.floor.suits(*table, party.want)
                    && !self.floor.is_blocked(*table)
                    && self.is_unbooked(*table, party)
            };
            if self.floor.singles().any(|single| will_do(&single)) {
                return None;
            }
            let busy = |group| self.floor.members(group).filter(|member| !self.is_free(*member)).count();
            let group =
                self.floor.groups().filter(will_do).min_by_key(|group| (self.floor[*group].capacity, busy(*group)));
            Some((party, group?))
        })
    }

    fn has_aged(&self, party: Waiter) -> bool {
        self.now > party.joined_at.plus_seconds(self.settings.aging_seconds)
    }

    fn booked(&self) -> impl Iterator<Item = Waiter> {
        self.line.booked().take(MAX_BOOKED_IN_FRONT)
    }

    fn can_wait_for_own(&self, party: Waiter) -> bool {
        party.reservation.and_then(|number| self.diary.get(number)).is_some_and(|Entry { reservation, table }| {
            let will_do = |table| party.want.size <= self.floor[table].capacity && !self.floor.is_blocked(table);
            self.now < reservation.ends_at && table.is_some_and(will_do)
        })
    }

    fn own_table(&self, party: Waiter) -> Option<TableNo> {
        self.diary.get(party.reservation?)?.table
    }

    /// Whether no other reservation needs the table before this party's meal would end.
    fn is_unbooked(&self, table: TableNo, party: Waiter) -> bool {
        if self.diary.len() == 0 {
            return true;
        }
        let mut end = self.meal_from.plus_seconds(self.settings.house.reservations.turn_seconds(party.want.size));
        // A party that is late for its own table has it until its time is up.
        let own = party.reservation.and_then(|number| self.diary.get(number)).filter(|own| own.table == Some(table));
        if let Some(own) = own.filter(|own| self.now < own.reservation.ends_at) {
            end = end.min(own.reservation.ends_at);
        }
        self.floor.members(table).all(|member| self.diary.is_clear(member, self.now..end, party.reservation))
    }
}

/// Takes a party and its table out of a copy of the line and the free tables.
pub fn strike(floor: &Floor, (party, table): (Waiter, TableNo), line: &mut Line, free: &mut Free) {
    line.leave(party);
    floor.members(table).for_each(|member| _ = free.remove(&(floor[member].capacity, member)));
}
