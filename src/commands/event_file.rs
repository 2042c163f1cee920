//! Reads a file of events. It is a spreadsheet, or a chain's own documents with their mapping, or has one JSON object on
//! each line.

use std::collections::{HashMap, HashSet, VecDeque};
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, ensure};
use serde::de::IgnoredAny;

use super::flags::decoded;
use super::lines::Lines;
use super::mapped_file::{MappedFile, MappingFlags};
use super::sheets::SheetFlags;
use crate::rule_sets;
use crate::sheets::{Imported, Source};
use crate::wire::{self, BadRecord};

/// The flags that say how a file of events is read.
#[derive(clap::Args)]
pub struct FileFlags {
    #[command(flatten)]
    pub sheets: SheetFlags,
    #[command(flatten)]
    mapping: MappingFlags,
}

impl From<SheetFlags> for FileFlags {
    fn from(sheets: SheetFlags) -> Self {
        Self { sheets, mapping: MappingFlags::default() }
    }
}

/// One event of a file, which has yet to be checked.
pub struct EventLine<'a> {
    /// The index of the event's rule set in [`rule_sets::ALL`].
    pub rule_set: usize,
    pub json: &'a [u8],
    pub place: Place,
}

/// Where an event stands in the files that are read.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    is_in_main_file: bool,
    line: u64,
}

/// An open file of events, which counts the lines that its caller refuses.
pub struct EventFile<'a> {
    name: String,
    sheets: &'a SheetFlags,
    /// Each field that can name an event's venue, with the index of its rule set in [`rule_sets::ALL`].
    id_fields: Vec<(String, usize)>,
    kind: Kind,
    /// The events that have been read and not yet given out. A spreadsheet is read whole.
    ready: VecDeque<Imported>,
    json: Vec<u8>,
    place: Place,
    bad_lines: u64,
    /// Whether an event of the file that `--floor` gives was refused. Those are not counted in `bad_lines`.
    has_bad_floor: bool,
}

enum Kind {
    JsonLines(Lines),
    Sheet,
    Mapped {
        file: Box<MappedFile>,
        /// The restaurants that `--floor` has been applied to.
        with_floor: HashSet<String>,
        /// How many documents the mapping has given no event for.
        skipped: u64,
    },
}

impl<'a> EventFile<'a> {
    /// Opens a file, or stdin if the path is `-`. `watch` may wrap the raw bytes, as a progress bar does, and is told
    /// their number if that is known. The notes on how a spreadsheet was read are printed on stderr.
    pub fn open(
        path: &Path,
        FileFlags { sheets, mapping }: &'a FileFlags,
        watch: impl FnOnce(Box<dyn Read>, Option<u64>) -> Box<dyn Read>,
    ) -> anyhow::Result<Self> {
        let (name, raw) = if path == "-" {
            ("stdin".to_owned(), watch(Box::new(io::stdin()), None))
        } else {
            let file = File::open(path).with_context(|| format!("cannot open {}", path.display()))?;
            let size = file.metadata().ok().filter(|metadata| metadata.is_file()).map(|metadata| metadata.len());
            (path.display().to_string(), watch(Box::new(file), size))
        };
        let mut ready = VecDeque::new();
        let kind = if let Some(mapper) = mapping.mapper()? {
            let is_for_floor = sheets.floor.is_some() || !sheets.apply_to(path) && sheets.set.is_empty();
            ensure!(is_for_floor, "--mapping reads JSON, so the flags for spreadsheets can only be for a --floor");
            Kind::Mapped {
                file: Box::new(MappedFile::new(mapper, Box::new(decoded(raw)))),
                with_floor: HashSet::new(),
                skipped: 0,
            }
        } else if sheets.apply_to(path) {
            let import = sheets.import(raw, &name)?;
            import.notes.iter().for_each(|note| super::complain(format_args!("{note}")));
            ready = import.rows.into();
            Kind::Sheet
        } else {
            Kind::JsonLines(Lines::new(Box::new(decoded(raw))))
        };
        Ok(Self {
            name,
            sheets,
            id_fields: rule_sets::all()
                .zip(0..)
                .flat_map(|(rules, index)| rules.id_fields().into_iter().map(move |field| (field, index)))
                .collect(),
            kind,
            ready,
            json: Vec::new(),
            place: Place { is_in_main_file: true, line: 0 },
            bad_lines: 0,
            has_bad_floor: false,
        })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn is_sheet(&self) -> bool {
        matches!(self.kind, Kind::Sheet)
    }

    /// Returns the rows of a spreadsheet that [`Self::next`] has yet to give, so that their events can be changed.
    pub fn rows_mut(&mut self) -> &mut [Imported] {
        self.ready.make_contiguous()
    }

    /// Prints something about one line on stderr.
    pub fn remark(&self, Place { is_in_main_file, line }: Place, what: impl std::fmt::Display) {
        let name = if is_in_main_file { &self.name } else { &self.floor_name() };
        super::complain(format_args!("{name}: line {line}: {what}"));
    }

    /// Returns the next event, or the reason why a line has none.
    pub fn next(&mut self) -> anyhow::Result<Option<Result<EventLine<'_>, BadRecord>>> {
        if let Kind::JsonLines(lines) = &mut self.kind {
            let line = lines.read_into(&mut self.json).with_context(|| format!("cannot read {}", self.name))?;
            let Some(line) = line else { return Ok(None) };
            self.place.line = line;
        } else {
            self.map_more().with_context(|| format!("cannot read {}", self.name))?;
            let Some(Imported { file, line, event, .. }) = self.ready.pop_front() else { return Ok(None) };
            self.place = Place { is_in_main_file: file == Source::Main, line };
            match event {
                Ok(event) => self.json = event.into_bytes(),
                Err(why) => return Ok(Some(Err(why))),
            }
        }
        let event = |json| EventLine { rule_set: rule_set_of(json, &self.id_fields), json, place: self.place };
        Ok(Some(wire::usable(Some(&self.json)).map(event)))
    }

    /// Returns whether the next line has yet to be read from the source, which may block.
    pub fn is_dry(&self) -> bool {
        match &self.kind {
            Kind::JsonLines(lines) => lines.is_dry(),
            Kind::Sheet => false,
            Kind::Mapped { file, .. } => self.ready.is_empty() && file.is_dry(),
        }
    }

    /// Counts the current line as bad, and prints its number and the reason on stderr.
    pub fn refuse(&mut self, why: &BadRecord) {
        self.bad_lines += u64::from(self.place.is_in_main_file);
        self.has_bad_floor |= !self.place.is_in_main_file;
        self.remark(self.place, why);
    }

    /// Fails if any line was refused.
    pub fn finish(self) -> anyhow::Result<()> {
        if let Kind::Mapped { skipped: skipped @ 1.., .. } = self.kind {
            super::complain(format_args!("{}: the mapping gave no event for {skipped} of its documents", self.name));
        }
        ensure!(!self.has_bad_floor, "skipped the floor plan in {}", self.floor_name());
        let (count, name) = (self.bad_lines, &self.name);
        let lines =
            if count == 1 { "line that is not a well-formed event" } else { "lines that are not well-formed events" };
        let what = match self.kind {
            Kind::JsonLines(_) => {
                format!("{lines} in {name}, which must be UTF-8 text with one JSON object on each line")
            }
            Kind::Sheet => format!("of the rows of {name}"),
            Kind::Mapped { .. } => format!("of the documents of {name}"),
        };
        ensure!(count == 0, "skipped {count} {what}");
        Ok(())
    }

    fn floor_name(&self) -> String {
        self.sheets.floor.as_ref().map(|path| path.display().to_string()).unwrap_or_default()
    }

    /// Maps documents until one has given an event or a fault. A restaurant's first event follows its floor plan.
    fn map_more(&mut self) -> anyhow::Result<()> {
        let Kind::Mapped { file, with_floor, skipped } = &mut self.kind else { return Ok(()) };
        while self.ready.is_empty()
            && let Some(document) = file.next_document()?
        {
            let imported = |event| Imported { file: Source::Main, line: document.line, event, has_made_up_id: false };
            let events = match document.events {
                Ok(events) => events,
                Err(why) => {
                    self.ready.push_back(imported(Err(why)));
                    continue;
                }
            };
            *skipped += u64::from(events.is_empty());
            for event in events {
                if self.sheets.floor.is_some()
                    && let Some(id) = serde_json::from_slice::<serde_json::Value>(&event)?["restaurant_id"].as_str()
                    && with_floor.insert(id.to_owned())
                {
                    let floor = self.sheets.floor_of(id)?;
                    for note in floor.notes.iter().filter(|_| with_floor.len() == 1) {
                        super::complain(format_args!("{note}"));
                    }
                    self.ready.extend(floor.rows);
                }
                self.ready.push_back(imported(Ok(String::from_utf8(event)?)));
            }
        }
        Ok(())
    }
}

/// Finds the first rule set whose id field an event has. An event with none goes to the first of
/// all, whose check names the field that is missing.
fn rule_set_of(json: &[u8], id_fields: &[(String, usize)]) -> usize {
    // Most lines do not even contain another rule set's field, and need not be parsed twice.
    if id_fields[1..].iter().all(|(field, _)| memchr::memmem::find(json, field.as_bytes()).is_none()) {
        return 0;
    }
    let fields: HashMap<String, Option<IgnoredAny>> = wire::from_json(json).unwrap_or_default();
    id_fields.iter().find(|(field, _)| fields.get(field).is_some_and(Option::is_some)).map_or(0, |(_, index)| *index)
}
