//! Finds the header among a sheet's first lines, and matches its cells with fields.

use super::grid::{Grid, Line};
use super::mapping::Mapping;
use super::names::Kind;
use super::words::{key, listed, quoted};

/// The header must be among this many lines, not counting blank ones.
pub const MAX_HEADER_LINE: usize = 100;
/// A longer cell is a sentence, and is not looked up.
const MAX_HEADER_BYTES: usize = 500;
/// These are the fields that say when a reservation begins.
pub const START_FIELDS: [&str; 3] = ["starts_at", "date", "time"];

/// A line of a grid, read as a header.
pub struct Header {
    /// The line's place in the grid.
    pub index: usize,
    pub kind: Kind,
    /// Each field has at most one column, except for `phone`, whose columns are in order of preference.
    pub columns: Vec<Column>,
    /// This says which columns have an equal claim to a field, if any do.
    pub conflict: Option<String>,
}

#[derive(Clone, Copy)]
pub struct Column {
    pub field: &'static str,
    pub index: u32,
    /// This is 0 for a column that the user chose, and higher the less telling its header is.
    rank: usize,
}

impl Header {
    /// Returns the line that is most like a header, or `None` if the grid is empty. If no line has known names, that is
    /// the first of the widest, whose cells an error message can then list.
    pub fn find(grid: &Grid, wanted: Option<Kind>, mapping: &Mapping) -> Option<Self> {
        let mut best: Option<((usize, usize), Self)> = None;
        for (index, line) in grid.lines().take(MAX_HEADER_LINE).enumerate() {
            let header = match wanted {
                Some(kind) => Self::read(index, line, kind, mapping),
                None => Self::read_as_either(index, line, mapping),
            };
            if header.kind == Kind::Reservations && header.is_complete() {
                return Some(header);
            }
            let merit = if header.score() > 0 { (header.score(), 0) } else { (0, line.cells().len()) };
            if best.as_ref().is_none_or(|(most, _)| merit > *most) {
                best = Some((merit, header));
            }
        }
        best.map(|(_, header)| header)
    }

    pub fn has(&self, field: &str) -> bool {
        self.columns.iter().any(|column| column.field == field)
    }

    /// Returns the number of columns that are understood. One alone counts for nothing, since a title or a row may have
    /// a word such as "Phone".
    pub fn score(&self) -> usize {
        if self.columns.len() > 1 { self.columns.len() } else { 0 }
    }

    /// Returns whether it has the columns that mark its kind of sheet.
    pub fn is_complete(&self) -> bool {
        match self.kind {
            Kind::Reservations => self.has("size") && (self.has("starts_at") || self.has("time")),
            Kind::FloorPlan => self.has("table_id") && self.has("capacity"),
            Kind::Schedule => self.has("title") && (self.has("starts_at") || self.has("time")),
            Kind::Stays => self.has("check_in") && self.has("room_type"),
            Kind::Rooms => ["room_id", "room_type", "nightly_price"].iter().all(|field| self.has(field)),
            Kind::Flights => ["flight_id", "from", "to"].iter().all(|field| self.has(field)),
        }
    }

    /// Reads a line as the header of a floor plan if it has tables and no times, and otherwise as that of reservations.
    fn read_as_either(index: usize, line: Line<'_>, mapping: &Mapping) -> Self {
        let bookings = Self::read(index, line, Kind::Reservations, mapping);
        let floor = Self::read(index, line, Kind::FloorPlan, mapping);
        let has_times = START_FIELDS.iter().any(|field| bookings.has(field) || mapping.fixed.contains_key(*field));
        let is_floor = if bookings.has("size") && mapping.chosen_header("capacity").is_none() {
            // "Covers" may be a table's or a party's. Reservations whose times have unknown headers must not replace
            // the floor, so every column has to make sense for a table.
            bookings.has("table_id") && floor.columns.len() == line.cells().len()
        } else {
            // A table has no phone, so a list of guests with their "Seats" is no floor.
            (floor.has("capacity") || bookings.has("table_id")) && !bookings.has("phone")
        };
        if is_floor && !has_times { floor } else { bookings }
    }

    fn read(index: usize, line: Line<'_>, kind: Kind, mapping: &Mapping) -> Self {
        let candidates = candidates(line, kind, mapping);
        let mut header = Self { index, kind, columns: Vec::new(), conflict: None };
        for field in kind.fields() {
            let mut claims = Vec::from_iter(candidates.iter().copied().filter(|column| column.field == field));
            claims.sort_by_key(|column| column.rank);
            let Some(&best) = claims.first() else { continue };
            // A guest may have given a mobile number or a landline, so a row's phone is the first that it has.
            if field == "phone" && best.rank > 0 {
                header.columns.extend(claims);
                continue;
            }
            claims.retain(|column| column.rank == best.rank);
            if claims.len() > 1 {
                let names = listed(claims.iter().filter_map(|column| line.get(column.index)).map(quoted));
                header.conflict = Some(format!(
                    "several columns could be {field}: {names}; choose with --column {field}=HEADER, after making \
                     their headers different if they are the same"
                ));
            }
            header.columns.push(best);
        }
        header
    }
}

/// Returns each column that could hold a field. A header that the user has chosen for one field is not matched with
/// another by its name.
fn candidates(line: Line<'_>, kind: Kind, mapping: &Mapping) -> Vec<Column> {
    let chosen = Vec::from_iter(kind.fields().filter_map(|field| Some((field, key(mapping.chosen_header(field)?)))));
    let mut candidates = Vec::new();
    for (index, text) in line.cells().filter(|(_, text)| text.len() <= MAX_HEADER_BYTES) {
        let name = key(text);
        let before = candidates.len();
        let fields = chosen.iter().filter(|(_, header)| !header.is_empty() && *header == name);
        candidates.extend(fields.map(|&(field, _)| Column { field, index, rank: 0 }));
        if candidates.len() == before
            && let Some((field, rank)) = kind.meaning_of(text)
            && mapping.chosen_header(field) != Some("")
        {
            candidates.push(Column { field, index, rank: rank + 1 });
        }
    }
    candidates
}
