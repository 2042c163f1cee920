//! Turns a timetable into a `configure` for each flight. It has a row for each flight, or for each cabin of one.

use std::collections::hash_map::Entry;

use foldhash::HashMap;
use serde_json::{Value, json};

use super::leg::LocalTime;
use crate::sheets::names::Kind;
use crate::sheets::sheet::{Row, Sheet};
use crate::sheets::words::{self, quoted};
use crate::sheets::{Import, Imported, Input, Mapping, Source, prices};
use crate::values::{Currency, Time};
use crate::wire::Cause;

const DEFAULT_CABIN: &str = "economy";

/// Returns `None` for a file that is not a timetable.
pub fn events(main: &Input<'_>, floor: Option<&Input<'_>>, mapping: &Mapping) -> Option<Result<Import, String>> {
    main.kind_among(&[Kind::Flights], mapping)?;
    let read = || {
        mapping.check(&[Kind::Flights])?;
        if floor.is_some() {
            return Err("it is a timetable, which takes no --floor".to_owned());
        }
        let sheet = main.open(Some(Kind::Flights), mapping)?;
        Ok(Import { rows: rows(&sheet)?, notes: sheet.notes.iter().map(|note| main.named(note)).collect() })
    };
    Some(read().map_err(|why| main.named(&why)))
}

/// A `configure` has all of a flight's cabins, so one bad row costs its whole flight.
fn rows(sheet: &Sheet<'_>) -> Result<Vec<Imported>, String> {
    sheet.check_chosen(None)?;
    let of_cabin = if sheet.mapping.fixed.contains_key("cabins") { &[][..] } else { &["seats", "fare"] };
    ["departs_at", "arrives_at", "currency"].iter().chain(of_cabin).try_for_each(|field| sheet.need(field))?;
    let mut flights = Vec::<(u64, Result<Value, String>)>::new();
    let mut by_id = HashMap::<&str, usize>::default();
    let has_chain = |row: Row<'_>| row.get("flight_id").map(|id| id.contains('/'));
    let needs_chain = sheet.rows().any(|row| has_chain(row) == Some(true));
    for row in sheet.rows() {
        let lacks_chain = needs_chain && has_chain(row) == Some(false);
        let event =
            if lacks_chain { Err("its flight_id lacks the chain and / that others have".into()) } else { flight(row) };
        let line = row.line();
        match row.get("flight_id").map(|id| by_id.entry(id)) {
            Some(Entry::Occupied(first)) => {
                let (first_line, known) = &mut flights[*first.get()];
                if let Ok(flight) = known
                    && let Err(why) = event.and_then(|event| add_cabin(flight, event, *first_line))
                {
                    (*first_line, *known) = (line, Err(format!("{why}, so the whole flight is left out")));
                }
                continue;
            }
            Some(Entry::Vacant(new)) => _ = new.insert(flights.len()),
            None => {}
        }
        flights.push((line, event));
    }
    let imported = |(line, event): (u64, Result<Value, String>)| match event {
        Ok(event) => Imported::of(Source::Main, line, event, Time::EPOCH, sheet.mapping),
        Err(why) => Imported::refused(line, Cause::InvalidField.because(why)),
    };
    Ok(flights.into_iter().map(imported).collect())
}

fn add_cabin(flight: &mut Value, mut other: Value, first_line: u64) -> Result<(), String> {
    let fields = ["from", "to", "departs_at", "arrives_at", "currency"];
    if let Some(field) = fields.into_iter().find(|field| flight[field] != other[field]) {
        return Err(format!(
            "line {first_line} has this flight_id with another {field}. An id is for one flight on one day"
        ));
    }
    let cabin = other["cabins"][0].take();
    let cabins = flight["cabins"].as_array_mut().ok_or("--set cabins is not a list")?;
    match cabins.iter().find(|known| known["id"] == cabin["id"]) {
        Some(known) if *known == cabin => {}
        Some(_) => return Err(format!("line {first_line} has this flight and cabin with other seats or another fare")),
        None => cabins.push(cabin),
    }
    Ok(())
}

fn flight(row: Row<'_>) -> Result<Value, String> {
    row.check()?;
    let cell = |field: &str| row.get(field).ok_or_else(|| format!("{field} is missing"));
    let time = |field: &str| {
        let text = cell(field)?;
        let time = text.replace(" +", "+").replace(" -", "-").parse::<LocalTime>().ok().filter(|_| text.contains(':'));
        let fault = || {
            format!("{field} {} is not a time with its airport's offset, such as 2027-03-05T07:50-08:00", quoted(text))
        };
        Ok::<_, String>(Value::from(time.ok_or_else(fault)?.to_string()))
    };
    let currency: Currency = cell("currency")?.parse()?;
    let mut event = Value::from(row.blank_event(|field| field == "cabins" || field == "refunds"));
    (event["type"], event["flight_id"]) = ("configure".into(), words::id(cell("flight_id")?).into());
    (event["from"], event["to"]) = (cell("from")?.to_uppercase().into(), cell("to")?.to_uppercase().into());
    (event["departs_at"], event["arrives_at"], event["currency"]) =
        (time("departs_at")?, time("arrives_at")?, json!(currency));
    if event["cabins"].is_null() {
        event["cabins"] = json!([{
            "id": row.get("cabin").unwrap_or(DEFAULT_CABIN),
            "seats": row.count("seats")?.ok_or("seats is missing")?,
            "fare": prices::read(cell("fare")?, currency)?,
            "overbooking_percent": row.percent("overbooking_percent")?,
        }]);
    }
    Ok(event)
}
