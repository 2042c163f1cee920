//! Completes the OpenAPI document that the routes generate.

use axum::http::StatusCode;
use serde_json::{Map, Value, json};
use utoipa::PartialSchema;

use super::problem::{MEDIA_TYPE, Problem};
use super::record_schemas::{RecordSchemas, schema_ref};
use super::site::Site;

/// Returns the generated document, with what depends on the rule sets and what all routes have in common added.
pub fn complete(generated: &utoipa::openapi::OpenApi, sites: &[Site]) -> Value {
    let mut document = serde_json::to_value(generated).expect("the document can be written as JSON");
    document["info"] = json!({"title": "maitred", "version": env!("CARGO_PKG_VERSION"),
        "description": "An id in a path is percent-encoded, slash and all. A `text/event-stream` has the JSON as each `state` event."});
    document["components"]["securitySchemes"] = json!({"key": {"type": "http", "scheme": "bearer"}});
    add_schemas(&mut document["components"]["schemas"], sites);
    for site in sites {
        let id_field = site.rules.id_field();
        let description = "Needed only if several venues have had this `event_id` of yours.";
        for field in site.rules.id_fields() {
            add_query_field(&mut document["paths"]["/v1/outcomes/{event_id}"]["get"], &field, description);
        }
        if site.rules.wording().takes_reports() {
            add_query_field(&mut document["paths"]["/webhooks/twilio/status"]["post"], &id_field, "The text's venue.");
        }
    }

    let paths = document["paths"].as_object_mut().into_iter().flat_map(Map::values_mut);
    for operation in paths.filter_map(Value::as_object_mut).flat_map(Map::values_mut) {
        for (status, response) in operation["responses"].as_object_mut().into_iter().flatten() {
            let status = StatusCode::from_bytes(status.as_bytes()).ok();
            response["description"] = status.and_then(|status| status.canonical_reason()).into();
        }
        operation["responses"]["default"] =
            json!({"description": "A refusal or a fault", "content": {MEDIA_TYPE: {"schema": schema_ref("Problem")}}});
    }
    document
}

/// Adds the schemas of each rule set's events and outcomes, and those that the shared routes refer to.
fn add_schemas(schemas: &mut Value, sites: &[Site]) {
    let mut events = Vec::new();
    let mut outcomes = Vec::new();
    for site in sites {
        let mut records = RecordSchemas::new(schemas, site.rules);
        events.extend(records.add_events());
        outcomes.push(records.add_outcome());
    }
    // A tick has no outcome, so the reply to one is null.
    outcomes.push(json!({"type": "null"}));
    // This has no discriminator, since rule sets share types such as `cancel`. The venue's id field tells those apart.
    schemas["Event"] = json!({"oneOf": events});
    schemas["Batch"] = json!({"type": "array", "items": schema_ref("Event")});
    schemas["Outcome"] = json!({"anyOf": outcomes});
    schemas["Problem"] = json!(Problem::schema());
}

fn add_query_field(operation: &mut Value, name: &str, description: &str) {
    let field = json!({"name": name, "in": "query", "description": description, "required": false, "schema": {"type": "string"}});
    operation["parameters"].as_array_mut().expect("the route has parameters of its own").push(field);
}
