//! The gateway serves the HTTP API and the pages.
//!
//! A gateway stores nothing: a write becomes an event, and a read is answered from a copy that follows
//! the topics. It never decides who gets a table or a seat. It does decide who may ask and how often,
//! which visit a link or a reply by text is about, and what a reader is quoted before joining.

mod answers;
mod buying;
mod chain_hooks;
mod cinema;
mod clients;
#[cfg(feature = "broker-tests")]
#[path = "../../tests/cloakroom/gateway.rs"]
mod cloakroom;
mod events;
mod files;
mod flight;
mod following;
mod freshness;
mod guests;
mod hotel;
mod keys;
mod limits;
mod live;
mod openapi;
mod pages;
mod problem;
mod qr;
mod record_schemas;
mod replicas;
mod request_id;
mod restaurant;
mod routes;
mod served;
mod site;
mod staff;
mod stripe_hooks;
mod submitter;
mod till;
mod twilio_hooks;

use std::sync::Arc;
use std::time::Duration;

use tokio_util::sync::CancellationToken;

pub use chain_hooks::ChainWebhooks;
pub use following::follow;
pub use keys::{KeyHolder, KeyRole, Keys};
pub use limits::Limits;
pub use routes::serve;
pub use served::Served;
pub use site::SiteBuilder;

use crate::engine::Routing;
use crate::opt_outs::OptOuts;
use crate::outside::database::Database;
use crate::outside::kafka::{self, Cluster, Producer, Role};
use crate::outside::payments::PaymentProvider;
use crate::outside::registry::Registry;
use crate::outside::telemetry::Health;
use crate::texts::{Links, Texts};
use crate::wire::Format;
use answers::AnswerCache;
use freshness::Freshness;
use limits::RateLimits;
use site::Site;

/// Everything that [`Gateway::new`] needs to start a gateway.
pub struct Options {
    pub cluster: Cluster,
    pub registry: Option<Registry>,
    pub routing: Routing,
    /// The rule sets to serve, each with the format in which its events are written.
    pub sites: Vec<(SiteBuilder, Format)>,
    /// How long the processor drops repeats of an event, and so how long an answer is kept for retries.
    pub dedup_window_ms: i64,
    /// Whether the broker can find an offset by its time, which the demo's cannot.
    pub seeks_by_time: bool,
    /// How long a reply waits for its outcome.
    pub answer_timeout: Duration,
    pub limits: Limits,
    pub keys: Keys,
    pub links: Links,
    pub history: Database,
    /// Their retention says when a forgotten guest is gone. It is empty if the broker cannot be asked for that.
    pub topics_with_phones: Vec<Role>,
    pub texts: Texts,
    /// The secrets that Twilio may sign a webhook with, which are the account's auth token and a shared key's secret.
    pub twilio_secrets: Vec<String>,
    /// The pages take no payment if this is `None`.
    pub payment_provider: Option<PaymentProvider>,
    /// The webhooks at which chains' own systems send documents, if there is a `--sources` file.
    pub chain_webhooks: Option<ChainWebhooks>,
}

/// The state that all routes share with the threads that follow the topics.
pub struct Gateway {
    options: Options,
    producer: Producer,
    sites: Vec<Site>,
    answers: AnswerCache,
    opt_outs: OptOuts,
    rate_limits: RateLimits,
    max_connections: usize,
    freshness: Freshness,
    health: Health,
    stop: CancellationToken,
}

type Shared = Arc<Gateway>;

impl Gateway {
    /// Creates a gateway, which blocks briefly. Its copies of the venues are empty until [`follow`] fills them.
    pub fn new(options: Options, health: Health, stop: CancellationToken) -> Result<Shared, kafka::Error> {
        let producer = Producer::for_requests(&options.cluster)?;
        let max_connections = crate::outside::http::make_room_for_connections();
        let mut sites = Vec::new();
        for (SiteBuilder(build), format) in &options.sites {
            sites.push(build(&options, *format, &producer));
        }
        Ok(Arc::new(Self {
            sites,
            answers: AnswerCache::new(options.dedup_window_ms, options.limits.max_answers),
            opt_outs: OptOuts::default(),
            rate_limits: RateLimits::new(&options.limits, max_connections),
            max_connections,
            freshness: Freshness::new(following::topic_count(options.sites.len())),
            options,
            producer,
            health,
            stop,
        }))
    }
}
