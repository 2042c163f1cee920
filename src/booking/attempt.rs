//! One try at paying for a booking, and the asking for its result.

use crate::values::{Id, Money, Time, id_type};

id_type! {
    /// Names an attempt within its booking. The buyer chooses it.
    PaymentKey
}

#[derive(Debug)]
pub struct Attempt {
    pub key: PaymentKey,
    /// The provider's token for the card. It is dropped once the charge has a result.
    pub method: Option<Id>,
    pub requested_at: Time,
    pub state: AttemptState,
    /// The provider's name for the charge, which a refund needs.
    pub provider_ref: Option<Id>,
    pub amount: Money,
    /// How much of it pays for what the booking has now. It is `None` before approval, and once none does.
    pub pays: Option<Money>,
    /// How much of it goes back in all, once a refund has been asked for. Each further refund adds to this.
    pub refund: Option<Money>,
    /// How much of that is known to have gone back.
    pub refunded: Money,
    /// Money that was taken at a counter goes back there, and the provider never hears of it.
    pub tender: Option<Tender>,
    /// The provider's reason for declining it.
    pub reason: Option<Id>,
    /// This is there for as long as a result is owed.
    pub chase: Option<Chase>,
}

/// How the staff have been paid. The names are published and stored.
#[derive(Clone, Copy, Debug, PartialEq, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Tender {
    Cash,
    /// A card, at the venue's own terminal.
    Terminal,
    Free,
}

/// The last three are the states of its latest refund, which may be of only a part. The names are published and stored.
#[derive(Clone, Copy, Debug, PartialEq, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum AttemptState {
    InFlight,
    Unknown,
    Declined,
    Approved,
    Refunding,
    RefundFailed,
    Refunded,
}

/// The schedule on which an order is repeated until its result comes.
#[derive(Clone, Copy, Debug)]
pub struct Chase {
    pub first_asked_at: Time,
    pub last_asked_at: Time,
    pub next_ask_at: Time,
}

impl Attempt {
    pub fn new(key: PaymentKey, amount: Money, requested_at: Time) -> Self {
        Self {
            key,
            method: None,
            requested_at,
            state: AttemptState::InFlight,
            provider_ref: None,
            amount,
            pays: None,
            refund: None,
            refunded: Money(0),
            tender: None,
            reason: None,
            chase: None,
        }
    }

    /// Returns how much of its refund has yet to go back.
    pub fn owed(&self) -> Money {
        Money(self.refund.unwrap_or_default().0 - self.refunded.0)
    }
    /// Whether the card may yet be charged, or may have been without our knowing.
    pub fn is_charging(&self) -> bool {
        matches!(self.state, AttemptState::InFlight | AttemptState::Unknown)
    }
}

impl Chase {
    const FIRST_WAIT_MS: i64 = 60_000;
    const OVERDUE_MS: i64 = 5 * 60_000;

    pub fn begin(now: Time) -> Self {
        Self { first_asked_at: now, last_asked_at: now, next_ask_at: now.plus_ms(Self::FIRST_WAIT_MS) }
    }

    /// Notes a repeat of the order. One with no answer is most likely still in its topic, so the wait
    /// doubles without end.
    pub fn ask(&mut self, now: Time) {
        self.last_asked_at = now;
        self.next_ask_at = now.plus_ms(now.ms_since(self.first_asked_at).max(Self::FIRST_WAIT_MS));
    }

    /// Brings the next repeat forward, after an answer that has settled nothing.
    pub fn ask_soon(&mut self, now: Time) {
        self.next_ask_at = now.plus_ms((now.ms_since(self.first_asked_at) / 4).clamp(2_000, 15 * 60_000));
    }

    /// Whether the result has been owed for so long that somebody should look into it.
    pub fn is_overdue(&self) -> bool {
        self.last_asked_at.ms_since(self.first_asked_at) >= Self::OVERDUE_MS
    }
}
