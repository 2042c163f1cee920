//! What the senders need to know of a restaurant's texts. Their words are in `texts.toml`.

use super::published::{OUTCOMES, RestaurantOutcome, kinds};
use crate::notification::{Notification, Stamp};
use crate::texts::{Claim, Claims, Facts, FollowUp, Page, Standing, Wording};
use crate::values::Time;
use crate::wire::Payload;
use crate::wire::checks::Checked;

pub const JOINED: &str = "joined";
pub const HOLD_LAPSED: &str = "hold_lapsed";
pub const HOLD_LAPSED_IN_LINE: &str = "hold_lapsed_in_line";
pub const TABLE_READY: &str = "table_ready";
pub const TABLE_STILL_HELD: &str = "table_still_held";
pub const OFFER_WITHDRAWN: &str = "offer_withdrawn";
pub const CLOSED_FOR_THE_NIGHT: &str = "closed_for_the_night";
pub const RESERVATION_CONFIRMED: &str = "reservation_confirmed";
pub const RESERVATION_REMINDER: &str = "reservation_reminder";
pub const RESERVATION_CANCELLED: &str = "reservation_cancelled";

pub const PHONE_CODE: &str = "phone_code";
pub const TABLE_AVAILABLE: &str = "table_available";
pub const DEPOSIT_DUE: &str = "deposit_due";
pub const DEPOSIT_REFUNDED: &str = "deposit_refunded";

/// The form for booking a table. Its link is meant to be published, and so does not open the line.
pub const BOOKING_PAGE: Page = Page("book");
/// The form for joining a restaurant's line.
pub const DOOR_PAGE: Page = Page("join");
/// The page of a visit or a reservation.
pub const VISIT_PAGE: Page = Page("v");

pub struct RestaurantWording;

/// What a claim is about, by its restaurant and party.
#[derive(Hash)]
enum Subject<'a> {
    Visit(&'a str, &'a str),
    Reservation(&'a str, &'a str),
}

#[derive(Hash)]
enum Statement<'a> {
    Waiting,
    Lapsed {
        assignment_id: &'a str,
    },
    Offered {
        assignment_id: &'a str,
    },
    Withdrawn {
        assignment_id: &'a str,
    },
    /// The stamp changes with the phone.
    Reserved {
        starts_at: Time,
        size: i32,
        stamp: Stamp,
    },
}

impl Wording for RestaurantWording {
    fn catalogue(&self) -> &'static str {
        include_str!("texts.toml")
    }

    fn facts(&self, text: &Notification) -> Checked<Facts> {
        let detail =
            |name| text.subject.iter().flat_map(|it| &it.details).find(|it| it.name == name).map(|it| &*it.value);
        Ok(Facts::at(text.starts_at.unwrap_or(text.expires_at))
            .name("code", detail("code"))
            .name("amount", detail("amount"))
            .name("restaurant", text.venue_name.as_deref())
            .name("guest", text.guest_name.as_deref())
            .name("table", text.table_id.as_deref())
            .number("size", text.size.unwrap_or(0)))
    }

    /// A text that ends its visit or reservation has no link.
    fn page(&self, kind: &str) -> Option<Page> {
        match kind {
            CLOSED_FOR_THE_NIGHT | RESERVATION_CANCELLED | PHONE_CODE | DEPOSIT_REFUNDED => None,
            TABLE_AVAILABLE => Some(BOOKING_PAGE),
            _ => Some(VISIT_PAGE),
        }
    }

    fn claim(&self, text: &Notification) -> Option<Claim> {
        let visit = Subject::Visit(text.venue_id(), text.party_id.as_ref()?);
        let reservation = Subject::Reservation(text.venue_id(), text.party_id.as_ref()?);
        let assignment_id = text.assignment_id.as_deref();
        Some(match text.kind.as_str() {
            TABLE_READY | TABLE_STILL_HELD => Claim::new(visit, Statement::Offered { assignment_id: assignment_id? }),
            JOINED => Claim::new(visit, Statement::Waiting),
            HOLD_LAPSED | HOLD_LAPSED_IN_LINE => Claim::new(visit, Statement::Lapsed { assignment_id: assignment_id? }),
            OFFER_WITHDRAWN => Claim::new(visit, Statement::Withdrawn { assignment_id: assignment_id? }),
            RESERVATION_CONFIRMED | RESERVATION_REMINDER | DEPOSIT_DUE => Claim::new(
                reservation,
                Statement::Reserved { starts_at: text.starts_at?, size: text.size?, stamp: text.stamp()? },
            ),
            _ => return None,
        })
    }

    fn note_outcome(&self, outcome: Payload<'_>, claims: &mut Claims) {
        let Ok(outcome) = OUTCOMES.decode(outcome) else { return };
        let Some(party) = &outcome.party_id else { return };
        let visit = Subject::Visit(&outcome.restaurant_id, party);
        let reservation = Subject::Reservation(&outcome.restaurant_id, party);
        let offer = outcome.assignment_id.as_deref();
        match outcome.kind.as_str() {
            kinds::OFFERED | kinds::EXTENDED | kinds::TEXTED => {
                claims.replace(visit, offer.map(|assignment_id| Statement::Offered { assignment_id }));
            }
            kinds::WITHDRAWN => {
                claims.replace(visit, offer.map(|assignment_id| Statement::Withdrawn { assignment_id }))
            }
            kinds::CANCELLED | kinds::FINISHED => claims.end(visit, Standing::Overtaken),
            kinds::QUEUED | kinds::PUT_BACK => claims.replace(visit, Some(Statement::Waiting)),
            kinds::CORRECTED if outcome.table_id.is_none() => claims.replace(visit, Some(Statement::Waiting)),
            kinds::EXPIRED => {
                claims.end(&visit, Standing::Lapsed);
                claims.replace(visit, offer.map(|assignment_id| Statement::Lapsed { assignment_id }));
            }
            kinds::SEATED => {
                claims.end(visit, Standing::Overtaken);
                // Only the seating of a party that was still expected has a start.
                if outcome.starts_at.is_some() {
                    claims.end(reservation, Standing::Overtaken);
                }
            }
            kinds::RESERVED | kinds::REMINDED => claims.replace(reservation, reserved(&outcome)),
            kinds::RESERVATION_CANCELLED | kinds::NO_SHOW | kinds::ARRIVED => {
                claims.end(reservation, Standing::Overtaken)
            }
            _ => {}
        }
    }

    fn presumes_offer(&self, kind: &str) -> bool {
        matches!(kind, HOLD_LAPSED | HOLD_LAPSED_IN_LINE)
    }

    fn takes_reports(&self) -> bool {
        true
    }

    /// After the other kinds of text, the party is no longer there to be marked.
    fn follow_up(&self, kind: &str) -> FollowUp {
        match kind {
            TABLE_READY => FollowUp::Offer,
            TABLE_STILL_HELD => FollowUp::RepeatedOffer,
            JOINED | RESERVATION_CONFIRMED | RESERVATION_REMINDER | DEPOSIT_DUE => FollowUp::Report,
            _ => FollowUp::None,
        }
    }
}

fn reserved(outcome: &RestaurantOutcome) -> Option<Statement<'static>> {
    let starts_at = outcome.starts_at?;
    // An outcome of format 3 has no stamp, and its texts were stamped with the start.
    Some(Statement::Reserved { starts_at, size: outcome.size?, stamp: outcome.link_stamp.unwrap_or(starts_at.ms()) })
}
