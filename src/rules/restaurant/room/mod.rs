//! The dining room: its tables, its line, and the visits that are at one or in the other.
//!
//! A visit can be changed only through [`Room`], which takes it out of the line or off its table
//! first, and puts it where it then belongs. So the three never disagree.

mod departed;
mod line;
mod packed;
mod tables;
mod visit;
mod visits;

use std::collections::BTreeSet;
use std::ops::Index;

pub use line::{Line, WaitingParty};
pub use tables::{Aside, FreeTables, Phase, Tables, Use};
pub use visit::{BookedAs, EndedMeal, Offer, Quote, Stage, TextFailure, Visit, VisitDetails, own_stamp, wait_ends_at};

use super::ending::Ending;
use super::floor::FloorPlan;
use super::ids::{PartyId, TableId, TableNo, VisitNo};
use super::profile::{Message, Profile};
use crate::values::{Phone, Time};

use departed::Departed;
use visits::Visits;

/// A visit that nothing has touched for so long is ended.
const ABANDONED_AFTER_SECONDS: u32 = 48 * 3600;

pub struct Room {
    visits: Visits<Box<Visit>>,
    tables: Tables,
    line: Line,
    /// The waiting parties whose last offer ran out while its text could not be sent.
    untold: BTreeSet<VisitNo>,
    /// The waiting parties whose coming was reported late, by when the rules may call them.
    held_back: BTreeSet<(Time, VisitNo)>,
    departed: Departed,
    /// The visits in the order of their last change.
    by_last_touch: BTreeSet<(Time, VisitNo)>,
    guests_seated: u64,
}

/// Proof that a new floor plan has every table that is in use. It has the number that each party's table will get.
pub struct KeptTables(Vec<(VisitNo, TableNo)>);

impl Room {
    pub fn new(plan: FloorPlan) -> Self {
        Self {
            visits: Visits::default(),
            tables: Tables::new(plan),
            line: Line::default(),
            untold: BTreeSet::new(),
            held_back: BTreeSet::new(),
            departed: Departed::default(),
            by_last_touch: BTreeSet::new(),
            guests_seated: 0,
        }
    }

    pub fn plan(&self) -> &FloorPlan {
        self.tables.plan()
    }

    pub fn tables(&self) -> &Tables {
        &self.tables
    }

    pub fn line(&self) -> &Line {
        &self.line
    }

    pub fn untold(&self) -> &BTreeSet<VisitNo> {
        &self.untold
    }

    pub fn first_held_back(&self) -> Option<(Time, VisitNo)> {
        self.held_back.first().copied().filter(|(until, _)| *until != Time::END)
    }

    /// Returns the waiting parties that the rules will call again after a while.
    pub fn held_back(&self) -> impl Iterator<Item = VisitNo> {
        self.held_back.iter().take_while(|(until, _)| *until != Time::END).map(|(_, number)| *number)
    }

    pub fn departed(&self) -> &Departed {
        &self.departed
    }

    pub fn guests_seated(&self) -> u64 {
        self.guests_seated
    }

    /// Whether any party is waiting, notified or seated.
    pub fn has_visits(&self) -> bool {
        !self.visits.is_empty()
    }

    pub fn get(&self, number: VisitNo) -> Option<&Visit> {
        self.visits.get(number).map(Box::as_ref)
    }

    /// Finds a party that is waiting, notified or seated.
    pub fn find(&self, party_id: &PartyId) -> Option<VisitNo> {
        self.visits.find(party_id)
    }

    /// Returns a visit as the line has it.
    pub fn waiting_party(&self, number: VisitNo) -> WaitingParty {
        as_waiting(number, &self[number], self.plan())
    }

    /// Returns when a visit will next be abandoned, or a departed one forgotten.
    pub fn next_cleanup_at(&self) -> Option<Time> {
        let abandoned_at = self.by_last_touch.first().map(|(at, _)| at.plus_seconds(ABANDONED_AFTER_SECONDS));
        abandoned_at.into_iter().chain(self.departed.next_deadline()).min()
    }

    /// Returns the visit that has been abandoned for longest.
    pub fn first_abandoned(&self, now: Time) -> Option<VisitNo> {
        let (touched_at, number) = *self.by_last_touch.first()?;
        (touched_at.plus_seconds(ABANDONED_AFTER_SECONDS) <= now).then_some(number)
    }

    /// Adds a visit of a party that has none. An earlier visit of the party can then no longer be put back.
    pub fn add(&mut self, number: VisitNo, visit: Box<Visit>) {
        self.departed.take(&visit.party_id);
        self.by_last_touch.insert((visit.touched_at, number));
        self.visits.add(number, visit);
        self.take_place(number);
    }

    /// Changes a visit, and moves it to wherever that puts it. A table that it gets must be free.
    pub fn amend(&mut self, number: VisitNo, change: impl FnOnce(&mut Visit)) {
        self.leave_place(number);
        let visit = self.visits.edit(number);
        let touched_before = visit.touched_at;
        change(visit);
        if visit.touched_at != touched_before {
            self.by_last_touch.remove(&(touched_before, number));
            self.by_last_touch.insert((visit.touched_at, number));
        }
        self.take_place(number);
    }

    pub fn remove(&mut self, number: VisitNo) -> Box<Visit> {
        self.leave_place(number);
        let visit = self.visits.remove(number);
        self.by_last_touch.remove(&(visit.touched_at, number));
        visit
    }

    /// Drops a visit, whether it is under way or has ended.
    pub fn forget(&mut self, number: VisitNo) {
        if self.get(number).is_some() {
            self.remove(number);
        } else if self.departed.get(number).is_some() {
            self.departed.remove(number);
        }
    }

    /// Keeps a visit that has ended at `left_at`, so that a host can put it back. A seated party is only
    /// `Removed` by seating another in its place.
    pub fn keep_as_departed(&mut self, number: VisitNo, mut visit: Visit, ending: Ending, left_at: Time) {
        if let Stage::Seated { table, since } = visit.stage {
            visit.ended_meal = Some(Box::new(EndedMeal { table: self.plan()[table].id.clone(), since }));
        }
        visit.ending = Some(ending);
        visit.touched_at = left_at;
        visit.end_holding_back();
        self.departed.add(number, visit);
    }

    /// Gives a party that has departed its old place in line, if it can still be put back.
    pub fn put_back(&mut self, party_id: &PartyId, now: Time, change: impl FnOnce(&mut Visit)) -> Option<VisitNo> {
        let (number, mut visit) = self.departed.take(party_id)?;
        visit.touched_at = now;
        visit.ending = None;
        change(&mut visit);
        self.add(number, Box::new(visit));
        Some(number)
    }

    pub fn note_message_of_departed(&mut self, party_id: &PartyId, message: Option<Message>) {
        if let Some((number, mut visit)) = self.departed.take(party_id) {
            visit.details_mut().profile.message = message;
            self.departed.add(number, visit);
        }
    }

    /// Erases the guest of each visit that has this phone, whether or not it has ended, and returns their parties.
    pub fn forget_guest(&mut self, phone: Phone) -> Vec<PartyId> {
        let forget = |visit: &mut Visit| {
            (visit.name, visit.phone, visit.details_mut().profile) = (None, None, Profile::NONE);
        };
        let here = self.by_last_touch.iter().map(|(_, number)| *number).filter(|it| self[*it].phone == Some(phone));
        let departed = Vec::from_iter(self.departed.latest_first().filter(|(_, visit)| visit.phone == Some(phone)));
        let mut parties = Vec::new();
        for number in Vec::from_iter(here) {
            parties.push(self[number].party_id.clone());
            self.amend(number, forget);
        }
        for (number, mut visit) in departed {
            parties.push(visit.party_id.clone());
            forget(&mut visit);
            self.departed.remove(number);
            self.departed.add(number, visit);
        }
        parties
    }

    pub fn note_text(&mut self, number: VisitNo, now: Time) {
        self.visits.edit(number).texted_at = Some(now);
    }

    pub fn note_quote(&mut self, number: VisitNo, quote: Option<Quote>) {
        self.visits.edit(number).quote = quote;
    }

    pub fn forget_departed_by(&mut self, time: Time, limit: usize) {
        self.departed.forget_by(time, limit);
    }

    /// Ends what lasts only for one evening: tables no longer await a reset, and no late report puts a party back.
    pub fn tidy_up(&mut self) {
        for (table, aside) in self.tables.all_aside() {
            self.tables.set_aside(table, Aside { awaits_reset: false, ..aside });
        }
        self.departed.forget_lapsed_offers();
    }

    /// Changes why a table, or each member of a group, is set aside. Whoever has the table keeps it.
    pub fn set_aside(&mut self, table: TableNo, change: impl Fn(&mut Aside)) {
        for member in Vec::from_iter(self.plan().members(table)) {
            let mut aside = self.tables.aside(member);
            change(&mut aside);
            self.tables.set_aside(member, aside);
        }
    }

    /// Takes those of these parties that are waiting out of the line, so that others can be served
    /// first. The caller must give them to [`Room::readmit`] before the step ends.
    #[must_use]
    pub fn withhold(&mut self, numbers: &[VisitNo]) -> Vec<WaitingParty> {
        let mut parties = Vec::from_iter(numbers.iter().map(|number| self.waiting_party(*number)));
        parties.retain(|party| self.line.leave(*party));
        parties
    }

    pub fn readmit(&mut self, parties: Vec<WaitingParty>) {
        for party in parties {
            self.line.enter(party);
        }
    }

    /// Checks that a new plan has every table that is held or occupied, unchanged. The error names one that it lacks.
    pub fn check_plan(&self, new: &FloorPlan) -> Result<KeptTables, TableId> {
        let old = self.plan();
        let keep = |visit: VisitNo| {
            let table = self[visit].stage.table().expect("it is at a table");
            let is_same = |same_id: &TableNo| {
                new[*same_id].capacity == old[table].capacity && new.member_ids(*same_id) == old.member_ids(table)
            };
            let kept = new.find(&old[table].id).filter(is_same).ok_or_else(|| old[table].id.clone())?;
            Ok((visit, kept))
        };
        self.tables.all_visits().into_iter().map(keep).collect::<Result<_, _>>().map(KeptTables)
    }

    pub fn replace_plan(&mut self, plan: FloorPlan, KeptTables(kept): KeptTables) {
        let old = self.tables.replace_plan(plan);
        for (number, new_table) in kept {
            // A visit is stored with its table's id, so a new number changes no record.
            let Visit { stage, size, .. } = &mut **self.visits.edit_derived(number);
            if let Stage::Notified(Offer { table, .. }) | Stage::Seated { table, .. } = stage {
                *table = new_table;
            }
            self.tables.take(number, *size, *stage);
        }
        // The line knows needs by their places in the plan's list of features.
        if old.features() != self.plan().features() {
            self.line = self.line.iter().map(|party| self.waiting_party(party.visit)).collect();
        }
    }

    pub fn take_changed_visits(&mut self) -> impl Iterator<Item = VisitNo> {
        self.visits.take_changes().chain(self.departed.take_changes())
    }

    pub fn take_changed_tables(&mut self) -> impl Iterator<Item = TableNo> {
        self.tables.take_changes()
    }

    fn take_place(&mut self, number: VisitNo) {
        let visit = &self.visits[number];
        if visit.stage == Stage::Waiting {
            self.line.enter(as_waiting(number, visit, self.tables.plan()));
            if visit.details().text_failure == Some(TextFailure::Temporary) {
                self.untold.insert(number);
            }
            self.held_back.extend(visit.details().held_back_until.map(|until| (until, number)));
        }
        self.tables.take(number, visit.size, visit.stage);
        if visit.is_seated() {
            self.guests_seated += u64::from(visit.size);
        }
    }

    fn leave_place(&mut self, number: VisitNo) {
        let visit = &self.visits[number];
        if visit.stage == Stage::Waiting {
            let was_in_line = self.line.leave(as_waiting(number, visit, self.tables.plan()));
            assert!(was_in_line, "a waiting party is in line");
            self.untold.remove(&number);
            if let Some(until) = visit.details().held_back_until {
                self.held_back.remove(&(until, number));
            }
        }
        self.tables.give_back(visit.stage);
        if visit.is_seated() {
            self.guests_seated -= u64::from(visit.size);
        }
    }
}

fn as_waiting(number: VisitNo, visit: &Visit, plan: &FloorPlan) -> WaitingParty {
    let details = visit.details();
    WaitingParty {
        visit: number,
        want: plan.want(visit.size, &details.needs),
        joined_at: visit.joined_at,
        reservation: details.reservation,
        is_unreachable: visit.is_passed_over(),
    }
}

impl Index<VisitNo> for Room {
    type Output = Visit;

    fn index(&self, number: VisitNo) -> &Visit {
        &self.visits[number]
    }
}
