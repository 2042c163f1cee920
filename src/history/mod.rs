//! What has happened at the venues, once it is over.
//!
//! The rules write a `record` as each visit or booking ends. Records are summed up in `tally`s, of which a `report` is
//! made, and a `story` has one party's outcomes and texts. All of this is pure, and `outside::database` keeps it.

mod record;
pub mod report;
pub mod sales;
pub mod sheet;
pub mod story;
pub mod tally;

pub use record::{HistoryRecord, RECORDS, UNDONE};
