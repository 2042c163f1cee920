//! A cinema as entities: one catalog, and each layout, show and booking.
//!
//! Who has a seat is stored only with the booking, so a hold writes the same few bytes in any hall.
//! The types here follow `schemas/state-*.avsc`, which document their fields. Nothing else knows
//! them, or the forms that earlier releases wrote.

use std::sync::{Arc, LazyLock};

use compact_str::ToCompactString;
use serde::{Deserialize, Serialize};

use super::catalog::{Catalog, FIRST_VERSION, Screen};
use super::hall::{Hall, Row, SeatNo, Zone};
use super::layouts::LayoutNo;
use super::pricing::PriceRule;
use super::programme::Programme;
use super::show::{ScreenId, ShowDetails, ShowId, ShowNo, ShowTickets, Tickets};
use super::state::Cinema;
use super::texts::BOOKING_PAGE;
use crate::booking::stored::{StoredAttempt, StoredRefundTier};
use crate::booking::{Booking, BookingId, BookingNo};
use crate::engine::{Damage, EntityId, Stored, changelog};
use crate::texts::Contact;
use crate::values::{Currency, Id, Money, Phone, Time, weekday, weekday_name};
use crate::wire::{Codec, Datum, codec, derive};

// Entities are loaded in the order of their kinds, so each kind comes after those that it refers to.
const CATALOG: EntityId = EntityId::new(b'c', 0);
const LAYOUT_KIND: u8 = b'l';
const SHOW_KIND: u8 = b's';
const BOOKING_KIND: u8 = b't';

static CATALOGS: LazyLock<Codec<StoredCatalog>> = LazyLock::new(|| codec!("state-catalog", released 2));
static LAYOUTS: LazyLock<Codec<StoredLayout>> = LazyLock::new(|| codec!("state-layout"));
static SHOWS: LazyLock<Codec<StoredShow>> = LazyLock::new(|| codec!("state-show", released 2));
static BOOKINGS: LazyLock<Codec<StoredBooking>> = LazyLock::new(|| codec!("state-booking", released 2));

impl Stored for Cinema {
    fn take_changes(&mut self, changed: &mut Vec<EntityId>) {
        if self.catalog.take_change() {
            changed.push(CATALOG);
        }
        changed.extend(self.programme.take_changed_layouts().map(|number| EntityId::new(LAYOUT_KIND, number.0)));
        changed.extend(self.programme.take_changed_shows().map(|number| EntityId::new(SHOW_KIND, number.0)));
        changed.extend(self.bookings.take_changes().map(|number| EntityId::new(BOOKING_KIND, number.0)));
    }

    fn save(&self, entity: EntityId, out: &mut Vec<u8>) -> bool {
        let number = entity.number();
        match entity.kind() {
            LAYOUT_KIND => {
                let layout = self.programme.layouts().get(LayoutNo(number));
                changelog::write_if_some(
                    &LAYOUTS,
                    layout.map(|hall| StoredLayout { rows: store_hall(hall) }).as_ref(),
                    out,
                )
            }
            SHOW_KIND => {
                let show = self.programme.get(ShowNo(number));
                changelog::write_if_some(&SHOWS, show.map(|show| StoredShow::of(&show.details)).as_ref(), out)
            }
            BOOKING_KIND => {
                let booking = self.bookings.get(BookingNo(number));
                changelog::write_if_some(&BOOKINGS, booking.map(StoredBooking::of).as_ref(), out)
            }
            _ => changelog::write_if_some(&CATALOGS, Some(&StoredCatalog::of(&self.catalog)), out),
        }
    }

    fn load<'a>(mut entities: impl Iterator<Item = (EntityId, &'a [u8])>) -> Result<Self, Damage> {
        let Some((CATALOG, catalog)) = entities.next() else {
            return Err(Damage::unreadable("a cinema has no catalog"));
        };
        let mut cinema = Self::new(changelog::read(&CATALOGS, catalog)?.load()?);
        for (entity, stored) in entities {
            add(&mut cinema, entity, stored)?;
        }
        Ok(cinema)
    }

    fn describe(entity: EntityId, stored: &[u8]) -> Result<serde_json::Value, Damage> {
        match entity.kind() {
            LAYOUT_KIND => changelog::to_json(&LAYOUTS, stored),
            SHOW_KIND => changelog::to_json_with_retired::<_, RetiredFromShow>(&SHOWS, stored),
            BOOKING_KIND => changelog::to_json(&BOOKINGS, stored),
            _ => changelog::to_json(&CATALOGS, stored),
        }
    }
}

/// Brings a copy up to date with what one transaction wrote, in the order of the entities' ids.
/// After an error the copy is unusable.
pub fn absorb(cinema: &mut Cinema, changes: &[(EntityId, Option<&[u8]>)]) -> Result<(), Damage> {
    let Cinema { programme, bookings, .. } = cinema;
    let mut to_add = Vec::new();
    // Bookings are taken out first, since a show outlasts them and a seat may have changed hands.
    for &(entity, stored) in changes.iter().rev() {
        let (show, booking) = (ShowNo(entity.number()), BookingNo(entity.number()));
        match (entity.kind(), stored) {
            (SHOW_KIND, Some(stored)) if programme.get(show).is_some() => {
                programme.set_cancelled(show, changelog::read(&SHOWS, stored)?.cancelled_by);
                continue;
            }
            (SHOW_KIND, None) if programme.get(show).is_some() => _ = programme.forget_show(show),
            (LAYOUT_KIND, None) => programme.forget_layout_if_unused(LayoutNo(entity.number())),
            (BOOKING_KIND, _) if bookings.get(booking).is_some() => bookings.forget(booking, programme),
            _ => {}
        }
        to_add.extend(stored.map(|stored| (entity, stored)));
    }
    for (entity, stored) in to_add.into_iter().rev() {
        add(cinema, entity, stored)?;
    }
    // A copy is never stored, so the notes of what has changed would only pile up.
    cinema.take_changes(&mut Vec::new());
    Ok(())
}

/// Returns whom an entity's link is for. It has no phone, since no reply by text is meant for a cinema.
pub fn contact_in(entity: EntityId, stored: &[u8]) -> Result<Option<Contact>, Damage> {
    if entity.kind() != BOOKING_KIND {
        return Ok(None);
    }
    let booking = changelog::read(&BOOKINGS, stored)?;
    let links = vec![(BOOKING_PAGE, booking.expires_at.ms())];
    Ok(Some(Contact { id: booking.booking_id, links, phone: booking.phone }))
}

fn add(Cinema { catalog, programme, bookings }: &mut Cinema, entity: EntityId, stored: &[u8]) -> Result<(), Damage> {
    let number = entity.number();
    match entity.kind() {
        _ if entity == CATALOG => *catalog.edit() = changelog::read(&CATALOGS, stored)?.load()?,
        LAYOUT_KIND => programme.add_layout(LayoutNo(number), load_hall(changelog::read(&LAYOUTS, stored)?.rows)?),
        SHOW_KIND => {
            let mut details = changelog::read(&SHOWS, stored)?.load();
            upgrade_show(programme, ShowNo(number), &mut details, stored)?;
            if details.layout.is_some_and(|layout| programme.layouts().get(layout).is_none()) {
                return Err(Damage::unreadable("a show has a layout that is missing"));
            }
            programme.add(ShowNo(number), details);
        }
        BOOKING_KIND => {
            let booking = changelog::read(&BOOKINGS, stored)?.load()?;
            let fits = |tickets: &ShowTickets| {
                programme.get(tickets.show).is_some_and(|show| !booking.state.is_active() || show.has_room_for(tickets))
            };
            if !booking.items.0.iter().all(fits) || bookings.check_unused(&booking.id).is_err() {
                return Err(Damage::unreadable(
                    "a booking has a show that is missing, or seats or an id that are taken",
                ));
            }
            bookings.add(BookingNo(number), booking, programme);
        }
        _ => return Err(Damage::unreadable("a record is of an unknown kind")),
    }
    Ok(())
}

/// In version 1, each show had its own copy of its rows.
#[derive(Serialize, Deserialize)]
struct RetiredFromShow {
    rows: Option<Vec<StoredRow>>,
}

/// Gives an old show's rows to a layout. Equal copies become one layout.
fn upgrade_show(
    programme: &mut Programme,
    number: ShowNo,
    details: &mut ShowDetails,
    stored: &[u8],
) -> Result<(), Damage> {
    let Some(RetiredFromShow { rows: Some(rows) }) = changelog::read_retired(&SHOWS, stored)? else { return Ok(()) };
    let hall = load_hall(rows)?;
    let layout = programme.layouts().find(&hall).unwrap_or(LayoutNo(number.0));
    programme.add_layout(layout, hall);
    details.layout = Some(layout);
    Ok(())
}

#[derive(Serialize, Deserialize, Datum!)]
#[serde(rename = "Catalog")]
struct StoredCatalog {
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
    fn of(catalog: &Catalog) -> Self {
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
        }
    }

    fn load(self) -> Result<Catalog, Damage> {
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
            screens: self.screens.into_iter().map(load_screen).collect::<Result<_, Damage>>()?,
            pricing: self.pricing.into_iter().map(load_rule).collect::<Result<_, Damage>>()?,
            refund_terms: StoredRefundTier::load(&self.refunds),
            version: self.version.unwrap_or(FIRST_VERSION),
        })
    }
}

#[derive(Serialize, Deserialize, Datum!)]
#[serde(rename = "Layout")]
struct StoredLayout {
    rows: Vec<StoredRow>,
}

#[serde_with::skip_serializing_none]
#[derive(Serialize, Deserialize, Datum!)]
#[serde(rename = "Row")]
struct StoredRow {
    row: Id,
    seats: Option<i32>,
    seat_type: Option<Id>,
    plan: Option<Id>,
    zones: Option<Vec<StoredZone>>,
}

#[derive(Serialize, Deserialize, Datum!)]
#[serde(rename = "Zone")]
struct StoredZone {
    first: i32,
    last: i32,
    seat_type: Id,
}

fn store_hall(hall: &Hall) -> Vec<StoredRow> {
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
        zones: (!row.zones.is_empty()).then(|| row.zones.iter().map(store_zone).collect()),
    };
    hall.rows().iter().map(store_row).collect()
}

fn load_hall(rows: Vec<StoredRow>) -> Result<Arc<Hall>, Damage> {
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
        zones: row.zones.into_iter().flatten().map(load_zone).collect(),
    };
    Hall::new(rows.into_iter().map(load_row).collect()).map(Arc::new).map_err(Damage::unreadable)
}

#[derive(Serialize, Deserialize, Datum!)]
#[serde(rename = "Show")]
struct StoredShow {
    show_id: Id,
    screen_id: Option<Id>,
    movie_id: Id,
    title: Id,
    starts_at: Time,
    base_price: Money,
    currency: Currency,
    capacity: u32,
    cancelled_by: Option<Id>,
    minutes: Option<u32>,
    layout: Option<i64>,
}

impl StoredShow {
    fn of(details: &ShowDetails) -> Self {
        Self {
            show_id: details.id.0.clone(),
            screen_id: details.screen_id.clone().map(|screen| screen.0),
            movie_id: details.movie_id.clone(),
            title: details.title.clone(),
            starts_at: details.starts_at,
            base_price: details.base_price,
            currency: details.currency,
            capacity: details.capacity,
            cancelled_by: details.cancelled_by.clone(),
            minutes: details.minutes,
            layout: details.layout.map(|layout| layout.0.cast_signed()),
        }
    }

    fn load(self) -> ShowDetails {
        ShowDetails {
            id: ShowId(self.show_id),
            screen_id: self.screen_id.map(ScreenId),
            movie_id: self.movie_id,
            title: self.title,
            starts_at: self.starts_at,
            minutes: self.minutes,
            base_price: self.base_price,
            currency: self.currency,
            capacity: self.capacity,
            layout: self.layout.map(|layout| LayoutNo(layout.cast_unsigned())),
            cancelled_by: self.cancelled_by,
        }
    }
}

#[derive(Serialize, Deserialize, Datum!)]
#[serde(rename = "Booking")]
struct StoredBooking {
    booking_id: Id,
    user_id: Id,
    phone: Option<Phone>,
    state: Id,
    expires_at: Time,
    quiet_from: Time,
    currency: Currency,
    parts: Vec<StoredPart>,
    refunds: Vec<StoredRefundTier>,
    attempts: Vec<StoredAttempt>,
    client_hash: Option<Id>,
}

#[derive(Serialize, Deserialize, Datum!)]
#[serde(rename = "Part")]
struct StoredPart {
    show: i64,
    seats: Vec<SeatNo>,
    quantity: u32,
    amount: Money,
}

impl StoredBooking {
    fn of(booking: &Booking<Tickets>) -> Self {
        let store_part = |tickets: &ShowTickets| StoredPart {
            show: tickets.show.0.cast_signed(),
            seats: tickets.seats.clone(),
            quantity: tickets.quantity,
            amount: tickets.amount,
        };
        Self {
            booking_id: booking.id.0.clone(),
            user_id: booking.user_id.clone(),
            phone: booking.phone,
            state: Id::const_new(booking.state.into()),
            expires_at: booking.expires_at,
            quiet_from: booking.quiet_from,
            currency: booking.currency,
            parts: booking.items.0.iter().map(store_part).collect(),
            refunds: StoredRefundTier::of(&booking.refund_terms),
            attempts: booking.attempts.iter().map(StoredAttempt::of).collect(),
            client_hash: booking.client.clone(),
        }
    }

    fn load(self) -> Result<Booking<Tickets>, Damage> {
        let load_part = |part: StoredPart| ShowTickets {
            show: ShowNo(part.show.cast_unsigned()),
            seats: part.seats,
            quantity: part.quantity,
            amount: part.amount,
        };
        Ok(Booking {
            id: BookingId(self.booking_id),
            user_id: self.user_id,
            items: Tickets(self.parts.into_iter().map(load_part).collect()),
            currency: self.currency,
            refund_terms: StoredRefundTier::load(&self.refunds),
            state: self.state.parse().map_err(|_| Damage::unreadable("a booking has an unknown state"))?,
            expires_at: self.expires_at,
            quiet_from: self.quiet_from,
            phone: self.phone,
            client: self.client_hash,
            attempts: self.attempts.into_iter().map(StoredAttempt::load).collect::<Result<_, _>>()?,
        })
    }
}
