//! Rebuilds a partition, and decides whether the result can be trusted.
//!
//! The caller writes a probe to the changelog, gives [`Restore::read`] every committed record
//! from [`Restore::next_offset`] through that probe, then asks the group for its committed offset
//! and calls [`Restore::conclude`]. Reading through the probe waits out any transaction that an
//! earlier owner left open, and needs no guess about where the log ends.

use std::collections::BTreeSet;
use std::mem;

use foldhash::HashMap;

use super::changelog::{Checkpoint, CheckpointId, Damage, Key};
use super::config::Config;
use super::hashes::EntityHashes;
use super::machine::Rules;
use super::mailbox::{MAILBOX_ID, Mailbox};
use super::partition::{Partition, StoreIs};
use super::replica::{Change, Replica};
use super::routing::Routing;
use super::sleepers::Undecoded;
use super::snapshot::{self, EntityRange};
use crate::values::Id;

pub struct Restore<M: Rules> {
    number: i32,
    config: Config,
    base: Base<M>,
    replica: Replica,
    next_offset: i64,
    /// The ranges of each venue that the changelog has changed since the local store's checkpoint.
    unsaved: HashMap<Id, BTreeSet<EntityRange>>,
    /// The first fault that was found in the store or the changelog.
    damage: Option<Damage>,
    /// The group's answer for which the changelog has already been read on once.
    awaited: Option<Option<CheckpointId>>,
    /// The checkpoint that the local store had reached, which shows that it was once committed.
    stored: Option<CheckpointId>,
    is_standby: bool,
    /// Whether its venues are decoded only when they are needed.
    is_hurried: bool,
}

/// What the changelog is read on top of.
enum Base<M: Rules> {
    Memory(Box<Partition<M>>),
    /// An empty store has no checkpoint.
    Store {
        checkpoint_offset: Option<i64>,
    },
    /// This is the second and last try, after the store has given a wrong result.
    Nothing,
}

pub enum Verdict<M: Rules> {
    Ready {
        partition: Box<Partition<M>>,
        checkpoint_offset: Option<i64>,
    },
    /// A transaction committed behind the probe. Write another, and read through that.
    ReadOn(Box<Restore<M>>),
    /// What was kept in memory is out of date. Begin again with [`Restore::from_store`].
    UseStore,
    /// The result was wrong, which may be the store's fault. Go on with this one instead.
    StartOver(Box<Restore<M>>),
    Stop(RestoreError),
}

/// Why a partition's state cannot be trusted. Each message names the remedy.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum RestoreError {
    #[error(
        "the changelog has lost state: checkpoint {0} was committed, and is not in it. The state topic was \
         deleted, recreated or trimmed. Restore that topic from a whole copy, or start afresh under a new --topic-prefix"
    )]
    ChangelogLost(CheckpointId),
    #[error(
        "the state directory has state that the changelog knows nothing of. If the topics were recreated on purpose, \
         or the directory is from another deployment, delete the directory; otherwise restore the state topic from a copy"
    )]
    UnknownHistory,
    #[error(
        "the state does not match its checkpoint's digest. If the state topic is at fault, it was trimmed or written to \
         by something else, or the broker has shown aborted records (KAFKA-20734): restore it from a copy, or start \
         afresh under a new --topic-prefix"
    )]
    WrongDigest,
    #[error("the state cannot be read: {0}. Run the release that wrote it, or a newer one")]
    NewerFormat(Damage),
    #[error(
        "the state cannot be read: {0}. If the state topic is at fault, restore it from a copy, or start afresh under a new --topic-prefix"
    )]
    Unreadable(Damage),
    #[error(
        "the input had {was} partitions when the state was written and has {is} now, so ids no longer lead to their \
         state. Kafka cannot remove partitions: move to a new --topic-prefix with `maitred repartition`"
    )]
    PartitionsChanged { was: i32, is: i32 },
    #[error(
        "the state was written with --partitioner {0}; another would lead ids away from their state, so use that one"
    )]
    PartitionerChanged(Id),
    #[error(
        "the input topic was deleted and recreated, so events may be lost and the stored position means nothing. \
         To keep the state and read the new topic from its start, run once with --accept-input-loss"
    )]
    InputRecreated,
    #[error("its state has been moved, and two deployments would give one table twice. Use --topic-prefix {0}")]
    MovedOut(String),
    #[error(
        "`maitred repartition` or `maitred restore` has not finished here. If it failed, delete these topics and run it again"
    )]
    MoveUnfinished,
    #[error(
        "it has events that are yet to be forwarded. Delete the new topics, run the workers until \
         maitred_messages_waiting is 0, and try again; or leave those events behind with --accept-input-loss"
    )]
    MessagesWaiting,
}

impl From<Damage> for RestoreError {
    fn from(damage: Damage) -> Self {
        match damage {
            Damage::NewerFormat(_) => Self::NewerFormat(damage),
            Damage::Unreadable(_) => Self::Unreadable(damage),
        }
    }
}

impl<M: Rules> Restore<M> {
    fn new(base: Base<M>, next_offset: i64, number: i32, config: Config) -> Self {
        Self {
            number,
            config,
            base,
            replica: Replica::default(),
            next_offset,
            unsaved: HashMap::default(),
            damage: None,
            awaited: None,
            stored: None,
            is_standby: false,
            is_hurried: false,
        }
    }

    /// Checks that a partition with nothing uncommitted is still as the changelog has it.
    pub fn from_memory(number: i32, config: Config, partition: Box<Partition<M>>, checkpoint_offset: i64) -> Self {
        Self::new(Base::Memory(partition), checkpoint_offset, number, config)
    }

    /// Starts from whatever the local store has for the partition, which may be nothing.
    pub fn from_store<K: AsRef<[u8]>, V: AsRef<[u8]>>(
        number: i32,
        config: Config,
        store: impl IntoIterator<Item = (K, V)>,
    ) -> Self {
        let mut restore = Self::new(Base::Store { checkpoint_offset: None }, 0, number, config);
        restore.damage = store.into_iter().find_map(|(key, value)| restore.preload(key.as_ref(), value.as_ref()).err());
        restore
    }

    /// Makes a standby of it, which reads on for as long as another worker has the partition. Returns `None` for a
    /// restore from memory, which has no replica to read into.
    pub fn into_standby(mut self: Box<Self>) -> Option<Box<Self>> {
        if matches!(self.base, Base::Memory(_)) {
            return None;
        }
        // Even one that has read everything may be proved wrong, if it falls behind the changelog's tombstones.
        if matches!(self.base, Base::Nothing) {
            self.forget_store();
        }
        (self.is_standby, self.awaited) = (true, None);
        Some(self)
    }

    /// Lets the venues sleep as a standby's do, for a worker that has already shown that it can read this partition.
    pub fn hurry(&mut self) {
        self.is_hurried = true;
    }

    /// Takes the news that the local store no longer has what this began from, so that it must be written whole.
    pub fn forget_store(&mut self) {
        self.base = Base::Store { checkpoint_offset: None };
        self.unsaved = HashMap::default();
    }

    pub fn is_at_checkpoint(&self) -> bool {
        self.replica.checkpoint().is_some() && !self.replica.is_mid_transaction()
    }

    /// Checks a standby that has caught up. If the local store has misled it, it begins again without, and returns `true`.
    pub fn drop_store_if_wrong(&mut self) -> bool {
        let is_wrong = self.damage.is_some() || !self.replica.matches_digest();
        let has_used_store = matches!(self.base, Base::Store { checkpoint_offset: Some(_) });
        if is_wrong && has_used_store {
            let empty = Self::new(Base::Store { checkpoint_offset: None }, 0, self.number, self.config.clone());
            *self = Self { stored: self.stored, is_standby: true, ..empty };
        }
        is_wrong && has_used_store
    }

    /// Names what the changelog is being read on top of, for logs and metrics.
    pub fn base(&self) -> &'static str {
        match self.base {
            _ if self.is_standby => "standby",
            Base::Memory(_) => "memory",
            Base::Store { checkpoint_offset: Some(_) } => "store",
            Base::Store { checkpoint_offset: None } | Base::Nothing => "nothing",
        }
    }

    /// Returns the changelog offset to read from. Reading begins at a checkpoint and not after it, so
    /// that the last checkpoint is always one that the changelog itself has shown.
    pub fn next_offset(&self) -> i64 {
        self.next_offset
    }

    /// Takes a committed record of the changelog. One that was read before is ignored.
    pub fn read(&mut self, offset: i64, key: &[u8], value: Option<&[u8]>) {
        if offset < self.next_offset {
            return;
        }
        self.next_offset = offset + 1;
        let builds_on_store = matches!(self.base, Base::Store { checkpoint_offset: Some(_) });
        let note_unsaved = |change: Change<'_>| {
            if builds_on_store {
                self.unsaved.entry(change.venue_id.clone()).or_default().insert(EntityRange::of(change.entity));
            }
        };
        if let Err(damage) = self.replica.read(offset, key, value, note_unsaved) {
            self.damage.get_or_insert(damage);
        }
    }

    /// `committed` is the checkpoint that the group's committed offset names, if there is one.
    /// `store_id` is used if the partition has no history.
    pub fn conclude(mut self: Box<Self>, committed: Option<CheckpointId>, store_id: i64) -> Verdict<M> {
        let is_behind = self.replica.is_mid_transaction() || committed.is_some_and(|id| !self.replica.has_reached(id));
        if is_behind && self.awaited.replace(committed) != Some(committed) {
            return Verdict::ReadOn(self);
        }
        if let Some(prefix) = self.replica.moved_to() {
            return Verdict::Stop(RestoreError::MovedOut(prefix.into()));
        }
        let checkpoint_offset = self.replica.checkpoint_offset();
        if let Base::Memory(partition) = self.base {
            let is_current =
                !is_behind && self.damage.is_none() && self.replica.checkpoint() == Some(partition.checkpoint());
            return if is_current { Verdict::Ready { partition, checkpoint_offset } } else { Verdict::UseStore };
        }
        match self.promote(committed, store_id) {
            Ok(partition) => Verdict::Ready { partition: Box::new(partition), checkpoint_offset },
            Err(error) if error.may_be_the_stores_fault() && matches!(self.base, Base::Store { .. }) => {
                let again = Self { stored: self.stored, ..Self::new(Base::Nothing, 0, self.number, self.config) };
                Verdict::StartOver(Box::new(again))
            }
            Err(error) => Verdict::Stop(error),
        }
    }

    /// Takes one key and value of the local store.
    fn preload(&mut self, key: &[u8], mut value: &[u8]) -> Result<(), Damage> {
        if let Key::Entity(venue_id, _) = Key::parse(key)? {
            while !value.is_empty() {
                let (entity, stored) = snapshot::unpack(&mut value)?;
                self.replica.preload(venue_id, entity, stored);
            }
        } else {
            let (checkpoint, offset) = snapshot::position(value)?;
            self.next_offset = offset;
            self.stored = Some(checkpoint.id());
            self.base = Base::Store { checkpoint_offset: Some(offset) };
        }
        Ok(())
    }

    /// Checks the replica, and makes a live partition of it.
    fn promote(&mut self, committed: Option<CheckpointId>, store_id: i64) -> Result<Partition<M>, RestoreError> {
        if let Some(damage) = self.damage.take() {
            return Err(damage.into());
        }
        let replica = mem::take(&mut self.replica);
        check_whole(&replica, committed, self.stored)?;
        let Some(mut checkpoint) = replica.checkpoint().cloned() else {
            return Ok(Partition::first(self.number, self.config.clone(), store_id));
        };
        let is_input_new = self.check_input(&checkpoint)?;
        checkpoint.input_topic_id = self.config.input_topic_id.clone();
        let store = match self.base {
            Base::Store { checkpoint_offset } if checkpoint_offset == replica.checkpoint_offset() => StoreIs::Current,
            Base::Store { checkpoint_offset: Some(_) } => StoreIs::Behind,
            _ => StoreIs::Unusable,
        };

        let mut partition = Partition::at(self.number, self.config.clone(), checkpoint, store);
        for (id, stored) in replica.into_venues() {
            let unsaved = match store {
                StoreIs::Unusable => stored.keys().copied().map(EntityRange::of).collect(),
                _ => self.unsaved.remove(&id).unwrap_or_default(),
            };
            if id == MAILBOX_ID {
                let mailbox = Mailbox::load(stored.iter().map(|(entity, record)| (*entity, &*record.value)))?;
                let hashes = EntityHashes::of_loaded(|entity, out| mailbox.save(entity, out), stored, unsaved);
                partition.set_mailbox(mailbox, hashes);
                continue;
            }
            let venue = Undecoded { id, stored, unsaved };
            // Any other restore is no failover, and can take the time to prove that all of the state is readable.
            if (self.is_standby || self.is_hurried)
                && let Some(until) = venue.quiet_until()
            {
                partition.add_sleeper(venue, until);
            } else {
                let (venue, hashes) = venue.decode()?;
                partition.add(venue, hashes);
            }
        }
        // What is left are the venues that have gone since the store was written.
        let gone = self.unsaved.drain().filter(|_| store != StoreIs::Unusable);
        partition.remove_from_store(gone.flat_map(|(id, ranges)| ranges.into_iter().map(move |range| range.key(&id))));
        if is_input_new {
            partition.move_to(0);
        }
        Ok(partition)
    }

    /// Returns whether the input topic is another one than the state was made from, which the operator has accepted.
    fn check_input(&self, checkpoint: &Checkpoint) -> Result<bool, RestoreError> {
        let Config { routing, input_topic_id, accept_input_loss, .. } = &self.config;
        check_routing(*routing, checkpoint.partitions, &checkpoint.partitioner)?;
        let are_both_known = !input_topic_id.is_empty() && !checkpoint.input_topic_id.is_empty();
        let is_new = are_both_known && checkpoint.input_topic_id != input_topic_id;
        if is_new && !accept_input_loss {
            return Err(RestoreError::InputRecreated);
        }
        Ok(is_new)
    }
}

/// Checks a replica that has read to the end of its changelog. It must have reached the checkpoint
/// that the group has `committed` and the one that the local store has `stored`, and match its digest.
pub(super) fn check_whole(
    replica: &Replica,
    committed: Option<CheckpointId>,
    stored: Option<CheckpointId>,
) -> Result<(), RestoreError> {
    let history = replica.checkpoint().map(|last| last.store_id);
    let stored_in_this_history = stored.filter(|id| Some(id.store_id) == history);
    if let Some(id) = committed.into_iter().chain(stored_in_this_history).find(|id| !replica.has_reached(*id)) {
        return Err(RestoreError::ChangelogLost(id));
    }
    if replica.is_move_unfinished() {
        return Err(RestoreError::MoveUnfinished);
    }
    if history.is_none() && stored.is_some() {
        return Err(RestoreError::UnknownHistory);
    }
    if replica.is_mid_transaction() || !replica.matches_digest() {
        return Err(RestoreError::WrongDigest);
    }
    Ok(())
}

/// Checks a replica of a changelog that is still being written, as of its last checkpoint. That must be no older than
/// the one that the group had `committed` before the reading began.
pub fn whole_copy(mut replica: Replica, committed: Option<CheckpointId>) -> Result<Replica, RestoreError> {
    if let Some(prefix) = replica.moved_to() {
        return Err(RestoreError::MovedOut(prefix.into()));
    }
    replica.drop_pending();
    check_whole(&replica, committed, None).map(|()| replica)
}

/// Compares a worker's routing with that by which some state was written.
pub fn check_routing(routing: Routing, partitions: i32, partitioner: &str) -> Result<(), RestoreError> {
    if partitions != routing.partitions {
        return Err(RestoreError::PartitionsChanged { was: partitions, is: routing.partitions });
    }
    if partitioner != routing.partitioner.to_string() {
        return Err(RestoreError::PartitionerChanged(partitioner.into()));
    }
    Ok(())
}

impl RestoreError {
    /// Whether reading the whole changelog, without the local store, could go better. Damage to the store
    /// can look like a newer format, whereas a real one is in the changelog too, and stops the second try.
    fn may_be_the_stores_fault(&self) -> bool {
        matches!(
            self,
            Self::ChangelogLost(_)
                | Self::UnknownHistory
                | Self::WrongDigest
                | Self::NewerFormat(_)
                | Self::Unreadable(_)
        )
    }
}
