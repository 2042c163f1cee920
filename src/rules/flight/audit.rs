//! Checks from the outcomes that no cabin is sold beyond its allowance, and that every itinerary has all legs or none.

use foldhash::HashMap;

use super::leg::is_freed;
use super::published::{FlightEvent, FlightRecord};
use super::state::FlightVenue;
use crate::audit::ledger::Rule;
use crate::audit::money::{self, Approval, MoneyOutcome};
use crate::audit::{Answers, Asked, Audited, EvidenceOf, Findings};
use crate::engine::Published;

/// An itinerary enters the seats that it has of each flight, and the flight takes off those that it keeps for it.
const ALL_OR_NONE: Rule = Rule("legs_mismatch", |itinerary, flight, seats| match seats {
    1.. => format!("the itinerary {itinerary:?} has {seats} seats of {flight:?} that the flight does not keep for it"),
    _ => format!("the flight {flight:?} keeps {} seats for {itinerary:?} that the itinerary does not have", -seats),
});

impl Audited for FlightVenue {
    type EventDetails = money::Details;

    fn asked(event: FlightEvent) -> Asked<Self::EventDetails> {
        let result = event.result.as_ref().map(|result| result.0.as_str());
        Asked {
            details: Approval::of(&event.kind, result, event.itinerary_id.clone(), event.payment_key),
            may_go_unanswered: event.kind.ends_with("_result"),
            venue_id: event.itinerary_id.or(event.flight_id).unwrap_or_default().0,
            event_id: event.event_id.0,
            kind: event.kind,
        }
    }

    fn is_direct(outcome: &FlightRecord, previous: Option<&FlightRecord>) -> bool {
        money_in(outcome).is_direct(previous.map(money_in))
    }

    fn can_answer(outcome: &FlightRecord, event: &str) -> bool {
        money::can_answer(&outcome.kind, event)
            || matches!(
                (event, outcome.kind.as_str()),
                ("configure", "configured")
                    | ("close_flight", "flight_closed")
                    | ("reopen_flight", "flight_reopened")
                    | ("cancel_flight", "flight_cancelled")
                    | ("check_in", "checked_in")
            )
    }

    fn audit(evidence: &EvidenceOf<Self>, answers: &Answers<'_, Self::EventDetails>, findings: &mut Findings) {
        check_cabins(&evidence.outcomes.records, findings);
        evidence.outcomes.records.iter().for_each(|(_, outcome)| enter_legs(outcome, findings));
        money::check(evidence, money_in, answers, findings);
    }
}

fn money_in(outcome: &FlightRecord) -> MoneyOutcome<'_> {
    let all = money::read_outcome!(outcome, FlightVenue::heading(outcome));
    MoneyOutcome { booking_id: outcome.itinerary_id.as_deref(), ..all }
}

/// Where the earliest outcomes are missing, at least so many seats are sold as are counted here.
fn check_cabins(outcomes: &[(i64, FlightRecord)], findings: &mut Findings) {
    let mut allowances = HashMap::<&str, HashMap<&str, i32>>::default();
    let mut sold = HashMap::<(&str, &str), i32>::default();
    for (offset, outcome) in outcomes {
        let (flight_id, seats) = (outcome.flight_id.as_deref().unwrap_or_default(), outcome.passengers.unwrap_or(0));
        if let Some(cabins) = &outcome.cabins {
            // A flight that has been forgotten, and made anew, has nothing sold.
            if outcome.version == Some(1) {
                allowances
                    .get(flight_id)
                    .into_iter()
                    .flatten()
                    .for_each(|(cabin, _)| _ = sold.remove(&(flight_id, *cabin)));
            }
            let each = cabins.iter().map(|it| (it.id.as_str(), it.seats + it.seats * it.overbooking_percent / 100));
            allowances.insert(flight_id, each.collect());
        }
        let Some(cabin) = outcome.cabin.as_deref() else { continue };
        let sold = sold.entry((flight_id, cabin)).or_default();
        *sold = if outcome.kind == "seats_taken" { *sold + seats } else { (*sold - seats).max(0) };
        let allowance = allowances.get(flight_id).map(|cabins| cabins.get(cabin).copied().unwrap_or(0));
        if let Some(allowance) = allowance.filter(|allowance| *sold > *allowance) {
            let detail =
                format!("outcome {offset} leaves {sold} seats of {cabin:?} sold on {flight_id:?}, of {allowance}");
            findings.breach("cabin_oversold", detail);
        }
    }
}

fn enter_legs(outcome: &FlightRecord, findings: &mut Findings) {
    let (Some(itinerary_id), Some(seats)) = (&outcome.booking_id, outcome.passengers.map(i64::from)) else { return };
    let mut enter = |flight_id, seats| findings.ledger.enter(ALL_OR_NONE, (itinerary_id, flight_id), seats, outcome.at);
    let legs = outcome.legs.iter().flatten();
    match (outcome.kind.as_str(), &outcome.flight_id) {
        ("held", _) => legs.for_each(|leg| enter(&leg.flight_id, seats)),
        ("expired" | "cancelled", _) => {
            let freed = legs.filter(|leg| leg.arrives_at.parse().is_ok_and(|arrival| is_freed(arrival, outcome.at)));
            freed.for_each(|leg| enter(&leg.flight_id, -seats));
        }
        ("seats_taken", Some(flight_id)) => enter(flight_id, -seats),
        ("seats_freed", Some(flight_id)) => enter(flight_id, seats),
        _ => {}
    }
}
