//! `backup` copies a deployment's state to a file. It only reads, so the workers can go on.

use std::collections::BTreeMap;
use std::io::{Write, stdout};
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, bail, ensure};

use super::backup_file::{BackupReader, BackupWriter, Manifest};
use super::cut;
use super::flags::Kafka;
use super::new_home::{self, OptOuts};
use super::publisher::counted;
use super::rehearsal::read_replica;
use crate::engine::{OffsetNote, Partitioner, Replica, RestoreError, whole_copy};
use crate::outside::kafka::{Admin, Cluster, Reader, Role};
use crate::outside::registry::SchemaCache;
use crate::rule_sets;
use crate::values::Time;

/// Compaction can remove a record behind the reader, in favour of one beyond where it stops.
const TRIES: usize = 3;

#[derive(clap::Args)]
pub struct Args {
    /// The file to write; an earlier backup of this deployment is replaced once the new one is whole
    file: PathBuf,

    #[command(flatten)]
    kafka: Kafka,
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    let cluster = args.kafka.cluster()?;
    let cannot_write = || format!("cannot write {}", args.file.display());
    ensure!(args.file != Path::new("-"), "a backup goes to a file, and not to stdout");
    let mut file = BackupWriter::create(&args.file).with_context(cannot_write)?;
    let admin = Admin::new(&cluster)?;
    let mut manifest = Manifest {
        taken_at: Time::now(),
        topic_prefix: cluster.topic_prefix.clone(),
        partitioner: Partitioner::Murmur2,
        retention_seconds: None,
        partitions: BTreeMap::new(),
    };
    let mut venues = BTreeMap::new();
    let mut schemas = SchemaCache::new(args.kafka.registry()?);
    for rules in rule_sets::all() {
        let venue = rules.venue();
        let partitions = admin.describe(Role::State(venue))?.partitions;
        manifest.partitions.insert(venue.into(), partitions);
        let reader = Reader::new(&cluster, &cluster.processor_group(venue))?;
        let read = |partition| read_whole(&cluster, &reader, venue, partition);
        // Only partitions that must agree with each other are all in memory at once.
        let mut together = Vec::new();
        if rules.sends_messages() {
            together = (0..partitions).map(read).collect::<anyhow::Result<_>>()?;
            let underway = cut::align(rules, (&cluster, &reader), &mut schemas, &mut together)?;
            file.add_messages(venue, &underway).with_context(cannot_write)?;
        }
        let mut together = together.into_iter();
        for partition in 0..partitions {
            let replica = together.next().map_or_else(|| read(partition), Ok)?;
            if let Some(partitioner) = replica.checkpoint().and_then(|it| it.partitioner.parse().ok()) {
                manifest.partitioner = partitioner;
            }
            *venues.entry(venue).or_default() += replica.count_venues();
            file.add_partition(venue, partition, &replica).with_context(cannot_write)?;
        }
    }
    let first_input = Role::Events(rule_sets::ALL[0].rules.venue());
    manifest.retention_seconds = super::on_tokio(async { Ok(admin.retention_seconds(first_input).await?) })?;
    let opt_outs = new_home::read_opt_outs(&cluster)?;
    check_may_replace(&args.file, &manifest, venues.values().sum()).with_context(cannot_write)?;
    file.finish(&opt_outs, &manifest).with_context(cannot_write)?;
    writeln!(
        stdout(),
        "backed up {} to {}, as of {}",
        summary(&venues, &opt_outs),
        args.file.display(),
        manifest.taken_at
    )?;
    Ok(())
}

/// After a cluster is lost, a nightly job must not write the new and empty deployment over the only copy of the old.
fn check_may_replace(path: &Path, new: &Manifest, venues: usize) -> anyhow::Result<()> {
    const REMEDY: &str = "Choose another name, or delete the file if you no longer need it";
    if !path.metadata().is_ok_and(|found| found.len() > 0) {
        return Ok(());
    }
    // One that this release cannot read may be a newer release's.
    let mut earlier = BackupReader::open(path).map_err(|why| anyhow!("{why:#}. {REMEDY}"))?;
    let prefix = &earlier.manifest.topic_prefix;
    ensure!(*prefix == new.topic_prefix, "it is a backup of another deployment, whose prefix is {prefix}. {REMEDY}");
    for (venue, partitions) in earlier.manifest.partitions.clone().into_iter().filter(|_| venues == 0) {
        let has_venues = |partition| earlier.partition(&venue, partition).is_ok_and(|it| it.count_venues() > 0);
        ensure!(
            !(0..partitions).any(has_venues),
            "it is a backup that has venues, and this deployment has none. {REMEDY}"
        );
    }
    Ok(())
}

/// Words what a backup holds, such as "2 cinemas, 40 restaurants and 1 opt-out".
pub fn summary(venues: &BTreeMap<&str, usize>, opt_outs: &OptOuts) -> String {
    let words = |(venue, count): (&&str, &usize)| match rule_sets::all().find(|rules| rules.venue() == *venue) {
        Some(rules) if rules.kinds().len() > 1 => {
            format!("{} ({})", counted(*count as u64, "venue"), rules.kinds().join(" or "))
        }
        _ => counted(*count as u64, venue),
    };
    let mut venues = Vec::from_iter(venues.iter().filter(|(_, count)| **count > 0).map(words));
    venues.extend(venues.is_empty().then(|| "no venues".into()));
    format!("{} and {}", venues.join(", "), counted(opt_outs.len() as u64, "opt-out"))
}

/// Reads a partition up to a checkpoint that is no older than this call, and proves it whole.
fn read_whole(cluster: &Cluster, reader: &Reader, venue: &'static str, partition: i32) -> anyhow::Result<Replica> {
    let topic = cluster.topic(Role::State(venue));
    let note = reader.last_offset_note(&cluster.topic(Role::Events(venue)), partition)?;
    let committed = note.parse().ok().map(|note: OffsetNote| note.checkpoint_id);
    let mut tries = 1;
    loop {
        match read_replica(reader, &topic, partition)?.and_then(|replica| whole_copy(replica, committed)) {
            Ok(replica) => return Ok(replica),
            Err(RestoreError::WrongDigest | RestoreError::ChangelogLost(_)) if tries < TRIES => tries += 1,
            Err(why) => bail!("partition {partition} of {topic} cannot be backed up: {why}"),
        }
    }
}
