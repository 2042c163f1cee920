//! What a well-formed event asks of a restaurant.

use jiff::civil::Date;

use super::amendment::{Amendment, Configuration};
use super::ids::{PartyId, TableId};
use super::last_heard::BookingStatus;

use super::profile::ProfileChange;
use crate::booking::{BookingId, PaymentKey, Report};
use crate::notification::Stamp;
use crate::values::{Id, Money, PhoneRegion, Time, When};

#[derive(Debug, PartialEq)]
pub struct Request {
    pub command: Command,
    /// Few events have any.
    pub conditions: Option<Box<Conditions>>,
    /// The version that another system gives the reservation that the event is about.
    pub version: Option<i64>,
}

#[derive(Debug, PartialEq)]
pub enum Command {
    Configure(Box<Configuration>),
    Amend {
        amendment: Box<Amendment>,
        /// Whether it founds a restaurant that does not exist.
        creates: bool,
    },
    Join(Box<Join>),
    Confirm {
        party: PartyId,
    },
    /// The notified party sits down at the table that is held for it.
    Seat {
        party: PartyId,
        sitting: Sitting,
    },
    /// This states a fact: the party is at this table, whatever was offered.
    SeatAt {
        party: PartyId,
        table: TableId,
        sitting: Sitting,
        overrules: Overrules,
    },
    Cancel {
        party: PartyId,
        /// Whether the restaurant removes the party, which has then not walked away.
        by_host: bool,
    },
    FreeTable {
        table: TableId,
        party: Option<PartyId>,
    },
    Pause,
    Resume,
    Remove,
    Reserve(Box<ReservationRequest>),
    ChangeReservation(Box<ReservationRequest>),
    CancelReservation {
        party: PartyId,
        /// Whether the restaurant calls it off, so that all of a deposit goes back.
        by_host: bool,
        min_refund: Money,
    },
    SendCode {
        phone: GivenPhone,
        code: Id,
    },
    RequestAlert(Box<AlertRequest>),
    Pay(Box<Payment>),
    /// The payment worker says what has become of a charge or a refund.
    Report(Box<Report>),
    RefundDeposit {
        booking_id: BookingId,
        amount: Option<Money>,
    },
    ForgetGuest(GivenPhone),
    Sync(Box<Snapshot>),
    Arrive {
        party: PartyId,
        size: Option<u32>,
    },
    CheckAvailability {
        day: Date,
        size: u32,
        needs: Vec<Id>,
    },
    Call {
        party: PartyId,
        table: Option<TableId>,
    },
    Withdraw {
        party: PartyId,
    },
    TakeBack {
        party: PartyId,
    },
    Resize {
        party: PartyId,
        size: u32,
    },
    PutBack {
        party: PartyId,
        table: Option<TableId>,
        is_accepted: bool,
    },
    ChangeParty(Box<PartyChange>),
    Swap {
        party: PartyId,
        other: PartyId,
    },
    /// A guest has texted something that only a host can act on.
    Reply {
        party: PartyId,
        text: Id,
    },
    TextAgain {
        party: PartyId,
    },
    /// A text did not reach this party.
    Undelivered(Box<TextReport>),
    /// A text has gone out after all.
    Sent(Box<TextReport>),
    Block {
        table: TableId,
        period: Option<Period>,
    },
    Unblock {
        table: TableId,
        period: Option<Period>,
    },
    Reset {
        table: TableId,
    },
    PauseLine,
    ResumeLine,
    Close,
    Open,
}

/// What a `seat` may take its table from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Overrules {
    Nothing,
    AnOffer,
    AMeal,
}

/// It has at least one of the three.
#[derive(Debug, PartialEq)]
pub struct Period {
    pub starts_at: Option<When>,
    pub ends_at: Option<When>,
    pub date: Option<Date>,
}

/// What is `None` stays as it is, and a blank clears.
#[derive(Debug, PartialEq)]
pub struct PartyChange {
    pub party: PartyId,
    pub name: Option<Id>,
    pub phone: Option<GivenPhone>,
    pub needs: Option<Vec<Id>>,
    pub profile: ProfileChange,
}

#[derive(Debug, Default, PartialEq)]
pub struct Join {
    pub party: PartyId,
    pub size: u32,
    pub phone: Option<GivenPhone>,
    pub name: Option<Id>,
    pub needs: Vec<Id>,
    /// When the party joined, by the producer's own clock.
    pub at: Option<Time>,
    pub profile: ProfileChange,
    /// Whether the guest is texted the link to their page.
    pub sends_link: bool,
    /// Whether the guest has joined alone, at the public door.
    pub is_public: bool,
    /// Whether such a guest means to take a second place with one phone.
    pub is_second_party: bool,
}

/// A phone as it was typed, with the event's own `phone_region` if it has one.
#[derive(Clone, Debug, PartialEq)]
pub struct GivenPhone {
    pub text: Id,
    pub region: Option<PhoneRegion>,
}

/// What a `seat` may say of its party.
#[derive(Debug, Default, PartialEq)]
pub struct Sitting {
    pub size: Option<u32>,
    pub ends_at: Option<When>,
}

/// A new reservation has a size and a start. A change has only what changes.
#[derive(Debug, Default, PartialEq)]
pub struct ReservationRequest {
    pub party: PartyId,
    pub size: Option<u32>,
    pub starts_at: Option<When>,
    pub ends_at: Option<When>,
    /// The day on which the producer believes that it starts.
    pub date: Option<Date>,
    pub phone: Option<GivenPhone>,
    pub name: Option<Id>,
    pub needs: Option<Vec<Id>>,
    pub table: Option<TableId>,
    /// Whether another system has promised it already, so that it cannot be refused for want of room.
    pub is_accepted: bool,
    /// Whether it is the whole booking, so that what it leaves out is gone.
    pub is_whole: bool,
    pub profile: ProfileChange,
    pub is_private: Option<bool>,
    /// Whether the guest is texted even if it is accepted.
    pub sends_link: bool,
    /// Whether the guest acts alone, so that the limits for the public apply.
    pub is_public: bool,
    /// The code that was texted to such a guest's phone.
    pub code: Option<Id>,
    /// Whether the staff ask for any deposit that is due.
    pub takes_deposit: bool,
}

/// A guest's wish to be texted if a table comes free.
#[derive(Debug, PartialEq)]
pub struct AlertRequest {
    pub party: PartyId,
    pub size: u32,
    pub needs: Vec<Id>,
    pub first_start: When,
    pub last_start: Option<When>,
    pub phone: GivenPhone,
    pub code: Id,
}

#[derive(Debug, PartialEq)]
pub struct Payment {
    pub booking_id: BookingId,
    pub key: PaymentKey,
    pub method: Id,
    pub amount: Option<Money>,
}

/// A booking as another system now has it.
#[derive(Debug, PartialEq)]
pub struct Snapshot {
    pub status: BookingStatus,
    pub request: ReservationRequest,
    pub is_walk_in: bool,
    /// Whether it is a row of a spreadsheet, which has no time of its last edit.
    pub is_row: bool,
    /// Its `at`, as it was written.
    pub stated_at: Option<Time>,
    pub version: Option<i64>,
}

impl ReservationRequest {
    /// Whether it only reports how another system has the booking.
    pub fn is_fact(&self) -> bool {
        self.is_whole && self.is_accepted
    }
}

/// What a sender says of one text.
#[derive(Debug, PartialEq)]
pub struct TextReport {
    pub party: PartyId,
    pub assignment_id: Option<Id>,
    pub link_stamp: Option<Stamp>,
    /// Whether the fault is not the phone's, so that a later text may get through.
    pub is_temporary: bool,
    pub reason: Option<Id>,
}

/// Fields that would narrow what an event does, or when, and that its type has no other use for.
#[derive(Debug, Default, PartialEq)]
pub struct Conditions {
    /// A field that this type of event can never obey.
    pub unsupported: Option<&'static str>,
    pub table: Option<TableId>,
    pub size: Option<u32>,
    pub needs: Vec<Id>,
    pub phone: Option<Id>,
    pub starts_at: Option<When>,
    pub ends_at: Option<When>,
    pub date: Option<Date>,
    pub assignment_id: Option<Id>,
    pub link_stamp: Option<Stamp>,
    pub expected_version: Option<i64>,
}

/// The party and the table that a command names, which its refusal repeats.
#[derive(Debug)]
pub struct Subject {
    pub party: Option<PartyId>,
    pub table: Option<TableId>,
}

impl Command {
    pub fn subject(&self) -> Subject {
        let (party, table) = match self {
            Self::Configure(_)
            | Self::Amend { .. }
            | Self::Pause
            | Self::Resume
            | Self::Remove
            | Self::CheckAvailability { .. }
            | Self::PauseLine
            | Self::ResumeLine
            | Self::Close
            | Self::SendCode { .. }
            | Self::Pay(_)
            | Self::Report(_)
            | Self::RefundDeposit { .. }
            | Self::ForgetGuest(_)
            | Self::Open => (None, None),
            Self::RequestAlert(request) => (Some(&request.party), None),
            Self::Join(join) => (Some(&join.party), None),
            Self::ChangeParty(change) => (Some(&change.party), None),
            Self::Swap { party, .. }
            | Self::Reply { party, .. }
            | Self::Confirm { party }
            | Self::Seat { party, .. }
            | Self::CancelReservation { party, .. }
            | Self::Arrive { party, .. }
            | Self::Withdraw { party }
            | Self::TakeBack { party }
            | Self::Resize { party, .. }
            | Self::TextAgain { party }
            | Self::Cancel { party, .. } => (Some(party), None),
            Self::Undelivered(report) | Self::Sent(report) => (Some(&report.party), None),
            Self::SeatAt { party, table, .. } => (Some(party), Some(table)),
            Self::Reserve(request) | Self::ChangeReservation(request) => (Some(&request.party), request.table.as_ref()),
            Self::Sync(snapshot) => (Some(&snapshot.request.party), snapshot.request.table.as_ref()),
            Self::Call { party, table } | Self::PutBack { party, table, .. } => (Some(party), table.as_ref()),
            Self::Block { table, .. } | Self::Unblock { table, .. } | Self::Reset { table } => (None, Some(table)),
            Self::FreeTable { table, party } => (party.as_ref(), Some(table)),
        };
        Subject { party: party.cloned(), table: table.cloned() }
    }
}
