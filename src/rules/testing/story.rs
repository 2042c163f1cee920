//! Runs tests that are written as stories, for the rule sets that take payments.
//!
//! Each line of a story has the form `time event -> outcomes, texts and payment orders`. The first day is Friday,
//! 5 March 2027, and a time such as `18:00+2` is two days later. The event is its type followed by its usual fields, in
//! the order that the rule set's `blank` lists. `field=value` sets any other field, and the value is read as JSON if it
//! is valid JSON. A line that ends in `*` only sets the scene, so its results are not compared.

use serde_json::Value;

use super::Trial;
use crate::audit::{Audited, Log};
use crate::engine::{OutcomeRecord, Rules};
use crate::payment::PaymentOrder;
use crate::values::Day;

/// How one rule set's stories are written.
pub trait Storied: Rules + Audited {
    /// Returns the fields that an event of this type has unless its line says otherwise, and the names of those that
    /// words without a name fill.
    fn blank(kind: &str) -> (Value, &'static [&'static str]);

    /// Reads a field that has a short form of its own.
    fn shorthand(field: &str, word: &str) -> Option<Value>;

    /// Returns the words that follow an outcome's type.
    fn details(outcome: &OutcomeRecord<Self>) -> Vec<String>;
}

/// Returns the date that is so many days after a story's first.
pub fn day(days: i32) -> Day {
    Day::from(jiff::civil::date(2027, 3, 5)) + days
}

/// Returns a time such as `18:00+2` in full.
pub fn time(word: &str) -> String {
    let (time, days) = word.split_once('+').map_or((word, 0), |(time, days)| (time, days.parse().unwrap()));
    format!("{}T{time}{}Z", day(days), if time.len() == 5 { ":00" } else { "" })
}

/// Runs a story, and asserts that each line gives the results after its arrow and that the audit finds no breach.
#[track_caller]
pub fn tell<R: Storied>(story: &str) -> Trial<R> {
    let mut trial = Trial::<R>::new();
    for (number, line) in story.lines().enumerate() {
        let (words, expected) = line.split_once("->").unwrap();
        let event = parse_event::<R>(words, number);
        let evidence = &trial.evidence;
        let before =
            [evidence.outcomes.records.len(), evidence.notifications.records.len(), evidence.orders.records.len()];
        trial.apply(event.to_string().as_bytes(), event["at"].as_str().unwrap().parse().unwrap());

        let evidence = &trial.evidence;
        let outcomes = records_from(&evidence.outcomes, before[0]).map(summary::<R>);
        let texts = records_from(&evidence.notifications, before[1]).map(|text| format!("text {}", text.kind));
        let orders = records_from(&evidence.orders, before[2]).map(order_summary);
        let actual = Vec::from_iter(outcomes.chain(texts).chain(orders)).join(", ");
        let expected = expected.trim();
        assert!(expected == "*" || expected == actual, "after {}: {actual}", words.trim());
    }
    trial.audit();
    trial
}

/// Turns the part of a line before the arrow into a JSON event. `number` is its id unless the line gives one.
fn parse_event<R: Storied>(words: &str, number: usize) -> Value {
    let mut words = words.split_whitespace();
    let (at, kind) = (time(words.next().unwrap()), words.next().unwrap());
    let (mut event, usual) = R::blank(kind);
    (event["event_id"], event["at"], event["type"]) = (number.into(), at.into(), kind.into());
    let mut usual = usual.iter();
    for word in words {
        let (field, value) = word.split_once('=').unwrap_or_else(|| (usual.next().unwrap(), word));
        let read = R::shorthand(field, value).or_else(|| serde_json::from_str(value).ok());
        event[field] = read.unwrap_or_else(|| value.into());
    }
    event
}

/// Returns an outcome as a story writes it, such as `held A1+A2 1998` or `confirmed a`.
fn summary<R: Storied>(outcome: &OutcomeRecord<R>) -> String {
    let json = serde_json::to_value(outcome).unwrap();
    let code = json["code"].as_str().filter(|_| json["type"] == "rejected");
    let mut words = Vec::from_iter(json["type"].as_str().into_iter().chain(code).map(String::from));
    words.extend(R::details(outcome));
    if !json["warning"].is_null() {
        words.push("with a warning".to_owned());
    }
    words.retain(|word| !word.is_empty());
    words.join(" ")
}

/// Returns a payment order as a story writes it, such as `(charge k)`. An order for a charge that may no longer be
/// made only asks what became of it, and is written `(look up k)`.
fn order_summary(order: &PaymentOrder) -> String {
    let is_lookup = order.method.is_some() && !order.may_charge_at(order.asked_at);
    format!("({} {})", if is_lookup { "look up" } else { order.kind.into() }, order.payment_key)
}

fn records_from<T>(log: &Log<T>, start: usize) -> impl Iterator<Item = &T> {
    log.records[start..].iter().map(|(_, record)| record)
}
