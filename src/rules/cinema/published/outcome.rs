//! The record that an outcome is published as.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use crate::booking::{BookingOutcome, copy_outcome};
use crate::engine::{self, Envelope};
use crate::rules::cinema::command::BlockPlace;
use crate::rules::cinema::outcome::{OfBooking, Outcome};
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
    pub screen_id: Option<Id>,
    pub starts_at: Option<Time>,
    pub tender: Option<Id>,
    pub returned: Option<Vec<ShowSeats>>,
    pub queue_number: Option<i64>,
    pub queue_place: Option<i64>,
    pub at_counter: Option<bool>,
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
            Self::Show { details, is_new, warning } => {
                record.show_id = Some(details.id.0);
                record.capacity = Some(details.capacity.cast_signed());
                record.currency = Some(details.currency);
                record.state = details.waiting_room.map(|room| Id::const_new(room.pace.state.into()));
                record.warning = warning;
                if is_new {
                    "show_scheduled"
                } else {
                    (record.screen_id, record.starts_at) = (details.screen_id.map(|id| id.0), Some(details.starts_at));
                    "show_amended"
                }
            }
            Self::Blocked { place, seats, is_blocked, warning } => {
                match place {
                    BlockPlace::Show(id) => record.show_id = Some(id.0),
                    BlockPlace::Screen(id) => record.screen_id = Some(id.0),
                }
                (record.seats, record.warning) = (Some(seats), warning);
                if is_blocked { "seats_blocked" } else { "seats_unblocked" }
            }
            Self::QueueJoined { show_id, numbers } => {
                (record.show_id, record.quantity) = (Some(show_id.0), Some(numbers.len() as i32));
                record.queue_number = Some(numbers.start.into());
                "queue_joined"
            }
            Self::LetIn { show_id, places } => {
                (record.show_id, record.quantity) = (Some(show_id.0), Some(places.len() as i32));
                record.queue_place = Some(places.start.into());
                "let_in"
            }
            Self::SeatsReturned { tickets, cause } => {
                record.code = cause.map(Id::const_new);
                record.set_tickets(tickets);
                "seats_returned"
            }
            Self::Exchanged { tickets, returned } => {
                record.returned = Some(returned.into_iter().map(ShowSeats::from).collect());
                record.set_tickets(tickets);
                "exchanged"
            }
            Self::Admitted(tickets) => {
                record.booking_id = Some(tickets.booking_id.0);
                record.set_seats(tickets.seats);
                "admitted"
            }
            Self::TicketResent(booking_id) => {
                record.booking_id = Some(booking_id.0);
                "ticket_resent"
            }
            Self::ShowCancelled { show_id } => {
                record.show_id = Some(show_id.0);
                "show_cancelled"
            }
            Self::GuestForgotten => "guest_forgotten",
            Self::Booking(outcome) => record.set_booking(outcome),
            Self::Held { outcome, queue_place, is_at_counter, warning } => {
                (record.queue_place, record.at_counter) = (queue_place.map(i64::from), is_at_counter.then_some(true));
                record.warning = warning;
                record.set_booking(outcome)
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
                record.show_id = show_id.or(subject.show_id).map(|id| id.0).filter(|id| !id.is_empty());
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
    fn set_booking(&mut self, outcome: BookingOutcome<Vec<NamedSeats>>) -> &'static str {
        let (kind, seats) = copy_outcome!(outcome => self);
        seats.into_iter().for_each(|seats| self.set_seats(seats));
        kind
    }

    fn set_tickets(&mut self, OfBooking { booking_id, currency, seats }: OfBooking) {
        (self.booking_id, self.currency) = (Some(booking_id.0), Some(currency));
        self.amount = Some(Money(seats.iter().map(|seats| seats.amount.0).sum()));
        self.set_seats(seats);
    }

    fn set_seats(&mut self, seats: Vec<NamedSeats>) {
        match <[NamedSeats; 1]>::try_from(seats) {
            Ok([only]) => {
                self.show_id = Some(only.show_id.0);
                self.seats = Some(only.seats);
                self.quantity = Some(only.quantity.cast_signed());
            }
            Err(several) => self.shows = Some(several.into_iter().map(ShowSeats::from).collect()),
        }
    }
}

impl From<NamedSeats> for ShowSeats {
    fn from(NamedSeats { show_id, seats, quantity, amount }: NamedSeats) -> Self {
        Self { show_id: show_id.0, seats, quantity: quantity.cast_signed(), amount }
    }
}
