//! The stored forms of the parts that every booking has. A rule set puts them in its own record,
//! beside its items. `schemas/state-booking.avsc` documents the fields.

use serde::{Deserialize, Serialize};

use super::attempt::{Attempt, AttemptState, Chase, PaymentKey};
use super::model::{Booking, BookingId};
use super::refunds::{RefundTerms, Tier};
use crate::engine::Damage;
use crate::texts::{Contact, Page};
use crate::values::{Currency, Id, Money, Phone, Time};
use crate::wire::{Datum, derive};

/// All of a booking but its items.
#[derive(Serialize, Deserialize, Datum!)]
#[serde(rename = "Account")]
pub struct StoredAccount {
    booking_id: Id,
    user_id: Id,
    phone: Option<Phone>,
    state: Id,
    expires_at: Time,
    quiet_from: Time,
    currency: Currency,
    refunds: Vec<StoredRefundTier>,
    attempts: Vec<StoredAttempt>,
    client_hash: Option<Id>,
}

#[derive(Serialize, Deserialize, Datum!)]
#[serde(rename = "Attempt")]
pub struct StoredAttempt {
    payment_key: Id,
    method: Option<Id>,
    requested_at: Time,
    state: Id,
    provider_ref: Option<Id>,
    refund: Option<Money>,
    chase: Option<StoredChase>,
    amount: Option<Money>,
    pays: Option<Money>,
    refunded: Option<Money>,
    tender: Option<Id>,
    reason: Option<Id>,
}

#[derive(Serialize, Deserialize, Datum!)]
#[serde(rename = "Chase")]
struct StoredChase {
    since: Time,
    asked_at: Time,
    ask_at: Time,
}

#[derive(Clone, Debug, Serialize, Deserialize, Datum!)]
#[serde(rename = "RefundTier")]
pub struct StoredRefundTier {
    seconds_before: i32,
    percent: i32,
}

impl StoredAccount {
    pub fn of<T>(booking: &Booking<T>) -> Self {
        Self {
            booking_id: booking.id.0.clone(),
            user_id: booking.user_id.clone(),
            phone: booking.phone,
            state: Id::const_new(booking.state.into()),
            expires_at: booking.expires_at,
            quiet_from: booking.quiet_from,
            currency: booking.currency,
            refunds: StoredRefundTier::of(&booking.refund_terms),
            attempts: booking.attempts.iter().map(StoredAttempt::of).collect(),
            client_hash: booking.client.clone(),
        }
    }

    pub fn load<T>(self, items: T) -> Result<Booking<T>, Damage> {
        Ok(Booking {
            id: BookingId(self.booking_id),
            user_id: self.user_id,
            items,
            currency: self.currency,
            refund_terms: StoredRefundTier::load(&self.refunds),
            state: self.state.parse().map_err(|_| Damage::unreadable("a booking has an unknown state"))?,
            expires_at: self.expires_at,
            quiet_from: self.quiet_from,
            phone: self.phone,
            client: self.client_hash,
            attempts: self.attempts.into_iter().map(|attempt| attempt.load(Money(0))).collect::<Result<_, _>>()?,
        })
    }

    /// Returns whom the booking's link to this page is for.
    pub fn into_contact(self, page: Page) -> Contact {
        Contact { id: self.booking_id, links: vec![(page, self.expires_at.ms())], phone: self.phone }
    }
}

impl StoredAttempt {
    pub fn of(attempt: &Attempt) -> Self {
        Self {
            payment_key: attempt.key.0.clone(),
            method: attempt.method.clone(),
            requested_at: attempt.requested_at,
            state: Id::const_new(attempt.state.into()),
            provider_ref: attempt.provider_ref.clone(),
            refund: attempt.refund,
            chase: attempt.chase.map(|chase| StoredChase {
                since: chase.first_asked_at,
                asked_at: chase.last_asked_at,
                ask_at: chase.next_ask_at,
            }),
            amount: Some(attempt.amount),
            pays: attempt.pays,
            refunded: Some(attempt.refunded),
            tender: attempt.tender.map(|tender| Id::const_new(tender.into())),
            reason: attempt.reason.clone(),
        }
    }

    /// Up to format 3, every attempt was for its booking's `price`, and was refunded at most once.
    pub fn load(self, price: Money) -> Result<Attempt, Damage> {
        let state = self.state.parse().map_err(|_| Damage::unreadable("a payment has an unknown state"))?;
        let tender = self.tender.map(|tender| tender.parse()).transpose();
        Ok(Attempt {
            key: PaymentKey(self.payment_key),
            method: self.method,
            requested_at: self.requested_at,
            state,
            amount: self.amount.unwrap_or(price),
            pays: self.pays.or((self.amount.is_none() && state == AttemptState::Approved).then_some(price)),
            refunded: self.refunded.or(self.refund.filter(|_| state == AttemptState::Refunded)).unwrap_or_default(),
            tender: tender.map_err(|_| Damage::unreadable("a payment has an unknown tender"))?,
            reason: self.reason,
            provider_ref: self.provider_ref,
            refund: self.refund,
            chase: self.chase.map(|chase| Chase {
                first_asked_at: chase.since,
                last_asked_at: chase.asked_at,
                next_ask_at: chase.ask_at,
            }),
        })
    }
}

impl StoredRefundTier {
    pub fn of(terms: &RefundTerms) -> Vec<Self> {
        let store = |tier: &Tier| Self {
            seconds_before: tier.seconds_before.cast_signed(),
            percent: tier.percent.cast_signed(),
        };
        terms.0.iter().map(store).collect()
    }

    pub fn load(tiers: &[Self]) -> RefundTerms {
        let load = |tier: &Self| Tier {
            seconds_before: tier.seconds_before.cast_unsigned(),
            percent: tier.percent.cast_unsigned(),
        };
        RefundTerms(tiers.iter().map(load).collect())
    }
}
