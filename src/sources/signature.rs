//! Checks that a webhook comes from its source. Nothing here has `Debug`, since it holds secrets.

use axum::http::{HeaderMap, HeaderName};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use hmac::{Hmac, KeyInit, Mac};
use serde::Deserialize;
use sha2::Sha256;

use crate::values::Time;

/// How far the time of a Standard Webhook may be from this gateway's clock. An older one may be a replay.
const TOLERANCE_SECONDS: u64 = 300;
/// A secret that is sent as it is can be guessed at the gateway, so it must be long.
const MIN_FIXED_SECRET_BYTES: usize = 16;

/// How one source proves that a webhook is its own.
pub struct Signature {
    scheme: Scheme,
    /// An HMAC that is keyed with each secret. Any will do, so that a secret can be replaced with no gap.
    macs: Vec<Hmac<Sha256>>,
}

enum Scheme {
    /// The header has the prefix, and then an HMAC in hex or Base64 of `url` and the body. Most sign no URL.
    Hmac { header: HeaderName, prefix: String, url: String },
    /// The scheme of <https://www.standardwebhooks.com>, which signs an id and a time too.
    Standard,
    /// The header has the prefix, and then the secret itself.
    Fixed { header: HeaderName, prefix: String, secrets: Vec<String> },
}

/// A source's `webhook` table, as it is written.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    scheme: String,
    header: Option<String>,
    prefix: Option<String>,
    url: Option<String>,
    secret: Option<String>,
    #[serde(default)]
    secrets: Vec<String>,
}

impl Signature {
    /// Checks the settings. An error continues a sentence that begins with "its webhook", and quotes no value.
    pub fn new(settings: Settings) -> Result<Self, &'static str> {
        let Settings { scheme, header, prefix, url, secret, secrets } = settings;
        let secrets = Vec::from_iter(secret.iter().chain(&secrets).map(|secret| secret.trim().to_owned()));
        if secrets.is_empty() || secrets.iter().any(String::is_empty) {
            return Err("needs a secret that is not empty");
        }
        let mut keys = Vec::from_iter(secrets.iter().map(|secret| secret.as_bytes().to_vec()));
        let named = |header: String| header.trim().parse::<HeaderName>().map_err(|_| "has a header that is no name");
        let scheme = match (scheme.as_str(), header, prefix, url) {
            ("hmac-sha256", Some(header), prefix, None) => {
                Scheme::Hmac { header: named(header)?, prefix: prefix.unwrap_or_default(), url: String::new() }
            }
            ("fixed-secret", Some(header), prefix, None) => {
                if secrets.iter().any(|secret| secret.len() < MIN_FIXED_SECRET_BYTES) {
                    return Err("needs a secret of at least 16 characters, such as from `openssl rand -hex 32`");
                }
                Scheme::Fixed { header: named(header)?, prefix: prefix.unwrap_or_default(), secrets }
            }
            ("waitwhile", None, None, Some(url)) => {
                Scheme::Hmac { header: HeaderName::from_static("x-waitwhile-signature"), prefix: String::new(), url }
            }
            ("standard-webhooks", None, None, None) => {
                let decode = |secret: &String| {
                    let key = BASE64_STANDARD.decode(secret.strip_prefix("whsec_").unwrap_or(secret));
                    key.ok().filter(|key| !key.is_empty()).ok_or("has a secret that is not whsec_ and then Base64")
                };
                keys = secrets.iter().map(decode).collect::<Result<_, _>>()?;
                Scheme::Standard
            }
            ("hmac-sha256" | "fixed-secret", ..) => return Err("needs a header for this scheme, and takes no url"),
            ("waitwhile", ..) => return Err("needs the url that Waitwhile was given, and takes no header or prefix"),
            ("standard-webhooks", ..) => return Err("takes no header, prefix or url for this scheme"),
            _ => return Err("needs the scheme hmac-sha256, standard-webhooks, waitwhile or fixed-secret"),
        };
        let keyed = |key: &Vec<u8>| Hmac::<Sha256>::new_from_slice(key).expect("an HMAC takes a key of any length");
        Ok(Self { scheme, macs: keys.iter().map(keyed).collect() })
    }

    /// Returns whether a request is signed with one of the secrets. Every comparison takes constant time.
    pub fn is_on(&self, headers: &HeaderMap, body: &[u8], now: Time) -> bool {
        let text = |name: &str| headers.get(name).and_then(|value| value.to_str().ok());
        match &self.scheme {
            Scheme::Hmac { header, prefix, url } => {
                let Some(given) = text(header.as_str()).and_then(|value| value.strip_prefix(prefix.as_str())) else {
                    return false;
                };
                // A hash in Base64 ends in `=`, so it is never also hex.
                let tag = hex::decode(given).ok().or_else(|| BASE64_STANDARD.decode(given).ok());
                self.has_signed(&[url.as_bytes(), body], tag.as_slice())
            }
            Scheme::Standard => {
                let [Some(id), Some(sent_at), Some(given)] =
                    ["webhook-id", "webhook-timestamp", "webhook-signature"].map(text)
                else {
                    return false;
                };
                let is_recent = |seconds: i64| seconds.abs_diff(now.ms() / 1000) <= TOLERANCE_SECONDS;
                let tags = given.split(' ').filter_map(|tag| BASE64_STANDARD.decode(tag.strip_prefix("v1,")?).ok());
                sent_at.parse().is_ok_and(is_recent)
                    && self.has_signed(&[format!("{id}.{sent_at}.").as_bytes(), body], &Vec::from_iter(tags))
            }
            Scheme::Fixed { header, prefix, secrets } => {
                let Some(given) = text(header.as_str()).and_then(|value| value.strip_prefix(prefix.as_str())) else {
                    return false;
                };
                // Hashes are compared instead of the texts, so that the time shows nothing of a secret.
                let tag_of = |secret: &str| self.macs[0].clone().chain_update(secret).finalize();
                let given = tag_of(given);
                secrets.iter().any(|secret| tag_of(secret) == given)
            }
        }
    }

    /// Returns whether any of the `tags` is the HMAC of the `parts` by any secret.
    fn has_signed(&self, parts: &[&[u8]], tags: &[Vec<u8>]) -> bool {
        self.macs.iter().any(|mac| {
            let mac = parts.iter().fold(mac.clone(), |mac, part| mac.chain_update(part));
            tags.iter().any(|tag| mac.clone().verify_slice(tag).is_ok())
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    // The signatures in these tests were made with `openssl dgst -sha256 -hmac`.
    const BODY: &[u8] = br#"{"id":1}"#;
    const SENT_AT_MS: i64 = 1_800_000_000_000;

    fn is_signed(settings: &str, headers: &[(&'static str, &str)], body: &[u8], now_ms: i64) -> bool {
        let signature = Signature::new(toml::from_str(settings).unwrap()).unwrap();
        let headers = headers.iter().map(|(name, value)| (HeaderName::from_static(name), value.parse().unwrap()));
        signature.is_on(&headers.collect::<HeaderMap>(), body, Time::from_ms(now_ms))
    }

    #[test]
    fn an_hmac_may_be_in_hex_or_base64_and_by_any_of_the_secrets() {
        let settings = "scheme = 'hmac-sha256'\nheader = 'X-Sig'\nprefix = 'sha256='\nsecrets = ['new', 'old']";
        for tag in [
            "sha256=54d82d3971145884ea2cbf6c573a2c2e332ec11a7eb115e5f3dbc7dbf69e128a",
            "sha256=VNgtOXEUWITqLL9sVzosLjMuwRp+sRXl89vH2/aeEoo=",
        ] {
            assert!(is_signed(settings, &[("x-sig", tag)], BODY, 0));
            assert!(!is_signed(settings, &[("x-sig", tag)], br#"{"id":2}"#, 0));
            assert!(!is_signed(&settings.replace("old", "newer"), &[("x-sig", tag)], BODY, 0));
            assert!(!is_signed(settings, &[("x-sig", &tag[..39])], BODY, 0));
        }
        assert!(!is_signed(settings, &[("x-sig", "sha256=")], BODY, 0));
        assert!(!is_signed(settings, &[], BODY, 0));
    }

    #[test]
    fn waitwhile_signs_the_url_too() {
        let settings = "scheme = 'waitwhile'\nurl = 'https://wait.example.com/webhooks/chains/a'\nsecret = 'old'";
        let headers = [("x-waitwhile-signature", "86WYzqvSb4vVEM14XeP/xhD387X590wQON4vRaIJJv0=")];
        assert!(is_signed(settings, &headers, BODY, 0));
        assert!(!is_signed(&settings.replace("/a", "/b"), &headers, BODY, 0));
    }

    #[test]
    fn a_standard_webhook_is_good_for_five_minutes() {
        let settings = "scheme = 'standard-webhooks'\nsecret = 'whsec_b2xk'";
        let tags = "v1,b3RoZXI= v1,4g1ofgI/PrEiKVUalb9tPtn3bbHtui6QCccSnL8QT/4=";
        let headers = |id| [("webhook-id", id), ("webhook-timestamp", "1800000000"), ("webhook-signature", tags)];
        assert!(is_signed(settings, &headers("m1"), BODY, SENT_AT_MS + 300_000));
        assert!(!is_signed(settings, &headers("m1"), BODY, SENT_AT_MS + 301_000));
        assert!(!is_signed(settings, &headers("m2"), BODY, SENT_AT_MS));
    }

    #[test]
    fn a_fixed_secret_must_be_given_whole() {
        let settings =
            "scheme = 'fixed-secret'\nheader = 'Authorization'\nprefix = 'Bearer '\nsecret = '0123456789abcdef'";
        assert!(is_signed(settings, &[("authorization", "Bearer 0123456789abcdef")], BODY, 0));
        for wrong in ["Bearer 0123456789abcde", "Bearer 0123456789abcdef0", "0123456789abcdef", ""] {
            assert!(!is_signed(settings, &[("authorization", wrong)], BODY, 0));
        }
    }
}
