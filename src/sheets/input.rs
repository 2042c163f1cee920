//! Opens a file's bytes as a sheet, and chooses among the sheets of a workbook.

use super::delimited;
use super::header::{Header, MAX_HEADER_LINE};
use super::mapping::Mapping;
use super::names::Kind;
use super::sheet::Sheet;
use super::words::{listed, quoted};
use super::workbook::Workbook;

/// Rows may have these in common. A guest or a size that is merged down is one booking, and must not become two.
const SHARED_FIELDS: [&str; 16] = [
    "hotel_id",
    "room_type",
    "max_guests",
    "nightly_price",
    "restaurant_id",
    "starts_at",
    "date",
    "time",
    "status",
    "area",
    "features",
    "joinable",
    "title",
    "screen_id",
    "minutes",
    "base_price",
];

/// A whole file, which is either a workbook or delimited text.
pub struct Input<'a> {
    pub name: &'a str,
    pub bytes: &'a [u8],
    /// The sheet that the user has chosen, if the file is a workbook.
    pub sheet: Option<&'a str>,
    /// The flag that chooses a sheet of this file.
    pub sheet_flag: &'static str,
}

impl Input<'_> {
    /// Puts the file's name before a message about it.
    pub fn named(&self, message: &str) -> String {
        format!("{}: {message}", self.name)
    }

    /// Returns the first of these kinds whose header the file has. It reads only the beginning, and reports no fault.
    pub fn kind_among(&self, kinds: &[Kind], mapping: &Mapping) -> Option<Kind> {
        let tops = match Workbook::open(self.bytes).ok()? {
            None => delimited::tops(self.bytes, mapping),
            Some(mut workbook) => {
                let chosen = self.sheet.map(|chosen| Vec::from_iter(self.named_sheet(&workbook, chosen)));
                let names = chosen.unwrap_or_else(|| workbook.visible_sheets());
                names.iter().filter_map(|name| workbook.read(name, MAX_HEADER_LINE, &[]).ok()).collect()
            }
        };
        let has = |kind: &Kind| {
            tops.iter().filter_map(|top| Header::find(top, Some(*kind), mapping)).any(|it| it.is_complete())
        };
        kinds.iter().copied().find(has)
    }

    /// Reads the file as the kind of sheet that is wanted, or else as the kind that its header shows.
    pub fn open<'m>(&self, wanted: Option<Kind>, mapping: &'m Mapping) -> Result<Sheet<'m>, String> {
        let flag = self.sheet_flag;
        let Some(mut workbook) = Workbook::open(self.bytes)? else {
            if self.sheet.is_some() {
                return Err(format!("it is not a workbook, so it has no sheets for {flag} to choose from"));
            }
            return Sheet::new(delimited::read(self.bytes, wanted, mapping)?, wanted, mapping);
        };
        let (name, note) = match self.sheet {
            Some(chosen) => (self.named_sheet(&workbook, chosen)?, None),
            None => self.only_usable_sheet(&mut workbook, wanted, mapping)?,
        };
        let top = workbook.read(&name, MAX_HEADER_LINE, &[])?;
        let header = Header::find(&top, wanted, mapping).ok_or("it is empty")?;
        let is_shared =
            |column| header.columns.iter().any(|it| it.index == column && SHARED_FIELDS.contains(&it.field));
        let mut merges = workbook.merges(&name)?;
        merges.retain(|merge| u64::from(merge.start.0) >= top.line(header.index).number && is_shared(merge.start.1));
        let mut sheet = Sheet::new(workbook.read(&name, usize::MAX, &merges)?, wanted, mapping)?;
        if let Some(note) = note {
            sheet.notes.insert(0, note);
        }
        Ok(sheet)
    }

    fn named_sheet(&self, workbook: &Workbook<'_>, chosen: &str) -> Result<String, String> {
        let names = workbook.all_sheets();
        // Spreadsheet programs do not let two sheets' names differ only in case.
        let found = names.iter().find(|name| name.trim().to_lowercase() == chosen.trim().to_lowercase());
        found.cloned().ok_or_else(|| {
            format!("{} {}: there is no such sheet. It has {}", self.sheet_flag, quoted(chosen), list_of(&names))
        })
    }

    /// Returns the name of the sheet to read, with a note if others were passed over.
    fn only_usable_sheet(
        &self,
        workbook: &mut Workbook<'_>,
        wanted: Option<Kind>,
        mapping: &Mapping,
    ) -> Result<(String, Option<String>), String> {
        let mut filled = Vec::new();
        let mut usable = Vec::new();
        for name in workbook.visible_sheets() {
            let top = workbook.read(&name, MAX_HEADER_LINE, &[])?;
            let Some(header) = Header::find(&top, wanted, mapping) else { continue };
            if header.is_complete() {
                usable.push(name.clone());
            }
            filled.push(name);
        }
        match (filled.as_slice(), usable.as_slice()) {
            ([], _) => Err("it is empty".into()),
            ([only], _) => Ok((only.clone(), None)),
            (_, [only]) => {
                filled.retain(|name| name != only);
                let note = format!("read the sheet {}, and not {}", quoted(only), list_of(&filled));
                Ok((only.clone(), Some(note)))
            }
            _ => Err(format!("it has the sheets {}; choose one with {} NAME", list_of(&filled), self.sheet_flag)),
        }
    }
}

fn list_of(names: &[String]) -> String {
    listed(names.iter().map(|name| quoted(name)))
}
