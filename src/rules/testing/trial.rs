//! Runs a rule set with no broker, and keeps all that it reads and writes as evidence for the audit.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::audit::{self, Audited, Evidence, EvidenceOf, Findings};
use crate::engine::{OutcomeRecord, Replay, Rules};
use crate::history::HistoryRecord;
use crate::values::{Id, Time};

const DEDUP_WINDOW_MS: i64 = 60_000;

pub struct Trial<R: Rules + Audited> {
    rules: Replay<R>,
    pub evidence: EvidenceOf<R>,
    /// The latest record of each id, which is what a database keeps.
    pub history: BTreeMap<Id, HistoryRecord>,
}

impl<R: Rules + Audited> Trial<R> {
    pub fn new() -> Self {
        Self {
            rules: Replay::new(DEDUP_WINDOW_MS),
            evidence: Evidence { ordered_to: i64::MAX, ..Evidence::default() },
            history: BTreeMap::new(),
        }
    }

    /// Applies an encoded event at the time `at`, and adds the event and its effects to the evidence.
    #[track_caller]
    pub fn apply(&mut self, value: &[u8], at: Time) {
        let event = R::decode(Some(value).into()).unwrap();
        let key = Some(event.venue_id.as_bytes());
        let evidence = &mut self.evidence;
        evidence.inputs.push(audit::read_input::<R>(at, key, Some(value).into(), audit::Route::Direct));
        evidence.processed_to += 1;
        let effects = self.rules.apply(event, at);
        self.history.extend(effects.history.into_iter().map(|record| (record.id.clone(), record)));
        effects.outcomes.into_iter().for_each(|outcome| evidence.outcomes.push(outcome));
        effects.notifications.into_iter().for_each(|text| evidence.notifications.push(text));
        effects.payment_orders.into_iter().for_each(|order| evidence.orders.push(order));
    }

    /// Applies an event under a new id, and returns its answer as JSON.
    #[track_caller]
    pub fn ask(&mut self, mut event: Value, at: Time) -> Value {
        let (id, before) = (format!("asked {}", self.evidence.processed_to), self.evidence.outcomes.records.len());
        event["event_id"] = id.as_str().into();
        self.apply(event.to_string().as_bytes(), at);
        let answer = self.outcomes().skip(before).find(|outcome| R::heading(outcome).event_id == Some(&id));
        serde_json::to_value(answer.expect("it is answered")).unwrap()
    }

    pub fn venue(&self, id: &str) -> &R {
        self.rules.machine(id).unwrap()
    }

    pub fn has_venue(&self, id: &str) -> bool {
        self.rules.machine(id).is_some()
    }

    pub fn outcomes(&self) -> impl Iterator<Item = &OutcomeRecord<R>> {
        self.evidence.outcomes.records.iter().map(|(_, outcome)| outcome)
    }

    /// Returns the audit's findings, having asserted that it finds no breach.
    #[track_caller]
    pub fn audit(&self) -> Findings {
        let mut findings = audit::check::<R>(&self.evidence, DEDUP_WINDOW_MS);
        findings.breaches.extend(std::mem::take(&mut findings.ledger).close(Time::END, None).breaches);
        assert!(findings.breaches.is_empty(), "{:#?}", findings.breaches);
        findings
    }
}

/// The types and codes of the outcomes that random events have led to.
#[derive(Default)]
pub struct Reached(BTreeSet<String>);

impl Reached {
    pub fn add<R: Audited>(&mut self, evidence: &EvidenceOf<R>) {
        for heading in evidence.outcomes.records.iter().map(|(_, outcome)| R::heading(outcome)) {
            self.0.extend([heading.kind].into_iter().chain(heading.code).map(String::from));
        }
    }

    /// Random events that never reach a rule say nothing about it.
    #[track_caller]
    pub fn assert_has(&self, words: &str) {
        let missed = Vec::from_iter(words.split_whitespace().filter(|word| !self.0.contains(*word)));
        assert!(missed.is_empty(), "the events never reach {missed:?}");
    }
}
