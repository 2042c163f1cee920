//! The details of a booking, in a form that can be kept after it has ended and compared with a later row.

use xxhash_rust::xxh3::xxh3_64;

use super::diary::Reservation;
use super::profile::Profile;
use crate::values::{Id, Phone, Time};

/// The details of a booking, one by one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Marks {
    pub size: Option<u32>,
    pub starts_at: Option<Time>,
    pub ends_at: Option<Time>,
    pub name: Option<Mark>,
    pub phone: Option<Mark>,
    pub needs: Mark,
    /// This covers the notes, the tags and the email.
    pub profile: Mark,
}

/// A hash that is long enough to show an edit, and too short to tell who the guest is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Mark(pub u32);

impl Marks {
    pub fn without_guest(self) -> Self {
        Self { name: None, phone: None, profile: Mark::of_profile(&Profile::NONE), ..self }
    }
    pub fn of(booking: &Reservation) -> Self {
        Self {
            size: Some(booking.size),
            starts_at: Some(booking.starts_at),
            ends_at: booking.has_own_end.then_some(booking.ends_at),
            name: booking.name.as_deref().map(Mark::of),
            phone: booking.phone.map(Mark::of_phone),
            needs: Mark::of_needs(&booking.needs),
            profile: Mark::of_profile(&booking.profile),
        }
    }
}

impl Mark {
    const BITS: u32 = 20;

    pub fn of(text: &str) -> Self {
        Self((xxh3_64(text.as_bytes()) >> (u64::BITS - Self::BITS)) as u32)
    }

    pub fn of_phone(phone: Phone) -> Self {
        Self::of(&phone.e164())
    }

    pub fn of_profile(Profile { notes, tags, email, .. }: &Profile) -> Self {
        Self::of(
            &[notes.as_deref().unwrap_or_default(), &tags.join(","), email.as_deref().unwrap_or_default()].join("\n"),
        )
    }

    pub fn of_needs(needs: &[Id]) -> Self {
        Self::of(&needs.join(","))
    }
}
