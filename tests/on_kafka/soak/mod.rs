//! Faults on a whole deployment under load: three brokers, all rule sets, the sender, payments and the gateway.
//!
//! `tests/run faults` has each fault of the brokers and services once, since other tests have the workers'.
//! `tests/run soak` has many, in random order.

mod faults;
mod site;

use std::collections::{BTreeMap, HashSet};
use std::time::Instant;

use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::Value;

use crate::harness::*;
use faults::{Fault, WEIGHTS};
use site::Site;

const MAX_IN_A_ROW: usize = 6;

/// Reads a number from an environment variable.
fn number_from_env(name: &str) -> Option<usize> {
    std::env::var(name).ok().map(|text| text.parse().unwrap_or_else(|_| panic!("{name} must be a number")))
}

#[test]
fn a_run_of_faults_loses_and_repeats_nothing() {
    let seed = number_from_env("SOAK_SEED").unwrap_or(rand::random::<u32>() as usize);
    println!("SOAK_SEED={seed}");
    let mut rng = SmallRng::seed_from_u64(seed as u64);
    let rate = number_from_env("SOAK_RATE").unwrap_or(100);

    // Kafka's own wait for a lost broker is cut to a third, since it tests nothing here.
    let trio = Trio::start(&[("CLUSTER_SESSION_MS", "3000")]);
    let deployment = Deployment::on(&trio.bootstrap(), site::PARTITIONS);
    wait_until("a record to need two replicas", || {
        deployment.setting("restaurant-state", "min.insync.replicas") == "2"
    });
    let mut site = Site::start(trio, &deployment);
    let load = Load::in_bursts(&deployment, rate, 300);
    let timed_load = Load::with_deadlines_and_quotes(&deployment, (rate / 10).max(20));

    let mut injected = BTreeMap::<Fault, usize>::new();
    let mut inject = |site: &mut Site<'_>, faults: &[(Fault, usize)]| {
        let started = Instant::now();
        for &(fault, victim) in faults {
            println!("{fault:?} on {victim} after {} events", load.sent() + timed_load.sent());
            site.inject(fault, victim);
            *injected.entry(fault).or_default() += 1;
        }
        site.await_health();
        println!("  all is well again after {:.1?}", started.elapsed());
    };
    site.await_health();
    if let Some(faults) = number_from_env("SOAK_FAULTS") {
        let events = number_from_env("SOAK_EVENTS").unwrap_or(0);
        let only = std::env::var("SOAK_ONLY").ok();
        let is_wanted =
            |fault: Fault| only.as_ref().is_none_or(|only| only.split(',').any(|name| name == format!("{fault:?}")));
        let weights = Vec::from_iter(WEIGHTS.into_iter().filter(|(fault, _)| is_wanted(*fault)));
        let mut count = 0;
        while count < faults || load.sent() + timed_load.sent() < events {
            // Real faults come together, so the next often comes before all has recovered from the last.
            let in_a_row = rng.random_range(1..=MAX_IN_A_ROW.min(faults));
            let mut choose = |_| (weights.choose_weighted(&mut rng, |it| it.1).unwrap().0, rng.random_range(0..3));
            inject(&mut site, &Vec::from_iter((0..in_a_row).map(&mut choose)));
            count += in_a_row;
        }
    } else {
        for fault in [Fault::KillBroker, Fault::FreezeBroker] {
            // A broker often has several roles, and they move from one fault to the next.
            let mut roles = Vec::from_iter(0..site.holders_of_roles().len());
            while let Some(&role) = roles.first() {
                let holders = site.holders_of_roles();
                roles.retain(|other| holders[*other] != holders[role]);
                inject(&mut site, &[(fault, holders[role] as usize - 1)]);
            }
        }
        for (fault, _) in &WEIGHTS[faults::OF_WORKERS..] {
            if !matches!(fault, Fault::KillBroker | Fault::FreezeBroker) {
                inject(&mut site, &[(*fault, rng.random_range(0..3))]);
            }
        }
    }

    let answers = site.buyers.take().unwrap().finish();
    let events = timed_load.finish() + load.verify() + answers.len();
    check_deadlines_and_quotes_were_in_play(&deployment);
    let sales = check_money(&site, &answers);
    let texts = check_texts(&site);
    println!(
        "nothing was lost or repeated in {events} events, with {sales} payments and {texts} texts, and {} faults: {injected:?}",
        injected.values().sum::<usize>()
    );
}

fn check_deadlines_and_quotes_were_in_play(deployment: &Deployment) {
    let outcomes = deployment.output(&["tail", "restaurant-outcomes"]);
    assert!(outcomes.contains(r#""type":"expired""#) && outcomes.contains(r#""max_wait_seconds""#));
}

/// Compares Stripe's books with the audit's, and the buyers' answers with the outcomes. Returns the number of payments.
fn check_money(site: &Site<'_>, answers: &[Answer]) -> i64 {
    // An order that a killed worker has left is asked for again after a minute.
    site.await_no_open_payments();
    let totals = site.deployment.audited_totals();
    let (charged, refunded) = site.stripe.charged_and_refunded();
    assert!(refunded > 0, "{totals}");
    assert!(totals.contains(&format!("charged: {charged},")), "Stripe has charged {charged}: {totals}");
    assert!(totals.contains(&format!("refunds: {refunded},")), "Stripe has refunded {refunded}: {totals}");
    for (venue, field) in [("cinema", "cinema_id"), ("hotel", "hotel_id"), ("flight", "itinerary_id")] {
        let own = Vec::from_iter(answers.iter().filter(|answer| answer.event.get(field).is_some()).cloned());
        assert!(Buyers::check(&own, &site.deployment.tail(&format!("{venue}-outcomes"))) > 0, "{venue}");
    }
    charged / 1800
}

/// Compares the provider's list with the notifications. Returns the number of texts that have reached guests.
fn check_texts(site: &Site<'_>) -> usize {
    let committed = site.deployment.tail("notifications");
    let id_of = |text: &Value| text["notification_id"].as_str().unwrap().to_owned();
    let outcomes = site.deployment.tail("cinema-outcomes");
    let cancelled = outcomes.iter().filter(|it| it["type"] == "cancelled").map(|it| it["booking_id"].as_str());
    let cancelled = HashSet::<_>::from_iter(cancelled);
    // A ticket's text cannot go stale or be overtaken while its booking stands.
    let is_owed = |text: &&Value| {
        text["kind"] == "booking_confirmed" && !cancelled.contains(&text["admission"]["booking_id"].as_str())
    };
    let owed = HashSet::from_iter(committed.iter().filter(is_owed).map(id_of));
    assert!(!owed.is_empty());
    let delivered = wait_for("the text of every ticket", || {
        let delivered = HashSet::<_>::from_iter(site.sms.delivered(1).into_iter().filter_map(|it| it.idempotency_key));
        owed.is_subset(&delivered).then_some(delivered)
    });
    // Holds still run out, so the notifications are read again after the provider's list.
    let committed = HashSet::from_iter(site.deployment.tail("notifications").iter().map(id_of));
    assert!(delivered.is_subset(&committed), "a text was sent for a decision that never committed");
    delivered.len()
}
