//! Reads the words and numbers in cells as people type them, and quotes them in messages.

use std::borrow::Cow;
use std::sync::LazyLock;

use icu_normalizer::ComposingNormalizerBorrowed;
use regex::{Regex, RegexBuilder};

/// A message lists at most this many things.
const MAX_LISTED: usize = 60;
const MAX_QUOTED_CHARS: usize = 40;

/// This matches a number as a spreadsheet may write a whole one: `4.0`, `4,00` or `1.2E+01`.
static DRESSED_NUMBER: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(\d+[.,]00?|\d([.,]\d+)?E\+\d+)$"));
static COUNT: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^(?<number>[\d.,e+]+?) ?(p|pp|pax|ppl|people|persons?|guests?|covers?|seats?)?$"));
static TABLE_SEPARATOR: LazyLock<Regex> = LazyLock::new(|| pattern(r"[,;&+]| and "));

/// Compiles one of the patterns that are written in this module's siblings. Case does not matter to any of them.
pub fn pattern(text: &str) -> Regex {
    RegexBuilder::new(text).case_insensitive(true).build().expect("the pattern is a constant, and is valid")
}

/// Removes the differences that cannot be seen in a cell: space around it, kinds of space, and how accents are stored.
pub fn tidy(text: &str) -> Cow<'_, str> {
    let text = text.trim_matches(|sign: char| sign.is_whitespace() || "\0\u{200b}\u{feff}".contains(sign));
    if text.is_ascii() {
        return text.into();
    }
    ComposingNormalizerBorrowed::new_nfc().normalize(text).replace(['\u{a0}', '\u{202f}'], " ").into()
}

/// Spells full-width letters and digits as plain ones, with single spaces between words.
pub fn plain(text: &str) -> String {
    Vec::from_iter(ComposingNormalizerBorrowed::new_nfkc().normalize(text).split_whitespace()).join(" ")
}

/// Reduces a header or a keyword to what tells it from others. `No. of Guests`, `# of guests` and `number_of_guests`
/// all become `noofguests`.
pub fn key(text: &str) -> String {
    let text = plain(text).to_lowercase().replace('#', " no ");
    let words = text.split(|sign: char| !sign.is_alphanumeric());
    words
        .map(|word| if ["num", "nr"].contains(&word) { "no" } else { word })
        .collect::<String>()
        .replace("number", "no")
}

/// Returns whether a cell only says that it has no value.
pub fn is_placeholder(cell: &str) -> bool {
    let placeholders = ["-", "--", "–", "—", "n/a", "null", "none", "tbc", "tbd", "unassigned"];
    placeholders.iter().any(|placeholder| placeholder.eq_ignore_ascii_case(cell))
}

/// Returns whether a cell is one such as `#DIV/0!` or `#NAME?`.
pub fn is_formula_error(cell: &str) -> bool {
    cell.starts_with('#') && (cell == "#N/A" || (cell.ends_with(['!', '?']) && !cell.contains(char::is_lowercase)))
}

pub fn yes_or_no(cell: &str) -> Option<bool> {
    match plain(cell).to_lowercase().trim_end_matches('.') {
        "yes" | "y" | "true" | "1" | "1.0" | "x" | "✓" | "✔" | "active" | "enabled" => Some(true),
        "no" | "n" | "false" | "0" | "0.0" | "inactive" | "disabled" => Some(false),
        _ => None,
    }
}

/// Reads a number of guests or seats, such as `4`, `4.0` or `4 pax`.
pub fn count(cell: &str) -> Option<u32> {
    cell.parse().ok().or_else(|| {
        let text = plain(cell);
        let number = COUNT.captures(&text)?.name("number")?.as_str();
        id(number).parse().ok()
    })
}

/// Returns an id as it was before a spreadsheet took it for a number: `51.0` is `51`.
pub fn id(cell: &str) -> Cow<'_, str> {
    if !DRESSED_NUMBER.is_match(cell) {
        return cell.into();
    }
    match cell.replace(',', ".").parse::<f64>() {
        // A spreadsheet shows six digits before an exponent, so a larger number has lost some.
        Ok(number) if cell.contains(['e', 'E']) => {
            if number < 1e6 && number.fract() == 0.0 {
                number.to_string().into()
            } else {
                cell.into()
            }
        }
        _ => cell.split(['.', ',']).next().unwrap_or(cell).into(),
    }
}

/// Returns whether a spreadsheet has dropped the last digits of a long number, as in `1.23457E+11`.
pub fn is_rounded(cell: &str) -> bool {
    DRESSED_NUMBER.is_match(&id(cell))
}

/// Returns the id of a table, or that of a group for `51,52` or `51 & 52`. A name such as `Bar & Grill` stays whole.
pub fn table(cell: &str) -> String {
    let cell = id(cell);
    let parts = Vec::from_iter(TABLE_SEPARATOR.split(&cell).map(str::trim).filter(|part| !part.is_empty()));
    let is_table = |part: &&str| part.len() <= 2 || part.contains(|sign: char| sign.is_ascii_digit());
    if parts.len() > 1 && parts.iter().all(is_table) { parts.join("+") } else { cell.to_string() }
}

/// Quotes the beginning of a cell for a message.
pub fn quoted(text: &str) -> String {
    format!("{:?}", String::from_iter(text.chars().take(MAX_QUOTED_CHARS)))
}

/// Joins things with commas. Of a long list it gives the beginning, and the number of the rest.
pub fn listed(mut things: impl Iterator<Item = String>) -> String {
    let shown = Vec::from_iter(things.by_ref().take(MAX_LISTED)).join(", ");
    match things.count() {
        0 => shown,
        rest => format!("{shown} and {rest} more"),
    }
}
