//! The stored forms of deposits, codes and alerts. `schemas/state-*.avsc` document their fields.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use crate::booking::stored::{StoredAttempt, StoredRefundTier};
use crate::booking::{Booking, BookingId};
use crate::engine::Damage;
use crate::rules::restaurant::deposits::Deposit;
use crate::rules::restaurant::ids::{PartyId, ReservationNo};
use crate::rules::restaurant::online::{Alert, PhoneCode};
use crate::values::{Currency, Id, Money, Phone, Time};
use crate::wire::{Codec, Datum, codec, derive};

pub static DEPOSITS: LazyLock<Codec<StoredDeposit>> = LazyLock::new(|| codec!("state-deposit"));
pub static CODES: LazyLock<Codec<StoredCode>> = LazyLock::new(|| codec!("state-code"));
pub static ALERTS: LazyLock<Codec<StoredAlert>> = LazyLock::new(|| codec!("state-alert"));

#[derive(Serialize, Deserialize, Datum!)]
#[serde(rename = "Deposit")]
pub struct StoredDeposit {
    booking_id: Id,
    party_id: Id,
    state: Id,
    expires_at: Time,
    quiet_from: Time,
    currency: Currency,
    reservation: i64,
    amount: Money,
    starts_at: Time,
    is_no_show_fee: bool,
    is_kept: bool,
    refunds: Vec<StoredRefundTier>,
    attempts: Vec<StoredAttempt>,
    pub phone: Option<Phone>,
}

impl StoredDeposit {
    pub fn of(it: &Booking<Deposit>) -> Self {
        let Deposit { reservation, amount, starts_at, is_no_show_fee, is_kept } = it.items;
        Self {
            booking_id: it.id.0.clone(),
            party_id: it.user_id.clone(),
            state: Id::const_new(it.state.into()),
            expires_at: it.expires_at,
            quiet_from: it.quiet_from,
            currency: it.currency,
            reservation: reservation.0.cast_signed(),
            amount,
            starts_at,
            is_no_show_fee,
            is_kept,
            refunds: StoredRefundTier::of(&it.refund_terms),
            attempts: it.attempts.iter().map(StoredAttempt::of).collect(),
            phone: it.phone,
        }
    }

    pub fn load(self) -> Result<Booking<Deposit>, Damage> {
        let Self { amount, starts_at, is_no_show_fee, is_kept, .. } = self;
        let reservation = ReservationNo(self.reservation.cast_unsigned());
        Ok(Booking {
            id: BookingId(self.booking_id),
            user_id: self.party_id,
            items: Deposit { reservation, amount, starts_at, is_no_show_fee, is_kept },
            currency: self.currency,
            refund_terms: StoredRefundTier::load(&self.refunds),
            state: self.state.parse().map_err(|_| Damage::unreadable("a deposit has an unknown state"))?,
            expires_at: self.expires_at,
            quiet_from: self.quiet_from,
            phone: self.phone,
            client: None,
            attempts: self.attempts.into_iter().map(|it| it.load(amount)).collect::<Result<_, _>>()?,
        })
    }
}

#[derive(Serialize, Deserialize, Datum!)]
#[serde(rename = "PhoneCode")]
pub struct StoredCode {
    pub phone: Phone,
    code: Id,
    first_sent_at: Time,
    valid_until: Time,
    texts: u32,
    wrong_tries: u32,
}

impl StoredCode {
    pub fn of(it: &PhoneCode) -> Self {
        let PhoneCode { phone, code, first_sent_at, valid_until, texts, wrong_tries } = it.clone();
        Self { phone, code, first_sent_at, valid_until, texts, wrong_tries }
    }

    pub fn load(self) -> PhoneCode {
        let Self { phone, code, first_sent_at, valid_until, texts, wrong_tries } = self;
        PhoneCode { phone, code, first_sent_at, valid_until, texts, wrong_tries }
    }
}

#[derive(Serialize, Deserialize, Datum!)]
#[serde(rename = "Alert")]
pub struct StoredAlert {
    party_id: Id,
    pub phone: Phone,
    size: u32,
    needs: Vec<Id>,
    first_start: Time,
    last_start: Time,
    look_at: Option<Time>,
}

impl StoredAlert {
    pub fn of(it: &Alert) -> Self {
        let Alert { party_id, phone, size, needs, starts, look_at } = it.clone();
        let (first_start, last_start) = starts.into_inner();
        Self { party_id: party_id.0, phone, size, needs, first_start, last_start, look_at }
    }

    pub fn load(self) -> Alert {
        let Self { party_id, phone, size, needs, first_start, last_start, look_at } = self;
        Alert { party_id: PartyId(party_id), phone, size, needs, starts: first_start..=last_start, look_at }
    }
}
