//! The limits on a mapping, through the built binary, since it is a child process of that binary which keeps them.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

/// Each document asks for some misbehaviour, and otherwise gives a restaurant that is named after its `id`.
const MAPPING: &str = r#"
def spin: spin;
def deepen: 1 + deepen;
def event: {type: "configure", restaurant_id: .id, at: "2027-03-05T18:00:00Z", tables: [{id: "T1", capacity: 2}]};
if .do == "loop" then spin
elif .do == "recurse" then deepen
elif .do == "huge string" then "x" * 4000000000
elif .do == "grow" then "x" * 1000000 | [repeat(. + "y")]
elif .do == "flood" then repeat(event)
elif .do == "half" then event, (event | .tables = "none")
else event end
"#;

/// What `maitred replay` has made of a sample.
struct Replayed {
    code: Option<i32>,
    /// The restaurant of each outcome.
    restaurants: Vec<String>,
    stderr: String,
}

fn replay(mapping: &str, sample: &str) -> Replayed {
    let dir = tempfile::tempdir().unwrap();
    fs::write(dir.path().join("own.jq"), mapping).unwrap();
    fs::write(dir.path().join("sample.json"), sample).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_maitred"));
    command.args(["replay", "--mapping", "own.jq", "--chain", "bistro", "sample.json"]);
    let output = command.env_clear().current_dir(dir.path()).output().unwrap();
    let stdout = String::from_utf8(output.stdout).unwrap();
    let restaurant = |line: &str| line.parse::<Value>().unwrap()["restaurant_id"].as_str().unwrap().to_owned();
    Replayed {
        code: output.status.code(),
        restaurants: stdout.lines().map(restaurant).collect(),
        stderr: String::from_utf8(output.stderr).unwrap(),
    }
}

/// Replays a bad document between two good ones. Only the bad one may be refused, and with one of these `reasons`.
#[track_caller]
fn check_refused_alone(bad: &str, reasons: &[&str]) {
    let replayed = replay(MAPPING, &format!("{}\n{bad}\n{}\n", json!({"id": "before"}), json!({"id": "after"})));
    assert_eq!(replayed.restaurants, ["bistro/before", "bistro/after"], "{}", replayed.stderr);
    assert_eq!(replayed.code, Some(1));
    let complaint = replayed.stderr.lines().find(|line| line.contains("line 2: ")).unwrap_or_default();
    assert!(reasons.iter().any(|reason| complaint.contains(reason)), "{}", replayed.stderr);
}

#[test]
fn an_endless_loop_costs_only_its_document() {
    check_refused_alone(r#"{"do": "loop"}"#, &["limit of 1s of CPU time"]);
}

#[test]
fn endless_recursion_costs_only_its_document() {
    check_refused_alone(r#"{"do": "recurse"}"#, &["recursed too deeply"]);
}

#[test]
fn a_huge_value_costs_only_its_document() {
    // Only Linux can limit the memory, and elsewhere the limit of time comes first.
    let reasons =
        if cfg!(target_os = "linux") { &["limit of 256 MiB"][..] } else { &["CPU time", "not an object"][..] };
    check_refused_alone(r#"{"do": "huge string"}"#, reasons);
    // A value that grows step by step may reach either limit first.
    check_refused_alone(r#"{"do": "grow"}"#, &["limit of 256 MiB", "CPU time"]);
}

#[test]
fn endless_events_cost_only_their_document() {
    check_refused_alone(r#"{"do": "flood", "id": "flood"}"#, &["limit of 1000 events"]);
}

#[test]
fn a_document_that_is_too_large_or_too_deep_costs_only_itself() {
    check_refused_alone(&json!({"id": "x".repeat(800_000)}).to_string(), &["limit of 786432 bytes"]);
    let deep = format!(r#"{{"id": {}{}}}"#, "[".repeat(300_000), "]".repeat(300_000));
    check_refused_alone(&deep, &["recursed too deeply"]);
}

#[test]
fn one_bad_event_keeps_back_the_others_of_its_document() {
    check_refused_alone(r#"{"do": "half", "id": "half"}"#, &["event 2: tables"]);
}

#[test]
fn files_give_the_same_events_however_they_are_saved() {
    let mapping = format!("# A comment comes first.\n{MAPPING}");
    let sample = format!("{:#}\n\n{:#}", json!({"id": "café"}), json!({"id": 9_007_199_254_740_993_u64}));
    for ending in ["\n", "\r\n", "\r"] {
        let saved = |text: &str| format!("\u{feff}{}", text.replace('\n', ending));
        let replayed = replay(&saved(&mapping), &saved(&sample));
        assert_eq!(replayed.restaurants, ["bistro/café", "bistro/9007199254740993"], "{}", replayed.stderr);
        assert_eq!(replayed.code, Some(0));
    }
}

#[test]
fn a_mapping_that_does_not_compile_is_named_with_its_line() {
    let replayed = replay("{\n  size: (.guests | lenght)\n}", "{}");
    assert_eq!(replayed.code, Some(1));
    assert!(replayed.stderr.contains("own.jq: line 2: the filter `lenght/0` is not defined"), "{}", replayed.stderr);
}
