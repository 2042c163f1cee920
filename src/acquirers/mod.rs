//! The outside services that move money. An order may be given to one any number of times, also
//! side by side, and moves its money once.

mod accounts;
mod stripe;

pub use accounts::Accounts;
pub use stripe::Stripe;

use crate::payment::{Kind, PaymentOrder};
use crate::values::{Id, Time};

pub enum Acquirer {
    /// Moves no money, and declines a `method` that has `decline` in it.
    Test,
    Stripe(Stripe),
}

/// Where an order stands. It is never a guess.
#[derive(Debug, PartialEq)]
pub enum Finding {
    /// With the provider's name for the charge.
    Done(Option<Id>),
    /// No money has moved. For a charge, none ever will.
    Refused(String),
    /// The provider has yet to decide.
    Pending,
}

/// Why nothing can be said of an order. It has no secret, so it can be logged.
pub type Doubt = String;

const HOLD_LAPSED: &str = "hold_lapsed";

impl Acquirer {
    /// `maybe_seen` says that the provider may have heard of the order before.
    pub async fn carry_out(&self, order: &PaymentOrder, maybe_seen: bool) -> Result<Finding, Doubt> {
        let is_declined = order.method.as_ref().is_some_and(|method| method.to_lowercase().contains("decline"));
        match (self, order.kind) {
            _ if order.amount.0 == 0 => Ok(Finding::Done(None)),
            (Self::Stripe(stripe), _) => stripe.carry_out(order, maybe_seen).await,
            (Self::Test, Kind::Charge) if !order.may_charge_at(Time::now()) => Ok(Finding::Refused(HOLD_LAPSED.into())),
            (Self::Test, Kind::Charge) if is_declined => Ok(Finding::Refused("card_declined".into())),
            (Self::Test, _) => Ok(Finding::Done(None)),
        }
    }
}
