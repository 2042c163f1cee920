use std::path::PathBuf;
use std::time::Duration;

use clap::builder::BoolishValueParser;

use super::flags::{Dedup, Hashing, Venues};
use super::service::{self, Service};
use crate::engine::{self, Machine, Routing};
use crate::kafka::{self, Admin, Cluster, Role};
use crate::processor::{self, Options};
use crate::restaurant::Restaurant;
use crate::wire::Format;

#[derive(clap::Args)]
pub struct Args {
    /// Which rules to run
    venues: Venues,

    /// This worker's own directory; it makes restarts fast, and can always be rebuilt
    #[arg(long, env = "MAITRED_STATE_DIR", default_value = "maitred-state", value_name = "DIR")]
    state_dir: PathBuf,

    /// A name that no other worker has; with it, one that has lost its disk resumes without a timeout
    #[arg(long, env = "MAITRED_WORKER_ID", value_name = "NAME", value_parser = worker_id)]
    worker_id: Option<String>,

    /// How outcomes and notifications are written
    #[arg(long, env = "MAITRED_OUTPUT_FORMAT", default_value = "avro")]
    output_format: Format,

    /// How far the state directory may fall behind; a crash reads about that much changelog
    #[arg(long, env = "MAITRED_SNAPSHOT_SECONDS", default_value_t = 10, value_name = "SECONDS")]
    snapshot_seconds: u32,

    /// Go on although unread events were deleted, or the input topic was recreated
    #[arg(long, env = "MAITRED_ACCEPT_INPUT_LOSS", value_parser = BoolishValueParser::new())]
    accept_input_loss: bool,

    #[command(flatten)]
    dedup: Dedup,

    #[command(flatten)]
    hashing: Hashing,

    #[command(flatten)]
    service: service::Flags,

    #[command(flatten)]
    cluster: Cluster,
}

fn worker_id(text: &str) -> Result<String, &'static str> {
    if text.is_empty() { Err("it is empty") } else { kafka::legal_name(text) }
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    match args.venues {
        Venues::Restaurants => process::<Restaurant>(args).await,
    }
}

async fn process<M: Machine>(args: Args) -> anyhow::Result<()> {
    let service = Service::start(&args.service).await?;
    let runtime = tokio::runtime::Handle::current();
    service
        .run(move |Service { health, stop }| {
            let options = runtime.block_on(options::<M>(args))?;
            anyhow::Ok(processor::run::<M>(options, health, &stop)?)
        })
        .await
}

async fn options<M: Machine>(args: Args) -> anyhow::Result<Options> {
    let admin = Admin::new(&args.cluster)?;
    let input = admin.describe(Role::Events(M::VENUE))?;
    for role in Role::all_for(M::VENUE) {
        admin.check(role, input.partitions).await?;
    }
    let engine = engine::Config {
        routing: Routing { partitions: input.partitions, partitioner: args.hashing.partitioner },
        input_topic_id: input.id,
        accept_input_loss: args.accept_input_loss,
        dedup_window_ms: args.dedup.window_ms(),
        output_format: args.output_format,
    };
    Ok(Options {
        room_for_dead_letters: admin.room_for_dead_letters().await?,
        snapshot_interval: Duration::from_secs(args.snapshot_seconds.into()),
        cluster: args.cluster,
        state_dir: args.state_dir,
        worker_id: args.worker_id,
        engine,
        watch_topics: true,
    })
}
