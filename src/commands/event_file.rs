//! Reads a file of events. It is either a spreadsheet or has one JSON object on each line, in any of the encodings and
//! line endings that editors and shells save.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use anyhow::{Context, ensure};
use serde::de::IgnoredAny;

use super::flags::decoded;
use super::sheets::{Imported, SheetFlags, Source};
use crate::rule_sets;
use crate::wire::{self, BadRecord, MAX_RECORD_BYTES};

/// One event of a file, which has yet to be checked.
pub struct EventLine<'a> {
    /// The index of the event's rule set in [`rule_sets::ALL`].
    pub rule_set: usize,
    pub json: &'a [u8],
}

/// An open file of events, which counts the lines that its caller refuses.
pub struct EventFile {
    name: String,
    /// The name of the file that `--floor` gives, or nothing.
    floor_name: String,
    /// The field that names the venue in each rule set's events, in the order of [`rule_sets::ALL`].
    id_fields: Vec<String>,
    source: BufReader<Box<dyn Read>>,
    /// A spreadsheet is read whole, and these are its events.
    rows: Option<std::vec::IntoIter<Imported>>,
    line: Vec<u8>,
    line_file: Source,
    line_number: u64,
    /// Whether the last line ended in CR, so that an LF which follows belongs to the same line ending.
    is_after_cr: bool,
    bad_lines: u64,
    /// Whether an event of the file that `--floor` gives was refused. Those are not counted in `bad_lines`.
    has_bad_floor: bool,
}

impl EventFile {
    /// Opens a file, or stdin if the path is `-`. `watch` may wrap the raw bytes, as a progress bar does, and is told
    /// their number if that is known. The notes on how a spreadsheet was read are printed on stderr.
    pub fn open(
        path: &Path,
        sheets: &SheetFlags,
        watch: impl FnOnce(Box<dyn Read>, Option<u64>) -> Box<dyn Read>,
    ) -> anyhow::Result<Self> {
        let (name, raw) = if path == "-" {
            ("stdin".to_owned(), watch(Box::new(io::stdin()), None))
        } else {
            let file = File::open(path).with_context(|| format!("cannot open {}", path.display()))?;
            let size = file.metadata().ok().filter(|metadata| metadata.is_file()).map(|metadata| metadata.len());
            (path.display().to_string(), watch(Box::new(file), size))
        };
        let (rows, text): (_, Box<dyn Read>) = if sheets.apply_to(path) {
            let import = sheets.import(raw, &name)?;
            for note in &import.notes {
                super::complain(format_args!("{note}"));
            }
            (Some(import.rows.into_iter()), Box::new(io::empty()))
        } else {
            (None, Box::new(decoded(raw)))
        };
        Ok(Self {
            name,
            floor_name: sheets.floor.as_ref().map(|path| path.display().to_string()).unwrap_or_default(),
            id_fields: rule_sets::all().map(|rules| rules.id_field()).collect(),
            source: BufReader::with_capacity(1 << 16, text),
            rows,
            line: Vec::new(),
            line_file: Source::Main,
            line_number: 0,
            is_after_cr: false,
            bad_lines: 0,
            has_bad_floor: false,
        })
    }

    pub fn is_sheet(&self) -> bool {
        self.rows.is_some()
    }

    /// Returns the rows of a spreadsheet that [`Self::next`] has yet to give, so that their events can be changed.
    pub fn rows_mut(&mut self) -> Option<&mut [Imported]> {
        self.rows.as_mut().map(|rows| rows.as_mut_slice())
    }

    /// Returns the file and the number of the current line, for a message about it.
    pub fn place(&self) -> String {
        let name = match self.line_file {
            Source::Main => &self.name,
            Source::Floor => &self.floor_name,
        };
        format!("{name}: line {}", self.line_number)
    }

    /// Returns the next line that is not blank.
    pub fn next(&mut self) -> anyhow::Result<Option<Result<EventLine<'_>, BadRecord>>> {
        if let Some(row) = self.rows.as_mut().and_then(Iterator::next) {
            (self.line_file, self.line_number) = (row.file, row.line);
            match row.event {
                Ok(event) => self.line = event.into_bytes(),
                Err(why) => return Ok(Some(Err(why))),
            }
            return Ok(Some(self.current_line()));
        }
        while self.read_line().with_context(|| format!("cannot read {}", self.name))? {
            if self.line.len() > MAX_RECORD_BYTES || !self.line.trim_ascii().is_empty() {
                return Ok(Some(self.current_line()));
            }
        }
        Ok(None)
    }

    fn current_line(&self) -> Result<EventLine<'_>, BadRecord> {
        let json = wire::usable(Some(&self.line))?;
        Ok(EventLine { rule_set: rule_set_of(json, &self.id_fields), json })
    }

    /// Returns whether the next line has yet to be read from the source, which may block.
    pub fn is_dry(&self) -> bool {
        self.rows.is_none() && self.source.buffer().trim_ascii_start().is_empty()
    }

    /// Counts the current line as bad, and prints its number and the reason on stderr.
    pub fn refuse(&mut self, why: &BadRecord) {
        match self.line_file {
            Source::Main => self.bad_lines += 1,
            Source::Floor => self.has_bad_floor = true,
        }
        super::complain(format_args!("{}: {why}", self.place()));
    }

    /// Fails if any line was refused.
    pub fn finish(self) -> anyhow::Result<()> {
        ensure!(!self.has_bad_floor, "skipped the floor plan in {}", self.floor_name);
        let count = self.bad_lines;
        let name = self.name;
        let what =
            if count == 1 { "line that is not a well-formed event" } else { "lines that are not well-formed events" };
        ensure!(count == 0 || self.rows.is_none(), "skipped {count} of the rows of {name}");
        ensure!(
            count == 0,
            "skipped {count} {what} in {name}, which must be UTF-8 text with one JSON object on each line"
        );
        Ok(())
    }

    /// Reads a line into `self.line`, and returns `false` at the end of the file. A line ends at LF, CRLF or CR. One
    /// that is too long is cut off a byte past the limit, which is enough to have it refused.
    fn read_line(&mut self) -> io::Result<bool> {
        self.line.clear();
        self.line_number += 1;
        loop {
            let bytes = self.source.fill_buf()?;
            let Some(first) = bytes.first() else { return Ok(!self.line.is_empty()) };
            if std::mem::take(&mut self.is_after_cr) && *first == b'\n' {
                self.source.consume(1);
                continue;
            }
            let end = memchr::memchr2(b'\n', b'\r', bytes);
            let length = end.unwrap_or(bytes.len());
            let room = MAX_RECORD_BYTES + 1 - self.line.len();
            self.line.extend_from_slice(&bytes[..length.min(room)]);
            self.is_after_cr = bytes.get(length) == Some(&b'\r');
            self.source.consume(length + usize::from(end.is_some()));
            if end.is_some() {
                return Ok(true);
            }
        }
    }
}

/// Finds the first rule set whose id field an event has. An event with none goes to the first of
/// all, whose check names the field that is missing.
fn rule_set_of(json: &[u8], id_fields: &[String]) -> usize {
    // Most lines do not even contain another rule set's field, and need not be parsed twice.
    if id_fields[1..].iter().all(|field| memchr::memmem::find(json, field.as_bytes()).is_none()) {
        return 0;
    }
    let fields: HashMap<String, Option<IgnoredAny>> = wire::from_json(json).unwrap_or_default();
    id_fields.iter().position(|field| fields.get(field).is_some_and(Option::is_some)).unwrap_or(0)
}
