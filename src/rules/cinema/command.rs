//! What a well-formed event asks of a cinema.

use super::catalog::{Amendment, Catalog};
use super::show::{ScreenId, ShowId};
use super::waiting_room::{Pace, RoomState};
use crate::booking::{BookingId, PaymentKey, Report, Tender};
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
    AmendShow(Box<ShowChange>),
    CancelShow { show_id: ShowId },
    Block(Box<Block>),
    JoinQueue { show_id: ShowId, quantity: u32 },
    Hold(Hold),
    TakePayment { booking_id: BookingId, tender: Tender, amount: Option<Money> },
    Cancel { booking_id: BookingId, portions: Vec<Portion>, by: Canceller },
    Exchange(Box<Exchange>),
    HandBack { booking_id: BookingId, amount: Option<Money> },
    Admit { booking_id: BookingId, portions: Vec<Portion> },
    ResendTicket { booking_id: BookingId },
    Pay { booking_id: BookingId, key: PaymentKey, method: Id, amount: Option<Money> },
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
    pub sales_open_at: Option<Time>,
    pub pace: Option<PaceChange>,
    /// Names the event's unknown fields.
    pub warning: Option<String>,
}

/// What is `None` stays as it is.
#[derive(Debug)]
pub struct ShowChange {
    pub id: ShowId,
    pub screen_id: Option<ScreenId>,
    pub starts_at: Option<Time>,
    pub base_price: Option<Money>,
    pub minutes: Option<u32>,
    pub sales_open_at: Option<Time>,
    pub pace: Option<PaceChange>,
    pub warning: Option<String>,
}

/// The settings of a waiting room that an event gives.
#[derive(Debug)]
pub struct PaceChange {
    pub state: Option<RoomState>,
    pub per_minute: Option<u32>,
    pub at_once: Option<u32>,
    pub choosing_seconds: Option<u32>,
}

#[derive(Debug)]
pub struct Block {
    pub place: BlockPlace,
    pub seats: Vec<Id>,
    pub is_blocked: bool,
}

#[derive(Clone, Debug)]
pub enum BlockPlace {
    Show(ShowId),
    Screen(ScreenId),
}

#[derive(Clone, Copy, Debug)]
pub enum Canceller {
    /// The booking's terms decide the refund, which must be at least this.
    Buyer { min_refund: Money },
    /// All of the price goes back.
    Staff,
}

#[derive(Debug)]
pub struct Exchange {
    pub booking_id: BookingId,
    pub from: Portion,
    /// Without it, the new seats are at the same show.
    pub show_id: Option<ShowId>,
    /// Without any, as many of the best are chosen as are given up.
    pub seats: Option<Seats>,
    pub seat_type: Option<Id>,
    pub tender: Option<Tender>,
    pub amount: Option<Money>,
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
    pub queue_number: Option<u32>,
    pub is_at_counter: bool,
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

impl PaceChange {
    pub fn applied_to(&self, old: Pace) -> Pace {
        Pace {
            state: self.state.unwrap_or(old.state),
            per_minute: self.per_minute.unwrap_or(old.per_minute),
            at_once: self.at_once.unwrap_or(old.at_once),
            choosing_seconds: self.choosing_seconds.unwrap_or(old.choosing_seconds),
        }
    }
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
            Self::AmendShow(change) => subject.show_id = Some(change.id.clone()),
            Self::Block(block) => {
                if let BlockPlace::Show(show_id) = &block.place {
                    subject.show_id = Some(show_id.clone());
                }
            }
            Self::CancelShow { show_id } | Self::JoinQueue { show_id, .. } => subject.show_id = Some(show_id.clone()),
            Self::Exchange(exchange) => subject.booking_id = Some(exchange.booking_id.clone()),
            Self::Hold(Hold { booking_id, .. })
            | Self::TakePayment { booking_id, .. }
            | Self::Cancel { booking_id, .. }
            | Self::HandBack { booking_id, .. }
            | Self::Admit { booking_id, .. }
            | Self::ResendTicket { booking_id } => subject.booking_id = Some(booking_id.clone()),
            Self::Pay { booking_id, key, .. } | Self::Report(Report { booking_id, key, .. }) => {
                subject.booking_id = Some(booking_id.clone());
                subject.key = Some(key.clone());
            }
        }
        subject
    }
}
