//! Reads API keys, and decides what the holder of each may do. Only their hashes are stored. A key is 256 random bits,
//! so a fast hash is enough.

use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use foldhash::HashMap;
use serde::Deserialize;
use sha2::{Digest, Sha256};

use super::Shared;
use super::clients::Client;
use super::problem::{Problem, Reply};
use crate::values::{chain_of, check_chain};

/// The holder of each key, found by the SHA-256 of the key.
#[derive(Default)]
pub struct Keys(HashMap<[u8; 32], Staff>);

#[derive(Clone, Copy, Default, PartialEq, Deserialize, clap::ValueEnum, strum::IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum KeyRole {
    /// Any event and any read
    #[default]
    System,
    /// What a host stand needs: no configuration, and nothing of cinemas
    Host,
}

/// A caller that has shown a chain's key. Extracting it counts one request against the chain's rate.
#[derive(Clone)]
pub struct Staff {
    pub chain: Arc<str>,
    role: KeyRole,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct KeysFile {
    #[serde(default)]
    keys: Vec<KeyEntry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct KeyEntry {
    chain: String,
    #[serde(default)]
    role: KeyRole,
    sha256: String,
}

impl Keys {
    /// Reads a keys file. No error message quotes the file, since somebody may have put a key itself in it.
    pub fn parse(toml: &str) -> Result<Self, String> {
        let file: KeysFile = toml::from_str(toml).map_err(|error| {
            let line = error.span().map_or(1, |span| line_at(toml, span.start));
            format!("line {line}: expected [[keys]] with chain, sha256 and perhaps role, as `maitred key` prints them")
        })?;
        let mut keys = Self::default();
        for (number, KeyEntry { chain, role, sha256 }) in (1..).zip(file.keys) {
            let mut hash = [0; 32];
            hex::decode_to_slice(sha256.trim(), &mut hash)
                .map_err(|_| format!("key {number}: sha256 must be 64 hex digits"))?;
            check_chain(&chain).map_err(|why| format!("key {number}: {why}"))?;
            if keys.0.insert(hash, Staff { chain: chain.into(), role }).is_some() {
                return Err(format!("key {number} is there twice"));
            }
        }
        if keys.0.is_empty() { Err("it has no keys; add one with `maitred key CHAIN`".into()) } else { Ok(keys) }
    }

    /// Returns a new key, and the entry for it to add to the keys file.
    pub fn generate(chain: &str, role: KeyRole) -> Result<(String, String), String> {
        check_chain(chain)?;
        let key = format!("mk_{}", hex::encode(rand::random::<[u8; 32]>()));
        // The chain is quoted as JSON, since a JSON string is also a TOML string.
        let chain = serde_json::Value::from(chain);
        let role = <&str>::from(role);
        let hash = hex::encode(Sha256::digest(&key));
        Ok((key, format!("\n[[keys]]\nchain = {chain}\nrole = \"{role}\"\nsha256 = \"{hash}\"\n")))
    }
}

/// Returns the number of the line that a byte offset is on, counted from 1.
fn line_at(text: &str, offset: usize) -> usize {
    1 + text.bytes().take(offset).filter(|byte| *byte == b'\n').count()
}

/// Returns the key in a request's `Authorization: Bearer` header.
fn bearer_key(request: &Parts) -> Option<&str> {
    let authorization = request.headers.get(header::AUTHORIZATION)?.to_str().ok()?;
    let (scheme, key) = authorization.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then_some(key.trim())
}

impl Staff {
    pub fn is_host(&self) -> bool {
        self.role == KeyRole::Host
    }

    pub fn owns(&self, venue_id: &str) -> bool {
        chain_of(venue_id) == &*self.chain
    }

    /// Refuses a venue of another chain. The refusal is the same whether or not the venue exists.
    pub fn check_owns(&self, venue_id: &str) -> Reply<()> {
        let refusal = || Problem::forbidden("other_chain", "this key is for another chain");
        self.owns(venue_id).then_some(()).ok_or_else(refusal)
    }

    /// Refuses a host's key an event that is not among `host_events`, which the event's rule set lets a host send.
    pub fn check_may_send(&self, kind: &str, host_events: &[&str]) -> Reply<()> {
        self.check_role(host_events.contains(&kind))
    }

    /// Refuses a host's key any read of a rule set that lets a host send nothing.
    pub fn check_may_read(&self, host_events: &[&str]) -> Reply<()> {
        self.check_role(!host_events.is_empty())
    }

    fn check_role(&self, is_granted_to_hosts: bool) -> Reply<()> {
        if self.role == KeyRole::System || is_granted_to_hosts {
            return Ok(());
        }
        Err(Problem::forbidden("host_key", "a host's key may not do this"))
    }
}

impl FromRequestParts<Shared> for Staff {
    type Rejection = Problem;

    async fn from_request_parts(request: &mut Parts, gateway: &Shared) -> Reply<Self> {
        let hash = bearer_key(request).map(|key| <[u8; 32]>::from(Sha256::digest(key)));
        let Some(staff) = hash.and_then(|hash| gateway.options.keys.0.get(&hash)) else {
            // A request without a valid key counts against its address, so that guessing keys is limited.
            Client::from_request_parts(request, gateway).await?;
            return Err(Problem::new(
                StatusCode::UNAUTHORIZED,
                "no_key",
                "send a chain's key as Authorization: Bearer KEY",
            ));
        };
        gateway.rate_limits.admit_chain(&staff.chain, 1)?;
        Ok(staff.clone())
    }
}
