//! Gets the token for SASL OAUTHBEARER, and renews it for all of the process's clients.
//!
//! librdkafka has two ways of its own, and neither fits. Its token callback runs only while a client is polled, and
//! several of ours never are. Its built-in OIDC needs libcurl, fetches a token for each client, and also reports a
//! wrong secret only to a client that is polled.

mod msk;
mod oidc;

use std::ffi::CString;
use std::sync::{Arc, Weak, mpsc};
use std::thread;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use tokio::runtime::{self, Runtime};

use super::native::{SharedToken, Token};
use super::{Properties, REQUEST_TIMEOUT};
use crate::values::Time;

const METHOD: &str = "sasl.oauthbearer.method";
const EXTENSIONS: &str = "sasl.oauthbearer.extensions";
/// How long to wait after a renewal has failed.
const RETRY_SECONDS: u32 = 3;

/// Returns whether a property is for this module, and so must not reach librdkafka.
pub fn is_own_property(name: &str) -> bool {
    [METHOD, EXTENSIONS, msk::REGION].contains(&name) || oidc::PROPERTIES.contains(&name)
}

/// Takes OAUTHBEARER's settings out of `properties`, and blocks until it has a first token. A thread then renews the
/// token until the result is dropped. Returns `None` if the properties do not ask for OAUTHBEARER.
pub fn sign_in(properties: &mut Properties) -> anyhow::Result<Option<Arc<SharedToken>>> {
    let Some(issuer) = Issuer::take_from(properties)? else { return Ok(None) };
    let (report, first) = mpsc::channel();
    // The first token is fetched on the new thread too, because the caller may be on a runtime, where it could not
    // block on another.
    let fetch_and_renew = move || match issuer.first_token() {
        Ok((runtime, token)) => {
            let renew_at = halfway_to(token.expires_at);
            let shared = Arc::new(SharedToken::new(token));
            let while_needed = Arc::downgrade(&shared);
            report.send(Ok(shared)).ok();
            issuer.keep_renewing(&runtime, &while_needed, renew_at);
        }
        Err(error) => {
            report.send(Err(error)).ok();
        }
    };
    thread::Builder::new().name("kafka-token".into()).spawn(fetch_and_renew)?;
    first.recv().context("the thread that fetches tokens has failed")?.map(Some)
}

/// Makes tokens in the way that the operator chose.
struct Issuer {
    method: Method,
    /// The names and values that go to the broker with each token, in turn.
    extensions: Vec<CString>,
}

enum Method {
    Oidc(Box<oidc::TokenEndpoint>),
    MskIam { region: String },
}

impl Issuer {
    fn take_from(properties: &mut Properties) -> anyhow::Result<Option<Self>> {
        if properties.get("sasl.mechanism") != Some("OAUTHBEARER") {
            if let Some(name) = properties.names().find(|name| is_own_property(name)) {
                bail!("{name} needs sasl.mechanism=OAUTHBEARER");
            }
            return Ok(None);
        }
        let protocol = properties.get("security.protocol").unwrap_or_default().to_lowercase();
        ensure!(protocol.starts_with("sasl_"), "OAUTHBEARER needs security.protocol=SASL_SSL");

        let method = match properties.take(METHOD).map(|method| method.to_lowercase()).as_deref() {
            // Java's clients have no such property, so a file that was written for one lacks it.
            Some("oidc") | None => Method::Oidc(Box::new(oidc::TokenEndpoint::take_from(properties)?)),
            Some("aws_msk_iam") => Method::MskIam { region: msk::take_region(properties)? },
            Some(_) => bail!("{METHOD} must be oidc or aws_msk_iam"),
        };
        let extensions = parse_extensions(&properties.take(EXTENSIONS).unwrap_or_default())?;
        if let Some(name) = properties.names().find(|name| is_own_property(name)) {
            bail!("{name} does not go with this {METHOD}");
        }
        Ok(Some(Self { method, extensions }))
    }

    /// Returns a token, and the runtime on which to fetch later ones.
    fn first_token(&self) -> anyhow::Result<(Runtime, Token)> {
        // A worker thread lets idle connections notice that they were closed between two renewals.
        let runtime = runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
        match runtime.block_on(self.fetch()) {
            Ok(token) => Ok((runtime, token)),
            Err(error) => {
                // Dropping the runtime would wait for a name lookup that hangs.
                runtime.shutdown_background();
                Err(error)
            }
        }
    }

    /// Renews the token until nothing uses it. After a failure the clients keep the old one, which is still good for
    /// half of its life.
    fn keep_renewing(&self, runtime: &Runtime, shared: &Weak<SharedToken>, mut renew_at: Time) {
        loop {
            // Tokens expire by the wall clock, which one long sleep would not follow on a suspended machine.
            thread::sleep(Duration::from_secs(1));
            let Some(shared) = shared.upgrade() else { return };
            if Time::now() < renew_at {
                continue;
            }
            match runtime.block_on(self.fetch()) {
                Ok(token) => {
                    renew_at = halfway_to(token.expires_at);
                    shared.replace(token);
                    tracing::debug!("renewed the token for Kafka");
                }
                Err(error) => {
                    renew_at = Time::now().plus_seconds(RETRY_SECONDS);
                    tracing::warn!("cannot renew the token for Kafka, and will try again: {error:#}");
                }
            }
        }
    }

    async fn fetch(&self) -> anyhow::Result<Token> {
        let (value, expires_at) = match &self.method {
            Method::Oidc(endpoint) => endpoint.fetch().await?,
            Method::MskIam { region } => {
                let signed = tokio::time::timeout(REQUEST_TIMEOUT, msk::sign(region)).await;
                signed.context("AWS did not give credentials in time")??
            }
        };
        ensure!(expires_at > Time::now(), "the new token has already expired. Check this machine's clock");
        let is_sendable = !value.is_empty() && value.bytes().all(|byte| byte.is_ascii_graphic());
        ensure!(is_sendable, "the new token is empty, or has characters that SASL cannot carry");
        Ok(Token { value: CString::new(value)?, expires_at, extensions: self.extensions.clone() })
    }
}

/// Returns when to renew a token. librdkafka signs in again after nine tenths of a session, and a broker ends the
/// session when its token expires, so the new token is there well before it is needed.
fn halfway_to(expires_at: Time) -> Time {
    let now = Time::now();
    now.plus_ms(expires_at.ms_since(now) / 2)
}

/// Splits `a=1,b=2` into names and values in turn. RFC 7628 says which characters they may have.
fn parse_extensions(list: &str) -> anyhow::Result<Vec<CString>> {
    let is_name = |name: &str| !["", "auth"].contains(&name) && name.bytes().all(|byte| byte.is_ascii_alphabetic());
    let is_value = |value: &str| !value.is_empty() && value.bytes().all(|byte| (b' '..=b'~').contains(&byte));
    let mut extensions = Vec::new();
    for pair in list.split(',').filter(|pair| !pair.trim().is_empty()) {
        match pair.split_once('=').map(|(name, value)| (name.trim(), value.trim())) {
            Some((name, value)) if is_name(name) && is_value(value) => {
                extensions.extend([CString::new(name)?, CString::new(value)?]);
            }
            _ => bail!(
                "{EXTENSIONS} must be like logicalCluster=lkc-1,identityPoolId=pool-1, with only letters in a name"
            ),
        }
    }
    Ok(extensions)
}
