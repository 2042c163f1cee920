//! The web pages, driven in Chromium. The steps of each test are in a script in `tests/browser`.

use crate::harness::*;

fn run_on_restaurants(script: &str) {
    let deployment = Deployment::new(2);
    let _worker = deployment.worker("a", &[]).ready();
    let gateway = deployment.gateway(&[]);
    gateway.run_browser_script(script, &gateway.bistro_key, &[]);
    deployment.audit();
}

/// Runs scripts on all that an owner has: a history, payments, texts and a key of each role.
fn run_on_back_office(script: &str) {
    let deployment = Deployment::new(1);
    let database = deployment.path("history.sqlite");
    let history = ["--history", database.to_str().unwrap()];
    let till = ["--payment-provider", "test"];
    let services = [
        deployment.worker("a", &[]),
        deployment.service(&[&["history"], &history[..]].concat()),
        deployment.service(&[&["payments"], &till[..]].concat()),
    ];
    let gateway = deployment.gateway(&[&history[..], &till, &["--client-claims", "6000"]].concat());
    let sender = deployment.sender(&["--public-url", &gateway.url, "--link-secret", LINK_SECRET]).ready();
    let [manager, analyst] = [("manager", "owner"), ("analyst", "books")]
        .map(|(role, name)| gateway.add_key(&deployment, &["bistro", "--role", role, "--name", name]));
    let _services = services.map(Process::ready);
    let texts = sender.stdout_path();
    let variables = [
        ("GATEWAY_MANAGER_KEY", &*manager),
        ("GATEWAY_ANALYST_KEY", &analyst),
        ("TEXTS_FILE", texts.to_str().unwrap()),
    ];
    gateway.run_browser_script(script, &gateway.bistro_key, &variables);
    deployment.audit();
}

#[test]
fn a_fresh_key_leads_to_a_booking_with_a_deposit_and_its_line_in_the_next_days_report() {
    run_on_back_office("whole-visit.js");
}

#[test]
fn two_managers_set_up_a_restaurant() {
    run_on_back_office("office.js");
}

#[test]
fn guests_book_change_and_cancel_alone() {
    run_on_back_office("booking.js");
}

#[test]
fn the_back_office_reports_compares_and_forgets() {
    run_on_back_office("reports.js");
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
