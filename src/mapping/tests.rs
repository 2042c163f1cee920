//! What a mapping makes of documents. The limits of time and memory are tested through the binary, in
//! `tests/mapping_limits.rs`.

use serde_json::{Value, json};

use super::*;

fn compile(code: &str) -> Result<Mapping, String> {
    let others = "event_id type at party_id table_id size name tables needs version phone hours known";
    let fields = |id_field| format!("{id_field} {others}").split(' ').map(String::from).collect();
    Mapping::compile(code, "bistro", vec![fields("restaurant_id"), fields("cinema_id")])
}

fn events(code: &str, document: &str) -> Vec<Value> {
    let events = compile(code).unwrap().map(document.as_bytes()).unwrap();
    events.iter().map(|event| serde_json::from_slice(&event.json).unwrap()).collect()
}

fn failure(code: &str, document: &str) -> String {
    compile(code).unwrap().map(document.as_bytes()).unwrap_err()
}

#[test]
fn an_event_gets_its_chain_and_loses_its_nulls() {
    let code = "{event_id: .id, restaurant_id: .site, name: $chain, phone: .absent, hours: {from: null, until: 2.5}}";
    let expected = json!({"event_id": "7", "restaurant_id": "bistro/501", "name": "bistro", "hours": {"until": 2.5}});
    assert_eq!(events(code, r#"{"id": 7, "site": 501}"#), [expected]);
    assert_eq!(events(".", r#"{"restaurant_id": "bistro/a/b"}"#)[0]["restaurant_id"], "bistro/a/b");
}

#[test]
fn a_document_gives_any_number_of_events_of_any_rule_set() {
    assert!(events("empty", "{}").is_empty());
    let mapping = compile(r#"{restaurant_id: "a"}, {restaurant_id: null, cinema_id: "b"}"#).unwrap();
    assert_eq!(Vec::from_iter(mapping.map(b"{}").unwrap().iter().map(|event| event.rule_set)), [0, 1]);
    assert_eq!(events(r#"range(1000) | {restaurant_id: "a"}"#, "{}").len(), MAX_EVENTS);
    assert!(failure(r#"repeat({restaurant_id: "a"})"#, "{}").contains("limit of 1000 events"));
}

#[test]
fn a_redelivery_has_the_same_ids_however_it_is_written() {
    let ids = |document| -> Vec<Value> {
        events(r#"{restaurant_id: ("a", "a")}"#, document).iter().map(|event| event["event_id"].clone()).collect()
    };
    let first = ids(r#"{"a":"é","b":[1,2]}"#);
    assert_ne!(first[0], first[1]);
    assert_eq!(first, ids("\u{feff}{\r\n  \"b\": [1, 2],\r\n  \"a\": \"\\u00e9\"\r\n}"));
    for other in [r#"{"a":"é","b":[2,1]}"#, r#"{"a":"é","b":["1",2]}"#, r#"{"b":"é","a":[1,2]}"#] {
        assert_ne!(first[0], ids(other)[0], "{other}");
    }
}

#[test]
fn a_mended_mapping_gives_new_ids() {
    let id = |size| events(&format!(r#"{{restaurant_id: "a", size: {size}}}"#), "{}")[0]["event_id"].clone();
    assert_ne!(id(1), id(2));
}

#[test]
fn a_local_time_is_read_in_a_zone() {
    let code = r#"{restaurant_id: "a", at: in_zone("America/New_York")}"#;
    assert_eq!(events(code, r#""2027-07-01 19:30""#)[0]["at"], "2027-07-01T23:30:00Z");
}

#[test]
fn long_ids_survive_exactly() {
    let document = r#"{"restaurant_id": 9007199254740993, "table_id": 9007199254740995, "party_id": 123456789012345678901234567890}"#;
    let event = &events(".", document)[0];
    assert_eq!(event["restaurant_id"], "bistro/9007199254740993");
    assert_eq!(event["table_id"], 9_007_199_254_740_995_u64);
    assert_eq!(event["party_id"], "123456789012345678901234567890");
}

#[test]
fn an_event_cannot_pass_for_a_request_at_the_gateway() {
    let id = format!("http-{:032}.{:016}", 1, 2);
    let event = &events(".", &json!({"restaurant_id": "a", "event_id": id}).to_string())[0];
    assert_eq!(event["event_id"], format!("map-{id}"));
}

#[test]
fn an_output_that_is_no_event_of_the_chain_is_refused_by_its_field() {
    for (code, words) in [
        (r#"{restaurant_id: "cantina/1"}"#, r#"restaurant_id is of the chain "cantina", not "bistro""#),
        (r#"{cinema_id: "/1"}"#, "cinema_id is of the chain"),
        (r#"{restaurant_id: ""}"#, "restaurant_id is empty"),
        ("{restaurant_id: 12.0}", "restaurant_id must be text or a whole number"),
        (r#"{restaurant_id: "a"}, {}"#, "event 2: restaurant_id is missing"),
        (r#"{restaurant_id: "a", size: nan}"#, "size is NaN"),
        (r#"{restaurant_id: "a", (1): 2}"#, "a field is named 1"),
        (r#"{restaurant_id: "a", name: ("x" * 5000000)}"#, "over the limit of 4194304 bytes"),
        (r#"[{restaurant_id: "a"}]"#, "gives an array"),
        (".absent", "not an object"),
        (r#"{restaurant_id: "a", phoen: "1"}"#, r#""phoen" is not a field; did you mean phone?"#),
        (r#"{at: ("19:00" | in_zone("UTC"))}"#, "are not a local time and an IANA time zone"),
    ] {
        let why = failure(code, "{}");
        assert!(why.contains(words), "{code}: {why}");
    }
}

#[test]
fn an_error_of_jq_names_the_field_and_the_code_that_failed() {
    let document = r#"{"party": "two", "tables": [{"seats": null}]}"#;
    for (code, start) in [
        ("{\n  type: 1,\n  size: .party.size\n}", "size, at `.party.size` on line 3: cannot index"),
        ("{size: (.party | tonumber)}", "size, at `(.party | tonumber)` on line 1: "),
        ("{tables: [.tables[] | {capacity: .seats * 2}]}", "tables.capacity, at `.seats * 2` on line 1: "),
        (".bookings[] | {}", "at `.bookings[]` on line 1: cannot use null as iterable"),
        ("(.day | fromdate) as $day | {}", "at `(.day | fromdate)` on line 1: "),
        (". as {party: $p} | del(.tables[0].a) | .tables[0].b = 1 | {size: -$p}", "size, at `-$p` on line 1: "),
    ] {
        let why = failure(code, document);
        assert!(why.starts_with(start), "{code}: {why}");
    }
}

#[test]
fn a_mappings_own_error_keeps_its_words_and_costs_the_whole_document() {
    let code = r#"{restaurant_id: "a"}, {size: (.party.size // error("size: party.size is missing"))}"#;
    assert_eq!(failure(code, "{}"), "size: party.size is missing");
}

#[test]
fn a_document_that_cannot_be_read_says_why() {
    let mapping = compile("empty").unwrap();
    let too_large = vec![b' '; MAX_DOCUMENT_BYTES + 1];
    for (document, words) in [(&b"{\"a\":"[..], "not JSON"), (&b"\"\xe9\""[..], "not UTF-8"), (&too_large[..], "limit")]
    {
        assert!(mapping.map(document).unwrap_err().contains(words), "{words}");
    }
}

#[test]
fn a_program_that_does_not_compile_names_the_line_and_the_cause() {
    for (code, expected) in [
        (".\n| {a: 1\n\n", "line 2: this `{` is not closed"),
        (".\n| if . 1 end", "line 2: expected then, and found `1`"),
        ("\n\nlenght", "line 3: the filter `lenght/0` is not defined"),
        ("$chian", "line 1: the variable `$chian` is not defined"),
        ("", "line 1: expected term, and found the end"),
    ] {
        assert_eq!(compile(code).err().as_deref(), Some(expected));
    }
}

#[test]
fn a_program_has_jqs_library_but_nothing_outside_its_document() {
    let code = r#"{restaurant_id: "a", at: (0 | todate), known: (2 | IN(1, 2)), name: ("a-b" | sub("-"; " "))}"#;
    let event = &events(code, "{}")[0];
    assert_eq!(json!([event["at"], event["known"], event["name"]]), json!(["1970-01-01T00:00:00Z", true, "a b"]));
    let outside = ["env", "$ENV", "now", "localtime", "input", "inputs", "debug", "stderr", "halt", "halt_error"];
    for code in outside.into_iter().chain([r#"include "a"; ."#, r#"import "a" as $a; $a"#]) {
        assert!(compile(code).is_err(), "{code}");
    }
}
