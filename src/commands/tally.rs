//! Counts what has become of a file's events, and names the line of each that was refused or warned of.

use std::collections::BTreeMap;
use std::collections::hash_map::Entry;
use std::fmt;

use foldhash::{HashMap, HashSet};
use serde_json::Value;
use smallvec::SmallVec;
use xxhash_rust::xxh3::xxh3_64;

use super::event_file::Place;
use crate::engine::identity;
use crate::rules::{CheckedEvent, RuleSet};

const BOOKED: &str = "booked";
const CHANGED: &str = "changed";
const UNCHANGED: &str = "unchanged";
const REFUSED: &str = "refused";

#[derive(Default)]
pub struct Tally {
    /// The lines that have no answer yet, by a hash of their venue and event id. A file may have an id more than once.
    unanswered: HashMap<u64, SmallVec<[Place; 1]>>,
    /// Those of them that must ask other venues, and so are answered after the processor has passed them.
    awaited: HashSet<u64>,
    counts: BTreeMap<String, u64>,
    /// The refusals and warnings, each with its line.
    remarks: Vec<(Place, String)>,
    /// Whether the counts that matter for bookings are shown even if they are zero.
    is_of_sheet: bool,
}

impl Tally {
    pub fn new(is_of_sheet: bool) -> Self {
        Self { is_of_sheet, ..Self::default() }
    }

    pub fn expect(&mut self, rules: &dyn RuleSet, event: &CheckedEvent, place: Place) {
        let key = key(rules, &event.venue_id, &event.event_id);
        self.unanswered.entry(key).or_default().push(place);
        self.awaited.extend((!event.reaches.is_empty()).then_some(key));
    }

    pub fn awaited(&self) -> usize {
        self.awaited.len()
    }

    /// Counts a line that was not sent, and whose fault has been reported.
    pub fn count_malformed(&mut self) {
        self.add(REFUSED, 1);
    }

    /// Takes any outcome. The first with an expected event's id is that event's answer, and all others are ignored.
    pub fn count_outcome(&mut self, rules: &dyn RuleSet, json: &[u8]) {
        let outcome: Value = serde_json::from_slice(json).unwrap_or_default();
        let field = |name: &str| outcome[name].as_str().unwrap_or_default();
        let (kind, code) = (field("type"), field("code"));
        let Some((venue_kind, Value::String(venue_id))) = rules.key_in(&outcome) else { return };
        // A venue that does not exist remembers no event, so a later line with the same id is answered too.
        let is_remembered = code.strip_prefix("unknown_") != Some(venue_kind);
        let key = key(rules, venue_id, field("event_id"));
        let Some(place) = self.take(key, is_remembered) else { return };
        let word = match (kind, code) {
            ("rejected", _) => REFUSED,
            ("reserved", "changed") | ("stay_changed", _) => CHANGED,
            ("reserved", _) => BOOKED,
            ("reservation_cancelled", _) => "cancelled",
            _ => kind,
        };
        self.add(word, 1);
        if word == REFUSED {
            let remedy = match (self.is_of_sheet, code) {
                (true, "unknown_restaurant") => ". Check its id, or send its floor plan first",
                (true, "unknown_hotel") => ". A sheet of rooms makes it, with those settings as --set",
                (true, "invalid_time") if field("message").contains("no timezone") => {
                    ". Send the floor plan again with --set timezone=Europe/London or the like"
                }
                _ => "",
            };
            self.remarks.push((place, format!("refused ({code}): {}{remedy}", field("message"))));
        } else if !field("warning").is_empty() {
            self.remarks.push((place, format!("{word}, with a warning: {}", field("warning"))));
        }
    }

    pub fn count_dead_letter(&mut self, rules: &dyn RuleSet, venue_id: &str, event_id: &str, detail: &str) {
        if let Some(place) = self.take(key(rules, venue_id, event_id), false) {
            self.add(REFUSED, 1);
            self.remarks.push((place, format!("the processor has made a dead letter of it: {detail}")));
        }
    }

    /// Counts the events that have no answer. If the processor has passed them all, they said nothing new.
    pub fn close(&mut self, is_all_processed: bool) {
        let asking =
            self.awaited.drain().filter_map(|key| self.unanswered.remove(&key)).map(|it| it.len() as u64).sum();
        self.add("sent before or not answered yet", asking);
        let left = self.unanswered.drain().map(|(_, places)| places.len() as u64).sum();
        self.add(if is_all_processed { UNCHANGED } else { "not answered yet" }, left);
    }

    pub fn refused(&self) -> u64 {
        self.counts.get(REFUSED).copied().unwrap_or(0)
    }

    /// Returns the refusals and warnings in the order of their lines.
    pub fn take_remarks(&mut self) -> Vec<(Place, String)> {
        self.remarks.sort_by_key(|(place, _)| *place);
        std::mem::take(&mut self.remarks)
    }

    /// Takes the first line that has an event. With `drops_repeats`, the others count as repeats of it.
    fn take(&mut self, key: u64, drops_repeats: bool) -> Option<Place> {
        let Entry::Occupied(mut places) = self.unanswered.entry(key) else { return None };
        let first = places.get_mut().remove(0);
        self.awaited.remove(&key);
        if drops_repeats || places.get().is_empty() {
            let repeats = places.remove().len();
            self.add(UNCHANGED, repeats as u64);
        }
        Some(first)
    }

    fn add(&mut self, word: &str, count: u64) {
        if count > 0 {
            *self.counts.entry(word.into()).or_default() += count;
        }
    }
}

fn key(rules: &dyn RuleSet, venue_id: &str, event_id: &str) -> u64 {
    xxh3_64(format!("{} {} {venue_id}{}", rules.venue(), venue_id.len(), identity(event_id)).as_bytes())
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let count_of = |word: &str| self.counts.get(word).copied().unwrap_or(0);
        let usual = [BOOKED, CHANGED, UNCHANGED, REFUSED];
        let has_bookings = self.is_of_sheet && self.counts.keys().any(|word| word != "configured");
        let shown = usual.into_iter().filter(|word| has_bookings || *word == REFUSED || count_of(word) > 0);
        let others = self.counts.keys().map(String::as_str).filter(|word| !usual.contains(word));
        let mut words = Vec::from_iter(shown.chain(others));
        words.sort_by_key(|word| *word == REFUSED);
        f.write_str(&Vec::from_iter(words.iter().map(|word| format!("{} {word}", count_of(word)))).join(", "))
    }
}
