//! One rule set, behind an interface that names none of its types.
//!
//! A rule set implements [`Definition`]. [`erase`] makes a [`RuleSet`] of that, which takes and gives
//! only bytes and JSON, so that the commands, the gateway and the workers can iterate over all of them.

use std::any::Any;
use std::marker::PhantomData;
use std::time::{Duration, Instant};

use super::demo::Demo;
use crate::audit::{self, Audited, Auditor};
use crate::engine::{Damage, Event, OutcomeRecord, Overwrite, Replay, Replica, Rules, describe};
use crate::sheets::{Import, Input, Mapping};
use crate::texts::{TextSource, Wording};
use crate::values::{Id, Time};
use crate::wire::checks::Checked;
use crate::wire::event_types::EventTypes;
use crate::wire::{Cause, Format, Payload};

/// What a rule set has besides what the engine and the audit need.
pub trait Definition: Rules + Audited {
    /// This names it in `maitred process` and in a `--texts` file.
    const PLURAL: &'static str;
    /// This describes it in the help.
    const SUMMARY: &'static str;
    const DEFAULT_STATE_DIR: &'static str;
    const WORDING: &'static dyn Wording;

    /// Makes events of a spreadsheet, and of the `--floor` that goes with it. It returns `None` for another rule set's.
    fn import(_main: &Input<'_>, _floor: Option<&Input<'_>>, _mapping: &Mapping) -> Option<Result<Import, String>> {
        None
    }

    fn demo(_seed: u64, _now: Time) -> Option<Demo> {
        None
    }
}

pub trait RuleSet: Sync {
    /// Returns what a venue is called, which begins the names of its topics.
    fn venue(&self) -> &'static str;
    /// See [`Published::KINDS`](crate::engine::Published::KINDS).
    fn kinds(&self) -> &'static [&'static str];
    fn sends_messages(&self) -> bool;
    fn plural(&self) -> &'static str;
    fn summary(&self) -> &'static str;
    fn default_state_dir(&self) -> &'static str;
    fn takes_payments(&self) -> bool;
    fn wording(&self) -> &'static dyn Wording;
    fn event_types(&self) -> EventTypes;
    fn event_schema(&self) -> &'static str;
    fn outcome_schema(&self) -> &'static str;

    /// Refuses a JSON event that the processor would dead-letter, and otherwise makes it ready to send.
    fn check_event(&self, json: &[u8], format: Format) -> Checked<CheckedEvent>;

    /// Checks a record of the input topic, and says what it would do.
    fn inspect_event(&self, payload: Payload<'_>) -> Checked<EventSummary>;

    fn event_as_json(&self, payload: Payload<'_>) -> Checked<Vec<u8>>;
    fn outcome_as_json(&self, payload: Payload<'_>) -> Checked<Vec<u8>>;
    fn state_as_json(&self, key: &[u8], stored: &[u8]) -> Result<serde_json::Value, Damage>;

    fn replayer(&self, dedup_window_ms: i64) -> Box<dyn Replayer>;
    fn auditor(&self) -> Box<dyn Auditor>;
    fn import(&self, main: &Input<'_>, floor: Option<&Input<'_>>, mapping: &Mapping) -> Option<Result<Import, String>>;
    fn demo(&self, seed: u64, now: Time) -> Option<Demo>;

    /// Returns the field that has the id of a venue with guests and payments.
    fn id_field(&self) -> String {
        format!("{}_id", self.kinds()[0])
    }

    /// Lists the fields that can be the key of its events and outcomes. The first that a record has is its key.
    fn id_fields(&self) -> Vec<String> {
        self.kinds().iter().map(|kind| format!("{kind}_id")).collect()
    }

    /// Returns the kind of venue that an event or outcome is about, with the value of its id field.
    fn key_in<'a>(&self, record: &'a serde_json::Value) -> Option<(&'static str, &'a serde_json::Value)> {
        self.kinds().iter().map(|kind| (*kind, &record[format!("{kind}_id")])).find(|(_, id)| !id.is_null())
    }

    /// Lists every field that some type of its events has, beginning with the id fields and then `event_id`.
    fn event_fields(&self) -> Vec<String> {
        let of_types = self.event_types().all.iter().flat_map(|kind| kind.fields());
        let all = std::collections::BTreeSet::from_iter(of_types.chain(["event_id", "type", "at"]));
        let ids = [self.id_fields(), vec!["event_id".into()]].concat();
        let others = Vec::from_iter(all.into_iter().map(String::from).filter(|field| !ids.contains(field)));
        [ids, others].concat()
    }

    fn text_source(&self) -> TextSource {
        TextSource { venue: self.venue(), plural: self.plural(), wording: self.wording() }
    }

    /// Encodes an event that maitred itself has made. It needs no id field, since that is set here.
    fn encode_own_event(&self, venue_id: &str, mut event: serde_json::Value, format: Format) -> Checked<Vec<u8>> {
        event[self.id_field()] = venue_id.into();
        Ok(self.check_event(event.to_string().as_bytes(), format)?.value)
    }
}

/// A well-formed event, ready to send.
pub struct CheckedEvent {
    pub venue_id: Id,
    pub event_id: Id,
    /// A tick only moves the clock, and has no outcome.
    pub is_tick: bool,
    /// The other venues that must be asked before it is answered.
    pub reaches: Vec<Id>,
    pub value: Vec<u8>,
}

pub struct EventSummary {
    pub venue_id: Id,
    pub event_id: Id,
    pub is_tick: bool,
    pub overwrites: Vec<Overwrite>,
}

/// Runs the rules with no broker, on JSON.
pub trait Replayer: Any {
    /// Adds the venues of one partition's committed state.
    fn load(&mut self, replica: Replica) -> Result<(), Damage>;

    /// Applies a record as if it were appended `at` that time, and appends its outcomes as JSON Lines.
    fn play_at(&mut self, payload: Payload<'_>, at: Time, outcomes: Option<&mut Vec<u8>>) -> Checked<()>;

    /// Applies an event, appends its outcomes as JSON Lines, and returns the time that it took by `clock`.
    fn play(&mut self, json: &[u8], outcomes: &mut Vec<u8>, clock: fn() -> Instant) -> Checked<Timing>;
}

pub fn erase<R: Definition>() -> &'static dyn RuleSet {
    &Erased::<R>(PhantomData)
}

struct Erased<R>(PhantomData<fn() -> R>);

impl<R: Definition> RuleSet for Erased<R> {
    fn venue(&self) -> &'static str {
        R::VENUE
    }

    fn kinds(&self) -> &'static [&'static str] {
        R::KINDS
    }

    fn sends_messages(&self) -> bool {
        R::SENDS_MESSAGES
    }

    fn plural(&self) -> &'static str {
        R::PLURAL
    }

    fn summary(&self) -> &'static str {
        R::SUMMARY
    }

    fn default_state_dir(&self) -> &'static str {
        R::DEFAULT_STATE_DIR
    }

    fn takes_payments(&self) -> bool {
        R::TAKES_PAYMENTS
    }

    fn wording(&self) -> &'static dyn Wording {
        R::WORDING
    }

    fn event_types(&self) -> EventTypes {
        R::EVENT_TYPES
    }

    fn event_schema(&self) -> &'static str {
        R::event_codec().schema
    }

    fn outcome_schema(&self) -> &'static str {
        R::outcome_codec().schema
    }

    fn check_event(&self, json: &[u8], format: Format) -> Checked<CheckedEvent> {
        let record = R::event_codec().decode_json(json)?;
        // JSON goes as it was given, with any fields of its producer's own.
        let value = if format == Format::Json {
            json.trim_ascii().to_vec()
        } else {
            R::event_codec().to_bytes(&record, format)
        };
        crate::wire::usable(Some(&value))?;
        let Event { venue_id, event_id, command, .. } = R::check_sender(R::check(record)?)?;
        let reaches = command.as_ref().map(R::reaches).unwrap_or_default();
        Ok(CheckedEvent { venue_id, event_id, is_tick: command.is_none(), reaches, value })
    }

    fn inspect_event(&self, payload: Payload<'_>) -> Checked<EventSummary> {
        let record = R::event_codec().decode(payload)?;
        let overwrites = R::overwrites(&record);
        let event = R::check(record)?;
        Ok(EventSummary {
            venue_id: event.venue_id,
            event_id: event.event_id,
            is_tick: event.command.is_none(),
            overwrites,
        })
    }

    fn event_as_json(&self, payload: Payload<'_>) -> Checked<Vec<u8>> {
        R::event_codec().to_json(payload)
    }

    fn outcome_as_json(&self, payload: Payload<'_>) -> Checked<Vec<u8>> {
        R::outcome_codec().to_json(payload)
    }

    fn state_as_json(&self, key: &[u8], stored: &[u8]) -> Result<serde_json::Value, Damage> {
        describe(key, stored, R::describe)
    }

    fn replayer(&self, dedup_window_ms: i64) -> Box<dyn Replayer> {
        Box::new(Replay::<R>::new(dedup_window_ms))
    }

    fn auditor(&self) -> Box<dyn Auditor> {
        Box::new(audit::Gathered::<R>::default())
    }

    fn import(&self, main: &Input<'_>, floor: Option<&Input<'_>>, mapping: &Mapping) -> Option<Result<Import, String>> {
        R::import(main, floor, mapping)
    }

    fn demo(&self, seed: u64, now: Time) -> Option<Demo> {
        R::demo(seed, now)
    }
}

/// How long the rules took to check an event, to apply it, and to fire the deadlines around it.
#[derive(Clone, Copy, Default)]
pub struct Timing {
    pub in_all: Duration,
    pub longest_step: Duration,
}

impl<R: Rules> Replayer for Replay<R> {
    fn load(&mut self, replica: Replica) -> Result<(), Damage> {
        Replay::load(self, replica)
    }

    fn play_at(&mut self, payload: Payload<'_>, at: Time, outcomes: Option<&mut Vec<u8>>) -> Checked<()> {
        let effects = self.apply(R::decode(payload)?, at);
        if let Some(out) = outcomes {
            write_lines::<R>(&effects.outcomes, out);
        }
        Ok(())
    }

    fn play(&mut self, json: &[u8], outcomes: &mut Vec<u8>, clock: fn() -> Instant) -> Checked<Timing> {
        let decoded = R::event_codec().decode_json(json)?;
        let started = clock();
        let event = R::check_sender(R::check(decoded)?)?;
        let at = event.at.ok_or_else(|| Cause::InvalidField.because("at is missing, and replay has no other clock"))?;
        let mut took = Timing::default();
        let effects = self.apply_in_steps(event, at, || {
            let in_all = clock() - started;
            took = Timing { in_all, longest_step: took.longest_step.max(in_all - took.in_all) };
        });
        write_lines::<R>(&effects.outcomes, outcomes);
        Ok(took)
    }
}

fn write_lines<R: Rules>(outcomes: &[OutcomeRecord<R>], out: &mut Vec<u8>) {
    for outcome in outcomes {
        R::outcome_codec().encode(outcome, Format::Json, out);
        out.push(b'\n');
    }
}
