//! These tests check that an event either does all that it says or is refused. It must never do more than it was
//! asked to, as it would if the rules ignored one of its fields.

use serde_json::{Value, json};

use super::stories::check;
use crate::engine::{Published, Replay};
use crate::rules::restaurant::published::EVENTS;
use crate::rules::restaurant::{Restaurant, RestaurantOutcome};

/// Returns the events that set up an evening. After them Ana is offered T1, Ben sits at T2, Cy waits, Dee has a
/// reservation, Eve has left, and T3 is blocked.
fn evening() -> Vec<Value> {
    let tables = json!([{"id": "T1", "capacity": 2}, {"id": "T2", "capacity": 4}, {"id": "T3", "capacity": 2}]);
    vec![
        json!({"type": "configure", "tables": tables, "timezone": "UTC"}),
        json!({"type": "block_table", "table_id": "T3"}),
        json!({"type": "seat", "party_id": "ben", "table_id": "T2", "size": 4}),
        json!({"type": "join", "party_id": "ana", "size": 2, "phone": "+12025550143"}),
        json!({"type": "join", "party_id": "cy", "size": 2}),
        json!({"type": "join", "party_id": "eve", "size": 2}),
        json!({"type": "cancel", "party_id": "eve"}),
        json!({"type": "reserve", "party_id": "dee", "size": 2, "starts_at": "2027-03-05T19:45"}),
    ]
}

/// Applies the evening's events and then `last`. Returns the outcomes of `last`, or `None` if it is malformed.
fn after_the_evening(last: Value) -> Option<Vec<RestaurantOutcome>> {
    let mut rules = Replay::<Restaurant>::new(0);
    let mut outcomes = Vec::new();
    for (number, mut event) in evening().into_iter().chain([last]).enumerate() {
        event["event_id"] = number.into();
        event["restaurant_id"] = "r".into();
        let event = Restaurant::decode(Some(event.to_string().as_bytes()).into()).ok()?;
        outcomes = rules.apply(event, "2027-03-05T18:00:00Z".parse().unwrap()).outcomes;
    }
    Some(outcomes)
}

/// A narrowing field limits what an event applies to, so adding one must change the outcomes or be refused. Every
/// field of the schema must be listed in `narrowing` or in `others`, so a new field fails here until it is classified.
#[test]
fn no_type_of_event_passes_over_a_field_that_would_narrow_it() {
    let narrowing = json!({
        "party_id": "nobody", "table_id": "T9", "size": 99, "starts_at": "2027-12-25T19:00", "date": "2027-12-25",
        "ends_at": "2027-12-26T19:00", "assignment_id": "another", "tables": [{"id": "T1", "capacity": 2}],
        "sections": [{"tables": ["T1"]}], "joinable": [{"tables": ["T1", "T2"]}], "reservations": {"grace_seconds": 1},
        "hold_seconds": 1, "arrival_seconds": 1, "aging_seconds": 1, "max_join_age_seconds": 1, "on_expiry": "requeue",
        "closes_at": "23:00", "cleaning": true, "mode": "observe", "expected_version": 7, "walk_in_hours": [{"from": "01:00", "until": "02:00"}],
    });
    let others = "event_id restaurant_id at type phone name timezone phone_region needs accepted quotes link_stamp \
        is_temporary reason unknown_fields status version walk_in is_row create_if_missing notes tags email \
        other_party_id private_party by_host only_if_free send_link from_door second_party reply_text key_name code \
        take_deposit booking_id payment_key method result provider_ref min_refund amount";
    let schema: Value = serde_json::from_str(EVENTS.schema).unwrap();
    for name in schema["fields"].as_array().unwrap().iter().map(|field| field["name"].as_str().unwrap()) {
        assert!(narrowing.get(name).is_some() || others.split(' ').any(|other| other == name), "{name}");
    }

    let for_party = |kind: &str, party: &str| json!({"type": kind, "party_id": party});
    let for_table = |kind: &str, table: &str| json!({"type": kind, "table_id": table});
    let mut events = vec![
        json!({"type": "join", "party_id": "zoe", "size": 2}),
        json!({"type": "resize", "party_id": "cy", "size": 1}),
        json!({"type": "reserve", "party_id": "zoe", "size": 2, "starts_at": "2027-03-06T19:00"}),
        json!({"type": "check_availability", "size": 2, "date": "2027-03-06"}),
        json!({"type": "sync_reservation", "party_id": "zoe", "status": "booked", "size": 2, "starts_at": "2027-03-06T19:00"}),
        for_party("put_back", "eve"),
        for_table("free_table", "T2"),
        for_table("block_table", "T1"),
        for_table("unblock_table", "T3"),
    ];
    events.extend(
        ["confirm", "seat", "cancel", "withdraw", "text_again", "change_party"].map(|kind| for_party(kind, "ana")),
    );
    events.extend(["arrive", "cancel_reservation", "change_reservation"].map(|kind| for_party(kind, "dee")));
    events.extend(
        ["pause", "resume", "remove", "close", "open", "pause_line", "resume_line"].map(|kind| json!({"type": kind})),
    );

    let mut ignored = Vec::new();
    for event in events {
        let plain = after_the_evening(event.clone()).unwrap();
        assert_ne!(plain[0].kind, "rejected", "{event}");
        for (field, value) in narrowing.as_object().unwrap() {
            let mut narrowed = event.clone();
            narrowed[field] = value.clone();
            if after_the_evening(narrowed).is_some_and(|outcomes| outcomes == plain) {
                ignored.push(format!("{} {field}", event["type"].as_str().unwrap()));
            }
        }
    }
    // These fields are safe to ignore. A planned end makes no difference to a cancellation, and the other events have
    // no offer or party that the field could refer to.
    let harmless = [
        "join assignment_id",
        "reserve assignment_id",
        "sync_reservation assignment_id",
        "check_availability party_id",
        "check_availability assignment_id",
        "cancel ends_at",
        "cancel_reservation ends_at",
        "change_reservation assignment_id",
    ];
    ignored.retain(|pair| !harmless.contains(&pair.as_str()));
    assert_eq!(ignored, [""; 0]);
}

#[test]
fn a_field_that_is_true_of_the_party_changes_nothing_and_a_false_one_is_refused() {
    check(
        "18:00 configure T1=2 T2=6 timezone=UTC -> configured
         18:00 join ana 6                -> queued ana, offered ana T2
         18:00 cancel ana size=2         -> rejected field_mismatch
         18:00 cancel ana table_id=T1    -> rejected field_mismatch
         18:00 cancel ana T2 6 date=2027-03-05 -> cancelled ana T2
         18:00 reserve ben 2 21:00       -> reserved ben T1
         18:00 cancel_reservation ben starts_at=2027-03-06T21:00 -> rejected field_mismatch
         18:00 cancel_reservation ben starts_at=2027-03-05T21:00 -> reservation_cancelled ben T1",
    );
}

#[test]
fn what_is_meant_for_later_or_for_a_part_is_never_done_now_or_to_all() {
    check(
        "18:00 configure T1=2 timezone=UTC -> configured
         18:00 close date=2027-12-25    -> rejected unsupported_field
         18:00 remove table_id=T1       -> rejected unsupported_field
         18:00 pause_line size=6        -> rejected unsupported_field
         18:00 join ana 2 hold_seconds=5 -> rejected unsupported_field
         18:00 join ana 2               -> queued ana, offered ana T1
         18:00 pause_line tablet_id=3   -> line_paused",
    );
}

#[test]
fn a_null_among_the_needs_is_no_need() {
    check(
        r#"18:00 configure T1=2 T2=2 sections=[{"tables":["T2"],"features":["step_free"]}] -> configured
           18:00 join ana 2 needs=["step_free",null] -> queued ana, offered ana T2
           18:00 join ben 2 needs=[null]             -> queued ben, offered ben T1"#,
    );
}

#[test]
fn a_bookings_own_end_and_zone_are_obeyed() {
    check(
        "09:00 configure T1=2 timezone=UTC -> configured
         09:00 reserve ana 2 17:00 ends_at=2027-03-05T22:00 -> reserved ana T1
         09:00 reserve ben 2 21:00 -> rejected no_availability
         09:00 reserve ben 2 16:00 timezone=America/New_York -> rejected no_availability
         09:00 reserve ben 2 17:00 timezone=America/New_York -> reserved ben T1
         09:00 reserve cy 2 12:00 ends_at=2027-03-05T11:00 -> rejected invalid_time
         09:00 seat cy T1 2 ends_at=2028-03-05T11:00 -> rejected invalid_time",
    );
}

#[test]
fn a_change_that_strands_somebody_names_them() {
    let hours =
        |days| format!(r#"timezone=UTC reservations={{"hours":[{{"days":{days},"from":"17:00","until":"22:00"}}]}}"#);
    let outcomes = check(&format!(
        "09:00 configure T1=2 {} -> configured
         09:00 reserve ana 2 starts_at=2027-03-06T19:00 -> reserved ana T1
         09:00 configure T1=2 {} -> configured with a warning
         09:00 configure T1=2 colour=red -> configured with a warning
         09:00 block_table T1 -> table_blocked T1 with a warning",
        hours(r#"["fri","sat"]"#),
        hours(r#"["fri"]"#),
    ));
    let warnings = Vec::from_iter(outcomes.iter().filter_map(|outcome| outcome.warning.as_deref()));
    let expected_words = [["outside the opening hours", "ana"], ["unknown", "colour"], ["blocked", "ana"]];
    for (warning, words) in warnings.iter().zip(expected_words) {
        assert!(words.iter().all(|word| warning.contains(word)), "{warning}");
    }
}

#[test]
fn a_link_belongs_to_one_booking_survives_a_change_of_time_and_ends_with_a_corrected_phone() {
    let outcomes = check(
        "09:00 configure T1=2 timezone=UTC -> configured
         09:00 reserve 7 2 19:00 +12025550143 accepted=true -> reserved 7 T1
         09:00 change_reservation 7 2 20:00 accepted=true   -> reserved 7 T1 (changed)
         09:00 change_reservation 7 2 20:00 +1-202-555-0143 accepted=true -> reserved 7 T1 (changed)
         09:00 change_reservation 7 2 20:00 +12025550199 accepted=true -> reserved 7 T1 (changed)
         09:00 change_reservation 7 2 19:00 +12025550143 accepted=true -> reserved 7 T1 (changed)
         09:00 cancel_reservation 7 -> reservation_cancelled 7 T1, reservation_cancelled to +12025550143
         09:00 reserve 7 2 19:00 +12025550143 accepted=true -> reserved 7 T1",
    );
    let stamps = Vec::from_iter(outcomes.iter().filter(|it| it.kind == "reserved").map(|it| it.link_stamp.unwrap()));
    // Each stamp is replaced by the index at which it first appears, so equal numbers mean the same link.
    let mut firsts = Vec::new();
    for stamp in &stamps {
        let first = stamps.iter().position(|other| other == stamp).unwrap();
        firsts.push(first);
    }
    assert_eq!(firsts, [0, 0, 0, 3, 4, 5]);
}
