//! Compares the search for itineraries with trying every chain of up to three flights.

use std::collections::BTreeMap;

use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use serde_json::json;

use crate::engine::{Change, Stored};
use crate::rules::flight::FlightVenue;
use crate::rules::flight::stored::{SCHEDULE, SEATS_KIND};
use crate::rules::flight::timetable::{Query, Timetable};
use crate::rules::testing::story::{day, time};
use crate::rules::testing::{Seed, Trial, seeds};
use crate::values::Time;

/// Its times are minutes from the start of the day that is searched.
struct Flight {
    id: String,
    airports: (u32, u32),
    departs: u32,
    arrives: u32,
    is_full: bool,
}

fn random_flight(number: u32, rng: &mut SmallRng) -> Flight {
    let (from, departs) = (rng.random_range(0..7), rng.random_range(0..300) * 10);
    let airports = (from, (from + rng.random_range(1..7)) % 7);
    let arrives = departs + rng.random_range(3..30) * 10;
    Flight { id: format!("f{number}"), airports, departs, arrives, is_full: rng.random_ratio(1, 6) }
}

/// Puts the flights through the rules, and builds a timetable from the records that those store.
fn timetable(flights: &[Flight], midnight: Time, now: Time) -> Timetable {
    let (mut trial, mut timetable) = (Trial::<FlightVenue>::new(), Timetable::default());
    for Flight { id, airports: (from, to), departs, arrives, is_full } in flights {
        let flight = json!({"type": "configure", "flight_id": id, "from": format!("AP{from}"), "to": format!("AP{to}"),
            "departs_at": midnight.plus_seconds(departs * 60), "arrives_at": midnight.plus_seconds(arrives * 60),
            "currency": "EUR", "cabins": [{"id": "y", "seats": 3, "fare": 100}]});
        trial.ask(flight, now);
        let hold = json!({"type": "hold", "itinerary_id": format!("on {id}"), "user_id": "u",
            "passengers": if *is_full { 2 } else { 1 }, "legs": [{"flight_id": id, "cabin": "y"}]});
        assert_eq!(trial.ask(hold, now)["type"], "held");

        let venue @ FlightVenue::Flight(flight) = trial.venue(id) else { panic!("it is a flight") };
        let seats = flight.seats_from(0).map(|(number, _)| crate::engine::EntityId::new(SEATS_KIND, number));
        for entity in seats.chain([SCHEDULE]) {
            let mut stored = Vec::new();
            assert!(venue.save(entity, &mut stored));
            timetable.follow(&Change { venue_id: &id.into(), entity, before: None, after: Some(&stored) }).unwrap();
        }
    }
    timetable
}

/// Lists every way from the airport 0 to the airport 1 that passes no airport twice.
fn all_ways(flights: &[Flight]) -> Vec<Vec<&Flight>> {
    let open = || flights.iter().filter(|flight| !flight.is_full);
    let mut ways = Vec::from_iter(open().filter(|it| it.airports.0 == 0 && it.departs < 1440).map(|first| vec![first]));
    for length in 1..3 {
        for way in ways.clone().into_iter().filter(|way| way.len() == length && way[length - 1].airports.1 != 1) {
            let last = way[length - 1];
            let onward = open().filter(|next| {
                let is_new = way.iter().all(|flown| flown.airports.0 != next.airports.1);
                is_new
                    && next.airports.0 == last.airports.1
                    && (last.arrives + 30..=last.arrives + 1440).contains(&next.departs)
            });
            ways.extend(onward.map(|next| [way.clone(), vec![next]].concat()));
        }
    }
    ways.retain(|way| way[way.len() - 1].airports.1 == 1);
    ways
}

#[test]
fn each_first_flight_gives_its_quickest_ways() {
    let (midnight, now) = (time("00:00+1").parse().unwrap(), time("09:00").parse().unwrap());
    let mut found_by_legs = [0; 3];
    for seed in seeds(40) {
        let _seed = Seed(seed);
        let mut rng = SmallRng::seed_from_u64(seed);
        let flights = Vec::from_iter((0..120).map(|number| random_flight(number, &mut rng)));
        let query = Query {
            from: "AP0".into(),
            to: "AP1".into(),
            day: day(1),
            passengers: 2,
            cabin: None,
            max_changes: 2,
            now,
        };
        let journeys = timetable(&flights, midnight, now).search(&query);

        let ways = all_ways(&flights);
        let mut quickest = BTreeMap::new();
        for way in &ways {
            let minutes = way[way.len() - 1].arrives - way[0].departs;
            quickest
                .entry((way[0].id.clone(), way.len()))
                .and_modify(|best| *best = minutes.min(*best))
                .or_insert(minutes);
        }
        let with_one_change = quickest.clone();
        quickest.retain(|(first, legs), minutes| {
            *legs < 3 || with_one_change.get(&(first.clone(), 2)).is_none_or(|other| *minutes < *other)
        });

        let mut found = Vec::new();
        for journey in &journeys {
            let ids = Vec::from_iter(journey.legs.iter().map(|leg| leg.flight_id.as_str()));
            assert!(ways.iter().any(|way| way.iter().map(|flight| &flight.id).eq(&ids)), "{ids:?} is no way");
            found.push(((ids[0].to_owned(), ids.len()), json!(journey)["minutes"].as_u64().unwrap() as u32));
            found_by_legs[ids.len() - 1] += 1;
        }
        assert!(found.is_sorted_by_key(|((_, legs), minutes)| (*legs, *minutes)));
        assert_eq!(BTreeMap::from_iter(found), quickest);
    }
    assert!(found_by_legs.iter().all(|count| *count > 0), "{found_by_legs:?}");
}
