//! What bookings and their payments report as metrics.

use super::attempt::{Attempt, AttemptState};
use crate::engine::{DUPLICATES, Metric, REFUSALS};

const BOOKINGS: Metric = Metric::new("maitred_bookings_total");
pub const HOLDS: Metric = BOOKINGS.with("state", "pending");
pub const CONFIRMATIONS: Metric = BOOKINGS.with("state", "confirmed");
pub const EXPIRIES: Metric = BOOKINGS.with("state", "expired");
pub const CANCELLATIONS: Metric = BOOKINGS.with("state", "cancelled");

const PAYMENTS: Metric = Metric::new("maitred_payments_total");
pub const APPROVALS: Metric = PAYMENTS.with("result", "approved");
pub const LATE_APPROVALS: Metric = PAYMENTS.with("result", "late");
pub const DECLINES: Metric = PAYMENTS.with("result", "declined");
pub const REFUNDS: Metric = PAYMENTS.with("result", "refunded");
pub const UNKNOWN_PAYMENTS: Metric = REFUSALS.with("code", "unknown_payment");

const OPEN_PAYMENTS: Metric = Metric::new("maitred_open_payments");
pub const CHARGING: Metric = OPEN_PAYMENTS.with("state", "charging");
pub const REFUNDING: Metric = OPEN_PAYMENTS.with("state", "refunding");
pub const FAILED_REFUNDS: Metric = OPEN_PAYMENTS.with("state", "refund_failed");
pub const OVERDUE: Metric = Metric::new("maitred_overdue_payments");

const COUNTERS: [Metric; 10] = [
    HOLDS,
    CONFIRMATIONS,
    EXPIRIES,
    CANCELLATIONS,
    APPROVALS,
    LATE_APPROVALS,
    DECLINES,
    REFUNDS,
    UNKNOWN_PAYMENTS,
    DUPLICATES,
];

/// Returns a rule set's `own` counters, and then the ten of every rule set that takes payments.
pub const fn with_counters<const OWN: usize, const ALL: usize>(own: [Metric; OWN]) -> [Metric; ALL] {
    let mut all = [HOLDS; ALL];
    let (first, rest) = all.split_at_mut(OWN);
    first.copy_from_slice(&own);
    rest.copy_from_slice(&COUNTERS);
    all
}

/// Counts an outcome under the one of the `counters` whose label is its type or, for a refusal, its code.
pub fn count_by_word(counters: &[Metric], (kind, code): (&str, Option<&str>), mut add: impl FnMut(Metric, u64)) {
    let word = code.filter(|_| kind == "rejected").unwrap_or(kind);
    counters.iter().filter(|metric| metric.label.is_some_and(|(_, own)| own == word)).for_each(|it| add(*it, 1));
}

/// How many of a venue's payments have no final result, for the last four gauges above.
#[derive(Clone, Copy, Default)]
pub struct OpenPayments {
    pub charging: i64,
    pub refunding: i64,
    pub failed_refunds: i64,
    pub overdue: i64,
}

impl OpenPayments {
    pub fn levels(self) -> [i64; 4] {
        [self.charging, self.refunding, self.failed_refunds, self.overdue]
    }

    /// Counts a booking's attempts in with a `sign` of 1, or out with -1.
    pub(super) fn count(&mut self, attempts: &[Attempt], sign: i64) {
        for attempt in attempts {
            match attempt.state {
                AttemptState::InFlight | AttemptState::Unknown => self.charging += sign,
                AttemptState::Refunding => self.refunding += sign,
                AttemptState::RefundFailed => self.failed_refunds += sign,
                AttemptState::Declined | AttemptState::Approved | AttemptState::Refunded => {}
            }
            if attempt.chase.is_some_and(|chase| chase.is_overdue()) {
                self.overdue += sign;
            }
        }
    }
}
