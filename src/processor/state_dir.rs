//! The state directory: a lock, the worker's id, and the store's files.

use std::fs::{self, File, TryLockError};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Failure;

const FORMAT: u32 = 1;
/// The store is in one of these, and a scrub copies it to the other.
const STORES: [&str; 2] = ["sled", "sled-2"];
/// This file is there while the store is in the second.
const USES_SECOND: &str = "uses-sled-2";

pub struct StateDir {
    path: PathBuf,
    /// Stays the same across restarts, so that a new run fences the last and takes its place.
    pub worker_id: String,
    _lock: File,
}

/// The file `worker.json`.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Identity {
    format: u32,
    worker_id: String,
    /// The lock file's inode. A copy of the directory has another, and so takes a new id.
    inode: u64,
}

impl StateDir {
    pub fn open(path: &Path) -> Result<Self, Failure> {
        let fail = |fault| Failure::StateDir { path: path.to_owned(), fault };
        let unusable =
            |error: io::Error| fail(format!("cannot be used: {error}. Set --state-dir to a writable directory"));
        fs::create_dir_all(path).map_err(unusable)?;
        let lock = File::create(path.join("lock")).map_err(unusable)?;
        lock.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => {
                fail("is in use by another worker. Give each worker its own --state-dir".into())
            }
            TryLockError::Error(error) => unusable(error),
        })?;

        let file = path.join("worker.json");
        let mut identity: Identity =
            fs::read(&file).ok().and_then(|json| serde_json::from_slice(&json).ok()).unwrap_or_default();
        if identity.format > FORMAT {
            return Err(fail(format!(
                "is in format version {}, and this release knows only version {FORMAT}. Run the release that wrote it, or a newer one",
                identity.format
            )));
        }
        let inode = lock.metadata().map_err(unusable)?.ino();
        if identity.inode != inode || identity.worker_id.is_empty() {
            identity = Identity { format: FORMAT, worker_id: format!("{:016x}", rand::random::<u64>()), inode };
            fs::write(&file, serde_json::to_vec(&identity).expect("an identity can be written as JSON"))
                .map_err(unusable)?;
        }
        Ok(Self { path: path.to_owned(), worker_id: identity.worker_id, _lock: lock })
    }

    pub fn store_path(&self) -> PathBuf {
        self.path.join(STORES[usize::from(self.uses_second())])
    }

    pub fn spare_store_path(&self) -> PathBuf {
        self.path.join(STORES[usize::from(!self.uses_second())])
    }

    /// One step, so that a crash leaves one whole store in use.
    pub fn switch_stores(&self) -> io::Result<()> {
        let sign = self.path.join(USES_SECOND);
        if self.uses_second() { fs::remove_file(sign) } else { fs::write(sign, "") }?;
        File::open(&self.path).and_then(|dir| dir.sync_all()).ok();
        Ok(())
    }

    pub fn discard_spare_store(&self) {
        fs::remove_dir_all(self.spare_store_path()).ok();
    }

    /// The time since its files were begun.
    pub fn store_age(&self) -> Duration {
        let written_once = fs::metadata(self.store_path().join("conf"));
        written_once.and_then(|about| about.modified()).ok().and_then(|at| at.elapsed().ok()).unwrap_or_default()
    }

    fn uses_second(&self) -> bool {
        self.path.join(USES_SECOND).exists()
    }

    pub fn failure(&self, fault: String) -> Failure {
        Failure::StateDir { path: self.path.clone(), fault }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refusal(path: &Path) -> String {
        StateDir::open(path).err().expect("a refusal").to_string()
    }

    #[test]
    fn a_worker_keeps_its_id_and_a_copy_takes_a_new_one() {
        let (original, copy) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let id = StateDir::open(original.path()).unwrap().worker_id;
        for file in ["lock", "worker.json"] {
            fs::copy(original.path().join(file), copy.path().join(file)).unwrap();
        }
        assert_eq!(StateDir::open(original.path()).unwrap().worker_id, id);
        assert_ne!(StateDir::open(copy.path()).unwrap().worker_id, id);
    }

    #[test]
    fn two_workers_cannot_share_a_directory() {
        let dir = tempfile::tempdir().unwrap();
        let _first = StateDir::open(dir.path()).unwrap();
        assert!(refusal(dir.path()).contains("in use by another worker"));
    }

    #[test]
    fn a_newer_format_is_refused_by_name() {
        let dir = tempfile::tempdir().unwrap();
        fs::write(dir.path().join("worker.json"), r#"{"format": 2}"#).unwrap();
        assert!(refusal(dir.path()).contains("is in format version 2"));
    }
}
