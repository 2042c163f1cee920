//! Why a well-formed event changes no booking.

/// The variant's name is the published `code`.
#[derive(Debug, PartialEq, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum BookingRefusal {
    #[error("a booking has this id already")]
    BookingExists,
    #[error("the {venue} is at its limit of {limit} bookings")]
    TooManyBookings { venue: &'static str, limit: usize },
    #[error("the {venue} has no such booking")]
    UnknownBooking { venue: &'static str },
    #[error("this booking is {0}, so it takes no payment")]
    BookingNotPending(&'static str),
    #[error("another payment of this booking has no result yet")]
    PaymentInFlight,
    #[error("this booking is at its limit of {0} payment attempts")]
    TooManyAttempts(usize),
    #[error("this booking asked for no such charge or refund")]
    UnknownPayment,
    #[error("this booking is {0}")]
    BookingNotActive(&'static str),
    #[error("the refund rules give nothing back at this time")]
    NotRefundable,
    #[error("this booking is paid for, and its refund would be less than was expected")]
    RefundChanged,
    #[error("this costs {0} more, in minor units; give the tender with which that is paid")]
    PaymentNeeded(i64),
    #[error("the amount to be paid is {0}, in minor units, so nothing was done")]
    AmountChanged(i64),
    #[error("nothing of this booking is owed at the counter")]
    NothingOwed,
}
