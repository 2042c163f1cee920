//! `history` runs the worker that keeps ended visits in SQL.

use clap::value_parser;
use tokio::runtime::Handle;

use super::flags::{HistoryFlag, Kafka};
use super::service::{self, Service};
use crate::outside::database::Database;
use crate::outside::kafka::{self, Admin, Role, TopicFacts};
use crate::rule_sets;
use crate::workers::{HistoryTopic, HistoryWorker};

pub const DEFAULT_STORY_DAYS: u16 = 90;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    history: HistoryFlag,

    /// How long each party's outcomes and texts are kept; the rows of visits stay
    #[arg(long, env = "MAITRED_STORY_DAYS", default_value_t = DEFAULT_STORY_DAYS, value_name = "DAYS", value_parser = value_parser!(u16).range(1..))]
    story_days: u16,

    #[command(flatten)]
    service: service::Flags,

    #[command(flatten)]
    kafka: Kafka,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let database = Database::for_writing(&args.history.history)?;
    let service = Service::start(&["history"], &args.service).await?;
    let runtime = Handle::current();
    let work = move |service: Service| {
        let cluster = args.kafka.cluster()?;
        let admin = Admin::new(&cluster)?;
        let topics = topics(|role| admin.describe(role))?;
        let (registry, story_ms) = (args.kafka.registry()?, i64::from(args.story_days) * 86_400_000);
        HistoryWorker { cluster, registry, database, topics, story_ms, runtime }.run(&service.health, &service.stop)
    };
    service.run(work).await
}

/// Lists the topics that the worker reads.
pub fn topics(describe: impl Fn(Role) -> Result<TopicFacts, kafka::Error>) -> anyhow::Result<Vec<HistoryTopic>> {
    let outcomes = rule_sets::all().map(|rules| Role::Outcomes(rules.venue()));
    let topic = |role| Ok(HistoryTopic { role, facts: describe(role)?, rules: rule_sets::owner_of(role) });
    [Role::History, Role::Notifications].into_iter().chain(outcomes).map(topic).collect()
}
