//! What can happen to a booking, and the fields that each such outcome is published with.

use super::attempt::{AttemptState, PaymentKey, Tender};
use super::model::{Booking, BookingId, Priced};
use crate::values::{Currency, Id, Money, Time};

/// `D` describes what was booked, in the rule set's own terms.
#[derive(Debug)]
pub struct BookingOutcome<D> {
    pub booking_id: BookingId,
    pub currency: Currency,
    /// The price or, for an attempt that is being refunded, the refund.
    pub amount: Money,
    /// This is there if the money moves at a counter.
    pub tender: Option<Tender>,
    pub change: Change<D>,
}

#[derive(Debug)]
pub enum Change<D> {
    Held {
        items: D,
        expires_at: Time,
    },
    Confirmed {
        items: D,
        key: PaymentKey,
    },
    Expired {
        items: D,
    },
    /// It has a `cause` unless the buyer has cancelled.
    Cancelled {
        items: D,
        cause: Option<&'static str>,
    },
    /// The buyer has lost the price, or that has been undone. No money moves.
    Kept {
        is_kept: bool,
    },
    ChargeRequested {
        key: PaymentKey,
    },
    /// It has been paid for a change that has made it dearer.
    DifferencePaid {
        key: PaymentKey,
    },
    /// An attempt has a new result, or a repeated `pay` is told how it stands.
    Attempt {
        key: PaymentKey,
        state: AttemptState,
        is_repeat: bool,
        reason: Option<Id>,
    },
    RefundRequested {
        key: PaymentKey,
        fee: Money,
        cause: &'static str,
    },
}

/// A booking's outcome as flat fields, which a rule set copies into its own record.
pub struct OutcomeFields<D> {
    pub kind: &'static str,
    pub booking_id: Id,
    pub currency: Currency,
    pub amount: Money,
    pub items: Option<D>,
    pub expires_at: Option<Time>,
    pub payment_key: Option<Id>,
    pub state: Option<&'static str>,
    pub fee: Option<Money>,
    pub code: Option<&'static str>,
    pub message: Option<Id>,
    pub tender: Option<&'static str>,
}

/// Copies a booking's outcome into a rule set's record, which has fields of the same names. It gives the outcome's type,
/// and what was booked if the outcome says that.
macro_rules! copy_outcome {
    ($outcome:expr => $record:expr) => {{
        let (fields, name) = ($outcome.into_fields(), $crate::values::Id::const_new);
        $record.booking_id = Some(fields.booking_id);
        $record.currency = Some(fields.currency);
        $record.amount = Some(fields.amount);
        $record.expires_at = fields.expires_at;
        $record.payment_key = fields.payment_key;
        $record.state = fields.state.map(name);
        $record.fee = fields.fee;
        $record.code = fields.code.map(name);
        $record.message = fields.message.map(String::from);
        $record.tender = fields.tender.map(name);
        (fields.kind, fields.items)
    }};
}
pub(crate) use copy_outcome;

impl<D> BookingOutcome<D> {
    pub(super) fn new(booking: &Booking<impl Priced>, change: Change<D>) -> Self {
        Self {
            booking_id: booking.id.clone(),
            currency: booking.currency,
            amount: booking.amount(),
            tender: None,
            change,
        }
    }

    /// Makes the outcome of a paid booking whose price the venue keeps as a fee, or no longer does.
    pub fn keeping(booking: &Booking<impl Priced>, is_kept: bool) -> Self {
        Self::new(booking, Change::Kept { is_kept })
    }

    pub fn into_fields(self) -> OutcomeFields<D> {
        let of_kind = |kind| OutcomeFields {
            kind,
            booking_id: self.booking_id.0,
            currency: self.currency,
            amount: self.amount,
            items: None,
            expires_at: None,
            payment_key: None,
            state: None,
            fee: None,
            code: None,
            message: None,
            tender: self.tender.map(Into::into),
        };
        match self.change {
            Change::Held { items, expires_at } => {
                OutcomeFields { items: Some(items), expires_at: Some(expires_at), ..of_kind("held") }
            }
            Change::Confirmed { items, key } => {
                OutcomeFields { items: Some(items), payment_key: Some(key.0), ..of_kind("confirmed") }
            }
            Change::Expired { items } => OutcomeFields { items: Some(items), ..of_kind("expired") },
            Change::Cancelled { items, cause } => {
                OutcomeFields { items: Some(items), code: cause, ..of_kind("cancelled") }
            }
            Change::Kept { is_kept } => of_kind(if is_kept { "kept" } else { "restored" }),
            Change::DifferencePaid { key } => OutcomeFields { payment_key: Some(key.0), ..of_kind("difference_paid") },
            Change::ChargeRequested { key } => OutcomeFields {
                payment_key: Some(key.0),
                state: Some(AttemptState::InFlight.into()),
                ..of_kind("charge_requested")
            },
            Change::Attempt { key, state, is_repeat, reason } => {
                let kind = match state {
                    AttemptState::Declined | AttemptState::Refunded | AttemptState::RefundFailed if !is_repeat => {
                        state.into()
                    }
                    _ => "payment_status",
                };
                OutcomeFields { payment_key: Some(key.0), state: Some(state.into()), message: reason, ..of_kind(kind) }
            }
            Change::RefundRequested { key, fee, cause } => OutcomeFields {
                payment_key: Some(key.0),
                state: Some(AttemptState::Refunding.into()),
                fee: Some(fee),
                code: Some(cause),
                ..of_kind("refund_requested")
            },
        }
    }
}
