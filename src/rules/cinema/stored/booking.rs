//! The stored form of a booking.

use serde::{Deserialize, Serialize};

use crate::booking::stored::{StoredAttempt, StoredRefundTier};
use crate::booking::{Booking, BookingId};
use crate::engine::Damage;
use crate::rules::cinema::hall::SeatNo;
use crate::rules::cinema::show::ShowNo;
use crate::rules::cinema::tickets::{ShowTickets, Tickets};
use crate::values::{Currency, Id, Money, Phone, Time};
use crate::wire::{Datum, derive};

#[derive(Serialize, Deserialize, Datum!)]
#[serde(rename = "Booking")]
pub struct StoredBooking {
    pub booking_id: Id,
    user_id: Id,
    pub phone: Option<Phone>,
    state: Id,
    pub expires_at: Time,
    quiet_from: Time,
    currency: Currency,
    parts: Vec<StoredPart>,
    refunds: Vec<StoredRefundTier>,
    attempts: Vec<StoredAttempt>,
    client_hash: Option<Id>,
}

#[derive(Serialize, Deserialize, Datum!)]
#[serde(rename = "Part")]
struct StoredPart {
    show: i64,
    seats: Vec<SeatNo>,
    quantity: u32,
    amount: Money,
    prices: Option<Vec<Money>>,
    admitted: Option<Vec<u32>>,
    queue_place: Option<u32>,
    is_split_off: Option<bool>,
}

impl StoredBooking {
    pub fn of(booking: &Booking<Tickets>) -> Self {
        let store_part = |tickets: &ShowTickets| StoredPart {
            show: tickets.show.0.cast_signed(),
            seats: tickets.seats.clone(),
            quantity: tickets.quantity,
            amount: tickets.amount,
            prices: Some(tickets.prices.clone()).filter(|prices| !prices.is_empty()),
            admitted: Some(tickets.admitted.clone()).filter(|admitted| !admitted.is_empty()),
            queue_place: tickets.queue_place,
            is_split_off: tickets.is_split_off.then_some(true),
        };
        Self {
            booking_id: booking.id.0.clone(),
            user_id: booking.user_id.clone(),
            phone: booking.phone,
            state: Id::const_new(booking.state.into()),
            expires_at: booking.expires_at,
            quiet_from: booking.quiet_from,
            currency: booking.currency,
            parts: booking.items.0.iter().map(store_part).collect(),
            refunds: StoredRefundTier::of(&booking.refund_terms),
            attempts: booking.attempts.iter().map(StoredAttempt::of).collect(),
            client_hash: booking.client.clone(),
        }
    }

    pub fn load(self) -> Result<Booking<Tickets>, Damage> {
        let load_part = |part: StoredPart| ShowTickets {
            show: ShowNo(part.show.cast_unsigned()),
            seats: part.seats,
            quantity: part.quantity,
            amount: part.amount,
            prices: part.prices.unwrap_or_default(),
            admitted: part.admitted.unwrap_or_default(),
            queue_place: part.queue_place,
            is_split_off: part.is_split_off == Some(true),
        };
        let price = Money::sum(self.parts.iter().map(|part| Some(part.amount)));
        let price = price.ok_or_else(|| Damage::unreadable("a booking's price is out of range"))?;
        Ok(Booking {
            id: BookingId(self.booking_id),
            user_id: self.user_id,
            items: Tickets(self.parts.into_iter().map(load_part).collect()),
            currency: self.currency,
            refund_terms: StoredRefundTier::load(&self.refunds),
            state: self.state.parse().map_err(|_| Damage::unreadable("a booking has an unknown state"))?,
            expires_at: self.expires_at,
            quiet_from: self.quiet_from,
            phone: self.phone,
            client: self.client_hash,
            attempts: self.attempts.into_iter().map(|attempt| attempt.load(price)).collect::<Result<_, _>>()?,
        })
    }
}
