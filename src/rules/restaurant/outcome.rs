//! What a restaurant's rules decide.

use std::ops::Range;

use super::command::Subject;
use super::diary::Reservation;
use super::ending::Ending;
use super::floor::FloorPlan;
use super::ids::{OfferNo, PartyId, TableId, TableNo, VisitNo};
use super::refusal::Refusal;
use super::room::{Quote, Room};
use crate::booking::BookingOutcome;
use crate::engine;
use crate::notification::Stamp;
use crate::values::{Id, Time};
use crate::wire::warnings;

pub type Step<'a> = engine::Step<'a, Outcome>;

#[derive(Debug)]
pub enum Outcome {
    Configured {
        version: i64,
        warning: Option<String>,
    },
    Queued {
        visit: VisitRef,
        size: u32,
        position: Option<usize>,
        quote: Option<Quote>,
        warning: Option<String>,
    },
    Offered {
        visit: VisitRef,
        size: u32,
        expires_at: Time,
        cause: Option<Cause>,
        warning: Option<String>,
        /// The wait that has ended, by own times, if the log's would give another.
        waited_seconds: Option<i32>,
    },
    Extended {
        visit: VisitRef,
        expires_at: Time,
        cause: Option<Cause>,
    },
    /// `booked_for` is the start of the party's reservation, if it was still expected.
    Seated {
        visit: VisitRef,
        size: u32,
        booked_for: Option<Time>,
        /// Only a party that another's snapshot has moved has a cause.
        cause: Option<Cause>,
        waited_seconds: Option<i32>,
        warning: Option<String>,
    },
    Withdrawn {
        visit: VisitRef,
        cause: Option<Cause>,
    },
    Cancelled {
        visit: VisitRef,
        cause: Option<Cause>,
    },
    Finished {
        visit: VisitRef,
        cause: Option<Cause>,
    },
    Expired {
        visit: VisitRef,
        is_requeued: bool,
        cause: Option<Cause>,
    },
    Arrived {
        visit: VisitRef,
        size: u32,
        warning: Option<String>,
    },
    /// The details of a party that is here have changed. It has a new stamp if its phone has.
    Corrected {
        visit: VisitRef,
        size: u32,
        link_stamp: Option<Stamp>,
        warning: Option<String>,
    },
    Unchanged {
        party: PartyId,
        warning: Option<String>,
    },
    Resized {
        visit: VisitRef,
        size: u32,
        warning: Option<String>,
    },
    Swapped {
        party: PartyId,
        other: PartyId,
        warning: Option<String>,
    },
    Replied {
        party: PartyId,
    },
    /// Another outcome, which takes back an ending, or replaces the size with which a meal was counted.
    Correction {
        outcome: Box<Outcome>,
        undoes: Option<Ending>,
        counted_size: Option<u32>,
    },
    PutBack {
        visit: VisitRef,
        size: u32,
        cause: Option<Cause>,
    },
    Texted {
        visit: VisitRef,
        expires_at: Time,
    },
    Undelivered {
        party: PartyId,
        assignment_id: Option<Id>,
        reason: Option<Id>,
    },
    TextSent {
        party: PartyId,
        assignment_id: Option<Id>,
    },
    Reserved {
        reservation: ReservationRef,
        cause: Option<Cause>,
        warning: Option<String>,
    },
    ReservationCancelled {
        reservation: ReservationRef,
        cause: Option<Cause>,
    },
    Reminded(ReservationRef),
    Confirmed(ReservationRef),
    NoShow(ReservationRef),
    Availability {
        size: u32,
        times: Vec<Time>,
    },
    Suggested(Vec<(PartyId, TableId)>),
    CodeSent {
        expires_at: Time,
    },
    /// The span ends at the last start that would do.
    AlertRequested {
        party: PartyId,
        size: u32,
        span: Range<Time>,
    },
    Alerted {
        party: PartyId,
        size: u32,
        starts_at: Time,
    },
    Deposit {
        party: PartyId,
        outcome: BookingOutcome<()>,
    },
    GuestForgotten,
    TableBlocked {
        table: TableRef,
        span: Option<Range<Time>>,
        warning: Option<String>,
    },
    TableUnblocked {
        table: TableRef,
        span: Option<Range<Time>>,
        warning: Option<String>,
    },
    TableSetAside(TableRef),
    TableReset(TableRef),
    Paused,
    Resumed,
    Removed,
    LinePaused,
    LineResumed,
    Closed,
    Opened,
    Rejected {
        refusal: Refusal,
        subject: Subject,
    },
}

/// Why something happened, where that is not the usual reason. The variant's name is the published `code`.
#[derive(Clone, Copy, Debug, PartialEq, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Cause {
    Abandoned,
    /// A host has made the offer.
    Called,
    Changed,
    Closed,
    /// Another party has sat down at a group that has this one's table.
    Displaced,
    /// Another system says that the meal is over.
    Finished,
    /// A host has withdrawn the offer, or removed the party.
    Host,
    Moved,
    /// Another system has moved the booking to a time that has passed.
    Passed,
    /// Another system says that the party is expected after all.
    Rebooked,
    Removed,
    /// The party that had taken its table turns out not to sit there.
    Restored,
    Resumed,
    /// Another party has taken its table, and left its own.
    Swapped,
    Undelivered,
    /// Another system has taken back that the party sat down.
    Undone,
    /// The reservation's deposit was not paid in time.
    Unpaid,
}

/// A visit's party, with its table and offer at one moment.
#[derive(Debug)]
pub struct VisitRef {
    pub party: PartyId,
    pub table: Option<TableRef>,
    pub offer: Option<OfferNo>,
}

#[derive(Debug)]
pub struct TableRef {
    pub id: TableId,
    /// This is empty for a single table.
    pub members: Vec<TableId>,
}

#[derive(Debug)]
pub struct ReservationRef {
    pub party: PartyId,
    pub size: u32,
    pub table: Option<TableRef>,
    pub span: Range<Time>,
    pub link_stamp: Stamp,
}

impl Outcome {
    pub fn correcting(self, undoes: Option<Ending>, counted_size: Option<u32>) -> Self {
        if undoes.is_none() && counted_size.is_none() {
            return self;
        }
        Self::Correction { outcome: Box::new(self), undoes, counted_size }
    }

    /// Adds a sentence to the warning of a reservation or a seating.
    pub fn with_warning(mut self, sentence: Option<String>) -> Self {
        if let Self::Reserved { warning, .. } | Self::Seated { warning, .. } = &mut self {
            warnings::add(warning, sentence);
        }
        self
    }
}

impl VisitRef {
    pub fn of(room: &Room, number: VisitNo) -> Self {
        let visit = &room[number];
        Self {
            party: visit.party_id.clone(),
            table: visit.stage.table().map(|table| TableRef::of(room.plan(), table)),
            offer: visit.offer().map(|offer| offer.number),
        }
    }
}

impl TableRef {
    pub fn of(plan: &FloorPlan, table: TableNo) -> Self {
        let members = if plan.is_group(table) { plan.member_ids(table) } else { Vec::new() };
        Self { id: plan[table].id.clone(), members }
    }
}

impl ReservationRef {
    pub fn of(plan: &FloorPlan, reservation: &Reservation) -> Self {
        Self {
            party: reservation.party_id.clone(),
            size: reservation.size,
            table: reservation.table.map(|table| match reservation.is_private() {
                true => TableRef { id: plan[table].id.clone(), members: reservation.private_tables.clone() },
                false => TableRef::of(plan, table),
            }),
            span: reservation.span(),
            link_stamp: reservation.link_stamp,
        }
    }
}
