//! Turns a sheet with a row for each table into `amend` events, which change the floor and keep all other settings.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use xxhash_rust::xxh3::xxh3_64;

use super::{Imported, Source};
use crate::sheets::names;
use crate::sheets::sheet::{Row, Sheet};
use crate::sheets::words::{self, listed, quoted};
use crate::values::Time;

/// The columns that make up `sections`.
const SECTION_FIELDS: [&str; 5] = ["features", "area", "min_size", "walk_in_only", "reservable"];
/// The rules take no longer run. Tables that only say yes are divided into runs of this length.
const MAX_TABLES_A_RUN: usize = 32;

/// Returns one event for each restaurant. A plan with no column of restaurants applies to each of `restaurants`. Any
/// fault refuses the whole sheet, since a floor that lacked a table would replace a whole one.
pub fn events(
    sheet: &Sheet<'_>,
    file: Source,
    restaurants: &BTreeSet<&str>,
    notes: &mut Vec<String>,
) -> Result<Vec<Imported>, String> {
    sheet.need("table_id")?;
    sheet.need("capacity")?;
    let tables = active_tables(sheet, notes)?;
    if tables.is_empty() {
        return Err("it has no tables".into());
    }
    if tables.iter().any(|table| matches!(table.run, Some(Run::Unnamed { .. }))) {
        notes.push(
            "joinable tables of one area are taken to stand side by side in the order of their rows; if they do not, \
             write a name for each run in that column"
                .into(),
        );
    }
    let mut floors = BTreeMap::<&str, Vec<&Table<'_>>>::new();
    if sheet.has("restaurant_id") || restaurants.is_empty() {
        sheet.need("restaurant_id")?;
        for table in &tables {
            let id = table.row.get("restaurant_id");
            let id = id.ok_or_else(|| format!("line {}: restaurant_id is missing", table.row.line()))?;
            floors.entry(id).or_default().push(table);
        }
    } else {
        for &id in restaurants {
            floors.insert(id, tables.iter().collect());
        }
    }
    let mut events = Vec::new();
    for (id, tables) in floors {
        check_distinct(&tables)?;
        let event = Ok(event(sheet, id, &tables));
        events.push(Imported { file, line: tables[0].row.line(), event, has_made_up_id: false });
    }
    Ok(events)
}

struct Table<'a> {
    row: Row<'a>,
    id: String,
    capacity: u32,
    place: Option<(u32, u32)>,
    traits: Traits<'a>,
    run: Option<Run<'a>>,
}

/// Tables with the same traits form a section.
#[derive(Default, PartialEq, Eq, PartialOrd, Ord)]
struct Traits<'a> {
    features: Vec<&'a str>,
    min_size: Option<u32>,
    walk_in_only: bool,
}

/// Tables of the same run stand side by side.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Run<'a> {
    Named(String),
    /// The cell only says that the table can be joined.
    Unnamed {
        area: Option<&'a str>,
    },
}

/// Reads each row, and leaves out and names the tables that are not in use.
fn active_tables<'a>(sheet: &'a Sheet<'a>, notes: &mut Vec<String>) -> Result<Vec<Table<'a>>, String> {
    // Runs may be called 0 and 1, or N and S, so a short cell is an answer only if every cell is one.
    let has_only_answers = sheet.rows().filter_map(|row| row.get("joinable")).all(|it| words::yes_or_no(it).is_some());
    let mut tables = Vec::new();
    let mut inactive = Vec::new();
    for row in sheet.rows() {
        let at_line = |why: String| format!("line {}: {why}", row.line());
        row.check().map_err(at_line)?;
        if row.yes_or_no("active").map_err(at_line)? == Some(false) {
            inactive.push(format!("{} (line {})", quoted(row.get("table_id").unwrap_or_default()), row.line()));
        } else {
            tables.push(table(row, has_only_answers).map_err(at_line)?);
        }
    }
    if !inactive.is_empty() {
        notes.push(format!("left out tables that are not active: {}", listed(inactive.into_iter())));
    }
    Ok(tables)
}

fn table(row: Row<'_>, has_only_answers: bool) -> Result<Table<'_>, String> {
    let id = words::id(row.get("table_id").ok_or("table_id is missing")?).into_owned();
    let capacity = row.count("capacity")?.ok_or("capacity is missing")?;
    if capacity == 0 {
        return Err("capacity must be at least 1".into());
    }
    let features = ["features", "area"].into_iter().filter_map(|field| row.get(field));
    let traits = Traits {
        features: features.flat_map(|cell| cell.split([',', ';'])).map(str::trim).filter(|it| !it.is_empty()).collect(),
        min_size: row.count("min_size")?.filter(|size| *size > 0),
        walk_in_only: row.yes_or_no("walk_in_only")? == Some(true) || row.yes_or_no("reservable")? == Some(false),
    };
    let run = row.get("joinable").and_then(|cell| {
        match words::yes_or_no(cell).filter(|_| has_only_answers || cell.len() > 1) {
            Some(true) => Some(Run::Unnamed { area: row.get("area") }),
            Some(false) => None,
            None => Some(Run::Named(words::plain(cell).to_lowercase().trim_end_matches('.').to_owned())),
        }
    });
    Ok(Table { row, id, capacity, place: row.count("x")?.zip(row.count("y")?), traits, run })
}

fn check_distinct(tables: &[&Table<'_>]) -> Result<(), String> {
    let mut lines = BTreeMap::new();
    for table in tables {
        let line = table.row.line();
        if let Some(earlier) = lines.insert(&table.id, line) {
            return Err(format!("line {line}: the table {} is also on line {earlier}", quoted(&table.id)));
        }
    }
    Ok(())
}

/// Returns the event for one restaurant's tables, of which there must be at least one.
fn event(sheet: &Sheet<'_>, restaurant_id: &str, tables: &[&Table<'_>]) -> String {
    // `joinable` is both a column and a setting, and the setting is a list.
    let is_setting = |field: &str| match field {
        "name" => true,
        "joinable" => !sheet.gives(field),
        _ => field != "accepted" && !names::fields_of(super::KINDS).contains(&field),
    };
    let mut event = Value::from(tables[0].row.blank_event(is_setting));
    if event["type"] != "configure" {
        event["type"] = "amend".into();
        event["create_if_missing"] = true.into();
    }
    event["restaurant_id"] = restaurant_id.into();
    let written = |table: &&Table<'_>| match table.place {
        Some((x, y)) => json!({"id": table.id, "capacity": table.capacity, "x": x, "y": y}),
        None => json!({"id": table.id, "capacity": table.capacity}),
    };
    event["tables"] = tables.iter().map(written).collect();
    // What the sheet has no column for is left as it is.
    if SECTION_FIELDS.iter().any(|field| sheet.gives(field)) {
        event["sections"] = sections(tables);
    }
    if sheet.gives("joinable") {
        event["joinable"] = runs(tables);
    }
    let hash = xxh3_64(event.to_string().as_bytes());
    event["event_id"] = format!("floor-{hash:016x}{}", sheet.mapping.occasion).into();
    event["at"] = Time::EPOCH.to_string().into();
    event.to_string()
}

fn sections(tables: &[&Table<'_>]) -> Value {
    let mut sections = BTreeMap::<_, Vec<&str>>::new();
    for table in tables.iter().filter(|table| table.traits != Traits::default()) {
        sections.entry(&table.traits).or_default().push(&table.id);
    }
    let sections = sections.into_iter().map(|(Traits { features, min_size, walk_in_only }, ids)| {
        json!({"tables": ids, "features": features, "min_size": min_size, "walk_in_only": walk_in_only})
    });
    sections.collect()
}

fn runs(tables: &[&Table<'_>]) -> Value {
    let mut runs = BTreeMap::<_, Vec<&str>>::new();
    for table in tables {
        if let Some(run) = &table.run {
            runs.entry(run).or_default().push(&table.id);
        }
    }
    let mut lists = Vec::new();
    for (run, ids) in runs {
        let length = if matches!(run, Run::Named(_)) { ids.len() } else { MAX_TABLES_A_RUN };
        lists.extend(ids.chunks(length).map(|ids| json!({"tables": ids})));
    }
    lists.into()
}
