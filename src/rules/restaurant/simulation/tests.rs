//! Checks the quotes and the aging of the line against simulated seasons.

use rand::distr::weighted::WeightedIndex;
use serde_json::{Value, json};

use super::season::{Fate, Guest};
use super::*;

/// Plays a season with a fixed seed, in a room with these tables and with `fields` added to its `configure`.
fn season(capacities: &[u32], fields: Value, parties_per_hour: &[f64], habits: Habits, evenings: u32) -> Vec<Guest> {
    let mut configure = json!({"event_id": "e", "restaurant_id": "r", "type": "configure"});
    configure["tables"] = (0..).zip(capacities).map(|(id, capacity)| json!({"id": id, "capacity": capacity})).collect();
    configure.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    let sizes = WeightedIndex::new(habits::SIZES.map(|(share, _)| share)).unwrap();
    let demand = Demand { parties_per_hour: parties_per_hour.into(), sizes, habits };
    play(serde_json::from_value(configure).unwrap(), &demand, 7001, evenings).unwrap()
}

#[test]
fn quotes_beat_the_usual_ways_and_their_ranges_hold_whatever_the_guests_habits() {
    let slow = Habits { meal_factor: 1.8, meal_variation: 0.2, patience_minutes: Some(50.0), no_show_share: 0.02 };
    let hasty = Habits { meal_factor: 0.8, meal_variation: 0.45, patience_minutes: Some(25.0), no_show_share: 0.15 };
    let large = [vec![2; 2], vec![4; 56], vec![6; 2]].concat();
    let small = [vec![2; 8], vec![4; 6], vec![6]].concat();
    let runs = json!({"joinable": [{"tables": [0, 1, 2, 3, 4, 5]}, {"tables": [8, 9, 10, 11, 12]}]});
    let cases = [
        (&large, json!({}), Habits::default(), 25, 0.35),
        (&large, json!({}), slow, 40, 0.3),
        (&large, json!({}), hasty, 25, 0.25),
        (&small, runs, Habits::default(), 100, 0.18),
    ];
    for (floor, fields, habits, evenings, gain) in cases {
        let turns_an_hour = floor.len() as f64 * 60.0 / (habits::TURN_MINUTES * habits.meal_factor);
        let arrivals = [0.75, 1.05, 1.05, 1.05, 0.75].map(|load| load * turns_an_hour);
        let score = score_quotes(&season(floor, fields, &arrivals, habits, evenings), |_| true).unwrap();
        assert!(score.gain() >= gain && (0.75..=0.85).contains(&score.share_within_range), "{score:?}");
    }
}

#[test]
fn aging_gets_large_parties_their_groups_in_a_room_that_is_never_quiet() {
    let runs = json!([{"tables": [0, 1, 2, 3]}, {"tables": [4, 5, 6, 7]}]);
    let served = |aging_seconds: u32| {
        let guests = season(
            &[2; 8],
            json!({"joinable": runs, "aging_seconds": aging_seconds, "quotes": false}),
            &[14.0; 8],
            Habits::default(),
            20,
        );
        guests.iter().filter(|guest| guest.size > 4 && guest.fate == Fate::Served).count()
    };
    assert!(served(300) > 2 * served(86_400), "{} against {}", served(300), served(86_400));
}
