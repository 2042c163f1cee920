//! Runs the mappings in `examples/mappings` through `maitred replay`, on their samples and on variations of them.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

const EXAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples");
const TOCK: &str = "tock";
const WAITWHILE: &str = "waitwhile";

/// The exit code and the output of a `replay`.
struct Replayed {
    code: Option<i32>,
    /// The answers to the documents. The floor's outcome, offers and reminders are maitred's own, and are left out.
    outcomes: Vec<Value>,
    stderr: String,
}

impl Replayed {
    /// Asserts that every document mapped, and that the outcomes are these, in the fields that each one gives.
    #[track_caller]
    fn gave(&self, expected: &[Value]) {
        assert_eq!(self.code, Some(0), "{}", self.stderr);
        assert_eq!(self.outcomes.len(), expected.len(), "{:#?} are not {expected:#?}", self.outcomes);
        for (outcome, expected) in self.outcomes.iter().zip(expected) {
            assert_eq!(outcome["restaurant_id"], "bistro/soho");
            for (field, value) in expected.as_object().unwrap() {
                assert_eq!(outcome[field], *value, "{outcome} is not {expected}");
            }
        }
    }

    /// Asserts that the first document failed with this message, and that the second was still booked.
    #[track_caller]
    fn failed_once_with(&self, message: &str) {
        assert_eq!(self.code, Some(1), "{}", self.stderr);
        assert!(self.stderr.lines().any(|line| line.contains("line 1") && line.contains(message)), "{}", self.stderr);
        assert_eq!(self.outcomes.len(), 1, "{:#?}", self.outcomes);
        assert_eq!(self.outcomes[0]["type"], "reserved");
    }
}

fn replay_file(vendor: &str, file: &str, timezone: &str) -> Replayed {
    let output = Command::new(env!("CARGO_BIN_EXE_maitred"))
        .args(["replay", file, "--chain", "bistro"])
        .args(["--mapping", &format!("{EXAMPLES}/mappings/{vendor}.jq")])
        .args(["--floor", &format!("{EXAMPLES}/floor.csv")])
        .args(["--set", &format!("timezone={timezone}")])
        .env_clear()
        .output()
        .unwrap();
    let mut outcomes = parse_lines(&String::from_utf8(output.stdout).unwrap());
    outcomes.retain(|outcome| !matches!(outcome["type"].as_str(), Some("configured" | "offered" | "reminded")));
    Replayed { code: output.status.code(), outcomes, stderr: String::from_utf8(output.stderr).unwrap() }
}

fn replay(vendor: &str, documents: &[Value]) -> Replayed {
    let directory = tempfile::tempdir().unwrap();
    let file = directory.path().join("documents.jsonl");
    let lines: Vec<_> = documents.iter().map(Value::to_string).collect();
    fs::write(&file, lines.join("\n")).unwrap();
    replay_file(vendor, file.to_str().unwrap(), "Europe/London")
}

fn parse_lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn sample_path(vendor: &str) -> String {
    format!("{EXAMPLES}/mappings/{vendor}.jsonl")
}

/// Returns the first document of a vendor's sample, which books two guests for 19:00 on 7 March.
fn booking(vendor: &str) -> Value {
    parse_lines(&fs::read_to_string(sample_path(vendor)).unwrap()).remove(0)
}

/// Returns the object with these fields replaced. A null removes its field.
fn with(mut object: Value, changes: Value) -> Value {
    let fields = object.as_object_mut().unwrap();
    for (field, value) in changes.as_object().unwrap() {
        if value.is_null() {
            fields.remove(field);
        } else {
            fields.insert(field.clone(), value.clone());
        }
    }
    object
}

/// Returns a time of day, such as `19:00`, on the day of the samples' bookings.
fn on_the_day(time: &str) -> String {
    format!("2031-03-07T{time}:00Z")
}

/// Returns the outcome of the samples' first booking.
fn reserved(party: &str) -> Value {
    json!({"type": "reserved", "party_id": party, "size": 2, "starts_at": on_the_day("19:00")})
}

fn outcome(kind: &str, party: &str, time: &str) -> Value {
    json!({"type": kind, "party_id": party, "at": on_the_day(time)})
}

/// Returns Tock's booking after its edit number `sequence`, made at this time of the day.
fn tock_edit(sequence: u32, time: &str, changes: Value) -> Value {
    let at: jiff::Timestamp = on_the_day(time).parse().unwrap();
    let edit = json!({"sequenceId": sequence, "lastUpdatedTimestamp": at.as_millisecond().to_string()});
    with(with(booking(TOCK), edit), changes)
}

/// Returns Waitwhile's event for a change to its booking at this time of the day.
fn waitwhile_update(time: &str, changes: Value) -> Value {
    let at = on_the_day(time);
    let visit = with(with(booking(WAITWHILE)["data"].clone(), json!({"updated": at})), changes);
    with(booking(WAITWHILE), json!({"id": time, "type": "visit.updated", "created": at, "data": visit}))
}

/// Returns Waitwhile's event for a party that joined the waitlist at 18:40.
fn waitwhile_walk_in(time: &str, changes: Value) -> Value {
    let walk_in = json!({"state": "WAITING", "date": null, "waitlistTime": on_the_day("18:40")});
    waitwhile_update(time, with(walk_in, changes))
}

#[test]
fn tocks_sample_is_booked_changed_and_served_and_its_overtaken_booking_stays_cancelled() {
    replay_file(TOCK, &sample_path(TOCK), "Europe/London").gave(&[
        with(reserved("70001"), json!({"at": "2031-03-01T10:00:00Z"})),
        json!({"type": "reserved", "party_id": "70001", "size": 4, "starts_at": on_the_day("19:30")}),
        json!({"type": "unchanged", "party_id": "70002"}),
        json!({"type": "rejected", "party_id": "70002", "code": "superseded"}),
        with(outcome("arrived", "70001", "19:28"), json!({"size": 4})),
        with(outcome("seated", "70001", "19:31"), json!({"size": 4, "table_id": "T8"})),
        outcome("finished", "70001", "21:05"),
    ]);
}

#[test]
fn tocks_states_before_the_visit_all_book_a_table() {
    let states = ["EXPECTED", "AWAITING_RESPONSE", "CONFIRMED_VIA_TEXT", "CONFIRMED_VIA_EMAIL"];
    for state in states.map(Value::from).into_iter().chain([Value::Null]) {
        replay(TOCK, &[with(booking(TOCK), json!({"partyState": state}))]).gave(&[reserved("70001")]);
    }
}

#[test]
fn tocks_states_during_the_visit_seat_the_party_and_free_its_table() {
    for [arrived, seated, finished] in
        [["ARRIVED", "SEATED", "LEFT"], ["PARTIALLY_ARRIVED", "PARTIALLY_SEATED", "FINISHED"]]
    {
        let documents = [
            booking(TOCK),
            tock_edit(1, "18:58", json!({"partyState": arrived})),
            tock_edit(2, "19:01", json!({"partyState": seated})),
            tock_edit(3, "20:15", json!({"partyState": finished})),
        ];
        replay(TOCK, &documents).gave(&[
            reserved("70001"),
            outcome("arrived", "70001", "18:58"),
            outcome("seated", "70001", "19:01"),
            outcome("finished", "70001", "20:15"),
        ]);
    }
}

#[test]
fn tock_ends_a_booking_by_its_state_or_by_a_flag() {
    for (changes, kind) in [
        (json!({"partyState": "NO_SHOW"}), "no_show"),
        (json!({"partyState": "CANCELLED"}), "reservation_cancelled"),
        (json!({"isCancelled": true}), "reservation_cancelled"),
        (json!({"isCancelled": true, "partySize": null, "serviceDateTimestamp": null}), "reservation_cancelled"),
        (json!({"transferredOut": true}), "reservation_cancelled"),
    ] {
        let documents = [booking(TOCK), tock_edit(1, "19:10", changes)];
        replay(TOCK, &documents).gave(&[reserved("70001"), outcome(kind, "70001", "19:10")]);
    }
}

#[test]
fn tocks_sequence_orders_edits_that_have_the_same_time() {
    let documents = [tock_edit(2, "12:00", json!({})), tock_edit(1, "12:00", json!({"partySize": 6}))];
    replay(TOCK, &documents).gave(&[reserved("70001"), json!({"type": "rejected", "code": "superseded"})]);
}

#[test]
fn tocks_tables_in_alphabetical_order_become_a_group() {
    let document = with(booking(TOCK), json!({"partySize": 8, "table": [{"name": "T10"}, {"name": "T9"}]}));
    replay(TOCK, &[document]).gave(&[json!({"type": "reserved", "size": 8, "table_ids": ["T9", "T10"]})]);
}

#[test]
fn tocks_walk_in_is_known_by_its_walk_in_id() {
    let walk_in = json!({"id": null, "walkinId": "42", "partyState": "ARRIVED", "dinerPatron": null});
    let document = with(tock_edit(0, "19:00", walk_in), json!({"experience": null}));
    replay(TOCK, &[document]).gave(&[outcome("queued", "walk-in-42", "19:00")]);
}

#[test]
fn tocks_reservation_may_be_wrapped_and_have_numbers_for_its_ids_and_times() {
    let numbers = json!({"id": 70001, "walkinId": 0, "serviceDateTimestamp": 1_930_676_400_000_u64});
    replay(TOCK, &[json!({"reservation": with(booking(TOCK), numbers)})]).gave(&[reserved("70001")]);
}

#[test]
fn tocks_phone_is_usable_with_its_country_code_and_may_be_absent() {
    for guest in [
        json!({"phone": "2025550142", "phoneCountryCode": "+1 US"}),
        json!({"phone": "07700900101", "phoneCountryCode": "+44 GB"}),
        json!({"phone": "", "phoneCountryCode": "+44 GB"}),
        json!({}),
    ] {
        let document = with(booking(TOCK), json!({"dinerPatron": guest}));
        replay(TOCK, &[document]).gave(&[json!({"type": "reserved", "warning": null})]);
    }
    let no_country = with(booking(TOCK), json!({"dinerPatron": {"phone": "2025550142"}}));
    assert!(replay(TOCK, &[no_country]).outcomes[0]["warning"].as_str().unwrap().contains("country code"));
}

#[test]
fn tocks_orders_for_pickup_and_delivery_are_skipped() {
    let order = |variety| with(booking(TOCK), json!({"id": "70009", "experience": {"variety": variety}}));
    replay(TOCK, &[order("PICKUP"), order("DELIVERY"), booking(TOCK)]).gave(&[reserved("70001")]);
}

#[test]
fn a_failure_names_tocks_field() {
    for (changes, message) in [
        (json!({"partySize": null}), "partySize is missing"),
        (json!({"serviceDateTimestamp": null}), "serviceDateTimestamp is missing"),
        (json!({"lastUpdatedTimestamp": null}), "lastUpdatedTimestamp is missing"),
        (json!({"business": null}), "business.domainName is missing"),
        (json!({"id": ""}), "id is missing"),
        (json!({"partyState": "DANCING"}), "partyState DANCING is not known"),
    ] {
        replay(TOCK, &[with(booking(TOCK), changes), booking(TOCK)]).failed_once_with(message);
    }
}

#[test]
fn waitwhiles_sample_serves_a_booking_and_a_walk_in_and_its_overtaken_booking_stays_cancelled() {
    replay_file(WAITWHILE, &sample_path(WAITWHILE), "Europe/London").gave(&[
        with(reserved("visit1"), json!({"at": "2031-03-01T10:00:00Z", "event_id": "event1"})),
        json!({"type": "reserved", "party_id": "visit1", "size": 4, "starts_at": on_the_day("19:30")}),
        json!({"type": "unchanged", "party_id": "visit2"}),
        json!({"type": "rejected", "party_id": "visit2", "code": "superseded"}),
        with(outcome("queued", "visit3", "18:40"), json!({"size": 2})),
        with(outcome("seated", "visit3", "18:43"), json!({"size": 2})),
        with(outcome("arrived", "visit1", "19:28"), json!({"size": 4})),
        with(outcome("seated", "visit1", "19:31"), json!({"size": 4})),
        outcome("finished", "visit3", "19:55"),
        outcome("finished", "visit1", "21:05"),
    ]);
}

#[test]
fn waitwhiles_date_is_in_the_restaurants_zone() {
    let replayed = replay_file(WAITWHILE, &sample_path(WAITWHILE), "America/New_York");
    assert_eq!(replayed.outcomes[0]["starts_at"], "2031-03-08T00:00:00Z");
}

#[test]
fn waitwhiles_booking_on_the_waitlist_has_not_arrived_until_it_is_tagged() {
    let documents = [
        booking(WAITWHILE),
        waitwhile_update("18:45", json!({"state": "WAITING", "waitlistTime": on_the_day("18:45")})),
        waitwhile_update("18:58", json!({"state": "WAITING", "tags": ["ARRIVED"]})),
    ];
    replay(WAITWHILE, &documents).gave(&[
        reserved("visit1"),
        outcome("unchanged", "visit1", "18:45"),
        outcome("arrived", "visit1", "18:58"),
    ]);
}

#[test]
fn waitwhiles_tags_say_how_an_unserved_booking_ended() {
    for (tags, kind) in [
        (json!(["CANCELLED"]), "reservation_cancelled"),
        (json!([]), "reservation_cancelled"),
        (json!(["CONFIRMED", "NO-SHOW"]), "no_show"),
        (json!(["NOSHOW"]), "no_show"),
    ] {
        let documents = [booking(WAITWHILE), waitwhile_update("19:10", json!({"state": "COMPLETE", "tags": tags}))];
        replay(WAITWHILE, &documents).gave(&[reserved("visit1"), outcome(kind, "visit1", "19:10")]);
    }
}

#[test]
fn waitwhiles_deletion_cancels_the_booking() {
    let removal = json!({"id": "event2", "type": "visit.removed", "created": on_the_day("12:00")});
    replay(WAITWHILE, &[booking(WAITWHILE), with(booking(WAITWHILE), removal)])
        .gave(&[reserved("visit1"), outcome("reservation_cancelled", "visit1", "12:00")]);
}

#[test]
fn waitwhiles_walk_in_that_has_left_is_not_put_back_by_a_repeated_or_late_event() {
    let joined = waitwhile_walk_in("18:40", json!({"name": "", "phone": ""}));
    let documents = [
        joined.clone(),
        waitwhile_walk_in("18:43", json!({"state": "COMPLETE", "tags": ["CANCELLED"]})),
        joined,
        waitwhile_walk_in("18:41", json!({"partySize": 3})),
    ];
    replay(WAITWHILE, &documents).gave(&[
        json!({"type": "queued", "party_id": "visit1", "size": 2, "warning": null}),
        outcome("cancelled", "visit1", "18:43"),
        json!({"type": "rejected", "party_id": "visit1", "code": "superseded"}),
    ]);
}

#[test]
fn waitwhiles_holds_requests_blocks_and_other_events_are_skipped() {
    let other = |kind| json!({"id": kind, "type": kind, "created": on_the_day("09:00"), "data": {}});
    let documents = [
        other("message.created"),
        other("message.updated"),
        other("location-status.updated"),
        waitwhile_update("10:00", json!({"state": "PENDING"})),
        waitwhile_update("10:01", json!({"state": "DRAFT"})),
        waitwhile_update("10:02", json!({"id": "block1", "isBlock": true})),
        waitwhile_update("10:03", json!({"state": "BOOKED"})),
    ];
    replay(WAITWHILE, &documents).gave(&[outcome("reserved", "visit1", "10:03")]);
}

#[test]
fn a_failure_names_waitwhiles_field() {
    for (changes, message) in [
        (json!({"partySize": null}), "data.partySize is missing"),
        (json!({"date": null}), "data.date is missing"),
        (json!({"date": null, "state": "WAITING"}), "data.waitlistTime is missing"),
        (json!({"updated": null}), "data.updated is missing"),
        (json!({"locationId": null}), "data.locationId is missing"),
        (json!({"id": ""}), "data.id is missing"),
        (json!({"state": "DANCING"}), "data.state DANCING is not known"),
    ] {
        replay(WAITWHILE, &[waitwhile_update("10:00", changes), booking(WAITWHILE)]).failed_once_with(message);
    }
}
