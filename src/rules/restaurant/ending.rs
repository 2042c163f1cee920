//! Why a visit or a reservation is over.

/// The names are published and stored.
#[derive(Clone, Copy, Debug, PartialEq, strum::EnumString, strum::FromRepr, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Ending {
    /// The party gave up waiting.
    Left,
    /// The restaurant took the party out of the line.
    Removed,
    /// Its hold ran out.
    Lapsed,
    Closed,
    /// It had waited for as long as anybody may.
    TimedOut,
    Finished,
    /// The reservation was cancelled.
    Cancelled,
    /// The reservation's party did not come.
    NoShow,
    /// The reservation's deposit was not paid in time.
    Unpaid,
}
