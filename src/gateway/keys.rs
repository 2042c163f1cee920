//! Reads the file of API keys, and reads it again when it changes. Only their hashes are stored. A key is 256 random
//! bits, so a fast hash is enough.

use std::sync::{Arc, Mutex, RwLock};

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use utoipa::ToSchema;

use crate::values::{Id, MAX_ID_BYTES, Time, chain_of, check_chain};

const MAX_VENUES: usize = 5_000;

pub type KeyHash = [u8; 32];
type Holders = HashMap<KeyHash, Arc<KeyHolder>>;
/// Returns the text of the keys file as it is now.
type ReadFile = Box<dyn Fn() -> Result<String, String> + Send + Sync>;

pub struct Keys {
    holders: RwLock<Holders>,
    read_file: ReadFile,
    readings: Mutex<Readings>,
}

/// What the file had when it was last read, and when it was last acted on.
struct Readings {
    latest: Result<String, String>,
    applied: Result<String, String>,
}

/// What a key may do is listed by each rule set, in its `GRANTS`.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema, clap::ValueEnum, strum::IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum KeyRole {
    /// Any event and any read
    #[default]
    System,
    /// The back office: what a host may, and settings, reports, refunds and forgetting a guest
    Manager,
    /// What a host stand needs: no configuration, and nothing but restaurants
    Host,
    /// A cinema's or an airline's counter, or a hotel's desk: selling, changing, cancelling by the terms, and letting in
    Counter,
    /// A cinema's door: looking a ticket up, and letting it in
    Usher,
    /// Only reports, which have no name or phone
    Analyst,
}

/// Whose a key is, and what it is for.
#[serde_with::skip_serializing_none]
#[derive(Clone, PartialEq, Serialize, ToSchema)]
#[schema(as = Key)]
pub struct KeyHolder {
    /// Outcomes have this as their `key_name`.
    pub name: String,
    #[schema(value_type = String)]
    pub chain: Arc<str>,
    pub role: KeyRole,
    /// The only venues that it reaches. Without the list it reaches all of its chain.
    #[schema(value_type = Option<Vec<String>>)]
    pub venues: Option<Vec<Id>>,
    pub expires_at: Option<Time>,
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
    name: Option<String>,
    chain: String,
    #[serde(default)]
    role: KeyRole,
    venues: Option<Vec<Id>>,
    /// TOML has times of its own, which people also put in quotes.
    expires_at: Option<toml::Value>,
    sha256: String,
}

impl Keys {
    pub fn new(read_file: impl Fn() -> Result<String, String> + Send + Sync + 'static) -> Result<Self, String> {
        let text = read_file()?;
        let holders = parse(&text)?;
        if holders.is_empty() {
            return Err("it has no keys; add one with `maitred key CHAIN`".into());
        }
        let readings = Mutex::new(Readings { latest: Ok(text.clone()), applied: Ok(text) });
        Ok(Self { holders: RwLock::new(holders), read_file: Box::new(read_file), readings })
    }

    /// Takes up a change of the file once two readings agree, since one may catch the file half written. A file that
    /// cannot be used leaves the keys as they are.
    pub fn refresh(&self) {
        let mut readings = self.readings.lock().expect("no panic holds the lock");
        let reading = (self.read_file)();
        if std::mem::replace(&mut readings.latest, reading.clone()) != reading || readings.applied == reading {
            return;
        }
        readings.applied = reading.clone();
        let holders = reading.and_then(|text| parse(&text));
        metrics::gauge!("maitred_keys_unusable").set(u8::from(holders.is_err()));
        match holders {
            Ok(holders) => {
                tracing::info!(keys = holders.len(), "the keys have changed");
                *self.holders.write().expect("no panic holds the lock") = holders;
            }
            Err(why) => tracing::error!("the keys file cannot be used, so no key has been added or revoked: {why}"),
        }
    }

    pub fn find(&self, hash: &KeyHash) -> Option<Arc<KeyHolder>> {
        self.holders.read().expect("no panic holds the lock").get(hash).cloned()
    }

    /// Returns a new key, and the entry for it to add to the keys file. A holder with no name is given one.
    pub fn generate(holder: KeyHolder) -> Result<(String, String), String> {
        let key = format!("mk_{}", hex::encode(rand::random::<[u8; 32]>()));
        let hash = hash(&key);
        // These strings and lists are written as JSON, which is also TOML.
        let fields = serde_json::json!(holder.checked(&hash)?);
        let given =
            ["name", "chain", "role", "venues", "expires_at"].into_iter().filter(|name| !fields[name].is_null());
        let lines = String::from_iter(given.map(|name| format!("{name} = {}\n", fields[name])));
        Ok((key, format!("\n[[keys]]\n{lines}sha256 = \"{}\"\n", hex::encode(hash))))
    }
}

pub fn hash(key: &str) -> KeyHash {
    Sha256::digest(key).into()
}

impl KeyHolder {
    fn checked(mut self, hash: &KeyHash) -> Result<Self, String> {
        check_chain(&self.chain)?;
        if self.name.trim().is_empty() {
            self.name = format!("{}-{}", <&str>::from(self.role), hex::encode(&hash[..4]));
        }
        if self.name.len() > MAX_ID_BYTES || self.name.contains(char::is_control) {
            return Err(format!("a name is one line of at most {MAX_ID_BYTES} bytes"));
        }
        if let Some(venues) = &mut self.venues {
            venues.sort_unstable();
            venues.dedup();
            if !(1..=MAX_VENUES).contains(&venues.len()) {
                return Err(format!("venues must have 1 to {MAX_VENUES} ids; leave it out for the whole chain"));
            }
            if venues.iter().any(|id| chain_of(id) != &*self.chain || id.contains(char::is_control)) {
                return Err(format!("each of its venues must be a whole id of its chain, such as {}/soho", self.chain));
            }
        }
        Ok(self)
    }
}

/// No error message quotes the file, since somebody may have put a key itself in it.
fn parse(toml: &str) -> Result<Holders, String> {
    let file: KeysFile = toml::from_str(toml).map_err(|error| {
        let line =
            1 + toml.bytes().take(error.span().map_or(0, |span| span.start)).filter(|byte| *byte == b'\n').count();
        format!(
            "line {line}: expected [[keys]] with chain, sha256 and perhaps name, role (such as manager or host), \
             venues and expires_at, as `maitred key` prints them"
        )
    })?;
    let mut holders = Holders::default();
    for (number, KeyEntry { name, chain, role, venues, expires_at, sha256 }) in (1..).zip(file.keys) {
        let fault = |why: &str| format!("key {number}: {why}");
        let mut hash = [0; 32];
        hex::decode_to_slice(sha256.trim(), &mut hash).map_err(|_| fault("sha256 must be 64 hex digits"))?;
        let text_of =
            |value: toml::Value| value.as_datetime().map(ToString::to_string).or(value.as_str().map(Into::into));
        let expires_at = expires_at.map(|value| text_of(value).unwrap_or_default().parse()).transpose();
        let expires_at = expires_at.map_err(|_| fault("expires_at must be such as 2027-03-05T00:00:00Z"))?;
        let holder = KeyHolder { name: name.unwrap_or_default(), chain: chain.into(), role, venues, expires_at };
        if holders.insert(hash, Arc::new(holder.checked(&hash).map_err(|why| fault(&why))?)).is_some() {
            return Err(format!("key {number} is there twice"));
        }
    }
    Ok(holders)
}
