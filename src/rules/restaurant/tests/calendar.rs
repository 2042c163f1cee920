//! These stories test hours, closed dates, closing and blocks. Each begins on Friday, 5 March 2027.

use super::stories::check;

#[test]
fn after_closing_time_nobody_joins_until_the_morning_or_until_a_host_opens() {
    check(
        "12:00   configure T1=2 timezone=UTC closes_at=23:00 -> configured
         03:00+1 join a 2 -> rejected closed
         05:00+1 join a 2 -> queued a, offered a T1
         05:01+1 cancel a -> cancelled a T1
         23:30+4 join b 2 -> closed, rejected closed
         23:31+4 open     -> opened
         23:32+4 join b 2 from_door=true -> queued b, offered b T1",
    );
}

#[test]
fn a_close_with_no_hours_shuts_only_the_public_door() {
    check(
        "12:00   configure T1=2 -> configured
         22:00   close          -> closed
         22:01   join a 2 from_door=true -> rejected closed
         22:02   join a 2       -> queued a, offered a T1
         22:03   cancel a       -> cancelled a T1
         04:59+1 join b 2 from_door=true -> rejected closed
         05:00+1 join b 2 from_door=true -> queued b, offered b T1",
    );
}

#[test]
fn a_close_lasts_until_the_next_service_and_can_be_undone() {
    check(
        r#"12:00 configure T1=2 T2=2 timezone=UTC reservations={"hours":[{"from":"12:00","until":"14:00"},{"from":"18:00","until":"22:00"}]} -> configured
         14:30 seat a T1 2 -> seated a T1
         14:30 seat z T2 2 -> seated z T2
         14:31 join b 2 +12025550143 -> queued b
         15:00 close       -> closed, cancelled b (closed), finished a T1 (closed), finished z T2 (closed), closed_for_the_night to +12025550143
         15:01 join c 2    -> rejected closed
         15:02 put_back a  -> seated a T1
         15:02 put_back b  -> put_back b, joined to +12025550143
         15:03 call b      -> rejected closed
         18:01 tick        -> offered b T2, table_ready to +12025550143"#,
    );
}

#[test]
fn a_closing_time_in_the_morning_ends_only_the_night() {
    check(
        "12:00   configure T1=2 timezone=UTC closes_at=06:00 -> configured
         12:00+1 join a 2 -> queued a, offered a T1",
    );
}

#[test]
fn outside_the_hours_for_walk_ins_nobody_joins_and_the_line_is_still_served() {
    check(
        r#"12:00 configure T1=2 timezone=UTC walk_in_hours=[{"from":"17:00","until":"22:00"},{"date":"2027-03-06","from":"09:00","until":"11:00"}] -> configured
         16:59 join a 2    -> rejected closed
         21:00 seat a T1 2 -> seated a T1
         22:00 join b 2    -> queued b
         22:01 join c 2    -> rejected closed
         22:10 free_table T1 -> finished a T1, offered b T1
         10:00+1 join c 2  -> expired b T1, queued c, offered c T1
         18:00+1 join d 2  -> expired c T1, rejected closed"#,
    );
}

#[test]
fn a_closed_date_takes_neither_bookings_nor_walk_ins_and_names_those_that_it_has() {
    check(
        r#"12:00 configure T1=2 timezone=Asia/Tokyo -> configured
         12:00 reserve a 2 starts_at=2027-03-08T19:00 -> reserved a T1
         12:00 amend reservations={"closed_dates":[{"from":"2027-03-07","until":"2027-03-08"}]} -> configured with a warning
         12:00 reserve b 2 starts_at=2027-03-07T08:00 -> rejected no_availability
         12:00 reserve b 2 starts_at=2027-03-08T22:00 -> rejected no_availability
         12:00 reserve b 2 starts_at=2027-03-09T08:00 -> reserved b T1
         23:00+1 join c 2 -> rejected closed"#,
    );
}

#[test]
fn a_booking_on_a_date_that_has_been_closed_gets_no_reminder_and_is_not_a_no_show() {
    check(
        r#"12:00 configure T1=2 timezone=UTC -> configured
         12:00 reserve a 2 starts_at=2027-03-06T19:00 phone="+12025550143" -> reserved a T1, reservation_confirmed to +12025550143
         12:00 amend reservations={"closed_dates":[{"from":"2027-03-06","until":"2027-03-06"}]} -> configured with a warning
         20:00+1 pause_line -> reservation_cancelled a T1 (closed), line_paused"#,
    );
}

#[test]
fn a_date_has_its_own_hours_and_midnight_to_midnight_is_all_day() {
    let outcomes = check(
        r#"09:00 configure T1=2 timezone=UTC reservations={"hours":[{"from":"00:00","until":"00:00"},{"date":"2027-03-07","from":"12:00","until":"13:00"}]} -> configured
         09:00 check_availability date=2027-03-06 size=2 -> availability
         09:00 check_availability date=2027-03-07 size=2 -> availability
         09:00 amend reservations={"hours":[{"date":"2027-03-07","from":"12:00","until":"13:00"}]} -> configured
         09:00 reserve a 2 19:00 -> reserved a T1"#,
    );
    assert_eq!([1, 2].map(|index| outcomes[index].times.as_ref().unwrap().len()), [96, 5]);
}

#[test]
fn a_booking_needs_notice_and_has_a_horizon() {
    check(
        r#"09:00 configure T1=2 T2=4 timezone=UTC reservations={"min_notice_seconds":3600,"max_days_ahead":2} -> configured
         09:00 reserve a 2 09:59 -> rejected no_availability
         09:00 reserve a 2 10:00 -> reserved a T1
         09:30 change_reservation a 4 -> reserved a T2 (changed)
         09:30 reserve b 2 starts_at=2027-03-08T12:00 -> rejected no_availability
         09:30 reserve b 2 starts_at=2027-03-07T23:00 -> reserved b T1
         09:30 reserve c 2 starts_at=2999-01-01T19:00 accepted=true -> rejected invalid_time
         09:30 amend reservations={"max_days_ahead":3653} -> configured
         09:30 reserve d 2 starts_at=2037-03-05T23:00 -> reserved d T1
         09:30 reserve e 2 starts_at=2037-03-06T12:00 -> rejected no_availability"#,
    );
}

#[test]
fn a_reminder_that_would_come_at_night_comes_the_evening_before() {
    check(
        "12:00 configure T1=2 timezone=UTC -> configured
         12:01 reserve r 2 starts_at=2027-03-06T07:30 phone=+447700900123 accepted=true -> reserved r T1
         20:01 confirm r -> reminded r T1, confirmed r T1, reservation_reminder to +447700900123
         23:00 reserve s 2 starts_at=2027-03-06T09:30 phone=+447700900124 accepted=true -> reserved s T1
         07:29+1 tick    ->",
    );
}

#[test]
fn a_block_with_no_end_takes_no_booking_and_moves_those_that_it_has() {
    check(
        "12:00 configure T1=2 T2=2 timezone=UTC -> configured
         12:01 reserve a 2 starts_at=2027-04-06T19:00 -> reserved a T1
         12:02 block_table T1 -> table_blocked T1, reserved a T2 (moved)
         12:03 reserve b 2 starts_at=2027-04-06T19:00 -> rejected no_availability",
    );
}

#[test]
fn a_block_for_a_period_holds_only_then() {
    check(
        "12:00 configure T1=2 timezone=UTC -> configured
         12:01 block_table T1 starts_at=2027-12-25T00:00 ends_at=2027-12-26T00:00 -> table_blocked T1
         12:02 reserve a 2 starts_at=2027-12-24T23:00 -> rejected no_availability
         12:02 reserve a 2 starts_at=2027-12-26T00:00 -> reserved a T1
         12:03 block_table T1 starts_at=2027-03-05T13:00 ends_at=2027-03-05T14:00 -> table_blocked T1
         12:04 join w 2 -> queued w
         14:01 unblock_table T1 -> table_unblocked T1, offered w T1, table_unblocked T1 with a warning
         14:02 unblock_table T1 starts_at=2027-12-25T18:00 ends_at=2027-12-25T21:00 -> table_unblocked T1 with a warning
         14:03 reserve b 2 starts_at=2027-12-25T12:00 -> rejected no_availability
         14:03 reserve b 2 starts_at=2027-12-25T19:00 -> reserved b T1
         14:04 block_table T1 date=2027-12-25 -> table_blocked T1 with a warning
         14:04 block_table T1 ends_at=2027-03-05T14:00 -> rejected invalid_time",
    );
}
