//! Runs the local store, which is sled, on a thread of its own.
//!
//! The store holds committed state only, and can always be thrown away.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, mpsc};
use std::thread::JoinHandle;
use std::time::Instant;

use sled::IVec;

use super::disk::Disk;
use super::state_dir::StateDir;
use super::{Note, Reporter};
use crate::engine::Snapshot;

/// After a write the store rests for this many times as long as the write took, which bounds its share of a core.
const REST_PER_WORK: u32 = 9;

/// A handle on the store's thread. Requests are carried out one after another, so a load sees every save before it.
#[derive(Clone)]
pub struct Store {
    requests: mpsc::Sender<StoreRequest>,
    /// This is when the store's rest ends. It is `None` while a save or a scrub is under way.
    rested_at: Arc<Mutex<Option<Instant>>>,
}

enum StoreRequest {
    /// The snapshot may have yet to be taken, and there may turn out to be nothing to write.
    Save(Box<dyn FnOnce() -> Option<Snapshot> + Send>, i64),
    Load(i32, mpsc::Sender<Vec<(IVec, IVec)>>),
    Scrub(BTreeSet<i32>),
    Close,
}

impl Store {
    pub fn start(dir: StateDir, venue: &'static str, reporter: &Reporter<Note>) -> (Self, JoinHandle<()>) {
        let (requests, inbox) = mpsc::channel();
        let rested_at = Arc::new(Mutex::new(Some(Instant::now())));
        let store = Self { requests, rested_at: rested_at.clone() };
        let thread = reporter.spawn("store", move |_| {
            let mut disk = Disk::new(dir, venue);
            let set_rested_at = |at| *rested_at.lock().expect("no panic holds the lock") = at;
            loop {
                // A scrub goes on between requests, and holds snapshots off so that it comes to an end.
                let request = if disk.is_scrubbing() {
                    inbox.try_recv().ok()
                } else {
                    Some(inbox.recv().unwrap_or(StoreRequest::Close))
                };
                let started = Instant::now();
                match request {
                    Some(StoreRequest::Load(partition, reply)) => {
                        reply.send(disk.load(partition)?).ok();
                        continue;
                    }
                    Some(StoreRequest::Save(snapshot, offset)) => {
                        snapshot().map_or(Ok(()), |it| disk.save(it, offset))?
                    }
                    Some(StoreRequest::Scrub(keep)) => disk.begin_scrub(keep),
                    Some(StoreRequest::Close) => return Ok(()),
                    None => disk.go_on_scrubbing()?,
                }
                if disk.is_scrubbing() {
                    set_rested_at(None);
                } else {
                    set_rested_at(Some(Instant::now() + started.elapsed() * REST_PER_WORK));
                }
            }
        });
        (store, thread)
    }

    /// Returns whether the store has finished its last write and the rest after it, and so can take a snapshot.
    pub fn is_rested(&self) -> bool {
        self.rested_at.lock().expect("no panic holds the lock").is_some_and(|at| at <= Instant::now())
    }

    /// Queues a snapshot for writing. Its checkpoint must have committed, at `checkpoint_offset` in the changelog.
    pub fn save(&self, snapshot: impl FnOnce() -> Option<Snapshot> + Send + 'static, checkpoint_offset: i64) {
        *self.rested_at.lock().expect("no panic holds the lock") = None;
        self.requests.send(StoreRequest::Save(Box::new(snapshot), checkpoint_offset)).ok();
    }

    /// Waits for a partition's keys and values. Returns `None` if the store has failed or closed, in which case the
    /// worker is stopping.
    pub fn load(&self, partition: i32) -> Option<Vec<(IVec, IVec)>> {
        let (reply, answer) = mpsc::channel();
        self.requests.send(StoreRequest::Load(partition, reply)).ok()?;
        answer.recv().ok()
    }

    /// Begins to rid the store's files of deleted data, and of all partitions but those in `keep`.
    pub fn scrub(&self, keep: BTreeSet<i32>) {
        self.requests.send(StoreRequest::Scrub(keep)).ok();
    }

    pub fn close(&self) {
        self.requests.send(StoreRequest::Close).ok();
    }
}
