//! These stories test a night as it really goes: mistakes and their corrections, and guests who come early or late.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::stories::check;
use crate::engine::{Published, Replay};
use crate::rules::restaurant::figures::{self, Figure};
use crate::rules::restaurant::view::RestaurantView;
use crate::rules::restaurant::{Restaurant, RestaurantOutcome};

/// Returns the figures that are not zero.
pub fn figures_of(outcomes: &[RestaurantOutcome]) -> BTreeMap<Figure, i64> {
    let mut sums = BTreeMap::new();
    for outcome in outcomes {
        figures::count(outcome, |figure, change| *sums.entry(figure).or_default() += change);
    }
    sums.retain(|_, sum| *sum != 0);
    sums
}

#[test]
fn a_swap_calls_nobody_and_counts_nobody_twice() {
    let outcomes = check(
        "12:00 configure T1=2 T2=2 -> configured
         19:00 seat a T1 2 -> seated a T1
         19:00 seat b T2 1 -> seated b T2
         19:01 join c 2 +447700900123 -> queued c
         19:05 swap_tables a other_party_id=b -> swapped a, seated a T2 (swapped), seated b T1 (swapped)
         19:06 swap_tables a other_party_id=c -> rejected not_seated
         19:06 swap_tables a other_party_id=d -> rejected unknown_party
         19:04 free_table T1 -> rejected stale_signal",
    );
    assert_eq!(figures_of(&outcomes), [(Figure::Joins, 1), (Figure::Seatings, 2), (Figure::Covers, 3)].into());
}

#[test]
fn the_figures_follow_every_correction() {
    let outcomes = check(
        r#"12:00 configure T1=2 T2=2 T3=4 timezone=UTC mode=suggest joinable=[{"tables":["T1","T2"]}] -> configured
         13:00 reserve late 2 19:00 -> reserved late T1, suggested
         13:00 reserve gone 2 19:00 -> reserved gone T2, suggested
         13:01 cancel_reservation gone -> reservation_cancelled gone T2, suggested
         13:02 put_back gone   -> reserved gone T2, suggested
         19:20 join ana 2      -> no_show late T1, no_show gone T2, suggested, queued ana, suggested
         19:21 cancel ana      -> cancelled ana, suggested
         19:22 put_back ana    -> put_back ana, suggested
         19:23 call ana        -> offered ana T1 (called), suggested
         19:30 seat ana T1     -> expired ana T1, suggested, seated ana T1, suggested
         19:31 free_table T1   -> finished ana T1, suggested
         19:32 put_back ana    -> seated ana T1, suggested
         19:33 resize ana 4    -> resized ana T1, suggested
         19:34 seat ana T2+T1  -> seated ana T1+T2, suggested
         19:35 seat late T3 3  -> seated late T3, suggested
         19:36 seat late T2    -> seated late T2, finished ana T1+T2, suggested
         19:37 seat ana T3 4   -> seated ana T3, suggested
         19:38 join twice 2    -> queued twice, suggested
         19:39 cancel twice by_host=true -> cancelled twice (host), suggested"#,
    );
    let expected = [(Figure::Joins, 2), (Figure::Seatings, 2), (Figure::Covers, 7), (Figure::NoShows, 1)];
    assert_eq!(figures_of(&outcomes), expected.into());
}

#[test]
fn a_meal_that_was_ended_by_accident_gets_its_table_back_unless_another_has_sat_down() {
    check(
        "18:00 configure T1=2 T2=2 -> configured
         18:00 block_table T2      -> table_blocked T2
         18:00 seat ana T1 2       -> seated ana T1
         18:01 join ben 2 +12025550143 -> queued ben
         18:10 free_table T1       -> finished ana T1, offered ben T1, table_ready to +12025550143
         18:10 put_back ana        -> seated ana T1, withdrawn ben T1, offer_withdrawn to +12025550143
         18:20 free_table T1       -> finished ana T1, offered ben T1, table_ready to +12025550143
         18:21 seat ben            -> seated ben T1
         18:22 put_back ana        -> rejected table_not_free
         18:22 put_back ana T2     -> seated ana T2",
    );
}

#[test]
fn a_booking_that_has_checked_in_keeps_its_table() {
    check(
        "12:00 configure T1=2 timezone=UTC -> configured
         13:00 reserve r1 2 19:00 -> reserved r1 T1
         18:58 arrive r1          -> arrived r1, offered r1 T1
         19:30 seat r1            -> seated r1 T1",
    );
}

#[test]
fn a_no_show_who_turns_up_gets_the_next_table_that_suits() {
    check(
        "12:00 configure T1=2 timezone=UTC -> configured
         13:00 reserve r1 2 19:00 -> reserved r1 T1
         19:00 join ana 2         -> queued ana
         19:00 join ben 2         -> queued ben
         19:16 arrive r1          -> no_show r1 T1, offered ana T1, arrived r1
         19:17 put_back r1        -> rejected party_already_active
         19:18 cancel ana         -> cancelled ana T1, offered r1 T1",
    );
}

#[test]
fn coming_early_passes_nobody_until_a_quarter_of_an_hour_before() {
    check(
        "17:00 configure T1=2 timezone=UTC -> configured
         17:00 seat x T1 2         -> seated x T1
         17:01 join old 2          -> queued old
         17:45 reserve new 2 19:40 -> reserved new T1
         17:45 arrive new          -> arrived new
         17:45 join later 2        -> queued later
         17:46 free_table T1       -> finished x T1, offered old T1
         17:47 cancel old          -> cancelled old T1, offered new T1",
    );
}

#[test]
fn a_booking_moves_when_a_walk_in_takes_its_table_or_else_the_host_is_told() {
    check(
        "12:00 configure T1=2 T2=2 timezone=UTC -> configured
         13:00 reserve r1 2 19:00 -> reserved r1 T1
         18:30 seat ana T1 2      -> seated ana T1, reserved r1 T2 (moved)
         18:31 seat ben T2 2      -> seated ben T2 with a warning
         18:50 free_table T1      -> finished ana T1, reserved r1 T1 (moved)",
    );
}

#[test]
fn a_cancelled_booking_comes_back_with_its_link_if_there_is_room() {
    let outcomes = check(
        "12:00 configure T1=2 timezone=UTC -> configured
         13:00 reserve r1 2 starts_at=2027-03-09T19:00 phone=+12025550143 accepted=true -> reserved r1 T1
         13:01 cancel_reservation r1 -> reservation_cancelled r1 T1, reservation_cancelled to +12025550143
         13:02 reserve r2 2 starts_at=2027-03-09T19:00 -> reserved r2 T1
         13:03 put_back r1           -> rejected no_availability
         13:04 cancel_reservation r2 -> reservation_cancelled r2 T1
         13:05 put_back r1           -> reserved r1 T1, reservation_confirmed to +12025550143
         13:05+1 put_back r2         -> rejected nothing_to_put_back",
    );
    assert_eq!(outcomes[1].link_stamp, outcomes[6].link_stamp);
}

#[test]
fn a_withdrawn_party_is_not_texted_again_at_once_and_does_not_lose_its_turn() {
    check(
        "18:00 configure T1=2 T2=2 T3=2 -> configured
         18:00 seat zoe T3 2 -> seated zoe T3
         18:00 join ana 2 +12025550143 -> queued ana, offered ana T1, table_ready to +12025550143
         18:01 withdraw ana  -> withdrawn ana T1 (host), table_set_aside T1, offer_withdrawn to +12025550143
         18:04 withdraw ana  -> offered ana T2, withdrawn ana T2 (host), table_set_aside T2, table_ready to +12025550143, offer_withdrawn to +12025550143
         18:04 join ben 2    -> queued ben
         18:05 free_table T3 -> finished zoe T3, offered ana T3, table_ready to +12025550143",
    );
}

#[test]
fn a_guest_is_texted_a_link_once_and_again_at_a_corrected_number() {
    let outcomes = check(
        "18:00 configure T1=2 -> configured
         18:00 join ana 2 +12025550101 send_link=true from_door=true -> queued ana, offered ana T1, table_ready to +12025550101
         18:00 join ben 2 +12025550101 send_link=true from_door=true -> rejected phone_in_line
         18:00 join ben 2 +12025550101 send_link=true from_door=true second_party=true -> queued ben, joined to +12025550101
         18:01 change_party ben name=Ben notes=nuts -> corrected ben
         18:01 change_party ben phone=+12025550102  -> corrected ben, joined to +12025550102
         18:02 change_party ana phone=+12025550103  -> corrected ana T1, table_still_held to +12025550103
         18:06 report_reply ana reply_text=sorry    -> expired ana T1, offered ben T1, replied ana, hold_lapsed to +12025550103, table_ready to +12025550102",
    );
    assert_eq!([outcomes[5].link_stamp.is_some(), outcomes[6].link_stamp.is_some()], [false, true]);
}

#[test]
fn a_wait_ends_by_itself_after_six_hours() {
    check(
        "12:00   configure T1=2 -> configured
         21:00   seat a T1 2    -> seated a T1
         21:30   join b 2 +447700900124 -> queued b
         03:30+1 resize b 1     -> resized b
         03:31+1 put_back b     -> cancelled b (abandoned), rejected nothing_to_put_back
         07:00+1 free_table T1  -> finished a T1",
    );
}

#[test]
fn a_private_party_has_the_room_or_its_section_until_its_end() {
    let outcomes = check(
        r#"12:00 configure T1=2 T2=2 T3=4 timezone=UTC sections=[{"tables":["T1","T2"],"features":["patio"]}] -> configured
         13:00 reserve big 30 19:00 accepted=true ends_at=2027-03-05T23:00 -> reserved big T3 with a warning
         13:01 reserve r2 2 22:00 -> rejected no_availability
         13:02 reserve r2 2 15:00 -> reserved r2 T1
         13:03 reserve tea 4 15:00 private_party=true needs=patio -> rejected no_availability
         13:04 reserve tea 4 15:00 private_party=true needs=patio accepted=true -> reserved tea T1, reserved r2 T3 (moved)
         13:05 cancel_reservation tea -> reservation_cancelled tea T1
         19:00 join ana 2 -> no_show r2 T3, queued ana
         19:40 arrive big -> arrived big, offered big T3
         19:41 seat big   -> seated big T3
         22:59 call ana T1 -> rejected table_not_free
         23:01 tick       -> offered ana T1"#,
    );
    assert_eq!(outcomes[1].table_ids, Some(vec!["T1".into(), "T2".into(), "T3".into()]));
}

#[test]
fn a_snapshot_does_not_turn_a_section_into_the_room() {
    check(
        r#"12:00 configure T1=2 T2=2 timezone=UTC sections=[{"tables":["T1"],"features":["patio"]}] -> configured
         13:00 reserve tea 2 19:00 private_party=true needs=patio -> reserved tea T1
         13:00 reserve ana 2 19:00 -> reserved ana T2
         14:00 sync_reservation tea booked 1 19:00  -> reserved tea T1 (changed)
         19:00 sync_reservation tea arrived 1 19:00 -> arrived tea, offered tea T1"#,
    );
}

#[test]
fn joined_tables_may_gain_seats_or_have_a_capacity_of_their_own() {
    check(
        r#"09:00 configure T1=4 T2=4 T3=2 T4=2 joinable=[{"tables":["T1","T2"],"lost_seats":-2},{"tables":["T3","T4"],"capacity":6}] -> configured
         09:00 join a 10 -> queued a, offered a T1+T2
         09:00 join b 6  -> queued b, offered b T3+T4"#,
    );
}

#[test]
fn a_party_is_told_the_same_wait_before_and_after_it_joins() {
    let (mut rules, now) = (Replay::<Restaurant>::new(0), "2027-03-05T19:00Z".parse().unwrap());
    let play = |rules: &mut Replay<Restaurant>, mut event: Value| {
        (event["restaurant_id"], event["event_id"]) = ("r".into(), event["type"].clone());
        rules.apply(Restaurant::decode(Some(event.to_string().as_bytes()).into()).unwrap(), now).outcomes
    };
    play(&mut rules, json!({"type": "configure", "tables": [{"id": "T1", "capacity": 2}]}));
    play(&mut rules, json!({"type": "seat", "party_id": "zoe", "size": 2, "table_id": "T1"}));
    let restaurant = rules.machine("r").unwrap();
    let view = RestaurantView { restaurant, now, has_opted_out: &|_| false, public_id: &|_| "".into(), next_serial: 2 };
    let before = json!(view.prospect(2, &[]).ok().unwrap());
    let after = json!(play(&mut rules, json!({"type": "join", "party_id": "ana", "size": 2}))[0]);
    for field in ["wait_seconds", "min_wait_seconds", "max_wait_seconds"] {
        assert_eq!(before["quote"][field].as_u64().unwrap(), after[field].as_u64().unwrap(), "{field}");
    }
}
