//! Why a well-formed event changes nothing at a cinema.

use super::show::ShowId;
use crate::booking::BookingRefusal;
use crate::values::{Id, Time};

/// These bound how many unknown seats a refusal names, and how much of each name.
const MAX_NAMED: usize = 500;
const MAX_NAME_CHARS: usize = 100;

/// The variant's name is the published `code`.
#[derive(Debug, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Refusal {
    #[error("this cinema has not been configured; send a configure event, then this one again")]
    UnknownCinema,
    #[error("the settings are at version {present}, not {expected}, so nothing was done")]
    StaleVersion { expected: i64, present: i64 },
    #[error("{0}")]
    InvalidSettings(String),
    #[error("a show has this id already")]
    ShowExists,
    #[error("the cinema has no such screen")]
    UnknownScreen,
    #[error("{0} has passed")]
    InvalidTime(Time),
    #[error("the screen has only {0} seats")]
    CapacityTooLarge(u32),
    #[error("cards are charged in steps of {0} minor units in this currency, so base_price must be a multiple of that")]
    InvalidPrice(u64),
    #[error("the show {0:?} has this screen from {1} until {2}")]
    ScreenBusy(ShowId, Time, Time),
    #[error("the shows that the cinema remembers have too many different layouts; use a screen as it was, or wait")]
    TooManyLayouts,
    #[error("the cinema is at its limit of {0} shows")]
    TooManyShows(usize),
    #[error("the cinema has no such show")]
    UnknownShow(ShowId),
    #[error("this show has been cancelled")]
    ShowCancelled(ShowId),
    #[error("this show has started")]
    SalesClosed(ShowId),
    #[error("sales of this show open at {1}")]
    SalesNotOpen(ShowId, Time),
    #[error("{0}")]
    InvalidShow(String),
    #[error("the other screen has no seats of the same names and kinds as these, which are taken; exchange them first")]
    SeatsSold(ShowId, Vec<Id>),
    #[error("at most {0} seats can be blocked")]
    TooManyBlocks(usize),
    #[error("this show has no waiting room")]
    NoWaitingRoom(ShowId),
    #[error("this show's waiting room is at its limit of {1} visitors")]
    QueueFull(ShowId, u32),
    #[error("this show has a waiting room, which has not let this visitor in")]
    NotLetIn(ShowId),
    #[error("this visitor's time for choosing seats is over; join the waiting room again")]
    TurnOver(ShowId),
    #[error("this visitor's turn has been used for a booking already")]
    TurnUsed(ShowId),
    #[error("one buyer may have at most {1} tickets for a show")]
    TooManyTickets(ShowId, u32),
    #[error("these seats are for two, and both halves go together")]
    HalfASeat(ShowId, Vec<Id>),
    #[error("these seats are for the companion of the wheelchair place beside them, and go together with that")]
    CompanionSeat(ShowId, Vec<Id>),
    #[error("these tickets have been used")]
    AlreadyAdmitted(ShowId, Vec<Id>),
    #[error("this booking has no phone")]
    NoPhone,
    #[error("{1}")]
    InvalidSeats(ShowId, &'static str),
    #[error("{2} has no such seats")]
    UnknownSeat(ShowId, Vec<Id>, &'static str),
    #[error("one user may hold at most {1} seats of a show at a time")]
    TooManySeats(ShowId, u32),
    #[error(
        "buyers on this network are holding as many seats as one network may; try again in a few minutes, or on mobile data"
    )]
    ClientShare(ShowId),
    #[error("some of these seats are held, booked or off sale")]
    SeatsUnavailable(ShowId, Vec<Id>),
    #[error("no row has so many such seats free side by side")]
    NoAdjacentSeats(ShowId),
    #[error("the number of places left is {1}")]
    SoldOut(ShowId, u32),
    #[error("these shows are sold in different currencies")]
    MixedCurrencies,
    #[error("the price is over the limit of 10^15 minor units")]
    AmountTooLarge,
    #[error("this names only a part of the booking, and {0}, so nothing was done")]
    PartOfBooking(&'static str),
    #[error("this type of event cannot obey this {0}, so nothing was done")]
    UnsupportedField(&'static str),
    #[error("the {0} that this event gives is not that of its booking, show or cinema, so nothing was done")]
    FieldMismatch(&'static str),
    #[error(transparent)]
    Booking(#[from] BookingRefusal),
}

impl Refusal {
    /// `owner` is what lacks the seats, such as "the show".
    pub fn unknown_seats<'a>(show: &ShowId, names: impl Iterator<Item = &'a Id>, owner: &'static str) -> Self {
        let names = names.take(MAX_NAMED).map(|name| name.chars().take(MAX_NAME_CHARS).collect());
        Self::UnknownSeat(show.clone(), names.collect(), owner)
    }

    pub fn code(&self) -> &'static str {
        match self {
            Self::Booking(refusal) => refusal.into(),
            own => own.into(),
        }
    }

    /// A hold may be for several shows, so a refusal names the one that is at fault, and any seats that are.
    pub fn into_show_and_seats(self) -> (Option<ShowId>, Option<Vec<Id>>) {
        match self {
            Self::UnknownSeat(show, seats, _)
            | Self::SeatsUnavailable(show, seats)
            | Self::HalfASeat(show, seats)
            | Self::SeatsSold(show, seats)
            | Self::CompanionSeat(show, seats)
            | Self::AlreadyAdmitted(show, seats) => (Some(show), Some(seats)),
            Self::UnknownShow(show)
            | Self::ShowCancelled(show)
            | Self::SalesClosed(show)
            | Self::SalesNotOpen(show, _)
            | Self::NoWaitingRoom(show)
            | Self::QueueFull(show, _)
            | Self::NotLetIn(show)
            | Self::TurnOver(show)
            | Self::TurnUsed(show)
            | Self::TooManyTickets(show, _)
            | Self::InvalidSeats(show, _)
            | Self::TooManySeats(show, _)
            | Self::ClientShare(show)
            | Self::NoAdjacentSeats(show)
            | Self::SoldOut(show, _) => (Some(show), None),
            _ => (None, None),
        }
    }
}
