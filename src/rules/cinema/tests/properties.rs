//! This test applies random events to a cinema, and then has the audit check the seats and the money.

use std::collections::{BTreeMap, BTreeSet};

use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

use super::random;
use crate::audit::{self, Evidence, EvidenceOf};
use crate::engine::{Measured, Published, Replay};
use crate::history::HistoryRecord;
use crate::rules::cinema::Cinema;
use crate::rules::cinema::published::EVENTS;
use crate::rules::testing::{Seed, seeds};
use crate::values::{Id, Time};
use crate::wire::Format;

const WINDOW_MS: i64 = 60_000;

/// A trial runs the rules, and keeps all that they read and write as evidence for the audit.
pub struct Trial {
    rules: Replay<Cinema>,
    pub evidence: EvidenceOf<Cinema>,
    /// The latest record of each id, which is what a database keeps.
    history: BTreeMap<Id, HistoryRecord>,
}

impl Trial {
    pub fn new() -> Self {
        Self {
            rules: Replay::new(WINDOW_MS),
            evidence: Evidence { ordered_to: i64::MAX, ..Evidence::default() },
            history: BTreeMap::new(),
        }
    }

    /// Applies an encoded event at the time `at`, and adds the event and its effects to the evidence.
    pub fn apply(&mut self, value: &[u8], at: Time) {
        let event = Cinema::decode(Some(value).into()).unwrap();
        let input =
            audit::read_input::<Cinema>(at, Some(event.venue_id.as_bytes()), Some(value).into(), audit::Route::Direct);
        let evidence = &mut self.evidence;
        evidence.inputs.push(input);
        evidence.processed_to += 1;
        let effects = self.rules.apply(event, at);
        self.history.extend(effects.history.into_iter().map(|record| (record.id.clone(), record)));
        effects.outcomes.into_iter().for_each(|outcome| evidence.outcomes.push(outcome));
        effects.notifications.into_iter().for_each(|text| evidence.notifications.push(text));
        effects.payment_orders.into_iter().for_each(|order| evidence.orders.push(order));
    }

    pub fn cinema(&self) -> &Cinema {
        self.rules.machine("c").unwrap()
    }

    /// Returns the cinema's gauges in this order: seats held, seats booked, open charges, open refunds, failed
    /// refunds, overdue payments and shows.
    pub fn levels(&self) -> Vec<i64> {
        self.cinema().levels().into_iter().collect()
    }
}

#[test]
fn no_seat_is_sold_twice_and_the_money_adds_up_whatever_comes() {
    let mut reached = BTreeSet::new();
    let seeds = seeds(100);
    for seed in seeds.clone() {
        let _seed = Seed(seed);
        let mut rng = SmallRng::seed_from_u64(seed);
        let mut trial = Trial::new();
        let mut now = Time::from_ms(1_800_000_000_000);
        for step in 0..600 {
            let seconds = if rng.random_ratio(1, 100) { rng.random_range(0..200_000) } else { rng.random_range(0..2) };
            now = now.plus_seconds(seconds);
            let event =
                if step == 3 { random::configuration("c", &mut rng) } else { random::event("c", step, now, &mut rng) };
            let mut value = Vec::new();
            EVENTS.encode(&event, Format::Avro, &mut value);
            trial.apply(&value, now);
        }
        let findings = audit::check::<Cinema>(&trial.evidence, WINDOW_MS);
        assert!(findings.breaches.is_empty(), "{:#?}", findings.breaches);
        for (takings, is_online) in [(&findings.takings, true), (&findings.counter_takings, false)] {
            let records = trial.history.values().filter(|record| (record.source == "online") == is_online);
            assert_eq!(
                records.map(|record| i128::from(record.amount.unwrap().0)).sum::<i128>(),
                takings.values().map(|it| it.booked + it.fees).sum(),
                "the history has what was kept, online and at the counter"
            );
        }
        for (_, outcome) in trial.evidence.outcomes.records {
            reached.insert(outcome.kind);
            reached.extend(outcome.code);
        }
    }
    let required = "expired confirmed declined late_payment refunded refund_failed show_cancelled seats_returned exchanged \
        difference_paid admitted already_admitted show_amended seats_sold seats_blocked let_in not_let_in turn_used turn_over \
        half_a_seat companion_seat payment_needed ticket_resent staff client_share mixed_currencies not_refundable sold_out \
        part_of_booking payment_in_flight unknown_payment screen_busy sales_closed too_many_seats";
    let missed = Vec::from_iter(required.split(' ').filter(|word| !reached.contains(*word)));
    assert!(seeds.count() < 100 || missed.is_empty(), "the events never reach {missed:?}");
}
