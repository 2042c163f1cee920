//! Hotels, and itineraries whose legs lie on different partitions.

use std::{fs, thread};

use serde_json::{Value, json};

use crate::harness::*;

/// Of three partitions, the itinerary `a` is on the first, and these two flights are each on one of the others.
const LEGS: [&str; 2] = ["f1", "f4"];
const PARTITION_OF_SECOND_LEG: i32 = 1;
const ANSWERS: [&str; 2] = ["held", "rejected"];

fn on_sale(seats: u32) -> (Deployment, Process) {
    let deployment = Deployment::new(3);
    let worker = deployment.worker_of(&["flights"], "a");
    deployment.send(&[flight(LEGS[0], 0, seats), flight(LEGS[1], 1, seats)]);
    deployment.await_flight_outcomes(&["configured"], 2);
    (deployment, worker)
}

fn pay_by(card: &str) -> Value {
    json!({"payment_key": card, "method": card})
}

/// Holds the itinerary `a` while its second leg cannot be read, and runs `meanwhile` once it has its first.
fn between_two_legs(deployment: &Deployment, meanwhile: impl FnOnce()) {
    let in_the_way =
        deployment.open_transaction_on("flight-events", PARTITION_OF_SECOND_LEG..PARTITION_OF_SECOND_LEG + 1);
    deployment.send(&[trip("a", &LEGS)]);
    deployment.await_flight_outcomes(&["seats_taken"], 1);
    meanwhile();
    rdkafka::producer::Producer::abort_transaction(&in_the_way, std::time::Duration::from_secs(60)).unwrap();
    assert_eq!(deployment.await_flight_outcomes(&["seats_taken"], 1).len(), 1);
}

/// Checks that the request of `a` has reached its second leg once, and that it has both legs or none.
#[track_caller]
fn check_is_whole(deployment: &Deployment, worker: &Process) {
    let second_legs = || {
        let taken = deployment.await_flight_outcomes(&["seats_taken"], 1);
        taken.iter().filter(|taken| taken["flight_id"] == "lumen/f4").count()
    };
    wait_until("the second leg", || second_legs() > 0);
    // A slow machine may take longer over the recovery than the itinerary waits.
    let answer = deployment.await_flight_outcomes(&ANSWERS, 1).remove(0);
    assert!(answer["type"] == "held" || answer["code"] == "timed_out", "{answer}");
    worker.await_metric("maitred_flights", 2);
    worker.await_metric("maitred_flight_seats", if answer["type"] == "held" { 2 } else { 0 });
    deployment.audited_totals();
    assert_eq!(second_legs(), 1);
}

#[test]
fn of_forty_buyers_who_want_the_last_seats_in_both_orders_three_get_them() {
    let (deployment, _worker) = on_sale(3);
    let other = deployment.worker_of(&["flights"], "b");
    wait_until("both to have a share", || {
        other.get("/metrics").contains("maitred_partitions")
            && other.metric(r#"maitred_partitions{state="live"}"#) > 0.0
    });
    let start = std::sync::Barrier::new(40);
    thread::scope(|scope| {
        for buyer in 0..40 {
            let (deployment, start) = (&deployment, &start);
            scope.spawn(move || {
                let event = trip(&format!("b{buyer}"), &if buyer % 2 == 0 { LEGS } else { [LEGS[1], LEGS[0]] });
                start.wait();
                deployment.produce(
                    "flight-events",
                    None,
                    event["itinerary_id"].as_str(),
                    Some(event.to_string().as_bytes()),
                );
            });
        }
    });
    let answers = deployment.await_flight_outcomes(&ANSWERS, 40);
    let (held, refused): (Vec<_>, Vec<_>) = answers.iter().partition(|answer| answer["type"] == "held");
    assert_eq!((held.len(), refused.len()), (3, 37));
    assert!(refused.iter().all(|it| it["code"] == "sold_out" || it["code"] == "bad_connection"), "{refused:?}");
    deployment.audited_totals();
    assert_eq!(deployment.await_flight_outcomes(&["seats_taken", "seats_freed"], 6).len(), 6);
}

#[test]
fn a_worker_that_is_killed_between_two_legs_and_loses_its_disk_leaves_no_half_of_an_itinerary() {
    let (deployment, mut worker) = on_sale(50);
    between_two_legs(&deployment, || worker.kill());
    fs::remove_dir_all(deployment.path("a")).unwrap();
    check_is_whole(&deployment, &deployment.worker_of(&["flights"], "b").ready());
}

#[test]
fn a_message_on_its_way_survives_a_backup_and_a_move_to_other_partitions() {
    let (old, mut worker) = on_sale(50);
    between_two_legs(&old, || worker.stop());
    let file = old.path("backup").to_str().unwrap().to_owned();
    old.output(&["backup", &file]);
    let [restored, moved] = [1, 2].map(|partitions| Deployment::without_topics(&old.brokers, partitions));
    restored.output(&["restore", &file, "--partitions", "1"]);
    old.output(&["repartition", "--to-prefix", &moved.topic(""), "--partitions", "2"]);
    let workers = [&restored, &moved].map(|new| new.worker_of(&["flights"], "a"));
    for (new, worker) in [&restored, &moved].into_iter().zip(workers) {
        check_is_whole(new, &worker.ready());
    }
}

#[test]
fn a_backup_in_a_rush_has_each_itinerary_with_all_of_its_legs_or_none() {
    let (old, _worker) = on_sale(100_000);
    let file = old.path("backup").to_str().unwrap().to_owned();
    thread::scope(|scope| {
        let backup = scope.spawn(|| {
            old.await_flight_outcomes(&["held"], 1);
            old.output(&["backup", &file])
        });
        // One in three has its legs the wrong way round, and so takes seats and frees them again.
        let hold = |number: u32| {
            trip(&format!("b{number}"), &if number.is_multiple_of(3) { [LEGS[1], LEGS[0]] } else { LEGS })
        };
        for round in (0..).take_while(|_| !backup.is_finished()) {
            old.send(&Vec::from_iter((round * 30..round * 30 + 30).map(hold)));
        }
    });
    let new = Deployment::without_topics(&old.brokers, 2);
    new.output(&["restore", &file, "--partitions", "2"]);
    let worker = new.worker_of(&["flights"], "a").ready();
    worker.await_metric("maitred_flights", 2);
    worker.await_metric(r#"maitred_itineraries{chain="lumen",state="asking"}"#, 0);
    new.audited_totals();
    wait_until("two seats for each itinerary", || {
        let held = worker.metric(r#"maitred_itineraries{chain="lumen",state="held"}"#);
        held > 0.0 && worker.metric("maitred_flight_seats") == 2.0 * held
    });
}

#[test]
fn a_payment_that_lands_after_expiry_or_after_its_flight_is_cancelled_is_refunded_once() {
    let (deployment, worker) = on_sale(50);
    let stripe = FakeStripe::with_faults(&[]);
    let _payments = stripe.payment_worker(&deployment, &[]).ready();
    let mut brief = trip("brief", &LEGS);
    brief["hold_seconds"] = 8.into();
    deployment.send(&[brief, of_trip("pay", "brief", pay_by("pm_slow"))]);
    for (id, card) in [("paying", "pm_slow"), ("paid", "pm_visa")] {
        deployment.send(&[trip(id, &LEGS), of_trip("pay", id, pay_by(card))]);
    }
    deployment.await_flight_outcomes(&["payment_status", "confirmed", "expired"], 4);
    deployment.send(&[json!({"event_id": "off", "type": "cancel_flight", "flight_id": "lumen/f4"})]);
    deployment.await_flight_outcomes(&["cancelled"], 2);

    stripe.state().intents.iter_mut().for_each(|intent| intent.status = "succeeded");
    deployment.await_flight_outcomes(&["refunded"], 3);
    worker.await_metric("maitred_flight_seats", 0);
    assert_eq!(deployment.audited_totals(), "EUR: charged: 5400, booked: 0, refunds: 5400, fees: 0");
    assert_eq!(stripe.charged_and_refunded(), (5400, 5400));
    assert!(stripe.state().intents.iter().all(|intent| intent.refunds.len() == 1));
}

#[test]
fn one_process_sells_a_stay_that_is_changed_and_settled_across_a_crash() {
    let deployment = Deployment::new(1);
    let stripe = FakeStripe::with_faults(&[]);
    let start = || deployment.worker_of(&["restaurants", "hotels"], "a");
    let (mut worker, _payments, sender) = (start(), stripe.payment_worker(&deployment, &[]), deployment.sender(&[]));
    let await_outcome = |kind: &str| {
        wait_for(kind, || deployment.tail("hotel-outcomes").into_iter().find(|outcome| outcome["type"] == kind))
    };
    deployment.send(&[hotel(2, 600), stay("a", 5), of_stay("pay", "a", pay_by("pm_visa"))]);
    await_outcome("confirmed");
    let two_rooms =
        json!({"rooms": [{"room_type": "twin", "quantity": 2}], "payment_key": "more", "method": "pm_visa"});
    deployment.send(&[of_stay("change_stay", "a", two_rooms)]);
    await_outcome("stay_changed");
    wait_until("the text", || sender.stdout().contains("Booking changed. Rooms: 2."));
    worker.kill();

    let _worker = start();
    await_outcome("difference_paid");
    deployment.send(&[stay("b", 6), of_stay("cancel", "a", json!({}))]);
    deployment.send(&[one_table(60)]);
    assert_eq!(await_outcome("rejected")["nights"].as_array().unwrap().len(), 1);
    wait_until("both refunds", || stripe.charged_and_refunded() == (3600, 3600));
    assert_eq!(summarize(&deployment.outcomes(1)), ["configured"]);
    wait_until("the books", || deployment.audited_totals() == "EUR: charged: 3600, booked: 0, refunds: 3600, fees: 0");
}
