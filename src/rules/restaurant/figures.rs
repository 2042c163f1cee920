//! Counts an evening from its outcomes. The host stand and the metrics both count with this.
//!
//! An outcome that corrects an earlier one says so itself, in `undoes` or `counted_size`. So each is counted alone, and
//! a sum is right however the mistakes were put right.

use super::ending::Ending;
use super::published::{RestaurantOutcome, kinds};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Figure {
    Joins,
    /// The parties that sat down, each once however often it moved.
    Seatings,
    /// The guests in those parties.
    Covers,
    /// The parties that gave up waiting.
    WalkAways,
    /// The holds that ran out.
    Expiries,
    /// The reservations whose parties never came.
    NoShows,
    /// The reservations that were cancelled.
    Cancellations,
}

/// Tells `add` by how much an outcome changes each figure.
pub fn count(outcome: &RestaurantOutcome, mut add: impl FnMut(Figure, i64)) {
    let size = outcome.size.map_or(0, i64::from);
    match (outcome.kind.as_str(), outcome.counted_size) {
        (kinds::SEATED | kinds::RESIZED | kinds::CORRECTED, Some(counted)) => {
            add(Figure::Covers, size - i64::from(counted))
        }
        // The party turns out not to have sat down.
        (_, Some(counted)) => {
            add(Figure::Seatings, -1);
            add(Figure::Covers, -i64::from(counted));
        }
        _ => {}
    }
    // With a code, these are not what their plain names say: a swap is no seating, and closing is no walk-away.
    match (outcome.kind.as_str(), outcome.code.is_some()) {
        (kinds::QUEUED, _) => add(Figure::Joins, 1),
        (kinds::SEATED, false) if outcome.counted_size.is_none() => {
            add(Figure::Seatings, 1);
            add(Figure::Covers, size);
        }
        (kinds::CANCELLED, false) => add(Figure::WalkAways, 1),
        (kinds::EXPIRED, _) => add(Figure::Expiries, 1),
        (kinds::NO_SHOW, _) => add(Figure::NoShows, 1),
        (kinds::RESERVATION_CANCELLED, _) if matches!(outcome.code.as_deref(), None | Some("closed")) => {
            add(Figure::Cancellations, 1)
        }
        _ => {}
    }
    match outcome.undoes.as_ref().and_then(|ending| ending.parse().ok()) {
        Some(Ending::Left) => add(Figure::WalkAways, -1),
        Some(Ending::Lapsed) => add(Figure::Expiries, -1),
        Some(Ending::NoShow) => add(Figure::NoShows, -1),
        Some(Ending::Cancelled) => add(Figure::Cancellations, -1),
        _ => {}
    }
}
