//! The pages in Chromium. The stories are in `tests/browser`.

use crate::harness::*;

#[test]
fn an_evening_at_the_host_stand_with_a_guests_phone_beside_it() {
    let deployment = Deployment::new(2);
    let (_worker, gateway) = (deployment.worker("a", &[]).ready(), deployment.gateway(&[]));
    gateway.browse("evening.js", &gateway.keys[0], &[]);
    deployment.audit();
}

#[test]
fn two_buyers_race_for_a_seat() {
    let (deployment, stripe) = (Deployment::new(2), Stripe::with(&[]));
    let _services = [deployment.box_office(&[]).ready(), stripe.worker(&deployment, &[]).ready()];
    let gateway = stripe.gateway(&deployment, &[]);
    gateway.browse("race.js", &gateway.keys[2], &[("STRIPE_URL", &stripe.url)]);
    assert_eq!(stripe.ledger(), (2500, 2125));
    assert!(deployment.takings().contains("2500"));
}
