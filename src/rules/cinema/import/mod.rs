//! Reads a cinema's own files: a hall from pretix's editor, and a schedule from a spreadsheet. Neither changes anything.

pub mod pretix;
pub mod schedule;
