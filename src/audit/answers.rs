//! Every input has exactly one direct outcome or dead letter, unless it is a tick or a repeat.

use std::collections::VecDeque;

use foldhash::HashMap;

use super::{Asked, Evidence, Findings, Log, Rule};
use crate::restaurant::Outcome;
use crate::values::Time;

/// What is known of one event id in one restaurant.
#[derive(Default)]
struct Trail {
    /// The places in the log of its direct outcomes that no input has claimed yet.
    answers: VecDeque<usize>,
    first_seen: Option<Time>,
    was_answered: bool,
}

type Trails<'a> = HashMap<(&'a str, &'a str), Trail>;

/// Answers with the input that directly caused each outcome, where one did and is still there.
pub fn check<'a>(evidence: &'a Evidence, window_ms: i64, findings: &mut Findings) -> Vec<Option<&'a Asked>> {
    let Evidence { outcomes, inputs, .. } = evidence;
    let forgotten_to = horizon(outcomes, |outcome| outcome.at);
    let inputs_from = horizon(inputs, |input| input.appended_at);
    let (mut trails, older_than_inputs) = trails(evidence);
    let (letters, letters_from) = letters(&evidence.dead_letters, findings);

    let mut causes = vec![None; outcomes.records.len()];
    let (mut clock, mut processed_to, mut unanswered) = (Time::default(), evidence.processed_to, Vec::new());
    for (offset, input) in &inputs.records {
        clock = clock.max(input.appended_at);
        if letters.contains_key(offset) {
            continue;
        }
        let Some(asked) = &input.event else {
            unanswered.push((*offset, None, *offset < letters_from));
            continue;
        };
        let trail = trails.entry((&asked.restaurant_id, &asked.event_id)).or_default();
        if asked.kind == "tick" || trail.first_seen.is_some_and(|first| clock.ms_since(first) <= window_ms) {
            continue;
        }
        let is_forgotten = forgotten_to.is_some_and(|to| clock <= to);
        let is_its_own = |place: &mut usize| !is_forgotten || outcomes.records[*place].1.at <= clock;
        if let Some(place) = trail.answers.pop_front_if(is_its_own) {
            let outcome = &outcomes.records[place].1;
            if !fits(&asked.kind, &outcome.kind) {
                findings.breach(
                    Rule::InputUnanswered,
                    format!("{} was answered with {}", name(*offset, Some(asked)), outcome.kind),
                );
            }
            trail.note(outcome);
            (causes[place], processed_to) = (Some(asked), processed_to.max(offset + 1));
        } else {
            // It may repeat an event of which retention has left no trace.
            unanswered.push((*offset, Some(asked), forgotten_to.is_some_and(|to| clock <= to.plus_ms(window_ms))));
        }
    }

    for (offset, asked, is_excused) in unanswered {
        match (offset < processed_to, is_excused) {
            (false, _) => findings.pending += 1,
            (true, true) => findings.beyond_retention += 1,
            (true, false) => {
                findings.breach(Rule::InputUnanswered, format!("{} has no outcome or dead letter", name(offset, asked)))
            }
        }
    }
    findings.beyond_retention += older_than_inputs;
    let mut unclaimed: Vec<_> =
        trails.values().flat_map(|trail| trail.answers.iter().map(|place| (*place, trail.was_answered))).collect();
    unclaimed.sort_unstable();
    for (place, was_answered) in unclaimed {
        let (offset, Outcome { kind, restaurant_id, event_id, at, .. }) = &outcomes.records[place];
        let what = format!(
            "outcome {offset}, {kind} for event {:?} of {restaurant_id:?},",
            event_id.as_deref().unwrap_or_default()
        );
        match (inputs_from.is_some_and(|from| *at <= from), was_answered) {
            (true, _) => findings.beyond_retention += 1,
            (false, true) => findings.breach(Rule::InputAnsweredTwice, format!("{what} is not that event's first")),
            (false, false) => findings.breach(Rule::OutcomeWithoutInput, format!("{what} answers no input")),
        }
    }
    causes
}

impl Trail {
    fn note(&mut self, answer: &Outcome) {
        self.was_answered = true;
        if answer.code.as_deref() != Some("unknown_restaurant") {
            self.first_seen = Some(answer.at);
        }
    }
}

/// The time up to which retention may have deleted a log's records.
fn horizon<T>(log: &Log<T>, time: impl Fn(&T) -> Time) -> Option<Time> {
    log.is_trimmed.then(|| log.records.first().map_or(Time::from_ms(i64::MAX), |(_, first)| time(first)))
}

/// Also counts the direct outcomes from before the first input, which only show what was seen.
fn trails(evidence: &Evidence) -> (Trails<'_>, u64) {
    let first_input_at = evidence.inputs.records.first().map(|(_, input)| input.appended_at);
    let records = &evidence.outcomes.records;
    let older = records.iter().take_while(|(_, outcome)| Some(outcome.at) < first_input_at).count();
    let (mut trails, mut older_answers) = (Trails::default(), 0);
    for (place, (_, outcome)) in records.iter().enumerate() {
        let previous = place.checked_sub(1).map(|place| &records[place].1);
        // Whether this follows from a seating can be told only by the outcome before it.
        let is_in_doubt = evidence.outcomes.is_trimmed && place == 0 && outcome.kind == "finished";
        if is_direct(outcome, previous) && !is_in_doubt {
            let trail =
                trails.entry((&outcome.restaurant_id, outcome.event_id.as_deref().unwrap_or_default())).or_default();
            if place < older {
                trail.note(outcome);
                older_answers += 1;
            } else {
                trail.answers.push_back(place);
            }
        }
    }
    (trails, older_answers)
}

/// Also answers with the input offset below which a letter may have been deleted.
fn letters(log: &Log<i64>, findings: &mut Findings) -> (HashMap<i64, i64>, i64) {
    let mut letters = HashMap::default();
    for (offset, origin) in &log.records {
        if let Some(earlier) = letters.insert(*origin, *offset) {
            findings.breach(
                Rule::InputAnsweredTwice,
                format!("input {origin} has the dead letters {earlier} and {offset}"),
            );
        }
    }
    (letters, if log.is_trimmed { log.records.first().map_or(i64::MAX, |(_, origin)| *origin) } else { 0 })
}

fn is_direct(outcome: &Outcome, previous: Option<&Outcome>) -> bool {
    let follows_seating = |seating: &Outcome| {
        seating.kind == "seated"
            && (&seating.restaurant_id, &seating.event_id) == (&outcome.restaurant_id, &outcome.event_id)
            && seating.party_id != outcome.party_id
    };
    match outcome.kind.as_str() {
        "configured" | "queued" | "seated" | "paused" | "resumed" | "removed" | "rejected" => true,
        // With a code, it follows from something else.
        "extended" | "cancelled" => outcome.code.is_none(),
        "finished" => outcome.code.is_none() && !previous.is_some_and(follows_seating),
        _ => false,
    }
}

fn fits(event: &str, outcome: &str) -> bool {
    matches!(
        (event, outcome),
        (_, "rejected")
            | ("configure", "configured")
            | ("join", "queued")
            | ("confirm", "extended")
            | ("seat", "seated")
            | ("cancel", "cancelled")
            | ("free_table", "finished")
            | ("pause", "paused")
            | ("resume", "resumed")
            | ("remove", "removed")
    )
}

fn name(offset: i64, asked: Option<&Asked>) -> String {
    match asked {
        Some(Asked { kind, event_id, restaurant_id, .. }) => {
            format!("input {offset}, {kind} {event_id:?} of {restaurant_id:?},")
        }
        None => format!("input {offset}, a bad record,"),
    }
}
