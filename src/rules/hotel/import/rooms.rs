//! Turns a sheet with a row for each room into an `amend` for each hotel.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::{currency, nightly_price};
use crate::sheets::sheet::{Row, Sheet};
use crate::sheets::words::{self, quoted};
use crate::sheets::{Imported, Source};
use crate::values::Time;

const SETTINGS: [&str; 6] = ["name", "city", "timezone", "phone_region", "hold_seconds", "refunds"];

/// A sheet that names no hotel is for each of `hotels`. One bad row fails it all, since the rest would take a room away.
pub fn events(sheet: &Sheet<'_>, file: Source, hotels: &BTreeSet<&str>) -> Result<Vec<Imported>, String> {
    let needed = ["room_id", "room_type", "max_guests", "nightly_price", "currency"];
    needed.into_iter().chain(hotels.is_empty().then_some("hotel_id")).try_for_each(|field| sheet.need(field))?;
    let mut by_hotel = BTreeMap::<&str, (Row<'_>, Vec<Value>)>::new();
    for row in sheet.rows() {
        let own = row.get("hotel_id").map_or_else(|| Vec::from_iter(hotels.iter().copied()), |id| vec![id]);
        let on_line = |why| format!("line {}: {why}", row.line());
        if own.is_empty() {
            return Err(on_line("the hotel_id is missing".into()));
        }
        for hotel in own {
            add_room(row, &mut by_hotel.entry(hotel).or_insert((row, Vec::new())).1).map_err(on_line)?;
        }
    }
    if by_hotel.is_empty() {
        return Err("it has no rooms".into());
    }
    let event = |(hotel, (first, room_types)): (&str, (Row<'_>, Vec<Value>))| {
        let mut event = Value::from(first.blank_event(|field| SETTINGS.contains(&field)));
        (event["type"], event["hotel_id"]) = ("amend".into(), hotel.into());
        (event["currency"], event["room_types"]) = (json!(currency(first)?), room_types.into());
        Ok(Imported::of(file, first.line(), event, Time::EPOCH, sheet.mapping))
    };
    by_hotel.into_iter().map(event).collect()
}

fn add_room(row: Row<'_>, room_types: &mut Vec<Value>) -> Result<(), String> {
    row.check()?;
    let room = words::id(row.get("room_id").ok_or("the room is missing")?);
    let id = words::id(row.get("room_type").ok_or("the room type is missing")?);
    let own = json!({
        "id": id,
        "rooms": [room],
        "max_guests": row.count("max_guests")?.ok_or("max_guests is missing")?,
        "nightly_price": nightly_price(row)?.ok_or("the nightly_price is missing")?,
        "overbooking_percent": row.percent("overbooking_percent")?.unwrap_or(0),
    });
    let is_alike = |known: &&mut Value| known["id"].as_str().is_some_and(|known| words::key(known) == words::key(&id));
    let Some(known) = room_types.iter_mut().find(is_alike) else {
        room_types.push(own);
        return Ok(());
    };
    let fields = ["id", "max_guests", "nightly_price", "overbooking_percent"];
    if let Some(field) = fields.into_iter().find(|field| known[field] != own[field]) {
        let what = if field == "id" { "spelling" } else { field };
        return Err(format!("the room type {} has another {what} than on an earlier line", quoted(&id)));
    }
    known["rooms"].as_array_mut().expect("it was made above").push(room.into());
    Ok(())
}
