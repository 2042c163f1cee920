//! maitred with Kafka clients that others wrote: Confluent's for Python, Apache's for Java, and kcat.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::process::Command;

use serde_json::{Value, json};

use crate::harness::*;

/// Runs one of the repository's Python scripts against a deployment, and returns its stdout.
fn python(deployment: &Deployment, script: &str, args: &[&str]) -> String {
    let mut python = Command::new("bash");
    python.args([project_path("tests/python"), project_path(script)]).args(args).envs(deployment.variables.clone());
    output_of(python.env("MAITRED_BROKERS", &deployment.brokers).env("MAITRED_TOPIC_PREFIX", deployment.topic("")))
}

/// Returns a `kcat` command for one of a deployment's topics.
fn kcat(deployment: &Deployment, topic: &str) -> Command {
    let mut kcat = Command::new("kcat");
    kcat.args(["-q", "-b", &deployment.brokers, "-t", &deployment.topic(topic)]);
    kcat
}

#[test]
fn the_example_producer_gets_a_guest_a_text_and_python_reads_the_outcomes() {
    let registry = FakeRegistry::start();
    // With seven partitions, the two partitioners disagree on the example's restaurant.
    let deployment = registry.deployment(7);
    let _worker = deployment.worker("a", &[]);
    let sender = deployment.sender(&[]);
    python(&deployment, "examples/producer.py", &[]);
    wait_until("the text", || sender.stdout().starts_with("text to +4********123: Bistro Soho: Your table (T1)"));

    // Python reads the outcomes with the first release's schema.
    let read = |topic, args: &[&str]| {
        json_lines(&python(&deployment, "tests/confluent.py", &[&["read", &deployment.topic(topic)], args].concat()))
    };
    let released = project_path("schemas/released/1/restaurant-outcome.avsc");
    let outcomes = read("restaurant-outcomes", &["3", released.to_str().unwrap()]);
    assert_eq!(summarize(&outcomes), ["configured", "queued p1", "offered p1 T1"]);
    assert_eq!(read("notifications", &["1"])[0]["expires_at"], outcomes[2]["expires_at"]);
    deployment.audit();
}

#[test]
fn the_java_example_gets_a_guest_a_table_and_keeps_the_restaurants_settings() {
    let deployment = Deployment::new(7);
    let _worker = deployment.worker("a", &[]);
    deployment.send(&[one_table(1234)]);
    let mut java = Command::new("java");
    java.arg("-cp").args([project_path("target/kafka/libs/*"), project_path("examples/Producer.java")]);
    output_of(java.env("MAITRED_BROKERS", &deployment.brokers).env("MAITRED_TOPIC_PREFIX", deployment.topic("")));

    let outcomes = deployment.outcomes(4);
    assert_eq!(summarize(&outcomes), ["configured", "configured", "queued p1", "offered p1 T1"]);
    let hold = time_of(&outcomes[3]["expires_at"]).duration_since(time_of(&outcomes[3]["at"]));
    assert_eq!(hold.as_secs(), 1234);
    deployment.audit();
}

#[test]
fn python_writes_by_older_and_newer_schemas_in_both_framings() {
    let registry = FakeRegistry::start();
    let deployment = registry.deployment(2);
    let _worker = deployment.worker("a", &[]);

    // The newer schema has a field that maitred does not know, and a wider type for `size`.
    let mut newer: Value = serde_json::from_str(include_str!("../../schemas/restaurant-event.avsc")).unwrap();
    let fields = newer["fields"].as_array_mut().unwrap();
    fields.insert(2, json!({"name": "till", "type": {"type": "map", "values": "double"}, "default": {"v": 1.5}}));
    fields.iter_mut().find(|field| field["name"] == "size").unwrap()["type"] = json!(["null", "long"]);
    fs::write(deployment.path("newer.avsc"), newer.to_string()).unwrap();

    // The schema's id is either a prefix of the value or in a header.
    let older = project_path("schemas/released/1/restaurant-event.avsc");
    let newer = deployment.path("newer.avsc");
    for (schema, framing, event) in [
        (&older, "prefix", one_table(300)),
        (&newer, "header", join("ana")),
        (&older, "header", join("ben")),
        (&newer, "prefix", event("cancel", json!({"party_id": "ana"}))),
    ] {
        let args =
            ["write", &deployment.topic("restaurant-events"), schema.to_str().unwrap(), framing, &event.to_string()];
        python(&deployment, "tests/confluent.py", &args);
    }
    assert_eq!(
        summarize(&deployment.outcomes(6)),
        ["configured", "queued ana", "offered ana T1", "queued ben", "cancelled ana T1", "offered ben T1"]
    );
    assert_eq!(deployment.tail("restaurant-events")[1]["size"], 2);
    deployment.audit();
}

#[test]
fn kcat_writes_json_as_people_type_it_and_reads_the_outcomes() {
    let deployment = Deployment::new(7);
    let _worker = deployment.worker("a", &["--output-format", "json"]);
    let lines = [
        "\u{feff}{\"event_id\":1,\"restaurant_id\":12,\"type\":\"configure\",\"phone_region\":\"US\",\"tables\":[{\"id\":7,\"capacity\":4}]}",
        r#"{"event_id":2,"restaurant_id":"12","type":"join","party_id":3,"size":"4","phone":"(202) 555-0143","at":1804275600000}"#,
    ];
    fs::write(deployment.path("typed"), lines.map(|line| format!("12|{line}\r\n")).concat()).unwrap();
    let mut write = kcat(&deployment, "restaurant-events");
    write.args(["-P", "-K|", "-X", "partitioner=murmur2_random", "-l"]).arg(deployment.path("typed"));
    // A header's name need not be text.
    output_of(write.arg("-H").arg(OsStr::from_bytes(b"\xff\xfe=1")));

    deployment.audit();
    let outcomes = json_lines(&output_of(kcat(&deployment, "restaurant-outcomes").args(["-C", "-e"])));
    assert_eq!(summarize(&outcomes), ["configured", "queued 3", "offered 3 7"]);
    assert_eq!(deployment.tail("notifications")[0]["phone"], "+12025550143");
}
