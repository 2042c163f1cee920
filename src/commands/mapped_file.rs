//! Reads a file of a chain's own documents, and turns each into events by a mapping.

use std::collections::VecDeque;
use std::io::{self, Read};
use std::path::PathBuf;

use anyhow::anyhow;
use serde::de::IgnoredAny;

use super::source_files::read_mapping;
use crate::mapping::MAX_DOCUMENT_BYTES;
use crate::rule_sets;
use crate::rules::RuleSet;
use crate::sources::{self, Mapped, Mapper};
use crate::values::check_chain;
use crate::wire::checks::Checked;
use crate::wire::{Cause, Format};

const READ_BYTES: usize = 1 << 16;
/// A line that is cut short can take the next line for its own end, so its error may be found a few lines later. The
/// next document is looked for from this many lines before an error. Going further back could take quadratic time.
const LOOKBACK_LINES: u64 = 8;

#[derive(Default, clap::Args)]
#[command(next_help_heading = "A chain's own shapes")]
pub struct MappingFlags {
    /// A jq program that turns each JSON document of the file into events
    #[arg(long, env = "MAITRED_MAPPING", value_name = "FILE", requires = "chain")]
    mapping: Option<PathBuf>,

    /// The chain that the mapping's events belong to
    #[arg(long, env = "MAITRED_CHAIN", value_name = "NAME", requires = "mapping")]
    chain: Option<String>,
}

impl MappingFlags {
    /// Compiles the mapping, if one is given.
    pub fn mapper(&self) -> anyhow::Result<Option<Mapper>> {
        let (Some(path), Some(chain)) = (&self.mapping, &self.chain) else { return Ok(None) };
        check_chain(chain).map_err(|why| anyhow!("--chain: {why}"))?;
        read_mapping(path, chain).map(Some)
    }
}

/// An open file of documents. They may be JSON Lines, or follow one another in any other layout.
pub struct MappedFile {
    documents: Documents,
    mapper: Mapper,
    formats: Vec<(&'static dyn RuleSet, Format)>,
    /// The documents that have been read and not yet mapped, each with its line.
    unmapped: VecDeque<(u64, Checked<Vec<u8>>)>,
    mapped: VecDeque<MappedDocument>,
}

pub struct MappedDocument {
    /// The line on which the document begins, counted from 1.
    pub line: u64,
    /// Its events as JSON, which the caller must still check as it checks any event. If there are several, all pass.
    pub events: Checked<Vec<Vec<u8>>>,
}

impl MappedFile {
    /// `source` must give UTF-8, as [`super::flags::decoded`] does.
    pub fn new(mapper: Mapper, source: Box<dyn Read>) -> Self {
        Self {
            documents: Documents::new(source),
            formats: rule_sets::all().map(|rules| (rules, Format::Json)).collect(),
            unmapped: VecDeque::new(),
            mapped: VecDeque::new(),
            mapper,
        }
    }

    /// Returns the next document, or `None` at the end of the file.
    pub fn next_document(&mut self) -> anyhow::Result<Option<MappedDocument>> {
        while self.mapped.is_empty() {
            match self.unmapped.pop_front() {
                Some((line, Err(why))) => self.mapped.push_back(MappedDocument { line, events: Err(why) }),
                Some(readable) => {
                    self.unmapped.push_front(readable);
                    self.map_some()?;
                }
                None if self.documents.is_at_end => return Ok(None),
                None => {
                    self.documents.read_more()?;
                    self.unmapped.extend(std::iter::from_fn(|| self.documents.take()));
                }
            }
        }
        Ok(self.mapped.pop_front())
    }

    /// Returns whether the next document has yet to be read from the source, which may block.
    pub fn is_dry(&self) -> bool {
        self.mapped.is_empty() && self.unmapped.is_empty()
    }

    fn map_some(&mut self) -> anyhow::Result<()> {
        let readable = self.unmapped.iter().map_while(|(_, document)| document.as_deref().ok());
        for mapped in self.mapper.map_some(readable)? {
            let (line, _) = self.unmapped.pop_front().expect("each answer is for a document");
            let events = self.all_or_none(mapped);
            self.mapped.push_back(MappedDocument { line, events });
        }
        Ok(())
    }

    /// Refuses all of a document's events if one is bad. A lone event is left to the caller's own check.
    fn all_or_none(&self, mapped: Mapped) -> Checked<Vec<Vec<u8>>> {
        let events = mapped?;
        if events.len() > 1 {
            sources::check(&events, &self.formats)?;
        }
        Ok(events.into_iter().map(|event| event.json).collect())
    }
}

/// Splits a stream into JSON documents. After a broken one it goes on at the next line that begins with a bracket and
/// is indented no further, so one bad document costs no other.
struct Documents {
    source: Box<dyn Read>,
    is_at_end: bool,
    buffer: Vec<u8>,
    /// The first byte of the buffer that has not been passed, and its line and column.
    start: usize,
    line: u64,
    column: usize,
    is_after_cr: bool,
    /// While a broken document is being passed, this has the first line and the last column at which the next may
    /// begin.
    resume_at: Option<(u64, usize)>,
}

impl Documents {
    fn new(source: Box<dyn Read>) -> Self {
        let buffer = Vec::new();
        Self { source, is_at_end: false, buffer, start: 0, line: 1, column: 0, is_after_cr: false, resume_at: None }
    }

    /// Reads from the source once, which blocks only until it has anything.
    fn read_more(&mut self) -> io::Result<()> {
        self.buffer.drain(..self.start);
        self.start = 0;
        let kept = self.buffer.len();
        self.buffer.resize(kept + READ_BYTES, 0);
        let count = self.source.read(&mut self.buffer[kept..])?;
        self.buffer.truncate(kept + count);
        self.is_at_end = count == 0;
        Ok(())
    }

    /// Returns the next document and its line, or `None` if the buffer does not have all of it.
    fn take(&mut self) -> Option<(u64, Checked<Vec<u8>>)> {
        while !self.may_begin_with(*self.buffer.get(self.start)?) {
            self.advance(1);
        }
        self.resume_at = None;
        let line = self.line;
        // A number that a read has cut after its sign, point or `e` would look wrong, and not unfinished.
        let in_doubt =
            self.buffer[self.start..].iter().rev().take(2).take_while(|byte| b"-+.eE".contains(byte)).count();
        let rest = &self.buffer[self.start..self.buffer.len() - if self.is_at_end { 0 } else { in_doubt }];
        let mut stream = serde_json::Deserializer::from_slice(rest).into_iter::<IgnoredAny>();
        let Err(error) = stream.next()? else {
            let document = rest[..stream.byte_offset()].to_vec();
            self.advance(document.len());
            return Some((line, Ok(document)));
        };
        let why = if error.is_eof() && rest.len() > MAX_DOCUMENT_BYTES {
            Cause::TooLarge.because(format!("the document is over the limit of {MAX_DOCUMENT_BYTES} bytes"))
        } else if error.is_eof() && !self.is_at_end {
            return None;
        } else {
            Cause::InvalidJson.because(format!("invalid JSON: {error} of the document"))
        };
        let lines_to_pass = (error.line() as u64).saturating_sub(LOOKBACK_LINES).max(1);
        self.resume_at = Some((line + lines_to_pass, self.column));
        Some((line, Err(why)))
    }

    fn may_begin_with(&self, byte: u8) -> bool {
        match self.resume_at {
            None => !byte.is_ascii_whitespace(),
            Some((line, column)) => self.line >= line && self.column <= column && matches!(byte, b'{' | b'['),
        }
    }

    /// Passes some bytes, and counts their lines. A line ends at LF, CRLF or CR.
    fn advance(&mut self, count: usize) {
        for &byte in &self.buffer[self.start..self.start + count] {
            if byte == b'\r' || byte == b'\n' {
                self.line += u64::from(byte == b'\r' || !self.is_after_cr);
                self.column = 0;
            } else {
                self.column += 1;
            }
            self.is_after_cr = byte == b'\r';
        }
        self.start += count;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Returns each document's line and its `id`, or its cause if it is broken.
    fn split(text: &str) -> Vec<String> {
        let mut documents = Documents::new(Box::new(io::Cursor::new(text.to_owned())));
        let mut found = Vec::new();
        while !documents.is_at_end {
            documents.read_more().unwrap();
            while let Some((line, document)) = documents.take() {
                found.push(match document {
                    Ok(json) => {
                        format!("{line}: {}", serde_json::from_slice::<serde_json::Value>(&json).unwrap()["id"])
                    }
                    Err(why) => format!("{line}: {:?}", why.cause),
                });
            }
        }
        found
    }

    #[test]
    fn documents_may_be_laid_out_in_any_way() {
        let text = "{\"id\":1}\n\n{\n  \"id\": 2,\n  \"in\": [\n{\"id\": 0}]\n}{\"id\":3}";
        for ending in ["\n", "\r\n", "\r"] {
            assert_eq!(split(&text.replace('\n', ending)), ["1: 1", "3: 2", "7: 3"]);
        }
    }

    #[test]
    fn a_read_may_end_anywhere_in_a_document() {
        let text = r#"{"id":1,"n":[-1.5e+3,true,"\u00e9é"]}"#;
        for cut in 0..text.len() {
            let padded = " ".repeat(READ_BYTES - cut) + text;
            assert_eq!(split(&padded), ["1: 1"], "{cut}");
        }
    }

    #[test]
    fn a_broken_document_costs_no_other() {
        assert_eq!(split("{\"id\":\n{\"id\":2}\n{\"id\":3}"), ["1: InvalidJson", "2: 2", "3: 3"]);
        assert_eq!(split("{\"id\":\"cut\n{\"id\":2}\n{\"id\":"), ["1: InvalidJson", "2: 2", "3: InvalidJson"]);
        assert_eq!(split("{\n  id: 1,\n  \"in\":\n  {\"id\": 0}\n}\n{\"id\":2}"), ["1: InvalidJson", "6: 2"]);
    }

    #[test]
    fn a_document_may_span_reads_up_to_the_limit() {
        let padded = |id, bytes| format!("{{\"id\":{id},\"pad\":\"{}\"}}\n", "x".repeat(bytes));
        let text = [padded(1, 3 * READ_BYTES), padded(2, 2 * MAX_DOCUMENT_BYTES), padded(3, 0)].concat();
        assert_eq!(split(&text), ["1: 1", "2: TooLarge", "3: 3"]);
    }
}
