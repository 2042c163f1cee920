//! These stories test selling and changing stays. `rules::testing::story` explains their notation.
//!
//! A date is written as its days from the story's first, and rooms as `twin*2+suite`. The hotel has the twins 1 and 2 at
//! 100 a night, and the suite 9 at 300.

use serde_json::{Value, json};

use crate::rules::hotel::Hotel;
use crate::rules::hotel::published::HotelOutcome;
use crate::rules::testing::Trial;
use crate::rules::testing::story::{self, Storied, day};
use crate::values::{Day, Id};

impl Storied for Hotel {
    fn blank(kind: &str) -> (Value, &'static [&'static str]) {
        let (mut event, usual): (_, &[&str]) = match kind {
            "configure" => (
                json!({"name": "Seaview", "city": "Cork", "timezone": "UTC", "currency": "EUR", "room_types": room_types("1+2")}),
                &[],
            ),
            "hold" => (json!({"user_id": "ana"}), &["booking_id", "check_in", "check_out", "rooms"]),
            "sync_stay" => (json!({}), &["booking_id", "status", "check_in", "check_out", "rooms"]),
            "set_rates" | "clear_rates" => (json!({}), &["from", "until"]),
            "block_rooms" | "unblock_rooms" => (json!({}), &["room_ids", "from", "until"]),
            "take_payment" => (json!({"tender": "cash"}), &["booking_id"]),
            "pay" => (json!({"method": "card"}), &["booking_id", "payment_key"]),
            _ => (json!({}), &["booking_id", "payment_key", "result"]),
        };
        event["hotel_id"] = "h".into();
        (event, usual)
    }

    fn shorthand(field: &str, word: &str) -> Option<Value> {
        let line = |line: &str| {
            let (room_type, quantity) = line.split_once('*').unwrap_or((line, "1"));
            json!({"room_type": room_type, "quantity": quantity})
        };
        match field {
            "check_in" | "check_out" | "from" | "until" => Some(json!(day(word.parse().ok()?))),
            "rooms" => Some(word.split('+').map(line).collect()),
            "room_ids" => Some(word.split('+').collect()),
            "room_types" => Some(room_types(word)),
            _ => None,
        }
    }

    fn details(outcome: &HotelOutcome) -> Vec<String> {
        let days = |date: &Id| (date.parse::<Day>().unwrap() - day(0)).to_string();
        let amount = outcome.amount.map(|amount| amount.0.to_string());
        match outcome.kind.as_str() {
            "rejected" => outcome.nights.iter().flatten().map(days).collect(),
            "held" | "charge_requested" | "refund_requested" => amount.into_iter().collect(),
            "stay_changed" => amount.into_iter().chain(outcome.due.map(|due| format!("due {}", due.0))).collect(),
            "checked_in" => vec![outcome.room_ids.clone().unwrap().join("+")],
            _ => outcome.booking_id.iter().map(ToString::to_string).collect(),
        }
    }
}

/// The word lists the twins, perhaps with their overbooking: `1+2%50`.
fn room_types(word: &str) -> Value {
    let (twins, percent) = word.split_once('%').unwrap_or((word, "0"));
    json!([
        {"id": "twin", "rooms": Vec::from_iter(twins.split('+')), "max_guests": 2, "nightly_price": 100, "overbooking_percent": percent},
        {"id": "suite", "rooms": ["9"], "max_guests": 4, "nightly_price": 300},
    ])
}

#[track_caller]
pub fn open(settings: &str, story: &str) -> Trial<Hotel> {
    story::tell(&format!("08:00 configure {settings} -> configured\n{story}"))
}

/// These lines book a twin for the nights 2 and 3 as `a`, and pay for it by card.
const PAID: &str = "09:00 hold a 2 4 twin -> held 200
    09:00 pay a k                     -> charge_requested 200, (charge k)
    09:00 payment_result a k approved -> confirmed a";

#[test]
fn a_hold_takes_every_room_on_every_night_or_nothing() {
    open(
        "",
        "09:00 hold a 1 3 twin*2       -> held 400
         09:00 hold b 2 5 suite+twin   -> rejected rooms_unavailable 2
         09:00 hold b 0 5 twin         -> rejected rooms_unavailable 1 2
         09:00 hold b 0 5 suite        -> held 1500
         09:00 hold c 3 4 twin*2       -> held 200
         09:00 hold d 0 1 twin+twin    -> held 200
         09:00 hold a 7 8 twin         -> rejected booking_exists
         09:00 hold e 7 8 attic        -> rejected unknown_room_type
         09:00 hold e 7 8 twin guests=3 -> rejected too_many_guests
         09:10:01 hold e 0 5 twin*2    -> expired a, expired b, expired c, expired d, held 1000",
    );
}

#[test]
fn dates_are_those_of_the_hotels_zone_and_have_limits() {
    open(
        "timezone=Pacific/Auckland",
        "10:59 hold a 0 1 twin       -> held 100
         11:00 hold b 0 1 twin       -> rejected invalid_dates
         11:00 hold b 2 2 twin       -> rejected invalid_dates
         11:00 hold b 3 2 twin       -> rejected invalid_dates
         11:00 hold b 1 367 twin     -> rejected invalid_dates
         11:00 hold b 1 366 twin     -> held 36500
         11:00 hold c 1098 1099 twin -> rejected invalid_dates
         11:00 hold c 1097 1099 twin -> held 200",
    );
}

#[test]
fn rates_and_least_stays_go_by_date_and_a_booking_keeps_its_prices() {
    open(
        "",
        r#"09:00 set_rates 0 13 room_type=twin days=["saturday"] nightly_price=150 -> rates_set
         09:00 set_rates 7 7 min_nights=2  -> rates_set
         09:00 hold a 0 3 twin             -> held 350
         09:00 hold b 7 8 twin             -> rejected stay_too_short
         09:00 hold b 7 9 twin             -> held 250
         09:00 hold c 6 8 twin             -> held 200
         09:00 clear_rates 0 30            -> rates_cleared
         09:00 change_stay a check_out=4   -> stay_changed 450
         09:00 hold d 1 2 twin             -> held 100"#,
    );
}

#[test]
fn a_change_gives_the_new_stay_or_the_old_one_and_settles_the_difference() {
    open(
        "",
        &format!(
            "{PAID}
             09:01 sync_stay x booked 4 5 twin*2 -> booked x
             09:01 change_stay a check_out=6     -> rejected rooms_unavailable 4
             09:01 hold b 2 4 twin*2             -> rejected rooms_unavailable 2 3
             09:01 change_stay a rooms=twin*2 payment_key=m method=card amount=100 -> rejected amount_changed
             09:01 change_stay a rooms=twin*2 payment_key=m method=card -> stay_changed 400 due 200, charge_requested 200, (charge m)
             09:01 change_stay a rooms=twin      -> rejected payment_in_flight
             09:01 payment_result a m approved   -> difference_paid a
             09:02 change_stay a check_in=3      -> stay_changed 200, refund_requested 200, (refund m)
             09:02 hold b 2 3 twin*2             -> held 200"
        ),
    );
}

#[test]
fn a_dearer_stay_is_paid_for_before_its_guest_gets_a_room() {
    let trial = open(
        "",
        &format!(
            "{PAID}
             09:01 change_stay a rooms=suite -> stay_changed 600 due 400
             14:00+2 check_in a              -> rejected not_paid
             14:00+2 take_payment a amount=400 -> difference_paid a
             14:00+2 check_in a              -> checked_in 9"
        ),
    );
    let sales = Vec::from_iter(trial.history.values().map(|sale| (sale.source == "online", sale.amount.unwrap().0)));
    assert_eq!(sales, [(false, 400), (true, 200)]);
}

#[test]
fn all_comes_back_until_the_day_of_arrival_begins_and_moving_the_stay_does_not_bring_that_back() {
    open("", &format!("{PAID}\n23:59+1 cancel a -> cancelled a, refund_requested 200, (refund k)"));
    open(
        "",
        &format!(
            "{PAID}
             00:01+2 cancel a                           -> rejected not_refundable
             00:01+2 change_stay a check_in=8 check_out=10 -> stay_changed 200
             00:01+2 cancel a                           -> rejected not_refundable
             00:01+2 refund a                           -> cancelled a, refund_requested 200, (refund k)"
        ),
    );
}

#[test]
fn a_payment_that_lands_after_expiry_is_refunded_once() {
    open(
        "hold_seconds=60",
        "09:00 hold a 2 4 twin*2           -> held 400
         09:00 pay a k                     -> charge_requested 400, (charge k)
         09:30 hold b 2 4 twin*2           -> *
         09:30 payment_result a k approved -> refund_requested 400, (refund k)
         09:30 payment_result a k approved -> ",
    );
}

#[test]
fn settings_never_take_away_what_is_sold() {
    open(
        "room_types=1+2%50",
        "09:00 hold a 1 3 twin*3          -> held 600
         09:00 hold b 2 4 twin            -> rejected rooms_unavailable 2
         09:00 amend room_types=1+2       -> rejected rooms_sold 1 2
         09:00 amend room_types=1+2+3     -> configured
         09:00 amend currency=USD         -> rejected invalid_settings
         09:00 amend name=X expected_version=1 -> rejected stale_version",
    );
}

#[test]
fn another_systems_booking_follows_its_latest_word() {
    open(
        "",
        "09:00 sync_stay a booked 1 3 twin*2 nightly_price=80 -> booked a
         09:01 sync_stay a booked 1 3 TWIN.*2 -> unchanged a
         09:02 sync_stay b booked 2 3 twin    -> rejected rooms_unavailable 2
         09:05 sync_stay a booked 1 2 twin*2  -> stay_changed 0
         09:04 sync_stay a cancelled          -> rejected superseded
         09:06 sync_stay a cancelled          -> cancelled a
         09:08 sync_stay c cancelled 1 2 twin -> unchanged c
         09:07 sync_stay c booked 1 2 twin    -> rejected superseded
         09:09 hold d 1 3 twin*2              -> held 400
         09:09 sync_stay d cancelled          -> rejected booking_exists",
    );
}

#[test]
fn a_file_that_comes_again_does_not_undo_the_desks_work_and_can_take_back_its_own_slip() {
    open(
        "",
        "09:00 sync_stay a booked 0 3 twin   -> booked a
         09:00 sync_stay b booked 0 3 twin   -> booked b
         09:01 refund a                      -> cancelled a
         09:01 change_stay b check_out=4     -> stay_changed 0
         09:02 sync_stay a booked 0 3 twin   -> unchanged a with a warning
         09:02 sync_stay b booked 0 3 twin   -> unchanged b with a warning
         09:03 sync_stay b booked 0 5 twin   -> stay_changed 0
         09:04 sync_stay b finished 0 5 twin -> checked_out b
         09:05 sync_stay b booked 0 5 twin   -> stay_changed 0
         09:06 hold c 4 5 twin*2             -> rejected rooms_unavailable 4",
    );
}

#[test]
fn a_guest_whose_room_breaks_can_move_to_another_type_for_the_difference_or_for_nothing() {
    let broken =
        format!("{PAID}\n15:00+2 check_in a -> checked_in 1\n09:00+3 block_rooms 1 -> rooms_blocked with a warning");
    open(
        "",
        &format!(
            "{broken}
             09:00+3 change_stay a rooms=suite -> stay_changed 400 due 200 with a warning
             09:00+3 change_stay a rooms=suite tender=free amount=1 -> rejected amount_changed
             09:00+3 change_stay a rooms=suite tender=free -> stay_changed 200
             09:00+3 check_in a                -> checked_in 9"
        ),
    );
}

#[test]
fn a_guest_who_has_checked_out_can_stay_on_and_all_that_the_desk_owes_is_named() {
    open(
        "",
        "09:00 hold a 0 1 twin      -> held 100
         09:00 take_payment a       -> confirmed a
         15:00 check_in a room_ids=2 -> checked_in 2
         09:00+1 check_out a        -> checked_out a
         09:01+1 change_stay a rooms=suite -> rejected guest_gone
         09:01+1 change_stay a check_out=2 tender=cash -> stay_changed 200 with a warning, difference_paid a
         09:02+1 check_in a         -> checked_in 2
         09:03+1 check_out a        -> checked_out a
         09:03+1 refund a           -> *
         09:04+1 hand_back a        -> refunded a with a warning, refunded a",
    );
}
