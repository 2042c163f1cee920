//! One party's visit, from the door until it leaves.

use std::ops::Range;

use crate::notification::{self, Stamp};
use crate::rules::restaurant::ending::Ending;
use crate::rules::restaurant::ids::{OfferNo, PartyId, ReservationNo, TableId, TableNo, VisitNo};
use crate::rules::restaurant::origin::Origin;
use crate::rules::restaurant::profile::Profile;
use crate::rules::restaurant::settings::ReservationPolicy;
use crate::values::{Id, Phone, Time};
use crate::wire::{Datum, derive};

/// Nobody waits for longer, so a party that is still in line then has gone.
const MAX_WAIT_SECONDS: u32 = 6 * 3600;

/// Returns when the wait of a party that has joined at this time ends by itself.
pub fn wait_ends_at(joined_at: Time) -> Time {
    joined_at.plus_seconds(MAX_WAIT_SECONDS)
}

#[derive(Debug)]
pub struct Visit {
    pub party_id: PartyId,
    pub size: u32,
    pub phone: Option<Phone>,
    pub name: Option<Box<str>>,
    pub joined_at: Time,
    /// The own time of the event by which it joined or, once it is seated, first sat down.
    pub own_since: Option<Time>,
    /// When it last changed.
    pub touched_at: Time,
    /// When its guest was last texted about it.
    pub texted_at: Option<Time>,
    /// Whether its wait has ended, by an offer or a seating. A wait is measured once.
    pub was_called: bool,
    /// How long that wait was, if it was one in line.
    pub waited_seconds: Option<u32>,
    /// Whether it has had its second chance.
    pub was_requeued: bool,
    pub stage: Stage,
    /// The wait that it was first told of.
    pub quote: Option<Quote>,
    /// Only a visit that has ended has this.
    pub ending: Option<Ending>,
    /// The meal that it was having when it ended. If it is put back, it has this until it sits again.
    pub ended_meal: Option<Box<EndedMeal>>,
    details: Option<Box<VisitDetails>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stage {
    Waiting,
    Notified(Offer),
    Seated { table: TableNo, since: Time },
}

/// A table that is held for a party.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Offer {
    pub number: OfferNo,
    pub table: TableNo,
    pub expires_at: Time,
    pub is_confirmed: bool,
}

/// What only some visits have. It is kept apart, so that the others take little memory.
#[derive(Clone, Debug, PartialEq)]
pub struct VisitDetails {
    pub needs: Vec<Id>,
    /// The reservation that the party came with.
    pub reservation: Option<ReservationNo>,
    /// That reservation leaves the diary when the party sits down or goes, so this is kept for undoing either.
    pub booked_as: Option<Box<BookedAs>>,
    /// The stamp of that reservation's link, which goes on working.
    pub link_stamp: Option<Stamp>,
    /// When it has said that it will leave.
    pub stays_until: Option<Time>,
    /// Whether any text has failed for good to reach it.
    pub is_undelivered: bool,
    /// Its last offer, if that ran out with no answer.
    pub lapsed_offer: Option<OfferNo>,
    /// Why the text of its latest offer has not reached it.
    pub text_failure: Option<TextFailure>,
    /// The own time of the event that last moved it to another table.
    pub own_moved_at: Option<Time>,
    /// The rules do not call it before this time, since its coming was reported late or its offer was just taken back.
    pub held_back_until: Option<Time>,
    /// Whether a host has taken its last offer back.
    pub was_withdrawn: bool,
    /// When it says that it came, if that is well before the log has it.
    pub came_at: Option<Time>,
    pub profile: Profile,
}

/// A reservation as it was when its party came.
#[derive(Clone, Debug, PartialEq)]
pub struct BookedAs {
    pub span: Range<Time>,
    pub has_own_end: bool,
    pub table: Option<TableId>,
    pub is_table_chosen: bool,
    pub wants_all_tables: bool,
    pub private_tables: Vec<TableId>,
    pub origin: Origin,
}

#[derive(Clone, Debug, PartialEq)]
pub struct EndedMeal {
    pub table: TableId,
    pub since: Time,
}

/// A likely wait, and a range that holds about four waits in five.
#[derive(Clone, Copy, Debug, PartialEq, Datum!)]
pub struct Quote {
    pub seconds: u32,
    pub min_seconds: u32,
    pub max_seconds: u32,
}

/// The names are stored.
#[derive(Clone, Copy, Debug, PartialEq, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum TextFailure {
    Temporary,
    /// No text will reach the party, so only the host calls it from now on.
    Final,
}

impl VisitDetails {
    pub const NONE: Self = Self {
        needs: Vec::new(),
        reservation: None,
        booked_as: None,
        link_stamp: None,
        stays_until: None,
        is_undelivered: false,
        lapsed_offer: None,
        text_failure: None,
        own_moved_at: None,
        held_back_until: None,
        was_withdrawn: false,
        came_at: None,
        profile: Profile::NONE,
    };
}

impl Visit {
    /// Makes a visit that has just joined the line.
    pub fn new(party_id: PartyId, size: u32, now: Time, details: VisitDetails) -> Self {
        Self {
            party_id,
            size,
            phone: None,
            name: None,
            joined_at: now,
            own_since: None,
            touched_at: now,
            texted_at: None,
            was_called: false,
            waited_seconds: None,
            was_requeued: false,
            stage: Stage::Waiting,
            quote: None,
            ending: None,
            ended_meal: None,
            details: (details != VisitDetails::NONE).then(|| Box::new(details)),
        }
    }

    pub fn details(&self) -> &VisitDetails {
        static NONE: VisitDetails = VisitDetails::NONE;
        self.details.as_deref().unwrap_or(&NONE)
    }

    pub fn details_mut(&mut self) -> &mut VisitDetails {
        self.details.get_or_insert_with(|| Box::new(VisitDetails::NONE))
    }

    pub(super) fn take_details(&mut self) -> Option<Box<VisitDetails>> {
        self.details.take()
    }

    /// Returns the stamp that its guest's link is signed with.
    pub fn link_stamp(&self, number: VisitNo) -> Stamp {
        self.details().link_stamp.unwrap_or_else(|| own_stamp(number, self.joined_at))
    }

    pub fn offer(&self) -> Option<Offer> {
        if let Stage::Notified(offer) = self.stage { Some(offer) } else { None }
    }

    pub fn is_seated(&self) -> bool {
        matches!(self.stage, Stage::Seated { .. })
    }

    /// Whether it keeps its place in line and gets no offer from the rules.
    pub fn is_passed_over(&self) -> bool {
        self.details().text_failure == Some(TextFailure::Final) || self.details().held_back_until.is_some()
    }

    /// Returns the own time at which it sat down at its present table, or else at an earlier one.
    pub fn own_seated_at(&self) -> Option<Time> {
        self.details().own_moved_at.or(self.own_since).filter(|_| self.is_seated())
    }

    /// Whether the host should know that texts are not reaching it.
    pub fn has_missed_a_text(&self) -> bool {
        self.details().text_failure.is_some() || self.details().is_undelivered
    }

    /// Forgets what became of its last offer, which now has no bearing on its place.
    pub fn forget_last_offer(&mut self) {
        if let Some(details) = &mut self.details {
            details.lapsed_offer = None;
            details.text_failure = None;
            details.was_withdrawn = false;
        }
    }

    /// Whether a visit that has ended can go on.
    pub fn can_be_put_back(&self, now: Time) -> bool {
        self.ended_meal.is_some() || now < wait_ends_at(self.joined_at)
    }

    pub fn end_holding_back(&mut self) {
        if let Some(details) = &mut self.details {
            details.held_back_until = None;
        }
    }

    /// Returns when a party that holds a table, or sits at it, is likely to have left. That is always after `now`.
    pub fn likely_leaves_at(&self, policy: &ReservationPolicy, now: Time) -> Time {
        let since = if let Stage::Seated { since, .. } = self.stage { since } else { now };
        let usual = since.plus_seconds(policy.turn_seconds(self.size));
        self.details().stays_until.unwrap_or(usual).max(now.plus_ms(1))
    }
}

/// Makes the stamp of a walk-in's link. The time alone would not do, since one id can join twice within a millisecond.
pub fn own_stamp(number: VisitNo, joined_at: Time) -> Stamp {
    notification::fresh_stamp(number.0.get(), &joined_at.ms().to_le_bytes())
}

impl Stage {
    pub fn table(self) -> Option<TableNo> {
        match self {
            Self::Waiting => None,
            Self::Notified(Offer { table, .. }) | Self::Seated { table, .. } => Some(table),
        }
    }
}
