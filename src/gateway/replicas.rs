//! The gateway's copy of the processors' state.
//!
//! Each partition is one of the engine's replicas, so a reader never sees half of a transaction, or
//! state that does not match its digest. A venue is decoded when it is first read. Locks are taken
//! in this order: a shared view, a partition, a venue, the directory.

use std::any::Any;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex, RwLock, RwLockReadGuard, Weak};

use foldhash::HashMap;
use tokio::sync::watch;

use super::problem::{Problem, Reply};
use super::served::Served;
use crate::engine::{Damage, EntityId, Replica, Routing, Serials};
use crate::texts::{Contact, Links, TicketCode, Token};
use crate::values::{Id, Phone, Time};

/// The stored state of one rule set.
pub struct Partitions {
    routing: Routing,
    all: Vec<PartitionReplica>,
}

struct PartitionReplica {
    replica: RwLock<Replica>,
    /// Whether the replica matched its digest at its last checkpoint.
    is_whole: AtomicBool,
    /// The input offset up to which the replica shows everything.
    position: watch::Sender<i64>,
}

/// The venues of one rule set, and the ways to find them.
pub struct Venues<R: Served> {
    pub figures: R::Figures,
    partitions: Arc<Partitions>,
    links: Links,
    by_id: RwLock<BTreeMap<Id, Arc<VenueReplica<R>>>>,
    directory: Mutex<HashMap<GuestKey, Vec<Address<R>>>>,
}

pub struct VenueReplica<R> {
    pub id: Id,
    /// This counts the venue's versions, and wakes the streams that show it.
    pub changes: watch::Sender<u64>,
    partitions: Arc<Partitions>,
    /// The decoded state, if it has been read since it last had to be dropped.
    machine: Mutex<Option<R>>,
    /// What the streams of each view share, by the view's name.
    views: Mutex<HashMap<String, Weak<dyn Any + Send + Sync>>>,
}

/// How a guest is found.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum GuestKey {
    Link(Token),
    Phone(Phone),
    Ticket(TicketCode),
}

/// Names a visit, reservation or booking by its venue and its entity.
pub type Address<R> = (Arc<VenueReplica<R>>, EntityId);

/// What one transaction has done to one entity.
struct EntityChange {
    /// Whom the entity was for before the transaction.
    old_contact: Result<Option<Contact>, Damage>,
    value: Option<Box<[u8]>>,
}

impl Partitions {
    pub fn new(routing: Routing) -> Self {
        let empty = |_| PartitionReplica {
            replica: RwLock::new(Replica::for_reading()),
            is_whole: AtomicBool::new(true),
            position: watch::Sender::new(0),
        };
        Self { routing, all: (0..routing.partitions).map(empty).collect() }
    }

    pub fn number_of(&self, venue_id: &str) -> i32 {
        self.routing.partition_of(venue_id.as_bytes())
    }

    pub fn has_venue(&self, venue_id: &str) -> bool {
        self.of(venue_id).read().entities_of(venue_id).next().is_some()
    }

    /// Lists the partitions that do not match their digests.
    pub fn damaged(&self) -> Vec<i32> {
        (0..)
            .zip(&self.all)
            .filter(|(_, partition)| partition.check_whole().is_err())
            .map(|(number, _)| number)
            .collect()
    }

    /// Waits until a partition shows what the input at an offset has done.
    pub async fn wait_until_past(&self, partition: i32, offset: i64) {
        self.all[partition as usize].position.subscribe().wait_for(|next| *next > offset).await.ok();
    }

    /// Waits until a partition's clock has reached the time of an outcome.
    pub async fn wait_until_at(&self, partition: i32, time: Time) {
        let partition = &self.all[partition as usize];
        let mut position = partition.position.subscribe();
        while partition.read().checkpoint().is_none_or(|it| it.clock < time) && position.changed().await.is_ok() {}
    }

    fn of(&self, venue_id: &str) -> &PartitionReplica {
        &self.all[self.number_of(venue_id) as usize]
    }
}

impl PartitionReplica {
    fn read(&self) -> RwLockReadGuard<'_, Replica> {
        self.replica.read().expect("no panic holds the lock")
    }

    fn check_whole(&self) -> Reply<()> {
        if self.is_whole.load(SeqCst) { Ok(()) } else { Err(unreadable_state()) }
    }
}

impl<R: Served> Venues<R> {
    pub fn new(partitions: Arc<Partitions>, links: Links) -> Self {
        Self { figures: Default::default(), partitions, links, by_id: RwLock::default(), directory: Mutex::default() }
    }

    /// Takes the next record of a partition's changelog.
    pub fn follow(&self, partition: i32, offset: i64, key: &[u8], value: Option<&[u8]>) -> Result<(), Damage> {
        let partition = &self.partitions.all[partition as usize];
        // The lock is held to the end, so that no venue is loaded from the new state and then given its changes again.
        let mut replica = partition.replica.write().expect("no panic holds the lock");
        let mut changed = BTreeMap::<Id, BTreeMap<EntityId, EntityChange>>::new();
        let mut damage = None;
        let is_checkpoint = replica.read(offset, key, value, |change| {
            if change.entity.belongs_to_rules() {
                damage = damage.take().or(R::follow_state(&self.figures, &change).err());
                let entities = changed.entry(change.venue_id.clone()).or_default();
                let first = || EntityChange { old_contact: contact_in::<R>(change.entity, change.before), value: None };
                entities.entry(change.entity).or_insert_with(first).value = change.after.map(Into::into);
            }
        })?;
        damage.map_or(Ok(()), Err)?;
        if replica.moved_to().is_some() {
            return Err(Damage::unreadable("it has been moved to another --topic-prefix"));
        }
        if let Some(checkpoint) = replica.checkpoint().filter(|_| is_checkpoint) {
            partition.is_whole.store(replica.matches_digest(), SeqCst);
            for (venue_id, entities) in changed {
                self.apply(venue_id.clone(), entities)?;
                if R::LEAVES_NO_TRACE && replica.entities_of(&venue_id).next().is_none() {
                    self.by_id.write().expect("no panic holds the lock").remove(&venue_id);
                }
            }
            partition.position.send_replace(checkpoint.next_offset);
        }
        Ok(())
    }

    pub fn get(&self, id: &str) -> Option<Arc<VenueReplica<R>>> {
        self.by_id.read().expect("no panic holds the lock").get(id).cloned()
    }

    pub fn find(&self, id: &str) -> Reply<Arc<VenueReplica<R>>> {
        self.partitions.of(id).check_whole()?;
        self.get(id).ok_or_else(|| Problem::unknown(R::VENUE))
    }

    /// Returns the wanted venues in the order of their ids.
    pub fn all(&self, is_wanted: impl Fn(&str) -> bool) -> Vec<Arc<VenueReplica<R>>> {
        let by_id = self.by_id.read().expect("no panic holds the lock");
        by_id.values().filter(|venue| is_wanted(&venue.id)).cloned().collect()
    }

    pub fn look_up(&self, key: GuestKey) -> Vec<Address<R>> {
        self.directory.lock().expect("no panic holds the lock").get(&key).cloned().unwrap_or_default()
    }

    /// Fails while any partition is damaged, since the answer could then lack something.
    pub fn all_with_phone(&self, phone: Phone) -> Reply<Vec<Address<R>>> {
        self.partitions.all.iter().try_for_each(PartitionReplica::check_whole)?;
        Ok(self.look_up(GuestKey::Phone(phone)))
    }

    pub fn has_token(&self, token: Token) -> bool {
        self.directory.lock().expect("no panic holds the lock").contains_key(&GuestKey::Link(token))
    }

    pub fn open_link(&self, token: &str) -> Reply<Address<R>> {
        Token::read(token).and_then(|token| self.look_up(GuestKey::Link(token)).pop()).ok_or_else(dead_link)
    }

    fn apply(&self, venue_id: Id, entities: BTreeMap<EntityId, EntityChange>) -> Result<(), Damage> {
        let venue = self.get(&venue_id).unwrap_or_else(|| self.add(venue_id));
        let mut machine = venue.machine.lock().expect("no panic holds the lock");
        if let Some(loaded) = &mut *machine {
            let changes = Vec::from_iter(entities.iter().map(|(entity, change)| (*entity, change.value.as_deref())));
            if !loaded.absorb(&changes) {
                *machine = None;
            }
        }
        for (entity, change) in entities {
            let old = change.old_contact?;
            let new = contact_in::<R>(entity, change.value.as_deref())?;
            if old != new {
                self.refile(&venue, entity, old, new);
            }
        }
        venue.note_change();
        Ok(())
    }

    fn add(&self, id: Id) -> Arc<VenueReplica<R>> {
        let venue = Arc::new(VenueReplica {
            id: id.clone(),
            changes: watch::Sender::new(0),
            partitions: self.partitions.clone(),
            machine: Mutex::new(None),
            views: Mutex::default(),
        });
        self.by_id.write().expect("no panic holds the lock").insert(id, venue.clone());
        venue
    }

    /// Moves an entity in the directory from its old link and phone to its new ones.
    fn refile(&self, venue: &Arc<VenueReplica<R>>, entity: EntityId, old: Option<Contact>, new: Option<Contact>) {
        let old_keys = self.keys_of(&venue.id, old);
        let new_keys = self.keys_of(&venue.id, new);
        let mut directory = self.directory.lock().expect("no panic holds the lock");
        for key in old_keys {
            let addresses = directory.entry(key).or_default();
            addresses.retain(|(its_venue, its_entity)| !(*its_entity == entity && Arc::ptr_eq(its_venue, venue)));
            if addresses.is_empty() {
                directory.remove(&key);
            }
        }
        for key in new_keys {
            directory.entry(key).or_insert_with(|| Vec::with_capacity(1)).push((venue.clone(), entity));
        }
    }

    fn keys_of(&self, venue_id: &str, contact: Option<Contact>) -> Vec<GuestKey> {
        let Some(Contact { id, links, phone }) = contact else { return Vec::new() };
        let tokens = links.into_iter().flat_map(|(page, stamp)| self.links.tokens(page, venue_id, &id, stamp));
        let keys_of =
            |token: Token| [Some(GuestKey::Link(token)), R::HAS_TICKETS.then(|| GuestKey::Ticket(token.into()))];
        let links = tokens.flat_map(keys_of).flatten();
        links.chain(phone.map(GuestKey::Phone)).collect()
    }
}

impl<R: Served> VenueReplica<R> {
    /// Whether the venue has state. One that was removed stays in the list, since streams may be watching it.
    pub fn exists(&self) -> bool {
        self.partitions.has_venue(&self.id)
    }

    pub fn note_change(&self) {
        self.changes.send_modify(|version| *version += 1);
    }

    /// Shows an entity as it is stored.
    pub fn describe(&self, entity: EntityId) -> Option<serde_json::Value> {
        let replica = self.partitions.of(&self.id).read();
        let (_, stored) = replica.entities_of(&self.id).find(|(id, _)| *id == entity)?;
        R::describe(entity, stored).ok()
    }

    pub fn serials(&self) -> Serials {
        let replica = self.partitions.of(&self.id).read();
        replica.serials_of(&self.id).unwrap_or_default()
    }

    /// Returns what all streams of one view share. It lasts for as long as any of them holds it.
    pub fn shared_view<T: Any + Default + Send + Sync>(&self, name: &str) -> Arc<T> {
        let mut views = self.views.lock().expect("no panic holds the lock");
        views.get(name).and_then(|view| view.upgrade()?.downcast().ok()).unwrap_or_else(|| {
            let view = Arc::<T>::default();
            // A cinema may have thousands of buyers' views, so those that have ended are dropped only when room is needed.
            if views.len() == views.capacity() {
                views.retain(|_, view| view.strong_count() > 0);
                let kept = views.len();
                views.reserve(kept);
            }
            views.insert(name.into(), Arc::<T>::downgrade(&view));
            view
        })
    }

    pub fn read<T>(&self, look: impl FnOnce(&R) -> Reply<T>) -> Reply<T> {
        let partition = self.partitions.of(&self.id);
        partition.check_whole()?;
        if let Some(machine) = &*self.machine.lock().expect("no panic holds the lock") {
            return look(machine);
        }
        let replica = partition.read();
        let mut machine = self.machine.lock().expect("no panic holds the lock");
        if machine.is_none() && replica.entities_of(&self.id).next().is_some() {
            let loaded = R::load(replica.entities_of(&self.id)).map_err(|damage| {
                tracing::error!(venue = ?self.id, "its state cannot be read: {damage}");
                unreadable_state()
            });
            *machine = Some(loaded?);
        }
        drop(replica);
        look(machine.as_ref().ok_or_else(|| Problem::unknown(R::VENUE))?)
    }
}

pub fn dead_link() -> Problem {
    Problem::refusal("unknown_link", "this link is not, or is no longer, in use")
}

fn unreadable_state() -> Problem {
    Problem::unavailable("unreadable_state", "this gateway cannot read that state")
}

fn contact_in<R: Served>(entity: EntityId, stored: Option<&[u8]>) -> Result<Option<Contact>, Damage> {
    stored.map_or(Ok(None), |stored| R::contact_in(entity, stored))
}
