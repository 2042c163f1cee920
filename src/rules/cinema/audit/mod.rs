//! Tells the audit how to read a cinema's events and outcomes, and which invariants to check.

mod queue;
mod seats;

use super::published::{CinemaEvent, CinemaOutcome};
use super::state::Cinema;
use crate::audit::money::{self, Approval, MoneyOutcome};
use crate::audit::{Answers, Asked, Audited, EvidenceOf, Findings};
use crate::engine::Published;

impl Audited for Cinema {
    type EventDetails = Option<Box<Approval>>;

    fn asked(event: CinemaEvent) -> Asked<Self::EventDetails> {
        Asked {
            details: Approval::of(&event.kind, event.result.as_deref(), event.booking_id, event.payment_key),
            may_go_unanswered: event.kind.ends_with("_result"),
            venue_id: event.cinema_id.0,
            event_id: event.event_id.0,
            kind: event.kind,
        }
    }

    fn is_direct(outcome: &CinemaOutcome, previous: Option<&CinemaOutcome>) -> bool {
        // A `hand_back`, or a `refund` of fees, has an outcome for each payment that it gives back.
        let is_its_sibling = |other: &CinemaOutcome| {
            (&other.kind, &other.booking_id, &other.event_id) == (&outcome.kind, &outcome.booking_id, &outcome.event_id)
                && other.payment_key != outcome.payment_key
        };
        match outcome.kind.as_str() {
            "expired" | "let_in" | "difference_paid" => false,
            "refunded" => outcome.tender.is_none() || !previous.is_some_and(is_its_sibling),
            "refund_requested" if outcome.code.as_deref() == Some("fee_returned") => {
                !previous.is_some_and(is_its_sibling)
            }
            "cancelled" | "seats_returned" => outcome.code.as_deref() != Some("show_cancelled"),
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
                | ("cancel" | "refund", "cancelled" | "seats_returned")
                | ("refund", "refund_requested")
                | ("amend_show", "show_amended")
                | ("block_seats", "seats_blocked")
                | ("unblock_seats", "seats_unblocked")
                | ("join_queue", "queue_joined")
                | ("take_payment", "confirmed")
                | ("exchange", "exchanged")
                | ("hand_back", "refunded")
                | ("admit", "admitted")
                | ("resend_ticket", "ticket_resent")
                | ("forget_guest", "guest_forgotten")
                | ("refund_result", "refunded" | "refund_failed")
        )
    }

    fn audit(evidence: &EvidenceOf<Self>, answers: &Answers<'_, Self::EventDetails>, findings: &mut Findings) {
        seats::check(&evidence.outcomes, findings);
        queue::check(&evidence.outcomes, findings);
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
        tender: outcome.tender.as_deref(),
        currency: outcome.currency,
    }
}
