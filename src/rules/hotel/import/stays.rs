//! Turns a sheet with a row for each booking into `sync_stay` events.
//!
//! A booking that is over, and says when it was made, has had its rooms for a while. So it gives two events, and all
//! events are put in the order in which they happened.

use std::collections::hash_map::Entry;

use foldhash::HashMap;
use jiff::tz::TimeZone;
use serde_json::{Value, json};

use super::{currency, nightly_price};
use crate::sheets::sheet::{Row, Sheet};
use crate::sheets::time_column::TimeColumn;
use crate::sheets::{Imported, Source, Status, words};
use crate::values::{Day, Time};
use crate::wire::Cause;

const NOON_SECONDS: u32 = 12 * 3600;

/// The columns of `check_in`, `check_out`, `booked_on` and `status_on`.
type Dates<'a> = [TimeColumn<'a>; 4];

/// One booking, which may have a row for each of its rooms.
struct Booking {
    line: u64,
    event: Value,
    status: Status,
    booked_on: Option<Day>,
    status_on: Option<Day>,
    check_in: Day,
}

/// Where an event stands among those of its day. Rooms that come free that day are there for its new bookings.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Turn {
    EndOfOlder,
    Booking,
    EndOfNew,
}

pub fn events(sheet: &Sheet<'_>, notes: &mut Vec<String>) -> Result<Vec<Imported>, String> {
    let end = if sheet.has("nights") && !sheet.has("check_out") { "nights" } else { "check_out" };
    let needed = ["booking_id", "check_in", end, "room_type", "hotel_id"];
    needed
        .into_iter()
        .chain(sheet.has("nightly_price").then_some("currency"))
        .try_for_each(|field| sheet.need(field))?;
    let zone = sheet.mapping.fixed_text("timezone").and_then(|name| TimeZone::get(name).ok()).unwrap_or(TimeZone::UTC);
    let fields: [&'static [&str]; 4] = [&["check_in"], &["check_out"], &["booked_on"], &["status_on"]];
    let mut dates = fields.map(|field| TimeColumn::survey_dates(sheet, field));
    TimeColumn::agree(&mut dates);
    notes.extend(dates[0].note_on_dates());

    let (mut events, mut bookings) = (Vec::new(), Vec::<Booking>::new());
    let mut by_id = HashMap::<_, usize>::default();
    let mut spoiled = HashMap::default();
    for row in sheet.rows() {
        let key = (row.get("hotel_id"), row.get("booking_id").map(words::id));
        let added =
            read(row, &dates).inspect_err(|_| _ = spoiled.insert(key.clone(), row.line())).and_then(|booking| {
                let Some(booking) = booking else { return Ok(()) };
                match by_id.entry(key) {
                    Entry::Occupied(first) => return bookings[*first.get()].add_rooms_of(booking),
                    Entry::Vacant(new) => new.insert(bookings.len()),
                };
                bookings.push(booking);
                Ok(())
            });
        events.extend(added.err().map(|why| Imported::refused(row.line(), Cause::InvalidField.because(why))));
    }

    // The other rows of a booking with a bad row would take that row's rooms away.
    let left_out =
        HashMap::from_iter(spoiled.iter().filter_map(|(key, line)| Some((bookings[*by_id.get(key)?].line, line))));
    for booking in bookings.extract_if(.., |booking| left_out.contains_key(&booking.line)) {
        let why = format!(
            "line {} has this booking_id too and is faulty, so the whole booking is left out",
            left_out[&booking.line]
        );
        events.push(Imported::refused(booking.line, Cause::InvalidField.because(why)));
    }
    // A booking that does not say when it was made counts as made with the earliest of the sheet's dates.
    let first_day = bookings.iter().map(|it| it.booked_on.unwrap_or(it.check_in)).min().unwrap_or_default();
    let mut steps = Vec::from_iter(bookings.into_iter().flat_map(|booking| booking.steps(first_day)));
    steps.sort_by_key(|(day, turn, ..)| (*day, *turn));
    let noon = |day: Day| -> Time { day.start(&zone).plus_seconds(NOON_SECONDS) };
    events.extend(
        steps
            .into_iter()
            .map(|(day, _, line, event)| Imported::of(Source::Main, line, event, noon(day), sheet.mapping)),
    );
    Ok(events)
}

/// Returns `None` for a row whose status is to be skipped.
fn read(row: Row<'_>, dates: &Dates<'_>) -> Result<Option<Booking>, String> {
    row.check()?;
    let status =
        row.get("status").map_or(Ok(Some(Status::Booked)), |word| Status::read(word, &row.mapping().statuses))?;
    let Some(status) = status else { return Ok(None) };
    let id = row.get("booking_id").ok_or("the booking_id is missing")?;
    if words::is_rounded(id) {
        return Err(format!(
            "the booking_id {} has lost digits; format its column as text, and export again",
            words::quoted(id)
        ));
    }
    let [check_in, check_out, booked_on, status_on] =
        dates.each_ref().map(|column| column.date(row).map(|it| it.map(Day::from)));
    let check_in = check_in?.ok_or("check_in is missing")?;
    let by_nights = row.count("nights")?.map(|nights| check_in + nights.min(9_999).cast_signed());
    let check_out = check_out?.or(by_nights).ok_or("check_out is missing")?;
    if by_nights.is_some_and(|day| day != check_out) {
        return Err(format!("its nights are not those from {check_in} to {check_out}"));
    }
    let room_type = words::id(row.get("room_type").ok_or("the room type is missing")?);
    let event = json!({
        "type": "sync_stay",
        "hotel_id": row.get("hotel_id").ok_or("the hotel_id is missing")?,
        "booking_id": words::id(id),
        "check_in": check_in,
        "check_out": check_out,
        "rooms": [{"room_type": room_type, "quantity": row.count("quantity")?.unwrap_or(1)}],
        "nightly_price": nightly_price(row)?,
        "currency": currency(row)?,
    });
    let is_cancelled = row.get("cancelled").is_some_and(|cell| words::yes_or_no(cell) != Some(false));
    let status = if is_cancelled { Status::Cancelled } else { status };
    Ok(Some(Booking { line: row.line(), event, status, booked_on: booked_on?, status_on: status_on?, check_in }))
}

impl Booking {
    /// Takes another row with the same id. It is more rooms if it is of another type, and could be a mistake if not.
    fn add_rooms_of(&mut self, mut other: Self) -> Result<(), String> {
        let differs = ["check_in", "check_out"].iter().any(|field| self.event[field] != other.event[field]);
        let room = other.event["rooms"][0].take();
        let rooms = self.event["rooms"].as_array_mut().expect("it was made with rooms");
        if differs || self.status != other.status || rooms.iter().any(|it| it["room_type"] == room["room_type"]) {
            return Err(format!(
                "line {} has this booking_id too, and counts. Rows may share one only for other room types, with the same \
                 dates and status; for several rooms of one type, give a quantity",
                self.line
            ));
        }
        // The event has one price for all of its rooms, so it gets their mean.
        let had: i64 = rooms.iter().filter_map(|it| it["quantity"].as_i64()).sum();
        let more = room["quantity"].as_i64().unwrap_or(1);
        rooms.push(room);
        let prices = self.event["nightly_price"].as_i64().zip(other.event["nightly_price"].as_i64());
        let mean = |(own, its): (i64, i64)| {
            (i128::from(own) * i128::from(had) + i128::from(its) * i128::from(more)) / i128::from((had + more).max(1))
        };
        self.event["nightly_price"] = json!(prices.map(|prices| mean(prices) as i64));
        Ok(())
    }

    fn steps(self, first_day: Day) -> Vec<(Day, Turn, u64, Value)> {
        let with_status = |status: &str| {
            let mut event = self.event.clone();
            event["status"] = status.into();
            event
        };
        let made_on = self.booked_on.unwrap_or(first_day);
        if !self.status.is_over() {
            return vec![(made_on, Turn::Booking, self.line, with_status("booked"))];
        }
        let ended_on = self.status_on.unwrap_or(made_on).max(made_on);
        let has_history = self.booked_on.is_some() && self.status_on.is_some();
        let turn = if has_history && ended_on == made_on { Turn::EndOfNew } else { Turn::EndOfOlder };
        let end = (if has_history { ended_on } else { first_day }, turn, self.line, with_status(self.status.into()));
        let mut booking = with_status("booked");
        booking["only_if_new"] = true.into();
        has_history.then_some((made_on, Turn::Booking, self.line, booking)).into_iter().chain([end]).collect()
    }
}
