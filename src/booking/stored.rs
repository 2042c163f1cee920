//! The stored forms of the parts that every booking has. A rule set puts them in its own record,
//! beside its items. `schemas/state-booking.avsc` documents the fields.

use serde::{Deserialize, Serialize};

use super::attempt::{Attempt, AttemptState, Chase, PaymentKey};
use super::refunds::{RefundTerms, RefundTier};
use crate::engine::Damage;
use crate::values::{Id, Money, Time};
use crate::wire::{Datum, derive};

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

#[derive(Serialize, Deserialize, Datum!)]
#[serde(rename = "RefundTier")]
pub struct StoredRefundTier {
    seconds_before: i32,
    percent: i32,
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
        let store = |tier: &RefundTier| Self {
            seconds_before: tier.seconds_before.cast_signed(),
            percent: tier.percent.cast_signed(),
        };
        terms.0.iter().map(store).collect()
    }

    pub fn load(tiers: &[Self]) -> RefundTerms {
        let load = |tier: &Self| RefundTier {
            seconds_before: tier.seconds_before.cast_unsigned(),
            percent: tier.percent.cast_unsigned(),
        };
        RefundTerms(tiers.iter().map(load).collect())
    }
}
