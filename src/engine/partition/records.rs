//! What becomes of one record of the input: it is applied to its venue, forwarded, or made a dead letter.

use super::{Partition, emit};
use crate::engine::batch::{Batch, DeadLetter};
use crate::engine::hashes::EntityHashes;
use crate::engine::machine::{Event, Rules};
use crate::engine::mailbox::{Message, Postmark};
use crate::engine::metrics::Metric;
use crate::engine::quarantine::StepId;
use crate::engine::step::OwnTime;
use crate::engine::venue::{Moment, Venue};
use crate::values::{Id, Time};
use crate::wire::{BadRecord, Cause, Payload};

/// The Kafka header that names the source whose mapping has made an event.
pub const SOURCE_HEADER: &str = "maitred_source";

const DEAD_LETTERS: Metric = Metric::new("maitred_dead_letters_total");
const FORWARDED: Metric = Metric::new("maitred_forwarded_total");

/// A record of the input topic, not yet decoded.
pub struct Input<'a> {
    pub offset: i64,
    pub appended_at: Time,
    pub key: Option<&'a [u8]>,
    pub payload: Payload<'a>,
    /// Only a message from another partition has one.
    pub postmark: Option<Postmark>,
    /// Whether it has a [`SOURCE_HEADER`].
    pub is_mapped: bool,
}

impl Input<'_> {
    /// The time that forwarding takes does not make an event late.
    pub(super) fn first_appended_at(&self) -> Time {
        self.postmark.map_or(self.appended_at, |postmark| postmark.origin_time.min(self.appended_at))
    }
}

impl<M: Rules> Partition<M> {
    pub(super) fn take_record(&mut self, input: &Input<'_>, step: StepId, wall: Time, batch: &mut Batch) {
        match self.check_quarantine(step).and_then(|()| self.decode(input)) {
            Ok(event) => match self.other_home(&event.venue_id) {
                None => self.apply_event(event, input, wall, batch),
                Some(home) => self.forward(event.venue_id, home, input, batch),
            },
            Err(why) => self.dead_letter(input, why, batch),
        }
    }

    fn check_quarantine(&self, step: StepId) -> Result<(), BadRecord> {
        let fault = if self.config.quarantine.is_blamed(step) {
            "this record made the rules panic or overrun, and has changed nothing; the processor's log says more"
        } else if self.config.quarantine.is_suspended_at(step) {
            "this venue is suspended until its worker restarts, because it made the rules panic or overrun"
        } else {
            return Ok(());
        };
        Err(Cause::RulesFailed.because(fault))
    }

    /// Decodes a record, and checks that it has its venue's id as its key.
    fn decode(&self, input: &Input<'_>) -> Result<Event<M::Command>, BadRecord> {
        let event = M::decode(input.payload)?;
        let event = if input.postmark.is_some() { event } else { M::check_sender(event)? };
        if input.key != Some(event.venue_id.as_bytes()) {
            let detail =
                format!("the key must be the {} id, {:?}, as plain UTF-8", M::KINDS.join(" or "), event.venue_id);
            return Err(Cause::WrongKey.because(detail));
        }
        Ok(event)
    }

    /// Returns the partition that a venue belongs on, unless that is this one.
    fn other_home(&self, venue_id: &Id) -> Option<i32> {
        // A venue is only ever opened on its own partition, so a known one needs no hashing.
        if self.slot_by_id.contains_key(venue_id) {
            return None;
        }
        Some(self.config.routing.partition_of(venue_id.as_bytes())).filter(|home| *home != self.number)
    }

    /// Passes on an event whose producer hashes keys in another way than this deployment does.
    fn forward(&mut self, venue_id: Id, home: i32, input: &Input<'_>, batch: &mut Batch) {
        self.effects.measurements.count(FORWARDED.overall());
        let value = input.payload.value.unwrap_or_default().to_vec();
        batch.weigh(value.len());
        let schema_header = input.payload.schema_header.unwrap_or_default().to_vec();
        let origin_time = input.first_appended_at();
        self.mailbox.send(home, Message { venue_id, value, schema_header, origin_offset: input.offset, origin_time });
    }

    fn apply_event(&mut self, event: Event<M::Command>, input: &Input<'_>, wall: Time, batch: &mut Batch) {
        let Some(command) = event.command else { return };
        let own = OwnTime::new(event.at, input.first_appended_at());
        let now = Moment {
            key_name: event.key_name.as_ref(),
            clock: self.checkpoint.clock,
            wall,
            own,
            dedup_window_ms: self.config.dedup_window_ms,
        };
        let known = self.slot_by_id.get(&event.venue_id).copied();
        if let Some(slot) = known.filter(|slot| !self.slots[*slot].venue.is_gone()) {
            self.touch(slot);
            let venue = &mut self.slots[slot].venue;
            let changed_before = venue.changed.len();
            venue.apply(&event.event_id, command, now, &mut self.effects);
            self.conclude_step(slot, changed_before, batch);
        } else if let Some(venue) = Venue::open(&event.venue_id, &event.event_id, command, now, &mut self.effects) {
            let slot = match known {
                Some(slot) => {
                    self.slots[slot].venue.replace_with(venue);
                    slot
                }
                None => self.add(venue, EntityHashes::default()),
            };
            if !std::mem::replace(&mut self.slots[slot].touched, true) {
                self.touched.push(slot);
            }
            self.conclude_step(slot, 0, batch);
        } else if input.is_mapped && self.effects.outcomes.pop_if(|it| M::heading(it).is_for_unknown()).is_some() {
            // A chain's own system reads no refusals and sends nothing again, so its event would be lost.
            let detail =
                format!("the {} {:?} does not exist; configure it, then resend this", M::VENUE, event.venue_id);
            self.dead_letter(input, Cause::UnknownVenue.because(detail), batch);
        } else {
            emit::<M>(&mut self.effects, &event.venue_id, self.number, self.config.formats, &mut self.scratch, batch);
        }
    }

    fn dead_letter(&mut self, input: &Input<'_>, why: BadRecord, batch: &mut Batch) {
        self.effects.measurements.count(DEAD_LETTERS.with("cause", why.cause.into()).overall());
        let key_bytes = input.key.map_or(0, <[u8]>::len);
        let header_bytes = input.payload.schema_header.map_or(0, <[u8]>::len);
        batch.weigh(key_bytes + header_bytes + why.detail.len());
        batch.dead_letters.push(DeadLetter {
            partition: self.number,
            offset: input.offset,
            appended_at: input.appended_at,
            key: input.key.map(<[u8]>::to_vec),
            value: input.payload.value.map(<[u8]>::to_vec),
            schema_header: input.payload.schema_header.map(<[u8]>::to_vec),
            why,
        });
    }
}
