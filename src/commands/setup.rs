//! `setup` creates the topics or checks those that exist, and registers their schemas.

use std::io::{Write, stdout};
use std::time::{Duration, Instant};

use anyhow::Context;
use clap::value_parser;

use super::flags::{Kafka, TopicSettings};
use crate::outside::kafka::{Admin, Cluster, Error, REQUEST_TIMEOUT, Role, Setting, TopicPlan};
use crate::outside::registry::{self, Registry};
use crate::{history, notification, payment, rule_sets};

const DEFAULT_PARTITIONS: i32 = 16;
const DEFAULT_RETENTION_SECONDS: u32 = 7 * 86_400;

#[derive(clap::Args)]
pub struct Args {
    /// The most workers that can share the load; only repartition can change it [default: as it is, or 16]
    #[arg(long, env = "MAITRED_PARTITIONS", value_name = "N", value_parser = value_parser!(i32).range(1..=10_000))]
    partitions: Option<i32>,

    #[command(flatten)]
    topic_settings: TopicSettings,

    #[command(flatten)]
    kafka: Kafka,
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    set_up(&args.kafka.cluster()?, args.kafka.registry()?.as_ref(), args.partitions, &args.topic_settings)
}

/// Creates the missing topics, checks the others, and registers the schemas if there is a registry. It prints what it
/// has done.
pub fn set_up(
    cluster: &Cluster,
    registry: Option<&Registry>,
    partitions: Option<i32>,
    topic_settings: &TopicSettings,
) -> anyhow::Result<()> {
    set_up_with(cluster, registry, partitions, topic_settings, None)
}

/// This is given the number of partitions once the changelogs exist, before any other topic is made.
type OnChangelogs<'a> = &'a dyn Fn(i32) -> anyhow::Result<()>;

pub fn set_up_with(
    cluster: &Cluster,
    registry: Option<&Registry>,
    partitions: Option<i32>,
    topic_settings: &TopicSettings,
    on_changelogs: Option<OnChangelogs<'_>>,
) -> anyhow::Result<()> {
    super::on_tokio(make_topics(cluster, partitions, topic_settings, on_changelogs))?;
    let Some(registry) = registry else { return Ok(()) };
    register_schemas(cluster, registry)
}

fn register_schemas(cluster: &Cluster, registry: &Registry) -> anyhow::Result<()> {
    for (role, schema) in all_schemas() {
        let topic = cluster.topic(role);
        let subject = registry::own_subject(&topic, schema);
        let id = registry.register(&subject, schema).with_context(|| format!("cannot register {subject}"))?;
        let is_shared = matches!(role, Role::Events(_));
        let is_default = registry
            .offer_as_default(&topic, schema, is_shared)
            .with_context(|| format!("cannot set up {topic}-value"))?;
        let also = if is_default { format!("{topic}-value and ") } else { String::new() };
        writeln!(stdout(), "registered {also}{subject} as schema {id}")?;
    }
    Ok(())
}

/// Lists every topic that has a schema in the registry, with that schema.
pub fn all_schemas() -> Vec<(Role, &'static str)> {
    let with_schema = |role| {
        let schema = match role {
            Role::Events(_) => rule_sets::owner_of(role)?.event_schema(),
            Role::Outcomes(_) => rule_sets::owner_of(role)?.outcome_schema(),
            Role::Notifications => notification::CODEC.schema,
            Role::Payments => payment::ORDERS.schema,
            Role::History => history::RECORDS.schema,
            Role::State(_) | Role::DeadLetters | Role::OptOuts => return None,
        };
        Some((role, schema))
    };
    rule_sets::all_topics().into_iter().filter_map(with_schema).collect()
}

async fn make_topics(
    cluster: &Cluster,
    mut partitions: Option<i32>,
    topic_settings: &TopicSettings,
    mut on_changelogs: Option<OnChangelogs<'_>>,
) -> anyhow::Result<()> {
    let admin = Admin::new(cluster)?;
    let mut roles = rule_sets::all_topics();
    let is_changelog = |role: &Role| matches!(role, Role::State(_));
    if on_changelogs.is_some() {
        roles.sort_by_key(|role| !is_changelog(role));
    }
    let mut missing = Vec::new();
    // The existing topics are all checked first, so that nothing is created if a count is wrong.
    for &role in &roles {
        match admin.describe(role) {
            Ok(facts) => {
                let wanted_partitions = *partitions.get_or_insert(facts.partitions);
                admin.check(role, wanted_partitions).await?;
                if let Some(wanted_replicas) = topic_settings.replication_factor {
                    admin.check_replicas(role, wanted_replicas)?;
                }
            }
            Err(Error::MissingTopic(_)) => missing.push(role),
            Err(error) => return Err(error.into()),
        }
    }
    let plan = TopicPlan {
        partitions: partitions.unwrap_or(DEFAULT_PARTITIONS),
        replicas: topic_settings.replication_factor,
        retention_ms: i64::from(topic_settings.retention_seconds.unwrap_or(DEFAULT_RETENTION_SECONDS)) * 1000,
    };
    for role in roles {
        if let Some(on_changelogs) = on_changelogs.take_if(|_| !is_changelog(&role)) {
            on_changelogs(plan.partitions)?;
        }
        let created = if missing.contains(&role) { admin.create(role, plan).await? } else { None };
        once_visible(|| admin.check(role, plan.partitions)).await?;
        let (verb, left_out) = match created {
            Some(left_out) if plan.replicas.is_none() => {
                ("created", [left_out, once_visible(|| ask_for_two_copies(&admin, role)).await?].concat())
            }
            Some(left_out) => ("created", left_out),
            None => update(&admin, role, plan, topic_settings.retention_seconds.is_some()).await?,
        };
        writeln!(stdout(), "{verb} {}", cluster.topic(role))?;
        for (setting, value) in left_out {
            let consequence = Role::without(setting).unwrap_or_default();
            writeln!(stdout(), "  the cluster refuses {setting}={value}, so {consequence}")?;
        }
    }
    Ok(())
}

/// Kafka's own default lets a lone leader acknowledge a record, however many replicas the cluster has given a topic. Returns
/// the setting against that if the cluster refuses it.
async fn ask_for_two_copies(admin: &Admin, role: Role) -> Result<Vec<Setting>, Error> {
    let lets_one_do = admin.lacking(role, vec![("min.insync.replicas", "1".into())]).await?.is_empty();
    if !lets_one_do || admin.replicas(role)?.iter().any(|count| *count < 3) {
        return Ok(Vec::new());
    }
    let setting = ("min.insync.replicas", "2".into());
    match admin.set(role, &setting).await {
        Err(Error::RefusedSettings { .. }) => Ok(vec![setting]),
        result => result.map(|()| Vec::new()),
    }
}

/// Asks about a topic, and tries again for a while if it cannot be seen yet. Each broker hears of a new topic in its own
/// time, and each question may go to another.
async fn once_visible<T, F: Future<Output = Result<T, Error>>>(ask: impl Fn() -> F) -> Result<T, Error> {
    let deadline = Instant::now() + REQUEST_TIMEOUT;
    loop {
        match ask().await {
            Err(Error::MissingTopic(_) | Error::HiddenSettings(_)) if Instant::now() < deadline => {}
            answer => return answer,
        }
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}

/// Brings an existing topic's retention settings up to date. Returns a verb for what was done, and the optional
/// settings that the cluster refused.
async fn update(
    admin: &Admin,
    role: Role,
    plan: TopicPlan,
    sets_retention: bool,
) -> Result<(&'static str, Vec<Setting>), Error> {
    let mut wanted = role.retention(plan.retention_ms);
    // Shortening a topic's retention deletes records, so it is never done by default.
    if !sets_retention {
        let keeps_tombstones = admin.keeps_tombstones(role).await?;
        wanted.retain(|(setting, _)| *setting == "delete.retention.ms" && keeps_tombstones);
    }
    let mut verb = "checked";
    let mut left_out = Vec::new();
    for setting in admin.lacking(role, wanted).await? {
        match admin.set(role, &setting).await {
            Ok(()) => verb = "updated",
            Err(Error::RefusedSettings { .. }) if Role::without(setting.0).is_some() => left_out.push(setting),
            Err(error) => return Err(error),
        }
    }
    Ok((verb, left_out))
}
