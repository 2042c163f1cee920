//! Turns a sheet with a row for each show into `schedule_show` events.

use jiff::tz::TimeZone;
use serde::Serialize;
use serde_json::{Value, json};
use utoipa::ToSchema;

use crate::rules::cinema::state::Cinema;
use crate::sheets::header::START_FIELDS;
use crate::sheets::names::Kind;
use crate::sheets::sheet::Row;
use crate::sheets::time_column::TimeColumn;
use crate::sheets::words::{self, key, listed, quoted};
use crate::sheets::{Input, Mapping, prices, times};
use crate::values::{Currency, Id};

/// This is a month of a large multiplex.
const MAX_SHOWS: usize = 5_000;

/// What a schedule's rows are read against.
pub struct Setting {
    zone: TimeZone,
    currency: Currency,
    screens: Vec<Id>,
}

#[derive(Serialize, ToSchema)]
pub struct Schedule {
    pub rows: Vec<ScheduleRow>,
    /// How the file was read.
    pub notes: Vec<String>,
}

/// It has either a `show` or an `error`.
#[serde_with::skip_serializing_none]
#[derive(Serialize, ToSchema)]
pub struct ScheduleRow {
    pub line: u64,
    /// The fields of a `schedule_show`. Unless the sheet gives ids, the same screen and start give the same `show_id`.
    #[schema(value_type = Option<Object>)]
    pub show: Option<Value>,
    pub error: Option<String>,
}

impl Cinema {
    pub fn schedule_setting(&self) -> Setting {
        let screens = self.catalog.screens.iter().map(|screen| screen.id.0.clone()).collect();
        Setting { zone: self.catalog.zone(), currency: self.catalog.currency, screens }
    }
}

pub fn read(input: &Input<'_>, mapping: &Mapping, setting: &Setting) -> Result<Schedule, String> {
    let sheet = input.open(Some(Kind::Schedule), mapping)?;
    let needed = ["title", "base_price", if sheet.has("starts_at") { "starts_at" } else { "time" }];
    needed
        .into_iter()
        .chain((setting.screens.len() > 1).then_some("screen_id"))
        .try_for_each(|field| sheet.need(field))?;
    match sheet.rows().count() {
        0 => return Err("it has no shows".into()),
        1..=MAX_SHOWS => {}
        shows => return Err(format!("it has {shows} shows; the limit is {MAX_SHOWS}")),
    }
    let starts = TimeColumn::survey(&sheet, &START_FIELDS);
    let rows = sheet.rows().map(|row| {
        let show = show(row, &starts, setting);
        ScheduleRow { line: row.line(), error: show.as_ref().err().cloned(), show: show.ok() }
    });
    let no_lengths = (!sheet.has("minutes"))
        .then(|| "no column has the shows' lengths, so each takes its screen for 30 minutes".into());
    let notes = sheet
        .notes
        .iter()
        .cloned()
        .chain([starts.note_on_dates(), starts.note_on_mornings(), no_lengths].into_iter().flatten());
    Ok(Schedule { rows: rows.collect(), notes: notes.collect() })
}

fn show(row: Row<'_>, starts: &TimeColumn<'_>, setting: &Setting) -> Result<Value, String> {
    row.check()?;
    let title = row.get("title").ok_or("the title is missing")?;
    let starts_at = starts.start(row)?.ok_or("the start is missing")?.resolve(Some(&setting.zone))?;
    let screen_id = screen(row.get("screen_id"), &setting.screens)?;
    let length =
        |cell| times::duration(cell).ok_or_else(|| format!("{} is not a length, such as 115 or 1h 55m", quoted(cell)));
    let local = setting.zone.to_datetime(starts_at.timestamp());
    let made_up_id = || format!("{}-{screen_id}", local.strftime("%Y%m%d-%H%M"));
    Ok(json!({
        "show_id": row.get("show_id").map_or_else(made_up_id, |id| words::id(id).into()),
        "screen_id": screen_id,
        "movie": {"id": row.get("movie_id").map_or(title.into(), words::id), "title": title},
        "starts_at": starts_at,
        "minutes": row.get("minutes").map(length).transpose()?.map(|length| length.as_mins()),
        "base_price": prices::read(row.get("base_price").ok_or("the price is missing")?, setting.currency)?,
    }))
}

/// Finds the screen that a cell means. "Screen 2" is the screen 2, and the other way round.
fn screen<'a>(cell: Option<&str>, screens: &'a [Id]) -> Result<&'a Id, String> {
    let Some(cell) = cell else {
        return screens.first().filter(|_| screens.len() == 1).ok_or("the screen is missing".into());
    };
    let bare = |name: &str| {
        let name = key(&words::id(name));
        ["screen", "hall", "saal", "salle", "sala"]
            .iter()
            .find_map(|word| name.strip_prefix(word))
            .unwrap_or(&name)
            .to_owned()
    };
    let alike = Vec::from_iter(screens.iter().filter(|id| bare(id) == bare(cell)));
    let found = screens.iter().find(|id| *id == cell).or(alike.first().copied().filter(|_| alike.len() == 1));
    found.ok_or_else(|| {
        format!("there is no screen {}; there are {}", quoted(cell), listed(screens.iter().map(|id| quoted(id))))
    })
}
