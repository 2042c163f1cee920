//! The record on the `payments` topic: a charge or refund that a venue wants carried out,
//! and the event that answers it.

use std::sync::LazyLock;

use compact_str::format_compact;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::values::{Currency, Id, Money, Time};
use crate::wire::{self, Codec, Datum, codec, derive};

pub static ORDERS: LazyLock<Codec<PaymentOrder>> = LazyLock::new(|| codec!("payment-order", released 2));

/// However long a hold lasts, its charge is made within this. A provider keeps a key twice as long.
pub const CHARGE_WITHIN_SECONDS: u32 = 12 * 3600;

/// Begins the `payment_key` of a buyer who is at a page that can show a bank's challenge.
pub const ATTENDED: &str = "attended-";

wire::words! {
    pub enum Kind { Charge, Refund }
}

/// `schemas/payment-order.avsc` documents the fields.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, Datum!)]
pub struct PaymentOrder {
    pub payment_id: Id,
    pub kind: Kind,
    #[serde(rename = "cinema_id")]
    pub venue_id: Id,
    pub booking_id: Id,
    pub payment_key: Id,
    pub amount: Money,
    pub currency: Currency,
    pub requested_at: Time,
    pub asked_at: Time,
    pub method: Option<Id>,
    pub charge_until: Option<Time>,
    pub provider_ref: Option<Id>,
    #[serde(default = "default_venue_kind")]
    pub venue_kind: Id,
    pub forgotten_from: Option<Time>,
    pub forgotten_until: Option<Time>,
}

/// This is the schema's default, for orders that were written without the field.
fn default_venue_kind() -> Id {
    Id::const_new("cinema")
}

/// What has become of a charge or a refund.
#[derive(Clone, Copy, Debug, PartialEq, strum::VariantArray)]
pub enum PaymentResult {
    Approved,
    Declined,
    ChargeUnknown,
    Refunded,
    RefundFailed,
    RefundUnknown,
}

impl PaymentResult {
    /// Returns the `type` and the `result` of the event that reports it.
    pub fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::Approved => ("payment_result", "approved"),
            Self::Declined => ("payment_result", "declined"),
            Self::ChargeUnknown => ("payment_result", "unknown"),
            Self::Refunded => ("refund_result", "succeeded"),
            Self::RefundFailed => ("refund_result", "failed"),
            Self::RefundUnknown => ("refund_result", "unknown"),
        }
    }
}

impl PaymentOrder {
    pub fn may_charge_at(&self, time: Time) -> bool {
        self.charge_until.is_some_and(|until| time <= until)
    }
}

/// Names one attempt among all venues' and all deployments'. Guests choose parts of it, so the hash
/// is one whose collisions cannot be arranged.
pub fn payment_id(venue_id: &str, booking_id: &str, payment_key: &str, requested_at: Time) -> Id {
    let mut hash = Sha256::new_with_prefix(requested_at.ms().to_le_bytes());
    for part in [venue_id, booking_id, payment_key] {
        hash.update((part.len() as u64).to_le_bytes());
        hash.update(part);
    }
    format_compact!("maitred-{}", hex::encode(&hash.finalize()[..16]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_payment_id_depends_on_every_part_and_on_where_each_ends() {
        let ids = [
            ("a", "b", "c", 0),
            ("x", "b", "c", 0),
            ("a", "x", "c", 0),
            ("a", "b", "x", 0),
            ("a", "b", "c", 1),
            ("ab", "", "c", 0),
        ]
        .map(|(cinema, booking, key, ms)| payment_id(cinema, booking, key, Time::from_ms(ms)));
        assert_eq!(std::collections::BTreeSet::from(ids.clone()).len(), ids.len());
        // A release that derived it otherwise would charge an attempt in flight again.
        assert_eq!(ids[0], "maitred-b2f3c176535e9fc63c1ced2e14cced35");
    }
}
