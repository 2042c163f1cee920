//! Carries out payment orders with an outside provider.
//!
//! An order may be given to a provider any number of times, even concurrently, and its money moves only once.

mod accounts;
mod pacing;
mod stripe;
mod stripe_answers;

pub use accounts::{AccountSettings, Accounts};
pub use pacing::Pacer;
pub use stripe::Stripe;

use serde_json::{Value, json};

use crate::payment::{Kind, PaymentOrder, PaymentResult};
use crate::values::{Id, Time};

pub enum PaymentProvider {
    /// This provider moves no money, and declines a `method` that has `decline` in it.
    Test,
    Stripe(Box<Stripe>),
}

/// What is known for certain about an order. When the provider's answer leaves doubt, the result is [`Unanswered`].
#[derive(Debug, PartialEq)]
pub enum Finding {
    /// The order has been carried out. The id is the provider's name for the charge, if there is one.
    Done(Option<Id>),
    /// No money has moved, for the reason given. For a charge, none ever will.
    Refused(String),
    /// The provider has yet to decide.
    Pending,
}

/// The reason why it is unknown where an order stands. It contains no secret, so it can be logged.
pub type Unanswered = String;

/// This is the reason given for a charge that was not made before the hold on its booking ran out.
const HOLD_LAPSED: &str = "hold_lapsed";

impl Finding {
    /// Logs the finding, and returns its result with the JSON event that tells the order's venue of it. The event's
    /// fields are the same in every rule set that takes payments.
    pub fn report(self, order: &PaymentOrder) -> (PaymentResult, Value) {
        let (outcome, provider_ref, reason) = match (self, order.kind) {
            (Self::Done(name), Kind::Charge) => (PaymentResult::Approved, name, None),
            (Self::Done(name), Kind::Refund) => (PaymentResult::Refunded, name, None),
            (Self::Refused(why), Kind::Charge) => (PaymentResult::Declined, None, Some(why)),
            (Self::Refused(why), Kind::Refund) => (PaymentResult::RefundFailed, None, Some(why)),
            (Self::Pending, Kind::Charge) => (PaymentResult::ChargeUnknown, None, None),
            (Self::Pending, Kind::Refund) => (PaymentResult::RefundUnknown, None, None),
        };
        let (kind, result) = outcome.words();
        tracing::info!(payment = ?order.payment_id, venue = ?order.venue_id, kind, result, reason, "answered");
        let mut event = json!({
            "event_id": format!("{}-{:x}-{kind}-{result}-{}", order.payment_id, order.asked_at.ms(), order.amount.0),
            "type": kind,
            "booking_id": order.booking_id,
            "payment_key": order.payment_key,
            "result": result,
            "provider_ref": provider_ref,
            "reason": reason,
            "amount": (order.kind == Kind::Refund).then_some(order.amount),
        });
        event[format!("{}_id", order.venue_kind)] = order.venue_id.as_str().into();
        (outcome, event)
    }
}

impl PaymentProvider {
    /// Carries out an order, or finds out what became of it. `maybe_seen` must be set if the provider may have been
    /// given the order before.
    pub async fn execute(&self, order: &PaymentOrder, maybe_seen: bool) -> Result<Finding, Unanswered> {
        let is_declined = order.method.as_ref().is_some_and(|method| method.to_lowercase().contains("decline"));
        match (self, order.kind) {
            _ if order.amount.0 == 0 => Ok(Finding::Done(None)),
            (Self::Stripe(stripe), _) => stripe.execute(order, maybe_seen).await,
            (Self::Test, Kind::Charge) if !order.may_charge_at(Time::now()) => Ok(Finding::Refused(HOLD_LAPSED.into())),
            (Self::Test, Kind::Charge) if is_declined => Ok(Finding::Refused("card_declined".into())),
            (Self::Test, _) => Ok(Finding::Done(None)),
        }
    }
}
