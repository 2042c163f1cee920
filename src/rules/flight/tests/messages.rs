//! These tests hold messages back and deliver them one at a time, to bring about each race on purpose.

use std::collections::HashMap;

use serde_json::{Value, json};

use crate::engine::Published;
use crate::rules::flight::FlightVenue;
use crate::rules::testing::story::{Storied, time};
use crate::rules::testing::{HeldPost, Seed, seeds};

fn airline() -> HeldPost<FlightVenue> {
    let mut post = HeldPost::new(time("09:00").parse().unwrap());
    for (id, from, to, hour) in [("f1", "LIS", "MAD", 10), ("f2", "MAD", "LIS", 12), ("f3", "LIS", "MAD", 14)] {
        post.send(flight(id, (from, to), hour));
    }
    post
}

fn flight(id: &str, (from, to): (&str, &str), hour: u32) -> Value {
    json!({"type": "configure", "flight_id": id, "from": from, "to": to, "currency": "EUR",
        "departs_at": time(&format!("{hour}:00")), "arrives_at": time(&format!("{hour}:50")), "cabins": FlightVenue::shorthand("cabins", "2")})
}

fn hold(id: &str, legs: &str) -> Value {
    json!({"type": "hold", "itinerary_id": id, "user_id": "u", "passengers": 2, "legs": FlightVenue::shorthand("legs", legs)})
}

/// Lists the types or codes of one itinerary's outcomes.
fn told(post: &HeldPost<FlightVenue>, id: &str) -> Vec<String> {
    let own = post.outcomes.iter().map(FlightVenue::heading).filter(|heading| heading.venue_id == id);
    own.map(|heading| heading.code.filter(|_| heading.kind == "rejected").unwrap_or(heading.kind).to_owned()).collect()
}

fn sold(post: &HeldPost<FlightVenue>) -> [Value; 3] {
    ["f1", "f2", "f3"].map(|id| json!(post.venue(id).manifest())["cabins"][0]["sold"].clone())
}

#[test]
fn an_answer_that_comes_after_the_timeout_frees_its_seats_wherever_the_request_was() {
    // These are the last seats, so the request goes round twice.
    for delivered in 0..8 {
        let mut post = airline();
        post.send(hold("a", "f1+f2+f3"));
        (0..delivered).for_each(|_| post.deliver(0));
        post.wait("a", 31);
        // The orders to free overtake the request, and so find nothing on the legs that it has yet to reach.
        (0..3).for_each(|_| post.deliver(1));
        post.deliver_all();
        assert_eq!(told(&post, "a"), ["timed_out"]);
        assert_eq!(sold(&post), [0, 0, 0]);
    }
}

#[test]
fn what_is_left_of_an_old_hold_does_not_harm_a_new_one_with_its_id() {
    let mut post = airline();
    post.send(hold("a", "f1"));
    post.wait("a", 31);
    post.send(hold("a", "f1"));
    post.deliver(2);
    post.deliver_all();
    assert_eq!(told(&post, "a"), ["timed_out", "held"]);
    assert_eq!(sold(&post), [2, 0, 0]);
}

#[test]
fn an_event_that_comes_before_the_answer_waits_for_it() {
    let mut post = airline();
    for (id, legs) in [("a", "f1+f2"), ("b", "f9")] {
        post.send(hold(id, legs));
        post.send(json!({"type": "pay", "itinerary_id": id, "payment_key": "k", "method": "card"}));
    }
    post.deliver_all();
    assert_eq!(told(&post, "a"), ["held", "charge_requested"]);
    assert_eq!(told(&post, "b"), ["unknown_flight", "booking_not_active"]);
}

#[test]
fn news_of_a_flight_that_overtakes_the_answer_is_not_lost() {
    for (news, refusal) in [
        (json!({"type": "cancel_flight", "flight_id": "f1"}), "sales_closed"),
        (flight("f1", ("LIS", "MAD"), 11), "bad_connection"),
    ] {
        let mut post = airline();
        post.send(hold("a", "f1+f2"));
        (0..4).for_each(|_| post.deliver(0));
        post.send(news);
        post.wait("f1", 1);
        post.deliver(1);
        post.deliver_all();
        assert_eq!(told(&post, "a"), [refusal]);
        assert_eq!(sold(&post), [0, 0, 0]);
    }
}

#[test]
fn of_two_itineraries_that_want_the_same_last_seats_one_gets_them_in_any_order_of_delivery() {
    let mut wins = HashMap::<&str, u32>::new();
    for seed in seeds(64) {
        let _seed = Seed(seed);
        let mut post = airline();
        post.send(hold("backwards", "f3+f2"));
        post.send(hold("a", "f1+f2+f3"));
        post.send(hold("b", "f2+f3"));
        for bit in 0.. {
            let Some(last) = post.waiting().checked_sub(1) else { break };
            post.deliver(if seed >> (bit % 6) & 1 == 0 { 0 } else { last });
        }
        let winners = Vec::from_iter(["a", "b"].into_iter().filter(|id| told(&post, id) == ["held"]));
        assert_eq!(winners.len(), 1);
        assert_eq!(sold(&post), [if winners[0] == "a" { 2 } else { 0 }, 2, 2]);
        *wins.entry(winners[0]).or_default() += 1;
    }
    assert!(seeds(64).count() < 64 || wins.len() == 2, "{wins:?}");
}
