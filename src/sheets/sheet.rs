//! Gives the rows below a sheet's header, and their cells by the names of their fields.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Map, Value};

use super::grid::{Grid, Line, Origin};
use super::header::Header;
use super::mapping::Mapping;
use super::names::Kind;
use super::words::{self, key, listed, pattern, quoted};

/// This matches the label of a total or of a report's footer.
static LABEL: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^[#*( ]*((grand |sub-?)?totals?|printed|generated|exported)($|[ :*)])|^page \d|^sum:?$| totals?:?$")
});

/// A grid whose header has been found.
pub struct Sheet<'a> {
    pub mapping: &'a Mapping,
    /// These say what was left out.
    pub notes: Vec<String>,
    grid: Grid,
    header: Header,
    /// The places in the grid of the lines that describe a reservation or a table.
    rows: Vec<usize>,
}

/// Gives access to one row's cells by the names of their fields.
#[derive(Clone, Copy)]
pub struct Row<'a> {
    sheet: &'a Sheet<'a>,
    cells: Line<'a>,
}

impl<'a> Sheet<'a> {
    pub fn new(grid: Grid, wanted: Option<Kind>, mapping: &'a Mapping) -> Result<Self, String> {
        let mut header = Header::find(&grid, wanted, mapping).ok_or("it is empty")?;
        if let Some(conflict) = header.conflict.take() {
            return Err(conflict);
        }
        let mut sheet = Self { mapping, notes: Vec::new(), grid, header, rows: Vec::new() };
        let below = sheet.header.index + 1..sheet.grid.line_count();
        let (others, rows): (Vec<usize>, Vec<usize>) = below.partition(|index| sheet.is_aside(sheet.grid.line(*index)));
        sheet.rows = rows;
        sheet.notes = sheet.notes_on(&others);
        Ok(sheet)
    }

    pub fn kind(&self) -> Kind {
        self.header.kind
    }

    pub fn origin(&self) -> Origin {
        self.grid.origin
    }

    /// Returns whether the sheet has a column for a field.
    pub fn has(&self, field: &str) -> bool {
        self.header.has(field)
    }

    /// Returns whether a field has either a column or a fixed value for its cells.
    pub fn gives(&self, field: &str) -> bool {
        self.has(field) || self.mapping.fixed.get(field).is_some_and(|value| value.is_string() || value.is_boolean())
    }

    /// Requires a field to have either a column or a fixed value.
    pub fn need(&self, field: &str) -> Result<(), String> {
        if self.gives(field) {
            return Ok(());
        }
        Err(format!("no column is {field}; name one with --column {field}=HEADER, or use --set. {}", self.headers()))
    }

    /// Refuses a `--column` that names a header which neither this sheet nor the `other` has.
    pub fn check_chosen(&self, other: Option<&Sheet<'_>>) -> Result<(), String> {
        let is_there = |header: &str| self.has_header(header) || other.is_some_and(|other| other.has_header(header));
        match self.mapping.columns.iter().find(|(_, header)| !header.is_empty() && !is_there(header)) {
            Some((field, header)) => {
                Err(format!("--column {field}={header}: there is no such column. {}", self.headers()))
            }
            None => Ok(()),
        }
    }

    fn has_header(&self, header: &str) -> bool {
        let name = key(header);
        self.header_line().cells().any(|(_, text)| key(text) == name)
    }

    /// Returns the header of a field's column, as it is written.
    pub fn header_of(&self, field: &str) -> Option<&str> {
        self.cell(self.header_line(), field)
    }

    /// Returns a sentence that lists the headers, for an error message.
    pub fn headers(&self) -> String {
        let line = self.header_line();
        format!("The header on line {} has {}", line.number, listed(line.cells().map(|(_, text)| quoted(text))))
    }

    pub fn rows(&self) -> impl Iterator<Item = Row<'_>> {
        self.rows.iter().map(|index| Row { sheet: self, cells: self.grid.line(*index) })
    }

    fn header_line(&self) -> Line<'_> {
        self.grid.line(self.header.index)
    }

    /// Returns a line's cell for a field, unless it is blank or says that it has no value. Any word may be a name, and
    /// a status of "TBC" does not mean booked.
    fn cell<'g>(&self, line: Line<'g>, field: &str) -> Option<&'g str> {
        let columns = self.header.columns.iter().filter(|column| column.field == field);
        let mut cells = columns.filter_map(|column| line.get(column.index));
        cells.find(|cell| {
            field.ends_with("name") || field == "title" || field == "status" || !words::is_placeholder(cell)
        })
    }

    fn field_at(&self, index: u32) -> Option<&'static str> {
        self.header.columns.iter().find(|column| column.index == index).map(|column| column.field)
    }

    /// Returns whether a line below the header is something other than a reservation or a table. In doubt it is not, so
    /// that a faulty row is refused rather than left out.
    fn is_aside(&self, line: Line<'_>) -> bool {
        let is_rule = line.cells().all(|(_, text)| !text.contains(char::is_alphanumeric));
        is_rule || self.repeats_header(line) || self.is_total(line) || self.is_remark(line)
    }

    fn repeats_header(&self, line: Line<'_>) -> bool {
        let header = self.header_line();
        let is_same = |index| line.get(index).zip(header.get(index)).is_some_and(|(a, b)| a.eq_ignore_ascii_case(b));
        self.header.columns.iter().all(|column| is_same(column.index))
    }

    /// A guest may be called Total, so the label must stand in the place of a reservation's time or a table's id, or be
    /// on a line that lacks one.
    fn is_total(&self, line: Line<'_>) -> bool {
        let anchors: &[&str] = match self.kind() {
            Kind::FloorPlan => &["table_id"],
            Kind::Stays => &["check_in"],
            Kind::Rooms => &["room_id"],
            Kind::Flights => &["departs_at"],
            _ if self.has("starts_at") || self.has("time") => &["starts_at", "time"],
            _ => &["date"],
        };
        if anchors.iter().all(|field| self.cell(line, field).is_none()) {
            return line.cells().any(|(_, text)| LABEL.is_match(text));
        }
        anchors.iter().chain(&["date"]).filter_map(|field| self.cell(line, field)).any(|text| LABEL.is_match(text))
    }

    /// Returns whether a line is one cell on its own, such as a heading, a footnote or a sum with no label.
    fn is_remark(&self, line: Line<'_>) -> bool {
        let (index, text) = line.first();
        let is_sentence = text.starts_with(['#', '`', '*']) || text.split_whitespace().count() > 2;
        let field = self.field_at(index);
        // If the flags give all that a row needs, one cell can be a whole row.
        let can_be_whole = match self.kind() {
            Kind::Reservations => !self.has("size") || self.header.columns.len() == 1,
            Kind::FloorPlan => !self.has("capacity"),
            Kind::Schedule | Kind::Stays | Kind::Rooms | Kind::Flights => false,
        };
        let may_be_row = match field {
            None => false,
            Some(_) if can_be_whole => true,
            Some("party_id" | "table_id" | "capacity" | "name" | "first_name" | "last_name" | "phone") => !is_sentence,
            Some("booking_id" | "room_id" | "flight_id") => !is_sentence,
            Some(_) => false,
        };
        line.cells().len() == 1 && !may_be_row
    }

    /// Names the lines and columns that are not used. `others` are the places of the lines below the header that are
    /// not rows.
    fn notes_on(&self, others: &[usize]) -> Vec<String> {
        let mut notes = Vec::new();
        let lines = (0..self.header.index).chain(others.iter().copied()).map(|index| self.grid.line(index));
        let lines = listed(lines.map(|line| format!("line {} ({})", line.number, quoted(line.first().1))));
        if !lines.is_empty() {
            notes.push(format!("left out as titles, totals or remarks: {lines}"));
        }
        let unused = self.header_line().cells().filter(|(index, _)| self.field_at(*index).is_none());
        let unused = listed(unused.map(|(_, text)| quoted(text)));
        if !unused.is_empty() {
            notes.push(format!("columns that were not used: {unused}"));
        }
        notes
    }
}

impl<'a> Row<'a> {
    pub fn line(self) -> u64 {
        self.cells.number
    }

    pub fn mapping(self) -> &'a Mapping {
        self.sheet.mapping
    }

    /// Returns a field's cell, and never its fixed value.
    pub fn own(self, field: &str) -> Option<&'a str> {
        self.sheet.cell(self.cells, field)
    }

    /// Returns a field's cell. If that is empty or missing, it returns the field's fixed value, if there is one.
    pub fn get(self, field: &str) -> Option<&'a str> {
        self.own(field).or_else(|| match self.sheet.mapping.fixed.get(field)? {
            Value::Bool(truth) => Some(if *truth { "true" } else { "false" }),
            value => value.as_str(),
        })
    }

    /// Returns the number in a field's cell, or `None` if it is empty.
    pub fn count(self, field: &str) -> Result<Option<u32>, String> {
        let read = |cell| words::count(cell).ok_or_else(|| format!("{field} is not a whole number: {}", quoted(cell)));
        self.get(field).map(read).transpose()
    }

    /// Does the same for a number that may have a sign for percent.
    pub fn percent(self, field: &str) -> Result<Option<u32>, String> {
        let fault = |cell| format!("{field} is not a whole percentage: {}", quoted(cell));
        self.get(field)
            .map(|cell| words::count(cell.trim_end_matches(['%', ' '])).ok_or_else(|| fault(cell)))
            .transpose()
    }

    /// Returns the answer in a field's cell, or `None` if it is empty.
    pub fn yes_or_no(self, field: &str) -> Result<Option<bool>, String> {
        let fault = |cell| format!("{field} must be yes or no, not {}; --column {field}= ignores it", quoted(cell));
        self.get(field).map(|cell| words::yes_or_no(cell).ok_or_else(|| fault(cell))).transpose()
    }

    /// Refuses a row whose cells may be in the wrong columns, or that has a formula's error in place of a value.
    pub fn check(self) -> Result<(), String> {
        let header = self.sheet.header_line();
        if let Some((found, allowed)) = self.cells.width.zip(header.width) {
            let wanted = header.filled_width();
            if self.cells.filled_width() > allowed || found < wanted {
                return Err(format!("it has {found} cells, and the header has {wanted}; a quote may be missing"));
            }
        }
        // A phone that cannot be used does not cost the reservation, and the rules warn of it.
        for column in self.sheet.header.columns.iter().filter(|column| column.field != "phone") {
            if let Some(error) = self.cells.get(column.index).filter(|cell| words::is_formula_error(cell)) {
                return Err(format!("{} is the spreadsheet error {error}", column.field));
            }
        }
        Ok(())
    }

    /// Returns an event with only the fixed fields that pass `is_wanted`, for the caller to fill in.
    pub fn blank_event(self, is_wanted: impl Fn(&str) -> bool) -> Map<String, Value> {
        let mut event = self.sheet.mapping.fixed.clone();
        event.retain(|field, _| is_wanted(field));
        event
    }
}
