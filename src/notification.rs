//! The record on the `notifications` topic: a text that a guest is owed.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use crate::values::{Id, Phone, Time};
use crate::wire::{self, Codec};

pub static CODEC: LazyLock<Codec<Notification>> =
    LazyLock::new(|| Codec::new(include_str!("../schemas/notification.avsc")));

pub const TABLE_READY: &str = "table_ready";
pub const TABLE_STILL_HELD: &str = "table_still_held";
pub const OFFER_WITHDRAWN: &str = "offer_withdrawn";

/// `schemas/notification.avsc` documents the fields.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Notification {
    pub notification_id: Id,
    pub kind: Id,
    pub phone: Phone,
    pub expires_at: Time,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub created_at: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub restaurant_id: Option<Id>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub party_id: Option<Id>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub table_id: Option<Id>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub assignment_id: Option<Id>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub venue_name: Option<Id>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub guest_name: Option<Id>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timezone: Option<Id>,
}

wire::record!(Notification:
    notification_id, kind, phone, expires_at, created_at, restaurant_id, party_id, table_id, assignment_id,
    venue_name, guest_name, timezone,
);
