//! The messages between a mapper and its child process. Each is a list of byte strings, written with their lengths.
//!
//! | From | Message |
//! |---|---|
//! | The parent, once | The program, the chain, and each rule set's fields with spaces between them |
//! | The child, once | Nothing if the program compiles, and otherwise the reason |
//! | The parent | Some documents |
//! | The child | One answer for each of the first few, and then an empty message |
//!
//! An answer is [`FAILED`] and the reason, or [`MAPPED`] and two parts for each event: its rule set and its JSON.

use std::io::{self, Read};

use crate::mapping::MappedEvent;

const MAPPED: &[u8] = b"mapped";
const FAILED: &[u8] = b"failed";

/// A document's events, or the reason why it has none.
pub type Answer = Result<Vec<MappedEvent>, String>;

/// Appends a message to `out`.
pub fn write(out: &mut Vec<u8>, parts: &[&[u8]]) {
    out.extend_from_slice(&parts.len().to_ne_bytes());
    for part in parts {
        out.extend_from_slice(&part.len().to_ne_bytes());
        out.extend_from_slice(part);
    }
}

pub fn read(from: &mut impl Read) -> io::Result<Vec<Vec<u8>>> {
    let mut parts = Vec::new();
    for _ in 0..read_length(from)? {
        let mut part = vec![0; read_length(from)?];
        from.read_exact(&mut part)?;
        parts.push(part);
    }
    Ok(parts)
}

fn read_length(from: &mut impl Read) -> io::Result<usize> {
    let mut bytes = [0; size_of::<usize>()];
    from.read_exact(&mut bytes)?;
    Ok(usize::from_ne_bytes(bytes))
}

pub fn write_answer(out: &mut Vec<u8>, answer: &Answer) {
    let events = match answer {
        Ok(events) => events,
        Err(why) => return write(out, &[FAILED, why.as_bytes()]),
    };
    let rule_sets = Vec::from_iter(events.iter().map(|event| [event.rule_set as u8]));
    let mut parts = vec![MAPPED];
    for (rule_set, event) in rule_sets.iter().zip(events) {
        parts.extend([rule_set.as_slice(), event.json.as_slice()]);
    }
    write(out, &parts);
}

/// Reads the next answer, or `None` after the last.
pub fn read_answer(from: &mut impl Read) -> io::Result<Option<Answer>> {
    let mut parts = read(from)?.into_iter();
    let Some(kind) = parts.next() else { return Ok(None) };
    if kind == FAILED {
        return Ok(Some(Err(String::from_utf8_lossy(&parts.next().unwrap_or_default()).into_owned())));
    }
    let mut events = Vec::new();
    while let (Some(rule_set), Some(json)) = (parts.next(), parts.next()) {
        events.push(MappedEvent { rule_set: rule_set[0].into(), json });
    }
    Ok(Some(Ok(events)))
}
