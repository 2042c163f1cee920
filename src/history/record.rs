//! The record on the `history` topic: a visit or a booking that has ended.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use crate::values::{Currency, Id, Money, Time};
use crate::wire::{Codec, Datum, codec, derive};

pub static RECORDS: LazyLock<Codec<HistoryRecord>> = LazyLock::new(|| codec!("history"));

/// The `ending` of a record that only takes an earlier one back.
pub const UNDONE: &str = "undone";

/// `schemas/history.avsc` documents the fields.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, Datum!)]
pub struct HistoryRecord {
    pub venue_kind: Id,
    pub venue_id: Id,
    pub id: Id,
    pub party_id: Id,
    pub ending: Id,
    pub source: Id,
    pub day: Id,
    pub hour: i32,
    pub timezone: Id,
    pub size: i32,
    pub ended_at: Time,
    pub booked_at: Option<Time>,
    pub starts_at: Option<Time>,
    pub came_at: Option<Time>,
    pub seated_at: Option<Time>,
    pub quoted_seconds: Option<i32>,
    pub waited_seconds: Option<i32>,
    pub meal_seconds: Option<i32>,
    pub table_id: Option<Id>,
    pub tables: Option<i32>,
    pub amount: Option<Money>,
    pub currency: Option<Currency>,
    pub item_id: Option<Id>,
    pub title: Option<Id>,
    pub admitted: Option<i32>,
}
