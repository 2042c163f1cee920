//! Tables that are out of use for a period, because a host has blocked them or a private party has them.
//!
//! Tables are known here by their ids, so a block outlasts a new floor plan.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use foldhash::HashMap;

use crate::engine::TrackedMap;
use crate::rules::restaurant::floor::FloorPlan;
use crate::rules::restaurant::ids::{PartyId, ReservationNo, TableId, TableNo};
use crate::values::Time;

/// A private party's block has the number of its reservation. Until the party sits down it follows from that
/// reservation, and is only in the index.
#[derive(Default)]
pub struct Blocks {
    stored: TrackedMap<ReservationNo, Block>,
    /// Leads from each table, and then from the start and the number of each block, to its end.
    by_table: HashMap<TableId, BTreeMap<(Time, ReservationNo), Time>>,
    by_end: BTreeSet<(Time, ReservationNo)>,
}

#[derive(Clone)]
pub struct Block {
    /// A host's block has one single table.
    pub tables: Vec<TableId>,
    /// It ends at [`Time::END`] if it lasts until it is unblocked.
    pub span: Range<Time>,
    pub party: Option<PartyId>,
}

impl Blocks {
    pub fn len(&self) -> usize {
        self.stored.len()
    }

    pub fn is_empty(&self) -> bool {
        self.by_table.is_empty()
    }

    pub fn get(&self, number: ReservationNo) -> Option<&Block> {
        self.stored.get(number)
    }

    /// Returns the stored blocks in the order of their ends.
    pub fn iter(&self) -> impl Iterator<Item = (ReservationNo, &Block)> {
        self.by_end.iter().map(|(_, number)| (*number, &self.stored[*number]))
    }

    /// Returns the blocks of a single table that overlap a span, each with its own span.
    pub fn at_table(&self, id: &TableId, span: Range<Time>) -> impl Iterator<Item = (ReservationNo, Range<Time>)> {
        let begun = self.by_table.get(id).into_iter().flat_map(move |all| all.range(..(span.end, ReservationNo(0))));
        begun.filter(move |(_, end)| **end > span.start).map(|((start, number), end)| (*number, *start..*end))
    }

    /// Whether no block but that of `except` has any member of a table during a span.
    pub fn is_clear(&self, plan: &FloorPlan, table: TableNo, span: Range<Time>, except: Option<ReservationNo>) -> bool {
        let is_clear = |member| self.at_table(&plan[member].id, span.clone()).all(|(number, _)| Some(number) == except);
        self.is_empty() || plan.members(table).all(is_clear)
    }

    pub fn add(&mut self, number: ReservationNo, block: Block) {
        self.index(number, &block.tables, block.span.clone());
        self.by_end.insert((block.span.end, number));
        self.stored.insert(number, block);
    }

    pub fn remove(&mut self, number: ReservationNo) -> Option<Block> {
        let block = self.stored.remove(number)?;
        self.unindex(number, &block.tables, block.span.start);
        self.by_end.remove(&(block.span.end, number));
        Some(block)
    }

    pub fn take_changes(&mut self) -> impl Iterator<Item = ReservationNo> {
        self.stored.take_changes()
    }

    pub(super) fn index(&mut self, number: ReservationNo, tables: &[TableId], span: Range<Time>) {
        for id in tables {
            self.by_table.entry(id.clone()).or_default().insert((span.start, number), span.end);
        }
    }

    pub(super) fn unindex(&mut self, number: ReservationNo, tables: &[TableId], start: Time) {
        for id in tables {
            let own = self.by_table.get_mut(id).expect("each table of a block is in the index");
            own.remove(&(start, number));
            if own.is_empty() {
                self.by_table.remove(id);
            }
        }
    }
}
