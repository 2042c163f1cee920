//! These tests run random days to their end. The history must then agree with the outcomes, and the money must add up.

use std::collections::{BTreeMap, BTreeSet};

use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

use super::night::figures_of;
use super::stories::summary;
use super::{booking_days, random};
use crate::audit::{self, Evidence};
use crate::engine::{Published, Replay};
use crate::history::tally::{self, Tally};
use crate::history::{HistoryRecord, UNDONE};
use crate::rules::restaurant::figures::Figure;
use crate::rules::restaurant::published::EVENTS;
use crate::rules::restaurant::{Restaurant, RestaurantEvent, RestaurantOutcome};
use crate::rules::testing::{Seed, seeds};
use crate::values::{Id, Time};
use crate::wire::Format;

const WINDOW_MS: i64 = 60_000;

/// All that a restaurant has published, once the audit has passed it.
#[derive(Default)]
struct Run {
    outcomes: Vec<RestaurantOutcome>,
    /// The latest record of each id, which is what a database keeps.
    history: BTreeMap<Id, HistoryRecord>,
}

/// Applies events from `next`, and then lets a week pass so that every visit ends.
fn run(seed: u64, mut next: impl FnMut(Option<&Restaurant>, &mut Time, &mut SmallRng) -> RestaurantEvent) -> Run {
    let (mut rng, mut now) = (SmallRng::seed_from_u64(seed), Time::from_ms(1_800_000_000_000));
    let (mut rules, mut run) = (Replay::<Restaurant>::new(WINDOW_MS), Run::default());
    let mut evidence = Evidence { notified_to: i64::MAX, ordered_to: i64::MAX, ..Evidence::default() };
    for step in 0..=400 {
        let mut event = next(rules.machine("r"), &mut now, &mut rng);
        if step == 400 {
            (event, now) = (RestaurantEvent::new("tick", "r", "last"), now.plus_seconds(7 * 86_400));
        }
        let mut value = Vec::new();
        EVENTS.encode(&event, Format::Avro, &mut value);
        let input = audit::read_input::<Restaurant>(now, Some(b"r"), Some(&value[..]).into(), audit::Route::Direct);
        evidence.inputs.push(input);
        evidence.processed_to += 1;
        let effects = rules.apply(Restaurant::check(event).unwrap(), now);
        run.outcomes.extend(effects.outcomes.iter().cloned());
        run.history.extend(effects.history.into_iter().map(|record| (record.id.clone(), record)));
        effects.outcomes.into_iter().for_each(|outcome| evidence.outcomes.push(outcome));
        effects.notifications.into_iter().for_each(|text| evidence.notifications.push(text));
        effects.payment_orders.into_iter().for_each(|order| evidence.orders.push(order));
    }
    let breaches = audit::check::<Restaurant>(&evidence, WINDOW_MS).breaches;
    assert!(breaches.is_empty(), "{breaches:#?}");
    run.history.retain(|_, record| record.ending != UNDONE);
    run
}

/// `unequal` lists the figures that the two need not agree on.
fn check_history(run: &Run, unequal: &[Figure]) {
    for party in BTreeSet::from_iter(run.outcomes.iter().filter_map(|outcome| outcome.party_id.as_ref())) {
        let outcomes = run.outcomes.iter().filter(|outcome| outcome.party_id.as_ref() == Some(party));
        let records = run.history.values().filter(|record| record.party_id == party);
        check_party(&Vec::from_iter(outcomes.cloned()), &Vec::from_iter(records), unequal);
    }
}

fn check_party(outcomes: &[RestaurantOutcome], records: &[&HistoryRecord], unequal: &[Figure]) {
    let mut tally = Tally::default();
    records.iter().for_each(|record| tally.count(record, 1));
    let mut recorded = BTreeMap::from([
        (Figure::Joins, tally.get(tally::Figure::Joins)),
        (Figure::Seatings, tally.get(tally::Figure::Seatings)),
        (Figure::Covers, tally.get(tally::Figure::Covers)),
        (Figure::WalkAways, tally.get(tally::Figure::WalkAways)),
        (Figure::NoShows, tally.get(tally::Figure::NoShows)),
        (Figure::Cancellations, tally.get(tally::Figure::Cancellations)),
    ]);
    recorded.retain(|figure, sum| *sum != 0 && !unequal.contains(figure));
    let mut counted = figures_of(outcomes);
    // A party whose hold has run out may get another, so the history has no such figure.
    counted.retain(|figure, _| *figure != Figure::Expiries && !unequal.contains(figure));
    let line = |it: &RestaurantOutcome| format!("{} {} {:?} {:?}", it.at, summary(it), it.undoes, it.counted_size);
    let story = Vec::from_iter(outcomes.iter().filter(|it| it.kind != "rejected").map(line));
    let endings = Vec::from_iter(records.iter().map(|it| format!("{} {} {}", it.ended_at, it.source, it.ending)));
    assert_eq!(recorded, counted, "{story:#?} has left {endings:#?}");
}

#[test]
fn the_history_of_an_untidy_room_equals_a_count_of_its_outcomes() {
    for seed in seeds(60) {
        let _seed = Seed(seed);
        // A snapshot can say that a party in line was a booking. The history then has the booking, and no join.
        let has_snapshots = seed % 2 == 0;
        let run = run(seed, |restaurant, now, rng| {
            *now = now.plus_seconds(rng.random_range(0..3));
            let event =
                if restaurant.is_none() { random::whole_room("r", rng) } else { random::any_event("r", *now, rng) };
            if has_snapshots || event.kind != "sync_reservation" {
                event
            } else {
                RestaurantEvent::new("tick", "r", "t")
            }
        });
        check_history(&run, if has_snapshots { &[Figure::Joins] } else { &[] });
    }
}

#[test]
fn deposits_pass_the_audit_and_none_is_lost_from_sight() {
    let mut reached = BTreeSet::new();
    let seeds = seeds(60);
    for seed in seeds.clone() {
        let _seed = Seed(seed);
        let run = run(seed, booking_days::next);
        check_history(&run, &[]);
        // Whatever a guest has paid for a reservation that then had no visit is either kept or being given back.
        let mut paid = BTreeMap::new();
        for outcome in &run.outcomes {
            reached.extend([Some(outcome.kind.clone()), outcome.code.clone()].into_iter().flatten());
            let deposit = outcome.booking_id.clone();
            match outcome.kind.as_str() {
                "deposit_paid" | "deposit_restored" => _ = paid.insert(deposit, outcome.party_id.clone()),
                "deposit_kept" | "deposit_cancelled" => _ = paid.remove(&deposit),
                "arrived" | "seated" => paid.retain(|_, party| *party != outcome.party_id),
                _ => {}
            }
        }
        let has_come = |party: &Option<Id>| {
            run.history.values().any(|it| Some(&it.party_id) == party.as_ref() && it.came_at.is_some())
        };
        assert!(paid.values().all(has_come), "{paid:?}");
    }
    let required = "alerted deposit_paid deposit_expired deposit_kept deposit_restored declined refunded refund_failed \
        late_payment waived unpaid wrong_code too_many_codes phone_booked larger_deposit too_late_to_change moved";
    let missed = Vec::from_iter(required.split(' ').filter(|word| !reached.contains(*word)));
    assert!(seeds.count() < 60 || missed.is_empty(), "the events never reach {missed:?}");
}
