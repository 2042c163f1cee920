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
        match outcome.kind.as_str() {
            "let_in" | "difference_paid" => false,
            "cancelled" | "seats_returned" => outcome.code.as_deref() != Some("show_cancelled"),
            _ => money_in(outcome).is_direct(previous.map(money_in)),
        }
    }

    fn can_answer(outcome: &CinemaOutcome, event: &str) -> bool {
        money::can_answer(&outcome.kind, event)
            || matches!(
                (event, outcome.kind.as_str()),
                ("configure" | "amend", "configured")
                    | ("schedule_show", "show_scheduled")
                    | ("cancel_show", "show_cancelled")
                    | ("cancel" | "refund", "seats_returned")
                    | ("refund", "refund_requested")
                    | ("amend_show", "show_amended")
                    | ("block_seats", "seats_blocked")
                    | ("unblock_seats", "seats_unblocked")
                    | ("join_queue", "queue_joined")
                    | ("exchange", "exchanged")
                    | ("admit", "admitted")
                    | ("resend_ticket", "ticket_resent")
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
    money::read_outcome!(outcome, Cinema::heading(outcome))
}
