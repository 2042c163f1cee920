//! An event as it is written, before any check.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use crate::booking::{DealingFields, RefundTier};
use crate::values::{Id, Money, Time};
use crate::wire::checks::given;
use crate::wire::{Codec, Count, Datum, Text, codec, derive};

pub static EVENTS: LazyLock<Codec<HotelEvent>> = LazyLock::new(|| {
    let codec: Codec<HotelEvent> = codec!("hotel-event");
    codec.noting_unknown_fields(|event| Some(&mut event.unknown_fields))
});

/// `schemas/hotel-event.avsc` documents the fields of this and the records within it.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize, Datum!)]
pub struct HotelEvent {
    pub event_id: Text,
    pub hotel_id: Text,
    pub at: Option<Time>,
    #[serde(rename = "type")]
    pub kind: Id,
    pub booking_id: Option<Text>,
    pub check_in: Option<Text>,
    pub check_out: Option<Text>,
    pub rooms: Option<Vec<Rooms>>,
    pub guests: Option<Count>,
    pub user_id: Option<Text>,
    #[serde(default, deserialize_with = "Text::or_noise")]
    pub phone: Option<Text>,
    pub phone_region: Option<Id>,
    pub client_hash: Option<Text>,
    pub payment_key: Option<Text>,
    pub method: Option<Text>,
    pub result: Option<Text>,
    pub provider_ref: Option<Text>,
    #[serde(default, deserialize_with = "Text::or_noise")]
    pub reason: Option<Text>,
    pub tender: Option<Text>,
    #[serde(default, deserialize_with = "crate::wire::number_or_noise")]
    pub amount: Option<i64>,
    pub min_refund: Option<Money>,
    pub room_ids: Option<Vec<Text>>,
    pub room_type: Option<Text>,
    pub from: Option<Text>,
    pub until: Option<Text>,
    pub days: Option<Vec<Id>>,
    pub nightly_price: Option<Money>,
    pub min_nights: Option<Count>,
    #[serde(default, deserialize_with = "crate::wire::unless_noise")]
    pub status: Option<Text>,
    pub only_if_new: Option<bool>,
    pub name: Option<Text>,
    pub city: Option<Text>,
    pub timezone: Option<Id>,
    pub currency: Option<Id>,
    pub room_types: Option<Vec<RoomType>>,
    pub hold_seconds: Option<Count>,
    pub refunds: Option<Vec<RefundTier>>,
    pub expected_version: Option<i64>,
    pub unknown_fields: Option<Vec<Text>>,
    #[serde(default, deserialize_with = "crate::wire::unless_noise")]
    pub key_name: Option<Text>,
}

#[derive(Clone, Debug, Serialize, Deserialize, Datum!)]
pub struct Rooms {
    pub room_type: Text,
    pub quantity: Count,
}

#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, Datum!)]
pub struct RoomType {
    pub id: Text,
    pub rooms: Vec<Text>,
    pub max_guests: Count,
    pub nightly_price: Money,
    pub overbooking_percent: Option<Count>,
}

impl HotelEvent {
    pub(super) fn dealing_fields(&mut self) -> DealingFields<'_> {
        let Self { payment_key, method, result, provider_ref, reason, tender, amount, min_refund, .. } = self;
        DealingFields { payment_key, method, result, provider_ref, reason, tender, amount, min_refund }
    }

    /// Lists the fields that would limit what an event does, each with whether it is still there.
    pub(super) fn limiting_fields(&self) -> [(&'static str, bool); 21] {
        given!(self: booking_id, check_in, check_out, guests, payment_key, method, tender, amount, min_refund, room_type,
            from, until, nightly_price, min_nights, hold_seconds, expected_version; rooms, room_ids, days, room_types, refunds)
    }
}
