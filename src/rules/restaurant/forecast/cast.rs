//! The parties that a forecast plays. Each is one bit, so that a table chooses among them in a few instructions.

use smallvec::SmallVec;

use super::experience::{Experience, Patience, SIZES_KEPT};
use super::{Seconds, seconds_from};
use crate::rules::restaurant::choosing::Chooser;
use crate::rules::restaurant::floor::{FloorPlan, Want};
use crate::rules::restaurant::ids::TableNo;
use crate::rules::restaurant::room::WaitingParty;

/// Only so many of the other parties in line are played.
pub const MAX_AHEAD: usize = 48;
/// A later party that is larger is left out.
const LARGEST_NEWCOMER: usize = 16;

/// A set of parties. The lowest bits are those in line, in their order, and the rest are newcomers.
pub type Parties = u128;
const _: () = assert!(MAX_AHEAD + 1 + SIZES_KEPT < Parties::BITS as usize);

pub struct Cast<'a> {
    pub in_line: Vec<Member>,
    /// The place in line of the party that is quoted.
    pub quoted: usize,
    /// The sizes of the parties that may join later, which are those of the latest to have joined.
    pub newcomers: &'a [u32],
    by_want: SmallVec<[(Want, Parties); 16]>,
}

pub struct Member {
    pub want: Want,
    /// No later party passes it after this.
    pub ages_at: Seconds,
    pub waited: Seconds,
    /// The share of parties that wait for that long. It is 0 for a party that does not give up.
    pub share_still_here: f32,
    pub own_table: Option<TableNo>,
}

/// The parties that one kind of table suits.
#[derive(Clone, Copy)]
pub struct Takers {
    pub all: Parties,
    /// Those that leave no seat empty.
    pub exact: Parties,
}

impl<'a> Cast<'a> {
    /// `line` is in the order in which it will be served.
    pub fn new(
        line: &[WaitingParty],
        quoted: usize,
        present: Chooser<'_>,
        experience: &'a Experience,
        patience: &Patience,
    ) -> Self {
        let mut by_want = SmallVec::<[(Want, Parties); 16]>::new();
        let newcomers = if present.is_closed { &[] } else { experience.latest_sizes() };
        let mut by_size = [0; LARGEST_NEWCOMER + 1];
        for (place, size) in (line.len()..).zip(newcomers) {
            if let Some(parties) = by_size.get_mut(*size as usize) {
                *parties |= only(place);
            }
        }
        for (place, party) in line.iter().enumerate() {
            match by_size.get_mut(party.want.size as usize).filter(|_| party.want.needs == 0) {
                Some(parties) => *parties |= only(place),
                None => by_want.push((party.want, only(place))),
            }
        }
        let plain = (0..).zip(by_size).filter(|(_, parties)| *parties != 0);
        by_want.extend(plain.map(|(size, parties)| (Want { size, needs: 0 }, parties)));
        let mut in_line = Vec::from_iter(line.iter().map(|party| Member::new(*party, present, patience)));
        in_line[quoted].share_still_here = 0.0;
        Self { in_line, quoted, newcomers, by_want }
    }

    pub fn size_of(&self, party: usize) -> u32 {
        self.in_line.get(party).map_or_else(|| self.newcomers[party - self.in_line.len()], |member| member.want.size)
    }

    pub fn by_want(&self) -> &[(Want, Parties)] {
        &self.by_want
    }

    pub fn takers_of(&self, plan: &FloorPlan, table: TableNo) -> Takers {
        let mut takers = Takers { all: 0, exact: 0 };
        for &(want, parties) in self.by_want.iter().filter(|(want, _)| plan.suits(table, *want)) {
            takers.all |= parties;
            takers.exact |= if want.size == plan[table].capacity { parties } else { 0 };
        }
        takers
    }
}

impl Member {
    fn new(party: WaitingParty, present: Chooser<'_>, patience: &Patience) -> Self {
        let waited = seconds_from(party.joined_at, present.now);
        let ages_at = seconds_from(present.now, party.joined_at.plus_seconds(present.settings.aging_seconds));
        let own_table = present.reservation_of(party).and_then(|own| {
            own.table
                .filter(|table| present.now < own.ends_at && own.fits(present.room.plan(), *table, party.want.size))
        });
        Self {
            want: party.want,
            ages_at: if present.has_priority(party) { Seconds::MIN } else { ages_at },
            waited,
            share_still_here: if party.reservation.is_none() { patience.share_after(waited) } else { 0.0 },
            own_table,
        }
    }
}

pub fn only(party: usize) -> Parties {
    1 << party
}

/// Returns the parties whose places are before this one.
pub fn before(party: usize) -> Parties {
    only(party) - 1
}

pub fn first_of(parties: Parties) -> Option<usize> {
    (parties != 0).then(|| parties.trailing_zeros() as usize)
}
