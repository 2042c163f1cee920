//! A booking, and the moves between its states.

use super::attempt::{Attempt, AttemptState, PaymentKey};
use super::refunds::RefundTerms;
use crate::notification::Stamp;
use crate::payment::{self, CHARGE_WITHIN_SECONDS, Kind, PaymentOrder};
use crate::values::{Currency, Id, Money, Phone, Time, id_type};

/// How long a booking is kept once it is quiet, so that a late payment result still finds it.
pub const REMEMBERED_SECONDS: u32 = 30 * 86_400;
/// A buyer may take long to come for what the counter owes them.
const DEBT_KEPT_SECONDS: u32 = 366 * 86_400;
/// What was booked can still be called off after its start, and the guest must hear of that.
const PHONE_KEPT_SECONDS: u32 = 86_400;

/// `T` is what was booked, such as some seats.
#[derive(Debug)]
pub struct Booking<T> {
    pub id: BookingId,
    pub user_id: Id,
    pub items: T,
    pub currency: Currency,
    /// The terms as they were when it was held.
    pub refund_terms: RefundTerms,
    pub state: State,
    /// The end of its hold.
    pub expires_at: Time,
    /// The later of the time that it is for and its last settled payment.
    pub quiet_from: Time,
    /// This is dropped as soon as no text can be owed.
    pub phone: Option<Phone>,
    /// Stands for the network that the hold came from, while it is pending.
    pub client: Option<Id>,
    pub attempts: Vec<Attempt>,
}

id_type! {
    /// The id that events know a booking by.
    BookingId
}

/// A booking's number. Unlike its id it is never given twice, and it gives the order of the holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct BookingNo(pub u64);

/// What was booked, as far as the money is concerned.
pub trait Priced {
    fn amount(&self) -> Money;
}

/// The names are published and stored.
#[derive(Clone, Copy, Debug, PartialEq, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum State {
    Pending,
    Confirmed,
    Expired,
    Cancelled,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Move {
    Confirm,
    Expire,
    Cancel,
}

/// No move leads back to an active state, so what a booking has given up is never taken again.
const MOVES: [(State, Move, State); 4] = [
    (State::Pending, Move::Confirm, State::Confirmed),
    (State::Pending, Move::Expire, State::Expired),
    (State::Pending, Move::Cancel, State::Cancelled),
    (State::Confirmed, Move::Cancel, State::Cancelled),
];

impl State {
    /// Whether a booking in this state has its items.
    pub fn is_active(self) -> bool {
        matches!(self, Self::Pending | Self::Confirmed)
    }

    /// Returns `None` if the move cannot be made from this state.
    pub(super) fn after(self, change: Move) -> Option<Self> {
        MOVES.iter().find(|(from, by, _)| (*from, *by) == (self, change)).map(|(.., to)| *to)
    }
}

impl<T: Priced> Booking<T> {
    pub fn amount(&self) -> Money {
        self.items.amount()
    }

    /// Returns how much of its price has been paid.
    pub fn paid(&self) -> Money {
        Money(self.attempts.iter().filter_map(|attempt| attempt.pays).map(|pays| pays.0).sum())
    }

    /// Returns how much of its price has yet to be paid.
    pub fn due(&self) -> Money {
        Money(self.amount().0 - self.paid().0)
    }

    /// Returns what the terms give back now of all that was paid, or `None` if they give nothing at this time.
    pub fn refund_due(&self, starts_at: Time, now: Time) -> Option<Money> {
        let percent = self.refund_terms.percent(now, starts_at);
        (percent > 0).then(|| self.paid().share(percent, self.currency))
    }

    /// Whether a charge may yet be approved for what is due now, so that the price must not change.
    pub fn is_being_charged(&self) -> bool {
        self.attempts.iter().any(Attempt::is_charging)
    }

    /// Returns the stamp that its guest's link is signed with.
    pub fn stamp(&self) -> Stamp {
        self.expires_at.ms()
    }

    /// Returns the index of the attempt that has this key.
    pub fn find_attempt(&self, key: &PaymentKey) -> Option<usize> {
        self.attempts.iter().position(|attempt| attempt.key == *key)
    }

    /// Returns the index of the first attempt that pays for it.
    pub fn paid_by(&self) -> Option<usize> {
        self.attempts.iter().position(|attempt| attempt.pays.is_some())
    }

    /// Whether the result of a charge or a refund is still owed.
    pub fn awaits_result(&self) -> bool {
        self.attempts.iter().any(|attempt| attempt.chase.is_some())
    }

    /// Makes the order that the payment worker gets for an attempt, when the partition's clock is at `clock`.
    pub fn order(
        &self,
        index: usize,
        (venue_kind, venue_id): (&str, &Id),
        clock: Time,
        asked_at: Time,
    ) -> PaymentOrder {
        let attempt = &self.attempts[index];
        let mut last_chance = attempt.requested_at.plus_seconds(CHARGE_WITHIN_SECONDS);
        let pays_a_difference = self.state == State::Confirmed && self.due().0 > 0;
        if !pays_a_difference {
            last_chance = last_chance.min(self.expires_at);
        }
        if self.state != State::Pending && !pays_a_difference {
            // The charge would buy nothing now, so it may only be looked up.
            last_chance = last_chance.min(clock.plus_ms(-1));
        }
        PaymentOrder {
            payment_id: payment::payment_id(venue_id, &self.id, &attempt.key, attempt.requested_at),
            kind: if attempt.refund.is_none() { Kind::Charge } else { Kind::Refund },
            venue_kind: venue_kind.into(),
            venue_id: venue_id.clone(),
            booking_id: self.id.0.clone(),
            payment_key: attempt.key.0.clone(),
            amount: attempt.refund.unwrap_or(attempt.amount),
            currency: self.currency,
            requested_at: attempt.requested_at,
            asked_at,
            method: attempt.method.clone(),
            charge_until: attempt.is_charging().then_some(last_chance),
            provider_ref: attempt.provider_ref.clone(),
            forgotten_from: None,
            forgotten_until: None,
        }
    }

    /// Returns the orders for its attempts of one kind, as the payment worker would get them now. The
    /// charges are those that have bought nothing yet.
    pub(super) fn open_orders(&self, kind: Kind, venue: (&str, &Id), now: Time) -> Vec<PaymentOrder> {
        let is_wanted = |index: &usize| match self.attempts[*index].state {
            _ if self.attempts[*index].tender.is_some() => false,
            AttemptState::InFlight | AttemptState::Unknown | AttemptState::Declined => kind == Kind::Charge,
            AttemptState::Refunding | AttemptState::RefundFailed | AttemptState::Refunded => kind == Kind::Refund,
            AttemptState::Approved => false,
        };
        (0..self.attempts.len()).filter(is_wanted).map(|index| self.order(index, venue, now, now)).collect()
    }

    pub(super) fn make(&mut self, change: Move) {
        self.state = self.state.after(change).expect("a move is checked before it is made");
        self.client = None;
        // With no charge that could come late, there is nothing more to text.
        if !self.state.is_active() && self.attempts.is_empty() {
            self.phone = None;
        }
    }

    /// Returns when it next expires, asks for a result, drops its phone or is forgotten.
    pub(super) fn deadline(&self) -> Time {
        let asks = self.attempts.iter().filter_map(|attempt| Some(attempt.chase?.next_ask_at));
        let expiry = (self.state == State::Pending).then_some(self.expires_at);
        let kept_seconds = match self.phone {
            Some(_) => PHONE_KEPT_SECONDS,
            None if self.attempts.iter().any(|attempt| attempt.owed().0 > 0) => DEBT_KEPT_SECONDS,
            None => REMEMBERED_SECONDS,
        };
        asks.chain(expiry).min().unwrap_or(self.quiet_from.plus_seconds(kept_seconds))
    }
}
