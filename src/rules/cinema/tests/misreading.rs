//! These tests check that an event either does all that it says or is refused. It must never do more than it was
//! asked to, as it would if the rules ignored one of its fields.

use super::stories::{check, on_sale};

/// These lines of a story book three seats as the booking `a`, and pay for them.
const PAID: &str = "18:00 hold a s A1+A2+A3 -> held A1+A2+A3 2997
     18:00 pay a k                     -> *
     18:00 payment_result a k approved -> confirmed a";

#[test]
fn a_cancel_for_part_of_a_booking_never_refunds_all_of_it() {
    on_sale(
        "",
        &format!(
            r#"{PAID}
               18:01 cancel a seats=[]              -> rejected part_of_booking
               18:01 cancel a quantity=1            -> rejected part_of_booking
               18:01 cancel a seat_type=plush       -> rejected part_of_booking
               18:01 cancel a seats=A1 quantity=2   -> rejected field_mismatch
               18:01 cancel a seats=A1+A4           -> rejected unknown_seat A4
               18:01 cancel a quantity=4            -> rejected field_mismatch
               18:01 cancel a show_id=t             -> rejected field_mismatch
               18:01 cancel a user_id=ben           -> rejected field_mismatch
               18:01 cancel a payment_key=other     -> rejected field_mismatch
               18:01 cancel a screen_id=2           -> rejected field_mismatch
               18:01 cancel a refunds=[{{"seconds_before":0,"percent":10}}] -> rejected unsupported_field
               18:01 cancel a seats=A3+A2+A1 quantity=3 show_id=s user_id=ana state=gone shop=3 -> cancelled a, refund_requested 2997, (refund k)"#
        ),
    );
}

#[test]
fn a_payment_or_a_called_off_show_is_never_wider_than_was_asked() {
    on_sale(
        "",
        "18:00 hold a s A1+A2              -> held A1+A2 1998
         18:00 pay a k seats=A1            -> rejected part_of_booking
         18:00 pay a k amount=999          -> rejected amount_changed
         18:00 pay a k currency=USD        -> rejected field_mismatch
         18:00 hold b s A3 base_price=500  -> rejected field_mismatch
         18:00 hold b s A3 seat_type=plush -> rejected invalid_seats
         18:00 hold b s A3 hold_seconds=5  -> rejected unsupported_field
         18:00 cancel_show s booking_id=a  -> rejected unsupported_field
         18:00 cancel_show s seats=A1      -> rejected unsupported_field
         18:00 cancel_show s starts_at=2027-03-06T21:00:00Z -> rejected field_mismatch
         18:00 cancel_show s screen_id=1   -> show_cancelled, cancelled a",
    );
}

#[test]
fn a_show_has_its_screen_to_itself_is_still_to_come_and_fits_it() {
    check(
        "17:00 configure -> configured
         17:00 schedule_show s minutes=120 -> show_scheduled
         17:00 schedule_show t             -> rejected screen_busy
         17:00 schedule_show t starts_at=2027-03-05T22:59:00Z -> rejected screen_busy
         17:00 schedule_show t starts_at=2027-03-05T20:31:00Z -> rejected screen_busy
         17:00 schedule_show t starts_at=2027-03-05T18:00:00Z minutes=600 -> rejected screen_busy
         17:00 schedule_show t capacity=4  -> rejected screen_busy
         17:00 schedule_show t starts_at=2027-03-05T23:00:00Z -> show_scheduled
         17:00 schedule_show u starts_at=2027-03-05T20:30:00Z -> show_scheduled
         17:00 schedule_show v starts_at=2027-03-05T16:59:00Z -> rejected invalid_time
         17:00 schedule_show v starts_at=2027-03-06T21:00:00Z capacity=9 -> rejected capacity_too_large
         17:00 schedule_show v starts_at=2027-03-06T21:00:00Z currency=USD -> rejected field_mismatch
         17:00 schedule_show v starts_at=2027-03-06T21:00:00Z rating=PG -> show_scheduled with a warning
         17:01 cancel_show s               -> show_cancelled
         17:01 schedule_show w             -> show_scheduled",
    );
}

#[test]
fn a_price_rule_obeys_all_of_its_fields_and_one_that_can_never_apply_is_named() {
    on_sale(
        r#"pricing=[{"rule":"seat_type","seat_type":"plush","days":["sat"],"percent":200}]"#,
        r#"18:00 hold a s B2 -> held B2 999
           18:00 configure pricing=[{"rule":"weekend","seat_type":"plush","days":["fri"],"percent":200}] -> configured
           18:00 hold b s A1+B3 -> held A1+B3 2997
           18:00 configure pricing=[{"rule":"seat_type","seat_type":"Plush","percent":200}] -> configured with a warning"#,
    );
}

#[test]
fn one_client_holds_a_third_of_a_show_at_most_and_gets_room_back_by_paying() {
    on_sale(
        "max_seats=4",
        "18:00 schedule_show u capacity=30 screen_id=null -> show_scheduled
         18:00 hold a u quantity=4 user_id=a client_hash=x -> held 3996
         18:00 hold b u quantity=4 user_id=b client_hash=x -> held 3996
         18:00 hold c u quantity=3 user_id=c client_hash=x -> rejected client_share
         18:00 hold c u quantity=3 user_id=c client_hash=y -> held 2997
         18:00 pay a k                     -> *
         18:00 payment_result a k approved -> confirmed a
         18:00 hold d u quantity=4 user_id=d client_hash=x -> held 3996",
    );
}
