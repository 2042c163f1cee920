//! The published form of what was decided.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use super::Turn;
use crate::values::{Id, Time};
use crate::wire::{self, Codec};

pub const CONFIGURED: &str = "configured";
pub const QUEUED: &str = "queued";
pub const OFFERED: &str = "offered";
pub const EXTENDED: &str = "extended";
pub const SEATED: &str = "seated";
pub const WITHDRAWN: &str = "withdrawn";
pub const CANCELLED: &str = "cancelled";
pub const FINISHED: &str = "finished";
pub const EXPIRED: &str = "expired";
pub const PAUSED: &str = "paused";
pub const RESUMED: &str = "resumed";
pub const REMOVED: &str = "removed";
pub const REJECTED: &str = "rejected";

pub static OUTCOMES: LazyLock<Codec<Outcome>> =
    LazyLock::new(|| Codec::new(include_str!("../../schemas/restaurant-outcome.avsc")));

/// `schemas/restaurant-outcome.avsc` documents the fields.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename = "RestaurantOutcome")]
pub struct Outcome {
    #[serde(rename = "type")]
    pub kind: Id,
    pub restaurant_id: Id,
    pub at: Time,
    pub event_id: Option<Id>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub party_id: Option<Id>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub table_id: Option<Id>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub size: Option<i32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub assignment_id: Option<Id>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expires_at: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub requeued: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code: Option<Id>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub warning: Option<String>,
}

wire::record!(Outcome:
    kind, restaurant_id, at, event_id, party_id, table_id, size, assignment_id, expires_at, requeued, code, message,
    warning,
);

impl Outcome {
    pub(super) fn new(kind: &'static str, turn: &Turn<'_>) -> Self {
        Self {
            kind: Id::const_new(kind),
            restaurant_id: turn.venue_id.clone(),
            at: turn.at,
            event_id: turn.event_id.cloned(),
            ..Self::default()
        }
    }
}
