use std::io::{Write, stdout};
use std::time::{Duration, Instant};

use clap::value_parser;

use crate::engine::Machine;
use crate::kafka::{Admin, Cluster, Error, PATIENCE, Role};
use crate::restaurant::Restaurant;

const DEFAULT_PARTITIONS: i32 = 16;

#[derive(clap::Args)]
pub struct Args {
    /// The most workers that can share the load; it cannot change later [default: as it is, or 16]
    #[arg(long, env = "MAITRED_PARTITIONS", value_name = "N", value_parser = value_parser!(i32).range(1..=10_000))]
    partitions: Option<i32>,

    #[command(flatten)]
    cluster: Cluster,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let admin = Admin::new(&args.cluster)?;
    let roles = Role::all_for(Restaurant::VENUE);
    let mut missing = Vec::new();
    let mut partitions = args.partitions;
    // All that exists is checked first, so that a wrong count creates nothing.
    for role in roles {
        match admin.describe(role) {
            Ok(facts) => admin.check(role, *partitions.get_or_insert(facts.partitions)).await?,
            Err(Error::MissingTopic(_)) => missing.push(role),
            Err(error) => return Err(error.into()),
        }
    }
    let partitions = partitions.unwrap_or(DEFAULT_PARTITIONS);
    for role in roles {
        let is_new = missing.contains(&role) && admin.create(role, partitions).await?;
        let deadline = Instant::now() + PATIENCE;
        // Brokers hear of a new topic a moment after it is made.
        while let Err(error) = admin.check(role, partitions).await {
            if !matches!(error, Error::MissingTopic(_)) || Instant::now() > deadline {
                return Err(error.into());
            }
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        writeln!(stdout(), "{} {}", if is_new { "created" } else { "checked" }, args.cluster.topic(role))?;
    }
    Ok(())
}
