//! An event as it is written, before any check.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use crate::booking::RefundTier;
use crate::notification::Stamp;
use crate::values::{Id, Money, Time};
use crate::wire::{Codec, Count, Datum, Text, codec, derive};

pub static EVENTS: LazyLock<Codec<RestaurantEvent>> = LazyLock::new(|| {
    let codec: Codec<RestaurantEvent> = codec!("restaurant-event", released 1, 2, 3);
    codec.noting_unknown_fields(|event| {
        (matches!(event.kind.as_str(), "configure" | "amend") || !guarded_on(&event.kind).is_empty())
            .then_some(&mut event.unknown_fields)
    })
});

/// The fields which, if a slip in their names were passed over, would make an event apply too widely or change nothing.
pub(super) fn guarded_on(kind: &str) -> &'static [&'static str] {
    match kind {
        "remove" | "close" | "open" | "pause" | "pause_line" => &["starts_at", "ends_at", "table_id", "party_id"],
        "block_table" | "unblock_table" => &["starts_at", "ends_at"],
        "change_reservation" => &["starts_at", "ends_at", "table_id"],
        "cancel_reservation" => &["starts_at", "ends_at", "table_id", "min_refund", "by_host"],
        "pay" | "refund_deposit" => &["amount"],
        _ => &[],
    }
}

/// `schemas/restaurant-event.avsc` documents the fields of this and the records within it.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, Datum!)]
pub struct RestaurantEvent {
    pub event_id: Text,
    pub restaurant_id: Text,
    pub at: Option<Time>,
    #[serde(rename = "type")]
    pub kind: Id,
    pub party_id: Option<Text>,
    pub table_id: Option<Text>,
    pub size: Option<Count>,
    #[serde(default, deserialize_with = "Text::or_noise")]
    pub phone: Option<Text>,
    pub name: Option<Text>,
    pub tables: Option<Vec<Table>>,
    pub timezone: Option<Id>,
    pub phone_region: Option<Id>,
    pub hold_seconds: Option<Count>,
    pub arrival_seconds: Option<Count>,
    pub aging_seconds: Option<Count>,
    pub on_expiry: Option<Id>,
    /// Producers may have a `mode` of their own on other events, of any type.
    #[serde(default, deserialize_with = "Text::or_noise")]
    pub mode: Option<Text>,
    pub max_join_age_seconds: Option<Count>,
    #[serde(default, deserialize_with = "Text::or_noise")]
    pub starts_at: Option<Text>,
    #[serde(default, deserialize_with = "Text::or_noise")]
    pub date: Option<Text>,
    #[serde(default, deserialize_with = "Text::one_or_more")]
    pub needs: Option<Vec<Text>>,
    pub accepted: Option<bool>,
    pub sections: Option<Vec<Section>>,
    pub joinable: Option<Vec<Run>>,
    pub reservations: Option<Box<Policy>>,
    pub closes_at: Option<Id>,
    pub cleaning: Option<bool>,
    pub quotes: Option<bool>,
    #[serde(default, deserialize_with = "Text::or_noise")]
    pub ends_at: Option<Text>,
    #[serde(default, deserialize_with = "Text::or_noise")]
    pub assignment_id: Option<Text>,
    pub link_stamp: Option<Stamp>,
    pub is_temporary: Option<bool>,
    #[serde(default, deserialize_with = "Text::or_noise")]
    pub reason: Option<Text>,
    pub unknown_fields: Option<Vec<Text>>,
    #[serde(default, deserialize_with = "Text::or_noise")]
    pub status: Option<Text>,
    /// Producers may have a `version` of their own on other events, of any type.
    #[serde(default, deserialize_with = "crate::wire::number_or_noise")]
    pub version: Option<i64>,
    pub walk_in: Option<bool>,
    pub is_row: Option<bool>,
    #[serde(default, deserialize_with = "crate::wire::number_or_noise")]
    pub expected_version: Option<i64>,
    pub create_if_missing: Option<bool>,
    /// Producers may have these three as fields of their own, of any type.
    #[serde(default, deserialize_with = "crate::wire::unless_noise")]
    pub notes: Option<Text>,
    #[serde(default, deserialize_with = "Text::list_unless_noise")]
    pub tags: Option<Vec<Text>>,
    #[serde(default, deserialize_with = "crate::wire::unless_noise")]
    pub email: Option<Text>,
    pub other_party_id: Option<Text>,
    pub private_party: Option<bool>,
    pub by_host: Option<bool>,
    pub only_if_free: Option<bool>,
    pub send_link: Option<bool>,
    pub from_door: Option<bool>,
    pub second_party: Option<bool>,
    pub reply_text: Option<Text>,
    pub walk_in_hours: Option<Vec<Service>>,
    /// Producers may have the rest as fields of their own, of any type.
    #[serde(default, deserialize_with = "crate::wire::unless_noise")]
    pub key_name: Option<Text>,
    #[serde(default, deserialize_with = "crate::wire::unless_noise")]
    pub code: Option<Text>,
    pub take_deposit: Option<bool>,
    #[serde(default, deserialize_with = "crate::wire::unless_noise")]
    pub booking_id: Option<Text>,
    #[serde(default, deserialize_with = "crate::wire::unless_noise")]
    pub payment_key: Option<Text>,
    #[serde(default, deserialize_with = "crate::wire::unless_noise")]
    pub method: Option<Text>,
    #[serde(default, deserialize_with = "crate::wire::unless_noise")]
    pub result: Option<Text>,
    #[serde(default, deserialize_with = "crate::wire::unless_noise")]
    pub provider_ref: Option<Text>,
    #[serde(default, deserialize_with = "crate::wire::number_or_noise")]
    pub min_refund: Option<i64>,
    #[serde(default, deserialize_with = "crate::wire::number_or_noise")]
    pub amount: Option<i64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, Datum!)]
pub struct Table {
    pub id: Text,
    pub capacity: Count,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub x: Option<Count>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub y: Option<Count>,
}

#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, Datum!)]
pub struct Section {
    pub tables: Vec<Text>,
    pub features: Option<Vec<Text>>,
    pub min_size: Option<Count>,
    pub walk_in_only: Option<bool>,
}

#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, Datum!)]
pub struct Run {
    pub tables: Vec<Text>,
    pub lost_seats: Option<Count>,
    pub capacity: Option<Count>,
}

#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, Datum!)]
pub struct Policy {
    pub turn_times: Option<Vec<TurnTime>>,
    pub hours: Option<Vec<Service>>,
    pub covers_per_quarter_hour: Option<Count>,
    pub grace_seconds: Option<Count>,
    pub reminder_seconds: Option<Count>,
    pub closed_dates: Option<Vec<Dates>>,
    pub min_notice_seconds: Option<Count>,
    pub max_days_ahead: Option<Count>,
    pub online: Option<bool>,
    pub max_online_size: Option<Count>,
    pub currency: Option<Id>,
    pub deposits: Option<Vec<DepositRule>>,
    pub refunds: Option<Vec<RefundTier>>,
}

#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, Datum!)]
pub struct DepositRule {
    pub per_guest: Money,
    pub min_size: Option<Count>,
    pub days: Option<Vec<Id>>,
    pub date: Option<Id>,
    pub no_show_fee: Option<bool>,
}

#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, Datum!)]
pub struct Dates {
    pub from: Id,
    pub until: Option<Id>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, Datum!)]
pub struct TurnTime {
    pub up_to: Count,
    pub seconds: Count,
}

#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, Datum!)]
pub struct Service {
    pub days: Option<Vec<Id>>,
    pub from: Id,
    pub until: Id,
    pub date: Option<Id>,
}

impl RestaurantEvent {
    /// Makes an event that has only its envelope.
    pub fn new(kind: &str, restaurant_id: &str, event_id: &str) -> Self {
        Self { kind: kind.into(), restaurant_id: restaurant_id.into(), event_id: event_id.into(), ..Self::default() }
    }
}
