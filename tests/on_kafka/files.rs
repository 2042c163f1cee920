//! Staff send a spreadsheet, edit it, and send it again.

use std::fs;

use serde_json::{Value, json};

use crate::harness::*;

const HEADER: &str = "Date,Time,Guests,Name,Phone,Status\n";
const ANA: &str = "YYYY-03-06,19:00,2,Ana,+447700900101,\n";
const BEN: &str = "YYYY-03-06,19:00,2,Ben,+447700900102,\n";
const CY: &str = "YYYY-03-07,20:00,2,Cy,,\n";

/// A deployment whose restaurant has two tables for two. Its processor forgets event ids at once, as if a day had
/// passed between any two commands.
fn open_restaurant() -> (Deployment, Process) {
    let mut deployment = Deployment::new(2);
    deployment.variables.extend([("MAITRED_WAIT_SECONDS", "60".into()), ("MAITRED_DEDUP_SECONDS", "0".into())]);
    let worker = deployment.worker("a", &[]);
    let floor = send(&deployment, "table,seats\nT1,2\nT2,2\n", &["--set", "timezone=Europe/London"]);
    assert_eq!(floor.counts, "1 configured, 0 refused");
    (deployment, worker)
}

struct Sent {
    counts: String,
    stderr: String,
    is_success: bool,
}

fn send(deployment: &Deployment, text: &str, flags: &[&str]) -> Sent {
    let path = deployment.path("friday.csv");
    fs::write(&path, next_year(text)).unwrap();
    let output =
        deployment.run(&[&["send", path.to_str().unwrap(), "--set", "restaurant_id=bistro/soho"], flags].concat());
    let stdout = String::from_utf8(output.stdout).unwrap();
    let stderr = String::from_utf8(output.stderr).unwrap();
    let counts = stdout.lines().last().unwrap_or_else(|| panic!("{stderr}")).to_owned();
    Sent { counts, stderr, is_success: output.status.success() }
}

fn send_rows(deployment: &Deployment, rows: &[&str]) -> Sent {
    send(deployment, &[&[HEADER], rows].concat().concat(), &[])
}

/// Returns the latest record of each reservation in the changelog, in the order of the guests' names.
fn diary(deployment: &Deployment) -> Vec<Value> {
    let mut by_key = std::collections::BTreeMap::new();
    for record in deployment.tail("restaurant-state") {
        by_key.insert(record["key"].as_str().unwrap().to_owned(), record["value"].clone());
    }
    let reservations =
        by_key.into_iter().filter(|(key, value)| key.starts_with('r') && !value.is_null() && value["ending"].is_null());
    let mut reservations = Vec::from_iter(reservations.map(|(_, value)| value));
    reservations.sort_by_key(|reservation| reservation["name"].to_string());
    reservations
}

fn bookings(deployment: &Deployment) -> Vec<String> {
    let describe =
        |it: &Value| format!("{} {}", it["name"].as_str().unwrap(), &it["starts_at"].as_str().unwrap()[8..16]);
    diary(deployment).iter().map(describe).collect()
}

#[test]
fn an_edited_row_changes_its_booking_and_an_unedited_one_revives_nothing() {
    let (deployment, _worker) = open_restaurant();
    assert_eq!(send_rows(&deployment, &[ANA, BEN, CY]).counts, "3 booked, 0 changed, 0 unchanged, 0 refused");

    let (later_ana, earlier_cy) =
        (ANA.replace("19:00", "20:30"), CY.replace("03-07", "03-06").replace("20:00", "13:00"));
    let edited = [&later_ana, BEN, &earlier_cy, "YYYY-03-07,20:00,2,Di,,\n"];
    let dry_run = send(&deployment, &[&[HEADER], &edited[..]].concat().concat(), &["--dry-run"]);
    assert_eq!(dry_run.counts, "sent nothing; it would be 1 booked, 2 changed, 1 unchanged, 0 refused");
    assert_eq!(bookings(&deployment), ["Ana 06T19:00", "Ben 06T19:00", "Cy 07T20:00"]);
    assert_eq!(send_rows(&deployment, &edited).counts, "1 booked, 2 changed, 1 unchanged, 0 refused");
    assert_eq!(bookings(&deployment), ["Ana 06T20:30", "Ben 06T19:00", "Cy 06T13:00", "Di 07T20:00"]);

    // Ana's row has been edited before, so its made-up id is not that of her booking.
    for guest in &diary(&deployment)[..2] {
        deployment.send(&[event("cancel_reservation", json!({"party_id": guest["party_id"]}))]);
    }
    let again = send_rows(&deployment, &edited);
    assert_eq!((again.counts.as_str(), again.is_success), ("0 booked, 0 changed, 4 unchanged, 0 refused", true));
    assert!(again.stderr.contains("friday.csv: line 2: unchanged, with a warning: it has been cancelled here"));

    let last =
        send_rows(&deployment, &[&earlier_cy.replace(",,\n", ",,Cancelled\n"), BEN, CY.replace("Cy", "Eve").as_str()]);
    assert_eq!(last.counts, "1 booked, 0 changed, 1 unchanged, 1 cancelled, 0 refused");
    assert!(last.stderr.contains("have no row in this one, and stand"), "{}", last.stderr);
    assert_eq!(bookings(&deployment), ["Di 07T20:00", "Eve 07T20:00"]);
    deployment.audit();
}

#[test]
fn a_refused_row_is_named_and_its_correction_is_no_repeat() {
    let (deployment, _worker) = open_restaurant();
    let cy = CY.replace("03-07,20:00", "03-06,19:00");
    let first = send_rows(&deployment, &[ANA, BEN, &cy, "YYYY-03-06,soon,2,Di,,\n"]);
    assert_eq!((first.counts.as_str(), first.is_success), ("2 booked, 0 changed, 0 unchanged, 2 refused", false));
    assert!(first.stderr.contains("friday.csv: line 4: refused (no_availability)"), "{}", first.stderr);
    assert!(first.stderr.contains("friday.csv: line 5: "), "{}", first.stderr);

    send(&deployment, "table,seats\nT1,2\nT2,2\nT3,2\n", &[]);
    let second = send_rows(&deployment, &[ANA, BEN, &cy]);
    assert_eq!((second.counts.as_str(), second.is_success), ("1 booked, 0 changed, 2 unchanged, 0 refused", true));
}

#[test]
fn a_row_that_cannot_be_matched_for_sure_is_refused_until_it_has_an_id() {
    let (deployment, _worker) = open_restaurant();
    send_rows(&deployment, &["YYYY-03-07,20:00,2,Jon Reed,,\n"]);
    let unsure = send_rows(&deployment, &["YYYY-03-07,20:00,2,John Reed,,\n"]);
    assert_eq!((unsure.counts.as_str(), unsure.is_success), ("0 booked, 0 changed, 0 unchanged, 1 refused", false));
    let id = diary(&deployment)[0]["party_id"].as_str().unwrap().to_owned();
    assert!(unsure.stderr.contains(&format!("may or may not be an edit of the booking {id}")), "{}", unsure.stderr);

    let with_id = format!("party_id,Date,Time,Guests,Name\n{id},YYYY-03-07,20:00,2,John Reed\n");
    assert_eq!(send(&deployment, &with_id, &[]).counts, "0 booked, 1 changed, 0 unchanged, 0 refused");
}

#[test]
fn an_edit_of_a_row_undoes_nothing_that_a_host_has_done() {
    let (deployment, _worker) = open_restaurant();
    send_rows(&deployment, &[ANA, BEN, CY]);
    let ids = Vec::from_iter(diary(&deployment).into_iter().map(|it| it["party_id"].clone()));
    deployment.send(&[
        event("change_reservation", json!({"party_id": ids[0], "starts_at": next_year("YYYY-03-09 12:00")})),
        event("cancel_reservation", json!({"party_id": ids[1]})),
    ]);
    let edited = send_rows(&deployment, &[&ANA.replace("Ana", "Anna"), &BEN.replace("Ben", "Benn"), CY]);
    assert_eq!(edited.counts, "0 booked, 1 changed, 2 unchanged, 0 refused");
    assert!(edited.stderr.contains("taken for edits: \"line 2 of the booking"), "{}", edited.stderr);
    assert_eq!(bookings(&deployment), ["Anna 09T12:00", "Cy 07T20:00"]);
}

#[test]
fn another_file_neither_moves_a_guest_nor_books_one_twice() {
    let (deployment, _worker) = open_restaurant();
    send_rows(&deployment, &[ANA]);
    let numbered = |row: &str| send(&deployment, &format!("ID,{HEADER}1,{row}"), &[]).stderr;
    assert!(send_rows(&deployment, &[&ANA.replace("19:00", "13:00")]).stderr.contains("may or may not be an edit"));
    assert!(numbered(ANA).contains("already, from a row with no id"));
    assert_eq!(numbered(BEN), "");
    assert!(numbered(CY).contains("which is another guest's"));
    assert!(send_rows(&deployment, &[BEN]).stderr.contains("may or may not be an edit of the booking 1 "));
    assert_eq!(bookings(&deployment), ["Ana 06T19:00", "Ben 06T19:00"]);
}

#[test]
fn with_no_processor_a_file_and_its_edit_wait_and_still_book_one_table() {
    let (deployment, mut worker) = open_restaurant();
    worker.stop();
    for time in ["19:00", "19:30"] {
        let sent = send(&deployment, &[HEADER, &ANA.replace("19:00", time)].concat(), &["--wait-seconds", "1"]);
        assert!(sent.is_success && sent.stderr.contains("no processor has answered for 1 s"), "{}", sent.stderr);
        assert!(sent.counts.contains("1 not answered yet"), "{}", sent.counts);
    }
    let _worker = deployment.worker("a", &[]);
    deployment.await_caught_up();
    assert_eq!(bookings(&deployment), ["Ana 06T19:30"]);
}

#[test]
fn a_floor_plan_changes_only_the_floor() {
    let (deployment, _worker) = open_restaurant();
    let hours = json!({"hours": [{"from": "17:00", "until": "22:00"}]});
    deployment.send(&[event("amend", json!({"mode": "observe", "reservations": hours}))]);
    let gateway = deployment.gateway(&[]);
    let mut expected = gateway.read("/v1/restaurants/bistro%2Fsoho/settings").ok();
    assert_eq!((&expected["mode"], &expected["version"]), (&json!("observe"), &json!(2)));

    send(&deployment, "table,seats\nT1,6\n", &[]);
    (expected["tables"], expected["version"]) = (json!([{"id": "T1", "capacity": 6}]), json!(3));
    wait_until("the new floor", || gateway.read("/v1/restaurants/bistro%2Fsoho/settings").ok() == expected);
}

#[test]
fn refusals_among_json_events_are_named_and_do_not_fail_the_command() {
    let deployment = Deployment::new(2);
    let _worker = deployment.worker("a", &[]);
    let events = [join("ana"), one_table(3600), join("ana"), join("ana"), event("confirm", json!({"party_id": "ben"}))];
    let mut lines = events.map(|event| event.to_string());
    lines[2] = lines[0].clone();
    lines[3] = lines[0].clone();
    let path = deployment.path("events.jsonl");
    fs::write(&path, lines.join("\n")).unwrap();
    for flag in ["--dry-run", "--wait-seconds=60"] {
        let output = deployment.run(&["send", path.to_str().unwrap(), flag]);
        let (stdout, stderr) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
        assert!(
            output.status.success() && stdout.ends_with("1 unchanged, 1 configured, 1 queued, 2 refused\n"),
            "{stdout}"
        );
        assert!(stderr.contains("line 1: refused (unknown_restaurant)"), "{stderr}");
        assert!(stderr.contains("line 5: refused (unknown_party)"), "{stderr}");
    }
}
