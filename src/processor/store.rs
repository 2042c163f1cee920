//! sled, on a thread of its own. It holds committed state only, and can always be thrown away.

use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Mutex, mpsc};
use std::thread::JoinHandle;
use std::time::Instant;
use std::{fs, io};

use sled::IVec;

use super::state_dir::StateDir;
use super::{Failure, Reporter};
use crate::engine::{Machine, Snapshot};

/// After a write the store rests for this many times as long, which bounds its share of a core.
const REST_PER_WORK: u32 = 9;

/// Orders are carried out one after another, so a load sees every save before it.
#[derive(Clone)]
pub struct Store {
    orders: mpsc::Sender<Order>,
    /// `None` while a save is under way.
    rested_at: Arc<Mutex<Option<Instant>>>,
}

enum Order {
    Save(Box<Snapshot>, i64),
    Load(i32, mpsc::Sender<Vec<(IVec, IVec)>>),
    Close,
}

impl Store {
    pub fn start<M: Machine>(dir: StateDir, reporter: &Reporter<M>) -> (Self, JoinHandle<()>) {
        let (orders, inbox) = mpsc::channel();
        let rested_at = Arc::new(Mutex::new(Some(Instant::now())));
        let store = Self { orders, rested_at: rested_at.clone() };
        let thread = reporter.spawn("store", move |_| {
            let mut disk = Disk { db: None, dir, venue: M::VENUE };
            for order in inbox {
                match order {
                    Order::Load(partition, reply) => drop(reply.send(disk.load(partition)?)),
                    Order::Save(snapshot, offset) => {
                        let started = Instant::now();
                        disk.save(*snapshot, offset)?;
                        *rested_at.lock().expect("no panic holds the lock") =
                            Some(Instant::now() + started.elapsed() * REST_PER_WORK);
                    }
                    Order::Close => break,
                }
            }
            Ok(())
        });
        (store, thread)
    }

    pub fn is_rested(&self) -> bool {
        self.rested_at.lock().expect("no panic holds the lock").is_some_and(|at| at <= Instant::now())
    }

    /// The snapshot's checkpoint must have committed, at this changelog offset.
    pub fn save(&self, snapshot: Snapshot, checkpoint_offset: i64) {
        *self.rested_at.lock().expect("no panic holds the lock") = None;
        self.orders.send(Order::Save(Box::new(snapshot), checkpoint_offset)).ok();
    }

    /// Blocks. `None` means that the store has failed or closed, and the worker is stopping.
    pub fn load(&self, partition: i32) -> Option<Vec<(IVec, IVec)>> {
        let (reply, answer) = mpsc::channel();
        self.orders.send(Order::Load(partition, reply)).ok()?;
        answer.recv().ok()
    }

    pub fn close(&self) {
        self.orders.send(Order::Close).ok();
    }
}

struct Disk {
    db: Option<sled::Db>,
    dir: StateDir,
    venue: &'static str,
}

impl Disk {
    fn load(&mut self, partition: i32) -> Result<Vec<(IVec, IVec)>, Failure> {
        self.with_tree(partition, |tree| tree.iter().collect())
    }

    fn save(&mut self, snapshot: Snapshot, checkpoint_offset: i64) -> Result<(), Failure> {
        let (partition, replaces_all) = (snapshot.partition, snapshot.replaces_all);
        let writes: Vec<_> = snapshot
            .into_writes(checkpoint_offset)
            .into_iter()
            .map(|(key, value)| (IVec::from(key), value.map(IVec::from)))
            .collect();
        self.with_tree(partition, |tree| {
            let mut batch = sled::Batch::default();
            if replaces_all {
                tree.iter().keys().try_for_each(|key| key.map(|key| batch.remove(key)))?;
            }
            for (key, value) in writes.iter().cloned() {
                match value {
                    Some(value) => batch.insert(key, value),
                    None => batch.remove(key),
                }
            }
            tree.apply_batch(batch)?;
            tree.flush().map(drop)
        })?;
        // A batch holds one epoch throughout, so sled would otherwise free almost nothing.
        (0..64).for_each(|_| crossbeam_epoch::pin().flush());
        Ok(())
    }

    /// A store that fails is replaced by an empty one. Later snapshots may then lack their base,
    /// which the digest shows at the next restore.
    fn with_tree<T>(&mut self, partition: i32, work: impl Fn(&sled::Tree) -> sled::Result<T>) -> Result<T, Failure> {
        self.attempt(partition, &work)
            .or_else(|error| {
                tracing::warn!("the local store is damaged, so it will be rebuilt from the changelog: {error}");
                self.db = None;
                fs::remove_dir_all(self.dir.store_path())?;
                self.attempt(partition, &work)
            })
            .map_err(|error| {
                self.dir.failure(format!("cannot be written: {error}. Check its disk's space and permissions"))
            })
    }

    fn attempt<T>(&mut self, partition: i32, work: &impl Fn(&sled::Tree) -> sled::Result<T>) -> sled::Result<T> {
        let attempt = AssertUnwindSafe(|| {
            let db = match &self.db {
                Some(db) => db,
                // State is read once, at a restore, so a cache would only cost memory.
                None => self.db.insert(
                    sled::Config::new()
                        .path(self.dir.store_path())
                        .cache_capacity(4 << 20)
                        .flush_every_ms(None)
                        .open()?,
                ),
            };
            work(&db.open_tree(format!("{}/{partition}", self.venue))?)
        });
        panic::catch_unwind(attempt)
            .unwrap_or_else(|_| Err(io::Error::other("sled could not make sense of its files").into()))
    }
}
