//! The names and numbers of a restaurant's things. An id comes from an event and can be used again,
//! whereas a number is given by the rules, and only once.

use std::num::NonZeroU64;

use crate::values::id_type;

id_type! {
    /// The id that events know a party by, whether it walks in or has a reservation.
    PartyId
}

id_type! {
    /// The id of a table, or of a group of joined tables such as `T1+T2`.
    TableId
}

/// A table's place in the present floor plan. The groups follow the single tables.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TableNo(pub u16);

/// A visit's number, which also gives the order of the line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct VisitNo(pub NonZeroU64);

/// This is behind every party's number.
const AFTER_ALL: NonZeroU64 = NonZeroU64::new(1 << 62).unwrap();

impl VisitNo {
    /// Numbers a party that has yet to join. It is last in line, and has the seed of the number that it would get.
    pub fn stand_in_for(serial: u64) -> Self {
        Self(AFTER_ALL | serial)
    }

    /// Returns the seed of the party's quotes, so that it is told the same wait before and after it joins.
    pub fn seed(self) -> u64 {
        self.0.get() % AFTER_ALL
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ReservationNo(pub u64);

/// An offer's number, which ends its published `assignment_id`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct OfferNo(pub u64);

impl TableNo {
    pub fn index(self) -> usize {
        self.0.into()
    }
}
