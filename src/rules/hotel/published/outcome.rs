//! The record that an outcome is published as.

use std::sync::LazyLock;

use compact_str::ToCompactString;
use serde::{Deserialize, Serialize};

use crate::engine::{self, Envelope};
use crate::rules::hotel::outcome::Outcome;
use crate::rules::hotel::refusal::Refusal;
use crate::rules::hotel::settings::RoomType;
use crate::rules::hotel::stay::Wish;
use crate::values::{Currency, Id, Money, Time};
use crate::wire::{Codec, Datum, codec, derive};

pub static OUTCOMES: LazyLock<Codec<HotelOutcome>> = LazyLock::new(|| codec!("hotel-outcome"));

/// `schemas/hotel-outcome.avsc` documents the fields of this and the records within it.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize, Datum!)]
pub struct HotelOutcome {
    #[serde(rename = "type")]
    pub kind: Id,
    pub hotel_id: Id,
    pub at: Time,
    #[serialize_always]
    pub event_id: Option<Id>,
    pub booking_id: Option<Id>,
    pub check_in: Option<Id>,
    pub check_out: Option<Id>,
    pub rooms: Option<Vec<BookedRooms>>,
    pub room_ids: Option<Vec<Id>>,
    pub nights: Option<Vec<Id>>,
    pub due: Option<Money>,
    pub timezone: Option<Id>,
    pub room_types: Option<Vec<TypeSize>>,
    pub amount: Option<Money>,
    pub fee: Option<Money>,
    pub currency: Option<Currency>,
    pub expires_at: Option<Time>,
    pub payment_key: Option<Id>,
    pub state: Option<Id>,
    pub tender: Option<Id>,
    pub code: Option<Id>,
    pub message: Option<String>,
    pub warning: Option<String>,
    pub version: Option<i64>,
    pub key_name: Option<Id>,
}

#[derive(Clone, Debug, Serialize, Deserialize, Datum!)]
pub struct BookedRooms {
    pub room_type: Id,
    pub quantity: i32,
}

#[derive(Clone, Debug, Serialize, Deserialize, Datum!)]
pub struct TypeSize {
    pub id: Id,
    pub rooms: i32,
    pub overbooking_percent: i32,
}

impl engine::Outcome for Outcome {
    type Record = HotelOutcome;

    fn into_record(self, envelope: Envelope<'_>) -> HotelOutcome {
        let mut record = HotelOutcome {
            hotel_id: envelope.venue_id.clone(),
            at: envelope.at,
            event_id: envelope.event_id.cloned(),
            key_name: envelope.key_name.cloned(),
            ..HotelOutcome::default()
        };
        let kind = match self {
            Self::Configured { settings, warning } => {
                let size = |it: RoomType| TypeSize {
                    id: it.id,
                    rooms: it.rooms.len() as i32,
                    overbooking_percent: it.overbooking_percent.cast_signed(),
                };
                record.room_types = Some(settings.room_types.into_iter().map(size).collect());
                (record.timezone, record.version, record.warning) =
                    (Some(settings.timezone), Some(settings.version), warning);
                "configured"
            }
            Self::Rates { are_set, warning } => {
                record.warning = warning;
                if are_set { "rates_set" } else { "rates_cleared" }
            }
            Self::Blocked { room_ids, is_blocked, warning } => {
                (record.room_ids, record.warning) = (Some(room_ids), warning);
                if is_blocked { "rooms_blocked" } else { "rooms_unblocked" }
            }
            Self::Booking { outcome, warning } => {
                let (kind, has) = crate::booking::copy_outcome!(outcome => record);
                has.into_iter().for_each(|has| record.set_stay(has));
                record.warning = warning;
                kind
            }
            Self::Stay { change, stay, warning } => {
                (record.booking_id, record.warning) = (Some(stay.booking_id.0), warning);
                (record.amount, record.due, record.currency) = (Some(stay.amount), stay.due, Some(stay.currency));
                record.room_ids = Some(stay.room_ids).filter(|rooms| !rooms.is_empty());
                record.set_stay(stay.has);
                change.into()
            }
            Self::Unchanged { booking_id, warning } => {
                (record.booking_id, record.warning) = (Some(booking_id.0), warning);
                "unchanged"
            }
            Self::GuestForgotten => "guest_forgotten",
            Self::Rejected { refusal, subject } => {
                (record.code, record.message) = (Some(Id::const_new(refusal.code())), Some(refusal.to_string()));
                (record.booking_id, record.payment_key) = (subject.booking_id, subject.payment_key);
                match refusal {
                    Refusal::RoomsUnavailable(nights) | Refusal::RoomsSold(_, nights) => {
                        record.nights = Some(nights.iter().map(|night| night.to_compact_string()).collect());
                    }
                    Refusal::StaleVersion { present, .. } => record.version = Some(present),
                    _ => {}
                }
                "rejected"
            }
        };
        record.kind = Id::const_new(kind);
        record
    }
}

impl HotelOutcome {
    fn set_stay(&mut self, Wish { nights, rooms }: Wish) {
        (self.check_in, self.check_out) =
            (Some(nights.start.to_compact_string()), Some(nights.end.to_compact_string()));
        let entry = |(room_type, quantity): (Id, u32)| BookedRooms { room_type, quantity: quantity.cast_signed() };
        self.rooms = Some(rooms.into_iter().map(entry).collect());
    }
}
