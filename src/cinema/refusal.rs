use super::Turn;
use super::command::Subject;
use super::outcome::{self, CinemaOutcome};
use crate::engine::REFUSALS;
use crate::values::Id;

/// Why a well-formed event changes nothing. The variant's name is the published `code`.
#[derive(Debug, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Refusal {
    #[error("this cinema has not been configured; send a configure event, then this one again")]
    UnknownCinema,
    #[error("a show has this id already")]
    ShowExists,
    #[error("the cinema has no such screen")]
    UnknownScreen,
    #[error("the cinema is at its limit of {0} shows")]
    TooManyShows(usize),
    #[error("a booking has this id already")]
    BookingExists,
    #[error("the cinema has no such show")]
    UnknownShow(Id),
    #[error("this show has been cancelled")]
    ShowCancelled(Id),
    #[error("this show has started")]
    SalesClosed(Id),
    #[error("{1}")]
    InvalidSeats(Id, &'static str),
    #[error("the show has no such seats")]
    UnknownSeat(Id, Vec<Id>),
    #[error("one user may hold at most {1} seats of a show at a time")]
    TooManySeats(Id, u32),
    #[error("some of these seats are held or booked")]
    SeatsUnavailable(Id, Vec<Id>),
    #[error("no row has so many such seats free side by side")]
    NoAdjacentSeats(Id),
    #[error("the number of places left is {1}")]
    SoldOut(Id, u32),
    #[error("these shows are sold in different currencies")]
    MixedCurrencies,
    #[error("the price is over the limit of 10^15 minor units")]
    AmountTooLarge,
    #[error("the cinema is at its limit of {0} bookings")]
    TooManyBookings(usize),
    #[error("the cinema has no such booking")]
    UnknownBooking,
    #[error("this booking is {0}, so it takes no payment")]
    BookingNotPending(&'static str),
    #[error("another payment of this booking has no result yet")]
    PaymentInFlight,
    #[error("this booking is at its limit of {0} payment attempts")]
    TooManyAttempts(usize),
    #[error("this booking asked for no such charge or refund")]
    UnknownPayment,
    #[error("this booking is {0} already")]
    BookingNotActive(&'static str),
    #[error("the refund rules give nothing back at this time")]
    NotRefundable,
    #[error("this booking is paid for, and its refund would be less than was expected")]
    RefundChanged,
}

impl Refusal {
    pub fn publish(self, subject: Subject, turn: &mut Turn<'_>) {
        let (code, message): (&'static str, _) = ((&self).into(), Some(self.to_string()));
        match self {
            // A mistyped id would otherwise make a new series for good.
            Self::UnknownCinema => turn.count_unattributed(REFUSALS.with("code", code)),

            _ => turn.count(REFUSALS.with("code", code)),
        }
        let (show_id, seats) = match self {
            Self::UnknownSeat(show, seats) | Self::SeatsUnavailable(show, seats) => (Some(show), Some(seats)),
            Self::UnknownShow(show)
            | Self::ShowCancelled(show)
            | Self::SalesClosed(show)
            | Self::InvalidSeats(show, _)
            | Self::TooManySeats(show, _)
            | Self::NoAdjacentSeats(show)
            | Self::SoldOut(show, _) => (Some(show), None),
            _ => (subject.show, None),
        };
        turn.publish(CinemaOutcome {
            booking_id: subject.booking,
            payment_key: subject.key,
            code: Some(Id::const_new(code)),
            show_id,
            seats,
            message,
            ..CinemaOutcome::new(outcome::REJECTED, turn)
        });
    }
}
