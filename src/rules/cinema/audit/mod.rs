//! Tells the audit how to read a cinema's events and outcomes, and which invariants to check.

mod seats;

use super::published::{CinemaEvent, CinemaOutcome};
use super::state::Cinema;
use crate::audit::money::{self, Approval, MoneyOutcome};
use crate::audit::{Answers, Asked, Audited, EvidenceOf, Findings};
use crate::engine::Published;

impl Audited for Cinema {
    type EventDetails = Option<Box<Approval>>;

    fn asked(event: CinemaEvent) -> Asked<Self::EventDetails> {
        let is_approval = event.kind == "payment_result" && event.result.as_deref() == Some("approved");
        let attempt = event.booking_id.zip(event.payment_key).filter(|_| is_approval);
        Asked {
            details: attempt.map(|(booking, key)| Box::new(Approval { booking_id: booking.0, payment_key: key.0 })),
            may_go_unanswered: event.kind.ends_with("_result"),
            venue_id: event.cinema_id.0,
            event_id: event.event_id.0,
            kind: event.kind,
        }
    }

    fn is_direct(outcome: &CinemaOutcome, _: Option<&CinemaOutcome>) -> bool {
        match outcome.kind.as_str() {
            "expired" => false,
            "cancelled" => outcome.code.is_none(),
            "refund_requested" => outcome.code.as_deref() == Some("late_payment"),
            _ => true,
        }
    }

    fn can_answer(outcome: &CinemaOutcome, event: &str) -> bool {
        matches!(
            (event, outcome.kind.as_str()),
            (_, "rejected")
                | ("configure" | "amend", "configured")
                | ("schedule_show", "show_scheduled")
                | ("cancel_show", "show_cancelled")
                | ("hold", "held")
                | ("pay", "charge_requested" | "payment_status")
                | ("payment_result", "confirmed" | "declined" | "refund_requested" | "payment_status")
                | ("cancel", "cancelled")
                | ("refund_result", "refunded" | "refund_failed")
        )
    }

    fn audit(evidence: &EvidenceOf<Self>, answers: &Answers<'_, Self::EventDetails>, findings: &mut Findings) {
        seats::check(&evidence.outcomes, findings);
        money::check(evidence, money_in, answers, findings);
    }
}

/// Returns the fields of an outcome that the audit of money needs.
fn money_in(outcome: &CinemaOutcome) -> MoneyOutcome<'_> {
    MoneyOutcome {
        heading: Cinema::heading(outcome),
        booking_id: outcome.booking_id.as_deref(),
        payment_key: outcome.payment_key.as_deref(),
        amount: outcome.amount,
        fee: outcome.fee,
        currency: outcome.currency,
    }
}
