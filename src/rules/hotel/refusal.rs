//! Why a well-formed event changes nothing at a hotel.

use crate::booking::BookingRefusal;
use crate::values::{Day, Id};

/// The variant's name is the published `code`.
#[derive(Debug, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Refusal {
    #[error("this hotel has not been configured; {0}")]
    UnknownHotel(String),
    #[error("the settings are at version {present}, not {expected}, so nothing was done")]
    StaleVersion { expected: i64, present: i64 },
    #[error("{0}")]
    InvalidSettings(String),
    #[error("{0}")]
    RoomsSold(String, Vec<Day>),
    #[error("{0}")]
    InvalidDates(&'static str),
    #[error("the hotel has no room type {0:?}; it has {1:?}")]
    UnknownRoomType(Id, Vec<Id>),
    #[error("the hotel has no room {0:?}")]
    UnknownRoom(Id),
    #[error("{0}")]
    InvalidRooms(String),
    #[error("some nights have too few of these rooms left, beginning with {}", .0[0])]
    RoomsUnavailable(Vec<Day>),
    #[error("a stay in a {0:?} that begins on that day is for at least {1} nights")]
    StayTooShort(Id, u32),
    #[error("these rooms sleep {0} at most")]
    TooManyGuests(u32),
    #[error("buyers on this network are holding as many rooms as one network may; try again in a few minutes")]
    ClientShare,
    #[error("the price is over the limit of 10^15 minor units")]
    AmountTooLarge,
    #[error("a hotel has at most {0} outages that have not ended")]
    TooManyBlocks(usize),
    #[error("the stay begins on {0}")]
    TooEarly(Day),
    #[error("the stay has ended on {0}")]
    StayOver(Day),
    #[error("{0} is still to be paid, in minor units; send a pay or a take_payment first")]
    NotPaid(i64),
    #[error("the guest has checked in, {0}")]
    AlreadyCheckedIn(&'static str),
    #[error("the guest is not checked in")]
    NotCheckedIn,
    #[error(
        "the guest has left, or has not come; a check_in brings the stay back while it has nights left, and so does a later check_out"
    )]
    GuestGone,
    #[error(
        "too few rooms of the type {0:?} are free for the whole stay; change it to another type, or to other dates"
    )]
    NoRoom(Id),
    #[error("the room {0:?} is out of service, or has another guest, on some night of this stay")]
    RoomTaken(Id),
    #[error("this booking has had this payment_key before; give a new one")]
    PaymentKeyUsed,
    #[error("an event with a later time has come for this booking")]
    Superseded,
    #[error("the {0} that this event gives is not that of its booking or hotel, so nothing was done")]
    FieldMismatch(&'static str),
    #[error(transparent)]
    Booking(#[from] BookingRefusal),
}

impl Refusal {
    pub fn code(&self) -> &'static str {
        match self {
            Self::Booking(refusal) => refusal.into(),
            own => own.into(),
        }
    }

    /// Refuses an event whose `field` does not describe what it is about.
    pub fn unless(is_as_given: bool, field: &'static str) -> Result<(), Self> {
        if is_as_given { Ok(()) } else { Err(Self::FieldMismatch(field)) }
    }
}
