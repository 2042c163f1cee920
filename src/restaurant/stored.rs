//! A restaurant as entities: one floor, and a visit for each party.
//!
//! Who has a table is stored only with the visit, so that the two can never disagree, and an
//! event writes the same few bytes whatever the size of the floor or the line.

use std::num::NonZeroU64;
use std::sync::LazyLock;

use compact_str::ToCompactString;
use serde::Serialize;

use super::command::Settings;
use super::event::MAX_TABLES;
use super::floor::Floor;
use super::parties::{Arrival, Stage, Visit};
use super::{Restaurant, Status};
use crate::engine::EntityId;
use crate::engine::changelog::{self, Damage};
use crate::values::{Id, Phone, Time};
use crate::wire::{self, Codec};

pub const FLOOR: EntityId = EntityId::new(b'f', 0);
const VISIT_KIND: u8 = b'v';

static FLOORS: LazyLock<Codec<StoredFloor>> =
    LazyLock::new(|| Codec::new(include_str!("../../schemas/state-floor.avsc")));
static VISITS: LazyLock<Codec<StoredVisit>> =
    LazyLock::new(|| Codec::new(include_str!("../../schemas/state-visit.avsc")));

#[derive(Serialize)]
#[serde(rename = "Floor")]
struct StoredFloor {
    tables: Vec<FloorTable>,
    name: Option<Id>,
    timezone: Option<Id>,
    phone_region: Option<Id>,
    hold_seconds: u32,
    arrival_seconds: u32,
    aging_seconds: u32,
    requeue: bool,
    observe: Option<bool>,
    max_join_age_seconds: Option<u32>,
    status: Option<Id>,
}

wire::record!(StoredFloor:
    tables, name, timezone, phone_region, hold_seconds, arrival_seconds, aging_seconds, requeue;
    observe, max_join_age_seconds, status,
);

#[derive(Serialize)]
struct FloorTable {
    id: Id,
    capacity: u32,
}

wire::record!(FloorTable: id, capacity);

#[derive(Serialize)]
#[serde(rename = "Visit")]
struct StoredVisit {
    party_id: Id,
    size: u32,
    phone: Option<Phone>,
    name: Option<Id>,
    joined_at: Time,
    called: bool,
    requeued: bool,
    table_id: Option<Id>,
    offer: Option<Offer>,
    seated_at: Option<Time>,
    touched_at: Option<Time>,
}

wire::record!(StoredVisit:
    party_id, size, phone, name, joined_at, called, requeued, table_id, offer, seated_at;
    touched_at,
);

#[derive(Serialize)]
struct Offer {
    serial: i64,
    expires_at: Time,
    confirmed: bool,
}

wire::record!(Offer: serial, expires_at, confirmed);

pub fn visit(arrival: Arrival) -> EntityId {
    EntityId::new(VISIT_KIND, arrival.0.get())
}

fn arrival_of(entity: EntityId) -> Option<Arrival> {
    NonZeroU64::new(entity.number()).filter(|_| entity.kind() == VISIT_KIND).map(Arrival)
}

pub fn save(restaurant: &Restaurant, entity: EntityId, out: &mut Vec<u8>) -> bool {
    if entity == FLOOR {
        changelog::write(&FLOORS, &StoredFloor::of(restaurant), out);
        return true;
    }
    let visit = arrival_of(entity).and_then(|arrival| restaurant.parties.get(arrival));
    visit.map(|visit| changelog::write(&VISITS, &StoredVisit::of(visit, &restaurant.floor), out)).is_some()
}

pub fn load<'a>(mut entities: impl Iterator<Item = (EntityId, &'a [u8])>) -> Result<Restaurant, Damage> {
    let Some((FLOOR, floor)) = entities.next() else {
        return Err(Damage::unreadable("a restaurant has no floor"));
    };
    let mut restaurant = changelog::read(&FLOORS, floor)?.into_restaurant()?;
    for (entity, stored) in entities {
        let arrival = arrival_of(entity).ok_or_else(|| Damage::unreadable("a record is of an unknown kind"))?;
        let visit = changelog::read(&VISITS, stored)?.into_visit(&restaurant.floor)?;
        if restaurant.parties.find(&visit.party).is_some() {
            return Err(Damage::unreadable("a party has two visits"));
        }
        restaurant.neglect.note(visit.touched_at);
        restaurant.take_place(arrival, visit.size, visit.stage);
        restaurant.parties.add(arrival, visit);
    }
    Ok(restaurant)
}

pub fn describe(entity: EntityId, stored: &[u8]) -> Result<serde_json::Value, Damage> {
    if entity == FLOOR { changelog::to_json(&FLOORS, stored) } else { changelog::to_json(&VISITS, stored) }
}

impl StoredFloor {
    fn of(Restaurant { floor, settings, status, .. }: &Restaurant) -> Self {
        Self {
            tables: floor
                .tables()
                .iter()
                .map(|table| FloorTable { id: table.id.clone(), capacity: table.capacity })
                .collect(),
            name: settings.name.clone(),
            timezone: settings.timezone.clone(),
            phone_region: settings.phone_region.map(|region| region.to_compact_string()),
            hold_seconds: settings.hold_seconds,
            arrival_seconds: settings.arrival_seconds,
            aging_seconds: settings.aging_seconds,
            requeue: settings.requeue,
            observe: settings.observe.then_some(true),
            max_join_age_seconds: settings.max_join_age_seconds,
            status: (*status != Status::Open).then(|| Id::const_new(status.into())),
        }
    }

    fn into_restaurant(self) -> Result<Restaurant, Damage> {
        if self.tables.len() > MAX_TABLES {
            return Err(Damage::unreadable("a floor has too many tables"));
        }
        let settings = Settings {
            name: self.name,
            timezone: self.timezone,
            phone_region: self.phone_region.map(|code| code.parse()).transpose().map_err(Damage::Unreadable)?,
            hold_seconds: self.hold_seconds,
            arrival_seconds: self.arrival_seconds,
            aging_seconds: self.aging_seconds,
            requeue: self.requeue,
            observe: self.observe.is_some(),
            max_join_age_seconds: self.max_join_age_seconds,
        };
        let status = self.status.map_or(Ok(Status::Open), |status| status.parse());
        let status = status.map_err(|_| Damage::unreadable("a floor has an unknown status"))?;
        let floor = Floor::new(self.tables.into_iter().map(|table| (table.id, table.capacity)).collect());
        Ok(Restaurant { status, ..Restaurant::new(floor, settings) })
    }
}

impl StoredVisit {
    fn of(visit: &Visit, floor: &Floor) -> Self {
        let (offer, seated_at) = match visit.stage {
            Stage::Waiting => (None, None),
            Stage::Notified { serial, expires_at, confirmed, .. } => {
                (Some(Offer { serial: serial.cast_signed(), expires_at, confirmed }), None)
            }
            Stage::Seated { since, .. } => (None, Some(since)),
        };
        Self {
            party_id: visit.party.clone(),
            size: visit.size,
            phone: visit.phone,
            name: visit.name.as_deref().map(Id::from),
            joined_at: visit.joined_at,
            called: visit.called,
            requeued: visit.requeued,
            table_id: visit.stage.table().map(|table| floor[table].id.clone()),
            offer,
            seated_at,
            touched_at: Some(visit.touched_at).filter(|at| *at != seated_at.unwrap_or(visit.joined_at)),
        }
    }

    fn into_visit(self, floor: &Floor) -> Result<Visit, Damage> {
        let free_table = |id: Id| floor.find(&id).filter(|table| floor[*table].visit.is_none());
        let stage = match (self.table_id.map(free_table), self.offer, self.seated_at) {
            (None, None, None) => Stage::Waiting,
            (Some(Some(table)), Some(Offer { serial, expires_at, confirmed }), None) => {
                Stage::Notified { table, serial: serial.cast_unsigned(), expires_at, confirmed }
            }
            (Some(Some(table)), None, Some(since)) => Stage::Seated { table, since },
            _ => return Err(Damage::unreadable("a visit has a table that is missing or taken")),
        };
        Ok(Visit {
            party: self.party_id,
            size: self.size,
            phone: self.phone,
            name: self.name.map(|name| name.as_str().into()),
            joined_at: self.joined_at,
            touched_at: self.touched_at.or(self.seated_at).unwrap_or(self.joined_at),
            called: self.called,
            requeued: self.requeued,
            stage,
        })
    }
}
