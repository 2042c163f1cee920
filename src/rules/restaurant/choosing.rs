//! Who gets which table next. It changes nothing, so offers and suggestions both go by it. `forecast/play.rs` follows it.

use fixedbitset::FixedBitSet;
use foldhash::HashSet;

use super::diary::{Diary, Reservation};
use super::floor::{FloorPlan, Want};
use super::ids::{TableNo, VisitNo};
use super::room::{FreeTables, Line, Room, WaitingParty};
use super::settings::Settings;
use crate::values::Time;

/// A party that comes earlier than this for its reservation waits its turn among the walk-ins until then.
const PRIORITY_SECONDS: u32 = 15 * 60;
const MAX_SUGGESTIONS: usize = 20;
/// Only so many parties that have come for their reservations are looked at, which bounds the cost of an event.
const MAX_BOOKED_IN_FRONT: usize = 200;

/// All that a choice depends on. The free tables and the line need not be the room's own, so that
/// the rule can be tried on copies.
#[derive(Clone, Copy)]
pub struct Chooser<'a> {
    pub room: &'a Room,
    pub diary: &'a Diary,
    pub settings: &'a Settings,
    pub free: &'a FreeTables,
    pub line: &'a Line,
    pub now: Time,
    /// When a meal that is offered now would begin.
    pub meal_from: Time,
    /// While the restaurant is closed, only a party that has come for its reservation is served.
    pub is_closed: bool,
}

/// A party and the table that it gets.
#[derive(Clone, Copy)]
pub struct Choice {
    pub party: WaitingParty,
    pub table: TableNo,
}

/// What a run of offers has found out so far, so that no later offer of the run looks again.
///
/// It holds for as long as the only changes are those offers. Each takes a party and a table away,
/// so what had no match before it has none after.
#[derive(Default)]
pub struct Search {
    /// The tables that no party may have, by their numbers.
    hopeless_tables: FixedBitSet,
    /// The kinds of table that suit nobody in line.
    unsuitable_kinds: FixedBitSet,
    /// The booked parties that no free table will do for.
    unserved: HashSet<VisitNo>,
    /// The parties that have no group kept for them.
    without_claim: HashSet<VisitNo>,
    /// The group whose tables are kept for a party as they come free, if there is one. The outer
    /// option is `None` until that is worked out, and again once an offer has touched it.
    claim: Option<Option<Choice>>,
}

impl Chooser<'_> {
    /// Returns the next offer, which must be made before `search` is used again.
    pub fn next(&self, search: &mut Search) -> Option<Choice> {
        if self.free.is_empty() {
            return None;
        }
        let choice = self.next_booked(search).or_else(|| self.next_walk_in(search))?;
        if let Some(Some(claim)) = search.claim
            && (claim.party == choice.party || self.plan().overlap(claim.table, choice.table))
        {
            search.claim = None;
        }
        Some(choice)
    }

    /// Returns the first offers that would be made.
    pub fn suggestions(&self) -> Vec<Choice> {
        let mut line = Line::from_iter(self.line.first_of_each_queue(MAX_SUGGESTIONS));
        let mut free = self.free.clone();
        let mut search = Search::default();
        let mut choices = Vec::new();
        while choices.len() < MAX_SUGGESTIONS
            && let Some(choice) = (Chooser { free: &free, line: &line, ..*self }).next(&mut search)
        {
            choice.take_out_of(&mut line, &mut free, self.plan());
            choices.push(choice);
        }
        choices
    }

    /// Returns the table of a party's reservation if that is free, or else the free one that wastes least.
    pub fn table_for(&self, party: WaitingParty) -> Option<TableNo> {
        self.table_among(party, |_| true)
    }

    /// Whether a party is ahead of all walk-ins, because it has come for a reservation that is due.
    pub fn has_priority(&self, party: WaitingParty) -> bool {
        let is_due = |own: &Reservation| own.starts_at <= self.now.plus_seconds(PRIORITY_SECONDS);
        party.reservation.is_some() && self.reservation_of(party).is_none_or(is_due)
    }

    /// Orders the line as it will be served, if all want the same.
    pub fn precedence(&self, party: WaitingParty) -> (bool, VisitNo) {
        (!self.has_priority(party), party.visit)
    }

    /// Counts the parties in front of one that want something that passes.
    pub fn count_ahead(&self, party: WaitingParty, passes: impl Fn(Want) -> bool) -> usize {
        let others = self
            .line
            .out_of_turn()
            .filter(|other| self.precedence(*other) < self.precedence(party) && passes(other.want));
        others.count() + if self.has_priority(party) { 0 } else { self.line.count_before(party.visit, &passes) }
    }

    pub fn count_rivals_ahead(&self, party: WaitingParty) -> usize {
        self.count_ahead(party, self.competes_with(party))
    }

    /// Returns a test of whether a party that wants something could take the table that suits this one best.
    pub fn competes_with(&self, party: WaitingParty) -> impl Fn(Want) -> bool {
        let plan = self.plan();
        let best = plan.best_for(party.want, |table| !self.room.tables().is_blocked(table));
        move |other| best.is_none_or(|best| plan.members(best).chain([best]).any(|table| plan.suits(table, other)))
    }

    fn table_among(&self, party: WaitingParty, passes: impl Fn(TableNo) -> bool) -> Option<TableNo> {
        let will_do = |table| self.is_free(table) && self.is_unbooked(table, party) && passes(table);
        let own = self
            .reservation_of(party)
            .and_then(|own| own.table.filter(|table| own.fits(self.plan(), *table, party.want.size)));
        own.filter(|table| will_do(*table)).or_else(|| self.plan().best_for(party.want, will_do))
    }

    pub fn is_free(&self, table: TableNo) -> bool {
        self.free.contains(self.plan(), table)
    }

    fn plan(&self) -> &FloorPlan {
        self.room.plan()
    }

    /// A party with a reservation chooses its table.
    fn next_booked(&self, search: &mut Search) -> Option<Choice> {
        for party in self.booked().filter(|party| self.has_priority(*party)) {
            if !search.unserved.contains(&party.visit) {
                if let Some(table) = self.table_for(party) {
                    return Some(Choice { party, table });
                }
                search.unserved.insert(party.visit);
            }
        }
        self.booked().filter(|party| !self.has_priority(*party)).find_map(|party| {
            let earlier = self.line.fronts().filter(|other| other.visit < party.visit && !self.is_closed);
            let could_have = |other: WaitingParty, table| {
                // Tables that make up a group are kept for it one by one.
                let needs_it = |own| self.plan().suits(own, other.want) && self.is_unbooked(own, other);
                let mut groups = self.plan().members(table).flat_map(|member| self.plan().groups_with(member)).copied();
                needs_it(table) || self.has_aged(other) && groups.any(needs_it)
            };
            let table = self.table_among(party, |table| !earlier.clone().any(|other| could_have(other, table)))?;
            Some(Choice { party, table })
        })
    }

    /// Among walk-ins the tables choose: the single ones from the smallest up, and then the groups.
    fn next_walk_in(&self, search: &mut Search) -> Option<Choice> {
        let plan = self.plan();
        let singles = self.free.seating(plan, self.line.smallest_walk_in().filter(|_| !self.is_closed)?);
        let largest = self.line.largest_walk_in()?;
        let groups = plan.groups().filter(|group| plan.min_size(*group) <= largest);
        let claim = *search.claim.get_or_insert_with(|| self.claim(&mut search.without_claim));
        for table in singles.chain(groups) {
            if search.hopeless_tables.contains(table.index()) || plan.is_group(table) && !self.is_free(table) {
                continue;
            }
            let kind = plan.kind_of(table);
            if search.unsuitable_kinds.contains(kind.index()) {
                continue;
            }
            let claimant = claim.filter(|claim| plan.overlap(claim.table, table)).map(|claim| claim.party);
            if let Some(party) = self.party_for(table, claimant) {
                return Some(Choice { party, table });
            }
            if !self.line.fronts().any(|party| plan.suits(table, party.want)) {
                search.unsuitable_kinds.grow_and_insert(kind.index());
            } else if claimant.is_none() {
                // A table that is only kept for somebody may still be given once that party has another.
                search.hopeless_tables.grow_and_insert(table.index());
            }
        }
        None
    }

    /// Returns the earliest party that fits if it has aged, or else the earliest that fits exactly, or
    /// else the earliest. `claimant` is the party that the table is kept for, as part of a group.
    fn party_for(&self, table: TableNo, claimant: Option<WaitingParty>) -> Option<WaitingParty> {
        let capacity = self.plan()[table].capacity;
        let mut earliest: Option<WaitingParty> = None;
        let mut exact: Option<WaitingParty> = None;
        for party in self.line.fronts().take_while(|party| party.want.size <= capacity) {
            let is_ahead_of_claim =
                claimant.is_none_or(|claimant| claimant.reservation.is_none() && party.visit <= claimant.visit);
            if !(is_ahead_of_claim && self.plan().suits(table, party.want) && self.is_unbooked(table, party)) {
                continue;
            }
            if earliest.is_none_or(|earliest| party < earliest) {
                earliest = Some(party);
            }
            if party.want.size == capacity && exact.is_none_or(|exact| party < exact) {
                exact = Some(party);
            }
        }
        // The clock never runs backwards, so if any party that fits has aged, the earliest has.
        earliest.map(|earliest| if self.has_aged(earliest) { earliest } else { exact.unwrap_or(earliest) })
    }

    /// Finds the group to keep for the first party that is booked or has aged, and that only a group can seat.
    fn claim(&self, without_claim: &mut HashSet<VisitNo>) -> Option<Choice> {
        if self.plan().groups().len() == 0 {
            return None;
        }
        let mut aged = Vec::from_iter(self.line.fronts().filter(|party| self.has_aged(*party)));
        aged.sort_unstable();
        let booked = self.booked().filter(|party| self.has_priority(*party) && !self.can_wait_for_own_table(*party));
        for party in booked.chain(aged) {
            if !without_claim.contains(&party.visit) {
                if let Some(table) = self.group_to_keep_for(party) {
                    return Some(Choice { party, table });
                }
                without_claim.insert(party.visit);
            }
        }
        None
    }

    /// The tables that are kept stay free, so another group replaces this one only by being nearer to free.
    fn group_to_keep_for(&self, party: WaitingParty) -> Option<TableNo> {
        let plan = self.plan();
        let will_do = |table: &TableNo| {
            plan.suits(*table, party.want) && !self.room.tables().is_blocked(*table) && self.is_unbooked(*table, party)
        };
        if plan.singles().any(|single| will_do(&single)) {
            return None;
        }
        let busy_members = |group| plan.members(group).filter(|member| !self.is_free(*member)).count();
        plan.groups().filter(will_do).min_by_key(|group| (plan[*group].capacity, busy_members(*group)))
    }

    fn has_aged(&self, party: WaitingParty) -> bool {
        self.now > party.joined_at.plus_seconds(self.settings.aging_seconds)
    }

    fn booked(&self) -> impl Iterator<Item = WaitingParty> {
        self.line.booked().take(MAX_BOOKED_IN_FRONT)
    }

    pub fn reservation_of(&self, party: WaitingParty) -> Option<&Reservation> {
        self.diary.get(party.reservation?)
    }

    fn can_wait_for_own_table(&self, party: WaitingParty) -> bool {
        let is_usable = |table| !self.room.tables().is_blocked(table) && self.is_unbooked(table, party);
        let will_do = |own: &Reservation, table| own.fits(self.plan(), table, party.want.size) && is_usable(table);
        self.reservation_of(party)
            .is_some_and(|own| self.now < own.ends_at && own.table.is_some_and(|table| will_do(own, table)))
    }

    /// Whether no other reservation and no block needs the table before this party's meal would end.
    fn is_unbooked(&self, table: TableNo, party: WaitingParty) -> bool {
        if self.diary.is_empty() && self.diary.blocks.is_empty() {
            return true;
        }
        let mut end = self.meal_from.plus_seconds(self.settings.reservations.turn_seconds(party.want.size));
        // A party that is late for its own table has it until its time is up.
        if let Some(own) = self.reservation_of(party).filter(|own| own.table == Some(table) && self.now < own.ends_at) {
            end = end.min(own.ends_at);
        }
        self.diary.is_clear(self.plan(), table, self.now..end, party.reservation)
            && self.diary.blocks.is_clear(self.plan(), table, self.now..end, party.reservation)
    }
}

impl Choice {
    /// Takes the party and its table out of a copy of the line and the free tables.
    fn take_out_of(self, line: &mut Line, free: &mut FreeTables, plan: &FloorPlan) {
        line.leave(self.party);
        for member in plan.members(self.table) {
            free.remove(plan, member);
        }
    }
}
