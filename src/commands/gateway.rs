//! `gateway` serves the HTTP API and the pages, and `key` makes the API keys that it accepts.

use std::io::{Write, stdout};
use std::num::NonZeroU32;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use clap::value_parser;
use socket2::SockRef;
use tokio::net::TcpListener;
use tokio::runtime::Handle;

use super::flags::{Dedup, HistoryFlag, Kafka, LinkFlags, PartitionerFlag, given, read_settings, read_texts};
use super::payments::{PaymentProviderName, StripeFlags};
use super::publisher::event_framing;
use super::service::{self, Service};
use super::source_files::read_sources;
use crate::engine::Routing;
use crate::gateway::{self, ChainWebhooks, Gateway, KeyHolder, KeyRole, Keys, Limits, Options};
use crate::outside::database::Database;
use crate::outside::kafka::{Admin, Role};
use crate::outside::payments::PaymentProvider;
use crate::rule_sets::{self, Listed};
use crate::sources::Destinations;
use crate::values::Time;

const STRIPE_TIMEOUT: Duration = Duration::from_secs(10);

/// The system lowers this to its own limit.
const MAX_CONNECTIONS_QUEUED: i32 = 4096;

#[derive(clap::Args)]
pub struct Args {
    /// Where to serve the API and the pages, in plain HTTP
    #[arg(long, env = "MAITRED_LISTEN", default_value = "127.0.0.1:8080", value_name = "HOST:PORT")]
    listen: String,

    /// The chains' API keys, as `maitred key` prints them; a change takes effect within two seconds
    #[arg(long, env = "MAITRED_KEYS", value_name = "FILE")]
    keys: Option<PathBuf>,

    /// The chains' own systems, with their mappings and webhooks, in TOML
    #[arg(long, env = "MAITRED_SOURCES", value_name = "FILE")]
    sources: Option<PathBuf>,

    #[command(flatten)]
    linking: LinkFlags,

    /// Links that were signed with this open too, while the secret is being changed
    #[arg(long, env = "MAITRED_OTHER_LINK_SECRET", hide_env_values = true, value_name = "SECRET")]
    other_link_secret: Option<String>,

    #[command(flatten)]
    history: HistoryFlag,

    /// How long a reply waits for its outcome before it is a 202
    #[arg(long, env = "MAITRED_ANSWER_MS", default_value_t = 3000, value_name = "MS", value_parser = value_parser!(u64).range(1..=30_000))]
    answer_ms: u64,

    /// Who takes the payments of the pages [default: stripe if it has a key, or else nobody]
    #[arg(long, env = "MAITRED_PAYMENT_PROVIDER")]
    payment_provider: Option<PaymentProviderName>,

    #[command(flatten)]
    dedup: Dedup,

    #[command(flatten)]
    hashing: PartitionerFlag,

    #[command(flatten)]
    service: service::Flags,

    /// Events and reads a second, for each chain
    #[arg(long, env = "MAITRED_CHAIN_RATE", default_value_t = Limits::DEFAULT.chain_rate, value_name = "N", help_heading = "Limits")]
    chain_rate: NonZeroU32,

    /// Requests a second, for each address of the public
    #[arg(long, env = "MAITRED_CLIENT_RATE", default_value_t = Limits::DEFAULT.client_rate, value_name = "N", help_heading = "Limits")]
    client_rate: NonZeroU32,

    /// Holds and joins an hour, for each address of the public; a sixth of them may come at once
    #[arg(long, env = "MAITRED_CLIENT_CLAIMS", default_value_t = Limits::DEFAULT.client_claims, value_name = "N", help_heading = "Limits")]
    client_claims: NonZeroU32,

    /// Signed webhooks a second, from each provider
    #[arg(long, env = "MAITRED_WEBHOOK_RATE", default_value_t = Limits::DEFAULT.webhook_rate, value_name = "N", help_heading = "Limits")]
    webhook_rate: NonZeroU32,
    /// Open streams, for the public, for guests' links, and for the chains
    #[arg(long, env = "MAITRED_MAX_STREAMS", default_value_t = Limits::DEFAULT.max_streams, value_name = "N", help_heading = "Limits")]
    max_streams: usize,

    /// Outcomes that are remembered for retries
    #[arg(long, env = "MAITRED_MAX_ANSWERS", default_value_t = 2_000_000, value_name = "N", value_parser = value_parser!(u32).range(10_000..), help_heading = "Limits")]
    max_answers: u32,

    /// How many proxies of yours append to X-Forwarded-For
    #[arg(long, env = "MAITRED_PROXIES", default_value_t = 0, value_name = "N", help_heading = "Limits")]
    proxies: usize,

    /// The senders' own file, for each restaurant's number, language and consent sentence
    #[arg(long, env = "MAITRED_TEXTS", value_name = "FILE", help_heading = "Twilio")]
    texts: Option<PathBuf>,

    /// The account's auth token, which signs its webhooks; an API key's secret will not do
    #[arg(
        long,
        env = "MAITRED_TWILIO_AUTH_TOKEN",
        hide_env_values = true,
        value_name = "SECRET",
        help_heading = "Twilio"
    )]
    twilio_auth_token: Option<String>,

    /// The secret of a shared key, if Twilio signs its webhooks with one
    #[arg(
        long,
        env = "MAITRED_TWILIO_WEBHOOK_SECRET",
        hide_env_values = true,
        value_name = "SECRET",
        help_heading = "Twilio"
    )]
    twilio_webhook_secret: Option<String>,
    /// The senders' own number or Messaging Service
    #[arg(long, env = "MAITRED_TWILIO_FROM", value_name = "SENDER", help_heading = "Twilio")]
    twilio_from: Option<String>,

    #[command(flatten)]
    stripe: StripeFlags,

    #[command(flatten)]
    kafka: Kafka,
}

#[derive(clap::Args)]
pub struct KeyArgs {
    /// The part of its venues' ids before the slash
    chain: String,

    /// What the key may do
    #[arg(long, env = "MAITRED_ROLE", default_value = "system")]
    role: KeyRole,

    /// What outcomes call it, such as "Soho tablet" [default: its role and some digits]
    #[arg(long, env = "MAITRED_NAME")]
    name: Option<String>,

    /// The only venues that it reaches, by their whole ids [default: all of the chain]
    #[arg(long, env = "MAITRED_VENUES", value_name = "ID,…", value_delimiter = ',')]
    venues: Option<Vec<String>>,

    /// When it stops working, such as 2027-12-31T00:00:00Z [default: never]
    #[arg(long, env = "MAITRED_EXPIRES_AT", value_name = "TIME")]
    expires_at: Option<Time>,
}

/// Prints a new key's entry on stdout and the key itself on stderr, so that only the entry goes into the keys file.
pub fn generate_key(args: &KeyArgs) -> anyhow::Result<()> {
    ensure!(args.expires_at.is_none_or(|end| end > Time::now()), "--expires-at has passed");
    let holder = KeyHolder {
        name: args.name.clone().unwrap_or_default(),
        chain: args.chain.as_str().into(),
        role: args.role,
        venues: args.venues.as_ref().map(|ids| ids.iter().map(|id| id.trim().into()).collect()),
        expires_at: args.expires_at,
    };
    let (key, entry) = Keys::generate(holder).map_err(|why| anyhow!(why))?;
    stdout().write_all(entry.as_bytes())?;
    super::complain(format_args!("The key, which is stored nowhere: {key}"));
    Ok(())
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let path = args.keys.as_ref().context("it needs --keys. Make the file with `maitred key CHAIN >> keys.toml`")?;
    read_settings(path)?;
    let file = path.clone();
    let keys = Keys::new(move || read_settings(&file).map_err(|error| format!("{error:#}")))
        .map_err(|why| anyhow!("{}: {why}", path.display()))?;
    let sources = args.sources.as_deref().map(read_sources).transpose()?;
    let listener = listen(&args.listen).await?;
    let mut links = args.linking.links(Some(listener.local_addr()?))?.expect("it has an address of its own");
    if let Some(secret) = given(args.other_link_secret.as_deref()) {
        ensure!(secret.len() >= 32, "--other-link-secret must have at least 32 characters, as --link-secret has");
        links = links.also_opening(secret.as_bytes());
    }
    let history = Database::for_reading(&args.history.history)?;
    let texts = read_texts(args.texts.as_deref(), args.twilio_from.as_deref())?;
    let payment_provider = match args.payment_provider {
        Some(PaymentProviderName::Test) => Some(PaymentProvider::Test),
        None if !args.stripe.has_account() => None,
        _ => Some(args.stripe.payment_provider(STRIPE_TIMEOUT)?),
    };
    let limits = Limits {
        chain_rate: args.chain_rate,
        client_rate: args.client_rate,
        client_claims: args.client_claims,
        webhook_rate: args.webhook_rate,
        max_streams: args.max_streams,
        max_answers: args.max_answers as usize,
        proxies: args.proxies,
    };
    let twilio_secrets = [given(args.twilio_auth_token.as_deref()), given(args.twilio_webhook_secret.as_deref())];

    let service = Service::start(&["gateway"], &args.service).await?;
    let runtime = Handle::current();
    let work = move |service: Service| {
        let cluster = args.kafka.cluster()?;
        let registry = args.kafka.registry()?;
        let admin = Admin::new(&cluster)?;
        let partitions = check_topics(&admin, &runtime)?;
        let site_of = |listed: &Listed| Ok((listed.site, event_framing(listed.rules, &cluster, registry.as_ref())?));
        let all_sites = || rule_sets::ALL.iter().map(site_of).collect();
        let Some(sites) = service.await_registry::<Vec<_>>(all_sites)? else { return Ok(()) };
        let routing = Routing { partitions, partitioner: args.hashing.partitioner };
        let mut chain_webhooks = None;
        if let Some(sources) = sources {
            let formats = rule_sets::all().zip(&sites).map(|(rules, (_, format))| (rules, *format)).collect();
            let room = runtime.block_on(admin.check_for_worker(&[]))?;
            chain_webhooks = Some(ChainWebhooks::new(sources, Destinations::new(&cluster, formats, routing, room)));
        }
        let options = Options {
            routing,
            dedup_window_ms: args.dedup.window_ms(),
            seeks_by_time: true,
            history,
            topics_with_phones: rule_sets::topics_with_phones(),
            answer_timeout: Duration::from_millis(args.answer_ms),
            twilio_secrets: twilio_secrets.into_iter().flatten().collect(),
            cluster,
            registry,
            sites,
            limits,
            keys,
            links,
            texts,
            payment_provider,
            chain_webhooks,
        };
        open(options, listener, &service, &runtime)
    };
    service.run(work).await
}

/// Checks the topics that the gateway uses, and returns their number of partitions.
fn check_topics(admin: &Admin, runtime: &Handle) -> anyhow::Result<i32> {
    let topics = rule_sets::all_topics();
    let partitions = admin.describe(topics[0])?.partitions;
    let is_used = |role: &Role| rule_sets::owner_of(*role).is_some() || *role == Role::OptOuts;
    for role in topics.into_iter().filter(is_used) {
        runtime.block_on(admin.check(role, partitions))?;
    }
    Ok(partitions)
}

pub async fn listen(address: &str) -> anyhow::Result<TcpListener> {
    let listener = TcpListener::bind(address)
        .await
        .with_context(|| format!("cannot listen on {address}; set another --listen"))?;
    // The usual queue of 128 overflows when a crowd connects at once, and each dropped connection costs a second.
    SockRef::from(&listener).listen(MAX_CONNECTIONS_QUEUED)?;
    tracing::info!(address = %listener.local_addr()?, "listening");
    Ok(listener)
}

/// Runs a gateway on `listener`, and blocks until the service stops.
pub fn open(options: Options, listener: TcpListener, service: &Service, runtime: &Handle) -> anyhow::Result<()> {
    let gateway = Gateway::new(options, service.health.clone(), service.stop.clone())?;
    let server = runtime.spawn(gateway::serve(listener, gateway.clone()));
    let followed = gateway::follow(&gateway);
    // Requests that are under way get time to be answered, if only with a 202. The time limit keeps a client that has
    // stopped reading from holding up the exit.
    runtime.block_on(async { tokio::time::timeout(Duration::from_secs(5), server).await.ok() });
    followed
}
