//! How much of its price a cancellation gives back.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::values::Time;
use crate::wire::checks::{self, Checked, invalid};
use crate::wire::{Count, Datum, derive};

const MAX_TIERS: usize = 20;

/// All bookings that were made under the same terms share one copy of them.
#[derive(Clone, Debug, PartialEq)]
pub struct RefundTerms(pub(super) Arc<[Tier]>);

/// What a cancellation gives back until some time before the start.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Tier {
    pub seconds_before: u32,
    pub percent: u32,
}

/// A tier as an event gives it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, Datum!)]
pub struct RefundTier {
    pub seconds_before: Count,
    pub percent: Count,
}

impl RefundTerms {
    /// The whole price comes back until the start.
    pub fn in_full() -> Self {
        Self([Tier { seconds_before: 0, percent: 100 }].into())
    }

    /// Checks the `refunds` of an event.
    pub fn check(given: Vec<RefundTier>) -> Checked<Self> {
        let mut tiers: Vec<Tier> = Vec::new();
        for RefundTier { seconds_before, percent } in checks::at_most(MAX_TIERS, "refunds", given)? {
            let percent = checks::between(0, 100, "a refund tier's percent", percent)?;
            let seconds_before = checks::between(0, u32::MAX, "a refund tier's seconds_before", seconds_before)?;
            if tiers.iter().any(|other| other.seconds_before == seconds_before) {
                return Err(invalid("refunds", &format!("has two tiers at {seconds_before} seconds_before")));
            }
            tiers.push(Tier { seconds_before, percent });
        }
        Ok(Self(tiers.into()))
    }

    /// Returns terms that never give more than `percent`.
    pub fn at_most(&self, percent: u32) -> Self {
        Self(self.0.iter().map(|tier| Tier { percent: tier.percent.min(percent), ..*tier }).collect())
    }

    /// Returns terms that give, at any time, the less of what these and the others give.
    pub fn and(&self, other: &Self) -> Self {
        if self == other {
            return self.clone();
        }
        let both = self.0.iter().chain(other.0.iter());
        let times = std::collections::BTreeSet::from_iter(both.map(|tier| tier.seconds_before));
        let tier_at = |seconds_before| {
            let starts_at = Time::EPOCH.plus_seconds(seconds_before);
            let percent = self.percent(Time::EPOCH, starts_at).min(other.percent(Time::EPOCH, starts_at));
            Tier { seconds_before, percent }
        };
        Self(times.into_iter().rev().map(tier_at).collect())
    }

    /// Lists each tier's `seconds_before` and `percent`, in the order in which they were given.
    pub fn tiers(&self) -> impl Iterator<Item = (u32, u32)> {
        self.0.iter().map(|tier| (tier.seconds_before, tier.percent))
    }

    /// Returns the percentage of the earliest tier that has not yet closed, or 0 if all have.
    pub fn percent(&self, now: Time, starts_at: Time) -> u32 {
        let open = self.0.iter().filter(|tier| starts_at.ms_since(now) >= i64::from(tier.seconds_before) * 1000);
        open.max_by_key(|tier| tier.seconds_before).map_or(0, |tier| tier.percent)
    }
}
