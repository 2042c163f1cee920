//! The reservations whose parties have yet to sit down, and what else keeps a table for a period.

mod blocks;
mod ended;
mod reservation;
mod spans;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Index, Range};

use foldhash::HashMap;

pub use blocks::{Block, Blocks};
pub use ended::{Ended, EndedReservations};
pub use reservation::Reservation;

use super::calendar::QUARTER_HOUR_MS;
use super::ending::Ending;
use super::floor::FloorPlan;
use super::ids::{PartyId, ReservationNo, TableNo};
use crate::engine::TrackedMap;
use crate::values::Time;
use spans::BookedSpans;

/// Whatever takes a floor plan must be given the room's present one.
#[derive(Default)]
pub struct Diary {
    pub blocks: Blocks,
    pub ended: EndedReservations,
    /// Each is boxed, so that the map is quick to grow.
    reservations: TrackedMap<ReservationNo, Box<Reservation>>,
    /// This has only those that are still expected.
    by_party: HashMap<PartyId, ReservationNo>,
    by_table: BookedSpans,
    by_start: BTreeSet<(Time, ReservationNo)>,
    /// Those that are expected and have no usable table, and those that lack the one they have chosen.
    unsettled: BTreeSet<(Time, ReservationNo)>,
    /// When each that is expected is next reminded, or becomes a no-show.
    deadlines: BTreeSet<(Time, ReservationNo)>,
}

/// Where each reservation will be on a new floor plan.
pub struct Reseating {
    by_table: BookedSpans,
    /// These keep their table, though perhaps under a new number.
    kept: Vec<(ReservationNo, TableNo)>,
    moved: Vec<(ReservationNo, TableNo)>,
}

impl Diary {
    pub fn len(&self) -> usize {
        self.reservations.len()
    }

    pub fn is_empty(&self) -> bool {
        self.reservations.is_empty()
    }

    pub fn get(&self, number: ReservationNo) -> Option<&Reservation> {
        self.reservations.get(number).map(Box::as_ref)
    }

    /// Finds the reservation of a party that has yet to arrive.
    pub fn expected(&self, party_id: &PartyId) -> Option<(ReservationNo, &Reservation)> {
        self.by_party.get(party_id).map(|number| (*number, &self[*number]))
    }

    /// Returns them in the order of their starts.
    pub fn iter(&self) -> impl Iterator<Item = (ReservationNo, &Reservation)> {
        self.by_start.iter().map(|(_, number)| (*number, &self[*number]))
    }

    /// Returns those that are expected and have no usable table, and those that lack the one they have chosen, in the order of their starts.
    pub fn unsettled(&self) -> impl Iterator<Item = (ReservationNo, &Reservation)> {
        self.unsettled.iter().map(|(_, number)| (*number, &self[*number]))
    }

    pub fn first_deadline(&self) -> Option<(Time, ReservationNo)> {
        self.deadlines.first().copied()
    }

    /// Whether no reservation but `except` has any member of a table during a span.
    pub fn is_clear(&self, plan: &FloorPlan, table: TableNo, span: Range<Time>, except: Option<ReservationNo>) -> bool {
        self.by_table.is_clear(plan, table, span, except)
    }

    /// Returns the reservations that have any member of a table during a span, in the order of their ends.
    pub fn at_table(&self, plan: &FloorPlan, table: TableNo, span: Range<Time>) -> Vec<ReservationNo> {
        let mut found = BTreeSet::new();
        for member in plan.members(table) {
            found.extend(self.by_table.during(member, span.clone()).map(|booked| (booked.span.end, booked.number)));
        }
        found.into_iter().map(|(_, number)| number).collect()
    }

    /// Returns the reservations that have a single table during a span, in their order.
    pub fn at_single(&self, single: TableNo, span: Range<Time>) -> impl Iterator<Item = ReservationNo> {
        self.by_table.during(single, span).map(|booked| booked.number)
    }

    /// Returns the starts that lie within a span, in their order.
    pub fn starts_within(&self, span: Range<Time>) -> impl Iterator<Item = Time> {
        self.by_start.range((span.start, ReservationNo(0))..(span.end, ReservationNo(0))).map(|(start, _)| *start)
    }

    /// Returns the first reservation at a table that is not yet over.
    pub fn next_at(&self, single: TableNo, now: Time) -> Option<&Reservation> {
        self.by_table.after(single, now).first().map(|booked| &self[booked.number])
    }

    /// Returns the spans for which a single table is reserved, in their order, from the first that is not yet over.
    pub fn spans_at(&self, single: TableNo, now: Time) -> impl Iterator<Item = Range<Time>> {
        self.by_table.after(single, now).iter().map(|booked| booked.span.clone())
    }

    /// Returns the party that a block is for, unless it is a host's.
    pub fn private_party_of(&self, block: ReservationNo) -> Option<&PartyId> {
        self.get(block).map(|it| &it.party_id).or_else(|| self.blocks.get(block)?.party.as_ref())
    }

    /// Counts the guests who are booked to come in the same quarter of an hour as `time`.
    pub fn covers_in_quarter_of(&self, time: Time, except: Option<ReservationNo>) -> u64 {
        let from = time.plus_ms(-(time.ms() % QUARTER_HOUR_MS));
        let quarter = (from, ReservationNo(0))..(from.plus_ms(QUARTER_HOUR_MS), ReservationNo(0));
        let others = self.by_start.range(quarter).filter(|(_, number)| Some(*number) != except);
        others.map(|(_, number)| u64::from(self[*number].size)).sum()
    }

    /// The reservation's table must be clear.
    pub fn add(&mut self, number: ReservationNo, reservation: Reservation, plan: &FloorPlan) {
        if let Some(table) = reservation.table {
            self.by_table.book(plan, table, reservation.span(), number);
        }
        if let Some(deadline) = reservation.deadline() {
            self.deadlines.insert((deadline, number));
            self.by_party.insert(reservation.party_id.clone(), number);
            self.ended.take(&reservation.party_id);
        }
        self.blocks.index(number, &reservation.private_tables, reservation.span());
        self.by_start.insert((reservation.starts_at, number));
        self.unsettled.extend(reservation.is_unsettled(plan).then_some((reservation.starts_at, number)));
        self.reservations.insert(number, Box::new(reservation));
    }

    pub fn remove(&mut self, number: ReservationNo, plan: &FloorPlan) -> Option<Reservation> {
        // A private party that has sat down has only its block left.
        self.blocks.remove(number);
        let reservation = *self.reservations.remove(number)?;
        self.blocks.unindex(number, &reservation.private_tables, reservation.starts_at);
        if let Some(table) = reservation.table {
            self.by_table.release(plan, table, reservation.starts_at, number);
        }
        if let Some(deadline) = reservation.deadline() {
            self.deadlines.remove(&(deadline, number));
            self.by_party.remove(&reservation.party_id);
        }
        self.by_start.remove(&(reservation.starts_at, number));
        self.unsettled.remove(&(reservation.starts_at, number));
        Some(reservation)
    }

    /// Drops a reservation, whether it stands or has ended, and leaves any block that it has become.
    pub fn forget(&mut self, number: ReservationNo, plan: &FloorPlan) {
        if self.get(number).is_some() {
            self.remove(number, plan);
        } else if let Some(ended) = self.ended.get(number) {
            self.ended.take(&ended.reservation.party_id.clone());
        }
    }

    /// Takes a reservation out whose party has not used it, and keeps it so that this can be undone.
    pub fn end(&mut self, number: ReservationNo, plan: &FloorPlan, ending: Ending, at: Time) {
        let reservation = self.remove(number, plan).expect("only a reservation that is here is ended");
        self.ended.add(number, Ended { reservation, ending, at, is_whole: true });
    }

    /// Takes a reservation out whose party has sat down. A private party keeps its tables until its end.
    pub fn fulfil(&mut self, number: ReservationNo, plan: &FloorPlan, now: Time) {
        let Some(it) = self.get(number).is_some().then(|| self.remove(number, plan)).flatten() else { return };
        if it.is_private() && it.ends_at > now {
            let span = it.span();
            self.blocks.add(number, Block { tables: it.private_tables, span, party: Some(it.party_id) });
        }
    }

    /// Changes a reservation that is here. Its table must be clear afterwards.
    pub fn amend(&mut self, number: ReservationNo, plan: &FloorPlan, change: impl FnOnce(&mut Reservation)) {
        let mut reservation = self.remove(number, plan).expect("only a reservation that is here is changed");
        change(&mut reservation);
        self.add(number, reservation, plan);
    }

    /// Finds a table on a new plan for every reservation that has one on the old. Each keeps its own
    /// if that will still do. The error names a party for which there is none.
    pub fn plan_reseating(&self, old: &FloorPlan, new: &FloorPlan) -> Result<Reseating, PartyId> {
        let mut by_table = BookedSpans::default();
        let mut kept = Vec::new();
        let mut displaced = Vec::new();
        for (number, reservation) in self.iter() {
            let Some(table) = reservation.table else { continue };
            let will_do = |same_id: &TableNo| {
                reservation.fits(new, *same_id, reservation.size)
                    && new.meets_needs(*same_id, new.want(reservation.size, &reservation.needs))
                    && by_table.is_clear(new, *same_id, reservation.span(), None)
            };
            match new.find(&old[table].id).filter(will_do) {
                Some(same_id) => {
                    by_table.book(new, same_id, reservation.span(), number);
                    kept.push((number, same_id));
                }
                None => displaced.push((number, reservation)),
            }
        }
        let mut moved = Vec::new();
        // They come in the order of their starts, so a table that one has got is known to be taken until that one's end.
        let mut taken_until = vec![Time::EPOCH; new.singles().len() + new.groups().len()];
        // One that wants the same at the same time as an earlier one need not try the tables that would not do for that.
        let mut tried = BTreeMap::new();
        for (number, reservation) in displaced {
            let want = new.want(reservation.size, &reservation.needs);
            let will_do = |(_, table): &(usize, TableNo)| {
                taken_until[table.index()] <= reservation.starts_at
                    && new.suits(*table, want)
                    && new.is_bookable(*table)
                    && by_table.is_clear(new, *table, reservation.span(), None)
                    && self.blocks.is_clear(new, *table, reservation.span(), None)
            };
            let tried = tried.entry((reservation.starts_at, reservation.ends_at, want)).or_default();
            let found = new.large_enough_for(want).enumerate().skip(*tried).find(will_do);
            let (place, table) =
                found.filter(|_| !reservation.is_private()).ok_or_else(|| reservation.party_id.clone())?;
            *tried = place + 1;
            by_table.book(new, table, reservation.span(), number);
            taken_until[table.index()] = reservation.ends_at;
            moved.push((number, table));
        }
        Ok(Reseating { by_table, kept, moved })
    }

    /// Carries a reseating out, and returns the reservations that have another table now.
    pub fn reseat(&mut self, Reseating { by_table, kept, moved }: Reseating, plan: &FloorPlan) -> Vec<ReservationNo> {
        self.by_table = by_table;
        // A reservation is stored with its table's id, so a new number alone changes no record.
        for (number, table) in kept {
            self.reservations.edit_derived(number).table = Some(table);
        }
        for &(number, table) in &moved {
            self.reservations.edit(number).table = Some(table);
        }
        self.unsettled = self.by_start.iter().copied().filter(|(_, number)| self[*number].is_unsettled(plan)).collect();
        moved.into_iter().map(|(number, _)| number).collect()
    }

    pub fn take_changes(&mut self) -> impl Iterator<Item = ReservationNo> {
        self.reservations.take_changes().chain(self.ended.take_changes())
    }
}

impl Index<ReservationNo> for Diary {
    type Output = Reservation;

    fn index(&self, number: ReservationNo) -> &Reservation {
        &self.reservations[number]
    }
}
