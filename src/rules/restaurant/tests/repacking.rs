//! These tests hold the search that moves bookings against a solver that tries every way of seating a small day.

use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use super::stories::check;
use crate::engine::{Published, Replay};
use crate::rules::restaurant::Restaurant;
use crate::rules::testing::{Seed, seeds};
use crate::values::Time;

/// Times are in quarters of an hour from the first start.
#[derive(Clone, Copy)]
struct Request {
    size: u32,
    start: u32,
    end: u32,
}

/// What can be booked: a table or joined tables, each with its seats and a bit for each table in it.
type Places = Vec<(u32, u32)>;

/// Returns whether requests, in the order of their starts, can all be seated. `busy_until` is by table.
fn fits(requests: &[Request], places: &Places, busy_until: &[u32]) -> bool {
    let Some((first, rest)) = requests.split_first() else { return true };
    let tables_in = |bits: u32| (0..busy_until.len()).filter(move |table| bits >> table & 1 == 1);
    let is_clear = |bits: u32| tables_in(bits).all(|table| busy_until[table] <= first.start);
    places.iter().filter(|(seats, bits)| *seats >= first.size && is_clear(*bits)).any(|(_, bits)| {
        let mut busy_until = busy_until.to_vec();
        tables_in(*bits).for_each(|table| busy_until[table] = first.end);
        fits(rest, places, &busy_until)
    })
}

/// Asks for bookings on one evening, and returns how many the rules took and how many the solver would have.
/// Each request is put to the solver on top of those that the rules have taken.
fn book_a_day(seed: u64, capacities: &[u32], has_pair: bool) -> (u32, u32) {
    let (mut rng, mut rules) = (SmallRng::seed_from_u64(seed), Replay::<Restaurant>::new(0));
    let (now, first_start): (Time, Time) = ("2027-03-04T12:00Z".parse().unwrap(), "2027-03-05T17:00Z".parse().unwrap());
    let mut apply = |mut event: Value| {
        (event["restaurant_id"], event["event_id"]) = ("r".into(), format!("e{}", event["party_id"]).into());
        rules.apply(Restaurant::decode(Some(event.to_string().as_bytes()).into()).unwrap(), now).outcomes
    };
    let mut places = Places::from_iter(capacities.iter().enumerate().map(|(table, seats)| (*seats, 1 << table)));
    places.extend(has_pair.then_some((capacities[0] + capacities[1], 0b11)));
    let tables =
        capacities.iter().enumerate().map(|(table, seats)| json!({"id": format!("T{table}"), "capacity": seats}));
    apply(json!({
        "type": "configure", "timezone": "UTC", "tables": Vec::from_iter(tables),
        "joinable": if has_pair { json!([{"tables": ["T0", "T1"]}]) } else { json!([]) },
        "reservations": {"turn_times": [{"up_to": 2, "seconds": 4500}, {"up_to": 4, "seconds": 5400}, {"up_to": 9, "seconds": 7200}]},
    }));
    let (mut taken, mut possible) = (Vec::<Request>::new(), 0);
    for party in 0..30 {
        let size = *[2, 2, 2, 2, 3, 4, 4, 5, 6].choose(&mut rng).unwrap().min(capacities.last().unwrap());
        let start = rng.random_range(0..20);
        let mut all = taken.clone();
        all.push(Request { size, start, end: start + [5, 5, 6, 6, 8, 8][size as usize - 1] });
        all.sort_by_key(|request| request.start);
        let can_fit = fits(&all, &places, &vec![0; capacities.len()]);
        let starts_at = first_start.plus_seconds(start * 900);
        let answer = &apply(json!({"type": "reserve", "party_id": party, "size": size, "starts_at": starts_at}))[0];
        possible += u32::from(can_fit);
        if answer.kind == "reserved" {
            assert!(can_fit, "party {party} was booked where there is no room");
            taken = all;
        }
    }
    (taken.len() as u32, possible)
}

#[test]
fn on_tables_of_one_size_nothing_that_fits_is_refused() {
    for seed in seeds(50) {
        let _seed = Seed(seed);
        let (taken, possible) = book_a_day(seed, &[4, 4, 4], false);
        assert_eq!(taken, possible);
    }
}

#[test]
fn on_a_mixed_floor_the_search_takes_99_percent_of_what_a_solver_would() {
    let (mut taken, mut possible) = (0, 0);
    for seed in seeds(100) {
        let _seed = Seed(seed);
        let day = book_a_day(seed, &[2, 2, 4, 4, 6], true);
        (taken, possible) = (taken + day.0, possible + day.1);
    }
    println!("the search took {taken} of {possible}");
    assert!(taken * 100 >= possible * 99, "{taken} of {possible}");
}

#[test]
fn a_booking_moves_to_make_room_and_its_guest_is_not_texted() {
    check(
        "12:00 configure T1=2 T2=2 timezone=UTC -> configured
         12:00 reserve a 2 17:00 -> reserved a T1
         12:00 reserve b 2 19:00 +12025550143 -> reserved b T1, reservation_confirmed to +12025550143
         12:00 reserve c 2 20:00 -> reserved c T2
         12:01 cancel_reservation a -> reservation_cancelled a T1
         12:01 reserve d 2 17:00 table_id=T2 ends_at=2027-03-05T19:00 -> reserved d T2
         12:02 reserve e 2 18:00 -> reserved e T1, reserved b T2 (moved), reserved c T1 (moved)",
    );
}

#[test]
fn no_booking_moves_that_has_chosen_its_table_or_is_about_to_arrive() {
    check(
        "12:00 configure T1=2 T2=4 timezone=UTC -> configured
         12:00 reserve a 2 19:00 -> reserved a T1
         12:00 reserve b 2 19:00 -> reserved b T2
         12:00 reserve x 2 22:00 table_id=T2 -> reserved x T2
         12:01 reserve big 4 22:00 -> rejected no_availability
         18:40 cancel_reservation a -> reservation_cancelled a T1
         18:41 reserve big 4 19:30 -> rejected no_availability",
    );
}
