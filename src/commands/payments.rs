//! `payments` runs the worker that carries out charges and refunds.

use std::num::NonZeroU32;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, anyhow};
use tokio::runtime::Handle;

use super::flags::{Kafka, given, http_url, read_settings};
use super::publisher::event_framing;
use super::service::{self, Service};
use crate::outside::kafka::{Admin, Cluster, Role};
use crate::outside::payments::{AccountSettings, Accounts, Pacer, PaymentProvider, Stripe};
use crate::outside::registry::{self, Registry};
use crate::outside::sms;
use crate::rule_sets;
use crate::rules::RuleSet;
use crate::workers::{self, Handler, InputTopic, PaymentHandler, WorkerOptions};

#[derive(clap::Args)]
pub struct Args {
    /// Who moves the money
    #[arg(long, env = "MAITRED_PAYMENT_PROVIDER", default_value = "stripe")]
    payment_provider: PaymentProviderName,

    /// The most of one chain's charges and refunds that are under way at one time
    #[arg(long, env = "MAITRED_PAYMENT_CONCURRENCY", default_value_t = PaymentHandler::DEFAULT_CONCURRENCY, value_name = "N")]
    payment_concurrency: NonZeroU32,

    /// How long the provider has to answer a call
    #[arg(long, env = "MAITRED_PAYMENT_TIMEOUT_MS", default_value = "30000", value_name = "MS")]
    payment_timeout_ms: NonZeroU32,

    #[command(flatten)]
    service: service::Flags,

    #[command(flatten)]
    kafka: Kafka,

    #[command(flatten)]
    stripe: StripeFlags,
}

#[derive(clap::Args)]
pub struct StripeFlags {
    /// The secret key for chains that have none of their own
    #[arg(long, env = "MAITRED_STRIPE_KEY", hide_env_values = true, value_name = "SECRET", help_heading = "Stripe")]
    stripe_key: Option<String>,

    /// That account's publishable key, for the gateway's box office
    #[arg(long, env = "MAITRED_STRIPE_PUBLISHABLE_KEY", value_name = "KEY", help_heading = "Stripe")]
    stripe_publishable_key: Option<String>,

    /// The secret of that account's webhook to the gateway
    #[arg(
        long,
        env = "MAITRED_STRIPE_WEBHOOK_SECRET",
        hide_env_values = true,
        value_name = "SECRET",
        help_heading = "Stripe"
    )]
    stripe_webhook_secret: Option<String>,

    /// The secret of that account's Connect webhook, for its connected accounts
    #[arg(
        long,
        env = "MAITRED_STRIPE_CONNECT_WEBHOOK_SECRET",
        hide_env_values = true,
        value_name = "SECRET",
        help_heading = "Stripe"
    )]
    stripe_connect_webhook_secret: Option<String>,
    /// Calls a second to each endpoint of an account; Stripe allows 25 for all processes together
    #[arg(long, env = "MAITRED_STRIPE_RATE", default_value_t = Pacer::DEFAULT_RATE, value_name = "N", help_heading = "Stripe")]
    stripe_rate: NonZeroU32,
    /// Each chain's own key or connected account, in TOML
    #[arg(long, env = "MAITRED_STRIPE_ACCOUNTS", value_name = "FILE", help_heading = "Stripe")]
    stripe_accounts: Option<PathBuf>,

    /// Where the API is
    #[arg(
        long,
        env = "MAITRED_STRIPE_URL",
        default_value = "https://api.stripe.com",
        value_name = "URL",
        help_heading = "Stripe"
    )]
    stripe_url: String,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum PaymentProviderName {
    /// Stripe's PaymentIntents and Refunds APIs
    Stripe,
    /// Moves no money: approves every charge, unless its method has "decline" in it
    Test,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let payment_provider = payment_provider(&args)?;
    let service = Service::start(&["payments"], &args.service).await?;
    let runtime = Handle::current();
    let work = move |service: Service| {
        let cluster = args.kafka.cluster()?;
        let registry = args.kafka.registry()?;
        let mut topics = vec![PaymentHandler::TOPIC];
        topics.extend(paying_rule_sets().map(|rules| Role::Events(rules.venue())));
        let room_for_dead_letters = runtime.block_on(Admin::new(&cluster)?.check_for_worker(&topics))?;
        let Some(inputs) = service.await_registry(|| input_topics(&cluster, registry.as_ref()))? else { return Ok(()) };
        let handler = PaymentHandler::new(payment_provider, inputs, args.payment_concurrency);
        let options = WorkerOptions { handler, cluster, registry, room_for_dead_letters, runtime };
        anyhow::Ok(workers::run(options, &service.health, &service.stop)?)
    };
    service.run(work).await
}

fn paying_rule_sets() -> impl Iterator<Item = &'static dyn RuleSet> {
    rule_sets::all().filter(|rules| rules.takes_payments())
}

/// Returns the topics that the results of payments are written to, each with its framing.
fn input_topics(cluster: &Cluster, registry: Option<&Registry>) -> Result<Vec<InputTopic>, registry::Error> {
    let mut inputs = Vec::new();
    for rules in paying_rule_sets() {
        inputs.push(InputTopic { rules, format: event_framing(rules, cluster, registry)? });
    }
    Ok(inputs)
}

fn payment_provider(args: &Args) -> anyhow::Result<PaymentProvider> {
    if let PaymentProviderName::Test = args.payment_provider {
        tracing::warn!("the test provider moves no money, so every booking is free");
        return Ok(PaymentProvider::Test);
    }
    args.stripe.payment_provider(Duration::from_millis(args.payment_timeout_ms.get().into()))
}

impl StripeFlags {
    pub fn has_account(&self) -> bool {
        given(self.stripe_key.as_deref()).is_some() || self.stripe_accounts.is_some()
    }

    pub fn payment_provider(&self, timeout: Duration) -> anyhow::Result<PaymentProvider> {
        let toml = self.stripe_accounts.as_deref().map(read_settings).transpose()?.unwrap_or_default();
        let common = AccountSettings {
            key: given(self.stripe_key.as_deref()),
            account: None,
            publishable_key: given(self.stripe_publishable_key.as_deref()),
            webhook_secret: given(self.stripe_webhook_secret.as_deref()),
        };
        let connect_webhook_secret = given(self.stripe_connect_webhook_secret.as_deref());
        let stripe = Stripe {
            accounts: Accounts::new(&toml, common, connect_webhook_secret).map_err(|why| anyhow!(why))?,
            pacer: Pacer::new(self.stripe_rate),
            client: sms::http_client(timeout).context("cannot set up HTTP")?,
            url: http_url("--stripe-url", &self.stripe_url)?,
        };
        Ok(PaymentProvider::Stripe(Box::new(stripe)))
    }
}
