use std::marker::PhantomData;

use apache_avro::Schema;
use apache_avro::headers::{HeaderBuilder, RabinFingerprintHeader};
use apache_avro::writer::datum::GenericDatumWriter;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{BadRecord, Cause, Datum, usable};

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Format {
    Avro,
    Json,
}

/// Reads and writes `T` by one of the schemas in `schemas/`.
pub struct Codec<T> {
    header: Vec<u8>,
    writer: GenericDatumWriter<'static>,
    record: PhantomData<fn(T) -> T>,
}

impl<T: Datum + Serialize> Codec<T> {
    /// For a `static`: the schema is never freed.
    pub fn new(schema_json: &str) -> Self {
        let schema = Schema::parse_str(schema_json).expect("a built-in schema is valid");
        let schema: &'static Schema = Box::leak(Box::new(schema));
        Self {
            header: RabinFingerprintHeader::from_schema(schema).build_header(),
            writer: GenericDatumWriter::builder(schema).build().expect("a built-in schema is whole"),
            record: PhantomData,
        }
    }

    pub fn encode(&self, record: &T, format: Format, out: &mut Vec<u8>) {
        match format {
            Format::Avro => {
                out.extend_from_slice(&self.header);
                self.encode_datum(record, out);
            }
            Format::Json => serde_json::to_writer(out, record).expect("a record can be written as JSON"),
        }
    }

    /// Avro with no header.
    pub fn encode_datum(&self, record: &T, out: &mut Vec<u8>) {
        let start = out.len();
        record.write(out);
        debug_assert!(self.writer.write_ser_to_vec(record).is_ok_and(|by_schema| by_schema == out[start..]));
    }

    /// Tells Avro from JSON by the first bytes: `C3 01` cannot begin UTF-8 text.
    pub fn decode(&self, value: Option<&[u8]>) -> Result<T, BadRecord>
    where
        T: DeserializeOwned,
    {
        let value = usable(value)?;
        match value {
            [0xC3, 0x01, ..] if value.len() < self.header.len() => {
                Err(Cause::InvalidAvro.because("the Avro record ends inside its header"))
            }
            [0xC3, 0x01, ..] => match value.strip_prefix(self.header.as_slice()) {
                Some(datum) => self.decode_datum(datum),
                None => Err(Cause::UnknownSchema
                    .because("the Avro header has the fingerprint of another schema; write with the one in schemas/")),
            },
            [0x00, ..] => Err(Cause::UnknownFormat
                .because("this looks like Schema Registry framing; send Avro in single-object encoding, or JSON")),
            _ => from_json(value),
        }
    }

    pub fn decode_datum(&self, mut datum: &[u8]) -> Result<T, BadRecord> {
        let record =
            T::read(&mut datum).ok_or_else(|| Cause::InvalidAvro.because("the Avro record is cut short or damaged"))?;
        match datum.len() {
            0 => Ok(record),
            left => Err(Cause::InvalidAvro.because(format!("{left} bytes follow the Avro record"))),
        }
    }
}

/// Reads one JSON object. An error names the field at fault.
pub fn from_json<T: DeserializeOwned>(value: &[u8]) -> Result<T, BadRecord> {
    let json = value.strip_prefix("\u{feff}".as_bytes()).unwrap_or(value);
    // serde would also read an array as a struct, field by field.
    if !json.trim_ascii_start().starts_with(b"{") {
        return Err(Cause::InvalidJson.because("the record is not a JSON object"));
    }
    serde_json::from_slice(json).map_err(|error| {
        if str::from_utf8(json).is_err() {
            return Cause::InvalidJson.because("the record is not UTF-8 text");
        }
        if !error.is_data() {
            return Cause::InvalidJson.because(format!("invalid JSON: {error}"));
        }
        // Tracking the path is slow, so only a bad record is read with it.
        let traced = serde_path_to_error::deserialize::<_, T>(&mut serde_json::Deserializer::from_slice(json));
        Cause::InvalidField.because(traced.err().map_or_else(|| error.to_string(), |traced| traced.to_string()))
    })
}
