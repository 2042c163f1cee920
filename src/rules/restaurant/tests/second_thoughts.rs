//! What a host undoes about a booked party, and nights that last beyond closing time.

use super::night::figures_of;
use super::stories::check;
use crate::rules::restaurant::figures::Figure;

#[test]
fn a_seating_or_an_arrival_of_the_wrong_party_is_taken_back() {
    let outcomes = check(
        "19:00 configure T1=2 T2=4 timezone=UTC -> configured
         19:00 reserve leeson 3 21:00 -> reserved leeson T2
         19:45 seat leeson T2 -> seated leeson T2
         19:46 take_back leeson -> reserved leeson T2, finished leeson T2 (rebooked)
         19:47 arrive leeson -> arrived leeson, offered leeson T2
         19:48 take_back leeson -> reserved leeson T2, cancelled leeson T2 (rebooked)
         19:49 take_back leeson -> rejected unknown_party
         19:50 join walt 2 -> queued walt, offered walt T1
         19:50 take_back walt -> rejected not_seated
         19:51 seat walt -> seated walt T1
         19:52 take_back walt -> withdrawn walt T1 (undone)
         19:53 cancel walt by_host=true -> cancelled walt (host)
         21:00 seat leeson T2 -> seated leeson T2
         21:30 take_back leeson -> reserved leeson T2, finished leeson T2 (rebooked)
         21:44 seat leeson T2 -> seated leeson T2",
    );
    assert_eq!(Vec::from_iter(figures_of(&outcomes)), [(Figure::Joins, 1), (Figure::Seatings, 1), (Figure::Covers, 3)]);
}

#[test]
fn a_booked_party_that_is_put_back_keeps_its_table_for_its_stay() {
    check(
        "19:00 configure T1=4 timezone=UTC -> configured
         19:00 reserve okafor 4 20:00 -> reserved okafor T1
         19:50 arrive okafor -> arrived okafor, offered okafor T1
         19:51 cancel okafor -> cancelled okafor T1
         19:52 put_back okafor -> put_back okafor, offered okafor T1
         20:30 seat okafor -> seated okafor T1",
    );
}

#[test]
fn a_private_party_that_is_put_back_has_its_room_again() {
    check(
        "18:00 configure T1=2 T2=2 T3=4 timezone=UTC -> configured
         18:00 reserve p 8 19:00 ends_at=2027-03-05T22:00 private_party=true -> reserved p T3
         19:00 seat p T3 -> seated p T3
         19:30 join w 2 -> queued w
         20:00 free_table T3 -> finished p T3, offered w T1
         20:00 reserve b 2 20:30 -> reserved b T2
         20:01 put_back p -> seated p T3 with a warning, withdrawn w T1 (displaced), reserved b with a warning (moved)
         20:02 reserve c 2 21:00 -> rejected no_availability
         20:03 take_back p -> reserved p T3, finished p T3 (rebooked)
         20:04 arrive p -> arrived p, offered p T3
         20:05 cancel p -> cancelled p T3, offered w T1
         20:06 put_back p -> put_back p, withdrawn w T1 (displaced), offered p T3",
    );
}

#[test]
fn a_booking_can_always_become_smaller() {
    check(
        r#"09:00 configure T1=4 T2=4 timezone=UTC reservations={"covers_per_quarter_hour":4} -> configured
         09:00 reserve a 4 19:00 -> reserved a T1
         09:00 reserve b 4 19:00 accepted=true -> reserved b T2 with a warning
         09:00 change_reservation b 3 -> reserved b T2 (changed)
         09:00 change_reservation b 4 -> rejected no_availability"#,
    );
}

#[test]
fn the_rest_of_a_service_that_a_host_has_closed_cannot_be_booked() {
    check(
        r#"12:00 configure T1=2 timezone=UTC reservations={"hours":[{"from":"12:00","until":"14:00"},{"from":"18:00","until":"22:00"}]} -> configured
         12:30 close -> closed
         12:30 reserve a 2 13:30 -> rejected no_availability
         12:30 reserve a 2 18:00 -> reserved a T1
         12:31 open -> opened
         12:31 reserve b 2 13:30 -> reserved b T1"#,
    );
}

#[test]
fn whoever_sits_down_after_closing_time_has_gone_by_dawn() {
    check(
        "22:00   configure T1=2 timezone=UTC closes_at=23:00 -> configured
         22:00   seat a T1 2 -> seated a T1
         23:01   open -> closed, finished a T1 (closed), opened
         23:01   put_back a -> seated a T1
         17:00+1 join b 2 -> closed, finished a T1 (closed), queued b, offered b T1",
    );
}

#[test]
fn closing_time_gives_way_to_a_private_party_and_to_a_dates_own_hours() {
    check(
        "18:00   configure T1=2 T2=4 timezone=UTC closes_at=23:00 -> configured
         18:00   reserve p 6 20:00 ends_at=2027-03-06T01:00 private_party=true -> reserved p T2
         20:00   seat p T2 -> seated p T2
         00:59+1 join w 2 -> rejected closed
         01:01+1 join w 2 -> closed, finished p T2 (closed), rejected closed",
    );
    check(
        r#"18:00   configure T1=2 T2=4 timezone=UTC closes_at=23:00 walk_in_hours=[{"from":"12:00","until":"22:00"},{"date":"2027-03-05","from":"18:00","until":"01:00"}] -> configured
         22:30   seat a T1 2 -> seated a T1
         23:20   join b 2 -> queued b, offered b T2
         23:21   seat b -> seated b T2
         02:59+1 join c 2 -> rejected closed
         03:01+1 join c 2 -> closed, finished a T1 (closed), finished b T2 (closed), rejected closed"#,
    );
}
