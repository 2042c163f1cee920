//! Turns a seating plan in pretix's JSON into a screen's rows.
//!
//! pretix places each seat by its own coordinates, and a screen has a grid. So each seat goes to the nearest column,
//! and a space between two seats becomes a gap, across which no party is seated together.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;

use crate::rules::cinema::hall::{COMPANION, COUPLE, STANDARD, WHEELCHAIR};
use crate::rules::cinema::published::{self, Row, Zone};
use crate::values::Id;
use crate::wire::{self, Count, Text, checks};

/// Seats that are this many times the usual distance apart have a gap between them.
const GAP: f64 = 1.4;
/// This is the widest that a row can be.
const MAX_COLUMNS: usize = 1_000;
/// A category's name that has one of these in it stands for a type that the rules know.
const KNOWN_TYPES: [(&str, &[&str]); 3] = [
    (COMPANION, &["companion", "begleit", "accompagn", "acompañ", "carer"]),
    (WHEELCHAIR, &["wheelchair", "rollstuhl", "fauteuil_roulant", "silla_de_ruedas"]),
    (COUPLE, &["couple", "loveseat", "love_seat"]),
];

#[derive(Deserialize)]
struct Plan {
    zones: Vec<PlanZone>,
}

#[derive(Deserialize)]
struct PlanZone {
    name: Option<Text>,
    #[serde(default)]
    position: Point,
    rows: Vec<PlanRow>,
}

/// A row's position is within its zone, and a seat's within its row.
#[derive(Deserialize)]
struct PlanRow {
    row_number: Text,
    #[serde(default)]
    position: Point,
    seats: Vec<PlanSeat>,
}

#[derive(Deserialize)]
struct PlanSeat {
    seat_number: Text,
    position: Point,
    category: Option<Text>,
}

#[derive(Clone, Copy, Default, Deserialize)]
struct Point {
    x: f64,
    y: f64,
}

/// One row of the hall, which may have been drawn as several blocks.
struct Line {
    name: String,
    /// From the left.
    seats: Vec<Seat>,
}

struct Seat {
    at: Point,
    number: Id,
    seat_type: Id,
}

/// Returns the rows from the top of the plan down, which is taken to be from the screen to the back.
pub fn rows(file: &[u8]) -> Result<Vec<Row>, String> {
    let plan: Plan =
        wire::from_json(file).map_err(|why| format!("it is not a seating plan of pretix: {}", why.detail))?;
    let mut lines = lines(&plan, false);
    if has_repeats(&lines) {
        lines = self::lines(&plan, true);
    }
    let mut distances =
        Vec::from_iter(lines.iter().flat_map(|line| line.seats.windows(2).map(distance)).filter(|it| *it > 0.0));
    distances.sort_by(f64::total_cmp);
    // Up to two thirds of the distances may be across aisles, as in a hall of seats for two.
    let usual = distances.get(distances.len() / 3).copied().unwrap_or(f64::INFINITY);
    let left = lines.iter().map(|line| line.seats[0].at.x).fold(f64::INFINITY, f64::min);
    let plans = lines.iter().map(|line| plan_of(line, left, usual)).collect::<Result<Vec<_>, _>>()?;
    let width = plans.iter().map(String::len).max().ok_or("it has no seats")?;
    // Rows are centred, so they line up only if they are all as wide.
    let rows = Vec::from_iter(lines.iter().zip(plans).map(|(line, plan)| row(line, format!("{plan:.<width$}"))));
    published::hall(rows.clone()).map_err(|why| why.detail)?;
    Ok(rows)
}

/// Gathers the seats by row. `by_zone` keeps each zone's rows apart, and puts the zone's name before theirs.
fn lines(plan: &Plan, by_zone: bool) -> Vec<Line> {
    let seats = || plan.zones.iter().flat_map(|zone| &zone.rows).flat_map(|row| &row.seats);
    let categories =
        BTreeSet::from_iter(seats().map(seat_type).filter(|name| KNOWN_TYPES.iter().all(|(known, _)| name != known)));
    let mut by_name = BTreeMap::<String, Vec<Seat>>::new();
    for (number, zone) in (1..).zip(&plan.zones) {
        let zone_name = checks::unless_blank(zone.name.clone()).unwrap_or_else(|| format!("Zone {number}").into());
        for row in &zone.rows {
            let own = row.row_number.0.trim();
            let name = if by_zone { format!("{zone_name} {own}") } else { own.to_owned() };
            for seat in &row.seats {
                let parts = [zone.position, row.position, seat.position];
                let at = Point { x: parts.iter().map(|it| it.x).sum(), y: parts.iter().map(|it| it.y).sum() };
                let seat_type = Some(seat_type(seat)).filter(|name| categories.len() > 1 || !categories.contains(name));
                let (number, seat_type) = (seat.seat_number.0.trim().into(), seat_type.unwrap_or(STANDARD.into()));
                by_name.entry(name.clone()).or_default().push(Seat { at, number, seat_type });
            }
        }
    }
    let mut lines = Vec::from_iter(by_name.into_iter().map(|(name, seats)| Line { name, seats }));
    lines.iter_mut().for_each(|line| line.seats.sort_by(|one, other| one.at.x.total_cmp(&other.at.x)));
    let depth = |line: &Line| line.seats.iter().map(|seat| seat.at.y).sum::<f64>() / line.seats.len() as f64;
    lines.sort_by(|one, other| depth(one).total_cmp(&depth(other)));
    lines
}

/// Whether rows of one name have a seat's number twice, as when the stalls and the balcony each have a row 1.
fn has_repeats(lines: &[Line]) -> bool {
    lines.iter().any(|line| BTreeSet::from_iter(line.seats.iter().map(|seat| &seat.number)).len() < line.seats.len())
}

fn seat_type(seat: &PlanSeat) -> Id {
    let name = seat.category.as_ref().and_then(|name| checks::label(&name.0)).unwrap_or(STANDARD.into());
    let known = KNOWN_TYPES.iter().find(|(_, words)| words.iter().any(|word| name.contains(word)));
    known.map_or(name, |(known, _)| Id::const_new(known))
}

fn distance(pair: &[Seat]) -> f64 {
    (pair[1].at.x - pair[0].at.x).hypot(pair[1].at.y - pair[0].at.y)
}

fn plan_of(line: &Line, left: f64, usual: f64) -> Result<String, String> {
    let gaps_in = |pair: &[Seat]| match distance(pair) / usual {
        ..GAP => 0.0,
        columns => (columns.round() - 1.0).max(1.0),
    };
    let mut plan = String::new();
    for gaps in [((line.seats[0].at.x - left) / usual).round()].into_iter().chain(line.seats.windows(2).map(gaps_in)) {
        if plan.len().saturating_add(gaps as usize) >= MAX_COLUMNS {
            return Err(format!("row {:?} would be over the limit of {MAX_COLUMNS} places across", line.name));
        }
        plan.extend(std::iter::repeat_n('.', gaps as usize).chain(['#']));
    }
    Ok(plan)
}

fn row(line: &Line, plan: String) -> Row {
    // Seat 11 of the row 1 must not have the name of seat 1 of the row 11.
    let joint = if line.name.ends_with(|sign: char| sign.is_ascii_digit()) { "-" } else { "" };
    let label = |seat: &Seat| Text(format!("{}{joint}{}", line.name, seat.number).into());
    let (mut zones, mut first) = (Vec::new(), 1);
    for alike in line.seats.chunk_by(|one, next| one.seat_type == next.seat_type) {
        let (last, seat_type) = (first + alike.len() as i32 - 1, Text(alike[0].seat_type.clone()));
        zones.extend((seat_type.0 != STANDARD).then_some(Zone { first: Count(first), last: Count(last), seat_type }));
        first = last + 1;
    }
    Row {
        row: line.name.as_str().into(),
        seats: None,
        seat_type: None,
        plan: Some(plan.into()),
        zones: Some(zones).filter(|zones| !zones.is_empty()),
        labels: Some(line.seats.iter().map(label).collect()),
    }
}
