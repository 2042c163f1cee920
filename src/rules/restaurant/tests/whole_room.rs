//! This test applies random events of every type, including reservations and the host's actions. It checks the
//! seating rules after each event, and runs the audit at the end.

use std::collections::BTreeSet;

use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

use super::random;
use crate::audit::{self, Evidence};
use crate::engine::{Published, Replay};
use crate::rules::restaurant::ids::{PartyId, TableNo};
use crate::rules::restaurant::published::EVENTS;
use crate::rules::restaurant::room::WaitingParty;
use crate::rules::restaurant::settings::Mode;
use crate::rules::restaurant::{Restaurant, RestaurantOutcome};
use crate::rules::testing::{Seed, seeds};
use crate::values::Time;
use crate::wire::Format;

const WINDOW_MS: i64 = 60_000;

#[test]
fn the_audit_passes_and_no_walk_in_passes_an_aged_party_or_takes_a_booked_table() {
    let mut reached = BTreeSet::new();
    let seeds = seeds(200);
    for seed in seeds.clone() {
        let _seed = Seed(seed);
        let mut rng = SmallRng::seed_from_u64(seed);
        let mut rules = Replay::<Restaurant>::new(WINDOW_MS);
        let mut now = Time::from_ms(1_800_000_000_000);
        let mut evidence = Evidence { notified_to: i64::MAX, ..Evidence::default() };
        for step in 0..400 {
            let seconds = if rng.random_ratio(1, 150) { rng.random_range(0..200_000) } else { rng.random_range(0..3) };
            now = now.plus_seconds(seconds);
            let event =
                if step == 3 { random::whole_room("r", &mut rng) } else { random::any_event("r", now, &mut rng) };
            let mut value = Vec::new();
            EVENTS.encode(&event, Format::Avro, &mut value);
            evidence.inputs.push(audit::read_input::<Restaurant>(
                now,
                Some(b"r"),
                Some(&value[..]).into(),
                audit::Route::Direct,
            ));
            evidence.processed_to += 1;
            let effects = rules.apply(Restaurant::check(event).unwrap(), now);
            // Outcomes without an event id came from deadlines. The state has changed since, so they are left out.
            let own = Vec::from_iter(effects.outcomes.iter().filter(|outcome| outcome.event_id.is_some()));
            let took_effect = own.first().is_some_and(|first| !["rejected", "availability"].contains(&&*first.kind));
            if took_effect && let Some(restaurant) = rules.machine("r") {
                check_offers(restaurant, &own, now);
                check_free_tables(restaurant, now);
            }
            for outcome in &effects.outcomes {
                reached.insert(outcome.kind.clone());
                reached.extend(outcome.code.clone());
            }
            effects.outcomes.into_iter().for_each(|outcome| evidence.outcomes.push(outcome));
            effects.notifications.into_iter().for_each(|text| evidence.notifications.push(text));
        }
        let breaches = audit::check::<Restaurant>(&evidence, WINDOW_MS).breaches;
        assert!(breaches.is_empty(), "{breaches:#?}");
    }
    let required = [
        "reminded",
        "no_show",
        "arrived",
        "moved",
        "changed",
        "displaced",
        "called",
        "put_back",
        "closed",
        "texted",
        "table_booked",
        "superseded",
        "corrected",
        "rebooked",
        "undone",
        "passed",
        "swapped",
        "restored",
    ];
    assert!(
        seeds.count() < 100 || required.iter().all(|kind| reached.contains(*kind)),
        "the events reach only {reached:?}"
    );
}

/// Asserts that each automatic offer to a walk-in is of a table that it may take, and passes over no aged party.
fn check_offers(restaurant: &Restaurant, outcomes: &[&RestaurantOutcome], now: Time) {
    let room = &restaurant.room;
    let line = room.line();
    let visit_of = |outcome: &RestaurantOutcome| room.find(&PartyId(outcome.party_id.clone()?));
    // A party whose offer this event withdrew may be passed over.
    let withdrawn = visit_of(outcomes[0]).filter(|_| outcomes[0].kind == "withdrawn");

    for offer in outcomes.iter().filter(|outcome| outcome.kind == "offered" && outcome.code.is_none()) {
        let taker = room.waiting_party(visit_of(offer).unwrap());
        let table = room[taker.visit].offer().expect("an offer stands").table;
        if taker.reservation.is_none() {
            assert!(could_take(restaurant, table, taker, now), "a walk-in's table suits it, and no booking needs that");
            let was_passed = |other: &WaitingParty| {
                other.visit < taker.visit
                    && has_aged(restaurant, *other, now)
                    && could_take(restaurant, table, *other, now)
            };
            let passed = line.iter().filter(|other| Some(other.visit) != withdrawn).find(was_passed);
            assert_eq!(passed, None, "an aged party is not passed");
        }
    }
}

/// Asserts that a table which a waiting party could take is free only if it is being kept to form a group.
fn check_free_tables(restaurant: &Restaurant, now: Time) {
    if !restaurant.is_running(Mode::Live) {
        return;
    }
    let room = &restaurant.room;
    let floor = room.plan();
    let line = room.line();
    let keepers = Vec::from_iter(line.iter().filter(|party| may_keep_a_group(restaurant, *party, now)));
    let mut kept_groups = Vec::new();
    for group in floor.groups() {
        if keepers.iter().any(|party| could_take(restaurant, group, *party, now)) {
            kept_groups.push(group);
        }
    }
    let is_unused =
        |single: TableNo| room.tables().visit_at(single).is_none() && room.tables().aside(single) == Default::default();
    for table in floor.singles().chain(floor.groups()) {
        let is_free = floor.members(table).all(is_unused);
        let is_kept = kept_groups.iter().any(|group| share_a_table(restaurant, *group, table));
        let is_wanted = line.iter().any(|party| could_take(restaurant, table, party, now));
        assert!(!is_free || is_kept || !is_wanted, "a table stays free only for a group");
    }
}

/// Returns whether free tables may be kept for a party. It must be aged or booked, and have no single table to take.
fn may_keep_a_group(restaurant: &Restaurant, party: WaitingParty, now: Time) -> bool {
    let room = &restaurant.room;
    let has_priority = has_aged(restaurant, party, now) || party.reservation.is_some();
    let is_usable =
        |table: TableNo| could_take(restaurant, table, party, now) && !room.tables().aside(table).is_blocked;
    has_priority && !room.plan().singles().any(is_usable)
}

/// Returns whether a party has waited beyond the aging limit, after which later parties must not pass it.
fn has_aged(restaurant: &Restaurant, party: WaitingParty, now: Time) -> bool {
    now > party.joined_at.plus_seconds(restaurant.settings.aging_seconds)
}

/// Returns whether a table could be offered to a party if it were free. A party that cannot be texted gets no offers,
/// and waits for the host.
fn could_take(restaurant: &Restaurant, table: TableNo, party: WaitingParty, now: Time) -> bool {
    let is_closed = party.reservation.is_none() && restaurant.chooser(now, now).is_closed;
    let stay = now..now.plus_seconds(restaurant.settings.reservations.turn_seconds(party.want.size));
    !party.is_unreachable
        && !is_closed
        && restaurant.diary.blocks.is_clear(restaurant.room.plan(), table, stay, party.reservation)
        && restaurant.room.plan().suits(table, party.want)
        && !is_booked_by_another(restaurant, table, party, now)
}

/// Returns whether somebody else's reservation needs the table before a party that sat down now would leave.
fn is_booked_by_another(restaurant: &Restaurant, table: TableNo, party: WaitingParty, now: Time) -> bool {
    let leaves_at = now.plus_seconds(restaurant.settings.reservations.turn_seconds(party.want.size));
    for (number, booking) in restaurant.diary.iter() {
        let is_own = Some(number) == party.reservation;
        let needs_table = booking.table.is_some_and(|booked| share_a_table(restaurant, booked, table));
        if !is_own && needs_table && booking.starts_at < leaves_at && now < booking.ends_at {
            return true;
        }
    }
    false
}

/// Returns whether two tables, each of which may be a group, have any member in common.
fn share_a_table(restaurant: &Restaurant, one: TableNo, other: TableNo) -> bool {
    let floor = restaurant.room.plan();
    let other_members = Vec::from_iter(floor.members(other));
    floor.members(one).any(|member| other_members.contains(&member))
}
