//! The number by which a booking's tickets refer to their show.

/// A show's number. Unlike its id, it is never given twice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ShowNo(pub u64);
