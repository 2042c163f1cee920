//! The events that a rule set has made of a spreadsheet.

use serde_json::Value;
use xxhash_rust::xxh3::xxh3_128;

use super::mapping::Mapping;
use crate::values::Time;
use crate::wire::BadRecord;

/// The result of reading a spreadsheet.
pub struct Import {
    /// The events in the order in which they must be applied: the venues' own first, and then their bookings.
    pub rows: Vec<Imported>,
    /// What the user should know about how the files were read. Each note begins with the name of its file.
    pub notes: Vec<String>,
}

/// The event of one booking, or of one venue.
pub struct Imported {
    pub file: Source,
    pub line: u64,
    /// The event as JSON, or the reason why there is none. Text takes a fraction of the memory of a parsed value.
    pub event: Result<String, BadRecord>,
    /// Whether the row has no id, so that its `party_id` is a hash of what it says and changes when it is edited.
    pub has_made_up_id: bool,
}

/// Which of the two files a row is in.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Source {
    Main,
    /// The file that `--floor` names.
    Floor,
}

impl Imported {
    /// Gives an event its id. It gets the time `at` only in a replay, since a sheet that is sent says how things are now.
    pub fn of(file: Source, line: u64, mut event: Value, at: Time, mapping: &Mapping) -> Self {
        event["event_id"] = format!("row-{:032x}{}", xxh3_128(event.to_string().as_bytes()), mapping.occasion).into();
        if mapping.occasion.is_empty() {
            event["at"] = at.to_string().into();
        }
        Self { file, line, event: Ok(event.to_string()), has_made_up_id: false }
    }

    pub fn refused(line: u64, why: BadRecord) -> Self {
        Self { file: Source::Main, line, event: Err(why), has_made_up_id: false }
    }
}
