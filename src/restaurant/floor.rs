use std::collections::BTreeSet;
use std::ops::Index;

use super::parties::{Arrival, Stage};
use crate::values::{Id, Time};

/// The tables, and who has each.
pub struct Floor {
    tables: Vec<Table>,
    /// Every table, in the order of their ids.
    by_id: Vec<TableNo>,
    /// In the order in which they choose: by capacity, then floor order.
    free: BTreeSet<(u32, TableNo)>,
    /// In the order in which they expire: by deadline, then floor order.
    holds: BTreeSet<(Time, TableNo)>,
    largest: u32,
    pub seats: u64,
}

/// A table's place in floor order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct TableNo(u16);

pub struct Table {
    pub id: Id,
    pub capacity: u32,
    /// The party that holds it or sits at it.
    pub visit: Option<Arrival>,
}

impl Floor {
    /// A floor with every table free. Takes ids and capacities in floor order.
    pub fn new(tables: Vec<(Id, u32)>) -> Self {
        let tables: Vec<_> = tables.into_iter().map(|(id, capacity)| Table { id, capacity, visit: None }).collect();
        let count = u16::try_from(tables.len()).expect("the number of tables is limited");
        let mut by_id: Vec<_> = (0..count).map(TableNo).collect();
        let free = tables.iter().map(|table| table.capacity).zip(by_id.iter().copied()).collect();
        by_id.sort_unstable_by_key(|number| &tables[usize::from(number.0)].id);
        let largest = tables.iter().map(|table| table.capacity).max().unwrap_or(0);
        let seats = tables.iter().map(|table| u64::from(table.capacity)).sum();
        Self { tables, by_id, free, holds: BTreeSet::new(), largest, seats }
    }

    pub fn tables(&self) -> &[Table] {
        &self.tables
    }

    pub fn find(&self, id: &str) -> Option<TableNo> {
        let found = self.by_id.binary_search_by(|number| self[*number].id.as_str().cmp(id));
        found.ok().map(|at| self.by_id[at])
    }

    pub fn largest_capacity(&self) -> u32 {
        self.largest
    }

    pub fn first_free_for(&self, size: u32) -> Option<TableNo> {
        self.free.range((size, TableNo(0))..).next().map(|(_, number)| *number)
    }

    pub fn first_hold_to_end(&self) -> Option<(Time, TableNo)> {
        self.holds.first().copied()
    }

    /// How many tables are free, held and occupied.
    pub fn census(&self) -> (usize, usize, usize) {
        (self.free.len(), self.holds.len(), self.tables.len() - self.free.len() - self.holds.len())
    }

    /// Gives a visit the table of its stage, if that has one.
    pub fn claim(&mut self, arrival: Arrival, stage: Stage) {
        let Some(number) = stage.table() else { return };
        let table = &mut self.tables[usize::from(number.0)];
        assert!(table.visit.replace(arrival).is_none(), "a table is never given twice");
        self.free.remove(&(table.capacity, number));
        if let Stage::Notified { expires_at, .. } = stage {
            self.holds.insert((expires_at, number));
        }
    }

    /// Undoes [`Floor::claim`].
    pub fn release(&mut self, stage: Stage) {
        let Some(number) = stage.table() else { return };
        let table = &mut self.tables[usize::from(number.0)];
        table.visit = None;
        self.free.insert((table.capacity, number));
        if let Stage::Notified { expires_at, .. } = stage {
            self.holds.remove(&(expires_at, number));
        }
    }
}

impl Index<TableNo> for Floor {
    type Output = Table;

    fn index(&self, number: TableNo) -> &Table {
        &self.tables[usize::from(number.0)]
    }
}
