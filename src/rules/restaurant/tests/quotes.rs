//! These stories check that a quote follows the seating rules. A first meal for two takes about 45 minutes.

use std::ops::Range;

use super::stories::check;

/// Runs a story, and returns the minutes that its last `queued` quotes.
#[track_caller]
fn quoted(story: &str) -> Option<i32> {
    let outcomes = check(story);
    let queued = outcomes.iter().rfind(|outcome| outcome.kind == "queued").unwrap();
    queued.wait_seconds.map(|seconds| seconds / 60)
}

#[track_caller]
fn assert_quoted(minutes: Range<i32>, story: &str) {
    let quote = quoted(story);
    assert!(quote.is_some_and(|quote| minutes.contains(&quote)), "{quote:?} is not in {minutes:?}");
}

#[test]
fn a_table_is_quoted_for_after_its_reservations_unless_a_meal_fits_before_one() {
    let story = |second_start: &str| {
        format!(
            "17:00 configure T1=2 timezone=UTC -> configured
             17:00 reserve ana 2 18:30 -> reserved ana T1
             17:00 reserve ben 2 {second_start} -> reserved ben T1
             18:00 join cy 2 -> queued cy"
        )
    };
    assert_quoted(120..121, &story("21:30"));
    assert_quoted(299..300, &story("21:29"));
}

#[test]
fn a_blocked_table_is_quoted_for_the_end_of_its_block_or_not_at_all() {
    let story = |period: &str| {
        format!(
            "17:00 configure T1=2 timezone=UTC -> configured
             17:00 block_table T1 {period} -> table_blocked T1
             18:00 join cy 2 -> queued cy"
        )
    };
    assert_quoted(75..76, &story("starts_at=2027-03-05T18:30Z ends_at=2027-03-05T19:15Z"));
    assert_eq!(quoted(&story("")), None);
}

#[test]
fn only_the_parties_and_tables_that_matter_count() {
    assert_quoted(
        38..52,
        r#"17:20 configure T1=2 T2=2 T3=2 sections=[{"tables":["T1"],"features":["patio"]}] -> configured
           17:20 seat a T2 2 -> seated a T2
           18:00 seat b T1 2 -> seated b T1
           18:00 seat c T3 2 -> seated c T3
           18:00 join zoe 2 needs=patio -> queued zoe"#,
    );
}

#[test]
fn a_party_that_has_come_for_its_reservation_is_served_first() {
    let story = |arrival: &str| {
        format!(
            "18:00 configure T1=2 timezone=UTC -> configured
             18:00 seat ana T1 2 -> seated ana T1
             {arrival}18:00 join zoe 2 -> queued zoe"
        )
    };
    assert_quoted(38..52, &story(""));
    let arrival =
        "18:00 reserve ben 2 18:05 accepted=true -> reserved ben with a warning\n18:00 arrive ben -> arrived ben\n";
    assert_quoted(80..105, &story(arrival));
}

#[test]
fn a_group_is_quoted_for_its_last_table_and_is_kept_from_later_parties() {
    let story = |last: &str| {
        format!(
            r#"17:20 configure T1=2 T2=2 joinable=[{{"tables":["T1","T2"]}}] aging_seconds=0 -> configured
               17:20 seat ana T1 2 -> seated ana T1
               18:00 seat ben T2 2 -> seated ben T2
               18:00 join cy 4 -> queued cy{last}"#
        )
    };
    assert_quoted(38..54, &story(""));
    assert_quoted(90..115, &story("\n18:00 join zoe 2 -> queued zoe"));
}

#[test]
fn an_offer_that_has_had_no_answer_for_long_is_expected_to_lapse() {
    let story = |at: &str| {
        format!(
            "18:00 configure T1=2 hold_seconds=900 -> configured
             18:00 join ana 2 -> queued ana, offered ana T1
             {at} join zoe 2 -> queued zoe"
        )
    };
    assert_quoted(38..54, &story("18:00"));
    assert_quoted(0..2, &story("18:14"));
}
