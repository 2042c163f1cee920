//! sled's files: a tree for each partition.

use std::collections::BTreeSet;
use std::panic::{self, AssertUnwindSafe};
use std::path::Path;
use std::{fs, io};

use sled::IVec;

use super::Failure;
use super::state_dir::StateDir;
use crate::engine::Snapshot;

pub struct Disk {
    db: Option<sled::Db>,
    dir: StateDir,
    venue: &'static str,
    scrub: Option<Scrub>,
}

/// sled leaves what was deleted in its files, guests' phones included, until it needs the room. So
/// what is live is copied to new files, a partition at a time, and the old ones are deleted.
struct Scrub {
    copy: sled::Db,
    left: BTreeSet<i32>,
}

impl Disk {
    pub fn new(dir: StateDir, venue: &'static str) -> Self {
        dir.discard_spare_store();
        Self { db: None, dir, venue, scrub: None }
    }

    pub fn load(&mut self, partition: i32) -> Result<Vec<(IVec, IVec)>, Failure> {
        self.with_tree(partition, |tree| tree.iter().collect())
    }

    pub fn save(&mut self, snapshot: Snapshot, checkpoint_offset: i64) -> Result<(), Failure> {
        let (partition, replaces_all) = (snapshot.partition, snapshot.replaces_all);
        let writes = snapshot.into_writes(checkpoint_offset).into_iter();
        let writes: Vec<_> = writes.map(|(key, value)| (IVec::from(key), value.map(IVec::from))).collect();
        self.with_tree(partition, |tree| write(tree, replaces_all, writes.iter().cloned()))
    }

    pub fn is_scrubbing(&self) -> bool {
        self.scrub.is_some()
    }

    /// Other partitions than these, and those that are used meanwhile, are dropped.
    pub fn begin_scrub(&mut self, keep: BTreeSet<i32>) {
        if self.scrub.is_none() {
            match open(&self.dir.spare_store_path()) {
                Ok(copy) => self.scrub = Some(Scrub { copy, left: keep }),
                Err(error) => self.end_scrub(Err(error)),
            }
        }
    }

    pub fn go_on_scrubbing(&mut self) -> Result<(), Failure> {
        let Some(mut scrub) = self.scrub.take() else { return Ok(()) };
        let Some(partition) = scrub.left.pop_first() else {
            let switched = self.dir.switch_stores().map(|()| self.db = Some(scrub.copy));
            self.end_scrub(switched.map_err(Into::into));
            return Ok(());
        };
        let writes = self.load(partition)?.into_iter().map(|(key, value)| (key, Some(value)));
        match scrub.copy.open_tree(self.tree_name(partition)).and_then(|tree| write(&tree, true, writes)) {
            Ok(()) => self.scrub = Some(scrub),
            Err(error) => self.end_scrub(Err(error)),
        }
        Ok(())
    }

    fn end_scrub(&self, result: sled::Result<()>) {
        self.dir.discard_spare_store();
        match result {
            Ok(()) => tracing::info!("scrubbed the state directory"),
            Err(error) => tracing::warn!("the state directory keeps deleted data until the next scrub: {error}"),
        }
    }

    /// A store that fails is replaced by an empty one. Later snapshots may then lack their base,
    /// which the digest shows at the next restore.
    fn with_tree<T>(&mut self, partition: i32, work: impl Fn(&sled::Tree) -> sled::Result<T>) -> Result<T, Failure> {
        if let Some(scrub) = &mut self.scrub {
            scrub.left.insert(partition);
        }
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
        let name = self.tree_name(partition);
        let attempt = AssertUnwindSafe(|| {
            let db = match &self.db {
                Some(db) => db,
                None => self.db.insert(open(&self.dir.store_path())?),
            };
            work(&db.open_tree(name)?)
        });
        panic::catch_unwind(attempt)
            .unwrap_or_else(|_| Err(io::Error::other("sled could not make sense of its files").into()))
    }

    fn tree_name(&self, partition: i32) -> String {
        format!("{}/{partition}", self.venue)
    }
}

fn open(path: &Path) -> sled::Result<sled::Db> {
    // State is read once, at a restore, so a cache would only cost memory.
    sled::Config::new().path(path).cache_capacity(4 << 20).flush_every_ms(None).open()
}

fn write(
    tree: &sled::Tree,
    replaces_all: bool,
    writes: impl Iterator<Item = (IVec, Option<IVec>)>,
) -> sled::Result<()> {
    let mut batch = sled::Batch::default();
    if replaces_all {
        tree.iter().keys().try_for_each(|key| key.map(|key| batch.remove(key)))?;
    }
    for (key, value) in writes {
        match value {
            Some(value) => batch.insert(key, value),
            None => batch.remove(key),
        }
    }
    tree.apply_batch(batch)?;
    tree.flush()?;
    // A batch holds one epoch throughout, so sled would otherwise free almost nothing.
    (0..64).for_each(|_| crossbeam_epoch::pin().flush());
    Ok(())
}
