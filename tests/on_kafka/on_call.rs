//! The commands for whoever is on call: `pause`, `resume`, `remove`, `dead-letters` and `repartition`.

use std::fs;

use jiff::{SignedDuration, Timestamp};

use serde_json::{Value, json};

use crate::harness::*;

/// Returns the same event for another restaurant.
fn for_restaurant(restaurant_id: &str, mut event: Value) -> Value {
    event["restaurant_id"] = restaurant_id.into();
    event
}

/// An upgrade begins with a pause, while the processors are still those of the earlier release.
#[test]
fn a_pause_is_written_so_that_every_release_reads_it() {
    let deployment = Deployment::new(1);
    let _worker = deployment.worker("a", &[]);
    deployment.send(&[one_table(300)]);
    deployment.await_caught_up();
    deployment.output(&["pause", "bistro"]);

    let mut kcat = std::process::Command::new("kcat");
    kcat.args(["-C", "-e", "-o", "1", "-b", &deployment.brokers, "-t", &deployment.topic("restaurant-events")]);
    assert_eq!(json_lines(&output_of(&mut kcat))[0]["type"], "pause");
}

#[test]
fn a_paused_chain_keeps_its_holds_over_a_restart_and_no_other_chain_stops() {
    let deployment = Deployment::new(3);
    let ids = ["bistro/soho", "bistro/paris", "bistros/1"];
    let mut worker = deployment.worker("a", &[]);
    deployment.send(&ids.map(|id| for_restaurant(id, one_table(3))));
    deployment.await_caught_up();
    worker.stop();

    // With no worker running, the pause lands right behind the joins, before any hold can expire.
    deployment.send(&ids.map(|id| [for_restaurant(id, join("ana")), for_restaurant(id, join("ben"))]).concat());
    assert!(deployment.output(&["pause", "bistro"]).starts_with("sent pause to 2 restaurants"));
    assert!(deployment.error_output(&["pause", "bistr"]).contains("no restaurant has the chain"));

    // The other chain's holds expire. The pause outlasts a kill and a lost disk.
    let mut worker = deployment.worker("a", &[]);
    worker.await_metric(r#"maitred_expiries_total{chain="bistros"}"#, 2);
    worker.kill();
    let worker = deployment.worker("empty", &[]).ready();
    worker.await_metric(r#"maitred_restaurants{chain="bistro",state="paused"}"#, 2);
    let resumed_at = Timestamp::now();
    deployment.output(&["resume", "bistro"]);
    worker.await_metric(r#"maitred_expiries_total{chain="bistro"}"#, 4);

    // The hold's time starts again from the resumption.
    let in_soho =
        |topic| Vec::from_iter(deployment.tail(topic).into_iter().filter(|record| record["restaurant_id"] == ids[0]));
    let outcomes = in_soho("restaurant-outcomes");
    assert_eq!(summarize(&outcomes[3..8]), ["queued ben", "paused", "resumed", "extended ana T1", "expired ana T1"]);
    assert!(time_of(&outcomes[7]["at"]) >= resumed_at + SignedDuration::from_secs(2));
    assert_eq!(in_soho("notifications")[1]["kind"], "table_still_held");
    deployment.audit();
}

#[test]
fn a_restaurant_with_a_long_line_is_removed_whole() {
    const PARTIES: usize = 12_000;
    let deployment = Deployment::new(1);
    deployment.send(&Vec::from_iter([one_table(3600)].into_iter().chain((0..PARTIES).map(|n| join(&n.to_string())))));
    let mut worker = deployment.worker("a", &[]);
    worker.await_metric(r#"maitred_longest_lines{chain="bistro",restaurant="bistro/soho"}"#, (PARTIES - 1) as f64);

    let question = deployment.error_output(&["remove", "bistro/soho"]);
    assert!(question.contains(&format!("ends 0 reservations and {PARTIES} visits")), "{question}");
    assert!(question.contains("nothing was removed"), "{question}");
    fs::write(deployment.path("answer"), "y\n").unwrap();
    output_of(deployment.command(&["remove", "bistro/soho"]).stdin(fs::File::open(deployment.path("answer")).unwrap()));
    deployment.send(&[join("late")]);

    let outcomes = deployment.outcomes(2 * PARTIES + 4);
    assert_eq!(outcomes.iter().filter(|outcome| outcome["code"] == "removed").count(), PARTIES);
    assert_eq!(outcomes.last().unwrap()["code"], "unknown_restaurant");
    for gauge in ["maitred_longest_lines", "maitred_waiting_parties", "maitred_tables", "maitred_restaurants"] {
        worker.await_metric(gauge, 0);
    }
    assert!(deployment.error_output(&["remove", "bistro/soho"]).contains("no restaurant has the id"));
    worker.stop();

    // A restore from the changelog brings none of it back, and the ids are free again.
    let _worker = deployment.worker("empty", &[]);
    deployment.send(&[one_table(3600), join("0")]);
    assert_eq!(
        summarize(&deployment.outcomes(outcomes.len() + 3)[outcomes.len()..]),
        ["configured", "queued 0", "offered 0 T1"]
    );
    deployment.audit();
}

#[test]
fn chosen_dead_letters_are_sent_again_to_the_right_partition() {
    let deployment = Deployment::new(2);
    let provider = FakeSmsProvider::start(|_| SmsResponse::Refuse(400, 21211));
    let _worker = deployment.worker("a", &[]);
    deployment.send(&[one_table(3600)]);
    for (key, value) in [("soho", join("ana").to_string()), ("\u{1b}[2J", join("ben").to_string()), ("", "junk".into())]
    {
        deployment.produce("restaurant-events", Some(1), Some(key), Some(value.as_bytes()));
    }
    deployment.await_caught_up();

    // The list shows neither a key's escape sequence nor a phone number.
    let list = deployment.output(&["dead-letters"]);
    let rows = Vec::from_iter(list.lines().skip(1).map(|row| Vec::from_iter(row.split_whitespace())));
    assert_eq!([rows[0][2], rows[1][2], rows[2][2], rows[3][0]], ["wrong_key", "wrong_key", "invalid_json", "3"]);
    assert!(!list.contains('\u{1b}'), "{list}");
    assert!(!list.contains("5550143"), "{list}");

    // Only letters that are chosen and readable are sent again, and sending one twice has no further effect.
    assert!(deployment.error_output(&["dead-letters", "--resend"]).contains("needs a choice"));
    assert!(deployment.error_output(&["dead-letters", "--resend", "1:99"]).contains("there is no dead letter 1:99"));
    assert!(deployment.error_output(&["dead-letters", "--resend", rows[2][0]]).contains("not a JSON object"));
    for _ in 0..2 {
        deployment.output(&["dead-letters", "--resend", rows[0][0]]);
    }
    deployment.output(&["dead-letters", "--resend", "--cause", "wrong_key"]);
    assert_eq!(summarize(&deployment.outcomes(4)), ["configured", "queued ana", "offered ana T1", "queued ben"]);

    // A text that the provider refused can be sent again too.
    let sender = provider.webhook_sender(&deployment, &[]);
    sender.await_metric("maitred_dead_letters_total", 1);
    provider.set_policy(|_| SmsResponse::Accept);
    assert!(deployment.output(&["dead-letters", "--resend", "--cause", "text_refused"]).contains("1 text"));
    assert!(provider.delivered(1)[0].body.starts_with("Your table (T1) is ready."));
    deployment.audit();
}

#[test]
fn scattered_letters_go_back_in_their_first_order_and_old_ones_only_by_name() {
    let deployment = Deployment::new(2);
    let _worker = deployment.worker("a", &[]);
    deployment.send(&[one_table(3600)]);
    for (partition, event) in [(1, join("ana")), (0, event("cancel", json!({"party_id": "ana"})))] {
        deployment.produce("restaurant-events", Some(partition), None, Some(event.to_string().as_bytes()));
        deployment.await_caught_up();
    }
    let resend =
        |seconds| deployment.output(&["dead-letters", "--resend", "--cause", "wrong_key", "--dedup-seconds", seconds]);
    assert!(resend("0").starts_with("sent 0 events"));
    assert!(resend("600").starts_with("sent 2 events"));
    assert_eq!(summarize(&deployment.outcomes(4)[1..]), ["queued ana", "offered ana T1", "cancelled ana T1"]);
}

#[test]
fn a_letter_that_is_sent_again_never_undoes_a_newer_event() {
    let deployment = Deployment::new(1);
    let _worker = deployment.worker("a", &[]);
    let bare = |kind| event(kind, json!({}));
    let about_ana = |kind| event(kind, json!({"party_id": "ana"}));
    let booking =
        || event("reserve", json!({"party_id": "ana", "size": 2, "starts_at": next_year("YYYY-03-05T19:00Z")}));
    let seating = |party| event("seat", json!({"party_id": party, "table_id": "T1", "size": 2}));

    // Each pair is a dead letter and a newer event, at a restaurant of their own. Only the last two letters are still
    // wanted.
    let pairs = [
        (one_table(1), one_table(3600)),
        (booking(), about_ana("cancel_reservation")),
        (bare("remove"), booking()),
        (bare("close"), join("ana")),
        (about_ana("cancel"), join("ana")),
        (join("ana"), about_ana("cancel")),
        (event("free_table", json!({"table_id": "T1"})), seating("ben")),
        (seating("ana"), seating("ben")),
        (join("ana"), about_ana("confirm")),
        (booking(), bare("close")),
    ];

    // The wrong key turns the first of each pair into a dead letter.
    let for_pair = |number: usize, event: &Value| for_restaurant(&format!("bistro/{number}"), event.clone());
    for (number, (letter, _)) in pairs.iter().enumerate() {
        let letter = for_pair(number, letter).to_string();
        deployment.produce("restaurant-events", Some(0), Some("mistaken"), Some(letter.as_bytes()));
    }
    deployment.await_caught_up();
    deployment.send(&Vec::from_iter(pairs.iter().enumerate().map(|(number, (_, newer))| for_pair(number, newer))));

    let resent = deployment.run(&["dead-letters", "--resend", "--cause", "wrong_key"]);
    assert_eq!(String::from_utf8(resent.stderr).unwrap().matches("it would undo a newer event").count(), 8);
    let mut again =
        Vec::from_iter(deployment.outcomes(12)[10..].iter().map(|record| record["restaurant_id"].to_string()));
    again.sort();
    assert_eq!(again, [r#""bistro/8""#, r#""bistro/9""#]);
}

#[test]
fn a_stopped_deployment_moves_to_more_partitions_with_its_state() {
    let old = Deployment::new(2);
    let new = Deployment::without_topics(&Broker::shared(), 5);
    let evening =
        old.output(&["generate", "--no-deadlines", "--restaurants", "30", "--tables", "5", "--events", "6000"]);
    fs::write(old.path("evening"), &evening).unwrap();
    let events = json_lines(&evening);
    let prefix = new.topic("");
    let repartition = ["repartition", "--to-prefix", &prefix, "--partitions", "5"];

    // The move is refused while a worker runs, and while any input is unprocessed.
    old.send(&events[..2900]);
    let mut worker = old.worker("a", &[]).ready();
    old.await_caught_up();
    assert!(old.error_output(&repartition).contains("workers are still running"));
    worker.stop();
    old.send(&events[2900..3000]);
    assert!(old.error_output(&repartition).contains("100 events yet to be processed"));

    // Once it is done it cannot be repeated, the settings have moved too, and the old topics are closed to workers.
    let mut worker = old.worker("a", &[]);
    old.audit();
    worker.stop();
    old.output(&["setup", "--retention-seconds", "86400"]);
    assert!(old.output(&repartition).contains("some texts are yet to be sent"));
    assert!(old.error_output(&repartition).contains("is not empty"));
    assert!(
        old.error_output(&["repartition", "--to-prefix", &new.topic("x."), "--partitions", "6"])
            .contains("moved already")
    );
    assert!(!new.output(&["setup", "--retention-seconds", "86400"]).contains("updated"));
    old.worker("a", &[]).fails_saying(&["its state has been moved", &prefix]);

    // The first thousand of these are repeats, which only the moved state can know.
    new.send(&events[2000..]);
    let _workers = ["a", "b"].map(|name| new.worker(name, &[]));
    new.audit();
    let both = [&old, &new].map(|deployment| deployment.output(&["tail", "restaurant-outcomes"])).concat();
    assert!(
        outcomes_by_restaurant(&both)
            == outcomes_by_restaurant(&old.output(&["replay", old.path("evening").to_str().unwrap()]))
    );
}

#[test]
fn an_input_that_gained_partitions_is_rescued_by_a_move() {
    let old = crate::topics::with_history();
    let new = Deployment::without_topics(&Broker::shared(), 4);
    crate::topics::add_partition(&old, "restaurant-events");
    old.produce("opt-outs", Some(0), Some("+12025550143/+12025550100"), Some(b"stop"));
    old.produce("opt-outs", Some(0), Some("+12025550199/+12025550100"), None);
    old.output(&["repartition", "--to-prefix", &new.topic(""), "--partitions", "4"]);
    assert_eq!(new.tail("opt-outs"), old.tail("opt-outs")[..1], "the one that is in force");
    let _worker = new.worker("a", &[]);
    new.send(&[event("cancel", json!({"party_id": "ana"}))]);
    assert_eq!(summarize(&new.outcomes(2)), ["cancelled ana T1", "offered ben T1"]);
}
