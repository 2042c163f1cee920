//! The record that an outcome is published as.

use std::ops::Range;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use super::kinds;
use crate::booking::OutcomeFields;
use crate::engine::{self, Envelope};
use crate::notification::Stamp;
use crate::rules::restaurant::outcome::{Cause, Outcome, ReservationRef, TableRef, VisitRef};
use crate::rules::restaurant::refusal::Refusal;
use crate::values::{Currency, Id, Money, Time};
use crate::wire::{Codec, Datum, codec, derive};

pub static OUTCOMES: LazyLock<Codec<RestaurantOutcome>> = LazyLock::new(|| codec!("restaurant-outcome", released 1, 3));

/// `schemas/restaurant-outcome.avsc` documents the fields.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, Datum!)]
pub struct RestaurantOutcome {
    #[serde(rename = "type")]
    pub kind: Id,
    pub restaurant_id: Id,
    pub at: Time,
    #[serialize_always]
    pub event_id: Option<Id>,
    pub party_id: Option<Id>,
    pub table_id: Option<Id>,
    pub size: Option<i32>,
    pub assignment_id: Option<Id>,
    pub expires_at: Option<Time>,
    pub requeued: Option<bool>,
    pub code: Option<Id>,
    pub message: Option<String>,
    pub warning: Option<String>,
    pub table_ids: Option<Vec<Id>>,
    pub starts_at: Option<Time>,
    pub ends_at: Option<Time>,
    pub position: Option<i32>,
    pub wait_seconds: Option<i32>,
    pub min_wait_seconds: Option<i32>,
    pub max_wait_seconds: Option<i32>,
    pub times: Option<Vec<Time>>,
    pub suggestions: Option<Vec<Suggestion>>,
    pub link_stamp: Option<Stamp>,
    pub version: Option<i64>,
    pub waited_seconds: Option<i32>,
    pub other_party_id: Option<Id>,
    pub undoes: Option<Id>,
    pub counted_size: Option<i32>,
    pub key_name: Option<Id>,
    pub booking_id: Option<Id>,
    pub amount: Option<Money>,
    pub fee: Option<Money>,
    pub currency: Option<Currency>,
    pub payment_key: Option<Id>,
    pub state: Option<Id>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, Datum!)]
pub struct Suggestion {
    pub party_id: Id,
    pub table_id: Id,
}

/// Fills a record, one group of fields at a time.
struct Builder<'a> {
    record: RestaurantOutcome,
    envelope: Envelope<'a>,
}

impl engine::Outcome for Outcome {
    type Record = RestaurantOutcome;

    fn into_record(self, envelope: Envelope<'_>) -> RestaurantOutcome {
        let record = RestaurantOutcome {
            restaurant_id: envelope.venue_id.clone(),
            at: envelope.at,
            event_id: envelope.event_id.cloned(),
            key_name: envelope.key_name.cloned(),
            ..RestaurantOutcome::default()
        };
        let mut builder = Builder { record, envelope };
        builder.fill(self);
        builder.record
    }
}

impl Builder<'_> {
    fn fill(&mut self, outcome: Outcome) -> &mut Self {
        match outcome {
            Outcome::Configured { version, warning } => {
                self.record.version = Some(version);
                self.kind(kinds::CONFIGURED).warning(warning)
            }
            Outcome::Queued { visit, size, position, quote, warning } => {
                self.record.position = position.map(|position| position as i32);
                self.record.wait_seconds = quote.map(|quote| quote.seconds.cast_signed());
                self.record.min_wait_seconds = quote.map(|quote| quote.min_seconds.cast_signed());
                self.record.max_wait_seconds = quote.map(|quote| quote.max_seconds.cast_signed());
                self.kind(kinds::QUEUED).visit(visit).size(size).warning(warning)
            }
            Outcome::Offered { visit, size, expires_at, cause, warning, waited_seconds } => {
                self.record.waited_seconds = waited_seconds;
                self.kind(kinds::OFFERED).visit(visit).size(size).expires_at(expires_at).cause(cause).warning(warning)
            }
            Outcome::Extended { visit, expires_at, cause } => {
                self.kind(kinds::EXTENDED).visit(visit).expires_at(expires_at).cause(cause)
            }
            Outcome::Seated { visit, size, booked_for, cause, waited_seconds, warning } => {
                self.record.waited_seconds = waited_seconds;
                self.record.starts_at = booked_for;
                self.kind(kinds::SEATED).visit(visit).size(size).cause(cause).warning(warning)
            }
            Outcome::Withdrawn { visit, cause } => self.kind(kinds::WITHDRAWN).visit(visit).cause(cause),
            Outcome::Cancelled { visit, cause } => self.kind(kinds::CANCELLED).visit(visit).cause(cause),
            Outcome::Finished { visit, cause } => self.kind(kinds::FINISHED).visit(visit).cause(cause),
            Outcome::Expired { visit, is_requeued, cause } => {
                self.record.requeued = Some(is_requeued);
                self.kind(kinds::EXPIRED).visit(visit).cause(cause)
            }
            Outcome::Arrived { visit, size, warning } => {
                self.kind(kinds::ARRIVED).visit(visit).size(size).warning(warning)
            }
            Outcome::Correction { outcome, undoes, counted_size } => {
                self.record.undoes = undoes.map(|ending| Id::const_new(ending.into()));
                self.record.counted_size = counted_size.map(u32::cast_signed);
                self.fill(*outcome)
            }
            Outcome::Swapped { party, other, warning } => {
                (self.record.party_id, self.record.other_party_id) = (Some(party.0), Some(other.0));
                self.kind(kinds::SWAPPED).warning(warning)
            }
            Outcome::Replied { party } => {
                self.record.party_id = Some(party.0);
                self.kind(kinds::REPLIED)
            }
            Outcome::Corrected { visit, size, link_stamp, warning } => {
                self.record.link_stamp = link_stamp;
                self.kind(kinds::CORRECTED).visit(visit).size(size).warning(warning)
            }
            Outcome::Unchanged { party, warning } => {
                self.record.party_id = Some(party.0);
                self.kind(kinds::UNCHANGED).warning(warning)
            }
            Outcome::Resized { visit, size, warning } => {
                self.kind(kinds::RESIZED).visit(visit).size(size).warning(warning)
            }
            Outcome::PutBack { visit, size, cause } => self.kind(kinds::PUT_BACK).visit(visit).size(size).cause(cause),
            Outcome::Texted { visit, expires_at } => self.kind(kinds::TEXTED).visit(visit).expires_at(expires_at),
            Outcome::Undelivered { party, assignment_id, reason } => {
                self.record.party_id = Some(party.0);
                self.record.assignment_id = assignment_id;
                self.record.message = reason.map(String::from);
                self.kind(kinds::UNDELIVERED)
            }
            Outcome::TextSent { party, assignment_id } => {
                self.record.party_id = Some(party.0);
                self.record.assignment_id = assignment_id;
                self.kind(kinds::TEXT_SENT)
            }
            Outcome::Reserved { reservation, cause, warning } => {
                self.kind(kinds::RESERVED).reservation(reservation).cause(cause).warning(warning)
            }
            Outcome::ReservationCancelled { reservation, cause } => {
                self.kind(kinds::RESERVATION_CANCELLED).reservation(reservation).cause(cause)
            }
            Outcome::Reminded(reservation) => self.kind(kinds::REMINDED).reservation(reservation),
            Outcome::Confirmed(reservation) => self.kind(kinds::CONFIRMED).reservation(reservation),
            Outcome::NoShow(reservation) => self.kind(kinds::NO_SHOW).reservation(reservation),
            Outcome::Availability { size, times } => {
                self.record.times = Some(times);
                self.kind(kinds::AVAILABILITY).size(size)
            }
            Outcome::Suggested(pairs) => {
                let suggestions =
                    pairs.into_iter().map(|(party, table)| Suggestion { party_id: party.0, table_id: table.0 });
                self.record.suggestions = Some(suggestions.collect());
                self.kind(kinds::SUGGESTED)
            }
            Outcome::TableBlocked { table, span, warning } => {
                self.kind(kinds::TABLE_BLOCKED).table(table).period(span).warning(warning)
            }
            Outcome::TableUnblocked { table, span, warning } => {
                self.kind(kinds::TABLE_UNBLOCKED).table(table).period(span).warning(warning)
            }
            Outcome::TableSetAside(table) => self.kind(kinds::TABLE_SET_ASIDE).table(table),
            Outcome::TableReset(table) => self.kind(kinds::TABLE_RESET).table(table),
            Outcome::CodeSent { expires_at } => self.kind(kinds::CODE_SENT).expires_at(expires_at),
            Outcome::AlertRequested { party, size, span } => {
                self.record.party_id = Some(party.0);
                self.kind(kinds::ALERT_REQUESTED).size(size).period(Some(span))
            }
            Outcome::Alerted { party, size, starts_at } => {
                (self.record.party_id, self.record.starts_at) = (Some(party.0), Some(starts_at));
                self.kind(kinds::ALERTED).size(size)
            }
            Outcome::Deposit { party, outcome } => {
                self.record.party_id = Some(party.0);
                self.deposit(outcome.into_fields())
            }
            Outcome::GuestForgotten => self.kind(kinds::GUEST_FORGOTTEN),
            Outcome::Paused => self.kind(kinds::PAUSED),
            Outcome::Resumed => self.kind(kinds::RESUMED),
            Outcome::Removed => self.kind(kinds::REMOVED),
            Outcome::LinePaused => self.kind(kinds::LINE_PAUSED),
            Outcome::LineResumed => self.kind(kinds::LINE_RESUMED),
            Outcome::Opened => self.kind(kinds::OPENED),
            Outcome::Closed => self.kind(kinds::CLOSED),
            Outcome::Rejected { refusal, subject } => {
                self.record.party_id = subject.party.map(|id| id.0);
                self.record.table_id = subject.table.map(|id| id.0);
                self.record.code = Some(Id::const_new(refusal.code()));
                self.record.message = Some(refusal.to_string());
                match refusal {
                    Refusal::StaleVersion(version) | Refusal::InvalidSettings { version, .. } => {
                        self.record.version = Some(version)
                    }
                    Refusal::NoAvailability(_, times) if !times.is_empty() => self.record.times = Some(times),
                    _ => {}
                }
                self.kind(kinds::REJECTED)
            }
        }
    }

    fn kind(&mut self, kind: &'static str) -> &mut Self {
        self.record.kind = Id::const_new(kind);
        self
    }

    fn visit(&mut self, VisitRef { party, table, offer }: VisitRef) -> &mut Self {
        self.record.party_id = Some(party.0);
        self.record.assignment_id = offer.map(|offer| self.envelope.public_id(offer.0));
        if let Some(table) = table { self.table(table) } else { self }
    }

    /// Only a group has `table_ids`.
    fn table(&mut self, TableRef { id, members }: TableRef) -> &mut Self {
        self.record.table_id = Some(id.0);
        if !members.is_empty() {
            self.record.table_ids = Some(members.into_iter().map(|member| member.0).collect());
        }
        self
    }

    /// A reservation always has `table_ids`, even with one table or none.
    fn reservation(&mut self, reservation: ReservationRef) -> &mut Self {
        self.record.party_id = Some(reservation.party.0);
        self.record.starts_at = Some(reservation.span.start);
        self.record.ends_at = Some(reservation.span.end);
        self.record.link_stamp = Some(reservation.link_stamp);
        self.record.table_ids = Some(reservation.table.iter().map(|table| table.id.0.clone()).collect());
        if let Some(table) = reservation.table {
            self.table(table);
        }
        self.size(reservation.size)
    }

    fn deposit(&mut self, fields: OutcomeFields<()>) -> &mut Self {
        let record = &mut self.record;
        (record.booking_id, record.payment_key) = (Some(fields.booking_id), fields.payment_key);
        (record.amount, record.fee, record.currency) = (Some(fields.amount), fields.fee, Some(fields.currency));
        (record.state, record.code) = (fields.state.map(Id::const_new), fields.code.map(Id::const_new));
        (record.expires_at, record.message) = (fields.expires_at, fields.message.map(String::from));
        let renamed = kinds::OF_DEPOSITS.iter().find(|(in_core, _)| *in_core == fields.kind);
        self.kind(renamed.map_or(fields.kind, |(_, own)| own))
    }

    fn period(&mut self, span: Option<Range<Time>>) -> &mut Self {
        self.record.starts_at = span.as_ref().map(|span| span.start);
        self.record.ends_at = span.map(|span| span.end).filter(|end| *end != Time::END);
        self
    }

    fn size(&mut self, size: u32) -> &mut Self {
        self.record.size = Some(size.cast_signed());
        self
    }

    fn expires_at(&mut self, time: Time) -> &mut Self {
        self.record.expires_at = Some(time);
        self
    }

    fn cause(&mut self, cause: Option<Cause>) -> &mut Self {
        self.record.code = cause.map(|cause| Id::const_new(cause.into()));
        self
    }

    fn warning(&mut self, warning: Option<String>) -> &mut Self {
        self.record.warning = warning;
        self
    }
}
