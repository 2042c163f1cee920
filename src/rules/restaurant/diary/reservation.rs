//! One reservation.

use std::ops::Range;

use crate::notification::Stamp;
use crate::rules::restaurant::floor::FloorPlan;
use crate::rules::restaurant::ids::{PartyId, TableId, TableNo};
use crate::rules::restaurant::origin::Origin;
use crate::rules::restaurant::profile::Profile;
use crate::values::{Id, Phone, Time};

#[derive(Clone, Default, PartialEq)]
pub struct Reservation {
    pub party_id: PartyId,
    pub size: u32,
    pub phone: Option<Phone>,
    pub name: Option<Id>,
    pub needs: Vec<Id>,
    pub starts_at: Time,
    pub ends_at: Time,
    /// Whether an event gave its end, so that it keeps its length when it moves.
    pub has_own_end: bool,
    /// An overbooking has no table.
    pub table: Option<TableNo>,
    /// The table that an event has named. The reservation keeps that, or gets it as soon as it can.
    pub chosen_table: Option<TableId>,
    pub remind_at: Option<Time>,
    /// This is `None` once its party has arrived.
    pub no_show_at: Option<Time>,
    /// Whether a text has failed to reach its phone.
    pub is_undelivered: bool,
    /// Its guest's link is signed with this.
    pub link_stamp: Stamp,
    pub profile: Profile,
    /// Whether it is a private party that takes every table with what it needs.
    pub wants_all_tables: bool,
    /// The single tables of a private party, in floor order. Its `table` is one of them.
    pub private_tables: Vec<TableId>,
    /// Whether its table is blocked, or has a party that is likely to stay too long, and no other could be found.
    pub is_stranded: bool,
    /// Whether its guest has said that they will come.
    pub is_confirmed: bool,
    /// Its start before the last change of time.
    pub moved_from: Option<Time>,
    /// When its guest was last texted about it.
    pub texted_at: Option<Time>,
    pub origin: Origin,
}

impl Reservation {
    pub fn span(&self) -> Range<Time> {
        self.starts_at..self.ends_at
    }

    /// Whether its party has yet to arrive.
    pub fn is_expected(&self) -> bool {
        self.no_show_at.is_some()
    }

    pub fn is_private(&self) -> bool {
        !self.private_tables.is_empty()
    }

    /// Whether a table of its own is large enough for its party as that has come.
    pub fn fits(&self, plan: &FloorPlan, table: TableNo, size: u32) -> bool {
        self.is_private() || size <= plan[table].capacity
    }

    /// Returns the table that it has chosen, unless it has that or the floor has not.
    pub fn missed_table(&self, plan: &FloorPlan) -> Option<TableNo> {
        plan.find(self.chosen_table.as_ref()?).filter(|chosen| Some(*chosen) != self.table)
    }

    pub(super) fn is_unsettled(&self, plan: &FloorPlan) -> bool {
        self.is_expected() && (self.table.is_none() || self.is_stranded) || self.missed_table(plan).is_some()
    }

    pub(super) fn deadline(&self) -> Option<Time> {
        self.no_show_at.map(|no_show_at| self.remind_at.unwrap_or(no_show_at))
    }
}
