//! The record that an outcome is published as.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use crate::booking::OutcomeFields;
use crate::engine::{self, Envelope};
use crate::rules::cinema::outcome::Outcome;
use crate::rules::cinema::programme::NamedSeats;
use crate::rules::cinema::refusal::Refusal;
use crate::values::{Currency, Id, Money, Time};
use crate::wire::{Codec, Datum, codec, derive};

pub static OUTCOMES: LazyLock<Codec<CinemaOutcome>> = LazyLock::new(|| codec!("cinema-outcome", released 2));

/// `schemas/cinema-outcome.avsc` documents the fields of these two.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize, Datum!)]
pub struct CinemaOutcome {
    #[serde(rename = "type")]
    pub kind: Id,
    pub cinema_id: Id,
    pub at: Time,
    #[serialize_always]
    pub event_id: Option<Id>,
    pub booking_id: Option<Id>,
    pub show_id: Option<Id>,
    pub seats: Option<Vec<Id>>,
    pub quantity: Option<i32>,
    pub shows: Option<Vec<ShowSeats>>,
    pub amount: Option<Money>,
    pub fee: Option<Money>,
    pub currency: Option<Currency>,
    pub expires_at: Option<Time>,
    pub payment_key: Option<Id>,
    pub state: Option<Id>,
    pub capacity: Option<i32>,
    pub code: Option<Id>,
    pub message: Option<String>,
    pub warning: Option<String>,
    pub version: Option<i64>,
    pub key_name: Option<Id>,
}

#[derive(Clone, Debug, Serialize, Deserialize, Datum!)]
pub struct ShowSeats {
    pub show_id: Id,
    pub seats: Vec<Id>,
    pub quantity: i32,
    pub amount: Money,
}

impl engine::Outcome for Outcome {
    type Record = CinemaOutcome;

    fn into_record(self, envelope: Envelope<'_>) -> CinemaOutcome {
        let mut record = CinemaOutcome {
            cinema_id: envelope.venue_id.clone(),
            at: envelope.at,
            event_id: envelope.event_id.cloned(),
            key_name: envelope.key_name.cloned(),
            ..CinemaOutcome::default()
        };
        let kind = match self {
            Self::Configured { version, warning } => {
                record.version = Some(version);
                record.warning = warning;
                "configured"
            }
            Self::ShowScheduled { show_id, capacity, currency, warning } => {
                record.show_id = Some(show_id.0);
                record.capacity = Some(capacity.cast_signed());
                record.currency = Some(currency);
                record.warning = warning;
                "show_scheduled"
            }
            Self::ShowCancelled { show_id } => {
                record.show_id = Some(show_id.0);
                "show_cancelled"
            }
            Self::GuestForgotten => "guest_forgotten",
            Self::Booking { outcome, warning } => {
                record.warning = warning;
                record.set_booking(outcome.into_fields())
            }
            Self::Rejected { refusal, subject } => {
                record.code = Some(Id::const_new(refusal.code()));
                record.message = Some(refusal.to_string());
                if let Refusal::StaleVersion { present, .. } = refusal {
                    record.version = Some(present);
                }
                record.booking_id = subject.booking_id.map(|id| id.0);
                record.payment_key = subject.key.map(|key| key.0);
                let (show_id, seats) = refusal.into_show_and_seats();
                record.show_id = show_id.or(subject.show_id).map(|id| id.0);
                record.seats = seats;
                "rejected"
            }
        };
        record.kind = Id::const_new(kind);
        record
    }
}

impl CinemaOutcome {
    /// Copies the fields of a booking's outcome, and returns its type.
    fn set_booking(&mut self, fields: OutcomeFields<Vec<NamedSeats>>) -> &'static str {
        self.booking_id = Some(fields.booking_id);
        self.currency = Some(fields.currency);
        self.amount = Some(fields.amount);
        self.expires_at = fields.expires_at;
        self.payment_key = fields.payment_key;
        self.state = fields.state.map(Id::const_new);
        self.fee = fields.fee;
        self.code = fields.code.map(Id::const_new);
        self.message = fields.message.map(String::from);
        match fields.items.map(<[NamedSeats; 1]>::try_from) {
            Some(Ok([only])) => {
                self.show_id = Some(only.show_id.0);
                self.seats = Some(only.seats);
                self.quantity = Some(only.quantity.cast_signed());
            }
            Some(Err(several)) => self.shows = Some(several.into_iter().map(ShowSeats::from).collect()),
            None => {}
        }
        fields.kind
    }
}

impl From<NamedSeats> for ShowSeats {
    fn from(NamedSeats { show_id, seats, quantity, amount }: NamedSeats) -> Self {
        Self { show_id: show_id.0, seats, quantity: quantity.cast_signed(), amount }
    }
}
