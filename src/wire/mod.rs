//! Records as bytes: Avro, in single-object encoding or a Schema Registry's framing, or plain JSON.
//!
//! Every schema is one flat record whose kind is a string field. No union of records is used, so
//! no reader can take one kind for another of the same shape.

pub mod checks;
mod codec;
mod datum;
pub mod event_types;
mod lenient;
mod payload;
mod unknown;
pub mod warnings;
mod writer;

pub(crate) use codec::codec;
pub use codec::{Codec, Format, Record, from_json};
pub use datum::{Datum, read_bytes};
pub(crate) use datum::{derive_datum as Datum, words};
pub use lenient::{Count, Text, number_or_noise, unless_noise};
/// The standard `derive`, which also takes `Datum!`.
pub use macro_rules_attribute::derive;
pub use payload::{Payload, SCHEMA_HEADER, SchemaRef};
pub use unknown::{nearest, refuse_parts, refuse_slips};
pub use writer::Writer;

/// Input larger than this is refused unread. It keeps all that is stored or published for one
/// event under the 1 MB that a broker accepts by default.
pub const MAX_RECORD_BYTES: usize = 768 * 1024;

/// A record that cannot be used, and why.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("{detail}")]
pub struct BadRecord {
    pub cause: Cause,
    /// For people. It may quote the record, so it stays out of logs.
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
#[value(rename_all = "snake_case")]
pub enum Cause {
    EmptyValue,
    TooLarge,
    UnknownFormat,
    UnknownSchema,
    InvalidAvro,
    InvalidJson,
    UnknownType,
    InvalidField,
    WrongKey,
    WrongPartition,
    UnknownVenue,
    RulesFailed,
    TextRefused,
    TextGivenUp,
    Unmapped,
}

impl Cause {
    const MAX_DETAIL_CHARS: usize = 500;

    pub fn because(self, detail: impl ToString) -> BadRecord {
        let detail = detail.to_string().chars().take(Self::MAX_DETAIL_CHARS).collect();
        BadRecord { cause: self, detail }
    }
}

/// Checks what holds for every record's value, whatever its schema.
pub fn usable(value: Option<&[u8]>) -> Result<&[u8], BadRecord> {
    match value {
        None => Err(Cause::EmptyValue.because("the value is null")),
        Some([]) => Err(Cause::EmptyValue.because("the value is empty")),
        Some(value) if value.len() > MAX_RECORD_BYTES => {
            Err(Cause::TooLarge.because(format!("the record is over the limit of {MAX_RECORD_BYTES} bytes")))
        }
        Some(value) => Ok(value),
    }
}
