//! The web pages, driven in Chromium. The steps of each test are in a script in `tests/browser`.

use crate::harness::*;

fn run_on_restaurants(script: &str) {
    let deployment = Deployment::new(2);
    let _worker = deployment.worker("a", &[]).ready();
    let gateway = deployment.gateway(&[]);
    gateway.run_browser_script(script, &gateway.bistro_key, &[]);
    deployment.audit();
}

#[test]
fn an_untidy_evening_on_two_tablets_and_a_phone() {
    run_on_restaurants("evening.js");
}

#[test]
fn guests_always_know_where_they_stand() {
    run_on_restaurants("guests.js");
}

#[test]
fn the_diary_takes_finds_and_changes_a_booking() {
    run_on_restaurants("diary.js");
}

#[test]
fn the_stand_shows_large_rooms_and_switches_between_them() {
    run_on_restaurants("rooms.js");
}

#[test]
fn two_buyers_race_for_a_seat() {
    let deployment = Deployment::new(2);
    let stripe = FakeStripe::with_faults(&[]);
    let _services = [deployment.cinema_worker(&[]).ready(), stripe.payment_worker(&deployment, &[]).ready()];
    let gateway = stripe.gateway(&deployment, &[]);
    gateway.run_browser_script("race.js", &gateway.lumen_key, &[("STRIPE_URL", &stripe.url)]);
    assert_eq!(stripe.charged_and_refunded(), (2500, 2125));
    assert!(deployment.audited_totals().contains("2500"));
}
