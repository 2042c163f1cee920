//! What the senders need to know of a cinema's texts. Their words are in `texts.toml`.

use super::published::OUTCOMES;
use crate::notification::Notification;
use crate::texts::{Claim, Claims, Facts, Page, Standing, Wording};
use crate::wire::Payload;
use crate::wire::checks::{self, Checked};

pub const BOOKING_PAGE: Page = Page("b");
/// No page has this path. It sets the signatures of a waiting room's tickets apart from those of links.
pub const QUEUE_PAGE: Page = Page("queue");

/// This is the only thing that a text claims of a booking.
const CONFIRMED: &str = "confirmed";

pub struct CinemaWording;

impl Wording for CinemaWording {
    fn catalogue(&self) -> &'static str {
        include_str!("texts.toml")
    }

    fn facts(&self, text: &Notification) -> Checked<Facts> {
        let admission = checks::needed("admission", text.admission.as_ref())?;
        let amount = admission.amount.filter(|amount| amount.0 > 0).map(|amount| amount.written_in(admission.currency));
        Ok(Facts::at(admission.starts_at)
            .name("cinema", text.venue_name.as_deref())
            .name("movie", Some(&admission.movie))
            .name("booking", Some(&admission.booking_id))
            .number("shows", admission.shows)
            .list("seats", &admission.seats)
            .number("quantity", admission.quantity)
            .name("amount", amount.as_deref()))
    }

    fn page(&self, _kind: &str) -> Option<Page> {
        Some(BOOKING_PAGE)
    }

    fn claim(&self, text: &Notification) -> Option<Claim> {
        let booking = (text.venue_id(), text.subject_id()?);
        (text.kind == "booking_confirmed").then(|| Claim::new(booking, CONFIRMED))
    }

    fn note_outcome(&self, outcome: Payload<'_>, claims: &mut Claims) {
        let Ok(outcome) = OUTCOMES.decode(outcome) else { return };
        let Some(booking_id) = &outcome.booking_id else { return };
        let booking = (outcome.cinema_id.as_str(), booking_id.as_str());
        match outcome.kind.as_str() {
            CONFIRMED => claims.replace(booking, Some(CONFIRMED)),
            "cancelled" => claims.end(booking, Standing::Overtaken),
            _ => {}
        }
    }
}
