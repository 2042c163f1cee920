//! These stories test `sync_reservation`.

use super::stories::check;

#[test]
fn a_snapshot_makes_changes_and_cancels_as_a_fact_and_texts_nobody() {
    check(
        "12:00 configure T1=2 T2=4 timezone=UTC -> configured
         13:00 sync_reservation ana booked 2 19:00 +12025550101 -> reserved ana T1
         13:01 sync_reservation ana booked 2 19:00 +12025550101 -> unchanged ana
         13:20 sync_reservation ana booked 4 21:00              -> reserved ana T2 (changed)
         13:10 sync_reservation ana booked 2 18:00              -> rejected superseded
         13:30 sync_reservation ben booked 4 21:00              -> reserved ben with a warning
         13:40 sync_reservation cy booked 2 21:00 table_id=X9   -> reserved cy T1 with a warning
         13:50 sync_reservation ana cancelled                   -> reservation_cancelled ana T2, reserved ben T2 (moved)
         13:51 sync_reservation ana Canceled                    -> unchanged ana
         13:55 sync_reservation di cancelled                    -> unchanged di
         13:54 sync_reservation di booked 2 19:00               -> rejected superseded
         14:00 sync_reservation cy booked 2 12:00               -> reservation_cancelled cy T1 (passed)
         14:01 sync_reservation ed booked 2 12:00               -> unchanged ed with a warning
         14:02 sync_reservation ben no-show                     -> no_show ben T2",
    );
}

#[test]
fn a_snapshot_that_is_not_accepted_is_a_request() {
    check(
        "12:00 configure T1=2 timezone=UTC -> configured
         13:00 sync_reservation ana booked 2 19:00 +12025550101 accepted=false -> reserved ana T1, reservation_confirmed to +12025550101
         13:01 sync_reservation ana booked 2 19:00 +12025550101 accepted=false -> unchanged ana
         13:02 sync_reservation ben booked 2 19:00 accepted=false -> rejected no_availability
         13:03 sync_reservation ben booked 2 12:00 accepted=false -> rejected invalid_time",
    );
}

#[test]
fn a_named_table_is_taken_from_a_booking_that_did_not_choose_it() {
    check(
        "12:00 configure T1=2 T2=2 timezone=UTC joinable=[{\"tables\":[\"T1\",\"T2\"]}] -> configured
         13:00 sync_reservation ana booked 2 19:00             -> reserved ana T1
         13:01 sync_reservation ben booked 2 19:00 table_id=T1 -> reserved ben T1, reserved ana T2 (moved)
         13:02 sync_reservation ana booked 2 19:00 table_id=T1 -> reserved ana T2 with a warning (changed)
         13:03 sync_reservation ben booked 2 19:00 table_id=T2 -> reserved ben T2 (changed), reserved ana T1 (moved)
         13:04 sync_reservation cy booked 4 21:00 table_id=T2+T1 -> reserved cy T1+T2",
    );
}

#[test]
fn snapshots_take_a_party_through_its_visit_and_may_skip_a_stage() {
    check(
        "12:00 configure T1=2 T2=2 timezone=UTC mode=observe -> configured
         13:00 sync_reservation ana booked 2 19:00   -> reserved ana T1
         13:00 sync_reservation ben booked 2 19:00   -> reserved ben T2
         18:58 sync_reservation ana arrived 2 19:00  -> arrived ana
         18:59 sync_reservation ana arrived 1 19:00  -> corrected ana
         19:00 sync_reservation ana seated 1 19:00   -> seated ana T1
         19:01 sync_reservation ben finished         -> reservation_cancelled ben T2 (finished)
         19:02 sync_reservation cy seated 2 19:00    -> seated cy T2
         19:03 sync_reservation di seated 2 19:00    -> arrived di with a warning
         19:04 sync_reservation ed arrived 2 19:04 walk_in=true -> queued ed
         19:05 sync_reservation ed cancelled         -> cancelled ed
         19:06 sync_reservation cy booked 2 19:30    -> reserved cy T2, finished cy T2 (rebooked)
         19:10 sync_reservation cy no_show           -> no_show cy T2
         20:00 sync_reservation ana finished         -> finished ana T1
         19:30 sync_reservation ana seated 1 19:00   -> rejected superseded
         21:00 sync_reservation flo seated 2 19:00   -> seated flo T1
         23:00 sync_reservation gus seated 2 19:00   -> unchanged gus with a warning",
    );
}

#[test]
fn a_snapshot_takes_back_nothing_that_was_done_here() {
    check(
        "12:00 configure T1=2 T2=2 timezone=UTC mode=observe -> configured
         13:00 sync_reservation ana booked 2 19:00 -> reserved ana T1
         13:00 sync_reservation ben booked 2 19:00 -> reserved ben T2
         14:00 cancel_reservation ben              -> reservation_cancelled ben T2
         13:00 sync_reservation ben booked 2 19:00 -> rejected superseded
         18:55 seat ana T1                         -> seated ana T1
         18:56 sync_reservation ana booked 2 19:00 name=Ana -> unchanged ana
         18:57 sync_reservation ana no_show        -> unchanged ana with a warning
         19:05 free_table T1                       -> finished ana T1
         19:06 sync_reservation ana booked 2 19:00 -> unchanged ana
         19:10 sync_reservation cy seated 2 19:00 table_id=T1 -> seated cy T1
         19:11 seat cy T2                          -> seated cy T2
         19:12 seat di T1 2                        -> seated di T1
         19:13 sync_reservation cy seated 2 19:00 table_id=T1 -> unchanged cy
         19:20 free_table T2                       -> finished cy T2
         19:21 sync_reservation cy seated 2 19:00 table_id=T1 -> unchanged cy",
    );
}

#[test]
fn two_seated_parties_swap_tables_and_nobody_else_is_called() {
    check(
        "12:00 configure T1=2 T2=2 timezone=UTC -> configured
         13:00 sync_reservation ana booked 2 19:00 -> reserved ana T1
         13:00 sync_reservation ben booked 2 19:00 -> reserved ben T2
         19:00 seat ana T1 -> seated ana T1
         19:00 seat ben T2 -> seated ben T2
         19:01 join cy 2   -> queued cy
         19:05 sync_reservation ana seated 2 19:00 table_id=T2 -> seated ana T2, seated ben T1 (swapped)
         19:05 sync_reservation ben seated 2 19:00 table_id=T1 -> unchanged ben",
    );
}

#[test]
fn a_party_that_a_mistake_has_displaced_gets_its_table_back() {
    check(
        "12:00 configure T1=2 T2=2 timezone=UTC -> configured
         19:00 sync_reservation ana seated 2 19:00 table_id=T1 -> seated ana T1
         19:10 sync_reservation ben seated 2 19:10 table_id=T1 -> seated ben T1, finished ana T1
         19:11 sync_reservation ben seated 2 19:10 table_id=T2 -> seated ben T2, seated ana T1 (restored)
         19:12 sync_reservation cy seated 2 19:10 table_id=T1  -> seated cy T1, finished ana T1
         19:13 sync_reservation ana finished                   -> unchanged ana
         19:14 sync_reservation cy cancelled                   -> finished cy T1 (undone)",
    );
}

#[test]
fn a_hosts_check_in_does_not_outrank_a_seating_from_just_before() {
    check(
        "12:00 configure T1=2 T2=2 timezone=UTC -> configured
         13:00 sync_reservation ana booked 2 19:00 -> reserved ana T1
         19:00:02 arrive ana -> arrived ana, offered ana T1
         19:00 sync_reservation ana seated 2 19:00 table_id=T2 -> seated ana T2",
    );
}

#[test]
fn a_row_applies_again_once_the_settings_that_it_is_read_by_are_put_right() {
    let outcomes = check(
        "12:00 configure T1=2 timezone=UTC -> configured
         13:00 sync_reservation ana booked 2 19:00 2025550101 is_row=true -> reserved ana T1 with a warning
         13:01 amend phone_region=US -> configured
         13:02 sync_reservation ana booked 2 19:00 2025550101 is_row=true -> reserved ana T1 (changed)
         13:03 amend timezone=America/New_York -> configured with a warning
         13:04 sync_reservation ana booked 2 19:00 2025550101 is_row=true -> reserved ana T1 (changed)",
    );
    assert_eq!(outcomes[5].starts_at.unwrap().to_string(), "2027-03-06T00:00:00Z");
}

#[test]
fn an_edit_of_a_row_replaces_only_what_it_edits() {
    let outcomes = check(
        "12:00 configure T1=2 T2=4 timezone=UTC phone_region=US -> configured
         13:00 sync_reservation ana booked 2 19:00 2025550101 name=Anna is_row=true accepted=false -> reserved ana T1, reservation_confirmed to +12025550101
         13:05 change_reservation ana 2 20:00 table_id=T2 accepted=true -> reserved ana T2 (changed)
         13:06 sync_reservation ana booked 2 19:00 +12025550101 name=Anna is_row=true accepted=false -> unchanged ana with a warning
         13:07 sync_reservation ana booked 2 19:00 2025550101 name=Ana is_row=true accepted=false -> reserved ana T2 (changed)
         13:08 sync_reservation ana booked 2 19:00 2.02555E+09x name=Ana is_row=true accepted=false -> unchanged ana
         13:09 sync_reservation ana booked 2 21:00 2025550101 name=Ana is_row=true accepted=false -> reserved ana T2 with a warning (changed), reservation_confirmed to +12025550101",
    );
    assert_eq!(outcomes[4].starts_at.unwrap().to_string(), "2027-03-05T20:00:00Z");
}

#[test]
fn a_party_is_not_seated_a_day_before_its_time() {
    check(
        "06:00 configure T1=2 timezone=UTC -> configured
         06:00 sync_reservation ana seated 2 19:00 -> reserved ana T1 with a warning
         19:00 sync_reservation ana seated 2 19:00 -> seated ana T1",
    );
}

#[test]
fn a_change_keeps_a_chosen_table_for_as_long_as_it_will_do() {
    check(
        "12:00 configure T1=2 T2=4 T3=6 timezone=UTC -> configured
         13:00 reserve ana 2 19:00 table_id=T2 -> reserved ana T2
         13:01 change_reservation ana 2 20:00  -> reserved ana T2 (changed)
         13:02 change_reservation ana 5        -> reserved ana T3 (changed)",
    );
}

#[test]
fn a_row_applies_only_when_it_has_been_edited_and_revives_nothing() {
    check(
        "12:00 configure T1=2 timezone=UTC -> configured
         13:00 sync_reservation ana booked 2 19:00 is_row=true -> reserved ana T1
         13:05 change_reservation ana 2 20:00                 -> reserved ana T1 (changed)
         13:00 sync_reservation ana booked 2 19:00 is_row=true -> unchanged ana with a warning
         13:00 sync_reservation ana booked 1 19:00 is_row=true -> reserved ana T1 (changed)
         14:00 cancel_reservation ana                         -> reservation_cancelled ana T1
         15:00 sync_reservation ana booked 1 19:00 is_row=true -> unchanged ana with a warning
         15:00 sync_reservation ana booked 2 19:00 is_row=true -> unchanged ana with a warning
         15:00 sync_reservation ana booked 2 21:00 is_row=true -> reserved ana T1 with a warning
         21:00+1 sync_reservation ana booked 2 21:00 is_row=true -> no_show ana T1, unchanged ana",
    );
}
