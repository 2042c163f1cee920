//! Why a well-formed event changes nothing at a restaurant.

use super::ids::{PartyId, TableId};
use crate::booking::BookingRefusal;
use crate::values::Time;

/// The variant's name is the published `code`.
#[derive(Debug, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Refusal {
    #[error("this restaurant has not been configured; send a configure event, then this one again")]
    UnknownRestaurant,
    #[error("table {0} is held or occupied, so it cannot be removed or resized")]
    TableInUse(TableId),
    #[error("this party is already waiting, notified or seated")]
    PartyAlreadyActive,
    #[error("the largest table seats {0}")]
    PartyTooLarge(u32),
    #[error("this join says that it happened {age} s ago, and max_join_age_seconds is {limit}")]
    JoinTooOld { age: i64, limit: u32 },
    #[error("the line is at its limit of {0} parties")]
    LineFull(usize),
    #[error("no such party is waiting, notified or seated")]
    UnknownParty,
    #[error("this party has no table on hold")]
    NotNotified,
    #[error("this party has already confirmed its offer")]
    AlreadyConfirmed,
    #[error("the floor has no such table")]
    UnknownTable,
    #[error("this party is already seated")]
    AlreadySeated,
    #[error("nobody is seated at this table")]
    TableNotOccupied,
    #[error("another party is seated at this table")]
    StaleSignal,
    #[error("the line is paused, and takes no new parties")]
    LinePaused,
    #[error("no table takes a party of this size with these needs")]
    NoSuitableTable,
    #[error("the new floor has no table for the reservation of {0}")]
    TableBooked(PartyId),
    #[error("this party has a reservation already")]
    AlreadyReserved,
    #[error("the diary is at its limit of {0} reservations")]
    DiaryFull(usize),
    #[error("{0}")]
    InvalidTime(String),
    /// A guest who books alone is told the nearest times that are free.
    #[error("{0}")]
    NoAvailability(&'static str, Vec<Time>),
    #[error("no such party is expected")]
    UnknownReservation,
    #[error("this party's reservation is over two hours away; change it, or let the party join the line")]
    TooEarly,
    #[error("a later event about this reservation has come already")]
    Superseded,
    #[error("the settings are at version {0}; read them again")]
    StaleVersion(i64),
    #[error("{why}")]
    InvalidSettings { why: String, version: i64 },
    #[error("this party has a table already")]
    NotWaiting,
    #[error("the restaurant is paused or only observing, so it makes no offers")]
    NoOffers,
    #[error("that table is not free, or none that is free suits this party")]
    TableNotFree,
    #[error("the restaurant is closed")]
    Closed,
    #[error("a party with this phone is in line already")]
    PhoneInLine,
    #[error("this party is not seated")]
    NotSeated,
    #[error("the tables have their limit of {0} blocks")]
    TooManyBlocks(usize),
    #[error("no visit or reservation of this party has ended recently enough to be put back")]
    NothingToPutBack,
    #[error("this party gets no texts")]
    NoPhone,
    #[error("this type of event cannot obey this {0}, so nothing was done")]
    UnsupportedField(&'static str),
    #[error("the party's {0} is not the one that this event gives, so nothing was done")]
    FieldMismatch(&'static str),
    #[error("{0}")]
    NoOnlineBooking(&'static str),
    #[error("a party of more than {0} must ask the restaurant")]
    TooLargeOnline(u32),
    #[error("the phone is unusable: {0}")]
    InvalidPhone(String),
    #[error("this phone has no code that still works; ask for one")]
    CodeNeeded,
    #[error("that is not the code that was texted to this phone")]
    WrongCode,
    #[error("{0} has had as many codes as it can in an hour")]
    TooManyCodes(&'static str),
    #[error("this phone has its limit of {0} {1} at this restaurant")]
    PhoneLimit(usize, &'static str),
    #[error("this phone has a reservation at that time already")]
    PhoneBooked,
    #[error("this phone was confirmed when the table was booked, so only the staff can change it")]
    PhoneConfirmed,
    #[error("the restaurant has its limit of {0} alerts")]
    TooManyAlerts(usize),
    #[error("that needs a larger deposit; cancel and book again, or ask the restaurant")]
    LargerDeposit,
    #[error("{0}, so only the staff can move this reservation")]
    TooLateToChange(&'static str),
    #[error("it has open deposits ({0}); cancel their reservations with by_host, and wait for the refunds")]
    DepositsOpen(usize),
    #[error(transparent)]
    Booking(#[from] BookingRefusal),
}

impl Refusal {
    pub fn code(&self) -> &'static str {
        if let Self::Booking(refusal) = self { refusal.into() } else { self.into() }
    }
}
