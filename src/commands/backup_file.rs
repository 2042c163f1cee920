//! The file that `backup` writes and `restore` reads.
//!
//! It is a ZIP archive, whose checksums and closing directory show damage and a cut. It has `manifest.json`, `opt-outs`,
//! and an entry such as `restaurant/3` for each partition. Those hold Kafka records: a key and then a value, each after
//! its length as four bytes, little-endian. A partition's records are its entities and then its checkpoint. An entry such
//! as `flight/messages` has the messages that were on their way between venues, as JSON.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, bail, ensure};
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;
use zip::write::SimpleFileOptions;
use zip::{ZipArchive, ZipWriter};

use super::new_home::OptOuts;
use crate::engine::changelog::FORMAT;
use crate::engine::{Partitioner, Replica, Underway};
use crate::rules::RuleSet;
use crate::values::Time;

const LAYOUT: u32 = 1;
const MANIFEST: &str = "manifest.json";
const OPT_OUTS: &str = "opt-outs";
const MAX_MANIFEST_BYTES: u64 = 1 << 20;
/// This is far above what Kafka takes as one record.
const MAX_FIELD_BYTES: u32 = 64 << 20;

#[derive(Serialize, Deserialize)]
pub struct Manifest {
    /// Everything that had been decided by then is in the backup.
    pub taken_at: Time,
    pub topic_prefix: String,
    pub partitioner: Partitioner,
    pub retention_seconds: Option<u32>,
    /// The number of partitions of each kind of venue.
    pub partitions: BTreeMap<String, i32>,
}

/// The part of the manifest that every release can read.
#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    layout: u32,
    state_format: u8,
    #[serde(flatten)]
    rest: T,
}

/// Writes to a file beside the final one, so that a backup that fails leaves an earlier one as it was.
pub struct BackupWriter {
    archive: ZipWriter<BufWriter<NamedTempFile>>,
    path: PathBuf,
}

pub struct BackupReader {
    archive: ZipArchive<BufReader<File>>,
    pub manifest: Manifest,
}

impl BackupWriter {
    /// Only its owner can read the file, since it has guests' names and phones.
    pub fn create(path: &Path) -> anyhow::Result<Self> {
        if let Ok(found) = path.metadata() {
            ensure!(found.is_file(), "it is not a regular file");
            let is_backup =
                found.len() == 0 || open_archive(path).is_ok_and(|it| it.index_for_name(OPT_OUTS).is_some());
            ensure!(is_backup, "it exists, and is not an earlier backup. Delete it, or choose another name");
        }
        let file = NamedTempFile::with_prefix_in(".maitred-backup-", folder_of(path))?;
        Ok(Self { archive: ZipWriter::new(BufWriter::new(file)), path: path.into() })
    }

    pub fn add_partition(&mut self, venue: &str, partition: i32, replica: &Replica) -> anyhow::Result<()> {
        let name = format!("{venue}/{partition}");
        let mut entry = self.begin(&name)?;
        replica.export(|key, value| write_record(&mut entry, key, value))?;
        Ok(entry.flush()?)
    }

    pub fn add_messages(&mut self, venue: &str, messages: &[Underway]) -> anyhow::Result<()> {
        let name = format!("{venue}/messages");
        let mut entry = self.begin(&name)?;
        messages
            .iter()
            .try_for_each(|message| write_record(&mut entry, message.venue_id.as_bytes(), &message.value))?;
        Ok(entry.flush()?)
    }

    pub fn finish(mut self, opt_outs: &OptOuts, manifest: &Manifest) -> anyhow::Result<()> {
        let mut entry = self.begin(OPT_OUTS)?;
        opt_outs.iter().try_for_each(|(key, value)| write_record(&mut entry, key, value))?;
        entry.flush()?;
        drop(entry);
        let manifest = serde_json::to_vec_pretty(&Versioned { layout: LAYOUT, state_format: FORMAT, rest: manifest })?;
        self.begin(MANIFEST)?.into_inner().map_err(|error| error.into_error())?.write_all(&manifest)?;
        let file = self.archive.finish()?.into_inner().map_err(|error| error.into_error())?;
        file.as_file().sync_all()?;
        file.persist(&self.path)?;
        Ok(File::open(folder_of(&self.path))?.sync_all()?)
    }

    fn begin(&mut self, name: &str) -> anyhow::Result<BufWriter<&mut impl Write>> {
        // Most of the state is hashes of event ids, which no effort makes smaller.
        self.archive.start_file(name, SimpleFileOptions::default().compression_level(Some(1)).large_file(true))?;
        Ok(BufWriter::with_capacity(1 << 16, &mut self.archive))
    }
}

impl BackupReader {
    pub fn open(path: &Path) -> anyhow::Result<Self> {
        let mut archive = open_archive(path)?;
        let entry = archive.by_name(MANIFEST).map_err(|_| anyhow!("it is damaged, or is not a backup of maitred"))?;
        let json = io::read_to_string(entry.take(MAX_MANIFEST_BYTES)).context("its manifest is damaged")?;
        let Versioned { layout, state_format, rest } =
            serde_json::from_str::<Versioned<serde_json::Value>>(&json).context("it is not a backup of maitred")?;
        ensure!(
            layout <= LAYOUT && state_format <= FORMAT,
            "it has layout {layout} and state in format {state_format}, and this release knows only {LAYOUT} and \
             {FORMAT}. Run the release that wrote it, or a newer one"
        );
        Ok(Self { manifest: serde_json::from_value(rest).context("its manifest is damaged")?, archive })
    }

    /// Returns a partition's state, if it is whole.
    pub fn partition(&mut self, venue: &str, partition: i32) -> anyhow::Result<Replica> {
        let name = format!("{venue}/{partition}");
        let mut replica = Replica::default();
        self.read_records(&name, |key, value| Ok(replica.read(0, &key, Some(&value), |_| {}).map(drop)?))?;
        let is_whole = !replica.is_mid_transaction() && replica.matches_digest();
        ensure!(is_whole, "its entry {name} is damaged: the state does not match its digest");
        Ok(replica)
    }

    pub fn messages(&mut self, rules: &dyn RuleSet) -> anyhow::Result<Vec<Underway>> {
        let (mut all, origin_time) = (Vec::new(), self.manifest.taken_at);
        if rules.sends_messages() && self.manifest.partitions.contains_key(rules.venue()) {
            self.read_records(&format!("{}/messages", rules.venue()), |key, value| {
                all.push(Underway { venue_id: String::from_utf8(key)?.into(), value, origin_time });
                Ok(())
            })?;
        }
        Ok(all)
    }

    pub fn opt_outs(&mut self) -> anyhow::Result<OptOuts> {
        let mut all = OptOuts::new();
        self.read_records(OPT_OUTS, |key, value| {
            all.insert(key, value);
            Ok(())
        })?;
        Ok(all)
    }

    /// Reads an entry to its end, where its checksum is checked.
    fn read_records(
        &mut self,
        name: &str,
        mut each: impl FnMut(Vec<u8>, Vec<u8>) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        let mut read = || {
            let mut entry = BufReader::new(self.archive.by_name(name)?);
            while !entry.fill_buf()?.is_empty() {
                each(read_field(&mut entry)?, read_field(&mut entry)?)?;
            }
            anyhow::Ok(())
        };
        read().with_context(|| format!("its entry {name} is damaged"))
    }
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

fn open_archive(path: &Path) -> anyhow::Result<ZipArchive<BufReader<File>>> {
    let file = File::open(path)?;
    ensure!(file.metadata()?.is_file(), "it is not a regular file");
    ZipArchive::new(BufReader::new(file)).context("it is cut short or damaged, or is not a backup of maitred")
}

fn write_record(out: &mut impl Write, key: &[u8], value: &[u8]) -> io::Result<()> {
    for field in [key, value] {
        out.write_all(&(field.len() as u32).to_le_bytes())?;
        out.write_all(field)?;
    }
    Ok(())
}

fn read_field(entry: &mut impl Read) -> anyhow::Result<Vec<u8>> {
    let mut length = [0; 4];
    entry.read_exact(&mut length)?;
    let length = u32::from_le_bytes(length);
    if length > MAX_FIELD_BYTES {
        bail!("a record claims to have {length} bytes");
    }
    let mut field = vec![0; length as usize];
    entry.read_exact(&mut field)?;
    Ok(field)
}
