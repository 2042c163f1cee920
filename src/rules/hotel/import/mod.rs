//! Turns spreadsheets of a hotel's bookings and of its rooms into events.

mod rooms;
mod stays;

use std::collections::BTreeSet;

use crate::sheets::names::Kind;
use crate::sheets::sheet::Row;
use crate::sheets::{Import, Input, Mapping, Source, prices};
use crate::values::{Currency, Money};

/// Returns `None` for a file that is not a hotel's.
pub fn events(main: &Input<'_>, rooms: Option<&Input<'_>>, mapping: &Mapping) -> Option<Result<Import, String>> {
    let found = main.kind_among(&[Kind::Stays, Kind::Rooms], mapping);
    let kind = found.or(mapping.fixed.contains_key("hotel_id").then_some(Kind::Stays))?;
    Some(read(main, kind, rooms, mapping))
}

fn read(main: &Input<'_>, kind: Kind, rooms: Option<&Input<'_>>, mapping: &Mapping) -> Result<Import, String> {
    mapping.check(&[Kind::Stays, Kind::Rooms])?;
    let sheet = main.open(Some(kind), mapping).map_err(|why| main.named(&why))?;
    let plan = rooms.map(|rooms| {
        Ok::<_, String>((rooms, rooms.open(Some(Kind::Rooms), mapping).map_err(|why| rooms.named(&why))?))
    });
    let plan = plan.transpose()?;
    sheet.check_chosen(plan.as_ref().map(|(_, plan)| plan)).map_err(|why| main.named(&why))?;
    let mut notes = sheet.notes.clone();
    let rows = match kind {
        Kind::Rooms => rooms::events(&sheet, Source::Main, &BTreeSet::new()),
        _ => stays::events(&sheet, &mut notes),
    };
    let mut import =
        Import { rows: rows.map_err(|why| main.named(&why))?, notes: notes.iter().map(|it| main.named(it)).collect() };
    if let Some((file, plan)) = plan {
        let hotels = BTreeSet::from_iter(sheet.rows().filter_map(|row| row.get("hotel_id")));
        import.rows.splice(0..0, rooms::events(&plan, Source::Floor, &hotels).map_err(|why| file.named(&why))?);
        import.notes.extend(plan.notes.iter().map(|note| file.named(note)));
    }
    Ok(import)
}

fn currency(row: Row<'_>) -> Result<Option<Currency>, String> {
    row.get("currency").map(str::parse).transpose()
}

fn nightly_price(row: Row<'_>) -> Result<Option<Money>, String> {
    let Some(cell) = row.get("nightly_price") else { return Ok(None) };
    prices::read(cell, currency(row)?.ok_or("the currency of its price is missing")?).map(Some)
}
