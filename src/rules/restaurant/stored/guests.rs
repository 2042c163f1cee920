//! The stored forms of visits and reservations. `schemas/state-*.avsc` document their fields.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use crate::engine::Damage;
use crate::notification::Stamp;
use crate::rules::restaurant::diary::{Diary, Reservation};
use crate::rules::restaurant::floor::FloorPlan;
use crate::rules::restaurant::ids::{OfferNo, PartyId, ReservationNo, TableId, VisitNo};
use crate::rules::restaurant::room::{self, Offer, Quote, Room, Stage, Visit, VisitDetails};
use crate::texts::{Contact, Page};
use crate::values::{Id, Phone, Time};
use crate::wire::{Codec, Datum, codec, derive};

pub static VISITS: LazyLock<Codec<StoredVisit>> = LazyLock::new(|| codec!("state-visit", released 1, 2, 3));
pub static RESERVATIONS: LazyLock<Codec<StoredReservation>> = LazyLock::new(|| codec!("state-reservation", released 3));

#[derive(Serialize, Deserialize, Datum!)]
#[serde(rename = "Visit")]
pub struct StoredVisit {
    party_id: Id,
    size: u32,
    phone: Option<Phone>,
    name: Option<Id>,
    joined_at: Time,
    called: bool,
    requeued: bool,
    table_id: Option<Id>,
    offer: Option<StoredOffer>,
    seated_at: Option<Time>,
    touched_at: Option<Time>,
    notes: Option<StoredNotes>,
    departed: Option<bool>,
    extras: Option<StoredExtras>,
    own_since: Option<Time>,
}

#[derive(Serialize, Deserialize, Datum!)]
#[serde(rename = "Offer")]
struct StoredOffer {
    serial: i64,
    expires_at: Time,
    confirmed: bool,
}

#[derive(Default, PartialEq, Serialize, Deserialize, Datum!)]
#[serde(rename = "Notes")]
struct StoredNotes {
    needs: Vec<Id>,
    reservation: Option<i64>,
    quote: Option<StoredQuote>,
    undelivered: bool,
}

#[derive(PartialEq, Serialize, Deserialize, Datum!)]
#[serde(rename = "Quote")]
struct StoredQuote {
    seconds: u32,
    least: u32,
    most: u32,
}

#[derive(Default, PartialEq, Serialize, Deserialize, Datum!)]
#[serde(rename = "Extras")]
struct StoredExtras {
    link_stamp: Option<Stamp>,
    stays_until: Option<Time>,
    lapsed_offer: Option<i64>,
    failure: Option<Id>,
    own_moved_at: Option<Time>,
    held_back_until: Option<Time>,
}

impl StoredVisit {
    /// Returns `None` if the room has no such visit, neither present nor departed.
    pub fn of(room: &Room, number: VisitNo) -> Option<Self> {
        let present = room.get(number);
        let visit = present.or_else(|| room.departed().get(number))?;
        let details = visit.details();
        let notes = StoredNotes {
            needs: details.needs.clone(),
            reservation: details.reservation.map(|number| number.0.cast_signed()),
            quote: details.quote.map(|it| StoredQuote {
                seconds: it.seconds,
                least: it.min_seconds,
                most: it.max_seconds,
            }),
            undelivered: details.is_undelivered,
        };
        let extras = StoredExtras {
            link_stamp: details.link_stamp,
            stays_until: details.stays_until,
            lapsed_offer: details.lapsed_offer.map(|number| number.0.cast_signed()),
            failure: details.text_failure.map(|failure| Id::const_new(failure.into())),
            own_moved_at: details.own_moved_at,
            held_back_until: details.held_back_until,
        };
        let seated_at = if let Stage::Seated { since, .. } = visit.stage { Some(since) } else { None };
        Some(Self {
            party_id: visit.party_id.0.clone(),
            size: visit.size,
            phone: visit.phone,
            name: visit.name.as_deref().map(Id::from),
            joined_at: visit.joined_at,
            called: visit.was_called,
            requeued: visit.was_requeued,
            table_id: visit.stage.table().map(|table| room.plan()[table].id.0.clone()),
            offer: visit.offer().map(|offer| StoredOffer {
                serial: offer.number.0.cast_signed(),
                expires_at: offer.expires_at,
                confirmed: offer.is_confirmed,
            }),
            seated_at,
            touched_at: Some(visit.touched_at).filter(|at| *at != seated_at.unwrap_or(visit.joined_at)),
            notes: (notes != StoredNotes::default()).then_some(notes),
            departed: present.is_none().then_some(true),
            extras: (extras != StoredExtras::default()).then_some(extras),
            own_since: visit.own_since,
        })
    }

    pub fn load(self, number: VisitNo, room: &mut Room) -> Result<(), Damage> {
        let stage =
            self.stage(room).ok_or_else(|| Damage::unreadable("a visit has a table that is missing or taken"))?;
        let party_id = PartyId(self.party_id);
        if room.find(&party_id).is_some() || room.departed().find(&party_id).is_some() {
            return Err(Damage::unreadable("a party has two visits"));
        }
        let details = load_details(self.notes.unwrap_or_default(), self.extras.unwrap_or_default())?;
        let touched_at = self.touched_at.or(self.seated_at).unwrap_or(self.joined_at);
        let mut visit = Box::new(Visit::new(party_id, self.size, self.joined_at, details));
        visit.phone = self.phone;
        visit.name = self.name.map(|name| name.as_str().into());
        visit.touched_at = touched_at;
        visit.was_called = self.called;
        visit.was_requeued = self.requeued;
        visit.stage = stage;
        visit.own_since = self.own_since;
        if self.departed.is_some() {
            room.keep_as_departed(number, visit, touched_at);
        } else {
            room.add(number, visit);
        }
        Ok(())
    }

    pub fn contact(self, number: VisitNo, page: Page) -> Contact {
        let of_reservation = self.extras.and_then(|extras| extras.link_stamp);
        let stamp = of_reservation.unwrap_or_else(|| room::own_stamp(number, self.joined_at));
        // The time alone signs the link that a guest gets on joining, and those of format 3 and earlier.
        Contact { page, id: self.party_id, stamps: vec![stamp, self.joined_at.ms()], phone: self.phone }
    }

    fn stage(&self, room: &Room) -> Option<Stage> {
        let Some(id) = &self.table_id else {
            return (self.offer.is_none() && self.seated_at.is_none()).then_some(Stage::Waiting);
        };
        let table =
            room.plan().find(&TableId(id.clone())).filter(|table| room.tables().visits_at(*table).is_empty())?;
        match (&self.offer, self.seated_at) {
            (Some(offer), None) => Some(Stage::Notified(Offer {
                number: OfferNo(offer.serial.cast_unsigned()),
                table,
                expires_at: offer.expires_at,
                is_confirmed: offer.confirmed,
            })),
            (None, Some(since)) => Some(Stage::Seated { table, since }),
            _ => None,
        }
    }
}

fn load_details(notes: StoredNotes, extras: StoredExtras) -> Result<VisitDetails, Damage> {
    let text_failure = extras.failure.map(|failure| failure.parse()).transpose();
    Ok(VisitDetails {
        needs: notes.needs,
        reservation: notes.reservation.map(|number| ReservationNo(number.cast_unsigned())),
        link_stamp: extras.link_stamp,
        quote: notes.quote.map(|it| Quote { seconds: it.seconds, min_seconds: it.least, max_seconds: it.most }),
        stays_until: extras.stays_until,
        own_moved_at: extras.own_moved_at,
        held_back_until: extras.held_back_until,
        is_undelivered: notes.undelivered,
        lapsed_offer: extras.lapsed_offer.map(|number| OfferNo(number.cast_unsigned())),
        text_failure: text_failure.map_err(|_| Damage::unreadable("a visit has an unknown kind of failure"))?,
    })
}

#[derive(Serialize, Deserialize, Datum!)]
#[serde(rename = "Reservation")]
pub struct StoredReservation {
    party_id: Id,
    size: u32,
    phone: Option<Phone>,
    name: Option<Id>,
    needs: Vec<Id>,
    starts_at: Time,
    ends_at: Time,
    table_id: Option<Id>,
    remind_at: Option<Time>,
    no_show_at: Option<Time>,
    undelivered: bool,
    link_stamp: Option<Stamp>,
    has_own_end: Option<bool>,
    chosen_table_id: Option<Id>,
}

impl StoredReservation {
    pub fn of(reservation: &Reservation, plan: &FloorPlan) -> Self {
        Self {
            party_id: reservation.party_id.0.clone(),
            size: reservation.size,
            phone: reservation.phone,
            name: reservation.name.clone(),
            needs: reservation.needs.clone(),
            starts_at: reservation.starts_at,
            ends_at: reservation.ends_at,
            table_id: reservation.table.map(|table| plan[table].id.0.clone()),
            remind_at: reservation.remind_at,
            no_show_at: reservation.no_show_at,
            undelivered: reservation.is_undelivered,
            link_stamp: Some(reservation.link_stamp),
            has_own_end: reservation.has_own_end.then_some(true),
            chosen_table_id: reservation.chosen_table.clone().map(|id| id.0),
        }
    }

    pub fn load(self, number: ReservationNo, diary: &mut Diary, plan: &FloorPlan) -> Result<(), Damage> {
        let find_table = |id| {
            let table = plan
                .find(&TableId(id))
                .filter(|table| diary.is_clear(plan, *table, self.starts_at..self.ends_at, None));
            table.ok_or_else(|| Damage::unreadable("a reservation has a table that is missing or booked"))
        };
        let reservation = Reservation {
            link_stamp: self.stamp(),
            table: self.table_id.map(find_table).transpose()?,
            party_id: PartyId(self.party_id),
            size: self.size,
            phone: self.phone,
            name: self.name,
            needs: self.needs,
            starts_at: self.starts_at,
            ends_at: self.ends_at,
            has_own_end: self.has_own_end.is_some(),
            chosen_table: self.chosen_table_id.map(TableId),
            remind_at: self.remind_at,
            no_show_at: self.no_show_at,
            is_undelivered: self.undelivered,
        };
        diary.add(number, reservation, plan);
        Ok(())
    }

    pub fn contact(self, page: Page) -> Contact {
        Contact { page, stamps: vec![self.stamp()], id: self.party_id, phone: self.phone }
    }

    /// Version 1 had no stamp, and signed a reservation's links with its start.
    fn stamp(&self) -> Stamp {
        self.link_stamp.unwrap_or(self.starts_at.ms())
    }
}
