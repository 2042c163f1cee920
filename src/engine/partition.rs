use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::mem;

use compact_str::ToCompactString;
use foldhash::HashMap;

use super::batch::{Batch, DeadLetter, Progress, Topic};
use super::changelog::{self, CHECKPOINT, CHECKPOINT_KEY, Checkpoint};
use super::ledger::Ledger;
use super::machine::{Effects, Event, Machine};
use super::routing::Routing;
use super::snapshot::{self, Snapshot};
use super::tally::{Measure, Tally};
use super::venue::{Moment, Venue};
use crate::notification;
use crate::values::{Id, Time, chain_of};
use crate::wire::{BadRecord, Cause, Format};

const RECORDS: Measure = Measure::new("maitred_input_records_total");
const DEAD_LETTERS: Measure = Measure::new("maitred_dead_letters_total");

/// The live state of one input partition: its venues, its clock and its deadlines.
///
/// It runs ahead of what is committed. If a batch that it has a share in fails, it must be
/// dropped and restored.
pub struct Partition<M: Machine> {
    number: i32,
    config: Config,
    /// Kept current, but for the sequence and digest, which sealing moves.
    checkpoint: Checkpoint,
    slots: Vec<Slot<M>>,
    by_id: HashMap<Id, usize>,
    /// No slot has a deadline before its alarm. Alarms whose deadline has gone are skipped.
    alarms: BinaryHeap<Reverse<(Time, usize)>>,
    /// The slots that the open batch has reached.
    touched: Vec<usize>,
    has_share: bool,
    store: StoreIs,
    effects: Effects<M::Outcome>,
    scratch: Vec<u8>,
}

struct Slot<M> {
    venue: Venue<M>,
    ledger: Ledger,
    alarm: Option<Time>,
    touched: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum StoreIs {
    Current,
    Behind,
    Unusable,
}

#[derive(Clone)]
pub struct Config {
    pub routing: Routing,
    pub input_topic_id: Id,
    /// Whether to go on although input has gone missing.
    pub accept_input_loss: bool,
    pub dedup_window_ms: i64,
    pub output_format: Format,
}

pub struct Input<'a> {
    pub offset: i64,
    pub appended_at: Time,
    pub key: Option<&'a [u8]>,
    pub value: Option<&'a [u8]>,
}

#[derive(Debug, PartialEq)]
#[must_use]
pub enum Applied {
    Done,
    /// The record was not reached. Commit the batch, then give the same record again.
    BatchFull,
}

impl<M: Machine> Partition<M> {
    /// A partition with no history. `store_id` should be random.
    pub(super) fn first(number: i32, config: Config, store_id: i64) -> Self {
        let checkpoint = Checkpoint {
            store_id,
            sequence: 0,
            next_offset: 0,
            clock: Time::default(),
            partitions: config.routing.partitions,
            partitioner: config.routing.partitioner.to_compact_string(),
            input_topic_id: config.input_topic_id.clone(),
            digest: 0,
        };
        Self::at(number, config, checkpoint, StoreIs::Unusable)
    }

    /// A partition at a checkpoint, whose venues are yet to be added.
    pub(super) fn at(number: i32, config: Config, checkpoint: Checkpoint, store: StoreIs) -> Self {
        Self {
            number,
            config,
            checkpoint,
            slots: Vec::new(),
            by_id: HashMap::default(),
            alarms: BinaryHeap::new(),
            touched: Vec::new(),
            has_share: false,
            store,
            effects: Effects::default(),
            scratch: Vec::new(),
        }
    }

    pub(super) fn add(&mut self, venue: Venue<M>, ledger: Ledger) -> usize {
        let slot = self.slots.len();
        self.by_id.insert(venue.id.clone(), slot);
        self.slots.push(Slot { venue, ledger, alarm: None, touched: false });
        self.set_alarm(slot);
        slot
    }

    pub fn checkpoint(&self) -> &Checkpoint {
        &self.checkpoint
    }

    /// Whether sealing would add anything to the batch.
    pub fn has_share(&self) -> bool {
        self.has_share
    }

    /// Fires every deadline before the record's time, then applies the record. One that was
    /// applied before is ignored.
    pub fn apply(&mut self, input: &Input<'_>, wall: Time, batch: &mut Batch) -> Applied {
        if input.offset < self.checkpoint.next_offset {
            return Applied::Done;
        }
        let clock = self.checkpoint.clock.max(input.appended_at);
        while !batch.is_full()
            && let Some((deadline, slot)) = self.due_before(clock)
        {
            self.checkpoint.clock = deadline;
            self.touch(slot);
            self.slots[slot].venue.fire(deadline, wall, &mut self.effects);
            self.conclude_step(slot, batch);
        }
        if batch.is_full() {
            return Applied::BatchFull;
        }

        self.checkpoint.clock = clock;
        self.move_to(input.offset + 1);
        self.effects.tally.count(RECORDS.overall());
        batch.weigh(input.value.map_or(0, <[u8]>::len));
        match self.decode(input) {
            Ok(event) => self.take(event, wall, batch),
            Err(why) => self.refuse(input, why, batch),
        }
        Applied::Done
    }

    /// Moves the input position with no record, as past a transaction marker.
    pub fn move_to(&mut self, next_offset: i64) {
        self.checkpoint.next_offset = next_offset;
        self.has_share = true;
    }

    /// A venue that has a deadline before `time`.
    pub fn overdue(&mut self, time: Time) -> Option<&Id> {
        self.due_before(time).map(|(_, slot)| &self.slots[slot].venue.id)
    }

    /// Ends the partition's share of a batch with its changed entities and a checkpoint.
    pub fn seal(&mut self, batch: &mut Batch) {
        if !mem::take(&mut self.has_share) {
            return;
        }
        let (mut key, stored) = (Vec::new(), &mut self.scratch);
        for slot in self.touched.drain(..) {
            let Slot { venue, ledger, touched, .. } = &mut self.slots[slot];
            *touched = false;
            shift_levels(venue, 1, &mut self.effects.tally);
            let mut changed = mem::take(&mut venue.changed);
            changed.sort_unstable();
            changed.dedup();
            for entity in changed {
                key.clear();
                stored.clear();
                entity.write_key(&venue.id, &mut key);
                let value = venue.save(entity, stored).then_some(stored.as_slice());
                if let Some(by) = ledger.enter(entity, value.map(|value| Ledger::hash(&key, value))) {
                    self.checkpoint.digest = self.checkpoint.digest.wrapping_add(by);
                    batch.push(Topic::State, self.number, &key, value);
                }
            }
        }
        self.checkpoint.sequence += 1;
        stored.clear();
        changelog::write(&CHECKPOINT, &self.checkpoint, stored);
        batch.push(Topic::State, self.number, CHECKPOINT_KEY, Some(stored));
        batch.progress.push(Progress {
            partition: self.number,
            next_offset: self.checkpoint.next_offset,
            mark: self.checkpoint.mark(),
            tally: mem::take(&mut self.effects.tally),
        });
        if self.store == StoreIs::Current {
            self.store = StoreIs::Behind;
        }
    }

    /// Whether [`Partition::snapshot`] has something to give.
    pub fn can_snapshot(&self) -> bool {
        !self.has_share && self.store != StoreIs::Current && self.checkpoint.sequence > 0
    }

    /// What the local store lacks, as of the last seal. Snapshots must be written in order.
    pub fn snapshot(&mut self) -> Option<Snapshot> {
        if !self.can_snapshot() {
            return None;
        }
        let mut shelves = Vec::new();
        let (mut key, stored) = (Vec::new(), &mut self.scratch);
        for Slot { venue, ledger, .. } in &mut self.slots {
            for shelf in mem::take(&mut ledger.unsaved) {
                let mut value = Vec::new();
                for (&entity, &hash) in ledger.hashes.range(shelf.entities()) {
                    key.clear();
                    stored.clear();
                    entity.write_key(&venue.id, &mut key);
                    let as_logged = venue.save(entity, stored) && Ledger::hash(&key, stored) == hash;
                    assert!(as_logged, "{} changed and was not written to the changelog", key.escape_ascii());
                    snapshot::shelve(entity, stored, &mut value);
                }
                shelves.push((shelf.key(&venue.id), Some(value).filter(|value| !value.is_empty())));
            }
        }
        let replaces_all = mem::replace(&mut self.store, StoreIs::Current) == StoreIs::Unusable;
        Some(Snapshot { partition: self.number, replaces_all, shelves, checkpoint: self.checkpoint.clone() })
    }

    /// What the partition adds to the gauges.
    pub fn levels(&self) -> Tally {
        let mut tally = Tally::default();
        for slot in &self.slots {
            shift_levels(&slot.venue, 1, &mut tally);
        }
        tally
    }

    fn decode(&self, input: &Input<'_>) -> Result<Event<M::Command>, BadRecord> {
        let event = M::decode(input.value)?;
        if input.key != Some(event.venue_id.as_bytes()) {
            let (venue, id) = (M::VENUE, &event.venue_id);
            return Err(Cause::WrongKey.because(format!("the key must be the {venue} id, {id:?}, as plain UTF-8")));
        }
        // A venue is only ever opened on its own partition, so a known one needs no hashing.
        if self.by_id.contains_key(&event.venue_id) {
            return Ok(event);
        }
        let routing = self.config.routing;
        match routing.partition_of(event.venue_id.as_bytes()) {
            home if home == self.number => Ok(event),
            home => Err(Cause::WrongPartition.because(format!(
                "{:?} belongs on partition {home}, not {}; the producer must hash keys with {} (in librdkafka, partitioner={})",
                event.venue_id,
                self.number,
                routing.partitioner,
                routing.partitioner.librdkafka_name(),
            ))),
        }
    }

    fn take(&mut self, event: Event<M::Command>, wall: Time, batch: &mut Batch) {
        let Some(command) = event.command else { return };
        let now = Moment { clock: self.checkpoint.clock, wall, dedup_window_ms: self.config.dedup_window_ms };
        if let Some(&slot) = self.by_id.get(&event.venue_id) {
            self.touch(slot);
            self.slots[slot].venue.apply(&event.event_id, command, now, &mut self.effects);
            self.conclude_step(slot, batch);
        } else if let Some(venue) = Venue::open(&event.venue_id, &event.event_id, command, now, &mut self.effects) {
            let slot = self.add(venue, Ledger::default());
            self.slots[slot].touched = true;
            self.touched.push(slot);
            self.conclude_step(slot, batch);
        } else {
            emit::<M>(
                &mut self.effects,
                &event.venue_id,
                self.number,
                self.config.output_format,
                &mut self.scratch,
                batch,
            );
        }
    }

    fn refuse(&mut self, input: &Input<'_>, why: BadRecord, batch: &mut Batch) {
        self.effects.tally.count(DEAD_LETTERS.with("cause", why.cause.into()).overall());
        batch.weigh(input.key.map_or(0, <[u8]>::len) + why.detail.len());
        batch.dead_letters.push(DeadLetter {
            partition: self.number,
            offset: input.offset,
            key: input.key.map(<[u8]>::to_vec),
            value: input.value.map(<[u8]>::to_vec),
            why,
        });
    }

    /// Takes a venue out of the gauges until sealing puts it back as it then is.
    fn touch(&mut self, slot: usize) {
        self.has_share = true;
        if !mem::replace(&mut self.slots[slot].touched, true) {
            self.touched.push(slot);
            shift_levels(&self.slots[slot].venue, -1, &mut self.effects.tally);
        }
    }

    fn conclude_step(&mut self, slot: usize, batch: &mut Batch) {
        let venue_id = &self.slots[slot].venue.id;
        emit::<M>(&mut self.effects, venue_id, self.number, self.config.output_format, &mut self.scratch, batch);
        self.set_alarm(slot);
    }

    fn set_alarm(&mut self, slot: usize) {
        let Slot { venue, alarm, .. } = &mut self.slots[slot];
        if let Some(deadline) = venue.machine.next_deadline()
            && alarm.is_none_or(|alarm| deadline < alarm)
        {
            *alarm = Some(deadline);
            self.alarms.push(Reverse((deadline, slot)));
        }
    }

    /// The earliest deadline, if it is before `time`.
    fn due_before(&mut self, time: Time) -> Option<(Time, usize)> {
        loop {
            let Reverse((at, slot)) = *self.alarms.peek().filter(|Reverse((at, _))| *at < time)?;
            let Slot { venue, alarm, .. } = &mut self.slots[slot];
            if *alarm == Some(at) && venue.machine.next_deadline() == Some(at) {
                return Some((at, slot));
            }
            self.alarms.pop();
            alarm.take_if(|alarm| *alarm == at);
            self.set_alarm(slot);
        }
    }
}

fn shift_levels<M: Machine>(venue: &Venue<M>, sign: i64, tally: &mut Tally) {
    for (measure, level) in venue.machine.levels() {
        tally.shift(measure.of_chain(chain_of(&venue.id)), sign * level);
    }
}

fn emit<M: Machine>(
    effects: &mut Effects<M::Outcome>,
    venue_id: &str,
    partition: i32,
    format: Format,
    scratch: &mut Vec<u8>,
    batch: &mut Batch,
) {
    for outcome in effects.outcomes.drain(..) {
        scratch.clear();
        M::outcome_codec().encode(&outcome, format, scratch);
        batch.push(Topic::Outcomes, partition, venue_id.as_bytes(), Some(scratch));
    }
    for text in effects.notifications.drain(..) {
        scratch.clear();
        notification::CODEC.encode(&text, format, scratch);
        batch.push(Topic::Notifications, partition, venue_id.as_bytes(), Some(scratch));
    }
}
