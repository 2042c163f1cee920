//! Access to the headers and the payload of a record that was read from Kafka.

use std::ffi::CString;

use rdkafka::Message;
use rdkafka::message::{BorrowedHeaders, BorrowedMessage, OwnedHeaders, OwnedMessage};

use super::native;
use crate::engine::{POSTMARK_HEADER, Postmark};
use crate::wire::{Payload, SCHEMA_HEADER};

/// A record that was read from a topic. Its headers are looked up by name, because the rdkafka crate's own iterator
/// panics at a name that is not UTF-8.
pub trait FetchedRecord: Message {
    fn native_headers(&self) -> Option<&BorrowedHeaders>;

    /// Returns the value of the last header with this name.
    fn raw_header(&self, name: &str) -> Option<&[u8]> {
        native::last_header(self.native_headers()?, &CString::new(name).ok()?)
    }

    /// Returns the value of the last header with this name, if that value is UTF-8.
    fn header(&self, name: &str) -> Option<&str> {
        str::from_utf8(self.raw_header(name)?).ok()
    }

    fn postmark(&self) -> Option<Postmark> {
        self.header(POSTMARK_HEADER)?.parse().ok()
    }

    /// Returns the record's value, together with the header that may name its schema.
    fn content(&self) -> Payload<'_> {
        Payload { schema_header: self.raw_header(SCHEMA_HEADER), ..self.payload().into() }
    }
}

impl FetchedRecord for BorrowedMessage<'_> {
    fn native_headers(&self) -> Option<&BorrowedHeaders> {
        self.headers()
    }
}

impl FetchedRecord for OwnedMessage {
    fn native_headers(&self) -> Option<&BorrowedHeaders> {
        self.headers().map(OwnedHeaders::as_borrowed)
    }
}
