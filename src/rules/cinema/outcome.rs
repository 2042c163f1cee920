//! What a cinema's rules decide.

use std::ops::Range;

use super::command::{BlockPlace, Subject};
use super::programme::NamedSeats;
use super::refusal::Refusal;
use super::show::{ShowDetails, ShowId};
use crate::booking::{BookingId, BookingOutcome};
use crate::engine;
use crate::values::{Currency, Id};

pub type Step<'a> = engine::Step<'a, Outcome>;

#[derive(Debug)]
pub enum Outcome {
    Configured {
        version: i64,
        warning: Option<String>,
    },
    /// The first of these is `show_scheduled`, and the others are `show_amended`.
    Show {
        details: Box<ShowDetails>,
        is_new: bool,
        warning: Option<String>,
    },
    Blocked {
        place: BlockPlace,
        seats: Vec<Id>,
        is_blocked: bool,
        warning: Option<String>,
    },
    QueueJoined {
        show_id: ShowId,
        numbers: Range<u32>,
    },
    LetIn {
        show_id: ShowId,
        places: Range<u32>,
    },
    Held {
        outcome: BookingOutcome<Vec<NamedSeats>>,
        queue_place: Option<u32>,
        is_at_counter: bool,
        warning: Option<String>,
    },
    SeatsReturned {
        tickets: OfBooking,
        cause: Option<&'static str>,
    },
    /// `tickets` are all that the booking has now.
    Exchanged {
        tickets: OfBooking,
        returned: Vec<NamedSeats>,
    },
    Admitted(OfBooking),
    TicketResent(BookingId),
    ShowCancelled {
        show_id: ShowId,
    },
    Booking(BookingOutcome<Vec<NamedSeats>>),
    GuestForgotten,
    Rejected {
        refusal: Refusal,
        subject: Subject,
    },
}

/// Some tickets of one booking.
#[derive(Debug)]
pub struct OfBooking {
    pub booking_id: BookingId,
    pub currency: Currency,
    pub seats: Vec<NamedSeats>,
}

impl From<BookingOutcome<Vec<NamedSeats>>> for Outcome {
    fn from(outcome: BookingOutcome<Vec<NamedSeats>>) -> Self {
        Self::Booking(outcome)
    }
}
