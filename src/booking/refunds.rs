//! How much of its price a cancellation gives back.

use std::sync::Arc;

use crate::values::Time;
use crate::wire::Count;
use crate::wire::checks::{self, Checked, invalid};

const MAX_TIERS: usize = 20;

/// All bookings that were made under the same terms share one copy of them.
#[derive(Clone, Debug, PartialEq)]
pub struct RefundTerms(pub(super) Arc<[RefundTier]>);

/// What a cancellation gives back until some time before the start.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct RefundTier {
    pub seconds_before: u32,
    pub percent: u32,
}

impl RefundTerms {
    /// The whole price comes back until the start.
    pub fn in_full() -> Self {
        Self([RefundTier { seconds_before: 0, percent: 100 }].into())
    }

    /// Checks the `refunds` of an event, which are given as each tier's `seconds_before` and `percent`.
    pub fn check(given: Vec<(Count, Count)>) -> Checked<Self> {
        let mut tiers: Vec<RefundTier> = Vec::new();
        for (seconds_before, percent) in checks::at_most(MAX_TIERS, "refunds", given)? {
            let percent = checks::between(0, 100, "a refund tier's percent", percent)?;
            let seconds_before = checks::between(0, u32::MAX, "a refund tier's seconds_before", seconds_before)?;
            if tiers.iter().any(|other| other.seconds_before == seconds_before) {
                return Err(invalid("refunds", &format!("has two tiers at {seconds_before} seconds_before")));
            }
            tiers.push(RefundTier { seconds_before, percent });
        }
        Ok(Self(tiers.into()))
    }

    /// Returns terms that never give more than `percent`.
    pub fn at_most(&self, percent: u32) -> Self {
        Self(self.0.iter().map(|tier| RefundTier { percent: tier.percent.min(percent), ..*tier }).collect())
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
