//! A cinema's door, refunds of a part at Stripe, and a waiting room at two gateways.

use serde_json::{Value, json};

use crate::harness::*;

const CINEMA: &str = "/v1/cinemas/lumen%2Fquay";

#[test]
fn stripe_gives_back_each_part_once_and_two_doors_admit_a_ticket_once() {
    let deployment = Deployment::new(2);
    let stripe = FakeStripe::with_faults(&[(StripeCall::Refund, StripeFault::Refuse)]);
    let _services = [deployment.cinema_worker(&[]).ready(), stripe.payment_worker(&deployment, &[]).ready()];
    let doors = [stripe.gateway(&deployment, &[]), stripe.gateway(&deployment, &[])];
    let gateway = &doors[0];
    gateway.send(&premiere("EUR", 600));
    gateway.send(&[hold("b", &["A1", "A2", "A3"]), pay("b", "pm_visa")]);
    deployment.await_booking("b", "confirmed");

    // The buyer gets half of one seat back and the staff give all of another, while Stripe refuses once.
    let part = |kind, seat| cinema_event(kind, json!({"booking_id": "b", "seats": [seat]}));
    gateway.send(&[part("cancel", "A1"), part("refund", "A2")]);
    let booking = || gateway.get(&format!("{CINEMA}/bookings/b")).bearer_auth(&gateway.lumen_key).fetch().ok();
    wait_until("both refunds", || booking()["payments"] == json!(["refunded"]));
    assert_eq!(stripe.charged_and_refunded(), (5400, 2700));

    let usher = gateway.add_key(&deployment, &["lumen", "--role", "usher"]);
    let search =
        |key: &str| gateway.post(&format!("{CINEMA}/search")).bearer_auth(key).json(&json!({"text": "b"})).fetch();
    assert_eq!(search(&usher).problem(), "403 other_role");
    let code = search(&gateway.lumen_key).ok()[0]["ticket"]["code"].as_str().unwrap().to_lowercase();
    let scan = |door: &Gateway| {
        let look_up = || door.get(&format!("{CINEMA}/tickets/{code}")).bearer_auth(&usher).fetch();
        let ticket = wait_for("the key to be read", || Some(look_up()).filter(|reply| reply.status == 200)).body;
        door.post("/v1/events")
            .bearer_auth(&usher)
            .json(&cinema_event("admit", json!({"booking_id": ticket["booking_id"]})))
    };
    let scans = Vec::from_iter((0..10).map(|number| scan(&doors[number % 2])));
    let statuses = std::thread::scope(|scope| {
        let threads = Vec::from_iter(scans.into_iter().map(|request| scope.spawn(|| request.fetch().status)));
        Vec::from_iter(threads.into_iter().map(|thread| thread.join().unwrap()))
    });
    assert_eq!([200, 409].map(|status| statuses.iter().filter(|it| **it == status).count()), [1, 9]);
    assert_eq!(deployment.audited_totals().trim(), "EUR: charged: 5400, booked: 1800, refunds: 2700, fees: 900");
}

#[test]
fn a_place_in_the_queue_outlasts_its_gateway_and_cannot_be_forged_or_shared() {
    let deployment = Deployment::new(1);
    let _worker = deployment.cinema_worker(&[]).ready();
    let mut first = deployment.gateway(&[]);
    let pace =
        |state| cinema_event("amend_show", json!({"show_id": "s", "waiting_room": {"state": state, "at_once": 1}}));
    first.send(&[premiere("EUR", 600), vec![pace("paused")]].concat());
    let join = || first.post(&format!("{CINEMA}/shows/s/queue")).fetch().ok()["ticket"].as_str().unwrap().to_owned();
    let [ana, ben] = [join(), join()];
    first.process.kill();

    let gateway = deployment.gateway(&[]);
    let turn = |ticket: &str| gateway.get(&format!("{CINEMA}/shows/s/queue/{ticket}")).fetch();
    let hold = |fields: Value| gateway.public_post(&format!("{CINEMA}/shows/s/holds"), fields).fetch();
    let hold_as = |ticket: &str| hold(json!({"quantity": 1, "queue_ticket": ticket}));
    assert_eq!((turn(&ana).ok()["ahead"].as_u64(), turn(&ben).ok()["ahead"].as_u64()), (Some(0), Some(1)));
    gateway.send(&[pace("on")]);
    wait_until("her turn", || turn(&ana).ok()["state"] == "let_in");

    assert_eq!(hold(json!({"quantity": 1})).problem(), "409 not_let_in");
    assert_eq!(hold_as(&ben).problem(), "409 not_let_in");
    assert_eq!(hold_as(&ben.replacen('1', "0", 1)).problem(), "404 unknown_ticket");
    assert_eq!(hold(json!({"quantity": 1, "queue_ticket": ana, "phone": "12"})).problem(), "422 invalid_phone");
    hold_as(&ana).ok();
    assert_eq!(hold_as(&ana).problem(), "409 turn_used");
    assert_eq!(turn(&ben).ok()["state"], "waiting");
    assert_eq!(deployment.audited_totals(), "");
}
