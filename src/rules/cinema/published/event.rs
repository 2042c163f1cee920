//! An event as it is written, before any check.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use crate::booking::RefundTier;
use crate::values::{Id, Money, Time};
use crate::wire::checks;
use crate::wire::{self, Codec, Count, Datum, Text, codec, derive};

pub static EVENTS: LazyLock<Codec<CinemaEvent>> = LazyLock::new(|| {
    let codec: Codec<CinemaEvent> = codec!("cinema-event", released 2, 3);
    codec.noting_unknown_fields(|event| {
        let has_settings = matches!(event.kind.as_str(), "configure" | "amend" | "schedule_show" | "amend_show");
        (has_settings || !guarded_on(&event.kind).is_empty()).then_some(&mut event.unknown_fields)
    })
});

/// The fields of an event that moves money which, if a slip in their names were passed over, would make it move more.
pub(super) fn guarded_on(kind: &str) -> &'static [&'static str] {
    match kind {
        "pay" | "cancel" | "refund" | "admit" => &["seats", "quantity", "seat_type", "show_id", "shows", "min_refund"],
        "take_payment" | "hand_back" => &["seats", "quantity", "amount"],
        "exchange" => &["seats", "quantity", "seat_type", "show_id", "from_seats", "from_show_id", "amount"],
        "block_seats" | "unblock_seats" => &["show_id", "screen_id", "starts_at"],
        "cancel_show" => &["seats", "quantity", "seat_type", "booking_id", "user_id", "starts_at"],
        _ => &[],
    }
}

/// `schemas/cinema-event.avsc` documents the fields of this and the records within it.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize, Datum!)]
pub struct CinemaEvent {
    pub event_id: Text,
    pub cinema_id: Text,
    pub at: Option<Time>,
    #[serde(rename = "type")]
    pub kind: Id,
    pub booking_id: Option<Text>,
    pub show_id: Option<Text>,
    pub user_id: Option<Text>,
    pub seats: Option<Vec<Text>>,
    pub quantity: Option<Count>,
    pub seat_type: Option<Text>,
    pub shows: Option<Vec<ShowWish>>,
    #[serde(default, deserialize_with = "Text::or_noise")]
    pub phone: Option<Text>,
    pub payment_key: Option<Text>,
    pub method: Option<Text>,
    pub result: Option<Id>,
    pub provider_ref: Option<Text>,
    #[serde(default, deserialize_with = "Text::or_noise")]
    pub reason: Option<Text>,
    pub screen_id: Option<Text>,
    pub movie: Option<Movie>,
    pub starts_at: Option<Time>,
    pub base_price: Option<Money>,
    pub capacity: Option<Count>,
    pub name: Option<Text>,
    pub city: Option<Text>,
    pub timezone: Option<Id>,
    pub currency: Option<Id>,
    pub phone_region: Option<Id>,
    pub screens: Option<Vec<Screen>>,
    pub hold_seconds: Option<Count>,
    pub max_seats: Option<Count>,
    pub pricing: Option<Vec<PriceRule>>,
    pub refunds: Option<Vec<RefundTier>>,
    pub min_refund: Option<Money>,
    pub minutes: Option<Count>,
    pub client_hash: Option<Text>,
    pub unknown_fields: Option<Vec<Text>>,
    pub expected_version: Option<i64>,
    /// Producers may have a `version` of their own, of any type. It has no effect, so it must not cost the event.
    #[serde(default, deserialize_with = "crate::wire::number_or_noise")]
    pub version: Option<i64>,
    #[serde(default, deserialize_with = "crate::wire::unless_noise")]
    pub key_name: Option<Text>,
    pub late_sales_seconds: Option<Count>,
    pub max_tickets: Option<Count>,
    pub sales_open_at: Option<Time>,
    pub waiting_room: Option<WaitingRoom>,
    /// Producers may have these as fields of their own, of any type.
    #[serde(default, deserialize_with = "crate::wire::number_or_noise")]
    pub queue_number: Option<i64>,
    pub at_counter: Option<bool>,
    #[serde(default, deserialize_with = "crate::wire::unless_noise")]
    pub tender: Option<Text>,
    #[serde(default, deserialize_with = "crate::wire::number_or_noise")]
    pub amount: Option<i64>,
    pub from_show_id: Option<Text>,
    pub from_seats: Option<Vec<Text>>,
}

#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, Datum!)]
pub struct WaitingRoom {
    pub state: Option<Id>,
    pub per_minute: Option<Count>,
    pub at_once: Option<Count>,
    pub choosing_seconds: Option<Count>,
}

#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, Datum!)]
pub struct ShowWish {
    pub show_id: Text,
    pub seats: Option<Vec<Text>>,
    pub quantity: Option<Count>,
    pub seat_type: Option<Text>,
}

#[derive(Clone, Debug, Serialize, Deserialize, Datum!)]
pub struct Movie {
    pub id: Text,
    pub title: Text,
}

#[derive(Clone, Debug, Serialize, Deserialize, Datum!)]
pub struct Screen {
    pub id: Text,
    pub rows: Vec<Row>,
}

#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, Datum!)]
pub struct Row {
    pub row: Text,
    pub seats: Option<Count>,
    pub seat_type: Option<Text>,
    pub plan: Option<Id>,
    pub zones: Option<Vec<Zone>>,
    pub labels: Option<Vec<Text>>,
}

#[derive(Clone, Debug, Serialize, Deserialize, Datum!)]
pub struct Zone {
    pub first: Count,
    pub last: Count,
    pub seat_type: Text,
}

#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, Datum!)]
pub struct PriceRule {
    pub rule: RuleName,
    pub percent: Count,
    pub seat_type: Option<Text>,
    pub days: Option<Vec<Id>>,
}

wire::words! {
    pub enum RuleName { SeatType, Weekend }
}

impl CinemaEvent {
    /// Lists the fields that would narrow an event to some of a show's seats or buyers, each with whether it is given.
    pub(super) fn parts_of_a_show(&self) -> [(&'static str, bool); 7] {
        [
            ("booking_id", self.booking_id.is_some()),
            ("user_id", self.user_id.is_some()),
            ("payment_key", self.payment_key.is_some()),
            ("seats", checks::has_entries(&self.seats)),
            ("quantity", self.quantity.is_some()),
            ("seat_type", self.seat_type.is_some()),
            ("shows", checks::has_entries(&self.shows)),
        ]
    }

    /// Lists, likewise, the fields that hold for a whole cinema or show, and so not for one event.
    pub(super) fn settings(&self) -> [(&'static str, bool); 14] {
        [
            ("late_sales_seconds", self.late_sales_seconds.is_some()),
            ("max_tickets", self.max_tickets.is_some()),
            ("sales_open_at", self.sales_open_at.is_some()),
            ("waiting_room", self.waiting_room.is_some()),
            // An exchange has taken these two, and no other type can obey them.
            ("from_show_id", self.from_show_id.is_some()),
            ("from_seats", checks::has_entries(&self.from_seats)),
            ("screens", checks::has_entries(&self.screens)),
            ("hold_seconds", self.hold_seconds.is_some()),
            ("max_seats", self.max_seats.is_some()),
            ("pricing", checks::has_entries(&self.pricing)),
            ("refunds", checks::has_entries(&self.refunds)),
            ("capacity", self.capacity.is_some()),
            ("minutes", self.minutes.is_some()),
            ("expected_version", self.expected_version.is_some()),
        ]
    }

    /// Lists, likewise, the fields that have no bearing on settings.
    pub(super) fn fields_of_bookings(&self) -> Vec<(&'static str, bool)> {
        vec![
            ("phone", self.phone.is_some()),
            ("method", self.method.is_some()),
            ("result", self.result.is_some()),
            ("provider_ref", self.provider_ref.is_some()),
            ("reason", self.reason.is_some()),
            ("min_refund", self.min_refund.is_some()),
            ("client_hash", self.client_hash.is_some()),
            ("queue_number", self.queue_number.is_some()),
            ("at_counter", self.at_counter.is_some()),
            ("tender", self.tender.is_some()),
            ("amount", self.amount.is_some()),
        ]
    }
}
