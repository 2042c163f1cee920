//! What a hotel's rules decide.

use super::command::Subject;
use super::refusal::Refusal;
use super::settings::Settings;
use super::stay::{Stay, Wish};
use crate::booking::{Booking, BookingId, BookingOutcome, State};
use crate::engine;
use crate::values::{Currency, Id, Money};

pub type Step<'a> = engine::Step<'a, Outcome>;

#[derive(Debug)]
pub enum Outcome {
    Configured { settings: Box<Settings>, warning: Option<String> },
    Rates { are_set: bool, warning: Option<String> },
    Blocked { room_ids: Vec<Id>, is_blocked: bool, warning: Option<String> },
    Booking { outcome: BookingOutcome<Wish>, warning: Option<String> },
    Stay { change: StayIs, stay: Box<StayNow>, warning: Option<String> },
    Unchanged { booking_id: BookingId, warning: Option<String> },
    GuestForgotten,
    Rejected { refusal: Refusal, subject: Subject },
}

/// The variant's name is the published `type`.
#[derive(Clone, Copy, Debug, PartialEq, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum StayIs {
    Booked,
    StayChanged,
    CheckedIn,
    CheckedOut,
    NoShow,
}

/// A booking as it is after a change.
#[derive(Debug)]
pub struct StayNow {
    pub booking_id: BookingId,
    pub has: Wish,
    pub room_ids: Vec<Id>,
    pub amount: Money,
    /// This is `None` unless it is confirmed, and has become dearer.
    pub due: Option<Money>,
    pub currency: Currency,
}

impl Outcome {
    pub fn of_stay(change: StayIs, booking: &Booking<Stay>, warning: Option<String>) -> Self {
        let stay = StayNow {
            booking_id: booking.id.clone(),
            has: Wish { nights: booking.items.nights(), rooms: booking.items.rooms() },
            room_ids: booking.items.room_ids(),
            amount: booking.amount(),
            due: Some(booking.due()).filter(|due| due.0 > 0 && booking.state == State::Confirmed),
            currency: booking.currency,
        };
        Self::Stay { change, stay: Box::new(stay), warning }
    }
}

impl From<BookingOutcome<Wish>> for Outcome {
    fn from(outcome: BookingOutcome<Wish>) -> Self {
        Self::Booking { outcome, warning: None }
    }
}
