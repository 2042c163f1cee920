//! These tests check how the seats of a hall are named, and which seats are chosen for a buyer who names none.

use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use crate::rules::cinema::best_seats::choose;
use crate::rules::cinema::hall::{Hall, Row};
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
        let row = |_| Row { name: "A".into(), seats: Some(seats), seat_type: None, plan: None, zones: Vec::new() };
        Hall::new((0..count).map(row).collect()).map(|hall| hall.seats().len()).map_err(|why| why.detail)
    };
    for (count, seats) in [(1, u32::MAX - 5), (1, 20_000), (70_000, 1), (30_000, 8_000)] {
        assert_eq!(rows(count, seats), Err("rows has more places than a hall can".into()));
    }
    assert_eq!(rows(2, 8_000), Ok(16_000));
}
