//! Tells whether a row and a booking are for the same guest.

use crate::rules::restaurant::diary::Reservation;
use crate::values::{Id, Phone};

#[derive(PartialEq)]
pub struct Guest {
    phone: Option<Id>,
    name: Option<String>,
}

/// What a booking can be looked up by.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Clue {
    Phone(Id),
    Name(String),
    /// It has neither.
    Nobody,
    /// Every booking has this clue.
    Anybody,
}

impl Guest {
    pub fn new(phone: Option<Phone>, name: Option<&str>) -> Self {
        let name = name.map(|name| Vec::from_iter(name.split_whitespace()).join(" ").to_lowercase());
        Self { phone: phone.map(|phone| phone.e164().as_str().into()), name }
    }

    pub fn of(booking: &Reservation) -> Self {
        Self::new(booking.phone, booking.name.as_deref())
    }

    pub fn is_nobody(&self) -> bool {
        self.phone.is_none() && self.name.is_none()
    }

    pub fn clues(&self) -> Vec<Clue> {
        if self.is_nobody() {
            return vec![Clue::Nobody];
        }
        self.phone.clone().map(Clue::Phone).into_iter().chain(self.name.clone().map(Clue::Name)).collect()
    }

    /// Whether the two have a phone or a name in common, and do not differ in the other.
    pub fn agrees_with(&self, other: &Self) -> bool {
        let comparisons = self.compare(other);
        comparisons.contains(&Some(true)) && !comparisons.contains(&Some(false))
    }

    /// Whether the two differ in a phone or a name, by more than a slip, and have neither in common.
    pub fn is_other_than(&self, other: &Self) -> bool {
        let comparisons = self.compare(other);
        comparisons.contains(&Some(false)) && !comparisons.contains(&Some(true)) && !self.may_be_misspelt(other)
    }

    pub fn may_be_misspelt(&self, other: &Self) -> bool {
        let have_phones = self.phone.is_some() && other.phone.is_some();
        let names = self.name.as_ref().zip(other.name.as_ref());
        !have_phones && names.is_none_or(|(one, other)| strsim::osa_distance(one, other) <= one.len().min(8) / 3)
    }

    /// Says whether the phones are the same, and whether the names are, where both guests have one.
    fn compare(&self, other: &Self) -> [Option<bool>; 2] {
        [
            self.phone.as_ref().zip(other.phone.as_ref()).map(|(one, other)| one == other),
            self.name.as_ref().zip(other.name.as_ref()).map(|(one, other)| one == other),
        ]
    }
}
