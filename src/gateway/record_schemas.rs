//! Makes the OpenAPI schemas of a rule set's events and outcomes, from its Avro schemas and its list of event types.
//!
//! Each type of event is one plain object with a name of its own, such as `RestaurantJoin`, since that is the form
//! which code generators handle best. It describes an event in its plainest form, and the gateway takes more: an id
//! may be a number there, for example.

use serde_json::{Map, Value, json};

use crate::rules::RuleSet;
use crate::wire::event_types::{Allows, AlsoRequired, EventType, Limit};

/// Adds one rule set's schemas to a document's `components.schemas`.
pub struct RecordSchemas<'a> {
    schemas: &'a mut Value,
    rules: &'static dyn RuleSet,
    /// This begins each name. Rule sets have types and records of the same name, such as `cancel`.
    prefix: String,
}

/// Where a part of an Avro schema stands.
#[derive(Clone, Copy)]
struct Place<'a> {
    /// The path of its field, such as `tables.capacity`.
    path: &'a str,
    limits: &'a [Limit],
    /// An event may have only its own fields, so that a misspelt one is caught. An outcome may gain fields.
    is_closed: bool,
}

pub fn schema_ref(name: &str) -> Value {
    json!({"$ref": format!("#/components/schemas/{name}")})
}

impl<'a> RecordSchemas<'a> {
    pub fn new(schemas: &'a mut Value, rules: &'static dyn RuleSet) -> Self {
        Self { schemas, rules, prefix: pascal_case(rules.venue()) }
    }

    /// Adds a schema for each type of event, and one for any of them. Returns a reference to each of the former.
    pub fn add_events(&mut self) -> Vec<Value> {
        let avro = parse(self.rules.event_schema());
        let mut references = Vec::new();
        let mut mapping = Map::new();
        for kind in self.rules.event_types().all {
            let schema = self.event(&avro, kind);
            if kind.name == "configure" && kind.optional.contains(&"version") {
                self.add("Settings", settings(&schema, kind));
            }
            let reference = self.add(&pascal_case(kind.name), schema);
            mapping.insert(kind.name.to_owned(), reference["$ref"].clone());
            references.push(reference);
        }
        let discriminator = json!({"propertyName": "type", "mapping": mapping});
        self.add("Event", json!({"description": avro["doc"], "oneOf": references, "discriminator": discriminator}));
        references
    }

    /// Adds the schema of an outcome, and returns a reference to it.
    pub fn add_outcome(&mut self) -> Value {
        let avro = parse(self.rules.outcome_schema());
        let schema = self.record(&avro, Place { path: "", limits: &[], is_closed: false });
        self.add("Outcome", schema)
    }

    /// A record that several types of event have is added once for each, and is the same each time.
    fn add(&mut self, name: &str, schema: Value) -> Value {
        let name = format!("{}{name}", self.prefix);
        let entry = &mut self.schemas[&name];
        assert!(entry.is_null() || *entry == schema, "two different schemas have the name {name}");
        *entry = schema;
        schema_ref(&name)
    }

    fn event(&mut self, avro: &Value, kind: &EventType) -> Value {
        let id_field = kind.venue_kind.map_or_else(|| self.rules.id_field(), |kind| format!("{kind}_id"));
        let limits = [kind.limits, self.rules.event_types().limits].concat();
        // The gateway gives each event its `event_id`, so a caller need not.
        let required = [&["type", id_field.as_str()][..], kind.required].concat();
        let mut properties = Map::new();
        for name in [id_field.as_str(), "event_id", "at"].iter().chain(kind.required).chain(kind.optional) {
            let field = fields_of(avro).find(|field| field["name"] == *name).expect("a listed field is in the schema");
            let place = Place { path: name, limits: &limits, is_closed: true };
            properties.insert((*name).to_owned(), self.field(field, required.contains(name), place));
        }
        properties.insert("type".to_owned(), json!({"type": "string", "const": kind.name}));
        let mut schema = json!({
            "type": "object",
            "description": kind.summary,
            "properties": properties,
            "required": required,
            "additionalProperties": false,
        });
        if let Some(rule) = kind.also_required {
            add_condition(&mut schema, rule);
        }
        schema
    }

    fn record(&mut self, avro: &Value, place: Place<'_>) -> Value {
        let mut properties = Map::new();
        let mut required = Vec::new();
        for field in fields_of(avro) {
            let name = field["name"].as_str().expect("a field has a name");
            let path = if place.path.is_empty() { name.to_owned() } else { format!("{}.{name}", place.path) };
            let is_required = field.get("default").is_none();
            properties.insert(name.to_owned(), self.field(field, is_required, Place { path: &path, ..place }));
            if is_required {
                required.push(name);
            }
        }
        let mut schema =
            json!({"type": "object", "description": avro["doc"], "properties": properties, "required": required});
        if place.is_closed {
            schema["additionalProperties"] = false.into();
        }
        schema
    }

    /// Only a field that may be left out may be null.
    fn field(&mut self, field: &Value, is_required: bool, place: Place<'_>) -> Value {
        // The only unions are of null and one other type.
        let avro = field["type"].as_array().map_or(&field["type"], |union| &union[1]);
        let mut schema = self.value(avro, place);
        for (_, allows) in place.limits.iter().filter(|(path, _)| *path == place.path) {
            add_limit(&mut schema, *allows);
        }
        if !is_required {
            schema = or_null(schema);
        }
        schema["description"] = field["doc"].as_str().unwrap_or_default().replace(" In epoch milliseconds.", "").into();
        schema
    }

    fn value(&mut self, avro: &Value, place: Place<'_>) -> Value {
        // An instant is a number in Avro, but a string in JSON. A time that may be local is text in both.
        let is_instant = place.path == "at" || place.path == "times" || place.path.ends_with("_at");
        match avro.as_str().or(avro["type"].as_str()) {
            Some("long") if is_instant => json!({"type": "string", "format": "date-time"}),
            Some("long") => json!({"type": "integer", "format": "int64"}),
            Some("int") => json!({"type": "integer", "format": "int32"}),
            Some("array") => {
                let items = self.value(&avro["items"], place);
                json!({"type": "array", "items": items})
            }
            Some("record") => {
                let schema = self.record(avro, place);
                self.add(avro["name"].as_str().expect("a record has a name"), schema)
            }
            Some(name) if name.starts_with(char::is_uppercase) => schema_ref(&format!("{}{name}", self.prefix)),
            other => json!({"type": other}),
        }
    }
}

/// Makes the schema of settings that are read back, which is that of a `configure` without its envelope.
fn settings(configure: &Value, kind: &EventType) -> Value {
    let names = kind.fields().filter(|name| *name != "expected_version");
    let mut properties = Map::from_iter(names.map(|name| (name.to_owned(), configure["properties"][name].clone())));
    properties["version"]["type"] = "integer".into();
    let required = [kind.required, &["version"][..]].concat();
    let description = "The fields of a configure that would make the venue as it is, and their version.";
    json!({"type": "object", "description": description, "properties": properties, "required": required})
}

fn add_limit(schema: &mut Value, allows: Allows) {
    match allows {
        Allows::AtLeast(least) => schema["minimum"] = least.into(),
        Allows::Between(least, most) => {
            schema["minimum"] = least.into();
            schema["maximum"] = most.into();
        }
        Allows::Words(words) if schema["type"] == "array" => schema["items"]["enum"] = json!(words),
        Allows::Words(words) => schema["enum"] = json!(words),
        Allows::SomeEntries => schema["minItems"] = 1.into(),
    }
}

/// Validators obey `if` and `then`, and generators pass them over. An `anyOf` beside the properties would make
/// generators split the type in several.
fn add_condition(schema: &mut Value, rule: AlsoRequired) {
    let has_all = |fields: &[&str]| {
        let not_null = Map::from_iter(fields.iter().map(|name| ((*name).to_owned(), json!({"not": {"type": "null"}}))));
        json!({"required": fields, "properties": not_null})
    };
    match rule {
        AlsoRequired::AnyOf(lists) => {
            schema["if"] = json!({"type": "object"});
            schema["then"] = json!({"anyOf": Vec::from_iter(lists.iter().copied().map(has_all))});
        }
        AlsoRequired::Fields { fields, when, is } => {
            schema["if"] = json!({"properties": {when: {"enum": is}}});
            schema["then"] = has_all(fields);
        }
    }
}

fn or_null(mut schema: Value) -> Value {
    let Some(kind) = schema.get("type").cloned() else { return json!({"anyOf": [schema, {"type": "null"}]}) };
    schema["type"] = json!([kind, "null"]);
    if let Some(Value::Array(words)) = schema.get_mut("enum") {
        words.push(Value::Null);
    }
    schema
}

fn parse(avro: &str) -> Value {
    serde_json::from_str(avro).expect("a built-in schema is JSON")
}

fn fields_of(record: &Value) -> impl Iterator<Item = &Value> {
    record["fields"].as_array().into_iter().flatten()
}

/// Turns `free_table` into `FreeTable`. The names are built in, and are ASCII.
fn pascal_case(name: &str) -> String {
    name.split('_').map(|word| word[..1].to_ascii_uppercase() + &word[1..]).collect()
}
