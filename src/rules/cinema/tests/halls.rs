//! These tests check how the seats of a hall are named, and which seats are chosen for a buyer who names none.

use fixedbitset::FixedBitSet;
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use crate::rules::cinema::best_seats::choose;
use crate::rules::cinema::hall::{Hall, Row, Seat, WHEELCHAIR};
use crate::rules::cinema::published;

fn hall(rows: Value) -> Hall {
    published::hall(serde_json::from_value(rows).unwrap()).unwrap()
}

/// Returns the names of the `count` seats that are chosen, or an empty string if there is no room.
///
/// In each row's plan `#` is a free seat, `x` a taken seat, `W` a wheelchair place, `|` an aisle and `.` a gap.
fn chosen_seats(plans: &[&str], count: u32) -> String {
    let rows = ('A'..).zip(plans).map(|(row, plan)| json!({"row": row, "plan": plan.replace('x', "#")}));
    let hall = hall(rows.collect());
    let seats = plans.concat().replace(|sign| !"#xW".contains(sign), "");
    let taken = seats.match_indices('x').map(|(seat, _)| seat).collect();
    let chosen = choose(&hall, &taken, count, None).into_iter().flatten();
    Vec::from_iter(chosen.map(|seat| hall.name_of(seat))).join(" ")
}

/// Counts the free seats in a row's plan that have no free neighbour.
fn lone_seats(plan: &str) -> usize {
    plan.split(['x', '|']).filter(|run| run.len() == 1).count()
}

/// Counts the lone seats that are left once `count` seats have been taken from the index `start` of the plan.
fn lone_seats_after_taking(plan: &str, start: usize, count: usize) -> usize {
    let filled = format!("{}{}{}", &plan[..start], "x".repeat(count), &plan[start + count..]);
    lone_seats(&filled)
}

/// Returns the index in a row's plan of the first seat that is chosen, or `None` if there is no room.
fn start_of_best_seats(plan: &str, count: usize) -> Option<usize> {
    let names = chosen_seats(&[plan], count as u32);
    let first_name = names.split(' ').next().unwrap();
    let number: usize = first_name.get(1..)?.parse().unwrap();
    let (start, _) = plan.match_indices(['#', 'x']).nth(number - 1).unwrap();
    Some(start)
}

#[test]
fn the_best_seats_are_in_the_middle_two_thirds_back() {
    assert_eq!(chosen_seats(&["########"; 4], 4), "C3 C4 C5 C6");
    assert_eq!(chosen_seats(&["######", "######", "##xx##", "xxxxxx"], 2), "B3 B4");
}

#[test]
fn a_party_is_never_split_by_an_aisle_a_gap_or_a_rows_end() {
    assert_eq!(chosen_seats(&["##|##.##", "#W#xx##"], 3), "");
}

#[test]
fn a_single_seat_is_stranded_only_if_there_is_no_other_way() {
    assert_eq!(chosen_seats(&["######"], 4), "A1 A2 A3 A4");
    assert_eq!(chosen_seats(&["####xxx", "xxxxxxx", "x#####x"], 4), "A1 A2 A3 A4");
    assert_eq!(chosen_seats(&["xxxxxxx", "xxxxxxx", "x#####x"], 4), "C2 C3 C4 C5");
}

#[test]
fn a_search_of_every_block_agrees_on_whether_there_is_room_and_on_stranding() {
    let mut rng = SmallRng::seed_from_u64(1);
    for _ in 0..2000 {
        let plan: String =
            (0..14).map(|_| ['#', '#', '#', '#', '#', 'x', '|'][rng.random_range(0..7)]).chain(['#']).collect();
        let count: usize = rng.random_range(1..6);
        let free_block = "#".repeat(count);
        let starts = (0..=plan.len() - count).filter(|start| plan[*start..].starts_with(free_block.as_str()));
        let fewest = starts.map(|start| lone_seats_after_taking(&plan, start, count)).min();
        let chosen = start_of_best_seats(&plan, count).map(|start| lone_seats_after_taking(&plan, start, count));
        // Taking a lone seat lowers the count, but the rule only avoids raising it. A lower count is treated as equal.
        let before = lone_seats(&plan);
        assert_eq!(chosen.map(|after| after.max(before)), fewest.map(|after| after.max(before)), "{count} in {plan}");
    }
}

/// Ranks every block of seats in the hall, as the manual describes it.
fn best_of_every_block(hall: &Hall, taken: &FixedBitSet, count: u32, seat_type: Option<&str>) -> Option<u32> {
    let (seats, count) = (hall.seats(), count as usize);
    let wants_wheelchair = seat_type == Some(WHEELCHAIR);
    let is_open = |seat: usize| !taken.contains(seat) && (hall.type_of(seat as u32) == WHEELCHAIR) == wants_wheelchair;
    let is_joined = |left: usize| {
        let touches = |right: &Seat| right.row == seats[left].row && right.across - seats[left].across == 2;
        seats.get(left + 1).is_some_and(touches) && is_open(left) && is_open(left + 1)
    };
    let will_do = |first: &usize| {
        let has_type = |seat: usize| seat_type.is_none_or(|wanted| hall.type_of(seat as u32) == wanted);
        (*first..first + count).all(|seat| is_open(seat) && has_type(seat))
            && (*first..first + count - 1).all(is_joined)
    };
    let rank = |first: &usize| {
        let last = first + count - 1;
        let on_left = (0..*first).rev().take_while(|left| is_joined(*left)).count();
        let on_right = (last..).take_while(|left| is_joined(*left)).count();
        let across = 3 * i64::from(seats[*first].across + seats[last].across) / 2;
        let back = 2 * (3 * i64::from(seats[last].row) - 2 * (hall.rows().len() as i64 - 1));
        (u8::from(on_left == 1) + u8::from(on_right == 1), across * across + back * back)
    };
    (0..(seats.len() + 1).saturating_sub(count)).filter(will_do).min_by_key(rank).map(|first| first as u32)
}

#[test]
fn the_choice_is_the_best_of_every_block_while_uneven_halls_sell_out() {
    let mut rng = SmallRng::seed_from_u64(2);
    for _ in 0..40 {
        let row = |number| {
            let mut sign = |_| if rng.random_ratio(1, 12) { ['W', '.', '|'][rng.random_range(0..3)] } else { '#' };
            let plan: String = (0..1 + number * 13 % 90).map(&mut sign).chain(['#']).collect();
            let last = rng.random_range(1..=plan.matches(['#', 'W']).count());
            json!({"row": format!("R{number}-"), "plan": plan, "zones": [{"first": last.div_ceil(2), "last": last, "seat_type": "vip"}]})
        };
        let hall = hall((0..7).map(row).collect());
        let mut taken = FixedBitSet::new();
        for _ in 0..150 {
            let count = rng.random_range(1..7);
            let seat_type = [None, None, None, Some("vip"), Some("standard"), Some(WHEELCHAIR)][rng.random_range(0..6)];
            let chosen = choose(&hall, &taken, count, seat_type);
            assert_eq!(chosen.clone().map(|seats| seats.start), best_of_every_block(&hall, &taken, count, seat_type));
            taken.extend(chosen.into_iter().flatten().map(|seat| seat as usize));
            taken.extend(rng.random_ratio(1, 4).then(|| rng.random_range(0..hall.seats().len())));
        }
    }
}

#[test]
fn seats_have_their_names_and_types() {
    let zones = json!([{"first": 1, "last": 3, "seat_type": "vip"}]);
    let hall = hall(
        json!([{"row": 1, "seats": "10"}, {"row": "-", "seats": 0}, {"row": 12, "plan": "W#.##", "zones": zones}]),
    );
    let seats = ["110", "121", "122", "124", "111", "1", ""].map(|name| hall.find(name));
    let type_of = |seat| hall.type_of(seat);
    let types = seats.map(|seat| seat.map(type_of));
    assert_eq!(types, [Some("standard"), Some("wheelchair"), Some("vip"), Some("standard"), None, None, None]);
}

#[test]
fn a_stored_row_with_an_absurd_count_is_refused_before_it_is_laid_out() {
    let rows = |count: usize, seats: u32| {
        let row = |_| Row {
            labels: None,
            name: "A".into(),
            seats: Some(seats),
            seat_type: None,
            plan: None,
            zones: Vec::new(),
        };
        Hall::new((0..count).map(row).collect()).map(|hall| hall.seats().len()).map_err(|why| why.detail)
    };
    for (count, seats) in [(1, u32::MAX - 5), (1, 20_000), (70_000, 1), (30_000, 8_000)] {
        assert_eq!(rows(count, seats), Err("rows has more places than a hall can".into()));
    }
    assert_eq!(rows(2, 8_000), Ok(16_000));
}
