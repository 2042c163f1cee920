//! The changelog's format.
//!
//! A key is `checkpoint`, `probe`, `moved-in`, `moved-out`, or `<kind><number>/<venue id>`, such as
//! `v17/bistro/soho`. A value is one byte of version and then an Avro datum by a `schemas/state-*.avsc`.
//! The version counts that schema's released forms from 1. A record is always written in the
//! current one, and an earlier one is read by its schema in `schemas/released`.

use std::fmt;
use std::sync::LazyLock;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::values::{Id, Time};
use crate::wire::{Codec, Datum, Record, codec, derive};

/// The highest version that any record has. It names the format of the changelog as a whole.
pub const FORMAT: u8 = 4;
pub const CHECKPOINT_KEY: &[u8] = b"checkpoint";
pub const PROBE_KEY: &[u8] = b"probe";
pub const MOVED_IN_KEY: &[u8] = b"moved-in";
pub const MOVED_OUT_KEY: &[u8] = b"moved-out";

pub static CHECKPOINT: LazyLock<Codec<Checkpoint>> = LazyLock::new(|| codec!("state-checkpoint"));
pub static MOVE: LazyLock<Codec<Move>> = LazyLock::new(|| codec!("state-move"));
pub(super) static PROBE: LazyLock<Codec<Probe>> = LazyLock::new(|| codec!("state-probe"));
pub static HEAD: LazyLock<Codec<Head>> = LazyLock::new(|| codec!("state-head", released 3));
pub static PAGE: LazyLock<Codec<IdPage>> = LazyLock::new(|| codec!("state-page"));

/// Names one stored thing within a venue: a letter for its kind, and a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct EntityId(pub(super) u64);

impl EntityId {
    /// The engine keeps the kinds `h` and `p` for itself: a venue's head record, and its pages of event ids.
    pub(super) const HEAD: Self = Self::of_any_kind(b'h', 0);
    pub(super) const PAGE_KIND: u8 = b'p';
    const NUMBER_BITS: u32 = 56;

    /// Names an entity of a rule set. One of the engine's own kinds would be lost at the next restore, so that panics.
    pub const fn new(kind: u8, number: u64) -> Self {
        let is_free = kind.is_ascii_lowercase() && kind != Self::HEAD.kind() && kind != Self::PAGE_KIND;
        assert!(is_free, "the kind of a rule set's entity must be a lowercase letter other than h and p");
        Self::of_any_kind(kind, number)
    }

    pub(super) const fn of_any_kind(kind: u8, number: u64) -> Self {
        assert!(number >> Self::NUMBER_BITS == 0);
        Self((kind as u64) << Self::NUMBER_BITS | number)
    }

    pub const fn kind(self) -> u8 {
        (self.0 >> Self::NUMBER_BITS) as u8
    }

    /// Whether the entity belongs to the rule set, and not to the engine.
    pub fn belongs_to_rules(self) -> bool {
        self != Self::HEAD && self.kind() != Self::PAGE_KIND
    }

    pub fn number(self) -> u64 {
        self.0 & ((1 << Self::NUMBER_BITS) - 1)
    }

    pub(super) fn write_key(self, venue_id: &str, out: &mut Vec<u8>) {
        out.push(self.kind());
        out.extend_from_slice(itoa::Buffer::new().format(self.number()).as_bytes());
        out.push(b'/');
        out.extend_from_slice(venue_id.as_bytes());
    }
}

/// What a changelog record is about.
pub enum Key<'a> {
    Checkpoint,
    Probe,
    MovedIn,
    MovedOut,
    Entity(&'a str, EntityId),
}

impl<'a> Key<'a> {
    pub fn parse(key: &'a [u8]) -> Result<Self, Damage> {
        let entity = || {
            let (&kind, rest) = key.split_first().filter(|(kind, _)| kind.is_ascii_lowercase())?;
            let (number, venue_id) = str::from_utf8(rest).ok()?.split_once('/')?;
            let number = number.parse::<u64>().ok().filter(|number| number >> EntityId::NUMBER_BITS == 0)?;
            Some(Self::Entity(venue_id, EntityId::of_any_kind(kind, number)))
        };
        match key {
            CHECKPOINT_KEY => Ok(Self::Checkpoint),
            PROBE_KEY => Ok(Self::Probe),
            MOVED_IN_KEY => Ok(Self::MovedIn),
            MOVED_OUT_KEY => Ok(Self::MovedOut),
            _ => entity().ok_or_else(|| Damage::unreadable("a record has a key that maitred never writes")),
        }
    }
}

/// Why stored bytes cannot be used.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Damage {
    #[error("it is in format version {0}, which this release does not know")]
    NewerFormat(u8),
    #[error("{0}")]
    Unreadable(String),
}

impl Damage {
    pub fn unreadable(what: impl ToString) -> Self {
        Self::Unreadable(what.to_string())
    }
}

/// Appends a record's changelog value.
pub fn write<T: Record>(codec: &Codec<T>, record: &T, out: &mut Vec<u8>) {
    debug_assert!(codec.version() <= FORMAT.into());
    out.push(codec.version() as u8);
    codec.encode_datum(record, out);
}

/// Appends a record's changelog value if there is a record, and returns whether there is.
pub fn write_if_some<T: Record>(codec: &Codec<T>, record: Option<&T>, out: &mut Vec<u8>) -> bool {
    if let Some(record) = record {
        write(codec, record, out);
    }
    record.is_some()
}

pub fn to_bytes<T: Record>(codec: &Codec<T>, record: &T) -> Vec<u8> {
    let mut stored = Vec::new();
    write(codec, record, &mut stored);
    stored
}

/// Reads a changelog value of any version as the current form. Fields that were added since take their defaults.
pub fn read<T: Record>(codec: &Codec<T>, stored: &[u8]) -> Result<T, Damage> {
    let (version, datum) = split_version(stored)?;
    if usize::from(version) > codec.version() {
        return Err(Damage::NewerFormat(version));
    }
    codec.decode_datum(datum, version.into()).map_err(|_| mismatch(codec, version))
}

/// Reads the fields that only earlier versions of a record have, so that an upgrade can move them
/// elsewhere. It returns `None` for a value that is in the current version.
pub fn read_retired<T: Record, U: DeserializeOwned>(codec: &Codec<T>, stored: &[u8]) -> Result<Option<U>, Damage> {
    let (version, datum) = split_version(stored)?;
    if usize::from(version) >= codec.version() {
        return Ok(None);
    }
    codec.decode_released(datum, version.into()).map(Some).map_err(|_| mismatch(codec, version))
}

fn mismatch<T: Record>(codec: &Codec<T>, version: u8) -> Damage {
    Damage::unreadable(format!("a record does not match version {version} of the schema {}", codec.name()))
}

/// Splits a changelog value into its version and its Avro datum.
pub(super) fn split_version(stored: &[u8]) -> Result<(u8, &[u8]), Damage> {
    match stored {
        [version @ 1..=FORMAT, datum @ ..] => Ok((*version, datum)),
        [version @ 1..=u8::MAX, ..] => Err(Damage::NewerFormat(*version)),
        _ => Err(Damage::unreadable("a record has no format version")),
    }
}

/// Hashes an entity's record. A checkpoint's digest is the sum of these.
pub(super) fn hash(key: &[u8], stored: &[u8]) -> u32 {
    xxh3_64_with_seed(stored, xxh3_64(key)) as u32
}

/// Shows a changelog value as JSON, in the current form.
pub fn to_json<T: Record>(codec: &Codec<T>, stored: &[u8]) -> Result<serde_json::Value, Damage> {
    serde_json::to_value(read(codec, stored)?).map_err(Damage::unreadable)
}

/// Shows a changelog value as JSON. One of an earlier version also shows its retired fields, which are those of `U`.
pub fn to_json_with_retired<T: Record, U: Serialize + DeserializeOwned>(
    codec: &Codec<T>,
    stored: &[u8],
) -> Result<serde_json::Value, Damage> {
    #[derive(Serialize)]
    struct Both<T, U> {
        #[serde(flatten)]
        current: T,
        #[serde(flatten)]
        retired: Option<U>,
    }
    let both = Both::<T, U> { current: read(codec, stored)?, retired: read_retired(codec, stored)? };
    serde_json::to_value(both).map_err(Damage::unreadable)
}

/// Ends a partition's share of a transaction. `schemas/state-checkpoint.avsc` documents the fields.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, Datum!)]
pub struct Checkpoint {
    pub store_id: i64,
    pub sequence: i64,
    pub next_offset: i64,
    pub clock: Time,
    pub partitions: i32,
    pub partitioner: Id,
    pub input_topic_id: Id,
    pub digest: i64,
}

#[derive(Serialize, Deserialize, Datum!)]
pub(super) struct Probe {
    written_at: Time,
}

/// Returns the value of a probe, which is a record that holds no state.
pub fn probe(written_at: Time) -> Vec<u8> {
    to_bytes(&PROBE, &Probe { written_at })
}

/// The notice that `repartition` leaves in the old and the new changelog.
#[derive(Serialize, Deserialize, Datum!)]
pub struct Move {
    pub from_prefix: String,
    pub to_prefix: String,
    pub moved_at: Time,
}

/// The engine's own record of a venue. `schemas/state-head.avsc` documents the fields.
#[derive(Serialize, Deserialize, Datum!)]
pub struct Head {
    pub salt: i64,
    pub next_serial: i64,
    pub open_page: i64,
    pub page: IdPage,
    pub gap: Option<Gap>,
    pub quiet_until: Option<Time>,
}

/// The time between a backup and its restore. What a venue has decided then, it has forgotten.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, Datum!)]
pub struct Gap {
    pub from: Time,
    pub until: Time,
}

/// Some of the event ids that a venue has seen. `schemas/state-page.avsc` documents the fields.
#[derive(Clone, Default, Serialize, Deserialize, Datum!)]
#[serde(rename = "Page")]
pub struct IdPage {
    pub(super) since: Time,
    #[serde(with = "serde_bytes")]
    pub(super) sightings: Vec<u8>,
}

/// Names a checkpoint. It is committed with the input offset, so that a changelog that has lost
/// its end cannot pass for a whole one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CheckpointId {
    pub store_id: i64,
    pub sequence: i64,
}

impl Checkpoint {
    pub fn id(&self) -> CheckpointId {
        CheckpointId { store_id: self.store_id, sequence: self.sequence }
    }
}

impl fmt::Display for CheckpointId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.store_id, self.sequence)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rule_set_cannot_store_under_a_kind_that_would_not_come_back() {
        let is_allowed = |kind: &u8| std::panic::catch_unwind(|| EntityId::new(*kind, 1)).is_ok();
        assert_eq!(Vec::from_iter(b"ahpzL1".iter().copied().filter(is_allowed)), b"az");
    }
}
