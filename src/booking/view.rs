//! What every booking shows of itself and its money, whatever it is for.

use serde::Serialize;
use utoipa::ToSchema;

use super::attempt::Tender;
use super::model::{Booking, Priced, State};
use super::refunds::RefundTerms;
use crate::notification::Stamp;
use crate::values::{Money, Time};

#[serde_with::skip_serializing_none]
#[derive(Serialize, ToSchema)]
pub struct Account {
    pub booking_id: String,
    /// `pending`, `confirmed`, `expired` or `cancelled`.
    pub state: &'static str,
    expires_at: Time,
    /// The price of what it has now.
    pub amount: Money,
    currency: &'static str,
    /// How many of the digits of an amount come after the point.
    decimals: u32,
    /// What is left to pay of a confirmed booking that has become dearer.
    due: Option<Money>,
    /// The state of each attempt at paying: `in_flight`, `unknown`, `declined`, `approved`, `refunding`, `refund_failed` or
    /// `refunded`. The last three may be about only a part of it.
    pub payments: Vec<&'static str>,
    /// The provider's code for why the latest attempt was declined, such as `insufficient_funds` or `provider_error`.
    decline_reason: Option<String>,
    /// `cash`, `terminal` or `free`, if it was sold at the counter or needed no card.
    tender: Option<&'static str>,
    /// How much of `amount` was paid at the counter, where it would go back first.
    paid_at_counter: Option<Money>,
    /// All that has gone back, or is on its way.
    refund: Option<Money>,
    /// How much of that the staff have yet to hand back.
    owed_at_counter: Option<Money>,
    /// How much of `owed_at_counter` goes back by the terminal. The rest is cash.
    owed_by_terminal: Option<Money>,
    /// What the terms have kept of what was given back.
    fee_kept: Option<Money>,
    /// What cancelling now would give back. Missing unless it is confirmed and refundable, and none of it has been used.
    refundable: Option<Money>,
    /// Its own terms, which are the venue's when it was held.
    refunds: Vec<RefundView>,
    /// The last four digits of its phone.
    phone_ending: Option<String>,
    #[serde(skip)]
    pub stamp: Stamp,
}

/// What a cancellation gives back until some time before the start. They are listed earliest first.
#[derive(Serialize, ToSchema)]
#[schema(as = ShowRefund)]
pub struct RefundView {
    seconds_before: u32,
    percent: u32,
}

impl Account {
    /// `refundable` counts only if the booking is confirmed.
    pub fn of(booking: &Booking<impl Priced>, refundable: Option<Money>) -> Self {
        let (attempts, is_confirmed) = (&booking.attempts, booking.state == State::Confirmed);
        let if_any = |amount: Money| (amount.0 > 0).then_some(amount);
        let kept: i64 = booking.takings().map(|(_, kept)| kept.0).sum();
        let by_terminal = attempts.iter().filter(|it| it.tender == Some(Tender::Terminal)).map(|it| it.owed().0).sum();
        let phone = booking.phone.map(|phone| phone.e164());
        Self {
            booking_id: booking.id.to_string(),
            state: booking.state.into(),
            expires_at: booking.expires_at,
            amount: booking.amount(),
            currency: booking.currency.code(),
            decimals: booking.currency.decimals(),
            due: if_any(booking.due()).filter(|_| is_confirmed),
            payments: attempts.iter().map(|attempt| attempt.state.into()).collect(),
            decline_reason: attempts.last().and_then(|attempt| attempt.reason.as_deref()).map(Into::into),
            tender: booking.tender().map(Into::into),
            refund: attempts.iter().filter_map(|attempt| attempt.refund).reduce(|all, refund| Money(all.0 + refund.0)),
            paid_at_counter: if_any(booking.paid_at_counter()),
            owed_at_counter: if_any(booking.owed_at_counter()),
            owed_by_terminal: if_any(Money(by_terminal)),
            fee_kept: if_any(Money(kept - booking.paid().0)),
            refundable: refundable.filter(|_| is_confirmed),
            refunds: RefundView::of(&booking.refund_terms),
            phone_ending: phone.map(|phone| phone[phone.len().saturating_sub(4)..].into()),
            stamp: booking.stamp(),
        }
    }
}

impl RefundView {
    pub fn of(terms: &RefundTerms) -> Vec<Self> {
        let mut tiers = Vec::from_iter(terms.tiers().map(|(seconds_before, percent)| Self { seconds_before, percent }));
        tiers.sort_by_key(|tier| std::cmp::Reverse(tier.seconds_before));
        tiers
    }
}
