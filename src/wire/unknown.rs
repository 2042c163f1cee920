//! Finds and checks the fields of an event that its schema does not have.
//!
//! A misspelt setting would otherwise silently leave its default in force. Unknown fields are noted when the event
//! is first read, and their names travel in its `unknown_fields`, because Avro would drop them.

use std::collections::BTreeSet;

use apache_avro::Schema;
use apache_avro::schema::RecordSchema;
use serde_json::Value;

use super::checks::{self, Checked, invalid};
use super::{BadRecord, Text};

const MAX_UNKNOWN: usize = 100;
const MAX_NAME_CHARS: usize = 64;

/// Returns the path, such as `tables.shape`, of each field that has a value and is not in the schema.
pub(super) fn find(record: &Value, schema: &RecordSchema) -> Vec<Text> {
    let mut paths = BTreeSet::new();
    collect_paths(record, schema, "", &mut paths);
    paths.iter().map(|path| path.as_str().into()).collect()
}

fn collect_paths(value: &Value, schema: &RecordSchema, parent: &str, paths: &mut BTreeSet<String>) {
    match value {
        Value::Array(items) => {
            for item in items {
                collect_paths(item, schema, parent, paths);
            }
        }
        Value::Object(fields) => {
            for (name, value) in fields.iter().filter(|(_, value)| !value.is_null()) {
                if let Some(nested) = nested_record(schema, name) {
                    collect_paths(value, nested, &format!("{parent}{name}."), paths);
                } else if !schema.lookup.contains_key(name) && paths.len() <= MAX_UNKNOWN {
                    // One more than the limit is kept, so that `judge` sees that it was passed.
                    paths.insert(format!("{parent}{name:.MAX_NAME_CHARS$}"));
                }
            }
        }
        _ => {}
    }
}

/// Refuses a path that looks like a misspelling of a real field, and returns a warning that names any other unknown
/// fields. `own_fields` are the top-level fields that this type of event uses.
pub(super) fn judge(paths: Vec<Text>, own_fields: &[&str], schema: &RecordSchema) -> Checked<Option<String>> {
    if paths.len() > MAX_UNKNOWN {
        return Err(invalid("this event", &format!("has more than the limit of {MAX_UNKNOWN} unknown fields")));
    }
    for Text(path) in &paths {
        checks::within(8 * MAX_NAME_CHARS, "an unknown field's name", path.clone())?;
        // The last part of the path is compared with the fields of the nested record that the rest leads to.
        let mut name = path.as_str();
        let mut siblings = own_fields.to_vec();
        let mut record = schema;
        while let Some((parent, rest)) = name.split_once('.')
            && let Some(nested) = nested_record(record, parent)
        {
            siblings = nested.fields.iter().map(|field| field.name.as_str()).collect();
            name = rest;
            record = nested;
        }
        let is_real = record.lookup.contains_key(name);
        if !is_real && let Some(meant) = nearest(name, &siblings) {
            return Err(misspelt(path, meant));
        }
    }
    let names = Vec::from_iter(paths.iter().map(|path| path.0.as_str()));
    Ok((!names.is_empty()).then(|| format!("these fields are unknown here, and have no effect: {}", names.join(", "))))
}

/// Refuses a path that is almost certainly a misspelling of one of the `guarded` fields, and allows all others.
///
/// This is for events that may carry fields of their producer's own. A guarded field limits what the event does, so
/// ignoring a misspelt one would end or charge more than was meant.
pub fn refuse_slips(paths: Option<Vec<Text>>, guarded: &[&str]) -> Checked<()> {
    for Text(path) in paths.iter().flatten() {
        let name = normalize(path.rsplit('.').next().unwrap_or_default());
        let is_misspelling = |field: &&&str| {
            let field = normalize(field);
            // A short name is allowed no typing error, because `tablet_id` is not a misspelling of `table_id`.
            name.strip_suffix('s') == Some(&field)
                || (name == "table" && field == "tableid")
                || strsim::osa_distance(&name, &field) <= usize::from(field.len() >= 8)
        };
        let names_seats = |field: &&&str| **field == "seats" && name.starts_with("seat");
        if let Some(meant) = guarded.iter().find(is_misspelling).or(guarded.iter().find(names_seats)) {
            return Err(misspelt(path, meant));
        }
    }
    Ok(())
}

/// Refuses an unknown field that would narrow an event to a part of its booking, which is only ever dealt with whole.
pub fn refuse_parts(kind: &str, paths: Option<&[Text]>) -> Checked<()> {
    const PARTS: [&str; 9] = ["seats", "seat", "quantity", "showid", "nights", "night", "room", "roomid", "leg"];
    let part = paths.into_iter().flatten().find(|path| PARTS.contains(&normalize(&path.0).as_str()));
    checks::none_given(kind, part.map(|path| (path.0.as_str(), true)).as_slice())
}

fn misspelt(path: &str, meant: &str) -> BadRecord {
    invalid(&format!("{path:?}"), &format!("is not a field; did you mean {meant}?"))
}

/// Returns a name in lower case and without separators, so that neither affects a comparison.
fn normalize(name: &str) -> String {
    name.to_lowercase().replace(['_', '-', ' '], "")
}

/// Returns the field whose name is closest to `name`, if one is at most two edits away.
pub fn nearest<'a>(name: &str, fields: &[&'a str]) -> Option<&'a str> {
    let name = normalize(name);
    let distance_to = |field: &'a str| {
        let distance = strsim::osa_distance(&name, &normalize(field));
        // Any two very short names are within two edits, but a table's `x` is not a misspelling of `id`.
        (distance <= 2 && distance < name.chars().count().min(field.len())).then_some((distance, field))
    };
    fields.iter().copied().filter_map(distance_to).min().map(|(_, field)| field)
}

/// Returns the schema of the record that a field holds, alone or in a list.
fn nested_record<'a>(record: &'a RecordSchema, field: &str) -> Option<&'a RecordSchema> {
    let mut schema = &record.fields[*record.lookup.get(field)?].schema;
    loop {
        schema = match schema {
            Schema::Record(nested) => return Some(nested),
            Schema::Union(union) => union.variants().last()?,
            Schema::Array(array) => &array.items,
            _ => return None,
        };
    }
}
