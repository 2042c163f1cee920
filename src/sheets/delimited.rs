//! Reads CSV, and text with another delimiter.

use csv::{ReaderBuilder, StringRecord};
use encoding_rs::UTF_8;

use super::grid::{Grid, Origin};
use super::header::{Header, MAX_HEADER_LINE};
use super::mapping::Mapping;
use super::names::Kind;

/// The delimiter depends on the spreadsheet's locale. Of those that serve equally well, the last is used.
const DELIMITERS: [u8; 4] = [b'|', b'\t', b';', b','];
/// This is as many columns as a sheet can have in Excel.
const MAX_COLUMNS: usize = 16_384;
/// A header is within so many bytes of the beginning.
const TOP_BYTES: usize = 1 << 16;

pub fn read(bytes: &[u8], wanted: Option<Kind>, mapping: &Mapping) -> Result<Grid, String> {
    let text = decode(bytes, mapping)?;
    // A title may have any punctuation, so the delimiter is the one that gives the best header.
    let mut trials = Vec::new();
    for delimiter in DELIMITERS {
        let top = split(&text, delimiter, MAX_HEADER_LINE)?;
        let Some(header) = Header::find(&top, wanted, mapping) else { return Err("it is empty".into()) };
        trials.push((header.score(), top.line(header.index).width.unwrap_or(0), delimiter));
    }
    let (_, width, delimiter) = trials.into_iter().max_by_key(|trial| (trial.0, trial.1)).unwrap_or((0, 0, b','));
    let grid = split(&text, delimiter, usize::MAX)?;

    // A cell may have several lines, but one that looks like a whole row shows that a quote was left open.
    let is_row = |text: &str| text.matches(char::from(delimiter)).count() + 1 >= width.max(3);
    let has_swallowed = |cell: &str| cell.lines().skip(1).any(is_row);
    if let Some(line) = grid.lines().find(|line| line.cells().any(|(_, cell)| has_swallowed(cell))) {
        return Err(format!("line {}: a quote is not closed, so a cell runs on into the next rows", line.number));
    }
    Ok(grid)
}

/// Reads a file's first lines with each delimiter, whatever is wrong with its text.
pub fn tops(bytes: &[u8], mapping: &Mapping) -> Vec<Grid> {
    let (text, ..) = mapping.encoding.unwrap_or(UTF_8).decode(&bytes[..bytes.len().min(TOP_BYTES)]);
    let text = with_line_feeds(&text);
    DELIMITERS.into_iter().filter_map(|delimiter| split(&text, delimiter, MAX_HEADER_LINE).ok()).collect()
}

/// Ends each line with LF, since that is the only ending that the CSV reader counts.
fn with_line_feeds(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

fn decode(bytes: &[u8], mapping: &Mapping) -> Result<String, String> {
    let (text, encoding, is_malformed) = mapping.encoding.unwrap_or(UTF_8).decode(bytes);
    let text = with_line_feeds(&text);
    // UTF-16 with no byte order mark passes for UTF-8 in which every other character is NUL.
    let fault = if is_malformed { text.find('\u{fffd}') } else { text.bytes().take(2).position(|byte| byte == 0) };
    let Some(fault) = fault else { return Ok(text) };
    Err(format!(
        "line {}: the text is not {}; save the file as UTF-8 (\"CSV UTF-8\" in Excel), or give its encoding, such as \
         --encoding windows-1252",
        text[..fault].matches('\n').count() + 1,
        encoding.name()
    ))
}

/// Reads up to `max_lines` lines that are not blank.
fn split(text: &str, delimiter: u8, max_lines: usize) -> Result<Grid, String> {
    let mut reader =
        ReaderBuilder::new().delimiter(delimiter).has_headers(false).flexible(true).from_reader(text.as_bytes());
    let mut grid = Grid::new(Origin::Text);
    let mut record = StringRecord::new();
    while grid.line_count() < max_lines && reader.read_record(&mut record).map_err(|error| error.to_string())? {
        // A record's position is where the last one ended, which is before any empty lines.
        let (line, byte) = record.position().map_or((0, 0), |position| (position.line(), position.byte() as usize));
        let number = line + text.as_bytes()[byte..].iter().take_while(|byte| **byte == b'\n').count() as u64;
        if record.len() > MAX_COLUMNS {
            return Err(format!("line {number}: it is over the limit of {MAX_COLUMNS} columns"));
        }
        // Excel may name the delimiter on a line of its own, above the header.
        if grid.line_count() == 0 && record.get(0).is_some_and(|cell| cell.starts_with("sep=")) {
            continue;
        }
        for (column, cell) in record.iter().enumerate() {
            grid.push(number, column as u32, cell, Some(record.len()))?;
        }
    }
    Ok(grid)
}
