//! Which Stripe account takes each chain's money. Nothing here has `Debug`, since it holds secrets.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::values::chain_of;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Accounts {
    chains: BTreeMap<String, Entry>,
    /// For chains with no key of their own.
    #[serde(skip)]
    common_key: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    key: Option<String>,
    account: Option<String>,
}

#[derive(Clone, Copy)]
pub struct Account<'a> {
    pub key: &'a str,
    /// A connected account, on whose behalf the key acts.
    pub connected: Option<&'a str>,
}

impl Accounts {
    /// Takes the TOML of a `--stripe-accounts` file. No message quotes it.
    pub fn new(toml: &str, common_key: Option<String>) -> Result<Self, String> {
        let mut accounts: Self = toml::from_str(toml).map_err(|error| {
            let line = error.span().map_or(1, |span| 1 + toml.bytes().take(span.start).filter(|byte| *byte == b'\n').count());
            format!("--stripe-accounts: line {line}: expected [chains.NAME] once for each chain, with key = \"…\" or account = \"…\"")
        })?;
        if common_key.as_deref().is_some_and(|key| !is_secret_key(key)) {
            return Err("--stripe-key must be a secret or restricted key, which begins with sk_ or rk_".into());
        }
        for (chain, Entry { key, account }) in &mut accounts.chains {
            [&mut *key, &mut *account].into_iter().flatten().for_each(|text| *text = text.trim().into());
            let fault = match (key.as_deref().or(common_key.as_deref()), account.as_deref()) {
                _ if chain.contains('/') => "has a slash, and a chain is the part of an id before that",
                (None, _) => "has no key, and --stripe-key is not set",
                (Some(key), _) if !is_secret_key(key) => {
                    "has a key that does not begin with sk_ or rk_, or has a space"
                }
                (_, Some(account)) if !is_token(account, "acct_") => "has an account that does not begin with acct_",
                _ => continue,
            };
            return Err(format!("--stripe-accounts: the chain {chain:?} {fault}"));
        }
        if accounts.chains.is_empty() && common_key.is_none() {
            return Err(
                "Stripe needs --stripe-key or --stripe-accounts. To move no money, use --payment-provider test".into(),
            );
        }
        Ok(Self { common_key, ..accounts })
    }

    pub fn of(&self, cinema_id: &str) -> Option<Account<'_>> {
        let entry = self.chains.get(chain_of(cinema_id));
        let key = entry.and_then(|entry| entry.key.as_deref()).or(self.common_key.as_deref())?;
        Some(Account { key, connected: entry.and_then(|entry| entry.account.as_deref()) })
    }
}

fn is_secret_key(text: &str) -> bool {
    is_token(text, "sk_") || is_token(text, "rk_")
}

fn is_token(text: &str, prefix: &str) -> bool {
    text.starts_with(prefix) && text.bytes().all(|byte| byte.is_ascii_graphic())
}
