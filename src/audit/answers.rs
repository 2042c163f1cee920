//! Checks that every input has exactly one direct outcome or dead letter, unless it is a tick or a repeat.

use std::collections::VecDeque;

use foldhash::HashMap;

use super::evidence::{Asked, Findings, Log, Route};
use super::ledger::{Rule, SIDES_APART_SECONDS};
use super::{Audited, EvidenceOf};
use crate::engine::{CLOCK_SLACK_SECONDS, Heading, OutcomeRecord, identity};
use crate::values::Time;

/// An event that waits for another venue has no answer for as long as a message is on its way.
const STILL_ASKING: Rule =
    Rule("input_unanswered", |venue_id, event_id, _| format!("the event {event_id:?} of {venue_id:?} has no outcome"));

/// Says which input led to which outcome, for the checks that a rule set makes afterwards.
pub struct Answers<'a, D> {
    /// This has an entry for each outcome: the input that it directly answers, if the log still has one.
    pub causes: Vec<Option<&'a Asked<D>>>,
    /// These inputs were processed and were allowed to have no outcome. Each comes with the time of its processing.
    pub silent: Vec<(Time, &'a Asked<D>)>,
}

/// Tracks one event id in one venue, so that a repeat can be told from a new event.
#[derive(Default)]
struct History {
    /// These are the indexes, among all outcomes, of its direct outcomes that no input has been matched with yet.
    unclaimed: VecDeque<usize>,
    /// The window in which the id counts as a repeat begins at this time.
    first_seen: Option<Time>,
    was_answered: bool,
}

/// Holds the history of each pair of a venue id and an event id.
type Histories<'a> = HashMap<(&'a str, &'a str), History>;

/// Describes an input for which neither an outcome nor a dead letter was found.
struct Unanswered<'a, D> {
    offset: i64,
    /// This is `None` for a bad record.
    asked: Option<&'a Asked<D>>,
    /// This is true if retention may have deleted the record that would explain it.
    is_excused: bool,
}

/// Matches each input with its direct outcome, and reports what is left over on either side. An event id that comes
/// again within `window_ms` is a repeat.
pub fn check<'a, R: Audited>(
    evidence: &'a EvidenceOf<R>,
    window_ms: i64,
    findings: &mut Findings,
) -> Answers<'a, R::EventDetails> {
    let outcomes = &evidence.outcomes;
    let inputs = &evidence.inputs;
    let outcomes_deleted_to = deleted_up_to(outcomes, |outcome| R::heading(outcome).at);
    let inputs_deleted_to = deleted_up_to(inputs, |input| input.appended_at);
    let (mut histories, answers_before_inputs) = histories::<R>(evidence);
    let dead_letters = dead_letters_by_input(&evidence.dead_letters, findings);
    let dead_letters_from = dead_letters_kept_from(&evidence.dead_letters);

    let mut causes: Vec<Option<&Asked<_>>> = vec![None; outcomes.records.len()];
    let mut silent = Vec::new();
    let mut unanswered = Vec::new();
    let mut last_messages = HashMap::default();
    let mut clock = Time::default();
    let mut processed_to = evidence.processed_to;
    let mut answered_to = count_outcomes_before_inputs::<R>(evidence);
    let mut next_answers =
        outcomes.records.iter().enumerate().filter(|(index, _)| is_direct::<R>(outcomes, *index)).peekable();
    for (offset, input) in &inputs.records {
        // The processor ignores a broker's timestamp that is ahead of its own clock. The time of the next answer
        // shows whether it did so here.
        while let Some((index, (_, next))) = next_answers.peek()
            && (*index < answered_to || causes[*index].is_some() || R::heading(next).at < clock)
        {
            next_answers.next();
        }
        let latest = next_answers.peek().map_or(evidence.read_at, |(_, (_, next))| R::heading(next).at);
        let is_ahead = input.appended_at > latest.plus_seconds(CLOCK_SLACK_SECONDS) && latest > Time::EPOCH;
        let processed_at = if is_ahead && *offset < evidence.processed_to { latest } else { input.appended_at };
        clock = clock.max(processed_at);

        if let Route::Forwarded(postmark) | Route::Message(postmark) = input.route {
            // Where the log's beginning is missing, so may be the messages before a sender's first.
            let unseen = if inputs.is_trimmed { postmark.after } else { 0 };
            let last = last_messages.entry((postmark.from, postmark.store_id)).or_insert(unseen);
            if !postmark.follows(*last) {
                continue;
            }
            *last = postmark.number;
            if input.route == Route::Message(postmark) {
                continue;
            }
            findings.arrived.push((postmark.from, postmark.origin_offset));
        }
        if dead_letters.contains_key(offset) {
            continue;
        }
        // Up to format 3 such an input became a dead letter, which retention may have deleted.
        if input.route == Route::Astray && *offset >= dead_letters_from.min(evidence.processed_to) {
            findings.astray.push((*offset, input.appended_at));
            continue;
        }
        let Some(asked) = &input.event else {
            unanswered.push(Unanswered { offset: *offset, asked: None, is_excused: *offset < dead_letters_from });
            continue;
        };
        let history = histories.entry((&asked.venue_id, identity(&asked.event_id))).or_default();
        let is_repeat = history.first_seen.is_some_and(|first| clock.ms_since(first) <= window_ms);
        if asked.kind == "tick" || is_repeat {
            continue;
        }

        // An input whose answer may be absent must not claim the answer to a later input with the same id.
        // That goes by their times, which say nothing where an answer can wait for another venue.
        let may_lack_answer =
            asked.may_go_unanswered && !R::SENDS_MESSAGES || outcomes_deleted_to.is_some_and(|to| clock <= to);
        let is_its_own = |index: &mut usize| !may_lack_answer || R::heading(&outcomes.records[*index].1).at <= clock;
        if let Some(index) = history.unclaimed.pop_front_if(is_its_own) {
            let outcome = &outcomes.records[index].1;
            if !R::can_answer(outcome, &asked.kind) {
                let input = describe(*offset, Some(asked));
                findings.breach("input_unanswered", format!("{input} was answered with {}", R::heading(outcome).kind));
            }
            // Where venues ask each other, an answer may come long after its event, and after those to later events.
            if R::SENDS_MESSAGES {
                history.note_answer(&Heading { at: clock, ..R::heading(outcome) });
            } else {
                history.note_answer(&R::heading(outcome));
                answered_to = answered_to.max(index + 1);
            }
            causes[index] = Some(asked);
            processed_to = processed_to.max(offset + 1);
        } else if asked.may_go_unanswered {
            history.first_seen = Some(clock);
            silent.push((*offset, clock, asked));
        } else {
            // The input may repeat an event of which retention has left no trace.
            let is_excused = outcomes_deleted_to.is_some_and(|to| clock <= to.plus_ms(window_ms));
            if R::SENDS_MESSAGES && !is_excused && *offset < processed_to {
                history.first_seen = Some(clock);
                findings.ledger.enter(STILL_ASKING, (&asked.venue_id, &asked.event_id), 1, clock);
                continue;
            }
            unanswered.push(Unanswered { offset: *offset, asked: Some(asked), is_excused });
        }
    }

    for Unanswered { offset, asked, is_excused } in unanswered {
        if offset >= processed_to {
            findings.pending += 1;
        } else if is_excused {
            findings.beyond_retention += 1;
        } else {
            findings.breach("input_unanswered", format!("{} has no outcome or dead letter", describe(offset, asked)));
        }
    }
    let mut silent_and_processed = Vec::new();
    for (offset, at, asked) in silent {
        if offset >= processed_to {
            findings.pending += 1;
        } else {
            silent_and_processed.push((at, asked));
        }
    }
    findings.beyond_retention += answers_before_inputs;
    // An event that waited for another venue may be from before the logs begin, as after a restore.
    let waited_to = inputs_deleted_to.max(outcomes_deleted_to).map(|to| to.plus_seconds(SIDES_APART_SECONDS));
    report_unclaimed::<R>(
        outcomes,
        &histories,
        if R::SENDS_MESSAGES { waited_to } else { inputs_deleted_to },
        findings,
    );
    Answers { causes, silent: silent_and_processed }
}

impl History {
    fn note_answer(&mut self, answer: &Heading<'_>) {
        self.was_answered = true;
        // The processor does not remember an event for a venue that does not exist, so it cannot be repeated.
        if !answer.is_for_unknown() {
            self.first_seen = Some(answer.at);
        }
    }
}

/// Reports each direct outcome that no input was matched with, in the order of the log.
fn report_unclaimed<R: Audited>(
    outcomes: &Log<OutcomeRecord<R>>,
    histories: &Histories<'_>,
    inputs_deleted_to: Option<Time>,
    findings: &mut Findings,
) {
    let mut unclaimed: Vec<(usize, bool)> = Vec::new();
    for history in histories.values() {
        unclaimed.extend(history.unclaimed.iter().map(|index| (*index, history.was_answered)));
    }
    unclaimed.sort_unstable();
    for (index, was_answered) in unclaimed {
        let (offset, outcome) = &outcomes.records[index];
        let Heading { kind, venue_id, event_id, at, .. } = R::heading(outcome);
        let event_id = event_id.unwrap_or_default();
        let what = format!("outcome {offset}, {kind} for event {event_id:?} of {venue_id:?},");
        if inputs_deleted_to.is_some_and(|to| at <= to) {
            findings.beyond_retention += 1;
        } else if was_answered {
            findings.breach("input_answered_twice", format!("{what} is not that event's first"));
        } else {
            findings.breach("outcome_without_input", format!("{what} answers no input"));
        }
    }
}

/// Returns whether the outcome at `index` answers its event, and does not merely follow from that answer.
fn is_direct<R: Audited>(outcomes: &Log<OutcomeRecord<R>>, index: usize) -> bool {
    let previous = index.checked_sub(1).map(|previous| &outcomes.records[previous].1);
    R::is_direct(&outcomes.records[index].1, previous)
}

/// Returns the time up to which retention may have deleted a log's records, or `None` if the log is whole.
fn deleted_up_to<T>(log: &Log<T>, time_of: impl Fn(&T) -> Time) -> Option<Time> {
    if !log.is_trimmed {
        return None;
    }
    Some(log.records.first().map_or(Time::END, |(_, first)| time_of(first)))
}

/// Counts the outcomes at the start of the log that are older than the first input that is left.
fn count_outcomes_before_inputs<R: Audited>(evidence: &EvidenceOf<R>) -> usize {
    let first_input_at = evidence.inputs.records.first().map(|(_, input)| input.appended_at);
    evidence.outcomes.records.iter().take_while(|(_, outcome)| Some(R::heading(outcome).at) < first_input_at).count()
}

/// Groups the direct outcomes by venue and event id, and also returns how many are older than the first input.
/// Those cannot be matched with an input, and only show that their ids have been seen.
fn histories<R: Audited>(evidence: &EvidenceOf<R>) -> (Histories<'_>, u64) {
    let outcomes_before_inputs = count_outcomes_before_inputs::<R>(evidence);
    let mut histories = Histories::default();
    let mut answers_before_inputs = 0;
    for (index, (_, outcome)) in evidence.outcomes.records.iter().enumerate() {
        if !is_direct::<R>(&evidence.outcomes, index) {
            continue;
        }
        let heading = R::heading(outcome);
        let event_id = identity(heading.event_id.unwrap_or_default());
        let history = histories.entry((heading.venue_id, event_id)).or_default();
        if index < outcomes_before_inputs {
            history.note_answer(&heading);
            answers_before_inputs += 1;
        } else {
            history.unclaimed.push_back(index);
        }
    }
    (histories, answers_before_inputs)
}

/// Returns a map from an input's offset to that of its dead letter, and reports any input that has two.
fn dead_letters_by_input(log: &Log<i64>, findings: &mut Findings) -> HashMap<i64, i64> {
    let mut by_input = HashMap::default();
    for (offset, input) in &log.records {
        if let Some(earlier) = by_input.insert(*input, *offset) {
            let detail = format!("input {input} has the dead letters {earlier} and {offset}");
            findings.breach("input_answered_twice", detail);
        }
    }
    by_input
}

/// Returns the input offset below which retention may have deleted an input's dead letter.
fn dead_letters_kept_from(log: &Log<i64>) -> i64 {
    if log.is_trimmed { log.records.first().map_or(i64::MAX, |(_, input)| *input) } else { 0 }
}

/// Returns the words with which a finding about an input begins.
fn describe<D>(offset: i64, asked: Option<&Asked<D>>) -> String {
    match asked {
        Some(Asked { kind, event_id, venue_id, .. }) => {
            format!("input {offset}, {kind} {event_id:?} of {venue_id:?},")
        }
        None => format!("input {offset}, a bad record,"),
    }
}
