//! Keys that reach only some restaurants, that end, and that change under a running gateway. And the links' secret.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use crate::harness::*;

fn restaurant(id: &str, name: &str) -> Value {
    let reservations = json!({"online": true, "hours": [{"from": "06:00", "until": "23:00"}]});
    let tables = json!([{"id": "T1", "capacity": 2}]);
    let fields =
        json!({"restaurant_id": id, "name": name, "timezone": "UTC", "tables": tables, "reservations": reservations});
    event("configure", fields)
}

#[test]
fn a_key_reaches_only_its_restaurants_and_changes_with_no_restart() {
    let deployment = Deployment::new(2);
    let _worker = deployment.worker("a", &[]).ready();
    let gateway = deployment.gateway(&[]);
    gateway.send(&[restaurant("bistro/soho", "Soho"), restaurant("bistro/quay", "Quay")]);
    let before = fs::read(deployment.path("keys.toml")).unwrap();
    let tablet =
        gateway.add_key(&deployment, &["bistro", "--role", "host", "--name", "Soho tablet", "--venues", "bistro/soho"]);
    let get = |path: &str, key: &str| gateway.get(path).bearer_auth(key).fetch();
    let post = |event: Value, key: &str| gateway.post("/v1/events").bearer_auth(key).json(&event).fetch();

    assert_eq!(get("/v1/chain", &tablet).ok()["restaurants"].as_array().unwrap().len(), 1);
    assert_eq!(get("/v1/restaurants/bistro%2Fquay", &tablet).problem(), "403 other_venue");
    let elsewhere = event("join", json!({"restaurant_id": "bistro/quay", "party_id": "ana", "size": 2}));
    assert_eq!(post(elsewhere, &tablet).problem(), "403 other_venue");
    assert_eq!(get("/v1/reports/summary", &tablet).status, 403);
    let in_disguise = event("join", json!({"party_id": "ana", "size": 2, "key_name": "the owner"}));
    assert_eq!(post(in_disguise, &tablet).ok()["key_name"], "Soho tablet");

    let end = (jiff::Timestamp::now() + jiff::SignedDuration::from_secs(8)).to_string();
    let ending = gateway.add_key(&deployment, &["bistro", "--role", "analyst", "--expires-at", &end]);
    assert_eq!(get("/v1/restaurants/bistro%2Fsoho", &ending).problem(), "403 other_role");
    wait_until("the key to end", || get("/v1/key", &ending).status != 200);
    assert_eq!(get("/v1/key", &ending).problem(), "401 key_expired");

    // A file with a mistake locks nobody out.
    fs::write(deployment.path("keys.toml"), "[[keys]\n").unwrap();
    gateway.process.await_metric("maitred_keys_unusable", 1);
    assert_eq!(get("/v1/key", &tablet).ok()["name"], "Soho tablet");

    let mut stream = gateway.get("/v1/restaurants/bistro%2Fsoho").bearer_auth(&tablet).stream_events();
    stream.next().unwrap();
    fs::write(deployment.path("keys.toml"), before).unwrap();
    stream.for_each(drop);
    assert_eq!(get("/v1/key", &tablet).status, 401);
    assert_eq!(get("/v1/key", &gateway.host_key).status, 200);
}

#[test]
fn links_work_while_their_secret_overlaps_with_the_next() {
    const NEXT: &str = "hunter3-hunter3-hunter3-hunter3-hunter3";
    let deployment = Deployment::new(1);
    let _worker = deployment.worker("a", &[]).ready();
    let door_of = |gateway: &Gateway| {
        let links = wait_for("the restaurant", || {
            Some(gateway.read("/v1/restaurants/bistro%2Fsoho/links")).filter(|it| it.status == 200)
        });
        format!("/v1/doors/{}", token_in(&links.body["join"]["url"]))
    };
    let old = deployment.gateway(&[]);
    old.send(&[restaurant("bistro/soho", "Soho")]);
    let overlapping = deployment.gateway(&["--link-secret", NEXT, "--other-link-secret", LINK_SECRET]);
    let new = deployment.gateway(&["--link-secret", NEXT]);
    let (old_door, new_door) = (door_of(&old), door_of(&overlapping));
    assert_eq!(door_of(&new), new_door);
    let statuses = |door: &str| [&old, &overlapping, &new].map(|gateway| gateway.get(door).fetch().status);
    assert_eq!([statuses(&old_door), statuses(&new_door)], [[200, 200, 404], [404, 200, 200]]);
}

/// Every name, id and number of a restaurant that the keys must not reach has `SECRET` in it, or is `SECRET_PHONE`.
#[test]
fn schemathesis_finds_no_failure_and_nothing_of_another_chain_or_restaurant() {
    const SECRET: &str = "zq7secret";
    const SECRET_PHONE: &str = "+12025550187";
    let deployment = Deployment::new(2);
    let database = deployment.path("history.sqlite");
    let history = ["--history", database.to_str().unwrap()];
    let _services = [deployment.worker("a", &[]).ready(), deployment.cinema_worker(&[]).ready()];
    let mut events = premiere("EUR", 600);
    for (id, word) in [("bistro/soho", "own"), ("bistro/quay", SECRET), ("rival/soho", SECRET)] {
        let guest = |kind, mut fields: Value| {
            (fields["restaurant_id"], fields["name"], fields["phone"]) = (id.into(), word.into(), SECRET_PHONE.into());
            event(kind, fields)
        };
        events.extend([
            restaurant(id, word),
            guest("join", json!({"party_id": format!("left-{word}"), "size": 2})),
            event("cancel", json!({"restaurant_id": id, "party_id": format!("left-{word}")})),
            guest("join", json!({"party_id": "ana", "size": 2})),
            guest("reserve", json!({"party_id": word, "size": 2, "starts_at": next_year("YYYY-01-01 19:00")})),
        ]);
    }
    deployment.send(&events);
    deployment.await_caught_up();
    let _history = deployment.service(&[&["history"], &history[..]].concat()).ready();
    let unlimited = ["--client-rate", "100000", "--client-claims", "1000000", "--payment-provider", "test"];
    let gateway = deployment.gateway(&[&history[..], &unlimited].concat());
    let keys = ["system", "manager", "host", "analyst", "counter", "usher"]
        .map(|role| gateway.add_key(&deployment, &["bistro", "--role", role, "--venues", "bistro/soho"]));
    let mut python = Command::new(project_path("tests/python"));
    python.arg(project_path("tests/fuzz_api.py")).args([&gateway.url, SECRET, SECRET_PHONE]).args(keys);
    output_of(python.current_dir(deployment.path("")));
    assert!(!gateway.process.log().contains("panicked"));
}
