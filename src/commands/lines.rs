//! Reads lines with any of the endings that editors and shells save, and with a limit on their length.

use std::io::{self, BufRead, BufReader, Read};

use crate::wire::MAX_RECORD_BYTES;

pub struct Lines {
    source: BufReader<Box<dyn Read>>,
    number: u64,
    /// Whether the last line ended in CR, so that an LF which follows belongs to the same line ending.
    is_after_cr: bool,
}

impl Lines {
    pub fn new(text: Box<dyn Read>) -> Self {
        Self { source: BufReader::with_capacity(1 << 16, text), number: 0, is_after_cr: false }
    }

    /// Reads the next line that is not blank, and returns its number. It returns `None` at the end of the file.
    pub fn read_into(&mut self, line: &mut Vec<u8>) -> io::Result<Option<u64>> {
        while self.read_any_into(line)? {
            if line.len() > MAX_RECORD_BYTES || !line.trim_ascii().is_empty() {
                return Ok(Some(self.number));
            }
        }
        Ok(None)
    }

    /// Returns whether the next line has yet to be read from the source, which may block.
    pub fn is_dry(&self) -> bool {
        self.source.buffer().trim_ascii_start().is_empty()
    }

    /// Returns `false` at the end of the file. A line ends at LF, CRLF or CR. One that is too long is cut off a byte
    /// past the limit, which is enough to have it refused.
    fn read_any_into(&mut self, line: &mut Vec<u8>) -> io::Result<bool> {
        line.clear();
        self.number += 1;
        loop {
            let bytes = self.source.fill_buf()?;
            let Some(first) = bytes.first() else { return Ok(!line.is_empty()) };
            if std::mem::take(&mut self.is_after_cr) && *first == b'\n' {
                self.source.consume(1);
                continue;
            }
            let end = memchr::memchr2(b'\n', b'\r', bytes);
            let length = end.unwrap_or(bytes.len());
            let room = MAX_RECORD_BYTES + 1 - line.len();
            line.extend_from_slice(&bytes[..length.min(room)]);
            self.is_after_cr = bytes.get(length) == Some(&b'\r');
            self.source.consume(length + usize::from(end.is_some()));
            if end.is_some() {
                return Ok(true);
            }
        }
    }
}
