//! Decides which Stripe account takes each chain's money. Nothing here has `Debug`, since it holds secrets.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::values::chain_of;

/// The Stripe accounts of a deployment: one for each chain that is listed, and a common one for the rest.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Accounts {
    chains: BTreeMap<String, AccountSettings>,
    /// The common account's settings, which apply to every chain that has no key of its own.
    #[serde(skip)]
    common: AccountSettings,
    /// The signing secret of the common account's Connect endpoint, at which the events of its connected accounts
    /// arrive.
    #[serde(skip)]
    connect_webhook_secret: Option<String>,
}

/// What the operator has given for one chain, or for the common account.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AccountSettings {
    pub key: Option<String>,
    pub account: Option<String>,
    pub publishable_key: Option<String>,
    pub webhook_secret: Option<String>,
}

/// The credentials to use for one chain, with the gaps in its settings filled from the common account.
#[derive(Clone, Copy)]
pub struct Account<'a> {
    pub key: &'a str,
    /// The id of a connected account, on whose behalf the key acts.
    pub connected: Option<&'a str>,
    pub publishable_key: Option<&'a str>,
    pub webhook_secret: Option<&'a str>,
}

impl Account<'_> {
    /// Returns whether a webhook that was signed with `secret` belongs to this account. `connected` is the event's
    /// `account` field, which only the events of a Connect endpoint have.
    pub fn signs(&self, secret: &str, connected: Option<&str>) -> bool {
        self.webhook_secret == Some(secret) && connected.is_none_or(|id| Some(id) == self.connected)
    }
}

impl Accounts {
    /// Parses and checks the TOML of a `--stripe-accounts` file. No error quotes a value from it, since that may be
    /// a secret.
    pub fn new(toml: &str, common: AccountSettings, connect_webhook_secret: Option<String>) -> Result<Self, String> {
        let common_key = &common.key;
        let mut accounts: Self = toml::from_str(toml).map_err(|error| {
            let line = error.span().map_or(1, |span| 1 + toml.bytes().take(span.start).filter(|byte| *byte == b'\n').count());
            format!("--stripe-accounts: line {line}: expected [chains.NAME] once for each chain, with key = \"…\" or account = \"…\"")
        })?;
        if common_key.as_deref().is_some_and(|key| !is_secret_key(key)) {
            return Err("--stripe-key must be a secret or restricted key, which begins with sk_ or rk_".into());
        }
        if is_malformed(&common.publishable_key, "pk_") || is_malformed(&common.webhook_secret, "whsec_") {
            return Err("--stripe-publishable-key must begin with pk_, and --stripe-webhook-secret with whsec_".into());
        }
        if is_malformed(&connect_webhook_secret, "whsec_") {
            return Err("--stripe-connect-webhook-secret must begin with whsec_".into());
        }
        for (chain, AccountSettings { key, account, publishable_key, webhook_secret }) in &mut accounts.chains {
            let given = [&mut *key, &mut *account, &mut *publishable_key, &mut *webhook_secret];
            for text in given.into_iter().flatten() {
                *text = text.trim().into();
            }
            let fault = match (key.as_deref().or(common_key.as_deref()), account.as_deref()) {
                _ if chain.contains('/') => "has a slash, and a chain is the part of an id before that",
                (None, _) => "has no key, and --stripe-key is not set",
                (Some(key), _) if !is_secret_key(key) => {
                    "has a key that does not begin with sk_ or rk_, or has a space"
                }
                (_, Some(account)) if !is_token(account, "acct_") => "has an account that does not begin with acct_",
                _ if is_malformed(publishable_key, "pk_") => "has a publishable_key that does not begin with pk_",
                _ if is_malformed(webhook_secret, "whsec_") => "has a webhook_secret that does not begin with whsec_",
                _ => continue,
            };
            return Err(format!("--stripe-accounts: the chain {chain:?} {fault}"));
        }
        if accounts.chains.is_empty() && common_key.is_none() {
            return Err(
                "Stripe needs --stripe-key or --stripe-accounts. To move no money, use --payment-provider test".into(),
            );
        }
        Ok(Self { common, connect_webhook_secret, ..accounts })
    }

    /// Returns the account that takes a venue's money, or `None` if there is no key for its chain.
    pub fn of(&self, venue_id: &str) -> Option<Account<'_>> {
        self.account(self.chains.get(chain_of(venue_id)).unwrap_or(&self.common))
    }

    /// Returns the account that a webhook belongs to, as [`Account::signs`] decides it.
    pub fn signed_by(&self, secret: &str, connected: Option<&str>) -> Option<Account<'_>> {
        let all = [&self.common].into_iter().chain(self.chains.values());
        all.filter_map(|entry| self.account(entry)).find(|account| account.signs(secret, connected))
    }

    /// Fills the gaps in `entry` from the common account. Returns `None` if neither has a key.
    fn account<'a>(&'a self, entry: &'a AccountSettings) -> Option<Account<'a>> {
        // A chain with a key of its own shares nothing with the common account.
        let key_owner = if entry.key.is_some() { entry } else { &self.common };
        let is_connected_to_common = entry.key.is_none() && entry.account.is_some();
        let shared_secret =
            if is_connected_to_common { &self.connect_webhook_secret } else { &key_owner.webhook_secret };
        Some(Account {
            key: key_owner.key.as_deref()?,
            connected: entry.account.as_deref(),
            publishable_key: entry.publishable_key.as_deref().or(key_owner.publishable_key.as_deref()),
            webhook_secret: entry.webhook_secret.as_deref().or(shared_secret.as_deref()),
        })
    }

    /// Returns every secret with which a webhook may be signed.
    pub fn webhook_secrets(&self) -> impl Iterator<Item = &str> {
        let own = self.chains.values().chain([&self.common]).map(|entry| &entry.webhook_secret);
        own.chain([&self.connect_webhook_secret]).filter_map(Option::as_deref)
    }
}

fn is_secret_key(text: &str) -> bool {
    is_token(text, "sk_") || is_token(text, "rk_")
}

/// Returns whether a value is given, but is not a token with this prefix.
fn is_malformed(text: &Option<String>, prefix: &str) -> bool {
    text.as_ref().is_some_and(|text| !is_token(text, prefix))
}

fn is_token(text: &str, prefix: &str) -> bool {
    text.starts_with(prefix) && text.bytes().all(|byte| byte.is_ascii_graphic())
}
