use std::num::NonZeroU32;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use tokio::runtime::Handle;

use super::flags::{Kafka, given, http_url, read_settings};
use super::service::{self, Service};
use crate::kafka::{Admin, Role};
use crate::providers::{self, Provider, Twilio, TwilioAccount, Webhook};
use crate::texts::Texts;
use crate::workers::{self, Limits, Outbox, SmsSender};

#[derive(clap::Args)]
pub struct Args {
    /// Who carries the texts
    #[arg(long, env = "MAITRED_PROVIDER", default_value = "console")]
    provider: Carrier,

    /// Templates, languages and senders by chain or restaurant, in TOML
    #[arg(long, env = "MAITRED_TEXTS", value_name = "FILE")]
    texts: Option<PathBuf>,

    /// The most calls to the provider at one time
    #[arg(long, env = "MAITRED_CONCURRENCY", default_value_t = Limits::DEFAULT.concurrency, value_name = "CALLS")]
    concurrency: NonZeroU32,

    /// The most texts that this sender starts in a second [default: no limit]
    #[arg(long, env = "MAITRED_RATE_LIMIT", value_name = "TEXTS")]
    rate_limit: Option<NonZeroU32>,

    /// Attempts at a text before it is dead-lettered
    #[arg(long, env = "MAITRED_MAX_ATTEMPTS", default_value_t = Limits::DEFAULT.max_attempts, value_name = "N")]
    max_attempts: NonZeroU32,

    /// The wait after a first failure; it doubles with each, up to a minute
    #[arg(long, env = "MAITRED_BACKOFF_MS", default_value_t = Limits::DEFAULT.first_backoff_ms, value_name = "MS")]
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
enum Carrier {
    /// Prints each text, with its number masked
    Console,
    /// POSTs JSON with an Idempotency-Key
    Webhook,
    /// Twilio's Messages API
    Twilio,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let provider = provider(&args)?;
    let texts = match &args.texts {
        Some(path) => Texts::parse(&read_settings(path)?).map_err(|why| anyhow!("{}: {why}", path.display()))?,
        None => Texts::default(),
    };
    let service = Service::start("sms", &args.service).await?;
    let limits = Limits {
        concurrency: args.concurrency,
        texts_per_second: args.rate_limit,
        max_attempts: args.max_attempts,
        first_backoff_ms: args.backoff_ms,
    };
    let (courier, cluster, runtime) =
        (SmsSender::new(provider, texts, limits), args.kafka.cluster()?, Handle::current());
    service
        .run(move |Service { health, stop }| {
            let registry = args.kafka.registry()?;
            let room_for_dead_letters =
                runtime.block_on(Admin::new(&cluster)?.check_for_worker(&[Role::Notifications]))?;
            anyhow::Ok(workers::run(
                Outbox { courier, cluster, registry, room_for_dead_letters, runtime },
                &health,
                &stop,
            )?)
        })
        .await
}

fn provider(args: &Args) -> anyhow::Result<Provider> {
    let client = || {
        providers::http_client(Duration::from_millis(args.call_timeout_ms.get().into())).context("cannot set up HTTP")
    };
    Ok(match args.provider {
        Carrier::Console => Provider::Console,
        Carrier::Webhook => {
            let url = http_url("--webhook-url", &needed("--webhook-url", args.webhook_url.as_deref())?)?;
            let token = given(args.webhook_token.as_deref());
            ensure!(
                token.iter().all(|token| token.bytes().all(|byte| byte.is_ascii_graphic())),
                "--webhook-token must be printable ASCII with no spaces"
            );
            Provider::Webhook(Webhook { client: client()?, url, token })
        }
        Carrier::Twilio => {
            let sid = needed("--twilio-account-sid", args.twilio_account_sid.as_deref())?;
            let account = TwilioAccount {
                user: given(args.twilio_api_key.as_deref()).unwrap_or_else(|| sid.clone()),
                secret: needed("--twilio-auth-token", args.twilio_auth_token.as_deref())?,
                sender: needed("--twilio-from", args.twilio_from.as_deref())?,
                sid,
            };
            Provider::Twilio(Twilio::new(client()?, http_url("--twilio-url", &args.twilio_url)?, account))
        }
    })
}

fn needed(flag: &str, value: Option<&str>) -> anyhow::Result<String> {
    given(value).with_context(|| format!("this provider needs {flag}"))
}
