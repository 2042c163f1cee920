//! Selling cinema seats, checked all the way from an event to what the payment provider has charged and refunded.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::{fs, thread};

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::harness::*;

/// Returns a deployment that has one show on sale, and its running cinema processor.
fn on_sale(currency: &str, hold_seconds: u32) -> (Deployment, Process) {
    let deployment = Deployment::new(1);
    deployment.send(&premiere(currency, hold_seconds));
    let cinema_worker = deployment.cinema_worker(&[]).ready();
    (deployment, cinema_worker)
}

/// Returns how many cinema outcomes there are of this type.
fn count(deployment: &Deployment, kind: &str) -> usize {
    deployment.tail("cinema-outcomes").iter().filter(|outcome| outcome["type"] == kind).count()
}

#[test]
fn forty_buyers_of_overlapping_pairs_share_no_seat_and_block_nobody() {
    let (deployment, _cinema_worker) = on_sale("EUR", 600);

    // Two buyers want each pair of seats, and name them in opposite orders. Each pair overlaps the next.
    let start = std::sync::Barrier::new(40);
    thread::scope(|scope| {
        for buyer in 0..40 {
            let deployment = &deployment;
            let start = &start;
            scope.spawn(move || {
                let [left, right] = [1, 2].map(|next| format!("A{}", buyer / 2 + next));
                let seats = if buyer % 2 == 0 { [&*left, &right] } else { [&*right, &left] };
                start.wait();
                let event = hold(&format!("b{buyer}"), &seats).to_string();
                deployment.produce("cinema-events", None, Some("lumen/quay"), Some(event.as_bytes()));
            });
        }
    });

    // In the order of the log, a hold is granted exactly when both of its seats are still free.
    let outcomes = wait_for("every answer", || Some(deployment.tail("cinema-outcomes")).filter(|all| all.len() == 42));
    let mut is_taken = [false; 22];
    for outcome in &outcomes[2..] {
        let left = outcome["booking_id"].as_str().unwrap()[1..].parse::<usize>().unwrap() / 2 + 1;
        let is_free = !is_taken[left] && !is_taken[left + 1];
        assert_eq!(outcome.get("code").unwrap_or(&outcome["type"]), if is_free { "held" } else { "seats_unavailable" });
        if is_free {
            is_taken[left] = true;
            is_taken[left + 1] = true;
        }
    }
    assert_eq!(deployment.audited_totals(), "");
}

#[test]
fn a_decline_then_a_second_card_charges_1800_yen_once_however_often_it_is_asked() {
    let (deployment, _cinema_worker) = on_sale("JPY", 600);
    let stripe = FakeStripe::with_faults(&[]);
    let worker = stripe.payment_worker(&deployment, &["--log-level", "trace"]);
    let sender = deployment.sender(&[]);
    deployment.send(&[hold("a", &["A7"]), pay("a", "pm_declined")]);
    deployment.await_booking("a", "declined");
    let second = pay("a", "pm_visa");
    deployment.send(&[second.clone(), second]);
    deployment.await_booking("a", "confirmed");

    // Both orders to the payment worker, the result and the buyer's request are all repeated.
    for order in deployment.tail("payments") {
        deployment.produce("payments", Some(0), None, Some(order.to_string().as_bytes()));
    }
    worker.await_metric("maitred_payment_orders_total", 4);
    let again =
        cinema_event("payment_result", json!({"booking_id": "a", "payment_key": "pm_visa", "result": "approved"}));
    deployment.send(&[again, pay("a", "pm_visa")]);
    assert_eq!(
        deployment.await_booking("a", "payment_status"),
        ["held", "charge_requested", "declined: insufficient_funds", "charge_requested", "confirmed", "payment_status"]
    );

    let sent = Vec::from_iter(
        stripe
            .state()
            .intents
            .iter()
            .map(|intent| format!("{} {}", intent.fields["amount"], intent.fields["currency"])),
    );
    assert_eq!(sent, vec!["1800 jpy".to_owned(); 2]);
    assert_eq!(stripe.charged_and_refunded(), (1800, 0));
    assert_eq!(deployment.audited_totals(), "JPY: charged: 1800, booked: 1800, refunds: 0, fees: 0");
    wait_until("the text", || sender.stdout().contains("Booked. Seats: A7."));
    assert!(!worker.log().contains("hunter2"));
    assert!(!worker.log().contains("pm_visa"));
}

#[test]
fn a_result_that_lands_after_expiry_and_resale_gives_exactly_one_refund() {
    let (deployment, _cinema_worker) = on_sale("EUR", 5);
    let stripe = FakeStripe::with_faults(&[]);
    let _worker = stripe.payment_worker(&deployment, &[]).ready();
    deployment.send(&[hold("a", &["A1"]), pay("a", "pm_slow")]);
    deployment.await_booking("a", "expired");
    deployment.send(&[hold("b", &["A1"]), pay("b", "pm_visa")]);
    deployment.await_booking("b", "confirmed");

    // The first buyer's charge succeeds only now, when the seat is someone else's.
    stripe.state().intents[0].status = "succeeded";
    assert_eq!(
        deployment.await_booking("a", "refunded"),
        ["held", "charge_requested", "payment_status", "expired", "refund_requested", "refunded"]
    );
    assert_eq!(stripe.charged_and_refunded(), (3600, 1800));
    assert_eq!(stripe.state().intents[0].refunds.len(), 1);
    assert_eq!(deployment.audited_totals(), "EUR: charged: 3600, booked: 1800, refunds: 1800, fees: 0");
    assert_eq!(deployment.tail("notifications")[1]["kind"], "payment_returned");
}

#[test]
fn a_charge_whose_hold_has_lapsed_is_not_made() {
    let (deployment, _cinema_worker) = on_sale("EUR", 1);
    let stripe = FakeStripe::with_faults(&[]);
    deployment.send(&[hold("a", &["A1"]), pay("a", "pm_visa")]);
    deployment.await_booking("a", "expired");
    let _worker = stripe.payment_worker(&deployment, &[]);
    assert_eq!(deployment.await_booking("a", "declined")[3], "declined: hold_lapsed");
    assert!(!stripe.state().calls.contains(&StripeCall::Confirm));
    assert_eq!(stripe.state().intents[0].status, "canceled");
}

#[test]
fn the_worker_and_the_processor_killed_between_charge_and_confirmation_lose_no_money() {
    let (deployment, mut cinema_worker) = on_sale("EUR", 600);
    let stripe =
        FakeStripe::with_faults(&[(StripeCall::Confirm, StripeFault::Hang), (StripeCall::Refund, StripeFault::Hang)]);
    let mut worker = stripe.payment_worker(&deployment, &[]);

    // Stripe makes the charge and never responds. Both services die, and the processor loses its disk.
    deployment.send(&[hold("a", &["A1"]), pay("a", "pm_visa")]);
    wait_until("the charge", || stripe.charged_and_refunded() == (1800, 0));
    worker.kill();
    cinema_worker.kill();
    fs::remove_dir_all(deployment.path("box-office")).unwrap();

    let _cinema_worker = deployment.cinema_worker(&[]);
    let mut worker = stripe.payment_worker(&deployment, &[]);
    deployment.await_booking("a", "confirmed");

    // The same happens to the payment worker during the refund.
    deployment.send(&[cancel("a")]);
    wait_until("the refund", || stripe.charged_and_refunded() == (1800, 900));
    worker.kill();
    let _worker = stripe.payment_worker(&deployment, &[]);
    deployment.await_booking("a", "refunded");
    assert_eq!(stripe.charged_and_refunded(), (1800, 900));
    assert_eq!(stripe.state().intents.len(), 1);
    assert_eq!(deployment.audited_totals(), "EUR: charged: 1800, booked: 0, refunds: 900, fees: 900");
}

#[test]
fn the_books_match_through_random_mishaps_kills_and_a_cancelled_show() {
    let (deployment, mut cinema_worker) = on_sale("EUR", 600);
    // A 500 on a refund leaves its result unknown for a day unless the refund was made, as here it is.
    let faults = [StripeFault::Hang, StripeFault::Fail, StripeFault::Busy];
    let stripe = FakeStripe::start(move |_| faults.get(rand::random_range(0..20)).copied());
    let start = || stripe.payment_worker(&deployment, &["--payment-timeout-ms", "500"]);
    let frozen = start().ready();
    let _other = start();
    let buy = |number| [hold(&format!("b{number}"), &[&format!("A{number}")]), pay(&format!("b{number}"), "pm_visa")];

    // During the sale, one payment worker freezes and the processor is killed.
    deployment.send(&Vec::from_iter((1..=300).flat_map(buy)));
    wait_until("some charges", || {
        let (charged, _) = stripe.charged_and_refunded();
        charged > 30 * 1800
    });
    frozen.signal(Signal::STOP);
    cinema_worker.kill();
    let mut cinema_worker = deployment.cinema_worker(&[]).ready();
    wait_until("most confirmations", || count(&deployment, "confirmed") > 220);

    // The frozen worker wakes with stale orders, as the show is cancelled and the processor is killed again.
    frozen.signal(Signal::CONT);
    deployment.send(&[cinema_event("cancel_show", json!({"show_id": "s"}))]);
    cinema_worker.kill();

    // Everything that was charged is refunded, and every buyer is told.
    let cinema_worker = deployment.cinema_worker(&[]).ready();
    wait_until("every cancellation", || count(&deployment, "cancelled") == 300);
    cinema_worker.await_metric("maitred_open_payments", 0);
    let (charged, refunded) = stripe.charged_and_refunded();
    assert!(charged > 220 * 1800, "{charged} and {refunded}");
    assert_eq!(charged, refunded, "{charged} and {refunded}");
    assert_eq!(deployment.audited_totals(), format!("EUR: charged: {charged}, booked: 0, refunds: {charged}, fees: 0"));
    assert_eq!(deployment.tail("notifications").iter().filter(|text| text["kind"] == "show_cancelled").count(), 300);
}

#[test]
fn an_unclear_answer_is_looked_up_and_never_guessed() {
    let (deployment, _cinema_worker) = on_sale("EUR", 600);
    let faults = [
        (StripeCall::Create, StripeFault::Fail),
        (StripeCall::Confirm, StripeFault::Busy),
        (StripeCall::Confirm, StripeFault::Fail),
        (StripeCall::Refund, StripeFault::Refuse),
        (StripeCall::Refund, StripeFault::Refuse),
        (StripeCall::Refund, StripeFault::Fail),
    ];
    let stripe = FakeStripe::with_faults(&faults);
    let _worker = stripe.payment_worker(&deployment, &[]);
    deployment.send(&[hold("a", &["A1"])]);
    for (card, reason) in [("pm_first", "provider_error"), ("4242", "resource_missing")] {
        deployment.send(&[pay("a", card)]);
        wait_until(reason, || deployment.await_booking("a", "declined").last().unwrap().ends_with(reason));
    }
    deployment.send(&[pay("a", "pm_visa")]);
    deployment.await_booking("a", "confirmed");
    deployment.send(&[cancel("a"), hold("b", &["A1"]), pay("b", "pm_challenged")]);
    assert_eq!(deployment.await_booking("b", "declined")[2], "declined: authentication_required");
    deployment.await_booking("a", "refunded");
    assert_eq!(stripe.charged_and_refunded(), (1800, 900));
}

#[test]
fn an_order_that_outlives_its_key_is_searched_for_and_never_made_again() {
    let deployment = Deployment::new(1);
    let stripe = FakeStripe::with_faults(&[]);
    let _worker = stripe.payment_worker(&deployment, &[]);

    // This writes an order that was first requested some hours ago, and returns the payment worker's result.
    let order = |id: &str, kind: &str, hours_ago: i64| {
        let now = jiff::Timestamp::now().as_millisecond();
        let results = deployment.tail("cinema-events").len();
        let order = json!({
            "payment_id": id, "kind": kind, "cinema_id": "c", "booking_id": "b", "payment_key": "k",
            "method": "pm_visa", "amount": 1800, "currency": "ISK",
            "requested_at": now - hours_ago * 3_600_000, "asked_at": now, "charge_until": now + 600_000,
        });
        deployment.produce("payments", Some(0), None, Some(order.to_string().as_bytes()));
        wait_for("the result", || deployment.tail("cinema-events").get(results).map(|event| event["result"].clone()))
    };
    assert_eq!(order("made", "charge", 0), "approved");

    // Stripe now refuses to create an intent before it looks at the key, which says nothing of an earlier attempt.
    stripe.state().policy = Box::new(|step| (step == StripeCall::Create).then_some(StripeFault::Invalid));
    assert_eq!([order("made", "charge", 1), order("perhaps made", "charge", 1)], ["approved", "unknown"]);

    // After a day, Stripe has forgotten the idempotency keys.
    stripe.state().idempotency_keys.clear();
    assert_eq!(
        [order("made", "charge", 25), order("never made", "charge", 25), order("made", "refund", 25)],
        ["approved", "declined", "succeeded"]
    );
    assert_eq!(stripe.charged_and_refunded(), (180_000, 180_000), "Stripe counts hundredths of a króna");
    assert_eq!(stripe.state().intents.len(), 1);
}

#[test]
fn a_failed_refund_stays_in_sight_and_is_tried_until_it_is_done() {
    let (deployment, cinema_worker) = on_sale("EUR", 600);
    let stripe = FakeStripe::with_faults(&[]);
    let _worker = stripe.payment_worker(&deployment, &[]);
    deployment.send(&[hold("a", &["A1"]), pay("a", "pm_visa")]);
    deployment.await_booking("a", "confirmed");

    // The first refund fails, and a later one stays pending.
    stripe.state().refund_status = "failed";
    deployment.send(&[cancel("a")]);
    wait_until("the refund", || stripe.state().calls.contains(&StripeCall::Refund));
    stripe.state().refund_status = "pending";
    wait_until("another", || {
        let latest = stripe.state().intents[0].refunds.last().copied();
        latest.is_some_and(|refund| refund.amount == 900 && refund.status == "pending")
    });
    cinema_worker.await_metric(r#"maitred_open_payments{chain="lumen",state="refund_failed"}"#, 1);

    stripe.state().intents[0].refunds.last_mut().unwrap().status = "succeeded";
    assert_eq!(
        deployment.await_booking("a", "refunded")[4..],
        ["refund_requested", "refund_failed: failed", "refunded"]
    );
    assert_eq!(stripe.charged_and_refunded(), (1800, 900));
}

#[test]
fn each_chain_is_charged_on_its_own_account_and_no_key_collides() {
    let deployment = Deployment::new(2);
    let stripe = FakeStripe::with_faults(&[]);
    let file = deployment.path("stripe.toml");
    fs::write(&file, "[chains.own]\nkey = 'sk_test_own'\n[chains.connected]\naccount = 'acct_1'\n").unwrap();
    let _services = [
        deployment.cinema_worker(&[]),
        stripe.payment_worker(&deployment, &["--stripe-accounts", file.to_str().unwrap()]),
    ];
    let sale = |cinema: &'static str| {
        premiere("EUR", 600).into_iter().chain([hold("a", &["A1"]), pay("a", "pm_visa")]).map(move |mut event| {
            event["cinema_id"] = cinema.into();
            event
        })
    };
    deployment.send(&Vec::from_iter(["own/1", "connected/1", "other/1", "other/2"].into_iter().flat_map(sale)));
    wait_until("four sales", || count(&deployment, "confirmed") == 4);
    let mut accounts = Vec::from_iter(
        stripe
            .state()
            .intents
            .iter()
            .map(|intent| format!("{} {}", intent.fields["metadata[cinema_id]"], intent.account)),
    );
    accounts.sort();
    assert_eq!(
        accounts,
        ["connected/1 acct_1", "other/1 sk_test_hunter2", "other/2 sk_test_hunter2", "own/1 sk_test_own"]
    );
}

#[test]
fn an_on_sale_keeps_within_stripes_rate_limit_and_a_saved_card_is_charged_with_its_customer() {
    let (deployment, _cinema_worker) = on_sale("EUR", 600);
    let stripe = FakeStripe::with_faults(&[]);
    let buy = |number| [hold(&format!("b{number}"), &[&format!("A{number}")]), pay(&format!("b{number}"), "pm_visa")];
    deployment.send(&Vec::from_iter((1..=150).flat_map(buy).chain([hold("s", &["A200"]), pay("s", "pm_saved")])));
    let _worker = stripe.payment_worker(&deployment, &[]);
    wait_until("every sale", || count(&deployment, "confirmed") == 151);
    assert_eq!(stripe.charged_and_refunded(), (151 * 1800, 0));
    // If the fake gets no CPU for a second, it sees a few calls bunched together.
    let rate_limited_calls = stripe.state().rate_limited_calls;
    assert!(rate_limited_calls < 15, "{rate_limited_calls} calls were over the limit");
}

#[test]
fn localstripe_takes_the_requests_as_they_are_made() {
    let mut python = Command::new(project_path("tests/python"));
    let mut mock = KillOnDrop(python.arg(project_path("tests/stripe_mock.py")).stdout(Stdio::piped()).spawn().unwrap());
    let port = BufReader::new(mock.0.stdout.take().unwrap()).lines().next().expect("localstripe starts").unwrap();
    let (deployment, _cinema_worker) = on_sale("EUR", 600);
    let url = format!("http://127.0.0.1:{port}");
    let _worker = deployment.service(&["payments", "--stripe-key", "sk_test_1", "--stripe-url", &url]);

    deployment.send(&[hold("a", &["A1"]), pay("a", "pm_card_chargeCustomerFail")]);
    deployment.await_booking("a", "declined");
    deployment.send(&[pay("a", "pm_card_visa")]);
    deployment.await_booking("a", "confirmed");
    deployment.send(&[cancel("a")]);
    deployment.await_booking("a", "refunded");

    let refunds = reqwest::blocking::Client::new().get(format!("{url}/v1/refunds")).bearer_auth("sk_test_1").send();
    let refunds: Value = refunds.unwrap().json().unwrap();
    assert_eq!(refunds["data"][0]["amount"], json!(900));
    assert_eq!(refunds["data"].as_array().unwrap().len(), 1);
}

#[test]
fn bookings_and_a_charge_in_flight_survive_a_move_to_more_partitions() {
    let (deployment, mut cinema_worker) = on_sale("EUR", 600);
    deployment.send(&[hold("a", &["A1"]), pay("a", "card")]);
    deployment.send(&[cinema_event(
        "payment_result",
        json!({"booking_id": "a", "payment_key": "card", "result": "unknown"}),
    )]);
    deployment.await_booking("a", "payment_status");
    cinema_worker.stop();

    let moved = Deployment::without_topics(&deployment.brokers, 3);
    deployment.output(&["repartition", "--to-prefix", &moved.topic(""), "--partitions", "3"]);
    let _services = [moved.cinema_worker(&[]), moved.service(&["payments", "--payment-provider", "test"])];
    moved.send(&[hold("b", &["A1"])]);
    assert_eq!(moved.await_booking("a", "confirmed").len() + moved.await_booking("b", "rejected").len(), 2);
    assert_eq!(moved.tail("payments")[0]["payment_id"], deployment.tail("payments")[0]["payment_id"]);
    assert!(moved.tail("cinema-state").iter().any(|record| record["value"]["state"] == "confirmed"));
    moved.audited_totals();
}
