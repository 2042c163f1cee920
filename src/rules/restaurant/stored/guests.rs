//! The stored forms of visits and reservations. `schemas/state-*.avsc` document their fields.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use crate::engine::Damage;
use crate::notification::Stamp;
use crate::rules::restaurant::diary::{Block, Diary, Ended, Reservation};
use crate::rules::restaurant::ending::Ending;
use crate::rules::restaurant::floor::FloorPlan;
use crate::rules::restaurant::ids::{OfferNo, PartyId, ReservationNo, TableId, VisitNo};
use crate::rules::restaurant::origin::{Origin, Source};
use crate::rules::restaurant::profile::{Message, Profile};
use crate::rules::restaurant::room::{self, BookedAs, EndedMeal, Offer, Quote, Room, Stage, Visit, VisitDetails};
use crate::texts::{Contact, Page};
use crate::values::{Id, Phone, Time};
use crate::wire::{Codec, Datum, codec, derive};

pub static VISITS: LazyLock<Codec<StoredVisit>> = LazyLock::new(|| codec!("state-visit", released 1, 2, 3));
pub static RESERVATIONS: LazyLock<Codec<StoredReservation>> = LazyLock::new(|| codec!("state-reservation", released 3));
pub static BLOCKS: LazyLock<Codec<StoredBlock>> = LazyLock::new(|| codec!("state-block"));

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
    texted_at: Option<Time>,
    profile: Option<StoredProfile>,
    ending: Option<Id>,
    meal_table_id: Option<Id>,
    meal_since: Option<Time>,
    booked_as: Option<StoredBookedAs>,
    waited_seconds: Option<u32>,
    came_at: Option<Time>,
}

#[derive(Serialize, Deserialize, Datum!)]
#[serde(rename = "BookedAs")]
struct StoredBookedAs {
    starts_at: Time,
    ends_at: Time,
    has_own_end: bool,
    table_id: Option<Id>,
    is_table_chosen: bool,
    wants_all_tables: bool,
    private_table_ids: Vec<Id>,
    booked_at: Option<Time>,
    source: Option<Id>,
}

impl StoredBookedAs {
    fn of(it: &BookedAs) -> Self {
        Self {
            starts_at: it.span.start,
            ends_at: it.span.end,
            has_own_end: it.has_own_end,
            table_id: it.table.clone().map(|id| id.0),
            is_table_chosen: it.is_table_chosen,
            wants_all_tables: it.wants_all_tables,
            private_table_ids: it.private_tables.iter().map(|id| id.0.clone()).collect(),
            booked_at: it.origin.booked_at,
            source: store_source(it.origin),
        }
    }

    fn load(self) -> Result<Box<BookedAs>, Damage> {
        Ok(Box::new(BookedAs {
            span: self.starts_at..self.ends_at,
            has_own_end: self.has_own_end,
            table: self.table_id.map(TableId),
            is_table_chosen: self.is_table_chosen,
            wants_all_tables: self.wants_all_tables,
            private_tables: self.private_table_ids.into_iter().map(TableId).collect(),
            origin: load_origin(self.booked_at, self.source)?,
        }))
    }
}

fn store_source(origin: Origin) -> Option<Id> {
    (origin.source != Source::default()).then(|| Id::const_new(origin.source.into()))
}

fn load_origin(booked_at: Option<Time>, source: Option<Id>) -> Result<Origin, Damage> {
    let source = source.map(|name| name.parse()).transpose();
    let source = source.map_err(|_| Damage::unreadable("a reservation has an unknown source"))?;
    Ok(Origin { booked_at, source: source.unwrap_or_default() })
}

#[derive(Serialize, Deserialize, Datum!)]
#[serde(rename = "Profile")]
struct StoredProfile {
    notes: Option<Id>,
    tags: Vec<Id>,
    email: Option<Id>,
    message: Option<Id>,
    message_at: Option<Time>,
}

impl StoredProfile {
    fn of(profile: &Profile) -> Option<Self> {
        let Profile { notes, tags, email, message } = Some(profile).filter(|it| **it != Profile::NONE)?.clone();
        let (message, message_at) = message.map(|it| (it.text, it.at)).unzip();
        Some(Self { notes, tags, email, message, message_at })
    }

    fn load(stored: Option<Self>) -> Profile {
        let Some(Self { notes, tags, email, message, message_at }) = stored else { return Profile::NONE };
        Profile { notes, tags, email, message: message.zip(message_at).map(|(text, at)| Message { text, at }) }
    }
}

fn load_ending(name: Option<Id>) -> Result<Option<Ending>, Damage> {
    name.map(|name| name.parse()).transpose().map_err(|_| Damage::unreadable("a record has an unknown ending"))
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
    was_withdrawn: Option<bool>,
}

impl StoredVisit {
    /// Returns `None` if the room has no such visit, neither present nor departed.
    pub fn of(room: &Room, number: VisitNo) -> Option<Self> {
        let present = room.get(number);
        let departed = if present.is_none() { room.departed().get(number) } else { None };
        let visit = present.or(departed.as_ref())?;
        let details = visit.details();
        let notes = StoredNotes {
            needs: details.needs.clone(),
            reservation: details.reservation.map(|number| number.0.cast_signed()),
            quote: visit.quote.map(|it| StoredQuote {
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
            was_withdrawn: details.was_withdrawn.then_some(true),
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
            texted_at: visit.texted_at,
            profile: StoredProfile::of(&details.profile),
            ending: visit.ending.map(|ending| Id::const_new(ending.into())),
            meal_table_id: visit.ended_meal.as_ref().map(|meal| meal.table.0.clone()),
            meal_since: visit.ended_meal.as_ref().map(|meal| meal.since),
            booked_as: details.booked_as.as_deref().map(StoredBookedAs::of),
            waited_seconds: visit.waited_seconds,
            came_at: details.came_at,
        })
    }

    pub fn load(self, number: VisitNo, room: &mut Room) -> Result<(), Damage> {
        let stage =
            self.stage(room).ok_or_else(|| Damage::unreadable("a visit has a table that is missing or taken"))?;
        let party_id = PartyId(self.party_id);
        if room.find(&party_id).is_some() || room.departed().find(&party_id).is_some() {
            return Err(Damage::unreadable("a party has two visits"));
        }
        let mut notes = self.notes.unwrap_or_default();
        let quote = notes.quote.take();
        let mut details = load_details(notes, self.extras.unwrap_or_default())?;
        details.profile = StoredProfile::load(self.profile);
        details.booked_as = self.booked_as.map(StoredBookedAs::load).transpose()?;
        details.came_at = self.came_at;

        // Up to version 3, no record said why a party had gone.
        let ending = load_ending(self.ending)?.unwrap_or(if details.lapsed_offer.is_some() {
            Ending::Lapsed
        } else {
            Ending::Left
        });
        let touched_at = self.touched_at.or(self.seated_at).unwrap_or(self.joined_at);
        let mut visit = Box::new(Visit::new(party_id, self.size, self.joined_at, details));
        visit.quote = quote.map(|it| Quote { seconds: it.seconds, min_seconds: it.least, max_seconds: it.most });
        visit.phone = self.phone;
        visit.name = self.name.map(|name| name.as_str().into());
        visit.touched_at = touched_at;
        visit.was_called = self.called;
        visit.waited_seconds = self.waited_seconds;
        visit.was_requeued = self.requeued;
        visit.stage = stage;
        visit.own_since = self.own_since;
        visit.texted_at = self.texted_at;
        let meal = self.meal_table_id.zip(self.meal_since);
        visit.ended_meal = meal.map(|(id, since)| Box::new(EndedMeal { table: TableId(id), since }));
        if self.departed.is_some() {
            room.keep_as_departed(number, *visit, ending, touched_at);
        } else {
            room.add(number, visit);
        }
        Ok(())
    }

    pub fn contact(self, number: VisitNo, page: Page) -> Contact {
        let of_reservation = self.extras.and_then(|extras| extras.link_stamp);
        let stamp = of_reservation.unwrap_or_else(|| room::own_stamp(number, self.joined_at));
        // The time alone signs the link that a guest gets on joining, and those of format 3 and earlier.
        Contact { id: self.party_id, links: vec![(page, stamp), (page, self.joined_at.ms())], phone: self.phone }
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
        stays_until: extras.stays_until,
        own_moved_at: extras.own_moved_at,
        held_back_until: extras.held_back_until,
        is_undelivered: notes.undelivered,
        lapsed_offer: extras.lapsed_offer.map(|number| OfferNo(number.cast_unsigned())),
        text_failure: text_failure.map_err(|_| Damage::unreadable("a visit has an unknown kind of failure"))?,
        was_withdrawn: extras.was_withdrawn.is_some(),
        ..VisitDetails::NONE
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
    profile: Option<StoredProfile>,
    wants_all_tables: Option<bool>,
    private_table_ids: Option<Vec<Id>>,
    is_stranded: Option<bool>,
    is_confirmed: Option<bool>,
    moved_from: Option<Time>,
    texted_at: Option<Time>,
    ending: Option<Id>,
    ended_at: Option<Time>,
    is_guest_forgotten: Option<bool>,
    booked_at: Option<Time>,
    source: Option<Id>,
}

impl StoredReservation {
    /// Returns `None` if the diary has no such reservation, neither standing nor ended.
    pub fn of(diary: &Diary, number: ReservationNo, plan: &FloorPlan) -> Option<Self> {
        let ended = diary.ended.get(number);
        let reservation = diary.get(number).or(ended.map(|ended| &ended.reservation))?;
        Some(Self {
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
            profile: StoredProfile::of(&reservation.profile),
            wants_all_tables: reservation.wants_all_tables.then_some(true),
            private_table_ids: reservation
                .is_private()
                .then(|| reservation.private_tables.iter().map(|id| id.0.clone()).collect()),
            is_stranded: reservation.is_stranded.then_some(true),
            is_confirmed: reservation.is_confirmed.then_some(true),
            moved_from: reservation.moved_from,
            texted_at: reservation.texted_at,
            ending: ended.map(|ended| Id::const_new(ended.ending.into())),
            ended_at: ended.map(|ended| ended.at),
            is_guest_forgotten: ended.filter(|ended| !ended.is_whole).map(|_| true),
            booked_at: reservation.origin.booked_at,
            source: store_source(reservation.origin),
        })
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
            profile: StoredProfile::load(self.profile),
            wants_all_tables: self.wants_all_tables.is_some(),
            private_tables: self.private_table_ids.into_iter().flatten().map(TableId).collect(),
            is_stranded: self.is_stranded.is_some(),
            is_confirmed: self.is_confirmed.is_some(),
            moved_from: self.moved_from,
            origin: load_origin(self.booked_at, self.source)?,
            texted_at: self.texted_at,
        };
        match load_ending(self.ending)?.zip(self.ended_at) {
            Some((ending, at)) => {
                diary.ended.add(number, Ended { reservation, ending, at, is_whole: self.is_guest_forgotten.is_none() })
            }
            None => diary.add(number, reservation, plan),
        }
        Ok(())
    }

    pub fn contact(self, page: Page) -> Contact {
        Contact { links: vec![(page, self.stamp())], id: self.party_id, phone: self.phone }
    }

    /// Version 1 had no stamp, and signed a reservation's links with its start.
    fn stamp(&self) -> Stamp {
        self.link_stamp.unwrap_or(self.starts_at.ms())
    }
}

#[derive(Serialize, Deserialize, Datum!)]
#[serde(rename = "Block")]
pub struct StoredBlock {
    table_ids: Vec<Id>,
    starts_at: Time,
    ends_at: Time,
    party_id: Option<Id>,
}

impl StoredBlock {
    pub fn of(block: &Block) -> Self {
        let Block { tables, span, party } = block.clone();
        Self {
            table_ids: tables.into_iter().map(|id| id.0).collect(),
            starts_at: span.start,
            ends_at: span.end,
            party_id: party.map(|id| id.0),
        }
    }

    pub fn load(self) -> Block {
        Block {
            tables: self.table_ids.into_iter().map(TableId).collect(),
            span: self.starts_at..self.ends_at,
            party: self.party_id.map(PartyId),
        }
    }
}
