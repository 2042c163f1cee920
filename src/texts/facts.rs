//! What a template may use. Values are only ever inserted, never read as templates.

use std::collections::BTreeMap;

use jiff::fmt::temporal::DateTimeParser;
use jiff::tz::TimeZone;
use minijinja::Value;
use serde::Deserialize;

use crate::values::Time;

/// Longer names are cut, so that no name can make a text too long to send.
pub const MAX_NAME_CHARS: usize = 40;
/// A longer list is left out, since a part of one would mislead.
const MAX_LIST_CHARS: usize = 200;

/// A template's variables.
pub type Values = BTreeMap<String, Value>;

/// What a rule set says of one text.
pub struct Facts {
    /// The time that the text is about, which gives its `date`, `time` and `time_12h`.
    at: Time,
    values: Values,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum VariableKind {
    Name,
    Number,
    List,
}

impl Facts {
    pub fn at(at: Time) -> Self {
        Self { at, values: Values::new() }
    }

    /// Adds text that a user has typed, as one short line.
    pub fn name(self, variable: &str, text: Option<&str>) -> Self {
        self.with(variable, plain(text.unwrap_or_default()))
    }

    pub fn number(self, variable: &str, number: i32) -> Self {
        self.with(variable, number)
    }

    pub fn list(self, variable: &str, names: &[impl AsRef<str>]) -> Self {
        let list = Vec::from_iter(names.iter().map(|name| plain(name.as_ref()))).join(" ");
        self.with(variable, if list.len() <= MAX_LIST_CHARS { list } else { String::new() })
    }

    /// Adds the variables that every text has. `timezone` is an IANA name, or an offset such as `-08:00`.
    pub(super) fn into_values(self, timezone: Option<&str>, link: &str) -> Values {
        let zone = timezone.and_then(|name| DateTimeParser::new().parse_time_zone(name).ok());
        let suffix = if zone.is_some() { "" } else { " UTC" };
        let local = zone.unwrap_or(TimeZone::UTC).to_datetime(self.at.timestamp());
        self.with("date", local.date().to_string())
            .with("time", format!("{}{suffix}", local.strftime("%H:%M")))
            .with("time_12h", format!("{}{suffix}", local.strftime("%-I:%M %p")))
            .with("link", link)
            .values
    }

    fn with(mut self, variable: &str, value: impl Into<Value>) -> Self {
        self.values.insert(variable.into(), value.into());
        self
    }
}

/// Returns the least and the most that a template with these variables can be given.
pub(super) fn specimens(declared: &BTreeMap<String, VariableKind>) -> [Values; 2] {
    [0, 1].map(|times| {
        let wide = |length: usize| "W".repeat(times * length);
        // The time is one minute before midnight, which is as long as a time gets.
        let mut facts = Facts::at(Time::from_ms(86_340_000));
        for (variable, kind) in declared {
            facts = match kind {
                VariableKind::Name => facts.with(variable, wide(MAX_NAME_CHARS)),
                VariableKind::Number => facts.number(variable, 1),
                VariableKind::List => facts.with(variable, wide(MAX_LIST_CHARS)),
            };
        }
        facts.into_values(None, &wide(3 * MAX_NAME_CHARS))
    })
}

/// Makes one short line with no control characters, so that a name cannot pose as another message.
pub fn plain(name: &str) -> String {
    let is_direction_mark = |letter| matches!(letter, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let is_break = |letter: char| letter.is_control() || letter.is_whitespace() || is_direction_mark(letter);
    let words: Vec<_> = name.split(is_break).filter(|word| !word.is_empty()).collect();
    words.join(" ").chars().take(MAX_NAME_CHARS).collect()
}
