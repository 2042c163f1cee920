//! The web pages, driven in Chromium. The steps of each test are in a script in `tests/browser`.

use crate::harness::*;

fn run_on_restaurants(script: &str) {
    let deployment = Deployment::new(2);
    let _worker = deployment.worker("a", &[]).ready();
    let gateway = deployment.gateway(&[]);
    gateway.run_browser_script(script, &gateway.bistro_key, &[]);
    deployment.audit();
}

fn run_on_back_office(script: &str) {
    let keys =
        [("GATEWAY_MANAGER_KEY", "bistro", "manager", "owner"), ("GATEWAY_ANALYST_KEY", "bistro", "analyst", "books")];
    run_on_everything(script, &["restaurants"], &keys);
}

fn run_on_cinemas(script: &str) {
    let keys = [
        ("CINEMA_KEY", "lumen", "system", "own-system"),
        ("CINEMA_MANAGER_KEY", "lumen", "manager", "manager"),
        ("CINEMA_COUNTER_KEY", "lumen", "counter", "counter"),
        ("CINEMA_USHER_KEY", "lumen", "usher", "door"),
    ];
    run_on_everything(script, &["cinemas"], &keys);
}

/// Runs a script with a history, payments and texts. Each of `keys` is a variable, and its key's chain, role and name.
fn run_on_everything(script: &str, rule_sets: &[&str], keys: &[(&str, &str, &str, &str)]) {
    let deployment = Deployment::new(1);
    let database = deployment.path("history.sqlite");
    let history = ["--history", database.to_str().unwrap()];
    let till = ["--payment-provider", "test"];
    let services = [
        deployment.worker_of(rule_sets, "a"),
        deployment.service(&[&["history"], &history[..]].concat()),
        deployment.service(&[&["payments"], &till[..]].concat()),
    ];
    let gateway = deployment.gateway(&[&history[..], &till, &["--client-claims", "6000"]].concat());
    let sender = deployment.sender(&["--public-url", &gateway.url, "--link-secret", LINK_SECRET]).ready();
    let add_key = |&(variable, chain, role, name)| {
        (variable, gateway.add_key(&deployment, &[chain, "--role", role, "--name", name]))
    };
    let keys: Vec<(&str, String)> = keys.iter().map(add_key).collect();
    let _services = services.map(Process::ready);
    let texts = sender.stdout_path();
    let variables =
        keys.iter().map(|(variable, key)| (*variable, key.as_str())).chain([("TEXTS_FILE", texts.to_str().unwrap())]);
    gateway.run_browser_script(script, &gateway.bistro_key, &Vec::from_iter(variables));
    deployment.output(&["audit"]);
}

#[test]
fn a_fresh_key_leads_to_a_booking_with_a_deposit_and_its_line_in_the_next_days_report() {
    run_on_back_office("whole-visit.js");
}

#[test]
fn a_cinemas_day_runs_from_the_schedule_to_the_door() {
    run_on_cinemas("cinema-day.js");
}

#[test]
fn a_buyer_goes_through_the_waiting_room_on_a_phone() {
    run_on_cinemas("waiting-room.js");
}

#[test]
fn a_traveller_books_a_room_and_a_trip() {
    let keys = [("HOTEL_KEY", "seaside", "system", "own-system"), ("FLIGHT_KEY", "swift", "system", "own-system")];
    run_on_everything("travel.js", &["hotels", "flights"], &keys);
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
