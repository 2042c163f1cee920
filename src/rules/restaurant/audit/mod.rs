//! Tells the audit how to read a restaurant's events and outcomes, and which invariants to check.

mod diary;
mod tables;
mod texts;

use super::published::{RestaurantEvent, RestaurantOutcome, kinds};
use super::state::Restaurant;
use crate::audit::money::{self, Approval, MayApprove, MoneyOutcome};
use crate::audit::{Answers, Asked, Audited, EvidenceOf, Findings};
use crate::engine::{Heading, Published};
use tables::EventDetails;

impl Audited for Restaurant {
    type EventDetails = EventDetails;

    fn asked(event: RestaurantEvent) -> Asked<EventDetails> {
        Asked {
            details: EventDetails {
                approval: Approval::of(
                    &event.kind,
                    event.result.as_ref().map(|it| &*it.0),
                    event.booking_id,
                    event.payment_key,
                ),
                has_phone: event.phone.is_some(),
                is_walk_in: event.table_id.is_some() && event.size.is_some(),
            },
            may_go_unanswered: event.kind == "report_sent" || event.kind.ends_with("_result"),
            venue_id: event.restaurant_id.0,
            event_id: event.event_id.0,
            kind: event.kind,
        }
    }

    fn is_direct(outcome: &RestaurantOutcome, previous: Option<&RestaurantOutcome>) -> bool {
        let follows_seating = |seating: &RestaurantOutcome| {
            seating.kind == "seated"
                && (&seating.restaurant_id, &seating.event_id) == (&outcome.restaurant_id, &outcome.event_id)
                && seating.party_id != outcome.party_id
        };
        match outcome.kind.as_str() {
            "no_show" | "table_unblocked" => outcome.event_id.is_some(),
            "deposit_held" | "deposit_expired" | "deposit_kept" | "deposit_restored" | "alerted" => false,
            "deposit_cancelled" => outcome.code.as_deref() == Some("waived"),
            "refund_requested" => matches!(outcome.code.as_deref(), Some("late_payment" | "fee_returned")),
            "expired" | "reminded" | "suggested" | "table_set_aside" => false,
            "offered" => outcome.code.as_deref() == Some("called"),
            "withdrawn" => matches!(outcome.code.as_deref(), Some("host" | "undone")),
            _ if matches!(outcome.code.as_deref(), Some("finished" | "passed" | "undone" | "host")) => true,
            "reserved" => outcome.code.as_deref() != Some("moved"),
            "closed" => outcome.event_id.is_some(),
            // These have a code only when they are the side effect of something else.
            "seated" | "extended" | "cancelled" | "reservation_cancelled" | "put_back" => outcome.code.is_none(),
            // Seating a party at an occupied table finishes the party that was there. If this is the first outcome
            // in the log, retention may have deleted such a seating.
            "finished" => outcome.code.is_none() && !previous.is_none_or(follows_seating),
            _ => true,
        }
    }

    fn can_answer(outcome: &RestaurantOutcome, event: &str) -> bool {
        matches!(
            (event, outcome.kind.as_str()),
            (_, "rejected")
                | ("configure" | "amend", "configured")
                | (
                    "sync_reservation",
                    "reserved"
                        | "reservation_cancelled"
                        | "unchanged"
                        | "corrected"
                        | "queued"
                        | "arrived"
                        | "seated"
                        | "withdrawn"
                        | "finished"
                        | "cancelled"
                        | "no_show"
                )
                | ("join", "queued")
                | ("confirm", "extended" | "confirmed")
                | ("change_party", "corrected")
                | ("swap_tables", "swapped")
                | ("report_reply", "replied")
                | ("open", "opened")
                | ("seat", "seated")
                | ("cancel", "cancelled")
                | ("free_table", "finished")
                | ("reserve" | "change_reservation", "reserved")
                | ("cancel_reservation", "reservation_cancelled")
                | ("arrive", "arrived")
                | ("check_availability", "availability")
                | ("call", "offered")
                | ("withdraw", "withdrawn")
                | ("take_back", "withdrawn" | "reserved")
                | ("resize", "resized")
                | ("put_back", "put_back" | "seated" | "arrived" | "reserved")
                | ("text_again", "texted")
                | ("report_undelivered", "undelivered")
                | ("report_sent", "text_sent")
                | ("block_table", "table_blocked")
                | ("unblock_table", "table_unblocked")
                | ("reset_table", "table_reset")
                | ("pause_line", "line_paused")
                | ("resume_line", "line_resumed")
                | ("close", "closed")
                | ("pause", "paused")
                | ("resume", "resumed")
                | ("remove", "removed")
                | ("send_code", "code_sent")
                | ("request_alert", "alert_requested")
                | ("pay", "charge_requested" | "payment_status")
                | ("payment_result", "deposit_paid" | "declined" | "refund_requested" | "payment_status")
                | ("refund_deposit", "deposit_cancelled" | "refund_requested")
                | ("refund_result", "refunded" | "refund_failed")
                | ("forget_guest", "guest_forgotten")
        )
    }

    fn audit(evidence: &EvidenceOf<Self>, answers: &Answers<'_, Self::EventDetails>, findings: &mut Findings) {
        let offers = tables::check(evidence, &answers.causes, findings);
        texts::check(evidence, &offers, findings);
        diary::check(&evidence.outcomes, findings);
        money::check(evidence, money_in, answers, findings);
    }
}

impl MayApprove for EventDetails {
    fn approval(&self) -> Option<&Approval> {
        self.approval.as_deref()
    }
}

/// Returns the fields of an outcome that the audit of money needs, with its type as the booking core names it.
fn money_in(outcome: &RestaurantOutcome) -> MoneyOutcome<'_> {
    let in_core = kinds::OF_DEPOSITS.iter().find(|(_, own)| *own == outcome.kind);
    MoneyOutcome {
        heading: Heading { kind: in_core.map_or(&outcome.kind, |(kind, _)| kind), ..Restaurant::heading(outcome) },
        booking_id: outcome.booking_id.as_deref(),
        payment_key: outcome.payment_key.as_deref(),
        amount: outcome.amount,
        fee: outcome.fee,
        tender: None,
        currency: outcome.currency,
    }
}
