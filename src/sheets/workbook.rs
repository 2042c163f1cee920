//! Reads the sheets of `.xlsx`, `.xls` and `.ods` files. Each cell becomes the text that a clean CSV file would have.

use std::fmt::Display;
use std::io::{self, BufRead, BufReader, Cursor, Read};

use calamine::{Data, Dimensions, Ods, Reader, SheetType, SheetVisible, Sheets, Xls, XlsOptions, Xlsx};
use jiff::{SignedDuration, civil};
use quick_xml::events::{BytesStart, Event};
use zip::ZipArchive;

use super::dates;
use super::grid::{Grid, MAX_TEXT_BYTES, Origin};
use super::merges::Filler;

const ZIP_SIGNATURE: &[u8] = b"PK\x03\x04";
const XLS_SIGNATURE: &[u8] = b"\xd0\xcf\x11\xe0";
/// This part of an archive has all the sheets of an `.ods` file.
const ODS_CONTENT: &str = "content.xml";

const MAX_UNPACKED_BYTES: u64 = 512 << 20;
/// The sheets of an `.xlsx` file are streamed. Every other part may be held in memory, and has this lower limit.
const MAX_PART_BYTES: u64 = 128 << 20;
/// `.xls` and `.ods` files cannot be streamed, and each empty cell among their filled ones takes memory too.
const MAX_AREA: usize = 5_000_000;

pub struct Workbook<'a> {
    sheets: Sheets<Cursor<&'a [u8]>>,
    is_1904: bool,
}

impl<'a> Workbook<'a> {
    /// Returns `None` if the bytes are not a workbook's. The file's name is no guide, since it may come from stdin, and
    /// many systems call their CSV exports `.xls`.
    pub fn open(bytes: &'a [u8]) -> Result<Option<Self>, String> {
        if bytes.starts_with(XLS_SIGNATURE) {
            let mut options = XlsOptions::default();
            options.max_cells = MAX_AREA;
            let book = Xls::new_with_options(Cursor::new(bytes), options).map_err(unreadable)?;
            return Ok(Some(Self { is_1904: book.has_1904_epoch(), sheets: Sheets::Xls(book) }));
        }
        if !bytes.starts_with(ZIP_SIGNATURE) {
            return Ok(None);
        }
        let mut archive = ZipArchive::new(Cursor::new(bytes)).map_err(unreadable)?;
        check_unpacked_size(&mut archive)?;
        if let Some(content) = archive.index_for_name(ODS_CONTENT) {
            check_ods_area(BufReader::new(archive.by_index(content).map_err(unreadable)?))?;
            let book = Ods::new(Cursor::new(bytes)).map_err(unreadable)?;
            return Ok(Some(Self { is_1904: false, sheets: Sheets::Ods(book) }));
        }
        let book = Xlsx::new(Cursor::new(bytes)).map_err(unreadable)?;
        Ok(Some(Self { is_1904: book.has_1904_epoch(), sheets: Sheets::Xlsx(book) }))
    }

    pub fn all_sheets(&self) -> Vec<String> {
        self.sheets.sheet_names()
    }

    /// Returns the names of the sheets of cells that a user sees on opening the file.
    pub fn visible_sheets(&self) -> Vec<String> {
        let sheets = self.sheets.sheets_metadata().iter();
        let visible =
            sheets.filter(|sheet| sheet.typ == SheetType::WorkSheet && sheet.visible == SheetVisible::Visible);
        visible.map(|sheet| sheet.name.clone()).collect()
    }

    /// Lists the areas of a sheet that have been merged into one cell. An `.ods` file does not give them.
    pub fn merges(&mut self, name: &str) -> Result<Vec<Dimensions>, String> {
        match &mut self.sheets {
            Sheets::Xlsx(book) => book.merge_cells_by_sheet_name(name).map_err(unreadable),
            Sheets::Xls(book) => book.merge_cells_by_sheet_name(name).map_err(unreadable),
            _ => Ok(Vec::new()),
        }
    }

    /// Reads a sheet, and stops once it has more than `max_lines` lines that are not blank. Each row of one of the
    /// `merges` gets its value.
    pub fn read(&mut self, name: &str, max_lines: usize, merges: &[Dimensions]) -> Result<Grid, String> {
        let is_1904 = self.is_1904;
        let mut filler = Filler::new(Grid::new(Origin::Workbook { is_1904 }), merges);
        if let Sheets::Xlsx(book) = &mut self.sheets {
            let mut cells = book.worksheet_cells_reader(name).map_err(unreadable)?;
            while filler.grid.line_count() <= max_lines
                && let Some(cell) = cells.next_cell().map_err(unreadable)?
            {
                filler.push(cell.get_position(), text_of(cell.get_value().clone().into(), is_1904))?;
            }
            return filler.finish();
        }
        let range = self.sheets.worksheet_range(name).map_err(unreadable)?;
        let (top, left) = range.start().unwrap_or((0, 0));
        for (row, column, value) in range.used_cells() {
            filler.push((top + row as u32, left + column as u32), text_of(value.clone(), is_1904))?;
            if filler.grid.line_count() > max_lines {
                break;
            }
        }
        filler.finish()
    }
}

fn unreadable(error: impl Display) -> String {
    format!("it cannot be read as a workbook ({error}); save it again as .xlsx or CSV, with no password")
}

fn text_of(value: Data, is_1904: bool) -> String {
    match value {
        Data::Empty => String::new(),
        Data::String(text) | Data::DateTimeIso(text) => text,
        Data::Int(number) => number.to_string(),
        // A spreadsheet keeps 15 digits. A longer number gets an exponent, which shows that it was rounded.
        Data::Float(number) if number.abs() >= 1e15 => format!("{number:E}").replace('E', "E+"),
        Data::Float(number) => number.to_string(),
        Data::Bool(truth) => truth.to_string().to_uppercase(),
        Data::Error(error) => error.to_string(),
        Data::DurationIso(text) => text.parse::<SignedDuration>().map_or(text, |time| clock_text(time.as_secs())),
        Data::DateTime(cell) => match (cell.as_f64(), dates::from_serial(cell.as_f64(), is_1904)) {
            (days, _) if (0.0..2.0).contains(&days) => clock_text((days * dates::DAY_SECONDS).round() as i64),
            (_, Some(moment)) if moment.time() == civil::Time::midnight() => moment.date().to_string(),
            (_, Some(moment)) => moment.to_string(),
            (days, None) => days.to_string(),
        },
    }
}

fn clock_text(seconds: i64) -> String {
    format!("{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60)
}

/// Refuses an archive that unpacks to too much. The parts are really unpacked, since the sizes that it claims may be
/// false.
fn check_unpacked_size(archive: &mut ZipArchive<Cursor<&[u8]>>) -> Result<(), String> {
    let mut left = MAX_UNPACKED_BYTES;
    for index in 0..archive.len() {
        let part = archive.by_index(index).map_err(unreadable)?;
        let is_streamed = part.name_raw().starts_with(b"xl/worksheets/");
        let limit = if is_streamed { left } else { left.min(MAX_PART_BYTES) };
        let size = io::copy(&mut part.take(limit + 1), &mut io::sink()).map_err(unreadable)?;
        if size > limit {
            let (all, part) = (MAX_UNPACKED_BYTES >> 20, MAX_PART_BYTES >> 20);
            return Err(format!("unpacked, it is over the limit of {all} MiB, or of {part} MiB for its text"));
        }
        left -= size;
    }
    Ok(())
}

/// Refuses an `.ods` file whose sheets would take too much memory. That format can repeat a row or a cell any number of
/// times in a few bytes, and the library makes every copy.
fn check_ods_area(content: impl BufRead) -> Result<(), String> {
    let mut reader = quick_xml::Reader::from_reader(content);
    let mut buffer = Vec::new();
    let (mut earlier_area, mut width, mut height) = (0_u128, 0_u128, 0_u128);
    let (mut row, mut column, mut row_copies, mut cell_copies) = (0_u128, 0_u128, 1_u128, 0_u128);
    let mut bytes = 0_u128;
    loop {
        buffer.clear();
        match reader.read_event_into(&mut buffer).map_err(unreadable)? {
            Event::Eof => return Ok(()),
            Event::Start(tag) | Event::Empty(tag) => match tag.name().as_ref() {
                b"table:table" => {
                    earlier_area += width * height;
                    (width, height, row, cell_copies) = (0, 0, 0, 0);
                }
                b"table:table-row" => {
                    row_copies = copies(&tag, "table:number-rows-repeated");
                    row += row_copies;
                    (column, cell_copies) = (0, 0);
                }
                b"table:table-cell" | b"table:covered-table-cell" => {
                    let across = copies(&tag, "table:number-columns-repeated");
                    column += across;
                    cell_copies = 0;
                    if has_value(&tag) {
                        (width, height, cell_copies) = (width.max(column), row, across * row_copies);
                    }
                }
                _ => {}
            },
            _ => {}
        }
        bytes += buffer.len() as u128 * cell_copies;
        if earlier_area + width * height > MAX_AREA as u128 || bytes > MAX_TEXT_BYTES as u128 {
            return Err(format!(
                "its sheets are over the limit of {MAX_AREA} cells, empty ones included; remove any stray cell far \
                 from the others, or save it as .xlsx"
            ));
        }
    }
}

fn has_value(cell: &BytesStart<'_>) -> bool {
    let mut keys = cell.attributes().flatten().map(|attribute| attribute.key.into_inner());
    keys.any(|key| key.starts_with(b"office:") || key == b"table:formula")
}

/// Returns how often a row or a cell is repeated.
fn copies(tag: &BytesStart<'_>, attribute: &str) -> u128 {
    let given = tag.try_get_attribute(attribute).ok().flatten();
    let count = given.and_then(|given| String::from_utf8_lossy(&given.value).parse::<u64>().ok());
    u128::from(count.unwrap_or(1).min(u64::from(u32::MAX)))
}
