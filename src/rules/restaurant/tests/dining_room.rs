//! These stories test reservations, joined tables and the host's actions. Each begins on Friday, 5 March 2027.

use super::stories::check;
use crate::rules::restaurant::RestaurantOutcome;

/// With this setting, a party of two is expected to keep its table for two hours.
const TWO_HOURS: &str = r#"reservations={"turn_times":[{"up_to":2,"seconds":7200}]}"#;

/// Returns the available times that an outcome lists, in UTC and in the form `03-27T23:30`.
fn available_times(outcome: &RestaurantOutcome) -> Vec<String> {
    outcome.times.iter().flatten().map(|time| time.to_string()[5..16].to_owned()).collect()
}

/// Returns the position in line and the wait in minutes that an outcome quotes.
fn position_and_minutes(outcome: &RestaurantOutcome) -> (Option<i32>, Option<i32>) {
    (outcome.position, outcome.wait_seconds.map(|seconds| seconds / 60))
}

#[test]
fn a_booking_may_touch_another_and_never_overlap_it() {
    check(&format!(
        "09:00 configure T1=2 timezone=UTC {TWO_HOURS} -> configured
         09:00 reserve ana 2 16:00 -> reserved ana T1
         09:00 reserve ben 2 14:01 -> rejected no_availability
         09:00 reserve ben 2 17:59 -> rejected no_availability
         09:00 reserve ben 2 14:00 -> reserved ben T1
         09:00 reserve cy 2 18:00  -> reserved cy T1
         09:00 reserve cy 2 21:00  -> rejected already_reserved
         09:00 reserve dee 2 08:00 -> rejected invalid_time
         09:00 change_reservation ana 2 16:30 -> rejected no_availability
         09:00 cancel_reservation cy          -> reservation_cancelled cy T1
         09:00 change_reservation ana 2 16:30 -> reserved ana T1 (changed)
         09:00 reserve dee 2 17:00 accepted=true -> reserved dee with a warning"
    ));
}

#[test]
fn a_booking_takes_the_table_that_wastes_least_within_the_covers_and_hours() {
    check(
        r#"09:00 configure T1=6 T2=4 T3=2 T4=2 timezone=UTC sections=[{"tables":["T3"],"walk_in_only":true}] reservations={"covers_per_quarter_hour":5,"hours":[{"from":"17:00","until":"21:00"}]} -> configured
           09:00 reserve ana 2 19:00 -> reserved ana T4
           09:00 reserve ben 2 19:14 -> reserved ben T2
           09:00 reserve cy 2 19:10  -> rejected no_availability
           09:00 reserve cy 2 21:01  -> rejected no_availability
           09:00 reserve cy 2 19:15  -> reserved cy T1
           09:00 configure T1=6 T2=4 -> rejected table_booked
           09:00 configure T1=6 T2=4 T3=2 -> configured, reserved ana T3 (moved)"#,
    );
}

#[test]
fn a_walk_in_never_gets_a_table_that_a_booking_will_need_and_a_no_show_frees_it() {
    check(&format!(
        "09:00    configure T1=2 timezone=UTC {TWO_HOURS} -> configured
         09:00    reserve ana 2 19:00 +12025550143 -> reserved ana T1, reservation_confirmed to +12025550143
         09:00    reserve zoe 2 21:00 +12025550199 -> reserved zoe T1, reservation_confirmed to +12025550199
         09:00    cancel_reservation zoe -> reservation_cancelled zoe T1, reservation_cancelled to +12025550199
         16:59    arrive ana -> reminded ana T1, rejected too_early, reservation_reminder to +12025550143
         17:00    join ben 2 -> queued ben, offered ben T1
         17:00:01 join cy 2  -> queued cy
         17:00:01 cancel ben -> cancelled ben T1
         19:15    tick       ->
         19:15:01 arrive ana -> no_show ana T1, offered cy T1, arrived ana"
    ));
}

#[test]
fn a_booked_party_whose_table_overruns_goes_to_the_front_and_a_late_one_keeps_its_table() {
    check(&format!(
        "09:00 configure T1=2 T2=4 timezone=UTC {TWO_HOURS} -> configured
         09:00 reserve ana 2 19:00 -> reserved ana T1
         09:00 reserve zoe 2 21:00 -> reserved zoe T1
         09:00 reserve yan 2 23:00 -> reserved yan T1
         17:00 seat ben T1 2 -> seated ben T1
         17:00 seat cy T2 4  -> seated cy T2
         18:00 join dee 4    -> queued dee
         19:00 arrive ana    -> arrived ana
         19:05 free_table T2 -> finished cy T2, offered ana T2
         19:06 seat ana      -> seated ana T2
         19:10 free_table T1 -> finished ben T1
         21:10 arrive zoe    -> arrived zoe, offered zoe T1
         21:10 seat yan T2   -> seated yan T2, finished ana T2"
    ));
}

#[test]
fn a_booking_keeps_its_table_until_it_sits_down() {
    check(
        "09:00 configure T1=2 timezone=UTC -> configured
         09:00 reserve ana 2 19:00 -> reserved ana T1
         18:30 arrive ana size=9   -> rejected party_too_large
         18:30 arrive ana          -> arrived ana, offered ana T1
         18:30 join ben 2          -> queued ben
         18:31 withdraw ana        -> withdrawn ana T1 (host), table_set_aside T1
         18:32 reset_table T1      -> table_reset T1, offered ana T1",
    );
}

#[test]
fn an_overbooking_and_a_booking_at_a_blocked_table_get_a_table_when_there_is_one() {
    check(
        r#"09:00 configure T1=2 T2=2 timezone=UTC reservations={"hours":[{"from":"00:00","until":"24:00"}]} -> configured
           09:00 reserve ana 2 19:00 -> reserved ana T1
           09:00 block_table T1      -> table_blocked T1, reserved ana T2 (moved)
           09:00 reserve ben 2 19:00 accepted=true -> reserved ben with a warning
           09:00 cancel_reservation ana -> reservation_cancelled ana T2, reserved ben T2 (moved)
           09:00 reserve cy 2 22:00 needs=patio table_id=T2 -> rejected no_availability"#,
    );
}

#[test]
fn a_booked_party_whose_group_is_blocked_has_another_kept_for_it() {
    check(
        r#"09:00 configure T1=2 T2=2 T3=2 T4=2 timezone=UTC joinable=[{"tables":["T1","T2"]},{"tables":["T3","T4"]}] -> configured
           09:00 reserve big 4 18:00 -> reserved big T1+T2
           17:30 seat a T3 2         -> seated a T3
           17:30 seat b T4 2         -> seated b T4
           17:31 block_table T1+T2   -> table_blocked T1+T2 with a warning
           18:00 arrive big          -> arrived big
           18:01 join c 2            -> queued c
           18:10 free_table T3       -> finished a T3
           18:20 free_table T4       -> finished b T4, offered big T3+T4"#,
    );
}

#[test]
fn local_times_hold_across_midnight_and_a_change_of_the_clocks() {
    let outcomes = check(
        r#"09:00 configure T1=2 timezone=Europe/London reservations={"hours":[{"days":["sat"],"from":"23:30","until":"02:15"}]} -> configured
           09:00 reserve ana 2 starts_at=2027-04-04T00:30 -> reserved ana T1
           09:00 reserve ben 2 starts_at=2027-04-03T00:30 -> rejected no_availability
           09:00 reserve ben 2 starts_at=2027-03-28T01:30 -> rejected invalid_time
           09:00 reserve ben 2 starts_at=2027-10-31T01:30 -> rejected invalid_time
           09:00 reserve ben 2 starts_at=2027-10-31T01:30+00:00 -> reserved ben T1
           09:00 check_availability date=2027-03-27 size=2 -> availability
           09:00 check_availability date=2027-04-03 size=2 -> availability
           09:00 configure T1=2 -> configured
           09:00 reserve cy 2 19:00 -> rejected invalid_time"#,
    );
    assert_eq!(outcomes[1].starts_at.unwrap().to_string(), "2027-04-03T23:30:00Z");
    let message = |index: usize| outcomes[index].message.as_deref().unwrap();
    assert!(message(3).contains("does not exist"));
    assert!(message(4).contains("occurs twice"));
    assert!(message(9).contains("no timezone"));
    let short_night = available_times(&outcomes[6]);
    assert_eq!((short_night.len(), &*short_night[0], &*short_night[7]), (8, "03-27T23:30", "03-28T01:15"));
    assert_eq!(available_times(&outcomes[7]), ["04-04T01:00", "04-04T01:15"]);
}

#[test]
fn one_table_comes_before_any_group_and_a_group_is_held_and_freed_as_one() {
    let outcomes = check(
        r#"18:00 configure T1=2 T2=2 T3=4 T4=6 joinable=[{"tables":["T1","T2","T3"]}] -> configured
           18:00 join ana 9    -> rejected party_too_large
           18:00 join ana 5    -> queued ana, offered ana T4
           18:00 join ben 5    -> queued ben, offered ben T2+T3
           18:00 join cy 3     -> queued cy
           18:01 seat ben      -> seated ben T2+T3
           18:01 seat cy T3 accepted=false -> rejected table_not_free
           18:02 free_table T2 -> finished ben T2+T3, offered cy T3
           18:02 join dee 1    -> queued dee, offered dee T1
           18:03 seat eve T1+T2+T3 8 -> seated eve T1+T2+T3, withdrawn dee T1 (displaced), withdrawn cy T3 (displaced)
           18:03 configure T1=2 T2=2 T3=4 T4=6 -> rejected table_in_use"#,
    );
    assert_eq!(outcomes[5].table_ids, Some(vec!["T2".into(), "T3".into()]));
}

#[test]
fn an_aged_large_party_gets_its_group_although_the_tables_come_free_one_at_a_time() {
    check(
        r#"18:00 configure T1=2 T2=2 T3=2 joinable=[{"tables":["T1","T2"]}] -> configured
           18:00 seat a T1 2   -> seated a T1
           18:00 seat b T2 2   -> seated b T2
           18:00 seat c T3 2   -> seated c T3
           18:00 join big 4    -> queued big
           18:01 join d 2      -> queued d
           18:01 join e 2      -> queued e
           18:01 join f 2      -> queued f
           18:10 free_table T1 -> finished a T1, offered d T1
           18:11 seat d        -> seated d T1
           18:31 free_table T2 -> finished b T2
           18:32 free_table T3 -> finished c T3, offered e T3
           18:33 free_table T1 -> finished d T1, offered big T1+T2"#,
    );
}

#[test]
fn needs_and_a_minimum_size_narrow_the_tables() {
    check(
        r#"18:00 configure T1=2 T2=4 T3=6 sections=[{"tables":["T2","T3"],"features":["Step-free"]},{"tables":["T3"],"min_size":4}] -> configured
           18:00 join ana 2 needs=patio     -> rejected no_suitable_table
           18:00 join ana 2 needs=step_free -> queued ana, offered ana T2
           18:00 join ben 2 needs=step_free -> queued ben
           18:00 configure T1=2 T2=4 T3=6 sections=[{"tables":["T1"],"features":["patio","step_free"]}] -> configured, offered ben T1"#,
    );
}

#[test]
fn in_suggest_mode_only_the_host_makes_offers() {
    let outcomes = check(
        "18:00 configure T1=2 T2=4 mode=suggest -> configured
         18:00 join ana 2 +12025550143 -> queued ana, suggested
         18:00 join ben 2  -> queued ben, suggested
         18:00 call ben    -> offered ben T1 (called), suggested
         18:00 call ben    -> rejected not_waiting
         18:00 call ana T1 -> rejected table_not_free
         18:00 call ana T2 -> offered ana T2 (called), suggested, table_ready to +12025550143",
    );
    let pairs = outcomes[4].suggestions.iter().flatten().map(|it| format!("{} {}", it.party_id, it.table_id));
    assert_eq!(Vec::from_iter(pairs), ["ana T1", "ben T2"]);
}

#[test]
fn a_party_keeps_its_place_through_a_new_size_a_withdrawal_and_a_mistake() {
    check(
        "18:00 configure T1=2 T2=4     -> configured
         18:00 block_table T2          -> table_blocked T2
         18:00 join ana 2 +12025550143 -> queued ana, offered ana T1, table_ready to +12025550143
         18:00 text_again ana          -> texted ana T1, table_still_held to +12025550143
         18:01 withdraw ana            -> withdrawn ana T1 (host), table_set_aside T1, offer_withdrawn to +12025550143
         18:01 join ben 4              -> queued ben
         18:01 cancel ana              -> cancelled ana
         18:31 put_back ana            -> put_back ana
         18:31 resize ana 5            -> rejected party_too_large
         18:31 resize ana 4            -> resized ana
         18:31 unblock_table T2        -> table_unblocked T2, offered ana T2, table_ready to +12025550143
         18:37 text_again ben          -> expired ana T2, offered ben T2, rejected no_phone, hold_lapsed to +12025550143
         19:06:01 put_back ana         -> expired ben T2, rejected nothing_to_put_back
         19:07 resize ben 2            -> rejected unknown_party
         19:07 put_back ben            -> put_back ben, offered ben T2",
    );
}

#[test]
fn closing_tells_those_who_wait_and_leaves_a_clean_floor() {
    check(
        "18:00 configure T1=2 T2=2 cleaning=true closes_at=02:00 timezone=Europe/Paris -> configured
         18:00 seat ana T1 2  -> seated ana T1
         18:00 seat ben T2 2  -> seated ben T2
         21:01 join cy 2 +12025550143 -> queued cy
         22:00 free_table T1  -> finished ana T1, table_set_aside T1
         22:00 pause_line     -> line_paused
         22:00 join dee 2     -> rejected line_paused
         01:00+1 tick         ->
         01:01+1 tick         -> closed, cancelled cy (closed), finished ben T2 (closed), closed_for_the_night to +12025550143
         18:00+5 join dee 2   -> queued dee, offered dee T1
         18:01+5 seat dee     -> seated dee T1
         18:02+5 free_table T1 -> finished dee T1, table_set_aside T1
         18:03+5 reset_table T1 -> table_reset T1
         18:04+5 close        -> closed",
    );
}

#[test]
fn a_quote_has_a_position_and_grows_with_the_line_unless_it_is_turned_off() {
    let joins: String = (0..120).map(|party| format!("\n18:00 join p{party} 2 -> queued p{party}")).collect();
    let outcomes = check(&format!(
        "18:00 configure T1=2 -> configured\n18:00 join ana 2 -> queued ana, offered ana T1{joins}
         18:00 configure T1=2 quotes=false -> configured\n18:00 join zoe 2 -> queued zoe"
    ));
    let quote = |index: usize| position_and_minutes(&outcomes[index]);
    assert_eq!([quote(1), quote(124)], [(Some(1), Some(0)), (None, None)]);
    for ahead in [0, 9, 119] {
        let (position, minutes) = quote(3 + ahead as usize);
        assert!(
            position == Some(ahead + 1) && (40..56).contains(&(minutes.unwrap() / (ahead + 1))),
            "{minutes:?} behind {ahead}"
        );
    }
}
