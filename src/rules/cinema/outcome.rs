//! What a cinema's rules decide.

use super::command::Subject;
use super::programme::NamedSeats;
use super::refusal::Refusal;
use super::show::ShowId;
use crate::booking::BookingOutcome;
use crate::engine;
use crate::values::Currency;

pub type Step<'a> = engine::Step<'a, Outcome>;

#[derive(Debug)]
pub enum Outcome {
    Configured { version: i64, warning: Option<String> },
    ShowScheduled { show_id: ShowId, capacity: u32, currency: Currency, warning: Option<String> },
    ShowCancelled { show_id: ShowId },
    Booking { outcome: BookingOutcome<Vec<NamedSeats>>, warning: Option<String> },
    GuestForgotten,
    Rejected { refusal: Refusal, subject: Subject },
}

impl From<BookingOutcome<Vec<NamedSeats>>> for Outcome {
    fn from(outcome: BookingOutcome<Vec<NamedSeats>>) -> Self {
        Self::Booking { outcome, warning: None }
    }
}
