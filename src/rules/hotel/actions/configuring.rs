//! Making a hotel, and changing its rooms, its rates and its outages.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use foldhash::{HashMap, HashSet};

use super::selling::{find_type, last_arrival};
use crate::rules::hotel::command::{RateChange, SettingsChange};
use crate::rules::hotel::house::House;
use crate::rules::hotel::outages::{NEVER, overlap};
use crate::rules::hotel::outcome::{Outcome, Step};
use crate::rules::hotel::planning::{self, MAX_WANTS};
use crate::rules::hotel::rates::Rate;
use crate::rules::hotel::refusal::Refusal;
use crate::rules::hotel::settings::{RoomType, Settings};
use crate::rules::hotel::state::Hotel;
use crate::rules::hotel::stay::MAX_NIGHTS;
use crate::values::{Day, Id};
use crate::wire::{checks, warnings};

const MAX_OUTAGES: usize = 10_000;
/// About what a night of rates, an outage or a room takes when it is stored.
const STORED_BYTES: usize = 16;

pub fn found(change: SettingsChange) -> Result<(Hotel, Outcome), Refusal> {
    let unknown = |why: String| Refusal::UnknownHotel(why);
    if change.expected_version.is_some_and(|expected| expected != 0) {
        return Err(unknown("it has no version but 0".into()));
    }
    let missing = change.settings.missing().join(", ");
    let settings = change.settings.over(None).ok_or_else(|| unknown(format!("to make it, also give {missing}")))?;
    Ok((Hotel::new(settings.clone()), Outcome::Configured { settings: Box::new(settings), warning: change.warning }))
}

pub fn configure(hotel: &mut Hotel, change: SettingsChange, step: &mut Step<'_>) -> Result<Outcome, Refusal> {
    let SettingsChange { settings, keeps_others, expected_version, mut warning } = change;
    let house = &mut hotel.house;
    let old = house.settings();
    if let Some(expected) = expected_version.filter(|expected| *expected != old.version) {
        return Err(Refusal::StaleVersion { expected, present: old.version });
    }
    let has_prices = settings.room_types.is_some();
    let new = settings.over(keeps_others.then_some(old)).expect("a configure is checked for all that it needs");
    let new = Settings { version: old.version + 1, ..new };
    let today = old.today(step.at).min(new.today(step.at));
    check_prices(house, &new, has_prices, today)?;
    let shrunk = check_sold(house, &new, today)?;

    let rooms = HashSet::from_iter(new.room_types.iter().flat_map(|room_type| &room_type.rooms).map(Id::as_str));
    let mut outages = house.outages().clone();
    outages.tidy(today + -1, |room| rooms.contains(room));
    step.reserve_bytes(STORED_BYTES * rooms.len());
    house.rates.keep_types(|room_type| new.room_type(room_type).is_some());
    house.set_settings(new.clone());
    house.set_outages(outages);
    let shrunk = new.room_types.iter().filter(|room_type| shrunk.contains(&room_type.id));
    warnings::add(&mut warning, warn_of_no_room(hotel, shrunk, today..NEVER));
    Ok(Outcome::Configured { settings: Box::new(new), warning })
}

/// Prices are bare numbers, so none may pass from one currency to another.
fn check_prices(house: &House, new: &Settings, has_prices: bool, today: Day) -> Result<(), Refusal> {
    let has_rates = || {
        let mut rates = house.rates.calendars.iter().flat_map(|(_, calendar)| calendar.nights.range(today..));
        rates.any(|(_, rate)| rate.price.is_some())
    };
    if new.currency != house.settings().currency && (!has_prices || has_rates()) {
        let why = "a new currency needs new room_types, and the rates in the old one must be cleared first";
        return Err(Refusal::InvalidSettings(why.into()));
    }
    let check = |it: &RoomType| checks::price("nightly_price", it.nightly_price, Some(new.currency)).map(drop);
    new.room_types.iter().try_for_each(check).map_err(|why| Refusal::InvalidSettings(why.detail))
}

/// Refuses settings that would take away what has been sold, and lists the types that lose rooms all the same.
fn check_sold(house: &House, new: &Settings, today: Day) -> Result<Vec<Id>, Refusal> {
    let mut shrunk = Vec::new();
    for old_type in &house.settings().room_types {
        let (id, new_type) = (&old_type.id, new.room_type(&old_type.id));
        let out = house.outages().count(new_type.map_or(&[], |it| &it.rooms));
        // A night that an outage has left oversold stands in the way only of what would make it worse.
        let is_short = |&(night, sold): &(Day, u32)| {
            let allowance = new_type.map_or(0, |it| it.allowance(out.on(night)));
            night >= today && sold > allowance && allowance < old_type.allowance(house.out_on(id, night))
        };
        let short = BTreeSet::from_iter(house.sold(id).filter(is_short).map(|(night, _)| night));
        if let Some(first) = short.first() {
            let why = format!("this would leave fewer rooms of the type {id:?} than are sold, beginning with {first}");
            return Err(Refusal::RoomsSold(why, short.into_iter().collect()));
        }
        let kept = HashSet::from_iter(new_type.into_iter().flat_map(|it| &it.rooms));
        let mut lost = old_type.rooms.iter().filter(|room| !kept.contains(room)).peekable();
        shrunk.extend(lost.peek().map(|_| id.clone()));
        if let Some(room) = lost.find(|room| house.guests_in(room).iter().any(|(_, nights)| nights.end > today)) {
            let why = format!("the room {room:?} has a guest, so it must stay a {id:?} until they have left");
            return Err(Refusal::RoomsSold(why, vec![today]));
        }
    }
    Ok(shrunk)
}

pub fn change_rates(house: &mut House, change: RateChange, step: &mut Step<'_>) -> Result<Outcome, Refusal> {
    let RateChange { room_type, nights, days, rate, currency, warning } = change;
    let settings = house.settings();
    Refusal::unless(currency.is_none_or(|currency| currency == settings.currency), "currency")?;
    let types = match room_type {
        Some(id) => vec![find_type(house, &id)?.id.clone()],
        None => settings.room_types.iter().map(|room_type| room_type.id.clone()).collect(),
    };
    if let Some(price) = rate.and_then(|rate| rate.price) {
        let checked = checks::price("nightly_price", price, Some(settings.currency));
        checked.map_err(|why| Refusal::InvalidSettings(why.detail))?;
    }
    let today = settings.today(step.at);
    let sellable = today..last_arrival(today) + MAX_NIGHTS;
    if rate.is_some() && !(overlap(&nights, &sellable) && nights.end <= sellable.end) {
        return Err(Refusal::InvalidDates("until must be from today to four years ahead"));
    }
    let nights = nights.start.max(today)..nights.end.min(sellable.end);
    let is_meant = |night: &Day| days.as_ref().is_none_or(|days| days.contains(&night.date().weekday()));
    let meant = Vec::from_iter(Day::each(&nights).filter(is_meant));
    if meant.is_empty() && rate.is_some() {
        return Err(Refusal::InvalidDates("none of the nights from today on falls on one of these days"));
    }
    for room_type in &types {
        step.reserve_bytes(STORED_BYTES * meant.len());
        let change = |calendar: &mut BTreeMap<Day, Rate>| {
            *calendar = calendar.split_off(&today);
            for night in &meant {
                let old = calendar.entry(*night).or_default();
                let over_old =
                    |new: Rate| Rate { price: new.price.or(old.price), min_nights: new.min_nights.or(old.min_nights) };
                *old = rate.map(over_old).unwrap_or_default();
            }
        };
        house.rates.change(room_type, || step.next_serial(), change);
    }
    Ok(Outcome::Rates { are_set: rate.is_some(), warning })
}

/// A room that is broken is a fact, so it is blocked whatever has been sold. The warning says who is left without one.
pub fn block(
    hotel: &mut Hotel,
    room_ids: Vec<Id>,
    (from, until): (Option<Day>, Option<Day>),
    is_blocked: bool,
    step: &mut Step<'_>,
) -> Result<Outcome, Refusal> {
    let settings = hotel.house.settings();
    let today = settings.today(step.at);
    let type_of =
        HashMap::from_iter(settings.room_types.iter().flat_map(|it| it.rooms.iter().map(|room| (room, &it.id))));
    let types =
        room_ids.iter().map(|room| Ok((*type_of.get(room).ok_or_else(|| Refusal::UnknownRoom(room.clone()))?).clone()));
    let types = types.collect::<Result<BTreeSet<_>, Refusal>>()?;
    // A guest who arrives after midnight still needs a room for yesterday's night.
    let first = from.unwrap_or(if is_blocked { today } else { today + -1 }).max(today + -1);
    let nights = first..until.map_or(NEVER, |until| until + 1);
    if nights.end <= today.max(first) {
        return Err(Refusal::InvalidDates("until has passed"));
    }
    let mut outages = hotel.house.outages().clone();
    for room in &room_ids {
        if is_blocked { outages.add(room, nights.clone()) } else { outages.take_away(room, &nights) }
    }
    outages.tidy(today + -1, |_| true);
    if outages.all().count() > MAX_OUTAGES {
        return Err(Refusal::TooManyBlocks(MAX_OUTAGES));
    }
    step.reserve_bytes(STORED_BYTES * room_ids.len());
    hotel.house.set_outages(outages);

    let mut warning = None;
    if is_blocked {
        let (house, nights) = (&hotel.house, nights.start.max(today)..nights.end);
        let guests = room_ids.iter().flat_map(|room| house.guests_in(room)).filter(|(_, own)| overlap(own, &nights));
        let guests = BTreeSet::from_iter(guests.map(|(number, _)| *number));
        let words = "the guests of these bookings are in the rooms, and a check_in with room_ids moves them";
        warning = warnings::naming(words, guests.into_iter().map(|number| &hotel.bookings[number].id));
        let types = house.settings().room_types.iter().filter(|room_type| types.contains(&room_type.id));
        warnings::add(&mut warning, warn_of_no_room(hotel, types, nights));
    }
    Ok(Outcome::Blocked { room_ids, is_blocked, warning })
}

fn warn_of_no_room<'a>(hotel: &Hotel, types: impl Iterator<Item = &'a RoomType>, nights: Range<Day>) -> Option<String> {
    let (mut numbers, mut most, mut is_cut) = (BTreeSet::new(), MAX_WANTS, false);
    for room_type in types {
        let (wants, is_type_cut) = planning::without_room(&hotel.house, room_type, nights.clone(), &mut most);
        numbers.extend(wants.into_iter().map(|want| want.booking));
        is_cut |= is_type_cut;
    }
    let mut warning =
        warnings::naming("these bookings would have no room", numbers.iter().map(|it| &hotel.bookings[*it].id));
    let cut = || {
        format!("only the first {MAX_WANTS} rooms that are booked then were looked at; the desk's list has the rest")
    };
    warnings::add(&mut warning, is_cut.then(cut));
    warning
}
