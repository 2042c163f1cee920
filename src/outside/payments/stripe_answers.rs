//! What Stripe answers, and what each answer says about the call.

use reqwest::RequestBuilder;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::{Finding, Unanswered};
use crate::values::Id;

#[derive(Deserialize)]
pub struct Intent {
    pub id: Id,
    pub status: String,
    pub last_payment_error: Option<ApiError>,
    pub client_secret: Option<String>,
    /// In seconds since the epoch.
    #[serde(default)]
    pub created: i64,
    #[serde(default)]
    pub amount: i64,
    #[serde(default)]
    pub currency: String,
    #[serde(default)]
    pub metadata: serde_json::Value,
}

#[derive(Deserialize)]
pub struct PaymentMethod {
    pub customer: Option<String>,
}

#[derive(Deserialize)]
pub struct Refund {
    pub amount: i64,
    pub status: String,
    pub failure_reason: Option<String>,
}

#[derive(Deserialize)]
pub struct List<T> {
    pub data: Vec<T>,
}

#[derive(Deserialize)]
struct ErrorBody {
    error: ApiError,
}

/// An error as Stripe reports it. Its message is left out, since that can quote an API key.
#[derive(Deserialize)]
pub struct ApiError {
    #[serde(rename = "type")]
    kind: Option<String>,
    code: Option<String>,
    decline_code: Option<String>,
}

/// Why a call to Stripe did not return the object that was asked for.
pub enum CallError {
    /// Stripe has not carried out the call. `is_replay` says that it repeated the answer stored for the key.
    Refused { reason: String, is_replay: bool },
    /// Stripe has stored a server error for this idempotency key, and will repeat it for as long as the key lasts.
    ReplayedServerError,
    /// The idempotency key has been used with other fields, so Stripe has not carried out this call.
    KeyTaken,
    /// The account has no such object.
    Missing,
    /// The call may or may not have been carried out.
    Unclear(Unanswered),
}

/// Sends a request, and returns the object in the response or what the failure says about the call.
pub async fn call<T: DeserializeOwned>(request: RequestBuilder) -> Result<T, CallError> {
    let transport_error =
        |error: reqwest::Error| CallError::Unclear(format!("{:#}", anyhow::Error::new(error.without_url())));
    let response = request.send().await.map_err(transport_error)?;
    let is_set = |name| response.headers().get(name).is_some_and(|value| value == "true");
    let status = response.status();
    let is_replay = is_set("Idempotent-Replayed");
    let should_retry = is_set("Stripe-Should-Retry");
    let body = response.bytes().await.map_err(transport_error)?;
    if status.is_success() {
        return serde_json::from_slice(&body)
            .map_err(|_| CallError::Unclear("the answer is not the JSON that was expected".into()));
    }
    // A response without Stripe's own error may come from a proxy, so it does not show what Stripe has done.
    let api_error = serde_json::from_slice(&body).ok().map(|ErrorBody { error }| error);
    Err(match (status.as_u16(), api_error) {
        (400 | 402, Some(api_error)) if !should_retry && api_error.kind.as_deref() != Some("idempotency_error") => {
            CallError::Refused { reason: api_error.reason(), is_replay }
        }
        (400, Some(api_error)) if api_error.kind.as_deref() == Some("idempotency_error") => CallError::KeyTaken,
        (404, Some(_)) => CallError::Missing,
        (500.., _) if is_replay && !should_retry => CallError::ReplayedServerError,
        (_, api_error) => {
            CallError::Unclear(format!("HTTP {status} {}", api_error.map(ApiError::reason).unwrap_or_default()))
        }
    })
}

impl ApiError {
    /// Returns the most specific code that the error has, cut to a length that is safe to store.
    pub fn reason(self) -> String {
        self.decline_code.or(self.code).or(self.kind).unwrap_or_default().chars().take(100).collect()
    }
}

impl Refund {
    pub fn finding(&self) -> Finding {
        match self.status.as_str() {
            "succeeded" => Finding::Done(None),
            "failed" | "canceled" => {
                Finding::Refused(self.failure_reason.clone().unwrap_or_else(|| self.status.clone()))
            }
            _ => Finding::Pending,
        }
    }
}

impl From<CallError> for Unanswered {
    fn from(error: CallError) -> Self {
        match error {
            CallError::Refused { reason, .. } => format!("Stripe has refused a step: {reason}"),
            CallError::ReplayedServerError => "Stripe repeats its server error".into(),
            CallError::KeyTaken => "HTTP 400 idempotency_error".into(),
            CallError::Missing => "HTTP 404: the account has no such object".into(),
            CallError::Unclear(doubt) => doubt,
        }
    }
}
