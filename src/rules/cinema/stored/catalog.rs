//! The stored forms of a cinema's settings and halls.

use std::sync::Arc;

use compact_str::ToCompactString;
use serde::{Deserialize, Serialize};

use crate::booking::stored::StoredRefundTier;
use crate::engine::Damage;
use crate::rules::cinema::catalog::{Catalog, FIRST_VERSION, Screen};
use crate::rules::cinema::hall::{Hall, Row, Zone};
use crate::rules::cinema::pricing::PriceRule;
use crate::rules::cinema::programme::Programme;
use crate::rules::cinema::show::ScreenId;
use crate::values::{Currency, Id, weekday, weekday_name};
use crate::wire::{Datum, derive};

#[derive(Serialize, Deserialize, Datum!)]
#[serde(rename = "Catalog")]
pub struct StoredCatalog {
    name: Id,
    city: Id,
    timezone: Id,
    currency: Currency,
    phone_region: Option<Id>,
    hold_seconds: u32,
    max_seats: u32,
    screens: Vec<StoredScreen>,
    pricing: Vec<StoredPriceRule>,
    refunds: Vec<StoredRefundTier>,
    version: Option<i64>,
    late_sales_seconds: Option<u32>,
    max_tickets: Option<u32>,
}

#[derive(Serialize, Deserialize, Datum!)]
#[serde(rename = "Screen")]
struct StoredScreen {
    id: Id,
    rows: Vec<StoredRow>,
}

#[serde_with::skip_serializing_none]
#[derive(Serialize, Deserialize, Datum!)]
#[serde(rename = "PriceRule")]
struct StoredPriceRule {
    rule: Id,
    percent: i32,
    seat_type: Option<Id>,
    days: Option<Vec<Id>>,
}

impl StoredCatalog {
    pub fn of(catalog: &Catalog) -> Self {
        let store_screen = |screen: &Screen| StoredScreen { id: screen.id.0.clone(), rows: store_hall(&screen.hall) };
        let store_rule = |rule: &PriceRule| StoredPriceRule {
            rule: Id::const_new(rule.kind.into()),
            percent: rule.percent.cast_signed(),
            seat_type: rule.seat_type.clone(),
            days: rule.days.as_ref().map(|days| days.iter().map(|day| weekday_name(*day).into()).collect()),
        };
        Self {
            name: catalog.name.clone(),
            city: catalog.city.clone(),
            timezone: catalog.timezone.clone(),
            currency: catalog.currency,
            phone_region: catalog.phone_region.map(|region| region.to_compact_string()),
            hold_seconds: catalog.hold_seconds,
            max_seats: catalog.max_seats,
            screens: catalog.screens.iter().map(store_screen).collect(),
            pricing: catalog.pricing.iter().map(store_rule).collect(),
            refunds: StoredRefundTier::of(&catalog.refund_terms),
            version: Some(catalog.version),
            late_sales_seconds: Some(catalog.late_sales_seconds),
            max_tickets: catalog.max_tickets,
        }
    }

    pub fn load(self) -> Result<Catalog, Damage> {
        let load_screen = |screen: StoredScreen| Ok(Screen { id: ScreenId(screen.id), hall: load_hall(screen.rows)? });
        let load_rule = |rule: StoredPriceRule| {
            Ok(PriceRule {
                kind: rule.rule.parse().map_err(|_| Damage::unreadable("a price rule is of an unknown kind"))?,
                percent: rule.percent.cast_unsigned(),
                seat_type: rule.seat_type,
                days: rule.days.map(|days| days.iter().filter_map(|name| weekday(name)).collect()),
            })
        };
        Ok(Catalog {
            name: self.name,
            city: self.city,
            timezone: self.timezone,
            currency: self.currency,
            phone_region: self.phone_region.map(|code| code.parse()).transpose().map_err(Damage::Unreadable)?,
            hold_seconds: self.hold_seconds,
            max_seats: self.max_seats,
            max_tickets: self.max_tickets,
            late_sales_seconds: self.late_sales_seconds.unwrap_or(0),
            screens: self.screens.into_iter().map(load_screen).collect::<Result<_, Damage>>()?,
            pricing: self.pricing.into_iter().map(load_rule).collect::<Result<_, Damage>>()?,
            refund_terms: StoredRefundTier::load(&self.refunds),
            version: self.version.unwrap_or(FIRST_VERSION),
        })
    }
}

#[derive(Serialize, Deserialize, Datum!)]
#[serde(rename = "Layout")]
pub struct StoredLayout {
    pub rows: Vec<StoredRow>,
}

#[serde_with::skip_serializing_none]
#[derive(Serialize, Deserialize, Datum!)]
#[serde(rename = "Row")]
pub struct StoredRow {
    row: Id,
    seats: Option<i32>,
    seat_type: Option<Id>,
    plan: Option<Id>,
    zones: Option<Vec<StoredZone>>,
    labels: Option<Vec<Id>>,
}

#[derive(Serialize, Deserialize, Datum!)]
#[serde(rename = "Zone")]
struct StoredZone {
    first: i32,
    last: i32,
    seat_type: Id,
}

pub fn store_hall(hall: &Hall) -> Vec<StoredRow> {
    let store_zone = |zone: &Zone| StoredZone {
        first: zone.first.cast_signed(),
        last: zone.last.cast_signed(),
        seat_type: zone.seat_type.clone(),
    };
    let store_row = |row: &Row| StoredRow {
        row: row.name.clone(),
        seats: row.seats.map(u32::cast_signed),
        seat_type: row.seat_type.clone(),
        plan: row.plan.clone(),
        labels: row.labels.clone(),
        zones: (!row.zones.is_empty()).then(|| row.zones.iter().map(store_zone).collect()),
    };
    hall.rows().iter().map(store_row).collect()
}

pub fn load_hall(rows: Vec<StoredRow>) -> Result<Arc<Hall>, Damage> {
    let load_zone = |zone: StoredZone| Zone {
        first: zone.first.cast_unsigned(),
        last: zone.last.cast_unsigned(),
        seat_type: zone.seat_type,
    };
    let load_row = |row: StoredRow| Row {
        name: row.row,
        seats: row.seats.map(i32::cast_unsigned),
        seat_type: row.seat_type,
        plan: row.plan,
        labels: row.labels,
        zones: row.zones.into_iter().flatten().map(load_zone).collect(),
    };
    Hall::new(rows.into_iter().map(load_row).collect()).map(Arc::new).map_err(Damage::unreadable)
}

#[derive(Serialize, Deserialize, Datum!)]
#[serde(rename = "ScreenBlocks")]
pub struct StoredScreenBlocks {
    pub screens: Vec<StoredBlockedScreen>,
}

#[derive(Serialize, Deserialize, Datum!)]
#[serde(rename = "BlockedScreen")]
pub struct StoredBlockedScreen {
    id: Id,
    seats: Vec<Id>,
}

impl StoredScreenBlocks {
    /// Returns `None` if no screen has a blocked seat.
    pub fn of(programme: &Programme) -> Option<Self> {
        let store = |(id, seats): (&ScreenId, &Vec<Id>)| StoredBlockedScreen { id: id.0.clone(), seats: seats.clone() };
        Some(Self { screens: programme.screen_blocks().iter().map(store).collect() })
            .filter(|it| !it.screens.is_empty())
    }

    /// Replaces the blocks that a programme has.
    pub fn load(self, programme: &mut Programme) {
        let cleared = Vec::from_iter(programme.screen_blocks().keys().map(|screen| (screen.clone(), Vec::new())));
        for (screen, seats) in cleared.into_iter().chain(self.screens.into_iter().map(|it| (ScreenId(it.id), it.seats)))
        {
            programme.set_screen_blocks(&screen, seats);
        }
    }
}
