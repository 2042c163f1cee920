//! Defines the flags that say how to read a spreadsheet, and reads the files that they name.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, ensure};
use clap::builder::BoolishValueParser;
use clap::value_parser;
use encoding_rs::Encoding;
use jiff::tz::TimeZone;

use super::rehearsal::Rehearsal;
use crate::rule_sets;
use crate::rules::restaurant::import;
use crate::sheets::{Clock, Import, Imported, Input, Mapping, Status};

const EXTENSIONS: [&str; 6] = ["csv", "tsv", "xlsx", "xlsm", "xls", "ods"];
const MAX_FILE_BYTES: u64 = 64 << 20;

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Spreadsheets")]
pub struct SheetFlags {
    /// Read it as a spreadsheet, whatever its name
    #[arg(long, env = "MAITRED_CSV", value_parser = BoolishValueParser::new())]
    pub csv: bool,

    /// The encoding of CSV files that have no byte order mark, such as windows-1252 [default: UTF-8]
    #[arg(long, env = "MAITRED_ENCODING", value_name = "NAME", value_parser = parse_encoding)]
    encoding: Option<&'static Encoding>,

    /// The sheet to read, in a workbook that has several
    #[arg(long, env = "MAITRED_SHEET", value_name = "NAME")]
    sheet: Option<String>,

    /// The header of a field's column, where it is not a usual one; with no header, the field has no column
    #[arg(long, env = "MAITRED_COLUMN", value_name = "FIELD=HEADER", value_parser = parse_pair)]
    column: Vec<(String, String)>,

    /// A field that has no column, such as timezone=Asia/Tokyo or accepted=true
    #[arg(long, env = "MAITRED_SET", value_name = "FIELD=VALUE", value_parser = parse_pair)]
    pub set: Vec<(String, String)>,

    /// A floor plan or a hotel's rooms, which is first applied to each venue of the bookings
    #[arg(long, visible_alias = "rooms", env = "MAITRED_FLOOR", value_name = "FILE")]
    pub floor: Option<PathBuf>,

    /// The sheet to read, if the floor plan is a workbook that has several
    #[arg(long, env = "MAITRED_FLOOR_SHEET", value_name = "NAME", requires = "floor")]
    floor_sheet: Option<String>,

    /// What a word in the status column means: booked, arrived, seated, finished, no_show, cancelled or skip
    #[arg(long, env = "MAITRED_STATUS", value_name = "WORD=STATUS", value_parser = parse_status)]
    status: Vec<(String, Option<Status>)>,

    /// The form of dates that could be read in more than one way, such as '%d/%m/%Y' or '%d/%m/%Y %H:%M'
    #[arg(long, env = "MAITRED_DATE_FORMAT", value_name = "PATTERN")]
    date_format: Option<String>,

    /// The year of dates that are written without one
    #[arg(long, env = "MAITRED_YEAR", value_parser = value_parser!(i16).range(1970..=9998))]
    year: Option<i16>,

    /// How to read a time such as 7:30, which has neither am nor pm
    #[arg(long, env = "MAITRED_CLOCK")]
    clock: Option<Clock>,

    /// The time zone of a column that is not in the restaurant's, such as at=UTC
    #[arg(long, env = "MAITRED_ZONE", value_name = "FIELD=ZONE", value_parser = parse_zone)]
    zone: Vec<(String, TimeZone)>,

    #[arg(skip)]
    pub occasion: String,
}

impl SheetFlags {
    /// Returns whether a file is a spreadsheet, by its name or by a flag that only makes sense for one.
    pub fn apply_to(&self, path: &Path) -> bool {
        let extension = path.extension().unwrap_or_default();
        let signs = [
            EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known)),
            self.csv,
            self.encoding.is_some(),
            self.sheet.is_some(),
            !self.column.is_empty(),
            self.floor.is_some(),
            !self.status.is_empty(),
            self.date_format.is_some(),
            self.year.is_some(),
            self.clock.is_some(),
            !self.zone.is_empty(),
        ];
        signs.contains(&true)
    }

    /// Reads a whole spreadsheet, and the floor plan if the flags name one, and turns their rows into events.
    pub fn import(&self, raw: impl Read, name: &str) -> anyhow::Result<Import> {
        let bytes = read_bytes(raw, name)?;
        let main = Input { name, bytes: &bytes, sheet: self.sheet.as_deref(), sheet_flag: "--sheet" };
        let floor_file = self.floor.as_deref().map(read_file).transpose()?;
        let floor = floor_file.as_ref().map(|(name, bytes)| Input {
            name,
            bytes,
            sheet: self.floor_sheet.as_deref(),
            sheet_flag: "--floor-sheet",
        });
        // The first rule set takes any sheet, so it is asked last. If the flags give a venue, only its own is asked.
        let mapping = self.mapping();
        let named =
            rule_sets::all().find(|rules| rules.id_fields().iter().any(|field| mapping.fixed.contains_key(field)));
        let mut asked = rule_sets::ALL.iter().rev().map(|listed| listed.rules);
        let import = match named {
            Some(rules) => rules.import(&main, floor.as_ref(), &mapping),
            None => asked.find_map(|rules| rules.import(&main, floor.as_ref(), &mapping)),
        };
        import
            .with_context(|| format!("{name} is no spreadsheet that this kind of venue reads"))?
            .map_err(|why| anyhow!(why))
    }

    /// Turns the floor plan that the flags name into the event for one restaurant.
    pub fn floor_of(&self, restaurant_id: &str) -> anyhow::Result<Import> {
        let (name, bytes) = read_file(self.floor.as_deref().context("there is no --floor")?)?;
        let floor =
            Input { name: &name, bytes: &bytes, sheet: self.floor_sheet.as_deref(), sheet_flag: "--floor-sheet" };
        import::floor(&floor, restaurant_id, &self.mapping()).map_err(|why| anyhow!(why))
    }

    fn mapping(&self) -> Mapping {
        Mapping {
            columns: self.column.clone(),
            fixed: self.set.iter().map(|(field, text)| (field.clone(), parse_fixed_value(text))).collect(),
            statuses: self.status.clone(),
            zones: self.zone.clone(),
            date_format: self.date_format.clone(),
            year: self.year,
            clock: self.clock,
            encoding: self.encoding,
            occasion: self.occasion.clone(),
        }
    }
}

/// Gives each row that has no id, and has been edited since it was sent, the id of its booking. It returns notes on
/// what is left in doubt.
pub fn match_rows(rows: &mut [Imported], rehearsal: &mut Rehearsal) -> anyhow::Result<Vec<String>> {
    let mut notes = Vec::new();
    for (restaurant_id, places) in import::by_restaurant(rows) {
        rehearsal.copy(&restaurant_id)?;
        if let Some(restaurant) = rehearsal.venue(&restaurant_id) {
            notes.extend(import::match_rows(rows, &places, restaurant));
        }
    }
    Ok(notes)
}

/// Returns a file's name and its bytes.
fn read_file(path: &Path) -> anyhow::Result<(String, Vec<u8>)> {
    let name = path.display().to_string();
    let file = File::open(path).with_context(|| format!("cannot open {name}"))?;
    let bytes = read_bytes(file, &name)?;
    Ok((name, bytes))
}

fn read_bytes(raw: impl Read, name: &str) -> anyhow::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    raw.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes).with_context(|| format!("cannot read {name}"))?;
    ensure!(bytes.len() as u64 <= MAX_FILE_BYTES, "{name} is over the limit of {} MiB", MAX_FILE_BYTES >> 20);
    Ok(bytes)
}

fn parse_pair(text: &str) -> Result<(String, String), &'static str> {
    let (field, value) = text.split_once('=').ok_or("it has no =")?;
    Ok((field.trim().into(), value.trim().into()))
}

/// Reads the value of a `--set` flag. It is text, unless it is JSON's `true` or `false`, or a list or an object.
fn parse_fixed_value(text: &str) -> serde_json::Value {
    match serde_json::from_str::<serde_json::Value>(text) {
        Ok(json) if json.is_boolean() || json.is_array() || json.is_object() => json,
        _ => text.into(),
    }
}

fn parse_encoding(label: &str) -> Result<&'static Encoding, &'static str> {
    Encoding::for_label_no_replacement(label.as_bytes())
        .ok_or("expected an encoding such as windows-1252, shift_jis or utf-16le")
}

fn parse_status(text: &str) -> Result<(String, Option<Status>), &'static str> {
    let (word, meaning) = parse_pair(text)?;
    if meaning == "skip" {
        return Ok((word, None));
    }
    let expected = "after the = comes booked, arrived, seated, finished, no_show, cancelled or skip";
    Ok((word, Some(meaning.parse::<Status>().map_err(|_| expected)?)))
}

fn parse_zone(text: &str) -> Result<(String, TimeZone), &'static str> {
    let (field, name) = parse_pair(text)?;
    let zone = TimeZone::get(&name).map_err(|_| "after the = comes an IANA time zone, such as UTC or Europe/London")?;
    Ok((field, zone))
}
