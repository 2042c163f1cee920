//! Reads what has become of a reservation from the words that booking systems and staff use for it.

use std::collections::HashMap;
use std::sync::LazyLock;

use super::words::{key, quoted};

/// The `status` of a `sync_reservation`.
#[derive(Clone, Copy, Debug, PartialEq, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Status {
    Booked,
    Arrived,
    Seated,
    Finished,
    NoShow,
    Cancelled,
}

/// The words of the last list are for something that is not a booking yet.
const WORDS: [(Option<Status>, &str); 7] = [
    (
        Some(Status::Booked),
        // To a booking system, "not confirmed" is a booking whose guest has yet to answer a reminder.
        "booked, confirmed, reconfirmed, guest confirmed, not confirmed, unconfirmed, reserved, expected, accepted, \
         approved, active, upcoming, ok, left message, no answer, late, running late",
    ),
    (Some(Status::Arrived), "arrived, all arrived, partially arrived, checked in, here, in house"),
    (Some(Status::Seated), "seated, partially seated, dining, appetizer, entree, dessert, check dropped"),
    (
        Some(Status::Finished),
        "finished, assumed finished, done, complete, completed, left, departed, checked out, check out",
    ),
    (Some(Status::NoShow), "no show, no showed, did not show, did not arrive"),
    (
        Some(Status::Cancelled),
        "cancelled, canceled, cancel, cancellation, cxl, late cancel, late cancellation, guest cancelled, \
         guest canceled, declined, rejected, deleted, void",
    ),
    (
        None,
        "waitlist, waitlisted, waiting, waiting list, pending, enquiry, inquiry, request, requested, tentative, \
         provisional, hold, on hold, draft, tbc, tbd",
    ),
];

static USUAL: LazyLock<HashMap<String, Option<Status>>> = LazyLock::new(|| {
    WORDS.into_iter().flat_map(|(status, words)| words.split(',').map(move |word| (key(word), status))).collect()
});

impl Status {
    /// Reads a word, by the user's meanings before the usual ones. It returns `None` if its row is to be left out.
    pub fn read(word: &str, meanings: &[(String, Option<Self>)]) -> Result<Option<Self>, String> {
        let name = key(word);
        // A symbol such as a tick has no key, and must be given exactly.
        let is_meant = |given: &str| given == word || (!name.is_empty() && key(given) == name);
        if let Some((_, status)) = meanings.iter().rfind(|(given, _)| is_meant(given)) {
            return Ok(*status);
        }
        let fault = match USUAL.get(&name) {
            Some(Some(status)) => return Ok(Some(*status)),
            Some(None) => "is not a booking yet",
            None if name.starts_with("cancelledby") || name.starts_with("canceledby") => {
                return Ok(Some(Self::Cancelled));
            }
            None => "is not known",
        };
        Err(format!(
            "the status {} {fault}; say what it means with --status {}, or with arrived, seated, finished, no_show, \
             cancelled or skip",
            quoted(word),
            quoted(&format!("{word:.30}=booked"))
        ))
    }

    /// Returns whether the party no longer needs a table.
    pub fn is_over(self) -> bool {
        matches!(self, Self::Finished | Self::NoShow | Self::Cancelled)
    }
}
