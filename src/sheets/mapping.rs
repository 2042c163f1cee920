//! The user's instructions for reading a sheet.

use encoding_rs::Encoding;
use jiff::tz::TimeZone;
use serde_json::{Map, Value};

use super::names::{self, Kind};
use super::status::Status;

/// These are the fields whose columns can be given a time zone.
const TIME_FIELDS: [&str; 5] = ["starts_at", "date", "time", "ends_at", "at"];

/// Holds what the flags say about a sheet.
#[derive(Default)]
pub struct Mapping {
    /// Each pair is a field and the header of its column, for columns that are not found by their usual names. An
    /// empty header says that the field has no column.
    pub columns: Vec<(String, String)>,
    /// These values are used for fields that have no column, or whose cell is empty.
    pub fixed: Map<String, Value>,
    /// Each pair is a word of the status column and what it means. A row whose word means `None` is left out.
    pub statuses: Vec<(String, Option<Status>)>,
    /// Each pair is a field and the zone in which its column is written.
    pub zones: Vec<(String, TimeZone)>,
    pub date_format: Option<String>,
    /// This is the year of dates that are written without one.
    pub year: Option<i16>,
    pub clock: Option<Clock>,
    /// Text is in this encoding, unless it has a byte order mark. The default is UTF-8.
    pub encoding: Option<&'static Encoding>,
    /// This is appended to the ids of events. Without it, going back to an earlier sheet would be ignored as a repeat.
    pub occasion: String,
}

/// How to read a time such as 7:30, which has neither am nor pm.
#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Clock {
    /// 7:30 is in the morning
    #[value(name = "24h")]
    TwentyFourHour,
    /// 7:30 is in the evening
    Pm,
}

impl Mapping {
    /// Refuses flags that name a field which none of these kinds of sheet has.
    pub fn check(&self, kinds: &[Kind]) -> Result<(), String> {
        let fields = names::fields_of(kinds);
        if let Some((field, _)) = self.columns.iter().find(|(field, _)| !fields.contains(&field.as_str())) {
            return Err(format!("--column {field}: the fields are {}", fields.join(", ")));
        }
        if let Some((field, _)) = self.zones.iter().find(|(field, _)| !TIME_FIELDS.contains(&field.as_str())) {
            return Err(format!("--zone {field}: the fields are {}", TIME_FIELDS.join(", ")));
        }
        Ok(())
    }

    /// Returns the header that the user has chosen for a field.
    pub fn chosen_header(&self, field: &str) -> Option<&str> {
        self.columns.iter().rfind(|(chosen, _)| chosen == field).map(|(_, header)| header.as_str())
    }

    /// Returns a field's fixed value, if that is text.
    pub fn fixed_text(&self, field: &str) -> Option<&str> {
        self.fixed.get(field)?.as_str()
    }
}
