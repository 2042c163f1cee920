//! These tests plant faults in a correct history of a restaurant, and check that the audit finds each one.

use serde_json::{Value, json};

use crate::audit::{self, EvidenceOf};
use crate::engine::Published;
use crate::engine::Replay;
use crate::rules::restaurant::{Restaurant, RestaurantOutcome};
use crate::values::Time;

type Evidence = EvidenceOf<Restaurant>;

const WINDOW_MS: i64 = 10_000;

/// Returns a correct history with one input each second. The tests refer to its outcomes by these indexes:
/// 0 rejected, 1 configured, 2 queued ana, 3 offered ana, 4 queued ben, 5 queued cy, 6 cancelled cy, 7 seated dee,
/// 8 withdrawn ana, 9 seated eve, 10 finished dee, 11 finished eve, 12 offered ana, 13 cancelled ana, 14 offered ben.
fn clean_history() -> Evidence {
    let phone = "+12025550143";
    let events = [
        json!({"event_id": "a", "type": "join", "party_id": "ana", "size": 2, "phone": phone}),
        json!({"event_id": "b", "type": "configure", "tables": [{"id": "T1", "capacity": 2}]}),
        json!({"event_id": "a", "type": "join", "party_id": "ana", "size": 2, "phone": phone}),
        json!({"event_id": "c", "type": "join", "party_id": "ben", "size": 2, "phone": "none"}),
        json!({"event_id": "d", "type": "join", "party_id": "cy", "size": 2}),
        json!({"event_id": "e", "type": "cancel", "party_id": "cy"}),
        json!({"event_id": "d", "type": "join", "party_id": "cy", "size": 2}),
        json!({"event_id": "f", "type": "dance"}),
        json!({"event_id": "g", "type": "seat", "party_id": "dee", "table_id": "T1", "size": 2}),
        json!({"event_id": "h", "type": "seat", "party_id": "eve", "table_id": "T1", "size": 2}),
        json!({"event_id": "i", "type": "tick"}),
        json!({"event_id": "j", "type": "free_table", "table_id": "T1"}),
        json!({"event_id": "b", "type": "cancel", "party_id": "ana"}),
    ];
    let mut evidence = Evidence { processed_to: 13, notified_to: i64::MAX, ..Evidence::default() };
    let mut rules = Replay::<Restaurant>::new(WINDOW_MS);
    for (offset, mut event) in (0..).zip(events) {
        event["restaurant_id"] = Value::from("r");
        let value = event.to_string().into_bytes();
        let at = Time::from_ms(offset * 1000);
        let input = audit::read_input::<Restaurant>(at, Some(b"r"), Some(&value[..]).into(), audit::Route::Direct);
        evidence.inputs.records.push((offset, input));
        match Restaurant::decode(Some(&value[..]).into()).map(|event| rules.apply(event, at)) {
            Ok(effects) => {
                effects.outcomes.into_iter().for_each(|outcome| evidence.outcomes.push(outcome));
                effects.notifications.into_iter().for_each(|text| evidence.notifications.push(text));
            }
            Err(_) => evidence.dead_letters.push(offset),
        }
    }
    evidence
}

/// Plants a fault in the correct history, and returns the names of the rules that the audit finds broken.
fn broken_rules(plant: impl FnOnce(&mut Evidence)) -> Vec<&'static str> {
    let mut evidence = clean_history();
    plant(&mut evidence);
    audit::check::<Restaurant>(&evidence, WINDOW_MS).breaches.into_iter().map(|breach| breach.rule).collect()
}

fn outcome(evidence: &mut Evidence, index: usize) -> &mut RestaurantOutcome {
    &mut evidence.outcomes.records[index].1
}

/// Returns a fault that appends an offer of `table` to `party`. Its other fields are copied from the offer to Ben.
fn extra_offer(party: &str, table: &str) -> impl FnOnce(&mut Evidence) {
    move |evidence| {
        let planted = RestaurantOutcome {
            party_id: Some(party.into()),
            table_id: Some(table.into()),
            assignment_id: Some("new".into()),
            ..outcome(evidence, 14).clone()
        };
        evidence.outcomes.push(planted);
    }
}

/// Inserts an outcome about T1 for each pair of a kind and a party, and returns the rules that are then broken.
/// The outcomes go before the last one, which offers T1 to Ben at 12 seconds.
fn broken_by_inserting(kinds_and_parties: &[(&str, &str)]) -> Vec<&'static str> {
    let mut rules = broken_rules(|evidence| {
        for &(kind, party) in kinds_and_parties {
            let planted = RestaurantOutcome {
                kind: kind.into(),
                party_id: Some(party.into()),
                starts_at: (!kind.starts_with("table_")).then_some(Time::EPOCH),
                ends_at: Some(Time::from_ms(60_000)),
                ..outcome(evidence, 3).clone()
            };
            let last = evidence.outcomes.records.len() - 1;
            evidence.outcomes.records.insert(last, (99, planted));
        }
    });
    // No input asked for the inserted outcomes. The audit notices that too, but it is not the fault under test.
    rules.retain(|rule| !matches!(*rule, "input_answered_twice" | "outcome_without_input"));
    rules
}

#[test]
fn a_clean_history_passes() {
    let evidence = clean_history();
    let findings = audit::check::<Restaurant>(&evidence, WINDOW_MS);
    assert_eq!((evidence.outcomes.records.len(), evidence.notifications.records.len()), (15, 3));
    assert_eq!((findings.breaches.len(), findings.pending, findings.beyond_retention), (0, 0, 0), "{findings:?}");
}

#[test]
fn a_lost_outcome_or_dead_letter_is_caught() {
    assert_eq!(broken_rules(|it| drop(it.outcomes.records.remove(6))), ["input_unanswered"]);
    assert_eq!(broken_rules(|it| it.dead_letters.records.clear()), ["input_unanswered"]);
    assert_eq!(broken_rules(|it| it.outcomes.records.truncate(13)), ["input_unanswered"]);
}

#[test]
fn a_lost_outcome_is_caught_with_no_committed_offset() {
    let plant = |it: &mut Evidence| {
        it.processed_to = 0;
        it.outcomes.records.remove(6);
    };
    assert_eq!(broken_rules(plant), ["input_unanswered"]);
}

#[test]
fn input_that_is_yet_to_be_processed_is_only_counted() {
    let mut evidence = Evidence { processed_to: 12, ..clean_history() };
    evidence.outcomes.records.truncate(13);
    let findings = audit::check::<Restaurant>(&evidence, WINDOW_MS);
    assert_eq!((findings.breaches.len(), findings.pending), (0, 1));
}

#[test]
fn a_reading_that_ends_inside_a_transaction_is_no_breach() {
    let mut evidence = Evidence { processed_to: 0, notified_to: 0, ..clean_history() };
    evidence.outcomes.records.truncate(10);
    assert_eq!(audit::check::<Restaurant>(&evidence, WINDOW_MS).breaches.len(), 0);
}

#[test]
fn a_second_answer_is_caught() {
    let repeat_outcome = |it: &mut Evidence| it.outcomes.records.push(it.outcomes.records[5].clone());
    assert_eq!(broken_rules(repeat_outcome), ["input_answered_twice"]);
    assert_eq!(broken_rules(|it| it.dead_letters.push(7)), ["input_answered_twice"]);
    assert_eq!(broken_rules(|it| it.dead_letters.push(5)), ["outcome_without_input"]);
}

#[test]
fn an_answer_of_the_wrong_kind_is_caught() {
    assert_eq!(broken_rules(|it| outcome(it, 6).kind = "finished".into()), ["input_unanswered"]);
}

#[test]
fn a_table_with_two_parties_is_caught() {
    assert_eq!(broken_rules(|it| drop(it.outcomes.records.remove(10))), ["table_given_twice"]);
    let plant = |it: &mut Evidence| {
        outcome(it, 6).kind = "rejected".into();
        extra_offer("cy", "T1")(it);
    };
    assert_eq!(broken_rules(plant), ["table_given_twice"]);
}

#[test]
fn a_party_with_two_places_is_caught() {
    assert_eq!(broken_rules(extra_offer("ben", "T2")), ["party_in_two_places"]);
    assert_eq!(broken_rules(|it| outcome(it, 5).party_id = Some("ben".into())), ["party_in_two_places"]);
}

#[test]
fn a_cancelled_party_with_a_table_is_caught() {
    assert_eq!(broken_rules(extra_offer("cy", "T2")), ["absent_party_has_table"]);
    let not_a_walk_in = |it: &mut Evidence| it.inputs.records[8].1.event.as_mut().unwrap().details.is_walk_in = false;
    assert_eq!(broken_rules(not_a_walk_in), ["absent_party_has_table"]);
}

#[test]
fn a_missing_repeated_or_stray_text_is_caught() {
    assert_eq!(broken_rules(|it| drop(it.notifications.records.remove(0))), ["text_missing"]);
    assert_eq!(
        broken_rules(|it| it.notifications.records.push(it.notifications.records[0].clone())),
        ["text_repeated"]
    );
    let wrong_table = |it: &mut Evidence| it.notifications.records[2].1.table_id = Some("T9".into());
    assert_eq!(broken_rules(wrong_table), ["text_without_offer", "text_missing"]);
}

#[test]
fn only_a_warning_about_the_phone_means_that_no_text_is_due() {
    let warn = |words: &'static str| move |evidence: &mut Evidence| outcome(evidence, 2).warning = Some(words.into());
    assert_eq!(broken_rules(warn("this event is 66 minutes old")), [""; 0]);
    assert_eq!(broken_rules(warn("its phone is unusable")), ["text_without_offer"; 2]);
}

#[test]
fn a_table_that_is_booked_twice_or_offered_out_of_turn_is_caught() {
    assert_eq!(
        broken_by_inserting(&[("reserved", "x"), ("reserved", "y")]),
        ["table_booked_twice", "table_was_booked"]
    );
    assert_eq!(
        broken_by_inserting(&[("reserved", "x"), ("reservation_cancelled", "x"), ("reminded", "x")]),
        ["reminder_without_reservation"]
    );
    assert_eq!(broken_by_inserting(&[("table_blocked", "x"), ("table_reset", "x")]), ["table_was_aside"]);
    let in_a_group = |it: &mut Evidence| {
        outcome(it, 6).kind = "rejected".into();
        extra_offer("cy", "T0+T1")(it);
        outcome(it, 15).table_ids = Some(vec!["T0".into(), "T1".into()]);
    };
    assert_eq!(broken_rules(in_a_group), ["table_given_twice"]);
}

#[test]
fn a_reused_assignment_id_is_caught() {
    let plant = |it: &mut Evidence| outcome(it, 14).assignment_id = outcome(it, 12).assignment_id.clone();
    assert!(broken_rules(plant).contains(&"assignment_id_reused"));
}

#[test]
fn retention_alone_is_never_a_breach() {
    for inputs in 0..=13 {
        for outcomes in 0..=15 {
            for texts in 0..=3 {
                let rules = broken_rules(|it| {
                    it.inputs.trim(inputs);
                    it.outcomes.trim(outcomes);
                    it.notifications.trim(texts);
                    it.dead_letters.trim(texts % 2);
                });
                assert!(rules.is_empty(), "{rules:?} without {inputs} inputs, {outcomes} outcomes and {texts} texts");
            }
        }
    }
}
