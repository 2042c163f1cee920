//! These tests are about which room a guest gets, and who would have none.

use rand::rngs::SmallRng;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use super::stories::open;
use crate::rules::hotel::Hotel;
use crate::rules::testing::story::{day, time};
use crate::rules::testing::{Seed, Trial, seeds};

fn without_room(trial: &Trial<Hotel>, at: &str) -> Vec<Value> {
    let desk = json!(trial.venue("h").desk(None, None, time(at).parse().unwrap()).unwrap());
    Vec::from_iter(desk["no_room"].as_array().unwrap().iter().map(|entry| entry["booking_id"].clone()))
}

#[test]
fn the_desk_checks_in_and_out_and_can_undo_a_slip() {
    open(
        "",
        "09:00 sync_stay a booked 1 4 twin  -> *
         09:00 sync_stay b booked 1 4 twin  -> *
         15:00 check_in a                   -> rejected too_early
         15:00+1 check_out a                -> rejected not_checked_in
         15:00+1 check_in a room_ids=2      -> checked_in 2
         15:00+1 check_in a                 -> rejected already_checked_in
         15:00+1 check_in b room_ids=2      -> rejected room_taken
         15:00+1 check_in b room_ids=9      -> rejected invalid_rooms
         15:00+1 check_in b                 -> checked_in 1
         10:00+2 check_out a                -> checked_out a
         10:01+2 check_in a                 -> checked_in 2
         10:02+2 check_out b                -> checked_out b
         10:03+2 hold c 2 4 twin            -> held 200
         10:04+2 check_in b                 -> rejected rooms_unavailable 2 3",
    );
}

#[test]
fn a_guest_who_does_not_come_keeps_the_nights_until_the_hotel_says_otherwise() {
    open(
        "",
        "09:00 sync_stay a booked 1 5 suite -> *
         09:00 sync_stay b booked 1 2 twin  -> *
         02:00+2 check_in b                 -> checked_in 1
         02:00+2 sync_stay early booked 2 3 twin*2 -> *
         02:00+2 check_in early             -> rejected no_room
         09:00+3 hold c 3 5 suite           -> rejected rooms_unavailable 3 4
         09:00+3 no_show a                  -> no_show a
         09:00+3 hold c 3 5 suite           -> held 600",
    );
}

#[test]
fn a_short_stay_gets_the_room_that_goes_out_of_service() {
    open(
        "",
        "09:00 block_rooms 2 2 5            -> rooms_blocked
         09:00 sync_stay short booked 0 2 twin -> *
         09:00 sync_stay long booked 1 5 twin  -> *
         09:00 hold c 3 4 twin              -> rejected rooms_unavailable 3
         15:00 check_in short               -> checked_in 2
         15:00+1 check_in long              -> checked_in 1",
    );
}

#[test]
fn the_last_to_arrive_or_to_book_has_no_room_in_an_overbooked_hotel() {
    let story = "09:00 sync_stay a booked 2 4 twin -> *
                 09:00 sync_stay b booked 2 3 twin -> *
                 09:00 sync_stay c booked 1 3 twin -> *";
    assert_eq!(without_room(&open("room_types=1+2%50", story), "10:00"), ["b"]);
    let story = format!(
        "{story}
         10:00 block_rooms 1 2 2 -> rooms_blocked with a warning
         15:00+1 check_in c      -> checked_in 2
         15:00+2 check_in a      -> rejected no_room"
    );
    assert_eq!(without_room(&open("room_types=1+2%50", &story), "16:00+2"), ["a", "b"]);
    let story = "09:00 sync_stay a booked 0 2 twin -> *\n15:00 check_in a -> checked_in 1\n16:00 block_rooms 1 -> *";
    assert_eq!(without_room(&open("", story), "17:00"), ["a"]);
}

/// A stay's first night, and the day on which it leaves.
type Nights = (i32, i32);

/// Tries every way of giving each stay one of the rooms, which have the nights that are listed taken already.
fn can_all_fit(stays: &[Nights], rooms: &mut [Vec<Nights>]) -> bool {
    let Some((&stay, rest)) = stays.split_first() else { return true };
    (0..rooms.len()).any(|room| {
        let is_free = rooms[room].iter().all(|taken| taken.1 <= stay.0 || stay.1 <= taken.0);
        rooms[room].push(stay);
        let fits = is_free && can_all_fit(rest, rooms);
        rooms[room].pop();
        fits
    })
}

/// Sells a hotel of four twins out, and checks all in, in any order within a day. Returns `None` if the outages leave no
/// way at all to give each stay one room, and otherwise whether each got one.
fn sell_out_and_check_in(seed: u64, outages: usize) -> Option<bool> {
    let mut rng = SmallRng::seed_from_u64(seed);
    let mut trial = open("room_types=0+1+2+3", "08:00 tick -> ");
    let mut ask = |mut event: Value, at: String| {
        event["hotel_id"] = "h".into();
        trial.ask(event, time(&at).parse().unwrap())
    };
    let mut nights = || {
        let first = rng.random_range(0..10);
        (first, first + rng.random_range(1..5))
    };
    let mut rooms = vec![Vec::new(); 4];
    for (room, taken) in rooms.iter_mut().enumerate().take(outages) {
        let (first, end) = nights();
        ask(
            json!({"type": "block_rooms", "room_ids": [room], "from": day(first), "until": day(end - 1)}),
            "09:00".into(),
        );
        taken.push((first, end));
    }
    let mut stays = Vec::from_iter((0..40).map(|id| (nights(), id)));
    stays.retain(|&((first, end), id)| {
        let stay = json!({"type": "sync_stay", "status": "booked", "booking_id": id, "check_in": day(first),
            "check_out": day(end), "rooms": [{"room_type": "twin", "quantity": 1}]});
        ask(stay, "09:00".into())["type"] == "booked"
    });
    stays.shuffle(&mut rng);
    stays.sort_by_key(|((first, _), _)| *first);
    can_all_fit(&Vec::from_iter(stays.iter().map(|stay| stay.0)), &mut rooms).then_some(())?;

    let mut in_house = Vec::new();
    let mut has_room = |&((first, end), id): &(Nights, i32)| {
        for (_, id) in in_house.extract_if(.., |(end, _)| *end <= first) {
            ask(json!({"type": "check_out", "booking_id": id}), format!("15:00+{first}"));
        }
        in_house.push((end, id));
        let answer = ask(json!({"type": "check_in", "booking_id": id}), format!("15:00+{first}"));
        let Some(room) = answer["room_ids"][0].as_str() else { return false };
        let taken = &mut rooms[room.parse::<usize>().unwrap()];
        assert!(taken.iter().all(|taken| taken.1 <= first || end <= taken.0), "{answer}");
        taken.push((first, end));
        true
    };
    Some(stays.iter().all(&mut has_room))
}

#[test]
fn in_a_full_hotel_every_guest_gets_one_room_for_the_whole_stay() {
    for seed in seeds(200) {
        let _seed = Seed(seed);
        assert_eq!(sell_out_and_check_in(seed, 0), Some(true));
        assert_eq!(sell_out_and_check_in(seed, 1), Some(true));
    }
}

/// With several outages, finding a way is NP-complete, and the choice of a room is a good guess.
#[test]
fn with_many_outages_a_way_is_nearly_always_found_where_there_is_one() {
    let results = Vec::from_iter((0..400).filter_map(|seed| sell_out_and_check_in(seed, 3)));
    let missed = results.iter().filter(|is_found| !**is_found).count();
    assert!(results.len() > 200 && missed * 100 <= results.len(), "{missed} of {}", results.len());
}
