//! What a well-formed event asks of a hotel.

use std::ops::Range;

use jiff::civil::Weekday;

use super::rates::Rate;
use super::settings::Amendment;
use super::stay::Wish;
use crate::booking::{BookingId, Dealing};
use crate::values::{Currency, Day, Id, Money, Phone, PhoneRegion};

#[derive(Debug)]
pub enum Command {
    Configure(Box<SettingsChange>),
    ChangeRates(Box<RateChange>),
    /// With no `from` it begins today, and with no `until` it has no end.
    Block {
        room_ids: Vec<Id>,
        from: Option<Day>,
        until: Option<Day>,
        is_blocked: bool,
    },
    Hold(Hold),
    Sync(Box<Snapshot>),
    OfBooking {
        booking_id: BookingId,
        action: Action,
        conditions: Conditions,
    },
    ForgetGuest(Phone),
}

#[derive(Debug)]
pub enum Action {
    Deal(Dealing),
    ChangeStay(Box<StayChange>),
    /// With no rooms, the hotel chooses.
    CheckIn {
        room_ids: Vec<Id>,
    },
    CheckOut,
    NoShow,
}

#[derive(Debug)]
pub struct SettingsChange {
    pub settings: Amendment,
    /// An `amend` keeps the settings that it does not give, and a `configure` resets them.
    pub keeps_others: bool,
    pub expected_version: Option<i64>,
    /// Names the event's unknown fields.
    pub warning: Option<String>,
}

#[derive(Debug)]
pub struct RateChange {
    pub room_type: Option<Id>,
    pub nights: Range<Day>,
    pub days: Option<Vec<Weekday>>,
    /// What this lacks stays as it is. With none, the nights go back to the type's usual price and to no least stay.
    pub rate: Option<Rate>,
    pub currency: Option<Currency>,
    pub warning: Option<String>,
}

#[derive(Debug)]
pub struct Hold {
    pub booking_id: BookingId,
    pub user_id: Id,
    pub wish: Wish,
    pub guests: Option<u32>,
    /// The phone as it was typed.
    pub phone: Option<Id>,
    pub phone_region: Option<PhoneRegion>,
    pub client: Option<Id>,
    pub currency: Option<Currency>,
}

/// What is `None` stays as it is.
#[derive(Debug)]
pub struct StayChange {
    pub check_in: Option<Day>,
    pub check_out: Option<Day>,
    pub rooms: Option<Vec<(Id, u32)>>,
    pub guests: Option<u32>,
    /// Pays the difference, if the new stay is dearer.
    pub payment: Option<Dealing>,
}

/// A whole booking, as another system now has it.
#[derive(Debug)]
pub struct Snapshot {
    pub booking_id: BookingId,
    pub status: Status,
    /// Only a booking that is over may lack this.
    pub wish: Option<Wish>,
    pub nightly_price: Option<Money>,
    pub currency: Option<Currency>,
    pub only_if_new: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Status {
    Booked,
    Cancelled,
    NoShow,
    Finished,
}

/// The fields that describe an event's booking. Each must be true of all of it.
#[derive(Debug, Default)]
pub struct Conditions {
    pub user_id: Option<Id>,
    pub check_in: Option<Day>,
    pub check_out: Option<Day>,
    pub rooms: Option<Vec<(Id, u32)>>,
    pub currency: Option<Currency>,
}

/// What a command names, which its refusal repeats.
#[derive(Debug, Default)]
pub struct Subject {
    pub booking_id: Option<Id>,
    pub payment_key: Option<Id>,
}

impl Command {
    pub fn subject(&self) -> Subject {
        let (booking_id, key) = match self {
            Self::Hold(hold) => (&hold.booking_id, None),
            Self::Sync(snapshot) => (&snapshot.booking_id, None),
            Self::OfBooking { booking_id, action: Action::Deal(dealing), .. } => (booking_id, dealing.key()),
            Self::OfBooking { booking_id, .. } => (booking_id, None),
            _ => return Subject::default(),
        };
        Subject { booking_id: Some(booking_id.0.clone()), payment_key: key.map(|key| key.0.clone()) }
    }

    pub fn is_report(&self) -> bool {
        matches!(self, Self::OfBooking { action: Action::Deal(Dealing::Report(_)), .. })
    }
}
