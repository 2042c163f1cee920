//! How a party has come to the restaurant.

use crate::values::Time;

/// How and when a reservation was made. No change of the reservation changes this.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Origin {
    pub source: Source,
    /// Format 3 and earlier did not store this.
    pub booked_at: Option<Time>,
}

/// The names are published and stored.
#[derive(Clone, Copy, Debug, Default, PartialEq, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Source {
    /// The party has joined the line.
    Line,
    /// It was seated without joining.
    WalkIn,
    /// The staff or another system have booked it.
    #[default]
    Booking,
    /// Its guest has booked it alone.
    Online,
}
