//! The tests of every rule set share these helpers for random seeds, schemas, types of event and the state of earlier releases.

mod held_post;
pub mod story;
mod trial;

pub use held_post::HeldPost;
pub use trial::{Reached, Trial};

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use apache_avro::Schema;
use apache_avro::reader::datum::GenericDatumReader;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::engine::{Config, Formats, Partitioner, Published, Restore, Routing, Rules, Verdict, describe};
use crate::sheets::{Import, Input, Mapping};
use crate::wire::event_types::{Allows, AlsoRequired, EventType, Limit};
use crate::wire::{BadRecord, Cause, Codec, Format, Record};

/// Returns the seeds to try, which are `0..default_count` unless the environment variable `SEEDS` is set.
/// `SEEDS=7..8` repeats a failure, and `SEEDS=0..100000` searches further.
pub fn seeds(default_count: u64) -> Range<u64> {
    let Ok(text) = std::env::var("SEEDS") else { return 0..default_count };
    let range = text.split_once("..").and_then(|(from, to)| Some(from.parse().ok()?..to.parse().ok()?));
    range.filter(|range| !range.is_empty()).expect("SEEDS is a range such as 0..1000")
}

/// Prints the seed if a test panics while this is alive.
pub struct Seed(pub u64);

impl Drop for Seed {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("repeat this with SEEDS={}..{}", self.0, self.0 + 1);
        }
    }
}

/// Returns a valid value for a field of a schema. It depends on the field's `number` where the type allows, so that
/// a test notices two fields that were swapped.
fn sample_value(field: &Value, number: usize, named: &mut BTreeMap<String, Value>) -> Value {
    let kind = field["type"].as_array().map_or(&field["type"], |union| &union[1]);
    match kind.as_str().or(kind["type"].as_str()).unwrap() {
        "string" if field["name"] == "phone" => "+12025550143".into(),
        "string" if field["name"] == "currency" => "JPY".into(),
        "string" if field["name"] == "rule" => "weekend".into(),
        "string" if field["name"] == "kind" => "refund".into(),
        "string" if field["name"] == "says" => "take".into(),
        "string" if field["name"] == "refusal" => "closed".into(),
        "string" => format!("text {number}").into(),
        "int" => number.into(),
        "long" if field["name"] == "passengers" => number.into(),
        "long" => (1_804_275_600_000 + number).into(),
        "boolean" => true.into(),
        "record" => sample_record(kind, named),
        "array" => json!([sample_value(&json!({"type": kind["items"]}), number, named)]),
        name => named[name].clone(),
    }
}

/// Returns a JSON record with a sample value in every field of the schema. It keeps the record in `named`, because a
/// later field can give its type by name.
fn sample_record(schema: &Value, named: &mut BTreeMap<String, Value>) -> Value {
    let fields = schema["fields"].as_array().unwrap().iter().enumerate();
    let record: Value =
        fields.map(|(number, field)| (field["name"].as_str().unwrap(), sample_value(field, number, named))).collect();
    named.insert(schema["name"].as_str().unwrap().into(), record.clone());
    record
}

/// Asserts that a record type has exactly the fields of its schema. A sample record is encoded as Avro, and both the
/// codec and the Avro library's generic reader, which knows only the schema, must read the same values back.
pub fn check_against<T: Record>(codec: &Codec<T>) {
    let given = sample_record(&serde_json::from_str(codec.schema).unwrap(), &mut BTreeMap::new());
    let schema = Schema::parse_str(codec.schema).unwrap();
    let record = codec.decode(Some(given.to_string().as_bytes())).unwrap();
    let mut avro = Vec::new();
    codec.encode(&record, Format::Avro, &mut avro);
    // The first ten bytes are the header that identifies the schema.
    let seen = GenericDatumReader::builder(&schema).build().unwrap().read_value(&mut &avro[10..]).unwrap();
    assert_eq!(Value::try_from(seen).unwrap(), given);

    let json = serde_json::to_value(codec.decode(Some(&avro[..])).unwrap()).unwrap();
    assert_eq!(json, serde_json::to_value(record).unwrap());
    assert!(json.as_object().unwrap().keys().eq(given.as_object().unwrap().keys()), "{json}");
}

/// Returns the value without its null fields, because a null field means the same as one that is left out.
fn without_nulls(value: &Value) -> Value {
    match value {
        Value::Array(items) => items.iter().map(without_nulls).collect(),
        Value::Object(fields) => {
            let given = fields.iter().filter(|(_, value)| !value.is_null());
            given.map(|(name, value)| (name.clone(), without_nulls(value))).collect()
        }
        plain => plain.clone(),
    }
}

/// Checks a changelog that an earlier release wrote, given as one JSON record on each line. Each record must read as
/// it did then, and the state must be restored and be ready to write to a local store.
pub fn check_released_state<M: Rules>(changelog: &str) {
    let config = Config {
        routing: Routing { partitions: 1, partitioner: Partitioner::Murmur2 },
        formats: Formats::without_registry(Format::Avro),
        input_topic_id: "".into(),
        accept_input_loss: false,
        dedup_window_ms: 0,
        quarantine: crate::engine::Quarantine::new(1),
    };
    let mut restore = Box::new(Restore::<M>::from_store::<&[u8], &[u8]>(0, config, []));
    for (offset, line) in (0..).zip(changelog.lines()) {
        let record: Value = serde_json::from_str(line).unwrap();
        let key = record["key"].as_str().unwrap().as_bytes();
        let stored = record["value"].as_str().map(|text| BASE64_STANDARD.decode(text).unwrap());
        let actual = stored.as_ref().map_or(Value::Null, |stored| describe(key, stored, M::describe).unwrap());
        for (field, expected) in record["reads_as"].as_object().into_iter().flatten() {
            assert_eq!(without_nulls(&actual[field]), without_nulls(expected), "{field} of {}", record["key"]);
        }
        restore.read(offset, key, stored.as_deref());
    }
    let Verdict::Ready { mut partition, .. } = restore.conclude(None, 1) else { panic!("the state does not open") };
    assert!(partition.snapshot().unwrap().into_writes(0).len() > 3);
}

/// Asserts that a rule set's list of event types is true of its checks and its Avro schema.
///
/// `samples` has a valid value for each field that is ever required or has a limit, unless the limit lists its words.
pub fn check_event_types<M: Published>(samples: &Value) {
    let schema: Value = serde_json::from_str(M::event_codec().schema).unwrap();
    let in_schema = |name: &str| schema["fields"].as_array().unwrap().iter().find(|field| field["name"] == name);
    let documented = in_schema("type").unwrap()["doc"].as_str().unwrap().split([' ', ',', '.']);
    let documented = BTreeSet::from_iter(documented.filter(|word| {
        let fault = fault_in::<M>(word, &json!({}));
        *word != "message" && fault.is_none_or(|fault| fault.cause != Cause::UnknownType)
    }));
    assert_eq!(BTreeSet::from_iter(M::EVENT_TYPES.all.iter().map(|kind| kind.name)), documented);

    for kind in M::EVENT_TYPES.all {
        for name in kind.fields() {
            assert!(in_schema(name).is_some(), "{name} of {} is not in the schema", kind.name);
        }
        for event in smallest_events(kind, samples) {
            assert_eq!(fault_in::<M>(kind.name, &event), None, "{} with {event}", kind.name);
            for name in event.as_object().unwrap().keys() {
                let mut without = event.clone();
                without[name] = Value::Null;
                assert!(fault_in::<M>(kind.name, &without).is_some(), "{} does not need {name}", kind.name);
            }
        }
        for limit in kind.limits {
            check_limit::<M>(kind, *limit, samples);
        }
    }
    for limit in M::EVENT_TYPES.limits {
        let field = limit.0.split('.').next().unwrap();
        let kind = M::EVENT_TYPES.all.iter().find(|kind| kind.fields().any(|name| name == field));
        check_limit::<M>(kind.expect("some type has the field"), *limit, samples);
    }
}

/// Returns what the checks find wrong with an event that has these fields beside its envelope.
fn fault_in<M: Published>(kind: &str, fields: &Value) -> Option<BadRecord> {
    let mut event = fields.clone();
    event["type"] = kind.into();
    event["event_id"] = "e".into();
    let listed = M::EVENT_TYPES.all.iter().find(|listed| listed.name == kind);
    event[format!("{}_id", listed.and_then(|listed| listed.venue_kind).unwrap_or(M::KINDS[0]))] = "v".into();
    M::decode(Some(event.to_string().as_bytes()).into()).err()
}

/// Returns an event for each way in which a type's requirements can be met, with no field to spare.
fn smallest_events(kind: &EventType, samples: &Value) -> Vec<Value> {
    let words_of = |field: &str| {
        kind.limits.iter().find_map(|limit| match *limit {
            (path, Allows::Words(words)) if path == field => Some(words),
            _ => None,
        })
    };
    let sample = |name: &str| words_of(name).map_or_else(|| samples[name].clone(), |words| words[0].into());
    let with = |more: &[&str]| Value::from_iter(kind.required.iter().chain(more).map(|name| (*name, sample(name))));
    match kind.also_required {
        None => vec![with(&[])],
        Some(AlsoRequired::AnyOf(lists)) => lists.iter().map(|fields| with(fields)).collect(),
        Some(AlsoRequired::Fields { fields, when, is }) => {
            let with_word = |word: &&str| {
                let mut event = if is.contains(word) { with(fields) } else { with(&[]) };
                event[when] = (*word).into();
                event
            };
            words_of(when).expect("the field lists its words").iter().map(with_word).collect()
        }
    }
}

/// Asserts that the checks take each of a limit's words, and refuse a value that is just outside the limit.
fn check_limit<M: Published>(kind: &EventType, (path, allows): Limit, samples: &Value) {
    let field = path.split('.').next().unwrap();
    let events = smallest_events(kind, samples);
    let mut valid = events.iter().find(|event| !event[field].is_null()).unwrap_or(&events[0]).clone();
    if valid[field].is_null() {
        valid[field] = samples[field].clone();
    }
    // A restaurant's hours are read in its time zone.
    if kind.optional.contains(&"timezone") {
        valid["timezone"] = "UTC".into();
    }
    assert_eq!(fault_in::<M>(kind.name, &valid), None, "{} with {valid}", kind.name);

    let is_taken = |value: Value| {
        let mut event = valid.clone();
        let mut place = &mut event;
        for name in path.split('.') {
            place = if place.is_array() { &mut place[0][name] } else { &mut place[name] };
        }
        assert!(!place.is_null(), "the samples lack {path}");
        *place = if place.is_array() && !value.is_array() { json!([value]) } else { value };
        fault_in::<M>(kind.name, &event).is_none()
    };
    let is_true = match allows {
        Allows::AtLeast(least) => !is_taken((least - 1).into()),
        Allows::Between(least, most) => !is_taken((least - 1).into()) && !is_taken((most + 1).into()),
        Allows::Words(words) => words.iter().all(|word| is_taken((*word).into())) && !is_taken("other".into()),
        Allows::SomeEntries => !is_taken(json!([])),
    };
    assert!(is_true, "the limit on {path} is not that of the checks on {}", kind.name);
}

/// Imports a sheet with some fields set for every row. Returns each row's event as JSON, or why it was refused.
pub fn rows_of(
    import: impl Fn(&Input<'_>, Option<&Input<'_>>, &Mapping) -> Option<Result<Import, String>>,
    sheet: &str,
    fixed: Value,
) -> Result<Vec<Result<Value, String>>, String> {
    let input = Input { name: "sheet", bytes: sheet.as_bytes(), sheet: None, sheet_flag: "--sheet" };
    let mapping = Mapping { fixed: fixed.as_object().unwrap().clone(), ..Mapping::default() };
    let rows = import(&input, None, &mapping).expect("it is of this rule set")?.rows;
    Ok(rows.into_iter().map(|row| row.event.map(|json| json.parse().unwrap()).map_err(|why| why.detail)).collect())
}
