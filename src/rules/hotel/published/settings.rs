//! The checks on the events that carry settings. A field that such an event does not know is named in its warning.

use super::event::{self, EVENTS, HotelEvent};
use super::types::{AMEND, MAX_GUESTS_A_ROOM, SET_RATES};
use crate::booking::RefundTerms;
use crate::rules::hotel::command::{Command, RateChange, SettingsChange};
use crate::rules::hotel::rates::Rate;
use crate::rules::hotel::settings::{Amendment, RoomType};
use crate::rules::hotel::stay::MAX_NIGHTS;
use crate::values::{Currency, Id};
use crate::wire::checks::{self, Checked, at_most, between, invalid, needed};
use crate::wire::event_types::EventType;
use crate::wire::{Count, Text};

const MAX_TYPES: usize = 200;
const MAX_ROOMS: usize = 20_000;
/// With the limits above, this keeps the settings, the outages and each outcome within a Kafka record.
const MAX_ROOM_ID_BYTES: usize = 32;

pub fn configure(event: &mut HotelEvent) -> Checked<Command> {
    let currency = checks::currency(event.currency.take())?;
    let room_types = event.room_types.take().map(|given| room_types(given, currency)).transpose()?;
    let settings = Amendment {
        name: checks::name("name", event.name.take())?,
        city: checks::name("city", event.city.take())?,
        timezone: checks::timezone(event.timezone.take())?,
        currency,
        phone_region: checks::phone_region(event.phone_region.take())?,
        hold_seconds: checks::at_least(1, "hold_seconds", event.hold_seconds.take())?,
        refund_terms: event.refunds.take().map(RefundTerms::check).transpose()?,
        room_types,
    };
    let (keeps_others, expected_version) = (event.kind == "amend", event.expected_version.take());
    let warning = judge_rest(event, &AMEND)?;
    if !keeps_others {
        needed("name", settings.name.as_ref())?;
        needed("city", settings.city.as_ref())?;
        needed("timezone", settings.timezone.as_ref())?;
        needed("currency", settings.currency)?;
        needed("room_types", settings.room_types.as_ref())?;
    }
    Ok(Command::Configure(Box::new(SettingsChange { settings, keeps_others, expected_version, warning })))
}

pub fn change_rates(event: &mut HotelEvent) -> Checked<Command> {
    let (from, until) = (checks::day("from", event.from.take())?, checks::day("until", event.until.take())?);
    let mut rate = None;
    if event.kind == "set_rates" {
        let price = event.nightly_price.take().map(|price| checks::price("nightly_price", price, None));
        let min_nights = event.min_nights.take().map(|it| between(1, MAX_NIGHTS.cast_unsigned(), "min_nights", it));
        rate = Some(Rate { price: price.transpose()?, min_nights: min_nights.transpose()? });
    }
    let room_type = checks::optional_id("room_type", event.room_type.take())?;
    let days = checks::weekdays("days", event.days.take().filter(|days| !days.is_empty()))?;
    let currency = checks::currency(event.currency.take())?;
    // A date or a type that is given in the wrong field would otherwise leave the change wider than was meant.
    checks::none_given(&event.kind, &event.limiting_fields())?;
    let warning = judge_rest(event, &SET_RATES)?;
    let nights = needed("from", from)?..needed("until", until)? + 1;
    if nights.is_empty() {
        return Err(invalid("until", "is before from"));
    } else if rate == Some(Rate::default()) {
        return Err(invalid("nightly_price", "is missing, and so is min_nights"));
    }
    Ok(Command::ChangeRates(Box::new(RateChange { room_type, nights, days, rate, currency, warning })))
}

pub fn room_ids(field: &str, given: Vec<Text>) -> Checked<Vec<Id>> {
    let given = at_most(MAX_ROOMS, field, given)?;
    checks::distinct(field, &given)?;
    let check = |room| checks::within(MAX_ROOM_ID_BYTES, "a room's id", checks::id("a room's id", Some(room))?);
    given.into_iter().map(check).collect()
}

fn room_types(given: Vec<event::RoomType>, currency: Option<Currency>) -> Checked<Vec<RoomType>> {
    let given = at_most(MAX_TYPES, "room_types", given)?;
    if given.is_empty() {
        return Err(invalid("room_types", "is empty"));
    }
    checks::distinct("room_types", given.iter().map(|room_type| &room_type.id))?;
    room_ids("the list of all rooms", given.iter().flat_map(|room_type| room_type.rooms.iter().cloned()).collect())?;
    let check = |given: event::RoomType| {
        Ok(RoomType {
            id: checks::id("a room type's id", Some(given.id))?,
            rooms: given.rooms.into_iter().map(|room| room.0).collect(),
            max_guests: between(1, MAX_GUESTS_A_ROOM, "max_guests", given.max_guests)?,
            nightly_price: checks::price("nightly_price", given.nightly_price, currency)?,
            overbooking_percent: between(0, 100, "overbooking_percent", given.overbooking_percent.unwrap_or(Count(0)))?,
        })
    };
    given.into_iter().map(check).collect()
}

fn judge_rest(event: &mut HotelEvent, kind: &EventType) -> Checked<Option<String>> {
    EVENTS.judge_unknown(event.unknown_fields.take(), &event.limiting_fields(), &Vec::from_iter(kind.fields()))
}
