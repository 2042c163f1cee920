//! `sms` runs the worker that sends notifications as texts, or the one that only prints them.

use std::num::NonZeroU32;
use std::path::PathBuf;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use anyhow::{Context, ensure};
use clap::builder::BoolishValueParser;
use rdkafka::Message;
use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;

use super::flags::{Kafka, LinkFlags, given, http_url, read_texts};
use super::publisher::event_framing;
use super::service::{self, Service};
use crate::opt_outs::OptOuts;
use crate::outside::kafka::{Admin, Cluster, Follower, Role};
use crate::outside::registry::Registry;
use crate::outside::sms::{self, Provider, Twilio, TwilioAccount, Webhook};
use crate::rule_sets;
use crate::rules::RuleSet;
use crate::wire::Format;
use crate::workers::{self, Console, InputTopic, OutcomeWatch, Reports, SenderLimits, SmsSender, WorkerOptions};

#[derive(clap::Args)]
pub struct Args {
    /// Who carries the texts
    #[arg(long, env = "MAITRED_PROVIDER", default_value = "console")]
    provider: SmsProviderName,

    /// Templates, languages and senders by chain or restaurant, in TOML
    #[arg(long, env = "MAITRED_TEXTS", value_name = "FILE")]
    texts: Option<PathBuf>,

    #[command(flatten)]
    linking: LinkFlags,

    /// Ask guests to reply 1 or 9, and Twilio to report undelivered texts, to the gateway
    #[arg(long, env = "MAITRED_TWO_WAY", value_parser = BoolishValueParser::new())]
    two_way: bool,

    /// The most calls to the provider at one time
    #[arg(long, env = "MAITRED_CONCURRENCY", default_value_t = SenderLimits::DEFAULT.concurrency, value_name = "CALLS")]
    concurrency: NonZeroU32,

    /// The most texts that this sender starts in a second [default: no limit]
    #[arg(long, env = "MAITRED_RATE_LIMIT", value_name = "TEXTS")]
    rate_limit: Option<NonZeroU32>,

    /// Attempts at a text before it is dead-lettered
    #[arg(long, env = "MAITRED_MAX_ATTEMPTS", default_value_t = SenderLimits::DEFAULT.max_attempts, value_name = "N")]
    max_attempts: NonZeroU32,

    /// The wait after a first failure; it doubles with each, up to a minute
    #[arg(long, env = "MAITRED_BACKOFF_MS", default_value_t = SenderLimits::DEFAULT.first_backoff_ms, value_name = "MS")]
    backoff_ms: NonZeroU32,

    /// How long the provider has to answer a call
    #[arg(long, env = "MAITRED_CALL_TIMEOUT_MS", default_value = "10000", value_name = "MS")]
    call_timeout_ms: NonZeroU32,

    #[command(flatten)]
    service: service::Flags,

    #[command(flatten)]
    kafka: Kafka,

    /// Where each text is POSTed
    #[arg(long, env = "MAITRED_WEBHOOK_URL", hide_env_values = true, value_name = "URL", help_heading = "Webhook")]
    webhook_url: Option<String>,

    /// Sent as a bearer token
    #[arg(long, env = "MAITRED_WEBHOOK_TOKEN", hide_env_values = true, value_name = "TOKEN", help_heading = "Webhook")]
    webhook_token: Option<String>,

    /// The account, AC…
    #[arg(long, env = "MAITRED_TWILIO_ACCOUNT_SID", value_name = "SID", help_heading = "Twilio")]
    twilio_account_sid: Option<String>,

    /// The account's auth token, or the API key's secret
    #[arg(
        long,
        env = "MAITRED_TWILIO_AUTH_TOKEN",
        hide_env_values = true,
        value_name = "SECRET",
        help_heading = "Twilio"
    )]
    twilio_auth_token: Option<String>,

    /// An API key, SK…, to sign in with instead of the account
    #[arg(long, env = "MAITRED_TWILIO_API_KEY", value_name = "SID", help_heading = "Twilio")]
    twilio_api_key: Option<String>,

    /// The sending number, or a Messaging Service, MG…
    #[arg(long, env = "MAITRED_TWILIO_FROM", value_name = "SENDER", help_heading = "Twilio")]
    twilio_from: Option<String>,

    /// Where the API is
    #[arg(
        long,
        env = "MAITRED_TWILIO_URL",
        default_value = "https://api.twilio.com",
        value_name = "URL",
        help_heading = "Twilio"
    )]
    twilio_url: String,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum SmsProviderName {
    /// Sends nothing: prints each text with its number masked, and leaves it for a real sender
    Console,
    /// POSTs JSON with an Idempotency-Key
    Webhook,
    /// Twilio's Messages API
    Twilio,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let provider = provider(&args)?;
    let twilio_from = args.twilio_from.as_deref().filter(|_| matches!(args.provider, SmsProviderName::Twilio));
    let mut texts = read_texts(args.texts.as_deref(), twilio_from)?;
    texts.links = args.linking.links(None)?;
    texts.is_two_way = args.two_way;
    ensure!(texts.links.is_some() || !args.two_way, "--two-way needs the gateway's --public-url");
    let service_name = if provider.is_some() { "sms" } else { "sms-console" };
    let service = Service::start(&[service_name], &args.service).await?;
    let limits = SenderLimits {
        concurrency: args.concurrency,
        texts_per_second: args.rate_limit,
        max_attempts: args.max_attempts,
        first_backoff_ms: args.backoff_ms,
    };
    let cluster = args.kafka.cluster()?;
    let runtime = Handle::current();
    let work = move |Service { health, stop }| {
        let registry = args.kafka.registry()?;
        let admin = Admin::new(&cluster)?;
        let opt_outs = Arc::<OptOuts>::default();
        let room_for_dead_letters = runtime.block_on(admin.check_for_worker(&[Role::Notifications, Role::OptOuts]))?;
        follow_opt_outs(&cluster, opt_outs.clone(), &stop)?;
        let Some(provider) = provider else {
            tracing::warn!(
                "no guest is texted: this only prints, and takes nothing from a real sender. To send, give a --provider"
            );
            let handler = Console { texts, opt_outs };
            let options = WorkerOptions { handler, cluster, registry, room_for_dead_letters, runtime };
            return Ok(workers::run(options, &health, &stop)?);
        };

        runtime.block_on(admin.check_for_worker(&report_and_outcome_topics()))?;
        let reports = Reports::new(&cluster, report_inputs(&cluster, registry.as_ref()))?;
        let sources = Vec::from_iter(rule_sets::all().map(|rules| rules.text_source()));
        let outcomes = OutcomeWatch::start(&sources, &cluster, registry.as_ref())?;
        let handler = SmsSender::new(provider, texts, opt_outs, outcomes, reports, limits);
        let options = WorkerOptions { handler, cluster, registry, room_for_dead_letters, runtime };
        anyhow::Ok(workers::run(options, &health, &stop)?)
    };
    service.run(work).await
}

/// Lists the rule sets that want to be told of texts that do not go out.
fn rule_sets_taking_reports() -> impl Iterator<Item = &'static dyn RuleSet> {
    rule_sets::all().filter(|rules| rules.wording().takes_reports())
}

/// Lists the topics that a sender uses and the console does not.
fn report_and_outcome_topics() -> Vec<Role> {
    let inputs = rule_sets_taking_reports().map(|rules| Role::Events(rules.venue()));
    let outcomes = rule_sets::all().map(|rules| Role::Outcomes(rules.venue()));
    inputs.chain(outcomes).collect()
}

/// Returns the topics that delivery reports are written to, each with its framing.
fn report_inputs(cluster: &Cluster, registry: Option<&Registry>) -> Vec<InputTopic> {
    let mut inputs = Vec::new();
    for rules in rule_sets_taking_reports() {
        // If the registry is down, reports are written as plain Avro, which the processor reads without it.
        let format = event_framing(rules, cluster, registry).unwrap_or(Format::Avro);
        inputs.push(InputTopic { rules, format });
    }
    inputs
}

/// Blocks until every opt-out so far is in `opt_outs`, and then keeps them up to date on a thread of its own.
fn follow_opt_outs(cluster: &Cluster, opt_outs: Arc<OptOuts>, stop: &CancellationToken) -> anyhow::Result<()> {
    let mut follower = Follower::new(cluster, Role::OptOuts, 1, None)?;
    let mut poll = move || {
        if let Some(record) = follower.poll() {
            opt_outs.apply(record.key(), record.payload());
        }
        follower.has_caught_up()
    };
    while !poll() && !stop.is_cancelled() {}
    let stop = stop.clone();
    thread::spawn(move || {
        while !stop.is_cancelled() {
            poll();
        }
    });
    Ok(())
}

/// Returns the provider that the flags choose, or `None` if texts are only to be printed.
fn provider(args: &Args) -> anyhow::Result<Option<Provider>> {
    Ok(match args.provider {
        SmsProviderName::Console => None,
        SmsProviderName::Webhook => Some(Provider::Webhook(webhook(args)?)),
        SmsProviderName::Twilio => Some(Provider::Twilio(twilio(args)?)),
    })
}

fn webhook(args: &Args) -> anyhow::Result<Webhook> {
    let url = http_url("--webhook-url", &required("--webhook-url", args.webhook_url.as_deref())?)?;
    let token = given(args.webhook_token.as_deref());
    if let Some(token) = &token {
        let is_printable = token.bytes().all(|byte| byte.is_ascii_graphic());
        ensure!(is_printable, "--webhook-token must be printable ASCII with no spaces");
    }
    Ok(Webhook { client: http_client(args)?, url, token })
}

fn twilio(args: &Args) -> anyhow::Result<Twilio> {
    let sid = required("--twilio-account-sid", args.twilio_account_sid.as_deref())?;
    let account = TwilioAccount {
        user: given(args.twilio_api_key.as_deref()).unwrap_or_else(|| sid.clone()),
        secret: required("--twilio-auth-token", args.twilio_auth_token.as_deref())?,
        sender: required("--twilio-from", args.twilio_from.as_deref())?,
        sid,
    };
    Ok(Twilio::new(http_client(args)?, http_url("--twilio-url", &args.twilio_url)?, account))
}

fn http_client(args: &Args) -> anyhow::Result<reqwest::Client> {
    let timeout = Duration::from_millis(args.call_timeout_ms.get().into());
    sms::http_client(timeout).context("cannot set up HTTP")
}

/// Returns the value of a flag that the chosen provider cannot do without.
fn required(flag: &str, value: Option<&str>) -> anyhow::Result<String> {
    given(value).with_context(|| format!("this provider needs {flag}"))
}
