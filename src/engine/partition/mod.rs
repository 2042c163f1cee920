//! Applies the records and deadlines of one input partition to its venues, and adds the results to a batch.

mod records;
mod storing;
mod waking;

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::mem;

use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_64;

pub use records::{Input, SOURCE_HEADER};

use super::batch::{Batch, Topic};
use super::changelog::{Checkpoint, Damage, EntityId};
use super::config::{Config, Formats};
use super::hashes::EntityHashes;
use super::machine::Rules;
use super::mailbox::{Mailbox, Message, Parcel};
use super::metrics::{GaugeDeltas, Measurements, Metric, RANKED};
use super::quarantine::StepId;
use super::sleepers::Sleepers;
use super::step::Effects;
use super::venue::Venue;
use crate::values::{Id, Time};
use crate::{history, notification, payment};

const RECORDS: Metric = Metric::new("maitred_input_records_total");
/// A clock that is this far ahead was set wrongly, since well-kept clocks never differ by so much.
const WRONG_CLOCK_SECONDS: u32 = 600;

/// Two clocks may disagree by this much before one of them is taken to be wrong.
pub const CLOCK_SLACK_SECONDS: u32 = 5;

/// The live state of one input partition: its venues, its clock and its deadlines.
///
/// It runs ahead of what is committed. If a batch that holds any of its work fails, it must be dropped and restored.
pub struct Partition<M: Rules> {
    number: i32,
    config: Config,
    /// The sequence and digest are those of the last seal. The other fields are always current.
    checkpoint: Checkpoint,
    slots: Vec<Slot<M>>,
    slot_by_id: HashMap<Id, usize>,
    /// The venues of these slots are gone, so new ones can have them.
    free_slots: Vec<usize>,
    /// This says when to look at each slot for a deadline. No slot has a deadline before its alarm, and an alarm whose
    /// deadline has gone is skipped. A hash of the venue's id breaks ties, since a restore reorders the slots.
    alarms: BinaryHeap<Reverse<(Time, u64, usize)>>,
    /// These slots have had an event or a deadline since the last seal.
    touched: Vec<usize>,
    /// These are lent to the venues that are touched, for listing their changes. Growing a new list each time is slow.
    spare_lists: Vec<Vec<EntityId>>,
    /// These venues have no slot yet.
    sleepers: Sleepers,
    /// What the venues that have just been given one add to the gauges.
    woken: Option<GaugeDeltas>,
    /// Why a sleeping venue could not be decoded.
    damage: Option<Damage>,
    mailbox: Mailbox,
    mailbox_hashes: EntityHashes,
    has_share: bool,
    store: StoreIs,
    /// The keys that the local store has of venues which were gone before the restore.
    stale_keys: Vec<Vec<u8>>,
    effects: Effects<M::Outcome>,
    gauge_deltas: GaugeDeltas,
    scratch: Vec<u8>,
}

/// A venue, with the bookkeeping that its partition needs to store it and to fire its deadlines.
struct Slot<M> {
    venue: Venue<M>,
    hashes: EntityHashes,
    alarm: Option<Time>,
    touched: bool,
}

/// How the local store compares with the last seal. An unusable store must be replaced by the next snapshot.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum StoreIs {
    Current,
    Behind,
    Unusable,
}

#[derive(Debug, PartialEq)]
#[must_use]
pub enum Applied {
    Done,
    /// The batch filled before the record was applied. Commit the batch, then give the same record again.
    BatchFull,
}

impl<M: Rules> Partition<M> {
    /// Creates a partition with no history. `store_id` should be random.
    pub(super) fn first(number: i32, config: Config, store_id: i64) -> Self {
        let checkpoint = config.routing.first_checkpoint(config.input_topic_id.clone(), store_id);
        Self::at(number, config, checkpoint, StoreIs::Unusable)
    }

    /// Creates a partition at a checkpoint. The caller must then add its venues.
    pub(super) fn at(number: i32, config: Config, checkpoint: Checkpoint, store: StoreIs) -> Self {
        let effects = Effects::sending(config.formats.own_events);
        Self {
            number,
            config,
            checkpoint,
            slots: Vec::new(),
            slot_by_id: HashMap::default(),
            free_slots: Vec::new(),
            alarms: BinaryHeap::new(),
            touched: Vec::new(),
            spare_lists: Vec::new(),
            sleepers: Sleepers::default(),
            woken: None,
            damage: None,
            mailbox: Mailbox::default(),
            mailbox_hashes: EntityHashes::default(),
            has_share: false,
            store,
            stale_keys: Vec::new(),
            effects,
            gauge_deltas: GaugeDeltas::default(),
            scratch: Vec::new(),
        }
    }

    /// Adds a venue, and returns the index of its slot.
    pub(super) fn add(&mut self, venue: Venue<M>, hashes: EntityHashes) -> usize {
        let slot = self.free_slots.pop().unwrap_or(self.slots.len());
        self.slot_by_id.insert(venue.id.clone(), slot);
        let filled = Slot { venue, hashes, alarm: None, touched: false };
        match self.slots.get_mut(slot) {
            Some(free) => *free = filled,
            None => self.slots.push(filled),
        }
        self.set_alarm(slot);
        slot
    }

    pub(super) fn set_mailbox(&mut self, mailbox: Mailbox, hashes: EntityHashes) {
        self.mailbox = mailbox;
        self.mailbox_hashes = hashes;
    }

    /// Has the next snapshot remove these keys.
    pub(super) fn remove_from_store(&mut self, keys: impl Iterator<Item = Vec<u8>>) {
        self.stale_keys.extend(keys);
    }

    pub fn mailbox(&self) -> &Mailbox {
        &self.mailbox
    }

    /// Returns at most `limit` of the messages for one partition, of those up to the number `committed`.
    pub fn parcel(&self, to: i32, committed: i64, limit: usize) -> Parcel {
        self.mailbox.parcel(self.number, self.checkpoint.store_id, to, committed, limit)
    }

    /// Deletes the messages for one partition up to the number `last`, and returns whether there were any.
    pub fn forget_delivered(&mut self, to: i32, last: i64, batch: &mut Batch) -> bool {
        let count = self.mailbox.forget(to, last);
        (0..count).for_each(|_| batch.weigh(0));
        self.has_share |= count > 0;
        count > 0
    }

    pub fn checkpoint(&self) -> &Checkpoint {
        &self.checkpoint
    }

    /// Returns whether sealing would add anything to the batch.
    pub fn has_share(&self) -> bool {
        self.has_share
    }

    /// Fires every deadline before the record's time, then applies the record unless it was applied before.
    pub fn apply(&mut self, input: &Input<'_>, wall: Time, batch: &mut Batch) -> Applied {
        if input.offset < self.checkpoint.next_offset {
            return Applied::Done;
        }
        // The clock goes back only if the broker's and the worker's both say that it was set wrongly.
        let latest = wall.max(input.appended_at);
        if self.checkpoint.clock > latest.plus_seconds(WRONG_CLOCK_SECONDS) {
            self.checkpoint.clock = latest;
        }
        let clock = self.checkpoint.clock.max(input.appended_at);
        self.wake_for(input.key, clock);
        if self.damage.is_some() {
            return Applied::BatchFull;
        }
        while !batch.is_full()
            && let Some((deadline, slot)) = self.due_before(clock)
        {
            self.fire(slot, deadline, wall, batch);
            self.post_messages(input.offset, self.checkpoint.clock, batch);
        }
        if batch.is_full() {
            return Applied::BatchFull;
        }

        self.checkpoint.clock = clock;
        self.move_to(input.offset + 1);
        self.effects.measurements.count(RECORDS.overall());
        batch.weigh(input.payload.value.map_or(0, <[u8]>::len));
        if input.postmark.is_some_and(|postmark| !self.mailbox.receive(postmark)) {
            return Applied::Done;
        }
        let venue_hash = xxh3_64(input.key.unwrap_or_default());
        let step = StepId { partition: self.number, offset: Some(input.offset), venue: venue_hash };
        self.config.quarantine.begin(step);
        self.take_record(input, step, wall, batch);
        self.post_messages(input.offset, input.first_appended_at(), batch);
        self.config.quarantine.end(self.number);
        Applied::Done
    }

    fn fire(&mut self, slot: usize, deadline: Time, wall: Time, batch: &mut Batch) {
        self.checkpoint.clock = deadline.max(self.checkpoint.clock);
        self.config.quarantine.begin(upkeep_of(self.number, &self.slots[slot].venue.id));
        self.touch(slot);
        let venue = &mut self.slots[slot].venue;
        let changed_before = venue.changed.len();
        venue.fire(self.checkpoint.clock, wall, self.config.dedup_window_ms, &mut self.effects);
        // Sealing will write a record for each changed entity, so the batch must keep room for it.
        for _ in &venue.changed[changed_before..] {
            batch.weigh(0);
        }
        self.conclude_step(slot, changed_before, batch);
        self.config.quarantine.end(self.number);
    }

    /// Moves the messages of a step to the mailbox. `origin_time` is that of the event or deadline which began it all.
    fn post_messages(&mut self, origin_offset: i64, origin_time: Time, batch: &mut Batch) {
        for (venue_id, value) in self.effects.messages.drain(..) {
            batch.weigh(value.len());
            let home = self.config.routing.partition_of(venue_id.as_bytes());
            self.mailbox.send(home, Message { venue_id, value, schema_header: Vec::new(), origin_offset, origin_time });
        }
    }

    /// Returns the venues whose deadlines do not fire, and whose events are dead-lettered.
    pub fn suspended(&self) -> Vec<&Id> {
        let quarantine = &self.config.quarantine;
        if quarantine.is_empty() {
            return Vec::new();
        }
        let ids = self.slots.iter().map(|slot| &slot.venue.id);
        ids.filter(|id| quarantine.is_suspended_at(upkeep_of(self.number, id))).collect()
    }

    /// Sets the input position without applying a record, for example to pass a transaction marker.
    pub fn move_to(&mut self, next_offset: i64) {
        self.checkpoint.next_offset = next_offset;
        self.has_share = true;
    }

    /// Returns a venue that has a deadline before `time`, if there is one.
    pub fn overdue(&mut self, time: Time) -> Option<&Id> {
        self.wake_for(None, time);
        self.due_before(time).map(|(_, slot)| &self.slots[slot].venue.id)
    }

    /// Returns what the venues that are awake add to the gauges.
    pub fn levels(&self) -> Measurements {
        let mut gauge_deltas = GaugeDeltas::default();
        for Slot { venue, .. } in &self.slots {
            gauge_deltas.add(&venue.id, &venue.machine, 1);
        }
        let mut measurements = Measurements::default();
        gauge_deltas.empty_into::<M>(&mut measurements);
        measurements
    }

    /// Returns up to [`RANKED`] venues with the highest ranks above zero, in no particular order.
    pub fn leaders(&self) -> Vec<(i64, Id)> {
        let mut ranked = Vec::new();
        for Slot { venue, .. } in &self.slots {
            let Some(machine) = &venue.machine else { continue };
            let rank = machine.rank();
            if rank > 0 {
                ranked.push((Reverse(rank), venue.id.clone()));
            }
        }
        if ranked.len() > RANKED {
            ranked.select_nth_unstable(RANKED);
        }
        ranked.into_iter().take(RANKED).map(|(Reverse(rank), id)| (rank, id)).collect()
    }

    /// Marks a venue for the next seal, and takes it out of the gauges until sealing adds its new levels.
    fn touch(&mut self, slot: usize) {
        self.has_share = true;
        if !mem::replace(&mut self.slots[slot].touched, true) {
            self.touched.push(slot);
            let venue = &mut self.slots[slot].venue;
            self.gauge_deltas.add(&venue.id, &venue.machine, -1);
            let earlier = mem::replace(&mut venue.changed, self.spare_lists.pop().unwrap_or_default());
            venue.changed.extend(earlier);
        }
    }

    /// Adds the output of a step to the batch, and sets the venue's alarm. The entities that the step changed are those
    /// in the venue's `changed` from the index `changed_before` on.
    fn conclude_step(&mut self, slot: usize, changed_before: usize, batch: &mut Batch) {
        // A small input can cause a large entity to be rewritten, so the batch keeps room for what sealing adds.
        let Slot { venue, hashes, .. } = &self.slots[slot];
        let state_bytes =
            hashes.large_bytes(&venue.changed[changed_before..]) + mem::take(&mut self.effects.new_state_bytes);
        if state_bytes > 0 {
            batch.weigh(state_bytes);
        }
        let venue_id = &self.slots[slot].venue.id;
        emit::<M>(&mut self.effects, venue_id, self.number, self.config.formats, &mut self.scratch, batch);
        self.set_alarm(slot);
    }

    /// Sets an alarm for the venue's next deadline, unless it has one that is at least as early.
    fn set_alarm(&mut self, slot: usize) {
        let Slot { venue, alarm, .. } = &mut self.slots[slot];
        if let Some(deadline) = venue.next_deadline(self.config.dedup_window_ms)
            && alarm.is_none_or(|alarm| deadline < alarm)
        {
            *alarm = Some(deadline);
            self.alarms.push(Reverse((deadline, xxh3_64(venue.id.as_bytes()), slot)));
        }
    }

    /// Returns the earliest deadline and its slot, if it is before `time`. Stale alarms are dropped on the way.
    fn due_before(&mut self, time: Time) -> Option<(Time, usize)> {
        loop {
            let Reverse((at, venue_hash, slot)) = *self.alarms.peek()?;
            if at >= time {
                return None;
            }
            let Slot { venue, alarm, .. } = &mut self.slots[slot];
            let next_step = StepId { offset: Some(self.checkpoint.next_offset), ..upkeep_of(self.number, &venue.id) };
            // The alarm may be that of a venue which has had the slot before.
            if next_step.venue != venue_hash || self.config.quarantine.is_suspended_at(next_step) {
                self.alarms.pop();
                continue;
            }
            if *alarm == Some(at) && venue.next_deadline(self.config.dedup_window_ms) == Some(at) {
                return Some((at, slot));
            }
            self.alarms.pop();
            alarm.take_if(|alarm| *alarm == at);
            self.set_alarm(slot);
        }
    }
}

/// Identifies the work on a venue that no record asks for, which is firing its deadlines and storing its state.
fn upkeep_of(partition: i32, venue_id: &str) -> StepId {
    StepId { partition, offset: None, venue: xxh3_64(venue_id.as_bytes()) }
}

/// Moves the records for each topic from `effects` into the batch, keyed by the venue's id.
fn emit<M: Rules>(
    effects: &mut Effects<M::Outcome>,
    venue_id: &str,
    partition: i32,
    formats: Formats,
    scratch: &mut Vec<u8>,
    batch: &mut Batch,
) {
    for outcome in effects.outcomes.drain(..) {
        scratch.clear();
        M::outcome_codec().encode(&outcome, formats.outcomes, scratch);
        batch.push(Topic::Outcomes, partition, venue_id.as_bytes(), Some(scratch));
    }
    for text in effects.notifications.drain(..) {
        scratch.clear();
        notification::CODEC.encode(&text, formats.notifications, scratch);
        batch.push(Topic::Notifications, partition, venue_id.as_bytes(), Some(scratch));
    }
    for order in effects.payment_orders.drain(..) {
        scratch.clear();
        payment::ORDERS.encode(&order, formats.payment_orders, scratch);
        batch.push(Topic::Payments, partition, venue_id.as_bytes(), Some(scratch));
    }
    for record in effects.history.drain(..) {
        scratch.clear();
        history::RECORDS.encode(&record, formats.history, scratch);
        batch.push(Topic::History, partition, venue_id.as_bytes(), Some(scratch));
    }
}
