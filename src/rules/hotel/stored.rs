//! A hotel as entities: its settings, its outages, the rates of each room type, and each booking.
//!
//! What is sold for a night is stored only with the bookings. `schemas/state-*.avsc` document the fields.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use super::house::STAY_PAGE;
use super::outages::Outages;
use super::rates::{Calendar, Rate};
use super::settings::{RoomType, Settings, zone_named};
use super::state::Hotel;
use super::stay::{Line, MAX_NIGHTS, Stay};
use crate::booking::stored::{StoredAccount, StoredRefundTier};
use crate::booking::{Booking, BookingNo};
use crate::engine::{Damage, EntityId, Stored, changelog};
use crate::texts::Contact;
use crate::values::{Currency, Day, Id, Money, Time};
use crate::wire::{Codec, Datum, codec, derive};

const SETTINGS: EntityId = EntityId::new(b'c', 0);
const OUTAGES: EntityId = EntityId::new(b'o', 0);
const RATES_KIND: u8 = b'r';
const STAY_KIND: u8 = b't';

static HOTELS: LazyLock<Codec<StoredSettings>> = LazyLock::new(|| codec!("state-hotel"));
static SPANS: LazyLock<Codec<StoredOutages>> = LazyLock::new(|| codec!("state-outages"));
static RATES: LazyLock<Codec<StoredRates>> = LazyLock::new(|| codec!("state-rates"));
static STAYS: LazyLock<Codec<StoredStay>> = LazyLock::new(|| codec!("state-stay"));

#[derive(Serialize, Deserialize, Datum!)]
#[serde(rename = "Hotel")]
struct StoredSettings {
    name: Id,
    city: Id,
    timezone: Id,
    currency: Currency,
    phone_region: Option<Id>,
    hold_seconds: u32,
    refunds: Vec<StoredRefundTier>,
    room_types: Vec<StoredRoomType>,
    version: i64,
}

#[derive(Serialize, Deserialize, Datum!)]
#[serde(rename = "RoomType")]
struct StoredRoomType {
    id: Id,
    rooms: Vec<Id>,
    max_guests: u32,
    nightly_price: Money,
    overbooking_percent: u32,
}

#[derive(Serialize, Deserialize, Datum!)]
#[serde(rename = "Outages")]
struct StoredOutages {
    spans: Vec<Outage>,
}

#[derive(Serialize, Deserialize, Datum!)]
struct Outage {
    room_id: Id,
    start: i32,
    end: i32,
}

#[derive(Serialize, Deserialize, Datum!)]
#[serde(rename = "Rates")]
struct StoredRates {
    room_type: Id,
    nights: Vec<StoredRate>,
}

#[derive(Serialize, Deserialize, Datum!)]
#[serde(rename = "Rate")]
struct StoredRate {
    night: i32,
    price: Option<Money>,
    min_nights: Option<u32>,
}

#[derive(Serialize, Deserialize, Datum!)]
#[serde(rename = "Stay")]
struct StoredStay {
    account: StoredAccount,
    check_in: i32,
    check_out: i32,
    lines: Vec<StoredLine>,
    presence: Id,
    left_on: Option<i32>,
    is_synced: bool,
    synced_at: Option<Time>,
    synced_as: Option<i64>,
}

#[derive(Serialize, Deserialize, Datum!)]
#[serde(rename = "Line")]
struct StoredLine {
    room_type: Id,
    quantity: u32,
    prices: Vec<Money>,
    room_ids: Vec<Id>,
}

impl Stored for Hotel {
    fn take_changes(&mut self, changed: &mut Vec<EntityId>) {
        let (has_settings, has_outages) = self.house.take_changes();
        changed.extend(has_settings.then_some(SETTINGS).into_iter().chain(has_outages.then_some(OUTAGES)));
        changed.extend(self.house.rates.calendars.take_changes().map(|number| EntityId::new(RATES_KIND, number)));
        changed.extend(self.bookings.take_changes().map(|number| EntityId::new(STAY_KIND, number.0)));
    }

    fn save(&self, entity: EntityId, out: &mut Vec<u8>) -> bool {
        let (house, number) = (&self.house, entity.number());
        match entity.kind() {
            STAY_KIND => {
                changelog::write_if_some(&STAYS, self.bookings.get(BookingNo(number)).map(store_stay).as_ref(), out)
            }
            RATES_KIND => {
                changelog::write_if_some(&RATES, house.rates.calendars.get(number).map(store_rates).as_ref(), out)
            }
            _ if entity == OUTAGES => changelog::write_if_some(&SPANS, store_outages(house.outages()).as_ref(), out),
            _ => changelog::write_if_some(&HOTELS, Some(&store_settings(house.settings())), out),
        }
    }

    fn load<'a>(mut entities: impl Iterator<Item = (EntityId, &'a [u8])>) -> Result<Self, Damage> {
        let Some((SETTINGS, settings)) = entities.next() else {
            return Err(Damage::unreadable("a hotel has no settings"));
        };
        let mut hotel = Self::new(load_settings(changelog::read(&HOTELS, settings)?)?);
        entities.try_for_each(|(entity, stored)| add(&mut hotel, entity, stored))?;
        Ok(hotel)
    }

    fn describe(entity: EntityId, stored: &[u8]) -> Result<serde_json::Value, Damage> {
        match entity.kind() {
            STAY_KIND => changelog::to_json(&STAYS, stored),
            RATES_KIND => changelog::to_json(&RATES, stored),
            _ if entity == OUTAGES => changelog::to_json(&SPANS, stored),
            _ => changelog::to_json(&HOTELS, stored),
        }
    }
}

/// Brings a copy up to date with what one transaction wrote. After an error the copy is unusable.
pub fn absorb(hotel: &mut Hotel, changes: &[(EntityId, Option<&[u8]>)]) -> Result<(), Damage> {
    // All is taken out first, since an id or a room type may have passed from one entity to another.
    for (entity, _) in changes {
        let number = BookingNo(entity.number());
        match entity.kind() {
            STAY_KIND if hotel.bookings.get(number).is_some() => hotel.bookings.forget(number, &mut hotel.house),
            RATES_KIND => _ = hotel.house.rates.remove(number.0),
            _ if *entity == OUTAGES => hotel.house.set_outages(Outages::default()),
            _ => {}
        }
    }
    changes.iter().try_for_each(|(entity, stored)| stored.map_or(Ok(()), |stored| add(hotel, *entity, stored)))?;
    // A copy is never stored, so the notes of what has changed would only pile up.
    hotel.take_changes(&mut Vec::new());
    Ok(())
}

/// Returns whom an entity's link is for.
pub fn contact_in(entity: EntityId, stored: &[u8]) -> Result<Option<Contact>, Damage> {
    (entity.kind() == STAY_KIND)
        .then(|| Ok(changelog::read(&STAYS, stored)?.account.into_contact(STAY_PAGE)))
        .transpose()
}

fn add(Hotel { house, bookings }: &mut Hotel, entity: EntityId, stored: &[u8]) -> Result<(), Damage> {
    match entity.kind() {
        STAY_KIND => {
            let booking = load_stay(changelog::read(&STAYS, stored)?)?;
            bookings.check_unused(&booking.id).map_err(Damage::unreadable)?;
            bookings.add(BookingNo(entity.number()), booking, house);
        }
        RATES_KIND => {
            let StoredRates { room_type, nights } = changelog::read(&RATES, stored)?;
            let load = |it: StoredRate| (Day(it.night), Rate { price: it.price, min_nights: it.min_nights });
            house.rates.insert(entity.number(), Calendar { room_type, nights: nights.into_iter().map(load).collect() });
        }
        _ if entity == OUTAGES => {
            let mut outages = Outages::default();
            for Outage { room_id, start, end } in
                changelog::read(&SPANS, stored)?.spans.into_iter().filter(|it| it.start < it.end)
            {
                outages.add(&room_id, Day(start)..Day(end));
            }
            house.set_outages(outages);
        }
        _ if entity == SETTINGS => house.set_settings(load_settings(changelog::read(&HOTELS, stored)?)?),
        _ => return Err(Damage::unreadable("a record is of an unknown kind")),
    }
    Ok(())
}

fn store_settings(settings: &Settings) -> StoredSettings {
    let Settings { name, city, timezone, currency, hold_seconds, room_types, version, .. } = settings.clone();
    let store = |RoomType { id, rooms, max_guests, nightly_price, overbooking_percent }| StoredRoomType {
        id,
        rooms,
        max_guests,
        nightly_price,
        overbooking_percent,
    };
    StoredSettings {
        name,
        city,
        timezone,
        currency,
        phone_region: settings.phone_region.map(|region| region.to_string().into()),
        hold_seconds,
        refunds: StoredRefundTier::of(&settings.refund_terms),
        room_types: room_types.into_iter().map(store).collect(),
        version,
    }
}

fn load_settings(stored: StoredSettings) -> Result<Settings, Damage> {
    let StoredSettings { name, city, timezone, currency, phone_region, hold_seconds, refunds, room_types, version } =
        stored;
    let load = |StoredRoomType { id, rooms, max_guests, nightly_price, overbooking_percent }| RoomType {
        id,
        rooms,
        max_guests,
        nightly_price,
        overbooking_percent,
    };
    Ok(Settings {
        name,
        city,
        zone: zone_named(&timezone),
        timezone,
        currency,
        phone_region: phone_region.map(|code| code.parse()).transpose().map_err(Damage::Unreadable)?,
        hold_seconds,
        refund_terms: StoredRefundTier::load(&refunds),
        room_types: room_types.into_iter().map(load).collect(),
        version,
    })
}

fn store_outages(outages: &Outages) -> Option<StoredOutages> {
    let spans =
        outages.all().map(|(room, span)| Outage { room_id: room.clone(), start: span.start.0, end: span.end.0 });
    Some(StoredOutages { spans: spans.collect() }).filter(|stored| !stored.spans.is_empty())
}

fn store_rates(calendar: &Calendar) -> StoredRates {
    let store =
        |(night, rate): (&Day, &Rate)| StoredRate { night: night.0, price: rate.price, min_nights: rate.min_nights };
    StoredRates { room_type: calendar.room_type.clone(), nights: calendar.nights.iter().map(store).collect() }
}

fn store_stay(booking: &Booking<Stay>) -> StoredStay {
    let Stay { booked, lines, presence, left_on, is_synced, synced_at, synced_as } = booking.items.clone();
    let store = |Line { room_type, quantity, prices, room_ids }| StoredLine { room_type, quantity, prices, room_ids };
    StoredStay {
        account: StoredAccount::of(booking),
        check_in: booked.start.0,
        check_out: booked.end.0,
        lines: lines.into_iter().map(store).collect(),
        presence: Id::const_new(presence.into()),
        left_on: left_on.map(|day| day.0),
        is_synced,
        synced_at,
        synced_as,
    }
}

fn load_stay(stored: StoredStay) -> Result<Booking<Stay>, Damage> {
    let StoredStay { account, check_in, check_out, lines, presence, left_on, is_synced, synced_at, synced_as } = stored;
    let has_nights = (1..=MAX_NIGHTS).contains(&check_out.saturating_sub(check_in))
        && left_on.is_none_or(|day| (check_in..=check_out).contains(&day));
    if !has_nights || lines.is_empty() {
        return Err(Damage::unreadable("a stay has impossible nights, or no rooms"));
    }
    let load = |StoredLine { room_type, quantity, prices, room_ids }| Line { room_type, quantity, prices, room_ids };
    account.load(Stay {
        booked: Day(check_in)..Day(check_out),
        lines: lines.into_iter().map(load).collect(),
        presence: presence.parse().map_err(|_| Damage::unreadable("a stay has an unknown presence"))?,
        left_on: left_on.map(Day),
        is_synced,
        synced_at,
        synced_as,
    })
}
