//! Gives each row the value of a cell that is merged down across it, such as a day's date. A workbook stores that value
//! only in the first row.

use std::collections::{BTreeMap, HashMap};

use calamine::Dimensions;

use super::grid::Grid;

/// Takes a sheet's cells in order, and adds them to a grid.
pub struct Filler {
    pub grid: Grid,
    /// Leads from the first cell of each merge to its last row.
    last_rows: HashMap<(u32, u32), u32>,
    /// The merges that have begun, by column, each with its last row and its value.
    open: BTreeMap<u32, (u32, String)>,
    /// The last cell that has been added. A row with nothing of its own stays blank.
    last: Option<(u32, u32)>,
}

impl Filler {
    pub fn new(grid: Grid, merges: &[Dimensions]) -> Self {
        let tall = merges.iter().filter(|merge| merge.end.0 > merge.start.0);
        Self { grid, last_rows: tall.map(|it| (it.start, it.end.0)).collect(), open: BTreeMap::new(), last: None }
    }

    /// Rows and columns count from 0.
    pub fn push(&mut self, (row, column): (u32, u32), text: String) -> Result<(), String> {
        if text.is_empty() {
            return Ok(());
        }
        if self.last.is_some_and(|(last_row, _)| last_row != row) {
            self.fill_to_end()?;
            self.open.retain(|_, (last_row, _)| *last_row >= row);
        }
        self.fill(row, self.last.map_or(0, |(_, last)| last.saturating_add(1)), column)?;
        self.grid.push(u64::from(row) + 1, column, &text, None)?;
        self.last = Some((row, column));
        if let Some(last_row) = self.last_rows.get(&(row, column)) {
            self.open.insert(column, (*last_row, text));
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<Grid, String> {
        self.fill_to_end()?;
        Ok(self.grid)
    }

    fn fill_to_end(&mut self) -> Result<(), String> {
        let Some((row, column)) = self.last.take() else { return Ok(()) };
        self.fill(row, column.saturating_add(1), u32::MAX)
    }

    /// Adds the merged values that a row has from one column until just before another.
    fn fill(&mut self, row: u32, from: u32, until: u32) -> Result<(), String> {
        for (column, (_, text)) in self.open.range(from..until.max(from)) {
            self.grid.push(u64::from(row) + 1, *column, text, None)?;
        }
        Ok(())
    }
}
