//! A hotel's settings, with its rooms.

use jiff::tz::TimeZone;

use crate::booking::RefundTerms;
use crate::values::{Currency, Day, Id, Money, PhoneRegion, Time};

pub const DEFAULT_HOLD_SECONDS: u32 = 600;

#[derive(Clone, Debug)]
pub struct Settings {
    pub name: Id,
    pub city: Id,
    pub timezone: Id,
    pub zone: TimeZone,
    pub currency: Currency,
    pub phone_region: Option<PhoneRegion>,
    pub hold_seconds: u32,
    pub refund_terms: RefundTerms,
    pub room_types: Vec<RoomType>,
    pub version: i64,
}

#[derive(Clone, Debug)]
pub struct RoomType {
    pub id: Id,
    pub rooms: Vec<Id>,
    pub max_guests: u32,
    pub nightly_price: Money,
    pub overbooking_percent: u32,
}

/// The settings that a `configure` or an `amend` gives.
#[derive(Debug)]
pub struct Amendment {
    pub name: Option<Id>,
    pub city: Option<Id>,
    pub timezone: Option<Id>,
    pub currency: Option<Currency>,
    pub phone_region: Option<PhoneRegion>,
    pub hold_seconds: Option<u32>,
    pub refund_terms: Option<RefundTerms>,
    pub room_types: Option<Vec<RoomType>>,
}

impl Settings {
    pub fn room_type(&self, id: &str) -> Option<&RoomType> {
        self.room_types.iter().find(|room_type| room_type.id == id)
    }

    pub fn today(&self, now: Time) -> Day {
        Day::of(now, &self.zone)
    }
}

impl RoomType {
    /// Returns how many may be sold for a night on which `out` of its rooms are out of service.
    pub fn allowance(&self, out: u32) -> u32 {
        let in_service = self.rooms.len() as u32 - out;
        in_service + in_service * self.overbooking_percent / 100
    }
}

impl Amendment {
    /// Names the settings that a new hotel needs, and that this lacks.
    pub fn missing(&self) -> Vec<&'static str> {
        let given = [
            ("name", self.name.is_some()),
            ("city", self.city.is_some()),
            ("timezone", self.timezone.is_some()),
            ("currency", self.currency.is_some()),
            ("room_types", self.room_types.is_some()),
        ];
        given.into_iter().filter(|(_, is_given)| !is_given).map(|(name, _)| name).collect()
    }

    /// Fills in what it lacks from the `old` settings, or else from the defaults. Some settings have none.
    pub fn over(self, old: Option<&Settings>) -> Option<Settings> {
        let timezone = self.timezone.or(old.map(|old| old.timezone.clone()))?;
        Some(Settings {
            name: self.name.or(old.map(|old| old.name.clone()))?,
            city: self.city.or(old.map(|old| old.city.clone()))?,
            zone: zone_named(&timezone),
            timezone,
            currency: self.currency.or(old.map(|old| old.currency))?,
            phone_region: self.phone_region.or(old.and_then(|old| old.phone_region)),
            hold_seconds: self.hold_seconds.or(old.map(|old| old.hold_seconds)).unwrap_or(DEFAULT_HOLD_SECONDS),
            refund_terms: self
                .refund_terms
                .or(old.map(|old| old.refund_terms.clone()))
                .unwrap_or_else(RefundTerms::in_full),
            room_types: self.room_types.or_else(|| old.map(|old| old.room_types.clone()))?,
            version: 1,
        })
    }
}

/// The name was checked when it was given, and the zones are built in.
pub fn zone_named(name: &str) -> TimeZone {
    TimeZone::get(name).unwrap_or(TimeZone::UTC)
}
