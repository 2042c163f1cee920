//! These stories test what the staff do: the counter, partial refunds, exchanges, the door, blocks and moves.

use super::properties::Trial;
use super::stories::{check, on_sale};
use crate::audit::{self, Takings};
use crate::rules::cinema::Cinema;

const PLUSH: &str = r#"pricing=[{"rule":"seat_type","seat_type":"plush","percent":200}]"#;
/// These lines of a story book two standard seats and a plush one as the booking `a`, and pay for them by card.
const PAID: &str = "18:00 hold a s A1+A2+B2 -> held A1+A2+B2 3996
     18:00 pay a k                     -> *
     18:00 payment_result a k approved -> confirmed a";

fn takings(trial: &Trial) -> [Takings; 2] {
    let findings = audit::check::<Cinema>(&trial.evidence, 60_000);
    [findings.takings, findings.counter_takings].map(|sums| sums.get("EUR").copied().unwrap_or_default())
}

fn ordered_refunds(trial: &Trial) -> Vec<i64> {
    trial.evidence.orders.records.iter().skip(1).map(|(_, order)| order.amount.0).collect()
}

#[test]
fn each_seat_goes_back_for_what_it_cost_however_prices_have_changed() {
    let trial = on_sale(
        PLUSH,
        &format!(
            "{PAID}
             18:01 amend pricing=[]       -> configured
             18:01 cancel a seats=B2      -> seats_returned a, refund_requested 1998, (refund k)
             18:01 hold b s B2            -> held B2 999
             18:01 cancel a seats=B2      -> rejected unknown_seat B2
             18:01 cancel a seats=A1      -> seats_returned a, refund_requested 999, (refund k)
             18:01 refund_result a k succeeded amount=1998 ->
             18:01 refund_result a k succeeded amount=2997 -> refunded a
             18:01 cancel a               -> cancelled a, refund_requested 999, (refund k)
             18:01 refund_result a k succeeded amount=2997 ->"
        ),
    );
    assert_eq!(ordered_refunds(&trial), [1998, 2997, 3996]);
    assert_eq!(takings(&trial)[0], Takings { charged: 3996, booked: 0, refunds: 3996, fees: 0, owed: 999 });
}

#[test]
fn the_terms_bind_a_buyer_and_not_a_manager() {
    let trial = on_sale(
        &format!(r#"{PLUSH} refunds=[{{"seconds_before":3600,"percent":50}}]"#),
        &format!(
            "{PAID}
             19:00 cancel a seats=A1 min_refund=999 -> rejected refund_changed
             19:00 cancel a seats=A1 -> seats_returned a, refund_requested 500, (refund k)
             19:00 refund_result a k succeeded -> refunded a
             20:30 cancel a seats=A2 -> rejected not_refundable
             20:30 refund a amount=5 -> rejected unsupported_field
             20:30 refund a seats=A2 -> seats_returned a, refund_requested 999, (refund k)"
        ),
    );
    assert_eq!(takings(&trial)[0], Takings { charged: 3996, booked: 1998, refunds: 1499, fees: 499, owed: 999 });
}

#[test]
fn the_counter_sells_after_the_start_with_no_order_and_hands_money_back_itself() {
    let trial = on_sale(
        "late_sales_seconds=600 max_seats=1",
        "21:10 hold a s A1 -> held A1 999
         21:11 hold b s A2 user_id=ben -> rejected sales_closed
         21:11 hold b s A2+A3 at_counter=true -> held A2+A3 1998
         21:11 take_payment b tender=cash amount=999 -> rejected amount_changed
         21:11 take_payment b tender=cash amount=1998 -> confirmed b
         21:11 take_payment b tender=cash -> rejected booking_not_pending
         21:12 hand_back b       -> rejected nothing_owed
         21:12 refund b seats=A3 -> seats_returned b, refund_requested 999
         21:12 hand_back b       -> refunded b
         21:12 hold c s A4 at_counter=true -> held A4 999
         21:12 take_payment c tender=free  -> confirmed c
         21:13 cancel_show s -> show_cancelled, cancelled c, cancelled b, refund_requested 999, cancelled a",
    );
    assert!(trial.evidence.orders.records.is_empty());
    assert_eq!(
        takings(&trial),
        [Takings::default(), Takings { charged: 1998, booked: 0, refunds: 1998, fees: 0, owed: 999 }]
    );
}

#[test]
fn an_exchange_gives_the_new_seats_or_keeps_the_old_and_settles_the_difference() {
    let trial = on_sale(
        PLUSH,
        &format!(
            "{PAID}
             18:00 schedule_show t starts_at=2027-03-06T21:00:00Z base_price=500 -> show_scheduled
             18:00 hold b s A4 -> held A4 999
             18:00 exchange a from_seats=[\"A1\",\"A2\"] seats=A3+A4 -> rejected seats_unavailable A4
             18:00 exchange a from_seats=[\"A1\",\"A2\"] seats=A3    -> rejected invalid_seats
             18:00 exchange a from_seats=[\"A1\",\"A2\"] seats=A2+A3 -> exchanged a
             18:00 exchange a from_seats=[\"A2\"] seats=B3 -> rejected payment_needed
             18:00 exchange a from_seats=[\"A2\"] seats=B3 tender=terminal amount=999 -> exchanged a, difference_paid a
             18:00 exchange a show_id=t seats=A1+A2+A3 -> exchanged a, refund_requested 999, refund_requested 2496, (refund k)
             18:00 cancel_show s -> show_cancelled, cancelled b"
        ),
    );
    let [card, counter] = takings(&trial);
    assert_eq!(card, Takings { charged: 3996, booked: 1500, refunds: 2496, fees: 0, owed: 2496 });
    assert_eq!(counter, Takings { charged: 999, booked: 0, refunds: 999, fees: 0, owed: 999 });
}

#[test]
fn an_exchange_is_no_way_round_the_terms_and_does_not_tie_two_shows_together() {
    on_sale(
        &format!(r#"{PLUSH} refunds=[{{"seconds_before":3600,"percent":100}}]"#),
        &format!(
            "{PAID}
             18:00 schedule_show t starts_at=2027-03-06T21:00:00Z -> show_scheduled
             20:30 exchange a from_seats=[\"A1\"] show_id=t seats=A1 -> exchanged a
             20:30 cancel a show_id=t -> rejected not_refundable
             09:00+1 exchange a from_show_id=s from_seats=[\"A2\"] show_id=t -> rejected sales_closed
             09:00+1 cancel_show t -> show_cancelled, seats_returned a, refund_requested 999, (refund k)"
        ),
    );
}

#[test]
fn a_free_ticket_keeps_its_worth_through_exchanges() {
    on_sale(
        PLUSH,
        "18:00 hold a s A1 at_counter=true -> held A1 999
         18:00 take_payment a tender=free  -> confirmed a
         18:00 schedule_show t starts_at=2027-03-06T21:00:00Z -> show_scheduled
         18:00 exchange a show_id=t seats=A1 -> exchanged a
         18:00 exchange a seats=B3 tender=cash amount=999 -> exchanged a, difference_paid a
         18:00 exchange a seats=A2 -> exchanged a, refund_requested 999",
    );
}

#[test]
fn a_manager_can_give_back_a_fee() {
    let trial = on_sale(
        &format!(r#"{PLUSH} refunds=[{{"seconds_before":0,"percent":75}}]"#),
        &format!(
            "{PAID}
             18:00 cancel a -> cancelled a, refund_requested 2997, (refund k)
             18:00 refund a -> refund_requested 999, (refund k)
             18:00 refund a -> rejected booking_not_active
             18:00 refund_result a k succeeded amount=3996 -> refunded a
             18:00 refund_result a k failed amount=2997    -> refund_failed a"
        ),
    );
    assert_eq!(takings(&trial)[0], Takings { charged: 3996, booked: 0, refunds: 3996, fees: 0, owed: 3996 });
}

#[test]
fn a_ticket_admits_once_and_a_used_one_is_not_refunded_to_its_buyer() {
    on_sale(
        PLUSH,
        &format!(
            "{PAID}
             20:00 hold b s A3      -> held A3 999
             20:00 admit b          -> rejected booking_not_active
             20:00 admit a seats=A1 -> admitted a
             20:00 admit a seats=A1+A2 -> rejected already_admitted A1
             20:00 cancel a         -> rejected already_admitted A1
             20:00 exchange a from_seats=[\"A1\"] seats=A4 -> exchanged a
             20:00 admit a seats=A4 -> rejected already_admitted A4
             20:00 cancel a seats=A2 -> seats_returned a, refund_requested 999, (refund k)
             20:00 admit a          -> admitted a
             20:00 admit a          -> rejected already_admitted B2+A4"
        ),
    );
}

#[test]
fn unreserved_tickets_are_admitted_and_given_back_by_number() {
    on_sale(
        "",
        "18:00 schedule_show u capacity=3 screen_id=null -> show_scheduled
         18:00 hold a u quantity=3 at_counter=true -> held 2997
         18:00 take_payment a tender=cash -> confirmed a
         18:00 admit a quantity=1  -> admitted a
         18:00 cancel a quantity=1 -> seats_returned a, refund_requested 999
         18:00 admit a quantity=2  -> rejected already_admitted
         18:00 hold b u quantity=2 -> rejected sold_out
         18:00 hold b u quantity=1 -> held 999",
    );
}

#[test]
fn a_blocked_seat_keeps_its_name_and_its_booking_and_is_not_sold_again() {
    on_sale(
        "",
        "18:00 hold a s A1 -> held A1 999
         18:00 block_seats screen_id=1 seats=A1+A2 -> seats_blocked with a warning
         18:00 block_seats show_id=s seats=A3      -> seats_blocked
         18:00 block_seats screen_id=1 seats=Z9    -> rejected unknown_seat Z9
         18:00 cancel a -> cancelled a
         18:00 schedule_show t starts_at=2027-03-06T21:00:00Z -> show_scheduled
         18:00 hold b t A1+A2+A3 -> rejected seats_unavailable A1+A2
         18:00 hold b s quantity=1 seat_type=standard -> held A4 999
         18:00 unblock_seats show_id=s seats=A2+A3  -> seats_unblocked with a warning
         18:00 unblock_seats screen_id=1 seats=A2   -> seats_unblocked
         18:00 hold c s A2+A3 -> held A2+A3 1998",
    );
}

#[test]
fn a_moved_show_tells_its_buyers_who_can_then_cancel_for_everything() {
    on_sale(
        r#"refunds=[] screens=[{"id":1,"rows":[{"row":"A","seats":4}]},{"id":2,"rows":[{"row":"A","seats":4}]},{"id":3,"rows":[{"row":"B","seats":9}]},{"id":4,"rows":[{"row":"Z","seats":3},{"row":"A","seats":2}]}]"#,
        "18:00 hold a s A1 phone=+12025550143 -> held A1 999
         18:00 take_payment a tender=cash -> confirmed a, text booking_confirmed
         18:00 schedule_show t starts_at=2027-03-05T22:00:00Z -> show_scheduled
         18:00 amend_show show_id=s starts_at=2027-03-05T21:45:00Z -> rejected screen_busy
         18:00 amend_show show_id=s screen_id=3   -> rejected seats_sold A1
         18:00 amend_show show_id=t screen_id=3   -> show_amended
         18:00 hold b t B9 -> held B9 999
         18:00 amend_show show_id=s base_price=500 -> show_amended
         18:00 cancel a -> rejected not_refundable
         18:00 amend_show show_id=s screen_id=2 starts_at=2027-03-05T21:15:00Z -> show_amended, text show_moved
         18:00 hold c s A4 -> held A4 500
         18:00 cancel c    -> cancelled c
         18:00 amend_show show_id=s screen_id=4 -> show_amended, text show_moved
         18:00 hold d s A1 -> rejected seats_unavailable A1
         18:00 hold d s Z1 -> held Z1 500
         18:00 cancel a -> cancelled a, refund_requested 999, text booking_cancelled",
    );
}

#[test]
fn seats_are_sold_as_the_hall_is_marked() {
    check(
        r#"17:00 configure max_tickets=5 screens=[{"id":1,"rows":[{"row":"A","labels":["A6","A4","A2","A1"]},{"row":"B","plan":"WC#DDDD"}]}] -> configured
         17:00 schedule_show s -> show_scheduled
         18:00 hold a s A3     -> rejected unknown_seat A3
         18:00 hold a s B5+B6  -> rejected half_a_seat B5+B6
         18:00 hold a s quantity=1 seat_type=couple -> rejected no_adjacent_seats
         18:00 hold a s quantity=2 seat_type=couple -> held B4+B5 1998
         18:00 take_payment a tender=cash -> confirmed a
         18:00 cancel a seats=B4 -> rejected half_a_seat B4
         18:00 hold b s B2     -> rejected companion_seat B2
         18:00 hold b s quantity=4 -> rejected too_many_tickets
         18:00 hold b s quantity=4 user_id=ben -> held A6+A4+A2+A1 3996
         18:00 hold c s B1+B2  -> held B1+B2 1998
         18:00 take_payment c tender=cash -> confirmed c
         18:00 cancel c seats=B1 -> rejected companion_seat B2
         18:00 cancel c seats=B2 -> seats_returned c, refund_requested 999"#,
    );
}
