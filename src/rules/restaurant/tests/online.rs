//! These stories test guests who book alone: their codes, alerts and deposits, and their being forgotten.

use super::stories::check;

/// Begins a story with a restaurant of one table for four that takes bookings online, with more `settings` for those.
fn check_with(settings: &str, story: &str) -> Vec<(String, i64)> {
    let hours = r#""online":true,"currency":"USD","hours":[{"from":"17:00","until":"22:00"}]"#;
    let outcomes =
        check(&format!("10:00 configure T1=4 timezone=UTC reservations={{{hours}{settings}}} -> configured\n{story}"));
    let amounts = outcomes.iter().filter_map(|it| Some((it.kind.to_string(), it.amount?.0)));
    amounts.filter(|(kind, _)| ["deposit_paid", "deposit_kept", "refund_requested"].contains(&&**kind)).collect()
}

const DEPOSIT: &str = r#","deposits":[{"per_guest":1000}],"refunds":[{"seconds_before":14400,"percent":100},{"seconds_before":3600,"percent":50}]"#;
const PAID: &str = "10:00 reserve ana 3 19:00 +12025550143 take_deposit=true -> reserved ana T1, deposit_held ana, deposit_due to +12025550143
     10:01 pay booking_id=$ payment_key=k method=pm_card -> charge_requested ana
     10:01 payment_result booking_id=$ payment_key=k result=approved -> deposit_paid ana, reservation_confirmed to +12025550143";

fn sums(amounts: &[(&str, i64)]) -> Vec<(String, i64)> {
    amounts.iter().map(|(kind, amount)| (kind.to_string(), *amount)).collect()
}

#[test]
fn a_public_booking_needs_the_code_that_was_texted_to_its_phone() {
    check_with(
        "",
        r#"10:00 reserve ana 2 19:00 +12025550143 from_door=true code="123456" -> rejected code_needed
         10:00 send_code phone=+12025550143 code="123456" -> code_sent, phone_code to +12025550143
         10:01 reserve ana 2 19:00 +12025550144 from_door=true code="123456" -> rejected code_needed
         10:01 reserve ana 2 19:00 +12025550143 from_door=true code="654321" -> rejected wrong_code
         10:01 reserve ana 2 19:05 +12025550143 from_door=true code="123456" -> rejected no_availability
         10:01 reserve ana 2 19:00 +12025550143 from_door=true code="123456" -> reserved ana T1, reservation_confirmed to +12025550143
         10:02 reserve two 2 19:30 +12025550143 from_door=true code="123456" -> rejected phone_booked
         10:16 reserve two 2 17:00 +12025550143 from_door=true code="123456" -> rejected code_needed"#,
    );
}

#[test]
fn a_code_cannot_be_guessed_and_a_phone_cannot_be_flooded() {
    let guess = r#"10:01 reserve a 2 19:00 +12025550143 from_door=true code="000000" -> rejected wrong_code"#;
    let guesses = [guess; 5].join("\n");
    check_with(
        "",
        &format!(
            r#"10:00 send_code phone=+12025550143 code="123456" -> code_sent, phone_code to +12025550143
             {guesses}
             10:02 reserve a 2 19:00 +12025550143 from_door=true code="123456" -> rejected code_needed
             10:03 send_code phone=+12025550143 code="222222" -> code_sent, phone_code to +12025550143
             10:04 send_code phone=+12025550143 code="333333" -> code_sent, phone_code to +12025550143
             10:05 send_code phone=+12025550143 code="444444" -> rejected too_many_codes
             10:06 reserve a 2 19:00 +12025550143 from_door=true code="222222" -> reserved a T1, reservation_confirmed to +12025550143
             11:01 send_code phone=+12025550143 code="555555" -> code_sent, phone_code to +12025550143"#
        ),
    );
}

#[test]
fn a_guest_who_asked_is_texted_once_when_the_table_comes_free() {
    check_with(
        "",
        r#"10:00 reserve ana 2 19:00 -> reserved ana T1
         10:00 send_code phone=+12025550143 code="123456" -> code_sent, phone_code to +12025550143
         10:01 request_alert ben size=2 starts_at=2027-03-05T19:00 phone=+12025550143 code="123456" -> alert_requested ben
         12:00 cancel_reservation ana -> reservation_cancelled ana T1, alerted ben, table_available to +12025550143
         12:01 put_back ana           -> reserved ana T1
         12:02 cancel_reservation ana -> reservation_cancelled ana T1"#,
    );
}

#[test]
fn a_deposit_is_refunded_by_the_terms_or_whole_if_the_restaurant_cancels() {
    let texts = "reservation_cancelled to +12025550143, deposit_refunded to +12025550143";
    for (cancel, cause, refund) in [("15:00", "", 3000), ("15:01", "", 1500), ("15:59", " (restaurant)", 3000)] {
        let story = format!(
            "{PAID}\n{cancel} cancel_reservation ana by_host={} -> reservation_cancelled ana T1, deposit_cancelled ana{cause}, \
             refund_requested ana{}, {texts}",
            !cause.is_empty(),
            if cause.is_empty() { " (cancelled)" } else { cause },
        );
        assert_eq!(check_with(DEPOSIT, &story), sums(&[("deposit_paid", 3000), ("refund_requested", refund)]));
    }
}

#[test]
fn a_no_show_loses_the_deposit_until_they_turn_up() {
    let story = format!(
        "{PAID}
         19:16 tick       -> reminded ana T1, no_show ana T1, deposit_kept ana, reservation_reminder to +12025550143
         19:20 arrive ana -> arrived ana, deposit_restored ana, offered ana T1, table_ready to +12025550143"
    );
    assert_eq!(check_with(DEPOSIT, &story), sums(&[("deposit_paid", 3000), ("deposit_kept", 3000)]));
}

#[test]
fn a_guest_whom_the_restaurant_cannot_seat_gets_all_of_the_deposit_back() {
    let refund = "deposit_cancelled ana (restaurant), refund_requested ana (restaurant)";
    let closed_that_day = format!(
        r#"15:30 amend reservations={{"closed_dates":[{{"from":"2027-03-05"}}]}} -> configured with a warning
         15:31 cancel_reservation ana min_refund=3000 -> reservation_cancelled ana T1, {refund}, reservation_cancelled to +12025550143, deposit_refunded to +12025550143"#
    );
    let never_seated = format!(
        "18:30 seat zoe T1 2 -> reminded ana T1, seated zoe T1 with a warning, reservation_reminder to +12025550143
         18:50 arrive ana    -> arrived ana
         19:40 cancel ana    -> cancelled ana, {refund}, deposit_refunded to +12025550143"
    );
    for story in [closed_that_day, never_seated] {
        let amounts = check_with(DEPOSIT, &format!("{PAID}\n{story}"));
        assert_eq!(amounts, sums(&[("deposit_paid", 3000), ("refund_requested", 3000)]));
    }
}

#[test]
fn the_staff_can_give_back_what_the_terms_have_kept() {
    let story = format!(
        "{PAID}
         15:30 cancel_reservation ana      -> reservation_cancelled ana T1, deposit_cancelled ana, refund_requested ana (cancelled), reservation_cancelled to +12025550143, deposit_refunded to +12025550143
         15:31 refund_deposit booking_id=$ -> refund_requested ana (fee_returned), deposit_refunded to +12025550143
         15:32 refund_deposit booking_id=$ -> rejected booking_not_active"
    );
    let amounts = check_with(DEPOSIT, &story);
    assert_eq!(amounts, sums(&[("deposit_paid", 3000), ("refund_requested", 1500), ("refund_requested", 1500)]));
}

#[test]
fn a_no_show_fee_goes_back_after_the_meal() {
    let story = format!(
        "{PAID}
         19:00 seat ana T1   -> reminded ana T1, seated ana T1, reservation_reminder to +12025550143
         20:30 free_table T1 -> finished ana T1, deposit_cancelled ana (came), refund_requested ana (came), deposit_refunded to +12025550143"
    );
    let amounts = check_with(r#","deposits":[{"per_guest":1000,"no_show_fee":true}]"#, &story);
    assert_eq!(amounts, sums(&[("deposit_paid", 3000), ("refund_requested", 3000)]));
}

#[test]
fn an_unpaid_booking_frees_its_table_and_a_late_payment_is_refunded() {
    let amounts = check_with(
        DEPOSIT,
        r#"10:00 send_code phone=+12025550143 code="123456" -> code_sent, phone_code to +12025550143
         10:00 reserve ana 2 19:00 +12025550143 from_door=true code="123456" -> reserved ana T1, deposit_held ana, deposit_due to +12025550143
         10:09 pay booking_id=$ payment_key=k method=pm_card -> charge_requested ana
         10:30 reserve ben 2 19:00 -> deposit_expired ana, reservation_cancelled ana T1 (unpaid), reserved ben T1, reservation_cancelled to +12025550143
         10:31 payment_result booking_id=$ payment_key=k result=approved -> refund_requested ana (late_payment), deposit_refunded to +12025550143"#,
    );
    assert_eq!(amounts, sums(&[("refund_requested", 2000)]));
}

#[test]
fn a_guest_cannot_change_their_way_round_a_deposit_and_its_restaurant_cannot_vanish() {
    let story = format!(
        "{PAID}
         11:00 change_reservation ana 4 from_door=true       -> rejected larger_deposit
         11:00 remove                                        -> rejected deposits_open
         16:00 change_reservation ana 3 21:00 from_door=true -> rejected too_late_to_change
         16:00 cancel_reservation ana min_refund=3000        -> rejected refund_changed"
    );
    check_with(DEPOSIT, &story);
}

#[test]
fn a_forgotten_guest_keeps_the_booking_and_is_texted_no_more() {
    check_with(
        "",
        "10:00 reserve ana 2 19:00 +12025550143 name=Ana -> reserved ana T1, reservation_confirmed to +12025550143
         10:01 forget_guest phone=+12025550143 -> guest_forgotten
         10:02 cancel_reservation ana -> reservation_cancelled ana T1",
    );
}
