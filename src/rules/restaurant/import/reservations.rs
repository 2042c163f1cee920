//! Turns a sheet with a row for each reservation into events.

use std::borrow::Cow;

use foldhash::HashMap;
use jiff::tz::TimeZone;
use serde_json::{Map, Value};
use xxhash_rust::xxh3::xxh3_64;

use super::{Imported, Source};
use crate::rules::restaurant::published::SETTINGS;
use crate::sheets::header::START_FIELDS;
use crate::sheets::sheet::{Row, Sheet};
use crate::sheets::status::Status;
use crate::sheets::time_column::TimeColumn;
use crate::sheets::times;
use crate::sheets::words::{self, listed, quoted};
use crate::values::{Time, When};
use crate::wire::Cause;

/// A row becomes an event of this type, unless the user sets another.
const SYNC: &str = "sync_reservation";
/// A fixed value for one of these serves to read the rows, and is not copied into their events.
const READING_FIELDS: [&str; 10] =
    ["timezone", "date", "time", "ends_at", "duration", "first_name", "last_name", "status", "cancelled", "no_show"];

/// Returns an event for each row, in the order in which the reservations were made if the sheet says that.
pub fn events(sheet: &Sheet<'_>, has_floor: bool, notes: &mut Vec<String>) -> Result<Vec<Imported>, String> {
    sheet.need("restaurant_id")?;
    sheet.need("size")?;
    if !START_FIELDS.iter().any(|field| sheet.gives(field)) {
        sheet.need("starts_at")?;
    }
    let mut reader = RowReader::new(sheet, has_floor)?;
    notes.extend(reader.starts.note_on_dates());
    notes.extend(reader.starts.note_on_mornings());

    let mut entries = Vec::new();
    let mut skipped = Vec::new();
    for row in sheet.rows() {
        match reader.read(row).transpose() {
            Some(booking) => entries.push(Entry { row, booking, is_repeat: false }),
            None => skipped.push(row.line()),
        }
    }
    if reader.kind == SYNC {
        compare_rows_with_one_id(&mut entries);
    }
    let repeats = Vec::from_iter(entries.iter().filter(|entry| entry.is_repeat).map(|entry| entry.row.line()));
    for (why, lines) in [("for their status", skipped), ("as repeats of earlier rows", repeats)] {
        if !lines.is_empty() {
            notes.push(format!("left out {why}: {}", listed(lines.iter().map(|line| format!("line {line}")))));
        }
    }
    if entries.is_empty() {
        notes.push("it has no reservations".into());
    }

    entries.retain(|entry| !entry.is_repeat);
    // Of rows that were made at the same time, those that give up a table go first, so that another row can have it.
    entries.sort_by_key(|entry| entry.booking.as_ref().ok().map(|booking| (booking.at, !booking.status.is_over())));
    Ok(entries.into_iter().map(Entry::into_imported).collect())
}

/// A row, and what it was read as.
struct Entry<'a> {
    row: Row<'a>,
    booking: Result<Booking, String>,
    /// Whether an earlier row has the same id and says the same.
    is_repeat: bool,
}

struct Booking {
    at: Time,
    status: Status,
    /// A hash of all that the row says.
    hash: u64,
    json: String,
}

impl Entry<'_> {
    fn into_imported(self) -> Imported {
        Imported {
            file: Source::Main,
            line: self.row.line(),
            event: self.booking.map(|booking| booking.json).map_err(|why| Cause::InvalidField.because(why)),
            has_made_up_id: self.row.get("party_id").is_none(),
        }
    }
}

/// Marks the repeats among rows that have the same id. If such rows differ, nothing says which is true, and all are
/// refused.
fn compare_rows_with_one_id(entries: &mut [Entry<'_>]) {
    let mut places = HashMap::<_, Vec<usize>>::default();
    for (place, entry) in entries.iter().enumerate() {
        if let Some(id) = entry.row.get("party_id") {
            places.entry((entry.row.get("restaurant_id"), words::id(id))).or_default().push(place);
        }
    }
    for ((_, id), places) in places.into_iter().filter(|(_, places)| places.len() > 1) {
        let hash_at = |place: usize| entries[place].booking.as_ref().ok().map(|booking| booking.hash);
        let are_same = places.iter().all(|place| hash_at(*place).is_some() && hash_at(*place) == hash_at(places[0]));
        if are_same {
            for place in &places[1..] {
                entries[*place].is_repeat = true;
            }
            continue;
        }
        let lines = listed(places.iter().map(|place| format!("line {}", entries[*place].row.line())));
        let why = format!("the id {} is on rows that differ, so none of them is used: {lines}", quoted(&id));
        for place in places {
            if entries[place].booking.is_ok() {
                entries[place].booking = Err(why.clone());
            }
        }
    }
}

/// Holds what is needed to read each row of one sheet.
struct RowReader<'a> {
    sheet: &'a Sheet<'a>,
    /// The type of the events.
    kind: &'a str,
    has_floor: bool,
    /// The restaurant's zone, if the user has given it.
    home: Option<TimeZone>,
    starts: TimeColumn<'a>,
    ends: TimeColumn<'a>,
    made: TimeColumn<'a>,
    /// This counts the rows so far by the hash of what they say.
    seen: HashMap<u64, u32>,
}

impl<'a> RowReader<'a> {
    fn new(sheet: &'a Sheet<'a>, has_floor: bool) -> Result<Self, String> {
        let home = sheet.mapping.fixed.get("timezone").map(|name| TimeZone::get(name.as_str().unwrap_or_default()));
        Ok(Self {
            sheet,
            kind: sheet.mapping.fixed_text("type").unwrap_or(SYNC),
            has_floor,
            home: home.transpose().map_err(|_| "--set timezone is not an IANA time zone, such as Europe/London")?,
            starts: TimeColumn::survey(sheet, &START_FIELDS),
            ends: TimeColumn::survey(sheet, &["ends_at"]),
            made: TimeColumn::survey(sheet, &["at"]),
            seen: HashMap::default(),
        })
    }

    /// Returns `None` for a row that the user has asked to leave out.
    fn read(&mut self, row: Row<'_>) -> Result<Option<Booking>, String> {
        row.check()?;
        let Some(status) = self.status(row)? else { return Ok(None) };
        let starts_at = self.starts.start(row)?;
        let fields = self.identifying_fields(row, status, starts_at)?;
        let at = self.made_at(row)?;
        let ends_at = match starts_at {
            Some(start) => self.ends_at(row, start)?,
            None => None,
        };

        // Ids come from what a row says, so that a sheet can be sent again in any order. Rows that are alike are
        // numbered, so that they remain separate parties. Reservations are stored under these ids, so what goes into
        // the hash must not change.
        let hash = xxh3_64(format!("{} {}", Value::from(fields.clone()), at.ms()).as_bytes());
        let occurrence = self.seen.entry(hash).or_insert(0);
        *occurrence += 1;
        let id = format!("{hash:016x}-{occurrence}");

        // Settings belong in the floor plan's event. Without a floor plan a setting stays in this event, so that the
        // rules refuse it.
        let is_for_floor = |field: &str| self.has_floor && SETTINGS.contains(&field);
        let mut event = row.blank_event(|field| !READING_FIELDS.contains(&field) && !is_for_floor(field));
        event.extend(fields);
        event.extend(profile(row, self.sheet));
        event.extend(ends_at.map(|end| ("ends_at".to_owned(), Value::from(text_of(end)))));
        event.entry("party_id").or_insert(id.as_str().into());
        event.insert("type".into(), self.kind.into());
        event.insert("at".into(), at.to_string().into());
        if self.kind == SYNC {
            event.insert("status".into(), <&str>::from(status).into());
            event.insert("is_row".into(), true.into());
            event.entry("accepted").or_insert(false.into());
        }
        let hash = xxh3_64(serde_json::json!(&event).to_string().as_bytes());
        event.insert("event_id".into(), self.event_id(&id).into());
        Ok(Some(Booking { at, status, hash, json: Value::from(event).to_string() }))
    }

    fn event_id(&self, id: &str) -> String {
        let occasion = &self.sheet.mapping.occasion;
        match self.kind {
            SYNC => format!("reserve-{id}{occasion}"),
            // A plain `reserve` is not known as a row, so its id is what keeps it from being applied twice.
            "reserve" => format!("reserve-{id}"),
            kind => format!("{kind}-{id}{occasion}"),
        }
    }

    /// Returns the fields from which an id is made for a row that has none.
    fn identifying_fields(
        &self,
        row: Row<'_>,
        status: Status,
        starts_at: Option<When>,
    ) -> Result<Map<String, Value>, String> {
        let party_id = row.get("party_id");
        if let Some(id) = party_id.filter(|id| words::is_rounded(id)) {
            return Err(format!("a spreadsheet has rounded the id to {}; format its column as text", quoted(id)));
        }
        // Some systems clear a cancelled booking's details, and its id is enough to end it.
        let needs_details = !(status.is_over() && party_id.is_some());
        let size = row.count("size")?.filter(|size| needs_details || *size > 0);
        if needs_details && starts_at.is_none() {
            return Err("starts_at is missing".into());
        }
        if needs_details && size.is_none() && self.kind == SYNC {
            return Err("size is missing".into());
        }
        let fields = [
            ("restaurant_id", row.get("restaurant_id").map(str::to_owned)),
            ("party_id", party_id.map(|id| words::id(id).into_owned())),
            ("name", name(row).map(Cow::into_owned)),
            ("phone", row.get("phone").map(str::to_owned)),
            ("needs", row.get("needs").map(str::to_owned)),
            ("table_id", row.get("table_id").map(words::table)),
            ("size", size.map(|size| size.to_string())),
            ("starts_at", starts_at.map(text_of)),
        ];
        Ok(fields.into_iter().filter_map(|(field, text)| Some((field.to_owned(), Value::from(text?)))).collect())
    }

    fn status(&self, row: Row<'_>) -> Result<Option<Status>, String> {
        let status = if is_marked(row, "cancelled", Status::Cancelled)? {
            Some(Status::Cancelled)
        } else if is_marked(row, "no_show", Status::NoShow)? {
            Some(Status::NoShow)
        } else if let Some(word) = row.get("status") {
            Status::read(word, &self.sheet.mapping.statuses)?
        } else {
            Some(Status::Booked)
        };
        if let Some(status) = status
            && status.is_over()
            && ["reserve", "change_reservation"].contains(&self.kind)
        {
            let status = <&str>::from(status);
            return Err(format!("its status is {status}, which a {} cannot say; leave out --set type", self.kind));
        }
        Ok(status)
    }

    fn made_at(&self, row: Row<'_>) -> Result<Time, String> {
        let Some(made) = self.made.made(row).map_err(|why| format!("at: {why}"))? else { return Ok(Time::EPOCH) };
        let remedy = "see --set timezone and --zone at=ZONE, or ignore the column with --column at=";
        made.resolve(self.home.as_ref()).map_err(|why| format!("at: {why}; {remedy}"))
    }

    /// Returns the row's own end, or else the one that its duration gives.
    fn ends_at(&self, row: Row<'_>, start: When) -> Result<Option<When>, String> {
        if let Some(end) = self.ends.end(row, start, self.home.as_ref()).map_err(|why| format!("ends_at: {why}"))? {
            return Ok(Some(end));
        }
        let Some(cell) = row.get("duration") else { return Ok(None) };
        let fault = || format!("duration {} is not a length of up to a day, such as 90 min or 1:30", quoted(cell));
        let length = times::duration(cell).ok_or_else(fault)?;
        Ok(match start {
            _ if length.is_zero() => None,
            When::Exact(start) => Some(When::Exact(start.plus_ms(length.as_secs() * 1000))),
            When::Local(start) => Some(When::Local(start.checked_add(length).map_err(|_| fault())?)),
        })
    }
}

/// Reads a column such as "Cancelled". It may have yes or no, a status, or the date on which that happened.
fn is_marked(row: Row<'_>, field: &str, status: Status) -> Result<bool, String> {
    let Some(cell) = row.get(field) else { return Ok(false) };
    if let Ok(Some(written)) = Status::read(cell, &[]) {
        return Ok(written == status);
    }
    let is_date = cell.matches(|sign: char| ('1'..='9').contains(&sign)).count() >= 3;
    Ok(is_date || row.yes_or_no(field)? == Some(true))
}

/// Returns what a row says for the staff. An empty cell clears what an earlier sending of its column has given.
fn profile(row: Row<'_>, sheet: &Sheet<'_>) -> impl Iterator<Item = (String, Value)> + use<> {
    let allergies = row.get("allergies").map(|cell| format!("Allergies: {cell}"));
    let notes = Vec::from_iter(allergies.as_deref().into_iter().chain(row.get("notes"))).join("\n");
    let tags = Vec::from_iter(row.get("tags").into_iter().flat_map(|cell| cell.split([',', ';'])).map(str::trim));
    let fields = [
        (sheet.has("notes") || sheet.has("allergies")).then(|| ("notes", notes.into())),
        sheet.has("tags").then(|| ("tags", tags.into())),
        sheet.has("email").then(|| ("email", row.get("email").unwrap_or_default().into())),
    ];
    fields.into_iter().flatten().map(|(field, value): (&str, Value)| (field.to_owned(), value))
}

/// Returns the guest's name, which may be in one column or two.
fn name(row: Row<'_>) -> Option<Cow<'_, str>> {
    match (row.own("name"), row.get("first_name"), row.get("last_name")) {
        // Beside a column of surnames, one called "Name" has first names, unless it has whole ones.
        (Some(name), None, Some(last)) if !name.contains(last) => Some(format!("{name} {last}").into()),
        (None, Some(first), Some(last)) => Some(format!("{first} {last}").into()),
        (name, first, last) => name.or(first).or(last).or(row.get("name")).map(Cow::from),
    }
}

fn text_of(time: When) -> String {
    match time {
        When::Exact(time) => time.to_string(),
        When::Local(time) => time.to_string(),
    }
}
