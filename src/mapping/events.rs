//! Makes events of a program's outputs: it gives them their chain and their ids, and writes them as JSON.

use std::cell::LazyCell;

use jaq_json::{Map, Num, Val};
use serde::ser::{Error, SerializeMap};
use serde::{Serialize, Serializer};
use xxhash_rust::xxh3::{xxh3_128, xxh3_128_with_seed};

use super::{MappedEvent, numbered};
use crate::wire::nearest;

/// The most that all events of one document may have together.
const MAX_OUTPUT_BYTES: usize = 4 << 20;
/// The ids of a gateway's requests begin with this, and a gateway takes an outcome with such an id as a request's
/// answer.
const GATEWAY_ID_PREFIX: &str = "http-";
const OWN_ID_PREFIX: &str = "map-";

pub struct Finisher {
    pub chain: String,
    /// The fields of each rule set's events, beginning with the one that names the venue.
    pub fields: Vec<Vec<String>>,
}

impl Finisher {
    pub fn finish(&self, outputs: &[Val], document: &Val) -> Result<Vec<MappedEvent>, String> {
        let document_hash = LazyCell::new(|| hash(document));
        let mut events = Vec::new();
        let mut bytes = 0;
        for (index, output) in outputs.iter().enumerate() {
            // With the output in it, a document that is sent again through a mended mapping is no repeat.
            let derived_id = || format!("{OWN_ID_PREFIX}{:032x}-{index}", pair(*document_hash, hash(output)));
            let event = self.finish_one(output, derived_id).map_err(|why| numbered(index, outputs.len(), why))?;
            bytes += event.json.len();
            if bytes > MAX_OUTPUT_BYTES {
                return Err(format!("the events of this document are over the limit of {MAX_OUTPUT_BYTES} bytes"));
            }
            events.push(event);
        }
        Ok(events)
    }

    fn finish_one(&self, output: &Val, derived_id: impl Fn() -> String) -> Result<MappedEvent, String> {
        let fields = match output {
            Val::Obj(fields) => fields,
            Val::Arr(_) => return Err("the mapping gives an array; end it with `| .[]` to give each event".into()),
            _ => return Err("the mapping gives a value that is not an object; to skip a document, give `empty`".into()),
        };
        // For an event with no venue, the field of the first rule set is named as missing.
        let id_in = |names: &'_ [String]| {
            names.iter().take_while(|name| *name != "event_id").position(|name| field(fields, name).is_some())
        };
        let found = self.fields.iter().enumerate().find_map(|(rule_set, names)| Some((rule_set, id_in(names)?)));
        let (rule_set, place) = found.unwrap_or_default();
        let id_field = self.fields[rule_set][place].as_str();
        let venue_id = id(fields, id_field)?.ok_or_else(|| format!("{id_field} is missing"))?;
        check_names(fields, &self.fields[rule_set])?;
        let venue_id = match venue_id.split_once('/') {
            None => format!("{}/{venue_id}", self.chain),
            Some((chain, _)) if chain == self.chain => venue_id,
            Some((chain, _)) => return Err(format!("{id_field} is of the chain {chain:?}, not {:?}", self.chain)),
        };
        let event_id = match id(fields, "event_id")? {
            None => derived_id(),
            Some(id) if id.starts_with(GATEWAY_ID_PREFIX) => format!("{OWN_ID_PREFIX}{id}"),
            Some(id) => id,
        };
        let event = Event { ids: [("event_id", event_id), (id_field, venue_id)], fields };
        let json = serde_json::to_vec(&event).map_err(|error| error.to_string())?;
        Ok(MappedEvent { rule_set, json })
    }
}

/// A mapping builds its events for maitred alone, so a field that maitred would ignore is a mistake.
fn check_names(fields: &Map, known: &[String]) -> Result<(), String> {
    let is_unknown = |name: &&[u8]| known.iter().all(|known| known.as_bytes() != *name);
    let given = fields.iter().filter(|(_, value)| !matches!(value, Val::Null));
    let Some(name) = given.filter_map(|(name, _)| text(name)).find(is_unknown) else { return Ok(()) };
    let name = String::from_utf8_lossy(name);
    Err(match nearest(&name, &Vec::from_iter(known.iter().map(String::as_str))) {
        Some(meant) => format!("{name:.64?} is not a field; did you mean {meant}?"),
        None => format!("{name:.64?} is not a field of an event"),
    })
}

/// Finds a field that is not null.
fn field<'a>(fields: &'a Map, name: &str) -> Option<&'a Val> {
    let is_named = |key: &Val| text(key).is_some_and(|key| key == name.as_bytes());
    fields.iter().find(|(key, value)| is_named(key) && !matches!(value, Val::Null)).map(|(_, value)| value)
}

/// Reads a field that is an id, which may be text or a whole number.
fn id(fields: &Map, name: &str) -> Result<Option<String>, String> {
    let Some(value) = field(fields, name) else { return Ok(None) };
    match (value, text(value)) {
        (Val::Num(number @ (Num::Int(_) | Num::BigInt(_))), _) => Ok(Some(number.to_string())),
        (_, Some([])) => Err(format!("{name} is empty")),
        (_, Some(id)) => Ok(Some(String::from_utf8_lossy(id).into_owned())),
        (_, None) => Err(format!("{name} must be text or a whole number")),
    }
}

fn text(value: &Val) -> Option<&[u8]> {
    match value {
        Val::TStr(bytes) | Val::BStr(bytes) => Some(&bytes[..]),
        _ => None,
    }
}

/// Hashes a document's content, so that its spacing, escapes and order of fields make no difference. Event ids depend
/// on this, so after a change to it a redelivery would not be seen as a repeat.
fn hash(value: &Val) -> u128 {
    match value {
        Val::TStr(bytes) | Val::BStr(bytes) => xxh3_128(&bytes[..]),
        Val::Arr(items) => items.iter().map(hash).fold(1, pair),
        Val::Obj(fields) => fields.iter().map(|(key, value)| pair(hash(key), hash(value))).fold(2, u128::wrapping_add),
        Val::Null => 3,
        Val::Bool(truth) => 4 + u128::from(*truth),
        Val::Num(number) => xxh3_128_with_seed(number.to_string().as_bytes(), 1),
    }
}

fn pair(first: u128, second: u128) -> u128 {
    xxh3_128([first.to_le_bytes(), second.to_le_bytes()].as_flattened())
}

/// An output, with the two ids that replace its own.
struct Event<'a> {
    ids: [(&'a str, String); 2],
    fields: &'a Map,
}

/// A value, with the name of the field that it is in.
struct Field<'a> {
    name: &'a str,
    value: &'a Val,
}

impl Serialize for Event<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        write_object(serializer, &self.ids, self.fields)
    }
}

impl Serialize for Field<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let name = self.name;
        match self.value {
            Val::Null => serializer.serialize_unit(),
            Val::Bool(truth) => serializer.serialize_bool(*truth),
            Val::Num(Num::Int(number)) => number.serialize(serializer),
            // Readers would round a number of this size. Only an id can be so large, and an id may be text.
            Val::Num(number @ Num::BigInt(_)) => serializer.collect_str(number),
            Val::Num(number) => match number.to_string().parse::<f64>() {
                Ok(number) if number.is_finite() => serializer.serialize_f64(number),
                _ => Err(S::Error::custom(format!("{name} is {number}, which is not a finite number"))),
            },
            Val::TStr(bytes) | Val::BStr(bytes) => serializer.serialize_str(&String::from_utf8_lossy(&bytes[..])),
            Val::Arr(items) => serializer.collect_seq(items.iter().map(|value| Field { name, value })),
            Val::Obj(fields) => write_object(serializer, &[], fields),
        }
    }
}

/// Writes the `replacements`, and then those of the `fields` that have other names and are not null.
fn write_object<S: Serializer>(
    serializer: S,
    replacements: &[(&str, String)],
    fields: &Map,
) -> Result<S::Ok, S::Error> {
    let mut object = serializer.serialize_map(None)?;
    for (name, value) in replacements {
        object.serialize_entry(name, value)?;
    }
    for (key, value) in fields.iter().filter(|(_, value)| !matches!(value, Val::Null)) {
        let key = text(key).ok_or_else(|| S::Error::custom(format!("a field is named {key}, which is not text")))?;
        let name = String::from_utf8_lossy(key);
        if replacements.iter().all(|(replaced, _)| name != *replaced) {
            object.serialize_entry(&*name, &Field { name: &name, value })?;
        }
    }
    object.end()
}
