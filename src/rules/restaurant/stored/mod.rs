//! A restaurant as entities: its floor and settings, the state of its service, what it has learned,
//! each visit, reservation, deposit, code, alert, block and table that is set aside, and
//! what was last heard of each reservation.
//!
//! Who has a table is stored only with the visit. So the two can never disagree, and only a
//! `configure` writes more on a larger floor.

mod floor;
mod guests;
mod heard;
mod online;

use std::num::NonZeroU64;

use super::floor::FloorPlan;
use super::forecast::Forecast;
use super::ids::{ReservationNo, TableNo, VisitNo};
use super::settings::Settings;
use super::state::Restaurant;
use super::texts::{BOOKING_PAGE, DOOR_PAGE, VISIT_PAGE};
use crate::booking::BookingNo;
use crate::engine::{Damage, EntityId, Stored, changelog};
use crate::texts::Contact;
use crate::values::Id;
use floor::{EXPERIENCES, FLOORS, SERVICES, StoredExperience, StoredFloor, StoredService, StoredTable, TABLES};
use guests::{BLOCKS, RESERVATIONS, StoredBlock, StoredReservation, StoredVisit, VISITS};
use heard::{HEARD, StoredHeard};
use online::{ALERTS, CODES, DEPOSITS, StoredAlert, StoredCode, StoredDeposit};

// Entities are loaded in the order of their kinds, and all others refer to the floor.
pub const FLOOR: EntityId = EntityId::new(b'f', 0);
const BLOCK_KIND: u8 = b'k';
const HEARD_KIND: u8 = b'l';
const EXPERIENCE: EntityId = EntityId::new(b'm', 0);
const ALERT_KIND: u8 = b'n';
const CODE_KIND: u8 = b'o';
const DEPOSIT_KIND: u8 = b'q';
const RESERVATION_KIND: u8 = b'r';
const SERVICE: EntityId = EntityId::new(b's', 0);
const TABLE_KIND: u8 = b't';
const VISIT_KIND: u8 = b'v';

/// What an entity's id stands for.
#[derive(Clone, Copy)]
pub enum Entity {
    Floor,
    Experience,
    Service,
    Block(ReservationNo),
    Heard(u64),
    Alert(u64),
    Code(u64),
    Deposit(BookingNo),
    Reservation(ReservationNo),
    Table(TableNo),
    Visit(VisitNo),
}

impl Entity {
    pub fn of(id: EntityId) -> Result<Self, Damage> {
        let entity = match (id, id.kind()) {
            (FLOOR, _) => Some(Self::Floor),
            (EXPERIENCE, _) => Some(Self::Experience),
            (SERVICE, _) => Some(Self::Service),
            (_, BLOCK_KIND) => Some(Self::Block(ReservationNo(id.number()))),
            (_, HEARD_KIND) => Some(Self::Heard(id.number())),
            (_, ALERT_KIND) => Some(Self::Alert(id.number())),
            (_, CODE_KIND) => Some(Self::Code(id.number())),
            (_, DEPOSIT_KIND) => Some(Self::Deposit(BookingNo(id.number()))),
            (_, RESERVATION_KIND) => Some(Self::Reservation(ReservationNo(id.number()))),
            (_, TABLE_KIND) => id.number().try_into().ok().map(|number| Self::Table(TableNo(number))),
            (_, VISIT_KIND) => NonZeroU64::new(id.number()).map(|number| Self::Visit(VisitNo(number))),
            _ => None,
        };
        entity.ok_or_else(|| Damage::unreadable("a record is of an unknown kind"))
    }
}

impl Stored for Restaurant {
    fn take_changes(&mut self, changed: &mut Vec<EntityId>) {
        changed.extend(self.settings.take_change().then_some(FLOOR));
        changed.extend(self.service.take_change().then_some(SERVICE));
        changed.extend(self.forecast.take_change().then_some(EXPERIENCE));
        changed.extend(self.diary.take_changes().map(|number| EntityId::new(RESERVATION_KIND, number.0)));
        changed.extend(self.diary.blocks.take_changes().map(|number| EntityId::new(BLOCK_KIND, number.0)));
        changed.extend(self.last_heard.take_changes().map(|number| EntityId::new(HEARD_KIND, number)));
        changed.extend(self.online.alerts.take_changes().map(|number| EntityId::new(ALERT_KIND, number)));
        changed.extend(self.online.codes.take_changes().map(|number| EntityId::new(CODE_KIND, number)));
        changed.extend(self.deposits.bookings.take_changes().map(|number| EntityId::new(DEPOSIT_KIND, number.0)));
        changed.extend(self.room.take_changed_tables().map(|number| EntityId::new(TABLE_KIND, number.0.into())));
        changed.extend(self.room.take_changed_visits().map(|number| EntityId::new(VISIT_KIND, number.0.get())));
    }

    fn save(&self, entity: EntityId, out: &mut Vec<u8>) -> bool {
        let Self { settings, service, room, diary, last_heard, forecast, deposits, online } = self;
        match Entity::of(entity) {
            Ok(Entity::Floor) => changelog::write_if_some(&FLOORS, Some(&StoredFloor::of(room.plan(), settings)), out),
            Ok(Entity::Service) => changelog::write_if_some(&SERVICES, Some(&StoredService::of(service)), out),
            Ok(Entity::Experience) => {
                changelog::write_if_some(&EXPERIENCES, forecast.experience().map(StoredExperience::of).as_ref(), out)
            }
            Ok(Entity::Reservation(number)) => {
                let stored = StoredReservation::of(diary, number, room.plan());
                changelog::write_if_some(&RESERVATIONS, stored.as_ref(), out)
            }
            Ok(Entity::Block(number)) => {
                changelog::write_if_some(&BLOCKS, diary.blocks.get(number).map(StoredBlock::of).as_ref(), out)
            }
            Ok(Entity::Heard(number)) => {
                changelog::write_if_some(&HEARD, last_heard.get(number).map(StoredHeard::of).as_ref(), out)
            }
            Ok(Entity::Table(number)) => changelog::write_if_some(&TABLES, StoredTable::of(room, number).as_ref(), out),
            Ok(Entity::Visit(number)) => changelog::write_if_some(&VISITS, StoredVisit::of(room, number).as_ref(), out),
            Ok(Entity::Alert(number)) => {
                changelog::write_if_some(&ALERTS, online.alerts.get(number).map(StoredAlert::of).as_ref(), out)
            }
            Ok(Entity::Code(number)) => {
                changelog::write_if_some(&CODES, online.codes.get(number).map(StoredCode::of).as_ref(), out)
            }
            Ok(Entity::Deposit(number)) => {
                changelog::write_if_some(&DEPOSITS, deposits.bookings.get(number).map(StoredDeposit::of).as_ref(), out)
            }
            Err(_) => false,
        }
    }

    fn load<'a>(mut entities: impl Iterator<Item = (EntityId, &'a [u8])>) -> Result<Self, Damage> {
        let Some((FLOOR, floor)) = entities.next() else {
            return Err(Damage::unreadable("a restaurant has no floor"));
        };
        let (plan, settings) = changelog::read(&FLOORS, floor)?.load()?;
        let mut restaurant = Self::new(plan, settings);
        // A service that has its own record goes over this one.
        *restaurant.service.edit() = floor::service_in_old_floor(floor)?;

        for (entity, stored) in entities {
            add(&mut restaurant, entity, stored)?;
        }
        Ok(restaurant)
    }

    fn describe(entity: EntityId, stored: &[u8]) -> Result<serde_json::Value, Damage> {
        match Entity::of(entity)? {
            Entity::Floor => changelog::to_json_with_retired::<_, floor::RetiredFromFloor>(&FLOORS, stored),
            Entity::Experience => changelog::to_json(&EXPERIENCES, stored),
            Entity::Service => changelog::to_json(&SERVICES, stored),
            Entity::Reservation(_) => changelog::to_json(&RESERVATIONS, stored),
            Entity::Block(_) => changelog::to_json(&BLOCKS, stored),
            Entity::Heard(_) => changelog::to_json(&HEARD, stored),
            Entity::Alert(_) => changelog::to_json(&ALERTS, stored),
            Entity::Code(_) => changelog::to_json(&CODES, stored),
            Entity::Deposit(_) => changelog::to_json(&DEPOSITS, stored),
            Entity::Table(_) => changelog::to_json(&TABLES, stored),
            Entity::Visit(_) => changelog::to_json(&VISITS, stored),
        }
    }
}

/// Brings a copy up to date with what one transaction wrote, in the order of the entities' ids. After an error the
/// copy is unusable. A new floor gives one, since all else refers to it.
pub fn absorb(restaurant: &mut Restaurant, changes: &[(EntityId, Option<&[u8]>)]) -> Result<(), Damage> {
    // All are taken out before any is put in, since a table may have changed hands.
    for (entity, _) in changes {
        take_out(restaurant, *entity)?;
    }
    for (entity, stored) in changes {
        stored.map_or(Ok(()), |stored| add(restaurant, *entity, stored))?;
    }
    // A copy is never stored, so the notes of what has changed would only pile up.
    restaurant.take_changes(&mut Vec::new());
    Ok(())
}

fn add(restaurant: &mut Restaurant, entity: EntityId, stored: &[u8]) -> Result<(), Damage> {
    let Restaurant { service, room, diary, last_heard, forecast, deposits, online, .. } = restaurant;
    match Entity::of(entity)? {
        Entity::Floor => return Err(Damage::unreadable("a restaurant has two floors")),
        Entity::Experience => *forecast = Forecast::with(changelog::read(&EXPERIENCES, stored)?.load()),
        Entity::Service => *service.edit() = changelog::read(&SERVICES, stored)?.load()?,
        Entity::Reservation(number) => changelog::read(&RESERVATIONS, stored)?.load(number, diary, room.plan())?,
        Entity::Block(number) => diary.blocks.add(number, changelog::read(&BLOCKS, stored)?.load()),
        Entity::Heard(number) => last_heard.put_as(number, changelog::read(&HEARD, stored)?.load()?),
        Entity::Alert(number) => online.alerts.put(number, changelog::read(&ALERTS, stored)?.load()),
        Entity::Code(number) => online.codes.put(number, changelog::read(&CODES, stored)?.load()),
        Entity::Deposit(number) => {
            let deposit = changelog::read(&DEPOSITS, stored)?.load()?;
            deposits.bookings.check_unused(&deposit.id).map_err(Damage::unreadable)?;
            deposits.bookings.add(number, deposit, &mut deposits.by_reservation);
        }
        Entity::Table(number) => changelog::read(&TABLES, stored)?.load(number, room)?,
        Entity::Visit(number) => changelog::read(&VISITS, stored)?.load(number, room)?,
    }
    Ok(())
}

/// Undoes [`add`], if the entity is there.
fn take_out(restaurant: &mut Restaurant, entity: EntityId) -> Result<(), Damage> {
    let Restaurant { room, diary, last_heard, forecast, deposits, online, .. } = restaurant;
    match Entity::of(entity)? {
        Entity::Floor => return Err(Damage::unreadable("the floor has changed")),
        Entity::Experience => *forecast = Forecast::default(),
        // A service is deleted only with its floor.
        Entity::Service => {}
        Entity::Reservation(number) => diary.forget(number, room.plan()),
        Entity::Block(number) => _ = diary.blocks.remove(number),
        Entity::Heard(number) => last_heard.forget(number),
        Entity::Alert(number) => _ = online.alerts.remove(number),
        Entity::Code(number) => _ = online.codes.remove(number),
        Entity::Deposit(number) if deposits.bookings.get(number).is_some() => {
            deposits.bookings.forget(number, &mut deposits.by_reservation)
        }
        Entity::Table(number) if number.index() < room.plan().singles().len() => {
            room.set_aside(number, |aside| *aside = Default::default())
        }
        Entity::Table(_) | Entity::Deposit(_) => {}
        Entity::Visit(number) => room.forget(number),
    }
    Ok(())
}

pub fn floor_bytes(plan: &FloorPlan, settings: &Settings) -> usize {
    changelog::to_bytes(&FLOORS, &StoredFloor::of(plan, settings)).len()
}

/// Returns whom an entity's link is for. The floor's links are the restaurant's door and its page for booking.
pub fn contact_in(entity: EntityId, stored: &[u8]) -> Result<Option<Contact>, Damage> {
    let with_no_link = |phone| Some(Contact { id: Id::default(), links: Vec::new(), phone: Some(phone) });
    Ok(match Entity::of(entity)? {
        Entity::Floor => {
            Some(Contact { id: Id::default(), links: vec![(DOOR_PAGE, 0), (BOOKING_PAGE, 0)], phone: None })
        }
        Entity::Alert(_) => with_no_link(changelog::read(&ALERTS, stored)?.phone),
        Entity::Code(_) => with_no_link(changelog::read(&CODES, stored)?.phone),
        Entity::Deposit(_) => changelog::read(&DEPOSITS, stored)?.phone.and_then(with_no_link),
        Entity::Reservation(_) => Some(changelog::read(&RESERVATIONS, stored)?.contact(VISIT_PAGE)),
        Entity::Visit(number) => Some(changelog::read(&VISITS, stored)?.contact(number, VISIT_PAGE)),
        Entity::Experience | Entity::Service | Entity::Block(_) | Entity::Heard(_) | Entity::Table(_) => None,
    })
}
