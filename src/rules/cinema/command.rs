//! What a well-formed event asks of a cinema.

use super::catalog::{Amendment, Catalog};
use super::show::{ScreenId, ShowId};
use crate::booking::{BookingId, PaymentKey, Report};
use crate::values::{Currency, Id, Money, Phone, PhoneRegion, Time};

#[derive(Debug)]
pub struct Request {
    pub command: Command,
    /// Few events have any.
    pub conditions: Option<Box<Conditions>>,
}

#[derive(Debug)]
pub enum Command {
    Configure(Box<SettingsChange<Catalog>>),
    Amend(Box<SettingsChange<Amendment>>),
    Schedule(Box<NewShow>),
    CancelShow { show_id: ShowId },
    Hold(Hold),
    Cancel { booking_id: BookingId, min_refund: Money },
    Pay { booking_id: BookingId, key: PaymentKey, method: Id },
    Report(Report),
    ForgetGuest(Phone),
}

/// A `configure` with all of the settings, or an `amend` with some.
#[derive(Debug)]
pub struct SettingsChange<S> {
    pub settings: S,
    /// If this is given, the change is made only to settings that have this version.
    pub expected_version: Option<i64>,
    /// Names the event's unknown fields.
    pub warning: Option<String>,
}

#[derive(Debug)]
pub struct NewShow {
    pub id: ShowId,
    /// Only an unreserved show may lack a screen.
    pub screen_id: Option<ScreenId>,
    /// Giving a capacity makes the show unreserved.
    pub capacity: Option<u32>,
    pub movie_id: Id,
    pub title: Id,
    pub starts_at: Time,
    pub base_price: Money,
    pub minutes: Option<u32>,
    /// Names the event's unknown fields.
    pub warning: Option<String>,
}

#[derive(Debug)]
pub struct Hold {
    pub booking_id: BookingId,
    pub user_id: Id,
    /// The phone as it was typed.
    pub phone: Option<Id>,
    /// The event's own region, which goes over the cinema's.
    pub phone_region: Option<PhoneRegion>,
    pub client: Option<Id>,
    /// There is at least one.
    pub wanted: Vec<WantedSeats>,
}

/// What a hold asks for at one show.
#[derive(Debug)]
pub struct WantedSeats {
    pub show_id: ShowId,
    pub seats: Seats,
    pub seat_type: Option<Id>,
}

#[derive(Debug)]
pub enum Seats {
    Named(Vec<Id>),
    /// The best that are available, or places in an unreserved show.
    Any {
        quantity: u32,
    },
}

/// Fields that would narrow what an event does, and that its type has no other use for.
#[derive(Debug, Default, PartialEq)]
pub struct Conditions {
    /// A field that this type of event can never obey.
    pub unsupported: Option<&'static str>,
    pub user_id: Option<Id>,
    pub payment_key: Option<PaymentKey>,
    /// If there are any, they must add up to the whole booking.
    pub portions: Vec<Portion>,
    pub screen_id: Option<ScreenId>,
    pub movie_id: Option<Id>,
    pub starts_at: Option<Time>,
    pub base_price: Option<Money>,
    pub currency: Option<Currency>,
}

/// What an event says of a booking's seats at one show.
#[derive(Debug, Default, PartialEq)]
pub struct Portion {
    pub show_id: Option<ShowId>,
    pub seats: Option<Vec<Id>>,
    pub quantity: Option<i32>,
    pub seat_type: Option<Id>,
}

/// What a command names, which its refusal repeats.
#[derive(Debug, Default)]
pub struct Subject {
    pub booking_id: Option<BookingId>,
    pub show_id: Option<ShowId>,
    pub key: Option<PaymentKey>,
}

impl Seats {
    pub fn count(&self) -> u32 {
        match self {
            Self::Named(names) => names.len() as u32,
            Self::Any { quantity } => *quantity,
        }
    }
}

impl Command {
    pub fn subject(&self) -> Subject {
        let mut subject = Subject::default();
        match self {
            Self::Configure(_) | Self::Amend(_) | Self::ForgetGuest(_) => {}
            Self::Schedule(show) => subject.show_id = Some(show.id.clone()),
            Self::CancelShow { show_id } => subject.show_id = Some(show_id.clone()),
            Self::Hold(Hold { booking_id, .. }) | Self::Cancel { booking_id, .. } => {
                subject.booking_id = Some(booking_id.clone());
            }
            Self::Pay { booking_id, key, .. } | Self::Report(Report { booking_id, key, .. }) => {
                subject.booking_id = Some(booking_id.clone());
                subject.key = Some(key.clone());
            }
        }
        subject
    }
}
