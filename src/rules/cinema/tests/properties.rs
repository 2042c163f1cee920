//! This test applies random events to a cinema, and then has the audit check the seats and the money.

use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

use super::random;
use crate::engine::Measured;
use crate::rules::cinema::Cinema;
use crate::rules::cinema::published::EVENTS;
use crate::rules::testing::{self, Reached, Seed, seeds};
use crate::values::Time;
use crate::wire::Format;

pub type Trial = testing::Trial<Cinema>;

impl Trial {
    pub fn cinema(&self) -> &Cinema {
        self.venue("c")
    }

    /// Returns the cinema's gauges in this order: seats held, seats booked, open charges, open refunds, failed
    /// refunds, overdue payments and shows.
    pub fn levels(&self) -> Vec<i64> {
        self.cinema().levels().into_iter().collect()
    }
}

#[test]
fn no_seat_is_sold_twice_and_the_money_adds_up_whatever_comes() {
    let mut reached = Reached::default();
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
        let findings = trial.audit();
        for (takings, is_online) in [(&findings.takings, true), (&findings.counter_takings, false)] {
            let records = trial.history.values().filter(|record| (record.source == "online") == is_online);
            assert_eq!(
                records.map(|record| i128::from(record.amount.unwrap().0)).sum::<i128>(),
                takings.values().map(|it| it.booked + it.fees).sum(),
                "the history has what was kept, online and at the counter"
            );
        }
        reached.add::<Cinema>(&trial.evidence);
    }
    let required = "expired confirmed declined late_payment refunded refund_failed show_cancelled seats_returned exchanged \
        difference_paid admitted already_admitted show_amended seats_sold seats_blocked let_in not_let_in turn_used turn_over \
        half_a_seat companion_seat payment_needed ticket_resent staff client_share mixed_currencies not_refundable sold_out \
        part_of_booking payment_in_flight unknown_payment screen_busy sales_closed too_many_seats";
    if seeds.count() >= 100 {
        reached.assert_has(required);
    }
}
