//! Finds where in a mapping an error arose.
//!
//! jaq's errors only quote values, as in "cannot use null as iterable". So a document that has failed is run again,
//! through a copy of the program in which each field's value, each path and each binding is wrapped in a `try` that
//! adds its number to the error. Documents that map never pay for this.

use jaq_core::load::lex::{Tok, Token};
use jaq_core::load::{self, Lexer};
use jaq_json::{Num, Val};

use super::program::{Program, line_of};

/// In the copy, jq's own errors become `[message, innermost place, ..., outermost place]`. Those that the mapping
/// raises with `error` become objects and get no place, since their author has chosen their words.
const DEFINITIONS: &str = "
    def _failed_in($place): if isstring then [., $place] elif isarray then . + [$place] else . end | error_empty;
    def error: {raised: .} | error_empty;
    def error(message): {raised: message} | error_empty;
";
const KEYWORDS: [&str; 10] = ["if", "then", "elif", "else", "and", "or", "try", "catch", "reduce", "foreach"];
const ASSIGNMENTS: [&str; 8] = ["=", "|=", "+=", "-=", "*=", "/=", "%=", "//="];
const MAX_QUOTED_CHARS: usize = 100;

pub struct Locator {
    copy: Program,
    places: Vec<Place>,
}

/// A piece of the program that is wrapped in the copy.
struct Place {
    /// The key of the object's field, if the piece is a field's value.
    field: Option<String>,
    code: String,
    line: usize,
}

impl Locator {
    /// Returns `None` if the copy does not compile, as when a field's value has a comma outside any brackets.
    pub fn new(code: &str) -> Option<Self> {
        let mut wrapper = Wrapper { code, places: Vec::new(), insertions: Vec::new() };
        wrapper.wrap_all(&Lexer::new(code).lex().ok()?, false);
        let copy = Program::compile(&wrapper.copy(), DEFINITIONS).ok()?;
        Some(Self { copy, places: wrapper.places })
    }

    /// Says where `error` arose for a document, as in ``size, at `.party.size` on line 4``.
    pub fn locate(&self, error: &Val, document: &Val, chain: &Val) -> Option<String> {
        let Err(Val::Arr(trace)) = self.copy.run(document, chain, super::MAX_EVENTS + 1) else { return None };
        // Wrapping can change what a program does, and the places of some other error would mislead.
        let (_, numbers) = trace.split_first().filter(|(message, _)| *message == error)?;
        let places = Vec::from_iter(numbers.iter().filter_map(|number| match number {
            Val::Num(Num::Int(number)) => self.places.get(number.cast_unsigned()),
            _ => None,
        }));
        let Place { code, line, .. } = places.first()?;
        let fields = Vec::from_iter(places.iter().rev().filter_map(|place| place.field.as_deref())).join(".");
        let comma = if fields.is_empty() { "" } else { ", " };
        Some(format!("{fields}{comma}at `{code}` on line {line}"))
    }
}

/// Collects what must be inserted into a program to make its copy.
struct Wrapper<'a> {
    code: &'a str,
    places: Vec<Place>,
    /// Each has an offset in the code. Inner pieces come before outer ones, so that they close first at the same
    /// offset.
    insertions: Vec<(usize, String)>,
}

impl Wrapper<'_> {
    /// Wraps the pieces of the whole program, or of what is between one pair of brackets.
    fn wrap_all(&mut self, tokens: &[Token<&str>], is_object: bool) {
        for (index, token) in tokens.iter().enumerate() {
            let Tok::Block(inner) = &token.1 else { continue };
            let before = tokens[..index].last();
            let after = tokens.get(index + 1);
            // A `try` is not allowed in a pattern, or in a path that is being changed.
            if before.is_some_and(|before| ["as", "del"].contains(&before.0)) || is_assignment(after) {
                continue;
            }
            self.wrap_all(inner, token.0.starts_with('{'));
            if after.is_some_and(|after| after.0 == "as") && may_precede_term(before) {
                self.wrap(&tokens[index..=index], None);
            }
        }
        self.wrap_paths(tokens);
        if is_object && let [entries @ .., _closing_brace] = tokens {
            for entry in entries.split(|token| token.0 == ",") {
                if let [key, Token(":", _), value @ ..] = entry {
                    self.wrap(value, Some(key.0.trim_matches('"')));
                }
            }
        }
    }

    /// Wraps each path that has more than one step, such as `.party.size` or `$guest.phones[]`.
    fn wrap_paths(&mut self, tokens: &[Token<&str>]) {
        let is_step = |token: &&Token<&str>| token.0.starts_with(['.', '[', '"', '?']);
        for (start, first) in tokens.iter().enumerate() {
            if first.0.starts_with(['.', '$']) && may_precede_term(tokens[..start].last()) {
                let end = start + 1 + tokens[start + 1..].iter().take_while(is_step).count();
                if end > start + 1 && !is_assignment(tokens.get(end)) {
                    self.wrap(&tokens[start..end], None);
                }
            }
        }
    }

    fn wrap(&mut self, tokens: &[Token<&str>], field: Option<&str>) {
        let (Some(first), Some(last)) = (tokens.first(), tokens.last()) else { return };
        let start = load::span(self.code, first.0).start;
        let end = load::span(self.code, last.0).end;
        self.insertions.push((start, " (try (".into()));
        self.insertions.push((end, format!(") catch _failed_in({})) ", self.places.len())));
        let on_one_line = Vec::from_iter(self.code[start..end].split_whitespace()).join(" ");
        self.places.push(Place {
            field: field.map(str::to_owned),
            code: on_one_line.chars().take(MAX_QUOTED_CHARS).collect(),
            line: line_of(self.code, first.0),
        });
    }

    fn copy(&mut self) -> String {
        self.insertions.sort_by_key(|(offset, _)| *offset);
        let mut copy = String::new();
        let mut copied_to = 0;
        for (offset, text) in &self.insertions {
            copy.push_str(&self.code[copied_to..*offset]);
            copy.push_str(text);
            copied_to = *offset;
        }
        copy.push_str(&self.code[copied_to..]);
        copy
    }
}

/// Returns whether what follows a token begins a term, and does not continue one as a step or as arguments.
fn may_precede_term(token: Option<&Token<&str>>) -> bool {
    match token {
        None => true,
        Some(Token(symbol, Tok::Sym)) => !symbol.starts_with(['.', '?']),
        Some(Token(word, _)) => KEYWORDS.contains(word),
    }
}

fn is_assignment(token: Option<&Token<&str>>) -> bool {
    token.is_some_and(|token| ASSIGNMENTS.contains(&token.0))
}
