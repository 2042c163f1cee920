//! Fetches tokens from an identity provider with OAuth's client credentials grant.

use std::fs;
use std::time::Duration;

use anyhow::{Context, anyhow, bail};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use reqwest::header::ACCEPT;
use reqwest::redirect::Policy;
use reqwest::{Certificate, Client, Url};
use serde_json::Value;

use crate::outside::kafka::Properties;
use crate::values::Time;

const URL: &str = "sasl.oauthbearer.token.endpoint.url";
const CLIENT_ID: &str = "sasl.oauthbearer.client.id";
const CLIENT_SECRET: &str = "sasl.oauthbearer.client.secret";
const SCOPE: &str = "sasl.oauthbearer.scope";
const GRANT_TYPE: &str = "sasl.oauthbearer.grant.type";
const CA_FILE: &str = "https.ca.location";
pub const PROPERTIES: [&str; 6] = [URL, CLIENT_ID, CLIENT_SECRET, SCOPE, GRANT_TYPE, CA_FILE];

const TIMEOUT: Duration = Duration::from_secs(5);

/// An identity provider's token endpoint, and this client's credentials there. No error shows the secret, a token, or
/// more of the URL than its origin.
pub struct TokenEndpoint {
    http: Client,
    url: Url,
    client_id: String,
    client_secret: String,
    scope: Option<String>,
}

impl TokenEndpoint {
    /// Takes the endpoint's settings out of `properties`, without calling it.
    pub fn take_from(properties: &mut Properties) -> anyhow::Result<Self> {
        if properties.take(GRANT_TYPE).is_some_and(|grant| grant != "client_credentials") {
            bail!("{GRANT_TYPE} must be client_credentials");
        }
        let mut required = |name: &str| properties.take(name).with_context(|| format!("OIDC needs {name}"));
        let url = required(URL)?.parse::<Url>().ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.with_context(|| format!("{URL} is not a URL that begins with https:// or http://"))?;
        let client_id = required(CLIENT_ID)?;
        let client_secret = required(CLIENT_SECRET)?;

        // The credentials go only to the URL that the operator wrote, so no redirect is followed.
        let mut http = Client::builder()
            .timeout(TIMEOUT)
            .redirect(Policy::none())
            .user_agent(concat!("maitred/", env!("CARGO_PKG_VERSION")));
        // For librdkafka, `probe` means the system's certificates, which are the default here.
        if let Some(path) = properties.take(CA_FILE).filter(|path| path != "probe") {
            let pem = fs::read(&path).with_context(|| format!("{CA_FILE}: cannot read {path}"))?;
            let authorities = Certificate::from_pem_bundle(&pem).ok().filter(|found| !found.is_empty());
            http = http.tls_certs_only(authorities.with_context(|| format!("{CA_FILE}: {path} has no certificate"))?);
        }
        let http = http.build().context("cannot set up HTTP")?;
        Ok(Self { http, url, client_id, client_secret, scope: properties.take(SCOPE) })
    }

    /// Returns a new token, and when it expires.
    pub async fn fetch(&self) -> anyhow::Result<(String, Time)> {
        let endpoint = format!("the token endpoint at {}", self.url.origin().ascii_serialization());
        let unreachable = |error: reqwest::Error| {
            let cause = anyhow::Error::new(error.without_url());
            anyhow!("{endpoint} cannot be reached: {cause:#}. Check {URL}, and {CA_FILE} for a private authority")
        };
        let mut form = vec![("grant_type", "client_credentials")];
        form.extend(self.scope.as_deref().map(|scope| ("scope", scope)));
        let request = self.http.post(self.url.clone()).header(ACCEPT, "application/json").form(&form);
        let request = request.basic_auth(&self.client_id, Some(&self.client_secret));
        let response = request.send().await.map_err(unreachable)?;
        let status = response.status();
        let body = response.bytes().await.map_err(unreachable)?;
        let answer: Value = serde_json::from_slice(&body).unwrap_or_default();

        if !status.is_success() {
            let advice = match status.as_u16() {
                400 | 401 | 403 => format!("Check {CLIENT_ID}, {CLIENT_SECRET} and {SCOPE}"),
                408 | 429 | 500.. => "Try again later".to_owned(),
                _ => format!("Check {URL}"),
            };
            bail!("{endpoint} answers {status}{}. {advice}", self.reason_in(&answer));
        }
        let token = answer["access_token"].as_str();
        let token = token.with_context(|| format!("{endpoint} answers with no access_token. Check {URL}"))?;
        let expires_at = expiry(token, &answer, Time::now());
        Ok((token.to_owned(), expires_at.with_context(|| format!("{endpoint} does not say when its token expires"))?))
    }

    /// Returns the provider's own words for a refusal in brackets, or nothing if it gave none.
    fn reason_in(&self, answer: &Value) -> String {
        let parts = Vec::from_iter(["error", "error_description"].iter().filter_map(|field| answer[*field].as_str()));
        // A provider may quote what it was sent.
        let reason = parts.join(": ").replace(&self.client_secret, "…").replace(char::is_control, " ");
        if reason.is_empty() { reason } else { format!(" ({reason:.300})") }
    }
}

/// Returns when a token expires. A broker goes by a JWT's `exp`, so that comes before the answer's `expires_in`.
fn expiry(token: &str, answer: &Value, now: Time) -> Option<Time> {
    let stated_in_token = || {
        let claims = BASE64_URL_SAFE_NO_PAD.decode(token.split('.').nth(1)?).ok()?;
        let seconds = serde_json::from_slice::<Value>(&claims).ok()?["exp"].as_f64()?;
        Some(Time::from_ms((seconds * 1000.0) as i64))
    };
    stated_in_token().or_else(|| Some(now.plus_seconds(answer["expires_in"].as_u64()?.try_into().ok()?)))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_token_expires_when_it_says_or_else_when_the_answer_says() {
        let now = Time::from_ms(1_800_000_000_000);
        let jwt = format!("e30.{}.c2ln", BASE64_URL_SAFE_NO_PAD.encode(r#"{"exp":1800000060}"#));
        let for_an_hour = json!({"expires_in": 3600});
        assert_eq!(expiry(&jwt, &for_an_hour, now), Some(now.plus_seconds(60)));
        assert_eq!(expiry("opaque", &for_an_hour, now), Some(now.plus_seconds(3600)));
        assert_eq!(expiry("opaque", &json!({}), now), None);
    }
}
