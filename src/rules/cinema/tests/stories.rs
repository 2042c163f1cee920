//! These stories test holds, payments and refunds. `rules::testing::story` explains their notation.

use serde_json::{Value, json};

use super::properties::Trial;
use crate::audit;
use crate::rules::cinema::Cinema;
use crate::rules::cinema::published::CinemaOutcome;
use crate::rules::testing::story::{self, Storied};

impl Storied for Cinema {
    fn blank(kind: &str) -> (Value, &'static [&'static str]) {
        let rows = json!([{"row": "A", "seats": 4}, {"row": "B", "plan": "W###", "seat_type": "plush"}]);
        let mut event = match kind {
            "configure" => json!({
                "name": "Lumen", "city": "Cork", "timezone": "UTC", "currency": "EUR", "screens": [{"id": 1, "rows": rows}],
            }),
            "schedule_show" => json!({
                "screen_id": 1, "movie": {"id": 1, "title": "Up"}, "starts_at": "2027-03-05T21:00:00Z", "base_price": 999,
            }),
            "hold" => json!({"user_id": "ana"}),
            "pay" => json!({"method": "card"}),
            _ => json!({}),
        };
        event["cinema_id"] = "c".into();
        match kind {
            "hold" => (event, &["booking_id", "show_id", "seats"]),
            "schedule_show" | "cancel_show" => (event, &["show_id"]),
            _ => (event, &["booking_id", "payment_key", "result"]),
        }
    }

    fn shorthand(field: &str, word: &str) -> Option<Value> {
        (field == "seats" && serde_json::from_str::<Value>(word).is_err()).then(|| word.split('+').collect())
    }

    fn details(outcome: &CinemaOutcome) -> Vec<String> {
        let seats_by_show = outcome.shows.iter().flatten().map(|show| &show.seats);
        let seats = outcome.seats.iter().chain(seats_by_show).map(|seats| seats.join("+"));
        let amount = outcome.amount.map(|amount| amount.0.to_string());
        match outcome.kind.as_str() {
            "rejected" => seats.collect(),
            "held" => seats.chain(amount).collect(),
            "payment_status" => outcome.state.iter().map(ToString::to_string).collect(),
            "charge_requested" | "refund_requested" => amount.into_iter().collect(),
            _ => outcome.booking_id.iter().map(ToString::to_string).collect(),
        }
    }
}

#[track_caller]
pub fn check(story: &str) -> Trial {
    story::tell(story)
}

/// Runs a story in a cinema that has the given settings and sells seats for the show `s`, which starts at 21:00.
#[track_caller]
pub fn on_sale(settings: &str, story: &str) -> Trial {
    check(&format!("17:00 configure {settings} -> configured\n17:00 schedule_show s -> show_scheduled\n{story}"))
}

#[test]
fn a_hold_takes_all_of_its_seats_or_none_and_refusals_come_in_order() {
    on_sale(
        "max_seats=3",
        "18:00 hold a s A1+A2          -> held A1+A2 1998
         18:00 hold a nowhere A3       -> rejected booking_exists
         18:00 hold b nowhere seats=[] -> rejected unknown_show
         18:00 hold b s seats=[]       -> rejected invalid_seats
         18:00 hold b s Z1+Z1          -> rejected invalid_seats
         18:00 hold b s A1+A03+A5+a3   -> rejected unknown_seat A03+A5+a3
         18:00 hold b s A2+A3          -> rejected too_many_seats
         18:00 hold b s A3+A2 user_id=ben -> rejected seats_unavailable A2
         18:00 hold b s A3             -> held A3 999
         18:10 hold c s A1 user_id=ben -> rejected seats_unavailable A1
         18:10:01 hold c s A1+A2+A3    -> expired a, expired b, held A1+A2+A3 2997
         21:00 hold d s A1             -> expired c, held A1 999
         21:00:01 hold e s A2          -> rejected sales_closed",
    );
}

#[test]
fn a_key_charges_once_and_a_decline_leaves_the_hold_for_another() {
    on_sale(
        "",
        "18:00 hold a s A1 phone=+12025550143  -> held A1 999
         18:00 pay a one                       -> charge_requested 999, (charge one)
         18:00 pay a one                       -> payment_status in_flight
         18:00 pay a two                       -> rejected payment_in_flight
         18:00 payment_result a two approved   -> rejected unknown_payment
         18:00 payment_result a one declined   -> declined a
         18:00 payment_result a one declined   ->
         18:00 pay a two                       -> charge_requested 999, (charge two)
         18:00 payment_result a two approved   -> confirmed a, text booking_confirmed
         18:00 payment_result a two approved   ->
         18:00 payment_result a two declined   ->
         18:00 refund_result a two succeeded   -> rejected unknown_payment
         18:30 pay a one                       -> payment_status declined
         18:30 pay a three                     -> rejected booking_not_pending
         18:30 payment_result a one approved   -> refund_requested 999, text extra_payment_returned, (refund one)
         18:30 hold b s A1                     -> rejected seats_unavailable A1",
    );
}

/// In this story the payment for `a` is approved only after its hold has expired and its seat has been sold to `b`.
const LATE_APPROVAL: &str = "18:00 hold a s A1 phone=+12025550143 -> held A1 999
     18:10 pay a k                        -> charge_requested 999, (charge k)
     18:10:01 hold b s A1 user_id=ben     -> expired a, held A1 999
     18:10:02 pay b k                     -> charge_requested 999, (charge k)
     18:10:02 payment_result b k approved -> confirmed b
     18:11:01 tick                        -> (look up k)
     18:11:02 payment_result a k approved -> refund_requested 999, text payment_returned, (refund k)
     18:11:02 payment_result a k approved ->
     18:11:03 cancel b                    -> cancelled b, refund_requested 999, (refund k)
     18:11:04 hold c s A1                 -> held A1 999";

#[test]
fn an_approval_after_expiry_and_resale_is_refunded_once() {
    assert_eq!(audit::check::<Cinema>(&on_sale("", LATE_APPROVAL).evidence, 60_000).takings["EUR"].owed, 2 * 999);
}

#[test]
fn the_audit_catches_each_planted_fault() {
    // The faults refer to the story's outcomes by these indexes: 2 held a, 3 charge a, 4 expired a, 5 held b,
    // 6 charge b, 7 confirmed b, 8 refund a, 9 cancelled b, 10 refund b.
    let broken_rules = |plant: fn(&mut audit::EvidenceOf<Cinema>)| {
        let mut evidence = on_sale("", LATE_APPROVAL).evidence;
        plant(&mut evidence);
        Vec::from_iter(audit::check::<Cinema>(&evidence, 60_000).breaches.into_iter().map(|breach| breach.rule))
    };
    assert_eq!(broken_rules(|it| drop(it.outcomes.records.remove(4))), ["seat_sold_twice"]);
    assert_eq!(broken_rules(|it| it.outcomes.records[1].1.capacity = Some(0))[0], "show_oversold");
    assert_eq!(broken_rules(|it| drop(it.outcomes.records.remove(8))), ["money_unaccounted", "order_without_request"]);
    assert_eq!(broken_rules(|it| drop(it.outcomes.records.remove(10))), ["money_unaccounted", "order_without_request"]);
    assert_eq!(broken_rules(|it| it.outcomes.records[10].1.fee = Some(crate::values::Money(1))), ["money_unaccounted"]);
    assert_eq!(broken_rules(|it| drop(it.orders.records.pop())), ["order_missing"]);
    assert!(
        broken_rules(|it| it.outcomes.records.insert(4, it.outcomes.records[3].clone())).contains(&"charged_twice")
    );
    assert!(broken_rules(|it| it.outcomes.records.swap(7, 9)).contains(&"ended_booking_has_seats"));
}

#[test]
fn retention_alone_is_never_a_breach_of_seats_or_money() {
    let whole = on_sale("", LATE_APPROVAL).evidence;
    for inputs in 0..=12 {
        for outcomes in 0..=12 {
            for orders in 0..=5 {
                let mut evidence = whole.clone();
                evidence.inputs.trim(inputs);
                evidence.outcomes.trim(outcomes);
                evidence.orders.trim(orders);
                let breaches = audit::check::<Cinema>(&evidence, 60_000).breaches;
                assert!(
                    breaches.is_empty(),
                    "without {inputs} inputs, {outcomes} outcomes and {orders} orders: {breaches:?}"
                );
            }
        }
    }
}

#[test]
fn a_result_is_asked_for_until_it_is_known() {
    let trial = on_sale(
        "",
        "18:00    hold a s A1                  -> held A1 999
         18:00    pay a k                      -> charge_requested 999, (charge k)
         18:00    payment_result a k unknown   -> payment_status unknown
         18:00:03 payment_result a k unknown   -> (charge k)
         18:00:04 cancel a                     -> cancelled a
         18:00:06 payment_result a k approved  -> refund_requested 999, (look up k), (refund k)
         18:01:07 refund_result a k failed     -> refund_failed a, (refund k)
         18:01:30 refund_result a k succeeded  -> refunded a, (refund k)
         19:00    refund_result a k succeeded  ->
         19:00    refund_result a k failed     -> refund_failed a
         19:00+4000 pay a k                    -> *",
    );
    assert!(trial.evidence.orders.records.len() < 40, "the waits double");
    assert_eq!(trial.levels(), [0, 0, 0, 0, 1, 1, 1], "the failed refund is still shown, and its show is kept");
}

#[test]
fn a_show_leaves_once_its_money_has_been_settled_for_30_days() {
    let story = "18:00 hold a s A1 phone=+12025550143 -> held A1 999
         18:00 hold b s A2                 -> held A2 999
         18:09:30 pay a k                  -> charge_requested 999, (charge k)
         18:00+2 payment_result a k declined -> *
         18:00+31 cancel b                 -> rejected unknown_booking
         18:00+32 schedule_show s          -> rejected show_exists
         18:00+32 pay a k                  -> payment_status declined
         18:01+32 pay a k                  -> rejected unknown_booking";
    assert_eq!(on_sale("", story).levels(), [0; 7]);
}

#[test]
fn price_rules_compose_by_the_cinemas_own_clock_and_the_price_is_fixed_at_the_hold() {
    let pricing =
        r#"pricing=[{"rule":"seat_type","seat_type":"plush","percent":150},{"rule":"weekend","percent":120}]"#;
    on_sale(
        pricing,
        &format!(
            "18:00 hold a s A1+B1+B2 -> held A1+B1+B2 3497
             18:00 configure timezone=Asia/Tokyo currency=JPY {pricing} -> configured with a warning
             18:00 hold b s A2+B3    -> held A2+B3 2998
             18:00 pay a k           -> charge_requested 3497, (charge k)
             18:00 schedule_show t starts_at=2027-03-05T22:00:00Z -> show_scheduled
             18:00 hold c shows=[{{\"show_id\":\"s\",\"quantity\":1}},{{\"show_id\":\"t\",\"quantity\":1}}] -> rejected mixed_currencies
             18:00 schedule_show u starts_at=2027-03-05T23:00:00Z base_price=1000000000000000 -> show_scheduled
             18:00 hold c u A1       -> rejected amount_too_large"
        ),
    );
}

#[test]
fn a_refund_follows_the_tiers_that_held_when_the_seats_were_taken() {
    let buy = |id| {
        format!(
            "17:00 hold {id} s quantity=1 -> *\n17:00 pay {id} k -> *\n17:00 payment_result {id} k approved -> confirmed {id}\n"
        )
    };
    let trial = on_sale(
        r#"refunds=[{"seconds_before":1200,"percent":50},{"seconds_before":7200,"percent":75}]"#,
        &(["a", "b", "c"].map(buy).concat()
            + "17:00 configure refunds=[]      -> configured
               19:00 cancel a                  -> cancelled a, refund_requested 750, (refund k)
               19:00 cancel a                  -> rejected booking_not_active
               19:00 refund_result a k succeeded -> refunded a
               19:00:01 cancel b               -> cancelled b, refund_requested 500, (refund k)
               19:00:01 refund_result b k succeeded -> refunded b
               20:40:01 cancel c               -> rejected not_refundable"),
    );
    let takings = audit::Takings { charged: 2997, booked: 999, refunds: 1250, fees: 748, owed: 0 };
    assert_eq!(audit::check::<Cinema>(&trial.evidence, 60_000).takings["EUR"], takings);
}

#[test]
fn a_double_bill_is_all_or_nothing_and_an_unreserved_show_is_never_oversold() {
    let both_shows =
        |seat, places| format!(r#"shows=[{{"show_id":"s","seats":["{seat}"]}},{{"show_id":"u","quantity":{places}}}]"#);
    on_sale(
        "refunds=[]",
        &format!(
            "18:00 schedule_show u capacity=3 screen_id=null -> show_scheduled
             18:00 hold a u A1           -> rejected invalid_seats
             18:00 hold a {} phone=+12025550143 -> held A1 2997
             18:00 hold b {}             -> rejected sold_out
             18:00 hold b s A2           -> held A2 999
             18:00 hold c u quantity=1   -> held 999
             18:00 pay a k               -> charge_requested 2997, (charge k)
             18:00 payment_result a k approved -> confirmed a, text booking_confirmed
             18:01 cancel_show u         -> show_cancelled, cancelled c, cancelled a, refund_requested 2997, text show_cancelled, (refund k)
             18:01 cancel_show u         -> rejected show_cancelled
             18:01 hold d u quantity=1   -> rejected show_cancelled
             18:01 hold d s A1           -> held A1 999",
            both_shows("A1", 2),
            both_shows("A2", 2)
        ),
    );
}

#[test]
fn a_show_with_more_bookings_than_one_step_takes_is_called_off_in_full() {
    let holds: String = (0..450).map(|id| format!("18:00 hold {id} u quantity=1 user_id={id} -> held 999\n")).collect();
    let trial = on_sale(
        "",
        &format!(
            "18:00 schedule_show u capacity=450 screen_id=null -> show_scheduled\n{holds}18:01 cancel_show u event_id=off -> *"
        ),
    );
    let caused =
        trial.evidence.outcomes.records.iter().filter(|(_, outcome)| outcome.event_id.as_deref() == Some("off"));
    assert_eq!((caused.count(), trial.levels()[0]), (451, 0));
}

#[test]
fn a_show_keeps_the_layout_that_it_was_scheduled_with() {
    check(
        r#"17:00 schedule_show s             -> rejected unknown_cinema
           17:00 configure                   -> configured
           17:00 schedule_show s             -> show_scheduled
           17:00 configure screens=[]        -> configured with a warning
           17:00 schedule_show s             -> rejected show_exists
           17:00 schedule_show t             -> rejected unknown_screen
           17:00 hold a s quantity=3         -> held B2+B3+B4 2997
           17:00 hold b s quantity=1 seat_type=plush -> rejected no_adjacent_seats
           17:00 hold b s quantity=1 seat_type=wheelchair -> held B1 999"#,
    );
}
