//! These stories test itineraries whose messages arrive at once. `rules::testing::story` explains their notation.
//!
//! Legs are written `f1+f2`. The flights have two seats at 100 each, and leave on the story's second day.

use serde_json::{Value, json};

use crate::rules::flight::FlightVenue;
use crate::rules::flight::published::FlightRecord;
use crate::rules::testing::Trial;
use crate::rules::testing::story::{self, Storied};

/// The ids are not in the order flown, which is f2, f1, f3.
pub const FLIGHTS: &str = "08:00 configure f2 LIS MAD 06:00+1 07:00+1 -> configured f2
    08:00 configure f1 MAD ZRH 07:30+1 09:00+1 -> configured f1
    08:00 configure f3 ZRH ATH 12:00+1 14:00+1 -> configured f3";

impl Storied for FlightVenue {
    fn blank(kind: &str) -> (Value, &'static [&'static str]) {
        match kind {
            "configure" => (
                json!({"currency": "EUR", "cabins": Self::shorthand("cabins", "2")}),
                &["flight_id", "from", "to", "departs_at", "arrives_at"],
            ),
            "close_flight" | "reopen_flight" | "cancel_flight" => (json!({}), &["flight_id"]),
            "hold" => (json!({"user_id": "ana"}), &["itinerary_id", "passengers", "legs"]),
            "check_in" => (json!({}), &["itinerary_id", "flight_id"]),
            "take_payment" => (json!({"tender": "cash"}), &["itinerary_id"]),
            "pay" => (json!({"method": "card"}), &["itinerary_id", "payment_key"]),
            _ => (json!({}), &["itinerary_id", "payment_key", "result"]),
        }
    }

    /// A cabin is its seats, perhaps with their overbooking: `2%50`. A leg may name another cabin: `f1/first`.
    fn shorthand(field: &str, word: &str) -> Option<Value> {
        let leg = |leg: &str| {
            let (flight_id, cabin) = leg.split_once('/').unwrap_or((leg, "economy"));
            json!({"flight_id": flight_id, "cabin": cabin})
        };
        let (seats, percent) = word.split_once('%').unwrap_or((word, "0"));
        match field {
            "departs_at" | "arrives_at" => Some(story::time(word).into()),
            "legs" => Some(word.split('+').map(leg).collect()),
            "cabins" => Some(json!([{"id": "economy", "seats": seats, "fare": 100, "overbooking_percent": percent}])),
            _ => None,
        }
    }

    fn details(outcome: &FlightRecord) -> Vec<String> {
        match outcome.kind.as_str() {
            "held" | "charge_requested" | "refund_requested" => vec![outcome.amount.unwrap().0.to_string()],
            "flight_closed" => outcome.unseated.iter().flatten().map(|party| party.itinerary_id.to_string()).collect(),
            "rejected" | "checked_in" => outcome.flight_id.iter().map(ToString::to_string).collect(),
            _ => outcome.itinerary_id.iter().chain(&outcome.flight_id).map(ToString::to_string).collect(),
        }
    }
}

#[track_caller]
pub fn on_sale(story: &str) -> Trial<FlightVenue> {
    story::tell(&format!("{FLIGHTS}\n{story}"))
}

/// These lines book one seat on f2 and f1 as `a`, and pay for it.
const PAID: &str = "09:00 hold a 1 f2+f1 -> seats_taken f1, seats_taken f2, held 200
    09:00 pay a k                     -> charge_requested 200, (charge k)
    09:00 payment_result a k approved -> confirmed a";

#[test]
fn legs_are_taken_in_the_order_of_their_ids_and_a_refusal_frees_the_others() {
    on_sale(
        "09:00 configure f2 LIS MAD 06:00+1 07:00+1 cabins=20 -> *
         09:00 configure f1 MAD ZRH 07:30+1 09:00+1 cabins=20 -> *
         09:00 hold a 1 f3        -> seats_taken f3, held 100
         09:00 hold b 2 f2+f1+f3  -> seats_taken f1, seats_taken f2, rejected sold_out f3, seats_freed f1, seats_freed f2
         09:00 hold b 1 f1+f2     -> seats_taken f1, seats_taken f2, rejected bad_connection f2, seats_freed f1, seats_freed f2
         09:00 hold b 1 f2+f1+f3  -> seats_taken f1, seats_taken f2, seats_taken f3, held 300
         09:00 hold b 1 f1        -> rejected booking_exists
         09:00 hold c 1 f1+f9     -> seats_taken f1, rejected unknown_flight f9, seats_freed f1
         09:00 hold c 1 f1/first  -> rejected unknown_cabin f1
         09:00 hold f1 1 f2       -> rejected id_in_use
         09:00 hold c 1 a         -> rejected unknown_flight a
         09:00 cancel b           -> cancelled b, seats_freed f2, seats_freed f1, seats_freed f3
         09:10:01 hold c 2 f3     -> expired a, seats_freed f3, seats_taken f3, held 200",
    );
}

#[test]
fn a_hold_that_is_bound_to_fail_never_takes_a_flights_last_seats() {
    on_sale(
        "09:00 configure f4 MAD ZRH 07:29+1 09:00+1 -> *
         09:00 hold a 1 f2+f4 -> rejected bad_connection f4
         09:00 hold a 1 f2+f3 -> rejected bad_connection f3
         09:00 hold a 1 f1+f2 -> rejected bad_connection f2
         09:00 hold a 1 f1+f1 -> rejected bad_connection f1
         09:00 hold a 2 f3    -> seats_taken f3, held 200
         09:00 hold b 1 f1+f3 -> rejected sold_out f3
         09:00 cancel a       -> *
         06:00+1 hold b 1 f2+f1 -> rejected sales_closed f2",
    );
}

#[test]
fn a_cancelled_flight_cancels_each_itinerary_with_all_its_money_and_legs() {
    on_sale(&format!(
        "{PAID}
         09:00 hold b 1 f1+f3     -> *
         09:00 pay b m            -> charge_requested 200, (charge m)
         09:01 cancel_flight f1   -> *
         09:01 payment_result b m approved -> refund_requested 200, (refund m)
         09:01 payment_result b m approved -> 
         09:01 refund_result a k succeeded -> refunded a
         09:01 hold c 2 f2        -> seats_taken f2, held 200
         09:01 hold d 2 f3        -> seats_taken f3, held 200
         09:01 hold e 1 f1        -> rejected sales_closed f1
         09:01 reopen_flight f1   -> rejected flight_cancelled f1"
    ));
}

#[test]
fn an_itinerary_has_the_strictest_terms_of_its_legs_until_a_flight_moves_by_an_hour() {
    let strict = r#"08:30 configure f1 MAD ZRH 07:30+1 09:00+1 refunds=[{"seconds_before":0,"percent":10}] -> *"#;
    let cancel = |refund| {
        format!("09:02 cancel a -> cancelled a, refund_requested {refund}, seats_freed f2, seats_freed f1, (refund k)")
    };
    let moved =
        |to| format!("09:01 configure f1 MAD ZRH {to}+1 09:59+1 -> configured f1 with a warning, leg_changed a f1");
    on_sale(&format!("{strict}\n{PAID}\n{}\n{}", moved("08:29"), cancel(20)));
    on_sale(&format!("{strict}\n{PAID}\n{}\n{}", moved("08:30"), cancel(200)));
    on_sale(&format!("{strict}\n{PAID}\n{}\n{}", moved("07:30").replace("09:59", "10:00"), cancel(200)));
    on_sale(&format!("{strict}\n{PAID}\n{} with a warning\n{}", moved("07:20"), cancel(200)));
}

#[test]
fn a_flight_keeps_what_it_has_sold() {
    on_sale(
        "09:00 hold a 2 f1 -> *
         09:00 configure f1 MAD ZRH 07:30+1 09:00+1 cabins=1     -> rejected seats_sold f1
         09:00 configure f1 MAD GVA 07:30+1 09:00+1              -> rejected seats_sold f1
         09:00 configure f1 MAD ZRH 07:30+2 09:00+2              -> rejected seats_sold f1
         09:00 configure f1 MAD ZRH 07:30+1 09:00+1 cabins=1%100 -> configured f1",
    );
}

#[test]
fn seats_go_to_whole_parties_in_the_order_of_their_check_in() {
    let trial = on_sale(
        "09:00 configure f1 MAD ZRH 07:30+1 09:00+1 cabins=3%100 -> *
         09:00 hold a 2 f1    -> *
         09:00 hold b 2 f1    -> *
         09:00 hold c 1 f1    -> *
         09:00 hold d 2 f1    -> rejected sold_out f1
         09:00 hold d 1 f1    -> *
         09:00 check_in a f1  -> rejected not_paid
         09:00 take_payment a -> *
         09:00 take_payment b -> *
         09:00 take_payment c -> *
         09:00 take_payment d -> *
         09:01 check_in b f2  -> rejected unknown_leg f2
         09:01 check_in b f1  -> checked_in f1
         09:02 check_in a f1  -> checked_in f1
         09:03 check_in c f1  -> checked_in f1
         09:04 check_in b f1  -> checked_in f1
         09:04 cancel b       -> rejected already_checked_in
         09:05 close_flight f1 -> flight_closed a
         09:06 check_in d f1  -> rejected check_in_closed f1
         09:07 reopen_flight f1 -> flight_reopened f1
         09:08 check_in d f1  -> checked_in f1
         09:09 close_flight f1 -> flight_closed a d",
    );
    let check_in =
        |id| json!(trial.venue(id).trip(story::time("09:09").parse().unwrap()))["legs"][0]["check_in"].clone();
    assert_eq!(["a", "b", "c", "d"].map(check_in), ["no_seat", "done", "done", "no_seat"]);
}

#[test]
fn nothing_is_kept_for_ever() {
    let trial = on_sale(&format!(
        "{PAID}\n09:00 hold b 3 f1 -> rejected sold_out f1\n09:00+60 hold c 1 f1 -> rejected unknown_flight f1"
    ));
    assert_eq!(["a", "b", "f1", "f2"].map(|id| trial.has_venue(id)), [false; 4]);
}

#[test]
fn nobody_pays_for_a_flight_that_has_closed_or_left() {
    on_sale(
        "09:00 hold a 1 f2+f1   -> *
         09:00 pay a k          -> *
         09:01 close_flight f2  -> flight_closed, cancelled a f2, seats_freed f2, seats_freed f1
         09:01 payment_result a k approved -> refund_requested 200, (refund k)
         11:58+1 hold b 1 f3    -> *
         12:01+1 take_payment b -> expired b, seats_freed f3, rejected booking_not_pending",
    );
}

#[test]
fn a_flight_that_has_flown_cannot_be_cancelled() {
    on_sale(&format!(
        "{PAID}
         05:00+1 close_flight f2  -> flight_closed
         07:01+1 cancel_flight f2 -> rejected flight_flown f2
         09:01+3 cancel_flight f1 -> rejected flight_flown f1
         09:01+3 cancel_flight f3 -> flight_cancelled f3"
    ));
}
