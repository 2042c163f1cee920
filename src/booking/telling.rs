//! The texts and the history of a booking that is sold as a whole.

use std::collections::BTreeMap;

use compact_str::{ToCompactString, format_compact};
use jiff::civil::DateTime;

use super::bookings::Inventory;
use super::model::{Booking, BookingNo, State};
use crate::engine::{Outcome, Step};
use crate::history::HistoryRecord;
use crate::notification::{Detail, Notification, Subject};
use crate::texts::{Claim, Claims, Page, Standing, Wording};
use crate::values::{Id, Money, Time};
use crate::wire::Payload;

const TEXT_LASTS_SECONDS: u32 = 86_400;

/// An inventory that can tell people what a booking has of it.
pub trait Told: Inventory {
    /// The rule set, whose catalogue has the texts.
    const RULE_SET: &'static str;
    const TEXTS: TextKinds;

    /// Returns the time from which its refund terms are counted back.
    fn starts_at(&self, items: &Self::Items) -> Time;
    fn particulars(&self, items: &Self::Items) -> Particulars;

    /// Texts a booking's guest, if it has a phone. The catalogue gets the `amount`, which is blank if it is nothing.
    fn text(
        &self,
        booking: &Booking<Self::Items>,
        kind: &'static str,
        amount: Money,
        step: &mut Step<'_, impl Outcome>,
    ) {
        let Some(phone) = booking.phone else { return };
        let Particulars { timezone, mut details, .. } = self.particulars(&booking.items);
        let amount = if amount.0 > 0 { amount.written_in(booking.currency).into() } else { Id::default() };
        details.extend([("amount", amount), ("booking", booking.id.0.clone())]);
        let subject = Subject {
            venue_kind: Id::const_new(Self::RULE_SET),
            venue_id: step.venue_id.clone(),
            id: booking.id.0.clone(),
            details: details.into_iter().map(|(name, value)| Detail { name: name.into(), value }).collect(),
        };
        let serial = step.next_serial();
        let stale_at = step.hold_start.plus_seconds(TEXT_LASTS_SECONDS);
        step.notify(Notification {
            created_at: Some(step.hold_start),
            timezone: Some(timezone),
            starts_at: Some(self.starts_at(&booking.items)),
            subject: Some(Box::new(subject)),
            ..Notification::new(&step.public_id(serial), booking.stamp(), kind, phone, stale_at)
        });
    }

    /// Writes a booking that is or was sold to the history. It has a record for each way in which it was paid for, which
    /// every change replaces.
    fn record(&self, number: BookingNo, booking: &Booking<Self::Items>, step: &mut Step<'_, impl Outcome>) {
        let Particulars { timezone, local_start, item_id, title, size, paid_elsewhere, .. } =
            self.particulars(&booking.items);
        let mut kept = BTreeMap::from_iter(paid_elsewhere.map(|amount| ("elsewhere", amount.0)));
        for (tender, amount) in booking.takings() {
            *kept.entry(tender.map_or("online", Into::into)).or_default() += amount.0;
        }
        let is_sold = booking.state == State::Confirmed;
        for (index, (source, amount)) in kept.into_iter().enumerate() {
            let amount = if is_sold || paid_elsewhere.is_none() { amount } else { 0 };
            let ending = match (is_sold, index, amount) {
                (true, 0, _) => "sold",
                (true, ..) => "share",
                (false, _, 0) => "cancelled",
                (false, ..) => "fee",
            };
            step.record(HistoryRecord {
                venue_kind: Id::const_new(Self::RULE_SET),
                venue_id: step.venue_id.clone(),
                // Serials go back when a backup is restored, so a time is part of the id.
                id: format_compact!("{}-{source}-{:x}", number.0, booking.stamp()),
                party_id: booking.id.0.clone(),
                ending: Id::const_new(ending),
                source: Id::const_new(source),
                day: local_start.date().to_compact_string(),
                hour: local_start.hour().into(),
                timezone: timezone.clone(),
                size: if ending == "sold" { size } else { 0 },
                ended_at: step.at,
                starts_at: Some(self.starts_at(&booking.items)),
                amount: Some(Money(amount)),
                currency: Some(booking.currency),
                item_id: Some(item_id.clone()),
                title: Some(title.clone()),
                ..HistoryRecord::default()
            });
        }
    }
}

/// What the senders need to know of such texts. A confirmation is not sent once its booking has been cancelled.
pub struct WholeWording {
    pub catalogue: &'static str,
    pub page: Page,
    pub confirmation: &'static str,
    /// Returns an outcome's type, venue and booking, if it is about one.
    pub read: fn(Payload<'_>) -> Option<(Id, Id, Id)>,
}

impl Wording for WholeWording {
    fn catalogue(&self) -> &'static str {
        self.catalogue
    }

    fn page(&self, _kind: &str) -> Option<Page> {
        Some(self.page)
    }

    fn claim(&self, text: &Notification) -> Option<Claim> {
        let booking = (text.venue_id(), text.subject_id()?);
        (text.kind == self.confirmation).then(|| Claim::new(booking, "confirmed"))
    }

    fn note_outcome(&self, outcome: Payload<'_>, claims: &mut Claims) {
        let Some((kind, venue_id, booking_id)) = (self.read)(outcome) else { return };
        let booking = (venue_id.as_str(), booking_id.as_str());
        match kind.as_str() {
            "confirmed" => claims.replace(booking, Some("confirmed")),
            "cancelled" => claims.end(booking, Standing::Overtaken),
            _ => {}
        }
    }
}

/// The names in a rule set's catalogue of the texts that every booking can get.
pub struct TextKinds {
    pub confirmed: &'static str,
    pub cancelled: &'static str,
    pub too_late: &'static str,
    pub paid_twice: &'static str,
}

/// What texts and the history say of the things that were booked.
pub struct Particulars {
    /// An IANA name, or an offset.
    pub timezone: Id,
    pub local_start: DateTime,
    pub item_id: Id,
    pub title: Id,
    /// How many things there are, such as room nights or passengers.
    pub size: i32,
    /// The price, if another system has sold it and takes the money.
    pub paid_elsewhere: Option<Money>,
    /// The values of the catalogue's variables.
    pub details: Vec<(&'static str, Id)>,
}
