//! Turns spreadsheets of reservations and floor plans into events.
//!
//! `reservations` and `floor_plan` make events of the rows that `crate::sheets` has read. `matching` finds the bookings
//! that edited rows stand for.

mod floor_plan;
mod guests;
mod matching;
mod reservations;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use crate::sheets::names::Kind;
use crate::sheets::{Import, Imported, Input, Mapping, Source, sheet};
pub use matching::{by_restaurant, match_rows};

const KINDS: &[Kind] = &[Kind::Reservations, Kind::FloorPlan];

/// Returns the event that applies a floor plan to one restaurant. A plan that names its restaurants applies to those.
pub fn floor(floor: &Input<'_>, restaurant_id: &str, mapping: &Mapping) -> Result<Import, String> {
    mapping.check(KINDS)?;
    let plan = floor.open(Some(Kind::FloorPlan), mapping).map_err(|why| floor.named(&why))?;
    floor_events(floor, &plan, &BTreeSet::from([restaurant_id]))
}

fn floor_events(floor: &Input<'_>, plan: &sheet::Sheet<'_>, restaurants: &BTreeSet<&str>) -> Result<Import, String> {
    let mut notes = plan.notes.clone();
    let rows = floor_plan::events(plan, Source::Floor, restaurants, &mut notes).map_err(|why| floor.named(&why))?;
    Ok(Import { rows, notes: notes.iter().map(|note| floor.named(note)).collect() })
}

/// Returns the events for a file of reservations or a floor plan. If `floor` is given, that floor plan is first applied
/// to each restaurant of the reservations. An error that is a file's fault begins with the name of that file.
pub fn events(main: &Input<'_>, floor: Option<&Input<'_>>, mapping: &Mapping) -> Result<Import, String> {
    mapping.check(KINDS)?;
    let sheet = main.open(floor.map(|_| Kind::Reservations), mapping).map_err(|why| main.named(&why))?;
    let mut plan = None;
    if let Some(floor) = floor {
        plan = Some((floor, floor.open(Some(Kind::FloorPlan), mapping).map_err(|why| floor.named(&why))?));
    }
    sheet.check_chosen(plan.as_ref().map(|(_, plan)| plan)).map_err(|why| main.named(&why))?;
    let mut notes = sheet.notes.clone();
    let rows = match sheet.kind() {
        Kind::FloorPlan => floor_plan::events(&sheet, Source::Main, &BTreeSet::new(), &mut notes),
        _ => reservations::events(&sheet, plan.is_some(), &mut notes),
    };
    let mut rows = rows.map_err(|why| main.named(&why))?;
    let mut notes = Vec::from_iter(notes.iter().map(|note| main.named(note)));

    if let Some((floor, plan)) = plan {
        // A row that was refused may have anything in its cells, and must not make a restaurant.
        let good_lines = BTreeSet::from_iter(rows.iter().filter(|row| row.event.is_ok()).map(|row| row.line));
        let good_rows = sheet.rows().filter(|row| good_lines.contains(&row.line()));
        let restaurants = BTreeSet::from_iter(good_rows.filter_map(|row| row.get("restaurant_id")));
        if restaurants.is_empty() && !plan.gives("restaurant_id") {
            notes.push(floor.named("it was not used, since no reservation could be read"));
            return Ok(Import { rows, notes });
        }
        let floors = floor_events(floor, &plan, &restaurants)?;
        rows.splice(0..0, floors.rows);
        notes.extend(floors.notes);
    }
    Ok(Import { rows, notes })
}
