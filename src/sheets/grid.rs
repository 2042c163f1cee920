//! Holds the cells of a sheet as text. Only cells that have a value take memory, so one that is far away costs nothing.

use super::words;

/// This is as many rows as a sheet can have in Excel.
const MAX_LINES: usize = 1 << 20;
pub const MAX_CELLS: usize = 20_000_000;
pub const MAX_TEXT_BYTES: usize = 256 << 20;

/// The lines of a sheet that are not blank.
pub struct Grid {
    pub origin: Origin,
    /// The text of all cells, end to end.
    text: String,
    cells: Vec<Cell>,
    lines: Vec<LineStart>,
    /// This includes what was trimmed, because a workbook can repeat one long run of spaces in any number of cells.
    bytes_given: usize,
}

/// What kind of file a grid was read from.
#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    Text,
    /// A workbook counts its days from 1900 or, as on old Macs, from 1904.
    Workbook {
        is_1904: bool,
    },
}

struct Cell {
    column: u32,
    start: u32,
    end: u32,
}

struct LineStart {
    number: u64,
    width: Option<usize>,
    first_cell: usize,
}

/// One line of a grid.
#[derive(Clone, Copy)]
pub struct Line<'a> {
    /// The number that an editor or a spreadsheet shows for it.
    pub number: u64,
    /// In delimited text, this is how many cells were written, empty ones included.
    pub width: Option<usize>,
    text: &'a str,
    cells: &'a [Cell],
}

impl Grid {
    pub fn new(origin: Origin) -> Self {
        Self { origin, text: String::new(), cells: Vec::new(), lines: Vec::new(), bytes_given: 0 }
    }

    /// Adds a cell, unless it is blank. Cells must come line by line, from left to right.
    pub fn push(&mut self, number: u64, column: u32, text: &str, width: Option<usize>) -> Result<(), String> {
        self.bytes_given += text.len();
        if self.bytes_given > MAX_TEXT_BYTES {
            return Err(format!("its cells are over the limit of {} MiB of text", MAX_TEXT_BYTES >> 20));
        }
        let text = words::tidy(text);
        if text.is_empty() {
            return Ok(());
        }
        let last = self.lines.last().zip(self.cells.last()).map(|(line, cell)| (line.number, cell.column));
        if last.is_some_and(|last| last >= (number, column)) {
            return Err(format!("line {number}: the cells are out of order; save the file again"));
        }
        if last.is_none_or(|(line, _)| line != number) {
            self.lines.push(LineStart { number, width, first_cell: self.cells.len() });
        }
        let start = self.text.len() as u32;
        self.text.push_str(&text);
        self.cells.push(Cell { column, start, end: self.text.len() as u32 });
        if self.lines.len() > MAX_LINES || self.cells.len() > MAX_CELLS {
            return Err(format!("it is over the limit of {MAX_LINES} rows or {MAX_CELLS} cells"));
        }
        Ok(())
    }

    pub fn line_count(&self) -> usize {
        self.lines.len()
    }

    /// Returns a line by its place among those that are not blank.
    pub fn line(&self, index: usize) -> Line<'_> {
        let LineStart { number, width, first_cell } = self.lines[index];
        let end = self.lines.get(index + 1).map_or(self.cells.len(), |next| next.first_cell);
        Line { number, width, text: &self.text, cells: &self.cells[first_cell..end] }
    }

    pub fn lines(&self) -> impl Iterator<Item = Line<'_>> {
        (0..self.lines.len()).map(|index| self.line(index))
    }
}

impl<'a> Line<'a> {
    /// Returns the text in a column, unless that cell is blank.
    pub fn get(self, column: u32) -> Option<&'a str> {
        let index = self.cells.binary_search_by_key(&column, |cell| cell.column).ok()?;
        Some(self.text_of(&self.cells[index]))
    }

    /// Returns each cell that is not blank, with its column.
    pub fn cells(self) -> impl ExactSizeIterator<Item = (u32, &'a str)> {
        self.cells.iter().map(move |cell| (cell.column, self.text_of(cell)))
    }

    /// Returns the leftmost cell that is not blank. Every line has one.
    pub fn first(self) -> (u32, &'a str) {
        (self.cells[0].column, self.text_of(&self.cells[0]))
    }

    /// Returns the number of cells up to and including the last one that is not blank.
    pub fn filled_width(self) -> usize {
        self.cells.last().map_or(0, |cell| cell.column as usize + 1)
    }

    fn text_of(self, cell: &Cell) -> &'a str {
        &self.text[cell.start as usize..cell.end as usize]
    }
}
