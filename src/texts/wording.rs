//! What a rule set tells the senders about its texts.

use super::claims::{Claim, Claims};
use super::facts::Facts;
use super::links::Page;
use crate::notification::Notification;
use crate::wire::Payload;
use crate::wire::checks::{self, Checked};

/// Only the catalogue is needed. By default a text has no link, is never dropped as untrue, and
/// is not reported on.
pub trait Wording: Sync {
    /// Returns the rule set's built-in messages, in the format that `catalogue.rs` describes.
    fn catalogue(&self) -> &'static str;

    /// Returns the values of the catalogue's variables. By default they are the details of the text's subject.
    fn facts(&self, text: &Notification) -> Checked<Facts> {
        let details = &checks::needed("subject", text.subject.as_ref())?.details;
        let facts = Facts::at(text.starts_at.unwrap_or(text.expires_at));
        Ok(details.iter().fold(facts, |facts, detail| facts.name(&detail.name, Some(&detail.value))))
    }

    /// Returns the page that a kind of text links to.
    fn page(&self, _kind: &str) -> Option<Page> {
        None
    }

    /// Returns `None` for a text that nothing can make untrue, such as one of a cancellation or a refund.
    fn claim(&self, _text: &Notification) -> Option<Claim> {
        None
    }

    /// Notes what one of the rule set's outcomes claims, or makes untrue.
    fn note_outcome(&self, _outcome: Payload<'_>, _claims: &mut Claims) {}

    /// Whether the rules take `report_undelivered` and `report_sent`, so that senders write to their input.
    fn takes_reports(&self) -> bool {
        false
    }

    /// Whether a kind of text makes no sense to a guest who was never told of its offer.
    fn presumes_offer(&self, _kind: &str) -> bool {
        false
    }

    fn follow_up(&self, _kind: &str) -> FollowUp {
        FollowUp::None
    }
}

/// What the rules want to hear of a text that does not go out.
#[derive(Clone, Copy, PartialEq)]
pub enum FollowUp {
    None,
    /// They are told once it has failed for good.
    Report,
    /// A hold is running, so they are told at the first failure, and again if it goes out after all.
    Offer,
    /// This is like an offer, but an earlier text about the same hold may have been reported already.
    RepeatedOffer,
}

impl FollowUp {
    pub fn is_offer(self) -> bool {
        matches!(self, Self::Offer | Self::RepeatedOffer)
    }
}

/// One rule set, as far as texts are concerned.
#[derive(Clone, Copy)]
pub struct TextSource {
    pub venue: &'static str,
    /// This names its section in a `--texts` file.
    pub plural: &'static str,
    pub wording: &'static dyn Wording,
}
