//! `restore` makes a new deployment of a backup. It reads the whole file once before it writes anything.

use std::collections::BTreeMap;
use std::io::{Write, stdout};
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use clap::builder::BoolishValueParser;
use clap::value_parser;

use super::backup::summary;
use super::backup_file::BackupReader;
use super::flags::{Kafka, TopicSettings};
use super::new_home::{self, NewChangelog, OptOuts, REMEDY};
use crate::engine::changelog::Gap;
use crate::engine::{Origin, Partitioner};
use crate::outside::kafka::{self, Admin, Role};
use crate::rule_sets;
use crate::values::Time;

#[derive(clap::Args)]
pub struct Args {
    /// A file that `maitred backup` has written
    file: PathBuf,

    /// How many partitions the new topics have [default: as they are, or as many as the backup has]
    #[arg(long, env = "MAITRED_PARTITIONS", value_name = "N", value_parser = value_parser!(i32).range(1..=10_000))]
    partitions: Option<i32>,

    /// How producers map ids to partitions [default: as in the backup]
    #[arg(long, env = "MAITRED_PARTITIONER")]
    partitioner: Option<Partitioner>,

    /// Only check the file, and say what it holds; this needs no broker
    #[arg(long, env = "MAITRED_DRY_RUN", value_parser = BoolishValueParser::new())]
    dry_run: bool,

    #[command(flatten)]
    topic_settings: TopicSettings,

    #[command(flatten)]
    kafka: Kafka,
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    let (mut file, opt_outs, contents) = check(&args.file)
        .with_context(|| format!("{} cannot be restored, and nothing was written", args.file.display()))?;
    let taken_at = file.manifest.taken_at;
    if args.dry_run {
        return Ok(writeln!(stdout(), "{} is whole: it has {contents}, as of {taken_at}", args.file.display())?);
    }
    let cluster = &args.kafka.cluster()?;
    new_home::check_unused(cluster, "--topic-prefix")?;
    let first_input = Role::Events(rule_sets::ALL[0].rules.venue());
    let existing = match Admin::new(cluster)?.describe(first_input) {
        Err(kafka::Error::MissingTopic(_)) => None,
        facts => Some(facts?.partitions),
    };
    if let Some((wanted, found)) = args.partitions.zip(existing).filter(|(wanted, found)| wanted != found) {
        bail!(
            "the topics exist already, with {found} partitions and not {wanted}. Delete them, or give --partitions {found}"
        );
    }
    let partitions = args.partitions.or(existing).or(file.manifest.partitions.values().copied().max());
    let old_retention = file.manifest.retention_seconds.filter(|_| existing.is_none());
    let retention_seconds = args.topic_settings.retention_seconds.or(old_retention);
    let settings = TopicSettings { retention_seconds, ..args.topic_settings };
    new_home::prepare(cluster, args.kafka.registry()?.as_ref(), partitions, &settings, &file.manifest.topic_prefix)?;

    let partitioner = args.partitioner.unwrap_or(file.manifest.partitioner);

    let origin = Origin::Backup(Gap { from: taken_at, until: Time::now() });
    let begin = |rules| Ok((rules, NewChangelog::begin(cluster, rules, partitioner, origin)?));
    let mut changelogs = rule_sets::all().map(begin).collect::<anyhow::Result<Vec<_>>>()?;
    new_home::write_opt_outs(cluster, &opt_outs)?;
    for (rules, changelog) in &mut changelogs {
        let venue = rules.venue();
        for partition in 0..file.manifest.partitions.get(venue).copied().unwrap_or(0) {
            changelog.take(file.partition(venue, partition).context(REMEDY)?, None).context(REMEDY)?;
        }
        changelog.carry(file.messages(*rules).context(REMEDY)?);
        changelog.flush()?;
    }
    changelogs.into_iter().try_for_each(|(_, changelog)| changelog.finish())?;

    let flag =
        if partitioner == Partitioner::Murmur2 { String::new() } else { format!(" --partitioner {partitioner}") };
    writeln!(
        stdout(),
        "restored {contents}, as of {taken_at}. Whatever was decided after that is lost\n\
         Stop the old deployment for good, and then start the services with --topic-prefix {}{flag}",
        cluster.topic_prefix
    )?;
    Ok(())
}

/// Reads all of a backup, and returns it with its opt-outs and the words for what it holds.
fn check(path: &Path) -> anyhow::Result<(BackupReader, OptOuts, String)> {
    let mut file = BackupReader::open(path)?;
    let all_partitions = file.manifest.partitions.clone();
    let mut venues = BTreeMap::new();
    for (venue, partitions) in &all_partitions {
        if rule_sets::all().all(|rules| rules.venue() != venue) {
            bail!(
                "it has venues of the kind {venue:?}, which this release does not know. Run the release that wrote it"
            );
        }
        for partition in 0..*partitions {
            *venues.entry(venue.as_str()).or_default() += file.partition(venue, partition)?.count_venues();
        }
    }
    rule_sets::all().try_for_each(|rules| file.messages(rules).map(drop))?;
    let opt_outs = file.opt_outs()?;
    let contents = summary(&venues, &opt_outs);
    Ok((file, opt_outs, contents))
}
