//! Reads spreadsheets as people save and type them.
//!
//! `delimited` and `workbook` make a `grid` of a file's bytes. `header` finds the columns in it by their `names`, and a
//! `sheet` has the rows below that, of which a rule set makes events. The other modules read single cells.

mod dates;
mod delimited;
mod grid;
pub mod header;
mod import;
mod input;
mod mapping;
mod merges;
pub mod names;
pub mod prices;
pub mod sheet;
pub mod status;
pub mod time_column;
pub mod times;
pub mod words;
mod workbook;

pub use import::{Import, Imported, Source};
pub use input::Input;
pub use mapping::{Clock, Mapping};
pub use status::Status;
