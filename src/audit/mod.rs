//! Checks one partition's published records against the invariants.
//!
//! It shares the records' forms and the check that an event is well formed with the processor, and
//! nothing that decides. So a fault in the rules or the runtime cannot hide itself here.

mod answers;
mod evidence;
pub mod ledger;
pub mod money;

pub use answers::Answers;
pub use evidence::{Asked, Evidence, Findings, Input, Log, Route, SharedTopics, Takings};

use crate::engine::{OutcomeRecord, Published};
use crate::values::Time;
use crate::wire::{BadRecord, Payload};

/// What the audit must understand of one rule set.
///
/// With the defaults, it checks that each event has exactly one outcome or dead letter.
pub trait Audited: Published {
    /// What the rule set's own invariants need to know of an event.
    type EventDetails: Clone + 'static;

    fn asked(event: Self::EventRecord) -> Asked<Self::EventDetails>;

    /// Whether an outcome is its event's direct answer, and does not merely follow from that.
    ///
    /// This is judged from the outcome's kind, and not from its place. An event that was applied twice
    /// would otherwise pass for one with two outcomes.
    fn is_direct(outcome: &OutcomeRecord<Self>, _previous: Option<&OutcomeRecord<Self>>) -> bool {
        Self::heading(outcome).event_id.is_some()
    }

    /// Whether an outcome can be the answer to an event of this type.
    fn can_answer(_outcome: &OutcomeRecord<Self>, _event: &str) -> bool {
        true
    }

    /// Checks the rule set's own invariants.
    fn audit(_evidence: &EvidenceOf<Self>, _answers: &Answers<'_, Self::EventDetails>, _findings: &mut Findings) {}
}

pub type EvidenceOf<R> = Evidence<OutcomeRecord<R>, <R as Audited>::EventDetails>;

pub fn check<R: Audited>(evidence: &EvidenceOf<R>, dedup_window_ms: i64) -> Findings {
    let mut findings = Findings::default();
    let answers = answers::check::<R>(evidence, dedup_window_ms, &mut findings);
    R::audit(evidence, &answers, &mut findings);
    findings
}

/// Reads a record of the input. Its `route` is astray if its key hashes to another partition.
pub fn read_input<R: Audited>(
    appended_at: Time,
    key: Option<&[u8]>,
    payload: Payload<'_>,
    route: Route,
) -> Input<R::EventDetails> {
    let checked = R::event_codec().decode(payload).and_then(|event| Ok((R::check(event.clone())?.command, event)));
    let well_formed = match (checked, route) {
        (Ok((Some(command), _)), Route::Forwarded(postmark)) if R::is_message(&command) => {
            return Input { appended_at, event: None, route: Route::Message(postmark) };
        }
        (Ok((command, event)), _) if !command.as_ref().is_some_and(R::is_message) => Some(event),
        _ => None,
    };
    match (well_formed.map(R::asked).filter(|asked| key == Some(asked.venue_id.as_bytes())), route) {
        (None, Route::Astray) => Input { appended_at, event: None, route: Route::Direct },
        (Some(_), Route::Astray) => Input { appended_at, event: None, route },
        (event, route) => Input { appended_at, event, route },
    }
}

/// Gathers the records of one partition that only its rule set can read, and then checks them.
pub trait Auditor {
    fn add_outcome(&mut self, offset: i64, payload: Payload<'_>) -> Result<(), BadRecord>;

    fn add_input(&mut self, offset: i64, appended_at: Time, key: Option<&[u8]>, payload: Payload<'_>, route: Route);

    fn first_outcome_at(&self) -> Option<Time>;
    fn check(self: Box<Self>, shared: SharedTopics, dedup_window_ms: i64) -> Findings;
}

pub struct Gathered<R: Audited> {
    outcomes: Vec<(i64, OutcomeRecord<R>)>,
    inputs: Vec<(i64, Input<R::EventDetails>)>,
}

impl<R: Audited> Default for Gathered<R> {
    fn default() -> Self {
        Self { outcomes: Vec::new(), inputs: Vec::new() }
    }
}

impl<R: Audited> Auditor for Gathered<R> {
    fn add_outcome(&mut self, offset: i64, payload: Payload<'_>) -> Result<(), BadRecord> {
        self.outcomes.push((offset, R::outcome_codec().decode(payload)?));
        Ok(())
    }

    fn add_input(&mut self, offset: i64, appended_at: Time, key: Option<&[u8]>, payload: Payload<'_>, route: Route) {
        self.inputs.push((offset, read_input::<R>(appended_at, key, payload, route)));
    }

    fn first_outcome_at(&self) -> Option<Time> {
        self.outcomes.first().map(|(_, outcome)| R::heading(outcome).at)
    }

    fn check(self: Box<Self>, shared: SharedTopics, dedup_window_ms: i64) -> Findings {
        check::<R>(&shared.with(self.outcomes, self.inputs), dedup_window_ms)
    }
}
