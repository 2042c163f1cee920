//! A cinema as entities: one catalog, its screens' blocked seats, and each layout, show and booking.
//!
//! Who has a seat is stored only with the booking, so a hold writes the same few bytes in any hall.
//! The types here follow `schemas/state-*.avsc`, which document their fields. Nothing else knows
//! them, or the forms that earlier releases wrote.

mod booking;
mod catalog;
mod show;

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use super::layouts::LayoutNo;
use super::programme::Programme;
use super::show::{ShowDetails, ShowNo};
use super::state::Cinema;
use super::texts::BOOKING_PAGE;
use super::tickets::ShowTickets;
use crate::booking::BookingNo;
use crate::engine::{Damage, EntityId, Stored, changelog};
use crate::texts::Contact;
use crate::wire::{Codec, codec};
use booking::StoredBooking;
use catalog::{StoredCatalog, StoredLayout, StoredRow, StoredScreenBlocks, load_hall, store_hall};
use show::StoredShow;

// Entities are loaded in the order of their kinds, so each kind comes after those that it refers to.
const CATALOG: EntityId = EntityId::new(b'c', 0);
const SCREEN_BLOCKS: EntityId = EntityId::new(b'k', 0);
const LAYOUT_KIND: u8 = b'l';
const SHOW_KIND: u8 = b's';
const BOOKING_KIND: u8 = b't';

static CATALOGS: LazyLock<Codec<StoredCatalog>> = LazyLock::new(|| codec!("state-catalog", released 2));
static BLOCKS: LazyLock<Codec<StoredScreenBlocks>> = LazyLock::new(|| codec!("state-screen-blocks"));
static LAYOUTS: LazyLock<Codec<StoredLayout>> = LazyLock::new(|| codec!("state-layout"));
static SHOWS: LazyLock<Codec<StoredShow>> = LazyLock::new(|| codec!("state-show", released 2));
static BOOKINGS: LazyLock<Codec<StoredBooking>> = LazyLock::new(|| codec!("state-booking", released 2));

impl Stored for Cinema {
    fn take_changes(&mut self, changed: &mut Vec<EntityId>) {
        if self.catalog.take_change() {
            changed.push(CATALOG);
        }
        changed.extend(self.programme.take_screen_blocks_change().then_some(SCREEN_BLOCKS));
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
            _ if entity == SCREEN_BLOCKS => {
                changelog::write_if_some(&BLOCKS, StoredScreenBlocks::of(&self.programme).as_ref(), out)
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
            _ if entity == SCREEN_BLOCKS => changelog::to_json(&BLOCKS, stored),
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
            (_, None) if entity == SCREEN_BLOCKS => StoredScreenBlocks { screens: Vec::new() }.load(programme),
            (SHOW_KIND, None) if programme.get(show).is_some() => _ = programme.forget_show(show),
            (BOOKING_KIND, _) if bookings.get(booking).is_some() => bookings.forget(booking, programme),
            _ => {}
        }
        to_add.extend(stored.map(|stored| (entity, stored)));
    }
    for (entity, stored) in to_add.into_iter().rev() {
        add(cinema, entity, stored)?;
    }
    for (entity, _) in changes.iter().filter(|(entity, stored)| entity.kind() == LAYOUT_KIND && stored.is_none()) {
        cinema.programme.forget_layout_if_unused(LayoutNo(entity.number()));
    }
    // A copy is never stored, so the notes of what has changed would only pile up.
    cinema.take_changes(&mut Vec::new());
    Ok(())
}

/// Returns whom an entity's link is for.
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
        _ if entity == SCREEN_BLOCKS => changelog::read(&BLOCKS, stored)?.load(programme),
        LAYOUT_KIND => programme.add_layout(LayoutNo(number), load_hall(changelog::read(&LAYOUTS, stored)?.rows)?),
        SHOW_KIND => {
            let mut details = changelog::read(&SHOWS, stored)?.load()?;
            upgrade_show(programme, ShowNo(number), &mut details, stored)?;
            if details.layout.is_some_and(|layout| programme.layouts().get(layout).is_none()) {
                return Err(Damage::unreadable("a show has a layout that is missing"));
            }
            let seats =
                details.layout.and_then(|layout| programme.layouts().get(layout)).map_or(0, |hall| hall.seats().len());
            if details.blocked.iter().any(|seat| *seat as usize >= seats) || seats > details.capacity as usize {
                return Err(Damage::unreadable("a show does not fit its layout"));
            }
            match programme.get(ShowNo(number)) {
                Some(_) => programme.amend(ShowNo(number), |old| *old = details),
                None => programme.add(ShowNo(number), details),
            }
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
