use std::io::{Write, stdout};
use std::time::{Duration, Instant};

use anyhow::Context;
use clap::value_parser;

use super::flags::{Kafka, Keeping};
use crate::cinema::Cinema;
use crate::engine::Machine;
use crate::kafka::{Admin, Cluster, Error, PATIENCE, Role, TopicPlan};
use crate::notification;
use crate::registry::Registry;
use crate::restaurant::Restaurant;

const DEFAULT_PARTITIONS: i32 = 16;
const DEFAULT_RETENTION_SECONDS: u32 = 7 * 86_400;

#[derive(clap::Args)]
pub struct Args {
    /// The most workers that can share the load; only repartition can change it [default: as it is, or 16]
    #[arg(long, env = "MAITRED_PARTITIONS", value_name = "N", value_parser = value_parser!(i32).range(1..=10_000))]
    partitions: Option<i32>,

    #[command(flatten)]
    keeping: Keeping,

    #[command(flatten)]
    kafka: Kafka,
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    set_up(&args.kafka.cluster()?, args.kafka.registry()?.as_ref(), args.partitions, &args.keeping)
}

pub fn set_up(
    cluster: &Cluster,
    registry: Option<&Registry>,
    partitions: Option<i32>,
    keeping: &Keeping,
) -> anyhow::Result<()> {
    super::on_tokio(make_topics(cluster, partitions, keeping))?;
    let Some(registry) = registry else { return Ok(()) };
    let texts = [(Role::Notifications, notification::CODEC.schema)];
    for (role, schema) in schemas_of::<Restaurant>().chain(texts).chain(schemas_of::<Cinema>()) {
        let topic = cluster.topic(role);
        let id = registry.register(&topic, schema).with_context(|| format!("cannot register {topic}-value"))?;
        writeln!(stdout(), "registered {topic}-value as schema {id}")?;
    }
    Ok(())
}

/// Every topic of a deployment.
pub fn all_roles() -> Vec<Role> {
    let mut roles = Role::all_for::<Restaurant>();
    roles.extend(Role::all_for::<Cinema>().into_iter().filter(|role| !Role::all_for::<Restaurant>().contains(role)));
    roles.push(Role::OptOuts);
    roles
}

fn schemas_of<M: Machine>() -> impl Iterator<Item = (Role, &'static str)> {
    let own =
        [(Role::Events(M::VENUE), M::event_codec().schema), (Role::Outcomes(M::VENUE), M::outcome_codec().schema)];
    own.into_iter().chain(M::ERRANDS.map(|topic| (Role::Errands(topic.name), topic.schema)))
}

async fn make_topics(cluster: &Cluster, mut partitions: Option<i32>, keeping: &Keeping) -> anyhow::Result<()> {
    let (admin, roles) = (Admin::new(cluster)?, all_roles());
    let mut missing = Vec::new();
    // All that exists is checked first, so that a wrong count creates nothing.
    for &role in &roles {
        match admin.describe(role) {
            Ok(facts) => {
                admin.check(role, *partitions.get_or_insert(facts.partitions)).await?;
                keeping.replication_factor.map_or(Ok(()), |wanted| admin.check_replicas(role, wanted))?;
            }
            Err(Error::MissingTopic(_)) => missing.push(role),
            Err(error) => return Err(error.into()),
        }
    }
    let plan = TopicPlan {
        partitions: partitions.unwrap_or(DEFAULT_PARTITIONS),
        replicas: keeping.replication_factor,
        retention_ms: i64::from(keeping.retention_seconds.unwrap_or(DEFAULT_RETENTION_SECONDS)) * 1000,
    };
    for role in roles {
        let is_new = missing.contains(&role) && admin.create(role, plan).await?;
        let deadline = Instant::now() + PATIENCE;
        // Brokers hear of a new topic a moment after it is made.
        while let Err(error) = admin.check(role, plan.partitions).await {
            let may_pass = matches!(error, Error::MissingTopic(_) | Error::HiddenSettings(_));
            if !may_pass || Instant::now() > deadline {
                return Err(error.into());
            }
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        // Shortening a topic's retention deletes records, so it is never done by default.
        let done = match keeping.retention_seconds {
            _ if is_new => "created",
            Some(_) if admin.set_retention(role, plan.retention_ms).await? => "updated",
            _ => "checked",
        };
        writeln!(stdout(), "{done} {}", cluster.topic(role))?;
    }
    Ok(())
}
