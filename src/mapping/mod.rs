//! Turns a chain's own JSON documents into events, by a program in the jq language.
//!
//! Nothing here limits a program's time or memory, and one that recurses without end aborts its process. So only the
//! child processes of `sources` compile and run mappings.

mod events;
mod places;
mod program;
#[cfg(test)]
mod tests;

use jaq_json::Val;

use crate::wire::MAX_RECORD_BYTES;
use events::Finisher;
use places::Locator;
use program::Program;

/// A document may be as large as an event, so that its dead letter fits a broker's default limit.
pub const MAX_DOCUMENT_BYTES: usize = MAX_RECORD_BYTES;
/// The most events that one document may give. It is as many as a batch at the gateway may have.
pub const MAX_EVENTS: usize = 1000;
/// jq's errors quote whole values, so they are cut to leave room in a dead letter's detail for the place.
const MAX_MESSAGE_CHARS: usize = 240;

/// A compiled mapping of one chain.
pub struct Mapping {
    program: Program,
    /// This is `None` for a program whose syntax is beyond the locator, and its errors then name no place.
    locator: Option<Locator>,
    chain: Val,
    finisher: Finisher,
}

/// One event that a mapping has made. It is of the mapping's own chain and has an id, but is not yet checked.
#[derive(Debug, PartialEq)]
pub struct MappedEvent {
    /// The index of its rule set in the `fields` that [`Mapping::compile`] was given.
    pub rule_set: usize,
    pub json: Vec<u8>,
}

impl Mapping {
    /// Compiles a program, or says on which line it is wrong. `fields` has those of each rule set's events,
    /// beginning with the one that names the venue.
    pub fn compile(code: &str, chain: &str, fields: Vec<Vec<String>>) -> Result<Self, String> {
        Ok(Self {
            program: Program::compile(code, "")?,
            locator: Locator::new(code),
            chain: chain.to_owned().into(),
            finisher: Finisher { chain: chain.to_owned(), fields },
        })
    }

    /// Returns all of a document's events, or the reason why it gives none. The reason may quote the document.
    pub fn map(&self, document: &[u8]) -> Result<Vec<MappedEvent>, String> {
        let document = parse(document)?;
        let outputs = self.program.run(&document, &self.chain, MAX_EVENTS + 1);
        let outputs = outputs.map_err(|error| self.explain(&error, &document))?;
        if outputs.len() > MAX_EVENTS {
            return Err(format!("the mapping gives more than the limit of {MAX_EVENTS} events for one document"));
        }
        self.finisher.finish(&outputs, &document)
    }

    /// Words an error of the program, with the place where it arose if that can be found.
    fn explain(&self, error: &Val, document: &Val) -> String {
        let message = match error {
            Val::TStr(text) => String::from_utf8_lossy(text).into_owned(),
            other => other.to_string(),
        };
        match self.locator.as_ref().and_then(|locator| locator.locate(error, document, &self.chain)) {
            Some(place) => format!("{place}: {message:.MAX_MESSAGE_CHARS$}"),
            None => message,
        }
    }
}

/// Reads a document. Its whole numbers are kept exactly, however long they are.
fn parse(document: &[u8]) -> Result<Val, String> {
    if document.len() > MAX_DOCUMENT_BYTES {
        return Err(format!("the document is over the limit of {MAX_DOCUMENT_BYTES} bytes"));
    }
    let text = str::from_utf8(document).map_err(|_| "the document is not UTF-8 text")?;
    let json = text.strip_prefix('\u{feff}').unwrap_or(text);
    jaq_json::read::parse_single(json.as_bytes()).map_err(|error| format!("the document is not JSON: {error}"))
}

/// Begins the reason for a bad event with the event's number, unless it is its document's only one.
pub fn numbered(index: usize, count: usize, why: String) -> String {
    if count == 1 { why } else { format!("event {}: {why}", index + 1) }
}
