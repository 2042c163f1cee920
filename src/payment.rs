//! The record on the `payments` topic: a charge or refund that a cinema wants carried out.

use std::sync::LazyLock;

use compact_str::format_compact;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::values::{Currency, Id, Money, Time};
use crate::wire::{self, Codec};

pub const TOPIC: &str = "payments";
pub const SCHEMA: &str = include_str!("../schemas/payment-order.avsc");
pub static ORDERS: LazyLock<Codec<PaymentOrder>> = LazyLock::new(|| Codec::new(SCHEMA));

/// However long a hold lasts, its charge is made within this. A provider keeps a key twice as long.
pub const CHARGE_WITHIN_SECONDS: u32 = 12 * 3600;

/// Begins the `payment_key` of a buyer who is at a page that can show a bank's challenge.
pub const ATTENDED: &str = "attended-";

wire::words! {
    pub enum Kind { Charge, Refund }
}

/// `schemas/payment-order.avsc` documents the fields.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PaymentOrder {
    pub payment_id: Id,
    pub kind: Kind,
    pub cinema_id: Id,
    pub booking_id: Id,
    pub payment_key: Id,
    pub amount: Money,
    pub currency: Currency,
    pub requested_at: Time,
    pub asked_at: Time,
    pub method: Option<Id>,
    pub charge_until: Option<Time>,
    pub provider_ref: Option<Id>,
}

wire::record!(PaymentOrder:
    payment_id, kind, cinema_id, booking_id, payment_key, amount, currency, requested_at, asked_at, method,
    charge_until, provider_ref,
);

impl PaymentOrder {
    pub fn may_charge_at(&self, time: Time) -> bool {
        self.charge_until.is_some_and(|until| time <= until)
    }
}

/// Names one attempt among all cinemas' and all deployments'. Guests choose parts of it, so the hash
/// is one whose collisions cannot be arranged.
pub fn payment_id(cinema_id: &str, booking_id: &str, payment_key: &str, requested_at: Time) -> Id {
    let mut hash = Sha256::new_with_prefix(requested_at.ms().to_le_bytes());
    for part in [cinema_id, booking_id, payment_key] {
        hash.update((part.len() as u64).to_le_bytes());
        hash.update(part);
    }
    let half = hash.finalize().iter().take(16).fold(0, |half, byte| half << 8 | u128::from(*byte));
    format_compact!("maitred-{half:032x}")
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
