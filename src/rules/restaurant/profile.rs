//! What the staff know of a party besides its name. None of it bears on who gets a table, and no outcome has it.

use crate::values::{Id, Time};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Profile {
    pub notes: Option<Id>,
    pub tags: Vec<Id>,
    pub email: Option<Id>,
    /// The guest's last text that was neither a yes nor a no.
    pub message: Option<Message>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Message {
    pub text: Id,
    pub at: Time,
}

/// What an event says of a profile. What it leaves out stays, and what it gives blank is cleared.
#[derive(Debug, Default, PartialEq)]
pub struct ProfileChange {
    pub notes: Option<Id>,
    pub tags: Option<Vec<Id>>,
    pub email: Option<Id>,
}

impl Profile {
    pub const NONE: Self = Self { notes: None, tags: Vec::new(), email: None, message: None };

    #[must_use]
    pub fn with(self, change: &ProfileChange) -> Self {
        let newer = |new: &Option<Id>, old| new.clone().or(old).filter(|text| !text.trim().is_empty());
        Self {
            notes: newer(&change.notes, self.notes),
            tags: change.tags.clone().unwrap_or(self.tags),
            email: newer(&change.email, self.email),
            message: self.message,
        }
    }
}
