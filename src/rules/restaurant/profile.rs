//! What the staff know of a party besides its name. None of it bears on who gets a table, and no outcome has it.

use crate::values::{Id, Time};

/// Of a guest's earlier texts, no more than this is kept.
const MAX_EARLIER_BYTES: usize = 500;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Profile {
    pub notes: Option<Id>,
    pub tags: Vec<Id>,
    pub email: Option<Id>,
    /// The guest's last texts that were neither a yes nor a no.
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

impl Message {
    /// A second text must not hide the first, which the host may not have read.
    pub fn after(earlier: Option<&Self>, text: &Id, at: Time) -> Self {
        let text = match earlier.map(|it| &it.text) {
            Some(earlier) if earlier.ends_with(text.as_str()) => earlier.clone(),
            Some(earlier) if earlier.len() <= MAX_EARLIER_BYTES => format!("{earlier} · {text}").into(),
            _ => text.clone(),
        };
        Self { text, at }
    }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_second_text_follows_the_first_and_a_repeat_does_not() {
        let texts = ["Running late", "We need a high chair", "We need a high chair"].map(Id::from);
        let all = texts.iter().fold(None, |earlier, text| Some(Message::after(earlier.as_ref(), text, Time::EPOCH)));
        assert_eq!(all.unwrap().text, "Running late · We need a high chair");
    }
}
